//! Builds the DOM that a browser would, by feeding our tokens to html5ever's tree builder.
//!
//! Start tags, text and scripts, which are nearly all of a page, come from the steps recorded during parsing. Our
//! tokenizer reads only what a walk omits (end tags, SVG, templates), or a whole page that has no recorded steps.
//! html5ever's own tokenizer reads malformed comments, doctypes and CDATA sections, whose details ours does not keep.
//!
//! The tree builder alone decides where raw text and CDATA may start. A recorded step is used only if it begins
//! exactly where the previous token ended, so it does no harm where `open_elements` decided otherwise.

use std::borrow::Cow;
use std::cell::Cell;
use std::rc::Rc;

use dom_query::{Document, NodeId};
use foldhash::HashMap;
use html5ever::tendril::{StrTendril, TendrilSink};
use html5ever::tokenizer::states::RawKind;
use html5ever::tokenizer::{self as standard, EndTag, StartTag, TokenSink, TokenSinkResult};
use html5ever::tree_builder::{Tracer, TreeBuilderOpts};
use html5ever::{LocalName, ParseOpts, Parser, QualName, ns, parse_document};

use super::source_text::{decode_attribute, decode_text, lower_case, replace_nul, span_in};
use super::tokens::{TextRun, Token, Tokenizer};
use crate::Html;
use crate::step::Step;
use crate::tag_kind::TagKind;

/// The tree builder takes time quadratic in each of these two.
const MAX_ATTRIBUTES: usize = 1000;
const MAX_DEPTH: usize = 1000;
/// The limit on a tree's estimated memory: enough for 800,000 nodes.
const MAX_BYTES: usize = 128 << 20;
const NODE_BYTES: usize = 160;
const ATTRIBUTE_BYTES: usize = 40;

/// The limit that a page exceeds. Limits count work and not time, so the result is the same on every machine.
#[derive(Clone, Copy, Debug, PartialEq, thiserror::Error)]
#[error("{0}")]
pub struct TooCostly(pub &'static str);

impl Html<'_> {
    /// The DOM that a browser builds with scripts disabled. The first call builds it, and all extractors then share
    /// it, so do not modify it.
    ///
    /// Fails if the page is nested more than 1,000 elements deep, has a tag with more than 1,000 attributes, or has
    /// more than about 800,000 nodes. A [`walk`](Self::walk) has no such limits and is several times faster.
    ///
    /// ```
    /// let html = pagelake_parse::Html::new("<table><td data-sku=K1>Kettle", false);
    /// let tree = html.tree()?;
    /// assert_eq!(tree.select("tbody > tr > td").attr("data-sku").as_deref(), Some("K1"));
    /// # Ok::<(), pagelake_parse::TooCostly>(())
    /// ```
    pub fn tree(&self) -> Result<Rc<Document>, TooCostly> {
        Rc::unwrap_or_clone(self.cached(|| build(self).map(Rc::new)))
    }
}

fn build(html: &Html<'_>) -> Result<Document, TooCostly> {
    if u32::try_from(html.text().len()).is_err() {
        return Err(TooCostly("the page is larger than 4 GB"));
    }
    let tree_builder = TreeBuilderOpts { scripting_enabled: false, ..TreeBuilderOpts::default() };
    let mut feeder = Feeder {
        html,
        shared: html.text().into(),
        tag_names: [const { None }; _],
        attribute_names: HashMap::with_capacity_and_hasher(64, Default::default()),
        steps: html.steps.as_deref().unwrap_or_default(),
        tokenizer: Tokenizer::new(html.text()),
        parser: parse_document(Document::default(), ParseOpts { tree_builder, ..ParseOpts::default() }),
        cost: Cost::default(),
    };
    feeder.feed_all()?;
    Ok(feeder.parser.finish())
}

struct Feeder<'a> {
    html: &'a Html<'a>,
    /// A copy of the HTML. The tree's texts and values are slices of it, which saves an allocation for each.
    shared: StrTendril,
    /// The names of tags so far, by their kind. A look-up is much faster than html5ever's interning.
    tag_names: [Option<LocalName>; 256],
    /// The same for attributes.
    attribute_names: HashMap<Cow<'a, str>, AttributeName>,
    /// The recorded steps that have not been passed yet.
    steps: &'a [Step],
    tokenizer: Tokenizer<'a>,
    parser: Parser<Document>,
    cost: Cost,
}

struct AttributeName {
    interned: LocalName,
    /// Where the last tag with an attribute of this name ends, by which duplicates are found.
    last_tag_end: usize,
}

/// What the tree has cost so far.
#[derive(Default)]
struct Cost {
    nodes: usize,
    bytes: usize,
    /// The number of tokens other than text.
    tags: usize,
    /// The largest number of attributes on one element.
    most_attributes: usize,
    /// The attributes of all `<html>` and `<body>` tags, which a browser merges onto two elements.
    root_attributes: usize,
}

