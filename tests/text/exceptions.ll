@kind = external constant ptr

declare i32 @personality(...)
declare void @work()

define void @landing() personality ptr @personality {
  invoke void @work() to label %done unwind label %pad

pad:
  %error = landingpad { ptr, i32 } cleanup catch ptr @kind filter [1 x ptr] [ptr @kind]
  resume { ptr, i32 } %error

done:
  ret void
}

define void @funclets() personality ptr @personality {
  invoke void @work() to label %done unwind label %dispatch

handler:
  %caught = catchpad within %switch [ptr @kind, i32 64]
  call void @work() [ "funclet"(token %caught) ]
  catchret from %caught to label %done

dispatch:
  %switch = catchswitch within none [label %handler] unwind label %tidy

tidy:
  %cleanup = cleanuppad within none []
  cleanupret from %cleanup unwind to caller

done:
  ret void
}
