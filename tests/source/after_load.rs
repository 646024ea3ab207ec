//! Keeping an inbox tidy: `after_load`, and what becomes of the rows of files that are gone.

use std::ffi::OsStr;
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::symlink;
use std::path::Path;

use serde_json::json;

use crate::harness::packing::{json_line, record, tar, warc_page};
use crate::harness::{Daemon, Pull, Sandbox, eventually};

const DELETE: &str = "[ingest]\nafter_load = 'delete'\nafter_load_seconds = 0";

fn moving_to(archive: &Path) -> String {
    format!("[ingest]\nafter_load = 'move'\nafter_load_seconds = 0\narchive = {archive:?}")
}

#[test]
fn only_files_that_the_lake_has_whole_are_deleted() {
    let (sandbox, cut) = (Sandbox::new(), |number| Pull::new(number).text()[..900].to_owned());
    sandbox.write("inbox/stays-forgotten", Pull::new(9).text());
    sandbox.write("inbox/stays-cut", cut(2));
    sandbox.ok(&["ingest"]);
    sandbox.ok(&["forget", "--where", "is_complete"]);

    sandbox.write("config.toml", DELETE);
    sandbox.write_pulls([1]);
    sandbox.write("inbox/copy", Pull::new(1).text());
    sandbox.write("inbox/lines.jsonl", json_line(1) + &json_line(2));
    if cfg!(target_os = "linux") {
        sandbox.write(Path::new(OsStr::from_bytes(b"inbox/caf\xe9")), Pull::new(6).text());
    }
    sandbox.write("inbox/stays-bad", "hello");
    sandbox.write("inbox/stays-bad-line.jsonl", json_line(3) + "{oops\n" + &json_line(4));
    for (name, member) in
        [("known-cut", cut(2)), ("new-cut", cut(3)), ("twice-cut", cut(3)), ("forgotten", Pull::new(9).text())]
    {
        let members = [("a.json", json_line(name).into_bytes()), ("b.txt", member.into_bytes())];
        sandbox.write(format!("inbox/stays-{name}.tar"), tar(&members));
    }
    sandbox.write("inbox/stays-picture.png", b"\x89PNG\r\n\x1a\n\0\0");
    sandbox.write("inbox/stays-saved.html", "<html><title>Saved</title></html>");
    sandbox.write("inbox/stays-saved_files/frame.html", "<html><title>Frame</title></html>");
    sandbox.write("elsewhere/page", Pull::new(4).text());
    symlink("../elsewhere", sandbox.path("inbox/stays-linked")).unwrap();
    symlink("../elsewhere/page", sandbox.path("inbox/stays-link")).unwrap();
    sandbox.write("named", Pull::new(5).text());

    let before = sandbox.names_in("inbox/stays-linked");
    sandbox.run(&["ingest", "--dry-run"]).exits(3);
    sandbox.run_with(&["ingest", "inbox", "named"], &[("PAGELAKE_INGEST_AFTER_LOAD_SECONDS", "600")]).exits(3);
    let (content, count) = (sandbox.content(), fs::read_dir(sandbox.path("inbox")).unwrap().count());
    let deleted = if cfg!(target_os = "linux") { 4 } else { 3 };
    assert!(sandbox.run(&["ingest", "inbox", "named"]).exits(3).err.contains(&format!("deleted {deleted} files")));
    let left = sandbox.names_in("inbox");
    assert!(left.len() == count - deleted && left.iter().all(|name| name.starts_with("stays-")), "{left:?}");
    assert!(sandbox.path("named").exists() && sandbox.names_in("elsewhere") == before);
    assert_eq!(sandbox.content(), content);
    sandbox.assert_clean();
}

#[cfg(target_os = "linux")]
#[test]
fn a_file_stays_while_its_writer_has_it_open_and_while_the_lake_is_damaged() {
    let sandbox = Sandbox::new();
    sandbox.write("config.toml", DELETE);
    sandbox.write("inbox/a.jsonl", json_line(1) + &json_line(2));
    let writer = fs::File::options().append(true).open(sandbox.path("inbox/a.jsonl")).unwrap();
    sandbox.ok(&["ingest"]);
    drop(writer);
    // Its size stays the same, so only its checksum tells.
    let mut bytes = fs::read(sandbox.path(sandbox.file_of("links"))).unwrap();
    bytes[10] ^= 1;
    sandbox.write(sandbox.file_of("links"), bytes);
    sandbox.ok(&["ingest"]);
    assert_eq!(sandbox.names_in("inbox"), ["a.jsonl"]);
    sandbox.ok(&["repair"]);
    eventually(true, || sandbox.ok(&["ingest"]).err.contains("deleted 1 file"));
    assert_eq!(sandbox.count("pages"), 2);
}

#[test]
fn nothing_in_the_archive_is_overwritten_and_no_crash_loses_a_file() {
    // On Linux this is another file system, to which files are copied.
    let far =
        tempfile::tempdir_in(if cfg!(target_os = "linux") { "/dev/shm".into() } else { std::env::temp_dir() }).unwrap();
    for archive in [Path::new("archive"), far.path()] {
        let sandbox = Sandbox::new();
        sandbox.write("config.toml", moving_to(archive));
        let steps = [None, Some("after_load.hidden"), Some("after_load.archived"), Some("after_load.removed"), None];
        for (number, step) in (1..).zip(steps) {
            sandbox.write("inbox/day/page.txt", Pull::new(number).text());
            step.into_iter().for_each(|step| sandbox.crash(&["ingest"], step, 0));
            // The first gives a hidden file its name back, and the second finds it.
            (0..2).for_each(|_| drop(sandbox.ok(&["ingest"])));
            assert_eq!((sandbox.names_in("inbox/day").len(), sandbox.count("pages")), (0, number.into()), "{step:?}");
        }
        assert_eq!(fs::read_to_string(sandbox.path(archive).join("day/page.txt")).unwrap(), Pull::new(1).text());
        let again = Sandbox::new();
        again.ok(&["ingest", sandbox.path(archive).to_str().unwrap()]);
        assert_eq!((again.content(), sandbox.count("_inputs")), (sandbox.content(), 0));
    }
}

