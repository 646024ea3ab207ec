//! One column of a definition, and how it finds its value in a row.

use std::collections::HashSet;
use std::ops::Range;

use dom_query::{Matcher, NodeId, NodeRef};
use pagelake_content::joined_text::JoinedText;
use pagelake_content::month_names::MonthNames;
use pagelake_parse::{Page, Resolver};
use pagelake_schemas::Cell;
use regex::Regex;
use serde_json::Value;

use crate::budget::Budget;
use crate::items::{ItemPath, Items};
use crate::tree_search::TreeSearch;
use crate::value_type::ValueType;

pub(crate) struct ColumnDefinition {
    pub(crate) name: String,
    pub(crate) description: String,
    /// At least one, in the order in which they are tried. Their types differ at most in their options.
    pub(crate) sources: Vec<ColumnSource>,
}

/// One place in which a column looks, and how it reads what is there.
pub(crate) struct ColumnSource {
    pub(crate) source: ValueSource,
    pub(crate) pattern: Option<Regex>,
    pub(crate) value_type: ValueType,
}

pub(crate) enum ValueSource {
    /// The text or an attribute of elements.
    Element {
        elements: Elements,
        attribute: Option<String>,
    },
    /// The values of the meta tags with this key.
    Meta(String),
    JsonLd(ItemPath),
    Microdata(ItemPath),
}

pub(crate) enum Elements {
    Row,
    Inside(Matcher),
    /// In the row's later siblings.
    After(Matcher),
}

/// What the columns need to read one page. A part that no column needs is empty.
pub(crate) struct PageContext<'a> {
    pub(crate) page: &'a Page<'a>,
    pub(crate) tree: Option<&'a TreeSearch>,
    /// The elements of all rows.
    pub(crate) rows: HashSet<NodeId>,
    pub(crate) json_ld: Items,
    pub(crate) microdata: Items,
    pub(crate) resolver: Resolver,
    pub(crate) months: MonthNames,
    /// Limits the size of the extracted text.
    pub(crate) bytes: Budget,
}

/// What one source gives.
#[derive(Clone)]
pub(crate) enum Reading {
    Value(Cell),
    /// Nothing, or only empty text. The cell is what the column has if no other source gives more.
    Blank(Cell),
    /// The start of a text that does not fit the type.
    Unfit(String),
}

/// The overhead that is charged for each string.
const BYTES_PER_TEXT: usize = size_of::<String>();
const PROBLEM_CHARS: usize = 200;

impl ColumnDefinition {
    /// The readings of the sources that are the same in every row.
    pub(crate) fn read_page(&self, context: &PageContext<'_>) -> Vec<Option<Reading>> {
        let is_of_page = |source: &ColumnSource| !matches!(source.source, ValueSource::Element { .. });
        self.sources.iter().map(|source| is_of_page(source).then(|| source.read(context, None))).collect()
    }

    /// The first value that a source gives in a row, or else the first text that does not fit.
    pub(crate) fn value<'a>(
        &'a self,
        context: &'a PageContext<'a>,
        row: Option<NodeRef<'a>>,
        of_page: &[Option<Reading>],
    ) -> Result<Cell, String> {
        let (mut blank, mut unfit) = (Cell::Null, None);
        for (source, known) in self.sources.iter().zip(of_page) {
            match known.clone().unwrap_or_else(|| source.read(context, row)) {
                Reading::Value(cell) => return Ok(cell),
                Reading::Blank(Cell::Null) => {}
                Reading::Blank(cell) => blank = cell,
                Reading::Unfit(text) => unfit = unfit.or(Some(text)),
            }
        }
        unfit.map_or(Ok(blank), Err)
    }
}

/// A text that a source has found.
enum FoundText {
    Stated(String),
    Shown(JoinedText),
}

impl FoundText {
    fn as_str(&self) -> &str {
        match self {
            Self::Stated(text) => text,
            Self::Shown(text) => text.as_str(),
        }
    }
}

