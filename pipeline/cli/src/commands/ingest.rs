//! `pagelake ingest`.

use std::io::{self, Write};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::time::Instant;

use anyhow::Result;
use indicatif::{HumanCount, ProgressBar};
use pagelake_ingest::{Ingester, Observer, STEPS_PER_INPUT, Summary};
use pagelake_parse::Fault;
use pagelake_session::printable;
use pagelake_source::Source;
use pagelake_source::folder::source_name;
use pagelake_store::{Error, Lake, Writer};

use super::signals::{control_runtime, stop_signal};
use super::sources::Sources;
use crate::args::Ingest;
use crate::config::Config;
use crate::exit::{Outcome, failure, note};
use crate::{progress, words};

/// More rejects than this are left to the `rejects` table.
const REJECTS_SHOWN: u64 = 50;

pub(super) fn run(args: &Ingest, config: &Config) -> Result<Outcome> {
    let started = Instant::now();
    let paths = if args.paths.is_empty() { &config.inbox } else { &args.paths };
    let mut sources = Sources::new(paths, config.filter(&args.globs.include, &args.globs.exclude)?, config);
    let skipped_by_scan = std::mem::take(&mut sources.folder.skipped);
    let (inputs, unreachable) = (sources.list()?.len() as u64, &sources.folder.unreachable);
    let cannot_reach =
        |(path, error): &(std::path::PathBuf, io::Error)| format!("cannot read {}: {error}", words::path(path));
    if inputs == 0 && unreachable.len() == paths.len() {
        let causes: Vec<String> = unreachable.iter().map(cannot_reach).collect();
        let hint = if args.paths.is_empty() {
            "name the files or folders to load, or run `pagelake init` to make an inbox"
        } else {
            "check the path"
        };
        return Err(failure(causes.join("\n"), hint));
    }
    config.check_archive(sources.folder.folders())?;
    let settings = config.ingesting();
    let ingester = if args.dry_run {
        let version = match Lake::open(&config.lake) {
            Err(Error::NoLake(_)) => None,
            lake => Some(lake?.pin()?),
        };
        Ingester::dry_run(version, settings)
    } else {
        Ingester::new(Writer::create(&config.lake, &settings.extractors.definitions.groups)?, settings, "ingest")
    }?;
    unreachable
        .iter()
        .for_each(|unreachable| note(format_args!("rejected: {}; check the path", cannot_reach(unreachable))));
    let unlisted = skipped_by_scan.len() as u64;
    skipped_by_scan.into_iter().for_each(|(path, reason)| ingester.report_skipped(&source_name(&path), reason));

    let (control, is_stopping) = (control_runtime()?, Arc::new(AtomicBool::new(false)));
    let (stop_requested, flag) = (stop_signal(&control)?, Arc::clone(&is_stopping));
    control.spawn(async move {
        stop_requested.await;
        flag.store(true, Ordering::Relaxed);
    });
    let bar = progress::bar("loading", inputs * STEPS_PER_INPUT);
    let display = Display {
        is_shown: !bar.is_hidden(),
        bar,
        dumps: AtomicU64::new(0),
        rejects: AtomicU64::new(0),
        shows_all: args.dry_run,
        removed: AtomicU64::new(0),
        not_removed: AtomicU64::new(0),
        is_stopping,
    };
    let mut summary = ingester.ingest(&sources, args.reparse, &display)?;
    let [removed, not_removed] = [&display.removed, &display.not_removed].map(|count| count.load(Ordering::Relaxed));
    drop(display);
    if removed + not_removed > 0 {
        let done = if config.after_load().is_some_and(|it| it.archive.is_some()) { "archived" } else { "deleted" };
        let failed =
            if not_removed > 0 { format!(", and failed on {}", HumanCount(not_removed)) } else { String::new() };
        note(format_args!("after_load {done} {}{failed}", words::count(removed, "file")));
    }
    if summary.rejected > REJECTS_SHOWN && !args.dry_run {
        note(format_args!(
            "and {} more; `pagelake sql 'SELECT * FROM rejects'` lists them all",
            HumanCount(summary.rejected - REJECTS_SHOWN)
        ));
    }
    for (warning, &pages) in &summary.warnings {
        note(format_args!("warning: {} failed the self-check {warning}", words::count(pages, "page")));
    }
    if inputs == 0 {
        note(
            "warning: no file was found; dotfiles, *.part, *.tmp, *.crdownload, the lake itself and what --include or --exclude leaves out are skipped",
        );
    }
    summary.skipped += unlisted;
    summary.rejected += unreachable.len() as u64;
    let Summary { loaded, duplicate, skipped, forgotten, rejected, was_interrupted, .. } = summary;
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
    if was_interrupted {
        return Err(failure("stopped before the end; what was read is committed", "run it again to load the rest"));
    }
    Ok(if rejected > 0 { Outcome::SomeRejected } else { Outcome::Done })
}

struct Display {
    bar: ProgressBar,
    /// Whether the bar is visible. It is cached because asking the bar would take a lock for each dump.
    is_shown: bool,
    dumps: AtomicU64,
    rejects: AtomicU64,
    shows_all: bool,
    /// The files that `after_load` has taken away, and those on which it failed.
    removed: AtomicU64,
    not_removed: AtomicU64,
    is_stopping: Arc<AtomicBool>,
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

    fn unfinished(&self, source: &str) {
        let source = printable(source);
        self.bar.suspend(|| note(format_args!("{source} is still being written; its last record is left for later")));
    }

    fn removed(&self, source: &str, outcome: Result<(), &io::Error>) {
        let count = if outcome.is_ok() { &self.removed } else { &self.not_removed };
        if let (..REJECTS_SHOWN, Err(error)) = (count.fetch_add(1, Ordering::Relaxed), outcome) {
            self.bar.suspend(|| note(format_args!("warning: cannot delete or move {}: {error}", printable(source))));
        }
    }

    fn should_stop(&self) -> bool {
        self.is_stopping.load(Ordering::Relaxed)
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
