//! A page's JSON-LD and microdata. Each is read on first use, and at most once.

use std::cell::OnceCell;

use pagelake_parse::{Html, Resolver};
use serde_json::Value;

use crate::json_ld::{JsonLdItem, items_of};
use crate::microdata::Microdata;
use crate::outline::{MAX_ROWS, Outline};

/// This much of each syntax becomes trees. Parsed JSON takes many times the memory of its text.
const MAX_TREE_BYTES: usize = 2 << 20;

pub(crate) struct StructuredData<'a> {
    html: &'a Html<'a>,
    outline: &'a Outline<'a>,
    resolver: &'a Resolver,
    json_ld: OnceCell<Vec<JsonLdItem>>,
    microdata: OnceCell<Microdata>,
    json_ld_trees: OnceCell<Trees>,
    microdata_trees: OnceCell<Trees>,
}

struct Trees {
    items: Vec<Value>,
    is_too_large: bool,
}

impl Trees {
    fn of(items: &[JsonLdItem]) -> Self {
        let (mut trees, mut room) = (Self { items: Vec::new(), is_too_large: false }, MAX_TREE_BYTES);
        for item in items {
            match room.checked_sub(item.json.len()) {
                Some(left) => {
                    room = left;
                    trees.items.extend(item.tree());
                }
                None => trees.is_too_large = true,
            }
        }
        trees
    }
}

impl<'a> StructuredData<'a> {
    pub(crate) fn new(html: &'a Html<'a>, outline: &'a Outline<'a>, resolver: &'a Resolver) -> Self {
        Self {
            html,
            outline,
            resolver,
            json_ld: OnceCell::new(),
            microdata: OnceCell::new(),
            json_ld_trees: OnceCell::new(),
            microdata_trees: OnceCell::new(),
        }
    }

    pub(crate) fn json_ld(&self) -> &[JsonLdItem] {
        self.json_ld.get_or_init(|| {
            let mut items = Vec::new();
            for script in &self.outline.json_ld {
                items.extend(items_of(script, MAX_ROWS - items.len()));
            }
            items
        })
    }

    pub(crate) fn microdata(&self) -> &[JsonLdItem] {
        if !self.outline.has_microdata {
            return &[];
        }
        &self.microdata.get_or_init(|| Microdata::of(self.html, self.resolver)).items
    }

    /// The [`tree`](JsonLdItem::tree) of each JSON-LD item, in page order.
    pub(crate) fn json_ld_trees(&self) -> &[Value] {
        &self.json_ld_trees.get_or_init(|| Trees::of(self.json_ld())).items
    }

    /// The same for microdata, whose values are all strings.
    pub(crate) fn microdata_trees(&self) -> &[Value] {
        &self.microdata_trees.get_or_init(|| Trees::of(self.microdata())).items
    }

    /// Whether a limit cut off anything that was asked for.
    pub(crate) fn is_too_large(&self) -> bool {
        self.json_ld.get().is_some_and(|items| items.len() == MAX_ROWS)
            || self.microdata.get().is_some_and(|microdata| microdata.is_too_large)
            || [&self.json_ld_trees, &self.microdata_trees].iter().filter_map(|it| it.get()).any(|it| it.is_too_large)
    }
}
