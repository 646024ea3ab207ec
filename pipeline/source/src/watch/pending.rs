//! The files that have been noticed, and when each is ready to be read.

use std::collections::{BTreeSet, HashMap};
use std::path::PathBuf;
use std::time::{Duration, Instant, SystemTime};

use super::settings::WatchSettings;
use crate::Stamp;

/// A batch starts when no file has become ready for this long,
const QUIET: Duration = Duration::from_millis(10);
/// or when its first file has waited this long.
const LONGEST_WAIT: Duration = Duration::from_millis(100);
/// What is appended to a file of records gathers for this long. Each reading makes a version.
const APPENDS_GATHER: Duration = Duration::from_millis(250);
/// A file is news for this long after it has settled, and at least until the next batch starts, however slow
/// the last one is. Then it is part of a backlog.
const NEWS: Duration = Duration::from_secs(2);

/// A file that is ready to be read.
#[derive(Clone, Debug)]
pub struct Arrival {
    /// Its absolute path.
    pub path: PathBuf,
    /// When it was first noticed.
    pub noticed: Instant,
    /// When it last changed.
    changed: SystemTime,
    /// By when it was ready at the latest.
    ready: SystemTime,
    /// When the batch before this one started.
    last_batch: SystemTime,
}

impl Arrival {
    /// Whether the file has just changed, so that someone may be waiting for its rows.
    pub fn is_news(&self) -> bool {
        is_news(self.ready, self.last_batch)
    }
}

fn is_news(ready: SystemTime, last_batch: SystemTime) -> bool {
    ready > last_batch || ready + NEWS > SystemTime::now()
}

pub(super) struct Pending {
    settle: Duration,
    /// A file that never stops changing is read after this long all the same.
    longest_settle: Duration,
    files: HashMap<PathBuf, PendingFile>,
    /// The ready files, by when they changed. The last go first, so that a backlog does not hold up news.
    /// By when they became ready, files that had to settle would overtake one that came meanwhile.
    ready: BTreeSet<(SystemTime, PathBuf)>,
    /// When the first and the last of them became ready.
    ready_span: Option<(Instant, Instant)>,
    /// The others, by the time to look at them again.
    waiting: BTreeSet<(Instant, PathBuf)>,
    last_batch: SystemTime,
}

struct PendingFile {
    noticed: Instant,
    /// `None` once ready.
    due: Option<Instant>,
    last_change: Change,
}

#[derive(Clone, Copy)]
struct Change {
    at: SystemTime,
    /// If a scan found it: the file's state then, since no event will tell of the next.
    fingerprint: Option<i64>,
}

impl Change {
    fn now() -> Self {
        Self { at: SystemTime::now(), fingerprint: None }
    }

    fn found(stamp: &Stamp) -> Self {
        // A time from the future would keep the file ahead of all news.
        Self { at: stamp.changed.min(SystemTime::now()), fingerprint: Some(stamp.fingerprint) }
    }
}

impl Pending {
    pub(super) fn new(settings: &WatchSettings) -> Self {
        Self {
            settle: settings.settle,
            longest_settle: settings.longest_settle(),
            files: HashMap::new(),
            ready: BTreeSet::new(),
            ready_span: None,
            waiting: BTreeSet::new(),
            last_batch: SystemTime::now(),
        }
    }

    pub(super) fn len(&self) -> usize {
        self.files.len()
    }

    /// The file's writer has closed it, or it was moved in whole.
    pub(super) fn finished(&mut self, path: PathBuf) {
        self.schedule(path, Instant::now(), None, Change::now());
    }

    /// The file is being written.
    pub(super) fn changed(&mut self, path: PathBuf) {
        let now = Instant::now();
        self.schedule(path, now, Some(now + self.settle), Change::now());
    }

    /// Records are being appended to the file. It may never be left alone, and need not be.
    pub(super) fn appended(&mut self, path: PathBuf) {
        let now = Instant::now();
        let due = self.files.get(&path).and_then(|file| file.due).into_iter().chain([now + APPENDS_GATHER]).min();
        self.schedule(path, now, due, Change::now());
    }

    /// A scan found the file in a state that has not been read.
    pub(super) fn found(&mut self, path: PathBuf, stamp: &Stamp, is_followed: bool) {
        let (now, unsettled_for) = (Instant::now(), self.settle.saturating_sub(stamp.age()));
        if !self.files.contains_key(&path) {
            let due = (!is_followed && !unsettled_for.is_zero()).then(|| now + unsettled_for);
            self.schedule(path, now, due, Change::found(stamp));
        }
    }

    /// Makes a file ready, unless it is here already.
    pub(super) fn put_back(&mut self, arrival: Arrival) {
        if !self.files.contains_key(&arrival.path) {
            self.make_ready(arrival.path, arrival.noticed, arrival.changed, Instant::now());
        }
    }

