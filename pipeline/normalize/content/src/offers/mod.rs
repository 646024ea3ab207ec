//! What a page offers for sale, with one row for each product or variant.
//!
//! `schema_org`, `open_graph` and `visible` each read one kind of source, with `money` for the prices. This file finds
//! the page's own product, and merges what the sources say.

mod money;
mod offer;
mod open_graph;
mod schema_org;
mod visible;

use std::cmp::Reverse;
use std::collections::HashMap;

use pagelake_parse::{Page, Resolver, TagKind, without_fragment};

use self::offer::{Offer, clean_text, differ};
use self::schema_org::{Product, add_products};
use self::visible::{ProductPage, labelled_sku};
use crate::headline::key_of;
use crate::outline::Outline;
use crate::structured_data::StructuredData;

/// How many of a page's `<h1>`s may name its product, and the most bytes in a name or a title.
const MAX_HEADINGS: usize = 20;
const MAX_TITLE_LEN: usize = 1000;

pub(crate) struct Offers {
    /// The page's own product comes first.
    pub(crate) rows: Vec<Offer>,
    pub(crate) is_too_large: bool,
}

impl Offers {
    pub(crate) fn of(page: &Page<'_>, outline: &Outline<'_>, data: &StructuredData<'_>, resolver: &Resolver) -> Self {
        let mut products = Vec::new();
        let is_whole = add_products(data.json_ld_trees(), "json_ld", &mut products)
            & add_products(data.microdata_trees(), "microdata", &mut products);
        let subject = Subject::of(page, outline, resolver);
        let by_tags = open_graph::offer_in(page);
        let (mut own, others) = subject.split(products, by_tags.as_ref().and_then(|offer| offer.price));
        let is_stated = !own.is_empty();
        own.extend(by_tags);
        let mut rows = merge(own, others);
        let has_own = is_stated || rows.first().is_some_and(|first| first.found_in.contains(&"open_graph"));
        if !has_own {
            rows.insert(0, Offer::default());
        }
        subject.add_visible(&mut rows[0], has_own);
        let has_value = |row: &Offer| row.price.is_some() || row.availability.is_some();
        let mut first = rows.remove(0);
        rows.retain(has_value);
        // Even without a price, the page's own product keeps another from coming first.
        if has_value(&first) || rows.first().is_some_and(|other| has_own || subject.has_product_besides(other)) {
            first.found_in.extend(first.found_in.is_empty().then_some("text"));
            rows.insert(0, first);
        }
        Self { rows, is_too_large: !is_whole }
    }
}

/// What a page says that it is about.
struct Subject<'a> {
    page: &'a Page<'a>,
    outline: &'a Outline<'a>,
    resolver: &'a Resolver,
    /// The title and `og:title`, as [`key_of`] gives them.
    titles: Vec<String>,
    /// The index and the key of the longest `<h1>` that a title repeats, or of the only one.
    heading: Option<(usize, String)>,
}

impl<'a> Subject<'a> {
    fn of(page: &'a Page<'a>, outline: &'a Outline<'a>, resolver: &'a Resolver) -> Self {
        let titles = [page.title.as_deref(), page.meta_value("og:title")].into_iter().flatten();
        let titles: Vec<_> = titles.filter(|title| title.len() <= MAX_TITLE_LEN).map(key_of).collect();
        let headings = outline
            .elements
            .iter()
            .enumerate()
            .filter(|(_, it)| it.kind == TagKind::H1 && it.text.len() <= MAX_TITLE_LEN);
        let headings = headings.take(MAX_HEADINGS).map(|(at, it)| (at, key_of(outline.text_of(it))));
        let mut headings: Vec<_> = headings.filter(|(_, text)| !text.is_empty()).collect();
        if headings.len() > 1 {
            // A title may cut a long name short.
            headings
                .retain(|(_, text)| titles.iter().any(|title| title.contains(&text[..text.floor_char_boundary(20)])));
        }
        let heading = headings.into_iter().min_by_key(|(_, text)| Reverse(text.len()));
        Self { page, outline, resolver, titles, heading }
    }

    fn is_at(&self, url: Option<&str>, address: Option<&str>) -> bool {
        // Resolving copies the page's address, however long that is.
        let url = url.filter(|url| self.resolver.cost_of(url) <= MAX_TITLE_LEN).map(|url| self.resolver.resolve(url));
        url.zip(address).is_some_and(|(url, address)| without_fragment(&url) == address)
    }

    /// How much speaks for a product being the page's own. 0 is nothing.
    fn evidence_for(&self, product: &Product, canonical: Option<&str>) -> u8 {
        let name = product.name.as_deref().map(key_of).filter(|name| !name.is_empty());
        let by_name = match name {
            Some(name) if self.heading.as_ref().is_some_and(|(_, heading)| *heading == name) => 3,
            Some(name) if !product.is_listed && self.titles.iter().any(|title| title.contains(&name)) => 1,
            _ => 0,
        };
        let is_here = [self.page.url.as_deref(), canonical].iter().any(|&it| self.is_at(product.url.as_deref(), it));
        by_name + 2 * u8::from(is_here && !product.is_listed)
    }

