//! `pagelake table add`, `list` and `drop`.

use std::collections::BTreeMap;
use std::io::{self, Write};
use std::path::Path;
use std::sync::Arc;

use anyhow::Result;
use indicatif::HumanCount;
use pagelake_own_tables::{OwnTable, extractor_name};
use pagelake_schemas::{Table, is_internal, is_reserved_name};
use pagelake_session::printable;
use pagelake_store::{Version, Writer};

use super::maintain::warn_of_lacking_html;
use super::open::open_lake;
use crate::config::Config;
use crate::exit::{Outcome, failure, note, usage};
use crate::progress::with_bar;
use crate::{text_file, words};

/// The names that a lake's folder uses for other things.
const RESERVED: [&str; 2] = ["current", "snapshots"];

/// The name and the table that a file defines.
pub(super) fn read(file: &Path, config: &Config) -> Result<(String, OwnTable)> {
    let shown = words::path(file);
    let bytes = std::fs::read(file).map_err(|error| {
        usage(format!("cannot read {shown}: {error}"), "`pagelake table --help` shows a definition")
    })?;
    let text = text_file::decode(file, &bytes)?.replace("\r\n", "\n").replace('\r', "\n");
    // Some editors add `.txt` to any name.
    let name = file.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
    let name = name.trim_end_matches(".txt").trim_end_matches(".toml");
    let definitions = &config.extractors.definitions;
    let is_taken = RESERVED.contains(&name)
        || is_reserved_name(name)
        || definitions.groups.iter().any(|group| group.table(name).is_some())
        || definitions.views.iter().any(|view| view.name == name);
    // A table that had its name before pagelake did keeps it.
    let exists = || open_lake(config).is_ok_and(|lake| lake.pin().is_ok_and(|it| own_tables(&it).contains_key(name)));
    if is_taken && !exists() {
        let hint = format!("the file's name is the table's: call it my_{name}.toml");
        return Err(usage(format!("{shown}: pagelake uses the name {name} itself"), hint));
    }
    let table = OwnTable::read(name, &text).map_err(|mistake| {
        let line = mistake.line.map_or_else(String::new, |line| format!(", line {line}"));
        usage(format!("{shown}{line}: {mistake}"), mistake.hint)
    })?;
    Ok((name.to_owned(), table))
}

/// Each of a version's own tables by name, with the text that defines it.
fn own_tables(version: &Version) -> BTreeMap<&str, (&Arc<Table>, &str)> {
    let mut found = BTreeMap::new();
    for group in version.groups() {
        let Some((_, text)) = group.definition() else { continue };
        let tables = group.tables.iter().filter(|table| !is_internal(&table.name));
        found.extend(tables.map(|table| (table.name.as_str(), (table, text))));
    }
    found
}

fn no_such_table(name: &str) -> anyhow::Error {
    failure(format!("the lake has no table of your own called {name}"), "`pagelake table list` lists them")
}

pub(super) fn add(file: &Path, config: &Config) -> Result<Outcome> {
    let ((name, table), settings) = (read(file, config)?, config.ingesting());
    let writer = Writer::create(&config.lake, &settings.extractors.definitions.groups)?;
    with_bar("upgrading", |progress| pagelake_ingest::upgrade(&writer, &settings, progress))?;
    let is_replaced = own_tables(&writer.lake().pin()?).contains_key(&*name);
    let folder = writer.lake().root().join(&name);
    if !is_replaced && folder.exists() {
        return Err(failure(format!("{} exists already", words::path(&folder)), "move it, or rename the definition"));
    }
    let keeps_latest = table.keeps_latest();
    let filled =
        with_bar("filling", |progress| pagelake_ingest::add_table(&writer, &settings, Box::new(table), progress))?;
    writer.expire(settings.grace)?;
    let rows = writer.lake().pin()?.rows(&name);
    writeln!(
        io::stdout(),
        "{} {name}: {} from the lake's {}",
        if is_replaced { "replaced" } else { "added" },
        words::count(rows, "row"),
        words::count(filled.pages, "page")
    )?;
    warn_of_lacking_html(filled.without_html, "which the definition could not read");
    if rows == 0 && filled.pages > filled.without_html {
        let also = if keeps_latest { "; the table keeps only the rows of each address's latest capture" } else { "" };
        note(format_args!("hint: `pagelake table try {}` shows what does not match{also}", words::path(file)));
    }
    Ok(Outcome::Done)
}

pub(super) fn list(name: Option<&str>, config: &Config) -> Result<Outcome> {
    let (version, out) = (open_lake(config)?.pin()?, &mut io::stdout().lock());
    let tables = own_tables(&version);
    if let Some(name) = name {
        let (_, text) = tables.get(&*name.to_lowercase()).ok_or_else(|| no_such_table(name))?;
        // A tab is no danger to a terminal, and must stay one for the definition to be read again.
        let printable_line = |line: &str| line.split('\t').map(printable).collect::<Vec<_>>().join("\t");
        text.lines().try_for_each(|line| writeln!(out, "{}", printable_line(line)))?;
    } else if tables.is_empty() {
        note("the lake has no table of your own; `pagelake table --help` shows how to define one");
    } else {
        let row = |(table, _): &(&Arc<Table>, &str)| {
            let rows = HumanCount(version.rows(&table.name)).to_string();
            vec![table.name.clone(), rows, printable(&table.description).into_owned()]
        };
        words::write_table(out, &["table", "rows", "description"], &[1], tables.values().map(row))?;
    }
    Ok(Outcome::Done)
}

pub(super) fn drop(name: &str, config: &Config) -> Result<Outcome> {
    // No upgrade comes first, since this table may have the name of one that the upgrade would add.
    let writer = Writer::open(&config.lake)?;
    if !pagelake_ingest::drop_table(&writer, &extractor_name(&name.to_lowercase()))? {
        return Err(no_such_table(name));
    }
    writer.expire(config.ingesting().grace)?;
    writeln!(io::stdout(), "dropped {name}")?;
    Ok(Outcome::Done)
}
