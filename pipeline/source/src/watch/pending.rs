//! The files that have been noticed, and when each is ready to be read.

use std::collections::{BTreeSet, HashMap, VecDeque};
use std::path::PathBuf;
use std::time::{Duration, Instant};

use crate::Stamp;

/// A batch starts when no file has become ready for this long,
const QUIET: Duration = Duration::from_millis(10);
/// or when its first file has waited this long.
const LONGEST_WAIT: Duration = Duration::from_millis(100);
/// A file that never stops changing is read after this many settle times all the same.
const MOST_SETTLES: u32 = 10;

/// A file that is ready to be read.
#[derive(Clone, Debug)]
pub struct Arrival {
    /// Its absolute path.
    pub path: PathBuf,
    /// When it was first noticed.
    pub noticed: Instant,
}

pub(super) struct Pending {
    settle: Duration,
    files: HashMap<PathBuf, PendingFile>,
    /// The ready files, oldest first.
    ready: VecDeque<PathBuf>,
    /// When the first and the last of them became ready.
    ready_span: Option<(Instant, Instant)>,
    /// The others, by the time to look at them again.
    waiting: BTreeSet<(Instant, PathBuf)>,
}

struct PendingFile {
    noticed: Instant,
    /// `None` once ready.
    due: Option<Instant>,
    /// For a file that a scan found: its state then, since no event will tell of a change.
    fingerprint: Option<i64>,
}

impl Pending {
    pub(super) fn new(settle: Duration) -> Self {
        Self { settle, files: HashMap::new(), ready: VecDeque::new(), ready_span: None, waiting: BTreeSet::new() }
    }

    pub(super) fn len(&self) -> usize {
        self.files.len()
    }

    /// The file's writer has closed it, or it was moved in whole.
    pub(super) fn finished(&mut self, path: PathBuf) {
        self.schedule(path, Instant::now(), None, None);
    }

    /// The file is being written.
    pub(super) fn changed(&mut self, path: PathBuf) {
        let now = Instant::now();
        self.schedule(path, now, Some(now + self.settle), None);
    }

    /// A scan found the file in a state that has not been read.
    pub(super) fn found(&mut self, path: PathBuf, stamp: &Stamp) {
        if !self.files.contains_key(&path) {
            let (now, unsettled_for) = (Instant::now(), self.settle.saturating_sub(stamp.age()));
            self.schedule(path, now, (!unsettled_for.is_zero()).then(|| now + unsettled_for), Some(stamp.fingerprint));
        }
    }

    pub(super) fn delay(&mut self, Arrival { path, noticed }: Arrival, delay: Duration) {
        if !self.files.contains_key(&path) {
            let due = Instant::now() + delay;
            self.waiting.insert((due, path.clone()));
            self.files.insert(path, PendingFile { noticed, due: Some(due), fingerprint: None });
        }
    }

    /// Makes a file wait until `due`, or makes it ready if that is `None`. A ready file stays ready.
    fn schedule(&mut self, path: PathBuf, now: Instant, due: Option<Instant>, fingerprint: Option<i64>) {
        let noticed = match self.files.get(&path) {
            Some(PendingFile { due: None, .. }) => return,
            Some(&PendingFile { due: Some(old_due), noticed, .. }) => {
                self.waiting.remove(&(old_due, path.clone()));
                noticed
            }
            None => now,
        };
        let due = due.filter(|_| now < noticed + self.settle * MOST_SETTLES);
        match due {
            Some(due) => {
                self.waiting.insert((due, path.clone()));
            }
            None => {
                self.ready.push_back(path.clone());
                self.ready_span = Some((self.ready_span.map_or(now, |(first, _)| first), now));
            }
        }
        self.files.insert(path, PendingFile { noticed, due, fingerprint });
    }

    pub(super) fn next_settled(&self) -> Option<Instant> {
        self.waiting.first().map(|&(due, _)| due)
    }

    /// Looks at each waiting file that is due: it becomes ready, or waits again if it has changed since.
    pub(super) fn mark_settled_files_ready(&mut self, now: Instant) {
        while let Some((_, path)) = self.waiting.first().filter(|(due, _)| *due <= now).cloned() {
            let before = self.files.get(&path).and_then(|file| file.fingerprint);
            let after = before.and_then(|_| path.metadata().ok()).map(|metadata| Stamp::of(&metadata).fingerprint);
            let is_still_changing = after.is_some() && after != before;
            self.schedule(path, now, is_still_changing.then(|| now + self.settle.max(QUIET)), after);
        }
    }

    /// When the next batch should start, if any file is ready.
    pub(super) fn batch_due(&self) -> Option<Instant> {
        self.ready_span.map(|(first, last)| (last + QUIET).min(first + LONGEST_WAIT))
    }

    pub(super) fn take(&mut self, most: usize) -> Vec<Arrival> {
        let paths: Vec<PathBuf> = self.ready.drain(..most.min(self.ready.len())).collect();
        if self.ready.is_empty() {
            self.ready_span = None;
        }
        paths
            .into_iter()
            .filter_map(|path| Some(Arrival { noticed: self.files.remove(&path)?.noticed, path }))
            .collect()
    }
}