    fn product_page(&self) -> Option<ProductPage<'a>> {
        self.heading.as_ref().map(|&(heading, _)| ProductPage { outline: self.outline, heading })
    }

    fn has_product_type(&self) -> bool {
        matches!(self.page.meta_value("og:type"), Some("product" | "product.item" | "og:product"))
    }

    /// Whether the page is about one product that its markup leaves out, and is not a list that starts with `other`.
    fn has_product_besides(&self, other: &Offer) -> bool {
        self.product_page().is_some_and(|page| {
            self.has_product_type()
                || page.has_own_buy_button()
                || other.name.as_ref().is_some_and(|name| page.recommends(name))
        })
    }

    /// Whether the page shows that a product, for which there is no evidence, is not the one in its heading.
    fn is_another(&self, product: &Product) -> bool {
        let (Some(page), Some((_, heading)), Some(name)) = (self.product_page(), &self.heading, &product.name) else {
            return false;
        };
        let key = key_of(name);
        let is_alike = heading.contains(&key) || key.contains(heading);
        !is_alike && (page.recommends(name) || page.links_to(name))
    }

    /// The offers of the page's own product, from the best source first, and those of all others. `price` is the one
    /// in its Open Graph tags.
    fn split(&self, mut products: Vec<Product>, price: Option<f64>) -> (Vec<Offer>, Vec<Offer>) {
        let canonical =
            self.outline.canonical.as_deref().filter(|_| !products.is_empty()).map(|url| self.resolver.resolve(url));
        let (mut own, mut own_variants, mut others) = (Vec::<Offer>::new(), Vec::new(), Vec::new());
        for of_source in products.chunk_by_mut(|one, other| one.source == other.source) {
            let evidence = of_source.iter().map(|product| self.evidence_for(product, canonical.as_deref()));
            let best = evidence.enumerate().filter(|&(_, evidence)| evidence > 0).min_by_key(|&(_, it)| Reverse(it));
            // Without evidence, it is the only one that stands alone, unless another source has another price.
            let mut alone = (0..of_source.len()).filter(|&at| !of_source[at].is_listed);
            let only = alone
                .next()
                .filter(|&first| alone.all(|at| of_source[at].name.is_none() && of_source[first].name.is_some()));
            let known_price = own.first().and_then(|offer| offer.price).or(price);
            let agrees = |&at: &usize| of_source[at].variants.iter().any(|it| !differ(&it.offer.price, &known_price));
            let best =
                best.map(|(at, _)| at).or_else(|| only.filter(agrees).filter(|&at| !self.is_another(&of_source[at])));
            for (at, product) in of_source.iter_mut().enumerate() {
                let mut variants = std::mem::take(&mut product.variants);
                if Some(at) == best && !variants.is_empty() {
                    let selected =
                        variants.iter().position(|it| self.is_at(it.url.as_deref(), self.page.url.as_deref()));
                    own.push(variants.remove(selected.unwrap_or(0)).offer);
                    own_variants.extend(variants.into_iter().map(|it| it.offer));
                } else {
                    // Nothing tells what an offer without a name or a code is for.
                    let offers = variants.into_iter().map(|it| it.offer);
                    others.extend(offers.filter(|it| it.name.is_some() || it.sku.is_some() || it.gtin.is_some()));
                }
            }
        }
        own_variants.append(&mut others);
        (own, own_variants)
    }

    /// Adds what the visible page shows to the page's own product. `is_stated` if markup says that it has one.
    fn add_visible(&self, own: &mut Offer, is_stated: bool) {
        let page_type = self.page.meta_value("og:type").unwrap_or_default();
        if let Some(page) = self.product_page().filter(|_| own.price.is_none()) {
            let is_product = || self.has_product_type() || own.sku.is_some() || page.has_buy_button();
            let may_be_product = is_stated || !matches!(page_type, "article" | "product.group");
            if let Some(offer) =
                may_be_product.then(|| page.offer(own.currency.as_deref())).flatten().filter(|_| is_product())
            {
                own.fill_from(&offer);
            }
        }
        let heading = self.heading.as_ref().map(|&(at, _)| self.outline.text_of(&self.outline.elements[at]));
        own.name = own.name.take().or_else(|| clean_text(heading?));
        if own.sku.is_none()
            && (own.price.is_some() || own.availability.is_some())
            && let Some(sku) = labelled_sku(self.outline)
        {
            own.fill_from(&Offer { sku: Some(sku), found_in: vec!["text"], ..Offer::default() });
        }
    }
}

/// One row for each product. `own` has what each source takes for the page's own.
fn merge(own: Vec<Offer>, others: Vec<Offer>) -> Vec<Offer> {
    let (mut rows, mut by_key) = (Vec::<Offer>::new(), HashMap::new());
    let own_count = own.len();
    for (position, offer) in own.into_iter().chain(others).enumerate() {
        let name = offer.name.as_deref().map(key_of);
        let keys: Vec<_> = [offer.gtin.clone(), offer.sku.clone(), name]
            .into_iter()
            .enumerate()
            .filter_map(|(kind, key)| Some((kind, key?)))
            .collect();
        let known = keys.iter().filter_map(|key| by_key.get(key).copied());
        let first = (position < own_count && position > 0).then_some(0);
        let at = known.chain(first).find(|&at| rows[at].may_be(&offer)).unwrap_or(rows.len());
        match rows.get_mut(at) {
            Some(row) => row.fill_from(&offer),
            None => rows.push(offer),
        }
        for key in keys {
            by_key.entry(key).or_insert(at);
        }
    }
    rows
}
