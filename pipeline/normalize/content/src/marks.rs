//! What an element's name, role, classes and id say of its text. No rule names a site.

use pagelake_parse::{Attribute, Tag};

/// Of two that apply to an element, the greater counts.
#[derive(Clone, Copy, Debug, Default, PartialEq, PartialOrd, Eq, Ord)]
pub(crate) enum Mark {
    #[default]
    None,
    /// It says that it holds the page's content.
    Content,
    /// Menus, adverts, captions and the like. Such words are also found on what wraps a whole page.
    Aside,
    /// Readers' comments.
    Comments,
    /// It says that it is exactly an article's text.
    Body,
}

impl Mark {
    pub(crate) fn is_noise(self) -> bool {
        matches!(self, Self::Aside | Self::Comments)
    }
}

pub(crate) fn mark_of(tag: &Tag<'_>) -> Mark {
    let by_name = match &*tag.name {
        "article" | "main" => Mark::Content,
        "nav" | "aside" | "footer" | "dialog" | "menu" | "button" | "select" | "label" | "figcaption" | "noscript"
        | "form" => Mark::Aside,
        _ => Mark::None,
    };
    let by_role = match tag.get(Attribute::Role) {
        Some("main") => Mark::Content,
        Some("navigation" | "complementary" | "contentinfo" | "banner" | "dialog" | "alertdialog" | "search") => {
            Mark::Aside
        }
        _ => Mark::None,
    };
    let by_property = if tag.has_word(Attribute::Itemprop, "articleBody") { Mark::Body } else { Mark::None };
    let names = [Attribute::Class, Attribute::Id].into_iter().filter_map(|attribute| tag.get(attribute));
    names.flat_map(str::split_ascii_whitespace).map(mark_of_name).fold(by_name.max(by_role).max(by_property), Mark::max)
}

/// A name such as `entry-content` or `relatedPosts` is judged by its words.
fn mark_of_name(name: &str) -> Mark {
    let (mut mark, mut is_after_article) = (Mark::None, false);
    let mut lower = [0; 16];
    for (at, word) in words(name).enumerate() {
        let Some(lower) = lower.get_mut(..word.len()) else { continue };
        lower.copy_from_slice(word);
        lower.make_ascii_lowercase();
        match &*lower {
            // What follows tells what the element has or is about, as in `has-sidebar` and `tag-social`.
            b"has" | b"with" | b"no" | b"without" => break,
            b"tag" | b"category" if at == 0 => break,
            b"content" | b"body" | b"text" if is_after_article => mark = mark.max(Mark::Content),
            word => mark = mark.max(mark_of_word(word)),
        }
        is_after_article = matches!(&*lower, b"article" | b"entry" | b"post" | b"story");
    }
    mark
}

#[rustfmt::skip]
fn mark_of_word(word: &[u8]) -> Mark {
    match word {
        b"comment" | b"comments" | b"commentlist" | b"respond" | b"kommentar" | b"kommentare" => Mark::Comments,
        // Around the content.
        b"nav" | b"navi" | b"navigation" | b"navbar" | b"menu" | b"breadcrumb" | b"breadcrumbs" | b"pagination"
        | b"pager" | b"sidebar" | b"aside" | b"footer" | b"copyright" | b"toolbar" | b"search"
        // Other pages.
        | b"related" | b"relatedposts" | b"recommended" | b"recommendations" | b"popular" | b"trending" | b"next"
        | b"prev" | b"previous"
        // Adverts and requests.
        | b"ad" | b"ads" | b"advert" | b"advertisement" | b"advertising" | b"sponsor" | b"sponsored" | b"promo"
        | b"newsletter" | b"subscribe" | b"subscription" | b"signup" | b"login" | b"cookie" | b"cookies" | b"consent"
        | b"gdpr" | b"modal" | b"popup" | b"share" | b"sharing" | b"social" | b"cta"
        // About the content.
        | b"author" | b"byline" | b"bio" | b"meta" | b"metadata" | b"postmetadata" | b"date" | b"timestamp" | b"tags"
        | b"categories" | b"caption" | b"credit" | b"credits" | b"rating" | b"disclaimer" => Mark::Aside,
        _ => Mark::None,
    }
}

/// The runs of letters. A capital that follows a small letter starts a new one.
fn words(name: &str) -> impl Iterator<Item = &[u8]> {
    let goes_on = |a: &u8, b: &u8| {
        a.is_ascii_alphabetic() && (b.is_ascii_lowercase() || a.is_ascii_uppercase() && b.is_ascii_uppercase())
    };
    name.as_bytes().chunk_by(goes_on).filter(|word| word[0].is_ascii_alphabetic())
}
