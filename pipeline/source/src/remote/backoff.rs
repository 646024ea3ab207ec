//! Exponential backoff with jitter.

use std::time::{Duration, Instant};

use super::error::{Failure, FailureKind, Result};
use super::service::Service;

const FIRST_WAIT: Duration = Duration::from_millis(50);
const LONGEST_WAIT: Duration = Duration::from_secs(10);
/// A server that has never answered is most likely misspelt or untrusted, so connecting is retried only this often.
const RETRIES_TO_CONNECT: u32 = 5;

/// The retries of one request. Progress makes a new one.
pub(super) struct Backoff {
    started: Instant,
    first_failure: Option<Instant>,
    retries: u32,
}

impl Backoff {
    pub(super) fn new() -> Self {
        Self { started: Instant::now(), first_failure: None, retries: 0 }
    }

    /// Waits until the request may be sent again, or returns the failure if it is final.
    pub(super) async fn after(&mut self, failure: Failure, service: &Service) -> Result<()> {
        let failing_for = self.first_failure.get_or_insert_with(Instant::now).elapsed();
        let left = service.settings.retry_time.saturating_sub(failing_for);
        let is_unreachable = failure.kind == FailureKind::Disconnected && !service.has_answered();
        let asked = failure.retry_after.unwrap_or_default();
        if !failure.is_transient()
            || !service.allows_retries()
            || asked >= left
            || (is_unreachable && self.retries >= RETRIES_TO_CONNECT)
        {
            service.note_failure(&failure, self.started);
            return Err(failure);
        }
        let longest = LONGEST_WAIT.min(FIRST_WAIT * (1 << self.retries.min(16)));
        let wait = left.min(asked + longest.mul_f64(0.5 + fastrand::f64() / 2.0));
        self.retries += 1;
        service.note_retry(&failure, failing_for + wait);
        tokio::time::sleep(wait).await;
        Ok(())
    }
}
