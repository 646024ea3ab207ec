//! What the file system says about a file, to tell without reading it whether it has changed.

use std::fs::Metadata;
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use pagelake_parse::Micros;

/// The state of a file at one moment.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct FileMetadata {
    /// A hash of the size, times and inode, which changes whenever the content may have. Never 0.
    pub(super) fingerprint: i64,
    /// A hash of the inode and birth time, which stays the same through renames and writes.
    pub(super) identity: i64,
    /// The length in bytes.
    pub(super) size: u64,
    /// The mtime.
    pub(super) modified_at: Option<Micros>,
    /// The ctime: the time of the last write or rename, which no program can set.
    pub(super) changed: SystemTime,
}

impl FileMetadata {
    /// That of the file at a path, if it can be seen.
    pub(super) fn at(path: &Path) -> Option<Self> {
        path.metadata().ok().map(|metadata| Self::of(&metadata))
    }

    pub(super) fn of(metadata: &Metadata) -> Self {
        /// Python, and so pandas, cannot hold a time outside the years 1 to 9999.
        const SECONDS: std::ops::Range<i64> = -62_135_596_800..253_402_300_800;
        let born = metadata.created().ok().and_then(|born| born.duration_since(UNIX_EPOCH).ok()).unwrap_or_default();
        let (inode, size) = (metadata.ino().cast_signed(), metadata.len());
        let times = [metadata.mtime(), metadata.mtime_nsec(), metadata.ctime(), metadata.ctime_nsec()];
        Self {
            fingerprint: digest(times.into_iter().chain([inode, size.cast_signed()])) | 1,
            identity: digest([inode, born.as_nanos() as i64]),
            size,
            modified_at: SECONDS.contains(&times[0]).then(|| times[0] * 1_000_000 + times[1] / 1000),
            changed: UNIX_EPOCH + Duration::new(times[2].clamp(0, SECONDS.end).cast_unsigned(), times[3] as u32),
        }
    }

    /// Whether both are of one file, with nothing written between them. It may have been renamed.
    pub(super) fn has_content_of(&self, other: &Self) -> bool {
        (self.identity, self.size, self.modified_at) == (other.identity, other.size, other.modified_at)
    }

    /// How long the file has been as it is. Zero if its file system's clock is ahead of ours.
    pub(super) fn age(&self) -> Duration {
        self.changed.elapsed().unwrap_or_default()
    }

    /// How long to wait before reading the file. File times advance in coarse ticks, so a second write
    /// within one tick could leave the fingerprint the same, and be missed by a read between the two.
    pub(super) fn until_next_tick(&self) -> Duration {
        const TICK: Duration = Duration::from_millis(10);
        self.changed.elapsed().map_or(Duration::ZERO, |age| TICK.saturating_sub(age))
    }
}

/// A hash that is stored in lakes, so it must not vary between builds, as a library's hash may.
fn digest(parts: impl IntoIterator<Item = i64>) -> i64 {
    let mix = |state: u64, part: i64| {
        let product = u128::from(state ^ part.cast_unsigned()) * 0x9e37_79b9_7f4a_7c15;
        product as u64 ^ (product >> 64) as u64
    };
    parts.into_iter().fold(0x243f_6a88_85a3_08d3, mix).cast_signed()
}
