//! One bucket or server: the answers to single requests, and whether it still works.

use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use bytes::Bytes;
use pagelake_parse::Limits;
use pagelake_s3::{BucketResponse, ErrorBody, RequestError, Requests};
use reqwest::{Body, Response, StatusCode};

use super::error::{Failure, FailureKind, Result};
use crate::fetch::retry_after;

/// A circuit breaker, so that a long list on a service that is down ends soon. After this many requests in a row have
/// failed for good, no request is retried. A sound object then still loads, and closes the breaker.
const FAILURES_TO_END_RETRIES: u32 = 3;
/// After this many, none is sent, unless the errors may be those of single objects.
const FAILURES_TO_END_REQUESTS: u32 = 64;
/// A timeout is slow, so it counts as this many.
const FAILURES_PER_STALL: u32 = 16;
const LONGEST_ERROR_BODY: usize = 64 << 10;
/// Retries that go on for this long are logged, at most this often, so that they are not taken for a hang.
const QUIET_RETRIES: Duration = Duration::from_secs(10);

/// How to read buckets and HTTP servers.
#[derive(Clone, Copy, Debug)]
pub struct RemoteSettings {
    /// How long a server may send nothing.
    pub timeout: Duration,
    /// How long a request is retried while it makes no progress.
    pub retry_time: Duration,
    /// An unchanged object with rejects is read again only under other limits.
    pub limits: Limits,
    /// Removes the tokens that redaction knows from an address.
    pub without_secrets: fn(&str) -> String,
}

pub(super) struct Service {
    /// `s3://BUCKET`, or a server's origin.
    pub(super) name: String,
    pub(super) settings: RemoteSettings,
    health: Mutex<Health>,
}

#[derive(Default)]
struct Health {
    has_answered: bool,
    last_success: Option<Instant>,
    /// Those of requests that began after that success.
    failures: u32,
    last_failure: Option<Failure>,
    last_warning: Option<Instant>,
}

impl Service {
    pub(super) fn new(name: &str, settings: RemoteSettings) -> Self {
        Self { name: name.to_owned(), settings, health: Mutex::default() }
    }

    fn health(&self) -> MutexGuard<'_, Health> {
        self.health.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub(super) async fn ask_bucket(
        &self,
        requests: &Requests,
        request: impl Future<Output = std::result::Result<BucketResponse, RequestError>>,
    ) -> Result<Response> {
        let request = async {
            request.await.map(|response| response.map(Body::wrap).into()).map_err(|error| match error {
                RequestError::Settings(cause) => Failure::new(FailureKind::Refused, cause),
                RequestError::Network(error) => Failure::disconnected(&error),
            })
        };
        self.ask(request, |status, failure| match status {
            // A public bucket that cannot be listed answers this for a missing key too.
            StatusCode::FORBIDDEN if !requests.is_signing() && self.health().last_success.is_none() => {
                let cause = "no credentials were found, and it is not public; set AWS_ACCESS_KEY_ID and \
                             AWS_SECRET_ACCESS_KEY, or AWS_PROFILE";
                Failure::new(FailureKind::Denied, cause)
            }
            _ => failure,
        })
        .await
    }

    pub(super) async fn ask_server(
        &self,
        request: impl Future<Output = Result<Response>>,
        is_presigned: bool,
    ) -> Result<Response> {
        self.ask(request, |status, failure| match failure.kind {
            // Each address has a signature of its own, and the next may be valid.
            FailureKind::Refused => Failure { kind: FailureKind::Denied, ..failure },
            _ if is_presigned && status == StatusCode::FORBIDDEN => Failure { kind: FailureKind::Denied, ..failure },
            _ => failure,
        })
        .await
    }

    /// A response is the content, or says that a condition or a range does not hold. `explain` adjusts any other.
    async fn ask(
        &self,
        request: impl Future<Output = Result<Response>>,
        explain: impl FnOnce(StatusCode, Failure) -> Failure,
    ) -> Result<Response> {
        if let Some(failure) = self.lasting_failure() {
            return Err(failure);
        }
        let mut response = self.in_time(request).await?;
        self.health().has_answered = true;
        let status = response.status();
        if matches!(status.as_u16(), 200 | 203 | 206 | 304 | 412 | 416) {
            self.note_success();
            return Ok(response);
        }
        let body = self.body(&mut response, LONGEST_ERROR_BODY).await.unwrap_or_default();
        let failure = explain(status, Failure::of_answer(status, ErrorBody::parse(&body).code.as_deref()));
        if failure.is_of_object() {
            self.note_success();
        }
        Err(Failure { retry_after: retry_after(status, response.headers()), ..failure })
    }

    /// The next bytes of a response, or `None` at its end.
    pub(super) async fn chunk(&self, response: &mut Response) -> Result<Option<Bytes>> {
        self.in_time(async { response.chunk().await.map_err(|error| Failure::disconnected(&error.without_url())) })
            .await
    }

    /// A response's body. It stops reading soon after `most` bytes.
    pub(super) async fn body(&self, response: &mut Response, most: usize) -> Result<Vec<u8>> {
        let mut body = Vec::new();
        while body.len() < most
            && let Some(chunk) = self.chunk(response).await?
        {
            body.extend_from_slice(&chunk);
        }
        Ok(body)
    }

    async fn in_time<T>(&self, step: impl Future<Output = Result<T>>) -> Result<T> {
        let timeout = self.settings.timeout;
        let stalled = || Failure::new(FailureKind::Stalled, format!("nothing came for {} s", timeout.as_secs()));
        tokio::time::timeout(timeout, step).await.unwrap_or_else(|_| Err(stalled()))
    }

    pub(super) fn has_answered(&self) -> bool {
        self.health().has_answered
    }

    pub(super) fn allows_retries(&self) -> bool {
        self.health().failures < FAILURES_TO_END_RETRIES
    }

    fn lasting_failure(&self) -> Option<Failure> {
        let health = self.health();
        health
            .last_failure
            .clone()
            .filter(|last| health.failures >= FAILURES_TO_END_REQUESTS && last.kind != FailureKind::ServerError)
    }

    /// Closes the circuit breaker.
    pub(super) fn note_success(&self) {
        let mut health = self.health();
        (health.failures, health.last_success) = (0, Some(Instant::now()));
    }

    /// Counts a request that was first sent at `started` and has failed for good.
    pub(super) fn note_failure(&self, failure: &Failure, started: Instant) {
        let mut health = self.health();
        let weight = match failure.kind {
            _ if health.last_success.is_some_and(|success| success > started) => return,
            FailureKind::Stalled => FAILURES_PER_STALL,
            FailureKind::Refused | FailureKind::NoBucket => 1,
            _ if failure.is_transient() => 1,
            _ => return,
        };
        health.failures = health.failures.saturating_add(weight);
        health.last_failure = Some(failure.clone());
    }

    /// Logs a retry of a request that will have been failing for this long.
    pub(super) fn note_retry(&self, failure: &Failure, failing_for: Duration) {
        let (service, cause, mut health) = (&*self.name, &*failure.cause, self.health());
        if failing_for > QUIET_RETRIES && health.last_warning.is_none_or(|last| last.elapsed() > QUIET_RETRIES) {
            health.last_warning = Some(Instant::now());
            tracing::warn!(service, cause, "still retrying");
        } else {
            tracing::debug!(service, cause, "retrying");
        }
    }
}
