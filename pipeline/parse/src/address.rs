//! URLs: their hosts, their normal spelling, and making relative ones absolute.

use std::borrow::Cow;

use encoding_rs::{Encoding, UTF_8};
use url::{Host, Position, Url};

/// Schemes without `//` that links use.
pub(crate) const OPAQUE_SCHEMES: [&str; 6] = ["mailto:", "tel:", "sms:", "javascript:", "data:", "magnet:"];

/// The host of an absolute URL as a browser spells it: in lower case, in Punycode, and with no final dot.
///
/// This runs for every link. If usual hosts too went through the URL parser, dumps would take a third longer.
///
/// ```
/// assert_eq!(pagelake_parse::host("https://me@Example.com:8080/a").as_deref(), Some("example.com"));
/// assert_eq!(pagelake_parse::host("https://Bücher.example./").as_deref(), Some("xn--bcher-kva.example"));
/// assert_eq!(pagelake_parse::host("/a?next=https://example.com"), None);
/// ```
#[inline]
pub fn host(url: &str) -> Option<Cow<'_, str>> {
    let rest = after_scheme(url)?;
    let end = usual_host_len(rest);
    let ends_in_letter = rest[..end].ends_with(|c: char| c.is_ascii_lowercase());
    match rest.as_bytes().get(end) {
        None | Some(b'/' | b'?' | b'#') if ends_in_letter => Some(Cow::Borrowed(&rest[..end])),
        _ => host_of_any_authority(rest).map(Cow::Owned),
    }
}

/// How many bytes at the start are those of a usual host: lower-case letters, digits, dots and hyphens.
#[inline]
fn usual_host_len(text: &str) -> usize {
    const IS_USUAL: [bool; 256] = crate::byte_set(b"abcdefghijklmnopqrstuvwxyz0123456789.-");
    text.bytes().position(|byte| !IS_USUAL[usize::from(byte)]).unwrap_or(text.len())
}

fn host_of_any_authority(rest: &str) -> Option<String> {
    let authority = rest.split(['/', '\\', '?', '#']).next()?;
    let host_and_port = authority.rsplit('@').next()?;
    let host = match host_and_port.find(']') {
        Some(end) if host_and_port.starts_with('[') => &host_and_port[..=end],
        _ => host_and_port.split(':').next()?,
    };
    /// Punycode takes quadratic time. DNS allows 253 characters, each of which may be written as up to 12.
    const MAX_LEN: usize = 3072;
    let mut host = Host::parse(Some(host).filter(|host| host.len() <= MAX_LEN)?).ok()?.to_string();
    host.truncate(host.trim_end_matches('.').len());
    Some(host).filter(|host| !host.is_empty())
}

/// What follows `scheme://`.
#[inline]
fn after_scheme(url: &str) -> Option<&str> {
    if let Some(rest) = url.strip_prefix("https://") {
        return Some(rest);
    }
    url[scheme_len(url)?..].strip_prefix("://")
}

fn scheme_len(url: &str) -> Option<usize> {
    let end = url.bytes().position(|byte| !(byte.is_ascii_alphanumeric() || b"+-.".contains(&byte)))?;
    (url.as_bytes()[0].is_ascii_alphabetic() && url.as_bytes()[end] == b':').then_some(end)
}

/// Whether a cell of a text dump is an absolute URL, and not text such as `pull_request:12`.
pub(crate) fn is_absolute(cell: &str) -> bool {
    after_scheme(cell).is_some() || OPAQUE_SCHEMES.iter().any(|scheme| cell.starts_with(scheme))
}

/// Whether `url` is a web address.
pub(crate) fn is_web(url: &str) -> bool {
    let scheme = scheme_len(url).map_or("", |len| &url[..len]);
    (scheme.eq_ignore_ascii_case("https") || scheme.eq_ignore_ascii_case("http")) && host(url).is_some()
}

/// `url` without its fragment.
pub fn without_fragment(url: &str) -> &str {
    url.split_once('#').map_or(url, |(page, _)| page)
}

/// Whether a browser needs the page's address to follow a link. `https:page` is relative too.
pub(crate) fn is_relative(url: &str) -> bool {
    scheme_len(url).is_none_or(|len| matches!(&url[..len], "http" | "https") && !url[len..].starts_with("://"))
}

/// `url` normalised as a browser does it, which is how the tables store it.
///
/// ```
/// assert_eq!(pagelake_parse::normal_spelling("HTTPS://Example.com:443/thé"), "https://example.com/th%C3%A9");
/// ```
pub fn normal_spelling(url: &str) -> Cow<'_, str> {
    normalized(url, None).map_or(Cow::Borrowed(url), Cow::Owned)
}

