//! One reading of an input, from opening it to what the ledger is to know of it.

use std::cell::OnceCell;
use std::io;
use std::ops::ControlFlow;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use pagelake_parse::{Fault, PageId};
use pagelake_source::{Callbacks, Comparison, Extent, Input, Sink, Stamp, files_being_written, source_name};
use pagelake_store::failpoint;

use super::context::{Context, Reread};
use super::growth::Past;
use super::reading::{Earlier, Reading};
use crate::FILE_STEPS;
use crate::ledger::{FileOutcome, InputFile};
use crate::panics::guarded;

/// The writer of a file that has been seen to grow may pause inside a record for this long. A crawler's
/// output is buffered, so it ends inside a record whenever the crawl is slow.
const PATIENCE_ONCE_GROWN: Duration = Duration::from_secs(60);

/// A daemon compares only a sample of a large file that has grown, and all of it once the file has been quiet for
/// a second for every so many bytes, within these bounds. Short pauses of its writer then cost no reading.
const BYTES_PER_QUIET_SECOND: u64 = 2 << 20;
const QUIET_SECONDS: std::ops::RangeInclusive<u64> = 1..=60;

/// Why a file was not read to its end.
pub(super) enum Failure {
    Input(Fault),
    Unreadable(io::Error),
    /// The sink broke off, or the process is stopping.
    Stopped,
}

impl From<io::Error> for Failure {
    fn from(error: io::Error) -> Self {
        Self::Unreadable(error)
    }
}

pub(super) struct Opened {
    pub(super) file: Arc<Reading>,
    path: PathBuf,
    input: Input,
    past: Past,
    /// How much longer an unfinished last record is no fault. `None` outside a daemon.
    patience: Option<Duration>,
    /// How the bytes that this reading skips were compared with those that were loaded.
    comparison: Comparison,
}

/// The thread that opens a file.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Opener {
    /// It must not be busy for long. A large file that needs a whole comparison therefore counts as unread, which
    /// hands it to a streamer.
    Worker,
    Streamer,
}

/// How a reading ended.
pub(super) struct Ended {
    extent: Extent,
    /// Whether the file is a container, and not one dump or fault.
    has_members: bool,
}

impl Opened {
    pub(super) fn open(context: &Context<'_>, path: &Path, opener: Opener) -> io::Result<Self> {
        failpoint("input.open")?;
        let (ingester, source) = (context.ingester, source_name(path));
        let mut input = Input::open(path, context.selection)?;
        let (epoch, stamp) = (ingester.epoch(), input.stamp());
        let ledger = ingester.ledger();
        let past = stamp.map(|stamp| Past::of(&ledger, &source, &stamp)).unwrap_or_default();
        let known = ledger.file(&source).filter(|known| stamp.is_some_and(|stamp| stamp.identity == known.identity));
        let known = known.cloned();
        drop(ledger);

        let resumed = known.as_ref().and_then(|known| resume(context, &mut input, &source, known, opener));
        let (earlier, comparison) = resumed.unwrap_or((Earlier::default(), Comparison::Whole));
        let patience = context.patience.zip(stamp).map(|(first, stamp)| patience(first, known.as_ref(), &stamp));
        let file = Reading::new(&source, stamp, past.pages(), epoch, earlier);
        Ok(Self { file, path: path.to_owned(), input, past, patience, comparison })
    }

    /// The bytes that there are to read. `None` for a pipe.
    pub(super) fn bytes_left(&self) -> Option<u64> {
        self.input.bytes_left()
    }

