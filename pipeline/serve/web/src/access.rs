//! Access control: the password, and defences against DNS rebinding and cross-site request forgery.
//!
//! Any site that is open in a browser can send requests to loopback. To read the responses it must point its own name
//! at this server (DNS rebinding), which the `Host` header reveals. It must not even start a query, so requests whose
//! `Origin` or `Sec-Fetch` headers show another site are refused.

use std::net::IpAddr;

use axum::http::request::Parts;
use axum::http::uri::Authority;
use axum::http::{HeaderMap, HeaderValue, Method, StatusCode};
use axum::response::{IntoResponse, Response};
use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use subtle::ConstantTimeEq;

const POLICY: &str = "default-src 'none'; style-src 'self'; script-src 'self'; img-src 'self'; connect-src 'self'; \
    form-action 'self'; base-uri 'none'; frame-ancestors 'none'";

fn header<'h>(headers: &'h HeaderMap, name: &str) -> Option<&'h str> {
    headers.get(name).map(|value| value.to_str().unwrap_or_default())
}

/// Whether the browser says that another site's page caused the request.
fn is_from_another_site(headers: &HeaderMap) -> bool {
    header(headers, "sec-fetch-site").is_some_and(|site| !matches!(site, "same-origin" | "none"))
}

/// Whether a request that [`refusal`] let through may come from a link on another site.
///
/// Over plain HTTP a browser sends `Sec-Fetch` headers only to loopback. On other addresses, only `Referer` shows that
/// a navigation started on one of our pages.
pub(crate) fn may_be_linked(headers: &HeaderMap) -> bool {
    let is_opened_by_browser = headers.contains_key("upgrade-insecure-requests");
    let is_referred_by_us = header(headers, "referer").is_some_and(|page| is_own(page, headers));
    is_from_another_site(headers)
        || (is_opened_by_browser && !headers.contains_key("sec-fetch-site") && !is_referred_by_us)
}

/// Whether a URL has the host that the request's `Host` header names.
fn is_own(address: &str, headers: &HeaderMap) -> bool {
    let name = address.split_once("://").and_then(|(_, rest)| rest.split('/').next());
    name.zip(header(headers, "host")).is_some_and(|(name, host)| name.eq_ignore_ascii_case(host))
}

/// The error response if the request must be refused, or `None` if it may be served.
pub(crate) fn refusal(request: &Parts, password: Option<&str>) -> Option<Response> {
    let headers = &request.headers;
    let host = header(headers, "host").unwrap_or_default();
    // A browser sends a password only to the host that asked for it, so with a password DNS rebinding is harmless.
    if password.is_none() && !is_loopback(host) {
        let message = "without a password, pagelake answers only as localhost; set PAGELAKE_UI_PASSWORD\n";
        return Some((StatusCode::FORBIDDEN, message).into_response());
    }
    let is_followed_link = request.method == Method::GET
        && header(headers, "sec-fetch-dest") == Some("document")
        && !headers.contains_key("sec-purpose");
    if !header(headers, "origin").is_none_or(|origin| is_own(origin, headers))
        || (is_from_another_site(headers) && !is_followed_link)
    {
        return Some((StatusCode::FORBIDDEN, "pagelake does not answer the pages of other sites\n").into_response());
    }
    let is_known =
        |password: &str| given_password(headers).is_some_and(|given| given.ct_eq(password.as_bytes()).into());
    let challenge = [("www-authenticate", "Basic realm=\"pagelake\", charset=\"UTF-8\"")];
    let message = "give pagelake's password, with any user name\n";
    (!password.is_none_or(is_known)).then(|| (StatusCode::UNAUTHORIZED, challenge, message).into_response())
}

fn is_loopback(host: &str) -> bool {
    host.parse::<Authority>().is_ok_and(|authority| {
        let address = authority.host().trim_matches(['[', ']']).parse::<IpAddr>();
        authority.host().eq_ignore_ascii_case("localhost") || address.is_ok_and(|address| address.is_loopback())
    })
}

fn given_password(headers: &HeaderMap) -> Option<Vec<u8>> {
    let (_, encoded) =
        header(headers, "authorization")?.split_once(' ').filter(|(how, _)| how.eq_ignore_ascii_case("basic"))?;
    let pair = BASE64_STANDARD.decode(encoded.trim()).ok()?;
    Some(pair.splitn(2, |&byte| byte == b':').nth(1)?.to_vec())
}

/// Tells the browser to load nothing from other origins, and to let no other site embed or read the response.
pub(crate) fn add_security_headers(mut response: Response) -> Response {
    for (name, value) in [
        ("content-security-policy", POLICY),
        ("x-content-type-options", "nosniff"),
        ("referrer-policy", "same-origin"),
        ("cross-origin-resource-policy", "same-origin"),
        ("cross-origin-opener-policy", "same-origin"),
        ("x-dns-prefetch-control", "off"),
        ("cache-control", "no-cache, private"),
    ] {
        response.headers_mut().insert(name, HeaderValue::from_static(value));
    }
    response
}
