//! Finds the products and offers among schema.org items, whether they were JSON-LD or microdata.

use std::cell::Cell;
use std::collections::{HashMap, HashSet};

use serde_json::Value;

use super::money::{currency_code, stated_money};
use super::offer::{Offer, availability, clean_text, differ, gtin};
use crate::json_ld::each;

/// The limit on the keys and values that are read, since `@id` references can lead to one item many times.
const MAX_STEPS: usize = 2_000_000;
/// Each offer counts as this many, which bounds their memory.
const STEPS_PER_OFFER: usize = 50;
/// Reading a price from text counts as this many, plus one for each byte.
const STEPS_PER_PRICE: usize = 20;
/// Offers are followed this deep into other offers.
const MAX_OFFER_DEPTH: usize = 3;
const PRODUCT_TYPES: [&str; 6] = ["Product", "ProductGroup", "ProductModel", "IndividualProduct", "Vehicle", "Car"];
/// The things under these keys are not for sale here.
const NOT_OFFERED: [&str; 4] = ["itemReviewed", "isPartOf", "isVariantOf", "addOn"];
const FORMER_PRICE_TYPES: [&str; 5] = ["ListPrice", "StrikethroughPrice", "MSRP", "SRP", "Installment"];
const NOT_NEW: [&str; 3] = ["UsedCondition", "RefurbishedCondition", "DamagedCondition"];

/// A product, with a row for each of its variants.
pub(super) struct Product {
    pub(super) source: &'static str,
    pub(super) name: Option<String>,
    pub(super) url: Option<String>,
    /// Whether it is in a list, or is mentioned by another product.
    pub(super) is_listed: bool,
    pub(super) variants: Vec<Variant>,
}

pub(super) struct Variant {
    pub(super) offer: Offer,
    pub(super) url: Option<String>,
    /// Whether it is for a bulk order or a used item. Any other offer with a price comes before it.
    is_special: bool,
}

/// Adds the products in `items`, and returns whether it could read them all.
pub(super) fn add_products(items: &[Value], source: &'static str, products: &mut Vec<Product>) -> bool {
    let mut reader = ItemReader { source, by_id: HashMap::new(), steps: Cell::new(0), used: HashSet::new() };
    let mut candidates = Vec::new();
    items.iter().for_each(|item| reader.collect(item, false, &mut candidates));
    // A group claims its variants, and a product its offers, wherever those are defined.
    candidates.sort_by_key(|&(kind, ..)| kind);
    for (kind, node, is_listed) in candidates {
        if reader.used.insert(node) {
            let variants =
                if kind == Kind::Offer { reader.innermost_offers(node, 0) } else { reader.with_variants(node) };
            let url = reader.text(node, "url").or_else(|| variants.first()?.url.clone());
            let name = reader.text(node, "name").or_else(|| variants.first()?.offer.name.clone());
            let is_shop = !is_any(&node["@type"], &PRODUCT_TYPES)
                && variants.iter().all(|it| it.offer.price.is_none())
                && reader.values(node, "offers").any(|it| is_any(&it["@type"], &PRODUCT_TYPES));
            // A limit may have hidden a part of it.
            if !reader.spend(STEPS_PER_OFFER) {
                return false;
            }
            products.extend((!is_shop).then_some(Product { source, name, url, is_listed, variants }));
        }
    }
    true
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Kind {
    Group,
    Product,
    Offer,
}

struct ItemReader<'v> {
    source: &'static str,
    by_id: HashMap<&'v str, &'v Value>,
    steps: Cell<usize>,
    /// The nodes that are already a part of some product.
    used: HashSet<*const Value>,
}

/// Whether a key or a type is `name`, in any case and with any prefix, as in `schema:price`.
fn is_named(written: &str, name: &str) -> bool {
    let Some((prefix, end)) = written.len().checked_sub(name.len()).and_then(|at| written.split_at_checked(at)) else {
        return false;
    };
    end.eq_ignore_ascii_case(name) && (prefix.is_empty() || prefix.ends_with(['/', ':']))
}

