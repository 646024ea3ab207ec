//! What reading an input yields.

use std::borrow::Cow;
use std::ops::ControlFlow;

use pagelake_parse::{Envelope, Fault};

/// One thing found in an input.
#[derive(Debug)]
pub enum Record<'a> {
    /// One captured page.
    Dump {
        /// Its bytes, decompressed.
        bytes: Cow<'a, [u8]>,
        /// What its container says about it, such as its URL and time.
        envelope: Envelope,
        /// The number of lines above it in the input, for error messages.
        lines_above: usize,
    },
    /// A fetch that gave no page, such as a redirect, an error, a picture or a revisit. The envelope describes it.
    Fetch(Envelope, Body),
    /// A file, member or record that is neither a page nor a fetch, such as a stylesheet, with the reason.
    Skipped(&'static str),
    /// A record or member that cannot be read. It becomes a row of `rejects`.
    Fault(Fault),
}

/// Why the body of a fetch is not loaded as a page.
#[derive(Debug)]
pub enum Body {
    /// There is none, or it is an error's, or it is not HTML.
    NoPage,
    /// It is HTML that answered another method than GET. The input then has content that the lake lacks, and so is
    /// never deleted.
    FormReply,
    /// It cannot be read. The record also becomes a row of `rejects`.
    Fault(Fault),
}

impl<'a> Record<'a> {
    /// A dump whose line in the input is not known.
    pub fn dump(bytes: &'a [u8], envelope: Envelope) -> Self {
        Self::Dump { bytes: bytes.into(), envelope, lines_above: 0 }
    }

    /// Copies the bytes, so that another thread can take the record.
    pub fn into_owned(self) -> Record<'static> {
        match self {
            Self::Dump { bytes, envelope, lines_above } => {
                Record::Dump { bytes: bytes.into_owned().into(), envelope, lines_above }
            }
            Self::Fetch(envelope, body) => Record::Fetch(envelope, body),
            Self::Skipped(reason) => Record::Skipped(reason),
            Self::Fault(fault) => Record::Fault(fault),
        }
    }
}

/// Takes each record with its member name, and returns `Break` to stop the read.
///
/// The name is appended to the input's name in `pages.source`. It is empty if the whole input is one dump, `!3` for
/// its third record, and `!a.tar!page.html` for a member of a nested archive.
pub type RecordSink<'a> = dyn FnMut(&str, Record<'_>) -> ControlFlow<()> + 'a;
