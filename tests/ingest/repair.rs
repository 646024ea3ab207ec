//! `repair`: whatever file of a lake is damaged, the lake ends with the rows of a clean load.

use std::fs;
use std::process::Command;

use fastrand::Rng;
use insta::assert_snapshot;

use crate::harness::packing::json_line;
use crate::harness::{COMMIT_STEPS, NO_GRACE, Pull, REPO, Sandbox};

/// Three commits, with a recapture, a followed file, rejects and a forgotten page. Only one version is kept.
fn lake() -> Sandbox {
    let sandbox = Sandbox::new();
    for (bad, numbers) in [("a", 1..=2), ("b", 3..=4)] {
        sandbox.write(format!("inbox/bad-{bad}"), "hello");
        sandbox.append("inbox/lines.jsonl", json_line(bad) + "{oops\n" + &json_line(numbers.start()));
        sandbox.write(format!("inbox/again-{bad}"), Pull::new(1).capture(*numbers.start()).text());
        sandbox.write_pulls(numbers);
        sandbox.run(&["ingest"]).exits(3);
    }
    sandbox.ok(&["forget", "--url", &format!("{REPO}/pull/4")]);
    sandbox.run_with(&["ingest"], &[NO_GRACE]).exits(3);
    sandbox
}

fn copy(sandbox: &Sandbox, from: &str, to: &str) {
    let _ = fs::remove_dir_all(sandbox.path(to));
    assert!(Command::new("cp").args(["-a", from, to]).current_dir(&sandbox.root).status().unwrap().success());
}

fn damage_each(part: usize) {
    let (sandbox, mut rng) = (lake(), Rng::with_seed(part as u64));
    let clean = sandbox.content();
    copy(&sandbox, "lake", "sound");
    let names = sandbox.names_in("lake/current");
    let file = |name: &String| if name.contains('.') { format!("lake/current/{name}") } else { sandbox.file_of(name) };
    let links = ["lake/current", "lake/pages"].map(str::to_owned);
    for path in names.iter().map(file).chain(links.clone()).collect::<Vec<_>>() {
        copy(&sandbox, "sound", "lake");
        match part {
            0 => sandbox.remove(&path),
            1 if links.contains(&path) => {
                sandbox.remove(&path);
                sandbox.write(&path, "");
            }
            _ if links.contains(&path) => {
                sandbox.remove(&path);
                std::os::unix::fs::symlink(".versions/000007", sandbox.path(&path)).unwrap();
            }
            1 => sandbox.write(&path, &fs::read(sandbox.path(&path)).unwrap()[..100]),
            _ => sandbox.flip(&path, &mut rng),
        }
        let found = sandbox.run(&["verify"]).exits(1);
        assert!((found.out + &found.err).contains("pagelake repair"), "{path}");
        sandbox.ok(&["repair"]);
        sandbox.run(&["ingest"]).exits(3);
        assert_eq!(sandbox.content(), clean, "{path}");
        assert_eq!(sandbox.run(&["verify"]).status, Some(0), "{path}");
    }
}

#[test]
fn any_file_may_be_deleted() {
    damage_each(0);
}

#[test]
fn any_file_may_be_truncated() {
    damage_each(1);
}

#[test]
fn any_file_may_have_a_bit_flipped() {
    damage_each(2);
}

#[test]
fn it_says_first_what_is_lost_and_a_dry_run_changes_nothing() {
    let sandbox = lake();
    assert!(sandbox.ok(&["repair"]).out.contains("nothing to repair"));
    sandbox.ok(&["snapshot", "create", "q3"]);
    sandbox.write(sandbox.file_of("links"), "PAR1");
    sandbox.remove("inbox/2.txt");
    let (before, plan) = (sandbox.manifest(), sandbox.ok(&["repair", "--dry-run"]).out);
    assert_eq!(sandbox.manifest(), before);
    assert!(plan.starts_with("damage:\n  ./lake/.versions/") && plan.contains("has 4 bytes"), "{plan}");
    assert_snapshot!(plan.splitn(3, '\n').last().unwrap(), @r"
    dropped: 5 pages, of which at least 2 will load again from their files
    lost, unless a file that is still there has them: 3 pages
      https://example.com/1 from ./inbox/lines.jsonl!3
      https://example.com/a from ./inbox/lines.jsonl!1
      https://github.com/fictional-labs/kettle/pull/2 from ./inbox/2.txt
    snapshot q3 is damaged too, and stays so; `pagelake snapshot drop q3` deletes it
    a dry run: nothing was changed
    ");
    assert!(sandbox.ok(&["repair"]).out.starts_with(plan.strip_suffix("a dry run: nothing was changed\n").unwrap()));
    assert!(sandbox.run(&["ingest"]).exits(3).summary().starts_with("4 loaded"));
    sandbox.assert_clean();
}

#[test]
fn what_the_lake_has_twice_needs_no_input() {
    let sandbox = lake();
    let clean = sandbox.content();
    fs::remove_dir_all(sandbox.path("inbox")).unwrap();
    sandbox.ok(&["snapshot", "create", "q3"]);
    let flip_format = || {
        let text = fs::read_to_string(sandbox.path("lake/current/manifest.json")).unwrap();
        sandbox.write("lake/current/manifest.json", text.replacen("\"format\":3", "\"format\":7", 1));
    };
    let damages: [&dyn Fn(); 4] = [
        &|| sandbox.remove(&sandbox.file_of("links")),
        &|| sandbox.remove("lake/current/manifest.json"),
        &flip_format,
        &|| fs::remove_dir_all(sandbox.path("lake/current/pr_events")).unwrap(),
    ];
    for damage in damages {
        damage();
        assert!(sandbox.ok(&["repair"]).out.contains("no page is lost"));
        assert_eq!(sandbox.content(), clean);
        sandbox.assert_clean();
    }
}

#[test]
fn without_any_manifest_of_its_own_a_lake_falls_back_to_an_older_version_or_to_none() {
    for (has_older, outcome) in [(true, "falls back to version 1"), (false, "kept in ./lake/damaged-before-3")] {
        let sandbox = Sandbox::new();
        for number in 1..=2 {
            sandbox.write_pulls([number]);
            sandbox.run_with(&["ingest"], if has_older { &[] } else { &[NO_GRACE] }).exits(0);
        }
        let clean = sandbox.content();
        ["manifest.json", ".manifest.zst"].iter().for_each(|name| sandbox.write(format!("lake/current/{name}"), "?"));
        assert!(sandbox.ok(&["repair"]).out.contains(outcome));
        assert_eq!(sandbox.names_in("lake/damaged-before-3/2/pages").len(), 2);
        assert_eq!((sandbox.count("pages"), sandbox.manifest()["version"].as_u64()), (has_older.into(), Some(3)));
        sandbox.ok(&["ingest"]);
        assert_eq!(sandbox.content(), clean);
        sandbox.assert_clean();
    }
}

#[test]
fn a_crash_at_any_step_leaves_it_to_be_run_again() {
    let sandbox = lake();
    let clean = sandbox.content();
    sandbox.write(sandbox.file_of("meta"), "");
    sandbox.remove("lake/current");
    for step in ["repair.dropped", "repair.derived"].iter().chain(&COMMIT_STEPS[..7]) {
        sandbox.crash(&["repair"], step, 0);
    }
    sandbox.ok(&["repair"]);
    sandbox.run(&["ingest"]).exits(3);
    assert_eq!(sandbox.content(), clean);
    sandbox.assert_clean();
}
