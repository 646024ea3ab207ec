//! Turns a word into the terms under which it is indexed and looked up: case and accents folded, and stemmed.

use foldhash::HashMap;
use frostem::{Algorithm, Stemmer};
use serde::{Deserialize, Serialize};
use unicode_normalization::UnicodeNormalization;
use unicode_normalization::char::is_combining_mark;

use crate::words::{is_apostrophe, is_invisible};

/// A longer word is indexed as its hash.
const LONGEST_WORD_BYTES: usize = 100;

/// The stemmer of a page, as its place in Snowball's list.
#[derive(Clone, Copy, Debug, Deserialize, Eq, Hash, PartialEq, Serialize)]
pub(crate) struct Language(u8);

impl Language {
    /// The language with a tag such as `pt-BR`. English stands in for an unknown one and for one without a stemmer.
    pub(crate) fn with_tag(tag: Option<&str>) -> Self {
        let code = tag.and_then(|tag| tag.split(['-', '_']).next()).filter(|code| code.len() <= 3);
        let named = |code| Algorithm::from_name(if matches!(code, "nb" | "nn") { "no" } else { code }).ok();
        let algorithm = code.and_then(named).unwrap_or(Algorithm::English);
        Self(Algorithm::all().iter().position(|&other| other == algorithm).unwrap_or_default() as u8)
    }

    /// Its bit in a set of languages.
    pub(crate) fn bit(self) -> u64 {
        1 << self.0
    }

    pub(crate) fn each_in(set: u64) -> impl Iterator<Item = Self> {
        (0..Algorithm::all().len() as u8).map(Self).filter(move |language| set & language.bit() != 0)
    }

    /// One term, or two for some words with accents. Two words match if they share a term.
    ///
    /// The first is the stem of the word without its accents, so they never matter. But a stemmer knows many endings
    /// only with them, so the second is the stem of the word as written.
    pub(crate) fn terms_of(self, word: &str) -> Vec<String> {
        let stemmer = Stemmer::new(Algorithm::all()[usize::from(self.0)]);
        let lower = without_elision(lower_case(word));
        let plain = without_accents(&lower);
        if plain.len() > LONGEST_WORD_BYTES {
            return vec![blake3::hash(plain.as_bytes()).to_hex().to_string()];
        }
        let stem = |word: &str| without_accents(&stemmer.stem(word));
        let mut terms = vec![stem(&plain)];
        if plain != lower && lower.len() <= 2 * LONGEST_WORD_BYTES {
            terms.push(stem(&lower));
            terms.dedup();
        }
        terms
    }
}

impl Default for Language {
    fn default() -> Self {
        Self::with_tag(None)
    }
}

/// Remembers the terms of each word, since stemming takes far longer than a look-up.
#[derive(Default)]
pub(crate) struct TermCache(HashMap<Language, HashMap<Box<str>, Vec<String>>>);

impl TermCache {
    pub(crate) fn with_terms<T>(&mut self, language: Language, word: &str, take: impl FnOnce(&[String]) -> T) -> T {
        let known = self.0.entry(language).or_default();
        match known.get(word) {
            Some(terms) => take(terms),
            None => take(known.entry(word.into()).or_insert(language.terms_of(word))),
        }
    }
}

/// Also gives ligatures and full-width letters their usual forms.
fn lower_case(word: &str) -> String {
    if word.is_ascii() {
        return word.to_ascii_lowercase();
    }
    let visible = word.chars().filter(|&c| !is_invisible(c)).map(|c| if is_apostrophe(c) { '\'' } else { c });
    visible.nfkc().flat_map(char::to_lowercase).filter(|c| !c.is_whitespace()).collect()
}

/// Drops the start of `l'eau`, `lorsqu'elle` and `O'Neill`. Names bring them into pages of any language.
fn without_elision(word: String) -> String {
    let is_elided =
        |start: &str| matches!(start, "l" | "d" | "j" | "m" | "n" | "o" | "s" | "t" | "c") || start.ends_with("qu");
    match word.split_once('\'') {
        Some((start, rest)) if is_elided(start) && rest != "s" => rest.to_owned(),
        _ => word,
    }
}

/// Keeps the marks that make another letter, such as those of `й`, `が` and Indic vowels.
fn without_accents(word: &str) -> String {
    if word.is_ascii() {
        return word.to_owned();
    }
    let (mut plain, mut letter) = (String::with_capacity(word.len()), ' ');
    for c in word.nfd() {
        letter = if is_combining_mark(c) { letter } else { c };
        match (letter, c) {
            // Latin, Greek, Hebrew and Arabic; a stress mark, the dots of `ё`, and Hindi's optional nukta.
            (..='\u{3ff}' | '\u{590}'..='\u{6ff}', _) | (_, '\u{301}') | ('е', '\u{308}') | (_, '\u{93c}')
                if c != letter => {}
            // Arabic and Persian digits.
            (_, '\u{660}'..='\u{669}' | '\u{6f0}'..='\u{6f9}') => plain.push(char::from(b'0' + c as u8 % 16)),
            (_, 'ß') => plain.push_str("ss"),
            (_, 'æ') => plain.push_str("ae"),
            (_, 'œ') => plain.push_str("oe"),
            (_, 'ø') => plain.push('o'),
            (_, 'ł') => plain.push('l'),
            (_, 'đ') => plain.push('d'),
            (_, 'ħ') => plain.push('h'),
            (_, 'ı') => plain.push('i'),
            (_, 'ς') => plain.push('σ'),
            _ => plain.push(c),
        }
    }
    plain.nfc().collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn matches(tag: &str, one: &str, other: &str) -> bool {
        let language = Language::with_tag(Some(tag));
        language.terms_of(one).iter().any(|term| language.terms_of(other).contains(term))
    }

    #[test]
    fn spellings_of_a_word_match_in_every_language() {
        assert!(Algorithm::all().len() <= 64);
        let long = "x".repeat(200);
        for language in Language::each_in(u64::MAX) {
            for (one, other) in [
                ("don't", "DON’T"),
                ("Hawaiʻi", "hawai'i"),
                ("L’Oréal", "oreal"),
                ("lorsqu'Emma", "emma"),
                ("O’Reilly", "reilly"),
                ("۱۴۰۳", "1403"),
                ("ज़िंदगी", "जिंदगी"),
                ("Café", "cafe"),
                ("cafe\u{301}", "café"),
                ("Wasser\u{ad}kocher", "wasserkocher"),
                ("Straße", "STRASSE"),
                ("İstanbul", "istanbul"),
                ("Łódź", "lodz"),
                ("ΟΔΟΣ", "οδός"),
                ("ёлка", "ЕЛКА"),
                ("ﬁle", "ｆｉｌｅ"),
                ("ｶﾞ", "か\u{3099}".replace('か', "カ").as_str()),
                (&long, &long.to_uppercase()),
            ] {
                assert_eq!(language.terms_of(one)[0], language.terms_of(other)[0], "{one} in {language:?}");
            }
        }
    }

    #[test]
    fn stemming_follows_the_language() {
        for (tag, one, other) in [
            ("en-GB", "kettles", "kettle's"),
            ("tlh", "running", "runs"),
            ("de", "Häuser", "haus"),
            ("fr", "l’élève", "élèves"),
            ("pt_BR", "informações", "informação"),
            ("nb", "bøkene", "bøker"),
            ("ru", "красный", "красная"),
        ] {
            assert!(matches(tag, one, other), "{one}");
        }
        for (tag, one, other) in [("en", "Häuser", "haus"), ("ja", "が", "か"), ("en", "can", "can't")] {
            assert!(!matches(tag, one, other), "{one}");
        }
    }
}
