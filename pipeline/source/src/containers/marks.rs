//! Finding the last offset in a JSON Lines or WARC file at which a later read can resume.

use std::cell::{Cell, RefCell};
use std::collections::VecDeque;

use serde::{Deserialize, Serialize};

/// The formats to which a writer appends.
#[derive(Clone, Copy, Debug, Deserialize, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum RecordFormat {
    Json,
    Warc,
}

/// A boundary between two records. Nothing that is appended changes how the records before it are read.
#[derive(Clone, Copy, Debug, Deserialize, PartialEq, Serialize)]
pub(crate) struct Mark {
    /// Its offset in the file.
    pub(crate) offset: u64,
    /// How many records, and how many line ends, come before it.
    pub(crate) records: u64,
    pub(crate) lines: usize,
    pub(crate) format: RecordFormat,
    /// Whether a gzip member starts there.
    pub(crate) is_gzip: bool,
}

/// What is between the file and the stream that is being read.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(super) enum Wrapping {
    #[default]
    Nothing,
    Gzip,
    /// Offsets in the stream cannot be mapped to the file, or later records may yet change. No more marks are taken.
    Other,
}

#[derive(Default)]
pub(super) struct Marks {
    /// Where this read started, unless at the start of the file.
    pub(super) start: Option<Mark>,
    last: Cell<Option<Mark>>,
    pub(super) wrapping: Cell<Wrapping>,
    /// Where the gzip members end that the reader has not passed: in the stream, and in what was read of the file.
    member_ends: RefCell<VecDeque<(u64, u64)>>,
}

impl Marks {
    pub(super) fn from(start: Option<Mark>) -> Self {
        Self { start, last: start.into(), ..Self::default() }
    }

    pub(super) fn last(&self) -> Option<Mark> {
        self.last.get()
    }

    /// Takes no more marks.
    pub(super) fn end(&self) {
        self.wrapping.set(Wrapping::Other);
    }

    pub(super) fn note_member_end(&self, in_stream: u64, in_file: u64) {
        /// Bounds the list for a gzip file that has no records, where nothing else shortens it.
        const MOST: usize = 1 << 16;
        let mut ends = self.member_ends.borrow_mut();
        if ends.len() == MOST {
            ends.pop_front();
        }
        ends.push_back((in_stream, in_file));
    }

    /// Notes that a stream's first `position` bytes in this read end between records.
    pub(super) fn note(&self, format: RecordFormat, position: u64, records: u64, lines: usize) {
        let (offset, is_gzip) = match self.wrapping.get() {
            Wrapping::Nothing => (position, false),
            Wrapping::Gzip => {
                let mut ends = self.member_ends.borrow_mut();
                while ends.pop_front_if(|&mut (in_stream, _)| in_stream < position).is_some() {}
                let Some(&(_, in_file)) = ends.front().filter(|&&(in_stream, _)| in_stream == position) else { return };
                (in_file, true)
            }
            Wrapping::Other => return,
        };
        let offset = offset + self.start.map_or(0, |start| start.offset);
        self.last.set(Some(Mark { offset, records, lines, format, is_gzip }));
    }
}
