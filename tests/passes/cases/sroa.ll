define i32 @fields_become_values(i1 %c, i32 %x) {
entry:
  %pair = alloca { i32, i32 }
  %second = getelementptr { i32, i32 }, ptr %pair, i32 0, i32 1
  store i32 %x, ptr %pair
  store i32 1, ptr %second
  br i1 %c, label %then, label %join
then:
  store i32 2, ptr %second
  br label %join
join:
  %a = load i32, ptr %pair
  %b = load i32, ptr %second
  %sum = add i32 %a, %b
  ret i32 %sum
}

define i32 @volatile_slot_stays(i32 %x) {
  %slot = alloca i32
  store volatile i32 %x, ptr %slot
  %v = load i32, ptr %slot
  ret i32 %v
}
