//! What stands in for the functions of C's that would end the process, or skip the host's frames.

#[cfg(all(target_os = "linux", target_env = "gnu"))]
pub(super) mod fatal_errors;
#[cfg(all(target_arch = "x86_64", target_os = "linux", target_env = "gnu"))]
pub(super) mod long_jump;
pub(super) mod process_exit;
