//! Removes values from a page's HTML without changing its markup.

use std::borrow::Cow;
use std::ops::Range;

use super::pull_parser::PullParser;
use crate::Html;
use crate::step::{RecordedTag, Step};

impl Html<'_> {
    /// Removes these byte ranges, which must be sorted and must not overlap.
    pub fn remove(&mut self, spans: &[Range<usize>]) {
        let (mut text, mut copied) = (String::with_capacity(self.text.len()), 0);
        // `removed[i]` is the total length of the first `i` spans.
        let mut removed = vec![0];
        let mut unquoted_values = None;
        for span in spans {
            let (before, after) = (&self.text[..span.start], &self.text[span.end..]);
            text.push_str(&before[copied..]);
            let is_unquoted = may_start_unquoted_value(before);
            if is_unquoted && after.starts_with(|c: char| c.is_ascii_whitespace() || c == '>') {
                // Insert `""` only for a real unquoted attribute value. The same text can occur in a quoted value or a
                // script, which quotes would break.
                let starts = unquoted_values.get_or_insert_with(|| self.unquoted_values());
                text.push_str(if starts.binary_search(&span.start).is_ok() { "\"\"" } else { "" });
            }
            // Keep the recorded steps only if the removal cannot change the page's tokens.
            let has_markup = self.text[span.clone()].contains(['<', '>', '"', '\'']);
            if is_unquoted || has_markup || !before.ends_with(['"', '\'', '=', ';']) {
                self.steps = None;
            }
            copied = span.end;
            removed.push(removed[removed.len() - 1] + span.len());
        }
        text.push_str(&self.text[copied..]);
        // Consecutive offsets nearly always lie between the same two spans, so the last search is reused.
        let (mut between, mut passed) = (0..0, 0);
        let mut moved = |at: usize| {
            if !between.contains(&at) {
                passed = spans.partition_point(|span| span.end <= at);
                let start = spans[..passed].last().map_or(0, |before| before.end);
                between = start..spans.get(passed).map_or(usize::MAX, |next| next.start);
            }
            at.min(between.end) - removed[passed]
        };
        for step in self.steps.iter_mut().flatten() {
            match step {
                Step::Attribute(_, span) | Step::RawText(span) | Step::Text { span, .. } | Step::Cdata(span) => {
                    *span = moved(span.start)..moved(span.end);
                }
                Step::Open(RecordedTag { name, end, .. }) => {
                    (*name, *end) = (moved(name.start)..moved(name.end), moved(*end))
                }
                Step::EndLine | Step::Close => {}
            }
        }
        (self.text, self.fields) = (Cow::Owned(text), None);
        self.cache.get_mut().clear();
    }

    fn unquoted_values(&self) -> Vec<usize> {
        let mut parser = PullParser::new(&self.text, self.is_xhtml);
        parser.tokenizer.unquoted_values = Some(Vec::new());
        while parser.next().is_some() {}
        parser.tokenizer.unquoted_values.unwrap_or_default()
    }
}

/// Whether the text ends in what looks like an attribute's name and its `=`.
fn may_start_unquoted_value(before: &str) -> bool {
    const MAX_NAME_LEN: usize = 256;
    let tail = &before.as_bytes()[before.len().saturating_sub(MAX_NAME_LEN)..];
    let Some(name) = tail.trim_ascii_end().strip_suffix(b"=").map(<[u8]>::trim_ascii_end) else { return false };
    let is_boundary = |byte: &u8| byte.is_ascii_whitespace() || b"\"'=<>".contains(byte);
    match name.iter().rposition(is_boundary).map(|at| &name[..=at]) {
        // An opening quote starts a value, and an attribute may directly follow a closing one.
        Some([.., b'=', b'"' | b'\''] | [.., b'=' | b'<' | b'>']) | None => false,
        Some(_) => true,
    }
}

#[cfg(test)]
mod tests {
    use super::super::collector::collect;

    #[test]
    fn only_a_whole_unquoted_value_leaves_quotes() {
        let text = r#"<i a=SECRET b="c d=SECRET e"><script>f g=SECRET h</script>"#;
        let mut html = crate::Html::new(text, false);
        html.remove(&text.match_indices("SECRET").map(|(at, it)| at..at + it.len()).collect::<Vec<_>>());
        assert_eq!(html.text(), r#"<i a="" b="c d= e"><script>f g= h</script>"#);
    }

    #[test]
    fn the_noted_steps_are_those_of_the_text_after_a_removal() {
        const PARTS: &str = "<p>|</p>|<B class=a>|</b>|<table><td>|</table>|<svg>|</svg>|<![CDATA[a&amp;]]>|<template>|\
            </template>|<script>a<b;c='SECRET'</script>|<title>|<!-- a -->|a &amp; b|<a href='/a?b=SECRET&c'>|<br>|<li>|\
            <meta name=a content=SECRET itemprop=b>|<input type=hidden name='a'value=SECRET id=b>|<i data-a=\"SECRET\">";
        let (parts, mut random) = (PARTS.split('|').collect::<Vec<_>>(), fastrand::Rng::with_seed(1));
        let mut kept = 0;
        for _ in 0..2000 {
            let text: String = (0..10).map(|_| parts[random.usize(..parts.len())]).collect();
            let mut html = collect(&text, false, &Default::default()).unwrap().page.html.unwrap();
            let spans: Vec<_> = text.match_indices("SECRET").map(|(at, found)| at..at + found.len()).collect();
            html.remove(&spans);
            let expected = html.text().to_owned();
            assert!(!expected.contains("SECRET"));
            if let Some(steps) = &html.steps {
                kept += usize::from(!spans.is_empty());
                assert_eq!(
                    Some(steps),
                    collect(&expected, false, &Default::default()).unwrap().page.html.unwrap().steps.as_ref()
                );
            }
        }
        assert!(kept > 100, "{kept}");
    }
}
