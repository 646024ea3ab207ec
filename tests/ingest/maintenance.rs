//! `snapshot`, `compact`, `rebuild`, `verify` and `forget`, and the expiry of old versions.

use std::fs::{self, File};
use std::process::Command;

use insta::assert_snapshot;

use crate::harness::packing::capture;
use crate::harness::{Daemon, NO_GRACE, Pull, REPO, Sandbox, TABLES, eventually};

fn lake_of_three_commits() -> Sandbox {
    let sandbox = Sandbox::new();
    for (name, pull) in [("a", Pull::new(1)), ("b", Pull::new(2)), ("c", Pull::new(1).capture(1))] {
        sandbox.write(format!("inbox/{name}"), pull.text());
        sandbox.ok(&["ingest"]);
    }
    sandbox
}

#[test]
fn compaction_keeps_the_rows_and_reuses_no_name() {
    let sandbox = lake_of_three_commits();
    let (content, names) = (sandbox.content(), sandbox.names_in("lake/links"));
    assert_eq!(names.len(), 3);
    sandbox.ok(&["compact"]);
    assert!(TABLES.iter().all(|table| sandbox.names_in(&format!("lake/{table}")).len() == 1));
    assert_eq!(sandbox.content(), content);
    assert!(!names.contains(&sandbox.names_in("lake/links")[0]));
}

#[test]
fn removing_one_file_renames_all_of_its_table_and_adding_one_renames_none() {
    let sandbox = lake_of_three_commits();
    let (pulls, links) = (sandbox.names_in("lake/pull_requests"), sandbox.names_in("lake/links"));
    sandbox.write("inbox/d", Pull::new(2).capture(1).text());
    sandbox.ok(&["ingest"]);
    assert!(sandbox.names_in("lake/pull_requests").iter().all(|name| !pulls.contains(name)));
    assert!(links.iter().all(|name| sandbox.names_in("lake/links").contains(name)));
}

#[test]
fn rebuild_needs_only_the_raw_tables() {
    let sandbox = Sandbox::with_samples();
    sandbox.write_pulls([1]);
    sandbox.ok(&["ingest"]);
    let content = sandbox.content();
    fs::remove_dir_all(sandbox.path("inbox")).unwrap();
    for table in &TABLES[5..] {
        sandbox
            .names_in(&format!("lake/{table}"))
            .iter()
            .for_each(|name| fs::remove_file(sandbox.path(format!("lake/{table}/{name}"))).unwrap());
    }
    assert!(sandbox.run(&["verify"]).exits(1).out.contains("`pagelake rebuild` is enough"));
    sandbox.ok(&["rebuild"]);
    assert_eq!(sandbox.content(), content);
    sandbox.assert_clean();
}

#[test]
fn verify_names_each_damaged_file() {
    let sandbox = lake_of_three_commits();
    let files: Vec<String> = sandbox.names_in("lake/links").iter().map(|name| format!("links/{name}")).collect();
    let mut bytes = fs::read(sandbox.path("lake").join(&files[0])).unwrap();
    bytes[50] ^= 1;
    sandbox.write(format!("lake/{}", files[0]), &bytes);
    sandbox.write(format!("lake/{}", files[1]), "PAR1");
    fs::remove_file(sandbox.path("lake").join(&files[2])).unwrap();
    sandbox.write("lake/meta/notes.txt", "");
    fs::remove_file(sandbox.path("lake/pages")).unwrap();
    let report = sandbox.run(&["verify"]).exits(1).out;
    for problem in [
        format!("{} does not match its checksum", files[0]),
        format!("{} has 4 bytes", files[1]),
        format!("{} is missing", files[2]),
        "meta/notes.txt is not part of the table".to_owned(),
        "lake/pages is not a link".to_owned(),
    ] {
        assert!(report.contains(&problem), "{problem} in {report}");
    }
    assert!(sandbox.run(&["sql", "SELECT count(url) FROM links"]).exits(1).err.contains("pagelake verify"));
}

