//! The files that were skipped last, and why. The list is only for `status`: it is no part of any version, and may be lost.

use std::collections::VecDeque;
use std::hash::BuildHasher;
use std::sync::Mutex;

use foldhash::fast::FixedState;
use pagelake_extractor::without_secrets;
use pagelake_parse::Micros;
use pagelake_store::{IngestLock, Lake};
use serde::{Deserialize, Serialize};

use crate::panics::unpoisoned;

const MOST_LISTED: usize = 100;

/// A file, or a member of an archive, that was skipped.
#[derive(Debug, Deserialize, Serialize)]
pub struct SkippedFile {
    /// The name of its input.
    pub input: String,
    /// As in [`RecordSink`](pagelake_source::RecordSink).
    pub member: String,
    /// Why, in a few words.
    pub reason: String,
    /// When it was last skipped.
    pub skipped_at: Micros,
}

impl SkippedFile {
    /// The latest ones of a lake, newest first.
    pub fn latest(lake: &Lake) -> Vec<Self> {
        lake.skipped_files().and_then(|files| serde_json::from_value(files).ok()).unwrap_or_default()
    }
}

/// An ingester's list of them.
#[derive(Default)]
pub(crate) struct SkipList(Mutex<Listed>);

#[derive(Default)]
struct Listed {
    /// Newest first, each with a hash of its input's name. Every input is looked up here, and names share long prefixes.
    files: VecDeque<(u64, SkippedFile)>,
    is_changed: bool,
}

/// A mirror's file may have a query in its name, and so a token, which the list does not keep.
fn hash(input: &str) -> u64 {
    let hasher = FixedState::default();
    if input.contains(['=', '@']) { hasher.hash_one(&*without_secrets(input)) } else { hasher.hash_one(input) }
}

/// Logs a skipped record that is not to be listed.
pub(crate) fn log_skip(input: &str, member: &str, reason: &str) {
    tracing::debug!(source = without_secrets(&[input, member].concat()), reason, "skipped");
}

impl SkipList {
    pub(crate) fn of(lake: &Lake) -> Self {
        let files = SkippedFile::latest(lake).into_iter().take(MOST_LISTED).map(|file| (hash(&file.input), file));
        Self(Listed { files: files.collect(), is_changed: false }.into())
    }

    /// Logs a skip, and lists it unless it is a numbered record: one WARC file's requests would fill the list.
    pub(crate) fn add(&self, input: &str, member: &str, reason: &str) {
        log_skip(input, member, reason);
        if member.rsplit_once('!').is_some_and(|(_, name)| name.bytes().all(|byte| byte.is_ascii_digit())) {
            return;
        }
        let (input_hash, skipped_at) = (hash(input), chrono::Utc::now().timestamp_micros());
        let file = SkippedFile {
            input: without_secrets(input),
            member: without_secrets(member),
            reason: reason.into(),
            skipped_at,
        };
        let Listed { files, is_changed } = &mut *unpoisoned(self.0.lock());
        let earlier = files.iter().position(|(other, listed)| *other == input_hash && listed.member == file.member);
        files.remove(earlier.unwrap_or(MOST_LISTED - 1));
        files.push_front((input_hash, file));
        *is_changed = true;
    }

    /// Takes off an input that is about to be read from its start, and its members. What is skipped again comes back.
    pub(crate) fn remove(&self, input: &str) {
        let input_hash = hash(input);
        let Listed { files, is_changed } = &mut *unpoisoned(self.0.lock());
        let count = files.len();
        files.retain(|(other, _)| *other != input_hash);
        *is_changed |= files.len() < count;
    }

    /// Writes the list into the lake, if it has changed. Only one thread may do so at a time.
    pub(crate) fn save(&self, lock: &IngestLock) {
        let mut listed = unpoisoned(self.0.lock());
        if std::mem::take(&mut listed.is_changed) {
            let files = serde_json::json!(listed.files.iter().map(|(_, file)| file).collect::<Vec<_>>());
            drop(listed);
            lock.note_skipped_files(&files);
        }
    }
}
