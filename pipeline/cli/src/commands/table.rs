//! `pagelake table add`, `list` and `drop`.

use std::collections::BTreeMap;
use std::io::{self, Write};
use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, Result};
use indicatif::HumanCount;
use pagelake_own_tables::OwnTable;
use pagelake_schemas::{Table, TableGroup, is_internal};
use pagelake_session::{TableSource, printable, printable_json};
use pagelake_sql_tables::Refresher;
use pagelake_store::{Freshness, Version, Writer};
use serde_json::json;

use super::maintain::warn_of_lacking_html;
use super::open::open_lake;
use super::refresh::refresh_tables;
use super::table_file::{self, Definition, Kind, TableFile, describe_refresh};
use crate::args::Report;
use crate::config::Config;
use crate::exit::{Outcome, failure, note};
use crate::progress::with_bar;
use crate::words;

/// Each of a version's tables that the user has added, by name.
fn user_tables(version: &Version) -> BTreeMap<&str, (Kind, &Arc<TableGroup>, &Table)> {
    let mut found = BTreeMap::new();
    for (kind, group) in version.groups().iter().filter_map(|group| Some((Kind::of(group)?, group))) {
        let tables = group.tables.iter().filter(|table| !is_internal(&table.name));
        found.extend(tables.map(|table| (table.name.as_str(), (kind, group, &**table))));
    }
    found
}

fn no_such_table(name: &str) -> anyhow::Error {
    failure(format!("the lake has no table of your own called {name}"), "`pagelake table list` lists them")
}

pub(super) fn add(file: &Path, config: &Config) -> Result<Outcome> {
    let (TableFile { name, kind, definition }, settings) = (table_file::read(file, config)?, config.ingesting());
    let writer = Writer::create(&config.lake, &settings.extractors.definitions.groups)?;
    with_bar("upgrading", |progress| pagelake_ingest::upgrade(&writer, &settings, progress))?;
    let folder = writer.lake().root().join(&name);
    let done = match user_tables(&writer.lake().pin()?).get(&*name) {
        Some(&(old, ..)) if old == kind => "replaced",
        Some((old, ..)) => {
            let message = format!("the lake has a table {name} of another kind, {}", old.name());
            return Err(failure(message, format!("rename the file, or run `pagelake table drop {name}` first")));
        }
        None if folder.exists() => {
            return Err(failure(
                format!("{} exists already", words::path(&folder)),
                "move it, or rename the definition",
            ));
        }
        None => "added",
    };
    let report = |rest: &str| -> Result<u64> {
        let rows = writer.lake().pin()?.rows(&name);
        // The tables that read this one must be refreshed whether or not anyone reads this.
        let _ = writeln!(io::stdout(), "{done} {name}: {}{rest}", words::count(rows, "row"));
        Ok(rows)
    };
    match definition {
        Definition::Selectors(table) => add_selectors(&writer, table, file, config, &report)?,
        Definition::Rows(source) => add_rows(&writer, &name, &source, file, config, &report)?,
    }
    refresh_tables(writer.lake(), config)?;
    writer.expire(settings.grace)?;
    Ok(Outcome::Done)
}

/// Prints the line that says what was added, with an ending, and returns the table's rows.
type ReportAdded<'a> = &'a dyn Fn(&str) -> Result<u64>;

fn add_selectors(
    writer: &Writer,
    table: Box<OwnTable>,
    file: &Path,
    config: &Config,
    report: ReportAdded<'_>,
) -> Result<()> {
    let keeps_latest = table.keeps_latest();
    let filled =
        with_bar("filling", |progress| pagelake_ingest::add_table(writer, &config.ingesting(), table, progress))?;
    let rows = report(&format!(" from the lake's {}", words::count(filled.pages, "page")))?;
    warn_of_lacking_html(filled.without_html, "which the definition could not read");
    if rows == 0 && filled.pages > filled.without_html {
        let also = if keeps_latest { "; the table keeps only the rows of each address's latest capture" } else { "" };
        note(format_args!("hint: `pagelake table try {}` shows what does not match{also}", words::path(file)));
    }
    Ok(())
}

