//! The names of files and archive members: which to ignore, and how to write one as text.

use std::borrow::Cow;
use std::fmt::Write;

/// The reason to skip a file or folder that is hidden, or is a download that has not finished.
pub(crate) fn reason_to_ignore(name: &[u8]) -> Option<&'static str> {
    let ends_with =
        |end: &str| name.len() >= end.len() && name[name.len() - end.len()..].eq_ignore_ascii_case(end.as_bytes());
    if name.starts_with(b".") {
        return Some("hidden");
    }
    [".part", ".tmp", ".crdownload"].into_iter().any(ends_with).then_some("named like an unfinished download")
}

/// The same for a path in an archive or a bucket, by the first of its parts that has one.
pub(crate) fn reason_to_ignore_member(path: &str) -> Option<&'static str> {
    path.split('/').filter(|&part| !matches!(part, "." | "..")).find_map(|part| reason_to_ignore(part.as_bytes()))
}

/// Bytes that are not UTF-8 become `\xNN`.
pub(crate) fn as_text(name: &[u8]) -> Cow<'_, str> {
    if let Ok(text) = std::str::from_utf8(name) {
        return Cow::Borrowed(text);
    }
    let mut text = String::new();
    for chunk in name.utf8_chunks() {
        text.push_str(chunk.valid());
        for byte in chunk.invalid() {
            let _ = write!(text, "\\x{byte:02x}");
        }
    }
    Cow::Owned(text)
}
