define internal void @reached() {
  ret void
}
