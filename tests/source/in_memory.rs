//! The source of `docs/extending.md`, which lives in memory, loads exactly once through crashes.

use std::process::Command;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU32, Ordering};
use std::{env, io};

use pagelake_ingest::{IngestSettings, Ingester, Observer, Summary};
use pagelake_parse::Envelope;
use pagelake_source::{
    Checkpoint, Input, OpenInput, OpenOptions, ReadControl, Reader, Record, RecordSink, Source, SourceContext,
};
use pagelake_store::Writer;

use crate::harness::{COMMIT_STEPS, Sandbox};

/// An append-only list of HTML pages. It is a source with one input.
#[derive(Clone)]
struct Log(Arc<[String]>);

impl Source for Log {
    fn list(&self) -> io::Result<Vec<Arc<dyn Input>>> {
        Ok(vec![Arc::new(self.clone())])
    }
}

impl Input for Log {
    fn name(&self) -> &str {
        "memory:log"
    }

    fn fingerprint(&self) -> Option<i64> {
        // It must not be 0.
        Some(self.0.len() as i64 + 1)
    }

    fn open(&self, options: &OpenOptions<'_>) -> io::Result<OpenInput> {
        // The position is the number of pages that have been committed.
        let position = options.previous.and_then(|state| state.checkpoint.position.as_ref()?.parse().ok());
        // The ingester may forbid resuming, for `--reparse` or to retry a reject.
        let start = position.filter(|&start| start <= options.max_skipped_records).unwrap_or(0);
        let bytes = self.0.iter().skip(start as usize).map(|page| page.len() as u64).sum();
        let reader = LogReader { log: self.clone(), start: start as usize };
        Ok(OpenInput { skipped_records: start, ..OpenInput::new(reader, Some(bytes)) })
    }
}

struct LogReader {
    log: Log,
    start: usize,
}

impl Reader for LogReader {
    fn read(&mut self, _: &ReadControl<'_>, sink: &mut RecordSink<'_>) -> io::Result<Checkpoint> {
        let pages = &self.log.0;
        for (number, page) in (1..).zip(pages.iter()).skip(self.start) {
            // Records are named `!1`, `!2` and so on. An envelope could give the URL and the time of the capture.
            if sink(&format!("!{number}"), Record::dump(page.as_bytes(), Envelope::default())).is_break() {
                break;
            }
        }
        Ok(Checkpoint {
            fingerprint: self.log.fingerprint().unwrap_or_default(),
            size: pages.iter().map(|page| page.len() as u64).sum(),
            position: Some(pages.len().to_string().into()),
            ..Checkpoint::default()
        })
    }
}

/// Loads a log of so many pages, and returns how many were loaded, duplicates and rejected.
fn load(lake: &std::path::Path, pages: u32, reparse: bool) -> [u64; 3] {
    // The fifth record is bad.
    let page = |number| if number == 5 { String::new() } else { format!("<title>Page {number}</title>") };
    let ingester = Ingester::new(Writer::create(lake, &[]).unwrap(), IngestSettings::default(), "test").unwrap();
    let log = Log((1..=pages).map(page).collect());
    let Summary { loaded, duplicate, rejected, .. } = ingester.ingest(&log, reparse, &()).unwrap();
    [loaded, duplicate, rejected]
}

/// Loads four pages, and then crashes while loading the same log with 30. The crash aborts a process, so it happens in
/// a second run of this test program.
fn crashed(failpoints: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    assert_eq!(load(&sandbox.path("lake"), 4, false), [4, 0, 0]);
    let mut child = Command::new(env::current_exe().unwrap());
    child.args(["--ignored", "--exact", "source::in_memory::load_30_pages_in_a_child"]).current_dir(&sandbox.root);
    let output = child.env("FAILPOINTS", failpoints).env("CHILD_LAKE", "lake").output().unwrap();
    assert_eq!(output.status.code(), None, "no crash at {failpoints}: {output:?}");
    sandbox
}

#[test]
#[ignore = "`crashed` runs it"]
fn load_30_pages_in_a_child() {
    if let Some(lake) = env::var_os("CHILD_LAKE") {
        load(lake.as_ref(), 30, false);
    }
}

