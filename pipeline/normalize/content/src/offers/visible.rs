//! Reads the price and the code that a product's page shows, where its markup leaves no doubt.

use std::sync::LazyLock;

use pagelake_parse::TagKind;
use regex::Regex;

use super::money::{Money, is_sign, money, words};
use super::offer::Offer;
use crate::element::{Element, children, self_and_ancestors};
use crate::headline::key_of;
use crate::joined_text::JoinedText;
use crate::outline::Outline;

/// A price starts within this many bytes of text, and this many elements, after the heading.
const MAX_DISTANCE: usize = 800;
const MAX_ELEMENTS: usize = 2000;
/// Amounts that are this close, in bytes, are rivals, such as a former and a current price.
const RIVAL_DISTANCE: usize = 40;
/// The most bytes of text, and the most elements, in a price or its label.
const MAX_PRICE_SIZE: usize = 40;
/// The same for the card of another product.
const MAX_CARD_SIZE: usize = 300;

fn pattern(text: &str) -> Regex {
    Regex::new(text).expect("a valid pattern")
}

/// These five match an element's class or id.
static PRICE: LazyLock<Regex> = LazyLock::new(|| pattern("(?i-u)price|preis|prix|precio|prezzo|preco|prijs|cena"));
static CURRENT: LazyLock<Regex> =
    LazyLock::new(|| pattern("(?i-u)sale|special|new|now|current|final|actual|deal|reduced|discounted"));
static OTHER_AMOUNT: LazyLock<Regex> = LazyLock::new(|| {
    pattern(concat!(
        r"(?-u)(?:\b|_)(?:old|was|rrp|uvp|unit|ppu|tax|vat|save|off|fee)(?:\b|_)|Old|Was|Unit|Tax|",
        "(?i:strike|through|crossed|compare|original|previous|before|msrp|(?:old|was|list|retail)[-_]?price|priceold|",
        "shipping|delivery|saving|instal|month|financ|member|coupon|total|addon|warranty)"
    ))
});
static RECOMMENDED: LazyLock<Regex> =
    LazyLock::new(|| pattern("(?i-u)related|recommend|similar|up[-_]?sell|cross[-_]?sell"));
static OTHER_PRODUCTS: LazyLock<Regex> = LazyLock::new(|| {
    let lists =
        "accessor|recently|bundle|shipping|delivery|filter|facet|mini[-_]?cart|product[-_]*(?:card|grid|list|tile)";
    pattern(&format!("{}|{lists}", RECOMMENDED.as_str()))
});
/// The words that label an amount as something other than the price.
static OTHER_LABEL: LazyLock<Regex> = LazyLock::new(|| {
    pattern(concat!(
        r"(?i)\b(?:was|rrp|msrp|list|retail|value|save|savings?|off|shipping|delivery|postage|over|above|under|orders?|",
        "spend|deposit|per|mo|month|monthly|uvp|statt|sparen|versand|versandkosten|livraison|économisez|envío|antes|",
        r"spedizione|risparmi|frete|verzendkosten|dostawa|доставка)\b|",
        r"\b(?:discount|rebate|cashback|rabatt|remise|descuento|sconto)\W*$"
    ))
});
/// A regular price is the price unless a sale price follows.
static REGULAR_LABEL: LazyLock<Regex> = LazyLock::new(|| pattern(r"(?i-u)\b(?:reg|regular|normal|original|usual)\b"));
static SALE_PRICE: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"(?i)(?-u:\b)(?:(?:sale|special|offer|our|your) price|sale|now)[:\s]*[a-z]{0,3}\p{Sc} ?[0-9]|(?:sale|special) price[:\s]*[0-9]",
    )
});
/// Matches a control's text, class or id.
static BUY: LazyLock<Regex> = LazyLock::new(|| {
    pattern(concat!(
        "(?i)add.?to.?(?:cart|bag|basket|trolley)|buy.?(?:it.?)?now|in den warenkorb|au panier|al carrito|a la cesta|",
        "al carrello|ao carrinho|in winkelwagen|do koszyka|do košík|v košaric|i varukorg|в корзину|sepete ekle|",
        "カートに|加入購物車|加入购物车|장바구니"
    ))
});
static LABELLED_CODE: LazyLock<Regex> = LazyLock::new(|| {
    pattern(concat!(
        r"(?i)(?-u:\b)(?:sku|(?:item|product|article|stock) ?(?:code|number|no\.?|id|#)|art(?:ikel)?\.?[- ]?(?:nr\.?|nummer)|",
        r"bestellnummer|référence|réf\.|codice (?:articolo|prodotto)|código(?: del? produc?to)?|kod produktu|kód(?: produktu)?)",
        r"[ :#\n]{1,4}(?-u:([a-z0-9][a-z0-9._/-]{1,38}[a-z0-9]))(?:\n|$| [^0-9])"
    ))
});

