//! What an element's name, role, classes and id say about its purpose. No rule names a site.

use foldhash::{HashMap, HashMapExt};
use pagelake_parse::{Attribute, TagKind};

use crate::element::Element;

/// Each is a feature of the model, so changing one means training it again.
#[rustfmt::skip]
#[derive(Clone, Copy)]
pub(super) enum Hint {
    // From an element's name or role.
    Article, Main, NavTag, AsideTag, FooterTag, HeaderTag, Form, Control, Noscript, Item, Cell, Quote, Figure, Code,
    Paragraph, Section, Link,
    // From the words of its classes and id.
    Content, Prose, Body, Post, Comments, Menu, Trail, Sidebar, Footer, Header, Widget, Related, Advert, Signup, Consent,
    Dialog, Share, Author, Meta, Caption, Review, Product, Price, Description, Card, Filter, Lead, Folded, Hidden, Toc,
    Title, Slider, Action,
}

pub(super) const HINTS: usize = Hint::Action as usize + 1;

/// A set of hints.
#[derive(Clone, Copy, Default, PartialEq)]
pub(super) struct Hints(u64);

impl Hints {
    /// What surrounds a page's content, or is about it.
    pub(super) const BOILERPLATE: Self = {
        use Hint::*;
        Self::of(&[
            NavTag, AsideTag, FooterTag, Control, Noscript, Menu, Trail, Sidebar, Footer, Related, Advert, Signup,
            Consent, Dialog, Share, Author, Meta, Caption,
        ])
    };

    pub(super) const fn of(hints: &[Hint]) -> Self {
        match hints {
            [first, rest @ ..] => Self(1 << *first as u32 | Self::of(rest).0),
            [] => Self(0),
        }
    }

    pub(super) fn has(self, hint: Hint) -> bool {
        self.has_any(Self::of(&[hint]))
    }

    pub(super) fn has_any(self, of: Self) -> bool {
        self.0 & of.0 != 0
    }

    pub(super) const fn with(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }

    pub(super) fn indexes(self) -> impl Iterator<Item = usize> {
        let without_lowest = |bits: &u64| Some(bits & bits.wrapping_sub(1));
        let sets = std::iter::successors(Some(self.0), without_lowest).take_while(|&bits| bits != 0);
        sets.map(|bits| bits.trailing_zeros() as usize)
    }
}

impl FromIterator<Hint> for Hints {
    fn from_iter<I: IntoIterator<Item = Hint>>(hints: I) -> Self {
        Self(hints.into_iter().fold(0, |bits, hint| bits | 1 << hint as u32))
    }
}

/// Reads each distinct `class` of a page once.
pub(super) struct HintReader<'a>(HashMap<&'a str, Hints>);

impl<'a> HintReader<'a> {
    pub(super) fn new() -> Self {
        Self(HashMap::with_capacity(256))
    }

    /// `has_topic_id` says that the id only names what the element's text is about, as in `<section id=cookies>`.
    pub(super) fn hints_of(&mut self, element: &Element<'a>, has_topic_id: bool) -> Hints {
        let attribute = |attribute: Attribute| {
            element.attributes.has(attribute).then(|| element.attributes.get(attribute.name())).flatten()
        };
        let by_property = attribute(Attribute::Itemprop).and_then(|name| match &*name {
            "articleBody" => Some(Hint::Body),
            "text" => Some(Hint::Prose),
            "description" => Some(Hint::Description),
            _ => None,
        });
        // A footnote or a tip is part of the text, although it stands aside.
        let is_note = || ["note", "admonition", "callout"].iter().any(|word| element.class.contains(word));
        let by_tag = hint_of_tag(element.kind).filter(|_| element.kind != TagKind::Aside || !is_note());
        let by_role = attribute(Attribute::Role).and_then(|role| hint_of_role(&role));
        let hidden = attribute(Attribute::AriaHidden).filter(|value| value == "true").map(|_| Hint::Hidden);
        let mut hints: Hints = [by_tag, by_role, by_property, hidden].into_iter().flatten().collect();
        if !element.class.is_empty() {
            hints = hints.with(*self.0.entry(element.class).or_insert_with(|| hints_of_names(element.class)));
        }
        if has_topic_id || element.id.is_empty() { hints } else { hints.with(hints_of_names(element.id)) }
    }
}