#[track_caller]
fn assert_each_page_once(sandbox: &Sandbox) {
    let expected: Vec<_> = (1..=30).filter(|&n| n != 5).map(|n| format!("memory:log!{n},Page {n},added")).collect();
    let query =
        "SELECT source, title, change FROM pages FULL JOIN page_log USING (page_id) ORDER BY length(title), title";
    assert_eq!(sandbox.lines(query), expected);
    assert_eq!(sandbox.lines("SELECT source FROM rejects"), ["memory:log!5"]);
    sandbox.ok(&["verify"]);
}

#[test]
fn its_checkpoint_commits_with_its_rows_at_whatever_step_it_crashes() {
    for step in COMMIT_STEPS {
        let sandbox = crashed(&format!("{step}=return(crash)"));
        // Without the commit it resumes after the fourth page. With it, the reject is tried again, and so all is read.
        let expected = if matches!(step, "commit.rename" | "commit.done") { [0, 29, 1] } else { [25, 0, 1] };
        assert_eq!(load(&sandbox.path("lake"), 30, false), expected, "{step}");
        assert_each_page_once(&sandbox);
    }
}

#[test]
fn pages_that_were_committed_ahead_of_the_checkpoint_are_not_loaded_again() {
    // The pages come so slowly that the first commit has only some of them.
    let sandbox = crashed("input.parse=sleep(1000);commit.done=return(crash)");
    let ahead = sandbox.count("pages") - 4;
    assert!((1..25).contains(&ahead), "{ahead}");
    assert_eq!(load(&sandbox.path("lake"), 30, false), [25 - ahead, ahead, 1]);
    assert_each_page_once(&sandbox);
}

#[test]
fn it_is_not_opened_while_unchanged_unless_reparsed() {
    let lake = &Sandbox::new();
    let counts = [false, false, true].map(|reparse| load(&lake.path("lake"), 4, reparse));
    assert_eq!(counts, [[4, 0, 0], [0, 1, 0], [4, 0, 0]]);
}

/// One input, whose reader gives a page and then waits for a stop. It counts its calls of `after_commit`.
#[derive(Clone, Default)]
struct Stalling(Arc<(AtomicBool, AtomicU32)>);

impl Source for Stalling {
    fn list(&self) -> io::Result<Vec<Arc<dyn Input>>> {
        Ok(vec![Arc::new(self.clone())])
    }

    fn after_commit(&self, _: &dyn SourceContext) -> io::Result<()> {
        self.0.1.fetch_add(1, Ordering::Relaxed);
        Ok(())
    }
}

impl Input for Stalling {
    fn name(&self) -> &str {
        "memory:stalling"
    }

    fn open(&self, _: &OpenOptions<'_>) -> io::Result<OpenInput> {
        Ok(OpenInput::new(self.clone(), Some(100)))
    }
}

impl Reader for Stalling {
    fn read(&mut self, control: &ReadControl<'_>, sink: &mut RecordSink<'_>) -> io::Result<Checkpoint> {
        let _ = sink("!1", Record::dump(b"<title>First</title>", Envelope::default()));
        self.0.0.store(true, Ordering::Relaxed);
        assert!((control.should_stop)());
        Ok(Checkpoint { fingerprint: 1, size: 100, ..Checkpoint::default() })
    }
}

impl Observer for Stalling {
    fn should_stop(&self) -> bool {
        self.0.0.load(Ordering::Relaxed)
    }
}

#[test]
fn a_reader_that_was_told_to_stop_gets_no_checkpoint_and_a_dry_run_acknowledges_nothing() {
    let (sandbox, settings) = (Sandbox::new(), IngestSettings::default);
    let real = Ingester::new(Writer::create(&sandbox.path("lake"), &[]).unwrap(), settings(), "test");
    for (ingester, acknowledged) in [(Ingester::dry_run(None, settings()), 0), (real, 1)] {
        let source = Stalling::default();
        let summary = ingester.unwrap().ingest(&source, false, &source).unwrap();
        assert_eq!((summary.loaded, summary.was_interrupted), (1, true));
        assert_eq!(source.0.1.load(Ordering::Relaxed), acknowledged);
    }
    assert_eq!([sandbox.count("pages"), sandbox.count("_inputs")], [1, 0]);
}

#[test]
fn the_docs_show_this_source() {
    let blocks = include_str!("../../docs/extending.md").split("```rust\n").filter_map(|block| block.split_once("```"));
    let shown = blocks.map(|(code, _)| code).find(|code| code.contains("impl Source")).unwrap();
    assert!(include_str!("in_memory.rs").contains(shown));
}
