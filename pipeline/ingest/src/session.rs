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
/// do not need the damaged part are soon in rounds without those which do. It doubles each time, since a
/// failed round also drops the reading of large files, which must get the time to finish.
const DAMAGE_RETRY: Duration = Duration::from_secs(5);
const MOST_DOUBLINGS: u32 = 10;

pub(crate) struct Session<'a> {
    inbox: &'a Inbox,
    monitor: &'a Monitor,
    /// How many files to give the next round.
    most_files: usize,
    /// The files that rounds have begun and not committed.
    uncommitted: HashMap<PathBuf, Arrival>,
    /// The files that arrived again meanwhile, each with its identity if that is why it waits.
    postponed: HashMap<PathBuf, (Arrival, Option<i64>)>,
    /// When to look again at files that are due for a recheck, and at those that met damage.
    later: HashMap<PathBuf, (Arrival, Instant)>,
    /// How often files have met damage in `epoch`, which a repair ends. No scan brings them before their time.
    met_damage: HashMap<PathBuf, u32>,
    epoch: u64,
    /// The files that could not be read, and how often in a row.
    unreadable: HashMap<PathBuf, u32>,
    /// How many rounds in a row have failed.
    failures: u32,
}

impl<'a> Session<'a> {
    pub(crate) fn new(inbox: &'a Inbox, monitor: &'a Monitor) -> Self {
        Self {
            inbox,
            monitor,
            most_files: *ROUND_FILES.end(),
            uncommitted: HashMap::new(),
            postponed: HashMap::new(),
            later: HashMap::new(),
            met_damage: HashMap::new(),
            epoch: 0,
            unreadable: HashMap::new(),
            failures: 0,
        }
    }

    /// Runs until the inbox is stopped, and then commits what has been read.
    pub(crate) fn run(mut self, rounds: &mut Rounds<'_>) -> Result<()> {
        let mut not_before = Instant::now();
        loop {
            let due = self.later.extract_if(|_, &mut (_, due)| due <= Instant::now());
            self.inbox.retry(due.map(|(_, (arrival, _))| arrival), Duration::ZERO);
            let deadline = self.later.values().map(|&(_, due)| due).chain(rounds.due()).min();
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
        if std::mem::replace(&mut self.epoch, self.monitor.ingester().epoch()) != self.epoch {
            let held_back = self.met_damage.drain().filter_map(|(path, _)| self.later.remove(&path));
            inbox.retry(held_back.map(|(arrival, _)| arrival), Duration::ZERO);
        }
        arrivals.retain(|it| !(self.met_damage.contains_key(&it.path) && self.later.contains_key(&it.path)));
        let news = arrivals.iter().take_while(|arrival| arrival.is_news()).count();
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
        let held_back = self.met_damage.keys().filter(|&path| self.later.contains_key(path)).count();
        metrics.files_in_hand.store(self.uncommitted.len() + self.postponed.len() + held_back, Ordering::Relaxed);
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
                let times = self.met_damage.entry(arrival.path.clone()).or_default();
                let due = Instant::now() + step * place * (1 << MOST_DOUBLINGS.min(*times));
                *times += 1;
                self.later.insert(arrival.path.clone(), (arrival, due));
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
                (Unread::Recheck(wait), Some(arrival)) => {
                    self.later.insert(path.clone(), (arrival, Instant::now() + wait));
                }
                _ => {}
            }
        }
        for (path, arrival) in self.uncommitted.extract_if(|path, _| !rounds.has_file(&source_name(path), None)) {
            if unread.get(&path) != Some(&Unread::Unreadable) {
                self.unreadable.remove(&path);
                self.met_damage.remove(&path);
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
