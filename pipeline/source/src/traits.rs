//! The traits that a source implements. `docs/extending.md` has a whole source as an example.

use std::io;
use std::sync::Arc;

use pagelake_parse::{Limits, Micros, PageId};

use crate::{Checkpoint, InputState, ReadOutcome, RecordSink, SourceContext};

/// An input with more than this to read is a *stream*: a thread of its own reads it, so that no worker is busy with
/// one input for long.
pub const STREAM_BYTES: u64 = 1 << 20;

/// A place that has inputs, such as a folder.
pub trait Source {
    /// Its inputs, each name once. The ingester skips those that are [unchanged](Input::is_unchanged).
    /// A command may call this more than once, so do a slow listing when the source is made.
    fn list(&self) -> io::Result<Vec<Arc<dyn Input>>>;

    /// Called after the last commit of a load, unless that is a dry run. A source may now acknowledge or delete what the lake has.
    fn after_commit(&self, _context: &dyn SourceContext) -> io::Result<()> {
        Ok(())
    }
}

/// One thing to read, such as a file. It has one checkpoint.
pub trait Input: Send + Sync {
    /// The key of its checkpoint, and the start of `pages.source`. No two sources may give the same name to different
    /// inputs, so use an absolute path or a URL.
    fn name(&self) -> &str;

    /// A cheap value that changes whenever the content may have, such as a hash of an ETag. Never 0.
    /// An input without one is always opened. Commits wait while this runs, so it must not use the network.
    fn fingerprint(&self) -> Option<i64> {
        None
    }

    /// Whether it need not be opened, given what the last read of it committed.
    fn is_unchanged(&self, previous: &InputState) -> bool {
        self.fingerprint().is_some_and(|fingerprint| previous.checkpoint.is_current(fingerprint))
    }

    /// Whether `ingest` reads it again though it is unchanged, because it [was skipped or has rejects](InputState::needs_retry).
    fn is_worth_retrying(&self, _previous: &InputState) -> bool {
        true
    }

    /// Sends a request for it without waiting, because a worker takes it soon, and returns whether it did. The workers
    /// keep a few dozen in flight. `loaded` gives what the last read committed, unless it is to be read again in any case.
    fn request(&self, _loaded: &dyn Fn() -> Option<InputState>) -> bool {
        false
    }

    /// Waits for the answer to [`request`](Self::request), if [`is_unchanged`](Self::is_unchanged) needs that.
    fn wait_for_answer(&self, _should_stop: &dyn Fn() -> bool) {}

    /// Prepares to read it, from its checkpoint if possible.
    ///
    /// This should be cheap. A large input is opened once to learn its size, and again by the thread that reads it.
    /// `NotFound` counts the input as skipped. [`Unavailable`] leaves it as it was. In a daemon, `WouldBlock` has it
    /// opened again shortly. Any other error rejects it, and it is tried again later.
    fn open(&self, options: &OpenOptions<'_>) -> io::Result<OpenInput>;

    /// Whether [`prefetch`](Self::prefetch) would speed up its read. Only a sample of the inputs is asked.
    fn wants_prefetch(&self) -> bool {
        false
    }

    /// Starts fetching its content without waiting, because it will be opened soon.
    fn prefetch(&self) {}
}

/// Reads one open input.
pub trait Reader: Send {
    /// Hands each record to `sink`, and returns the checkpoint that covers them all. It is called once.
    ///
    /// If the sink returns `Break`, stop; the result is then ignored. After a `Break` or a crash, the input keeps its old
    /// checkpoint and is read again from there. After an error it is read again from its start. Either way, the pages that
    /// were already committed count as duplicates. An error of the kind `StaleNetworkFileHandle` says that a large input
    /// was replaced during the read. It is then opened again at once.
    fn read(&mut self, control: &ReadControl<'_>, sink: &mut RecordSink<'_>) -> io::Result<Checkpoint>;

