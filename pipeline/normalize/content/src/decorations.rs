//! Recognises what highlighters, formula renderers and documentation generators add to a text, and is no part of it.

use pagelake_parse::{Attribute, Tag, TagKind};

/// The classes that highlighters give a table's column of line numbers, and a number inside the code.
const NUMBER_COLUMNS: [&str; 7] =
    ["linenos", "gutter", "rouge-gutter", "line_numbers", "blob-num", "crayon-nums", "hljs-ln-numbers"];
const NUMBERS: [&str; 8] = ["linenos", "lineno", "linenum", "linenumber", "line-number", "ln", "lnt", "lnr"];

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
        if is_in_heading && tag.kind == TagKind::A {
            return tag.get(Attribute::Href)?.contains('#').then_some(Self::Permalink);
        }
        let has_class = |names: &[&str]| {
            tag.get(Attribute::Class).is_some_and(|class| class.split_ascii_whitespace().any(|it| names.contains(&it)))
        };
        let is_line_numbers = match tag.kind {
            TagKind::Td => has_class(&NUMBER_COLUMNS),
            TagKind::Span | TagKind::Div | TagKind::A if is_in_code => {
                has_class(&NUMBERS) || tag.style("user-select") == Some("none")
            }
            TagKind::Pre => has_class(&["lineno", "src-line-numbers"]),
            _ => false,
        };
        is_line_numbers.then_some(Self::LineNumbers)
    }

    pub(crate) fn is_confirmed_by(self, text: &str) -> bool {
        match self {
            Self::LineNumbers => {
                !text.trim().is_empty() && text.split_whitespace().all(|word| word.parse::<u32>().is_ok())
            }
            Self::Permalink => text.chars().all(|c| c.is_whitespace() || "#¶§🔗⚓\u{200b}\u{fe0e}\u{f0c1}".contains(c)),
        }
    }
}

/// Whether this wraps the output of KaTeX, MathJax or MediaWiki. Each writes a formula twice: as MathML, and
/// as a picture or as positioned glyphs.
#[inline]
pub(crate) fn wraps_formula(tag: &Tag<'_>) -> bool {
    let is_first =
        |class: &str, name| class.strip_prefix(name).is_some_and(|rest| rest.is_empty() || rest.starts_with(' '));
    let class = tag.get(Attribute::Class).filter(|_| tag.kind == TagKind::Span);
    class.is_some_and(|class| {
        ["katex", "MathJax", "mjx-chtml", "mwe-math-element"].into_iter().any(|name| is_first(class, name))
    })
}
