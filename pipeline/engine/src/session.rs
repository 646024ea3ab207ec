//! A daemon's loop: one round after another on the files that arrive.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::atomic::Ordering;
use std::time::{Duration, Instant};

use pagelake_source::{Arrival, Inbox, source_name};
use pagelake_store::{Error, Result};

use crate::Monitor;
use crate::report::describe;
use crate::round::{Report, Rounds, Turn, Unread};

/// How many files a round is given. After one that gave way to news it is fewer, since the rest are put back.
const ROUND_FILES: std::ops::RangeInclusive<usize> = 1024..=16_384;
/// Rounds start at least this far apart. Each makes a version, and a trickle would make hundreds.
const ROUND_INTERVAL: Duration = Duration::from_millis(100);
const FIRST_RETRY: Duration = Duration::from_millis(200);
/// The longest pause after the lake could not be written.
const LONGEST_PAUSE: Duration = Duration::from_secs(3);
/// An unreadable file is tried this often at growing intervals, and after that by each scan.
const RETRIES: u32 = 7;
/// The files of a round that met damage come again spread over this time, so that those which
/// do not need the damaged part are soon in rounds without those which do.
const DAMAGE_RETRY: Duration = Duration::from_secs(5);

pub(crate) struct Session<'a> {
    inbox: &'a Inbox,
    monitor: &'a Monitor,
    /// How many files to give the next round.
    most_files: usize,
    /// The files that rounds have begun and not committed.
    uncommitted: HashMap<PathBuf, Arrival>,
    /// The files that arrived again meanwhile, each with its identity if that is why it waits.
    postponed: HashMap<PathBuf, (Arrival, Option<i64>)>,
    /// The files whose last record is unfinished, and when to look at each again.
    unfinished: HashMap<PathBuf, (Arrival, Instant)>,
    /// The files that could not be read, and how often in a row.
    unreadable: HashMap<PathBuf, u32>,
    /// How many rounds in a row have failed.
    failures: u32,
}

impl<'a> Session<'a> {
    pub(crate) fn new(inbox: &'a Inbox, monitor: &'a Monitor) -> Self {
        let (uncommitted, postponed, unfinished, unreadable, failures) = Default::default();
        Self {
            inbox,
            monitor,
            most_files: *ROUND_FILES.end(),
            uncommitted,
            postponed,
            unfinished,
            unreadable,
            failures,
        }
    }

    /// Runs until the inbox is stopped, and then commits what has been read.
    pub(crate) fn run(mut self, rounds: &mut Rounds<'_>) -> Result<()> {
        let mut not_before = Instant::now();
        loop {
            let due = self.unfinished.extract_if(|_, &mut (_, due)| due <= Instant::now());
            self.inbox.retry(due.map(|(_, (arrival, _))| arrival), Duration::ZERO);
            let deadline = self.unfinished.values().map(|&(_, due)| due).chain(rounds.due()).min();
            let Some(arrivals) = self.inbox.next(self.most_files, not_before, deadline) else { break };
            not_before = Instant::now() + ROUND_INTERVAL;
            if let Some(pause) = self.load(rounds, arrivals)? {
                not_before = Instant::now() + pause;
            }
        }
        if rounds.due().is_some() {
            self.load(rounds, Vec::new())?;
        }
        Ok(())
    }

    /// Runs one round. Returns how long to pause if it failed.
    fn load(&mut self, rounds: &mut Rounds<'_>, mut arrivals: Vec<Arrival>) -> Result<Option<Duration>> {
        let (metrics, inbox) = (self.monitor.metrics(), self.inbox);
        let news = arrivals.iter().take_while(|arrival| arrival.is_news()).count();
        // Files that are next to each other by name often are on the disk too, and hold like pages.
        arrivals[news..].sort_unstable_by(|a, b| a.path.as_os_str().cmp(b.path.as_os_str()));
        let files: Vec<PathBuf> = arrivals.iter().map(|arrival| arrival.path.clone()).collect();
        let turn = Turn { news, has_news_waiting: &|| inbox.has_news(), is_backlog: files.len() == self.most_files };
        metrics.files_in_hand.fetch_add(files.len(), Ordering::Relaxed);
        let pause = match rounds.run(&files, Some(turn)) {
            Ok(report) => {
                if metrics.set_pause(None) {
                    tracing::info!("the lake can be written again; resumed");
                }
                self.failures = 0;
                self.follow_up(rounds, arrivals, report);
                None
            }
            Err(error @ (Error::Io { .. } | Error::Damaged { .. })) => self.retry_all(arrivals, &error),
            Err(error) => return Err(error),
        };
        metrics.files_in_hand.store(self.uncommitted.len() + self.postponed.len(), Ordering::Relaxed);
        Ok(pause)
    }

