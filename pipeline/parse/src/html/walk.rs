//! A page's elements and text in order, for extractors that need more than its links.

use std::borrow::Cow;
use std::ops::Range;

use super::elements::{BLOCK, html_traits};
use super::fields::Field;
use super::reader::Reader;
use super::steps::Steps;
use super::tokens::Tag;
use crate::Html;
use crate::page::Step;

/// Takes what [`Html::walk`] finds.
pub trait Visitor<'a> {
    /// An HTML element starts. Those of SVG and MathML are passed over, but for their text.
    fn open(&mut self, _tag: &Tag<'a>) {}
    /// The innermost open element ends. Each one does, whether or not the page has its end tag.
    fn close(&mut self) {}
    /// A block starts or ends, or a `<br>` breaks the line.
    fn end_line(&mut self) {}
    /// Some text, decoded.
    fn text(&mut self, _text: &str) {}
    /// The content of the element that has just been opened, if that holds no tags, as a script does.
    fn raw_text(&mut self, _tag: &Tag<'a>, _text: &'a str) {}
}

/// Whether the HTML element of this name stands apart from the text around it.
pub fn is_block(name: &str) -> bool {
    html_traits(name) & BLOCK != 0
}

impl<'p> Html<'p> {
    /// A page in which nothing is left to blank.
    pub fn new(text: &'p str, is_xhtml: bool) -> Self {
        Self { text: Cow::Borrowed(text), is_xhtml, fields: Vec::new(), steps: None }
    }

    /// Its text, decoded.
    pub fn text(&self) -> &str {
        &self.text
    }

    /// Replaces its text.
    pub fn set_text(&mut self, text: String) {
        (self.text, self.steps) = (Cow::Owned(text), None);
    }

    /// Empties the values of some of the parser's fields, given in page order and each place once. That moves the
    /// text, so it can be done only once.
    pub fn blank(&mut self, fields: &[Field<'_>]) {
        let (mut blanked, mut copied) = (String::with_capacity(self.text.len()), 0);
        for Range { start, end } in fields.iter().map(|field| field.value.clone()) {
            let before = &self.text[copied..start];
            blanked.push_str(before);
            if !before.ends_with(['"', '\'']) {
                blanked.push_str("\"\"");
            }
            copied = end;
        }
        let address_of = |field: &Field<'_>| self.text.as_ptr().addr() + field.value.start;
        for step in self.steps.iter_mut().flatten() {
            if let Step::Attribute(_, value) = step
                && fields.binary_search_by_key(&value.as_ptr().addr(), address_of).is_ok()
            {
                *value = "";
            }
        }
        self.text = Cow::Owned(blanked + &self.text[copied..]);
    }

    /// Goes through the page once. Templates and the Wayback Machine's toolbar are no part of it.
    pub fn walk<'a>(&'a self, visitor: &mut impl Visitor<'a>) {
        let mut tag = Tag::default();
        match &self.steps {
            Some(steps) => steps.iter().for_each(|step| tell(step, &mut tag, visitor)),
            None => self.tokenize(|step| tell(&step, &mut tag, visitor)),
        }
    }

    /// The most attributes that any tag has. A parser that builds a tree takes their square in time.
    pub fn most_attributes(&self) -> usize {
        let mut reader = Reader::new(&self.text, self.is_xhtml);
        while reader.next().is_some() {}
        reader.tokenizer.most_attributes
    }

    fn tokenize<'a>(&'a self, take: impl FnMut(Step<'a>)) {
        let (mut reader, mut steps) = (Reader::new(&self.text, self.is_xhtml), Steps::new(take));
        while let Some(piece) = reader.next() {
            steps.add(piece, &reader);
        }
        steps.finish();
    }
}

/// Tells a visitor of a step. `tag` is put together from the steps of each start tag.
#[inline]
fn tell<'a>(step: &Step<'a>, tag: &mut Tag<'a>, visitor: &mut impl Visitor<'a>) {
    match step {
        Step::Attribute(attribute, value) => tag.values[*attribute] = value,
        Step::Open { name, attributes } => {
            (tag.name, tag.present) = (name.clone(), *attributes);
            visitor.open(tag);
        }
        Step::RawText(text) => visitor.raw_text(tag, text),
        Step::Text(text) => visitor.text(text),
        Step::EndLine => visitor.end_line(),
        Step::Close => visitor.close(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    impl<'a> Visitor<'a> for String {
        fn open(&mut self, tag: &Tag<'a>) {
            *self += &format!("{}(", tag.name);
        }
        fn close(&mut self) {
            self.push(')');
        }
        fn text(&mut self, text: &str) {
            *self += text;
        }
        fn raw_text(&mut self, _: &Tag<'a>, text: &'a str) {
            *self += text;
        }
    }

    #[test]
    fn every_element_that_opens_closes() {
        for (text, walked) in [
            ("<ul><li>a<li>b<img>&amp;</ul>c", "ul(li(a)li(bimg()&))c"),
            ("<table><td>a<td>b</table><p>c", "table(td(a)td(b))p(c)"),
            ("<script>a<b</script><template><p>x</template><svg><title>x</title><text>y", "script(a<b)y"),
            ("<b><div>a</b>b</div>c", "b(div(ab))c"),
        ] {
            let mut found = String::new();
            Html::new(text, false).walk(&mut found);
            assert_eq!(found, walked);
        }
    }

    #[test]
    fn the_parsers_steps_are_those_of_the_text_also_once_it_is_blanked() {
        const PARTS: &str = "<p>|</p>|<B class=a>|</b>|<table><td>|</table>|<svg>|</svg>|<![CDATA[a&amp;]]>|<template>|\
            </template>|<script>a<b</script>|<title>|<!-- a -->|a &amp; b|<a href=/a>|<br>|<li>|\
            <meta name=a itemprop=b content=secret>|<input type=hidden name=a value='secret'>";
        let (parts, mut random) = (PARTS.split('|').collect::<Vec<_>>(), fastrand::Rng::with_seed(1));
        for _ in 0..2000 {
            let text: String = (0..15).map(|_| parts[random.usize(..parts.len())]).collect();
            let collected = super::super::collector::collect(&text, false, &Default::default()).unwrap();
            let mut html = collected.page.html.unwrap();
            let mut fields = std::mem::take(&mut html.fields);
            fields.dedup_by_key(|field| field.value.start);
            html.blank(&fields);
            let mut walked = Vec::new();
            html.tokenize(|step| walked.push(step));
            assert_eq!(html.steps.as_ref(), Some(&walked), "{text}");
        }
    }
}