/// Counts the elements that the tree builder holds open.
#[derive(Default)]
struct Depth(Cell<usize>);

impl Tracer for Depth {
    type Handle = NodeId;

    fn trace_handle(&self, _: &NodeId) {
        self.0.update(|depth| depth + 1);
    }
}

impl<'a> Feeder<'a> {
    fn feed_all(&mut self) -> Result<(), TooCostly> {
        loop {
            let (html, start) = (self.html.text(), self.tokenizer.at);
            let Some(token) = self.next_token() else {
                // A browser keeps a truncated comment, and drops a truncated tag.
                let rest = &html[start..];
                if !matches!(rest.as_bytes(), [_, b'/', first, ..] | [_, first, ..] if first.is_ascii_alphabetic()) {
                    self.feed_markup(rest);
                }
                return Ok(());
            };
            match token {
                Token::Text(text) => self.feed_text(text),
                Token::StartTag => self.feed_start_tag()?,
                Token::EndTag => _ = self.feed_tag(EndTag, Vec::new()),
                Token::Comment(_) | Token::Cdata(_) => self.feed_comment(&html[start..self.tokenizer.at]),
            }
            self.check_cost(!matches!(token, Token::Text(_)))?;
        }
    }

    /// Consumes the recorded start tag or text that starts at the tokenizer's offset, if there is one.
    fn recorded_step(&mut self) -> Option<&'a Step> {
        loop {
            let start = match self.steps.first()? {
                Step::Open(tag) => Some(tag.name.start - 1),
                Step::Text { span, .. } => Some(span.start),
                _ => None,
            };
            if start > Some(self.tokenizer.at) {
                return None;
            }
            let step = self.steps.split_off_first();
            if start == Some(self.tokenizer.at) {
                return step;
            }
        }
    }

    fn next_token(&mut self) -> Option<Token<'a>> {
        let (step, html, tokenizer) = (self.recorded_step(), self.html.text(), &mut self.tokenizer);
        match step {
            Some(&Step::Text { ref span, is_plain }) => {
                tokenizer.at = span.end;
                Some(Token::Text(TextRun { raw: &html[span.clone()], is_plain }))
            }
            Some(Step::Open(tag)) => {
                tokenizer.tag.set_source(html, tag);
                tokenizer.at = tag.end;
                Some(Token::StartTag)
            }
            _ => {
                tokenizer.reads_cdata = html[tokenizer.at..].starts_with("<![")
                    && self.parser.tokenizer.sink.adjusted_current_node_present_but_not_in_html_namespace();
                tokenizer.next()
            }
        }
    }

    /// The content of the element just opened. If its start tag was a recorded step, the content is the next one.
    fn raw_text(&mut self) -> &'a str {
        let Some(Step::RawText(span)) = self.steps.first() else { return self.tokenizer.raw_text() };
        self.tokenizer.at = span.end;
        &self.html.text()[span.clone()]
    }

    #[inline]
    fn feed(&self, token: standard::Token) -> TokenSinkResult<NodeId> {
        // The document keeps every parse error, and each NUL is one.
        self.parser.tokenizer.sink.sink.errors.borrow_mut().clear();
        self.parser.tokenizer.sink.process_token(token, 1)
    }

    /// Feeds a comment, a declaration or a CDATA section.
    fn feed_comment(&mut self, markup: &'a str) {
        match markup.strip_prefix("<!--").and_then(|rest| rest.strip_suffix("-->")) {
            Some(text) => _ = self.feed(standard::CommentToken(self.tendril(replace_nul(text.into())))),
            None => self.feed_markup(markup),
        }
    }

    /// Feeds markup through html5ever's tokenizer, in pieces so that its parse errors do not pile up.
    fn feed_markup(&mut self, mut markup: &str) {
        while !markup.is_empty() {
            let piece;
            (piece, markup) = markup.split_at(markup.floor_char_boundary(64 << 10));
            self.parser.process(piece.into());
            self.parser.tokenizer.sink.sink.errors.borrow_mut().clear();
        }
    }

    /// `text` is borrowed from the HTML, or is decoded.
    #[inline]
    fn tendril(&self, text: Cow<'a, str>) -> StrTendril {
        match text {
            // A tendril holds this much in itself.
            Cow::Borrowed(text) if text.len() <= 8 => text.into(),
            Cow::Borrowed(text) => {
                let span = span_in(self.html.text(), text);
                self.shared.subtendril(span.start as u32, span.len() as u32)
            }
            Cow::Owned(text) => text.into(),
        }
    }

    fn feed_characters(&self, text: Cow<'a, str>) {
        _ = self.feed(standard::CharacterTokens(self.tendril(text)));
    }

    fn feed_text(&self, text: TextRun<'a>) {
        if text.is_plain {
            return self.feed_characters(without_bom(text.raw).into());
        }
        for (index, part) in without_bom(text.raw).split('\0').enumerate() {
            if index > 0 {
                _ = self.feed(standard::NullCharacterToken);
            }
            self.feed_characters(decode_text(part));
        }
    }

    /// The attributes of the last tag, up to one past the limit. The first of duplicates wins.
    fn attributes(&mut self) -> Vec<html5ever::Attribute> {
        let mut attributes = Vec::new();
        for (name, value) in self.tokenizer.tag.attribute_list().raw() {
            // Keys are normalised, so a name that is found as written needs no change.
            let name = match self.attribute_names.get_mut(name) {
                Some(known) => known,
                None => self
                    .attribute_names
                    .entry(replace_nul(lower_case(name)))
                    .or_insert_with_key(|name| AttributeName { interned: (**name).into(), last_tag_end: 0 }),
            };
            if std::mem::replace(&mut name.last_tag_end, self.tokenizer.at) != self.tokenizer.at {
                let name = QualName::new(None, ns!(), name.interned.clone());
                attributes.push(html5ever::Attribute { name, value: self.tendril(decode_attribute(value)) });
            }
            if attributes.len() > MAX_ATTRIBUTES {
                break;
            }
        }
        attributes
    }

    fn feed_tag(&mut self, kind: standard::TagKind, attrs: Vec<html5ever::Attribute>) -> TokenSinkResult<NodeId> {
        let tag = &self.tokenizer.tag;
        let intern = || LocalName::from(replace_nul(Cow::Borrowed(&tag.name)));
        let name = match tag.kind {
            TagKind::Other => intern(),
            kind => self.tag_names[kind as usize].get_or_insert_with(intern).clone(),
        };
        let self_closing = tag.is_self_closing && !self.html.is_xhtml;
        let tag = standard::Tag { kind, name, self_closing, attrs, had_duplicate_attributes: false };
        self.feed(standard::TagToken(tag))
    }

    /// Feeds a start tag, and the element's content if that is raw text.
    fn feed_start_tag(&mut self) -> Result<(), TooCostly> {
        let attributes = self.attributes();
        let (tag, cost) = (&self.tokenizer.tag, &mut self.cost);
        cost.root_attributes += if matches!(tag.kind, TagKind::Html | TagKind::Body) { attributes.len() } else { 0 };
        cost.most_attributes = cost.most_attributes.max(attributes.len()).max(cost.root_attributes);
        if cost.most_attributes > MAX_ATTRIBUTES {
            return Err(TooCostly("a tag has more than 1,000 attributes"));
        }
        // In XHTML, `/>` closes any element. `</br>` would be a second line break.
        let needs_end_tag = self.html.is_xhtml && tag.is_self_closing && tag.kind != TagKind::Br;
        let content = match self.feed_tag(StartTag, attributes) {
            _ if needs_end_tag => {
                _ = self.feed_tag(EndTag, Vec::new());
                return Ok(());
            }
            TokenSinkResult::RawData(RawKind::Rcdata) => decode_text(without_bom(self.raw_text())),
            TokenSinkResult::RawData(_) | TokenSinkResult::Plaintext => {
                replace_nul(without_bom(self.raw_text()).into())
            }
            _ => return Ok(()),
        };
        self.feed_characters(content);
        Ok(())
    }

    /// Accounts for the token that was just fed.
    fn check_cost(&mut self, is_tag: bool) -> Result<(), TooCostly> {
        let (builder, cost) = (&self.parser.tokenizer.sink, &mut self.cost);
        let added = builder.sink.tree.len() - cost.nodes;
        cost.nodes += added;
        // A token is one node, and a tag in a table also flushes the white space before it. Further nodes may be copies
        // of misnested elements, attributes included.
        let copies = added.saturating_sub(1 + usize::from(is_tag));
        cost.bytes += added * NODE_BYTES + copies * cost.most_attributes * ATTRIBUTE_BYTES;
        if cost.bytes > MAX_BYTES {
            return Err(TooCostly("the page has too many elements"));
        }
        // Measuring the depth visits every open element, so it is done only at every 64th tag.
        if is_tag && cost.tags.is_multiple_of(64) {
            let depth = Depth::default();
            builder.trace_handles(&depth);
            if depth.0.get() > MAX_DEPTH {
                return Err(TooCostly("the page is nested more than 1,000 elements deep"));
            }
        }
        cost.tags += usize::from(is_tag);
        Ok(())
    }
}

/// Server-side includes leave byte order marks after tags. A browser keeps them, but they would be invisible
/// characters in a table's values.
fn without_bom(text: &str) -> &str {
    text.strip_prefix('\u{feff}').unwrap_or(text)
}
