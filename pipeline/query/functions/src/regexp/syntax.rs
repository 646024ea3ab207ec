//! Translates SQL's regular expressions, flags and replacements for the `regex` crate.
//!
//! The crate gives a meaning of its own to some forms that PostgreSQL and DuckDB read alike: `[a&&b]` is an
//! intersection, `\<` a word boundary, `\d` any script's digit, and `$1` in a replacement a group.

use std::str::Chars;

use datafusion::common::{Result, exec_datafusion_err, exec_err};
use regex::{Regex, escape};

/// Unicode's white space, without the spaces that forbid a line break.
const SPACE: &str = r"\s&&[^\x{85}\x{A0}\x{2007}\x{202F}]";
const WORD: &str = r"\p{Alphabetic}\p{Nd}_";
const MAX_REPETITIONS: u32 = 1000;

/// Compiles a pattern with flags such as `i`.
pub(super) fn compile(pattern: &str, flags: &str) -> Result<Regex> {
    Regex::new(&with_flags(pattern, flags)?).map_err(|error| exec_datafusion_err!("{error}"))
}

fn with_flags(pattern: &str, flags: &str) -> Result<String> {
    let (mut case, mut lines, mut spacing, mut is_literal) = ("", "", "", false);
    for flag in flags.chars() {
        match flag {
            'i' => case = "(?i)",
            'c' => case = "",
            's' => lines = "(?s)",
            'm' | 'n' => lines = "(?m)",
            'w' => lines = "(?ms)",
            'p' => lines = "",
            'x' => spacing = "(?x)",
            't' => spacing = "",
            'q' => is_literal = true,
            _ => {
                return exec_err!(
                    "invalid regular expression option {flag:?}\nhint: use i, s, m or x; only regexp_replace takes g"
                );
            }
        }
    }
    Ok(if is_literal {
        format!("{case}{}", escape(pattern))
    } else {
        [case, lines, spacing, &translate(pattern)?].concat()
    })
}

/// The same pattern in the crate's syntax. Most mistakes are left for the crate to report.
pub(super) fn translate(pattern: &str) -> Result<String> {
    let invalid = |what: &str, hint: &str| exec_err!("invalid regular expression {pattern:?}: {what}\nhint: {hint}");
    let (mut regex, mut rest, mut follows_quantifier) = (String::with_capacity(pattern.len()), pattern.chars(), false);
    while let Some(c) = rest.next() {
        let bound = if c == '{' { bound(rest.as_str()) } else { None };
        let is_quantifier = matches!(c, '*' | '+' | '?') || bound.is_some();
        if is_quantifier && follows_quantifier {
            return invalid(
                "a quantifier follows another",
                r"put the first in parentheses, or escape the second with \",
            );
        }
        follows_quantifier = is_quantifier;
        match c {
            '\\' => push_escape(&mut regex, &mut rest),
            '[' => push_brackets(&mut regex, &mut rest),
            '(' if rest.as_str().strip_prefix("?<").is_some_and(|name| !name.starts_with(['=', '!'])) => {
                return invalid("a group cannot be named like this", "write (?P<name>...), or leave the name out");
            }
            '{' if let Some((text, count)) = bound => {
                if count > MAX_REPETITIONS {
                    return invalid("it repeats too often", &format!("the most is {{{MAX_REPETITIONS}}}"));
                }
                regex.extend([c].into_iter().chain(rest.by_ref().take(text.len() + 1)));
            }
            '{' | '}' => regex.extend(['\\', c]),
            _ => regex.push(c),
        }
        // It makes a quantifier lazy, or starts a group's options.
        if (is_quantifier || c == '(') && rest.as_str().starts_with('?') {
            regex.extend(rest.next());
        }
    }
    Ok(regex)
}

/// The text and the greatest count of a bound such as `{2,5}`, if one follows an opening brace.
fn bound(rest: &str) -> Option<(&str, u32)> {
    let (text, after) = rest.split_at(rest.find(|c: char| !c.is_ascii_digit() && c != ',')?);
    let (least, most) = text.split_once(',').unwrap_or((text, ""));
    let count = if most.is_empty() { least } else { most };
    (after.starts_with('}') && !least.is_empty() && !most.contains(','))
        .then(|| (text, count.parse().unwrap_or(u32::MAX)))
}

