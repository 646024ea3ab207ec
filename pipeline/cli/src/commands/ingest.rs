//! `pagelake ingest`.

use std::io::{self, Write};
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Instant;

use anyhow::Result;
use indicatif::{HumanCount, ProgressBar};
use pagelake_engine::{FILE_STEPS, Ingester, Observer, Summary};
use pagelake_parse::Fault;
use pagelake_query::printable;
use pagelake_source::Inputs;

use crate::args::Ingest;
use crate::config::Config;
use crate::exit::{Outcome, failure, note};
use crate::{progress, words};

/// More rejects than this are left to the `rejects` table.
const REJECTS_SHOWN: u64 = 50;

pub(super) fn run(args: &Ingest, config: &Config) -> Result<Outcome> {
    let started = Instant::now();
    let paths = if args.paths.is_empty() { std::slice::from_ref(&config.inbox) } else { &args.paths };
    let lake = config.lake.canonicalize().unwrap_or_else(|_| config.lake.clone());
    let inputs = Inputs::find(paths, config.filter(&args.globs.include, &args.globs.exclude)?, &lake);
    let cannot_reach =
        |(path, error): &(std::path::PathBuf, io::Error)| format!("cannot read {}: {error}", words::path(path));
    if inputs.files.is_empty() && inputs.unreachable.len() == paths.len() {
        let causes: Vec<String> = inputs.unreachable.iter().map(cannot_reach).collect();
        let hint = if args.paths.is_empty() {
            "name the files or folders to load, or run `pagelake init` to make an inbox"
        } else {
            "check the path"
        };
        return Err(failure(causes.join("\n"), hint));
    }
    let ingester = if args.dry_run {
        Ingester::dry_run(&config.lake, config.engine())
    } else {
        Ingester::open(&config.lake, config.engine(), "ingest")
    }?;
    inputs
        .unreachable
        .iter()
        .for_each(|unreachable| note(format_args!("rejected: {}; check the path", cannot_reach(unreachable))));

    let bar = progress::bar("loading", inputs.files.len() as u64 * FILE_STEPS);
    let display = Display {
        is_shown: !bar.is_hidden(),
        bar,
        dumps: AtomicU64::new(0),
        rejects: AtomicU64::new(0),
        shows_all: args.dry_run,
    };
    let mut summary = ingester.ingest(&inputs, args.reparse, &display)?;
    drop(display);
    if summary.rejected > REJECTS_SHOWN && !args.dry_run {
        note(format_args!(
            "and {} more; `pagelake sql 'SELECT * FROM rejects'` lists them all",
            HumanCount(summary.rejected - REJECTS_SHOWN)
        ));
    }
    for (warning, &pages) in &summary.warnings {
        note(format_args!("warning: {} failed the self-check {warning}", words::count(pages, "page")));
    }
    if inputs.files.is_empty() {
        note(
            "warning: no file was found; dotfiles, *.part, *.tmp, *.crdownload, the lake itself and what --include or --exclude leaves out are skipped",
        );
    }
    summary.rejected += inputs.unreachable.len() as u64;
    let Summary { loaded, duplicate, skipped, forgotten, rejected, .. } = summary;
    let forgotten = if forgotten > 0 { format!(", {} forgotten", HumanCount(forgotten)) } else { String::new() };
    let [loaded, duplicate, skipped] = [loaded, duplicate, skipped].map(HumanCount);
    let ending = if args.dry_run {
        "(a dry run: nothing was written)".to_owned()
    } else {
        format!("in {:.2} s", started.elapsed().as_secs_f64())
    };
    // The load is done whether or not anyone still reads this.
    let _ = writeln!(
        io::stdout(),
        "{loaded} loaded, {duplicate} duplicate, {skipped} skipped{forgotten}, {} rejected {ending}",
        HumanCount(rejected)
    );
    Ok(if rejected > 0 { Outcome::SomeRejected } else { Outcome::Done })
}

struct Display {
    bar: ProgressBar,
    /// Whether the bar is visible. It is cached because asking the bar would take a lock for each dump.
    is_shown: bool,
    dumps: AtomicU64,
    rejects: AtomicU64,
    shows_all: bool,
}

impl Observer for Display {
    fn advanced(&self, steps: u64, dumps: u64) {
        /// How many dumps pass between two updates of the rate.
        const RATE_EVERY: u64 = 64;
        if !self.is_shown {
            return;
        }
        self.bar.inc(steps);
        let total = self.dumps.fetch_add(dumps, Ordering::Relaxed) + dumps;
        if dumps > 0 && total.is_multiple_of(RATE_EVERY) {
            let rate = total as f64 / self.bar.elapsed().as_secs_f64();
            self.bar.set_message(format!("{}, {} a second", words::count(total, "dump"), HumanCount(rate as u64)));
        }
    }

    fn rejected(&self, source: &str, fault: &Fault) {
        let earlier_rejects = self.rejects.fetch_add(1, Ordering::Relaxed);
        if earlier_rejects < REJECTS_SHOWN || self.shows_all {
            self.bar.suspend(|| note(format_args!("rejected: {}", describe_fault(source, fault))));
        }
    }
}

pub(super) fn describe_fault(source: &str, fault: &Fault) -> String {
    let line = fault.line.map(|line| format!(", line {line}")).unwrap_or_default();
    format!("{}{line}: {}", printable(source), printable(&fault.message))
}
