//! The hidden name-value pairs of a page, which redaction checks for secrets.

use std::ops::Range;

/// A meta tag, a hidden input or a password input, wherever in the page it is: in a template, a comment or a
/// script's string too.
#[derive(Clone, Debug, PartialEq)]
pub struct Field {
    /// The byte range of its name in the HTML. A tag with several names gives one field for each.
    pub name: Range<usize>,
    /// The byte range of its value.
    pub value: Range<usize>,
    /// What kind of tag it is.
    pub kind: FieldKind,
}

/// The kinds of tag that a [`Field`] can be.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum FieldKind {
    /// A meta tag.
    Meta,
    /// A hidden input.
    Hidden,
    /// A hidden input with the attribute `data-csrf`.
    Csrf,
    /// A password input.
    Password,
}
