//! `pagelake forget`.

use std::io::{self, Write};
use std::slice;

use anyhow::Result;
use pagelake_ingest::{Selected, Selector, find_blocked, find_stored, forget, forget_in_export, undo_forget};
use pagelake_parse::PageId;
use pagelake_session::{printable, select_pages};
use pagelake_store::Sources;

use super::merge::add_sql_tables;
use super::open::{open_database, open_lake, open_writer};
use super::refresh::refresh_tables;
use super::signals::control_runtime;
use crate::args::Forget;
use crate::config::Config;
use crate::exit::{Outcome, failure, note};
use crate::progress::with_bar;
use crate::words;

pub(super) fn run(args: &Forget, config: &Config) -> Result<Outcome> {
    let lake = open_lake(config)?;
    let export = lake.is_export().then(|| open_export(args, config)).transpose()?;
    let mut selector = Selector { ids: args.page_id.iter().copied().collect(), urls: args.url.clone() };
    if let Some(condition) = &args.condition {
        let session = open_database(config, None)?.1.session();
        let ids = control_runtime()?.block_on(select_pages(&session, condition))?;
        selector.ids.extend(ids.iter().filter_map(|id| id.parse::<PageId>().ok()));
    }
    let blocked = find_blocked(&lake.pin()?, &selector)?;
    let selected = if args.undo { blocked.clone() } else { find_stored(&lake.pin()?, &selector)? };
    // A mistyped address is an error, and must not upgrade the lake. But a rule for retention often has nothing to do.
    let is_unknown = selected.pages.is_empty() && selected.other_fetches == 0 && blocked.is_empty();
    if is_unknown && args.condition.is_none() {
        let which = if args.undo { "no forgotten page" } else { "no page" };
        return Err(failure(
            format!("{which} has that id or address"),
            "`pagelake sql 'SELECT page_id, url FROM pages UNION SELECT page_id, url FROM fetches'` lists them",
        ));
    }
    let (Selected { pages, other_fetches, urls }, done) = match (args.undo, args.dry_run) {
        (false, true) => (selected, "would forget"),
        (true, true) => (selected, "would unblock"),
        (false, false) if selected.is_empty() => (selected, "forgot"),
        (true, false) if selected.is_empty() => (selected, "unblocked"),
        (false, false) if let Some(sources) = &export => {
            with_bar("merging", |progress| {
                forget_in_export(sources, &config.ingesting(), &selected, &add_sql_tables(config), progress)
            })?;
            (selected, "forgot")
        }
        (false, false) => (forget(&open_writer(config)?, &config.ingesting(), &selector)?, "forgot"),
        (true, false) => (undo_forget(&open_writer(config)?, &config.ingesting(), &selector)?, "unblocked"),
    };
    // Also if nothing was left to forget: an earlier run may have died before this step.
    if !args.dry_run && !args.undo && export.is_none() && lake.pin()?.has_sql_tables() {
        refresh_tables(open_writer(config)?.lake(), config)?;
    }
    let blocked = blocked.pages;
    let out = &mut io::stdout().lock();
    for page in &pages {
        writeln!(out, "{}  {}", page.id, printable(page.url.as_deref().unwrap_or_default()))?;
    }
    writeln!(out, "{done} {}", words::count(pages.len(), "page"))?;
    if other_fetches > 0 {
        writeln!(out, "{done} {} that gave no page", words::count(other_fetches, "fetch"))?;
    }
    let state = match (args.undo, args.dry_run) {
        (false, false) => "are blocked",
        (false, true) => "would be blocked",
        (true, false) => "load again",
        (true, true) => "would load again",
    };
    urls.iter().for_each(|url| note(format_args!("later captures of {} {state}", printable(url))));
    if args.undo {
        note("a page returns when its file is next scanned, by a daemon or by `pagelake ingest`");
        return Ok(Outcome::Done);
    }
    if !blocked.is_empty() {
        writeln!(out, "{} had been forgotten already", words::count(blocked.len(), "page"))?;
    }
    for name in lake.snapshots()? {
        let held = match find_stored(&lake.pin_snapshot(&name)?, &selector)? {
            Selected { pages, .. } if !pages.is_empty() => words::count(pages.len(), "page"),
            Selected { other_fetches: 0, .. } => continue,
            Selected { other_fetches, .. } => words::count(other_fetches, "fetch"),
        };
        writeln!(out, "snapshot {name} still holds {held}; `pagelake snapshot drop {name}` deletes it")?;
    }
    if !args.dry_run && export.is_none() && pages.len() + other_fetches > 0 {
        let grace = config.ingesting().grace.as_secs();
        note(format_args!(
            "older versions keep the rows for {grace} s; a daemon then deletes them, or `pagelake compact` does"
        ));
    }
    Ok(Outcome::Done)
}

/// The search for pages sees only the export's own version, so all its rows must be in that.
fn open_export(args: &Forget, config: &Config) -> Result<Sources> {
    let (sources, name) = (Sources::open(slice::from_ref(&config.lake), &config.lake)?, words::path(&config.lake));
    if args.undo {
        return Err(failure("an export cannot unblock a page", "unblock it in its lake, and make a new export"));
    }
    if !sources.is_merged()? {
        return Err(failure(
            format!("{name} has parts that are not merged, or an update that is not finished"),
            format!("run `pagelake merge {name} --output {name}` first"),
        ));
    }
    Ok(sources)
}
