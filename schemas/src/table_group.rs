//! Tables whose rows are written, removed and merged together.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::{SqlDefinition, Table, reserved_name, usual_name};

/// The most keys in a segment that is no pack, as a rule. Removing a key encodes the others again, so this
/// bounds the cost of that whatever the lake's size.
pub const SEGMENT_KEYS: u64 = 2048;

/// Tables that share a key column. A *segment* is the rows of some keys, in one file for each of them.
#[derive(Clone, Debug, Deserialize, PartialEq, Serialize)]
pub struct TableGroup {
    /// Its name in the manifest.
    pub name: String,
    /// Where its rows come from.
    pub origin: Origin,
    /// The text column by which rows are removed. Empty if they are only ever replaced all at once.
    pub key_column: String,
    /// Whether the first table has a row for every key, so that a search for one can skip the others.
    pub first_has_every_key: bool,
    /// The most keys in a segment that is no pack.
    pub segment_keys: u64,
    /// The tables.
    pub tables: Vec<Arc<Table>>,
}

/// Where a table group's rows come from.
#[derive(Clone, Debug, Deserialize, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Origin {
    /// From loading inputs. Nothing else in the lake can give them again.
    Loading,
    /// From an extractor, which can derive them again from the raw tables.
    Extractor {
        /// The extractor's name.
        name: String,
        /// Its version. 0 if pages have come or gone without it.
        version: u32,
        /// Whether the tables hold only the best capture of each entity.
        keeps_best: bool,
        /// Whether the best captures are the latest pages of addresses, as `fetches` orders them.
        #[serde(default, skip_serializing_if = "std::ops::Not::not")]
        follows_fetches: bool,
        /// For a user's own table: the text that defines it, from which any pagelake can make the extractor.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        definition: Option<String>,
    },
    /// From a user's query over other tables. The last table of the group has its result. If the query is per page and
    /// the result lacks the key column, then the first table has that, row for row.
    Sql(SqlDefinition),
    /// From a user's CSV or Parquet file.
    Data,
}

impl TableGroup {
    /// A table group that loading fills, and whose first table has a row for every key.
    pub(crate) fn loaded(name: &str, key_column: &str, tables: &[&Arc<Table>]) -> Self {
        Self {
            name: name.to_owned(),
            origin: Origin::Loading,
            key_column: key_column.to_owned(),
            first_has_every_key: true,
            segment_keys: SEGMENT_KEYS,
            tables: tables.iter().copied().cloned().collect(),
        }
    }

    /// Its table of a name.
    pub fn table(&self, name: &str) -> Option<&Arc<Table>> {
        self.tables.iter().find(|table| table.name == name)
    }

    /// The name and the version of the extractor that fills it, if one does.
    pub fn extractor(&self) -> Option<(&str, u32)> {
        match &self.origin {
            Origin::Extractor { name, version, .. } => Some((name, *version)),
            _ => None,
        }
    }

    /// If it is part of a user's own table: the name of its extractor, and the text that defines that.
    pub fn definition(&self) -> Option<(&str, &str)> {
        match &self.origin {
            Origin::Extractor { name, definition, .. } => Some((name, definition.as_deref()?)),
            _ => None,
        }
    }

    /// The query that fills it, if one does.
    pub fn sql(&self) -> Option<&SqlDefinition> {
        if let Origin::Sql(definition) = &self.origin { Some(definition) } else { None }
    }

    /// Its one table that is offered to readers, if that is defined by SQL or is a data table.
    pub fn result_table(&self) -> Option<&Arc<Table>> {
        self.tables.last().filter(|_| matches!(self.origin, Origin::Sql(_) | Origin::Data))
    }

    /// Whether it has a key column. If not, its segments are in the order of their rows, and are never merged.
    pub fn has_key(&self) -> bool {
        !self.key_column.is_empty()
    }

    /// If each row of its tables belongs to one page, and says to which: the column that does.
    pub fn page_column(&self) -> Option<&str> {
        let has_one = match self.origin {
            Origin::Sql(_) => self.has_key() && self.tables.len() == 1,
            _ => self.key_column == "page_id",
        };
        has_one.then_some(&self.key_column)
    }

    /// Whether its tables hold only the best capture of each entity.
    pub fn keeps_best(&self) -> bool {
        matches!(self.origin, Origin::Extractor { keeps_best: true, .. })
    }

    /// Whether loading often removes its rows: for a recapture, or for an input that has changed or gone.
    pub fn is_often_rewritten(&self) -> bool {
        self.keeps_best() || self.sql().is_some() || matches!(self.name.as_str(), "inputs" | "rejects")
    }

    /// Whether its best captures are the latest pages of addresses.
    pub fn follows_fetches(&self) -> bool {
        matches!(self.origin, Origin::Extractor { follows_fetches: true, .. })
    }

    /// The group in a lake that has the `stored` groups. If a user's table had the name of one of its built-in tables
    /// first, that one has its [`reserved_name`] from then on.
    pub fn for_lake(self: &Arc<Self>, stored: &[Arc<Self>]) -> Arc<Self> {
        let is_built_in = self.definition().is_none() && self.result_table().is_none();
        let rename = |table: &Arc<Table>| {
            let usual = usual_name(&table.name).unwrap_or(&table.name);
            let reserved = reserved_name(usual).filter(|_| is_built_in)?;
            let is_taken =
                stored.iter().any(|it| it.table(if it.name == self.name { &reserved } else { usual }).is_some());
            let name = if is_taken { reserved } else { usual.to_owned() };
            (name != table.name).then(|| Arc::new(Table { name, ..Table::clone(table) }))
        };
        if self.tables.iter().all(|table| rename(table).is_none()) {
            return Arc::clone(self);
        }
        let tables = self.tables.iter().map(|table| rename(table).unwrap_or_else(|| Arc::clone(table))).collect();
        Arc::new(Self { tables, ..Self::clone(self) })
    }

    /// Whether it has every table and column of `other`.
    pub fn extends(&self, other: &Self) -> bool {
        other.tables.iter().all(|table| self.table(&table.name).is_some_and(|own| own.extends(table)))
    }
}