    /// After a failed round, which has dropped all that was uncommitted. Returns how long to pause.
    fn retry_all(&mut self, mut arrivals: Vec<Arrival>, error: &Error) -> Option<Duration> {
        arrivals.extend(self.uncommitted.drain().map(|(_, arrival)| arrival));
        arrivals.extend(self.postponed.drain().map(|(_, (arrival, _))| arrival));
        let cause = describe(error);
        let was_paused = self.monitor.metrics().set_pause(Some(cause.clone()));
        if let Error::Damaged { .. } = error {
            if !was_paused {
                tracing::error!(cause, "some files cannot load until the lake is repaired; they are tried again");
            }
            let step = DAMAGE_RETRY / arrivals.len().max(1) as u32;
            for (arrival, place) in arrivals.into_iter().zip(1..) {
                self.inbox.retry([arrival], step * place);
            }
            return None;
        }
        if !was_paused {
            tracing::error!(
                cause,
                "paused; nothing is lost, and loading resumes by itself once the lake can be written"
            );
        }
        self.inbox.retry(arrivals, Duration::ZERO);
        self.failures += 1;
        Some(backoff(self.failures).min(LONGEST_PAUSE))
    }

    /// Sorts the files into those that are done, those that wait for a commit, and those to look at again.
    fn follow_up(&mut self, rounds: &Rounds<'_>, mut arrivals: Vec<Arrival>, report: Report) {
        let wanted = if report.taken < arrivals.len() { 2 * report.taken } else { 2 * self.most_files };
        self.most_files = wanted.clamp(*ROUND_FILES.start(), *ROUND_FILES.end());
        self.inbox.put_back(arrivals.split_off(report.taken));

        let (waiting, unread): (HashMap<_, _>, HashMap<_, _>) =
            report.unread.into_iter().partition(|(_, why)| matches!(why, Unread::Waiting(_)));
        for arrival in arrivals {
            match waiting.get(&arrival.path) {
                Some(&Unread::Waiting(identity)) => {
                    _ = self.postponed.insert(arrival.path.clone(), (arrival, identity))
                }
                _ => _ = self.uncommitted.insert(arrival.path.clone(), arrival),
            }
        }
        for (path, &why) in &unread {
            match (why, self.uncommitted.get(path).cloned()) {
                (Unread::Unreadable, Some(arrival)) => {
                    let tries = self.unreadable.entry(path.clone()).or_default();
                    *tries += 1;
                    self.inbox.retry((*tries <= RETRIES).then_some(arrival), backoff(*tries));
                }
                (Unread::Unfinished(wait), Some(arrival)) => {
                    self.unfinished.insert(path.clone(), (arrival, Instant::now() + wait));
                }
                _ => {}
            }
        }
        for (path, arrival) in self.uncommitted.extract_if(|path, _| !rounds.has_file(&source_name(path), None)) {
            if unread.get(&path) != Some(&Unread::Unreadable) {
                self.unreadable.remove(&path);
                self.monitor.metrics().arrived(arrival.noticed.elapsed());
            }
        }
        let free = self.postponed.extract_if(|path, (_, identity)| !rounds.has_file(&source_name(path), *identity));
        self.inbox.retry(free.map(|(_, (arrival, _))| arrival), Duration::ZERO);
    }
}

fn backoff(tries: u32) -> Duration {
    FIRST_RETRY * (1 << tries.saturating_sub(1).min(RETRIES))
}
