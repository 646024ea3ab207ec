//! Reads a price and its currency from text, in any country's notation.

use std::sync::LazyLock;

use regex::Regex;

use crate::number::{float, integer};

/// Signs and words for money, with their ISO 4217 code, or none if several currencies share them.
const SIGNS: &str = "€=EUR euro=EUR euros=EUR £=GBP us$=USD c$=CAD ca$=CAD a$=AUD au$=AUD nz$=NZD hk$=HKD nt$=TWD \
    s$=SGD r$=BRL ₹=INR ₽=RUB ₴=UAH грн=UAH ₺=TRY tl=TRY ₩=KRW 원=KRW 円=JPY ₪=ILS ฿=THB ₫=VND đ=VND ₱=PHP ₦=NGN \
    zł=PLN kč=CZK ft=HUF лв=BGN kn=HRK rp=IDR rm=MYR $= ¥= ￥= 元= kr= rs= fr= lei= руб= р=";
/// Currencies whose users write a decimal point.
const WITH_POINT: &str = "USD GBP AUD NZD HKD SGD TWD CNY JPY KRW INR PKR ILS THB PHP MYR MXN NGN KES AED SAR EGP CHF";
/// Currencies with three decimals.
const WITH_MILS: &str = "BHD JOD KWD OMR TND";
/// Currencies whose prices have no decimals, and whose users group thousands with points.
const WITHOUT_CENTS: &str = "CLP COP HUF IDR ISK PYG VND";
/// Currencies whose users write a decimal point if they put the sign first, and otherwise may write either mark.
const WITH_EITHER: &str = "CAD PEN ZAR";
const OTHER_CODES: &str = "EUR BRL ARS SEK NOK DKK PLN CZK RON BGN HRK RSD RUB BYN UAH TRY";
/// After a number, these make it another one.
const MULTIPLIERS: &str =
    "% k m b bn mn mio mrd mil million millions billion thousand lakh lakhs lac cr crore тыс млн 万 萬";
const MAX_TEXT_LEN: usize = 100;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Money {
    pub(super) amount: f64,
    /// Whether a sign or a code stands beside the number.
    pub(super) has_sign: bool,
    pub(super) currency: Option<&'static str>,
}

/// The ISO 4217 code that a code or a sign stands for.
pub(super) fn currency_code(text: &str) -> Option<String> {
    match sign(text) {
        Some(code) => code.map(str::to_owned),
        None => (text.len() == 3 && text.bytes().all(|it| it.is_ascii_alphabetic())).then(|| text.to_ascii_uppercase()),
    }
}

/// `None` if the word is no sign for money, and `Some(None)` if it does not tell the currency.
fn sign(word: &str) -> Option<Option<&'static str>> {
    let mut codes =
        [WITH_POINT, WITH_MILS, WITHOUT_CENTS, WITH_EITHER, OTHER_CODES].into_iter().flat_map(|list| list.split(' '));
    if word.is_empty() {
        return None;
    }
    let lower = word.to_lowercase();
    let by_sign = SIGNS.split(' ').find_map(|entry| entry.strip_prefix(&lower)?.strip_prefix('='));
    by_sign.or_else(|| codes.find(|&code| code == word)).map(|code| Some(code).filter(|code| !code.is_empty()))
}

pub(super) fn is_sign(word: &str) -> bool {
    sign(word).is_some()
}

/// The words and signs of a text.
pub(super) fn words(text: &str) -> impl DoubleEndedIterator<Item = &str> {
    let is_separator =
        |c: char| c.is_whitespace() || "–—（）【】：".contains(c) || (c.is_ascii_punctuation() && !"$%".contains(c));
    text.split(is_separator).filter(|word| !word.is_empty())
}

/// The one amount above zero in a text, which may repeat it. `currency` is the code that the page states for it.
pub(super) fn money(text: &str, currency: Option<&str>) -> Option<Money> {
    // Digits with their separators, and then perhaps cents after the sign, as in `12€99`.
    static NUMBER: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"([0-9](?:(?: ?[.,] ?|['’ \u{a0}\u{202f}\u{2009}])?[0-9])*)(?: ?€ ?([0-9]{2})$)?")
            .expect("a valid pattern")
    });
    if text.len() > MAX_TEXT_LEN {
        return None;
    }
    let mut amounts = NUMBER.captures_iter(text).map(|found| {
        let (number, cents) = (found.get(1)?, found.get(2));
        let (before, after) = (&text[..number.start()], &text[number.end()..]);
        let next = words(after).next().and_then(|word| word.split(|c: char| c.is_ascii_digit()).next());
        let previous = words(before).next_back().and_then(|word| word.rsplit(|c: char| c.is_ascii_digit()).next());
        // In Sweden, `:-` stands for the currency.
        let (leading, trailing) =
            (previous.and_then(sign), next.and_then(sign).or(after.starts_with(":-").then_some(None)));
        let is_multiplied = next.is_some_and(|next| MULTIPLIERS.split(' ').any(|word| word == next.to_lowercase()));
        let has_sign = leading.or(trailing).is_some();
        let is_negative = before.trim_end_matches(['$', '€', '£']).ends_with(['-', '−']);
        if is_multiplied || is_negative || (!has_sign && text.contains(char::is_alphabetic)) {
            return None;
        }
        let own_currency = leading.flatten().or(trailing.flatten());
        let notation = Notation { currency: own_currency.or(currency), has_sign, is_sign_first: leading.is_some() };
        // The point in `$.99` is a decimal one, and that in `Rs.99` is not.
        let is_fraction = before.strip_suffix(['.', ',']).is_some_and(|rest| !rest.ends_with(char::is_alphabetic));
        let amount = match cents {
            Some(cents) => with_cents(number.as_str(), cents.as_str()),
            None if is_fraction => with_cents("0", number.as_str()),
            None => notation.amount(number.as_str()),
        };
        Some(Money { amount: amount.filter(|&amount| amount > 0.0)?, has_sign, currency: own_currency })
    });
    let first = amounts.next()??;
    amounts.all(|other| other.is_some_and(|other| other.amount == first.amount)).then_some(first)
}

