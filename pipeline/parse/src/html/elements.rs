//! The properties of elements that decide where they end, after the HTML standard.

use crate::tag_kind::TagKind;

/// The properties of an element, one bit each.
pub(super) type ElementFlags = u32;

/// Has no content and no end tag.
pub(super) const VOID: ElementFlags = 1;
/// Block-level: it breaks the line of text around it.
pub(super) const BLOCK: ElementFlags = 1 << 1;
/// Its end tag may be left out.
pub(super) const OPTIONAL_END: ElementFlags = 1 << 2;
/// The standard's "special" category: an inline element's end tag cannot close it.
pub(super) const SPECIAL: ElementFlags = 1 << 3;
/// Its start tag ends an open paragraph.
pub(super) const ENDS_P: ElementFlags = 1 << 4;
/// A scope boundary: end tags inside it cannot close elements outside it.
pub(super) const SCOPE: ElementFlags = 1 << 5;
/// A formatting element such as `<b>`, which a browser reopens if a misnested end tag closes it.
pub(super) const FORMATTING: ElementFlags = 1 << 6;
/// Its start tag ends any SVG or MathML that is open.
pub(super) const LEAVES_FOREIGN: ElementFlags = 1 << 7;
/// It is ignored outside a table.
pub(super) const TABLE_PART: ElementFlags = 1 << 8;
/// It holds only table parts. A browser moves anything else in front of the table.
pub(super) const TABLE_FRAME: ElementFlags = 1 << 9;
pub(super) const HEADING: ElementFlags = 1 << 10;
/// Its content is text, with no tags.
pub(super) const RAW_TEXT: ElementFlags = 1 << 11;
/// It is allowed in `<head>`.
pub(super) const IN_HEAD: ElementFlags = 1 << 12;
/// `<html>`, `<head>` or `<body>`, which exist even if their tags are omitted.
pub(super) const ROOT: ElementFlags = 1 << 13;
/// An element of SVG or MathML.
pub(super) const FOREIGN: ElementFlags = 1 << 14;
/// An integration point: an SVG or MathML element whose content is HTML.
pub(super) const HOLDS_HTML: ElementFlags = 1 << 15;
/// Its text is not shown.
pub(super) const UNRENDERED: ElementFlags = 1 << 16;
/// A `<template>`, whose content is not part of the document.
pub(super) const INERT: ElementFlags = 1 << 17;

const SECTION: ElementFlags = BLOCK | SPECIAL | ENDS_P;

impl TagKind {
    /// Whether the HTML element is block-level, and so breaks the line of text around it.
    #[inline]
    pub fn is_block(self) -> bool {
        html_flags(self) & BLOCK != 0
    }
}

/// The flags of an HTML element.
#[inline]
pub(super) fn html_flags(kind: TagKind) -> ElementFlags {
    use TagKind::*;
    match kind {
        A => FORMATTING,
        Span | Sub | Sup | Var | Ruby => LEAVES_FOREIGN,
        Div | Ul | Ol | Dl | Pre | Blockquote | Center | Menu | Listing => SECTION | LEAVES_FOREIGN,
        P | Li | Dd | Dt => SECTION | OPTIONAL_END | LEAVES_FOREIGN,
        B | Big | Code | Em | I | Nobr | S | Small | Strike | Strong | Tt | U => FORMATTING | LEAVES_FOREIGN,
        Font => FORMATTING,
        H1 | H2 | H3 | H4 | H5 | H6 => SECTION | HEADING | LEAVES_FOREIGN,
        Address | Article | Aside | Details | Dialog | Dir | Fieldset | Figcaption | Figure | Footer | Form
        | Header | Hgroup | Main | Nav | Search | Section | Summary => SECTION,
        Img | Embed => VOID | LEAVES_FOREIGN,
        Br => VOID | BLOCK | LEAVES_FOREIGN,
        Hr => VOID | BLOCK | ENDS_P | LEAVES_FOREIGN,
        Meta => VOID | IN_HEAD | LEAVES_FOREIGN,
        Base | Basefont | Bgsound | Link => VOID | IN_HEAD,
        Area | Frame | Image | Input | Keygen | Param | Source | Track | Wbr => VOID,
        Table => SECTION | SCOPE | TABLE_FRAME | LEAVES_FOREIGN,
        Tbody | Thead | Tfoot | Tr => BLOCK | SPECIAL | OPTIONAL_END | TABLE_PART | TABLE_FRAME,
        Td | Th | Caption => BLOCK | SPECIAL | OPTIONAL_END | TABLE_PART | SCOPE,
        Col | Colgroup => VOID | TABLE_PART,
        Button => BLOCK | SPECIAL,
        Option | Optgroup => BLOCK | OPTIONAL_END,
        Rp | Rt => OPTIONAL_END,
        Applet | Marquee | Object | Select => SPECIAL | SCOPE,
        Template => SPECIAL | SCOPE | IN_HEAD,
        Noscript => SPECIAL | IN_HEAD,
        Script | Style | Title | Noframes => RAW_TEXT | IN_HEAD,
        Textarea | Iframe | Noembed => RAW_TEXT,
        Xmp | Plaintext => RAW_TEXT | BLOCK | ENDS_P,
        Html => ROOT | IN_HEAD,
        Head => ROOT | IN_HEAD | LEAVES_FOREIGN,
        Body => ROOT | LEAVES_FOREIGN,
        _ => 0,
    }
}

/// The flags of an SVG or MathML element.
pub(super) fn foreign_flags(kind: TagKind) -> ElementFlags {
    use TagKind::*;
    FOREIGN
        | match kind {
            Foreignobject | Mi | Mo | Mn | Ms | Mtext => HOLDS_HTML | SPECIAL | SCOPE,
            Title | Desc => HOLDS_HTML | SPECIAL | SCOPE | UNRENDERED,
            Script | Style | Annotation => UNRENDERED,
            _ => 0,
        }
}
