//! The daemon, in the cases where other tools lost files, counted them twice or never rested.

use std::fs::{self, File};
use std::io::Write;
use std::os::unix::fs::symlink;
use std::thread::sleep;
use std::time::Duration;

use rustix::process::Signal;

use crate::harness::{Daemon, NO_GRACE, Pull, Sandbox, TABLES, eventually, size};

/// Scans so far apart that only an event can explain a load.
const NO_RESCAN: (&str, &str) = ("PAGELAKE_WATCH_RESCAN_SECONDS", "100000");
const QUICK_SETTLE: (&str, &str) = ("PAGELAKE_WATCH_SETTLE_MS", "50");

#[test]
fn it_loads_what_is_there_and_what_arrives_and_stops_cleanly() {
    for signal in [Signal::INT, Signal::TERM] {
        let sandbox = Sandbox::new();
        sandbox.write_pulls([1]);
        let daemon = Daemon::start(&sandbox, &["--log-format", "json"], &[NO_RESCAN]);
        sandbox.write_pulls([2]);
        sandbox.write("inbox/3.part", Pull::new(3).text());
        sandbox.rename("inbox/3.part", "inbox/3.txt");
        sandbox.write("inbox/bad", "hello");
        eventually(vec!["3".to_owned()], || sandbox.lines("SELECT count(*) FROM pull_requests"));
        eventually(1.0, || daemon.metric("files_total{outcome=\"rejected\"}"));
        assert_eq!(
            (daemon.metric("files_total{outcome=\"loaded\"}"), daemon.metric("table_rows{table=\"pages\"}")),
            (3.0, 3.0)
        );
        eventually(true, || daemon.metric("arrival_to_commit_seconds_count") >= 4.0);
        assert_eq!(daemon.get("/healthz"), (200, "ok\n".to_owned()));
        assert!(sandbox.ok(&["status"]).out.contains(&format!("running, process {}", daemon.pid())));
        let logged: Vec<serde_json::Value> =
            daemon.log().lines().map(|line| serde_json::from_str(line).unwrap()).collect();
        assert!(logged.iter().any(|line| line["message"] == "rejected" && line["code"] == "unknown_format"));
        assert_eq!(daemon.stop(signal), Some(0));
        assert!(sandbox.ok(&["status"]).out.contains("not running"));
        assert_eq!(sandbox.names_in("lake/.staging"), [""; 0]);
    }
}

#[test]
fn a_second_ingester_fails_and_names_the_first() {
    let sandbox = Sandbox::new();
    let daemon = Daemon::start(&sandbox, &[], &[]);
    for command in ["ingest", "watch"] {
        assert!(sandbox.run(&[command]).exits(1).err.contains(&format!("`pagelake watch`, process {}", daemon.pid())));
    }
}

#[test]
fn a_write_that_pauses_past_the_settle_time_ends_as_one_page() {
    let sandbox = Sandbox::new();
    let _daemon = Daemon::start(&sandbox, &[], &[NO_RESCAN, QUICK_SETTLE]);
    let (text, mut file) = (Pull::new(1).text(), File::create(sandbox.path("inbox/slow")).unwrap());
    eventually(1, || sandbox.count("rejects"));
    file.write_all(&text.as_bytes()[..900]).unwrap();
    eventually(1, || sandbox.count("pages"));
    file.write_all(&text.as_bytes()[900..]).unwrap();
    eventually(vec!["true".to_owned()], || sandbox.lines("SELECT is_complete FROM pages"));
    assert_eq!(sandbox.count("rejects"), 0);
}

#[test]
fn files_in_folders_made_at_the_same_instant_all_load() {
    let sandbox = Sandbox::new();
    let _daemon = Daemon::start(&sandbox, &[], &[NO_RESCAN]);
    (1..=200).for_each(|number| sandbox.write(format!("inbox/a{number}/b/c/dump"), Pull::new(number).text()));
    eventually(200, || sandbox.count("pull_requests"));
    sandbox.rename("inbox/a1", "inbox/moved");
    sandbox.write("inbox/moved/b/c/later", Pull::new(201).text());
    eventually(201, || sandbox.count("pull_requests"));
    sandbox.write("inbox/moved/b/c/last", Pull::new(202).text());
    eventually(202, || sandbox.count("pull_requests"));
}

#[cfg(target_os = "linux")]
#[test]
fn an_overflow_of_events_is_counted_and_loses_nothing() {
    let sandbox = Sandbox::new();
    let daemon = Daemon::start(&sandbox, &[], &[NO_RESCAN]);
    daemon.signal(Signal::STOP);
    let queue: u32 = fs::read_to_string("/proc/sys/fs/inotify/max_queued_events").unwrap().trim().parse().unwrap();
    (0..queue).for_each(|at| sandbox.write(format!("inbox/.noise{}", at % 2), ""));
    let count = size(300, 20_000);
    sandbox.write_pulls(1..=count);
    daemon.signal(Signal::CONT);
    eventually(u64::from(count), || sandbox.count("pages"));
    assert!(daemon.metric("watch_overflows_total") >= 1.0);
}

