//! Combines the tokenizer with the stack of open elements, which decides how the next token is read.

use super::elements::{ElementFlags, FOREIGN, RAW_TEXT};
use super::open_elements::OpenElements;
use super::tokens::{TextRun, Token, Tokenizer};

/// A token, after it has been applied to the open elements. A tag's name and attributes are in [`Tokenizer::tag`].
#[derive(Clone, Copy)]
pub(super) enum ParseEvent<'a> {
    Text(TextRun<'a>),
    /// Text in which there are no character references.
    Cdata(&'a str),
    Comment(&'a str),
    /// Includes the content of a raw-text element such as `<script>`, for which no `EndTag` follows.
    StartTag(ElementFlags, Option<&'a str>),
    EndTag(ElementFlags),
}

pub(super) struct PullParser<'a> {
    pub(super) tokenizer: Tokenizer<'a>,
    pub(super) open: OpenElements<'a>,
    is_after_raw_text: bool,
}

impl<'a> PullParser<'a> {
    pub(super) fn new(html: &'a str, is_xhtml: bool) -> Self {
        Self { tokenizer: Tokenizer::new(html), open: OpenElements::new(is_xhtml), is_after_raw_text: false }
    }

    /// The next event. The Wayback Machine's toolbar is skipped.
    #[inline(always)]
    pub(super) fn next(&mut self) -> Option<ParseEvent<'a>> {
        let Self { tokenizer, open, is_after_raw_text } = self;
        if std::mem::take(is_after_raw_text) {
            // Its end tag follows, unless the page was cut.
            tokenizer.is_cut |= tokenizer.next().is_none();
        }
        tokenizer.reads_cdata = open.is_xhtml || open.is_in(FOREIGN);
        Some(match tokenizer.next()? {
            Token::Text(text) => ParseEvent::Text(text),
            Token::Cdata(text) => ParseEvent::Cdata(text),
            Token::Comment(comment) => {
                if comment.trim_ascii() == "BEGIN WAYBACK TOOLBAR INSERT" {
                    tokenizer.skip_past("END WAYBACK TOOLBAR INSERT");
                    tokenizer.is_cut |= tokenizer.skip_past(">").is_empty();
                }
                ParseEvent::Comment(comment)
            }
            Token::StartTag => {
                let flags = open.start_tag(&tokenizer.tag);
                *is_after_raw_text = flags & RAW_TEXT != 0;
                ParseEvent::StartTag(flags, is_after_raw_text.then(|| tokenizer.raw_text()))
            }
            Token::EndTag => ParseEvent::EndTag(open.end_tag(&tokenizer.tag)),
        })
    }
}
