//! Microdata, by the [HTML standard](https://html.spec.whatwg.org/multipage/microdata.html), in the shape of JSON-LD.
//!
//! `elements` collects the marked elements. This file finds each item's properties and writes them as JSON. Nested
//! properties and `itemref` can repeat a text any number of times, so both steps are charged to one budget.

mod elements;

use std::collections::{HashMap, HashSet};
use std::sync::LazyLock;

use pagelake_parse::{Html, Resolver};
use regex::Regex;

use self::elements::{ItemAttributes, MarkedElements, PropertyValue};
use crate::json_ld::JsonLdItem;

/// Items are nested at most this deep.
const MAX_DEPTH: usize = 32;
/// A page's budget is this many bytes, plus `BYTES_PER_PAGE_BYTE` times its size.
const BASE_BYTES: usize = 1 << 20;
const BYTES_PER_PAGE_BYTE: usize = 4;

/// The microdata of a page.
#[derive(Debug, Default)]
pub struct Microdata {
    /// The top-level items, in page order.
    pub items: Vec<JsonLdItem>,
    /// Whether a limit or an `itemref` loop left something out.
    pub is_too_large: bool,
}

impl Microdata {
    /// Reads a page's items. A page without `itemscope` costs one vectorised search.
    pub fn of(html: &Html<'_>, resolver: &Resolver) -> Self {
        static ITEMSCOPE: LazyLock<Regex> = LazyLock::new(|| Regex::new("(?i-u)itemscope").expect("a valid pattern"));
        if !ITEMSCOPE.is_match(html.text()) {
            return Self::default();
        }
        let elements = MarkedElements::of(html);
        let budget = BASE_BYTES + BYTES_PER_PAGE_BYTE * html.text().len();
        let mut writer = ItemWriter { elements: &elements, resolver, budget, path: Vec::new(), is_cut: false };
        let mut items = Vec::new();
        let is_whole = writer.add_top_level_items(&mut items).is_some();
        Self { items, is_too_large: !is_whole || writer.is_cut || elements.is_too_large }
    }
}

/// Each of its methods returns `None` once the budget is spent.
struct ItemWriter<'e> {
    elements: &'e MarkedElements<'e>,
    resolver: &'e Resolver,
    budget: usize,
    /// The items that are being written, outermost first.
    path: Vec<usize>,
    /// Whether a nested item was left out.
    is_cut: bool,
}

impl<'e> ItemWriter<'e> {
    fn spend(&mut self, bytes: usize) -> Option<()> {
        self.budget.checked_sub(bytes).map(|left| self.budget = left)
    }

    fn item_at(&self, index: usize) -> Option<&'e ItemAttributes<'e>> {
        match &self.elements.all[index].value {
            PropertyValue::Item(item) => Some(item),
            _ => None,
        }
    }

    fn add_top_level_items(&mut self, items: &mut Vec<JsonLdItem>) -> Option<()> {
        let all: Vec<_> = (0..self.elements.all.len()).filter_map(|at| Some((at, self.item_at(at)?))).collect();
        // The standard drops an item whose `itemprop` belongs to no other item. Search engines read it, and so do we.
        let mut is_property = vec![false; self.elements.all.len()];
        for &(index, item) in &all {
            self.properties(index, item)?.into_iter().for_each(|property| is_property[property] = true);
        }
        for (index, item) in all.into_iter().filter(|&(index, _)| !is_property[index]) {
            let mut json = Vec::new();
            self.write_item(index, item, "", &mut json)?;
            let types = types_of(item).1.into_iter().map(str::to_owned).collect();
            items.push(JsonLdItem { types, json: String::from_utf8(json).expect("JSON is UTF-8") });
        }
        Some(())
    }

    /// The indexes of an item's properties, in document order.
    fn properties(&mut self, index: usize, item: &ItemAttributes<'_>) -> Option<Vec<usize>> {
        let MarkedElements { all, by_id, .. } = self.elements;
        self.spend(item.itemref.len())?;
        let referred = item.itemref.split_ascii_whitespace().filter_map(|id| by_id.get(id)).map(|&at| at..all[at].end);
        let mut properties = Vec::new();
        for range in std::iter::once(index + 1..all[index].end).chain(referred) {
            let mut at = range.start;
            while at < range.end {
                self.spend(1)?;
                properties.extend((at != index && !all[at].names.is_empty()).then_some(at));
                at = if self.item_at(at).is_some() { all[at].end } else { at + 1 };
            }
        }
        properties.sort_unstable();
        properties.dedup();
        Some(properties)
    }

