//! What a site's robots.txt allows, as RFC 9309 has it.

use std::time::Duration;

use reqwest::StatusCode;
use texting_robots::Robot;
use url::Url;

use super::error::FetchError;

/// How much of a robots.txt is read. The standard asks for at least this much.
pub(super) const MOST_BYTES: usize = 500 << 10;

pub(super) enum Robots {
    /// The site has none, which allows everything.
    Absent,
    /// The site may have rules that we cannot know, which allows nothing.
    Unreadable(String),
    Rules(Box<Robot>),
}

impl Robots {
    pub(super) fn new(status: StatusCode, body: &[u8]) -> Self {
        if status.is_server_error() || status == StatusCode::TOO_MANY_REQUESTS {
            Self::Unreadable(FetchError::Status(status).to_string())
        } else if status.is_success() {
            Robot::new("pagelake", body)
                .map_or_else(|error| Self::Unreadable(error.to_string()), |rules| Self::Rules(Box::new(rules)))
        } else {
            Self::Absent
        }
    }

    pub(super) fn check(&self, url: &Url) -> Result<(), FetchError> {
        match self {
            Self::Unreadable(cause) => Err(FetchError::NoRobots(cause.clone())),
            Self::Rules(rules) if !rules.allowed(url.as_str()) => Err(FetchError::Disallowed(url.path().to_owned())),
            _ => Ok(()),
        }
    }

    /// Its `Crawl-delay`.
    pub(super) fn delay(&self) -> Duration {
        const DAY: f32 = 86_400.0;
        let Self::Rules(rules) = self else {
            return Duration::ZERO;
        };
        rules.delay.and_then(|seconds| Duration::try_from_secs_f32(seconds.min(DAY)).ok()).unwrap_or_default()
    }
}
