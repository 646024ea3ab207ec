//! `regexp_replace(text, '...(group)....*$', '\1')`, which is how SQL picks a part out of a text.
//!
//! The final `.*$` only swallows the rest of the line. Without it less is read, and most patterns need no
//! backtracking, which makes such a query over `links` twice as fast.

use datafusion::arrow::array::{StringViewArray, StringViewBuilder};
use regex::Regex;

/// `None` if the shortcut could give another result. The pattern is in the `regex` crate's syntax.
pub(super) fn keep_group(texts: &StringViewArray, pattern: &str, replacement: &str) -> Option<StringViewArray> {
    let &[b'\\', digit @ b'1'..=b'9'] = replacement.as_bytes() else { return None };
    // After a `|`, the end may belong to one alternative only. A flag may make it a comment.
    let is_plain = |start: &&str| !start.contains('|') && !start.replace("(?:", "").contains("(?");
    let start = Regex::new(pattern.strip_suffix(".*$").filter(is_plain)?).ok()?;
    let (mut groups, mut kept) = (start.capture_locations(), StringViewBuilder::with_capacity(texts.views().len()));
    for text in texts {
        match text.map(|text| (text, start.captures_read(&mut groups, text))) {
            None => kept.append_null(),
            Some((text, None)) => kept.append_value(text),
            Some((text, Some(found))) if found.start() > 0 || text[found.end()..].contains('\n') => return None,
            Some((text, _)) => {
                kept.append_value(groups.get(usize::from(digit - b'0')).map_or("", |(start, end)| &text[start..end]));
            }
        }
    }
    Some(kept.finish())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_shortcut_gives_what_the_whole_pattern_does() {
        const PARTS: [&str; 14] =
            ["^", "(a+)", "([^/]*)", "(b)?", "(?:a/)", "/", "(.*)", "(.*?)", "|", "\\", "(?x)#", "(?s)", "$", r"\b"];
        let (mut random, mut taken) = (fastrand::Rng::with_seed(1), 0);
        for _ in 0..2000 {
            let pattern = (0..3).map(|_| PARTS[random.usize(..PARTS.len())]).collect::<String>() + ".*$";
            let text: String =
                (0..random.usize(..7)).map(|_| ['a', 'a', 'b', '/', 'é', '\n'][random.usize(..6)]).collect();
            let (texts, group) = (StringViewArray::from(vec![Some(&*text), None]), random.u8(1..4));
            if let Some(kept) = keep_group(&texts, &pattern, &format!("\\{group}")) {
                let whole = Regex::new(&pattern).unwrap().replace(&text, format!("${{{group}}}"));
                assert_eq!(kept.iter().collect::<Vec<_>>(), [Some(&*whole), None], "{pattern:?} on {text:?}");
                taken += 1;
            }
        }
        assert!(taken > 400, "{taken}");
    }
}
