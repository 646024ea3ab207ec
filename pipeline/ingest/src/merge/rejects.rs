//! Keeps the last rejection of each source, unless a part has loaded that source since.

use std::cmp::Reverse;
use std::hash::BuildHasher;
use std::sync::Mutex;

use foldhash::HashSet;
use foldhash::fast::FixedState;
use pagelake_parse::{Code, Micros};
use pagelake_schemas::{REJECTS, rejects};
use pagelake_store::{MergeKey, Result};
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
    is_unreadable: bool,
}

pub(super) struct Rejects {
    by_source: Groups<String, Attempt>,
    /// Of the rejected sources. They spare the sort nearly every page.
    hashes: HashSet<u64>,
    /// The [hashes](MergeKey::hash) of the inputs that a part could not read, and that none is known to have read.
    unread: HashSet<u128>,
}

fn hash(source: &str) -> u64 {
    FixedState::default().hash_one(source)
}

impl Rejects {
    pub(super) fn read(parts: &Parts) -> Result<Self> {
        let (by_source, found) = (Groups::new(), Mutex::new((HashSet::default(), HashSet::default())));
        parts.scan(&REJECTS, |part, segment| {
            segment.for_each::<rejects::Reader>(&rejects::TABLE, |row| {
                let ((hashes, unread), is_unreadable) =
                    (&mut *unpoisoned(found.lock()), row.code == Code::Unreadable.name());
                hashes.insert(hash(row.source));
                unread.extend(is_unreadable.then(|| MergeKey::hash(row.source)));
                by_source
                    .add(&row.source.to_owned(), &Attempt { part, at: row.rejected_at, is_reject: true, is_unreadable })
            })
        })?;
        let (hashes, unread) = unpoisoned(found.into_inner());
        Ok(Self { by_source, hashes, unread })
    }

    /// An input that was read may have given no page, or only duplicates.
    pub(super) fn note_read(&mut self, key: &MergeKey) {
        if let MergeKey::Input(name, _) = key {
            self.unread.remove(name);
        }
    }

    /// A page shows that its source could be read, and each container around that.
    pub(super) fn note_loaded(&self, part: PartNumber, source: &str, at: Micros) -> Result<()> {
        let containers = source.match_indices('!').map(|(end, _)| &source[..end]);
        (containers.chain([source]).filter(|source| self.hashes.contains(&hash(source)))).try_for_each(|source| {
            self.by_source.add(&source.to_owned(), &Attempt { part, at, is_reject: false, is_unreadable: false })
        })
    }

    pub(super) fn decide(self, edits: &Edits<'_>) -> Result<()> {
        self.by_source.for_each(|source, attempts| {
            // A container that is cut short has both pages and a row here, so the last part's row stays either way.
            let last = attempts.iter().max_by_key(|it| (it.at, Reverse(it.part))).map(|attempt| attempt.part);
            // A read that gave no page has no time, and is taken for the later one.
            let was_read = |attempt: &Attempt| {
                attempt.is_unreadable
                    && attempts.iter().all(|it| it.is_reject)
                    && !self.unread.contains(&MergeKey::hash(&source))
            };
            let mut outdated = attempts.iter().filter(|it| it.is_reject && (Some(it.part) != last || was_read(it)));
            outdated.try_for_each(|attempt| edits.remove_reject(attempt.part, &source))
        })
    }
}
