//! Tells a dump's format from its content.

use crate::{Fault, Format, plain};

/// The lines above a table that may be a caption.
const CAPTION_LINES: usize = 5;

/// Files that land in download folders, by their first bytes.
const SIGNATURES: [(&[u8], &str); 13] = [
    (b"\x89PNG", "a PNG image"),
    (b"\xff\xd8\xff", "a JPEG image"),
    (b"GIF87a", "a GIF image"),
    (b"GIF89a", "a GIF image"),
    (b"RIFF", "a WebP image or another media file"),
    (b"%PDF-", "a PDF document"),
    (b"PAR1", "a Parquet file"),
    (b"\x7fELF", "a program"),
    (b"SQLite format 3", "an SQLite database"),
    (b"\xfd7zXZ", "an xz archive (gzip, zstd, zip and tar are read)"),
    (b"BZh91AY", "a bzip2 archive (gzip, zstd, zip and tar are read)"),
    (b"7z\xbc\xaf", "a 7z archive (gzip, zstd, zip and tar are read)"),
    (b"Rar!\x1a", "a RAR archive (gzip, zstd, zip and tar are read)"),
];

/// Tags of which an HTML page has at least one near its start.
const HTML_TAGS: [&str; 12] =
    ["!doctype html", "html", "head", "body", "meta", "title", "a", "div", "p", "h1", "base", "script"];

pub(crate) fn reject_known_binary(bytes: &[u8]) -> Result<(), Fault> {
    match SIGNATURES.iter().find(|(signature, _)| bytes.starts_with(signature)) {
        Some((_, what)) => Err(Fault::binary(what)),
        None => Ok(()),
    }
}

fn without_bom_and_space(bytes: &[u8]) -> &[u8] {
    bytes.strip_prefix(b"\xef\xbb\xbf").unwrap_or(bytes).trim_ascii_start()
}

/// Whether bytes that start like this are JSON dumps: objects, or an array of them.
pub fn is_json(head: &[u8]) -> bool {
    match without_bom_and_space(head) {
        [b'{', rest @ ..] => matches!(rest.trim_ascii_start().first(), None | Some(b'"' | b'}')),
        [b'[', rest @ ..] => matches!(rest.trim_ascii_start().first(), None | Some(b'{' | b']')),
        _ => false,
    }
}

/// Whether bytes in an encoding that extends ASCII are HTML.
pub(crate) fn is_html(bytes: &[u8]) -> bool {
    let bytes = without_bom_and_space(bytes);
    let opens = |at: usize, tag: &str| {
        let name = bytes.get(at + 1..at + 1 + tag.len());
        let ends = bytes.get(at + 1 + tag.len()).is_none_or(|&byte| byte <= b' ' || byte == b'>');
        ends && name.is_some_and(|name| name.eq_ignore_ascii_case(tag.as_bytes()))
    };
    match bytes.first() {
        Some(b'<') => {
            let mut tags = memchr::memchr_iter(b'<', bytes).take(64);
            let is_other_xml = |at| ["svg", "rss", "feed"].iter().any(|tag| opens(at, tag));
            let is_page = |at| HTML_TAGS.iter().any(|tag| opens(at, tag));
            tags.find(|&at| is_other_xml(at) || is_page(at)).is_some_and(is_page)
        }
        // A server's warning may precede the page, but a dump may also quote a tag.
        Some(b'|') | None => false,
        Some(_) => memchr::memchr_iter(b'<', &bytes[..bytes.len().min(1024)])
            .any(|at| bytes[at - 1] == b'\n' && HTML_TAGS[..2].iter().any(|tag| opens(at, tag))),
    }
}

/// The format of decoded, trimmed text that is not HTML.
pub(crate) fn text_format(text: &str) -> Result<Format, Fault> {
    if text.starts_with('|') {
        Ok(Format::Table)
    } else if is_json(text.as_bytes()) {
        Ok(Format::Json)
    } else if plain::is_plain(text) {
        Ok(Format::Plain)
    } else if text
        .lines()
        .filter(|line| !line.trim().is_empty())
        .take(CAPTION_LINES + 1)
        .any(|line| line.starts_with('|'))
    {
        Ok(Format::Table)
    } else {
        Err(Fault::unknown_format())
    }
}
