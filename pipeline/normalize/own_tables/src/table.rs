//! A user's own table: its columns, and the rows that it gives on a page.

use std::fmt;
use std::sync::{Arc, LazyLock};

use dom_query::Matcher;
use pagelake_content::json_ld::{JsonLdItem, is_json_ld, items_of};
use pagelake_extractor::{Extractor, Keeps, Output};
use pagelake_parse::{Page, Resolver, TooCostly};
use pagelake_schemas::{Cell, ColumnType, Table};
use regex::RegexSet;
use serde_json::Value;

use crate::budget::Budget;
use crate::column::{ColumnDefinition, PageContext, ValueSource};
use crate::tree_search::TreeSearch;
use crate::value_type::ValueType;

/// The columns that every such table has besides the definition's.
pub(crate) const FIXED_COLUMNS: [&str; 5] = ["page_id", "position", "page_url", "captured_at", "problems"];
pub(crate) const NAME_PREFIX: &str = "own_";
const TOO_COSTLY: &str = "own_table_too_costly";
/// A page's rows may take this many bytes, plus four times the page's size.
const BASE_BYTES: usize = 64 << 20;
/// The limit on one page's JSON-LD. Parsed JSON takes many times the memory of its text.
const JSON_LD_BYTES: usize = 4 << 20;

/// The name of the extractor that fills the user's table of this name.
pub(crate) fn extractor_name(table: &str) -> String {
    format!("{NAME_PREFIX}{table}")
}

/// A table that a user has defined.
pub struct OwnTable {
    pub(crate) table_name: String,
    pub(crate) extractor_name: String,
    pub(crate) definition: String,
    pub(crate) description: String,
    pub(crate) urls: Option<RegexSet>,
    pub(crate) rows: Option<Matcher>,
    pub(crate) keeps_latest: bool,
    pub(crate) columns: Vec<ColumnDefinition>,
}

/// One row, without the fixed columns that identify its page.
#[derive(Debug)]
pub struct ExtractedRow {
    /// One for each column of the definition.
    pub cells: Vec<Cell>,
    /// The values that were found but could not be converted, and so are NULL.
    pub problems: Vec<Problem>,
}

/// A text that does not fit its column's type, or why a whole page could not be searched.
#[derive(Clone, Debug)]
pub struct Problem {
    /// `None` for the whole page.
    pub column: Option<String>,
    /// The start of the text, or the cause.
    pub text: String,
}

impl fmt::Display for Problem {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.column {
            Some(column) => write!(f, "{column}: {}", self.text),
            None => write!(f, "not read, since {}", self.text),
        }
    }
}

impl OwnTable {
    /// The definition's columns, in its order.
    pub fn columns(&self) -> Vec<pagelake_schemas::Column> {
        let declare = |column: &ColumnDefinition| pagelake_schemas::Column {
            name: column.name.clone(),
            column_type: column.value_type.column_type(),
            nullable: true,
            description: column.description.clone(),
        };
        self.columns.iter().map(declare).collect()
    }

    /// Whether it keeps the rows of only each address's latest page.
    pub fn keeps_latest(&self) -> bool {
        self.keeps_latest
    }

    /// Whether the definition is for pages with this address.
    pub fn is_for(&self, url: Option<&str>) -> bool {
        self.urls.as_ref().is_none_or(|urls| url.is_some_and(|url| urls.is_match(url)))
    }

    /// The rows of a page, or `None` if the definition does not apply to it. A page that exceeds a limit gets one row
    /// of NULLs, with the cause as its problem.
    pub fn rows(&self, page: &Page<'_>) -> Option<Vec<ExtractedRow>> {
        let only_problem = |cause: TooCostly| {
            let problems = vec![Problem { column: None, text: cause.to_string() }];
            vec![ExtractedRow { cells: vec![Cell::Null; self.columns.len()], problems }]
        };
        let applies = self.is_for(page.url.as_deref()) && (page.html.is_some() || !self.needs_html());
        applies.then(|| self.read_page(page).unwrap_or_else(only_problem))
    }

