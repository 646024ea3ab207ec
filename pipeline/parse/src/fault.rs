//! Why an input cannot be loaded.

use crate::named_enum::named_enum;

/// Why an input is rejected, with a message that says what to do.
#[derive(Clone, Debug, PartialEq, Eq, Hash, thiserror::Error)]
#[error("{message}")]
pub struct Fault {
    /// Its value in `rejects.code`.
    pub code: Code,
    /// The cause, then what to do.
    pub message: String,
    /// The line at fault, from 1.
    pub line: Option<usize>,
}

impl Fault {
    /// A fault of the whole input.
    pub fn new(code: Code, message: impl Into<String>) -> Self {
        Self { code, message: message.into(), line: None }
    }

    /// The input is `what`, such as "a PNG image".
    pub(crate) fn binary(what: &str) -> Self {
        Self::new(Code::Binary, format!("this is {what}, not a page dump; move it out of the folder"))
    }

    pub(crate) fn unknown_format() -> Self {
        let message = "this is not a page dump: expected a text dump in the table or plain layout, HTML, \
                       MHTML, WARC or JSON; move it out of the folder";
        Self::new(Code::UnknownFormat, message).at_line(1)
    }

    pub(crate) fn several_pages() -> Self {
        let message =
            "it holds several pages one after another; keep each in a file of its own, or in a tar or zip archive";
        Self::new(Code::Malformed, message)
    }

    /// The same fault, at a line.
    #[must_use]
    pub fn at_line(self, line: usize) -> Self {
        Self { line: Some(line), ..self }
    }

    /// The same fault, at the line of `text` that holds the byte at `offset`.
    pub(crate) fn at_offset(self, text: &str, offset: usize) -> Self {
        self.at_line(1 + memchr::memchr_iter(b'\n', &text.as_bytes()[..offset]).count())
    }

    /// Adds `lines` to the line number, for a dump that starts that far into its input.
    #[must_use]
    pub fn below(self, lines: usize) -> Self {
        Self { line: self.line.map(|line| line + lines), ..self }
    }
}

named_enum! {
    /// The category of a [`Fault`]: `rejects.code`.
    pub enum Code {
        /// Nothing but white space.
        Empty = "empty",
        /// Not text.
        Binary = "binary",
        /// Text, but in no format that pagelake reads.
        UnknownFormat = "unknown_format",
        /// Text whose character encoding cannot be told.
        UnknownEncoding = "unknown_encoding",
        /// A known format whose rules the input breaks.
        Malformed = "malformed",
        /// Cut short, so that no page can be read from it.
        Truncated = "truncated",
        /// Past the limit on a page's size or on expansion.
        TooLarge = "too_large",
        /// Past the limit on links per page.
        TooManyLinks = "too_many_links",
        /// Past the limit on nested containers.
        TooDeep = "too_deep",
        /// The operating system could not read it.
        Unreadable = "unreadable",
        /// A bug in pagelake itself.
        Internal = "internal",
    }
}
