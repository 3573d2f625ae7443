//! The process's memory. Only on Linux is it watched.

cfg_select! {
    target_os = "linux" => {
        mod allocator;
        mod reserve;

        pub use allocator::in_small_pages;
        pub use reserve::{has_room_for, is_short, is_spent, replenish};
    }
    _ => {
        pub fn in_small_pages<T>(work: impl FnOnce() -> T) -> T {
            work()
        }

        pub fn is_short() -> bool {
            false
        }

        pub fn is_spent() -> bool {
            false
        }

        pub fn replenish() -> bool {
            true
        }

        pub fn has_room_for(_bytes: usize) -> bool {
            true
        }
    }
}