#[test]
fn verify_finds_rows_that_disagree_in_files_that_are_intact() {
    let sandbox = lake_of_three_commits();
    let mut manifest = sandbox.manifest();
    for table in ["links", "pull_requests"] {
        fs::remove_file(sandbox.path(format!("lake/{table}/{}", sandbox.names_in(&format!("lake/{table}"))[0])))
            .unwrap();
        manifest["tables"][table]["files"].as_array_mut().unwrap().remove(0);
    }
    manifest.as_object_mut().unwrap().remove("checksum");
    sandbox.write("lake/current/manifest.json", manifest.to_string());
    let report = sandbox.run(&["verify"]).exits(1).out;
    for problem in [
        "links does not match pages.n_links",
        "pull_requests lacks a best capture",
        "pr_events has a page that pull_requests lacks",
    ] {
        assert!(report.contains(problem), "{problem} in {report}");
    }
    sandbox.ok(&["repair"]);
    assert_eq!(sandbox.ok(&["ingest"]).summary(), "1 loaded, 2 duplicate, 0 skipped, 0 rejected");
    sandbox.assert_clean();
}

#[test]
fn a_snapshot_is_frozen_until_it_is_dropped() {
    let sandbox = lake_of_three_commits();
    assert_snapshot!(sandbox.ok(&["snapshot", "create", "q3"]).out, @"snapshot q3 holds version 3, at ./lake/snapshots/q3");
    assert!(sandbox.run(&["snapshot", "create", "q3"]).exits(1).err.contains("already a snapshot"));
    sandbox.run(&["snapshot", "create", "../out"]).exits(2);
    sandbox.write_pulls([5]);
    sandbox.ok(&["ingest"]);
    sandbox.assert_clean();
    assert_eq!(
        sandbox.ok(&["sql", "--snapshot", "q3", "--format", "csv", "SELECT count(*) AS n FROM pages"]).out,
        "n\n3\n"
    );
    assert_eq!(sandbox.names_in("lake/snapshots/q3/pages").len(), 3);
    sandbox.ok(&["verify", "--snapshot", "q3"]);
    assert!(sandbox.ok(&["snapshot", "list"]).out.contains("q3"));
    sandbox.ok(&["snapshot", "drop", "q3"]);
    assert!(sandbox.run(&["sql", "--snapshot", "q3", "SELECT 1"]).exits(1).err.contains("no snapshot named q3"));
}

#[test]
fn forget_works_beside_a_daemon_and_can_be_undone() {
    let sandbox = lake_of_three_commits();
    let _daemon = Daemon::start(&sandbox, &[], &[("PAGELAKE_WATCH_RESCAN_SECONDS", "100000")]);
    let (content, titles) = (sandbox.content(), "SELECT title FROM pull_requests ORDER BY number");
    let id = sandbox.lines("SELECT page_id FROM pull_requests WHERE number = 1").remove(0);
    sandbox.ok(&["snapshot", "create", "before"]);
    assert!(sandbox.ok(&["forget", "--page-id", &id, "--dry-run"]).out.contains("would forget 1 page"));
    assert_eq!(sandbox.content(), content);

    assert!(sandbox.ok(&["forget", "--page-id", &id]).out.contains("snapshot before still holds 1 page"));
    assert_eq!(sandbox.lines(titles), ["Boil 1 take 0", "Boil 2 take 0"]);
    assert!(!format!("{:?}", sandbox.content()).contains(&id));
    sandbox.write("inbox/copy", Pull::new(1).capture(1).text());
    sandbox.write_pulls([3]);
    eventually(3, || sandbox.count("pull_requests"));
    assert_eq!(sandbox.lines(titles)[0], "Boil 1 take 0");

    assert!(sandbox.ok(&["forget", "--url", &format!("{REPO}/pull/2/")]).out.contains("forgot 1 page"));
    sandbox.ok(&["forget", "--undo", "--page-id", &id]);
    eventually(vec!["Boil 1 take 1".to_owned(), "Boil 3 take 0".to_owned()], || sandbox.lines(titles));
    sandbox.run(&["forget", "--url", "https://example.com/never"]).exits(1);
    sandbox.ok(&["rebuild"]);
    sandbox.ok(&["verify"]);
}

