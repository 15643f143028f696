//! How far a job has come, and the way to cancel it from another thread.

use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("cancelled")]
pub struct Cancelled;

/// The value of the `done` counter when a job is complete.
pub const COMPLETE: u32 = 1 << 30;

/// Two adjacent words, so that the page can read and write them through shared memory.
#[derive(Default)]
#[repr(C)]
struct Counters {
    cancelled: AtomicU32,
    done: AtomicU32,
}

/// Hears about a job, on whichever thread does the work.
pub trait Observer: Send + Sync {
    fn stage(&self, label: &str);
    fn advanced(&self, done: f64);
}

/// A share of one job's progress bar. Clones and parts move the same bar and stop together.
#[derive(Clone)]
pub struct Progress {
    counters: Arc<Counters>,
    observer: Option<Arc<dyn Observer>>,
    share: f64,
}

impl Progress {
    pub fn silent() -> Self {
        Self { counters: Arc::default(), observer: None, share: 1.0 }
    }

    pub fn observed(observer: impl Observer + 'static) -> Self {
        Self { observer: Some(Arc::new(observer)), ..Self::silent() }
    }

    /// The progress of a step that takes `share` (0 to 1) of this one's time.
    pub fn part(&self, share: f64) -> Self {
        Self { share: self.share * share, ..self.clone() }
    }

    /// Names what is being done, for the user.
    pub fn stage(&self, label: &str) {
        if let Some(observer) = &self.observer {
            observer.stage(label);
        }
    }

    /// Records that another `fraction` of this part is done. Call it at least a few times a second.
    pub fn advance(&self, fraction: f64) -> Result<(), Cancelled> {
        self.counters.done.fetch_add((self.share * fraction * f64::from(COMPLETE)).round() as u32, Relaxed);
        if let Some(observer) = &self.observer {
            observer.advanced(self.done());
        }
        self.check()
    }

    pub fn check(&self) -> Result<(), Cancelled> {
        if self.counters.cancelled.load(Relaxed) == 0 { Ok(()) } else { Err(Cancelled) }
    }

    /// The finished share of the whole job.
    pub fn done(&self) -> f64 {
        (f64::from(self.counters.done.load(Relaxed)) / f64::from(COMPLETE)).min(1.0)
    }

    pub fn cancel(&self) {
        self.counters.cancelled.store(1, Relaxed);
    }

    /// Empties the bar for the next job.
    pub fn restart(&self) {
        self.counters.done.store(0, Relaxed);
    }

    /// Where the cancel flag is in memory; the `done` counter is the next 32-bit word.
    pub fn address(&self) -> usize {
        Arc::as_ptr(&self.counters) as usize
    }
}
