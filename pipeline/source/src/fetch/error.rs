//! Why a page was not fetched.

use reqwest::StatusCode;
use url::Url;

pub(crate) const MOST_REDIRECTS: usize = 10;

/// Why a page was not fetched.
#[derive(Debug, thiserror::Error)]
#[allow(missing_docs, reason = "each variant's message says what it is")]
pub enum FetchError {
    #[error("{0} is not an http or https address")]
    NotWeb(String),
    #[error("the site's robots.txt does not allow {0}")]
    Disallowed(String),
    #[error("the site's robots.txt cannot be read, so nothing is fetched from it: {0}")]
    NoRobots(String),
    #[error("a public site redirects to the private address {0}")]
    PrivateRedirect(String),
    #[error("there are more than {MOST_REDIRECTS} redirects")]
    TooManyRedirects,
    #[error("the server asks for a wait of {0} s; try again then")]
    Wait(u64),
    #[error("{0} is not the address of a proxy; write it as in http://proxy.example:3128, or unset it")]
    BadProxy(String),
    #[error("the server answers {0}")]
    Status(StatusCode),
    #[error("it is {0}, not HTML")]
    NotHtml(String),
    #[error(transparent)]
    Body(pagelake_parse::Fault),
    #[error("{0}")]
    Network(String),
}

impl FetchError {
    pub(super) fn not_web(address: &str) -> Self {
        Self::NotWeb(shown_address(address))
    }

    /// The innermost cause: the outer ones only repeat the address.
    pub(crate) fn network(error: &(dyn std::error::Error + 'static)) -> Self {
        Self::Network(std::iter::successors(Some(error), |error| error.source()).last().unwrap_or(error).to_string())
    }
}

/// An address for a message: without its user name and password, even if it is malformed.
pub fn shown_address(address: &str) -> String {
    if let Some(mut url) = Url::parse(address).ok().filter(Url::has_host) {
        let has_userinfo = !url.username().is_empty() || url.password().is_some();
        let _ = (url.set_username(""), url.set_password(None));
        return if has_userinfo { url.into() } else { address.to_owned() };
    }
    // A password with a `/` or a `#` in it is a common reason why an address does not parse.
    let (scheme, rest) = address.split_at(address.find("://").map_or(0, |at| at + "://".len()));
    match rest.rsplit_once('@') {
        Some((userinfo, rest)) if !scheme.is_empty() || userinfo.contains(':') => [scheme, rest].concat(),
        _ => address.to_owned(),
    }
}