/// The same for a price in metadata, which is none if its sign contradicts the stated currency.
pub(super) fn stated_money(text: &str, currency: Option<&str>) -> Option<Money> {
    money(text, currency).filter(|money| money.currency.zip(currency).is_none_or(|(own, stated)| own == stated))
}

fn with_cents(whole: &str, cents: &str) -> Option<f64> {
    let whole = integer(whole, '.').or_else(|| integer(whole, ','))?;
    (cents.len() == 2).then(|| float(&format!("{whole}.{cents}"), '.'))?
}

/// What tells whether `1.299` and `1,299` have decimals.
struct Notation<'a> {
    currency: Option<&'a str>,
    has_sign: bool,
    is_sign_first: bool,
}

impl Notation<'_> {
    fn amount(&self, number: &str) -> Option<f64> {
        let number = [(" .", "."), (". ", "."), (" ,", ","), (", ", ",")]
            .iter()
            .fold(number.to_owned(), |number, (spaced, mark)| number.replace(spaced, mark));
        // Cents in an element of their own come after a space.
        if let Some(amount) = number.rsplit_once(' ').and_then(|(whole, cents)| with_cents(whole, cents)) {
            return Some(amount);
        }
        let (with_point, with_comma) = (float(&number, '.'), float(&number, ','));
        if with_point.zip(with_comma).is_none_or(|(one, other)| one == other) {
            return with_point.or(with_comma);
        }
        let is_in = |list: &str| list.split(' ').any(|code| Some(code) == self.currency);
        match number.contains('.') {
            true if is_in(WITH_POINT) || is_in(WITH_MILS) => with_point,
            true if is_in(WITH_EITHER) => None,
            // Without a sign, a program may have written three decimals.
            true => with_comma.filter(|_| is_in(WITHOUT_CENTS) || (self.has_sign && self.currency.is_some())),
            false if is_in(WITH_MILS) => None,
            false if is_in(WITH_POINT) || is_in(WITHOUT_CENTS) => with_point,
            false => with_point.filter(|_| self.is_sign_first && (self.currency.is_none() || is_in(WITH_EITHER))),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_price_is_read_in_each_notation() {
        for (amount, texts) in [
            (
                1299.0,
                "1299|1.299,00|1,299.00|1 299,- Kč|$1,299|1.299 €|CHF 1'299.–|Rs.1,299|1,299円|1299.0000|1,299円（税込）",
            ),
            (68.5, "68,5|68 50|$ 68. 50|68€50|68 € 50|From US $68.50 each|$68.50$68 50|EUR 68,50*"),
            (0.99, "$.99|0,99|0.990"),
        ] {
            for text in texts.split('|') {
                assert_eq!(money(text, None).map(|money| money.amount), Some(amount), "{text}");
            }
        }
    }

    #[test]
    fn what_could_be_another_amount_is_none() {
        for text in
            "0|0,00 €||-5|-$5|1,299|1.299|$1.299|1,299 €|€ 1,299|$10 - $20|2 for $5|$1.2 million|$5k|20%|1e3|1.2.3|4 kg"
                .split('|')
        {
            assert_eq!(money(text, None), None, "{text}");
        }
    }

    #[test]
    fn the_currency_tells_decimals_from_thousands() {
        let read = |text| ["USD", "CLP", "KWD", "EUR"].map(|code| money(text, Some(code)).map(|money| money.amount));
        assert_eq!(read("1.299"), [Some(1.299), Some(1299.0), Some(1.299), None]);
        assert_eq!(read("1,299"), [Some(1299.0), Some(1299.0), None, None]);
        let in_canada = ["$1.299", "$1,299", "1,299 $"].map(|text| money(text, Some("CAD")).map(|money| money.amount));
        assert_eq!(in_canada, [None, Some(1299.0), None]);
    }
}
