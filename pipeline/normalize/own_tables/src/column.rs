//! One column of a definition, and how it finds its value in a row.

use std::collections::HashMap;

use dom_query::{Matcher, NodeRef};
use pagelake_content::json_ld::each;
use pagelake_parse::{Page, Resolver};
use pagelake_schemas::Cell;
use regex::Regex;
use serde_json::Value;

use crate::budget::Budget;
use crate::tree_search::TreeSearch;
use crate::value_type::ValueType;

pub(crate) struct ColumnDefinition {
    pub(crate) name: String,
    pub(crate) description: String,
    pub(crate) source: ValueSource,
    pub(crate) pattern: Option<Regex>,
    pub(crate) value_type: ValueType,
}

pub(crate) enum ValueSource {
    /// The text or an attribute of elements in the row, or of the row itself.
    Element { selector: Option<Matcher>, attribute: Option<String> },
    /// The values of the meta tags with this key.
    Meta(String),
    /// The values at a path in the JSON-LD items of a type.
    JsonLd { item_type: String, path: Vec<String> },
}

/// What the columns need to read one page.
pub(crate) struct PageContext<'a> {
    pub(crate) page: &'a Page<'a>,
    /// `None` if no column needs it.
    pub(crate) tree: Option<&'a TreeSearch>,
    /// The page's JSON-LD, if any column needs it.
    pub(crate) items: Vec<Value>,
    pub(crate) resolver: Resolver,
    /// Limits the size of the extracted text.
    pub(crate) bytes: Budget,
}

/// The overhead that is charged for each string.
const BYTES_PER_TEXT: usize = size_of::<String>();
const PROBLEM_CHARS: usize = 200;

impl ColumnDefinition {
    /// Its value in a row, or the start of the text that does not fit its type.
    pub(crate) fn value<'a>(&'a self, context: &'a PageContext<'a>, row: Option<NodeRef<'a>>) -> Result<Cell, String> {
        let found: Box<dyn Iterator<Item = Option<String>>> = match &self.source {
            ValueSource::Element { selector, attribute } => {
                let Some((tree, row)) = context.tree.zip(row) else { return Ok(Cell::Null) };
                let read = move |element| match attribute {
                    Some(name) => tree.attribute(element, name),
                    None => Some(tree.text(element)),
                };
                match selector {
                    Some(selector) => Box::new(tree.select(row, selector).map(read)),
                    None => Box::new([read(row)].into_iter()),
                }
            }
            ValueSource::Meta(key) => {
                Box::new(context.page.meta_tags(key).map(|tag| tag.value.as_deref().map(str::to_owned)))
            }
            ValueSource::JsonLd { item_type, path } => {
                let values = at_path(&context.items, item_type, path, &context.bytes).into_iter();
                Box::new(values.map(|value| self.text_of(value)))
            }
        };
        let count = if matches!(self.value_type, ValueType::List | ValueType::Boolean) { usize::MAX } else { 1 };
        let cost = |text: &str| match self.value_type {
            ValueType::Url => text.len() + context.resolver.cost_of(text),
            _ => text.len(),
        };
        let is_paid = |text: &String| context.bytes.spend(BYTES_PER_TEXT + cost(text)).is_ok();
        // Reading an element's text was already charged to the budget of steps.
        let is_of_element = matches!(self.source, ValueSource::Element { .. });
        let found = found.take(count).flatten().take_while(|text| is_of_element || is_paid(text));
        let found = found.filter(|text| !self.is_denied_by(text));
        let mut texts =
            found.flat_map(|text| self.matches_in(text, count, &context.bytes)).take_while(is_paid).peekable();
        if let Some(local_copy) = texts.next_if(|text| self.is_for_resource() && context.resolver.is_local_copy(text)) {
            return Ok(Cell::Text(local_copy));
        }
        let value = match texts.next_if(|text| self.mistakes_for_address(text)) {
            Some(words) => Err(words),
            None => self.value_type.value(texts, &context.resolver),
        };
        value.map_err(|text| text.chars().take(PROBLEM_CHARS).collect())
    }

    /// For each match of the pattern: its first capture group, or the whole match if it has none.
    fn matches_in(&self, text: String, count: usize, bytes: &Budget) -> Vec<String> {
        let Some(pattern) = &self.pattern else { return vec![text] };
        let matches = pattern.captures_iter(&text).take(count).take_while(|_| bytes.spend(BYTES_PER_TEXT).is_ok());
        let taken = matches.filter_map(|groups| groups.iter().skip(1).flatten().next().or(groups.get(0)));
        taken.map(|found| found.as_str().trim().to_owned()).collect()
    }

    fn text_of(&self, value: &Value) -> Option<String> {
        match (value, &self.value_type) {
            (Value::Null, _) => None,
            (Value::String(text), _) => Some(text.trim().to_owned()),
            // JSON's numbers have a point whatever the page's language.
            (Value::Number(number), ValueType::Integer { decimal } | ValueType::Float { decimal }) => {
                Some(number.to_string().replace('.', &decimal.to_string()))
            }
            (other, _) => Some(other.to_string()),
        }
    }

    /// A boolean column is true if anything matches, except for the text `false`.
    fn is_denied_by(&self, text: &str) -> bool {
        self.value_type == ValueType::Boolean && self.pattern.is_none() && text.eq_ignore_ascii_case("false")
    }

    /// Whether it reads the address of something other than a link's target, such as a picture.
    fn is_for_resource(&self) -> bool {
        self.value_type == ValueType::Url
            && matches!(&self.source, ValueSource::Element { attribute: Some(name), .. } if !name.eq_ignore_ascii_case("href"))
    }

    /// Whether a `url` column has read a link's text, such as `More`, which would otherwise resolve as a relative URL.
    fn mistakes_for_address(&self, text: &str) -> bool {
        let is_shown_text =
            matches!(self.source, ValueSource::Element { attribute: None, .. }) && self.pattern.is_none();
        self.value_type == ValueType::Url && is_shown_text && !text.is_empty() && !text.contains("://")
    }
}

/// The path goes through lists, and from a reference to the item that has its `@id`.
fn at_path<'v>(items: &'v [Value], item_type: &str, path: &[String], bytes: &Budget) -> Vec<&'v Value> {
    let by_id: HashMap<&str, &Value> = items.iter().filter_map(|item| Some((item["@id"].as_str()?, item))).collect();
    // A type may be written in full, as in `https://schema.org/Product`.
    let is_type = |name: &Value| name.as_str().is_some_and(|name| name.rsplit(['/', ':']).next() == Some(item_type));
    let mut values: Vec<&Value> = items.iter().filter(|item| each(&item["@type"]).iter().any(is_type)).collect();
    // `JsonLdItem::tree` has already unwrapped these keywords.
    for key in path.iter().filter(|key| !matches!(key.as_str(), "@value" | "@list" | "@set")) {
        let field = |value: &'v Value| value.get(key).or_else(|| by_id.get(value["@id"].as_str()?)?.get(key));
        let inner = values.into_iter().filter_map(field).flat_map(each);
        values = inner.take_while(|_| bytes.spend(size_of::<&Value>()).is_ok()).collect();
    }
    values
}
