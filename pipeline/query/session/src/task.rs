//! Runs each statement on threads of its own, and cancels it.
//!
//! Planning, and many of DataFusion's operators, run for a long time without yielding. On a shared runtime a few
//! such statements would block every worker. So each statement has its own runtime, and the operating system
//! schedules them. All of a statement's threads see its cancellation flag, which the dialect, the optimizer and
//! `interruptible` check.

use std::cell::OnceCell;
use std::io;
use std::num::NonZero;
use std::panic::AssertUnwindSafe;
use std::sync::{Arc, LazyLock, Mutex, MutexGuard, OnceLock, PoisonError, Weak};
use std::time::{Duration, Instant};

use datafusion::common::{DataFusionError, exec_err};
use futures::FutureExt;
use tokio::runtime::{Builder, Runtime};
use tokio::sync::{Notify, mpsc};

use crate::cpu_meter::CpuMeter;
use crate::{Error, Result};

/// The stack is large because plans are walked recursively. Only the part that is used takes memory.
const STACK_BYTES: usize = 128 << 20;

/// Once the running statements have this many worker threads, a further one runs on a single thread.
const MAX_WORKERS: usize = 512;

/// A statement is stuck if it is still running this long after its cancellation...
const STUCK_AFTER: Duration = Duration::from_millis(1500);
/// ...and has used this much CPU time since. On a busy machine it may only be waiting for a core.
const STUCK_AFTER_CPU: Duration = Duration::from_secs(1);

static CORES: LazyLock<usize> = LazyLock::new(|| std::thread::available_parallelism().map_or(1, NonZero::get));

/// One for each statement that still has a thread.
static LIVE_STATEMENTS: Mutex<Vec<Weak<Cancellation>>> = Mutex::new(Vec::new());

thread_local! {
    static THREAD_CANCELLATION: OnceCell<Arc<Cancellation>> = const { OnceCell::new() };
}

/// A statement's cancellation state, shared by its threads and by whoever may cancel it.
#[derive(Default)]
struct Cancellation {
    deadline: Option<Instant>,
    cancelled_at: OnceLock<Instant>,
    signal: Notify,
    cpu: CpuMeter,
}

impl Cancellation {
    fn cancel(&self) {
        self.cancelled_at.get_or_init(Instant::now);
        self.signal.notify_one();
    }

    fn is_cancelled(&self) -> bool {
        self.cancelled_at.get().is_some()
    }

    fn adopt_this_thread(self: &Arc<Self>) {
        self.cpu.add_this_thread();
        THREAD_CANCELLATION.with(|cancellation| drop(cancellation.set(Arc::clone(self))));
    }

    fn is_stuck(&self) -> bool {
        // The statement's own timer cannot fire while all its threads are busy.
        if self.deadline.is_some_and(|deadline| deadline <= Instant::now()) {
            self.cancel();
        }
        self.cancelled_at.get().is_some_and(|cancelled_at| {
            self.cpu.since_first_reading().is_none_or(|used| used >= STUCK_AFTER_CPU)
                && cancelled_at.elapsed() >= STUCK_AFTER
        })
    }
}

fn live_statements() -> MutexGuard<'static, Vec<Weak<Cancellation>>> {
    LIVE_STATEMENTS.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Fails if the statement that this thread works for has been cancelled. It is cheap enough to call for every row.
pub(crate) fn stop_if_cancelled() -> Result<(), DataFusionError> {
    if THREAD_CANCELLATION.with(|cancellation| cancellation.get().is_some_and(|it| it.is_cancelled())) {
        exec_err!("cancelled")
    } else {
        Ok(())
    }
}

/// Says whether the statement that this thread works for has been cancelled, on whichever thread it is called.
pub(crate) fn cancellation_check() -> impl Fn() -> bool + Sync {
    let cancellation = THREAD_CANCELLATION.with(|cancellation| cancellation.get().cloned());
    move || cancellation.as_ref().is_some_and(|cancellation| cancellation.is_cancelled())
}

/// Whether a cancelled statement keeps computing inside one call, so that only ending the process can stop it.
/// A server calls this several times a second: CPU time counts from the first call after the cancellation.
pub fn has_stuck_statement() -> bool {
    let live: Vec<_> = live_statements().iter().filter_map(Weak::upgrade).collect();
    live.iter().any(|statement| statement.is_stuck())
}

