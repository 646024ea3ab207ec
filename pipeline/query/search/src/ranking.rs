//! Scores pages by BM25F.
//!
//! tantivy's own scorer takes its statistics from each index file, superseded captures included. Here they are those of
//! all the covered pages, so a score depends on neither batching nor what the lake had before.

use std::io;

use pagelake_store::{cores, map_in_parallel};

use crate::corpus::Corpus;
use crate::loader::Faulty;
use crate::matching::{Occurrences, PhraseTerms};
use crate::query::Phrase;
use crate::zone::Zone;
use crate::{Control, Mode, Query};

/// How quickly further occurrences of a word stop adding to the score.
const K1: f64 = 1.5;
/// How far a long page is marked down.
const B: f64 = 0.75;
/// The pages of this many phrases are in memory together.
const PHRASES_AT_ONCE: usize = 16;

/// A page that a search has found.
#[derive(Clone, Copy, Debug)]
pub struct Hit {
    /// Its place in [`Corpus::pages`].
    pub(crate) page: u32,
    /// Greater is better.
    pub score: f64,
}

/// The hits, in no order. They mean nothing if the search was told to stop.
pub(crate) fn score(corpus: &Corpus, query: &Query, control: Control<'_>) -> Result<Vec<Hit>, (Faulty, io::Error)> {
    let count = corpus.pages.len();
    let (mut scores, mut phrases_found, mut is_excluded) = (vec![0.0; count], vec![0; count], vec![false; count]);
    let mut weights = vec![0_u32; count];
    for phrases in query.phrases.chunks(PHRASES_AT_ONCE).take_while(|_| !(control.should_stop)()) {
        let found = find(corpus, phrases, control)?;
        for (at, phrase) in phrases.iter().enumerate() {
            let mut pages = Vec::new();
            for &(page, weight) in found.iter().flat_map(|in_part| &in_part[at]) {
                pages.extend((weights[page as usize] == 0).then_some(page as usize));
                weights[page as usize] += weight;
            }
            let rarity = (((count - pages.len()) as f64 + 0.5) / (pages.len() as f64 + 0.5)).ln_1p();
            for page in pages {
                let frequency = f64::from(std::mem::take(&mut weights[page])) / f64::from(Zone::Main.weight());
                let relative_length = f64::from(corpus.pages[page].length) / corpus.average_length;
                scores[page] += rarity * frequency * (K1 + 1.0) / (frequency + K1 * (1.0 - B + B * relative_length));
                phrases_found[page] += 1;
                is_excluded[page] |= phrase.is_excluded;
            }
        }
    }
    let needed = match query.mode {
        _ if query.phrases.is_empty() => 1,
        Mode::All => query.wanted().count(),
        Mode::Any => query.wanted().count().min(1),
    };
    let is_hit = |&page: &usize| phrases_found[page] >= needed && !is_excluded[page];
    Ok((0..count).filter(is_hit).map(|page| Hit { page: page as u32, score: scores[page] }).collect())
}

/// The occurrences by part, and then by phrase.
fn find(
    corpus: &Corpus,
    phrases: &[Phrase],
    control: Control<'_>,
) -> Result<Vec<Vec<Occurrences>>, (Faulty, io::Error)> {
    let terms: Vec<_> = phrases.iter().map(|phrase| PhraseTerms::new(phrase, corpus.languages)).collect();
    let found: Vec<io::Result<_>> = map_in_parallel(&corpus.parts, cores(), |part| {
        terms.iter().map(|terms| terms.find_in(part, control)).collect()
    });
    let failed = corpus.parts.iter().zip(&found).filter(|(_, found)| found.is_err());
    let faulty = failed.map(|(indexed, _)| indexed.identity()).collect();
    found.into_iter().collect::<io::Result<_>>().map_err(|cause| (faulty, cause))
}
