//! What a site's robots.txt allows, as RFC 9309 has it.

use std::fmt::Write;
use std::time::Duration;

use reqwest::StatusCode;
use url::{Position, Url};

use super::error::FetchError;

/// How much of a robots.txt is read. The standard asks for at least this much.
pub(super) const MOST_BYTES: usize = 500 << 10;
const AGENT: &str = "pagelake";

pub(super) enum Robots {
    /// The site may have rules that we cannot know, which allows nothing.
    Unreadable(String),
    Rules(Rules),
}

/// The lines of all groups for one user agent.
#[derive(Default)]
pub(super) struct Rules {
    /// Each pattern, and whether it allows.
    patterns: Vec<(String, bool)>,
    delay: Duration,
}

impl Robots {
    pub(super) fn new(status: StatusCode, body: &[u8]) -> Self {
        if status.is_server_error() || status == StatusCode::TOO_MANY_REQUESTS {
            Self::Unreadable(FetchError::Status(status).to_string())
        } else {
            Self::Rules(if status.is_success() { Rules::parse(body) } else { Rules::default() })
        }
    }

    pub(super) fn check(&self, url: &Url) -> Result<(), FetchError> {
        match self {
            Self::Unreadable(cause) => Err(FetchError::NoRobots(cause.clone())),
            Self::Rules(rules) if !rules.allow(url) => {
                Err(FetchError::Disallowed(url[Position::BeforePath..Position::AfterQuery].to_owned()))
            }
            Self::Rules(_) => Ok(()),
        }
    }

    /// Its `Crawl-delay`.
    pub(super) fn delay(&self) -> Duration {
        if let Self::Rules(rules) = self { rules.delay } else { Duration::ZERO }
    }
}

impl Rules {
    /// The rules of the groups that name us or, if none does, of those for `*`.
    fn parse(body: &[u8]) -> Self {
        const DAY: f32 = 86_400.0;
        // For us, and for `*`.
        let (mut rules, mut applies): ([Option<Self>; 2], _) = (Default::default(), [false; 2]);
        let mut has_rules = false;
        for line in body.strip_prefix(b"\xef\xbb\xbf").unwrap_or(body).split(|byte| b"\r\n".contains(byte)) {
            let mut parts = line.split(|&byte| byte == b'#').next().unwrap_or(line).splitn(2, |&byte| byte == b':');
            let (Some(key), Some(value)) = (parts.next(), parts.next().map(<[u8]>::trim_ascii)) else { continue };
            let key = key.trim_ascii().to_ascii_lowercase();
            if key == b"user-agent" {
                let name = value.split(|&byte| !(byte.is_ascii_alphabetic() || b"-_".contains(&byte))).next();
                let is_named = [name.is_some_and(|name| name.eq_ignore_ascii_case(AGENT.as_bytes())), value == b"*"];
                applies = [0, 1].map(|at| is_named[at] || (applies[at] && !has_rules));
            }
            has_rules = matches!(&*key, b"allow" | b"disallow") || (has_rules && key != b"user-agent");
            for (rules, _) in rules.iter_mut().zip(applies).filter(|&(_, applies)| applies) {
                let rules = rules.get_or_insert_default();
                match &*key {
                    b"allow" | b"disallow" if !value.is_empty() => {
                        rules.patterns.push((spelled(value, true, Query::Decoded), key == b"allow"))
                    }
                    b"crawl-delay" => {
                        let seconds = String::from_utf8_lossy(value).parse().unwrap_or(0_f32).clamp(0.0, DAY);
                        rules.delay = Duration::try_from_secs_f32(seconds).unwrap_or_default();
                    }
                    _ => {}
                }
            }
        }
        rules.into_iter().flatten().next().unwrap_or_default()
    }

    /// The longest pattern that matches decides, and `Allow` wins a tie.
    fn allow(&self, url: &Url) -> bool {
        let path = url[Position::BeforePath..Position::AfterQuery].as_bytes();
        // After a `*`, a pattern may stand in the query without a `?` to show it, so both spellings are tried.
        let paths = [Query::Decoded, Query::Encoded].map(|query| spelled(path, false, query));
        let matching = self.patterns.iter().filter(|(pattern, _)| paths.iter().any(|path| matches(pattern, path)));
        paths[0] == "/robots.txt"
            || matching.map(|(pattern, allows)| (pattern.len(), *allows)).max().is_none_or(|(_, allows)| allows)
    }
}

/// How to spell a `/` or a `?` in a query, where neither is a delimiter and so each equals its escape.
#[derive(Clone, Copy, PartialEq)]
enum Query {
    Decoded,
    Encoded,
}

