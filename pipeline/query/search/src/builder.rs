//! Builds the index of one part in memory, as one segment of tantivy.

use std::path::PathBuf;

use tantivy::directory::RamDirectory;
use tantivy::indexer::SingleSegmentIndexWriter;
use tantivy::schema::{IndexRecordOption, Schema, TextFieldIndexing, TextOptions};
use tantivy::tokenizer::{Token, TokenStream, Tokenizer, TokenizerManager};
use tantivy::{Directory, Index, TantivyDocument, TantivyError};

use crate::Result;
use crate::index_file::{self, Document, FIELD};
use crate::terms::{Language, TermCache};
use crate::words::words;
use crate::zone::Zone;

/// It only sets the first size of tantivy's hash table.
const MEMORY_HINT_BYTES: usize = 4 << 20;
const TOKENIZER: &str = "analyzed";

pub(crate) struct IndexBuilder {
    writer: SingleSegmentIndexWriter,
    directory: RamDirectory,
    documents: Vec<Document>,
    cache: TermCache,
    /// The terms of the open document, in the form that [`AnalyzedText`] reads.
    analyzed: String,
    length: u32,
}

impl IndexBuilder {
    pub(crate) fn new() -> Result<Self> {
        let indexing = TextFieldIndexing::default().set_tokenizer(TOKENIZER).set_fieldnorms(false);
        let indexing = indexing.set_index_option(IndexRecordOption::WithFreqsAndPositions);
        let (mut schema, tokenizers, directory) = (Schema::builder(), TokenizerManager::new(), RamDirectory::create());
        schema.add_text_field("terms", TextOptions::default().set_indexing_options(indexing));
        tokenizers.register(TOKENIZER, AnalyzedText);
        let index = Index::builder().schema(schema.build()).tokenizers(tokenizers);
        let writer = index.single_segment_index_writer(directory.clone(), MEMORY_HINT_BYTES)?;
        Ok(Self {
            writer,
            directory,
            documents: Vec::new(),
            cache: TermCache::default(),
            analyzed: String::new(),
            length: 0,
        })
    }

    /// Adds a text to the open document. No phrase spans two texts. `zones` cover it, each with the offset of its end.
    pub(crate) fn add_text(&mut self, text: &str, language: Language, mut zones: &[(usize, Zone)]) {
        let mut position = 0;
        for word in words(text) {
            while zones[0].0 <= word.bytes.start {
                zones = &zones[1..];
            }
            let (zone, analyzed) = (zones[0].1, &mut self.analyzed);
            (position..word.position).for_each(|_| analyzed.push(' '));
            self.cache.with_terms(language, &text[word.bytes], |terms| {
                for term in terms {
                    analyzed.push_str(term);
                    analyzed.push(char::from(zone as u8));
                }
            });
            (position, self.length) = (word.position, self.length.saturating_add(zone.weight()));
        }
        self.analyzed.push_str("   ");
    }

    pub(crate) fn finish_document(&mut self, document: Document) -> Result<()> {
        let mut terms = TantivyDocument::with_capacity(self.analyzed.len() + 8);
        terms.add_text(FIELD, &self.analyzed);
        self.writer.add_document(terms)?;
        self.analyzed.clear();
        self.documents.push(Document { length: std::mem::take(&mut self.length), ..document });
        Ok(())
    }

    /// The bytes of the index file for the part with that key.
    pub(crate) fn finish(self, key: &str) -> Result<Vec<u8>> {
        let names = self.writer.finalize()?.directory().list_managed_files();
        let read = |name: PathBuf| Ok((name.clone(), self.directory.atomic_read(&name)?));
        let files = names.into_iter().map(read).collect::<Result<Vec<_>, TantivyError>>()?;
        Ok(index_file::encode(key, files, self.documents))
    }
}

/// Reads terms that are already made, since tantivy's tokenizers know neither a page's language nor its zones.
/// Each term ends with its [`Zone`], and each space advances the position.
#[derive(Clone)]
struct AnalyzedText;

impl Tokenizer for AnalyzedText {
    type TokenStream<'a> = Terms<'a>;

    fn token_stream<'a>(&'a mut self, text: &'a str) -> Terms<'a> {
        Terms { rest: text, token: Token { position: 0, ..Token::default() } }
    }
}

struct Terms<'a> {
    rest: &'a str,
    token: Token,
}

impl TokenStream for Terms<'_> {
    fn advance(&mut self) -> bool {
        let spaces = self.rest.bytes().take_while(|&byte| byte == b' ').count();
        let Some(zone_at) = self.rest.bytes().position(|byte| byte < b' ') else { return false };
        self.token.position += spaces;
        self.rest[spaces..=zone_at].clone_into(&mut self.token.text);
        self.rest = &self.rest[zone_at + 1..];
        true
    }

    fn token(&self) -> &Token {
        &self.token
    }

    fn token_mut(&mut self) -> &mut Token {
        &mut self.token
    }
}
