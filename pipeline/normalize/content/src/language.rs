//! Detects the language of a page from a sample of its prose.

use whatlang::Lang;

use crate::lines::{Line, Lines};

/// The bytes of the first sample, and of the one that is tried if that leaves doubt. Time grows with the size.
const SAMPLE_SIZES: [usize; 2] = [400, 2400];
/// A sample is taken from this many places, so that a quotation or a notice in another language does not decide.
const PIECES: usize = 4;
/// With fewer bytes of prose than this, more kinds of line are sampled.
const ENOUGH_PROSE: usize = 200;
const MIN_PROSE_LINE: usize = 40;
/// whatlang is sure of any script that only one language uses, even from a single `π`.
const MIN_SAMPLE: usize = 24;

/// Frequent in English and rare elsewhere. A sample with enough of them is English.
#[rustfmt::skip]
const ENGLISH_WORDS: [&str; 24] = [
    "the", "and", "of", "that", "with", "you", "your", "this", "from", "have", "it", "they", "their", "which", "what",
    "when", "were", "been", "would", "about", "there", "these", "our", "how",
];
const ENGLISH_PERCENT: usize = 12;
const MIN_ENGLISH_WORDS: usize = 6;

/// An ISO 639-1 code, or `None` if unsure. `main` has the lines of the main text.
pub(crate) fn detect_language(lines: &Lines, main: &[&Line]) -> Option<&'static str> {
    let is_prose = |line: &Line| line.text.len() >= MIN_PROSE_LINE && line.link_bytes * 2 < line.text.len();
    let texts = |from: &mut dyn Iterator<Item = &Line>, must_be_prose: bool| -> Vec<&str> {
        from.filter(|line| !line.is_code && (!must_be_prose || is_prose(line)))
            .map(|line| lines.text_of(line))
            .collect()
    };
    let is_enough = |texts: &Vec<&str>| texts.iter().map(|text| text.len()).sum::<usize>() >= ENOUGH_PROSE;
    let of_main = |must_be_prose| texts(&mut main.iter().copied(), must_be_prose);
    let own = Some(of_main(true)).filter(is_enough).unwrap_or_else(|| of_main(false));
    if is_enough(&own) {
        return language_of_texts(&own);
    }
    // A translated page often keeps its English menus and notices, so only lines in another script may help.
    if is_in_other_script(&own.concat()) {
        let mut alike = lines.all.iter().filter(|line| is_in_other_script(lines.text_of(line)));
        return language_of_texts(&own).or_else(|| language_of_texts(&texts(&mut alike, false)));
    }
    let prose = Some(texts(&mut lines.all.iter(), true)).filter(is_enough);
    language_of_texts(&prose.unwrap_or_else(|| texts(&mut lines.all.iter(), false)))
}

fn language_of_texts(texts: &[&str]) -> Option<&'static str> {
    let samples = SAMPLE_SIZES.into_iter().map(|size| sample_of(texts, size));
    iso_639_1(samples.filter(|sample| sample.len() >= MIN_SAMPLE).find_map(|sample| language_of(&sample))?)
}

fn language_of(sample: &str) -> Option<Lang> {
    // whatlang compares any sample with each of its languages, which the commonest case does not need.
    let words = || sample.split_ascii_whitespace();
    let english = words().filter(|word| ENGLISH_WORDS.iter().any(|own| own.eq_ignore_ascii_case(word))).count();
    if english >= MIN_ENGLISH_WORDS && english * 100 >= words().count() * ENGLISH_PERCENT {
        return Some(Lang::Eng);
    }
    whatlang::detect(sample).filter(whatlang::Info::is_reliable).map(|info| info.lang())
}

/// The words in about `size` bytes, from evenly spaced places.
fn sample_of(texts: &[&str], size: usize) -> String {
    let total: usize = texts.iter().map(|text| text.len()).sum();
    let (piece, stride) = if total > size { (size / PIECES, total / PIECES) } else { (size, size) };
    let (mut sample, mut offset) = (String::with_capacity(size + PIECES), 0);
    for text in texts {
        for start in (offset / stride * stride..offset + text.len()).step_by(stride) {
            let [from, to] = [start, start + piece].map(|at| text.floor_char_boundary(at.saturating_sub(offset)));
            for word in text[from..to].split_whitespace().filter(|word| is_natural(word)) {
                sample.extend([word, " "]);
            }
        }
        offset += text.len();
    }
    // whatlang takes the script with the most letters, but names of products and of functions are in Latin letters in
    // any language, and a Chinese character says as much as several of them.
    if is_in_other_script(&sample) {
        sample.retain(|letter| !letter.is_ascii_alphabetic());
    }
    sample
}

/// Whether letters of other scripts than Latin take more bytes than those of ASCII.
fn is_in_other_script(text: &str) -> bool {
    let is_other = |letter: &char| !matches!(letter, ..'\u{370}' | '\u{1e00}'..'\u{1f00}') && letter.is_alphabetic();
    let other_bytes: usize = text.chars().filter(is_other).map(char::len_utf8).sum();
    other_bytes > text.bytes().filter(u8::is_ascii_alphabetic).count()
}

/// Whether it is no number, address or identifier. Scripts without spaces have all of those inside their "words".
fn is_natural(word: &str) -> bool {
    word.contains(char::is_alphabetic)
        && !(word.is_ascii()
            && word.contains(|sign: char| {
                sign.is_ascii_digit()
                    || matches!(sign, '_' | '/' | '\\' | '=' | '@' | '{' | '}' | '<' | '>' | '$' | '#')
            }))
}

fn iso_639_1(lang: Lang) -> Option<&'static str> {
    match lang {
        // The standard has codes only for the macrolanguages that these belong to.
        Lang::Cmn => Some("zh"),
        Lang::Pes => Some("fa"),
        _ => isolang::Language::from_639_3(lang.code())?.to_639_1(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_language_has_a_code() {
        for &lang in Lang::all() {
            assert_eq!(iso_639_1(lang).map(str::len), Some(2), "{lang}");
        }
    }

    #[test]
    fn a_sample_is_small_and_comes_from_all_over_the_text() {
        let (first, last) = ("süß ".repeat(5000), "早い ".repeat(50));
        let texts = [&[&*first][..], &[&*last; 100]].concat();
        let sample = sample_of(&texts, 400);
        assert!(sample.len() < 450 && sample.contains('ü') && sample.contains('早'), "{sample}");
        assert_eq!(sample_of(&["Call moor_boat() at 12", "", "or https://example.com"], 400), "Call at or ");
    }
}
