//! What one source says of one product, and how two such statements become one row.

use pagelake_parse::{collapse_to_string, decode_text};

use crate::headline::key_of;

/// A longer name or code is a description in the wrong field.
const MAX_TEXT_LEN: usize = 1000;
const AVAILABILITIES: [&str; 12] = [
    "InStock",
    "InStoreOnly",
    "OnlineOnly",
    "LimitedAvailability",
    "MadeToOrder",
    "PreOrder",
    "PreSale",
    "BackOrder",
    "Reserved",
    "OutOfStock",
    "SoldOut",
    "Discontinued",
];

#[derive(Clone, Debug, Default)]
pub(crate) struct Offer {
    pub(crate) name: Option<String>,
    pub(crate) brand: Option<String>,
    pub(crate) sku: Option<String>,
    pub(crate) gtin: Option<String>,
    pub(crate) price: Option<f64>,
    pub(crate) currency: Option<String>,
    pub(crate) availability: Option<&'static str>,
    pub(crate) found_in: Vec<&'static str>,
}

pub(super) fn differ<T: PartialEq>(one: &Option<T>, other: &Option<T>) -> bool {
    one.is_some() && other.is_some() && one != other
}

impl Offer {
    /// Fills what is missing from `other`.
    pub(super) fn fill_from(&mut self, other: &Self) {
        let has_other_price = differ(&self.price, &other.price);
        // A price goes with its currency.
        if self.price.is_none() && other.price.is_some() && other.currency.is_some() {
            self.currency = None;
        }
        let currency = if has_other_price { &None } else { &other.currency };
        for (own, theirs) in [
            (&mut self.name, &other.name),
            (&mut self.brand, &other.brand),
            (&mut self.sku, &other.sku),
            (&mut self.gtin, &other.gtin),
            (&mut self.currency, currency),
        ] {
            *own = own.take().or_else(|| theirs.clone());
        }
        self.price = self.price.or(other.price);
        self.availability = self.availability.or(other.availability);
        for source in &other.found_in {
            if !self.found_in.contains(source) {
                self.found_in.push(source);
            }
        }
    }

    /// Whether the two can be one product. One source lists variants under one name or code, so there any difference
    /// counts. Two sources may have different codes, or one may have an outdated price.
    pub(super) fn may_be(&self, other: &Self) -> bool {
        let (by_sku, by_price) = (differ(&self.sku, &other.sku), differ(&self.price, &other.price));
        let has_same_source = other.found_in.iter().any(|source| self.found_in.contains(source));
        !differ(&self.gtin, &other.gtin) && if has_same_source { !by_sku && !by_price } else { !by_sku || !by_price }
    }

    pub(super) fn is_sold_out(&self) -> bool {
        matches!(self.availability, Some("OutOfStock" | "SoldOut" | "Discontinued"))
    }
}

/// A name or a code on one line. Templates often escape it once too often, or print a missing one.
pub(super) fn clean_text(text: &str) -> Option<String> {
    let text = collapse_to_string(&decode_text(Some(text).filter(|text| text.len() <= MAX_TEXT_LEN)?));
    let is_missing = ["", "null", "undefined", "n/a", "-"].iter().any(|word| text.eq_ignore_ascii_case(word));
    (!is_missing).then_some(text)
}

/// The digits of a barcode or an ISBN-13.
pub(super) fn gtin(text: &str) -> Option<String> {
    let digits = text.replace(['-', ' '], "");
    let is_gtin = matches!(digits.len(), 8 | 12..=14) && digits.bytes().all(|byte| byte.is_ascii_digit());
    (is_gtin && digits.contains(|c| c != '0')).then_some(digits)
}

/// schema.org's word for any spelling of it, or for Open Graph's.
pub(super) fn availability(text: &str) -> Option<&'static str> {
    match &*key_of(text.trim_end_matches('/').rsplit(['/', ':', '#']).next()?) {
        "oos" => Some("OutOfStock"),
        "availablefororder" => Some("BackOrder"),
        word => AVAILABILITIES.into_iter().find(|known| known.eq_ignore_ascii_case(word)),
    }
}
