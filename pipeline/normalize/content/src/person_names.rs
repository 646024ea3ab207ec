//! Reads the names at the start of a byline's text.

/// Marks the end of a link or another element, which is also the end of a name.
pub(crate) const BOUNDARY: &str = " \u{1f} ";
const MAX_WORDS: usize = 5;

const CONJUNCTIONS: [&str; 7] = ["and", "&", "und", "et", "y", "e", "en"];
/// Words of a name that have no capital.
const PARTICLES: [&str; 16] =
    ["al", "bin", "da", "de", "del", "della", "den", "der", "di", "dos", "du", "la", "le", "ten", "van", "von"];
/// Words of a byline that are in no name, even with a capital.
#[rustfmt::skip]
const LABELS: [&str; 45] = [
    "about", "all", "am", "at", "author", "authors", "autor", "by", "comment", "comments", "contact", "date", "edited",
    "email", "follow", "for", "from", "in", "last", "login", "mehr", "more", "on", "our", "photo", "posted", "posts", "profile",
    "published", "read", "reply", "reviewed", "share", "subscribe", "this", "updated", "view", "written",
    "monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday",
];

/// Words that show a phrase to be a job title, and no further name.
#[rustfmt::skip]
const JOB_WORDS: [&str; 14] = [
    "analyst", "chief", "columnist", "contributor", "correspondent", "director", "editor", "engineer", "founder",
    "journalist", "manager", "reporter", "senior", "writer",
];

/// Reads `Ada Example, Bo Sample and Cy Test`, but only the first name of `Ada Example, Senior Writer`.
pub(crate) fn names_at_start(text: &str) -> Vec<String> {
    let words: Vec<&str> = text.split(' ').filter(|word| !word.is_empty()).collect();
    let is_boundary = |word: &&str| *word == BOUNDARY.trim_matches(' ');
    let (mut names, mut confirmed) = (Vec::new(), 0);
    let (mut rest, mut is_after_comma) = (&words[words.iter().take_while(|word| is_boundary(word)).count()..], false);
    loop {
        let length = name_length(rest);
        // One word is a name only if it stands alone, unlike that of `By Christmas the work will be done`.
        let goes_on =
            |word: &&str| word.starts_with(char::is_lowercase) && !is_label(word) && !CONJUNCTIONS.contains(word);
        if length == 0 || length == 1 && (!names.is_empty() || rest.get(1).is_some_and(goes_on)) {
            break;
        }
        let is_job = |word: &&str| JOB_WORDS.iter().any(|job| job.eq_ignore_ascii_case(without_punctuation(word)));
        if !names.is_empty() && rest[..length].iter().any(is_job) {
            break;
        }
        let name = rest[..length].join(" ");
        let marks = rest[length..].iter().take_while(|word| is_boundary(word) || **word == ",").count();
        let (marks, after) = rest[length..].split_at(marks);
        let has_comma = name.ends_with(',') || marks.contains(&",");
        names.push(without_punctuation(&name).to_owned());
        // What follows a comma is a job title, unless the list goes on or the name is an element of its own.
        if !is_after_comma || marks.iter().any(is_boundary) {
            confirmed = names.len();
        }
        (rest, is_after_comma) = match after {
            [word, after @ ..] if CONJUNCTIONS.contains(word) => (after, false),
            _ if has_comma => (after, true),
            _ => break,
        };
    }
    names.truncate(confirmed);
    names
}

/// How many of the words make up one name.
fn name_length(words: &[&str]) -> usize {
    let (mut length, mut capitalized) = (0, 0);
    for (at, word) in words.iter().enumerate() {
        if at > 0 && PARTICLES.contains(word) {
            continue;
        }
        let bare = word.trim_end_matches([',', '.', ';']);
        let is_spelled_as_name = bare.starts_with(|first: char| first.is_alphabetic() && !first.is_lowercase())
            && bare.chars().all(|c| c.is_alphabetic() || "-.'’".contains(c));
        if !is_spelled_as_name || is_label(bare) {
            break;
        }
        (length, capitalized) = (at + 1, capitalized + 1);
        if without_punctuation(word) != *word {
            break;
        }
    }
    if capitalized > MAX_WORDS { 0 } else { length }
}

/// The dot of an initial or of `Dr.` stays.
fn without_punctuation(name: &str) -> &str {
    let name = name.trim_end_matches([',', ';']);
    let last_word = name.rsplit([' ', '.']).find(|word| !word.is_empty()).unwrap_or_default();
    let is_short = last_word.chars().count() <= 2 || matches!(last_word, "Prof" | "Mrs");
    if is_short { name } else { name.trim_end_matches('.') }
}

/// Whether a text could be the name of an account, such as `otter_42`.
pub(crate) fn is_user_name(text: &str) -> bool {
    (2..=40).contains(&text.chars().count())
        && text.contains(char::is_alphabetic)
        && text.chars().all(|c| c.is_alphanumeric() || "_-.".contains(c))
        && !is_label(text)
}

fn is_label(word: &str) -> bool {
    LABELS.iter().any(|label| label.eq_ignore_ascii_case(word))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_list_of_names_ends_where_other_words_begin() {
        for (text, names) in [
            ("Ada Example", "Ada Example"),
            ("Dr. Ada J. van der Example - 3 min", "Dr. Ada J. van der Example"),
            ("Ada Example, Senior Writer", "Ada Example"),
            ("Ada Example, Ports and Ships Editor", "Ada Example"),
            ("Ada Example, Bo Sample and Cy Test on Monday", "Ada Example; Bo Sample; Cy Test"),
            ("Ada Example^, Bo Sample^Harbour Desk", "Ada Example; Bo Sample"),
            ("Ada Example. Reviewed by Bo Sample", "Ada Example"),
            ("Ada Example Published: today", "Ada Example"),
            ("Christmas the work will be done", ""),
            ("the time that we arrived", ""),
            ("Six Long Words That Are Titles", ""),
        ] {
            assert_eq!(names_at_start(&text.replace('^', BOUNDARY)).join("; "), names, "{text}");
        }
    }
}
