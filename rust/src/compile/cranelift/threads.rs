//! Spreading Cranelift's work over threads, while the caller's can still be stopped at a checkpoint.

use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};
use std::sync::mpsc::{Receiver, RecvTimeoutError, channel};
use std::thread::Builder;
use std::time::Duration;

use crate::ir::checkpoint;

const STACK: usize = 8 << 20;
const BETWEEN_CHECKPOINTS: Duration = Duration::from_millis(20);

/// Set once nobody waits for the work any more.
#[derive(Default)]
pub struct Abandoned(AtomicBool);

struct AbandonOnDrop<'a>(&'a Abandoned);

impl Drop for AbandonOnDrop<'_> {
    fn drop(&mut self) {
        self.0.0.store(true, Relaxed);
    }
}

impl Abandoned {
    fn wait<T>(&self, answers: &Receiver<std::thread::Result<T>>) -> T {
        loop {
            match answers.recv_timeout(BETWEEN_CHECKPOINTS) {
                Ok(answer) => return answer.unwrap_or_else(|panic| resume_unwind(panic)),
                Err(RecvTimeoutError::Timeout) if !self.0.load(Relaxed) => checkpoint(),
                Err(_) => resume_unwind(Box::new("the work was abandoned")),
            }
        }
    }

    /// Cranelift can't be stopped inside a function. So a long `work` gets a thread, which is left to end by
    /// itself if the caller stops. The outer error says that there is no thread to be had.
    pub fn run_detached<T: Send + 'static>(
        &self,
        work: impl FnOnce() -> T + Send + 'static,
    ) -> std::io::Result<T> {
        let (sender, answers) = channel();
        Builder::new()
            .stack_size(STACK)
            .spawn(move || sender.send(catch_unwind(AssertUnwindSafe(work))).ok())?;
        Ok(self.wait(&answers))
    }
}

/// The results for `0..count`, in order. Each thread, the caller's among them, makes its own `worker`.
pub fn in_parallel<'a, T: Send, Worker: FnMut(usize) -> T>(
    count: usize,
    threads: usize,
    abandoned: &'a Abandoned,
    worker: impl Fn() -> Worker + Sync + 'a,
) -> Vec<T> {
    let next = AtomicUsize::new(0);
    let work = || {
        let (mut worker, mut done) = (worker(), Vec::new());
        loop {
            checkpoint();
            let index = next.fetch_add(1, Relaxed);
            if index >= count || abandoned.0.load(Relaxed) {
                return done;
            }
            done.push((index, worker(index)));
        }
    };
    let (sender, answers) = channel();
    let mut done = std::thread::scope(|scope| {
        let _on_leaving = AbandonOnDrop(abandoned);
        let help = || sender.send(catch_unwind(AssertUnwindSafe(work))).ok();
        let helpers = (1..threads)
            .filter_map(|_| Builder::new().stack_size(STACK).spawn_scoped(scope, help).ok())
            .count();
        let mut done = work();
        (0..helpers).for_each(|_| done.extend(abandoned.wait(&answers)));
        done
    });
    done.sort_unstable_by_key(|&(index, _)| index);
    done.into_iter().map(|(_, result)| result).collect()
}
