//! A user's own table: its columns, and the rows that it gives on a page.

use std::fmt;
use std::sync::{Arc, LazyLock};

use dom_query::Matcher;
use pagelake_content::month_names::MonthNames;
use pagelake_extractor::{Extractor, Keeps, Output};
use pagelake_parse::{Page, Resolver, TooCostly};
use pagelake_schemas::{Cell, ColumnType, Table};
use regex::RegexSet;

use crate::budget::Budget;
use crate::column::{ColumnDefinition, ColumnSource, Elements, PageContext, ValueSource};
use crate::items::Items;
use crate::tree_search::TreeSearch;
use crate::value_type::ValueType;

/// The columns that every such table has besides the definition's.
pub(crate) const FIXED_COLUMNS: [&str; 5] = ["page_id", "position", "page_url", "captured_at", "problems"];
pub(crate) const NAME_PREFIX: &str = "own_";
const TOO_COSTLY: &str = "own_table_too_costly";
/// A page's rows may take this many bytes, plus four times the page's size.
const BASE_BYTES: usize = 64 << 20;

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
    /// The language of month names, if it is not the page's own.
    pub(crate) lang: Option<String>,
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
            column_type: column.sources[0].value_type.column_type(),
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

    fn sources(&self) -> impl Iterator<Item = &ColumnSource> {
        self.columns.iter().flat_map(|column| &column.sources)
    }

    fn month_names(&self, page: &Page<'_>, tree: Option<&TreeSearch>) -> MonthNames {
        if !self.sources().any(|it| it.value_type.has_format()) {
            return MonthNames::default();
        }
        let root = tree.and_then(|tree| Some((tree, tree.root().first_element_child()?)));
        let stated =
            root.and_then(|(tree, root)| tree.attribute(root, "lang").or_else(|| tree.attribute(root, "xml:lang")));
        let by_tags = || ["content-language", "og:locale"].into_iter().find_map(|key| page.meta_value(key));
        MonthNames::of(self.lang.as_deref().or(stated.as_deref().filter(|lang| !lang.is_empty())).or_else(by_tags))
    }

    fn read_page(&self, page: &Page<'_>) -> Result<Vec<ExtractedRow>, TooCostly> {
        static BASE: LazyLock<Matcher> = LazyLock::new(|| Matcher::new("base[href]").expect("a valid selector"));
        let html = page.html.as_ref().filter(|_| self.needs_html());
        let tree = html.map(|html| TreeSearch::of(html, self.sources().count() + 1)).transpose()?;
        let tree = tree.as_ref();
        let reads = |is_wanted: fn(&ValueSource) -> bool| self.sources().any(|it| is_wanted(&it.source));
        let has_json_ld = reads(|source| matches!(source, ValueSource::JsonLd(_)));
        let has_microdata = reads(|source| matches!(source, ValueSource::Microdata(_)));
        let has_siblings = reads(|source| matches!(source, ValueSource::Element { elements: Elements::After(_), .. }));
        let has_url = has_microdata || self.sources().any(|it| it.value_type == ValueType::Url);
        let base =
            tree.filter(|_| has_url).and_then(|tree| tree.attribute(tree.select(tree.root(), &BASE).next()?, "href"));
        let resolver = Resolver::new(page, html, base.as_deref());
        let elements = match tree.zip(self.rows.as_ref()) {
            Some((tree, selector)) => tree.select(tree.root(), selector).map(Some).collect(),
            None => vec![tree.map(TreeSearch::root)],
        };
        let microdata = html.filter(|_| has_microdata).map(|html| Items::microdata(html, &resolver));
        let context = PageContext {
            page,
            tree,
            rows: elements.iter().flatten().filter(|_| has_siblings).map(|element| element.id).collect(),
            json_ld: tree.filter(|_| has_json_ld).map(Items::json_ld).transpose()?.unwrap_or_default(),
            microdata: microdata.transpose()?.unwrap_or_default(),
            resolver,
            months: self.month_names(page, tree),
            bytes: Budget::new(BASE_BYTES + 4 * html.map_or(0, |html| html.text().len()), "its rows are too large"),
        };
        let of_page: Vec<_> = self.columns.iter().map(|column| column.read_page(&context)).collect();
        let mut rows = Vec::new();
        for element in elements {
            let mut row = ExtractedRow { cells: Vec::with_capacity(self.columns.len()), problems: Vec::new() };
            context.bytes.spend(page.url.as_deref().map_or(0, str::len))?;
            for (column, known) in self.columns.iter().zip(&of_page) {
                let cell = column.value(&context, element, known).unwrap_or_else(|text| {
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

impl Extractor for OwnTable {
    fn name(&self) -> &str {
        &self.extractor_name
    }

    fn version(&self) -> u32 {
        3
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
        self.rows.is_some() || self.sources().any(|it| !matches!(it.source, ValueSource::Meta(_)))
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
