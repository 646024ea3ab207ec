//! A program's extractors, and the table groups in which their tables are stored.

use std::collections::HashSet;
use std::ops::Deref;
use std::sync::Arc;

use pagelake_parse::{Page, Site};
use pagelake_schemas::{
    ColumnType, Definitions, Origin, SEGMENT_KEYS, Table, TableGroup, captures_of, fetch_group, is_plain_name,
};

use crate::redaction::stored_address;
use crate::{Extractor, Keeps, Output};

/// Builds an extractor from a user's definition, or returns `None` if it cannot be parsed.
pub type ReadDefinition = fn(name: &str, text: &str) -> Option<Box<dyn Extractor>>;

/// A set of extractors, with their combined tables, views, checks and site rules.
#[derive(Default)]
pub struct Extractors {
    /// The built-in extractors in the order given, then those that the lake defines.
    pub all: Vec<Arc<Registered>>,
    /// Their tables, views and checks, after those that every lake has.
    pub definitions: Arc<Definitions>,
    /// Their sites' rules, for the parser.
    pub sites: Vec<&'static dyn Site>,
    read_definition: Option<ReadDefinition>,
}

/// One extractor, with its tables sorted into two table groups. Either may have no tables.
#[derive(Clone)]
pub struct Registered {
    extractor: Arc<dyn Extractor>,
    /// The tables that keep the best capture.
    pub best: Arc<TableGroup>,
    /// The tables that keep every capture, with `histories` and `captures`.
    pub every: Arc<TableGroup>,
    /// Pairs of a history table and the table that it copies.
    pub histories: Vec<(Arc<Table>, Arc<Table>)>,
    /// The internal table from which the best captures are chosen, if any table keeps them.
    pub captures: Option<Arc<Table>>,
}

impl Extractors {
    /// Registers the extractors. Panics if their definitions are invalid, before any lake is touched.
    pub fn new(extractors: Vec<Box<dyn Extractor>>) -> Self {
        Self::of(extractors.into_iter().map(|extractor| Arc::new(Registered::new(extractor))).collect(), None, &[])
    }

    /// Adds support for the tables that users define in a lake.
    pub fn with_own_tables(self, read_definition: ReadDefinition) -> Self {
        Self { read_definition: Some(read_definition), ..self }
    }

    /// The built-in extractors, plus one for each definition in a lake's table groups. Reuses those that are already
    /// built, and returns `self` if nothing changed.
    pub fn for_lake(self: &Arc<Self>, groups: &[Arc<TableGroup>]) -> Arc<Self> {
        let built_in = self.all.iter().filter(|extractor| extractor.definition().is_none());
        let mut all: Vec<_> = built_in.map(|extractor| extractor.for_lake(groups)).collect();
        for (name, text) in groups.iter().filter_map(|group| group.definition()) {
            if all.iter().any(|extractor| extractor.name() == name) {
                continue;
            }
            let known =
                self.all.iter().find(|extractor| extractor.name() == name && extractor.definition() == Some(text));
            let read = || Some(Arc::new(Registered::new(self.read_definition?(name, text)?)));
            let found = known.cloned().or_else(read);
            all.extend(found.filter(|found| !all.iter().any(|other| other.shares_a_table_with(found))));
        }
        let is_same = all.len() == self.all.len() && all.iter().zip(&self.all).all(|(a, b)| Arc::ptr_eq(a, b));
        let is_same = is_same && self.definitions.groups.contains(fetch_group(groups));
        if is_same { Arc::clone(self) } else { Arc::new(Self::of(all, self.read_definition, groups)) }
    }

    fn of(all: Vec<Arc<Registered>>, read_definition: Option<ReadDefinition>, stored: &[Arc<TableGroup>]) -> Self {
        let sites = all.iter().filter_map(|registered| registered.extractor.site()).collect();
        let mut definitions = Definitions::for_lake(stored);
        for registered in &all {
            definitions.groups.extend(registered.groups().cloned());
            definitions.views.extend(registered.extractor.views());
            definitions.checks.extend(registered.extractor.checks());
        }
        let tables = definitions.groups.iter().flat_map(|group| &group.tables);
        assert_distinct_and_plain(tables.map(|table| table.name.as_str()));
        assert_distinct_and_plain(all.iter().map(|extractor| extractor.name()));
        Self { all, definitions: Arc::new(definitions), sites, read_definition }
    }
}

