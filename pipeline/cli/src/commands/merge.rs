//! `pagelake merge`.

use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::Result;
use indicatif::HumanCount;
use pagelake_ingest::{Merged, check_merge, merge};
use pagelake_schemas::TableGroup;
use pagelake_sql_tables::add_to_merge;
use pagelake_store::{Error, Sources, Transaction};

use super::export::{describe, hint_to_resume};
use crate::config::Config;
use crate::exit::{Outcome, failure};
use crate::progress::with_bar;
use crate::words;

pub(super) fn add_sql_tables(
    config: &Config,
) -> impl Fn(&mut Transaction<'_>, &[Arc<TableGroup>]) -> Result<(), Error> {
    |output, groups| add_to_merge(output, groups, &config.querying())
}

pub(super) fn run(sources: &[PathBuf], output: &Path, dry_run: bool, config: &Config) -> Result<Outcome> {
    let sources = Sources::open(sources, output).map_err(|error| match error {
        Error::NoLake(_) => failure(error, "name each lake, snapshot or export by its own folder or prefix"),
        other => other.into(),
    })?;
    let settings = config.ingesting();
    let (parts, output) = (words::count(sources.parts().len(), "part"), words::path(output));
    if dry_run {
        check_merge(&sources, &settings)?;
        writeln!(io::stdout(), "would merge {parts} into {output}")?;
        return Ok(Outcome::Done);
    }
    let Merged { pages, exported } =
        with_bar("merging", |progress| merge(&sources, &settings, &add_sql_tables(config), progress))
            .map_err(hint_to_resume)?;
    writeln!(
        io::stdout(),
        "merged {parts} into {output}: {}, without {} duplicate and {} forgotten; {}",
        words::count(pages.kept, "page"),
        HumanCount(pages.duplicate),
        HumanCount(pages.forgotten),
        describe(&exported)
    )?;
    Ok(Outcome::Done)
}
