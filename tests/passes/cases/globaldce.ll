@unused = internal global ptr @unreached
@exported = global ptr @reached

define internal void @unreached() {
  call void @unreached()
  ret void
}

define internal void @reached() {
  ret void
}
