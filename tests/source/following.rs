//! Files of records that grow, and pipes: each reading goes on where the last one stopped.

use std::fs::File;
use std::io::Write;
use std::process::{Command, Stdio};
use std::time::Duration;

use fastrand::Rng;
use flate2::Compression;
use flate2::write::GzEncoder;
use rustix::process::{Pid, Signal, kill_process};

use crate::harness::packing::{gzip, json_line, response, warc_page};
use crate::harness::{Daemon, NO_GRACE, Sandbox, eventually, size};

const NAMES: [&str; 4] = ["a.jsonl", "a.jsonl.gz", "a.warc", "a.warc.gz"];

/// One record of a file with this name. Every fifth of a WARC holds what looks like another record and member.
fn record(name: &str, number: usize) -> Vec<u8> {
    let plain = match (name.contains(".warc"), number % 5) {
        (false, _) => json_line(number).into_bytes(),
        (true, 4) => {
            let (path, body) = (number.to_string(), gzip("<title>WARC/1.1</title>"));
            response(&path, 200, "Content-Type: text/html\r\nX-Format: WARC/1.1\r\nContent-Encoding: gzip", &body)
        }
        (true, _) => warc_page(&number.to_string()),
    };
    if !name.ends_with(".gz") {
        return plain;
    }
    let mut member = GzEncoder::new(Vec::new(), Compression::new(if number % 5 == 4 { 0 } else { 6 }));
    member.write_all(&plain).unwrap();
    member.finish().unwrap()
}

fn records(name: &str, numbers: std::ops::Range<usize>) -> Vec<u8> {
    numbers.flat_map(|number| record(name, number)).collect()
}

const PAGES: &str = "SELECT page_id, regexp_replace(source, '.*/', '') FROM pages ORDER BY 1";
const REJECTS: &str = "SELECT regexp_replace(source, '.*/', ''), code, line FROM rejects ORDER BY 1";

#[track_caller]
fn assert_equals_clean_load(sandbox: &Sandbox) {
    let clean = Sandbox::new();
    clean.run(&["ingest", sandbox.path("inbox").to_str().unwrap()]);
    assert_eq!((sandbox.lines(PAGES), sandbox.lines(REJECTS)), (clean.lines(PAGES), clean.lines(REJECTS)));
    assert!(sandbox.content() == clean.content());
    sandbox.assert_clean();
}

#[test]
fn a_file_that_is_loaded_at_any_lengths_ends_as_one_that_is_loaded_once() {
    let (sandbox, mut rng) = (Sandbox::new(), Rng::with_seed(5));
    // Each file has pages of its own, and a bad record among them.
    let whole = |at: usize| {
        let (name, first) = (NAMES[at % NAMES.len()], at * 20);
        let bad = if name.ends_with(".gz") { gzip("{\"url\": [\n") } else { b"{\"url\": [\n".to_vec() };
        (
            format!("inbox/{at}{name}"),
            [records(name, first..first + 6), bad, records(name, first + 6..first + 10)].concat(),
        )
    };
    let mut files: Vec<_> = (0..size(80, 2000)).map(whole).collect();
    while !files.is_empty() {
        for (name, rest) in &mut files {
            let length = rng.usize(1..=rest.len().max(500) / 2).min(rest.len());
            sandbox.append(name, rest.drain(..length));
        }
        files.retain(|(_, rest)| !rest.is_empty());
        sandbox.run(&["ingest"]);
    }
    assert_equals_clean_load(&sandbox);
}

#[cfg(target_os = "linux")]
#[test]
fn the_daemon_reads_only_what_is_appended_and_rejects_no_unfinished_record() {
    for name in NAMES {
        let (sandbox, path) = (Sandbox::new(), format!("inbox/{name}"));
        // Records that are long and give few rows.
        let mut rng = Rng::with_seed(1);
        let noise: String = std::iter::repeat_with(|| rng.alphanumeric()).take(1 << 20).collect();
        let filler = match name.contains(".warc") {
            true => response("filler", 404, "Content-Type: text/html", noise.as_bytes()),
            false => format!("{{\"url\": \"https://example.com\", \"links\": [], \"x\": \"{noise}\"}}\n").into_bytes(),
        };
        let filler = if name.ends_with(".gz") { gzip(filler) } else { filler };
        sandbox.write(&path, [records(name, 0..2), filler.repeat(8)].concat());
        sandbox.ok(&["ingest"]);
        let (mut pages, mut rest) = (sandbox.count("pages"), Vec::new());
        for restart in 0..2 {
            let daemon = Daemon::start(&sandbox, if restart == 0 { &[] } else { &["--poll"] }, &[]);
            for number in (2 + restart * 10..).step_by(2).take(5) {
                // The end of one record, a whole one, and most of the next.
                pages += 1 + u64::from(!rest.is_empty());
                rest.extend(records(name, number..number + 2));
                sandbox.append(&path, rest.drain(..rest.len() - 30));
                eventually(true, || sandbox.count("pages") >= pages);
            }
            assert!(daemon.bytes_read() < 3 << 20, "{name}: {}", daemon.bytes_read());
            assert!(!daemon.log().contains("code="), "{}", daemon.log());
        }
        sandbox.append(&path, rest);
        sandbox.ok(&["ingest"]);
        assert_eq!(sandbox.count("rejects"), 0);
    }
}

