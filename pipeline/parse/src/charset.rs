//! Bytes to text, in the HTML standard's order: a byte order mark, the envelope, a meta tag, detection.

use std::borrow::Cow;

use chardetng::{EncodingDetector, Iso2022JpDetection, Utf8Detection};
use encoding_rs::{Encoding, UTF_8, UTF_16BE, UTF_16LE, WINDOWS_1252};

use crate::html::{encoding_named, stated_charset};
use crate::{Code, Fault, Format, sniff};

/// How far into a page to look for its meta tag, and to detect its charset. Detection is slow.
const WINDOW: usize = 256 << 10;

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
/// Unlike in a browser, valid UTF-8 wins over any declaration: other encodings are not valid UTF-8 by
/// chance, while tools do re-save pages as UTF-8 and leave the old meta tag in.
///
/// Also returns the encoding used, or `None` for pure ASCII, where the declared one still applies to URLs.
pub(crate) fn decode<'a>(
    bytes: &'a [u8],
    declared: Option<&str>,
    is_html: bool,
) -> Result<(Cow<'a, str>, Option<&'static Encoding>), Fault> {
    if let Some(text) = utf16_as_utf8(bytes) {
        return Ok((Cow::Owned(text), Some(UTF_8)));
    }
    let utf8 = simdutf8::basic::from_utf8(bytes).ok();
    // Escape codes may be ISO-2022-JP, which uses only ASCII bytes.
    if let Some(text) = utf8.filter(|text| !(memchr::memchr(0x1b, bytes).is_some() && text.is_ascii())) {
        return Ok((Cow::Borrowed(text), (!text.is_ascii()).then_some(UTF_8)));
    }
    if sniff::is_binary(bytes) && !sniff::has_html(bytes) {
        return Err(Fault::binary("binary data"));
    }
    let is_html = is_html || sniff::format(&String::from_utf8_lossy(bytes)) == Some(Format::Html);
    let encoding = match declared.and_then(encoding_named).or_else(|| is_html.then(|| in_page(bytes))?) {
        Some(encoding) => encoding,
        None if is_mostly_utf8(bytes) => UTF_8,
        None if is_html => detect(bytes),
        None => text_dump_encoding(bytes)?,
    };
    // This lets a byte order mark overrule `encoding`.
    let (text, used, _) = encoding.decode(bytes);
    Ok((text, Some(used)))
}

fn in_page(bytes: &[u8]) -> Option<&'static Encoding> {
    stated_charset(&WINDOWS_1252.decode_without_bom_handling(&bytes[..bytes.len().min(WINDOW)]).0)
}

/// Whether `bytes` are UTF-8 but for a few characters that were cut in two, as by a crawler that
/// shortens a description. Detection would garble all the others.
fn is_mostly_utf8(bytes: &[u8]) -> bool {
    // A file that is still being written may end inside a character.
    if !std::str::from_utf8(bytes).is_err_and(|error| error.error_len().is_some()) {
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
    let end = bytes.len().min(Encoding::ascii_valid_up_to(bytes) + WINDOW);
    let mut detector = EncodingDetector::new(Iso2022JpDetection::Deny);
    detector.feed(&bytes[..end], end == bytes.len());
    detector.guess(None, Utf8Detection::Deny)
}

/// A text dump names no charset. One that is not UTF-8 is Windows-1252, which Windows calls "ANSI",
/// or is rejected. Detection cannot tell Latin charsets apart by a few accents, only other scripts by their runs.
fn text_dump_encoding(bytes: &[u8]) -> Result<&'static Encoding, Fault> {
    const LATIN: [&str; 6] =
        ["windows-1250", "windows-1252", "windows-1254", "windows-1257", "windows-1258", "ISO-8859-2"];
    let has_runs = bytes.windows(4).any(|run| run.iter().all(|byte| !byte.is_ascii()));
    let guess = if has_runs { detect(bytes) } else { WINDOWS_1252 };
    if LATIN.contains(&guess.name()) {
        return Ok(WINDOWS_1252);
    }
    let valid = &bytes[..Encoding::utf8_valid_up_to(bytes)];
    let message =
        format!("the text is neither UTF-8, UTF-16 nor Windows-1252 (it may be {}); save it as UTF-8", guess.name());
    Err(Fault::new(Code::UnknownEncoding, message).at_line(1 + memchr::memchr_iter(b'\n', valid).count()))
}

#[cfg(test)]
mod tests {
    use super::*;

    /// "чай" in KOI8-R, and "ЮБК" in Windows-1251.
    const WORD: &[u8] = b"\xde\xc1\xca";

    fn word_after(head: &str, declared: Option<&str>) -> String {
        let bytes = [head.as_bytes(), b"<p>", WORD, b"</p>"].concat();
        decode(&bytes, declared, true).unwrap().0.split("<p>").last().unwrap().replace("</p>", "")
    }

    #[test]
    fn only_a_real_meta_tag_names_the_charset() {
        for decoy in [
            "<!-- <meta charset=koi8-r> -->",
            "<script>'<meta charset=koi8-r>'</script>",
            "<meta name=description content='text/html; charset=koi8-r'>",
            "<meta charset=no-such>",
            "<?xml version='1.0' encoding='koi8-r'?>",
        ] {
            assert_eq!(word_after(&format!("{decoy}<meta charset=windows-1251>"), None), "ЮБК", "{decoy}");
        }
        for real in
            ["<META content=\"text/html;Charset = 'koi8-r'\" http-equiv=Content-Type>", "<?xml encoding=\"koi8-r\"?>"]
        {
            assert_eq!(word_after(real, None), "чай", "{real}");
        }
    }

    #[test]
    fn a_mark_beats_the_envelope_which_beats_the_page() {
        assert_eq!(word_after("<meta charset=windows-1251>", Some("koi8-r")), "чай");
        assert!(word_after("\u{feff}", Some("koi8-r")).contains('\u{fffd}'));
        assert_eq!(decode(b"<p>\x1b$BCc\x1b(B", Some("iso-2022-jp"), true).unwrap().0, "<p>茶");
    }

    #[test]
    fn a_cut_character_spoils_only_itself() {
        assert_eq!(decode(b"| a | \xe2\x80", None, false).unwrap().0, "| a | \u{fffd}");
        assert_eq!(decode(b"| \xc3\xa9\xc3\xa9\xc3\xa9\xc3 | x |", None, false).unwrap().0, "| ééé\u{fffd} | x |");
    }
}
