//! `pagelake forget`.

use std::io::{self, Write};

use anyhow::Result;
use pagelake_ingest::{Selector, find_pages, forget, forgotten_pages, undo_forget};
use pagelake_parse::PageId;
use pagelake_session::{printable, select_pages};

use super::open::{open_database, open_lake, open_writer};
use super::signals::control_runtime;
use crate::args::Forget;
use crate::config::Config;
use crate::exit::{Outcome, failure, note};
use crate::words;

pub(super) fn run(args: &Forget, config: &Config) -> Result<Outcome> {
    let mut selector = Selector { ids: args.page_id.iter().copied().collect(), urls: args.url.clone() };
    if let Some(condition) = &args.condition {
        let session = open_database(config, None)?.1.session();
        let ids = control_runtime()?.block_on(select_pages(&session, condition))?;
        selector.ids.extend(ids.iter().filter_map(|id| id.parse::<PageId>().ok()));
    }
    let lake = open_lake(config)?;
    let blocked = forgotten_pages(&lake.pin()?, &selector)?;
    let selected = if args.undo { blocked.clone() } else { find_pages(&lake.pin()?, &selector)? };
    let (pages, done) = match (args.undo, args.dry_run) {
        (false, true) => (selected, "would forget"),
        (true, true) => (selected, "would unblock"),
        // A mistyped address must not upgrade the lake.
        (false, false) if selected.is_empty() => (selected, "forgot"),
        (true, false) if selected.is_empty() => (selected, "unblocked"),
        (false, false) => (forget(&open_writer(config)?, &config.ingesting(), &selector)?, "forgot"),
        (true, false) => (undo_forget(&open_writer(config)?, &config.ingesting(), &selector)?, "unblocked"),
    };
    // A rule for retention often has nothing to do.
    if pages.is_empty() && blocked.is_empty() && args.condition.is_none() {
        let which = if args.undo { "no forgotten page" } else { "no page" };
        return Err(failure(
            format!("{which} has that id or address"),
            "`pagelake sql 'SELECT page_id, url FROM pages'` lists the pages",
        ));
    }
    let out = &mut io::stdout().lock();
    for page in &pages {
        writeln!(out, "{}  {}", page.id, printable(page.url.as_deref().unwrap_or_default()))?;
    }
    writeln!(out, "{done} {}", words::count(pages.len(), "page"))?;
    if args.undo {
        note("a page returns when its file is next scanned, by a daemon or by `pagelake ingest`");
        return Ok(Outcome::Done);
    }
    if !blocked.is_empty() {
        writeln!(out, "{} had been forgotten already", words::count(blocked.len(), "page"))?;
    }
    for name in lake.snapshots()? {
        let held = find_pages(&lake.pin_snapshot(&name)?, &selector)?.len();
        if held > 0 {
            writeln!(
                out,
                "snapshot {name} still holds {}; `pagelake snapshot drop {name}` deletes it",
                words::count(held, "page")
            )?;
        }
    }
    if !args.dry_run && !pages.is_empty() {
        let grace = config.ingesting().grace.as_secs();
        note(format_args!(
            "older versions keep the rows for {grace} s; a daemon then deletes them, or `pagelake compact` does"
        ));
    }
    Ok(Outcome::Done)
}
