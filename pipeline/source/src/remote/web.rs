//! The client of HTTP servers.

use std::net::SocketAddr;
use std::sync::Arc;

use hyper_util::client::proxy::matcher::Matcher;
use reqwest::dns::{Addrs, Name, Resolve, Resolving};
use reqwest::header::{ACCEPT_ENCODING, HeaderMap, LOCATION};
use reqwest::{Client, ClientBuilder, Response, redirect};
use url::{Host, Url};

use super::error::{Failure, FailureKind, Result};
use crate::FetchError;
use crate::fetch::address::{is_public, told_by_name};
use crate::fetch::{MOST_REDIRECTS, check_proxy_variables};

const USER_AGENT: &str = concat!("pagelake/", env!("CARGO_PKG_VERSION"));

/// Follows redirects, but never from a public server into a private network.
pub(super) struct WebClient {
    any: Client,
    public_only: Client,
    proxies: Matcher,
}

impl WebClient {
    pub(super) fn new() -> Result<Self> {
        let refused = |cause: FetchError| Failure::new(FailureKind::Refused, cause);
        check_proxy_variables().map_err(refused)?;
        // HTTP/2 would put all downloads on one connection, where one that is read slowly holds up the others.
        let build = |builder: ClientBuilder| {
            let builder = builder.user_agent(USER_AGENT).redirect(redirect::Policy::none()).http1_only();
            builder.build().map_err(|error| refused(FetchError::network(&error)))
        };
        Ok(Self {
            any: build(Client::builder())?,
            public_only: build(Client::builder().no_proxy().dns_resolver(Arc::new(PublicOnly)))?,
            proxies: Matcher::from_system(),
        })
    }

    /// The last response. A user and a password in `first` are sent to its own origin only.
    pub(super) async fn get(&self, first: &Url, headers: &HeaderMap) -> Result<Response> {
        let unreadable = |cause: FetchError| Failure::new(FailureKind::Unreadable, cause);
        let (mut url, mut was_public) = (first.clone(), false);
        for _ in 0..=MOST_REDIRECTS {
            let origin = url.origin().ascii_serialization();
            // Behind a proxy, only the proxy can look a name up.
            let is_proxied = origin.parse().is_ok_and(|origin| self.proxies.intercept(&origin).is_some());
            let is_looked_up = !is_proxied && matches!(url.host(), Some(Host::Domain(_)));
            let private = || unreadable(FetchError::PrivateRedirect(origin.clone()));
            if was_public && !is_looked_up && !is_public(told_by_name(&url)) {
                return Err(private());
            }
            let client = if was_public && is_looked_up { &self.public_only } else { &self.any };
            let request = client.get(url.clone()).headers(headers.clone()).header(ACCEPT_ENCODING, "identity");
            let response = request.send().await.map_err(|error| {
                if is_not_public(&error) { private() } else { Failure::disconnected(&error.without_url()) }
            })?;
            let is_redirect = matches!(response.status().as_u16(), 301..=303 | 307 | 308);
            let Some(target) = response.headers().get(LOCATION).filter(|_| is_redirect) else { return Ok(response) };
            let peer = response.remote_addr().filter(|_| !is_proxied);
            was_public |= is_public(peer.map_or_else(|| told_by_name(&url), |peer| peer.ip()));
            let target = url.join(&String::from_utf8_lossy(target.as_bytes())).ok();
            url = target.filter(|target| matches!(target.scheme(), "http" | "https")).ok_or_else(|| {
                Failure::new(FailureKind::Unreadable, "the server redirects to what is no http or https address")
            })?;
            if url.origin() == first.origin() {
                let _ = (url.set_username(first.username()), url.set_password(first.password()));
            }
        }
        Err(unreadable(FetchError::TooManyRedirects))
    }
}

/// Looks names up, and fails for one that has a private address.
struct PublicOnly;

#[derive(Debug, thiserror::Error)]
#[error("the name has a private address")]
struct NotPublic;

impl Resolve for PublicOnly {
    fn resolve(&self, name: Name) -> Resolving {
        Box::pin(async move {
            let found: Vec<SocketAddr> = tokio::net::lookup_host((name.as_str(), 0)).await?.collect();
            if !found.iter().all(|address| is_public(address.ip())) {
                return Err(NotPublic.into());
            }
            Ok(Box::new(found.into_iter()) as Addrs)
        })
    }
}

fn is_not_public(error: &(dyn std::error::Error + 'static)) -> bool {
    std::iter::successors(Some(error), |error| error.source()).any(|cause| cause.is::<NotPublic>())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::remote::wait::wait;

    #[test]
    fn a_name_with_a_private_address_is_not_resolved_after_a_public_server() {
        let resolved = wait(async { Ok(PublicOnly.resolve("localhost".parse().unwrap()).await) }, &|| false).unwrap();
        assert!(resolved.is_err_and(|error| is_not_public(&*error)));
    }
}