/// Translates what follows a backslash. A class becomes a set in brackets, which the crate also takes inside another.
fn push_escape(regex: &mut String, rest: &mut Chars) {
    match rest.next() {
        Some('d') => *regex += "[0-9]",
        Some('D') => *regex += "[^0-9]",
        Some('s') => regex.extend(["[", SPACE, "]"]),
        Some('S') => regex.extend(["[^", SPACE, "]"]),
        Some('w') => regex.extend(["[", WORD, "]"]),
        Some('W') => regex.extend(["[^", WORD, "]"]),
        Some(c @ ('p' | 'P' | 'x' | 'u' | 'U')) if rest.as_str().starts_with('{') => {
            regex.extend(['\\', c].into_iter().chain(rest.take_while(|&c| c != '}')).chain(['}']));
        }
        Some(c) if c == '<' || c == '>' || !c.is_ascii() => regex.push(c),
        other => regex.extend(['\\'].into_iter().chain(other)),
    }
}

/// Translates what follows an opening bracket, up to the closing one.
fn push_brackets(regex: &mut String, rest: &mut Chars) {
    regex.push('[');
    if rest.as_str().starts_with('^') {
        regex.extend(rest.next());
    }
    let (mut is_first, mut can_start_range, mut ends_range) = (true, false, false);
    while let Some(c) = rest.next() {
        let after = rest.as_str();
        let is_range = c == '-' && can_start_range && !after.starts_with(']');
        let class_name = after.strip_prefix(':').filter(|_| c == '[').and_then(|name| {
            let (name, end) = name.split_at(name.find(|c: char| !c.is_ascii_alphabetic() && c != '^')?);
            end.starts_with(":]").then_some(name)
        });
        let is_class =
            class_name.is_some() || (c == '\\' && after.starts_with(['d', 'D', 's', 'S', 'w', 'W', 'p', 'P']));
        match c {
            ']' if !is_first => return regex.push(c),
            _ if let Some(name) = class_name => regex.extend([c].into_iter().chain(rest.take(name.len() + 3))),
            '\\' => push_escape(regex, rest),
            '[' | ']' | '&' | '~' | '-' if !is_range => regex.extend(['\\', c]),
            _ => regex.push(c),
        }
        (is_first, can_start_range, ends_range) = (false, !is_range && !is_class && !ends_range, is_range);
    }
}

/// The same replacement in the crate's syntax. `\1` to `\9` are groups, and `\&` and `\0` the whole match.
pub(super) fn replacement(text: &str) -> String {
    let (mut template, mut rest) = (String::with_capacity(text.len()), text.chars().peekable());
    while let Some(c) = rest.next() {
        match (c, rest.next_if(|&next| c == '\\' && matches!(next, '0'..='9' | '&' | '\\'))) {
            (_, Some('&')) => template += "${0}",
            (_, Some(group @ '0'..='9')) => template.extend(['$', '{', group, '}']),
            ('$', _) => template += "$$",
            _ => template.push(c),
        }
    }
    template
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_is_special_only_to_the_crate_is_literal() {
        for (pattern, text, replaced) in [
            ("[a&&b]", "a&bc", "___c"),
            ("[][]", "a[b]", "a_b_"),
            ("[+--]", "a,b-", "a_b_"),
            ("[a-c-e]", "b-de", "__d_"),
            (r"[\w-.]+", "é-a.b c", "_ _"),
            ("[^[:digit:]~~]", "1~a", "1~_"),
            (r"\<a\>", "<a> a", "_ a"),
            ("a{|b{,2}|c{2}?", "a{ b{,2} cc", "_ _ _"),
            (r"\d\s", "1 ٣ 2\u{a0}", "_٣ 2\u{a0}"),
            (r"(?:\p{Lu})+?", "aB", "a_"),
        ] {
            assert_eq!(compile(pattern, "").unwrap().replace_all(text, "_"), replaced, "{pattern}");
        }
        for pattern in ["a++", "a*??", "a{1}{2}", "a{1001}", "a{99999999999}", "(?<n>a)", "[a", "a\\", "[[:", r"\p{"] {
            assert!(compile(pattern, "").is_err(), "{pattern}");
        }
    }

    #[test]
    fn a_replacement_names_groups_with_a_backslash_only() {
        assert_eq!(replacement(r"$1 \10 \& \\1 \n \"), r"$$1 ${1}0 ${0} \1 \n \");
    }
}