/// One form for the spellings of an address that a server takes for the same: without its fragment, with no needless
/// escape, and with the others in upper case. Crawlers respell the links that they follow in these ways.
///
/// ```
/// assert_eq!(pagelake_parse::url_key("https://example.com/%7eme%7Cth%c3%a9%2F#top"), "https://example.com/~me|th%C3%A9%2F");
/// ```
pub fn url_key(url: &str) -> Cow<'_, str> {
    if memchr::memchr2(b'#', b'%', url.as_bytes()).is_none() {
        return url.into();
    }
    let url = without_fragment(url);
    let Some((start, escaped)) = url.split_once('%') else { return url.into() };
    let mut key = start.to_owned();
    for piece in escaped.split('%') {
        let digits = piece.get(..2).filter(|digits| digits.bytes().all(|digit| digit.is_ascii_hexdigit()));
        match digits.and_then(|digits| u8::from_str_radix(digits, 16).ok()) {
            Some(byte) if byte.is_ascii_alphanumeric() || b"-._~|[]^{}`".contains(&byte) => key.push(byte.into()),
            _ => key
                .extend(['%'].into_iter().chain(digits.unwrap_or_default().chars().map(|it| it.to_ascii_uppercase()))),
        }
        key.push_str(&piece[digits.map_or(0, str::len)..]);
    }
    key.into()
}

/// The absolute address that a reference such as a `Location` leads to from `base`. `None` if either is malformed.
///
/// ```
/// assert_eq!(pagelake_parse::absolute("https://example.com/a/b", "../thé").unwrap(), "https://example.com/th%C3%A9");
/// assert_eq!(pagelake_parse::absolute("https://example.com/", "https://a b/"), None);
/// ```
pub fn absolute(base: &str, reference: &str) -> Option<String> {
    // `host` refuses a name that would take the parser quadratic time.
    host(base)?;
    parse(Some(&Url::parse(base).ok()?), reference, None)
}

/// The normalised form of an absolute web URL, or `None` if it needs no change. The query is encoded in `encoding`.
#[inline]
pub(crate) fn normalized(url: &str, encoding: Option<&'static Encoding>) -> Option<String> {
    if is_surely_normal(url) {
        return None;
    }
    // A bare host is the usual address that is not normal.
    let with_path = after_scheme(url).filter(|rest| !rest.contains('/')).map(|_| [url, "/"].concat());
    if with_path.as_deref().is_some_and(is_surely_normal) {
        return with_path;
    }
    let scheme = &url[..scheme_len(url)?];
    let is_special = ["https", "http", "ftp", "wss", "ws"].iter().any(|special| scheme.eq_ignore_ascii_case(special));
    // `host` refuses a name that would take the parser quadratic time.
    (is_special && host(url).is_some()).then(|| parse(None, url, encoding))?.filter(|normal| normal != url)
}

/// Nearly every link passes this test, which is many times faster than the URL parser.
#[inline]
fn is_surely_normal(url: &str) -> bool {
    let Some(rest) = url.strip_prefix("https://").or_else(|| url.strip_prefix("http://")) else { return false };
    let (host, path) = rest.as_bytes().split_at(usual_host_len(rest));
    // A host whose last label is a number, even `0xf`, is an IP address.
    let ([.., b'a'..=b'z', b'a'..=b'z'], [b'/', ..]) = (host, path) else { return false };
    // Chunks of a fixed size compile to vector instructions. The last overlaps the one before, or the host, whose
    // bytes are all plain.
    let Some(last) = url.as_bytes().last_chunk() else { return false };
    let (mut is_odd, mut rest) = (has_odd_byte(last), path);
    while let Some(chunk) = rest.first_chunk() {
        is_odd |= has_odd_byte(chunk);
        rest = &rest[chunk.len() - 1..];
    }
    !is_odd && !host.starts_with(b"0x")
}

/// Whether a byte after the first may need escaping, or may start a dot segment such as `/..`.
#[inline(never)]
fn has_odd_byte(bytes: &[u8; 17]) -> bool {
    let mut is_odd = false;
    for at in 1..bytes.len() {
        let (before, byte) = (bytes[at - 1], bytes[at]);
        // `matches!` would branch.
        let is_in = |first: u8, last: u8| byte.wrapping_sub(first) <= last - first;
        let is_plain = is_in(b'a', b'z') | is_in(b'?', b'[') | is_in(b'(', b';') | is_in(b'#', b'&');
        let is_plain = is_plain | (byte == b'=') | (byte == b'_') | (byte == b'~');
        is_odd |= !is_plain | ((before == b'/') & ((byte == b'.') | (byte == b'%')));
    }
    is_odd
}

