//! Fetches single pages, politely: an honest user agent, robots.txt, a delay per host and
//! `Retry-After`. It follows redirects, a few, and never links.

pub(crate) mod address;
mod error;
mod robots;

use std::collections::HashMap;
use std::io::Read;
use std::net::{IpAddr, SocketAddr};
use std::time::{Duration, Instant};

use hyper_util::client::proxy::matcher::Matcher;
use pagelake_parse::{Envelope, Exchange, Limits, Micros, parse_time};
use reqwest::blocking::{Client, Response};
use reqwest::{StatusCode, header};
use url::Url;

use crate::containers::{charset_of, decompress, markup_of};
pub(crate) use error::MOST_REDIRECTS;
pub use error::{FetchError, shown_address};
use robots::Robots;

const USER_AGENT: &str =
    concat!("pagelake/", env!("CARGO_PKG_VERSION"), " (explore; fetches only the pages that its user names)");
const RETRIES: usize = 2;
/// A server whose `Retry-After` asks for a longer wait than this gets no request until then.
const LONGEST_RETRY_WAIT: Duration = Duration::from_secs(120);
/// `Crawl-delay` is the time between pages. The first page follows robots.txt after no more than this.
const LONGEST_WAIT_AFTER_ROBOTS: Duration = Duration::from_secs(5);
/// A longer wait is logged, so that it is not taken for a hang.
const QUIET_WAIT: Duration = Duration::from_secs(10);

/// How to fetch.
#[derive(Clone, Copy, Debug)]
pub struct FetchSettings {
    /// The least time between two requests to one host.
    pub delay: Duration,
    /// The longest that one request may take, body and all.
    pub timeout: Duration,
    /// Only the size of a page matters here.
    pub limits: Limits,
}

/// Fetches one page after another, remembering what each host has asked of it.
pub struct Fetcher {
    settings: FetchSettings,
    robots: HashMap<url::Origin, Robots>,
    paces: HashMap<String, Pace>,
    last_client: Option<PinnedClient>,
    /// `HTTPS_PROXY`, `NO_PROXY` and the like, read as the client reads them.
    proxies: Matcher,
    /// The responses to the current fetch, but for those to requests for robots.txt.
    responses: Vec<Envelope>,
    /// The time of the last such response.
    last_response_at: Micros,
}

/// What came of fetching an address.
pub struct Fetched {
    /// The responses that gave no page, in order: redirects, errors and what is not HTML.
    pub without_page: Vec<Envelope>,
    /// The HTML, with the address that it finally came from, the time and the headers.
    pub page: Result<(Vec<u8>, Envelope), FetchError>,
}

/// When a host was last asked for something.
#[derive(Default)]
struct Pace {
    last_request: Option<Instant>,
    /// The last request that was not for robots.txt.
    last_page: Option<Instant>,
    /// The end of the wait that its `Retry-After` asked for.
    retry_at: Option<Instant>,
}

impl Pace {
    /// How long to wait before the next request.
    fn wait(&self, delay: Duration, crawl_delay: Duration) -> Result<Duration, FetchError> {
        let left = |since: Option<Instant>, wait: Duration| {
            since.map_or(Duration::ZERO, |since| (since + wait).saturating_duration_since(Instant::now()))
        };
        let asked = left(self.retry_at, Duration::ZERO);
        let between_requests = delay.max(crawl_delay.min(LONGEST_WAIT_AFTER_ROBOTS));
        let usual = left(self.last_request, between_requests).max(left(self.last_page, crawl_delay));
        if asked > LONGEST_RETRY_WAIT.max(usual) {
            Err(FetchError::Wait(asked.as_secs()))
        } else {
            Ok(asked.max(usual))
        }
    }
}

/// A client that reaches one host only at these addresses or, with none, through the proxy.
struct PinnedClient {
    host: String,
    addresses: Vec<SocketAddr>,
    client: Client,
}

impl Fetcher {
    /// A fetcher that has asked no host yet.
    pub fn new(settings: FetchSettings) -> Self {
        Self {
            settings,
            robots: HashMap::new(),
            paces: HashMap::new(),
            last_client: None,
            proxies: Matcher::from_system(),
            responses: Vec::new(),
            last_response_at: 0,
        }
    }

    /// Fetches the page at an address.
    pub fn fetch(&mut self, url: &str) -> Fetched {
        let page = self.fetch_page(url);
        Fetched { page, without_page: std::mem::take(&mut self.responses) }
    }

