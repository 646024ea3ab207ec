//! Writes a page's text, code and addresses so that a CommonMark parser reads them as nothing else.

use std::fmt::Write;
use std::ops::Range;

/// Appends a part of a line as text. The rest of the line is only looked at.
pub(super) fn push_text(out: &mut String, line: &str, part: Range<usize>) {
    let (bytes, mut copied) = (line.as_bytes(), part.start);
    let block_marker = if part.start == 0 { block_marker(bytes) } else { None };
    for at in part.clone() {
        let is_markup = match bytes[at] {
            b'\\' | b'`' | b'*' | b'[' | b']' | b'<' | b'~' | b'|' => true,
            // `snake_case` needs no escape.
            b'_' => {
                let is_inner = at > part.start && at + 1 < part.end;
                !(is_inner && bytes[at - 1].is_ascii_alphanumeric() && bytes[at + 1].is_ascii_alphanumeric())
            }
            b'&' => starts_entity(&bytes[at..]),
            // At the end of a heading it would close the heading.
            b'#' if at + 1 == bytes.len() => at == 0 || matches!(bytes[at - 1], b' ' | b'#'),
            _ => block_marker == Some(at),
        };
        if is_markup {
            out.extend([&line[copied..at], "\\"]);
            copied = at;
        }
    }
    out.push_str(&line[copied..part.end]);
}

/// The offset of the character that would make a line start a heading, a list, a quote or a table.
fn block_marker(line: &[u8]) -> Option<usize> {
    let digits = line.iter().take_while(|byte| byte.is_ascii_digit()).count();
    match line[digits..] {
        [b'#' | b'>' | b'-' | b'+' | b'=' | b':', ..] if digits == 0 => Some(0),
        [b'.' | b')'] | [b'.' | b')', b' ', ..] if digits > 0 => Some(digits),
        _ => None,
    }
}

fn starts_entity(text: &[u8]) -> bool {
    let name = text[1..].iter().take_while(|byte| byte.is_ascii_alphanumeric() || **byte == b'#').count();
    name > 0 && text.get(name + 1) == Some(&b';')
}

/// The backticks that can enclose this code: at least `least`, and more than any run in it.
pub(super) fn backticks_around(code: &str, least: usize) -> String {
    let longest = if code.contains('`') { code.split(|c| c != '`').map(str::len).max() } else { None };
    "`".repeat(least.max(longest.unwrap_or(0) + 1))
}

/// Appends a code span. `code` is trimmed and has no line break.
pub(super) fn push_code(out: &mut String, code: &str, is_in_table: bool) {
    let (backticks, padding) = (backticks_around(code, 1), if code.contains('`') { " " } else { "" });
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
