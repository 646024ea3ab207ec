//! The identity of a fetch.

use std::fmt;

use pagelake_parse::PageId;
use pagelake_store::{Result, Segment};

use crate::derive::parse_id;

/// A hash of what tells a fetch from others, XORed with the id of the page that its own record has.
/// `docs/lake-format.md` has the definition. Ids order as their hex forms do.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, serde::Deserialize, serde::Serialize)]
pub(crate) struct FetchId(u128);

impl FetchId {
    /// The id of a fetch with these facts and without a page.
    pub(super) fn of(facts: &[&[u8]]) -> Self {
        let mut hasher = blake3::Hasher::new();
        for fact in facts {
            hasher.update(&(fact.len() as u32).to_le_bytes()).update(fact);
        }
        Self(u128::from_be_bytes(hasher.finalize().as_bytes().as_chunks().0[0]))
    }

    /// Puts a page into the id, or takes it out again. A record that was rejected has the id without its page.
    pub(crate) fn toggle_page(self, page: PageId) -> Self {
        Self(self.0 ^ u128::from(page))
    }

    /// The id of the fetch that an upgrade or a repair infers from a stored page.
    pub(crate) fn inferred_from(page: PageId) -> Self {
        Self(page.into())
    }

    /// Parses an id that was read from `segment`, which is damaged if the id is malformed.
    pub(crate) fn parse(segment: &Segment, hex: &str) -> Result<Self> {
        parse_id(segment, hex).map(|bits| Self(bits.into()))
    }
}

impl From<u128> for FetchId {
    fn from(id: u128) -> Self {
        Self(id)
    }
}

impl From<FetchId> for u128 {
    fn from(id: FetchId) -> Self {
        id.0
    }
}

impl fmt::Display for FetchId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:032x}", self.0)
    }
}
