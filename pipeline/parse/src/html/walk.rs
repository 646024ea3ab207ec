//! A page's elements and text in order, for extractors that need more than its links.

use super::elements::{BLOCK, FOREIGN, INERT, MUTE, RAW_TEXT, html_traits};
use super::notes::Notes;
use super::open_elements::OpenElements;
use super::tokens::{Tag, Token, Tokenizer, decode_text};
use crate::Html;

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

impl Visitor<'_> for () {}

/// Whether the HTML element of this name stands apart from the text around it.
pub fn is_block(name: &str) -> bool {
    html_traits(name) & BLOCK != 0
}

/// The elements that a visitor has been told of and that have not ended: each one's number, and whether it is a block.
#[derive(Default)]
struct Told(Vec<(usize, bool)>);

impl Told {
    #[inline]
    fn close_inside<'a>(&mut self, parent: usize, visitor: &mut impl Visitor<'a>) {
        while let Some((_, is_block)) = self.0.pop_if(|(number, _)| *number > parent) {
            if is_block {
                visitor.end_line();
            }
            visitor.close();
        }
    }
}

impl Html<'_> {
    /// Goes through the page once. Templates and the Wayback Machine's toolbar are no part of it.
    pub fn walk<'a>(&'a self, visitor: &mut impl Visitor<'a>) {
        self.tokenize(visitor);
    }

    /// The most attributes that any tag has. A parser that builds a tree takes their square in time.
    pub fn most_attributes(&self) -> usize {
        self.tokenize(&mut ()).most_attributes
    }

    fn tokenize<'a>(&'a self, visitor: &mut impl Visitor<'a>) -> Tokenizer<'a> {
        let (mut tokenizer, mut open) = (Tokenizer::new(&self.text), OpenElements::new(self.is_xhtml));
        let (mut told, mut number) = (Told::default(), 0);
        loop {
            tokenizer.reads_cdata = self.is_xhtml || open.is_in(FOREIGN);
            match tokenizer.next() {
                Some(Token::Text(_) | Token::Cdata(_)) if open.is_in(MUTE | INERT) => {}
                Some(Token::Text(text)) => visitor.text(&decode_text(text)),
                Some(Token::Cdata(text)) => visitor.text(text),
                Some(Token::Comment(comment)) => Notes::default().read_comment(comment, true, &mut tokenizer),
                Some(Token::EndTag) => {
                    let traits = open.end_tag(&tokenizer.tag.name);
                    told.close_inside(open.numbers().next().unwrap_or(0), visitor);
                    if traits & BLOCK != 0 && !open.is_in(INERT) {
                        visitor.end_line();
                    }
                }
                Some(Token::StartTag) => {
                    number += 1;
                    let traits = open.start_tag(&tokenizer.tag);
                    told.close_inside(open.numbers().find(|&other| other < number).unwrap_or(0), visitor);
                    let raw_text = (traits & RAW_TEXT != 0).then(|| tokenizer.raw_text());
                    if traits & FOREIGN == 0 && !open.is_in(INERT) {
                        if traits & BLOCK != 0 {
                            visitor.end_line();
                        }
                        visitor.open(&tokenizer.tag);
                        told.0.push((number, traits & BLOCK != 0));
                        raw_text.into_iter().for_each(|text| visitor.raw_text(&tokenizer.tag, text));
                        told.close_inside(open.numbers().next().unwrap_or(0), visitor);
                    }
                    if raw_text.is_some() {
                        // Its end tag.
                        tokenizer.next();
                    }
                }
                None => break,
            }
        }
        told.close_inside(0, visitor);
        visitor.end_line();
        tokenizer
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
}