#[test]
fn old_versions_stay_for_their_grace_and_for_readers_that_pin_them() {
    let sandbox = lake_of_three_commits();
    assert_eq!(sandbox.names_in("lake/.versions").len(), 4);
    assert_eq!(sandbox.ok(&["path", "pages"]).out, "./lake/.versions/000003/pages\n");
    let pin = File::open(sandbox.path("lake/.versions/000002/manifest.json")).unwrap();
    pin.lock_shared().unwrap();
    let _daemon = Daemon::start(&sandbox, &[], &[NO_GRACE]);
    eventually(vec!["000002".to_owned(), "000003".to_owned()], || sandbox.names_in("lake/.versions"));
    drop(pin);
    eventually(vec!["000003".to_owned()], || sandbox.names_in("lake/.versions"));
}

#[test]
fn a_version_whose_manifest_cannot_be_opened_is_taken_for_pinned() {
    let (sandbox, manifest) = (lake_of_three_commits(), "lake/.versions/000001/manifest.json");
    sandbox.rename(manifest, "manifest");
    // A loop of links cannot be opened even by root.
    std::os::unix::fs::symlink("manifest.json", sandbox.path(manifest)).unwrap();
    sandbox.run_with(&["compact"], &[NO_GRACE]).exits(0);
    assert_eq!(sandbox.names_in("lake/.versions"), ["000001", "000004"]);
    sandbox.rename("manifest", manifest);
    sandbox.ok(&["verify", "--lake", "lake/.versions/000001"]);
}

#[test]
fn a_copy_of_a_versions_folder_is_whole() {
    let sandbox = lake_of_three_commits();
    fs::remove_file(sandbox.path(format!("lake/rejects/{}", sandbox.names_in("lake/rejects")[0]))).unwrap();
    sandbox.ok(&["repair"]);
    sandbox.write("inbox/other", "| About | https://example.com/about |");
    sandbox.ok(&["ingest"]);
    let folder = sandbox.ok(&["path"]).out;
    assert!(
        Command::new("cp").args(["-a", folder.trim(), "copy"]).current_dir(&sandbox.root).status().unwrap().success()
    );
    fs::remove_dir_all(sandbox.path("lake")).unwrap();
    sandbox.ok(&["verify", "--lake", "copy"]);
}

#[test]
fn a_copied_lake_is_whole_and_reading_writes_nothing() {
    let (original, sandbox) = (lake_of_three_commits(), Sandbox::new());
    let content = original.content();
    assert!(Command::new("cp").arg("-a").arg(original.path("lake")).arg(&sandbox.root).status().unwrap().success());
    drop(original);
    let listing =
        || Command::new("find").args(["lake", "-newer", "marker"]).current_dir(&sandbox.root).output().unwrap().stdout;
    sandbox.write("marker", "");
    std::thread::sleep(std::time::Duration::from_millis(20));
    assert_eq!(sandbox.content(), content);
    for args in [&["status"][..], &["verify"], &["path"], &["schema"], &["snapshot", "list"], &["ingest", "--dry-run"]]
    {
        sandbox.ok(args);
    }
    assert_eq!(String::from_utf8_lossy(&listing()), "");
    sandbox.write_pulls([2, 3]);
    assert_eq!(sandbox.ok(&["ingest"]).summary(), "1 loaded, 1 duplicate, 0 skipped, 0 rejected");
    assert!(!listing().is_empty());
}

