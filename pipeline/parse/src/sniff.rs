//! Tells a dump's format from its content.

use memchr::memmem;

use crate::{Code, Fault, Format, plain};

/// The lines above a table that may be a caption.
const CAPTION_LINES: usize = 5;
/// How far to search for the start of a page, which a server's warnings may precede.
const HTML_WINDOW: usize = 64 << 10;

/// The magic bytes of media files.
const MEDIA: [(&[u8], &str); 13] = [
    (b"\x89PNG", "a PNG image"),
    (b"\xff\xd8\xff", "a JPEG image"),
    (b"GIF87a", "a GIF image"),
    (b"GIF89a", "a GIF image"),
    (b"\0\0\x01\0", "an icon"),
    (b"RIFF", "a WebP image or another media file"),
    (b"\x1a\x45\xdf\xa3", "a WebM video"),
    (b"OggS\0", "an Ogg recording"),
    (b"ID3\x03", "an MP3 recording"),
    (b"wOFF", "a font"),
    (b"wOF2", "a font"),
    (b"\0asm", "a WebAssembly module"),
    (b"%PDF-", "a PDF document"),
];

const REPACK: &str = "unpack it, or pack it with gzip, zstd, zip or tar";
const MOVE: &str = "move it out of the folder";

/// Other formats that land in download folders and are not read: first bytes, name, and what to do.
const UNREAD: [(&[u8], &str, &str); 12] = [
    (b"PAR1", "a Parquet file", MOVE),
    (b"\x7fELF", "a program", MOVE),
    (b"SQLite format 3", "an SQLite database", MOVE),
    (b"\xfd7zXZ", "an xz archive", REPACK),
    (b"\x04\x22\x4d\x18", "an LZ4 archive", REPACK),
    (b"\x1f\x9d", "a .Z archive", REPACK),
    (b"7z\xbc\xaf", "a 7z archive", REPACK),
    (b"Rar!\x1a", "a RAR archive", REPACK),
    (b"ZIM\x04", "a ZIM archive", "extract its pages with zimdump"),
    (b"ITSF\x03", "a CHM help file", "extract its pages"),
    (b" CDX ", "a CDX index", "load the WARC files that it lists"),
    (b"bplist00", "a Safari web archive or another Apple property list", "save the page as \"Page Source\""),
];

/// Tags of which an HTML page has at least one near its start. The first two can only start a page.
const HTML_TAGS: [&str; 19] = [
    "!doctype html",
    "html",
    "head",
    "body",
    "meta",
    "title",
    "a",
    "div",
    "p",
    "h1",
    "base",
    "script",
    "table",
    "ul",
    "h2",
    "span",
    "img",
    "form",
    "frameset",
];
/// The root elements of pictures, feeds and site maps.
const XML_ASSETS: [&str; 7] = ["svg", "rss", "feed", "rdf:rdf", "urlset", "sitemapindex", "opensearchdescription"];

fn media(head: &[u8]) -> Option<&'static str> {
    let is_iso_media = head.first() == Some(&0) && head.get(4..8) == Some(b"ftyp");
    let listed = MEDIA.iter().find(|(signature, _)| head.starts_with(signature));
    listed.map(|&(_, what)| what).or(is_iso_media.then_some("an MP4 video or an AVIF image"))
}

/// Fails if `head`, the start of a file, shows a known but unsupported format.
pub fn reject_known_format(head: &[u8]) -> Result<(), Fault> {
    let start = &head[..head.len().min(512)];
    let mentions = |text: &str| start.starts_with(b"<") && memmem::find(start, text.as_bytes()).is_some();
    let (what, remedy) = match UNREAD.iter().find(|(signature, ..)| head.starts_with(signature)) {
        Some(&(_, what, remedy)) => (what, remedy),
        None if head.starts_with(b"BZh") && head.get(4..7) == Some(b"1AY") => ("a bzip2 archive", REPACK),
        None if mentions("<key>WebMainResource</key>") => ("a Safari web archive", "save the page as \"Page Source\""),
        None if mentions(" data-sfz>") => {
            ("SingleFile's self-extracting zip", "save the page in SingleFile's HTML format")
        }
        None => return media(head).map_or(Ok(()), |what| Err(Fault::binary(what))),
    };
    Err(Fault::new(Code::Binary, format!("this is {what}, which pagelake does not read; {remedy}")))
}

/// Whether `head` is the start of an image, a font, a feed or a similar asset.
pub fn is_asset(head: &[u8]) -> bool {
    media(head).is_some() || first_known_tag(head).is_some_and(|tag| XML_ASSETS.contains(&tag))
}

/// Whether `head` can only be the start of a dump. This overrides a file name such as `page.css`.
pub fn is_surely_dump(head: &[u8]) -> bool {
    let text = String::from_utf8_lossy(head);
    let has_any = |marks: &[&str]| marks.iter().any(|mark| text.contains(mark));
    match format(&text) {
        // A doctype or `<html>` distinguishes a page from a fragment.
        Some(Format::Html) => first_known_tag(head).is_some_and(|tag| HTML_TAGS[..2].contains(&tag)),
        Some(Format::Json) => {
            let has_page = has_any(&["\"<!DOCTYPE", "\"<!doctype", "\"<html"]);
            // A site's search index has addresses and titles too.
            let has_field = has_any(&["\"captured_at\"", "\"html\":", "\"rawHtml\":"]);
            let has_list = has_any(&["\"meta\": [", "\"meta\":[", "\"links\": [", "\"links\":["]);
            has_page || (has_any(&["\"url\""]) && (has_field || has_list))
        }
        Some(Format::Table) => has_any(&["| og:", "| viewport |", "| description |", "| Skip to ", "| http"]),
        Some(Format::Plain) => true,
        None => false,
    }
}