    fn read_page(&self, page: &Page<'_>) -> Result<Vec<ExtractedRow>, TooCostly> {
        static BASE: LazyLock<Matcher> = LazyLock::new(|| Matcher::new("base[href]").expect("a valid selector"));
        let html = page.html.as_ref().filter(|_| self.needs_html());
        let tree = html.map(|html| TreeSearch::of(html, self.columns.len() + 1)).transpose()?;
        let tree = tree.as_ref();
        let has_url = self.columns.iter().any(|column| column.value_type == ValueType::Url);
        let base =
            tree.filter(|_| has_url).and_then(|tree| tree.attribute(tree.select(tree.root(), &BASE).next()?, "href"));
        let has_json_ld = self.columns.iter().any(|column| matches!(column.source, ValueSource::JsonLd { .. }));
        let context = PageContext {
            page,
            tree,
            items: tree.filter(|_| has_json_ld).map(json_ld_in).transpose()?.unwrap_or_default(),
            resolver: Resolver::new(page, html, base.as_deref()),
            bytes: Budget::new(BASE_BYTES + 4 * html.map_or(0, |html| html.text().len()), "its rows are too large"),
        };
        let elements = match tree.zip(self.rows.as_ref()) {
            Some((tree, selector)) => tree.select(tree.root(), selector).map(Some).collect(),
            None => vec![tree.map(TreeSearch::root)],
        };
        // These are the same in every row.
        let of_page = |column: &ColumnDefinition| {
            (!matches!(column.source, ValueSource::Element { .. })).then(|| column.value(&context, None))
        };
        let of_page: Vec<_> = self.columns.iter().map(of_page).collect();
        let mut rows = Vec::new();
        for element in elements {
            let mut row = ExtractedRow { cells: Vec::with_capacity(self.columns.len()), problems: Vec::new() };
            context.bytes.spend(page.url.as_deref().map_or(0, str::len))?;
            for (column, known) in self.columns.iter().zip(&of_page) {
                let cell = known.clone().unwrap_or_else(|| column.value(&context, element)).unwrap_or_else(|text| {
                    row.problems.push(Problem { column: Some(column.name.clone()), text });
                    Cell::Null
                });
                context.bytes.spend(size_of_cell(&cell))?;
                row.cells.push(cell);
            }
            context.bytes.spend(row.problems.iter().map(|problem| problem.text.len()).sum())?;
            rows.push(row);
        }
        tree.map_or(Ok(()), TreeSearch::check).map(|()| rows)
    }
}

fn size_of_cell(cell: &Cell) -> usize {
    size_of::<Cell>()
        + match cell {
            Cell::Text(text) => text.len(),
            Cell::List(texts) => texts.iter().map(|text| size_of::<String>() + text.len()).sum(),
            _ => 0,
        }
}

fn json_ld_in(tree: &TreeSearch) -> Result<Vec<Value>, TooCostly> {
    static SCRIPTS: LazyLock<Matcher> = LazyLock::new(|| Matcher::new("script[type]").expect("a valid selector"));
    let (bytes, mut items) = (Budget::new(JSON_LD_BYTES, "the page has more than 4 MB of JSON-LD"), Vec::new());
    for script in tree.select(tree.root(), &SCRIPTS) {
        if tree.attribute(script, "type").is_some_and(|script_type| is_json_ld(&script_type)) {
            let text = script.text();
            bytes.spend(text.len())?;
            items.extend(items_of(&text, usize::MAX).iter().filter_map(JsonLdItem::tree));
        }
    }
    Ok(items)
}

impl Extractor for OwnTable {
    fn name(&self) -> &str {
        &self.extractor_name
    }

    fn version(&self) -> u32 {
        2
    }

    fn definition(&self) -> Option<&str> {
        Some(&self.definition)
    }

    fn reads_address(&self, url: &str) -> bool {
        self.is_for(Some(url))
    }

    fn warnings(&self) -> Vec<&'static str> {
        vec![TOO_COSTLY]
    }

    fn needs_html(&self) -> bool {
        self.rows.is_some() || self.columns.iter().any(|column| !matches!(column.source, ValueSource::Meta(_)))
    }

    fn tables(&self) -> Vec<Keeps> {
        let fixed = |at: usize, column_type, nullable, description: &str| pagelake_schemas::Column {
            name: FIXED_COLUMNS[at].to_owned(),
            column_type,
            nullable,
            description: description.to_owned(),
        };
        let mut columns = vec![
            fixed(0, ColumnType::Text, false, "The page."),
            fixed(1, ColumnType::Int32, false, "The row's place in the page, from 0."),
            fixed(2, ColumnType::Text, true, "The page's address."),
            fixed(3, ColumnType::Timestamp, true, "When the page was fetched, if the input says so."),
        ];
        columns.extend(self.columns());
        let problems = "Each value that does not fit its type, as `column: text`.";
        columns.push(fixed(4, ColumnType::TextList, false, problems));
        let key = FIXED_COLUMNS[..2].iter().map(|&name| name.to_owned()).collect();
        let table =
            Arc::new(Table { name: self.table_name.clone(), description: self.description.clone(), key, columns });
        vec![if self.keeps_latest { Keeps::Latest(table) } else { Keeps::Every(table) }]
    }

    fn extract(&self, page_id: &str, page: &Page<'_>, output: &mut Output) {
        let Some(rows) = self.rows(page) else { return };
        let page_id = Cell::Text(page_id.to_owned());
        let url = page.url.as_deref().map_or(Cell::Null, |url| Cell::Text(url.to_owned()));
        let captured_at = page.captured_at.map_or(Cell::Null, Cell::Integer);
        for (position, ExtractedRow { cells, problems }) in (0..).zip(rows) {
            if problems.iter().any(|problem| problem.column.is_none()) {
                output.warn(TOO_COSTLY);
            }
            let (position, problems) =
                (Cell::Integer(position), Cell::List(problems.iter().map(Problem::to_string).collect()));
            let row = [&page_id, &position, &url, &captured_at].into_iter().chain(&cells).chain([&problems]);
            output.add_cells(&self.table_name, row);
        }
    }
}