#[test]
fn a_record_that_stays_unfinished_is_a_reject_in_the_end() {
    let sandbox = Sandbox::new();
    let _daemon = Daemon::start(&sandbox, &[], &[("PAGELAKE_WATCH_SETTLE_MS", "50")]);
    for name in NAMES {
        let whole = records(name, 0..3);
        sandbox.write("draft", &whole[..whole.len() - 40]);
        sandbox.rename("draft", &format!("inbox/{name}"));
    }
    eventually(vec!["truncated".to_owned(); 4], || sandbox.lines("SELECT code FROM rejects"));
}

#[cfg(target_os = "linux")]
#[test]
fn ingest_leaves_the_unfinished_record_of_a_file_that_is_open_for_writing() {
    let sandbox = Sandbox::new();
    let mut file = File::create(sandbox.path("inbox/a.jsonl")).unwrap();
    write!(file, "{}{}", json_line(1), &json_line(2)[..20]).unwrap();
    assert!(sandbox.ok(&["ingest"]).err.contains("still being written"));
    drop(file);
    eventually(Some(3), || sandbox.run(&["ingest"]).status);
    assert_eq!(sandbox.count("pages"), 1);
}

#[test]
fn a_file_that_is_rewritten_or_replaced_is_read_from_its_start() {
    for name in NAMES {
        let (sandbox, path) = (Sandbox::new(), format!("inbox/{name}"));
        let with_middle = |middle, end| [records(name, 10..12), record(name, middle), records(name, 13..end)].concat();
        // The same size, longer, shorter, and another file with the same start.
        for (step, content) in [(12, 15), (22, 15), (32, 16), (42, 14), (42, 17)].into_iter().enumerate() {
            if step == 4 {
                sandbox.remove(&path);
            }
            sandbox.write(&path, with_middle(content.0, content.1));
            sandbox.ok(&["ingest"]);
            assert_eq!(sandbox.count("pages"), [5, 6, 8, 9, 10][step], "{name}, step {step}");
        }
    }
}

/// Over 1 MB of records, then ten with a price each, then over 1 MB more and `extra` short ones. Prices have one length.
fn priced(name: &str, price: u32, extra: usize) -> Vec<u8> {
    let page = |path: String, html: String| {
        let plain = match name.contains(".warc") {
            true => response(&path, 200, "Content-Type: text/html", html.as_bytes()),
            false => format!("{{\"url\": \"https://example.com/{path}\", \"html\": \"{html}\"}}\n").into_bytes(),
        };
        if !name.ends_with(".gz") {
            return plain;
        }
        let mut member = GzEncoder::new(Vec::new(), Compression::none());
        member.write_all(&plain).unwrap();
        member.finish().unwrap()
    };
    let filler =
        |side, words: usize| page(format!("{name}/{side}"), format!("<html><!--{}--></html>", "filler ".repeat(words)));
    let prices = (0..10).flat_map(|item| page(format!("{name}/{item}"), format!("<title>{price}</title></html>")));
    [filler("first", 150_000), prices.collect(), filler("last", 170_000), records(name, 0..extra)].concat()
}

/// Writes over a file without emptying it first, so that no watcher sees it shorter.
fn overwrite(sandbox: &Sandbox, path: &str, content: &[u8]) {
    File::options().write(true).open(sandbox.path(path)).unwrap().write_all(content).unwrap();
}

const NEW_PRICES: &str = "SELECT count(*) FROM pages WHERE title = '29'";
const DELETING: [(&str, &str); 2] =
    [("PAGELAKE_INGEST_AFTER_LOAD", "delete"), ("PAGELAKE_INGEST_AFTER_LOAD_SECONDS", "0")];

#[test]
fn ingest_finds_an_edit_in_the_middle_of_a_large_file_that_also_grew() {
    let sandbox = Sandbox::new();
    NAMES.iter().for_each(|name| sandbox.write(format!("inbox/{name}"), priced(name, 19, 0)));
    sandbox.ok(&["ingest"]);
    NAMES.iter().for_each(|name| sandbox.write(format!("inbox/{name}"), priced(name, 19, 1)));
    assert!(sandbox.ok(&["ingest"]).summary().starts_with("2 loaded, 2 duplicate"), "it only reads what was appended");
    NAMES.iter().for_each(|name| overwrite(&sandbox, &format!("inbox/{name}"), &priced(name, 29, 2)));
    sandbox.run_with(&["ingest"], &DELETING).exits(0);
    assert_eq!((sandbox.lines(NEW_PRICES), sandbox.names_in("inbox")), (vec!["40".to_owned()], vec![]));
}

