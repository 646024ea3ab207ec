//! `pagelake ingest`.

use std::io::{self, Write};
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Instant;

use anyhow::Result;
use indicatif::{HumanCount, ProgressBar};
use pagelake_ingest::{Ingester, Observer, STEPS_PER_INPUT, Summary};
use pagelake_parse::Fault;
use pagelake_session::printable;
use pagelake_source::{Description, Source, Unavailable};
use pagelake_store::{Error, GrowingExport, Lake, MergeKey, Writer};

use super::refresh::refresh_tables_until;
use super::search_index::update_index;
use super::signals::{control_runtime, stop_signal};
use super::sources::{Sources, read_list};
use crate::args::Ingest;
use crate::config::Config;
use crate::exit::{Outcome, failure, note, usage};
use crate::{progress, words};

/// More rejects than this are left to the `rejects` table.
const REJECTS_SHOWN: u64 = 50;

pub(super) fn run(args: &Ingest, config: &Config) -> Result<Outcome> {
    let started = Instant::now();
    let mut sources = sources(args, config)?;
    let (inputs, skipped_by_scan) = (sources.list()?.len() as u64, std::mem::take(&mut sources.skipped));
    let unreachable = &sources.unreachable;
    let report_unreachable = || unreachable.iter().for_each(|it| note(format_args!("rejected: {it}; check the path")));
    if args.print_inputs {
        let mut out = io::BufWriter::new(io::stdout().lock());
        let mut descriptions = sources.describe()?;
        if let Some(export) = &args.not_in {
            let read = GrowingExport::open(export)?.inputs()?;
            descriptions.retain(|Description { checkpoint: (name, fingerprint), .. }| {
                !read.contains(&MergeKey::Input(MergeKey::hash(name), *fingerprint))
            });
        }
        for description in descriptions {
            writeln!(out, "{}", serde_json::to_string(&description)?)?;
        }
        out.flush()?;
        report_unreachable();
        return Ok(if unreachable.is_empty() { Outcome::Done } else { Outcome::SomeRejected });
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
    report_unreachable();
    let unlisted = skipped_by_scan.len() as u64;
    skipped_by_scan.into_iter().for_each(|(name, reason)| ingester.report_skipped(&name, reason));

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
        unread: Mutex::default(),
        is_stopping: Arc::clone(&is_stopping),
    };
    let mut summary = ingester.ingest(&sources, args.reparse, &display)?;
    let [removed, not_removed] = [&display.removed, &display.not_removed].map(|count| count.load(Ordering::Relaxed));
    let shown_rejects =
        display.rejects.load(Ordering::Relaxed).min(if args.dry_run { u64::MAX } else { REJECTS_SHOWN });
    let unread = display.unread.lock().unwrap_or_else(PoisonError::into_inner).take();
    drop(display);
    if removed + not_removed > 0 {
        let done = if config.after_load().is_some_and(|it| it.archive.is_some()) { "archived" } else { "deleted" };
        let failed =
            if not_removed > 0 { format!(", and failed on {}", HumanCount(not_removed)) } else { String::new() };
        note(format_args!("after_load {done} {}{failed}", words::count(removed, "file")));
    }
    if summary.rejected > shown_rejects {
        let count = HumanCount(summary.rejected - shown_rejects);
        let others =
            if shown_rejects > 0 { format!("and {count} more") } else { format!("rejected: {count} as before") };
        note(format_args!("{others}; `pagelake sql 'SELECT * FROM rejects'` lists them all"));
    }
    for (warning, &pages) in &summary.warnings {
        note(format_args!("warning: {} failed the self-check {warning}", words::count(pages, "page")));
    }
    if inputs == 0 {
        note(
            "warning: no file was found; dotfiles, *.part, *.tmp, *.crdownload, the lake itself and what --include or --exclude leaves out are skipped",
        );
    }
    // Another ingester may start meanwhile.
    let lake = ingester.into_lake().filter(|_| !summary.was_interrupted);
    let should_stop = &|| is_stopping.load(Ordering::Relaxed);
    lake.iter().for_each(|lake| update_index(lake, config, should_stop));
    let refreshed = lake.map(|lake| refresh_tables_until(&lake, config, should_stop));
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
    refreshed.transpose()?;
    if let Some(Unread { first, count }) = unread {
        let others =
            if count > 1 { format!("\n{} in all were not read", words::count(count, "input")) } else { String::new() };
        return Err(failure(format!("{first}{others}"), first.hint));
    }
    Ok(if rejected > 0 { Outcome::SomeRejected } else { Outcome::Done })
}

/// Fails if none of the arguments names anything.
fn sources(args: &Ingest, config: &Config) -> Result<Sources> {
    let (filter, is_inbox) =
        (config.filter(&args.globs.include, &args.globs.exclude)?, args.paths.is_empty() && args.list.is_none());
    let paths = if is_inbox { &config.inbox } else { &args.paths };
    if args.list.as_ref().is_some_and(|list| list.as_os_str() == "-" && paths.contains(list)) {
        return Err(usage("standard input cannot be both the list and an input", "save one of them to a file"));
    }
    let list = args.list.as_ref().map(|file| read_list(file, args.base.as_deref(), &filter, config)).transpose()?;
    let sources = Sources::new(paths, list.unwrap_or_default(), filter, config)?;
    if !paths.is_empty() && sources.unreachable.len() == paths.len() && sources.list()?.is_empty() {
        let hint = if is_inbox {
            "name the files or folders to load, or run `pagelake init` to make an inbox"
        } else {
            "check the path"
        };
        return Err(failure(sources.unreachable.join("\n"), hint));
    }
    Ok(sources)
}

/// The inputs that were not read because their service failed.
struct Unread {
    first: Unavailable,
    count: u64,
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
    unread: Mutex<Option<Unread>>,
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

    fn unavailable(&self, source: &str, error: &Unavailable) {
        let first = Unavailable { cause: format!("cannot read {}: {error}", printable(source)), hint: error.hint };
        self.unread.lock().unwrap_or_else(PoisonError::into_inner).get_or_insert(Unread { first, count: 0 }).count += 1;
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