#[test]
fn an_archive_that_would_be_read_again_is_refused() {
    let sandbox = Sandbox::new();
    for (archive, cause) in [("", "is empty"), ("inbox/done", "is inside"), ("lake/done", "is inside")] {
        sandbox.write("config.toml", moving_to(Path::new(archive)));
        for command in ["ingest", "watch"] {
            assert!(sandbox.run(&[command]).exits(2).err.contains(cause));
        }
    }
}

#[test]
fn the_daemon_empties_several_inboxes() {
    let sandbox = Sandbox::new();
    sandbox.write("config.toml", format!("inbox = ['inbox', 'other']\n{DELETE}"));
    let daemon = Daemon::start(&sandbox, &[], &[]);
    sandbox.write_pulls(1..=3);
    sandbox.write("other/a", Pull::new(4).text());
    eventually((4.0, 0), || (daemon.metric("removed_files_total"), sandbox.count("_inputs")));
    assert_eq!((sandbox.count("pages"), sandbox.names_in("inbox").len() + sandbox.names_in("other").len()), (4, 0));
}

#[test]
fn the_rows_of_a_file_leave_with_it_unless_its_whole_inbox_is_missing() {
    let sandbox = Sandbox::new();
    sandbox.write("config.toml", "inbox = ['inbox', 'other']\n[watch]\nrescan_seconds = 1");
    sandbox.write_pulls([1]);
    ["inbox/a", "inbox/deep/b", "inbox/c", "other/d"].iter().for_each(|name| sandbox.write(name, "hello"));
    sandbox.run(&["ingest"]).exits(3);
    let rejects = || sandbox.lines("SELECT source FROM rejects ORDER BY 1");

    sandbox.rename("other", "unmounted");
    fs::remove_dir_all(sandbox.path("inbox/deep")).unwrap();
    sandbox.run(&["ingest", "--exclude", "a"]).exits(3);
    assert_eq!(rejects(), ["./inbox/a", "./inbox/c", "./other/d"]);

    let _daemon = Daemon::start(&sandbox, &[], &[]);
    ["inbox/a", "inbox/1.txt"].iter().for_each(|name| sandbox.remove(name));
    eventually(2, || sandbox.count("_inputs"));
    assert_eq!((rejects(), sandbox.count("pages")), (vec!["./inbox/c".to_owned(), "./other/d".to_owned()], 1));
}

#[test]
fn files_that_no_scan_would_bring_stay() {
    let sandbox = Sandbox::new();
    sandbox.write("config.toml", DELETE);
    sandbox.write("inbox/.kept/page", Pull::new(1).text());
    sandbox.write("inbox/named", Pull::new(2).text());
    sandbox.ok(&["ingest", "inbox", "inbox/named", "inbox/.kept/page"]);
    assert!(sandbox.path("inbox/named").exists());
    sandbox.ok(&["ingest"]);
    assert!(sandbox.path("inbox/.kept/page").exists() && !sandbox.path("inbox/named").exists());
}

#[test]
fn scans_do_not_undo_a_slow_removal() {
    let sandbox = Sandbox::new();
    sandbox.write("config.toml", DELETE.to_owned() + "\n[watch]\npoll_ms = 50");
    sandbox.write_pulls([1]);
    let daemon = Daemon::start(&sandbox, &["--poll"], &[("FAILPOINTS", "after_load.hidden=sleep(1000)")]);
    eventually(1.0, || daemon.metric("removed_files_total"));
    assert_eq!((sandbox.names_in("inbox").len(), sandbox.count("pages")), (0, 1));
}

#[test]
fn a_file_stays_if_it_has_the_only_copy_of_a_reply_to_a_form() {
    let sandbox = Sandbox::new();
    for (name, method) in [("goes", "GET"), ("stays", "POST")] {
        let (url, html) = (format!("https://example.com/{name}"), "<title>Results</title></html>");
        let entry = |method, url: &str| {
            let response = json!({"status": 200, "content": {"mimeType": "text/html", "text": html}});
            json!({"request": {"method": method, "url": url}, "response": response})
        };
        let entries = [entry("GET", "https://example.com/"), entry(method, &url)];
        sandbox.write(format!("inbox/{name}.har"), json!({"log": {"entries": entries}}).to_string());
        let item = json!({"url": url, "method": method, "body": html});
        sandbox.write(format!("inbox/{name}.jsonl"), format!("{}{item}\n", json_line(1)));
        let request = record("request", name, format!("{method} /{name} HTTP/1.1\r\n\r\n").as_bytes());
        sandbox.write(format!("inbox/{name}.warc"), [warc_page("first"), request, warc_page(name)].concat());
    }
    sandbox.write("config.toml", DELETE);
    sandbox.ok(&["ingest"]);
    assert_eq!(sandbox.names_in("inbox"), ["stays.har", "stays.jsonl", "stays.warc"]);
}