fn add_rows(
    writer: &Writer,
    name: &str,
    source: &TableSource,
    file: &Path,
    config: &Config,
    report: ReportAdded<'_>,
) -> Result<()> {
    let refresher = Refresher::new(writer, &config.querying())?;
    let added = loop {
        match refresher.add(name, source).with_context(|| format!("cannot add {}", words::path(file)))? {
            Some(added) => break added,
            None => refresh_tables(writer.lake(), config)?,
        }
    };
    report("")?;
    if let Some(table) = added.group.result_table().filter(|_| added.group.sql().is_none()) {
        // A header or a type that was not the one meant shows here.
        let columns = table.columns.iter().map(|column| format!("{} {}", column.name, column.column_type.name()));
        note(format_args!("columns: {}", printable(&columns.collect::<Vec<_>>().join(", "))));
    }
    describe_refresh(&added.group, added.is_volatile).iter().for_each(note);
    Ok(())
}

pub(super) fn list(name: Option<&str>, format: Report, config: &Config) -> Result<Outcome> {
    let (version, out) = (open_lake(config)?.pin()?, &mut io::stdout().lock());
    let mut tables = user_tables(&version);
    if let Some(name) = name {
        tables.retain(|&own, _| own.eq_ignore_ascii_case(name));
        let (_, group, _) = tables.values().next().ok_or_else(|| no_such_table(name))?;
        if format == Report::Text {
            return print_definition(out, name, group).map(|()| Outcome::Done);
        }
    }
    if format == Report::Json {
        let describe = |&(kind, group, table): &(Kind, &Arc<TableGroup>, &Table)| {
            let Freshness { as_of, error } = version.freshness(&table.name);
            json!({
                "name": table.name,
                "kind": kind.name(),
                "rows": version.rows(&table.name),
                "as_of": as_of,
                "error": error,
                "description": table.description,
                "definition": definition_of(group),
                "refresh": group.sql().map(|_| if group.has_key() { "per_page" } else { "whole" }),
                "reads": group.sql().map(|sql| &sql.reads),
                "views": group.sql().map(|sql| &sql.views),
            })
        };
        let listed = format!("{:#}", json!(tables.values().map(describe).collect::<Vec<_>>()));
        listed.lines().try_for_each(|line| writeln!(out, "{}", printable_json(line)))?;
    } else if tables.is_empty() {
        note("the lake has no table of your own; `pagelake table --help` shows how to define one");
    } else {
        let row = |(kind, _, table): &(Kind, &Arc<TableGroup>, &Table)| {
            let (rows, as_of) = (HumanCount(version.rows(&table.name)), version.freshness(&table.name).as_of);
            let as_of = as_of.map_or_else(|| "emptied".to_owned(), |number| number.to_string());
            vec![
                table.name.clone(),
                kind.name().to_owned(),
                rows.to_string(),
                as_of,
                printable(&table.description).into(),
            ]
        };
        words::write_table(out, &["table", "kind", "rows", "as of", "description"], &[2, 3], tables.values().map(row))?;
        for (table, cause) in version.failing_tables() {
            writeln!(out, "\n{table} is failing: {}", printable(cause))?;
            let is_reader =
                |name: &&str| *name != table && version.failing_tables_behind([*name]).contains(&(table, cause));
            let readers: Vec<&str> = tables.keys().copied().filter(is_reader).collect();
            if !readers.is_empty() {
                writeln!(out, "  made from it: {}", readers.join(", "))?;
            }
        }
    }
    Ok(Outcome::Done)
}

fn definition_of(group: &TableGroup) -> Option<&str> {
    group.sql().map(|sql| &*sql.query).or_else(|| Some(group.definition()?.1))
}

fn print_definition(out: &mut dyn Write, name: &str, group: &TableGroup) -> Result<()> {
    let Some(text) = definition_of(group) else {
        let hint = format!("`pagelake sql 'SELECT * FROM {name}' --output {name}.csv` writes its rows");
        return Err(failure(format!("{name} holds data, and has no definition"), hint));
    };
    // A tab is no danger to a terminal, and must stay one for the definition to be read again.
    let printable_line = |line: &str| line.split('\t').map(printable).collect::<Vec<_>>().join("\t");
    text.lines().try_for_each(|line| writeln!(out, "{}", printable_line(line)))?;
    if group.sql().is_some_and(|sql| !sql.views.is_empty()) {
        note("it reads views of yours, as they were when it was added; --format json shows them");
    }
    Ok(())
}

pub(super) fn drop(name: &str, config: &Config) -> Result<Outcome> {
    // No upgrade comes first, since this table may have the name of one that the upgrade would add.
    let writer = Writer::open(&config.lake)?;
    if !pagelake_ingest::drop_table(&writer, &name.to_lowercase())? {
        return Err(no_such_table(name));
    }
    writer.expire(config.ingesting().grace)?;
    writeln!(io::stdout(), "dropped {name}")?;
    Ok(Outcome::Done)
}
