//! Repairs the mistakes that templates make in JSON-LD. Text that could mean two things stays invalid.

use std::fmt::Write;

use pagelake_parse::decode_text;

/// A quote, and the character references that a template may have made of it.
const QUOTES: [&str; 5] = ["\"", "&quot;", "&#34;", "&#034;", "&#x22;"];
const WRAPPERS: [&str; 5] = ["<!--", "-->", "<![CDATA[", "]]>", ";"];

/// Drops white space, comments, CDATA wrappers, semicolons and trailing commas, decodes strings whose quotes are
/// character references, and escapes control characters, stray backslashes and bare quotes in strings.
pub(crate) fn repair(script: &str) -> String {
    let (mut json, mut rest) = (String::with_capacity(script.len()), script);
    let after = |text: &'_ str, end: &str| text.find(end).map_or(text.len(), |at| at + end.len());
    let wrapper_at = wrapping_comment(script);
    let (mut was_dropped, mut may_have_bare_quotes) = (false, true);
    while let Some(next) = rest.chars().next() {
        let before = json.len();
        let used = match next {
            '"' | '&' if let Some(quote) = QUOTES.iter().find(|&quote| rest.starts_with(quote)) => {
                let text = &rest[quote.len()..];
                let length = string_length(text, quote, &mut may_have_bare_quotes);
                let written = &text[..length];
                write_string(&if next == '&' { decode_text(written) } else { written.into() }, &mut json);
                // A string that the script's end cuts off stays open.
                json.extend((length < text.len()).then_some('"'));
                rest.len().min(length + 2 * quote.len())
            }
            '/' if rest.starts_with("//") => after(rest, "\n"),
            '/' if rest.starts_with("/*") => after(rest, "*/"),
            '<' if rest.starts_with("<!--") && wrapper_at != Some(script.len() - rest.len()) => after(rest, "-->"),
            '<' | '-' | ']' | ';' if let Some(wrapper) = WRAPPERS.iter().find(|&start| rest.starts_with(start)) => {
                wrapper.len()
            }
            _ if next.is_whitespace() || next.is_control() || next == '\u{feff}' => next.len_utf8(),
            _ => {
                if matches!(next, '}' | ']') && json.ends_with(',') {
                    json.pop();
                }
                // `1 299` must not become another number.
                let is_in_word = |c: char| c.is_alphanumeric() || matches!(c, '.' | '-' | '+');
                if was_dropped && is_in_word(next) && json.ends_with(is_in_word) {
                    json.push(' ');
                }
                json.push(next);
                next.len_utf8()
            }
        };
        was_dropped = json.len() == before;
        rest = &rest[used..];
    }
    json
}

/// The offset of the HTML comment that the JSON is in, unless there is JSON outside of comments.
fn wrapping_comment(script: &str) -> Option<usize> {
    let (mut from, mut wrapper) = (0, None);
    loop {
        let next = script[from..].find(['<', '{']).map(|at| from + at);
        let Some(at) = next else { return wrapper };
        let rest = &script[at..];
        if rest.starts_with('{') {
            return None;
        }
        from = at + 1;
        if let Some(inside) = rest.strip_prefix("<!--") {
            let ends = inside.match_indices("-->").map(|(end, _)| end);
            let is_json = inside.trim_start_matches(|c: char| c.is_whitespace() || c == '[').starts_with('{');
            // A string in the JSON may hold an end mark too.
            let mut ends = ends.filter(|&end| !is_json || inside[..end].trim_end().ends_with(['}', ']']));
            wrapper = wrapper.or(is_json.then_some(at));
            from = ends.next().map_or(script.len(), |end| at + "<!--".len() + end);
        }
    }
}

/// The length of the string that `text` starts with, up to its closing `quote`. One failed search for that ends all
/// later ones, which keeps the time linear.
fn string_length(text: &str, quote: &str, may_have_bare_quotes: &mut bool) -> usize {
    let first = next_quote(text, 0, quote).unwrap_or(text.len());
    if !*may_have_bare_quotes || first == text.len() || may_follow_string(&text[first + quote.len()..]) {
        return first;
    }
    let end = end_past_bare_quotes(text, quote);
    *may_have_bare_quotes = end.is_some();
    end.unwrap_or(first)
}

/// The offset of the first `quote` at or after `from` that no backslash escapes.
fn next_quote(text: &str, mut from: usize, quote: &str) -> Option<usize> {
    loop {
        let at = from + memchr::memchr2(quote.as_bytes()[0], b'\\', text.as_bytes().get(from..)?)?;
        if text[at..].starts_with(quote) {
            return Some(at);
        }
        from = at + if text.as_bytes()[at] == b'\\' { 2 } else { 1 };
    }
}

fn may_follow_string(after: &str) -> bool {
    let next = after.trim_start();
    let is_comment = ["//", "/*", "<!--"].iter().any(|start| next.starts_with(start));
    next.is_empty() || next.starts_with([',', ':', '}', ']']) || (is_comment && next.len() < after.len())
}

/// The end of a string whose inner quotes are all pairs around a quotation, or marks for inches. `None` if one is
/// anything else, since a missing comma could then make one value out of several.
fn end_past_bare_quotes(text: &str, quote: &str) -> Option<usize> {
    let mut from = 0;
    loop {
        let at = next_quote(text, from, quote)?;
        from = at + quote.len();
        let (before, after) = (&text[..at], &text[from..]);
        let starts_quotation = !before.ends_with(char::is_alphanumeric)
            && !after.starts_with(quote)
            && after.starts_with(|c: char| !c.is_whitespace() && !"+,:;}]".contains(c));
        if starts_quotation {
            from = next_quote(text, from, quote)? + quote.len();
            // That was a key.
            if text[from..].trim_start().starts_with(':') {
                return None;
            }
        } else if may_follow_string(after) {
            return (!after.trim_start().starts_with(':')).then_some(at);
        } else if !before.ends_with(|c: char| c.is_ascii_digit()) || after.trim_start().starts_with(quote) {
            return None;
        }
    }
}

/// Writes the opening quote and the content of a string.
fn write_string(text: &str, json: &mut String) {
    json.push('"');
    let (bytes, mut copied, mut at) = (text.as_bytes(), 0, 0);
    while let Some(&byte) = bytes.get(at) {
        at += 1;
        match byte {
            b'\\' if bytes.get(at).is_some_and(|next| br#""\/bfnrtu"#.contains(next)) => at += 1,
            b'\\' | b'"' | ..b' ' => {
                json.push_str(&text[copied..at - 1]);
                copied = at;
                // JavaScript writes `\'` for an apostrophe. Any other stray backslash is meant as one.
                if !text[at - 1..].starts_with("\\'") {
                    let _ = write!(json, "\\u{byte:04x}");
                }
            }
            _ => {}
        }
    }
    json.push_str(&text[copied..]);
}
