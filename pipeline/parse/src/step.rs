//! The steps of a walk over HTML, as the parser records them.

use std::ops::Range;

use crate::tag_kind::TagKind;

/// One step of [`Html::walk`](crate::Html::walk). Ranges are byte offsets into the HTML.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Step {
    /// A common attribute of the element that opens next: its index in `Tag::values`, and its value.
    Attribute(usize, Range<usize>),
    /// A start tag.
    Open(RecordedTag),
    /// The content of an element such as `<script>`, which holds no tags.
    RawText(Range<usize>),
    /// Text as written. It `is_plain` if decoding would not change it.
    Text { span: Range<usize>, is_plain: bool },
    /// Text that has no character references.
    Cdata(Range<usize>),
    /// A block boundary or a `<br>`.
    EndLine,
    /// The innermost open element ends.
    Close,
}

/// A start tag, with byte offsets into the HTML in place of its texts.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct RecordedTag {
    pub(crate) kind: TagKind,
    pub(crate) name: Range<usize>,
    /// Whether the name is not written in lower case.
    pub(crate) has_capital: bool,
    /// The offset after its `>`.
    pub(crate) end: usize,
    pub(crate) present: u32,
    pub(crate) is_self_closing: bool,
}
