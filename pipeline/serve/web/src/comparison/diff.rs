//! Shows how two lists of lines differ: each change between its neighbours, with the changed words marked.

use std::time::{Duration, Instant};

use maud::{Markup, html};
use similar::{Algorithm, DiffTag, capture_diff_slices_deadline, group_diff_ops};
use unicode_segmentation::UnicodeSegmentation;

use crate::components::value::count;

const CONTEXT_LINES: usize = 3;
/// Of each side of one change.
const LINES_SHOWN: usize = 40;
const CHANGES_SHOWN: usize = 100;
/// How much of each end of a long unchanged text is shown.
const CONTEXT_BYTES: usize = 100;
/// After this time a diff is still correct, but may not be minimal.
const TIME_LIMIT: Duration = Duration::from_millis(100);

pub(super) fn diff(old: &[String], new: &[String]) -> Markup {
    diff_until(old, new, Some(Instant::now() + TIME_LIMIT))
}

fn diff_until(old: &[String], new: &[String], deadline: Option<Instant>) -> Markup {
    let steps = capture_diff_slices_deadline(Algorithm::Patience, old, new, deadline);
    let total = steps.iter().filter(|step| step.tag() != DiffTag::Equal).count();
    let (hunks, mut shown) = (group_diff_ops(steps, CONTEXT_LINES), 0);
    let mut rendered = Vec::new();
    for hunk in &hunks {
        if shown >= CHANGES_SHOWN {
            break;
        }
        let mut has_room = |tag: DiffTag| {
            shown += usize::from(tag != DiffTag::Equal);
            shown <= CHANGES_SHOWN
        };
        let steps = hunk.iter().take_while(|step| has_room(step.tag())).map(|step| match step.as_tag_tuple() {
            (DiffTag::Equal, lines, _) => html! { @for line in &old[lines] { div dir="auto" { (shortened(line)) } } },
            (_, removed, added) => change(&old[removed], &new[added], deadline),
        });
        rendered.push(steps.collect::<Vec<_>>());
    }
    html! {
        @for steps in &rendered { .diff { @for step in steps { (step) } } }
        @if total > CHANGES_SHOWN { p.muted { "And " (count((total - CHANGES_SHOWN) as u64, "more change")) "." } }
    }
}

/// Unchanged text without its middle, so that a changed word in a long paragraph is easy to find.
fn shortened(text: &str) -> String {
    if text.len() <= 3 * CONTEXT_BYTES {
        return text.to_owned();
    }
    let (start, end) = (text.floor_char_boundary(CONTEXT_BYTES), text.ceil_char_boundary(text.len() - CONTEXT_BYTES));
    format!("{} […] {}", &text[..start], &text[end..])
}

/// A line in pieces, each with whether it is changed.
type Pieces = Vec<(String, bool)>;

fn change(removed: &[String], added: &[String], deadline: Option<Instant>) -> Markup {
    let (old, new) = (words_of(removed), words_of(added));
    let (mut old_lines, mut new_lines) = (vec![Pieces::new()], vec![Pieces::new()]);
    // Lines that only come or only go have nothing to be told apart from.
    let has_both = !old.is_empty() && !new.is_empty();
    for step in capture_diff_slices_deadline(Algorithm::Patience, &old, &new, deadline) {
        let (tag, old_words, new_words) = step.as_tag_tuple();
        append(&mut old_lines, &old[old_words], has_both && tag != DiffTag::Equal);
        append(&mut new_lines, &new[new_words], has_both && tag != DiffTag::Equal);
    }
    let marked = |pieces: &Pieces| html! { @for (text, is_changed) in pieces { @if *is_changed { mark { (text) } } @else if has_both { (shortened(text)) } @else { (text) } } };
    let omitted = |lines: &[String], what| {
        html! { @if lines.len() > LINES_SHOWN { .muted { "and " (count((lines.len() - LINES_SHOWN) as u64, "more line")) " " (what) } } }
    };
    html! {
        @for line in &old_lines[..old_lines.len() - 1] { del dir="auto" { (marked(line)) } }
        (omitted(removed, "removed"))
        @for line in &new_lines[..new_lines.len() - 1] { ins dir="auto" { (marked(line)) } }
        (omitted(added, "added"))
    }
}

/// The words and separators of the lines that are shown. `None` ends a line.
fn words_of(lines: &[String]) -> Vec<Option<&str>> {
    lines.iter().take(LINES_SHOWN).flat_map(|line| line.split_word_bounds().map(Some).chain([None])).collect()
}

fn append(lines: &mut Vec<Pieces>, words: &[Option<&str>], is_changed: bool) {
    for &word in words {
        match (word, lines.last_mut()) {
            (Some(word), Some(line)) => match line.last_mut() {
                Some((text, was_changed)) if *was_changed == is_changed => text.push_str(word),
                _ => line.push((word.to_owned(), is_changed)),
            },
            _ => lines.push(Pieces::new()),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn shown(old: &str, new: &str) -> String {
        let lines = |text: &str| text.split('|').map(str::to_owned).collect::<Vec<_>>();
        diff_until(&lines(old), &lines(new), None).into_string().replace(" dir=\"auto\"", "")
    }

    #[test]
    fn a_change_has_its_neighbours_and_its_words_marked() {
        assert_eq!(
            shown("1|2|3|Kettle|now 24.50 <€>|Cup", "1|2|3|Kettle|now 19.50 <€>|Cup"),
            "<div class=\"diff\"><div>2</div><div>3</div><div>Kettle</div><del>now <mark>24.50</mark> &lt;€&gt;</del>\
            <ins>now <mark>19.50</mark> &lt;€&gt;</ins><div>Cup</div></div>"
        );
    }

    #[test]
    fn a_long_paragraph_keeps_the_words_around_its_change() {
        let paragraph = |word| format!("{}{word}{}", "é ".repeat(500), " é".repeat(500));
        let changed = shown(&paragraph("old"), &paragraph("new"));
        assert!(changed.contains("é é <mark>new</mark> é é") && changed.len() < 1200, "{changed}");
        assert!(shown("a", &format!("a|{}", paragraph("new"))).contains(&paragraph("new")));
    }

    #[test]
    fn each_box_has_a_change() {
        let lines = |word: &str| {
            (0..150).map(|at| format!("{word} {at}|{}", format!("same {at}|").repeat(9))).collect::<String>()
        };
        assert_eq!(shown(&lines("old"), &lines("new")).matches("class=\"diff\"").count(), CHANGES_SHOWN);
    }

    #[test]
    fn a_long_change_shows_both_sides_and_what_it_omits() {
        let lines = |word: &str| (0..500).map(|number| format!("{word} {number}")).collect::<Vec<_>>().join("|");
        let long = shown(&lines("old"), &lines("new"));
        assert_eq!([long.matches("<del>").count(), long.matches("<ins>").count()], [LINES_SHOWN; 2]);
        assert!(long.contains("460 more lines removed") && long.contains("460 more lines added"));
        let many = shown(&lines("same|old").replace("same", "same x"), &lines("same|new").replace("same", "same x"));
        assert!(many.matches("<ins>").count() <= CHANGES_SHOWN * LINES_SHOWN && many.contains("more change"));
    }
}
