//! The hits of a search, and what is shown of each. Titles and snippets come from the lake's tables, so the index has
//! no second copy of the text.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;

use pagelake_parse::PageId;
use pagelake_store::{cores, map_in_parallel};

use crate::corpus::{Corpus, DocumentAddress, Page};
use crate::parts::{PAGE_CONTENT, Part};
use crate::snippet::{Snippet, SnippetMaker};
use crate::{Control, Hit, Markers, Query, Result};

/// What a search has found. Its version must stay pinned while this is used.
pub struct Results {
    pub(crate) corpus: Arc<Corpus>,
    /// In no order until [`rank`](Self::rank) is called.
    pub hits: Vec<Hit>,
}

impl Results {
    /// Keeps the best hits, in order of score and then of page id.
    pub fn rank(&mut self, limit: Option<usize>) {
        let id = |hit: &Hit| self.corpus.pages[hit.page as usize].id;
        let order = |one: &Hit, other: &Hit| other.score.total_cmp(&one.score).then_with(|| id(one).cmp(&id(other)));
        if let Some(limit) = limit.filter(|&limit| limit < self.hits.len()) {
            self.hits.select_nth_unstable_by(limit, order);
            self.hits.truncate(limit);
        }
        self.hits.sort_unstable_by(order);
    }

    fn page(&self, hit: &Hit) -> &Page {
        &self.corpus.pages[hit.page as usize]
    }

    /// A hit's page.
    pub fn page_id(&self, hit: &Hit) -> PageId {
        self.page(hit).id
    }

    /// The address at which a hit's page is the latest.
    pub fn url(&self, hit: &Hit) -> Option<&str> {
        self.page(hit).url.as_deref()
    }

    /// The title of each of some hits.
    pub fn titles(&self, hits: &[Hit]) -> Result<Vec<Option<String>>> {
        self.by_part(hits.iter().map(|hit| Some(self.page(hit).raw)), |part, documents| {
            let mut titles = Vec::new();
            read_rows(part, "pages", "title", documents, |title| titles.push(title.map(str::to_owned))).map(|()| titles)
        })
    }

    /// The snippet of each of some hits: from its text or, if only they match, from its description and links.
    pub fn snippets(
        &self,
        hits: &[Hit],
        query: &Query,
        markers: &Markers,
        control: Control<'_>,
    ) -> Result<Vec<Option<String>>> {
        let of_texts = self.by_part(hits.iter().map(|hit| self.page(hit).content), |part, documents| {
            control.check()?;
            let (mut maker, mut snippets) = (SnippetMaker::new(query, markers, control), Vec::new());
            read_rows(part, PAGE_CONTENT, "text", documents, |text| {
                let document = self.corpus.document(documents[snippets.len()]);
                snippets.push(maker.of(text.unwrap_or_default(), as_usize(&document.span), document.language));
            })?;
            Ok(snippets)
        })?;
        let has_match = |snippet: &Option<Snippet>| snippet.as_ref().is_some_and(|snippet| snippet.has_match);
        let lacking = hits.iter().zip(&of_texts).map(|(hit, found)| (!has_match(found)).then(|| self.page(hit).raw));
        let of_others = self.by_part(lacking, |part, documents| {
            control.check()?;
            self.snippets_of_raw(part, documents, SnippetMaker::new(query, markers, control))
        })?;
        control.check()?;
        let better = |(of_text, other)| if has_match(&other) { other } else { Option::or(of_text, other) };
        Ok(of_texts.into_iter().zip(of_others).map(better).map(|snippet| Some(snippet?.text)).collect())
    }

    fn snippets_of_raw(
        &self,
        part: &Part,
        documents: &[DocumentAddress],
        mut maker: SnippetMaker<'_>,
    ) -> Result<Vec<Option<Snippet>>> {
        let mut texts: Vec<String> = Vec::new();
        read_rows(part, "pages", "description", documents, |text| texts.push(text.unwrap_or_default().to_owned()))?;
        let description_ends: Vec<usize> = texts.iter().map(String::len).collect();
        let mut link_rows: Vec<_> =
            documents.iter().map(|&at| as_usize(&self.corpus.document(at).span)).zip(0..).collect();
        link_rows.sort_by_key(|(rows, _)| rows.start);
        let mut owners = link_rows.iter().flat_map(|(rows, owner)| std::iter::repeat_n(*owner, rows.len()));
        let rows: Vec<_> = link_rows.iter().map(|(rows, _)| rows.clone()).collect();
        read_ranges(part, "links", "text", &rows, |link| {
            if let (Some(owner), Some(link)) = (owners.next(), link.filter(|link| !link.is_empty())) {
                let text: &mut String = &mut texts[owner];
                text.extend([if text.is_empty() { "" } else { " · " }, link]);
            }
        })?;
        let snippet =
            |((text, end), &at): ((&String, usize), _)| maker.of(text, 0..end, self.corpus.document(at).language);
        Ok(texts.iter().zip(description_ends).zip(documents).map(snippet).collect())
    }

    /// A value for each of some documents. `read` gets those of one part in order, and gives their values.
    fn by_part<T: Send>(
        &self,
        documents: impl ExactSizeIterator<Item = Option<DocumentAddress>>,
        read: impl Fn(&Part, &[DocumentAddress]) -> Result<Vec<Option<T>>> + Sync,
    ) -> Result<Vec<Option<T>>> {
        let mut values: Vec<Option<T>> = std::iter::repeat_with(|| None).take(documents.len()).collect();
        let places: BTreeMap<DocumentAddress, usize> =
            documents.zip(0..).filter_map(|(at, place)| Some((at?, place))).collect();
        let sorted: Vec<DocumentAddress> = places.keys().copied().collect();
        let groups: Vec<_> = sorted.chunk_by(|one, next| one.part == next.part).collect();
        let read =
            map_in_parallel(&groups, cores(), |group| read(&self.corpus.parts[group[0].part as usize].part, group));
        for (&place, value) in places.values().zip(read.into_iter().collect::<Result<Vec<_>>>()?.into_iter().flatten())
        {
            values[place] = value;
        }
        Ok(values)
    }
}

fn as_usize(range: &Range<u32>) -> Range<usize> {
    range.start as usize..range.end as usize
}

fn read_rows(
    part: &Part,
    table: &str,
    column: &str,
    documents: &[DocumentAddress],
    take: impl FnMut(Option<&str>),
) -> Result<()> {
    let rows: Vec<_> = documents.iter().map(|at| as_usize(&(at.row..at.row + 1))).collect();
    read_ranges(part, table, column, &rows, take)
}

fn read_ranges(
    part: &Part,
    table: &str,
    column: &str,
    rows: &[Range<usize>],
    take: impl FnMut(Option<&str>),
) -> Result<()> {
    Ok(part.table(table).map_or(Ok(()), |table| part.segment.for_each_text_at(table, column, rows, take))?)
}