fn hint_of_tag(kind: TagKind) -> Option<Hint> {
    Some(match kind {
        TagKind::Article => Hint::Article,
        TagKind::Main => Hint::Main,
        TagKind::Nav | TagKind::Menu => Hint::NavTag,
        TagKind::Aside => Hint::AsideTag,
        TagKind::Footer => Hint::FooterTag,
        TagKind::Header => Hint::HeaderTag,
        TagKind::Form => Hint::Form,
        TagKind::Button | TagKind::Select | TagKind::Option | TagKind::Label | TagKind::Legend => Hint::Control,
        TagKind::Noscript => Hint::Noscript,
        TagKind::Li | TagKind::Dd | TagKind::Dt => Hint::Item,
        TagKind::Td | TagKind::Th => Hint::Cell,
        TagKind::Blockquote => Hint::Quote,
        TagKind::Figure => Hint::Figure,
        TagKind::Figcaption => Hint::Caption,
        TagKind::Pre | TagKind::Code => Hint::Code,
        TagKind::P => Hint::Paragraph,
        TagKind::Section => Hint::Section,
        TagKind::A => Hint::Link,
        TagKind::Dialog => Hint::Dialog,
        TagKind::Details => Hint::Folded,
        TagKind::Time => Hint::Meta,
        _ => return None,
    })
}

fn hint_of_role(role: &str) -> Option<Hint> {
    Some(match role {
        "main" => Hint::Main,
        "article" => Hint::Article,
        "navigation" | "menu" | "menubar" | "search" => Hint::NavTag,
        "complementary" => Hint::AsideTag,
        "contentinfo" => Hint::FooterTag,
        "banner" => Hint::Menu,
        "dialog" | "alertdialog" | "tooltip" => Hint::Dialog,
        "button" | "tab" | "listbox" => Hint::Control,
        "tabpanel" => Hint::Folded,
        _ => return None,
    })
}

/// Names such as `entry-content` and `relatedPosts` are judged by their words.
fn hints_of_names(names: &str) -> Hints {
    // A name with a colon or a bracket is a utility class that applies only sometimes, as in `md:hidden`.
    names.split_ascii_whitespace().filter(|name| !name.bytes().any(|byte| matches!(byte, b':' | b'['))).fold(
        Hints::default(),
        |hints, name| {
            hints.with(match name {
                "hidden" | "hide" | "d-none" | "sr-only" | "invisible" | "noprint" => Hints::of(&[Hint::Hidden]),
                "md" => Hints::of(&[Hint::Prose]),
                _ => hints_of_name(name),
            })
        },
    )
}

fn hints_of_name(name: &str) -> Hints {
    let (mut hints, mut is_after_article, mut lower) = (Hints::default(), false, [0; 16]);
    for (at, word) in words(name).enumerate() {
        let lower: &[u8] = match lower.get_mut(..word.len()) {
            None => continue,
            // Only a word that starts with a capital has any.
            Some(_) if word[0].is_ascii_lowercase() => word,
            Some(lower) => {
                lower.copy_from_slice(word);
                lower.make_ascii_lowercase();
                lower
            }
        };
        let hint = match lower {
            // What follows tells what the element has or is about, as in `has-sidebar` and `tag-social`.
            b"has" | b"with" | b"no" | b"without" => break,
            b"tag" | b"category" if at == 0 => break,
            // Utility classes, such as `text-center`.
            b"text" | b"font" | b"bg" | b"justify" | b"overflow" | b"align" if at == 0 && name.len() > word.len() => {
                break;
            }
            b"content" | b"body" | b"text" if is_after_article => Some(Hint::Prose),
            word => hint_of_word(word),
        };
        hints = hints.with(hint.into_iter().collect());
        is_after_article = matches!(lower, b"article" | b"entry" | b"post" | b"story" | b"message" | b"rich");
    }
    hints
}