    /// Called once the records are parsed, with the input's page if the whole input was one dump. A source with
    /// [provisional](OpenInput::provisional) pages overrides it, to list in `withdrawn` the old pages that this one replaces.
    fn finish(&self, checkpoint: Checkpoint, page: Option<PageId>) -> ReadOutcome {
        ReadOutcome { checkpoint, page, ..ReadOutcome::default() }
    }
}

/// The cause of an `io::Error` that is no fault of the input: its service cannot be reached, or refuses the credentials.
#[derive(Debug, thiserror::Error)]
#[error("{cause}")]
pub struct Unavailable {
    /// What went wrong.
    pub cause: String,
    /// What the user can do.
    pub hint: &'static str,
}

/// What [`Input::open`] is given.
pub struct OpenOptions<'a> {
    /// What the last read of this input committed.
    pub previous: Option<&'a InputState>,
    /// Resume only if that skips no more records than this, and else read from the start. It is 0 for `--reparse`,
    /// and stops short of a rejected record that is to be tried again.
    pub max_skipped_records: u64,
    /// False on a worker thread, which must not be held up. Then skip any slow check of the checkpoint, and open the
    /// input at its start. One with over 1 MB to read is opened again on a streamer thread, with this set to true.
    pub may_block: bool,
    /// Whether the process is stopping. An open that may wait long should poll this, and fail once it is true.
    pub should_stop: &'a dyn Fn() -> bool,
    /// The limits for [`unpack`](crate::unpack).
    pub limits: Limits,
    /// Finds the input that was last read under another name with an [identity](Checkpoint::identity), to detect a rename.
    pub find_by_identity: &'a dyn Fn(i64) -> Option<(Arc<str>, InputState)>,
}

/// What [`Input::open`] returns.
pub struct OpenInput {
    /// Yields the records.
    pub reader: Box<dyn Reader>,
    /// How many bytes there are to read, or an estimate. `None` only for a live stream such as a pipe, which is opened only once, and
    /// whose records are committed as they come.
    pub bytes: Option<u64>,
    /// How many records the reader skips because it resumes. A reader that resumes must set it, and name its records `!1`,
    /// `!2` and so on: the rejects of the skipped records are kept by those numbers.
    pub skipped_records: u64,
    /// The value for `pages.modified_at`, and for `fetches.seen_at` of an undated record.
    pub modified_at: Option<Micros>,
    /// The previous [`InputState::edition`], if the input is unchanged or has only grown since then.
    ///
    /// An undated record is a repeat if its input's edition, its place and its content are the same, and otherwise a new
    /// fetch. If this is `None`, the edition is `modified_at`. An input without that has one edition for good, unless
    /// it is a live stream.
    pub edition: Option<i64>,
    /// As in [`Checkpoint::identity`]. Two inputs with one identity are not read in overlapping rounds.
    pub identity: Option<i64>,
    /// `None` if the input's pages are final. `Some(old)` if it may still grow: if it is one dump, its page is then
    /// provisional, and a later read may [withdraw](ReadOutcome::withdrawn) it. `old` lists the earlier pages that this
    /// read may withdraw, and is empty on a first read.
    pub provisional: Option<Vec<PageId>>,
}

impl OpenInput {
    /// An input that is read from its start, and whose pages are final.
    pub fn new(reader: impl Reader + 'static, bytes: Option<u64>) -> Self {
        let (skipped_records, modified_at, edition, identity, provisional) = Default::default();
        Self { reader: Box::new(reader), bytes, skipped_records, modified_at, edition, identity, provisional }
    }
}

/// The ingester's callbacks during a read. A reader may ignore all of them.
#[derive(Clone, Copy)]
pub struct ReadControl<'a> {
    /// Whether the process is stopping. A reader that may wait long for its next record should poll this, and
    /// return once it is true. Its result is then ignored, unless it reads a live stream.
    pub should_stop: &'a dyn Fn() -> bool,
    /// Call before decompressed data grows to many megabytes. It blocks until there is memory for that.
    pub before_expanding: &'a dyn Fn(),
    /// Reports how many of [`OpenInput::bytes`] have been read, for the progress bar.
    pub progress: &'a dyn Fn(u64),
}
