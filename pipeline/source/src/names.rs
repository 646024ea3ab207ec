//! The names of inputs: which to leave alone, and how to write one as text.

use std::borrow::Cow;
use std::fmt::Write;
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::{Path, PathBuf};

/// Whether a file or folder is hidden, or is a download that has not finished.
pub(crate) fn is_ignored(name: &[u8]) -> bool {
    let ends_with =
        |end: &str| name.len() >= end.len() && name[name.len() - end.len()..].eq_ignore_ascii_case(end.as_bytes());
    name.starts_with(b".") || [".part", ".tmp", ".crdownload"].into_iter().any(ends_with)
}

/// A path as `pages.source` has it. Bytes that are not UTF-8 become `\xNN`, so that such names
/// stay distinct.
pub fn source_name(path: &Path) -> Cow<'_, str> {
    as_text(path.as_os_str().as_bytes())
}

/// The path that [`source_name`] gave this name. If a file has the very name, it is taken to be meant.
pub fn path_of(source: &str) -> PathBuf {
    if !source.contains("\\x") || Path::new(source).symlink_metadata().is_ok() {
        return source.into();
    }
    let mut parts = source.split("\\x");
    let mut bytes = Vec::from(parts.next().unwrap_or_default());
    for part in parts {
        match part.get(..2).and_then(|digits| u8::from_str_radix(digits, 16).ok()).filter(|byte| !byte.is_ascii()) {
            Some(byte) => bytes.extend([byte].into_iter().chain(part[2..].bytes())),
            None => bytes.extend("\\x".bytes().chain(part.bytes())),
        }
    }
    std::ffi::OsString::from_vec(bytes).into()
}

/// Whether a file is named like one to which a crawler appends records.
pub(crate) fn is_named_like_log(path: &Path) -> bool {
    [".jsonl", ".ndjson", ".jl", ".warc", ".warc.gz"]
        .iter()
        .any(|end| path.as_os_str().as_bytes().ends_with(end.as_bytes()))
}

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
