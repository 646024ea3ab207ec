//! The file that defines a user's table: its kind, the table's name, and its content.

use std::path::Path;

use anyhow::Result;
use pagelake_own_tables::{MAX_DEFINITION_BYTES, OwnTable, better_name, not_a_name};
use pagelake_schemas::{Origin, TableGroup, is_reserved_name};
use pagelake_session::TableSource;

use super::open::open_lake;
use crate::config::Config;
use crate::exit::usage;
use crate::{text_file, words};

/// The names that a lake's folder uses for other things.
const RESERVED: [&str; 2] = ["current", "snapshots"];

/// What fills a user's table.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Kind {
    Selectors,
    Sql,
    Data,
}

impl Kind {
    /// `None` for a built-in table group.
    pub(super) fn of(group: &TableGroup) -> Option<Self> {
        match group.origin {
            Origin::Sql(_) => Some(Self::Sql),
            Origin::Data => Some(Self::Data),
            _ => group.definition().map(|_| Self::Selectors),
        }
    }

    pub(super) fn name(self) -> &'static str {
        match self {
            Self::Selectors => "selectors",
            Self::Sql => "sql",
            Self::Data => "data",
        }
    }
}

pub(super) enum Definition {
    Selectors(Box<OwnTable>),
    /// A query or a data file.
    Rows(TableSource),
}

pub(super) struct TableFile {
    pub(super) name: String,
    pub(super) kind: Kind,
    pub(super) definition: Definition,
}

pub(super) fn read(file: &Path, config: &Config) -> Result<TableFile> {
    let (shown, cannot_read) = (words::path(file), |error: std::io::Error| {
        usage(format!("cannot read {}: {error}", words::path(file)), "`pagelake table --help` shows a definition")
    });
    std::fs::metadata(file).map_err(cannot_read)?;
    // Some editors add `.txt` to any name.
    let full_name = file.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
    let full_name = full_name.trim_end_matches(".txt");
    let (name, extension, kind) = match full_name.rsplit_once('.') {
        Some((name, "toml")) => (name, "toml", Kind::Selectors),
        Some((name, "sql")) => (name, "sql", Kind::Sql),
        Some((name, extension @ ("csv" | "tsv" | "parquet" | "arrow" | "feather"))) => (name, extension, Kind::Data),
        Some((_, "xlsx" | "xls" | "ods" | "numbers")) => {
            return Err(usage(format!("{shown} is a workbook"), "save its sheet as \"CSV UTF-8\""));
        }
        _ => (full_name, "toml", Kind::Selectors),
    };
    let rename = |message: String, better: String| {
        usage(format!("{shown}: {message}"), format!("the file's name is the table's: call it {better}.{extension}"))
    };
    if let Some(better) = better_name(name) {
        return Err(rename(not_a_name(name), better));
    }
    if is_taken(name, config) {
        return Err(rename(format!("pagelake uses the name {name} itself"), format!("my_{name}")));
    }
    let text = || {
        let bytes = std::fs::read(file).map_err(cannot_read)?;
        text_file::decode(file, &bytes).map(|text| text.replace("\r\n", "\n").replace('\r', "\n"))
    };
    let definition = match kind {
        Kind::Data => Definition::Rows(TableSource::DataFile(file.to_owned())),
        Kind::Sql => match text()? {
            query if query.len() <= MAX_DEFINITION_BYTES => Definition::Rows(TableSource::NewQuery(query)),
            _ => {
                return Err(usage(
                    format!("{shown}: it is larger than 64 KB"),
                    "add long lists as a table of their own, from a CSV file",
                ));
            }
        },
        Kind::Selectors => Definition::Selectors(Box::new(OwnTable::read(name, &text()?).map_err(|mistake| {
            let line = mistake.line.map_or_else(String::new, |line| format!(", line {line}"));
            usage(format!("{shown}{line}: {mistake}"), mistake.hint)
        })?)),
    };
    Ok(TableFile { name: name.to_owned(), kind, definition })
}

fn is_taken(name: &str, config: &Config) -> bool {
    let definitions = &config.extractors.definitions;
    let is_built_in = RESERVED.contains(&name)
        || is_reserved_name(name)
        || definitions.groups.iter().any(|group| group.table(name).is_some())
        || definitions.views.iter().any(|view| view.name == name);
    // A table that had its name before pagelake did keeps it.
    let is_users = || {
        let version = open_lake(config).ok().and_then(|lake| lake.pin().ok());
        version.is_some_and(|version| version.group_of(name).is_some_and(|group| Kind::of(group).is_some()))
    };
    is_built_in && !is_users()
}

/// Tells the author of a query when it will run again.
pub(super) fn describe_refresh(group: &TableGroup, is_volatile: bool) -> Vec<String> {
    let Some(sql) = group.sql() else { return Vec::new() };
    let reads = sql.reads.iter().map(String::as_str).collect::<Vec<_>>().join(", ");
    let when = match (group.has_key(), reads.is_empty()) {
        (true, _) => format!("it is refreshed for the pages that change; it reads {reads}"),
        (false, false) => format!("it is refreshed whole when a table that it reads changes: {reads}"),
        (false, true) => "it reads no table, so its rows stay as they are".to_owned(),
    };
    let clock =
        "functions such as now() and random() have the values of its last refresh, and time alone refreshes nothing";
    [when].into_iter().chain(is_volatile.then(|| clock.to_owned())).collect()
}
