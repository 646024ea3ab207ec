//! Finds secrets by their syntax in URLs, attributes and scripts: `//user:password@`, `?PHPSESSID=...`,
//! `data-csrf="..."` and `"accessToken": "..."`, with any escaping.

use std::ops::Range;
use std::sync::LazyLock;

use aho_corasick::{AhoCorasick, Input, MatchKind};
use memchr::{memchr_iter, memmem};

use super::names::{SecretKind, has_credential, is_flag, is_random, kind_of, longest_run};

/// Every name that has a [`SecretKind`] contains one of these. The search is vectorised only if it is case-sensitive
/// and has at most a few dozen patterns.
const NAME_PARTS: &str = "oken OKEN once ONCE srf SRF sess Sess SESS sid Sid SID pass Pass PASS pwd Pwd PWD cret CRET \
    okie OKIE oriz ORIZ saml Saml SAML key Key KEY jwt Jwt JWT";
const MAX_NAME_LEN: usize = 96;
/// The ways to write a quote: as it is, in a string, in an attribute and in an address.
const QUOTES: [&str; 11] = ["\"", "'", "`", "\\\"", "\\'", "\\u0022", "&quot;", "&#34;", "&#39;", "&#039;", "%22"];

/// A secret in some text.
#[derive(Clone, Debug)]
pub(super) struct SecretMatch {
    /// Where the secret is.
    pub(super) value: Range<usize>,
    /// The part to remove. A password in an address takes the user's name and the `@` with it.
    pub(super) whole: Range<usize>,
    pub(super) kind: SecretKind,
}

/// The secrets in a page's HTML, in no order.
pub(super) fn in_html(html: &str) -> Vec<SecretMatch> {
    let mut matches = named_values(html);
    add_passwords(html, &mut matches);
    matches
}

/// The secrets in what may be an address, in no order. This runs for every link, and most have no query.
#[inline]
pub(super) fn in_address(url: &str) -> Vec<SecretMatch> {
    if memchr::memchr2(b'=', b'@', url.as_bytes()).is_none() {
        return Vec::new();
    }
    in_html(url)
}

static AT_SIGNS: LazyLock<[memmem::Finder<'_>; 3]> =
    LazyLock::new(|| ["%40", "&#64;", "&#x40;"].map(memmem::Finder::new));

fn add_passwords(text: &str, matches: &mut Vec<SecretMatch>) {
    let [escaped_at, references @ ..] = &*AT_SIGNS;
    let bytes = text.as_bytes();
    let mut signs: Vec<Range<usize>> = memchr_iter(b'@', bytes).map(|at| at..at + 1).collect();
    signs.extend(references.iter().flat_map(|it| it.find_iter(bytes).map(|at| at..at + it.needle().len())));
    signs.sort_by_key(|sign| sign.start);
    // Each search back stops where the one before began, so the time is linear.
    let (mut searched, mut start, mut colon) = (0, 0, None);
    for Range { start: at, end } in signs {
        let ends_authority = |&before: &usize| match bytes[before] {
            // The end of a script's string, as in `'https://host:'+port`.
            b'\'' => b"+,;) ".contains(&bytes[before + 1]),
            b'&' => after_quote(&text[before..]).is_some(),
            // The next parameter, after an address in a query.
            b'=' => bytes[searched..before].iter().rev().take(MAX_NAME_LEN).any(|&byte| byte == b'&'),
            byte => byte.is_ascii_whitespace() || b"/\\?#\"`<>".contains(&byte),
        };
        if let Some(before) = (searched..at).rfind(ends_authority) {
            (start, searched, colon) = (before + 1, before + 1, None);
        }
        colon = colon.or_else(|| (searched..at).find(|&colon| bytes[colon] == b':'));
        searched = at;
        let scheme = text[..start].strip_suffix("//").or_else(|| text[..start].strip_suffix("\\/\\/"));
        let is_address = scheme.is_some_and(|it| it.is_empty() || it.ends_with([':', '"', '\'', '=', '(']));
        if let Some(colon) = colon.filter(|_| is_address) {
            // A password may itself have an `@`.
            matches.pop_if(|last| last.whole.start == start);
            matches.push(SecretMatch { value: colon + 1..at, whole: start..end, kind: SecretKind::Password });
        }
    }
    // An address in the query of another.
    let mut searched = 0;
    for at in escaped_at.find_iter(bytes) {
        let is_escaped = |byte: &u8| byte.is_ascii_alphanumeric() || b"%-_.~!*".contains(byte);
        let from = at - bytes[searched..at].iter().rev().take_while(|byte| is_escaped(byte)).count();
        searched = at;
        let before = text[from..at].to_ascii_uppercase();
        let Some((scheme, userinfo)) = before.rsplit_once("%2F").filter(|(it, _)| it.ends_with("%2F")) else {
            continue;
        };
        if let Some(colon) = userinfo.find("%3A").filter(|_| !userinfo.contains("%3F")) {
            let start = from + scheme.len() + 3;
            let (value, whole) = (start + colon + 3..at, start..at + 3);
            matches.push(SecretMatch { value, whole, kind: SecretKind::Password });
        }
    }
}

fn named_values(text: &str) -> Vec<SecretMatch> {
    static PARTS: LazyLock<AhoCorasick> = LazyLock::new(|| {
        let mut builder = AhoCorasick::builder();
        builder.match_kind(MatchKind::LeftmostFirst).build(NAME_PARTS.split(' ')).expect("the patterns are few")
    });
    let is_of_name = |byte: &&u8| byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'-');
    let (mut matches, mut from) = (Vec::new(), 0);
    while let Some(part) = PARTS.find(Input::new(text).range(from..)) {
        let (before, after) = text.as_bytes().split_at(part.start());
        let start = part.start() - before.iter().rev().take(MAX_NAME_LEN).take_while(is_of_name).count();
        from = part.start() + after.iter().take_while(is_of_name).count();
        let name = &text[start..from];
        // Only the value of a secret's name is skipped: that of any other may hold more names.
        let Some(kind) = kind_of(name) else { continue };
        let Some((value, syntax)) = value_after(text, start..from) else { continue };
        let value = value..value + syntax.value_len(&text[value..]);
        from = value.end;
        let kind = judge(name, kind, &text[value.clone()], syntax);
        matches.extend(kind.map(|kind| SecretMatch { whole: value.clone(), value, kind }));
    }
    matches
}