#[cfg(target_os = "linux")]
#[test]
fn an_idle_daemon_reads_nothing() {
    let sandbox = Sandbox::new();
    let daemon = Daemon::start(&sandbox, &[], &[NO_GRACE, ("PAGELAKE_WATCH_RESCAN_SECONDS", "1")]);
    sandbox.write_pulls([1]);
    eventually((1, 1), || (sandbox.count("pages"), sandbox.names_in("lake/.versions").len()));
    // Two scans pass, and read less than the one file or a manifest is long.
    eventually(true, || {
        let before = daemon.bytes_read();
        sleep(Duration::from_millis(2500));
        daemon.bytes_read() - before < 200
    });
    assert_eq!(daemon.metric("files_total{outcome=\"duplicate\"}"), 0.0);
}

#[test]
fn a_file_that_appears_with_no_event_is_found_by_a_scan() {
    for (flags, variable) in [(&["--poll"][..], NO_RESCAN), (&[], ("PAGELAKE_WATCH_RESCAN_SECONDS", "1"))] {
        let sandbox = Sandbox::new();
        symlink("../mount/dump", sandbox.path("inbox/link")).unwrap();
        let daemon = Daemon::start(&sandbox, flags, &[variable]);
        sandbox.write("mount/dump", Pull::new(1).text());
        eventually(1, || sandbox.count("pages"));
        assert_eq!(daemon.metric("polling"), flags.len() as f64);
    }
}

#[test]
fn the_inbox_may_be_removed_and_made_again() {
    let sandbox = Sandbox::new();
    let _daemon = Daemon::start(&sandbox, &[], &[NO_RESCAN]);
    for round in 0..3 {
        if round == 1 {
            sandbox.rename("inbox", "old")
        } else {
            fs::remove_dir_all(sandbox.path("inbox")).unwrap()
        }
        sleep(Duration::from_millis(300 * round));
        for number in [2 * round + 1, 2 * round + 2] {
            sandbox.write_pulls([number as u32]);
            eventually(number, || sandbox.count("pages"));
        }
    }
}

#[test]
fn dumps_that_share_their_first_lines_are_each_a_page_and_a_rename_adds_none() {
    let sandbox = Sandbox::new();
    let start = "| og:type | website |\n".repeat(500);
    (0..5).for_each(|at| sandbox.write(format!("inbox/{at}"), format!("{start}| Link | https://example.com/{at} |")));
    let daemon = Daemon::start(&sandbox, &[], &[]);
    eventually(5, || sandbox.count("pages"));
    daemon.stop(Signal::TERM);
    sandbox.rename("inbox/0", "inbox/renamed");
    let daemon = Daemon::start(&sandbox, &[], &[]);
    eventually(1.0, || daemon.metric("files_total{outcome=\"duplicate\"}"));
    assert_eq!(sandbox.count("pages"), 5);
}

#[test]
fn a_trickle_leaves_a_bounded_number_of_files_and_versions() {
    let sandbox = Sandbox::new();
    let daemon = Daemon::start(&sandbox, &[], &[NO_GRACE]);
    let (count, at_once) = size((50, 1), (5000, 2));
    for last in (at_once..=count).step_by(at_once as usize) {
        sandbox.write_pulls(last + 1 - at_once..=last);
        eventually(u64::from(last), || sandbox.count("pages"));
    }
    // What a restart reads is these files and one manifest, however many commits there were.
    let files = |table: &str| sandbox.names_in(&format!("lake/current/{table}")).len();
    eventually(true, || TABLES.into_iter().chain(["_inputs"]).all(|table| files(table) <= 36));
    eventually(1, || sandbox.names_in("lake/.versions").len());
    assert!(daemon.metric("compactions_total") >= 1.0);
    daemon.stop(Signal::KILL);
    assert_eq!(
        sandbox.ok(&["ingest"]).summary().replace(',', ""),
        format!("0 loaded {count} duplicate 0 skipped 0 rejected")
    );
    sandbox.assert_clean();
}

#[test]
fn a_passing_read_error_is_retried() {
    let sandbox = Sandbox::new();
    let daemon = Daemon::start(&sandbox, &[], &[NO_RESCAN, ("FAILPOINTS", "input.open=3*return(fail)")]);
    sandbox.write_pulls([1]);
    eventually((1, 0), || (sandbox.count("pages"), sandbox.count("rejects")));
    assert_eq!(daemon.log().matches("unreadable").count(), 3);
}

#[test]
fn a_full_disk_at_any_step_pauses_and_loses_nothing() {
    for step in ["stage.create", "stage.finish", "commit.link", "commit.sync", "commit.rename"] {
        let sandbox = Sandbox::new();
        sandbox.ok(&["ingest"]);
        let daemon = Daemon::start(&sandbox, &[], &[NO_RESCAN, ("FAILPOINTS", &format!("{step}=3*return(full)"))]);
        sandbox.write_pulls(1..=40);
        eventually(true, || daemon.log().contains("the disk is full"));
        eventually((40, 200), || (sandbox.count("pull_requests"), daemon.get("/healthz").0));
        eventually(true, || daemon.log().contains("resumed"));
        daemon.stop(Signal::TERM);
        sandbox.assert_clean();
    }
    let sandbox = Sandbox::new();
    sandbox.ok(&["ingest"]);
    let daemon = Daemon::start(&sandbox, &[], &[("FAILPOINTS", "stage.create=return(full)")]);
    sandbox.write_pulls([1]);
    eventually(503, || daemon.get("/healthz").0);
    assert_eq!(daemon.stop(Signal::TERM), Some(0));
}
