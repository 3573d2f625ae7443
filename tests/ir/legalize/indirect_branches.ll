;; Cranelift has no addresses of blocks, so they become numbers and `indirectbr` becomes a `switch`.

@targets = constant [3 x ptr] [ptr blockaddress(@pick, %first), ptr blockaddress(@pick, %twice),
                               ptr blockaddress(@pick, %done)]

;; %twice and %done are listed twice, and nothing takes the address of %never.
define i32 @pick(i64 %which) {
entry:
  %place = getelementptr ptr, ptr @targets, i64 %which
  %target = load ptr, ptr %place
  indirectbr ptr %target, [label %done, label %twice, label %never, label %first, label %twice, label %done]
first:
  br label %done
twice:
  %carried = phi i32 [ 20, %entry ], [ 20, %entry ]
  br label %done
never:
  %unused = phi i32 [ 99, %entry ]
  br label %done
done:
  %r = phi i32 [ 30, %entry ], [ 30, %entry ], [ 10, %first ], [ %carried, %twice ], [ %unused, %never ]
  ret i32 %r
}
; run: @pick(which) == 10 * (which + 1) for which in range(3)

define i32 @one_target_or_none(i1 %stuck) {
entry:
  br i1 %stuck, label %none, label %one
none:
  indirectbr ptr poison, []
one:
  indirectbr ptr blockaddress(@one_target_or_none, %done), [label %done]
done:
  ret i32 7
}
; run: @one_target_or_none(False) == 7