#[test]
fn the_daemon_finds_such_an_edit_once_the_writer_is_done_and_deletes_nothing_before() {
    let sandbox = Sandbox::new();
    NAMES.iter().for_each(|name| sandbox.write(format!("inbox/{name}"), priced(name, 19, 0)));
    sandbox.ok(&["ingest"]);
    NAMES.iter().for_each(|name| overwrite(&sandbox, &format!("inbox/{name}"), &priced(name, 29, 1)));
    let _daemon = Daemon::start(&sandbox, &[], &DELETING);
    eventually(Vec::<String>::new(), || sandbox.names_in("inbox"));
    assert_eq!(sandbox.lines(NEW_PRICES), ["40"]);
}

#[test]
fn kills_while_files_grow_end_as_one_clean_load() {
    let (sandbox, mut rng, kills) = (Sandbox::new(), Rng::with_seed(9), size(12, 100));
    let mut rests: Vec<_> = (0..4).map(|at| records(NAMES[at], at * 10_000..at * 10_000 + 20 * kills)).collect();
    for _ in 0..kills {
        let mut daemon = sandbox.command(&["watch"]).envs([NO_GRACE]).stderr(Stdio::null()).spawn().unwrap();
        for _ in 0..rng.u8(1..20) {
            for (name, rest) in NAMES.iter().zip(&mut rests) {
                sandbox.append(&format!("inbox/{name}"), rest.drain(..rng.usize(..400).min(rest.len())));
            }
            std::thread::sleep(Duration::from_millis(rng.u64(..80)));
        }
        daemon.kill().unwrap();
        daemon.wait().unwrap();
    }
    assert!(sandbox.count("pages") > 0);
    NAMES.iter().zip(rests).for_each(|(name, rest)| sandbox.append(&format!("inbox/{name}"), rest));
    sandbox.ok(&["ingest"]);
    assert_equals_clean_load(&sandbox);
}

#[test]
fn a_pipe_that_is_stopped_keeps_its_rejects() {
    let sandbox = Sandbox::new();
    let mut command = sandbox.command(&["ingest", "-"]);
    let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    let mut pipe = child.stdin.take().unwrap();
    pipe.write_all((json_line(1) + "{oops\n" + &json_line(2) + &json_line(3)).as_bytes()).unwrap();
    eventually(3, || sandbox.count("pages"));
    kill_process(Pid::from_child(&child), Signal::INT).unwrap();
    sandbox.finish(child.wait_with_output().unwrap()).exits(3);
    assert_eq!(sandbox.count("rejects"), 1);
}

#[test]
fn a_pipe_commits_when_it_goes_quiet_and_on_ctrl_c() {
    for name in NAMES {
        let sandbox = Sandbox::new();
        let mut command = sandbox.command(&["ingest", "-"]);
        let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        let mut pipe = child.stdin.take().unwrap();
        for number in 0..2 {
            pipe.write_all(&record(name, number)).unwrap();
            eventually(number as u64 + 1, || sandbox.count("pages"));
        }
        pipe.write_all(&[records(name, 2..50), record(name, 50)[..15].to_vec()].concat()).unwrap();
        eventually(0, || rustix::io::ioctl_fionread(&pipe).unwrap());
        kill_process(Pid::from_child(&child), Signal::INT).unwrap();
        let ran = sandbox.finish(child.wait_with_output().unwrap()).exits(0);
        assert_eq!(ran.summary(), "50 loaded, 0 duplicate, 0 skipped, 0 rejected", "{name}");
    }
}

#[test]
fn a_pipe_that_goes_quiet_inside_an_early_record_commits_those_before_it() {
    for name in NAMES {
        let sandbox = Sandbox::new();
        let mut child = sandbox.command(&["ingest", "-"]).stdin(Stdio::piped()).stdout(Stdio::null()).spawn().unwrap();
        let (mut pipe, last) = (child.stdin.take().unwrap(), record(name, 3));
        pipe.write_all(&[records(name, 1..3), last[..15].to_vec()].concat()).unwrap();
        eventually(true, || sandbox.count("pages") > 0);
        pipe.write_all(&last[15..]).unwrap();
        drop(pipe);
        assert!(child.wait().unwrap().success());
        assert_eq!(sandbox.count("pages"), 3, "{name}");
    }
}

#[test]
fn named_pipes_without_a_writer_hold_up_neither_other_inputs_nor_a_stop() {
    let sandbox = Sandbox::new();
    sandbox.write("inbox/a.jsonl", json_line(1));
    assert!(Command::new("mkfifo").args(["used", "unused"]).current_dir(&sandbox.root).status().unwrap().success());
    let child = sandbox.command(&["ingest", "inbox", "used", "unused"]).stdout(Stdio::piped()).spawn().unwrap();
    eventually(1, || sandbox.count("pages"));
    sandbox.write("used", json_line(2));
    eventually(2, || sandbox.count("pages"));
    kill_process(Pid::from_child(&child), Signal::TERM).unwrap();
    let ran = sandbox.finish(child.wait_with_output().unwrap()).exits(0);
    assert_eq!(ran.summary(), "2 loaded, 0 duplicate, 0 skipped, 0 rejected");
}
