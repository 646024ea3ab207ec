//! The limit on open files.

use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};

/// What macOS always grants. It may refuse the hard limit, which is "unlimited" there.
const OPEN_MAX: u64 = 10_240;

/// Raises the soft limit as far as it can. Each worker, client and running statement holds several descriptors, and the
/// default is often only 1,024 on Linux and 256 on macOS.
pub(super) fn raise() {
    let Rlimit { current, maximum } = getrlimit(Resource::Nofile);
    let set = |current| setrlimit(Resource::Nofile, Rlimit { current, maximum });
    if set(maximum).is_err() && current.is_some_and(|current| current < OPEN_MAX) {
        let _ = set(Some(OPEN_MAX));
    }
}
