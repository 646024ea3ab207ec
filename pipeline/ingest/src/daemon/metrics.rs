//! What the daemon counts, for Prometheus.

use std::sync::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use pagelake_extractor::Extractors;
use pagelake_source::WatchCounters;
use pagelake_store::{Lake, Result};
use prometheus::core::Collector;
use prometheus::{
    Histogram, HistogramOpts, IntCounter, IntCounterVec, IntGauge, IntGaugeVec, Opts, Registry, TextEncoder,
};

use crate::Summary;
use crate::panics::unpoisoned;

const BUCKET_SECONDS: [f64; 11] = [0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1.0, 2.5, 5.0, 15.0, 60.0];
/// The library refuses only a malformed or repeated name, and ours are all written in this file.
const WELL_NAMED: &str = "each metric has a valid name of its own";

pub(super) struct Metrics {
    /// The inputs that have been taken from the queue and are not yet committed.
    pub(super) inputs_in_progress: AtomicUsize,
    pub(super) compactions: IntCounter,
    pub(super) removals: IntCounter,
    pub(super) failed_removals: IntCounter,
    pub(super) watcher: WatchCounters,
    /// Has the counters and histograms. The other metrics are read anew for each request.
    registry: Registry,
    files: IntCounterVec,
    warnings: IntCounterVec,
    commit_time: Histogram,
    pub(super) arrival_delay: Histogram,
    /// Why the daemon is paused.
    pause: Mutex<Option<String>>,
    /// What is known to be wrong with the lake's files.
    damage: Mutex<Vec<String>>,
}

fn named(name: &str, help: &str) -> Opts {
    Opts::new(name, help).namespace("pagelake")
}

impl Metrics {
    pub(super) fn new(extractors: &Extractors) -> Self {
        let registry = Registry::new();
        let counter = |name, help| register(&registry, IntCounter::with_opts(named(name, help)));
        let counters = |name, help, label| register(&registry, IntCounterVec::new(named(name, help), &[label]));
        let timed = |name, help| HistogramOpts::from(named(name, help)).buckets(BUCKET_SECONDS.into());
        let histogram = |name, help| register(&registry, Histogram::with_opts(timed(name, help)));
        let metrics = Self {
            inputs_in_progress: AtomicUsize::new(0),
            compactions: counter("compactions_total", "Background compactions."),
            removals: counter("removed_files_total", "Files that after_load has deleted or moved."),
            failed_removals: counter("failed_removals_total", "Times that after_load could not delete or move a file."),
            watcher: WatchCounters::default(),
            files: counters("files_total", "Input files and members of containers, by outcome.", "outcome"),
            warnings: counters("warnings_total", "Self-checks that loaded pages failed.", "warning"),
            commit_time: histogram("commit_seconds", "The time that a commit takes."),
            arrival_delay: histogram("arrival_to_commit_seconds", "From noticing a file to its rows being readable."),
            pause: Mutex::default(),
            damage: Mutex::default(),
            registry,
        };
        // Every outcome and every self-check has a series from the start.
        let warnings = extractors.all.iter().flat_map(|extractor| extractor.warnings()).map(|name| (name, 0)).collect();
        metrics.count(&Summary { warnings, ..Summary::default() }, None);
        metrics
    }

    pub(super) fn count(&self, summary: &Summary, commit_time: Option<Duration>) {
        let outcomes = [
            ("loaded", summary.loaded),
            ("duplicate", summary.duplicate),
            ("skipped", summary.skipped),
            ("forgotten", summary.forgotten),
            ("rejected", summary.rejected),
        ];
        outcomes.into_iter().for_each(|(outcome, count)| self.files.with_label_values(&[outcome]).inc_by(count));
        summary.warnings.iter().for_each(|(warning, &count)| self.warnings.with_label_values(&[warning]).inc_by(count));
        commit_time.into_iter().for_each(|time| self.commit_time.observe(time.as_secs_f64()));
    }

