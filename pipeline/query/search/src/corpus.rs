//! The pages that a search of one version covers, and where their documents are.

use std::sync::Arc;

use foldhash::{HashMap, HashMapExt};
use pagelake_parse::PageId;

use crate::addresses::Fetches;
use crate::index_file::{Document, IndexFile};
use crate::loader::{Faulty, OpenFiles};
use crate::parts::{Part, Parts};
use crate::terms::Language;

pub(crate) struct Corpus {
    pub(crate) parts: Vec<IndexedPart>,
    pub(crate) pages: Vec<Page>,
    /// The set of the pages' languages.
    pub(crate) languages: u64,
    pub(crate) average_length: f64,
}

pub(crate) struct IndexedPart {
    pub(crate) part: Part,
    pub(crate) file: Arc<IndexFile>,
    /// For each document, its page's place in [`Corpus::pages`], if that is covered.
    pub(crate) pages: Vec<Option<u32>>,
}

pub(crate) struct Page {
    pub(crate) id: PageId,
    pub(crate) url: Option<Arc<str>>,
    pub(crate) length: u32,
    pub(crate) raw: DocumentAddress,
    pub(crate) content: Option<DocumentAddress>,
}

/// A part's place in [`Corpus::parts`], and a document's in that.
#[derive(Clone, Copy, Eq, Ord, PartialEq, PartialOrd)]
pub(crate) struct DocumentAddress {
    pub(crate) part: u32,
    pub(crate) row: u32,
}

impl IndexedPart {
    /// Its entry in [`Faulty`].
    pub(crate) fn identity(&self) -> (String, u32) {
        (self.part.key.clone(), self.file.fingerprint)
    }
}

impl Corpus {
    /// Fails if titles were indexed in another language than their pages now have.
    pub(crate) fn new(parts: Parts, files: &OpenFiles, fetches: &Fetches) -> Result<Self, Faulty> {
        let raw_count = parts.raw.len();
        let indexed = |part: Part| {
            let file = Arc::clone(&files[&part.key]);
            IndexedPart { pages: vec![None; file.documents.len()], part, file }
        };
        let parts = parts.raw.into_iter().chain(parts.content).map(indexed).collect();
        let mut corpus = Self { parts, pages: Vec::new(), languages: 0, average_length: 0.0 };
        corpus.pages = corpus.covered_pages(raw_count, fetches);

        let (usual, mut faulty) = (Language::default(), Vec::new());
        for (number, page) in (0..).zip(&corpus.pages) {
            let language = page.content.map_or(usual, |content| corpus.document(content).language);
            faulty.extend((corpus.document(page.raw).language != language).then_some(page.raw.part as usize));
            corpus.languages |= language.bit();
            for at in page.content.into_iter().chain([page.raw]) {
                corpus.parts[at.part as usize].pages[at.row as usize] = Some(number);
            }
        }
        faulty.dedup();
        if !faulty.is_empty() {
            return Err(faulty.into_iter().map(|at| corpus.parts[at].identity()).collect());
        }
        let total_length: u64 = corpus.pages.iter().map(|page| u64::from(page.length)).sum();
        Ok(Self { average_length: total_length.max(1) as f64 / corpus.pages.len().max(1) as f64, ..corpus })
    }

    pub(crate) fn document(&self, at: DocumentAddress) -> &Document {
        &self.parts[at.part as usize].file.documents[at.row as usize]
    }

    /// The latest page of each address, and the pages without one. The first `raw_count` parts are those of `pages`.
    fn covered_pages(&self, raw_count: usize, fetches: &Fetches) -> Vec<Page> {
        let count = self.parts[..raw_count].iter().map(|part| part.pages.len()).sum();
        let (mut pages, mut places) = (Vec::<Page>::with_capacity(count), HashMap::<PageId, u32>::with_capacity(count));
        for (part, indexed) in (0..).zip(&self.parts) {
            for (row, &Document { page: id, length, .. }) in (0..).zip(&indexed.file.documents) {
                let at = DocumentAddress { part, row };
                if (part as usize) < raw_count {
                    places.insert(id, pages.len() as u32);
                    pages.push(Page { id, url: None, length, raw: at, content: None });
                } else if let Some(page) = places.get(&id).map(|&place| &mut pages[place as usize]) {
                    (page.content, page.length) = (Some(at), page.length.saturating_add(length));
                }
            }
        }
        for (url, id) in fetches.latest_pages() {
            let Some(page) = places.get(&id).map(|&place| &mut pages[place as usize]) else { continue };
            // Of several addresses, a page is listed under its own, or else under the first in the alphabet.
            let is_other = |url: &str| self.document(page.raw).address != Some(Document::hash_of_address(url));
            if page.url.as_ref().is_none_or(|listed| (is_other(url), url) < (is_other(listed), listed)) {
                page.url = Some(Arc::clone(url));
            }
        }
        pages.retain(|page| page.url.is_some() || self.document(page.raw).address.is_none());
        pages
    }
}
