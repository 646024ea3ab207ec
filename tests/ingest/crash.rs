//! A crash at any step, or a kill at any instant, ends in the rows of one clean run.

use std::process::Stdio;
use std::time::Duration;

use crate::harness::{COMMIT_STEPS, NO_GRACE, Pull, Sandbox, size};

/// A lake of two commits, with a recapture, a grown file, a mended reject and a new one waiting.
fn lake_with_work_waiting() -> Sandbox {
    let (sandbox, growing) = (Sandbox::new(), Pull::new(9).text());
    sandbox.write_pulls(1..=3);
    sandbox.ok(&["ingest"]);
    sandbox.write("inbox/grows", &growing[..900]);
    sandbox.write("inbox/mended", "");
    sandbox.run(&["ingest"]).exits(3);
    sandbox.append("inbox/grows", &growing[900..]);
    sandbox.write("inbox/mended", Pull::new(2).capture(1).text());
    sandbox.write("inbox/bad", "hello");
    sandbox
}

#[test]
fn a_crash_at_any_step_of_an_ingest_is_made_good_by_the_next() {
    let clean = lake_with_work_waiting();
    let before = clean.content();
    clean.run(&["ingest"]).exits(3);
    let after = clean.content();
    let later_passes = [("stage.finish", 8), ("commit.link", 6)];
    for (step, passes) in
        COMMIT_STEPS.into_iter().chain(["expire.renamed", "expire.deleted"]).map(|step| (step, 0)).chain(later_passes)
    {
        let sandbox = lake_with_work_waiting();
        sandbox.crash(&["ingest"], step, passes);
        let is_published = step.starts_with("expire") || matches!(step, "commit.rename" | "commit.done");
        assert_eq!(&sandbox.content(), if is_published { &after } else { &before }, "{step}");
        sandbox.run(&["ingest"]).exits(3);
        assert_eq!(sandbox.content(), after, "{step}");
        sandbox.assert_clean();
    }
}

#[test]
fn a_crash_while_a_lake_is_made_leaves_it_to_be_made_again() {
    for step in COMMIT_STEPS {
        let sandbox = Sandbox::new();
        sandbox.write_pulls([1]);
        sandbox.crash(&["ingest"], step, 0);
        assert_eq!(sandbox.ok(&["ingest"]).summary(), "1 loaded, 0 duplicate, 0 skipped, 0 rejected", "{step}");
        sandbox.assert_clean();
    }
}

#[test]
fn a_crash_at_any_step_of_maintenance_changes_no_row() {
    let sandbox = lake_with_work_waiting();
    sandbox.run(&["ingest"]).exits(3);
    let content = sandbox.content();
    let unpublished = &COMMIT_STEPS[..6];
    let forget = ["forget", "--url", "https://github.com/fictional-labs/kettle/pull/2"];
    let crashes = [
        (&["compact"][..], [unpublished, &["compact.merged", "commit.rename", "expire.renamed"]].concat()),
        (&["rebuild"], COMMIT_STEPS.to_vec()),
        (&forget, unpublished.to_vec()),
        (&["snapshot", "create", "s"], vec!["snapshot.drafted"]),
    ];
    for (args, steps) in crashes {
        for step in steps {
            sandbox.crash(args, step, 0);
            assert_eq!(sandbox.content(), content, "{args:?} at {step}");
        }
        sandbox.assert_clean();
    }
    assert!(sandbox.ok(&["snapshot", "list"]).err.contains("no snapshots"));
}

#[test]
fn kills_at_random_instants_lose_and_double_nothing() {
    let (sandbox, mut rng) = (Sandbox::new(), fastrand::Rng::with_seed(3));
    let (kills, mut cut_short) = (size(30, 200), 0);
    for round in 0..kills {
        sandbox.write_pulls(round * 20 + 1..=round * 20 + 20);
        for _ in 0..5 {
            let recapture = Pull::new(rng.u32(1..=round * 20 + 20)).capture(round + 1);
            sandbox.write(format!("inbox/{}-{round}", recapture.number), recapture.text());
        }
        let growing = Pull::new(100_000 + round).text();
        sandbox.write(format!("inbox/growing{round}"), &growing[..900]);
        let mut daemon = sandbox.command(&["watch"]);
        let daemon = daemon.envs([NO_GRACE, ("PAGELAKE_WATCH_SETTLE_MS", "0")]).stderr(Stdio::null());
        let mut daemon = daemon.spawn().unwrap();
        let compaction = (round % 3 == 2).then(|| {
            sandbox.command(&["compact"]).envs([NO_GRACE]).stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap()
        });
        // The wait follows the work that has piled up, so that kills keep falling inside it.
        let waiting =
            u64::from(round * 20 + 20).saturating_sub(sandbox.count("pull_requests").saturating_sub(round.into()));
        std::thread::sleep(Duration::from_millis(rng.u64(0..120 + 5 * waiting)));
        for process in [&mut daemon].into_iter().chain(&mut compaction.into_iter().collect::<Vec<_>>()) {
            process.kill().unwrap();
            process.wait().unwrap();
        }
        cut_short += u32::from(sandbox.count("pull_requests") < u64::from(round + 1) * 21);
        sandbox.append(&format!("inbox/growing{round}"), &growing[900..]);
        if round % 10 == 9 && sandbox.count("pages") > 0 {
            sandbox.ok(&["verify"]);
        }
    }
    assert!(cut_short > 0, "no kill fell inside the work");
    sandbox.ok(&["ingest"]);
    let clean = Sandbox::new();
    clean.ok(&["ingest", sandbox.path("inbox").to_str().unwrap()]);
    assert!(sandbox.content() == clean.content());
    sandbox.assert_clean();
}
