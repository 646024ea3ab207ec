//! Why an object was not read, and whose fault that is.

use std::fmt::Display;
use std::io;
use std::time::Duration;

use reqwest::StatusCode;

use crate::{FetchError, Unavailable};

pub(super) type Result<T> = std::result::Result<T, Failure>;

/// S3's codes for faults that every request to the bucket would meet.
const REFUSALS: &str = "InvalidAccessKeyId SignatureDoesNotMatch ExpiredToken InvalidToken TokenRefreshRequired \
    InvalidSecurity RequestTimeTooSkewed AuthorizationHeaderMalformed AllAccessDisabled AccountProblem \
    PermanentRedirect IllegalLocationConstraintException";

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum FailureKind {
    /// There is no such object.
    Missing,
    /// This object cannot be read, and others may.
    Unreadable,
    /// It is no longer the version that was being read.
    Replaced,
    /// This request had no credentials, or wrong ones.
    Denied,
    /// The settings or the credentials are wrong for all requests.
    Refused,
    NoBucket,
    /// The server has answered that it cannot now. This and the next three are retried.
    Busy,
    /// The server has failed on this request, and may serve others.
    ServerError,
    /// The connection could not be made, or it broke.
    Disconnected,
    /// Nothing came within the timeout.
    Stalled,
    /// The process is stopping.
    Stopped,
}

#[derive(Clone, Debug)]
pub(super) struct Failure {
    pub(super) kind: FailureKind,
    /// It has no secret.
    pub(super) cause: String,
    pub(super) retry_after: Option<Duration>,
}

impl Failure {
    pub(super) fn new(kind: FailureKind, cause: impl Display) -> Self {
        Self { kind, cause: cause.to_string(), retry_after: None }
    }

    pub(super) fn replaced() -> Self {
        Self::new(FailureKind::Replaced, "it keeps changing while it is read")
    }

    pub(super) fn disconnected(error: &(dyn std::error::Error + 'static)) -> Self {
        Self::new(FailureKind::Disconnected, format!("the connection failed: {}", FetchError::network(error)))
    }

    /// What a status means by itself. `code` is the one in the body, if the server is S3 or like it.
    pub(super) fn of_answer(status: StatusCode, code: Option<&str>) -> Self {
        let kind = match (status.as_u16(), code) {
            (501 | 505, _) => FailureKind::Unreadable,
            (408 | 429 | 503, _) | (_, Some("RequestTimeout")) => FailureKind::Busy,
            (500.., _) => FailureKind::ServerError,
            (_, Some("NoSuchBucket")) => FailureKind::NoBucket,
            (404 | 410, _) => FailureKind::Missing,
            (401 | 407, _) => FailureKind::Denied,
            (_, Some(code)) if REFUSALS.split_whitespace().any(|known| known == code) => FailureKind::Refused,
            _ => FailureKind::Unreadable,
        };
        Self::new(kind, format!("the server answers {status}{}", code.map(|it| format!(" ({it})")).unwrap_or_default()))
    }

    /// Whether the same request may succeed a moment later.
    pub(super) fn is_transient(&self) -> bool {
        matches!(
            self.kind,
            FailureKind::Busy | FailureKind::ServerError | FailureKind::Disconnected | FailureKind::Stalled
        )
    }

    /// Whether the service works, and the fault is this object's.
    pub(super) fn is_of_object(&self) -> bool {
        matches!(self.kind, FailureKind::Missing | FailureKind::Unreadable | FailureKind::Replaced)
    }

    /// As the reason why a command fails. `action` says what it was doing.
    pub(super) fn during(self, action: impl Display) -> Unavailable {
        Unavailable { cause: format!("cannot {action}: {}", self.cause), hint: self.hint() }
    }

    fn hint(&self) -> &'static str {
        match self.kind {
            FailureKind::NoBucket => "check the bucket's name, and the endpoint in AWS_ENDPOINT_URL",
            FailureKind::Refused => "check the credentials and the other settings, such as AWS_PROFILE",
            FailureKind::Denied => "give valid credentials, or sign the address anew",
            _ if self.is_of_object() => "check the address, and that the credentials may read it",
            _ => "check the address and the network, and run it again; remote.retry_seconds sets how long it tries",
        }
    }
}

impl From<Failure> for io::Error {
    fn from(failure: Failure) -> Self {
        match failure.kind {
            FailureKind::Replaced => Self::new(io::ErrorKind::StaleNetworkFileHandle, failure.cause),
            _ if failure.is_of_object() => Self::other(failure.cause),
            _ => Self::other(Unavailable { hint: failure.hint(), cause: failure.cause }),
        }
    }
}
