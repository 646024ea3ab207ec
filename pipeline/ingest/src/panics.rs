//! Containing panics, so that one on a single page does not stop the load.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{LockResult, PoisonError};

use pagelake_parse::{Code, Fault};

/// Runs code that reads an input, and turns a panic in it into that input's fault.
pub(crate) fn guarded<T>(read: impl FnOnce() -> T) -> Result<T, Fault> {
    catch_unwind(AssertUnwindSafe(read))
        .map_err(|_| Fault::new(Code::Internal, "pagelake failed on this input; please report that, with the file"))
}

/// Takes a lock even if it is poisoned: the panic that poisoned it is already ending the round.
pub(crate) fn unpoisoned<T>(lock: LockResult<T>) -> T {
    lock.unwrap_or_else(PoisonError::into_inner)
}
