//! One input file, open for reading.

use std::cell::Cell;
use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::ops::ControlFlow;
use std::os::fd::AsFd;
use std::path::Path;

use pagelake_parse::{Dump, Limits, PageId};

use crate::digest::{Digest, Digester};
use crate::pipe::Pipe;
use crate::role::Role;
use crate::unpack::{Job, Mark, Questions, may_hold_records};
use crate::{Bookmark, Comparison, Entry, Selection, Sink, Stamp, unpack};

/// The path that `-` stands for, and so the `source` of what comes from standard input.
pub(crate) const STANDARD_INPUT: &str = "/dev/stdin";

/// A file or a pipe.
pub struct Input {
    file: File,
    stamp: Option<Stamp>,
    role: Role,
    /// Where the reading starts, unless at the start.
    start: Option<Mark>,
    /// What earlier readings covered, until the reading takes it.
    digester: Cell<Option<Digester>>,
    /// Whether a comparison may have moved the position in the file.
    has_moved: bool,
}

/// What a reading asks of its caller on the way.
#[derive(Clone, Copy)]
pub struct Callbacks<'a> {
    /// Whether more may be written, so that an unfinished last record is no fault yet.
    pub may_grow: &'a dyn Fn() -> bool,
    /// Whether to take no more from a pipe. Its reading then ends in an error.
    pub should_stop: &'a dyn Fn() -> bool,
    /// Called once the input has expanded to many megabytes. It may wait until there is memory for more.
    pub before_expanding: &'a dyn Fn(),
}

/// How far an input has been read.
#[derive(Debug, Default)]
pub struct Extent {
    /// The bytes that this reading and those before it have covered.
    pub size: u64,
    /// Where to go on if the file grows.
    pub bookmark: Option<Bookmark>,
    /// Whether its last record is unfinished, and was left for a later reading.
    pub is_unfinished: bool,
}

impl Input {
    /// Opens a path that [`Inputs`](crate::Inputs) or an [`Inbox`](crate::Inbox) gave.
    pub fn open(path: &Path, selection: &Selection) -> io::Result<Self> {
        if path == Path::new(STANDARD_INPUT) {
            let file = io::stdin().as_fd().try_clone_to_owned()?.into();
            return Ok(Self {
                file,
                stamp: None,
                role: Role::default(),
                start: None,
                digester: Cell::default(),
                has_moved: false,
            });
        }
        let file = File::open(path)?;
        let metadata = file.metadata()?;
        let stamp = metadata.is_file().then(|| Stamp::of(&metadata));
        Ok(Self {
            file,
            stamp,
            role: selection.role_of(path),
            start: None,
            digester: Cell::default(),
            has_moved: false,
        })
    }

    /// Makes the reading start at a bookmark, if the file has only grown since. Returns whether it has.
    pub fn resume_at(&mut self, bookmark: &Bookmark, limits: &Limits, comparison: Comparison) -> bool {
        let digester = self.stamp.and_then(|stamp| bookmark.resume(&self.file, &stamp, limits, comparison));
        self.start = digester.is_some().then_some(bookmark.mark);
        self.digester.set(digester);
        self.has_moved = true;
        self.start.is_some()
    }

    /// The bytes that there are to read. `None` for a pipe.
    pub fn bytes_left(&self) -> Option<u64> {
        Some(self.stamp?.size.saturating_sub(self.offset()))
    }

    fn offset(&self) -> u64 {
        self.start.map_or(0, |mark| mark.offset)
    }

    /// The state in which the file was opened. A pipe has none, since it cannot be read a second time.
    pub fn stamp(&self) -> Option<Stamp> {
        self.stamp
    }

    /// The present state of the file at a path, if it can be seen.
    pub fn stamp_at(path: &Path) -> Option<Stamp> {
        path.metadata().ok().map(|metadata| Stamp::of(&metadata))
    }

    /// Hands every entry to `sink`, as [`unpack`] does.
    pub fn read(
        &self,
        limits: &Limits,
        Callbacks { may_grow, should_stop, before_expanding }: Callbacks<'_>,
        buffer: &mut Vec<u8>,
        sink: &mut Sink<'_>,
    ) -> io::Result<Extent> {
        let questions = Questions { may_grow, before_expanding, ..Questions::default() };
        let Some(stamp) = self.stamp else {
            let pipe = Pipe::new(self.file.try_clone()?, should_stop)?;
            let job = Job { questions: Questions { is_quiet: &|| pipe.is_quiet(), ..questions }, ..Job::default() };
            let size = job.run(&mut &pipe, limits, buffer, sink)?.bytes;
            return Ok(Extent { size, bookmark: None, is_unfinished: false });
        };
        std::thread::sleep(stamp.unsettled_for());
        let (mut file, extension) = (&self.file, self.role.extension.as_str());
        if self.has_moved {
            file.seek(SeekFrom::Start(self.offset()))?;
        }
        let mut reader = DigestingReader { file, extension, position: self.offset(), digester: self.digester.take() };
        let job = Job { file: Some(file), role: self.role.clone(), start: self.start, questions };
        let read = job.run(&mut reader, limits, buffer, sink)?;
        let digest = reader.digester.map(|digester| digester.digest());
        Ok(Extent {
            size: self.offset() + read.bytes,
            bookmark: read
                .mark
                .zip(digest)
                .and_then(|(mark, digest)| Bookmark::new(mark, digest, file, &stamp, limits)),
            is_unfinished: read.is_unfinished,
        })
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

/// Hashes a file of records as it is read. Hashing it afterwards could vouch for bytes that were written meanwhile.
struct DigestingReader<'a> {
    file: &'a File,
    extension: &'a str,
    position: u64,
    /// `None` for any other file.
    digester: Option<Digester>,
}

impl Read for DigestingReader<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.file.read(buffer)?;
        if self.position == 0 && self.digester.is_none() && may_hold_records(&buffer[..count], self.extension) {
            self.digester = Some(Digester::after_blocks_of(&Digest::default()));
        }
        if let Some(digester) = &mut self.digester {
            // The last reading may have hashed past its mark.
            let known = digester.length().saturating_sub(self.position).min(count as u64);
            digester.update(&buffer[known as usize..count]);
        }
        self.position += count as u64;
        Ok(count)
    }
}
