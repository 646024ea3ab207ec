//! How a caller follows and stops long work.

use pagelake_store::Progress;

use crate::{Error, Result};

/// A caller's hooks. Both are called from several threads.
#[derive(Clone, Copy)]
pub struct Control<'a> {
    /// Asked for each page, so it must be quick.
    pub should_stop: &'a (dyn Fn() -> bool + Sync),
    /// Told how much of the index is built, if that takes a while.
    pub progress: Progress<'a>,
}

impl Control<'_> {
    pub(crate) fn check(&self) -> Result<()> {
        if (self.should_stop)() { Err(Error::Cancelled) } else { Ok(()) }
    }
}
