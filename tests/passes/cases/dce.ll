define void @only_effects_stay(ptr %p, i32 %x) {
  %a = add i32 %x, 1
  %b = mul i32 %a, %a
  %plain = load i32, ptr %p
  %kept = load volatile i32, ptr %p
  ret void
}