/// A handle to work that runs on its own threads and streams results back. Dropping it cancels the work.
pub(crate) struct Task<T> {
    /// `Ok(None)` marks the end. If the channel closes without it, the work timed out.
    results: mpsc::Receiver<Result<Option<T>>>,
    deadline: Option<Instant>,
    cancellation: Weak<Cancellation>,
    has_ended: bool,
}

/// Sends results to the `Task`. The channel holds one result, which gives backpressure.
pub(crate) struct ResultSender<T>(mpsc::Sender<Result<Option<T>>>);

impl<T> ResultSender<T> {
    pub(crate) async fn send(&self, result: T) {
        let _ = self.0.send(Ok(Some(result))).await;
    }
}

impl<T: Send + 'static> Task<T> {
    pub(crate) fn start(
        timeout: Option<Duration>,
        work: impl AsyncFnOnce(&ResultSender<T>) -> Result<()> + Send + 'static,
    ) -> Result<Self> {
        let deadline = timeout.and_then(|timeout| Instant::now().checked_add(timeout));
        let cancellation = Arc::new(Cancellation { deadline, ..Cancellation::default() });
        let (sender, results) = mpsc::channel(1);
        let task = Self { results, deadline, cancellation: Arc::downgrade(&cancellation), has_ended: false };
        let has_workers = {
            let mut live = live_statements();
            live.retain(|statement| statement.strong_count() > 0);
            live.push(Arc::downgrade(&cancellation));
            (live.len() - 1) * *CORES < MAX_WORKERS
        };
        let run = move || {
            cancellation.adopt_this_thread();
            let runtime = match start_runtime(&cancellation, has_workers) {
                Ok(runtime) => runtime,
                Err(error) => return drop(sender.try_send(Err(cannot_start(&error)))),
            };
            let results = ResultSender(sender);
            let finish = async {
                let outcome = AssertUnwindSafe(work(&results)).catch_unwind().await;
                let outcome = outcome.unwrap_or_else(|_| Err(pagelake_dialect::SqlError::internal().into()));
                // After a cancellation, the reader must get the timeout error, not the error of the check that
                // noticed it.
                if !cancellation.is_cancelled() {
                    let _ = results.0.send(outcome.map(|()| None)).await;
                }
            };
            // The deadline frees the memory and the version even if nobody reads the rows.
            runtime.block_on(async {
                tokio::select! { () = finish => {}, () = cancellation.signal.notified() => {}, () = sleep_until(deadline) => {} }
            });
            // After an error or a `LIMIT`, other partitions may still be at work.
            cancellation.cancel();
        };
        std::thread::Builder::new()
            .name("statement".to_owned())
            .stack_size(STACK_BYTES)
            .spawn(run)
            .map_err(|error| cannot_start(&error))?;
        Ok(task)
    }

    /// The next result, or `None` at the end.
    pub(crate) async fn next(&mut self) -> Result<Option<T>> {
        if self.has_ended {
            return Ok(None);
        }
        let received = tokio::select! { biased; received = self.results.recv() => received, () = sleep_until(self.deadline) => None };
        let timed_out = || {
            Error::sql(
                "57014",
                "canceling statement due to statement timeout",
                "ask for less, or raise statement_timeout and postgres.timeout_seconds",
            )
        };
        let next = received.unwrap_or_else(|| Err(timed_out()))?;
        self.has_ended = next.is_none();
        Ok(next)
    }
}

impl<T> Drop for Task<T> {
    fn drop(&mut self) {
        if let Some(cancellation) = self.cancellation.upgrade() {
            cancellation.cancel();
        }
    }
}

fn start_runtime(cancellation: &Arc<Cancellation>, has_workers: bool) -> io::Result<Runtime> {
    let mut builder = if has_workers { Builder::new_multi_thread() } else { Builder::new_current_thread() };
    let cancellation = Arc::clone(cancellation);
    builder.enable_all().worker_threads(*CORES).thread_name("query").thread_stack_size(STACK_BYTES / 2);
    builder.on_thread_start(move || cancellation.adopt_this_thread());
    // tokio panics if the system refuses it a thread.
    std::panic::catch_unwind(AssertUnwindSafe(|| builder.build()))
        .unwrap_or_else(|_| Err(io::ErrorKind::WouldBlock.into()))
}

fn cannot_start(error: &io::Error) -> Error {
    Error::sql("53000", format!("cannot start a thread: {error}"), "try again when fewer queries run")
}

async fn sleep_until(deadline: Option<Instant>) {
    match deadline {
        Some(deadline) => tokio::time::sleep_until(deadline.into()).await,
        None => std::future::pending().await,
    }
}
