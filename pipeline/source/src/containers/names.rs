//! The names of files and archive members: which to ignore, and how to write one as text.

use std::borrow::Cow;
use std::fmt::Write;

/// Whether a file or folder is hidden, or is a download that has not finished.
pub(crate) fn is_ignored(name: &[u8]) -> bool {
    let ends_with =
        |end: &str| name.len() >= end.len() && name[name.len() - end.len()..].eq_ignore_ascii_case(end.as_bytes());
    name.starts_with(b".") || [".part", ".tmp", ".crdownload"].into_iter().any(ends_with)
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
