//! Finds any of a page's tokens in its texts.
//!
//! An Aho-Corasick automaton is slow to build and to run, and most pages repeat no token. So a prefilter samples the
//! text first. Without it, a crawl of GitHub is 20% slower.

use std::cell::OnceCell;
use std::collections::BTreeSet;
use std::ops::Range;

use aho_corasick::{AhoCorasick, AhoCorasickKind, Input, MatchKind};
use foldhash::HashSet;

/// The bounds on the length of a token.
pub(super) const MIN_TOKEN_LEN: usize = 8;
pub(super) const MAX_TOKEN_LEN: usize = 256;
const SAMPLE: usize = size_of::<u32>();
/// Longer steps would fill the filter.
const MAX_STEP: usize = 16;
const FILTER_WORDS: usize = 256;

pub(super) struct TokenSearch {
    tokens: BTreeSet<String>,
    /// The distance between samples. One of them then lies wholly inside any token in the text.
    step: usize,
    /// The first `step` 4-byte windows of each token.
    samples: HashSet<u32>,
    /// A Bloom filter of those, which rules out most samples without a look-up.
    filter: [u64; FILTER_WORDS],
    automaton: OnceCell<AhoCorasick>,
}

/// The word and the bit of a sample in the filter.
#[inline]
fn filter_bit(sample: u32) -> (usize, u64) {
    let hash = sample.wrapping_mul(0x9e37_79b1);
    ((hash >> 24) as usize, 1 << ((hash >> 18) & 63))
}

impl TokenSearch {
    /// The tokens are within the bounds on length.
    pub(super) fn new(tokens: BTreeSet<String>) -> Self {
        let step = tokens.iter().map(|token| token.len() - SAMPLE + 1).fold(MAX_STEP, usize::min);
        let samples = tokens.iter().flat_map(|token| token.as_bytes().array_windows().take(step));
        let (samples, mut filter): (HashSet<u32>, _) = (samples.copied().map(u32::from_ne_bytes).collect(), [0; _]);
        samples.iter().map(|&sample| filter_bit(sample)).for_each(|(word, bit)| filter[word] |= bit);
        Self { tokens, step, samples, filter, automaton: OnceCell::new() }
    }

    #[inline]
    fn has_sample(&self, sample: u32) -> bool {
        let (word, bit) = filter_bit(sample);
        self.filter[word] & bit != 0 && self.samples.contains(&sample)
    }

    /// The offset of the first sample from `at` on that a token has.
    fn next_sample(&self, text: &[u8], mut at: usize) -> Option<usize> {
        while !self.has_sample(u32::from_ne_bytes(*text.get(at..)?.first_chunk()?)) {
            at += self.step;
        }
        Some(at)
    }

    /// The byte ranges of the tokens in `text`.
    pub(super) fn find_all<'a>(&'a self, text: &'a str) -> impl Iterator<Item = Range<usize>> + 'a {
        std::iter::successors(self.find(text, 0), |last| self.find(text, last.end))
    }

    /// The first token from this offset on, and the longest of those that start there.
    fn find(&self, text: &str, mut from: usize) -> Option<Range<usize>> {
        loop {
            let first = self.next_sample(text.as_bytes(), from)?.saturating_sub(self.step).max(from);
            // A token that starts before `sure` ends within the part that is searched.
            let sure = first + MAX_TOKEN_LEN;
            let found = self.automaton().find(Input::new(text).range(first..text.len().min(sure + MAX_TOKEN_LEN)));
            match found.filter(|found| found.start() < sure) {
                Some(found) => return Some(found.range()),
                None => from = sure,
            }
        }
    }

    fn automaton(&self) -> &AhoCorasick {
        self.automaton.get_or_init(|| {
            let mut builder = AhoCorasick::builder();
            // The kind that is chosen by default can take 1 KB for each byte of a token.
            builder.match_kind(MatchKind::LeftmostLongest).kind(Some(AhoCorasickKind::ContiguousNFA));
            builder.build(&self.tokens).expect("the tokens are bounded in size")
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_finds_what_the_automaton_finds_in_the_whole_text() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..300 {
            let shortest = random.usize(MIN_TOKEN_LEN..24);
            let mut word = |length| (0..length).map(|_| random.char('a'..='f')).collect::<String>();
            let tokens = [shortest, shortest + 1, 40, MAX_TOKEN_LEN].map(&mut word);
            let start = tokens[3][..20].to_owned();
            let parts = [&tokens[..], &[start.clone(), word(1), word(3), word(250), "x".repeat(99)]].concat();
            let text: String = (0..30).map(|_| &*parts[random.usize(..parts.len())]).collect();
            let search = TokenSearch::new(tokens.into_iter().chain([start]).collect());
            let found = search.find_all(&text);
            assert!(found.eq(search.automaton().find_iter(&text).map(|found| found.range())), "{text}");
        }
    }
}
