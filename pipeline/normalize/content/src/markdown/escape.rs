//! Writes a page's text, code and addresses so that a CommonMark parser reads them as nothing else.

use std::fmt::Write;
use std::ops::Range;

use pagelake_parse::byte_set;

/// Code that needs a longer fence is written as text, because each chunk of it would have to repeat the fence.
const MAX_BACKTICKS: usize = 32;

/// The bytes that `push_text` may have to escape.
static MAY_BE_MARKUP: [bool; 256] = byte_set(b"\\`*[]~|<:._&#>-+=)");

/// Appends a part of a trimmed line as text. The rest of the line is only looked at.
pub(super) fn push_text(out: &mut String, line: &str, part: Range<usize>) {
    let (bytes, mut copied) = (line.as_bytes(), part.start);
    for at in part.clone().filter(|&at| MAY_BE_MARKUP[usize::from(bytes[at])]) {
        let is_markup = match bytes[at] {
            b'\\' | b'`' | b'*' | b'[' | b']' | b'~' | b'|' => true,
            // An entity cannot lose its escape, as `\<` does if something before it takes the backslash.
            b'<' => {
                out.extend([&line[copied..at], "&lt;"]);
                copied = at + 1;
                false
            }
            // GitHub would make a link of a bare address, and take the escapes and markup after it into that link.
            b':' if bytes[at..].starts_with(b"://") => true,
            b'.' if bytes[..at].ends_with(b"www") => true,
            // `snake_case` needs no escape.
            b'_' => {
                let is_inner = at > part.start && at + 1 < part.end;
                !(is_inner && bytes[at - 1].is_ascii_alphanumeric() && bytes[at + 1].is_ascii_alphanumeric())
            }
            b'&' => starts_entity(&bytes[at..]),
            // At the end of a heading it would close the heading.
            b'#' if at + 1 == bytes.len() => at == 0 || matches!(bytes[at - 1], b' ' | b'#'),
            // These would start a heading, a list, a quote or a table.
            b'#' | b'>' | b'-' | b'+' | b'=' | b':' => at == 0,
            b'.' | b')' => is_list_number(&bytes[..at]) && matches!(bytes.get(at + 1), None | Some(b' ' | b'\t')),
            _ => false,
        };
        if is_markup {
            out.extend([&line[copied..at], "\\"]);
            copied = at;
        }
    }
    out.push_str(&line[copied..part.end]);
}

fn is_list_number(text: &[u8]) -> bool {
    (1..=9).contains(&text.len()) && text.iter().all(u8::is_ascii_digit)
}

fn starts_entity(text: &[u8]) -> bool {
    let name = text[1..].iter().take_while(|byte| byte.is_ascii_alphanumeric() || **byte == b'#').count();
    name > 0 && text.get(name + 1) == Some(&b';')
}

/// The backticks that can enclose this code: at least `least`, and more than any run in it.
pub(super) fn backticks_around(code: &str, least: usize) -> Option<String> {
    let longest = if code.contains('`') { code.split(|c| c != '`').map(str::len).max() } else { None };
    let count = least.max(longest.unwrap_or(0) + 1);
    (count <= MAX_BACKTICKS).then(|| "`".repeat(count))
}

/// Appends a code span. `code` is trimmed and has no line break.
pub(super) fn push_code(out: &mut String, code: &str, is_in_table: bool) {
    let Some(backticks) = backticks_around(code, 1) else { return push_text(out, code, 0..code.len()) };
    let padding = if code.contains('`') { " " } else { "" };
    out.extend([&backticks, padding]);
    if is_in_table {
        out.push_str(&code.replace('|', "\\|"));
    } else {
        out.push_str(code);
    }
    out.extend([padding, &backticks]);
}

/// Whether following an address can only open a document or a message. A relative address has no scheme.
pub(super) fn is_safe_address(address: &str) -> bool {
    match address.find([':', '/', '?', '#']).map(|at| address.split_at(at)) {
        Some((scheme, rest)) if rest.starts_with(':') => {
            ["https", "http", "mailto", "tel", "ftp"].iter().any(|safe| scheme.eq_ignore_ascii_case(safe))
        }
        _ => !address.is_empty(),
    }
}

/// Appends the `](address)` that ends a link or an image.
pub(super) fn push_destination(out: &mut String, address: &str) {
    out.push_str("](");
    let (bytes, mut copied) = (address.as_bytes(), 0);
    for (at, &byte) in bytes.iter().enumerate() {
        match byte {
            ..=b' ' | 0x7f | b'<' | b'>' | b'\\' | b'|' | b'`' => {
                let _ = write!(out, "{}%{byte:02X}", &address[copied..at]);
                copied = at + 1;
            }
            b'(' | b')' | b'&' if byte != b'&' || starts_entity(&bytes[at..]) => {
                out.extend([&address[copied..at], "\\"]);
                copied = at;
            }
            _ => {}
        }
    }
    out.extend([&address[copied..], ")"]);
}