/// How a name is given its value.
#[derive(Clone, Copy, PartialEq)]
enum Syntax {
    /// `?name=value`
    Query,
    /// `;name=value`, in a path.
    Path,
    /// `name%3Dvalue`, in an address within an address.
    Escaped,
    /// `name=value` anywhere else, as in an attribute without quotes.
    Bare,
    /// `name="value"` or `"name": "value"`.
    Quoted,
}

fn after_quote(text: &str) -> Option<&str> {
    QUOTES.iter().find_map(|quote| text.strip_prefix(quote))
}

/// Where the value of the name at `name` starts, if it is given one.
fn value_after(text: &str, name: Range<usize>) -> Option<(usize, Syntax)> {
    let (before, rest) = (&text[..name.start], &text[name.end..]);
    let offset = |value: &str| text.len() - value.len();
    let is_in_query =
        before.ends_with(['?', '&', '#', '[', '%', '\\']) || before.ends_with("&amp;") || before.ends_with("38;");
    let unbracketed = rest.strip_prefix(']').or_else(|| rest.strip_prefix("%5D")).unwrap_or(rest);
    if let Some(value) = unbracketed.strip_prefix("%3D").or_else(|| unbracketed.strip_prefix("%3d")) {
        return Some((offset(value), Syntax::Escaped));
    }
    if let Some(value) = unbracketed.strip_prefix('=') {
        let is_bare = !value.starts_with([' ', '=', '>']) && after_quote(value).is_none();
        match () {
            () if is_in_query => return Some((offset(value), Syntax::Query)),
            () if is_bare && before.ends_with(';') => return Some((offset(value), Syntax::Path)),
            () if is_bare => return Some((offset(value), Syntax::Bare)),
            () => {}
        }
    }
    let closed = after_quote(rest);
    let rest = closed.map_or(rest, |rest| rest.strip_prefix(']').unwrap_or(rest)).trim_ascii_start();
    // As in `setRequestHeader("X-CSRF-Token", "...")`.
    let is_argument = || closed.is_some() && before.strip_suffix(['"', '\'']).is_some_and(|it| it.ends_with('('));
    let rest = rest.strip_prefix([':', '=']).or_else(|| rest.strip_prefix(',').filter(|_| is_argument()))?;
    Some((offset(after_quote(rest.trim_ascii_start())?), Syntax::Quoted))
}

impl Syntax {
    /// The length of the value that `text` starts with.
    fn value_len(self, text: &str) -> usize {
        let ends = |&(at, c): &(usize, char)| match c {
            '"' | '\'' | '`' | '<' | '>' | '\n' => true,
            '\\' | '&' | '%' if after_quote(&text[at..]).is_some() => true,
            _ if self == Self::Quoted => false,
            '\\' => !text[at..].starts_with("\\/"),
            '%' => self == Self::Escaped && text[at..].starts_with("%26"),
            '/' => self == Self::Path,
            _ => c.is_whitespace() || matches!(c, '&' | '#' | ';' | '?' | '(' | ')' | '}'),
        };
        text.char_indices().find(ends).map_or(text.len(), |(at, _)| at)
    }
}

