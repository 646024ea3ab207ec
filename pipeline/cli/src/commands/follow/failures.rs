//! Logs the failures of later runs, with a rate limit.

use std::time::{Duration, Instant};

use pagelake_session::printable;

const LOG_INTERVAL: Duration = Duration::from_secs(60);

#[derive(Default)]
pub(super) struct Failures {
    logged_at: Option<Instant>,
    /// Whether the last line logged is a failure.
    is_failing: bool,
}

impl Failures {
    pub(super) fn record(&mut self, message: &str) {
        if self.logged_at.is_none_or(|logged_at| logged_at.elapsed() >= LOG_INTERVAL) {
            (self.logged_at, self.is_failing) = (Some(Instant::now()), true);
            tracing::error!("{}", printable(message));
        }
    }

    pub(super) fn record_success(&mut self) {
        if std::mem::take(&mut self.is_failing) {
            tracing::info!("the query works again");
        }
    }
}
