//! Which part of a page an element starts: a menu, a footer, a comment and so on.

use super::tag::{Attribute, Tag};
use crate::Region;
use crate::tag_kind::TagKind;

/// The region of an element whose parent is in the region `outer`.
#[inline]
pub(super) fn region_of(tag: &Tag, outer: Region) -> Region {
    match outer {
        // All that is inside a hidden element or a comment is part of it, even a `<nav>`.
        Region::Hidden | Region::Comment => outer,
        _ if tag.kind == TagKind::Main => Region::Main,
        _ => marked_region(tag).unwrap_or(outer),
    }
}

fn marked_region(tag: &Tag) -> Option<Region> {
    use TagKind::*;
    let by_name = match tag.kind {
        Template if tag.get(Attribute::ShadowRootMode).is_some() => None,
        Template | Select | DetailsMenu | DetailsDialog | ModalDialog | ToolTip => Some(Region::Hidden),
        Nav => Some(Region::Nav),
        Footer => Some(Region::Footer),
        Aside => Some(Region::Sidebar),
        _ => None,
    };
    let by_role = || match tag.get(Attribute::Role)? {
        "dialog" | "menu" | "tooltip" => Some(Region::Hidden),
        "navigation" => Some(Region::Nav),
        "contentinfo" => Some(Region::Footer),
        "complementary" => Some(Region::Sidebar),
        _ => None,
    };
    let by_word = |word: &str| match word {
        "comment-body" | "comment-content" | "markdown-body" => Some(Region::Comment),
        "sidebar" | "partial-discussion-sidebar" | "discussion-sidebar-item" => Some(Region::Sidebar),
        "dropdown-menu" => Some(Region::Hidden),
        _ => None,
    };
    let by_class = || {
        let class = tag.get(Attribute::Class)?;
        class.split_ascii_whitespace().find_map(by_word)
    };
    tag.is_not_displayed()
        .then_some(Region::Hidden)
        .or(by_name)
        .or_else(by_role)
        .or_else(by_class)
        .or_else(|| by_word(tag.get(Attribute::Id)?))
}