    fn fetch_page(&mut self, url: &str) -> Result<(Vec<u8>, Envelope), FetchError> {
        let url = Url::parse(url).map_err(|_| FetchError::not_web(url))?;
        check_proxy_variables()?;
        let response = self.follow(url, &mut Vec::new(), true)?;
        if !response.status().is_success() {
            return Err(FetchError::Status(response.status()));
        }
        let content_type = text_header(&response, header::CONTENT_TYPE);
        if let Some(other) = content_type.clone().filter(|content_type| markup_of(content_type).is_none()) {
            return Err(FetchError::NotHtml(other));
        }
        let is_partial = response.status() == StatusCode::PARTIAL_CONTENT;
        let (bytes, is_cut) = read_body(response, &self.settings.limits)?;
        Ok((
            bytes,
            Envelope {
                charset: content_type.as_deref().and_then(charset_of),
                markup: content_type.as_deref().and_then(markup_of),
                is_cut: is_cut || is_partial,
                ..self.responses.pop().unwrap_or_default()
            },
        ))
    }

    /// Requests an address and those that it redirects to. `visited` is the IP addresses visited so far.
    /// `is_page` is false for robots.txt, which no rule can forbid.
    fn follow(&mut self, mut url: Url, visited: &mut Vec<IpAddr>, is_page: bool) -> Result<Response, FetchError> {
        for _ in 0..=MOST_REDIRECTS {
            if !matches!(url.scheme(), "http" | "https") {
                return Err(FetchError::not_web(url.as_str()));
            }
            // Behind a proxy, only the proxy can look a name up.
            let origin = url.origin().ascii_serialization().parse();
            let is_proxied = origin.is_ok_and(|origin| self.proxies.intercept(&origin).is_some());
            let (addresses, ips) = if is_proxied {
                (Vec::new(), vec![address::told_by_name(&url)])
            } else {
                let addresses = url.socket_addrs(|| None).map_err(|error| FetchError::network(&error))?;
                let ips = addresses.iter().map(SocketAddr::ip).collect();
                (addresses, ips)
            };
            if !address::may_redirect(visited, &ips) {
                return Err(FetchError::PrivateRedirect(shown_address(url.as_str())));
            }
            visited.extend(ips);
            if is_page {
                self.check_robots(&url, visited)?;
            }
            let response = self.request(&url, addresses, is_page)?;
            match text_header(&response, header::LOCATION).filter(|_| response.status().is_redirection()) {
                Some(target) => url = url.join(&target).map_err(|_| FetchError::not_web(&target))?,
                None => return Ok(response),
            }
        }
        Err(FetchError::TooManyRedirects)
    }

    fn check_robots(&mut self, url: &Url, visited: &[IpAddr]) -> Result<(), FetchError> {
        if !self.robots.contains_key(&url.origin()) {
            let robots_url = url.join("/robots.txt").map_err(|_| FetchError::not_web(url.as_str()))?;
            let response = self.follow(robots_url, &mut visited.to_vec(), false)?;
            let status = response.status();
            let (mut body, _) =
                if status.is_success() { read_body(response, &Limits::default())? } else { Default::default() };
            body.truncate(robots::MOST_BYTES);
            let robots = Robots::new(status, &body);
            self.robots.insert(url.origin(), robots);
        }
        self.robots[&url.origin()].check(url)
    }

    /// Waits out the host's delay and sends a request. Retries if the answer has `Retry-After`.
    fn request(&mut self, url: &Url, addresses: Vec<SocketAddr>, is_page: bool) -> Result<Response, FetchError> {
        let host = url.host_str().unwrap_or_default();
        let crawl_delay = self.robots.get(&url.origin()).map_or(Duration::ZERO, Robots::delay);
        let client = self.client(host, addresses)?;
        let pace = self.paces.entry(host.to_owned()).or_default();
        let mut retries = 0;
        loop {
            let wait = pace.wait(self.settings.delay, crawl_delay)?;
            if wait > QUIET_WAIT.max(self.settings.delay) {
                tracing::warn!("waiting {} s before the next request, as {host} asks", wait.as_secs_f32().ceil());
            }
            std::thread::sleep(wait);
            let response = client
                .get(url.clone())
                .header(header::ACCEPT, "text/html, */*;q=0.1")
                .header(header::ACCEPT_ENCODING, "gzip, deflate, br, zstd")
                .timeout(self.settings.timeout)
                .send();
            if let Some(response) = response.as_ref().ok().filter(|_| is_page) {
                // Only their times order the responses once they are saved, so no two have the same.
                self.last_response_at = chrono::Utc::now().timestamp_micros().max(self.last_response_at + 1);
                self.responses.push(envelope_of(url.clone(), self.last_response_at, response));
            }
            let asked_wait = response.as_ref().ok().and_then(|it| retry_after(it.status(), it.headers()));
            let now = Instant::now();
            *pace = Pace {
                last_request: Some(now),
                last_page: if is_page { Some(now) } else { pace.last_page },
                retry_at: asked_wait.map(|wait| now + wait),
            };
            if asked_wait.is_none() || retries == RETRIES {
                return response.map_err(|error| FetchError::network(&error.without_url()));
            }
            retries += 1;
        }
    }

