//! Between a file's path and its name in the lake.

use std::borrow::Cow;
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::{Path, PathBuf};

use crate::containers::as_text;

/// A path as `pages.source` has it. Bytes that are not UTF-8 become `\xNN`, so that such names
/// stay distinct.
pub fn source_name(path: &Path) -> Cow<'_, str> {
    as_text(path.as_os_str().as_bytes())
}

/// The path that [`source_name`] gave this name. A file with a literal `\xNN` in its name wins.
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
pub(super) fn is_named_like_log(path: &Path) -> bool {
    [".jsonl", ".ndjson", ".jl", ".warc", ".warc.gz"]
        .iter()
        .any(|end| path.as_os_str().as_bytes().ends_with(end.as_bytes()))
}
