//! The offer in a page's Open Graph tags.

use pagelake_parse::Page;

use super::money::{currency_code, stated_money};
use super::offer::{Offer, availability, clean_text, gtin};

/// `None` if the tags say nothing of a product.
pub(super) fn offer_in(page: &Page<'_>) -> Option<Offer> {
    let of_product = page.meta.iter().filter_map(|tag| {
        let key = tag.key.as_deref()?;
        let key = ["og:product:", "product:", "og:"].iter().find_map(|prefix| key.strip_prefix(prefix))?;
        Some((key, tag.value.as_deref()?))
    });
    let tags: Vec<_> = of_product.collect();
    // Tags that disagree describe several products or currencies.
    let value = |wanted: &str| {
        let mut values = tags.iter().filter(|(key, _)| *key == wanted).map(|(_, value)| *value);
        values.next().filter(|&first| values.all(|other| other == first)).and_then(clean_text)
    };
    let price = |amount, currency| {
        let currency = value(currency).or_else(|| value("price:currency")).and_then(|text| currency_code(&text));
        let money = stated_money(&value(amount)?, currency.as_deref())?;
        Some((money.amount, currency.or(money.currency.map(str::to_owned))))
    };
    // A sale with dates may be over, or yet to come.
    let is_dated = tags.iter().any(|(key, _)| key.starts_with("sale_price_dates"));
    let sale = price("sale_price:amount", "sale_price:currency").filter(|_| !is_dated);
    let (price, currency) = sale.or_else(|| price("price:amount", "price:currency")).unzip();
    let availability = value("availability").and_then(|text| availability(&text));
    let is_one_product = value("type").is_none_or(|name| name != "product.group");
    (is_one_product && (price.is_some() || availability.is_some())).then(|| Offer {
        name: value("title"),
        brand: value("brand"),
        sku: value("retailer_item_id").or_else(|| value("sku")),
        gtin: ["gtin", "ean", "upc", "isbn"].into_iter().find_map(|key| gtin(&value(key)?)),
        price,
        currency: currency.flatten(),
        availability,
        found_in: vec!["open_graph"],
    })
}
