//! Prints new rows, and records in the state file those that the reader has received.
//!
//! The state is the latest result without its undelivered rows, which are those not yet written or still in the
//! pipe. So whenever this process or its reader is killed, the next start prints every row that was not read.

use std::collections::VecDeque;
use std::io::{self, Read, Write};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use anyhow::{Context, Result};

use super::diff::{Diff, Hash, RowCounts};
use super::schedule::POLL_INTERVAL;
use super::state_file::StateFile;
use super::stdout::Stdout;

/// A write of up to this size to a pipe is atomic, and does not block once `poll` allows it.
const PIPE_BUF: usize = if cfg!(target_os = "linux") { 4096 } else { 512 };

/// After a signal, how long the reader has to empty the pipe or to exit. Ctrl-C and service managers signal it too.
const READER_GRACE: Duration = Duration::from_secs(1);

const CANNOT_WRITE: &str = "cannot write the result";

pub(super) struct Delivery {
    stdout: Stdout,
    state: Option<StateFile>,
    is_stopping: Arc<AtomicBool>,
    result: RowCounts,
    /// Each with the offset in the output at which its line ends.
    undelivered: VecDeque<(Hash, u64)>,
    is_saved: bool,
    /// Keeps the saving of a slow reader's progress to 10% of the time, however large the state.
    next_progress_save: Instant,
}

impl Delivery {
    pub(super) fn new(state: Option<StateFile>, result: RowCounts, is_stopping: Arc<AtomicBool>) -> Result<Self> {
        let (stdout, undelivered) = (Stdout::new().context(CANNOT_WRITE)?, VecDeque::new());
        Ok(Self { stdout, state, is_stopping, result, undelivered, is_saved: true, next_progress_save: Instant::now() })
    }

    /// The latest result.
    pub(super) fn result(&self) -> &RowCounts {
        &self.result
    }

    /// Whether a signal has come, or the reader has gone.
    pub(super) fn has_ended(&self) -> bool {
        self.is_stopping.load(Ordering::Relaxed) || self.stdout.is_closed()
    }

    /// Takes a result as the latest without printing it.
    pub(super) fn skip(&mut self, diff: Diff) -> Result<()> {
        (self.result, self.is_saved) = (diff.result, false);
        self.save()
    }

    /// Takes a result as the latest, and prints its new rows. A signal stops it between two lines.
    pub(super) fn print(&mut self, Diff { result, new_rows, mut new_lines }: Diff) -> Result<()> {
        // The previous batch is recorded first, so that a crash repeats only this one.
        self.save()?;
        // Even an empty first result is recorded, since --skip-existing applies only to a state without one.
        self.is_saved = result == self.result && self.state.as_ref().is_none_or(StateFile::has_result);
        self.result = result;
        let mut end = self.stdout.bytes_written();
        for &(row, length) in &new_rows {
            end += length as u64;
            self.undelivered.push_back((row, end));
        }
        let (mut lengths, mut chunk) = (new_rows.iter().map(|&(_, length)| length).peekable(), Vec::new());
        while let Some(mut size) = lengths.next() {
            while let Some(length) = lengths.next_if(|length| size + length <= PIPE_BUF) {
                size += length;
            }
            chunk.resize(size, 0);
            new_lines.read_exact(&mut chunk).context("cannot read a temporary file")?;
            while !self.has_ended() && !self.stdout.wait_until_writable(POLL_INTERVAL) {
                self.save_progress()?;
            }
            if self.has_ended() {
                break;
            }
            match self.stdout.write_all(&chunk) {
                Err(error) if error.kind() == io::ErrorKind::BrokenPipe => {
                    self.is_stopping.store(true, Ordering::Relaxed)
                }
                written => written.context(CANNOT_WRITE)?,
            }
        }
        Ok(())
    }

    /// Records what the reader has received so far, and sleeps.
    pub(super) fn wait(&mut self, time: Duration) -> Result<()> {
        self.save_progress()?;
        std::thread::sleep(time);
        Ok(())
    }

    /// Saves the state for the last time. A reader that is still there will get the rest of the pipe.
    pub(super) fn finish(mut self) -> Result<()> {
        let deadline = Instant::now() + READER_GRACE;
        while self.state.is_some()
            && !self.stdout.is_closed()
            && self.stdout.bytes_received()? < self.stdout.bytes_written()
        {
            if Instant::now() >= deadline {
                self.mark_delivered(self.stdout.bytes_written());
                break;
            }
            std::thread::sleep(POLL_INTERVAL);
        }
        self.save()
    }

    fn mark_delivered(&mut self, offset: u64) {
        while self.undelivered.pop_front_if(|(_, end)| *end <= offset).is_some() {
            self.is_saved = false;
        }
    }

    fn save_progress(&mut self) -> Result<()> {
        let started_at = Instant::now();
        if started_at >= self.next_progress_save {
            self.save()?;
            self.next_progress_save = started_at + 10 * started_at.elapsed();
        }
        Ok(())
    }

    fn save(&mut self) -> Result<()> {
        self.mark_delivered(self.stdout.bytes_received().context(CANNOT_WRITE)?);
        let Some(state) = self.state.as_mut().filter(|_| !self.is_saved) else { return Ok(()) };
        let mut undelivered = RowCounts::new();
        self.undelivered.iter().for_each(|&(row, _)| *undelivered.entry(row).or_default() += 1);
        let delivered = |(row, count): (&Hash, &u64)| (*row, count.saturating_sub(*undelivered.get(row).unwrap_or(&0)));
        self.stdout.sync().context(CANNOT_WRITE)?;
        state.save(self.result.iter().map(delivered).filter(|&(_, count)| count > 0))?;
        self.is_saved = true;
        Ok(())
    }
}
