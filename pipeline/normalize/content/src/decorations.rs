//! Recognises what highlighters, formula renderers and documentation generators add to a text, and is no part of it.

use pagelake_parse::{Attribute, Tag};

/// An element that is left out of the text if its own text confirms the guess.
#[derive(Clone, Copy)]
pub(crate) enum Decoration {
    LineNumbers,
    /// The `#` or `¶` with which a heading links to itself.
    Permalink,
}

impl Decoration {
    #[inline]
    pub(crate) fn of(tag: &Tag<'_>, is_in_code: bool, is_in_heading: bool) -> Option<Self> {
        if is_in_heading && tag.name == "a" {
            return tag.get(Attribute::Href)?.contains('#').then_some(Self::Permalink);
        }
        if !is_in_code && !matches!(&*tag.name, "td" | "pre") {
            return None;
        }
        let is_named = tag.get(Attribute::Class).is_some_and(|class| {
            class.split_ascii_whitespace().any(|name| {
                let parts = ["lineno", "linenum", "line-num", "line_num", "gutter", "-nums", "-ln-n"];
                matches!(name, "ln" | "lnt" | "lnr") || parts.iter().any(|part| name.contains(part))
            })
        });
        // Prism puts the class `line-numbers` on the code itself.
        let is_code = matches!(&*tag.name, "pre" | "code") && tag.has_word(Attribute::Class, "line-numbers");
        let is_unselectable = is_in_code && tag.style("user-select") == Some("none");
        ((is_named && !is_code) || is_unselectable).then_some(Self::LineNumbers)
    }

    pub(crate) fn is_confirmed_by(self, text: &str) -> bool {
        match self {
            Self::LineNumbers => text.chars().all(|c| c.is_ascii_digit() || c.is_whitespace()),
            Self::Permalink => text.chars().all(|c| c.is_whitespace() || "#¶§🔗⚓\u{200b}\u{fe0e}\u{f0c1}".contains(c)),
        }
    }
}

/// Whether this wraps the output of KaTeX, MathJax or MediaWiki. Each writes a formula twice: as MathML, which may be
/// hidden, and as a picture or as positioned glyphs, which are `aria-hidden`.
#[inline]
pub(crate) fn wraps_formula(tag: &Tag<'_>) -> bool {
    let first_class = tag.get(Attribute::Class).and_then(|class| class.split(' ').next());
    matches!(first_class, Some("katex" | "MathJax" | "mjx-chtml" | "mwe-math-element")) && tag.name == "span"
}
