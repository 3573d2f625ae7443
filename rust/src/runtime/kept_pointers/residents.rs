//! Which image each address belongs to.

use std::any::Any;
use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Weak};

use crate::compile::Place;
use crate::runtime::fork::ForkSafe;

/// The program that an image is the code of.
pub trait Resident: Any + Send + Sync {
    /// Calls a function of its own on a thread that is ending, unless the program is at its own end.
    fn call_at_thread_end(&self, function: usize, argument: usize);

    /// Runs what is left of its exit handlers and destructors, whoever still uses it.
    fn finish_with_process(&self, status: i32);

    /// How many threads that it has started with `pthread_create` have yet to end.
    fn running_threads(&self) -> &AtomicUsize;

    fn describe_place(&self, place: u32) -> Option<Place>;

    /// The user's functions that make the calls at these addresses, each followed by those that it was inlined into.
    fn functions_at(&self, calls: &[usize]) -> Vec<String>;
}

/// It tells an image from any later one at the same addresses, and does not keep it loaded.
#[derive(Clone)]
pub struct Residency(Weak<Tenancy>);

struct Tenancy {
    ranges: [Range<usize>; 2],
    program: std::sync::OnceLock<Weak<dyn Resident>>,
}

/// By the start of each range.
static TENANCIES: ForkSafe<BTreeMap<usize, Weak<Tenancy>>> = ForkSafe::new(BTreeMap::new());

static IMAGES_GONE: AtomicUsize = AtomicUsize::new(0);

/// An answer of `residency_at` holds while this stays the same.
pub fn images_gone() -> usize {
    IMAGES_GONE.load(Ordering::Acquire)
}

/// An image's code and data are known while this lives.
pub struct Residence(Arc<Tenancy>);

impl Residence {
    pub fn new(ranges: [Range<usize>; 2]) -> Residence {
        let tenancy = Arc::new(Tenancy { ranges, program: Default::default() });
        TENANCIES
            .with(|all| all.extend(tenancy.ranges.iter().map(|it| (it.start, Arc::downgrade(&tenancy)))));
        Residence(tenancy)
    }

    pub fn set_program(&self, program: Weak<dyn Resident>) {
        self.0.program.get_or_init(|| program);
    }
}

impl Drop for Residence {
    fn drop(&mut self) {
        TENANCIES.with(|all| self.0.ranges.iter().for_each(|range| _ = all.remove(&range.start)));
        IMAGES_GONE.fetch_add(1, Ordering::Release);
        self.0.ranges.iter().for_each(super::take_back);
    }
}

pub fn residency_at(address: usize) -> Option<Residency> {
    let nearest =
        TENANCIES.with(|all| all.range(..=address).next_back().map(|(_, tenancy)| tenancy.clone()))?;
    let is_inside = nearest.upgrade()?.ranges.iter().any(|range| range.contains(&address));
    is_inside.then_some(Residency(nearest))
}

impl Residency {
    pub fn is_loaded(&self) -> bool {
        self.0.strong_count() > 0
    }

    pub(in crate::runtime) fn code(&self) -> Option<Range<usize>> {
        Some(self.0.upgrade()?.ranges[0].clone())
    }

    /// It keeps the image loaded. The stub of a `.pointer` has none.
    pub fn program(&self) -> Option<Arc<dyn Resident>> {
        self.0.upgrade()?.program.get()?.upgrade()
    }
}