/// A path or a pattern in the spelling in which they are compared: `%7E` is `~`, `%3A` is `:` and `é` is `%C3%A9`.
/// Before the query, `%2F` and `%3F` stay apart from `/` and `?`. `*` and a last `$` are special only in a pattern.
fn spelled(text: &[u8], is_pattern: bool, query: Query) -> String {
    let (mut spelled, mut rest, mut is_in_query) = (String::new(), text, false);
    while let [first, after @ ..] = rest {
        let digit = |at: usize| char::from(*after.get(at)?).to_digit(16);
        let escaped = digit(0).zip(digit(1)).filter(|_| *first == b'%').map(|(high, low)| (high * 16 + low) as u8);
        rest = if escaped.is_some() { &after[2..] } else { after };
        let byte = escaped.unwrap_or(*first);
        let is_plain = match byte {
            b'/' | b'?' if is_in_query => query == Query::Decoded,
            b'/' | b'?' => escaped.is_none(),
            b'*' => is_pattern && escaped.is_none(),
            b'$' => is_pattern && escaped.is_none() && rest.is_empty(),
            _ => byte.is_ascii_alphanumeric() || b"-._~:[]@!&()+,;=".contains(&byte),
        };
        is_in_query |= *first == b'?';
        if is_plain {
            spelled.push(char::from(byte));
        } else {
            let _ = write!(spelled, "%{byte:02X}");
        }
    }
    spelled
}

fn matches(pattern: &str, path: &str) -> bool {
    let (pattern, is_anchored) = pattern.strip_suffix('$').map_or((pattern, false), |pattern| (pattern, true));
    let mut pieces = pattern.split('*');
    let Some(rest) = path.strip_prefix(pieces.next().unwrap_or_default()) else { return false };
    let last = if is_anchored { pieces.next_back() } else { None };
    let rest = pieces.try_fold(rest, |rest, piece| Some(rest.split_once(piece)?.1));
    rest.is_some_and(|rest| !is_anchored || last.map_or(rest.is_empty(), |last| rest.ends_with(last)))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn allows(rules: &str, path: &str) -> bool {
        Rules::parse(rules.as_bytes()).allow(&Url::parse(&format!("https://example.com{path}")).unwrap())
    }

    #[test]
    fn a_pattern_matches_a_path_however_either_is_spelled() {
        for (pattern, refused, allowed) in [
            ("/th%c3%a9", "/thé", "/the"),
            ("/thé", "/th%C3%A9s", "/th"),
            ("/~heron", "/%7eheron", "/heron"),
            ("/%68eron", "/heron", "/Heron"),
            ("/a%2Fb", "/a%2fb", "/a/b"),
            ("/*.pdf$", "/a/b.pdf#page=2", "/b.pdf?x"),
            ("/a$", "/a", "/ab"),
            ("/a*b*c", "/a-c-b-c-d", "/a-c-b"),
            ("/%2A%24", "/*$", "/x"),
            ("/*?q=", "/find?q=1", "/find"),
            ("/a?b=https://c", "/a?b=https%3A%2F%2Fc", "/a%3Fb=https://c"),
            ("/a?b=https%3a%2f%2fc", "/a?b=https://c", "/a?b=https:c"),
            ("/a?b=https://c?d=e", "/a?b=https%3A//c%3Fd%3De", "/a?b=https://c"),
            ("/*https://c", "/a?b=https%3A%2F%2Fc", "/a?b=http://c"),
            ("/*%2F%2Fc", "/a?b=//c", "/a//c"),
            ("/wiki/Talk:", "/wiki/Talk%3ATides", "/wiki/Talk"),
            ("/%40heron", "/@heron", "/heron"),
            ("/", "/a", "/robots.txt"),
        ] {
            let rules = format!("User-agent: *\nDisallow: {pattern} # why");
            assert_eq!((allows(&rules, refused), allows(&rules, allowed)), (false, true), "{pattern}");
        }
    }

    #[test]
    fn our_groups_are_merged_and_the_longest_pattern_decides() {
        for (rules, is_allowed) in [
            ("User-agent: *\nDisallow: /tides\n\nUser-agent: *\nDisallow:", false),
            ("\u{feff}user-agent: PageLake/1.0\rUser-agent: other\r\rDisallow: /t", false),
            ("User-agent: pagelake\nCrawl-delay: 1\nUser-agent: other\nDisallow: /t", false),
            ("User-agent: pagelake\nDisallow:\nUser-agent: *\nDisallow: /", true),
            ("User-agent: pagelake-two\nDisallow: /", true),
            ("Disallow: /\nUser-agent: *", true),
            ("User-agent: *\nAllow: /t\nDisallow: /ti", false),
            ("User-agent: *\nDisallow: /ti\nAllow: /ti", true),
        ] {
            assert_eq!(allows(rules, "/tides"), is_allowed, "{rules}");
        }
    }
}
