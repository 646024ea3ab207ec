//! Hints to the page cache. A failure is left for whoever reads the file to report.

use std::io::IoSliceMut;
use std::num::NonZeroU64;
use std::os::fd::OwnedFd;
use std::path::Path;

use rustix::fs::{Advice, Mode, OFlags, fadvise};
use rustix::io::{Errno, ReadWriteFlags, preadv2};

/// Holds most dumps whole. The system reads ahead within a larger file by itself.
const PREFETCHED_BYTES: Option<NonZeroU64> = NonZeroU64::new(512 << 10);

/// Whether reading the file would have to wait for a disk. False if its file system cannot tell.
pub(super) fn is_uncached(path: &Path) -> bool {
    let read = |file| preadv2(file, &mut [IoSliceMut::new(&mut [0])], 0, ReadWriteFlags::NOWAIT);
    open(path).map(read) == Some(Err(Errno::AGAIN))
}

/// Asks the kernel to read the start of the file into the page cache, and does not wait for it.
pub(super) fn prefetch(path: &Path) {
    if let Some(file) = open(path) {
        let _ = fadvise(file, 0, PREFETCHED_BYTES, Advice::WillNeed);
    }
}

/// Opens only a regular file. Opening a named pipe would wake its writer, which would then lose data.
fn open(path: &Path) -> Option<OwnedFd> {
    let flags = OFlags::RDONLY | OFlags::NONBLOCK | OFlags::CLOEXEC;
    path.is_file().then(|| rustix::fs::open(path, flags, Mode::empty()).ok())?
}