fn parse(base: Option<&Url>, url: &str, encoding: Option<&'static Encoding>) -> Option<String> {
    let options = Url::options().base_url(base);
    match encoding.filter(|&encoding| encoding != UTF_8 && !url.is_ascii()) {
        Some(encoding) => options.encoding_override(Some(&|query| encode_query(query, encoding).into())).parse(url),
        None => options.parse(url),
    }
    .ok()
    .map(String::from)
}

/// A character that the encoding lacks is sent as an escaped character reference.
fn encode_query(query: &str, encoding: &'static Encoding) -> Vec<u8> {
    let mut encodable = String::with_capacity(query.len());
    for c in query.chars() {
        match encoding.encode(c.encode_utf8(&mut [0; 4])) {
            (_, _, true) => encodable += &format!("%26%23{}%3B", u32::from(c)),
            (_, _, false) => encodable.push(c),
        }
    }
    encoding.encode(&encodable).0.into_owned()
}

/// Resolves a link as a browser does. Plain paths and fragments are appended, which makes a crawl 3% faster.
pub(crate) fn join(base: &Url, link: &str, encoding: Option<&'static Encoding>) -> Option<String> {
    let is_plain = |byte| matches!(byte, b'a'..=b'z' | b'?'..=b'Z' | b'+'..=b';' | b'_' | b'=' | b'&' | b'%' | b'#');
    // `.` and `..` are dot segments, even when written as `%2e`.
    let has_steps = || link.as_bytes().array_windows().any(|pair| matches!(pair, b"/." | b"/%"));
    let kept = match link.as_bytes() {
        _ if !matches!(base.scheme(), "https" | "http") || !link.bytes().all(is_plain) => None,
        [b'#', ..] => Some(Position::AfterQuery),
        [b'/', after @ ..] if !after.starts_with(b"/") && !has_steps() => Some(Position::BeforePath),
        _ => None,
    };
    match kept {
        Some(end) => Some([&base[..end], link].concat()),
        None => parse(Some(base), link, encoding),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn links_resolve_as_the_url_parser_has_it() {
        const PARTS: [&str; 12] = ["/", "/", "#", "?", ".", "..", "%2e", "%2E", "a", "Kite-1", "é", "C:"];
        let bases = ["https://me:pw@a.example:8/b/c?d#e", "http://a.example", "file:///C:/a", "data:text/html,a"];
        let mut random = fastrand::Rng::with_seed(1);
        for base in bases.map(|base| Url::parse(base).unwrap()) {
            for _ in 0..10_000 {
                let part = |_| match PARTS.get(random.usize(..PARTS.len() + 3)) {
                    Some(&part) => part.to_owned(),
                    None => random.char('\0'..='\x7f').to_string(),
                };
                let link: String = (0..5).map(part).collect();
                assert_eq!(join(&base, &link, None), base.join(&link).ok().map(String::from), "{link:?}");
            }
        }
    }

    #[test]
    fn absolute_addresses_are_spelled_as_the_url_parser_has_it() {
        const PARTS: [&str; 11] = ["/", "/", "#", "?", ".", "..", "%2e", "a", "Kite-1", "é", "/x"];
        let starts = [
            "https://a.example",
            "http://a.example:80",
            "HTTPS://A.example/",
            "https://0xff",
            "http://1.2",
            "https://long.example",
        ];
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..50_000 {
            let (start, count) = (starts[random.usize(..starts.len())], random.usize(..=4));
            let part = |_| match PARTS.get(random.usize(..PARTS.len() + 3)) {
                Some(&part) => part.to_owned(),
                None => random.char('!'..='\x7f').to_string(),
            };
            let url = start.to_owned() + &(0..count).map(part).collect::<String>();
            let expected = Url::parse(&url).ok().filter(|_| host(&url).is_some()).map_or(url.clone(), String::from);
            assert_eq!(normalized(&url, None).unwrap_or(url), expected);
        }
    }

    #[test]
    fn a_host_has_one_spelling() {
        let spellings = [
            (
                "xn--bcher-kva.example",
                vec!["bücher.example", "BÜCHER.example.", "b%C3%BCcher.example:80", "xn--bcher-kva.example"],
            ),
            ("127.0.0.1", vec!["127.0.0.1", "127.1", "2130706433"]),
            ("[2001:db8::1]", vec!["[2001:DB8:0:0::1]:8080"]),
        ];
        for (expected, written) in spellings {
            written.iter().for_each(|name| assert_eq!(host(&format!("https://{name}/a")).unwrap(), expected, "{name}"));
        }
        ["https://", "https://./", "https://a b/", "https://<host>/"]
            .iter()
            .for_each(|url| assert_eq!(host(url), None));
    }
}
