//! A new file is loaded ahead of old work. A failpoint slows each page down, so that the work takes over a minute.

use rustix::process::{Pid, Signal, kill_process};

use crate::harness::packing::json_line;
use crate::harness::{Daemon, Sandbox, eventually};

const SLOW: (&str, &str) = ("FAILPOINTS", "input.parse=sleep(10)");

fn lines(numbers: std::ops::Range<u32>) -> String {
    numbers.map(json_line).collect()
}

fn assert_news_goes_first(sandbox: &Sandbox, old_pages: u64) {
    let daemon = Daemon::start(sandbox, &[], &[SLOW, ("PAGELAKE_INGEST_THREADS", "2")]);
    eventually(true, || sandbox.count("pages") > 0);
    // A single dump, and a file that is itself a stream.
    let padded = format!("{}{}{}", json_line("new/2"), " ".repeat(2 << 20), json_line("new/3"));
    for (name, text, pages) in [("zz.json", json_line("new/1"), "1"), ("zz.jsonl", padded, "3")] {
        sandbox.write(format!("inbox/{name}"), text);
        eventually(vec![pages.to_owned()], || sandbox.lines("SELECT count(*) FROM pages WHERE url LIKE '%/new/%'"));
    }
    assert!(sandbox.count("pages") < old_pages / 2);
    assert_eq!(daemon.stop(Signal::TERM), Some(0));
    sandbox.ok(&["ingest"]);
    assert_eq!(sandbox.count("pages"), old_pages + 3);
}

#[test]
fn a_new_file_does_not_wait_for_large_ones() {
    let sandbox = Sandbox::new();
    let padding = " ".repeat(2000);
    for file in 0..3 {
        let text =
            lines(file * 5000..(file + 1) * 5000).replace('\n', &format!("{padding}\n")).replace("Next", &padding);
        sandbox.write(format!("inbox/{file}.jsonl"), text);
    }
    assert_news_goes_first(&sandbox, 15_000);
}

#[test]
fn a_new_file_goes_ahead_of_a_backlog() {
    let sandbox = Sandbox::new();
    (0..15_000).for_each(|number| sandbox.write(format!("inbox/{number}.json"), json_line(number)));
    assert_news_goes_first(&sandbox, 15_000);
}

#[test]
fn ctrl_c_makes_ingest_commit_what_it_has_read_and_say_that_it_is_not_done() {
    let sandbox = Sandbox::new();
    sandbox.write("inbox/a.jsonl", lines(0..9000));
    let mut command = sandbox.command(&["ingest"]);
    let child = command.envs([SLOW]).stdout(std::process::Stdio::piped()).stderr(std::process::Stdio::piped());
    let child = child.spawn().unwrap();
    eventually(true, || sandbox.count("pages") > 0);
    kill_process(Pid::from_child(&child), Signal::INT).unwrap();
    let ran = sandbox.finish(child.wait_with_output().unwrap()).exits(1);
    assert!(ran.out.replace(',', "").starts_with(&format!("{} loaded", sandbox.count("pages"))), "{ran:?}");
    sandbox.ok(&["ingest"]);
    assert_eq!(sandbox.count("pages"), 9000);
}
