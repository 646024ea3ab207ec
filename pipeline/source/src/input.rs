//! One input file, open for reading.

use std::fs::File;
use std::io::{self, Read, Seek};
use std::ops::ControlFlow;
use std::os::fd::AsFd;
use std::path::Path;

use pagelake_parse::{Dump, Limits, PageId};

use crate::role::Role;
use crate::unpack::unpack_file;
use crate::{Entry, Selection, Sink, Stamp, unpack};

/// The path that `-` stands for, and so the `source` of what comes from standard input.
pub(crate) const STANDARD_INPUT: &str = "/dev/stdin";

/// A file or a pipe.
#[derive(Debug)]
pub struct Input {
    file: File,
    stamp: Option<Stamp>,
    role: Role,
}

impl Input {
    /// Opens a path that [`Inputs`](crate::Inputs) or an [`Inbox`](crate::Inbox) gave.
    pub fn open(path: &Path, selection: &Selection) -> io::Result<Self> {
        if path == Path::new(STANDARD_INPUT) {
            return Ok(Self {
                file: io::stdin().as_fd().try_clone_to_owned()?.into(),
                stamp: None,
                role: Role::default(),
            });
        }
        let file = File::open(path)?;
        let metadata = file.metadata()?;
        Ok(Self { file, stamp: metadata.is_file().then(|| Stamp::of(&metadata)), role: selection.role_of(path) })
    }

    /// The state in which the file was opened. A pipe has none, since it cannot be read a second time.
    pub fn stamp(&self) -> Option<Stamp> {
        self.stamp
    }

    /// The present state of the file at a path, if it can be seen.
    pub fn stamp_at(path: &Path) -> Option<Stamp> {
        path.metadata().ok().map(|metadata| Stamp::of(&metadata))
    }

    /// Hands every entry to `sink`, as [`unpack`] does, and returns how many bytes were read.
    pub fn read(&self, limits: &Limits, buffer: &mut Vec<u8>, sink: &mut Sink<'_>) -> io::Result<u64> {
        let Some(stamp) = self.stamp else {
            return unpack(&mut &self.file, limits, buffer, sink);
        };
        std::thread::sleep(stamp.unsettled_for());
        unpack_file(&self.file, self.role.clone(), limits, buffer, sink)
    }

    /// How far the reading has come, from 0 to `steps`. A pipe stays at 0.
    pub fn progress(&self, steps: u64) -> u64 {
        let share = |stamp: Stamp| Some((&self.file).stream_position().ok()? * steps / (stamp.size + 1));
        self.stamp.and_then(share).unwrap_or(0).min(steps)
    }

    /// Whether the file's first `size` bytes, read as a file of their own, are this page. Reading
    /// again the few files that grow costs less than keeping a hash of every file's raw bytes.
    pub fn starts_with_page(&self, size: u64, page: PageId, limits: &Limits) -> bool {
        let mut is_same = false;
        let mut compare = |_: &str, entry: Entry<'_>| {
            if let Entry::Dump { bytes, envelope, .. } = entry {
                is_same = Dump::decode(bytes, envelope).is_ok_and(|dump| dump.id() == page);
            }
            ControlFlow::Break(())
        };
        let mut file = &self.file;
        let read = file.rewind().and_then(|()| unpack(&mut file.take(size), limits, &mut Vec::new(), &mut compare));
        read.is_ok() && is_same
    }
}
