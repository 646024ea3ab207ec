//! Header lines, as HTTP, WARC and MIME all write them.

use std::io::{self, BufRead, Read};

use pagelake_parse::Markup;

pub(super) const LONGEST_HEADER: u64 = 256 << 10;

pub(super) struct Headers(Vec<(String, String)>);

impl Headers {
    /// The headers that `bytes` start with, and the length up to the end of the blank line after them.
    pub(super) fn parse(bytes: &[u8]) -> (Self, usize) {
        let (mut fields, mut length) = (Vec::<(String, String)>::new(), 0);
        for line in bytes.split_inclusive(|&byte| byte == b'\n') {
            length += line.len();
            let line = String::from_utf8_lossy(line);
            match (fields.last_mut(), line.split_once(':')) {
                _ if line.trim().is_empty() => break,
                // A folded value goes on in an indented line.
                (Some((name, value)), _) if line.starts_with([' ', '\t']) => {
                    value.extend([fold_of(name, line.trim()), line.trim()]);
                }
                (_, Some((name, value))) => fields.push((name.trim().to_owned(), value.trim().to_owned())),
                (_, None) => {}
            }
        }
        (Self(fields), length)
    }

    /// Reads up to a blank line. `lines` is scratch space.
    pub(super) fn read(input: &mut dyn BufRead, lines: &mut Vec<u8>) -> io::Result<Self> {
        lines.clear();
        let mut input = input.take(LONGEST_HEADER);
        loop {
            let start = lines.len();
            if input.read_until(b'\n', lines)? == 0 && input.limit() > 0 {
                return Err(io::ErrorKind::UnexpectedEof.into());
            }
            if lines[start..].trim_ascii().is_empty() {
                return Ok(Self::parse(lines).0);
            }
        }
    }

    pub(super) fn iter(&self) -> impl Iterator<Item = (&str, &str)> {
        self.0.iter().map(|(name, value)| (&**name, &**value))
    }

    pub(super) fn all(&self, name: &str) -> impl Iterator<Item = &str> {
        self.0.iter().filter(move |(found, _)| found.eq_ignore_ascii_case(name)).map(|(_, value)| value.trim())
    }

    /// Of two headers with one name, browsers take the last.
    pub(super) fn get(&self, name: &str) -> Option<&str> {
        self.all(name).last()
    }
}

/// What stands for the line break before `rest` in a folded header. An address is folded at any character, so the
/// break is no part of it; but encoded words such as `=?utf-8?Q?...?=` must stay apart.
fn fold_of(name: &str, rest: &str) -> &'static str {
    const ADDRESSES: [&str; 3] = ["content-location", "snapshot-content-location", "warc-target-uri"];
    let is_address = ADDRESSES.iter().any(|address| name.eq_ignore_ascii_case(address));
    if is_address && !(rest.starts_with("=?") && rest.ends_with("?=")) { "" } else { " " }
}

/// The syntax that a `Content-Type` names, if it is a page's.
pub(crate) fn markup_of(content_type: &str) -> Option<Markup> {
    match &*content_type.trim_start().split([';', ',', ' ']).next()?.to_ascii_lowercase() {
        "text/html" => Some(Markup::Html),
        "application/xhtml+xml" => Some(Markup::Xhtml),
        _ => None,
    }
}

pub(crate) fn charset_of(content_type: &str) -> Option<String> {
    mailparse::parse_content_type(content_type).params.remove("charset")
}
