//! Regular expressions, `SIMILAR TO` and `LIKE`.

use datafusion::arrow::array::StringViewArray;
use datafusion::arrow::datatypes::DataType::{Int64, Utf8View};
use datafusion::common::{Result, exec_datafusion_err, exec_err};
use regex::Regex;

use crate::{Function, list_of};

pub(crate) fn functions() -> Vec<Function> {
    let translation = |usage, translate: fn(&str, Option<char>) -> Result<String>| {
        Function::new(usage, [Utf8View, Utf8View], Utf8View, move |call| {
            call.map::<StringViewArray, _>(|row| translate(row.text(0), escape_character(row.text(1))?).map(Some))
        })
    };
    vec![
        Function::new("regexp_extract(text, pattern[, group])", [Utf8View, Utf8View, Int64], Utf8View, |call| {
            let mut last = LastPattern::default();
            call.map::<StringViewArray, _>(|row| {
                let group = usize::try_from(if row.count() > 2 { row.integer(2) } else { 0 }).ok();
                let found = last.compile(row.text(1), "")?.captures(row.text(0));
                Ok(found.and_then(|groups| groups.get(group?)).map(|group| group.as_str()))
            })
        }),
        // DataFusion's leaves out a group that did not take part, and so moves the later ones.
        Function::new(
            "pg_regexp_match(text, pattern[, flags])",
            [Utf8View, Utf8View, Utf8View],
            list_of(Utf8View),
            |call| {
                let mut last = LastPattern::default();
                call.map_to_lists(|row| {
                    let found = last
                        .compile(row.text(1), if row.count() > 2 { row.text(2) } else { "" })?
                        .captures(row.text(0));
                    Ok(found.map(|groups| {
                        let whole_match = usize::from(groups.len() > 1);
                        groups.iter().skip(whole_match).map(|group| group.map(|group| group.as_str())).collect()
                    }))
                })
            },
        ),
        translation("pg_similar_to_regex(pattern, escape)", similar_to_regex),
        translation("pg_like_pattern(pattern, escape)", like_pattern),
    ]
}

/// Caches the last compiled pattern, since it is nearly always the same in every row.
#[derive(Default)]
struct LastPattern<'a>(Option<((&'a str, &'a str), Regex)>);

impl<'a> LastPattern<'a> {
    fn compile(&mut self, pattern: &'a str, flags: &'a str) -> Result<&Regex> {
        let compiled = match self.0.take() {
            Some((source, regex)) if source == (pattern, flags) => regex,
            _ => Regex::new(&if flags.is_empty() { pattern.to_owned() } else { format!("(?{flags}){pattern}") })
                .map_err(|error| exec_datafusion_err!("{error}"))?,
        };
        Ok(&self.0.insert(((pattern, flags), compiled)).1)
    }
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