/// Whether `head` is not text in any ASCII-compatible encoding. About 10% of compressed bytes are control characters.
pub fn is_binary(head: &[u8]) -> bool {
    let start = &head[..head.len().min(1024)];
    let controls = start.iter().filter(|&&byte| matches!(byte, 0..=8 | 0x0e..=0x1a | 0x1c..=0x1f)).count();
    controls * 40 > start.len()
}

fn without_bom_and_space(bytes: &[u8]) -> &[u8] {
    bytes.strip_prefix(b"\xef\xbb\xbf").unwrap_or(bytes).trim_ascii_start()
}

/// Whether `head` is the start of JSON dumps: objects, or an array of them.
pub fn is_json(head: &[u8]) -> bool {
    match without_bom_and_space(head) {
        [b'{', rest @ ..] => matches!(rest.trim_ascii_start().first(), None | Some(b'"' | b'}')),
        [b'[', rest @ ..] => matches!(rest.trim_ascii_start().first(), None | Some(b'{' | b']')),
        _ => false,
    }
}

/// The first of `tags` near the start of `bytes`, and its offset.
fn first_tag(bytes: &[u8], tags: impl Iterator<Item = &'static str> + Clone) -> Option<(&'static str, usize)> {
    memchr::memchr_iter(b'<', &bytes[..bytes.len().min(HTML_WINDOW)]).find_map(|at| {
        let tag = tags.clone().find(|tag| {
            let name = bytes.get(at + 1..at + 1 + tag.len());
            let ends = bytes.get(at + 1 + tag.len()).is_none_or(|&byte| byte <= b' ' || byte == b'>');
            ends && name.is_some_and(|name| name.eq_ignore_ascii_case(tag.as_bytes()))
        });
        Some((tag?, at))
    })
}

/// If `bytes` start with a tag: the first tag that distinguishes HTML from other XML.
fn first_known_tag(bytes: &[u8]) -> Option<&'static str> {
    let bytes = without_bom_and_space(bytes);
    first_tag(bytes.starts_with(b"<").then_some(bytes)?, HTML_TAGS.into_iter().chain(XML_ASSETS)).map(|(tag, _)| tag)
}

/// Whether bytes in an encoding that extends ASCII are HTML from their start.
pub(crate) fn starts_as_html(bytes: &[u8]) -> bool {
    first_known_tag(bytes).is_some_and(|tag| HTML_TAGS.contains(&tag))
}

/// Whether `bytes` are HTML, from their start or after a server's warnings.
pub fn has_html(bytes: &[u8]) -> bool {
    // Source code, CSV, JSON and Markdown can quote a page without being one.
    let starts_page = |(tag, at): (&str, usize)| {
        let line = bytes[..at].rsplit(|&byte| byte == b'\n').next().unwrap_or_default().trim_ascii();
        let is_unquoted_doctype = tag == HTML_TAGS[0] && !line.iter().any(|byte| b"\"'`".contains(byte));
        (line.is_empty() || line.ends_with(b">") || is_unquoted_doctype) && memmem::find(&bytes[..at], b"```").is_none()
    };
    starts_as_html(bytes)
        || (!is_asset(bytes) && first_tag(bytes, HTML_TAGS[..2].iter().copied()).is_some_and(starts_page))
}

/// The format of decoded text. A text dump may quote a tag, so it is looked for before HTML
/// that other text precedes.
pub(crate) fn format(text: &str) -> Option<Format> {
    let text = text.trim_start_matches(|c: char| c.is_whitespace() || c == '\u{feff}');
    let lines = text.lines().filter(|line| !line.trim().is_empty());
    if text.starts_with('|') {
        Some(Format::Table)
    } else if starts_as_html(text.as_bytes()) {
        Some(Format::Html)
    } else if is_json(text.as_bytes()) {
        Some(Format::Json)
    } else if plain::is_plain(text) {
        Some(Format::Plain)
    } else if lines.take(CAPTION_LINES + 1).any(|line| line.starts_with('|')) {
        Some(Format::Table)
    } else {
        has_html(text.as_bytes()).then_some(Format::Html)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn text_may_precede_a_page_and_a_text_dump_may_quote_one() {
        let page = "<!DOCTYPE html><title>T</title>";
        for before in ["Warning: no tide. ".repeat(200), "<br />\n<b>Notice</b>: no tide".repeat(200), "1f4a\n".into()]
        {
            assert_eq!(format(&format!("{before}{page}")), Some(Format::Html));
        }
        assert_eq!(format(&format!("Title: T\nDescription: see\n{page}\n\nDomain: x")), Some(Format::Plain));
        for quoting in ["url,html\n/a,\"{}\"", "PAGE = '{}'", "Like this:\n```\n{}\n```", "log\n{\"html\": \"{}\"}"] {
            assert_eq!(format(&quoting.replace("{}", "<!doctype html>\n<html>")), None, "{quoting}");
        }
        assert_eq!(format("Pages start with <html> tags."), None);
        assert_eq!(format(&format!("<rss><item>{page}</item></rss>")), None);
    }
}
