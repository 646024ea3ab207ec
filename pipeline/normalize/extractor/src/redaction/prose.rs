//! Finds the prose in a page's JSON, which is content and not configuration.

use std::ops::Range;

use pagelake_parse::{Html, VisibleParts};

/// The byte ranges of the JSON strings that contain sentences. Scripts display those, as GitHub does an issue's
/// comments. Only scripts that contain one of the sorted `offsets` are read.
pub(super) fn prose_in_json(html: &Html<'_>, visible: &VisibleParts, offsets: &[usize]) -> Vec<Range<usize>> {
    let has_offset = |script: &&Range<usize>| {
        offsets.get(offsets.partition_point(|&at| at < script.start)).is_some_and(|at| script.contains(at))
    };
    let mut prose = Vec::new();
    for script in visible.json_scripts.iter().filter(has_offset) {
        let json = &html.text().as_bytes()[script.clone()];
        let is_escaped = |at: usize| json[..at].iter().rev().take_while(|&&byte| byte == b'\\').count() % 2 == 1;
        let mut quotes = memchr::memchr_iter(b'"', json).filter(|&at| !is_escaped(at));
        while let Some((open, close)) = quotes.next().zip(quotes.next()) {
            let string = &json[open + 1..close];
            // A string may hold more JSON.
            if string.contains(&b' ') && !string.starts_with(b"{") && !string.starts_with(b"[{") {
                prose.push(script.start + open + 1..script.start + close);
            }
        }
    }
    prose
}
