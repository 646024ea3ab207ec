//! `pagelake report`.

use anyhow::{Context, Result};

use super::open::open_database;
use super::output_file::write_file;
use super::signals::control_runtime;
use crate::args::DashboardReport;
use crate::config::Config;
use crate::exit::{Outcome, failure, note};
use crate::words;

pub(super) fn run(args: &DashboardReport, config: &Config) -> Result<Outcome> {
    let (_, database) = open_database(config, None)?;
    let report = pagelake_web::report(database.session(), args.repo.as_deref(), args.since, args.until);
    let html = control_runtime()?.block_on(report).map_err(|error| match &error.hint {
        Some(hint) => failure(&error, hint),
        None => error.into(),
    })?;
    let path = words::path(&args.output);
    write_file(&args.output, |out| out.write_all(html.as_bytes()).with_context(|| format!("cannot write {path}")))?;
    note(format_args!("wrote {path}"));
    Ok(Outcome::Done)
}
