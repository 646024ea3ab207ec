//! Packs: a large lake has few files, and all that reads or removes rows gives what it would without them.

use std::fs;

use fastrand::Rng;
use rustix::process::Signal;

use crate::harness::packing::json_line;
use crate::harness::{ALWAYS_PACK, Daemon, NO_GRACE, Pull, REPO, Sandbox, eventually};

/// The number of parts in each of a table's files, in order. A file that is no pack has 0.
fn parts(sandbox: &Sandbox, table: &str) -> Vec<u64> {
    let manifest = sandbox.manifest();
    let files = manifest["tables"][table]["files"].as_array().unwrap().iter();
    let mut parts: Vec<u64> = files.map(|file| file["parts"]["count"].as_u64().unwrap_or(0)).collect();
    parts.sort_unstable();
    parts
}

/// Loads a pull request and an HTML page in each of four commits.
fn lake(variables: &[(&str, &str)]) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.add_prices();
    for number in 1..=4 {
        sandbox.write_pulls([number]);
        sandbox.append("inbox/lines.jsonl", json_line(number).replace("</title>", "</title><p>5</p>"));
        sandbox.run_with(&["ingest"], &[variables, &[NO_GRACE]].concat()).exits(0);
    }
    sandbox
}

/// JSON lines of pull requests without content, captured on a day of March 2026.
fn tiny_pulls(numbers: std::ops::Range<u32>, day: u32) -> String {
    let line = |number| {
        let meta = format!(r#"[{{"key":"hovercard-subject-tag","value":"pull_request:{number}"}}]"#);
        format!(
            r#"{{"url":"{REPO}/pull/{number}","captured_at":"2026-03-{day:02}T09:30:00Z","meta":{meta},"links":[]}}"#
        ) + "\n"
    };
    numbers.map(line).collect()
}

#[test]
fn every_change_gives_the_rows_that_it_gives_without_packs() {
    let (plain, packed) = (lake(&[]), lake(&[ALWAYS_PACK]));
    for table in ["pages", "links", "page_html", "fetches", "page_log", "pull_requests", "pr_history", "prices"] {
        assert!(matches!(parts(&packed, table)[..], [(4..)]) && parts(&plain, table).len() >= 4, "{table}");
    }
    let (half_written, third) = (Pull::new(5).text(), format!("{REPO}/pull/3"));
    type Step<'a> = (&'a dyn Fn(&Sandbox), &'a [&'a str]);
    let steps: [Step<'_>; 9] = [
        (&|it| it.write("inbox/again", Pull::new(2).capture(1).text()), &["ingest"]),
        (&|it| it.write("inbox/growing", &half_written[..900]), &["ingest"]),
        (&|it| it.append("inbox/growing", &half_written[900..]), &["ingest"]),
        (&|_| {}, &["forget", "--url", &third]),
        // The earlier capture takes over.
        (&|_| {}, &["forget", "--where", "source LIKE '%/again'"]),
        (&|_| {}, &["forget", "--undo", "--url", &third]),
        (&|_| {}, &["ingest", "--reparse"]),
        (&|it| it.write("config.toml", "[ingest]\nredact = ['hovercard-subject-tag']"), &["rebuild", "--redact"]),
        (&|_| {}, &["compact"]),
    ];
    let others = "SELECT url, page_id FROM fetches UNION ALL SELECT price, page_id FROM prices ORDER BY 1, 2";
    for (prepare, args) in steps {
        prepare(&plain);
        prepare(&packed);
        plain.ok(args);
        packed.run_with(args, &[ALWAYS_PACK]).exits(0);
        assert_eq!((packed.content(), packed.lines(others)), (plain.content(), plain.lines(others)), "{args:?}");
    }
    packed.assert_clean();
}

