//! `_merge_keys`: what a snapshot or an export keeps of the lake's own bookkeeping, for `merge`.
//!
//! It has only hashes, so that whoever is given an export cannot read from it what was forgotten. They can
//! still test a guess, as a merge does.

use std::collections::HashMap;

use pagelake_schemas::{
    FORGOTTEN, FORGOTTEN_URLS, INPUTS, MERGE_KEYS, PAGE_LOG, forgotten, forgotten_urls, input_fingerprints, merge_keys,
    page_log,
};
use serde::{Deserialize, Serialize};

use crate::{Result, Segment, Transaction, Version};

/// One row of `_merge_keys`.
#[derive(Clone, Copy, Debug, Deserialize, Eq, Hash, PartialEq, Serialize)]
pub enum MergeKey {
    /// The id of a page that `forget` blocks.
    ForgottenPage(u128),
    /// The id of a fetch that it removed.
    ForgottenFetch(u128),
    /// The [hash](Self::hash) of an address that it blocks.
    ForgottenUrl(u128),
    /// The hash of the name of an input that was read, and its fingerprint then.
    Input(u128, i64),
}

impl MergeKey {
    /// Part of the lake format.
    pub fn hash(text: &str) -> u128 {
        u128::from_be_bytes(blake3::hash(text.as_bytes()).as_bytes().as_chunks().0[0])
    }

    fn columns(self) -> (String, &'static str, Option<i64>) {
        let (id, kind, fingerprint) = match self {
            Self::ForgottenPage(id) => (id, "forgotten_page", None),
            Self::ForgottenFetch(id) => (id, "forgotten_fetch", None),
            Self::ForgottenUrl(id) => (id, "forgotten_url", None),
            Self::Input(id, fingerprint) => (id, "input", Some(fingerprint)),
        };
        (format!("{id:032x}"), kind, fingerprint)
    }

    fn read(segment: &Segment, row: &merge_keys::Row<'_>) -> Result<Self> {
        let id = parse(segment, row.id)?;
        Ok(match (row.kind, row.fingerprint) {
            ("forgotten_page", _) => Self::ForgottenPage(id),
            ("forgotten_fetch", _) => Self::ForgottenFetch(id),
            ("forgotten_url", _) => Self::ForgottenUrl(id),
            ("input", Some(fingerprint)) => Self::Input(id, fingerprint),
            (kind, _) => return Err(segment.damaged(format!("it has a key of the unknown kind {kind:?}"))),
        })
    }
}

fn parse(segment: &Segment, hex: &str) -> Result<u128> {
    u128::from_str_radix(hex, 16).map_err(|error| segment.damaged(error))
}

impl Version {
    /// The keys that a snapshot or an export has, or that one of this version of a lake would have.
    pub fn for_each_merge_key(&self, mut take: impl FnMut(MergeKey) -> Result<()>) -> Result<()> {
        for segment in &self.segments(&MERGE_KEYS) {
            segment.for_each::<merge_keys::Reader>(&merge_keys::TABLE, |row| take(MergeKey::read(segment, &row)?))?;
        }
        for segment in &self.segments(&FORGOTTEN) {
            segment.for_each::<forgotten::Reader>(&forgotten::TABLE, |row| {
                take(MergeKey::ForgottenPage(parse(segment, row.page_id)?))?;
                row.fetches.iter().flatten().try_for_each(|id| take(MergeKey::ForgottenFetch(parse(segment, id)?)))
            })?;
        }
        for segment in &self.segments(&FORGOTTEN_URLS) {
            segment.for_each::<forgotten_urls::Reader>(&forgotten_urls::TABLE, |row| {
                take(MergeKey::ForgottenUrl(MergeKey::hash(row.url)))?;
                row.fetches.iter().try_for_each(|id| take(MergeKey::ForgottenFetch(parse(segment, id)?)))
            })?;
        }
        for segment in &self.segments(&INPUTS) {
            segment.for_each::<input_fingerprints::Reader>(&INPUTS.tables[0], |row| match row.fingerprint {
                0 => Ok(()),
                fingerprint => take(MergeKey::Input(MergeKey::hash(row.path), fingerprint)),
            })?;
        }
        if [&merge_keys::TABLE, &forgotten::TABLE].iter().all(|table| self.files(&table.name).is_empty()) {
            self.removed_pages()?.into_iter().try_for_each(|page| take(MergeKey::ForgottenPage(page)))?;
        }
        Ok(())
    }

    /// An export of format 2 shows what was forgotten only in `page_log`.
    fn removed_pages(&self) -> Result<Vec<u128>> {
        let mut last_changes = HashMap::<u128, (i64, bool)>::new();
        for segment in &self.segments(&PAGE_LOG) {
            segment.for_each::<page_log::Reader>(&page_log::TABLE, |row| {
                let last = last_changes.entry(parse(segment, row.page_id)?).or_default();
                *last = (row.version, row.change == "removed").max(*last);
                Ok(())
            })?;
        }
        Ok(last_changes.into_iter().filter(|&(_, (_, is_removed))| is_removed).map(|(page, _)| page).collect())
    }
}

/// Adds rows to a transaction's `_merge_keys`, a segment at a time.
pub struct MergeKeyWriter<'t, 'w> {
    transaction: &'t mut Transaction<'w>,
    keys: Vec<MergeKey>,
}

impl<'t, 'w> MergeKeyWriter<'t, 'w> {
    /// The table starts empty.
    pub fn new(transaction: &'t mut Transaction<'w>) -> Self {
        transaction.clear(&MERGE_KEYS);
        Self { transaction, keys: Vec::new() }
    }

    /// Adds one key.
    pub fn push(&mut self, key: MergeKey) -> Result<()> {
        self.keys.push(key);
        if self.keys.len() as u64 == MERGE_KEYS.segment_keys { self.flush() } else { Ok(()) }
    }

    /// Writes the keys that were pushed since the last full segment.
    pub fn flush(&mut self) -> Result<()> {
        let columns: Vec<_> = self.keys.drain(..).map(MergeKey::columns).collect();
        let rows =
            columns.iter().map(|(id, kind, fingerprint)| merge_keys::Row { id, kind, fingerprint: *fingerprint });
        self.transaction.add_rows(&MERGE_KEYS, &rows.collect::<Vec<_>>())
    }
}