fn assert_distinct_and_plain<'a>(names: impl Iterator<Item = &'a str>) {
    let mut seen = HashSet::new();
    for name in names {
        assert!(is_plain_name(name), "the name {name:?} may have only a to z, digits and `_`");
        let is_first = seen.insert(name);
        assert!(is_first, "the name {name:?} is used twice");
    }
}

impl Deref for Registered {
    type Target = dyn Extractor;

    fn deref(&self) -> &Self::Target {
        &*self.extractor
    }
}

impl Registered {
    /// Groups an extractor's tables. Panics if they are invalid.
    pub fn new(extractor: Box<dyn Extractor>) -> Self {
        let (mut best, mut latest, mut every, mut histories) = (Vec::new(), Vec::new(), Vec::new(), Vec::new());
        for keeps in extractor.tables() {
            match keeps {
                Keeps::Best(table) => best.push(table),
                Keeps::Latest(table) => latest.push(table),
                Keeps::Every(table) => every.push(table),
                Keeps::History { table, of } => {
                    assert!(table.has_columns_of(&of), "{} must have the columns of {}", table.name, of.name);
                    every.push(Arc::clone(&table));
                    histories.push((table, of));
                }
            }
        }
        let (name, follows_fetches) = (extractor.name(), !latest.is_empty());
        assert!(best.is_empty() || latest.is_empty(), "{name} must keep either best captures or latest pages");
        best.append(&mut latest);
        assert!(extractor.version() > 0, "the versions of {name} must count from 1");
        for table in best.iter().chain(&every) {
            let has_id = table.column("page_id").is_some_and(|id| id.column_type == ColumnType::Text && !id.nullable);
            assert!(has_id, "the table {} needs the column `page_id: Text`", table.name);
            let has_other_type = table.columns.iter().any(|column| matches!(column.column_type, ColumnType::Other(_)));
            assert!(!has_other_type, "the table {} has a type that no extractor can write", table.name);
        }
        let captures = (!best.is_empty()).then(|| Arc::new(captures_of(name)));
        every.extend(captures.clone());
        let group = |suffix: &str, keeps_best, tables| {
            Arc::new(TableGroup {
                name: format!("{name}.{suffix}"),
                origin: Origin::Extractor {
                    name: name.to_owned(),
                    version: extractor.version(),
                    keeps_best,
                    follows_fetches: keeps_best && follows_fetches,
                    definition: extractor.definition().map(str::to_owned),
                },
                key_column: "page_id".to_owned(),
                first_has_every_key: false,
                segment_keys: SEGMENT_KEYS,
                tables,
            })
        };
        let (best, every) = (group("best", true, best), group("every", false, every));
        Self { best, every, histories, captures, extractor: extractor.into() }
    }

    /// With the names that its tables have in a lake: see [`TableGroup::for_lake`].
    fn for_lake(self: &Arc<Self>, stored: &[Arc<TableGroup>]) -> Arc<Self> {
        let every = self.every.for_lake(stored);
        if Arc::ptr_eq(&every, &self.every) { Arc::clone(self) } else { Arc::new(Self { every, ..Self::clone(self) }) }
    }

    /// Those of its two table groups that have tables.
    pub fn groups(&self) -> impl Iterator<Item = &Arc<TableGroup>> {
        [&self.best, &self.every].into_iter().filter(|group| !group.tables.is_empty())
    }

    fn all_tables(&self) -> impl Iterator<Item = &Arc<Table>> {
        self.groups().flat_map(|group| &group.tables)
    }

    fn shares_a_table_with(&self, other: &Self) -> bool {
        self.all_tables().any(|own| other.all_tables().any(|table| table.name == own.name))
    }

    /// A reusable output, which discards the rows of the `skipped` tables.
    pub fn output(&self, skipped: &[String]) -> Output {
        Output::new(self.all_tables(), self.definition().is_some(), skipped)
    }

    /// Replaces what `output` holds with the rows of a page.
    pub fn extract(&self, page_id: &str, page: &Page<'_>, output: &mut Output) {
        output.clear();
        if (page.html.is_some() || !self.needs_html()) && !output.drops_all() {
            self.extractor.extract(page_id, page, output);
            // Even a page without rows is a capture, since it may have some at another address.
            if self.best.follows_fetches() {
                output.capture_of(page.url.as_deref().map_or_else(|| page_id.to_owned(), stored_address));
            }
        }
    }
}
