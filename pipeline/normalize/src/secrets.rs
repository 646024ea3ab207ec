//! Blanks a page's tokens where they are stated, and wherever the page repeats them.

use std::collections::BTreeSet;

use pagelake_parse::{Field, Html, Page};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};

use crate::search::{LONGEST, SHORTEST, Search};

/// Bounds the memory of the search. The values past it are blanked only where they are stated.
const MOST_BYTES: usize = 256 << 10;
const IN_QUERY: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.').remove(b'~');

/// Finds the tokens as HTML, JSON and URLs write them.
pub(crate) struct Secrets(Option<Search>);

/// A form's field may have a token's name and hold plain words.
fn is_random(value: &str, field: &Field<'_>) -> bool {
    let is_word = value.len() < 20 && !value.contains(|c: char| c.is_ascii_digit());
    !field.is_input || !(is_word || value.contains(char::is_whitespace))
}

fn add_spellings(value: &str, as_written: &str, spellings: &mut BTreeSet<String>) {
    let (in_url, in_json) = (utf8_percent_encode(value, IN_QUERY).to_string(), value.replace('/', "\\/"));
    // Every other way to escape a token leaves its letters and digits alone.
    let is_no_word = |run: &&str| run.len() >= 20 || (run.len() >= 12 && run.contains(|c: char| c.is_ascii_digit()));
    let runs = value.split(|c: char| !c.is_ascii_alphanumeric()).filter(is_no_word);
    for mut rest in [value, as_written, &in_url, &in_json].into_iter().chain(runs) {
        // A shorter one could be any word, and a longer one is searched for in pieces.
        while rest.len() >= SHORTEST {
            let (piece, after) = rest.split_at(rest.floor_char_boundary(LONGEST));
            spellings.insert(piece.to_owned());
            rest = after;
        }
    }
}

impl Secrets {
    /// Blanks the values of these fields, which are in page order.
    pub(crate) fn take_from(html: &mut Html<'_>, fields: &[Field<'_>]) -> Self {
        let (mut spellings, mut room) = (BTreeSet::new(), MOST_BYTES);
        for field in fields {
            let value = field.decoded(html.text());
            if (SHORTEST..=room).contains(&value.len()) && is_random(&value, field) && !spellings.contains(&*value) {
                room -= value.len();
                add_spellings(&value, html.text()[field.value.clone()].trim(), &mut spellings);
            }
        }
        html.blank(fields);
        Self((!spellings.is_empty()).then(|| Search::new(spellings)))
    }

    /// Blanks them in all of a page but its address.
    pub(crate) fn blank_repeats(&self, page: &mut Page<'_>) {
        let Some(html) = page.html.as_mut().filter(|_| self.0.is_some()) else { return };
        if let Some(blanked) = self.without(html.text()) {
            html.set_text(blanked);
        }
        let values = page.meta.iter_mut().filter_map(|tag| tag.value.as_mut()).chain(&mut page.title);
        values.for_each(|text| self.blank(text));
        for link in &mut page.links {
            self.blank(&mut link.url);
            self.blank(&mut link.text);
            for around in link.surroundings.iter_mut() {
                self.blank(&mut around.text_before);
                self.blank(&mut around.text_after);
            }
        }
    }

    fn blank(&self, text: &mut (impl AsRef<str> + From<String>)) {
        if let Some(blanked) = self.without(text.as_ref()) {
            *text = blanked.into();
        }
    }

    /// The text without them, if it has any.
    fn without(&self, text: &str) -> Option<String> {
        let (mut blanked, mut copied) = (String::new(), 0);
        while let Some(found) = self.0.as_ref()?.find(text, copied) {
            blanked.push_str(&text[copied..found.start]);
            copied = found.end;
        }
        (copied > 0).then(|| blanked + &text[copied..])
    }
}