    /// Hands each entry to `sink`, and reports the file's progress.
    ///
    /// A stream has `is_cancelled`. Any other reading waits for its turn before it takes much memory,
    /// since there may be as many of those as there are threads.
    pub(super) fn read(
        &self,
        context: &Context<'_>,
        is_cancelled: Option<&dyn Fn() -> bool>,
        buffer: &mut Vec<u8>,
        sink: &mut Sink<'_>,
    ) -> Result<Ended, Failure> {
        let (observer, is_pipe, turn) = (context.observer, self.file.stamp.is_none(), OnceCell::new());
        let may_grow = || match self.patience {
            Some(patience) => !patience.is_zero(),
            None if is_pipe => observer.should_stop(),
            None => files_being_written().contains(&self.path),
        };
        let callbacks = Callbacks {
            may_grow: &may_grow,
            should_stop: &|| observer.should_stop() || is_cancelled.is_some_and(|is_cancelled| is_cancelled()),
            before_expanding: &|| drop(turn.set(is_cancelled.is_none().then(|| context.expanding.take(1)))),
        };
        let (mut steps, mut entries, mut has_members, mut is_stopped) = (0, 0_u64, false, false);
        let read = guarded(|| {
            self.input.read(&context.ingester.settings.limits, callbacks, buffer, &mut |member, entry| {
                (entries, has_members) = (entries + 1, has_members || !member.is_empty());
                // Asking for the place in the file is a system call.
                if entries.is_multiple_of(32) {
                    let gained = self.input.progress(FILE_STEPS).saturating_sub(steps);
                    steps += gained;
                    observer.advanced(gained, 0);
                }
                // What has been taken from a pipe cannot be read again, so a stop does not drop it.
                is_stopped = sink(member, entry).is_break() || (has_members && !is_pipe && observer.should_stop());
                if is_stopped { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
            })
        });
        observer.advanced(FILE_STEPS - steps, 0);
        match read.map_err(Failure::Input)? {
            _ if is_stopped => Err(Failure::Stopped),
            // A pipe that is stopped has given all that it had.
            Err(_) if is_pipe && observer.should_stop() => Ok(Ended { extent: Extent::default(), has_members }),
            extent => {
                let extent = extent?;
                let is_container = extent.bookmark.is_some() || (entries == 0 && !extent.is_unfinished);
                Ok(Ended { has_members: has_members || is_container, extent })
            }
        }
    }

    /// `page` is the file's page if it is a single dump. Also returns when to look at the file again even if it
    /// has not changed.
    pub(super) fn outcome(
        &self,
        context: &Context<'_>,
        Ended { extent, has_members }: Ended,
        page: Option<PageId>,
    ) -> (FileOutcome, Option<Duration>) {
        let Some(stamp) = self.file.stamp else { return (FileOutcome::default(), None) };
        let size = if has_members || page.is_some() || extent.is_unfinished { extent.size } else { 0 };
        let limits = &context.ingester.settings.limits;
        let recheck_in = if extent.is_unfinished {
            context.observer.unfinished(&self.file.source);
            Some(self.patience.unwrap_or_default())
        } else {
            let seconds = (extent.size / BYTES_PER_QUIET_SECOND).clamp(*QUIET_SECONDS.start(), *QUIET_SECONDS.end());
            (self.comparison == Comparison::Sample).then(|| Duration::from_secs(seconds))
        };
        let outcome = FileOutcome {
            bookmark: extent.bookmark,
            recheck_at: recheck_in.map(|wait| (chrono::Utc::now() + wait).timestamp_micros()),
            ..self.past.outcome(&self.input, &stamp, size, page, has_members, limits)
        };
        (outcome, recheck_in)
    }
}

/// Makes the reading start at the file's bookmark, if it can, and returns what was found before that.
fn resume(
    context: &Context<'_>,
    input: &mut Input,
    source: &str,
    known: &InputFile,
    opener: Opener,
) -> Option<(Earlier, Comparison)> {
    let bookmark = known.bookmark.as_ref().filter(|_| context.reread != Reread::Everything)?;
    let earlier = Earlier::before(bookmark.records(), source, known);
    if context.reread == Reread::Rejected && earlier.has_rejects() {
        return None;
    }
    let is_being_followed = context.patience.is_some() && !bookmark.is_of(&input.stamp()?);
    let comparison = match bookmark.is_slow_to_compare() {
        true if is_being_followed => Comparison::Sample,
        true if opener == Opener::Worker => return None,
        _ => Comparison::Whole,
    };
    input.resume_at(bookmark, &context.ingester.settings.limits, comparison).then_some((earlier, comparison))
}

/// How much longer the file's writer may stay inside a record. `first` holds for a file that was not seen to grow.
fn patience(first: Duration, known: Option<&InputFile>, stamp: &Stamp) -> Duration {
    match known {
        // Its time is up, whatever the file system's clock says.
        Some(known) if known.fingerprint == stamp.fingerprint => Duration::ZERO,
        // The last reading may have covered more than its stamp did.
        Some(known) if known.size > 0 && (known.size < stamp.size || known.recheck_at.is_some()) => {
            PATIENCE_ONCE_GROWN.max(first).saturating_sub(stamp.age())
        }
        _ => first.saturating_sub(stamp.age()),
    }
}
