//! Damage is never hidden: no rewrite gives bytes that fail their checksum a new one, and no query gives rows from them.

use crate::harness::{Daemon, NO_GRACE, Pull, REPO, Sandbox, eventually};

/// A lake of two commits, with one bit flipped in the first file of a table.
fn flipped(table: &str, rng: &mut fastrand::Rng) -> Sandbox {
    let sandbox = Sandbox::new();
    for numbers in [1..=2, 3..=4] {
        sandbox.write(format!("inbox/bad{}", numbers.start()), "hello");
        sandbox.write_pulls(numbers);
        sandbox.run(&["ingest"]).exits(3);
    }
    sandbox.flip(&sandbox.file_of(table), rng);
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
                && message.contains("pagelake repair"),
            "{message}"
        );
        assert!(sandbox.run(&["verify"]).exits(1).out.contains("does not match its checksum"), "{table} {args:?}");
    }
}

#[test]
fn no_flipped_bit_changes_a_querys_rows_without_an_error() {
    let (sandbox, mut rng) = (Sandbox::with_samples(), fastrand::Rng::with_seed(23));
    // Full scans, and look-ups that trust statistics and bloom filters.
    let script = |table: &str| {
        let page = &sandbox.lines(&format!("SELECT max(page_id) FROM {table}"))[0];
        format!("SELECT * FROM {table} WHERE page_id = '{page}'; SELECT * FROM {table}")
    };
    let mut refused = 0;
    for table in ["pages", "meta", "links", "pr_events", "page_content"] {
        let (name, script) = (sandbox.file_of(table), script(table));
        let query = || sandbox.run(&["sql", "--format", "csv", &script]);
        let (sound, rows) = (std::fs::read(sandbox.path(&name)).unwrap(), query().exits(0).out);
        for flip in 0..40 {
            // Every other one is in the footer.
            let footer = u32::from_le_bytes(sound[sound.len() - 8..][..4].try_into().unwrap()) as usize + 8;
            let (mut bytes, at) = (sound.clone(), sound.len() - 1 - rng.usize(..[sound.len(), footer][flip % 2]));
            bytes[at] ^= 1 << rng.u8(..8);
            sandbox.write(&name, bytes);
            let ran = query();
            if ran.status == Some(0) {
                assert!(ran.out == rows, "{table}, byte {at}");
            } else {
                let message = ran.exits(1).err;
                assert!(message.contains(&format!("/{table}/")) && message.contains("pagelake repair"), "{message}");
                refused += 1;
            }
        }
        sandbox.write(&name, sound);
    }
    assert!(refused > 150, "{refused}");
}

#[test]
fn the_daemon_tells_of_damage_keeps_up_the_rest_and_is_repaired_while_it_runs() {
    for is_deleted in [false, true] {
        let sandbox = flipped("links", &mut fastrand::Rng::with_seed(1));
        if is_deleted {
            sandbox.remove(&sandbox.file_of("links"));
        }
        assert!(sandbox.ok(&["status"]).out.contains("run `pagelake repair`"));
        let daemon = Daemon::start(&sandbox, &[], &[NO_GRACE]);
        eventually(503, || daemon.get("/healthz").0);
        let health = daemon.get("/healthz").1;
        assert!(health.contains("/links/") && health.contains("pagelake repair"), "{health}");
        for number in 5..=40 {
            sandbox.write_pulls([number]);
            eventually(u64::from(number), || sandbox.count("pull_requests"));
        }
        let files = |table: &str| sandbox.manifest()["tables"][table]["files"].as_array().unwrap().len();
        eventually(true, || files("pr_events") < 32 && files("links") < 32);
        sandbox.run(&["verify"]).exits(1);

        assert!(sandbox.ok(&["repair"]).out.contains("dropped: 2 pages, of which 2 will load again"));
        eventually((200, 40), || (daemon.get("/healthz").0, sandbox.count("pull_requests")));
        drop(daemon);
        sandbox.assert_clean();
    }
}

#[test]
fn a_daemon_outlives_the_loss_of_its_manifest() {
    let sandbox = Sandbox::with_samples();
    let (daemon, pages) = (Daemon::start(&sandbox, &[], &[]), sandbox.count("pages"));
    sandbox.write("lake/current/manifest.json", "");
    sandbox.write_pulls([1]);
    eventually(true, || daemon.get("/healthz").1.contains("paused") && daemon.log().contains("pagelake repair"));
    sandbox.ok(&["repair"]);
    eventually((200, pages + 1), || (daemon.get("/healthz").0, sandbox.count("pages")));
}
