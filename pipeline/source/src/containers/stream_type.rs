//! Tells a stream's type from its first bytes.

use memchr::memmem;
use pagelake_parse::{is_binary, is_json};

use super::headers::{Headers, markup_of};
use super::{gzip, httrack, zstd};

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum StreamType {
    Gzip,
    Zstd,
    Zip,
    Tar,
    Warc,
    Arc,
    Mhtml,
    /// One JSON dump or many, or a HAR file.
    Json,
    /// None of those. The parser finds its format.
    Dump,
}

impl StreamType {
    /// The `extension` of the stream's name counts only for a container whose first bytes are damaged.
    pub(super) fn of(head: &[u8], extension: &str) -> Self {
        let has_later = |magic: &[u8]| is_binary(head) && memmem::find(head, magic).is_some();
        let text = head.strip_prefix(b"\xef\xbb\xbf").unwrap_or(head).trim_ascii_start();
        match head {
            [0x1f, 0x8b, ..] => Self::Gzip,
            // A skippable frame may come first.
            [0x50..=0x5f, 0x2a, 0x4d, 0x18, ..] => Self::Zstd,
            _ if head.starts_with(zstd::MAGIC) => Self::Zstd,
            [b'P', b'K', 3, 4, ..] | [b'P', b'K', 5, 6, ..] => Self::Zip,
            _ if matches!(head.get(257..263), Some(b"ustar\0" | b"ustar ")) && head[..257].contains(&0) => Self::Tar,
            _ if matches!(extension, "jsonl" | "ndjson" | "jl") && memmem::find(head, b"\n{\"").is_some() => Self::Json,
            _ if matches!(text, [b'|' | b'<', b' '..=b'~', ..]) && !matches!(extension, "zip" | "wacz") => Self::Dump,
            _ if head.trim_ascii_start().starts_with(b"WARC/") => Self::Warc,
            _ if head.starts_with(b"filedesc://") => Self::Arc,
            _ if extension == "gz" && has_later(gzip::MAGIC) => Self::Gzip,
            _ if matches!(extension, "zip" | "wacz") && has_later(b"PK") => Self::Zip,
            _ if is_json(head) || is_mostly_json_lines(head) => Self::Json,
            _ if is_mhtml(head) => Self::Mhtml,
            _ => Self::Dump,
        }
    }

    /// Whether these few bytes are enough to tell that records follow, or something compressed.
    pub(super) fn starts_with_records(start: &[u8]) -> bool {
        let ends_object = |line: &[u8]| line.trim_ascii_end().ends_with(b"}");
        [gzip::MAGIC, zstd::MAGIC, b"WARC/1.0\r", b"WARC/1.1\r"].iter().any(|magic| start.starts_with(magic))
            || (start.starts_with(b"{") && start.split(|&byte| byte == b'\n').any(ends_object) && is_json(start))
    }
}

/// Whether a file that starts with these bytes may have members that can be read before it is complete.
pub(crate) fn may_hold_records(head: &[u8], extension: &str) -> bool {
    !matches!(StreamType::of(head, extension), StreamType::Dump | StreamType::Mhtml | StreamType::Zip)
        || httrack::is_list(head)
}

/// JSON Lines may start with a line of a log, or with the end of a record.
fn is_mostly_json_lines(head: &[u8]) -> bool {
    let lines = head.split(|&byte| byte == b'\n').map(<[u8]>::trim_ascii).filter(|line| !line.is_empty());
    lines.skip(1).take(31).map(|line| if line.starts_with(b"{\"") { 1 } else { -1 }).sum::<i32>() > 0
}

/// MHTML starts as an e-mail does. Unlike one, it has parts that belong together, or HTML with an address.
fn is_mhtml(head: &[u8]) -> bool {
    let head = head.strip_prefix(b"\xef\xbb\xbf").unwrap_or(head);
    let name = head.iter().take_while(|byte| byte.is_ascii_alphabetic() || **byte == b'-').count();
    if name == 0 || head.get(name) != Some(&b':') {
        return false;
    }
    let (headers, _) = Headers::parse(head);
    headers.get("content-type").is_some_and(|content_type| {
        content_type.to_ascii_lowercase().starts_with("multipart/related")
            || (markup_of(content_type).is_some() && headers.get("content-location").is_some())
    })
}
