//! Secrets in the headers of a response.

use pagelake_parse::{Exchange, absolute};

use super::names::{SecretKind, has_scheme, is_random, kind_of};
use super::repeats::{Repeats, SecretCandidate};
use super::{Redaction, RemovedSecrets, patterns, spans, without_secrets};

impl Redaction {
    /// The exchange for a `url` as the lake keeps it, with its location resolved. Headers that are secrets as a whole are
    /// dropped, and the secrets in the others are blanked. That includes repeats of the response's session cookies, and
    /// of the secrets that were removed from its page.
    pub fn response(&self, url: &str, exchange: &Exchange, of_page: &RemovedSecrets) -> Exchange {
        // The location must equal the address of the next fetch, so only its own text decides what is blanked in it.
        let location =
            exchange.location.as_deref().and_then(|location| absolute(url, location)).map(|it| without_secrets(&it));
        let (has_location, mut exchange) = (location.is_some(), Exchange { location, ..exchange.clone() });
        // Another cookie may hold a public id, such as that of the last product seen.
        let sessions = std::mem::take(&mut exchange.cookies).into_iter();
        let sessions =
            sessions.filter(|(name, value)| is_random(value) && (name.ends_with(".sid") || kind_of(name).is_some()));
        let candidate =
            |(_, value): (_, String)| SecretCandidate { as_written: value.clone(), value, is_certain: true };
        let sessions: Vec<_> = sessions.map(candidate).collect();
        let of_cookies = if sessions.is_empty() { Repeats::default() } else { Repeats::new(&sessions, [].into_iter()) };
        let headers = exchange.headers.iter_mut().flat_map(|headers| {
            // A password cannot be found in an address that is malformed.
            headers.retain(|name, value| !self.is_secret_header(name, value) && (name != "location" || has_location));
            headers.values_mut()
        });
        for value in headers {
            let marked = patterns::in_html(value).into_iter().map(|found| found.whole);
            let found = marked.chain(of_cookies.find_all(value)).chain(nonces_in(value)).collect();
            spans::remove(value, found);
            of_page.blank_in(value);
        }
        exchange
    }

    fn is_secret_header(&self, name: &str, value: &str) -> bool {
        // These carry credentials and challenges, whatever their values look like.
        let is_of_login = name.contains("authenticat") || kind_of(name) == Some(SecretKind::Header);
        is_of_login || has_scheme(value) || self.rule_for(name, value).is_some()
    }
}

/// The values of each `'nonce-VALUE'` in a content security policy.
fn nonces_in(value: &str) -> impl Iterator<Item = std::ops::Range<usize>> {
    value.match_indices("'nonce-").filter_map(|(at, mark)| {
        let start = at + mark.len();
        Some(start..start + value[start..].find('\'')?)
    })
}
