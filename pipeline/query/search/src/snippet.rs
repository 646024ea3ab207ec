//! Picks the passage of a text that shows a search's words best.

use std::cmp::Reverse;
use std::ops::Range;

use foldhash::{HashMap, HashSet};

use crate::terms::{Language, TermCache};
use crate::words::words;
use crate::{Control, Query};

const SNIPPET_BYTES: usize = 240;
/// The most text before the first match, if the passage has room for it.
const LEAD_BYTES: usize = 70;
/// The passage is chosen among a text's first matches.
const MAX_MATCHES: usize = 10_000;

/// What to put before and after each match in a snippet.
#[derive(Clone, Debug, Default)]
pub struct Markers {
    /// Such as `<b>`.
    pub before: String,
    /// Such as `</b>`.
    pub after: String,
}

pub(crate) struct Snippet {
    pub(crate) text: String,
    pub(crate) has_match: bool,
}

/// An occurrence of one of the query's phrases.
#[derive(Clone)]
struct Match {
    bytes: Range<usize>,
    phrase: usize,
}

/// A query's phrases in one language, with a number for each distinct term.
#[derive(Default)]
struct Patterns {
    numbers: HashMap<String, usize>,
    /// Each phrase's words, as their positions and terms.
    phrases: Vec<Vec<(u32, Vec<usize>)>>,
    /// For a term, the phrases that can start with it.
    starting_with: HashMap<usize, Vec<usize>>,
}

impl Patterns {
    fn new(query: &Query, language: Language) -> Self {
        let mut patterns = Self::default();
        for phrase in query.wanted() {
            let mut number = |term| {
                let next = patterns.numbers.len();
                *patterns.numbers.entry(term).or_insert(next)
            };
            let numbered = |(position, word): &(u32, String)| {
                (*position, language.terms_of(word).into_iter().map(&mut number).collect())
            };
            let words: Vec<(u32, Vec<usize>)> = phrase.words.iter().map(numbered).collect();
            words[0]
                .1
                .iter()
                .for_each(|&term| patterns.starting_with.entry(term).or_default().push(patterns.phrases.len()));
            patterns.phrases.push(words);
        }
        patterns
    }
}

pub(crate) struct SnippetMaker<'a> {
    query: &'a Query,
    markers: &'a Markers,
    cache: TermCache,
    patterns: HashMap<Language, Patterns>,
    control: Control<'a>,
}

impl<'a> SnippetMaker<'a> {
    pub(crate) fn new(query: &'a Query, markers: &'a Markers, control: Control<'a>) -> Self {
        Self { query, markers, cache: TermCache::default(), patterns: HashMap::default(), control }
    }

    /// The passage with the most of the query's phrases, in `main` if it can be. Without any, it is the start of `main`.
    pub(crate) fn of(&mut self, text: &str, main: Range<usize>, language: Language) -> Option<Snippet> {
        let matches = self.matches_in(text, language);
        let best = best_passage(&matches, &main);
        let start = best.as_ref().map_or(main.start, |best| {
            let lead = SNIPPET_BYTES.saturating_sub(best.len()).min(LEAD_BYTES);
            let earliest = text.ceil_char_boundary(best.start.saturating_sub(lead));
            let line_start = text[earliest..best.start]
                .rfind('\n')
                .or((earliest > 0).then(|| text[earliest..best.start].find(' ')).flatten());
            let is_in_word = earliest > 0 && text.as_bytes()[earliest].is_ascii();
            line_start.map_or(if is_in_word { best.start } else { earliest }, |at| earliest + at + 1)
        });
        let mut end = text.floor_char_boundary(start + SNIPPET_BYTES);
        if end < text.len() {
            let last_space = text[start..end].rfind([' ', '\n']).map(|at| start + at);
            end = last_space
                .filter(|&at| at >= best.as_ref().map_or(0, |it| it.end).max(end.saturating_sub(LEAD_BYTES)))
                .unwrap_or(end);
        }
        let marked = self.mark(text, start..end, &matches);
        let is_break = |at: Option<&u8>| at.is_none_or(|&byte| byte == b'\n');
        let opening = if is_break(text.as_bytes()[..start].last()) { "" } else { "…" };
        let ending = if is_break(text.as_bytes().get(end)) { "" } else { "…" };
        (!marked.is_empty()).then(|| Snippet { text: format!("{opening}{marked}{ending}"), has_match: best.is_some() })
    }

