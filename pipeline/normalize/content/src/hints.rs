//! Guesses whether an element is content or boilerplate from its name, role, classes and id. No rule is site-specific.

use pagelake_parse::{Attribute, Tag};

/// If several hints apply to an element, the greatest wins.
#[derive(Clone, Copy, Debug, Default, PartialEq, PartialOrd, Eq, Ord)]
pub(crate) enum Hint {
    #[default]
    None,
    /// It is labelled as holding the page's content.
    Content,
    /// Menus, adverts, captions and the like. Such words are also found on what wraps a whole page.
    Aside,
    /// Readers' comments.
    Comments,
    /// It is labelled as exactly an article's text.
    Body,
}

impl Hint {
    pub(crate) fn is_boilerplate(self) -> bool {
        matches!(self, Self::Aside | Self::Comments)
    }
}

pub(crate) fn hint_of(tag: &Tag<'_>) -> Hint {
    let by_name = match &*tag.name {
        "article" | "main" => Hint::Content,
        "nav" | "aside" | "footer" | "dialog" | "menu" | "button" | "select" | "label" | "figcaption" | "noscript"
        | "form" => Hint::Aside,
        _ => Hint::None,
    };
    let by_role = match tag.get(Attribute::Role) {
        Some("main") => Hint::Content,
        Some("navigation" | "complementary" | "contentinfo" | "banner" | "dialog" | "alertdialog" | "search") => {
            Hint::Aside
        }
        _ => Hint::None,
    };
    let by_property = if tag.has_word(Attribute::Itemprop, "articleBody") { Hint::Body } else { Hint::None };
    let names = [Attribute::Class, Attribute::Id].into_iter().filter_map(|attribute| tag.get(attribute));
    names.flat_map(str::split_ascii_whitespace).map(hint_of_name).fold(by_name.max(by_role).max(by_property), Hint::max)
}

/// A name such as `entry-content` or `relatedPosts` is judged by its words.
fn hint_of_name(name: &str) -> Hint {
    let (mut hint, mut is_after_article) = (Hint::None, false);
    let mut lower = [0; 16];
    for (at, word) in words(name).enumerate() {
        let Some(lower) = lower.get_mut(..word.len()) else { continue };
        lower.copy_from_slice(word);
        lower.make_ascii_lowercase();
        match &*lower {
            // What follows tells what the element has or is about, as in `has-sidebar` and `tag-social`.
            b"has" | b"with" | b"no" | b"without" => break,
            b"tag" | b"category" if at == 0 => break,
            b"content" | b"body" | b"text" if is_after_article => hint = hint.max(Hint::Content),
            word => hint = hint.max(hint_of_word(word)),
        }
        is_after_article = matches!(&*lower, b"article" | b"entry" | b"post" | b"story");
    }
    hint
}

#[rustfmt::skip]
fn hint_of_word(word: &[u8]) -> Hint {
    match word {
        b"comment" | b"comments" | b"commentlist" | b"respond" | b"kommentar" | b"kommentare" => Hint::Comments,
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
        | b"categories" | b"caption" | b"credit" | b"credits" | b"rating" | b"disclaimer" => Hint::Aside,
        _ => Hint::None,
    }
}

/// The runs of letters. A capital that follows a small letter starts a new one.
fn words(name: &str) -> impl Iterator<Item = &[u8]> {
    let goes_on = |a: &u8, b: &u8| {
        a.is_ascii_alphabetic() && (b.is_ascii_lowercase() || a.is_ascii_uppercase() && b.is_ascii_uppercase())
    };
    name.as_bytes().chunk_by(goes_on).filter(|word| word[0].is_ascii_alphabetic())
}
