//! Bytes to text.

use std::borrow::Cow;

use chardetng::{EncodingDetector, Iso2022JpDetection, Utf8Detection};
use encoding_rs::{Encoding, ISO_2022_JP, UTF_8, UTF_16BE, UTF_16LE, WINDOWS_1252};

use crate::{Code, Fault, sniff};

/// How far into a page a meta tag may name the charset. Browsers too look past the standard's 1024.
const META_WINDOW: usize = 16 << 10;
/// Detection is slow, and its guess no longer changes after this many bytes.
const DETECTION_WINDOW: usize = 256 << 10;

/// The text of `bytes` in UTF-8 if they are UTF-16, with a byte order mark or starting in ASCII.
pub fn utf16_as_utf8(bytes: &[u8]) -> Option<String> {
    let (encoding, body) = match bytes {
        [0xff, 0xfe, body @ ..] => (UTF_16LE, body),
        [0xfe, 0xff, body @ ..] => (UTF_16BE, body),
        [1..=127, 0, 1..=127, 0, 1..=127, 0, ..] => (UTF_16LE, bytes),
        [0, 1..=127, 0, 1..=127, 0, 1..=127, ..] => (UTF_16BE, bytes),
        _ => return None,
    };
    Some(encoding.decode_without_bom_handling(&body[..body.len() & !1]).0.into_owned())
}

/// Decodes a dump. `declared` is the charset that its envelope names.
///
/// Valid UTF-8 wins over any declaration: other encodings are not valid UTF-8 by chance, while
/// tools do re-save pages as UTF-8 and leave the old meta tag in.
pub(crate) fn decode<'a>(bytes: &'a [u8], declared: Option<&str>, is_html: bool) -> Result<Cow<'a, str>, Fault> {
    if let Some(text) = utf16_as_utf8(bytes) {
        return Ok(Cow::Owned(text));
    }
    if let Some(body) = bytes.strip_prefix(b"\xef\xbb\xbf") {
        return Ok(UTF_8.decode_without_bom_handling(body).0);
    }
    let is_html = is_html || sniff::is_html(bytes);
    let named = || {
        let in_envelope = declared.and_then(|label| Encoding::for_label_no_replacement(label.as_bytes()));
        // A page whose tags read as ASCII is not UTF-16, whatever it says.
        in_envelope.or_else(|| is_html.then(|| in_meta_tag(bytes))?).map(Encoding::output_encoding)
    };
    let encoding = match simdutf8::basic::from_utf8(bytes) {
        // ISO-2022-JP uses only ASCII bytes, so it would pass for UTF-8.
        Ok(_) if is_html && memchr::memchr(0x1b, bytes).is_some() && named() == Some(ISO_2022_JP) => ISO_2022_JP,
        Ok(text) => return Ok(Cow::Borrowed(text)),
        Err(_) if !is_html && memchr::memchr(0, bytes).is_some() => return Err(Fault::binary("binary data")),
        Err(_) => match named() {
            Some(encoding) => encoding,
            None if is_damaged_utf8(bytes) => UTF_8,
            None if is_html => detect(bytes),
            None => text_dump_encoding(bytes)?,
        },
    };
    Ok(encoding.decode_without_bom_handling(bytes).0)
}

fn in_meta_tag(bytes: &[u8]) -> Option<&'static Encoding> {
    let head = bytes[..bytes.len().min(META_WINDOW)].to_ascii_lowercase();
    memchr::memmem::find_iter(&head, b"<meta").find_map(|start| {
        let tag = head[start + 1..].split(|byte| b"<>".contains(byte)).next()?;
        let value = tag[memchr::memmem::find(tag, b"charset")? + 7..].trim_ascii_start().strip_prefix(b"=")?;
        let label = value.split(|byte| b"\"' ;/\t\r\n".contains(byte)).find(|label| !label.is_empty())?;
        Encoding::for_label_no_replacement(label)
    })
}

/// Whether `bytes` are UTF-8 but for a cut at the end or a few stray bytes.
fn is_damaged_utf8(bytes: &[u8]) -> bool {
    if std::str::from_utf8(bytes).is_err_and(|error| error.error_len().is_none()) {
        return true;
    }
    let (mut valid, mut invalid) = (0, 0);
    for chunk in bytes.utf8_chunks() {
        valid += chunk.valid().chars().filter(|c| !c.is_ascii()).count();
        invalid += chunk.invalid().len();
    }
    valid > 2 * invalid
}

fn detect(bytes: &[u8]) -> &'static Encoding {
    let start = Encoding::ascii_valid_up_to(bytes).saturating_sub(16);
    let end = bytes.len().min(start + DETECTION_WINDOW);
    let mut detector = EncodingDetector::new(Iso2022JpDetection::Deny);
    detector.feed(&bytes[start..end], end == bytes.len());
    detector.guess(None, Utf8Detection::Deny)
}

/// The encoding of a text dump that is not UTF-8. It names no charset, so one in the Latin script is
/// taken as Windows-1252, which Windows calls "ANSI", and any other is rejected.
fn text_dump_encoding(bytes: &[u8]) -> Result<&'static Encoding, Fault> {
    const LATIN: [&str; 6] =
        ["windows-1250", "windows-1252", "windows-1254", "windows-1257", "windows-1258", "ISO-8859-2"];
    let guess = detect(bytes).name();
    // Other scripts have runs of non-ASCII bytes, while Latin accents and punctuation stand alone.
    let has_runs = bytes.windows(4).any(|run| run.iter().all(|byte| !byte.is_ascii()));
    if LATIN.contains(&guess) || !has_runs {
        return Ok(WINDOWS_1252);
    }
    let valid = &bytes[..Encoding::utf8_valid_up_to(bytes)];
    let message = format!("the text is neither UTF-8, UTF-16 nor Windows-1252 (it may be {guess}); save it as UTF-8");
    Err(Fault::new(Code::UnknownEncoding, message).at_line(1 + memchr::memchr_iter(b'\n', valid).count()))
}