fn is_named(element: &Element<'_>, pattern: &Regex) -> bool {
    pattern.is_match(element.class) || pattern.is_match(element.id)
}

fn is_link(element: &Element<'_>) -> bool {
    element.kind == TagKind::A
        && element.attributes.get("href").is_some_and(|url| !url.starts_with('#') && !url.starts_with("javascript:"))
}

/// The visible part of a page that may be a product's.
pub(super) struct ProductPage<'a> {
    pub(super) outline: &'a Outline<'a>,
    /// The index of the heading that names the product.
    pub(super) heading: usize,
}

/// The code that the page labels as a product's, if it has only one.
pub(super) fn labelled_sku(outline: &Outline<'_>) -> Option<String> {
    let codes = LABELLED_CODE.captures_iter(&outline.lines.text).filter_map(|found| Some(found.get(1)?.as_str()));
    let mut codes = codes.filter(|code| code.contains(|c: char| c.is_ascii_digit()));
    codes.next().filter(|&first| codes.all(|other| other == first)).map(str::to_owned)
}

impl ProductPage<'_> {
    /// Whether the page has a button that puts something in a cart.
    pub(super) fn has_buy_button(&self) -> bool {
        self.outline.elements.iter().any(|it| self.is_buy_control(it))
    }

    fn is_buy_control(&self, element: &Element<'_>) -> bool {
        let has_label = || element.text.len() <= MAX_PRICE_SIZE && BUY.is_match(self.outline.text_of(element));
        matches!(element.kind, TagKind::Button | TagKind::Input | TagKind::Form | TagKind::A)
            && (is_named(element, &BUY) || (element.kind == TagKind::Button && has_label()))
    }

    /// Whether just one such button follows the heading, and is in no other product's card.
    pub(super) fn has_own_buy_button(&self) -> bool {
        let elements = &self.outline.elements;
        let next = |from: usize| (from..elements.len()).find(|&at| self.is_buy_control(&elements[at]));
        next(self.heading + 1).is_some_and(|at| next(elements[at].end).is_none() && !self.is_of_other_product(at))
    }

    /// Whether a name is among the recommendations after the heading.
    pub(super) fn recommends(&self, name: &str) -> bool {
        self.shows_in(name, |it| is_named(it, &RECOMMENDED))
    }

    /// Whether a link after the heading has a name.
    pub(super) fn links_to(&self, name: &str) -> bool {
        self.shows_in(name, is_link)
    }

    fn shows_in(&self, name: &str, is_wanted: impl Fn(&Element<'_>) -> bool) -> bool {
        let (key, mut at) = (key_of(name), self.heading + 1);
        while let Some(element) = self.outline.elements.get(at).filter(|_| !key.is_empty()) {
            let is_searched = is_wanted(element);
            if is_searched && key_of(self.outline.text_of(element)).contains(&key) {
                return true;
            }
            at = if is_searched { element.end.max(at + 1) } else { at + 1 };
        }
        false
    }

    /// The first price after the heading, unless a rival beside it could be the price too.
    pub(super) fn offer(&self, currency: Option<&str>) -> Option<Offer> {
        let elements = &self.outline.elements;
        let (mut at, mut limit) = (elements[self.heading].end, elements[self.heading].text.end + MAX_DISTANCE);
        let (last, mut prices) = (elements.len().min(at + MAX_ELEMENTS), Vec::new());
        while at < last && elements[at].text.start < limit {
            let Some(money) = self.amount_in(at, currency).filter(|_| !self.only_wraps_amount(at, currency)) else {
                at += 1;
                continue;
            };
            let inside = elements[at + 1..elements[at].end].iter().filter(|it| self.has_digit(it));
            let near: Vec<_> = self.branch(at).take(5).map(|at| &elements[at]).chain(inside).collect();
            if near.iter().any(|it| is_named(it, &PRICE)) && !self.is_other_amount(at, &near) {
                if self.is_of_other_product(at) || self.is_cut_off(at) {
                    break;
                }
                limit = if prices.is_empty() { elements[at].text.end + RIVAL_DISTANCE } else { limit };
                let is_alone = |it: &&&Element<'_>| it.text.len() <= elements[at].text.len() + 2;
                prices.push((money, near.iter().filter(is_alone).any(|it| is_named(it, &CURRENT))));
            }
            at = elements[at].end;
        }
        let has_current = prices.iter().any(|&(_, is_current)| is_current);
        let mut prices =
            prices.into_iter().filter(|&(_, is_current)| is_current == has_current).map(|(money, _)| money);
        let price = prices.next().filter(|first| prices.all(|other| other.amount == first.amount))?;
        let currency = price.currency.or(currency).map(str::to_owned);
        Some(Offer { price: Some(price.amount), currency, found_in: vec!["text"], ..Offer::default() })
    }

    fn has_digit(&self, element: &Element<'_>) -> bool {
        self.outline.text_of(element).contains(|c: char| c.is_ascii_digit())
    }

    /// The amount of a small element that has just one, with a sign for its currency.
    fn amount_in(&self, at: usize, currency: Option<&str>) -> Option<Money> {
        let element = &self.outline.elements[at];
        if element.text.len().max(element.end - at) > MAX_PRICE_SIZE || !self.has_digit(element) {
            return None;
        }
        let mut text = JoinedText::with_marked_seams();
        self.push_text(at, &mut text);
        money(text.as_str(), currency).filter(|money| money.has_sign)
    }

    /// Whether a child has all of the element's digits, and the sign too.
    fn only_wraps_amount(&self, at: usize, currency: Option<&str>) -> bool {
        let elements = &self.outline.elements;
        let digits = |at: usize| self.outline.text_of(&elements[at]).bytes().filter(u8::is_ascii_digit).count();
        children(elements, at).any(|child| digits(child) == digits(at) && self.amount_in(child, currency).is_some())
    }

    /// The page's own text has nothing between digits of different elements, or a `^` before raised ones.
    fn push_text(&self, at: usize, text: &mut JoinedText) {
        let (elements, all) = (&self.outline.elements, &self.outline.lines.text);
        let mut from = elements[at].text.start;
        for child in children(elements, at) {
            text.push(all.get(from..elements[child].text.start).unwrap_or_default().trim_matches('^'), at);
            text.push_tag(elements[child].kind);
            self.push_text(child, text);
            text.push_tag(elements[child].kind);
            from = elements[child].text.end;
        }
        text.push(all.get(from..elements[at].text.end).unwrap_or_default().trim_matches('^'), at);
    }

    /// An element and those of its ancestors that do not hold the heading.
    fn branch(&self, at: usize) -> impl Iterator<Item = usize> {
        self_and_ancestors(&self.outline.elements, at).take_while(|&at| at > self.heading)
    }

    /// Whether the digits may go on outside the element, as cents or as a group of thousands.
    fn is_cut_off(&self, at: usize) -> bool {
        let (all, element) = (&self.outline.lines.text, &self.outline.elements[at]);
        let is_digit = |c: char| c.is_ascii_digit();
        let is_part = |text: &str| matches!(text.bytes().take(4).take_while(u8::is_ascii_digit).count(), 2 | 3);
        let own = all.get(element.text.clone()).unwrap_or_default();
        let after = all.get(element.text.end..).unwrap_or_default();
        let after = after.strip_prefix(['.', ',', ' ', '^']).unwrap_or(after);
        let goes_on = is_part(after) && !after.trim_start_matches(is_digit).starts_with(['%', '.', ',']);
        let before = all.get(..element.text.start).unwrap_or_default();
        let continues = before.strip_suffix(['.', ',', '^']).unwrap_or(before).ends_with(is_digit)
            && own.trim_start_matches(['.', ',', '^']).starts_with(is_digit);
        let spaced = before.strip_suffix(' ').or(own.starts_with(' ').then_some(before));
        let follows_whole_number =
            spaced.is_some_and(|it| it.ends_with(is_digit) && !it.trim_end_matches(is_digit).ends_with(['.', ',']));
        let is_new_price = element.kind == TagKind::Ins || is_named(element, &CURRENT);
        continues
            || (follows_whole_number && is_part(own.trim_start()) && !is_new_price)
            || (goes_on && !own.contains(['.', ',']))
    }

    /// Whether it is struck out, or named or labelled as a former price, a saving, a fee or an instalment.
    fn is_other_amount(&self, at: usize, near: &[&Element<'_>]) -> bool {
        let (elements, all) = (&self.outline.elements, &self.outline.lines.text);
        let is_struck = |it: &Element<'_>| {
            matches!(it.kind, TagKind::Del | TagKind::S | TagKind::Strike)
                || it.attributes.get("style").is_some_and(|style| style.contains("line-through"))
        };
        // A wrapper of several amounts may be named after any of them.
        let is_small = |it: &Element<'_>| it.text.len() <= elements[at].text.len() + MAX_PRICE_SIZE;
        if near.iter().any(|it| is_struck(it) || (is_small(it) && is_named(it, &OTHER_AMOUNT))) {
            return true;
        }
        let is_digit = |c: char| c.is_ascii_digit();
        let (range, own) = (&elements[at].text, all.get(elements[at].text.clone()).unwrap_or_default());
        let digits =
            range.start + own.find(is_digit).unwrap_or(0)..range.start + own.rfind(is_digit).map_or(0, |at| at + 1);
        // The label is on the same line, or in the same small element, as in a row of a table.
        let wrapper = self.branch(at).map(|at| &elements[at]).take_while(|it| is_small(it)).last();
        let window =
            all.floor_char_boundary(digits.start.saturating_sub(MAX_PRICE_SIZE)).max(elements[self.heading].text.end);
        let before = all.get(window..digits.start).unwrap_or_default();
        let line = window + before.rfind('\n').map_or(0, |at| at + 1);
        let before = all.get(wrapper.map_or(line, |it| it.text.start.clamp(window.min(line), line))..digits.start);
        let label = before.unwrap_or_default().rsplit(is_digit).next().unwrap_or_default();
        let after = &all[digits.end..all.floor_char_boundary(digits.end + MAX_PRICE_SIZE)];
        let after = after.split(['\n', '+', '&']).next().unwrap_or_default();
        let unit = words(after).find(|word| !is_sign(word));
        let is_rate = unit.is_some_and(|unit| after.split(unit).next().is_some_and(|gap| gap.contains('/')));
        let is_label_of_next = unit.is_some() && after.contains(is_digit);
        let rest = &all[digits.end..all.floor_char_boundary(digits.end + MAX_DISTANCE)];
        OTHER_LABEL.is_match(label)
            || (REGULAR_LABEL.is_match(label) && SALE_PRICE.is_match(rest))
            || label.contains('+')
            || is_rate
            || (!is_label_of_next && unit.is_some_and(|unit| OTHER_LABEL.is_match(unit)))
    }

    /// Whether it is in a link, a list of products or of delivery options, or a card that links to one.
    fn is_of_other_product(&self, at: usize) -> bool {
        let elements = &self.outline.elements;
        let last = |is_wanted: &dyn Fn(&Element<'_>) -> bool| (self.heading..at).rfind(|&at| is_wanted(&elements[at]));
        let (link, title) = (
            last(&is_link),
            last(&|it| matches!(it.kind, TagKind::Img | TagKind::H2 | TagKind::H3 | TagKind::H4 | TagKind::H5)),
        );
        // A card has its link before its price, and beside a picture or a heading.
        let is_card = |card: usize| {
            let is_small = elements[card].text.len().max(elements[card].end - card) <= MAX_CARD_SIZE;
            let is_repeated = || {
                let next = elements.get(elements[card].end).filter(|next| next.parent == elements[card].parent);
                let first_class = |it: &'_ Element<'_>| it.class.split_ascii_whitespace().next().map(str::to_owned);
                next.is_some_and(|next| {
                    let mut inside = elements[elements[card].end..next.end].iter().take(MAX_CARD_SIZE);
                    next.name == elements[card].name
                        && first_class(next) == first_class(&elements[card])
                        && inside.any(|it| is_named(it, &PRICE))
                })
            };
            match (link >= Some(card), title >= Some(card)) {
                (false, false) => false,
                (true, true) => is_small || is_repeated(),
                _ => is_repeated(),
            }
        };
        self.branch(at).any(|outer| {
            let element = &elements[outer];
            matches!(element.kind, TagKind::Aside | TagKind::Nav | TagKind::Footer)
                || is_link(element)
                || is_named(element, &OTHER_PRODUCTS)
                || is_card(outer)
        })
    }
}