#[rustfmt::skip]
fn hint_of_word(word: &[u8]) -> Option<Hint> {
    Some(match word {
        b"content" | b"body" | b"main" | b"text" | b"inhalt" | b"primary" => Hint::Content,
        b"prose" | b"markdown" | b"rte" | b"wysiwyg" | b"richtext" | b"postbody" | b"postcontent" | b"articlebody"
        | b"usertext" | b"commtext" | b"cooked" | b"document" | b"documentation" => Hint::Prose,
        b"article" | b"entry" | b"story" | b"hentry" | b"artikel" => Hint::Article,
        b"post" | b"message" | b"answer" | b"answers" | b"question" | b"topic" | b"thread" | b"discussion" => Hint::Post,
        b"comment" | b"comments" | b"commentlist" | b"respond" | b"kommentar" | b"kommentare" | b"disqus" => Hint::Comments,
        b"nav" | b"navi" | b"navigation" | b"navbar" | b"menu" | b"submenu" | b"megamenu" | b"toolbar" | b"search"
        | b"topbar" | b"masthead" | b"skip" | b"dropdown" => Hint::Menu,
        b"breadcrumb" | b"breadcrumbs" | b"pagination" | b"pager" | b"next" | b"prev" | b"previous" => Hint::Trail,
        b"sidebar" | b"aside" | b"rail" => Hint::Sidebar,
        b"footer" | b"copyright" | b"disclaimer" | b"colophon" | b"legal" | b"disclosure" => Hint::Footer,
        b"header" | b"head" => Hint::Header,
        b"widget" | b"widgets" | b"box" | b"module" => Hint::Widget,
        b"related" | b"relatedposts" | b"recommended" | b"recommendations" | b"recommendation" | b"popular" | b"trending"
        | b"similar" | b"upsell" | b"recent" | b"recirc" | b"suggested" => Hint::Related,
        b"ad" | b"ads" | b"advert" | b"advertisement" | b"advertising" | b"sponsor" | b"sponsored" | b"promo"
        | b"werbung" | b"anzeige" => Hint::Advert,
        b"newsletter" | b"subscribe" | b"subscription" | b"signup" | b"login" | b"cta" | b"paywall" | b"donate" => Hint::Signup,
        b"cookie" | b"cookies" | b"consent" | b"gdpr" | b"cookiebanner" | b"cookienotice" | b"onetrust" | b"cmplz"
        | b"cky" | b"ot" | b"didomi" | b"osano" | b"usercentrics" | b"cookiebot" => Hint::Consent,
        b"modal" | b"popup" | b"dialog" | b"drawer" | b"tooltip" | b"popover" | b"offcanvas" => Hint::Dialog,
        b"share" | b"sharing" | b"social" | b"sharedaddy" => Hint::Share,
        b"author" | b"byline" | b"bio" | b"signature" | b"profile" | b"postprofile" | b"userinfo" | b"autor" => Hint::Author,
        b"meta" | b"metadata" | b"postmetadata" | b"date" | b"timestamp" | b"tags" | b"categories" => Hint::Meta,
        b"caption" | b"credit" | b"credits" => Hint::Caption,
        b"review" | b"reviews" | b"rating" | b"ratings" | b"testimonial" | b"testimonials" | b"stars" | b"yotpo"
        | b"jdgm" | b"bv" | b"stamped" | b"oke" => Hint::Review,
        b"product" | b"products" | b"pdp" => Hint::Product,
        b"price" | b"prices" | b"pricing" => Hint::Price,
        b"description" | b"desc" | b"details" | b"specs" | b"specifications" | b"features" | b"overview" => Hint::Description,
        b"card" | b"cards" | b"tile" | b"teaser" | b"listing" | b"result" | b"results" | b"collection" => Hint::Card,
        b"filter" | b"filters" | b"facet" | b"facets" | b"sort" | b"swatch" | b"variant" | b"cart" | b"refinement" => Hint::Filter,
        b"hero" | b"intro" | b"lead" | b"summary" | b"excerpt" | b"subtitle" | b"standfirst" | b"abstract" => Hint::Lead,
        b"accordion" | b"faq" | b"faqs" | b"tab" | b"tabs" | b"collapse" | b"collapsible" | b"toggle" => Hint::Folded,
        b"visually" | b"visuallyhidden" | b"screenreader" | b"reader" | b"offscreen" | b"mobile" => Hint::Hidden,
        b"toc" | b"contents" | b"toctree" => Hint::Toc,
        b"title" | b"headline" | b"heading" | b"name" => Hint::Title,
        b"slider" | b"slide" | b"carousel" | b"swiper" | b"gallery" | b"slick" => Hint::Slider,
        b"btn" | b"button" | b"buttons" | b"actions" | b"action" | b"more" | b"vote" | b"reply" | b"controls" | b"feedback"
        | b"reactions" | b"edit" => Hint::Action,
        b"code" | b"highlight" | b"hljs" | b"syntaxhighlighter" => Hint::Code,
        _ => return None,
    })
}

/// The runs of letters. A capital that follows a small letter starts a new one.
fn words(name: &str) -> impl Iterator<Item = &[u8]> {
    let mut rest = name.as_bytes();
    std::iter::from_fn(move || {
        rest = &rest[rest.iter().position(u8::is_ascii_alphabetic)?..];
        let capitals = rest.iter().take_while(|byte| byte.is_ascii_uppercase()).count();
        let small = rest[capitals..].iter().take_while(|byte| byte.is_ascii_lowercase()).count();
        rest.split_off(..capitals + small)
    })
}
