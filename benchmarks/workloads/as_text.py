"""A module of many small functions, as text."""

FUNCTION = """
@g{n} = global [2 x i64] [i64 {n}, i64 7]
define i64 @f{n}(ptr %data, i64 %count) {{
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %sum = phi i64 [ {n}, %entry ], [ %total, %loop ]
  %place = getelementptr inbounds i64, ptr %data, i64 %i
  %item = load i64, ptr %place, align 8, !note !{n}
  %total = add nsw i64 %sum, %item
  %next = add nuw i64 %i, 1
  %done = icmp eq i64 %next, %count
  br i1 %done, label %exit, label %loop
exit:
  %result = call i64 @f{next}(ptr @g{next}, i64 %total)
  ret i64 %result
}}
!{n} = !{{!"note {n}", i64 {n}}}
"""


def function_texts(count):
    return (FUNCTION.format(n=n, next=(n + 1) % count) for n in range(count))
