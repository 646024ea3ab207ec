//! The properties of elements that decide where they end, after the HTML standard.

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

/// The flags of the HTML element with this lower-case name.
#[inline]
pub(super) fn html_flags(name: &str) -> ElementFlags {
    match name {
        "a" => FORMATTING,
        "span" | "sub" | "sup" | "var" | "ruby" => LEAVES_FOREIGN,
        "div" | "ul" | "ol" | "dl" | "pre" | "blockquote" | "center" | "menu" | "listing" => SECTION | LEAVES_FOREIGN,
        "p" | "li" | "dd" | "dt" => SECTION | OPTIONAL_END | LEAVES_FOREIGN,
        "b" | "big" | "code" | "em" | "i" | "nobr" | "s" | "small" | "strike" | "strong" | "tt" | "u" => {
            FORMATTING | LEAVES_FOREIGN
        }
        "font" => FORMATTING,
        "h1" | "h2" | "h3" | "h4" | "h5" | "h6" => SECTION | HEADING | LEAVES_FOREIGN,
        "address" | "article" | "aside" | "details" | "dialog" | "dir" | "fieldset" | "figcaption" | "figure"
        | "footer" | "form" | "header" | "hgroup" | "main" | "nav" | "search" | "section" | "summary" => SECTION,
        "img" | "embed" => VOID | LEAVES_FOREIGN,
        "br" => VOID | BLOCK | LEAVES_FOREIGN,
        "hr" => VOID | BLOCK | ENDS_P | LEAVES_FOREIGN,
        "meta" => VOID | IN_HEAD | LEAVES_FOREIGN,
        "base" | "basefont" | "bgsound" | "link" => VOID | IN_HEAD,
        "area" | "frame" | "image" | "input" | "keygen" | "param" | "source" | "track" | "wbr" => VOID,
        "table" => SECTION | SCOPE | TABLE_FRAME | LEAVES_FOREIGN,
        "tbody" | "thead" | "tfoot" | "tr" => BLOCK | SPECIAL | OPTIONAL_END | TABLE_PART | TABLE_FRAME,
        "td" | "th" | "caption" => BLOCK | SPECIAL | OPTIONAL_END | TABLE_PART | SCOPE,
        "col" | "colgroup" => VOID | TABLE_PART,
        "button" => BLOCK | SPECIAL,
        "option" | "optgroup" => BLOCK | OPTIONAL_END,
        "rp" | "rt" => OPTIONAL_END,
        "applet" | "marquee" | "object" | "select" => SPECIAL | SCOPE,
        "template" => SPECIAL | SCOPE | IN_HEAD,
        "noscript" => SPECIAL | IN_HEAD,
        "script" | "style" | "title" | "noframes" => RAW_TEXT | IN_HEAD,
        "textarea" | "iframe" | "noembed" => RAW_TEXT,
        "xmp" | "plaintext" => RAW_TEXT | BLOCK | ENDS_P,
        "html" => ROOT | IN_HEAD,
        "head" => ROOT | IN_HEAD | LEAVES_FOREIGN,
        "body" => ROOT | LEAVES_FOREIGN,
        _ => 0,
    }
}

/// The flags of the SVG or MathML element with this name.
pub(super) fn foreign_flags(name: &str) -> ElementFlags {
    FOREIGN
        | match name {
            "foreignobject" | "mi" | "mo" | "mn" | "ms" | "mtext" => HOLDS_HTML | SPECIAL | SCOPE,
            "title" | "desc" => HOLDS_HTML | SPECIAL | SCOPE | UNRENDERED,
            "script" | "style" | "annotation" => UNRENDERED,
            _ => 0,
        }
}