    /// In the order of their starts.
    fn matches_in(&mut self, text: &str, language: Language) -> Vec<Match> {
        let (query, should_stop) = (self.query, self.control.should_stop);
        let patterns = self.patterns.entry(language).or_insert_with(|| Patterns::new(query, language));
        let (mut found, mut ends) = (Vec::new(), HashMap::default());
        for word in words(text).take_while(|_| !should_stop()) {
            self.cache.with_terms(language, &text[word.bytes.clone()], |terms| {
                for &term in terms.iter().filter_map(|term| patterns.numbers.get(term)) {
                    ends.insert((word.position, term), word.bytes.end);
                    found.push((word.position, term, word.bytes.start));
                }
            });
        }
        let starts = found.into_iter().flat_map(|(position, term, start)| {
            patterns.starting_with.get(&term).into_iter().flatten().map(move |&phrase| (position, phrase, start))
        });
        let whole_phrase = |(position, phrase, start): (u32, usize, usize)| {
            let end_of = |_, (offset, terms): &(u32, Vec<usize>)| {
                terms.iter().find_map(|&term| ends.get(&(position + offset, term)).copied())
            };
            Some(Match { bytes: start..patterns.phrases[phrase].iter().try_fold(start, end_of)?, phrase })
        };
        starts.take_while(|_| !should_stop()).filter_map(whole_phrase).take(MAX_MATCHES).collect()
    }

    /// A passage on one line, with its matches marked.
    fn mark(&self, text: &str, passage: Range<usize>, matches: &[Match]) -> String {
        let mut marks: Vec<Range<usize>> = Vec::new();
        for found in matches.iter().filter(|found| passage.contains(&found.bytes.start)) {
            let end = found.bytes.end.min(passage.end);
            match marks.last_mut() {
                Some(last) if found.bytes.start <= last.end => last.end = last.end.max(end),
                _ => marks.push(found.bytes.start..end),
            }
        }
        let (mut marked, mut copied, mut follows_space) = (String::new(), passage.start, true);
        let cuts =
            marks.iter().flat_map(|mark| [(mark.start, &*self.markers.before), (mark.end, &*self.markers.after)]);
        for (cut, marker) in cuts.chain([(passage.end, "")]) {
            for c in text[copied..cut].chars() {
                let is_space = c.is_whitespace() || c.is_control();
                marked.extend((!is_space || !follows_space).then_some(if is_space { ' ' } else { c }));
                follows_space = is_space;
            }
            marked.push_str(marker);
            copied = cut;
        }
        marked.truncate(marked.trim_end_matches(' ').len());
        marked
    }
}

/// From the start of the passage's first match to the end of its last.
fn best_passage(matches: &[Match], main: &Range<usize>) -> Option<Range<usize>> {
    let mut phrases = HashSet::default();
    let rate = |first: usize| {
        let Range { start, mut end } = matches[first].bytes;
        phrases.clear();
        for found in matches[first..].iter().take_while(|found| found.bytes.end <= start + SNIPPET_BYTES) {
            end = if phrases.insert(found.phrase) { end.max(found.bytes.end) } else { end };
        }
        (phrases.len(), main.contains(&start), Reverse(start), end)
    };
    (0..matches.len()).map(rate).max().map(|(_, _, Reverse(start), end)| start..end)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Mode;

    fn snippet(search: &str, text: &str, main: Range<usize>) -> Option<String> {
        let (query, markers) =
            (Query::parse(search, Mode::Any).unwrap(), Markers { before: "[".into(), after: "]".into() });
        let control = Control { should_stop: &|| false, progress: &|_, _| {} };
        SnippetMaker::new(&query, &markers, control).of(text, main, Language::default()).map(|snippet| snippet.text)
    }

    #[test]
    fn it_marks_whole_words_and_whole_phrases() {
        for (search, text, expected) in [
            ("kettle ai", "Parkettleger said:\n  Kettles\u{1b} boil", "[Kettles] boil"),
            ("\"red kettle\" -red", "A red pot, a red kettle", "A red pot, a [red kettle]"),
            ("東京都", "京の東京都。都", "京の[東京都]。都"),
            ("none", "First line\nsecond", "First line second"),
        ] {
            assert_eq!(snippet(search, text, 0..0).unwrap(), expected);
        }
        assert_eq!(snippet("a", " \n", 0..0), None);
    }

    #[test]
    fn it_prefers_more_words_and_then_the_main_text() {
        let filler = "and so on ".repeat(40);
        let text = format!("Tea menu\n{filler}\nTea is hot. {filler}tea with milk {filler}");
        assert!(snippet("tea", &text, 9..text.len()).unwrap().starts_with("[Tea] is hot"));
        let both = snippet("tea milk", &text, 0..8).unwrap();
        assert!(both.starts_with('…') && both.ends_with('…') && both.contains(" [tea] with [milk] "), "{both}");
    }

    #[test]
    fn any_text_gives_a_short_passage() {
        let (mut rng, pieces) =
            (fastrand::Rng::with_seed(2), ["a", "é", "東", " ", "\n", "\u{301}", "a a", "xxxxxxxxxxxxxxxxxxxx"]);
        for _ in 0..500 {
            let mut text = |most| (0..rng.usize(..most)).map(|_| pieces[rng.usize(..pieces.len())]).collect::<String>();
            let (search, text) = (format!("\"{}\" {}", text(4), text(3)), text(300));
            let plain = snippet(&search, &text, 0..0).unwrap_or_default().replace(['[', ']', '…'], "");
            assert!(
                plain.len() <= SNIPPET_BYTES && text.split_whitespace().collect::<Vec<_>>().join(" ").contains(&plain)
            );
        }
    }
}