impl ColumnSource {
    fn read<'a>(&'a self, context: &'a PageContext<'a>, row: Option<NodeRef<'a>>) -> Reading {
        let count = if matches!(self.value_type, ValueType::List | ValueType::Boolean) { usize::MAX } else { 1 };
        let cost = |text: &str| match self.value_type {
            ValueType::Url => text.len() + context.resolver.cost_of(text),
            _ => text.len(),
        };
        let is_paid = |text: &str| context.bytes.spend(BYTES_PER_TEXT + cost(text)).is_ok();
        // Reading an element's text was already charged to the budget of steps.
        let is_of_element = matches!(self.source, ValueSource::Element { .. });
        let found = self.find(context, row).take(count).flatten();
        let found = found.take_while(|text| is_of_element || is_paid(text.as_str()));
        let (mut is_denied, mut is_blank, mut split_number) = (false, true, None);
        let mut texts = found
            .filter(|text| {
                is_denied |= self.is_denied_by(text.as_str());
                !self.is_denied_by(text.as_str())
            })
            .flat_map(|text| {
                let matches = self.matches_in(text.as_str(), count, &context.bytes);
                if let (FoundText::Shown(shown), [(taken, whole)]) = (&text, &matches[..])
                    && self.value_type.is_number()
                    && shown.splits_number(taken, whole)
                {
                    split_number = Some(shown.as_str().to_owned());
                }
                matches.into_iter().map(move |(taken, _)| text.as_str()[taken].to_owned())
            })
            .map(|text| if self.pattern.is_some() { text.trim().to_owned() } else { text })
            .take_while(|text| is_paid(text))
            .inspect(|text| is_blank &= text.is_empty())
            .peekable();
        if let Some(local_copy) = texts.next_if(|text| self.is_for_resource() && context.resolver.is_local_copy(text)) {
            return Reading::Value(Cell::Text(local_copy));
        }
        let words = texts.next_if(|text| self.mistakes_for_address(text));
        let value = self.value_type.value(texts, &context.resolver, &context.months);
        match words.or(split_number).map_or(value, Err) {
            Ok(cell) if is_blank && !is_denied && cell != Cell::Bool(true) => Reading::Blank(cell),
            Ok(cell) => Reading::Value(cell),
            Err(text) => Reading::Unfit(text.chars().take(PROBLEM_CHARS).collect()),
        }
    }

    /// Each thing that the source names, with its text if it has one.
    fn find<'a>(
        &'a self,
        context: &'a PageContext<'a>,
        row: Option<NodeRef<'a>>,
    ) -> Box<dyn Iterator<Item = Option<FoundText>> + 'a> {
        let in_items = |items: &'a Items, path| {
            Box::new(items.at(path, &context.bytes).into_iter().map(|value| self.text_of(value).map(FoundText::Stated)))
        };
        match &self.source {
            ValueSource::Element { elements, attribute } => {
                let Some((tree, row)) = context.tree.zip(row) else { return Box::new(std::iter::empty()) };
                let read = move |element| match attribute {
                    Some(name) => tree.attribute(element, name).map(FoundText::Stated),
                    None => {
                        let mut text =
                            if self.value_type.is_number() { JoinedText::for_numbers() } else { JoinedText::default() };
                        tree.push_text(element, &mut text);
                        Some(FoundText::Shown(text))
                    }
                };
                match elements {
                    Elements::Row => Box::new([read(row)].into_iter()),
                    Elements::Inside(selector) => Box::new(tree.select(row, selector).map(read)),
                    Elements::After(selector) => Box::new(tree.select_after(row, &context.rows, selector).map(read)),
                }
            }
            ValueSource::Meta(key) => Box::new(
                context.page.meta_tags(key).map(|tag| Some(FoundText::Stated(tag.value.as_deref()?.to_owned()))),
            ),
            ValueSource::JsonLd(path) => in_items(&context.json_ld, path),
            ValueSource::Microdata(path) => in_items(&context.microdata, path),
        }
    }

    /// For each match of the pattern: its first capture group, or the whole match if it has none; and the whole match.
    fn matches_in(&self, text: &str, count: usize, bytes: &Budget) -> Vec<(Range<usize>, Range<usize>)> {
        let Some(pattern) = &self.pattern else { return vec![(0..text.len(), 0..text.len())] };
        let matches = pattern.captures_iter(text).take(count).take_while(|_| bytes.spend(BYTES_PER_TEXT).is_ok());
        let ranges = |groups: regex::Captures<'_>| {
            let whole = groups.get_match();
            (groups.iter().skip(1).flatten().next().unwrap_or(whole).range(), whole.range())
        };
        matches.map(ranges).collect()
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
