//! Finds the address of the picture that an `<img>` shows, also where a script loads it lazily.

use std::borrow::Cow;

use pagelake_parse::{Attribute, AttributeList, Tag, TagKind};

use crate::element::Element;

/// Words in the name of a file that only holds a picture's place.
const PLACEHOLDER_WORDS: [&str; 15] = [
    "blank",
    "clear",
    "dummy",
    "empty",
    "gray",
    "grey",
    "lazy",
    "lazyload",
    "loader",
    "loading",
    "pixel",
    "placeholder",
    "spacer",
    "spinner",
    "transparent",
];

/// The address of the `<img>` at an index, as written. It is `src`, unless that is missing or a placeholder and the
/// image or its `<picture>` has another.
pub(crate) fn address_of<'a>(elements: &[Element<'a>], image: usize) -> Option<Cow<'a, str>> {
    let Element { class, attributes, .. } = elements[image];
    choose(attributes.get("src"), class, attributes, first_source(elements, image))
}

/// The same for a tag that is being read. `image` is its index, or `None` if it is hidden.
pub(crate) fn address_in<'a>(tag: &Tag<'a>, elements: &[Element<'a>], image: Option<usize>) -> Option<Cow<'a, str>> {
    let (class, source) = (tag.get(Attribute::Class), image.and_then(|image| first_source(elements, image)));
    choose(tag.text(Attribute::Src), class.unwrap_or_default(), tag.attribute_list(), source)
}

/// The first `<source>` of the `<picture>` whose image is at the index `image`. Only sources may come before that.
fn first_source<'a>(elements: &[Element<'a>], image: usize) -> Option<AttributeList<'a>> {
    let sources = elements[..image].iter().rev().take_while(|element| element.kind == TagKind::Source);
    sources.last().filter(|source| source.parent == elements[image].parent).map(|source| source.attributes)
}

fn choose<'a>(
    src: Option<Cow<'a, str>>,
    class: &str,
    image: AttributeList<'a>,
    source: Option<AttributeList<'a>>,
) -> Option<Cow<'a, str>> {
    let src = src.and_then(|src| narrow(src, |src| Some(src.trim()).filter(|src| !src.is_empty())));
    let deferred = || deferred_address(image);
    let in_set = |attributes: AttributeList<'a>| narrow(attributes.get("srcset")?, largest_in);
    let in_source = || source.and_then(|source| deferred_address(source).or_else(|| in_set(source)));
    if src.as_deref().is_none_or(|src| !is_address(src) || has_placeholder_name(src)) {
        return deferred().or_else(|| in_set(image)).or_else(in_source).or(src);
    }
    // A blurred preview has an ordinary name, but its class says that a script has yet to replace it.
    let is_waiting = class.contains("lazy") && !class.contains("loaded");
    is_waiting.then(deferred).flatten().or(src)
}

/// The address in an attribute such as `data-src` or `data-lazy-srcset`. A single one goes before a set.
fn deferred_address(attributes: AttributeList<'_>) -> Option<Cow<'_, str>> {
    let candidates = attributes.raw().filter_map(|(name, value)| {
        let lower = name.to_ascii_lowercase();
        let is_set = lower.ends_with("srcset");
        let is_deferred = (lower.contains('-') && (is_set || lower.ends_with("src")))
            || matches!(&*lower, "data-original" | "data-lazy" | "data-lazyload" | "data-echo");
        let is_substitute =
            ["fallback", "error", "hover", "placeholder", "low"].iter().any(|word| lower.contains(word));
        (is_deferred && !is_substitute && !value.is_empty()).then_some((is_set, name))
    });
    // Each look-up reads the tag again, so only a few are made.
    let mut candidates: Vec<_> = candidates.take(8).collect();
    candidates.sort_by_key(|(is_set, _)| *is_set);
    candidates.into_iter().find_map(|(is_set, name)| {
        narrow(
            attributes.get(name)?,
            if is_set { largest_in } else { |value| Some(value.trim()).filter(|it| is_address(it)) },
        )
    })
}

fn narrow<'a>(value: Cow<'a, str>, part: fn(&str) -> Option<&str>) -> Option<Cow<'a, str>> {
    match value {
        Cow::Borrowed(value) => part(value).map(Cow::Borrowed),
        Cow::Owned(value) => part(&value).map(|part| part.to_owned().into()),
    }
}

/// The address with the greatest width or density in a `srcset`. An address may have commas in it.
fn largest_in(srcset: &str) -> Option<&str> {
    let (mut rest, mut largest) = (srcset, None);
    loop {
        rest = rest.trim_start_matches(|c: char| c.is_ascii_whitespace() || c == ',');
        if rest.is_empty() {
            return largest.map(|(address, _)| address);
        }
        let (address, after) = rest.split_once(|c: char| c.is_ascii_whitespace()).unwrap_or((rest, ""));
        let descriptor;
        (descriptor, rest) =
            if address.ends_with(',') { ("", after) } else { after.split_once(',').unwrap_or((after, "")) };
        let size =
            descriptor.trim_start().split(['w', 'x']).next().and_then(|size| size.parse().ok()).unwrap_or(1.0_f32);
        if is_address(address) && largest.is_none_or(|(_, most)| size > most) {
            largest = Some((address.trim_end_matches(','), size));
        }
    }
}

/// Whether it names a file, and is no inline picture, flag or unfilled template.
fn is_address(text: &str) -> bool {
    let starts_with = |start: &&str| text.get(..start.len()).is_some_and(|own| own.eq_ignore_ascii_case(start));
    !["data:", "about:", "javascript:", "#"].iter().any(starts_with)
        && text.contains(['.', '/'])
        && !text.contains(['{', '<'])
}

fn has_placeholder_name(address: &str) -> bool {
    let path = address.split(['?', '#']).next().unwrap_or_default();
    let name = path.rsplit('/').next().unwrap_or_default();
    let is_placeholder = |word: &str| PLACEHOLDER_WORDS.iter().any(|own| own.eq_ignore_ascii_case(word));
    let stem = name.rsplit_once('.').map_or(name, |(stem, _)| stem);
    let mut words = stem
        .split(|c: char| !c.is_ascii_alphabetic())
        .filter(|word| word.len() > 2 && !matches!(*word, "img" | "image"));
    // Any other word, as in `grey-heron.jpg`, describes a picture.
    stem == "1x1" || stem.contains("placeholder") || words.clone().next().is_some() && words.all(is_placeholder)
}
