//! Splits a text into words, and hashes their runs.
//!
//! A word is a run of letters, digits and combining marks, in lower case. In a script that is written without spaces,
//! each character is a word.

use std::sync::LazyLock;

use unicode_normalization::char::is_combining_mark;

const SHINGLE_WORDS: usize = 5;
const FNV_OFFSET: u64 = 0xcbf2_9ce4_8422_2325;
const FNV_PRIME: u64 = 0x0100_0000_01b3;

#[derive(Clone, Copy)]
enum Class {
    Letter(char),
    Word(char),
    Separator,
    /// It is invisible, and can stand inside a word.
    Ignored,
}

/// The classes of the alphabets and of common punctuation. Unicode's own tables need a binary search.
static COMMON: LazyLock<Vec<Class>> = LazyLock::new(|| ('\0'..'\u{2100}').map(class_of).collect());

fn class_of(character: char) -> Class {
    match character {
        '\u{ad}' | '\u{200b}'..='\u{200f}' | '\u{2060}' | '\u{fe00}'..='\u{fe0f}' | '\u{feff}' => Class::Ignored,
        '\u{3400}'..='\u{4dbf}' | '\u{4e00}'..='\u{9fff}' | '\u{f900}'..='\u{faff}' | '\u{20000}'..='\u{3ffff}' => {
            Class::Word(character)
        }
        _ if !character.is_alphanumeric() && !is_combining_mark(character) => Class::Separator,
        // Thai and Lao, Burmese, Khmer, kana, and half-width kana.
        '\u{e00}'..='\u{eff}'
        | '\u{1000}'..='\u{109f}'
        | '\u{1780}'..='\u{17ff}'
        | '\u{3000}'..='\u{30ff}'
        | '\u{ff66}'..='\u{ff9f}' => Class::Word(character),
        // Two lower-case letters share each of the capitals Σ and I.
        'ς' => Class::Letter('σ'),
        'ı' => Class::Letter('i'),
        _ => Class::Letter(character.to_lowercase().next().unwrap_or(character)),
    }
}

/// The hash of each shingle, with repeats. A text of under five words has one shingle, and one without words has none.
pub(crate) fn shingles_of(text: &str) -> Vec<u64> {
    let words = word_hashes(text);
    let hash = |run: &[u64]| mix(run.iter().fold(0, |hash: u64, word| hash.rotate_left(13).wrapping_add(*word)));
    words.windows(words.len().clamp(1, SHINGLE_WORDS)).map(hash).collect()
}

fn word_hashes(text: &str) -> Vec<u64> {
    let common = COMMON.as_slice();
    let append = |word: u64, letter: char| (word ^ u64::from(letter)).wrapping_mul(FNV_PRIME);
    let (mut words, mut word) = (Vec::with_capacity(text.len() / 4), FNV_OFFSET);
    let mut finish = |word: u64| {
        if word != FNV_OFFSET {
            words.push(mix(word));
        }
        FNV_OFFSET
    };
    for character in text.chars() {
        // The commonest case needs no table.
        if character.is_ascii_lowercase() {
            word = append(word, character);
            continue;
        }
        word = match common.get(character as usize).copied().unwrap_or_else(|| class_of(character)) {
            Class::Letter(letter) => append(word, letter),
            Class::Word(letter) => {
                finish(word);
                finish(append(FNV_OFFSET, letter))
            }
            Class::Separator => finish(word),
            Class::Ignored => word,
        };
    }
    finish(word);
    words
}

/// The finalizer of SplitMix64.
pub(crate) fn mix(bits: u64) -> u64 {
    let bits = (bits ^ (bits >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    let bits = (bits ^ (bits >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
    bits ^ (bits >> 31)
}
