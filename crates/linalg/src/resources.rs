//! What a long computation may use, and whom it tells how far it is.

/// The memory a computation may use and where it reports progress.
///
/// Threads come from the current [rayon] pool.
#[derive(Clone, Copy)]
pub struct Resources<'a> {
    /// Bytes that buffers of adjustable size may take together. Results do not depend on it.
    pub memory: usize,
    /// Told of each stage and step.
    pub progress: &'a dyn Progress,
}

impl Default for Resources<'_> {
    /// 4 GiB, and no reports.
    fn default() -> Self {
        Self { memory: usize::try_from(4u64 << 30).unwrap_or(usize::MAX), progress: &Silent }
    }
}

impl Resources<'_> {
    /// Stops a computation that is no longer wanted.
    pub fn check(&self) -> Result<(), Cancelled> {
        if self.progress.is_cancelled() { Err(Cancelled) } else { Ok(()) }
    }

    /// Reports that another `steps` steps are done, and then [checks](Self::check).
    pub fn advance(&self, steps: usize) -> Result<(), Cancelled> {
        self.progress.advance(steps);
        self.check()
    }
}

/// A computation stopped because its [`Progress`] asked it to.
#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
#[error("the run was cancelled")]
pub struct Cancelled;

/// A listener to long computations, which can also stop them.
pub trait Progress: Sync {
    /// A stage of `steps` steps begins, and the one before it is over.
    fn begin(&self, stage: &str, steps: usize);
    /// Another `steps` steps of the current stage are done. Called from any thread.
    fn advance(&self, steps: usize);

    /// Whether the computation should end at its next step, with [`Cancelled`]. Called from any thread.
    fn is_cancelled(&self) -> bool {
        false
    }
}

struct Silent;

impl Progress for Silent {
    fn begin(&self, _: &str, _: usize) {}
    fn advance(&self, _: usize) {}
}

/// Buffers that parallel tasks borrow and give back, so that there are only as many as run at once.
#[derive(Debug, Default)]
pub struct Pool<T>(std::sync::Mutex<Vec<T>>);

impl<T: Default> Pool<T> {
    /// Calls `f` with a used buffer, or a new one.
    pub fn with<R>(&self, f: impl FnOnce(&mut T) -> R) -> R {
        let lock = || self.0.lock().unwrap_or_else(|poisoned| poisoned.into_inner());
        let mut buffer = lock().pop().unwrap_or_default();
        let result = f(&mut buffer);
        lock().push(buffer);
        result
    }

    /// Every buffer that was used.
    pub fn into_buffers(self) -> Vec<T> {
        self.0.into_inner().unwrap_or_else(|poisoned| poisoned.into_inner())
    }
}
