//! What all rounds of one `ingest`, or of a daemon under one set of settings, have in common.

use std::sync::atomic::AtomicBool;

use pagelake_source::{Input, InputState};

use super::semaphore::Semaphore;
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
    NeedingRetry,
    /// All, and their pages replace the ones that the lake has.
    Everything,
}

impl Reread {
    /// Whether an input with this state is read even if it is unchanged.
    pub(super) fn covers(self, input: &dyn Input, state: &InputState) -> bool {
        self == Self::Everything
            || (self == Self::NeedingRetry && state.needs_retry() && input.is_worth_retrying(state))
    }
}

pub(crate) struct LoadContext<'a> {
    pub(super) ingester: &'a Ingester,
    pub(super) observer: &'a dyn Observer,
    pub(super) reread: Reread,
    /// Set when a stop has left an input partly unread.
    pub(super) was_interrupted: AtomicBool,
    pub(super) parsing: Semaphore<PARSED_BYTES>,
    pub(super) expanding: Semaphore<EXPANDING_INPUTS>,
}

impl<'a> LoadContext<'a> {
    pub(crate) fn new(ingester: &'a Ingester, observer: &'a dyn Observer, reread: Reread) -> Self {
        let (was_interrupted, parsing, expanding) = Default::default();
        Self { ingester, observer, reread, was_interrupted, parsing, expanding }
    }

    pub(crate) fn for_sources(&self) -> LakeContext<'a> {
        LakeContext { ingester: self.ingester, observer: self.observer }
    }
}
