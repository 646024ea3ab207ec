//! What an object's checkpoint keeps as its position.

use pagelake_parse::Limits;
use serde::{Deserialize, Serialize};

use super::version::hash;
use crate::InputState;

/// The version that was read, and how. A checkpoint that is reset loses this.
#[derive(Deserialize, Serialize)]
pub(super) struct Loaded {
    /// The checkpoint's own is 0 while a daemon wants its rejects retried.
    pub(super) fingerprint: i64,
    pub(super) etag: Option<Box<str>>,
    /// See [`conditions`].
    pub(super) conditions: i64,
}

impl Loaded {
    pub(super) fn of(state: &InputState) -> Option<Self> {
        serde_json::from_str(state.checkpoint.position.as_deref()?).ok()
    }

    pub(super) fn to_position(&self) -> Option<Box<str>> {
        serde_json::to_string(self).ok().map(Box::from)
    }
}

/// A hash of all that decides which records of the same bytes are skipped or rejected. While that stays the same,
/// a second download would change nothing.
pub(super) fn conditions(limits: &Limits, is_named: bool) -> i64 {
    hash(&format!("{} {limits:?} {is_named}", env!("CARGO_PKG_VERSION")))
}