#[test]
fn a_merge_takes_rows_out_of_packs() {
    let (packed, other) = (lake(&[ALWAYS_PACK]), Sandbox::new());
    other.write("inbox/again", Pull::new(2).capture(1).text());
    other.write_pulls([3, 4]);
    other.ok(&["ingest"]);
    other.ok(&["forget", "--url", &format!("{REPO}/pull/4")]);
    let merged = Sandbox::new();
    let [first, second] = [&packed, &other].map(|it| it.path("lake").to_str().unwrap().to_owned());
    merged.ok(&["merge", &first, &second, "--output", "lake"]);
    merged.ok(&["verify"]);
    packed.write("inbox/again", Pull::new(2).capture(1).text());
    packed.ok(&["ingest"]);
    packed.ok(&["forget", "--url", &format!("{REPO}/pull/4")]);
    assert_eq!(merged.content(), packed.content());
    assert!(fs::read_to_string(merged.path("lake/manifest.json")).unwrap().contains(r#""parts":{"count":4"#));
}

#[test]
fn full_segments_are_packed_and_maintained_in_little_memory() {
    let sandbox = Sandbox::new();
    sandbox.write("inbox/a.jsonl", tiny_pulls(1..9001, 1));
    // However a busy machine ends batches, `compact` leaves at most one segment that is half empty.
    sandbox.ok(&["ingest"]);
    sandbox.ok(&["compact"]);
    sandbox.ok(&["compact"]);
    assert!(matches!(parts(&sandbox, "pages")[..], [(3..)] | [0, (3..)]), "{:?}", parts(&sandbox, "pages"));

    let packed = sandbox.manifest()["tables"]["pages"]["files"].as_array().unwrap().clone();
    sandbox.write("inbox/b.jsonl", tiny_pulls(1..4, 2) + &tiny_pulls(8998..9001, 2));
    sandbox.ok(&["ingest"]);
    let after = sandbox.manifest()["tables"]["pages"]["files"].as_array().unwrap().clone();
    assert!(packed.iter().all(|file| after.contains(file)), "a recapture leaves the raw tables' files alone");

    let best = "SELECT count(*), sum(extract(day FROM p.captured_at)) FROM pull_requests JOIN pages p USING (page_id)";
    let (expected, memory) = (sandbox.lines(best), |mb| [("PAGELAKE_QUERY_MEMORY_MB", mb)]);
    assert!(expected[0].starts_with("9000,9006"), "{expected:?}");
    sandbox.run_with(&["compact"], &[NO_GRACE]).exits(0);
    let pages = sandbox.names_in("lake/meta").into_iter().map(|name| format!("lake/meta/{name}"));
    let pack = pages.max_by_key(|name| sandbox.path(name).metadata().unwrap().len()).unwrap();
    let mut bytes = fs::read(sandbox.path(&pack)).unwrap();
    let middle = bytes.len() / 2;
    bytes[middle] ^= 1;
    sandbox.write(&pack, bytes);
    // 1 MB is too little for so many pages, so this takes two passes.
    sandbox.run_with(&["repair"], &memory("1")).exits(0);
    assert!((9006 - 2048..9006).contains(&sandbox.count("pages")), "only the damaged part is lost");
    sandbox.run_with(&["verify"], &memory("16")).exits(0);
    sandbox.ok(&["ingest"]);
    assert_eq!(sandbox.lines(best), expected);
}

#[test]
fn damage_in_a_pack_is_never_copied_and_loses_only_its_part() {
    let mut rng = Rng::with_seed(5);
    for place in ["first list", "part", "second list", "footer", "cut"] {
        let sandbox = lake(&[ALWAYS_PACK]);
        let (clean, name) = (sandbox.content(), sandbox.file_of("links"));
        let entry = &sandbox.manifest()["tables"]["links"]["files"][0];
        let [list, tail] = [&entry["parts"]["bytes"], &entry["tail"]["offset"]].map(|it| it.as_u64().unwrap() as usize);
        let mut bytes = fs::read(sandbox.path(&name)).unwrap();
        let (places, fewest_left) = match place {
            "first list" => (4..4 + list, 8),
            "second list" => (tail - list..tail, 8),
            "footer" => (tail..bytes.len(), 8),
            "part" => (4 + list..tail - list, 6),
            _ => (tail - list - 9..tail - list, 6),
        };
        let at = rng.usize(places);
        if place == "cut" {
            bytes.truncate(at)
        } else {
            bytes[at] ^= 4
        }
        sandbox.write(&name, bytes);
        sandbox.run(&["verify"]).exits(1);
        if fewest_left < 8 {
            let forget = sandbox.run(&["forget", "--url", &format!("{REPO}/pull/1")]).exits(1).err;
            assert!(forget.contains("/links/") && forget.contains("pagelake repair"), "{forget}");
            sandbox.write("inbox/more", "| More | https://example.com/more |");
            assert!(sandbox.run_with(&["ingest"], &[ALWAYS_PACK]).exits(0).err.contains("could not be packed"));
            sandbox.run(&["verify"]).exits(1);
        }
        sandbox.ok(&["repair"]);
        let left = sandbox.lines("SELECT page_id FROM pages WHERE source NOT LIKE '%/more'").len();
        assert!(left >= fewest_left && (left == 8) == (fewest_left == 8), "{place}: {left}");
        sandbox.ok(&["ingest"]);
        sandbox.ok(&["forget", "--where", "source LIKE '%/more'"]);
        assert_eq!(sandbox.content(), clean, "{place}");
        sandbox.ok(&["verify"]);
    }
}

#[test]
fn a_crash_while_packing_or_splitting_changes_no_row() {
    let sandbox = lake(&[]);
    let (clean, first) = (sandbox.content(), format!("{REPO}/pull/1"));
    let crash = |args: &[&str], step: &str| {
        let failpoints = format!("pack.always=return;{step}=return(crash)");
        assert_eq!(sandbox.run_with(args, &[("FAILPOINTS", &failpoints), NO_GRACE]).status, None, "{step}");
        assert_eq!(sandbox.content(), clean, "{step}");
    };
    for step in ["stage.finish", "pack.written", "commit.link", "commit.symlink", "commit.rename"] {
        crash(&["ingest"], step);
    }
    assert_eq!(parts(&sandbox, "pages").len(), 1);
    for step in ["stage.finish", "commit.sync"] {
        crash(&["forget", "--url", &first], step);
    }
    sandbox.assert_clean();
}

#[test]
fn a_daemon_packs_and_goes_on_knowing_what_the_lake_has() {
    let sandbox = lake(&[]);
    let daemon = Daemon::start(&sandbox, &[], &[ALWAYS_PACK, NO_GRACE]);
    for capture in 1..=2 {
        eventually(1, || parts(&sandbox, "pull_requests").len());
        sandbox.ok(&["forget", "--url", &format!("{REPO}/pull/{capture}")]);
        sandbox.write(format!("inbox/again{capture}"), Pull::new(4).capture(capture).text());
        sandbox.write(format!("inbox/copy{capture}"), Pull::new(3).text());
        sandbox.write_pulls([10 + capture]);
        eventually((8 + u64::from(capture), 0.0), || (sandbox.count("pages"), daemon.metric("backlog_files")));
    }
    daemon.stop(Signal::TERM);
    assert_eq!(sandbox.lines("SELECT number FROM pull_requests ORDER BY 1"), ["3", "4", "11", "12"]);
    sandbox.assert_clean();
}
