//! The patterns of `SIMILAR TO` and `LIKE`.

use datafusion::arrow::array::StringViewArray;
use datafusion::arrow::datatypes::DataType::Utf8View;
use datafusion::common::{Result, exec_datafusion_err, exec_err};

use crate::function::Function;

pub(crate) fn functions() -> Vec<Function> {
    let translation = |usage, translate: fn(&str, Option<char>) -> Result<String>| {
        Function::new(usage, [Utf8View, Utf8View], Utf8View, move |call| {
            call.map::<StringViewArray, _>(|row| translate(row.text(0), escape_character(row.text(1))?).map(Some))
        })
    };
    vec![
        translation("pg_similar_to_regex(pattern, escape)", similar_to_regex),
        translation("pg_like_pattern(pattern, escape)", like_pattern),
    ]
}

fn escape_character(text: &str) -> Result<Option<char>> {
    if text.chars().count() > 1 {
        return exec_err!("the escape {text:?} is not one character");
    }
    Ok(text.chars().next())
}

fn escaped(next: Option<char>) -> Result<char> {
    next.ok_or_else(|| exec_datafusion_err!("a pattern must not end with its escape character"))
}

/// `SIMILAR TO` has the wildcards of `LIKE` and the operators of a regular expression, and
/// matches the whole text.
fn similar_to_regex(pattern: &str, escape: Option<char>) -> Result<String> {
    let (mut regex, mut characters, mut is_in_brackets) = ("(?s)^(?:".to_owned(), pattern.chars(), false);
    while let Some(c) = characters.next() {
        match c {
            _ if Some(c) == escape => match escaped(characters.next())? {
                class if class.is_ascii_alphabetic() => regex.extend(['\\', class]),
                plain => regex += &regex::escape(&plain.to_string()),
            },
            '\\' => regex += r"\\",
            // A named class, such as `[:digit:]`, does not end the brackets around it.
            '[' if is_in_brackets && characters.as_str().starts_with(':') => {
                regex.push(c);
                regex.extend(characters.by_ref().take_while(|&c| c != ']').chain([']']));
            }
            '[' | '&' | '~' if is_in_brackets => regex.extend(['\\', c]),
            '[' | ']' => {
                is_in_brackets = c == '[';
                regex.push(c);
            }
            _ if is_in_brackets => regex.push(c),
            '%' => regex += ".*",
            '_' => regex.push('.'),
            '.' | '^' | '$' => regex.extend(['\\', c]),
            _ => regex.push(c),
        }
    }
    Ok(regex + ")$")
}

/// The same `LIKE` pattern with a backslash as its escape, which is all that DataFusion takes.
fn like_pattern(pattern: &str, escape: Option<char>) -> Result<String> {
    let (mut like, mut characters) = (String::new(), pattern.chars());
    while let Some(c) = characters.next() {
        match c {
            _ if Some(c) == escape => like.extend(['\\', escaped(characters.next())?]),
            '\\' => like += r"\\",
            _ => like.push(c),
        }
    }
    Ok(like)
}

#[cfg(test)]
mod tests {
    use regex::Regex;

    use super::*;

    #[test]
    fn similar_to_matches_the_whole_text() {
        let matches =
            |text, pattern| Regex::new(&similar_to_regex(pattern, Some('\\')).unwrap()).unwrap().is_match(text);
        assert!(
            matches("abc", "a%")
                && matches("abc", "%(b|d)%")
                && matches("a\nc", "a_c")
                && matches("7%", r"[[:digit:]_]\%")
        );
        assert!(!matches("abc", "a") && !matches("abc", "a.c") && !matches("abc", "a|c") && !matches("x", "[%_]"));
    }
}
