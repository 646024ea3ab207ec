//! Which elements a browser shows with scripts off, as far as their own attributes say.

use super::tag::{Attribute, Tag};
use crate::tag_kind::TagKind;

/// Whether an element's text is shown, given the elements around it. The default is that of a page's root.
#[derive(Clone, Copy, Debug, Default)]
pub struct Visibility {
    /// As by `display: none`, which nothing inside can undo.
    is_removed: bool,
    /// As by `visibility: hidden`, which an element inside can undo.
    is_invisible: bool,
}

impl Visibility {
    /// The visibility of a child element.
    #[inline]
    #[must_use]
    pub fn inside(self, tag: &Tag<'_>) -> Self {
        let is_fallback =
            matches!(tag.kind, TagKind::Datalist | TagKind::Rp | TagKind::Rt | TagKind::Audio | TagKind::Video);
        self.styled(is_fallback || tag.is_closed(), tag.get(Attribute::Style))
    }

    /// The visibility of a child element with this `style`. `is_hidden` says that something else hides it.
    #[inline]
    #[must_use]
    pub fn styled(self, is_hidden: bool, style: Option<&str>) -> Self {
        let is = |value: &str, keyword: &str| value.eq_ignore_ascii_case(keyword);
        Self {
            is_removed: self.is_removed || is_hidden || style.is_some_and(has_display_none),
            is_invisible: match style.and_then(|style| declared(style, "visibility")) {
                Some(value) if is(value, "hidden") || is(value, "collapse") => true,
                Some(value) if is(value, "visible") => false,
                _ => self.is_invisible,
            },
        }
    }

    /// Whether the element and all inside it are hidden.
    pub fn is_removed(self) -> bool {
        self.is_removed
    }

    /// Whether the element's own text is hidden.
    #[inline]
    pub fn is_hidden(self) -> bool {
        self.is_removed || self.is_invisible
    }
}

impl Tag<'_> {
    /// Whether an attribute other than `style` hides the element until a script or a click opens it.
    #[inline]
    fn is_closed(&self) -> bool {
        // React streams the real content of a page in hidden elements with ids such as `S:0`.
        let is_streamed = || self.get(Attribute::Id).is_some_and(|id| id.starts_with("S:"));
        (self.get(Attribute::Hidden).is_some() && !is_streamed())
            || ((self.kind == TagKind::Dialog || self.get(Attribute::Popover).is_some())
                && self.get(Attribute::Open).is_none())
    }

    /// The keyword that the element's `style` attribute gives a CSS property, if that is written in lower case.
    #[inline]
    pub fn style(&self, property: &str) -> Option<&str> {
        declared(self.get(Attribute::Style).filter(|style| style.contains(property))?, property)
    }

    /// Whether the element and all inside it are hidden.
    #[inline]
    pub fn is_not_displayed(&self) -> bool {
        self.is_closed() || self.get(Attribute::Style).is_some_and(has_display_none)
    }
}

fn has_display_none(style: &str) -> bool {
    declared(style, "display").is_some_and(|value| value.eq_ignore_ascii_case("none"))
}

/// The keyword that a `style` attribute gives a property: the last `!important` one, or else the last.
fn declared<'a>(style: &'a str, property: &str) -> Option<&'a str> {
    if !has_ignoring_case(style, property) {
        return None;
    }
    // A semicolon in parentheses, as in a `data:` URL, ends no declaration.
    let mut depth = 0_usize;
    let ends_declaration = |c: char| {
        depth = (depth + usize::from(c == '(')).saturating_sub(usize::from(c == ')'));
        c == ';' && depth == 0
    };
    let values = style.split(ends_declaration).filter_map(|declaration| {
        let (name, value) = declaration.split_once(':')?;
        without_comments(name).eq_ignore_ascii_case(property).then_some(value)
    });
    let value = values.max_by_key(|value| value.contains('!'))?;
    Some(without_comments(value.split_once('!').map_or(value, |(value, _)| value)))
}

fn has_ignoring_case(text: &str, word: &str) -> bool {
    let (text, word) = (text.as_bytes(), word.as_bytes());
    let Some(first) = word.first() else { return true };
    let mut starts = memchr::memchr2_iter(first.to_ascii_lowercase(), first.to_ascii_uppercase(), text);
    starts.any(|at| text.get(at..at + word.len()).is_some_and(|found| found.eq_ignore_ascii_case(word)))
}

/// A word without the white space and the CSS comments around it.
fn without_comments(mut text: &str) -> &str {
    while let Some((_, rest)) = text.trim_ascii_start().strip_prefix("/*").and_then(|it| it.split_once("*/")) {
        text = rest;
    }
    text.split_once('/').map_or(text, |(word, _)| word).trim_ascii()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_declaration_that_wins_decides() {
        for style in [
            "DISPLAY: NONE",
            "color:red;display:None!important",
            "display:block;display:none",
            "display:none !important;display:block",
            "/* off */ display: /* for now */ none /**/",
        ] {
            assert!(has_display_none(style), "{style}");
        }
        for style in [
            "display:none;display:block",
            "display:nonesuch",
            "--display:none",
            "/* display:none */",
            "background:url(a;display:none;b)",
        ] {
            assert!(!has_display_none(style), "{style}");
        }
    }
}