#[test]
fn status_counts_rows_rejects_and_warnings() {
    let sandbox = Sandbox::new();
    sandbox.write("inbox/a", Pull::new(1).text().replace("Commits1 (1)", "Commits2 (2)"));
    sandbox.write("inbox/b", "");
    sandbox.run(&["ingest"]).exits(3);
    let status: serde_json::Value = serde_json::from_str(&sandbox.ok(&["status", "--format", "json"]).out).unwrap();
    assert_eq!((&status["version"], &status["daemon_running"]), (&1.into(), &false.into()));
    assert_eq!((&status["rejects"]["empty"], &status["warnings"]["commit_count_mismatch"]), (&1.into(), &1.into()));
    assert_eq!(status["tables"]["meta"]["rows"], 5);
    assert_eq!(
        status["tables"]["meta"]["bytes"],
        sandbox.path("lake/meta").join(&sandbox.names_in("lake/meta")[0]).metadata().unwrap().len()
    );
}

#[test]
fn forget_takes_a_condition_over_pages() {
    let sandbox = Sandbox::new();
    (1..=4).for_each(|number| sandbox.write(format!("inbox/{number}"), Pull::new(1).capture(number).text()));
    sandbox.ok(&["ingest"]);
    let old = "captured_at < (SELECT max(captured_at) FROM pages) AND source NOT LIKE '%/3'; -- retention";
    assert!(sandbox.ok(&["forget", "--where", old, "--dry-run"]).out.ends_with("would forget 2 pages\n"));
    assert!(sandbox.ok(&["forget", "--where", old]).out.ends_with("forgot 2 pages\n"));
    assert_eq!(sandbox.ok(&["forget", "--where", old]).out, "forgot 0 pages\n");
    for wrong in ["", "capturd_at IS NULL", "false; SELECT page_id FROM pages"] {
        sandbox.run(&["forget", "--where", wrong]).exits(1);
    }
    sandbox.run(&["forget", "--where", "true", "--undo"]).exits(2);
    assert_eq!(sandbox.ok(&["ingest"]).summary(), "0 loaded, 2 duplicate, 0 skipped, 2 forgotten, 0 rejected");
    sandbox.assert_clean();
}

#[test]
fn rebuild_with_redact_gives_the_rows_of_a_lake_that_always_had_the_key() {
    let html = "<html><meta name=badge content=FICTIONAL0123456789><a href=/in?b=FICTIONAL0123456789>In</a>\
        <img src=/me.png?b=FICTIONAL0123456789></html>";
    let [old, new] = [(); 2].map(|()| Sandbox::new());
    for sandbox in [&old, &new] {
        sandbox.write("inbox/a", capture("https://example.com/", 1, html));
        sandbox.write_pulls([1]);
    }
    old.ok(&["ingest"]);
    assert!(format!("{:?}", old.content()).contains("FICTIONAL"));
    old.remove("inbox/a");
    for sandbox in [&old, &new] {
        sandbox.write("config.toml", "[ingest]\nredact = ['badge', 'visitor-hmac']");
    }
    new.ok(&["ingest"]);
    for changed in ["in 1 page\n", "in 0 pages\n"] {
        assert!(old.ok(&["rebuild", "--redact"]).out.contains(changed));
        assert_eq!(old.content(), new.content());
    }
    assert!(!format!("{:?}", old.content()).contains("FICTIONAL"));
    assert_eq!(old.lines("SELECT count(*) FROM page_log WHERE change = 'replaced'"), ["1"]);
    old.assert_clean();
}

#[test]
fn forget_finds_an_address_in_any_spelling() {
    let sandbox = Sandbox::new();
    let spellings =
        ["https://example.com/thé", "HTTPS://Example.com:443/th%C3%A9/", "https://me:pw@example.com/a/../thé#top"];
    let captures = (1..).zip(spellings).map(|(day, url)| capture(url, day, "<title>Tea</title>"));
    sandbox.write("inbox/a.jsonl", captures.collect::<String>() + &capture("https://example.com/the", 1, "<p>Other"));
    sandbox.ok(&["ingest"]);
    for url in spellings {
        assert!(sandbox.ok(&["forget", "--dry-run", "--url", url]).out.contains(" 3 pages"), "{url}");
    }
}
