//! `pagelake report`.

use anyhow::{Context, Result};
use chrono::NaiveTime;

use super::open::open_database;
use super::output_file::write_file;
use super::signals::control_runtime;
use crate::args::DashboardReport;
use crate::config::Config;
use crate::exit::{Outcome, failure, note, usage};
use crate::words;

/// A file that has one of these extensions would not open as HTML.
const OTHER_FORMATS: [&str; 8] = ["csv", "doc", "docx", "json", "md", "pdf", "png", "xlsx"];

pub(super) fn run(args: &DashboardReport, config: &Config) -> Result<Outcome> {
    let extension = args.output.extension().map(|it| it.to_string_lossy().to_lowercase());
    if extension.is_some_and(|extension| OTHER_FORMATS.contains(&extension.as_str())) {
        return Err(usage(
            "a report is an HTML file",
            "end its name in .html; for a PDF, open it in a browser and print it",
        ));
    }
    let (session, runtime) = (open_database(config, None)?.1.session(), control_runtime()?);
    let report = match &args.host {
        Some(host) => {
            let since = args.since.map(|day| day.and_time(NaiveTime::MIN).and_utc().timestamp_micros());
            runtime.block_on(pagelake_web::site_report(session, host, since))
        }
        None => runtime.block_on(pagelake_web::report(session, args.repo.as_deref(), args.since, args.until)),
    };
    let html = report.map_err(|error| match &error.hint {
        Some(hint) => failure(&error, hint),
        None => error.into(),
    })?;
    let path = words::path(&args.output);
    write_file(&args.output, |out| out.write_all(html.as_bytes()).with_context(|| format!("cannot write {path}")))?;
    note(format_args!("wrote {path}"));
    Ok(Outcome::Done)
}
