//! Turns a page's outline into rows.

use std::sync::Arc;

use pagelake_extractor::{Extractor, Keeps, Output, int};
use pagelake_minhash::{encode, signature_of};
use pagelake_parse::{Page, Resolver, collapse_to_string, host};
use pagelake_schemas::View;
use unicode_segmentation::UnicodeSegmentation;

use crate::address_budget::AddressBudget;
use crate::facts::Facts;
use crate::headline::Headline;
use crate::json_ld::JsonLdItem;
use crate::language::detect_language;
use crate::main_text::MainText;
use crate::markdown;
use crate::offers::Offers;
use crate::outline::{Outline, Resource};
use crate::structured_data::StructuredData;
use crate::table_rows::add_table_rows;
use crate::tables::{
    headings, json_ld, microdata, page_content, page_offers, page_signatures, page_table_rows, resources,
};

/// The page has more rows or lines than are kept.
const TOO_LARGE: &str = "content_too_large";

/// Fills the tables of a page's content from every HTML page.
#[derive(Clone, Copy, Debug)]
pub struct Content;

impl Extractor for Content {
    fn name(&self) -> &str {
        "content"
    }

    fn version(&self) -> u32 {
        4
    }

    fn tables(&self) -> Vec<Keeps> {
        let tables = [
            &page_content::TABLE,
            &headings::TABLE,
            &resources::TABLE,
            &json_ld::TABLE,
            &microdata::TABLE,
            &page_offers::TABLE,
            &page_table_rows::TABLE,
            &page_signatures::TABLE,
        ];
        tables.map(|table| Keeps::Every(Arc::clone(table))).into()
    }

    fn needs_html(&self) -> bool {
        true
    }

    fn warnings(&self) -> Vec<&'static str> {
        vec![TOO_LARGE]
    }

    fn views(&self) -> Vec<View> {
        vec![
            View { name: "page_changes".into(), sql: include_str!("../views/page_changes.sql").into() },
            View { name: "page_chunks".into(), sql: include_str!("../views/page_chunks.sql").into() },
            View { name: "near_duplicates".into(), sql: include_str!("../views/near_duplicates.sql").into() },
        ]
    }

    fn extract(&self, page_id: &str, page: &Page<'_>, output: &mut Output) {
        let Some(html) = &page.html else { return };
        let outline = Outline::of(html);
        let resolver = Resolver::new(page, Some(html), outline.base.as_deref());
        let data = StructuredData::new(html, &outline, &resolver);
        if output.keeps(&page_content::TABLE) || output.keeps(&page_signatures::TABLE) {
            add_content(page_id, page, &outline, &data, &resolver, output);
        }
        for (position, heading) in (0..).zip(&outline.headings) {
            let (level, text) = (heading.level.into(), &collapse_to_string(&heading.text));
            output.add(&[headings::Row { page_id, position, level, text }]);
        }
        let has_all_resources = add_resources(page_id, &outline.resources, &resolver, output);
        add_items(page_id, &data, output);
        if output.keeps(&page_offers::TABLE) {
            add_offers(page_id, &Offers::of(page, &outline, &data, &resolver), output);
        }
        let has_all_tables = !output.keeps(&page_table_rows::TABLE) || add_table_rows(page_id, &outline, output);
        if outline.is_too_large || !has_all_resources || !has_all_tables || data.is_too_large() {
            output.warn(TOO_LARGE);
        }
    }
}