    /// A client that connects to the addresses that were checked, and does not look the host up again.
    fn client(&mut self, host: &str, addresses: Vec<SocketAddr>) -> Result<Client, FetchError> {
        if let Some(last) = self.last_client.as_ref().filter(|last| last.host == host && last.addresses == addresses) {
            return Ok(last.client.clone());
        }
        let mut builder = Client::builder()
            .user_agent(USER_AGENT)
            .redirect(reqwest::redirect::Policy::none())
            // As in a browser, a malformed header loses only itself.
            .http1_allow_obsolete_multiline_headers_in_responses(true)
            .http1_allow_spaces_after_header_name_in_responses(true)
            .http1_ignore_invalid_headers_in_responses(true);
        if !addresses.is_empty() {
            builder = builder.no_proxy().resolve_to_addrs(host, &addresses);
        }
        let client = builder.build().map_err(|error| FetchError::network(&error))?;
        self.last_client = Some(PinnedClient { host: host.to_owned(), addresses, client: client.clone() });
        Ok(client)
    }
}

/// The client would pass over a proxy whose address it cannot read, and connect directly.
pub(crate) fn check_proxy_variables() -> Result<(), FetchError> {
    let is_proxy = |value: &str| {
        Matcher::builder().all(value).build().intercept(&"http://example.com/".parse().unwrap_or_default()).is_some()
    };
    let names =
        ["HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY"].into_iter().flat_map(|name| [name.to_owned(), name.to_lowercase()]);
    let mut unreadable =
        names.filter(|name| std::env::var(name).is_ok_and(|value| !value.is_empty() && !is_proxy(&value)));
    unreadable.next().map_or(Ok(()), |name| Err(FetchError::BadProxy(name)))
}

fn envelope_of(mut url: Url, captured_at: Micros, response: &Response) -> Envelope {
    // A password in the address must not be stored in the lake.
    let _ = url.set_username("");
    let _ = url.set_password(None);
    url.set_fragment(None);
    let mut exchange = Exchange::default();
    exchange.set_method("GET");
    exchange.set_status(response.status().as_u16().into());
    exchange
        .set_headers(response.headers().iter().map(|(name, value)| (name, String::from_utf8_lossy(value.as_bytes()))));
    Envelope {
        url: Some(url.into()),
        captured_at: Some(captured_at),
        exchange: Some(exchange.into()),
        ..Envelope::default()
    }
}

fn text_header(response: &Response, name: header::HeaderName) -> Option<String> {
    response.headers().get(name).map(|value| String::from_utf8_lossy(value.as_bytes()).into_owned())
}

/// The body without its compression, and whether its end is missing.
fn read_body(response: Response, limits: &Limits) -> Result<(Vec<u8>, bool), FetchError> {
    let codings = response.headers().get_all(header::CONTENT_ENCODING).iter().filter_map(|value| value.to_str().ok());
    let codings = codings.collect::<Vec<_>>().join(",");
    let mut bytes = Vec::new();
    response.take(limits.page_bytes as u64 + 1).read_to_end(&mut bytes).map_err(|error| FetchError::network(&error))?;
    if bytes.len() > limits.page_bytes {
        return Err(FetchError::Body(limits.page_too_large()));
    }
    let (bytes, is_cut) = decompress(bytes.into(), &codings, limits).map_err(FetchError::Body)?;
    Ok((bytes.into_owned(), is_cut))
}

/// How long a server that is too busy asks us to wait: so many seconds, or until a time.
pub(crate) fn retry_after(status: StatusCode, headers: &header::HeaderMap) -> Option<Duration> {
    let is_busy = matches!(status, StatusCode::TOO_MANY_REQUESTS | StatusCode::SERVICE_UNAVAILABLE);
    let asked = headers.get(header::RETRY_AFTER).filter(|_| is_busy)?.to_str().ok()?;
    let until = || u32::try_from((parse_time(asked)? / 1_000_000 - chrono::Utc::now().timestamp()).max(0)).ok();
    asked.trim().parse().ok().or_else(until).map(|seconds: u32| Duration::from_secs(seconds.into()))
}