    /// Each name with its properties, in order of first use.
    fn by_name(&mut self, properties: Vec<usize>) -> Option<Vec<(&'e str, Vec<usize>)>> {
        let (mut named, mut places) = (Vec::<(&str, Vec<usize>)>::new(), HashMap::new());
        for property in properties {
            if self.item_at(property).is_some() && (self.path.len() == MAX_DEPTH || self.path.contains(&property)) {
                self.is_cut = true;
                continue;
            }
            let names = &self.elements.all[property].names;
            self.spend(names.len())?;
            // JSON-LD would take a name that starts with `@` for a keyword.
            for name in names.split_ascii_whitespace().filter(|name| !name.starts_with('@')) {
                let place = *places.entry(name).or_insert(named.len());
                named.extend((place == named.len()).then(|| (name, Vec::new())));
                let values = &mut named[place].1;
                values.extend((values.last() != Some(&property)).then_some(property));
            }
        }
        Some(named)
    }

    fn write_item(&mut self, index: usize, item: &ItemAttributes<'_>, context: &str, json: &mut Vec<u8>) -> Option<()> {
        self.spend("{},".len() + item.itemtype.len() + item.itemid.len())?;
        self.path.push(index);
        json.push(b'{');
        let (vocabulary, types) = types_of(item);
        if let Some(vocabulary) = vocabulary.filter(|&vocabulary| vocabulary != context) {
            self.write_field("@context", &[vocabulary], json, Self::write_text)?;
        }
        self.write_field("@type", &types, json, Self::write_text)?;
        let id = Some(item.itemid.trim()).filter(|id| !id.is_empty());
        self.write_field("@id", id.as_slice(), json, Self::write_url)?;
        let properties = self.properties(index, item)?;
        for (name, properties) in self.by_name(properties)? {
            self.write_field(name, &properties, json, |writer, property, json| {
                match &writer.elements.all[property].value {
                    PropertyValue::Item(inner) => {
                        writer.write_item(property, inner, vocabulary.unwrap_or(context), json)
                    }
                    PropertyValue::Url(url) => writer.write_url(url.trim(), json),
                    PropertyValue::Attribute(value) => writer.write_text(value, json),
                    PropertyValue::Text(range) => {
                        writer.write_text(writer.elements.text.as_str()[range.clone()].trim_start(), json)
                    }
                }
            })?;
        }
        json.push(b'}');
        self.path.pop();
        Some(())
    }

    /// Writes one value as it is, several as a list, and nothing for none.
    fn write_field<T: Copy>(
        &mut self,
        name: &str,
        values: &[T],
        json: &mut Vec<u8>,
        write_value: impl Fn(&mut Self, T, &mut Vec<u8>) -> Option<()>,
    ) -> Option<()> {
        if values.is_empty() {
            return Some(());
        }
        json.extend((json.last() != Some(&b'{')).then_some(b','));
        self.write_text(name, json)?;
        json.push(b':');
        for (position, &value) in values.iter().enumerate() {
            json.extend((values.len() > 1).then_some(if position == 0 { b'[' } else { b',' }));
            write_value(self, value, json)?;
        }
        json.extend((values.len() > 1).then_some(b']'));
        Some(())
    }

    fn write_url(&mut self, url: &str, json: &mut Vec<u8>) -> Option<()> {
        self.spend(self.resolver.cost_of(url))?;
        let resolved = self.resolver.resolve_resource(url);
        self.spend(url.len().saturating_sub(resolved.len()))?;
        self.write_text(&resolved, json)
    }

    fn write_text(&mut self, text: &str, json: &mut Vec<u8>) -> Option<()> {
        let before = json.len();
        serde_json::to_writer(&mut *json, text).ok()?;
        self.spend(json.len() - before + ",".len())
    }
}

/// The vocabulary of an item's first type, and its distinct types, without that vocabulary if they are in it.
fn types_of<'i>(item: &'i ItemAttributes<'_>) -> (Option<&'i str>, Vec<&'i str>) {
    let split = |url: &'i str| {
        url.trim_end_matches('/').rsplit_once(['/', '#']).filter(|(vocabulary, _)| vocabulary.contains("://"))
    };
    let written = || item.itemtype.split_ascii_whitespace();
    let vocabulary = written().next().and_then(split).map(|(vocabulary, _)| vocabulary);
    let short = |url| split(url).filter(|(own, _)| Some(*own) == vocabulary).map_or(url, |(_, name)| name);
    let mut seen = HashSet::new();
    (vocabulary, written().map(short).filter(|name| seen.insert(*name)).collect())
}
