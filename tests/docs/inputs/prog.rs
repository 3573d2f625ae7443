// The reader's own program in docs/cxx.md.
fn main() {
    let squares: Vec<u32> = (1..=3).map(|n| n * n).collect();
    assert_eq!(format!("{squares:?}"), "[1, 4, 9]");
}
