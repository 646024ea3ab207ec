//! Refreshing the tables defined by SQL at the end of a command that has changed the lake.

use anyhow::Result;
use pagelake_schemas::TableGroup;
use pagelake_session::{QuerySettings, printable};
use pagelake_sql_tables::Refresher;
use pagelake_store::{Lake, Writer};

use crate::config::Config;
use crate::exit::note;

/// False if the lake cannot be read.
pub(super) fn has_sql_tables(lake: &Lake) -> bool {
    lake.pin().is_ok_and(|version| version.groups().iter().any(|group| group.sql().is_some()))
}

/// Brings the tables up to date, and warns of those that fail. The lake must have been upgraded.
pub(super) fn refresh_tables(writer: &Writer, config: &Config) -> Result<()> {
    run(writer, config, false)
}

/// As [`refresh_tables`], and every row is computed and written again.
pub(super) fn recompute_tables(writer: &Writer, config: &Config) -> Result<()> {
    run(writer, config, true)
}

/// Stored queries bring their own views.
pub(super) fn stored_query_settings(config: &Config) -> QuerySettings {
    QuerySettings { views: None, ..config.querying() }
}

fn run(writer: &Writer, config: &Config, recomputes: bool) -> Result<()> {
    if writer.lake().pin()?.groups().iter().any(|group| group.sql().is_some()) {
        Refresher::new(writer, &stored_query_settings(config))?.refresh_all(recomputes)?;
    }
    let version = writer.lake().pin()?;
    for (table, cause) in version.failing_tables() {
        let state = if version.freshness(table).as_of.is_some() { "keeps its last rows" } else { "is empty" };
        note(format_args!("warning: the table {table} is failing, and {state}: {}", printable(cause)));
    }
    Ok(())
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
    let clock = "now() and current_date are those of its last refresh, and time alone refreshes nothing";
    [when].into_iter().chain(is_volatile.then(|| clock.to_owned())).collect()
}
