  ret void
}