/// Adds the rows that need the main text.
fn add_content(
    page_id: &str,
    page: &Page<'_>,
    outline: &Outline<'_>,
    data: &StructuredData<'_>,
    resolver: &Resolver,
    output: &mut Output,
) {
    let MainText { lines, images } = MainText::of(page, outline, data.json_ld_trees());
    let main_text = lines.iter().map(|line| outline.lines.text_of(line)).collect::<Vec<_>>().join("\n");
    let main_text = Some(&*main_text).filter(|text| !text.is_empty());
    if output.keeps(&page_signatures::TABLE) {
        let minhash = main_text.and_then(signature_of).as_ref().map(encode);
        output.add(&[page_signatures::Row { page_id, minhash: minhash.as_deref() }]);
    }
    if !output.keeps(&page_content::TABLE) {
        return;
    }
    let (headline, detected_lang) = (Headline::of(page, outline), detect_language(&outline.lines, &lines));
    let facts = Facts::new(page, outline, data, headline.place, &lines, detected_lang);
    let text = outline.lines.text.trim_end_matches('\n');
    let canonical = outline.canonical.as_deref().filter(|url| !url.is_empty());
    output.add(&[page_content::Row {
        page_id,
        lang: facts.lang.as_deref(),
        canonical_url: canonical.map(|url| resolver.resolve(url)).as_deref(),
        author: facts.author().as_deref(),
        published_on: facts.published_on().map(|date| date.to_epoch_days()),
        text,
        main_text,
        text_hash: &hash_of(text),
        headline: headline.text.as_deref(),
        markdown: main_text
            .map(|_| markdown::write(outline, &lines, &images, resolver, &mut AddressBudget::default()))
            .as_deref(),
        main_text_hash: main_text.map(hash_of).as_deref(),
        word_count: main_text.map(|text| int(word_count(text))),
        detected_lang,
    }]);
}

/// Words are separated by spaces, except in scripts such as Thai and Chinese, where Unicode's word boundaries decide.
fn word_count(text: &str) -> usize {
    let count = |token: &str| match !token.is_ascii()
        && token.contains(|c| matches!(c, '\u{e00}'..'\u{1e00}' | '\u{2e80}'..))
    {
        true => token.unicode_words().count(),
        false => usize::from(token.contains(char::is_alphanumeric)),
    };
    text.split_ascii_whitespace().map(count).sum()
}

fn hash_of(text: &str) -> String {
    blake3::hash(text.as_bytes()).to_hex()[..32].to_owned()
}

fn add_offers(page_id: &str, offers: &Offers, output: &mut Output) {
    for (position, offer) in offers.rows.iter().enumerate() {
        output.add(&[page_offers::Row {
            page_id,
            position: int(position),
            name: offer.name.as_deref(),
            brand: offer.brand.as_deref(),
            sku: offer.sku.as_deref(),
            gtin: offer.gtin.as_deref(),
            price: offer.price,
            currency: offer.currency.as_deref(),
            availability: offer.availability,
            found_in: offer.found_in.clone(),
        }]);
    }
    if offers.is_too_large {
        output.warn(TOO_LARGE);
    }
}

fn add_items(page_id: &str, data: &StructuredData<'_>, output: &mut Output) {
    if output.keeps(&json_ld::TABLE) {
        for (position, JsonLdItem { types, json }) in data.json_ld().iter().enumerate() {
            let types = types.iter().map(String::as_str).collect();
            output.add(&[json_ld::Row { page_id, position: int(position), types, json }]);
        }
    }
    if output.keeps(&microdata::TABLE) {
        for (position, JsonLdItem { types, json }) in data.microdata().iter().enumerate() {
            let types = types.iter().map(String::as_str).collect();
            output.add(&[microdata::Row { page_id, position: int(position), types, json }]);
        }
    }
}

/// Returns whether it added them all.
fn add_resources(page_id: &str, found: &[Resource<'_>], resolver: &Resolver, output: &mut Output) -> bool {
    let mut budget = AddressBudget::default();
    for (position, resource) in (0..).zip(found) {
        if !budget.pay_for(&resource.url, resolver) {
            return false;
        }
        let url = &resolver.resolve_resource(&resource.url);
        output.add(&[resources::Row {
            page_id,
            position,
            tag: resource.tag,
            rel: resource.rel.as_deref(),
            r#type: resource.media_type.as_deref(),
            url,
            host: host(url).as_deref(),
            alt: resource.alt.as_deref(),
        }]);
    }
    true
}
