//! Ranges of bytes in a text.

use std::ops::Range;

/// Whether one of the sorted, disjoint `spans` contains the offset.
pub(super) fn is_within(spans: &[Range<usize>], at: usize) -> bool {
    spans.get(spans.partition_point(|span| span.end <= at)).is_some_and(|span| span.contains(&at))
}

/// Removes parts of a text, and returns whether there were any.
pub(super) fn remove(text: &mut (impl AsRef<str> + From<String>), spans: Vec<Range<usize>>) -> bool {
    if spans.is_empty() {
        return false;
    }
    let (mut kept, mut copied) = (String::new(), 0);
    for span in merged(spans) {
        kept.push_str(&text.as_ref()[copied..span.start]);
        copied = span.end;
    }
    *text = (kept + &text.as_ref()[copied..]).into();
    true
}

/// Sorts the spans, and merges those that touch or overlap.
pub(super) fn merged(mut spans: Vec<Range<usize>>) -> Vec<Range<usize>> {
    spans.sort_unstable_by_key(|span| span.start);
    spans.dedup_by(|next, last| {
        let touches = next.start <= last.end;
        if touches {
            last.end = last.end.max(next.end);
        }
        touches
    });
    spans
}