    fn make_ready(&mut self, path: PathBuf, noticed: Instant, changed: SystemTime, now: Instant) {
        self.ready.insert((changed, path.clone()));
        self.ready_span = Some((self.ready_span.map_or(now, |(first, _)| first), now));
        self.files
            .insert(path, PendingFile { noticed, due: None, last_change: Change { at: changed, fingerprint: None } });
    }

    pub(super) fn delay(&mut self, Arrival { path, noticed, .. }: Arrival, delay: Duration) {
        if !self.files.contains_key(&path) {
            let due = Instant::now() + delay;
            self.waiting.insert((due, path.clone()));
            self.files.insert(path, PendingFile { noticed, due: Some(due), last_change: Change::now() });
        }
    }

    /// Makes a file wait until `due`, or makes it ready if that is `None`. A ready file stays ready.
    fn schedule(&mut self, path: PathBuf, now: Instant, due: Option<Instant>, last_change: Change) {
        let noticed = match self.files.get(&path) {
            Some(PendingFile { due: None, .. }) => return,
            Some(&PendingFile { due: Some(old_due), noticed, .. }) => {
                self.waiting.remove(&(old_due, path.clone()));
                noticed
            }
            None => now,
        };
        match due.filter(|_| now < noticed + self.longest_settle.max(APPENDS_GATHER)) {
            Some(due) => {
                self.waiting.insert((due, path.clone()));
                self.files.insert(path, PendingFile { noticed, due: Some(due), last_change });
            }
            None => self.make_ready(path, noticed, last_change.at, now),
        }
    }

    pub(super) fn next_settled(&self) -> Option<Instant> {
        self.waiting.first().map(|&(due, _)| due)
    }

    /// Looks at each waiting file that is due: it becomes ready, or waits again if it has changed since.
    pub(super) fn mark_settled_files_ready(&mut self, now: Instant) {
        while let Some((_, path)) = self.waiting.first().filter(|(due, _)| *due <= now).cloned() {
            let before = self.files.get(&path).map_or_else(Change::now, |file| file.last_change);
            let metadata = before.fingerprint.and_then(|_| path.metadata().ok());
            let after = metadata.map(|metadata| Change::found(&Stamp::of(&metadata)));
            match after.filter(|after| after.fingerprint != before.fingerprint) {
                Some(after) => self.schedule(path, now, Some(now + self.settle.max(QUIET)), after),
                None => self.schedule(path, now, None, before),
            }
        }
    }

    /// When the next batch should start, if any file is ready.
    pub(super) fn batch_due(&self) -> Option<Instant> {
        self.ready_span.map(|(first, last)| (last + QUIET).min(first + LONGEST_WAIT))
    }

    pub(super) fn has_news(&self) -> bool {
        self.ready.last().is_some_and(|&(changed, _)| is_news(changed + self.longest_wait(), self.last_batch))
    }

    /// How long after its last change a file becomes ready at the latest.
    fn longest_wait(&self) -> Duration {
        self.settle.max(APPENDS_GATHER)
    }

    pub(super) fn take(&mut self, most: usize) -> Vec<Arrival> {
        let taken: Vec<_> = std::iter::from_fn(|| self.ready.pop_last()).take(most).collect();
        if self.ready.is_empty() {
            self.ready_span = None;
        }
        let last_batch = std::mem::replace(&mut self.last_batch, SystemTime::now());
        let wait = self.longest_wait();
        let arrival = |(changed, path)| {
            Some(Arrival {
                noticed: self.files.remove(&path)?.noticed,
                path,
                changed,
                ready: changed + wait,
                last_batch,
            })
        };
        taken.into_iter().filter_map(arrival).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_file_stays_news_while_a_slow_batch_keeps_it_waiting() {
        let ago = |seconds| SystemTime::now() - Duration::from_secs(seconds);
        assert!(is_news(ago(30), ago(60)) && is_news(ago(0), ago(0)));
        assert!(!is_news(ago(60), ago(30)));
    }

    #[test]
    fn files_that_had_to_wait_do_not_go_ahead_of_one_that_came_meanwhile() {
        let (folder, hour) = (tempfile::tempdir().unwrap(), Duration::from_secs(3600));
        let settings = WatchSettings { poll: false, poll_interval: hour, rescan_interval: hour, settle: hour };
        let [scanned, written, new] = ["scanned", "written", "new"].map(|name| folder.path().join(name));
        std::fs::write(&scanned, "").unwrap();
        let mut pending = Pending::new(&settings);
        pending.found(scanned.clone(), &Stamp::of(&scanned.metadata().unwrap()), false);
        pending.changed(written.clone());
        std::thread::sleep(Duration::from_millis(1));
        pending.finished(new.clone());
        pending.mark_settled_files_ready(Instant::now() + hour);
        let taken = pending.take(3);
        assert!(taken.iter().all(Arrival::is_news));
        assert_eq!(taken.into_iter().map(|arrival| arrival.path).collect::<Vec<_>>(), [new, written, scanned]);
    }
}