    /// Returns whether damage was known before.
    pub(super) fn set_damage(&self, damage: Vec<String>) -> bool {
        !std::mem::replace(&mut *unpoisoned(self.damage.lock()), damage).is_empty()
    }

    pub(super) fn damage(&self) -> Vec<String> {
        unpoisoned(self.damage.lock()).clone()
    }

    /// Returns whether the daemon was paused before.
    pub(super) fn set_pause(&self, cause: Option<String>) -> bool {
        std::mem::replace(&mut *unpoisoned(self.pause.lock()), cause).is_some()
    }

    pub(super) fn pause(&self) -> Option<String> {
        unpoisoned(self.pause.lock()).clone()
    }

    /// The text of `/metrics`: these counts, and the state of the lake and the inbox at this moment.
    pub(super) fn render(&self, lake: &Lake, backlog: usize) -> Result<String> {
        let (version, watcher, registry) = (lake.pin()?, &self.watcher, Registry::new());
        let gauge =
            |name, help, value: u64| register(&registry, IntGauge::with_opts(named(name, help))).set(value as i64);
        let counter = |name, help, value| register(&registry, IntCounter::with_opts(named(name, help))).inc_by(value);
        let per_table = |name, help, measure: &dyn Fn(&str) -> u64| {
            let gauges = register(&registry, IntGaugeVec::new(named(name, help), &["table"]));
            version.stored_tables().for_each(|table| gauges.with_label_values(&[table]).set(measure(table) as i64));
        };
        let [overflows, scans] = [&watcher.overflows, &watcher.scans].map(|count| count.load(Ordering::Relaxed));
        let is_polling = watcher.is_polling.load(Ordering::Relaxed);
        gauge("damaged_files", "Files of the lake that are known to be damaged.", self.damage().len() as u64);
        gauge("backlog_files", "Files that have been noticed and not yet committed.", backlog as u64);
        gauge("paused", "1 while the lake cannot be written.", self.pause().is_some().into());
        gauge("polling", "1 if the inbox is polled, with no file events.", is_polling.into());
        counter("watch_overflows_total", "Times that the system dropped file events.", overflows);
        counter("scans_total", "Finished scans of the inbox.", scans);
        gauge("version", "The current version's number.", version.number());
        gauge("versions_kept", "Versions on disk.", lake.versions_kept()? as u64);
        per_table("table_files", "Parquet files in each table.", &|table| version.files(table).len() as u64);
        per_table("table_rows", "Rows in each table.", &|table| version.rows(table));
        per_table("table_bytes", "Bytes in each table.", &|table| version.bytes(table));
        let of_user_tables = |name, help| register(&registry, IntGaugeVec::new(named(name, help), &["table"]));
        let as_of = of_user_tables("table_as_of_version", "The version that each table defined by SQL reflects.");
        let failing = of_user_tables("table_failing", "1 while a table defined by SQL cannot be refreshed.");
        let cause = IntGaugeVec::new(named("table_error_info", "Why a table is failing."), &["table", "cause"]);
        let cause = register(&registry, cause);
        for table in version.groups().iter().filter_map(|group| group.result_table()) {
            let freshness = version.freshness(&table.name);
            as_of.with_label_values(&[&table.name]).set(freshness.as_of.unwrap_or(0) as i64);
            failing.with_label_values(&[&table.name]).set(freshness.error.is_some().into());
            freshness.error.inspect(|error| cause.with_label_values(&[&table.name, error]).set(1));
        }
        Ok(TextEncoder::new()
            .encode_to_string(&[self.registry.gather(), registry.gather()].concat())
            .expect(WELL_NAMED))
    }
}

fn register<C: Collector + Clone + 'static>(registry: &Registry, metric: prometheus::Result<C>) -> C {
    let metric = metric.expect(WELL_NAMED);
    registry.register(Box::new(metric.clone())).expect(WELL_NAMED);
    metric
}
