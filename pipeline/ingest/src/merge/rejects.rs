//! Keeps the last rejection of each source, unless a part has loaded that source since.

use std::cmp::Reverse;
use std::hash::BuildHasher;
use std::sync::Mutex;

use foldhash::HashSet;
use foldhash::fast::FixedState;
use pagelake_parse::Micros;
use pagelake_schemas::{REJECTS, rejects};
use pagelake_store::Result;
use serde::{Deserialize, Serialize};

use super::edits::Edits;
use super::groups::Groups;
use super::parts::{PartNumber, Parts};
use crate::panics::unpoisoned;

/// A part rejected a source, or loaded a page from it.
#[derive(Deserialize, Serialize)]
struct Attempt {
    part: PartNumber,
    at: Micros,
    is_reject: bool,
}

pub(super) struct Rejects {
    by_source: Groups<String, Attempt>,
    /// Of the rejected sources. They spare the sort nearly every page.
    hashes: HashSet<u64>,
}

fn hash(source: &str) -> u64 {
    FixedState::default().hash_one(source)
}

impl Rejects {
    pub(super) fn read(parts: &Parts) -> Result<Self> {
        let (by_source, hashes) = (Groups::new(), Mutex::new(HashSet::default()));
        parts.scan(&REJECTS, |part, segment| {
            segment.for_each::<rejects::Reader>(&rejects::TABLE, |row| {
                unpoisoned(hashes.lock()).insert(hash(row.source));
                by_source.add(&row.source.to_owned(), &Attempt { part, at: row.rejected_at, is_reject: true })
            })
        })?;
        Ok(Self { by_source, hashes: unpoisoned(hashes.into_inner()) })
    }

    /// A page shows that its source could be read, and each container around that.
    pub(super) fn note_loaded(&self, part: PartNumber, source: &str, at: Micros) -> Result<()> {
        let containers = source.match_indices('!').map(|(end, _)| &source[..end]);
        (containers.chain([source]).filter(|source| self.hashes.contains(&hash(source))))
            .try_for_each(|source| self.by_source.add(&source.to_owned(), &Attempt { part, at, is_reject: false }))
    }

    pub(super) fn decide(self, edits: &Edits<'_>) -> Result<()> {
        self.by_source.for_each(|source, attempts| {
            // A container that is cut short has both pages and a row here, so the last part's row stays either way.
            let last = attempts.iter().max_by_key(|it| (it.at, Reverse(it.part))).map(|attempt| attempt.part);
            let mut outdated = attempts.iter().filter(|attempt| attempt.is_reject && Some(attempt.part) != last);
            outdated.try_for_each(|attempt| edits.remove_reject(attempt.part, &source))
        })
    }
}
