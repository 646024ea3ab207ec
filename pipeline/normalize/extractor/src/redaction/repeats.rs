//! Finds a page's secrets wherever the page repeats them, unless it shows them to its reader.

use std::collections::BTreeSet;
use std::ops::Range;

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};

use super::search::{MAX_TOKEN_LEN, MIN_TOKEN_LEN, TokenSearch};

/// Limits the memory of the search. Values beyond it are removed only where they were detected.
const MAX_BYTES: usize = 256 << 10;
const IN_QUERY: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.').remove(b'~');

/// A value that may be a secret.
pub(super) struct SecretCandidate {
    pub(super) value: String,
    /// The value as the page escapes it.
    pub(super) as_written: String,
    /// Whether the evidence is strong enough to remove its other occurrences too.
    pub(super) is_certain: bool,
}

/// Finds the secrets in their HTML, JSON and URL encodings.
#[derive(Default)]
pub(super) struct Repeats {
    search: Option<TokenSearch>,
    /// The spellings that the page shows.
    shown: BTreeSet<String>,
}

fn first_piece(value: &str) -> &str {
    &value[..value.floor_char_boundary(MAX_TOKEN_LEN)]
}

impl SecretCandidate {
    fn spellings(&self) -> Vec<String> {
        let value = &*self.value;
        let (in_url, in_json) = (utf8_percent_encode(value, IN_QUERY).to_string(), value.replace('/', "\\/"));
        // Every other way to escape a token leaves its letters and digits alone.
        let is_no_word =
            |run: &&str| run.len() >= 20 || (run.len() >= 12 && run.contains(|c: char| c.is_ascii_digit()));
        let runs = value.split(|c: char| !c.is_ascii_alphanumeric()).filter(is_no_word);
        let mut pieces = Vec::new();
        for mut rest in [value, &self.as_written, &in_url, &in_json].into_iter().chain(runs) {
            // A shorter one could be any word, and a longer one is searched for in pieces.
            while rest.len() >= MIN_TOKEN_LEN {
                pieces.push(first_piece(rest).to_owned());
                rest = &rest[first_piece(rest).len()..];
            }
        }
        pieces
    }
}

impl Repeats {
    /// `shown` are the texts that the reader sees.
    pub(super) fn new<'t>(candidates: &[SecretCandidate], shown: impl Iterator<Item = &'t str>) -> Self {
        let (mut spelled, mut seen, mut room) = (Vec::new(), BTreeSet::new(), MAX_BYTES);
        for candidate in candidates {
            if (MIN_TOKEN_LEN..=room).contains(&candidate.value.len())
                && seen.insert((&candidate.value, candidate.is_certain))
            {
                room -= candidate.value.len();
                spelled.push((candidate, candidate.spellings()));
            }
        }
        let all = TokenSearch::new(spelled.iter().flat_map(|(_, spellings)| spellings).cloned().collect());
        let shown = shown.flat_map(|text| all.find_all(text).map(|found| text[found].to_owned())).collect();
        let repeats = Self { search: None, shown };
        let secret =
            spelled.into_iter().filter(|(candidate, _)| candidate.is_certain && !repeats.is_shown(&candidate.value));
        let spellings: BTreeSet<String> =
            secret.flat_map(|(_, spellings)| spellings).filter(|spelling| !repeats.shown.contains(spelling)).collect();
        Self { search: (!spellings.is_empty()).then(|| TokenSearch::new(spellings)), ..repeats }
    }

    /// Whether the page shows a candidate's value, which is then no secret.
    pub(super) fn is_shown(&self, value: &str) -> bool {
        self.shown.contains(first_piece(value))
    }

    /// Whether there is nothing to find.
    pub(super) fn is_empty(&self) -> bool {
        self.search.is_none()
    }

    /// The byte ranges of the secrets in `text`.
    pub(super) fn find_all<'a>(&'a self, text: &'a str) -> impl Iterator<Item = Range<usize>> + 'a {
        self.search.iter().flat_map(|search| search.find_all(text))
    }
}
