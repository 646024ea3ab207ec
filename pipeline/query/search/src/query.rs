//! What a user has typed, as the words and phrases to look for.

use foldhash::HashSet;

use crate::words::{Word, words};
use crate::{Error, Result};

/// The most words in a search.
const MAX_WORDS: usize = 1000;

/// How many of a search's words and phrases a page must have.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Mode {
    /// Every one.
    All,
    /// At least one.
    Any,
}

/// A search.
#[derive(Clone, Debug)]
pub struct Query {
    pub(crate) mode: Mode,
    pub(crate) phrases: Vec<Phrase>,
}

/// One word, or several that must follow each other.
#[derive(Clone, Debug, Eq, Hash, PartialEq)]
pub(crate) struct Phrase {
    /// Each in lower case, with its position after the first.
    pub(crate) words: Vec<(u32, String)>,
    pub(crate) is_excluded: bool,
}

impl Query {
    /// Any text is a search. This fails only if it has too many words.
    pub fn parse(text: &str, mode: Mode) -> Result<Self> {
        if words(text).nth(MAX_WORDS).is_some() {
            return Err(Error::TooManyWords(MAX_WORDS));
        }
        let is_quote = |c| matches!(c, '"' | '“' | '”' | '„' | '«' | '»' | '「' | '」');
        let (mut phrases, mut rest) = (Vec::new(), text.trim_start());
        while !rest.is_empty() {
            // `--verbose` is a word.
            let excluded = rest.strip_prefix('-').filter(|after| !after.starts_with('-'));
            let typed = excluded.unwrap_or(rest);
            let quoted = typed.strip_prefix(is_quote).and_then(|inside| inside.split_once(is_quote));
            // A quote that is never closed is punctuation.
            let unquoted = || {
                let ends = |&(at, c): &(usize, char)| c.is_whitespace() || (at > 0 && is_quote(c));
                typed.split_at(typed.char_indices().find(ends).map_or(typed.len(), |(at, _)| at))
            };
            let (part, after) = quoted.unwrap_or_else(unquoted);
            let found: Vec<Word> = words(part).collect();
            let pieces = match quoted.is_some() || excluded.is_some() {
                true => vec![&found[..]],
                false => pieces_of(part, &found, mode),
            };
            phrases.extend(pieces.into_iter().filter(|piece| !piece.is_empty()).map(|piece| {
                let word = |word: &Word| (word.position - piece[0].position, part[word.bytes.clone()].to_lowercase());
                Phrase { words: piece.iter().map(word).collect(), is_excluded: excluded.is_some() }
            }));
            rest = after.trim_start();
        }
        let mut seen = HashSet::default();
        phrases.retain(|phrase| seen.insert(phrase.clone()));
        Ok(Self { mode, phrases })
    }

    /// The phrases that a page should have.
    pub(crate) fn wanted(&self) -> impl Iterator<Item = &Phrase> {
        self.phrases.iter().filter(|phrase| !phrase.is_excluded)
    }
}

/// The phrases in some text without spaces or quotes. `e-mail` and `v1.2` are one each, and so is a run of Chinese.
/// When any word will do, each pair of characters in such a run stands for a word.
fn pieces_of<'w>(text: &str, words: &'w [Word], mode: Mode) -> Vec<&'w [Word]> {
    let are_joined = |one: &Word, next: &Word| {
        one.is_unspaced == next.is_unspaced
            && next.position == one.position + 1
            && !text[one.bytes.end..next.bytes.start].contains([',', ';', '|'])
    };
    let split = |run: &'w [Word]| {
        run.windows(if mode == Mode::Any && run[0].is_unspaced { run.len().min(2) } else { run.len() })
    };
    words.chunk_by(are_joined).flat_map(split).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parsed(text: &str, mode: Mode) -> String {
        let show = |phrase: &Phrase| {
            let words: Vec<&str> = phrase.words.iter().map(|(_, word)| word.as_str()).collect();
            format!("{}{}", if phrase.is_excluded { "-" } else { "" }, words.join("+"))
        };
        Query::parse(text, mode).unwrap().phrases.iter().map(show).collect::<Vec<_>>().join(" ")
    }

    #[test]
    fn quotes_make_a_phrase_and_a_dash_excludes() {
        for (text, expected) in [
            ("red  kettle Red", "red kettle"),
            ("\"red kettle\" -electric -“gas hob”", "red+kettle -electric -gas+hob"),
            ("a\"b c\"d", "a b+c d"),
            ("27\" monitor", "27 monitor"),
            ("e-mail --verbose - x -", "e+mail verbose x"),
            ("tea,coffee (title:a AND)", "tea coffee title+a and"),
            ("東京タワー、iPhone修理", "東+京+タ+ワ+ー iphone 修+理"),
            ("\"\" -\"\" * \"", ""),
        ] {
            assert_eq!(parsed(text, Mode::All), expected, "{text}");
        }
        assert_eq!(parsed("北京天气 \"東京都\" 茶", Mode::Any), "北+京 京+天 天+气 東+京+都 茶");
    }

    #[test]
    fn only_too_many_words_are_an_error() {
        let (mut rng, alphabet) =
            (fastrand::Rng::with_seed(1), ['"', '“', '-', ' ', 'a', '東', '\'', '#', '+', '\u{301}']);
        for _ in 0..5000 {
            let text: String = (0..rng.usize(..12)).map(|_| alphabet[rng.usize(..alphabet.len())]).collect();
            let query = Query::parse(&text, Mode::Any).unwrap();
            assert_eq!(query.phrases.is_empty(), !text.contains(['a', '東']), "{text}");
        }
        assert!(Query::parse(&"a ".repeat(MAX_WORDS), Mode::All).is_ok());
        assert!(Query::parse(&"a ".repeat(MAX_WORDS + 1), Mode::All).is_err());
    }
}
