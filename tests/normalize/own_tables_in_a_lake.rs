//! A user's own table has every promise of a built-in one.

use fastrand::Rng;
use rustix::process::Signal;

use crate::harness::packing::capture;
use crate::harness::{COMMIT_STEPS, Daemon, Sandbox, eventually, size};

const COLUMNS: &str = "rows = 'li'\n[columns]\nprice = { type = 'float' }";
const ADD: [&str; 3] = ["table", "add", "latest.toml"];

/// With the definitions of `every` and `latest`, which differ in the captures that they keep.
fn sandbox() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("every.toml", COLUMNS);
    sandbox.write("latest.toml", format!("captures = 'latest'\n{COLUMNS}"));
    sandbox
}

/// The price is the item's number, with the day as its decimals.
fn item(number: u32, day: u32) -> String {
    capture(&format!("https://shop.example/{number}"), day, &format!("<li>{number}.{day}</html>"))
}

fn load(sandbox: &Sandbox, items: &[(u32, u32)]) {
    items.iter().for_each(|&(number, day)| sandbox.write(format!("inbox/{number}-{day}.json"), item(number, day)));
    sandbox.ok(&["ingest"]);
}

fn prices(sandbox: &Sandbox, table: &str) -> Vec<String> {
    sandbox.lines(&format!("SELECT price FROM {table} ORDER BY price"))
}

#[test]
fn adding_it_before_between_or_after_the_pages_gives_the_same_rows() {
    for added_at in 0..3 {
        let sandbox = sandbox();
        for (step, items) in [&[(1, 2), (2, 1)][..], &[(1, 1), (2, 3)], &[]].into_iter().enumerate() {
            if step == added_at {
                sandbox.ok(&ADD);
                sandbox.ok(&["table", "add", "every.toml"]);
            }
            load(&sandbox, items);
        }
        assert_eq!(prices(&sandbox, "every"), ["1.1", "1.2", "2.1", "2.3"]);
        assert_eq!(prices(&sandbox, "latest"), ["1.2", "2.3"]);
        sandbox.assert_clean();
    }
}

#[test]
fn maintenance_reaches_it() {
    let sandbox = sandbox();
    sandbox.ok(&ADD);
    load(&sandbox, &[(1, 1), (2, 1)]);
    load(&sandbox, &[(1, 2), (3, 1)]);
    sandbox.ok(&["snapshot", "create", "before"]);
    sandbox.ok(&["forget", "--where", "extract(day FROM captured_at) = 2"]);
    assert_eq!(prices(&sandbox, "latest"), ["1.1", "2.1", "3.1"]);
    assert!(sandbox.ok(&["sql", "--snapshot", "before", "SELECT price FROM latest"]).out.contains("1.2"));
    for command in ["compact", "rebuild", "repair"] {
        if command != "compact" {
            sandbox.remove(&sandbox.file_of("latest"));
            sandbox.run(&["verify"]).exits(1);
        }
        sandbox.ok(&[command]);
        assert_eq!(prices(&sandbox, "latest"), ["1.1", "2.1", "3.1"], "{command}");
    }
    sandbox.ok(&["export", "copy"]);
    assert!(sandbox.ok(&["sql", "--lake", "copy", "SELECT max(price) FROM latest"]).out.contains("3.1"));
    sandbox.assert_clean();
}

#[test]
fn a_definition_can_be_replaced_and_dropped() {
    let sandbox = sandbox();
    load(&sandbox, &[(1, 1), (1, 2)]);
    assert_eq!(sandbox.ok(&ADD).out, "added latest: 1 row from the lake's 2 pages\n");
    for (definition, rows) in [("[columns]\nprice = { css = 'li' }", 2), ("url = '*/2'\n[columns]\nother = {}", 0)] {
        sandbox.write("latest.toml", definition);
        assert!(sandbox.ok(&ADD).out.starts_with(&format!("replaced latest: {rows} rows")));
        sandbox.assert_clean();
    }
    assert!(sandbox.ok(&["table", "list"]).out.contains("latest"));
    assert_eq!(sandbox.ok(&["table", "drop", "latest"]).out, "dropped latest\n");
    assert!(!sandbox.path("lake/latest").is_symlink() && !sandbox.manifest().to_string().contains("own_latest"));
    for table in ["latest", "pages"] {
        sandbox.run(&["table", "drop", table]).exits(1);
    }
    sandbox.run(&["sql", "SELECT * FROM latest"]).exits(1);
    sandbox.assert_clean();
}

#[test]
fn a_page_without_stored_html_keeps_its_rows_and_its_rank() {
    let sandbox = sandbox();
    sandbox.ok(&ADD);
    load(&sandbox, &[(1, 1), (2, 3)]);
    sandbox.write("config.toml", "[ingest]\nskip_tables = ['page_html']");
    load(&sandbox, &[(1, 2), (2, 2)]);
    for command in [&["rebuild"][..], &ADD] {
        assert!(sandbox.ok(command).err.contains("no stored HTML for 2 pages"));
        assert_eq!(prices(&sandbox, "latest"), ["1.2", "2.3"]);
        sandbox.assert_clean();
    }
    sandbox.write("latest.toml", COLUMNS);
    assert!(sandbox.run(&ADD).exits(1).err.contains("table drop"));
    assert_eq!(prices(&sandbox, "latest"), ["1.2", "2.3"]);
}

#[test]
fn a_crash_at_any_step_of_adding_it_leaves_all_of_it_or_none() {
    let sandbox = sandbox();
    load(&sandbox, &[(1, 1), (1, 2), (2, 1)]);
    for step in ["upgrade.derived"].into_iter().chain(COMMIT_STEPS) {
        sandbox.crash(&ADD, step, 0);
        sandbox.ok(&["verify"]);
        if sandbox.path("lake/latest").exists() {
            assert_eq!(prices(&sandbox, "latest"), ["1.2", "2.1"], "{step}");
            sandbox.ok(&["table", "drop", "latest"]);
        }
    }
    sandbox.ok(&ADD);
    sandbox.assert_clean();
}

#[test]
fn a_daemon_fills_tables_that_come_and_go_while_it_loads() {
    let (sandbox, mut rng, rounds) = (sandbox(), Rng::with_seed(1), size(6, 9));
    let mut daemon = Daemon::start(&sandbox, &[], &[]);
    let numbers = size(150, 3000);
    for day in 1..=rounds {
        sandbox.write(format!("inbox/{day}.jsonl"), (0..numbers).map(|number| item(number, day)).collect::<String>());
        std::thread::sleep(std::time::Duration::from_millis(rng.u64(..100)));
        match day % 3 {
            1 => drop(sandbox.ok(&ADD)),
            2 => drop(sandbox.ok(&["table", "add", "every.toml"])),
            _ if day < rounds => drop(sandbox.ok(&["table", "drop", "latest"])),
            _ => {
                daemon.stop(Signal::KILL);
                daemon = Daemon::start(&sandbox, &[], &[]);
            }
        }
    }
    eventually(u64::from(numbers * rounds), || sandbox.count("pages"));
    assert_eq!(sandbox.count("every"), sandbox.count("pages"));
    assert_eq!(prices(&sandbox, "latest"), Vec::from_iter((0..numbers).map(|number| format!("{number}.{rounds}"))));
    daemon.stop(Signal::TERM);
    sandbox.assert_clean();
}
