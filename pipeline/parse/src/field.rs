//! A named value that a page carries and does not show.

use std::ops::Range;

/// A meta tag, a hidden input or a password input, wherever in the page it is: in a template, a comment or a
/// script's string too.
#[derive(Clone, Debug, PartialEq)]
pub struct Field {
    /// Where its name is written in the page. A tag with several names is a field for each.
    pub name: Range<usize>,
    /// Where its value is written.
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
