//! Runs each statement on a thread of its own.
//!
//! Planning is one long call that never yields. On its own thread it holds up no other client, and
//! whoever waits for it can give up at the deadline. The planner then notices at its next step.

use std::cell::RefCell;
use std::panic::AssertUnwindSafe;
use std::sync::{Arc, LazyLock, Mutex, OnceLock, PoisonError, Weak};
use std::time::{Duration, Instant};

use datafusion::common::{DataFusionError, exec_err};
use futures::FutureExt;
use tokio::runtime::Runtime;
use tokio::sync::{Notify, mpsc};

use crate::{Error, Result};

/// The stack is large because plans are walked recursively. Only the part that is used takes memory.
const STACK_BYTES: usize = 128 << 20;

/// The threads on which the parts of all queries run in parallel.
static WORKERS: LazyLock<std::io::Result<Runtime>> = LazyLock::new(|| {
    tokio::runtime::Builder::new_multi_thread()
        .enable_all()
        .thread_name("query")
        .thread_stack_size(STACK_BYTES / 2)
        .build()
});

/// One for each statement's thread that has not ended.
static LIVE_STATEMENTS: Mutex<Vec<Weak<Cancellation>>> = Mutex::new(Vec::new());

thread_local! {
    static THREAD_CANCELLATION: RefCell<Option<Arc<Cancellation>>> = const { RefCell::new(None) };
}

#[derive(Default)]
struct Cancellation {
    at: OnceLock<Instant>,
    signal: Notify,
}

/// For the planner to call between its steps.
pub(crate) fn stop_if_cancelled() -> Result<(), DataFusionError> {
    if THREAD_CANCELLATION
        .with_borrow(|cancellation| cancellation.as_ref().is_some_and(|cancellation| cancellation.at.get().is_some()))
    {
        exec_err!("cancelled")
    } else {
        Ok(())
    }
}

/// The longest time that any statement has kept running after it was cancelled. One that is stuck
/// inside a single step can be stopped only by ending the process.
pub fn longest_overrun() -> Duration {
    let live = LIVE_STATEMENTS.lock().unwrap_or_else(PoisonError::into_inner);
    live.iter().filter_map(|statement| statement.upgrade()?.at.get().map(Instant::elapsed)).max().unwrap_or_default()
}

/// Work that sends results from its thread. Dropping this cancels it.
pub(crate) struct Running<T> {
    /// `Ok(None)` is the end. Without it, the work was cut off.
    results: mpsc::Receiver<Result<Option<T>>>,
    deadline: Option<Instant>,
    cancellation: Weak<Cancellation>,
    has_ended: bool,
}

/// Where the work puts its results. It waits while the last one has not been taken.
pub(crate) struct Results<T>(mpsc::Sender<Result<Option<T>>>);

impl<T> Results<T> {
    pub(crate) async fn send(&self, result: T) {
        let _ = self.0.send(Ok(Some(result))).await;
    }
}

impl<T: Send + 'static> Running<T> {
    pub(crate) fn start(
        timeout: Option<Duration>,
        work: impl AsyncFnOnce(&Results<T>) -> Result<()> + Send + 'static,
    ) -> Result<Self> {
        let cannot_start = |error: &std::io::Error| {
            Error::sql("53000", format!("cannot start a thread: {error}"), "try again when fewer queries run")
        };
        let workers = WORKERS.as_ref().map_err(cannot_start)?;
        let (cancellation, deadline) =
            (Arc::new(Cancellation::default()), timeout.and_then(|timeout| Instant::now().checked_add(timeout)));
        let (sender, results) = mpsc::channel(1);
        let running = Self { results, deadline, cancellation: Arc::downgrade(&cancellation), has_ended: false };
        let mut live = LIVE_STATEMENTS.lock().unwrap_or_else(PoisonError::into_inner);
        live.retain(|statement| statement.strong_count() > 0);
        live.push(Arc::downgrade(&cancellation));
        let run = move || {
            THREAD_CANCELLATION.set(Some(Arc::clone(&cancellation)));
            let results = Results(sender);
            let finish = async {
                let outcome = AssertUnwindSafe(work(&results))
                    .catch_unwind()
                    .await
                    .unwrap_or_else(|_| Err(crate::error_messages::internal_error()));
                let _ = results.0.send(outcome.map(|()| None)).await;
            };
            // The deadline frees the memory and the version even if nobody reads the rows.
            workers.block_on(async {
                tokio::select! { () = finish => {}, () = cancellation.signal.notified() => {}, () = sleep_until(deadline) => {} }
            });
        };
        std::thread::Builder::new()
            .name("statement".to_owned())
            .stack_size(STACK_BYTES)
            .spawn(run)
            .map_err(|error| cannot_start(&error))?;
        Ok(running)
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

impl<T> Drop for Running<T> {
    fn drop(&mut self) {
        if let Some(cancellation) = self.cancellation.upgrade() {
            cancellation.at.get_or_init(Instant::now);
            cancellation.signal.notify_one();
        }
    }
}

async fn sleep_until(deadline: Option<Instant>) {
    match deadline {
        Some(deadline) => tokio::time::sleep_until(deadline.into()).await,
        None => std::future::pending().await,
    }
}
