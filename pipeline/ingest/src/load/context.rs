//! What all rounds of one `ingest`, or of a daemon under one set of settings, have in common.

use std::sync::atomic::AtomicBool;

use futures::executor::block_on;
use tokio::sync::{Semaphore, SemaphorePermit};

use crate::source_context::LakeContext;
use crate::{Ingester, Observer};

/// Large pages of this many bytes in all are parsed at once, whatever the number of threads. A larger one is parsed alone.
const PARSED_BYTES: usize = 32 << 20;
/// At most this many workers unpack small inputs that decompress to many megabytes.
const EXPANDING_INPUTS: usize = 2;

/// Which unchanged inputs are read anyway.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Reread {
    Nothing,
    /// Those with rejects, since the limits or the program may have changed; and those that were skipped, since the
    /// user may now have named them explicitly.
    Incomplete,
    /// All, and their pages replace the ones that the lake has.
    Everything,
}

pub(crate) struct LoadContext<'a> {
    pub(super) ingester: &'a Ingester,
    pub(super) observer: &'a dyn Observer,
    pub(super) reread: Reread,
    /// Set when a stop has left an input partly unread.
    pub(super) was_interrupted: AtomicBool,
    /// These two bound memory. They are fair, so small requests cannot starve a large one.
    parsing: Semaphore,
    expanding: Semaphore,
}

impl<'a> LoadContext<'a> {
    pub(crate) fn new(ingester: &'a Ingester, observer: &'a dyn Observer, reread: Reread) -> Self {
        let (parsing, expanding) = (Semaphore::new(PARSED_BYTES), Semaphore::new(EXPANDING_INPUTS));
        Self { ingester, observer, reread, was_interrupted: false.into(), parsing, expanding }
    }

    /// Blocks until a large page of this size may be parsed.
    pub(super) fn permit_to_parse(&self, bytes: usize) -> Option<SemaphorePermit<'_>> {
        block_on(self.parsing.acquire_many(bytes.min(PARSED_BYTES) as u32)).ok()
    }

    /// Blocks until a worker may go on with an input that decompresses to many megabytes.
    pub(super) fn permit_to_expand(&self) -> Option<SemaphorePermit<'_>> {
        block_on(self.expanding.acquire()).ok()
    }

    pub(crate) fn for_sources(&self) -> LakeContext<'a> {
        LakeContext { ingester: self.ingester, observer: self.observer }
    }
}
