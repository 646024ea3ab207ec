//! Finds the pages of one part that have a phrase, and how often.

use std::io;

use tantivy::postings::{Postings, SegmentPostings};
use tantivy::schema::IndexRecordOption;
use tantivy::{DocId, DocSet, InvertedIndexReader, TERMINATED};

use crate::Control;
use crate::corpus::IndexedPart;
use crate::query::Phrase;
use crate::terms::Language;
use crate::zone::Zone;

/// Each covered page that has a phrase, with the sum of the weights of its occurrences.
pub(crate) type Occurrences = Vec<(u32, u32)>;

/// A phrase, as the terms to look up.
pub(crate) struct PhraseTerms {
    /// Each word's position, and its terms. A term counts only in its set of languages.
    words: Vec<(u32, Vec<(String, u64)>)>,
    /// Counts are enough for one word, unless a page can have it under two terms.
    needs_positions: bool,
}

impl PhraseTerms {
    pub(crate) fn new(phrase: &Phrase, languages: u64) -> Self {
        let mut needs_positions = phrase.words.len() > 1;
        let with_terms = |(position, word): &(u32, String)| {
            let mut all: Vec<(String, u64)> = Vec::new();
            for language in Language::each_in(languages) {
                let terms = language.terms_of(word);
                needs_positions |= terms.len() > 1;
                for term in terms {
                    match all.iter_mut().find(|(known, _)| *known == term) {
                        Some((_, languages)) => *languages |= language.bit(),
                        None => all.push((term, language.bit())),
                    }
                }
            }
            (*position, all)
        };
        let words = phrase.words.iter().map(with_terms).collect();
        Self { words, needs_positions }
    }

    /// The result is incomplete if it is told to stop.
    pub(crate) fn find_in(&self, part: &IndexedPart, control: Control<'_>) -> io::Result<Occurrences> {
        let (index, mut words, mut found) = (part.file.terms()?, Vec::new(), Vec::new());
        let record =
            if self.needs_positions { IndexRecordOption::WithFreqsAndPositions } else { IndexRecordOption::WithFreqs };
        for (position, terms) in &self.words {
            let word = WordCursor::open(index, *position, terms, record)?;
            if word.lists.is_empty() || (control.should_stop)() {
                return Ok(found);
            }
            words.push(word);
        }
        let (mut document, mut positions) = (0, Positions::default());
        loop {
            let next = words.iter_mut().fold(document, |document, word| word.seek(document));
            if next == TERMINATED {
                return Ok(found);
            }
            if std::mem::replace(&mut document, next) != next && words.len() > 1 {
                continue;
            }
            if let Some(page) = part.pages[document as usize] {
                let language = part.file.documents[document as usize].language;
                let weight = match self.needs_positions {
                    true => positions.weigh_phrase(&mut words, document, language, control),
                    false => words[0].at(document, language).map(|it| it.postings.term_freq() * it.zone.weight()).sum(),
                };
                found.extend((weight > 0).then_some((page, weight)));
            }
            document += 1;
        }
    }
}

struct PostingList {
    postings: SegmentPostings,
    zone: Zone,
    languages: u64,
}

/// The posting lists of one word: one for each of its terms in each zone.
struct WordCursor {
    position: u32,
    lists: Vec<PostingList>,
}

impl WordCursor {
    fn open(
        index: &InvertedIndexReader,
        position: u32,
        terms: &[(String, u64)],
        record: IndexRecordOption,
    ) -> io::Result<Self> {
        let mut lists = Vec::new();
        for &(ref term, languages) in terms {
            let mut entries = index.terms().range().gt(term).lt(format!("{term} ")).into_stream()?;
            while let Some((key, info)) = entries.next() {
                if let Some(zone) = key.last().copied().and_then(Zone::of_byte) {
                    lists.push(PostingList {
                        postings: index.read_postings_from_terminfo(info, record)?,
                        zone,
                        languages,
                    });
                }
            }
        }
        Ok(Self { position, lists })
    }

    /// Moves to the first document from `target` on that has the word.
    fn seek(&mut self, target: DocId) -> DocId {
        let seek = |PostingList { postings, .. }: &mut PostingList| match postings.doc() {
            document if document >= target => document,
            document if document + 1 == target => postings.advance(),
            _ => postings.seek(target),
        };
        self.lists.iter_mut().map(seek).min().unwrap_or(TERMINATED)
    }

    fn at(&mut self, document: DocId, language: Language) -> impl Iterator<Item = &mut PostingList> {
        self.lists
            .iter_mut()
            .filter(move |list| list.postings.doc() == document && list.languages & language.bit() != 0)
    }
}

/// Buffers that are kept from one document to the next.
#[derive(Default)]
struct Positions {
    of_list: Vec<u32>,
    /// For each position in a document: the last `turn` in which a word was seen there.
    seen_in: Vec<u64>,
    turn: u64,
    /// Where the phrase may start, with the weight of that place.
    starts: Vec<(u32, u32)>,
}

impl Positions {
    /// An occurrence weighs as much as its first word.
    fn weigh_phrase(
        &mut self,
        words: &mut [WordCursor],
        document: DocId,
        language: Language,
        control: Control<'_>,
    ) -> u32 {
        let Self { of_list, seen_in, turn, starts } = self;
        starts.clear();
        for (at, word) in words.iter_mut().enumerate() {
            *turn += 1;
            for list in word.at(document, language) {
                list.postings.positions(of_list);
                seen_in.resize(seen_in.len().max(of_list.last().map_or(0, |&last| last as usize + 1)), 0);
                for &position in &*of_list {
                    // A word with two terms is in two lists.
                    if std::mem::replace(&mut seen_in[position as usize], *turn) != *turn && at == 0 {
                        starts.push((position, list.zone.weight()));
                    }
                }
            }
            starts.retain(|(start, _)| seen_in.get((start + word.position) as usize) == Some(turn));
            if starts.is_empty() || (control.should_stop)() {
                break;
            }
        }
        starts.iter().map(|(_, weight)| weight).sum()
    }
}
