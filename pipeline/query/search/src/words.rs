//! Splits a text into words.

use std::iter::Peekable;
use std::ops::Range;
use std::str::CharIndices;

use unicode_normalization::char::is_combining_mark;

/// A word of a text. In a script that has no spaces between words, it is one character.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Word {
    pub(crate) bytes: Range<usize>,
    /// One more than that of the word before, or two more if a phrase must not join them.
    pub(crate) position: u32,
    pub(crate) is_unspaced: bool,
}

#[derive(Clone, Copy, PartialEq)]
enum Class {
    Letter,
    /// A letter of Chinese, Japanese, Thai and the like, or of Korean, whose particles attach to a word.
    Unspaced,
    /// Belongs to the letter before it.
    Extender,
    Apostrophe,
    Space,
    Other,
}

pub(crate) fn is_apostrophe(c: char) -> bool {
    matches!(c, '\'' | '’' | '‘' | 'ʼ' | 'ʻ' | '´' | '′' | '＇')
}

/// A soft hyphen, a joiner, a direction mark, a variation selector, or the stroke that stretches an Arabic word.
pub(crate) fn is_invisible(c: char) -> bool {
    matches!(c, '\u{ad}' | '\u{640}' | '\u{200c}'..='\u{200f}' | '\u{2060}' | '\u{fe00}'..='\u{fe0f}' | '\u{feff}' | '\u{e0100}'..='\u{e01ef}')
}

#[inline]
fn class_of(c: char) -> Class {
    match c {
        'a'..='z' | 'A'..='Z' | '0'..='9' => Class::Letter,
        ' ' => Class::Space,
        '\'' => Class::Apostrophe,
        '\0'..='\x7f' => Class::Other,
        _ => class_beyond_ascii(c),
    }
}

fn class_beyond_ascii(c: char) -> Class {
    match c {
        _ if is_apostrophe(c) => Class::Apostrophe,
        // The later letters of a decomposed Korean syllable, and the voicing marks of half-width kana.
        '\u{1160}'..='\u{11ff}' | '\u{ff9e}' | '\u{ff9f}' => Class::Extender,
        _ if is_invisible(c) || is_combining_mark(c) => Class::Extender,
        '\u{a0}' | '\u{200b}' | '\u{3000}' => Class::Space,
        // A footnote's number is no part of the word before it.
        '¹' | '²' | '³' | '\u{2070}'..='\u{2079}' => Class::Other,
        _ if !c.is_alphanumeric() => Class::Other,
        '\u{e00}'..='\u{eff}'
        | '\u{1000}'..='\u{109f}'
        | '\u{1100}'..='\u{115f}'
        | '\u{1780}'..='\u{17ff}'
        | '\u{2e80}'..='\u{9fff}'
        | '\u{ac00}'..='\u{d7af}'
        | '\u{f900}'..='\u{faff}'
        | '\u{ff66}'..='\u{ff9d}'
        | '\u{20000}'..='\u{3ffff}' => Class::Unspaced,
        _ => Class::Letter,
    }
}

/// The words of a text: runs of letters and digits, with the apostrophes inside them.
pub(crate) fn words(text: &str) -> impl Iterator<Item = Word> {
    Words { text, characters: text.char_indices().peekable(), next_position: 0, follows_unspaced: false }
}

struct Words<'t> {
    text: &'t str,
    characters: Peekable<CharIndices<'t>>,
    next_position: u32,
    follows_unspaced: bool,
}

impl Iterator for Words<'_> {
    type Item = Word;

    fn next(&mut self) -> Option<Word> {
        let mut follows_punctuation = false;
        let (start, is_unspaced) = loop {
            let (at, c) = self.characters.next()?;
            match class_of(c) {
                class @ (Class::Letter | Class::Unspaced) => break (at, class == Class::Unspaced),
                Class::Space | Class::Extender => {}
                Class::Apostrophe | Class::Other => follows_punctuation = true,
            }
        };
        let text = self.text;
        let continues = |&(at, c): &(usize, char)| match class_of(c) {
            Class::Letter => !is_unspaced,
            Class::Extender => true,
            Class::Apostrophe => !is_unspaced && text[at..].chars().nth(1).map(class_of) == Some(Class::Letter),
            _ => false,
        };
        while self.characters.next_if(continues).is_some() {}
        let mut end = self.characters.peek().map_or(text.len(), |&(at, _)| at);
        if end == start + 1 {
            end += language_suffix(&text[start..]);
        }
        // Otherwise the end of one sentence and the start of the next would pass for a word.
        let position = self.next_position + u32::from(is_unspaced && self.follows_unspaced && follows_punctuation);
        (self.next_position, self.follows_unspaced) = (position + 1, is_unspaced);
        Some(Word { bytes: start..end, position, is_unspaced })
    }
}

/// The length of the signs that make the first letter a name, as in `C++` and `F#`.
fn language_suffix(text: &str) -> usize {
    match text.as_bytes() {
        [letter, ..] if !letter.is_ascii_alphabetic() => 0,
        [_, b'+', b'+', ..] => 2,
        [_, b'#', rest @ ..] if !rest.first().is_some_and(u8::is_ascii_alphanumeric) => 1,
        _ => 0,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn words_end_at_spaces_and_punctuation() {
        for (text, expected) in [
            ("Red kettle, 1.7 l", "Red|kettle|1|7|l"),
            ("don't ‘quote’ rock’n’roll dogs'", "don't|quote|rock’n’roll|dogs"),
            ("e-mail snake_case Wasser\u{ad}kocher cafe\u{301}", "e|mail|snake|case|Wasser\u{ad}kocher|cafe\u{301}"),
            ("C++17, C# and c, a#b count++ note²", "C++|17|C#|and|c|a|b|count|note"),
            ("東京のiPhone15は", "東|京|の|iPhone15|は"),
            ("हिन्दी น้ำ", "हिन्दी|น้|ำ"),
            ("\u{301} -- 🙂", ""),
        ] {
            assert_eq!(words(text).map(|word| &text[word.bytes]).collect::<Vec<_>>().join("|"), expected);
        }
    }

    #[test]
    fn punctuation_parts_only_the_characters_of_unspaced_scripts() {
        assert_eq!(words("a, b 東京。都 庁\n府").map(|word| word.position).collect::<Vec<_>>(), [0, 1, 2, 3, 5, 6, 8]);
    }
}
