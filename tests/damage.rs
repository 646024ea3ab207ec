//! Damage is never hidden: no rewrite gives bytes that fail their checksum a new one.

use std::fs;

use crate::harness::{Daemon, NO_GRACE, Pull, REPO, Sandbox, eventually};

/// A lake of two commits, with one bit flipped in the first file of a table.
fn flipped(table: &str, rng: &mut fastrand::Rng) -> Sandbox {
    let sandbox = Sandbox::new();
    for numbers in [1..=2, 3..=4] {
        sandbox.write(format!("inbox/bad{}", numbers.start()), "hello");
        sandbox.write_pulls(numbers);
        sandbox.run(&["ingest"]).exits(3);
    }
    let folder = format!("lake/current/{table}");
    let path = format!("{folder}/{}", sandbox.names_in(&folder)[0]);
    let mut bytes = fs::read(sandbox.path(&path)).unwrap();
    let at = rng.usize(..bytes.len());
    bytes[at] ^= 1 << rng.u8(..8);
    sandbox.write(path, bytes);
    sandbox
}

#[test]
fn no_command_takes_rows_from_a_damaged_file() {
    let (mut rng, first) = (fastrand::Rng::with_seed(12), format!("{REPO}/pull/1"));
    let commands = [
        ("links", &["compact"][..]),
        ("meta", &["forget", "--url", &first]),
        ("pages", &["rebuild"]),
        ("links", &["ingest", "--reparse"]),
        ("pr_events", &["compact"]),
        ("pr_commits", &["ingest"]),
        ("_pull_requests_captures", &["ingest"]),
        ("_inputs", &["compact"]),
        ("rejects", &["compact"]),
        ("page_log", &["compact"]),
    ];
    for (table, args) in commands {
        let sandbox = flipped(table, &mut rng);
        sandbox.write("inbox/again", Pull::new(1).capture(1).text());
        let message = sandbox.run_with(args, &[NO_GRACE]).exits(1).err;
        assert!(
            message.contains(&format!("/{table}/"))
                && message.contains("checksum")
                && message.contains("pagelake verify"),
            "{message}"
        );
        assert!(sandbox.run(&["verify"]).exits(1).out.contains("does not match its checksum"), "{table} {args:?}");
    }
}

#[test]
fn the_daemon_compacts_around_a_damaged_file() {
    let sandbox = flipped("links", &mut fastrand::Rng::with_seed(1));
    let daemon = Daemon::start(&sandbox, &[], &[NO_GRACE]);
    for number in 5..=40 {
        sandbox.write_pulls([number]);
        eventually(u64::from(number), || sandbox.count("pull_requests"));
    }
    eventually(true, || sandbox.manifest()["tables"]["pr_events"]["files"].as_array().unwrap().len() < 32);
    drop(daemon);
    assert!(sandbox.run(&["verify"]).exits(1).out.contains("does not match its checksum"));
}
