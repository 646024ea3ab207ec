//! `pagelake table try`, for a query or a data file.

use std::io::{self, Write};
use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, Result};
use indicatif::HumanCount;
use pagelake_session::{Database, Grid, TableQuery, TableSource, for_each_row, printable};
use pagelake_store::{Error, Lake, Scratch};

use super::signals::control_runtime;
use super::table_file::describe_refresh;
use crate::config::Config;
use crate::exit::{Outcome, note};
use crate::words;

const ROWS_SHOWN: usize = 10;

/// Computes all rows, since any of them may fail.
pub(super) fn run(name: String, source: TableSource, file: &Path, config: &Config) -> Result<Outcome> {
    let empty = matches!(source, TableSource::DataFile(_)).then(|| Scratch::at_version(0)).transpose()?;
    let lake = empty.as_ref().map_or_else(|| Lake::open(&config.lake), |empty| Ok(empty.writer().lake().clone()))?;
    let (database, runtime) = (Database::new(lake, None, &config.querying())?, control_runtime()?);
    let (version, in_file) = (database.pin()?, || format!("{} cannot be a table", words::path(file)));
    let query = TableQuery { name, source, version: Arc::clone(&version), only: None };
    let mut rows = runtime.block_on(database.run_table_query(query)).with_context(in_file)?;
    // A lake of an earlier release may lack a table, which `table add` would give it.
    if let Err(cycle @ Error::Cycle { .. }) = version.check_reads(&rows.group) {
        return Err(cycle).with_context(in_file);
    }
    let columns = rows.group.result_table().map(|table| table.columns.clone()).unwrap_or_default();
    let mut preview = vec![columns.iter().map(|column| printable(&column.name).into_owned()).collect::<Vec<_>>()];
    let (mut count, mut nulls) = (0, vec![0; columns.len()]);
    while let Some(batch) = runtime.block_on(rows.next()).with_context(in_file)?.and_then(|mut batches| batches.pop()) {
        let shown =
            |cell: &Option<String>| printable(&words::shortened(cell.as_deref().unwrap_or("NULL"))).into_owned();
        for_each_row(&batch.slice(0, ROWS_SHOWN.saturating_sub(count).min(batch.num_rows())), |cells| {
            preview.push(cells.iter().map(shown).collect());
            Ok(())
        })?;
        nulls.iter_mut().zip(batch.columns()).for_each(|(nulls, column)| *nulls += column.null_count() as u64);
        count += batch.num_rows();
    }
    let out = &mut io::stdout().lock();
    if let Some(table) = rows.group.result_table().filter(|_| count > 0) {
        let is_number = table.schema().fields().iter().map(|field| field.data_type().is_numeric()).collect();
        Grid::fit(&preview, is_number, words::terminal_width()).write_all(out, &preview)?;
        writeln!(out)?;
    }
    let described = preview[0].iter().zip(&columns).zip(nulls).map(|((name, column), nulls)| {
        vec![name.clone(), printable(&column.column_type.name()).into_owned(), HumanCount(nulls).to_string()]
    });
    words::write_table(out, &["column", "type", "NULL"], &[2], described)?;
    writeln!(out, "\n{}", words::count(count, "row"))?;
    describe_refresh(&rows.group, rows.is_volatile).iter().for_each(note);
    Ok(Outcome::Done)
}