fn is_any(names: &Value, wanted: &[&str]) -> bool {
    // The limit keeps this constant in time.
    each(names).iter().take(8).filter_map(Value::as_str).any(|own| wanted.iter().any(|name| is_named(own, name)))
}

impl<'v> ItemReader<'v> {
    /// Notes each node's `@id`, and lists those that may be products or offers.
    fn collect(&mut self, value: &'v Value, is_listed: bool, found: &mut Vec<(Kind, &'v Value, bool)>) {
        for (node, fields) in each(value).iter().filter_map(|node| Some((node, node.as_object()?))) {
            if let Some(id) = node["@id"].as_str() {
                let known = self.by_id.entry(id).or_insert(node);
                if known.as_object().is_some_and(|known| known.len() < fields.len()) {
                    *known = node;
                }
            }
            let has = |name| fields.keys().any(|key| is_named(key, name));
            let kind = match &node["@type"] {
                _ if has("hasVariant") => Some(Kind::Group),
                types if is_any(types, &["Offer", "AggregateOffer"]) => Some(Kind::Offer),
                types => (is_any(types, &PRODUCT_TYPES) || has("offers")).then_some(Kind::Product),
            };
            found.extend(kind.map(|kind| (kind, node, is_listed)));
            // The items of a `@graph` are top-level items too.
            for (key, inner) in
                fields.iter().filter(|(key, _)| *key != "@graph" && !NOT_OFFERED.contains(&key.as_str()))
            {
                let is_list = ["itemListElement", "makesOffer"].iter().any(|name| is_named(key, name));
                self.collect(inner, is_listed || is_list || (kind.is_some() && !is_named(key, "itemOffered")), found);
            }
        }
    }

    fn spend(&self, steps: usize) -> bool {
        self.steps.update(|spent| spent.saturating_add(steps));
        self.steps.get() <= MAX_STEPS
    }

    /// The node that a reference stands for, or else the value itself.
    fn resolve(&self, value: &'v Value) -> &'v Value {
        let is_reference =
            value.as_object().is_some_and(|it| it.len() <= 4 && it.keys().all(|key| key.starts_with('@')));
        let id = value["@id"].as_str().filter(|id| is_reference && self.spend(id.len() / 16));
        id.and_then(|id| self.by_id.get(id)).unwrap_or(&value)
    }

    fn values(&self, node: &'v Value, name: &str) -> impl Iterator<Item = &'v Value> {
        let fields = node.as_object().filter(|fields| self.spend(fields.len()));
        let field = fields.and_then(|fields| fields.iter().find(|(key, _)| is_named(key, name)));
        field.into_iter().flat_map(|(_, value)| each(value)).take_while(|_| self.spend(1)).map(|it| self.resolve(it))
    }

    /// The offers or the variants under a key.
    fn nodes(&self, node: &'v Value, name: &str) -> Vec<&'v Value> {
        self.values(node, name).filter(|value| value.is_object()).take_while(|_| self.spend(STEPS_PER_OFFER)).collect()
    }

    fn text(&self, node: &'v Value, name: &str) -> Option<String> {
        let clean = |text: &str| self.spend(text.len() / 16).then(|| clean_text(text))?;
        self.values(node, name).find_map(|value| match value {
            Value::String(text) => clean(text),
            Value::Number(number) if !number.is_f64() => Some(number.to_string()),
            Value::Object(_) => clean(value["name"].as_str().or(value["@id"].as_str().filter(|_| name != "brand"))?),
            _ => None,
        })
    }

    /// Whether an offer or a price holds only for more than one item.
    fn is_for_bulk(&self, node: &'v Value) -> bool {
        let least = self.values(node, "eligibleQuantity").flat_map(|it| self.values(it, "minValue")).next();
        let written = |it: &Value| it.as_str().filter(|text| self.spend(text.len() / 16))?.trim().parse().ok();
        least.and_then(|it| it.as_f64().or_else(|| written(it))).is_some_and(|least| least > 1.0)
    }

    /// A price and its currency. Several different prices are none.
    fn price(&self, node: &'v Value, name: &str, currency: Option<&str>) -> Option<(f64, Option<String>)> {
        let mut prices = self.values(node, name).filter_map(|value| match value {
            Value::String(text) if !self.spend(STEPS_PER_PRICE + text.len()) => None,
            Value::String(text) => stated_money(text.trim(), currency).map(|money| (money.amount, money.currency)),
            other => other.as_f64().filter(|&amount| amount > 0.0).map(|amount| (amount, None)),
        });
        let (amount, sign) = prices.next().filter(|first| prices.all(|other| other.0 == first.0))?;
        Some((amount, currency.or(sign).map(str::to_owned)))
    }

    /// What a node states itself, without its offers or variants.
    fn stated(&self, node: &'v Value) -> Variant {
        let currency_of =
            |node| currency_code(&self.text(node, "priceCurrency").or_else(|| self.text(node, "currency"))?);
        let currency = currency_of(node);
        let specified = || {
            let is_current = |part: &&'v Value| {
                !is_any(&part["priceType"], &FORMER_PRICE_TYPES)
                    && !is_any(&part["priceComponentType"], &FORMER_PRICE_TYPES)
                    && !is_any(&part["@type"], &["DeliveryChargeSpecification", "PaymentChargeSpecification"])
                    && part["validForMemberTier"].is_null()
            };
            // A price per kilogram or for a bulk order counts only if there is no other.
            let current = self.values(node, "priceSpecification").filter(is_current);
            let part = current.min_by_key(|part| (self.is_for_bulk(part), !part["referenceQuantity"].is_null()))?;
            let currency = currency_of(part).or_else(|| currency.clone());
            ["price", "minPrice"].into_iter().find_map(|name| self.price(part, name, currency.as_deref()))
        };
        let price = |name| self.price(node, name, currency.as_deref());
        let price = price("price").or_else(specified).or_else(|| price("lowPrice"));
        let (price, price_currency) = price.filter(|_| node["validForMemberTier"].is_null()).unzip();
        // `productID` may name its scheme, as in `isbn:123`.
        let product_id = || {
            let id = self.text(node, "productID")?;
            Some(id.strip_prefix("sku:").unwrap_or(&id).to_owned()).filter(|id| !id.contains([':', ' ']))
        };
        let codes = ["gtin", "gtin13", "gtin12", "gtin14", "gtin8", "isbn"];
        let offer = Offer {
            name: self.text(node, "name"),
            brand: self.text(node, "brand").filter(|brand| !brand.contains("://")),
            sku: self.text(node, "sku").or_else(product_id),
            gtin: codes.into_iter().find_map(|name| gtin(&self.text(node, name)?)),
            price,
            currency: price_currency.flatten().or(currency),
            availability: self.text(node, "availability").and_then(|text| availability(&text)),
            found_in: vec![self.source],
        };
        let is_special = self.is_for_bulk(node)
            || self.values(node, "itemCondition").any(|it| is_any(it, &NOT_NEW) || is_any(&it["@id"], &NOT_NEW));
        Variant { offer, url: self.text(node, "url"), is_special }
    }

    /// The innermost offers under a node.
    fn offers_of(&mut self, node: &'v Value, depth: usize) -> Vec<Variant> {
        let nodes = if depth < MAX_OFFER_DEPTH { self.nodes(node, "offers") } else { Vec::new() };
        let mut offers = Vec::new();
        for node in nodes {
            // A shop's page may list whole products as its `offers`.
            if is_any(&node["@type"], &PRODUCT_TYPES) {
                continue;
            }
            self.used.insert(node);
            offers.extend(self.innermost_offers(node, depth + 1));
        }
        offers.sort_by_key(|it| it.is_special);
        offers
    }

    fn innermost_offers(&mut self, node: &'v Value, depth: usize) -> Vec<Variant> {
        let mut own = self.stated(node);
        if let Some(item) = { self.values(node, "itemOffered").find(|item| item.is_object()) } {
            self.used.insert(item);
            let mut offered = self.stated(item).offer;
            (offered.price, offered.availability) = (own.offer.price.or(offered.price), own.offer.availability);
            offered.currency = own.offer.currency.clone().or(offered.currency);
            offered.fill_from(&own.offer);
            own.offer = offered;
        }
        let mut inner = self.offers_of(node, depth);
        if inner.iter().all(|it| it.offer.price.is_none()) && (inner.is_empty() || own.offer.price.is_some()) {
            own.offer.availability = own.offer.availability.or(inner.first().and_then(|it| it.offer.availability));
            return vec![own];
        }
        let shared = Offer { currency: own.offer.currency, availability: own.offer.availability, ..Offer::default() };
        inner.iter_mut().for_each(|it| it.offer.fill_from(&shared));
        inner
    }

    fn with_variants(&mut self, node: &'v Value) -> Vec<Variant> {
        let members = self.nodes(node, "hasVariant");
        let group = self.values(node, "isVariantOf").next().unwrap_or(node);
        let shared = Offer { name: self.text(group, "name"), brand: self.text(group, "brand"), ..Offer::default() };
        let mut variants = Vec::new();
        for member in members {
            self.used.insert(member);
            variants.extend(self.product(member));
        }
        let own = self.product(node);
        variants.retain(|it| it.offer.price.is_some() || it.offer.availability.is_some());
        if variants.iter().all(|it| it.offer.price.is_none()) {
            variants.splice(..0, own);
        }
        variants.iter_mut().for_each(|it| it.offer.fill_from(&shared));
        variants
    }

    /// One row for a product, or one for each code if its offers have several.
    fn product(&mut self, node: &'v Value) -> Vec<Variant> {
        let (own, offers) = (self.stated(node), self.offers_of(node, 0));
        let code = |it: &'_ Variant| it.offer.sku.clone().or_else(|| it.offer.gtin.clone());
        let (mut by_code, mut places) = (Vec::<Vec<&Variant>>::new(), HashMap::new());
        for offer in &offers {
            let place = *places.entry(code(offer)).or_insert(by_code.len());
            by_code.extend((place == by_code.len()).then(Vec::new));
            by_code[place].push(offer);
        }
        let as_product = |offers: &[&Variant]| {
            let mut offer = own.offer.clone();
            if let Some(best) = best_of(offers).map(|best| &best.offer) {
                (offer.price, offer.availability) =
                    (offer.price.filter(|_| best.price.is_none()), best.availability.or(offer.availability));
                let is_variant = offers.iter().any(|it| code(it) != code(offers[0]));
                offer.fill_from(&if is_variant {
                    Offer { sku: None, gtin: None, ..best.clone() }
                } else {
                    best.clone()
                });
            }
            Variant { offer, url: own.url.clone().or_else(|| offers.first()?.url.clone()), is_special: own.is_special }
        };
        let all: Vec<_> = offers.iter().collect();
        if by_code.len() <= 1 {
            return vec![as_product(&all)];
        }
        // The product's own code is that of the selected variant, or of all together.
        let selected = code(&own).map(|code| places.get(&Some(code)).map_or(all, |&place| by_code.remove(place)));
        let others = by_code.iter().filter_map(|offers| best_of(offers)).map(|best| {
            let name = own.offer.name.clone();
            let mut offer = Offer { name, brand: own.offer.brand.clone(), ..Offer::default() };
            offer.fill_from(&best.offer);
            Variant { offer, url: best.url.clone(), is_special: best.is_special }
        });
        selected.map(|offers| as_product(&offers)).into_iter().chain(others).collect()
    }
}

/// The cheapest offer that can be bought, in the first one's currency.
fn best_of<'o>(offers: &[&'o Variant]) -> Option<&'o Variant> {
    let currency = &offers.first()?.offer.currency;
    offers.iter().copied().min_by_key(|Variant { offer, is_special, .. }| {
        let price = offer.price.map(f64::to_bits);
        (price.is_none(), differ(&offer.currency, currency), *is_special, offer.is_sold_out(), price)
    })
}
