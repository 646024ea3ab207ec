//! What unpacking hands to its caller.

use std::ops::ControlFlow;

use pagelake_parse::{Envelope, Fault};

/// One thing found in an input.
#[derive(Debug)]
pub enum Entry<'a> {
    /// A dump.
    Dump {
        /// Its bytes, decompressed.
        bytes: &'a [u8],
        /// What its container says about it.
        envelope: Envelope,
        /// The lines of the file above it, if the file is text.
        lines_above: usize,
    },
    /// A record or member that is no page, such as a redirect, a picture or a dotfile.
    Skipped,
    /// HTML that answered another method than GET, and so is no capture of its address. The input is its only copy.
    FormReply,
    /// Something that cannot be read.
    Fault(Fault),
}

/// Takes each entry with its member name: empty for the file itself, or as in `!a.tar!page.html`.
pub type Sink<'a> = dyn FnMut(&str, Entry<'_>) -> ControlFlow<()> + 'a;
