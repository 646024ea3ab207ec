//! A page's JSON-LD or microdata, and the values at a path in it.

use std::collections::{HashMap, HashSet};
use std::sync::LazyLock;

use dom_query::Matcher;
use pagelake_content::json_ld::{JsonLdItem, each, is_json_ld, items_of};
use pagelake_content::microdata::Microdata;
use pagelake_parse::{Html, Resolver, TooCostly};
use serde_json::Value;

use crate::budget::Budget;
use crate::tree_search::TreeSearch;

/// The limit on one page's JSON-LD, and on its microdata. Parsed JSON takes many times the memory of its text.
const MAX_BYTES: usize = 4 << 20;

/// A type of item, and the keys that lead from it to a value.
pub(crate) struct ItemPath {
    pub(crate) item_type: String,
    pub(crate) keys: Vec<String>,
}

/// The top-level items, in page order.
#[derive(Default)]
pub(crate) struct Items(Vec<Value>);

impl Items {
    pub(crate) fn json_ld(tree: &TreeSearch) -> Result<Self, TooCostly> {
        static SCRIPTS: LazyLock<Matcher> = LazyLock::new(|| Matcher::new("script[type]").expect("a valid selector"));
        let (bytes, mut items) = (Budget::new(MAX_BYTES, "the page has more than 4 MB of JSON-LD"), Vec::new());
        for script in tree.select(tree.root(), &SCRIPTS) {
            if tree.attribute(script, "type").is_some_and(|script_type| is_json_ld(&script_type)) {
                let text = script.text();
                bytes.spend(text.len())?;
                items.extend(items_of(&text, usize::MAX).iter().filter_map(JsonLdItem::tree));
            }
        }
        Ok(Self(items))
    }

    pub(crate) fn microdata(html: &Html<'_>, resolver: &Resolver) -> Result<Self, TooCostly> {
        let Microdata { items, is_too_large } = Microdata::of(html, resolver);
        if is_too_large || items.iter().map(|item| item.json.len()).sum::<usize>() > MAX_BYTES {
            return Err(TooCostly("the page's microdata is too large, or has a loop"));
        }
        Ok(Self(items.iter().filter_map(JsonLdItem::tree).collect()))
    }

    /// A path starts at the top-level items, and then at those under `mainEntity`. It goes through lists, and from a
    /// reference to the item that has its `@id`.
    pub(crate) fn at<'v>(&'v self, path: &ItemPath, bytes: &Budget) -> Vec<&'v Value> {
        let mut items: Vec<&Value> = self.0.iter().collect();
        let ids: HashSet<&str> = items.iter().filter_map(|item| item["@id"].as_str()).collect();
        let mut next = 0;
        while let Some(&item) = items.get(next) {
            let is_new = |inner: &&Value| {
                inner.is_object() && inner["@id"].as_str().is_none_or(|id| !ids.contains(id) || item["@id"] == id)
            };
            items.extend(each(&item["mainEntity"]).iter().filter(is_new));
            next += 1;
        }
        let by_id: HashMap<&str, &Value> =
            items.iter().filter_map(|&item| Some((item["@id"].as_str()?, item))).collect();
        // A type may be written in full, as in `https://schema.org/Product`.
        let is_type =
            |name: &Value| name.as_str().is_some_and(|name| name.rsplit(['/', ':']).next() == Some(&path.item_type));
        items.retain(|item| each(&item["@type"]).iter().any(is_type));
        // `JsonLdItem::tree` has already unwrapped these keywords.
        for key in path.keys.iter().filter(|key| !matches!(key.as_str(), "@value" | "@list" | "@set")) {
            let field = |value: &'v Value| value.get(key).or_else(|| by_id.get(value["@id"].as_str()?)?.get(key));
            let inner = items.into_iter().filter_map(field).flat_map(each);
            items = inner.take_while(|_| bytes.spend(size_of::<&Value>()).is_ok()).collect();
        }
        items
    }
}