/// The kind of secret that a value is, if it is one. Scripts and addresses use such names for much else: labels,
/// flags, and the ids of a conference's sessions.
fn judge(name: &str, kind: SecretKind, value: &str, syntax: Syntax) -> Option<SecretKind> {
    // Skip the code between two concatenated strings, and escaped URLs.
    if value.trim_start().starts_with('+') && value.trim_end().ends_with('+') || value.contains(":\\/\\/") {
        return None;
    }
    let has_digit = |text: &str| text.contains(|c: char| c.is_ascii_digit());
    let is_secret = match kind {
        // Minified scripts write `a.csrfToken=someVariable`.
        _ if syntax == Syntax::Bare && !has_digit(value) => false,
        SecretKind::Password if matches!(syntax, Syntax::Query | Syntax::Escaped) => !is_flag(value),
        SecretKind::Password => {
            let is_label = !has_digit(value) && !value.contains(['-', '_', '!', '@']);
            value.len() >= 6 && !value.contains(char::is_whitespace) && (!is_label || is_random(value))
        }
        // Scripts also keep the names of cookies under such keys.
        SecretKind::Header if name.to_ascii_lowercase().ends_with("cookie") => {
            let mut values = value.split(';').map(|cookie| cookie.split_once('=').map_or(cookie, |(_, value)| value));
            values.any(|value| has_digit(value) && is_random(value))
        }
        SecretKind::Header => has_credential(value),
        SecretKind::Token | SecretKind::Session | SecretKind::Nonce | SecretKind::Unclear => is_random(value),
    };
    let is_jwt = value.starts_with("eyJ") && value.matches('.').count() == 2;
    let is_session = !name.to_ascii_lowercase().ends_with("token") && longest_run(value) >= 16;
    match kind {
        SecretKind::Unclear if is_jwt || is_session => is_secret.then_some(SecretKind::Token),
        // In an address, a plain `token` is as often the id of a product or a coin.
        SecretKind::Unclear if syntax != Syntax::Quoted => None,
        _ => is_secret.then_some(kind),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn found(text: &str) -> Vec<&str> {
        in_html(text).into_iter().map(|found| &text[found.whole]).collect()
    }

    #[test]
    fn a_value_is_found_in_every_syntax() {
        for text in [
            "/a?x=1&PHPSESSID=VALUE#top",
            "/a;jsessionid=VALUE/b",
            "'/a?x=1&amp;_wpnonce=VALUE&amp;y'",
            "/a?user%5Bpassword%5D=VALUE",
            "/a?next=%2Fb%3Faccess_token%3DVALUE%26c",
            r#""\/a?x\u0026csrf=VALUE\u0026y""#,
            "<i data-csrf=VALUE>",
            "<i data-x='{&quot;csrfToken&quot;:&quot;VALUE&quot;}'>",
            r#""{\"session_id\": \"VALUE\"}""#,
            "h['X-XSRF-TOKEN'] = 'VALUE';",
            "set('X-CSRF-Token', 'VALUE')",
        ] {
            assert_eq!(found(&text.replace("VALUE", "k1te2k1te3")), ["k1te2k1te3"], "{text}");
        }
    }

    #[test]
    fn a_password_goes_with_its_user() {
        for (text, userinfo) in [
            ("ftp://me:p@ss@host/a@b", "me:p@ss@"),
            ("src=//me:it's@host", "me:it's@"),
            (r"https:\/\/key:@host", "key:@"),
            ("https://me:a&b&#64;host", "me:a&b&#64;"),
            ("?to=http%3a%2f%2fme%3apw%40host", "me%3apw%40"),
        ] {
            assert_eq!(found(text), [userinfo]);
        }
    }

    #[test]
    fn what_only_resembles_a_secret_is_left() {
        for text in [
            "https://host:8080/@me?to=a:b@c mailto:me@host ssh://git@host",
            "?url=https://a.example&subject=Re:hi&to=a@b {a:`https://a.example`,b:`a@b`}",
            "{&quot;a&quot;:&quot;https://a.example&quot;,&quot;b&quot;:&quot;a@b&quot;}",
            "/a?session_id=4711&sid=columnists&reset_password=1&session=2026-spring-keynote",
            r#"password: "Passwort", a ? "password" : "text", "csrfUrl": "https:\/\/a.example\/b12345678""#,
            r#"document.cookie=encodeURIComponent(a); document.cookie="consent-v2="+b; editionCookie="PreferredEdition""#,
            r#"u = "?csrf="+window.settings1+"&"; v = "csrf="+window.settings1+"&"; ["csrf", "identifier1"]"#,
        ] {
            assert_eq!(found(text), [""; 0]);
        }
    }
}
