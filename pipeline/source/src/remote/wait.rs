//! Between the threads that read inputs and the runtime that owns the connections.

use std::pin::pin;
use std::time::Duration;

use tokio::runtime::Runtime;
use tokio::task::JoinHandle;

use super::error::{Failure, FailureKind, Result};

const STOP_CHECK_INTERVAL: Duration = Duration::from_millis(50);

fn runtime() -> Result<&'static Runtime> {
    pagelake_s3::runtime().map_err(|error| Failure::new(FailureKind::Refused, error))
}

/// Blocks until `work` is done or `should_stop` says so.
pub(super) fn wait<T>(work: impl Future<Output = Result<T>>, should_stop: &dyn Fn() -> bool) -> Result<T> {
    runtime()?.block_on(async {
        let mut work = pin!(work);
        loop {
            match tokio::time::timeout(STOP_CHECK_INTERVAL, &mut work).await {
                Ok(done) => return done,
                Err(_) if should_stop() => return Err(Failure::new(FailureKind::Stopped, "the process is stopping")),
                Err(_) => {}
            }
        }
    })
}

/// Work in the background. Dropping it cancels that.
pub(super) struct Task<T>(JoinHandle<Result<T>>);

impl<T: Send + 'static> Task<T> {
    pub(super) fn spawn(work: impl Future<Output = Result<T>> + Send + 'static) -> Result<Self> {
        Ok(Self(runtime()?.spawn(work)))
    }

    pub(super) async fn join(&mut self) -> Result<T> {
        (&mut self.0).await.unwrap_or_else(|error| Err(Failure::new(FailureKind::Unreadable, error)))
    }
}

impl<T> Drop for Task<T> {
    fn drop(&mut self) {
        self.0.abort();
    }
}
