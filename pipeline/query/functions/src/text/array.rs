//! An array as text: `{plain,"with space",NULL}`.

use std::borrow::Cow;

use datafusion::common::{Result, exec_datafusion_err};

/// The elements of an array of one dimension.
pub fn parse_array(text: &str) -> Result<Vec<Option<String>>> {
    elements(text).ok_or_else(|| {
        exec_datafusion_err!(
            "malformed array literal: {text:?}\nhint: write '{{a,\"b c\"}}' or ARRAY['a', 'b c'], with one dimension"
        )
    })
}

fn elements(text: &str) -> Option<Vec<Option<String>>> {
    let mut rest = text.trim_ascii().strip_prefix('{')?.strip_suffix('}')?.trim_ascii_start();
    let mut elements = Vec::new();
    while !rest.is_empty() {
        let (element, after) = element(rest)?;
        elements.push(element);
        rest = match after.trim_ascii_start() {
            "" => "",
            after => Some(after.strip_prefix(',')?.trim_ascii_start()).filter(|next| !next.is_empty())?,
        };
    }
    Some(elements)
}

/// The element at the start of `text`, and what follows it.
fn element(text: &str) -> Option<(Option<String>, &str)> {
    let is_quoted = text.starts_with('"');
    let (mut value, mut characters) = (String::new(), text[usize::from(is_quoted)..].chars());
    // White space at the end is no part of the value, unless it is escaped.
    let (mut kept, mut has_escape) = (0, false);
    let rest = loop {
        let rest = characters.as_str();
        match characters.next() {
            Some('\\') => {
                value.push(characters.next()?);
                (kept, has_escape) = (value.len(), true);
            }
            Some('"') if is_quoted => return Some((Some(value), characters.as_str())),
            Some(c) if is_quoted => value.push(c),
            None | Some(',') if !is_quoted => break rest,
            None | Some('"' | '{' | '}') => return None,
            Some(c) => {
                value.push(c);
                kept = if c.is_ascii_whitespace() { kept } else { value.len() };
            }
        }
    };
    value.truncate(kept);
    let is_null = !has_escape && value.eq_ignore_ascii_case("null");
    (!value.is_empty()).then(|| ((!is_null).then_some(value), rest))
}

/// A value's text as an element of an array.
pub fn quote_element(text: &str) -> Cow<'_, str> {
    let is_special = |c: char| matches!(c, '"' | '\\' | '{' | '}' | ',' | '\u{b}') || c.is_ascii_whitespace();
    if text.is_empty() || text.eq_ignore_ascii_case("null") || text.contains(is_special) {
        format!("\"{}\"", text.replace('\\', r"\\").replace('"', "\\\"")).into()
    } else {
        text.into()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_is_written_is_read_back() {
        let texts = ["plain", "two words", " ", "", "NULL", "a,b", "{x}", r#"say "hi" \"#, "é"];
        let written = format!("{{{},NULL}}", texts.map(quote_element).join(" , "));
        let expected: Vec<_> = texts.iter().map(|text| Some((*text).to_owned())).chain([None]).collect();
        assert_eq!(parse_array(&written).unwrap(), expected);
        assert_eq!(parse_array(" { } ").unwrap(), []);
        assert_eq!(parse_array("{good first task }").unwrap(), [Some("good first task".to_owned())]);
    }

    #[test]
    fn anything_else_is_an_error() {
        for text in ["", "a", "{a", "{a,}", "{,a}", "{\"a}", "{\"a\"b}", "{{1},{2}}", "{a\\}"] {
            assert!(parse_array(text).is_err(), "{text}");
        }
    }
}
