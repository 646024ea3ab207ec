//! A page's elements and text in order, for extractors that need more than its links.

use super::pull_parser::PullParser;
use super::steps::StepEmitter;
use super::tag::Tag;
use super::tokens::TextRun;
use crate::Html;
use crate::step::Step;

/// The callbacks of [`Html::walk`].
pub trait Visitor<'a> {
    /// An HTML element starts. SVG and MathML elements are skipped, except `<math>` and its `<annotation>`,
    /// but their text is not.
    fn open(&mut self, _tag: &Tag<'a>) {}
    /// The innermost open element ends. Called for every element, even if the page omits its end tag.
    fn close(&mut self) {}
    /// A block starts or ends, or a `<br>` breaks the line.
    fn end_line(&mut self) {}
    /// Some text, decoded.
    fn text(&mut self, _text: &str) {}
    /// The content of the raw-text element just opened, such as a script, or of an `<annotation>`. It is not decoded.
    fn raw_text(&mut self, _tag: &Tag<'a>, _text: &'a str) {}
}

impl Html<'_> {
    /// Visits the page's elements and text in order, without building a tree. Templates and the Wayback Machine's
    /// toolbar are skipped.
    pub fn walk<'a>(&'a self, visitor: &mut impl Visitor<'a>) {
        let html = self.text();
        self.for_each_step(|step, tag| match step {
            Step::Attribute(..) => {}
            Step::Open(_) => visitor.open(tag),
            Step::RawText(span) => visitor.raw_text(tag, &html[span.clone()]),
            &Step::Text { ref span, is_plain } => {
                visitor.text(&TextRun { raw: &html[span.clone()], is_plain }.decoded())
            }
            Step::Cdata(span) => visitor.text(&html[span.clone()]),
            Step::EndLine => visitor.end_line(),
            Step::Close => visitor.close(),
        });
    }

    /// Calls `take` with each step and the last start tag. Replays the recorded steps, or else tokenizes the page.
    #[inline]
    pub(super) fn for_each_step<'a>(&'a self, mut take: impl FnMut(&Step, &Tag<'a>)) {
        let (html, mut tag) = (self.text(), Tag::default());
        let mut take = |step: &Step| {
            match step {
                Step::Attribute(index, span) => tag.values[*index] = &html[span.clone()],
                Step::Open(recorded) => tag.set_source(html, recorded),
                _ => {}
            }
            take(step, &tag);
        };
        if let Some(steps) = &self.steps {
            return steps.iter().for_each(take);
        }
        let (mut parser, mut steps) =
            (PullParser::new(html, self.is_xhtml), StepEmitter::new(html, |step| take(&step)));
        while let Some(event) = parser.next() {
            steps.add(event, &parser);
        }
        steps.finish();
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
            ("<math><mi>x</mi><annotation>y</annotation></math>z", "math(xannotation(y))z"),
            ("<b><div>a</b>b</div>c", "b(div(ab))c"),
        ] {
            let mut found = String::new();
            Html::new(text, false).walk(&mut found);
            assert_eq!(found, walked);
        }
    }
}
