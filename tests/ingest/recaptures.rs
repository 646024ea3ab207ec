//! Recaptures that wait for the rewrite budget are as safe as any other page.

use rustix::process::Signal;

use crate::harness::{Daemon, NO_GRACE, Pull, Sandbox, eventually};

/// Sends half of a recapture, and waits until a new page has overtaken it. Returns the other half.
fn leave_one_waiting(sandbox: &Sandbox) -> String {
    let text = Pull::new(2).capture(1).text();
    sandbox.write("inbox/waiting", &text[..900]);
    sandbox.write_pulls([4]);
    eventually(4, || sandbox.count("pull_requests"));
    assert_eq!(sandbox.count("pages"), 4);
    text[900..].to_owned()
}

fn assert_equals_a_clean_load(sandbox: &Sandbox) {
    let clean = Sandbox::new();
    clean.ok(&["ingest", sandbox.path("inbox").to_str().unwrap()]);
    assert!(sandbox.content() == clean.content());
    sandbox.assert_clean();
}

fn start(failpoints: &str) -> (Sandbox, Daemon) {
    let sandbox = Sandbox::new();
    sandbox.write_pulls(1..=3);
    sandbox.ok(&["ingest"]);
    let daemon = Daemon::start(
        &sandbox,
        &[],
        &[NO_GRACE, ("PAGELAKE_WATCH_RESCAN_SECONDS", "100000"), ("FAILPOINTS", failpoints)],
    );
    (sandbox, daemon)
}

#[test]
fn a_waiting_file_can_grow_be_renamed_and_be_copied() {
    let (sandbox, daemon) = start("rewrites.due=30*return");
    let rest = leave_one_waiting(&sandbox);
    sandbox.rename("inbox/waiting", "inbox/renamed");
    sandbox.append("inbox/renamed", rest);
    std::fs::copy(sandbox.path("inbox/renamed"), sandbox.path("inbox/copy")).unwrap();
    let is_whole = "SELECT count(*) FROM pages WHERE is_complete AND source ~ 'renamed|copy'";
    eventually(true, || sandbox.lines(is_whole) == ["1"] && daemon.metric("backlog_files") == 0.0);
    daemon.stop(Signal::TERM);
    assert_equals_a_clean_load(&sandbox);
}

#[test]
fn a_half_written_recapture_is_withdrawn_even_if_its_batch_is_committed_first() {
    let (sandbox, text) = (Sandbox::new(), Pull::new(1).capture(1).text());
    sandbox.write_pulls(1..=2);
    sandbox.ok(&["ingest"]);
    sandbox.write("inbox/a", &text[..900]);
    // These fill the batch of recaptures, which is then committed while the worker waits at a later file.
    for capture in 1..2048 {
        sandbox.write(format!("inbox/b{capture}"), &Pull::new(2).capture(capture).text()[..900]);
    }
    sandbox.write("inbox/c", "| About | https://example.com/ |");
    let slow = [("PAGELAKE_INGEST_THREADS", "1"), ("FAILPOINTS", "input.open=2048*off->1*sleep(1500)->off")];
    sandbox.run_with(&["ingest"], &slow).exits(0);
    sandbox.append("inbox/a", &text[900..]);
    sandbox.ok(&["ingest"]);
    assert_eq!(sandbox.lines("SELECT is_complete FROM pages WHERE source LIKE '%/a'"), ["true"]);
}

#[test]
fn a_stop_commits_what_is_waiting() {
    let (sandbox, daemon) = start("rewrites.due=return");
    leave_one_waiting(&sandbox);
    eventually(1.0, || daemon.metric("backlog_files"));
    daemon.stop(Signal::TERM);
    assert_equals_a_clean_load(&sandbox);
}

#[test]
fn a_stream_loses_nothing_to_failed_commits() {
    let (sandbox, daemon) = start("commit.sync=9*off->1*return(full)->5*off->2*return(full)");
    for capture in 1..=120 {
        sandbox.write(format!("inbox/again{capture}"), Pull::new(capture % 3 + 1).capture(capture).text());
        sandbox.write_pulls((capture % 2 == 0).then_some(100 + capture));
        std::thread::sleep(std::time::Duration::from_millis(40));
    }
    eventually(183, || sandbox.count("pages"));
    daemon.stop(Signal::TERM);
    assert_equals_a_clean_load(&sandbox);
}
