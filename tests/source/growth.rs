//! Half-written files leave no trace once whole; cut and overwritten ones keep their pages.

use crate::harness::{Pull, Sandbox, repository};

/// Loads each beginning of `whole` as a file of its own, completes them all, and loads again.
fn assert_no_trace(whole: &[u8], cuts: impl Iterator<Item = usize>) {
    let (clean, sandbox, cuts): (_, _, Vec<_>) = (Sandbox::new(), Sandbox::new(), cuts.collect());
    clean.write("inbox/whole", whole);
    clean.ok(&["ingest"]);
    cuts.iter().for_each(|&cut| sandbox.write(format!("inbox/{cut}"), &whole[..cut]));
    sandbox.run(&["ingest"]).exits(3);
    assert!(sandbox.count("pages") > cuts.len() as u64 / 4);
    assert_eq!(sandbox.lines("SELECT count(*) FROM rejects WHERE code = 'internal'"), ["0"]);
    sandbox.ok(&["verify"]);
    cuts.iter().for_each(|&cut| sandbox.append(&format!("inbox/{cut}"), &whole[cut..]));
    sandbox.ok(&["ingest"]);
    assert_eq!(sandbox.content(), clean.content());
}

fn line_ends(text: &[u8]) -> impl Iterator<Item = usize> {
    (0..text.len()).filter(|&at| at == 0 || text[at - 1] == b'\n')
}

#[test]
fn a_dump_cut_at_each_line_and_then_completed_is_the_whole_dump() {
    let mut samples: Vec<Vec<u8>> = std::fs::read_dir(repository("samples"))
        .unwrap()
        .filter_map(|entry| std::fs::read(entry.unwrap().path()).ok())
        .collect();
    samples.sort_by_key(Vec::len);
    for is_table in [true, false] {
        let is_wanted = |text: &&Vec<u8>| {
            text.starts_with(b"|") == is_table
                && !text.starts_with(b"<")
                && String::from_utf8_lossy(text).contains("#pullrequestreview")
        };
        let whole = samples.iter().find(is_wanted).unwrap();
        assert_no_trace(whole, line_ends(whole));
    }
}

#[test]
fn so_is_one_cut_at_any_byte() {
    let whole = Pull::new(1).page().plain().replace("Boil", "Bôil");
    assert_no_trace(whole.as_bytes(), (0..whole.len()).step_by(3));
}

#[test]
fn a_dump_that_grows_line_by_line_is_one_page_at_each_step() {
    let (sandbox, rows) = (Sandbox::new(), Pull::new(1).page().table_rows());
    sandbox.write("inbox/a", "");
    for (at, row) in rows.iter().enumerate() {
        sandbox.append("inbox/a", format!("{row}\n"));
        sandbox.ok(&["ingest"]);
        assert_eq!((sandbox.count("pages"), sandbox.count("meta") + sandbox.count("links")), (1, at as u64 + 1));
    }
    assert_eq!(sandbox.lines("SELECT is_complete FROM pull_requests"), ["true"]);
}

fn halves(pull: &Pull) -> (String, String) {
    let mut start = pull.text();
    let rest = start.split_off(start.find("| Sign in to").unwrap());
    (start, rest)
}

#[test]
fn a_half_written_file_may_be_renamed_before_it_grows() {
    let (sandbox, (start, rest)) = (Sandbox::new(), halves(&Pull::new(1)));
    sandbox.write("inbox/a", start);
    sandbox.write("inbox/empty", "");
    sandbox.run(&["ingest"]).exits(3);
    sandbox.rename("inbox/a", "inbox/b");
    sandbox.rename("inbox/empty", "inbox/c");
    sandbox.append("inbox/b", rest);
    sandbox.append("inbox/c", Pull::new(2).text());
    sandbox.ok(&["ingest"]);
    assert_eq!(sandbox.lines("SELECT source, is_complete FROM pages ORDER BY 1"), ["./inbox/b,true", "./inbox/c,true"]);
    assert_eq!(sandbox.count("rejects"), 0);
}

#[test]
fn a_cut_page_stays_while_any_input_had_it_for_good() {
    let (sandbox, (start, rest)) = (Sandbox::new(), halves(&Pull::new(1)));
    sandbox.write("inbox/stays", &start);
    sandbox.write("inbox/grows", &start);
    sandbox.ok(&["ingest"]);
    sandbox.write("inbox/stays", Pull::new(1).capture(1).text());
    sandbox.ok(&["ingest"]);
    sandbox.append("inbox/grows", rest);
    sandbox.ok(&["ingest"]);
    assert_eq!(
        sandbox.lines("SELECT title, is_complete FROM pr_history ORDER BY 1, 2"),
        ["Boil 1 take 0,false", "Boil 1 take 0,true", "Boil 1 take 1,true"]
    );
}

#[test]
fn an_overwrite_that_keeps_the_size_and_the_time_is_noticed() {
    let sandbox = Sandbox::new();
    sandbox.write("inbox/a", Pull::new(1).text());
    let modified = sandbox.path("inbox/a").metadata().unwrap().modified().unwrap();
    sandbox.ok(&["ingest"]);
    sandbox.write("inbox/a", Pull::new(1).capture(1).text());
    std::fs::File::open(sandbox.path("inbox/a")).unwrap().set_modified(modified).unwrap();
    sandbox.ok(&["ingest"]);
    assert_eq!(sandbox.count("pages"), 2);
}

#[test]
fn a_download_that_starts_over_or_fills_a_padded_file_leaves_no_trace() {
    let (sandbox, (start, rest)) = (Sandbox::new(), halves(&Pull::new(1)));
    let padded = |length| format!("{:\0<40}", &"<html><head></head><body></body></html>"[..length]);
    for (text, html) in [(start.clone(), padded(20)), (String::new(), padded(30)), (start + &rest, padded(39))] {
        sandbox.write("inbox/a", text);
        sandbox.write("inbox/b", html);
        sandbox.run(&["ingest"]);
    }
    assert_eq!(sandbox.lines("SELECT is_complete FROM pages UNION ALL SELECT false FROM rejects"), ["true"; 2]);
}

#[test]
fn a_page_that_is_forgotten_while_half_written_stays_away() {
    let (sandbox, (start, rest)) = (Sandbox::new(), halves(&Pull::new(1)));
    sandbox.write("inbox/a", start);
    sandbox.ok(&["ingest"]);
    let url = sandbox.lines("SELECT url FROM pages").remove(0);
    sandbox.ok(&["forget", "--url", &url]);
    sandbox.append("inbox/a", rest);
    assert_eq!(sandbox.ok(&["ingest"]).summary(), "0 loaded, 0 duplicate, 0 skipped, 1 forgotten, 0 rejected");
    sandbox.ok(&["forget", "--undo", "--url", &url]);
    sandbox.ok(&["ingest"]);
    assert_eq!(sandbox.lines("SELECT is_complete FROM pages"), ["true"]);
    sandbox.assert_clean();
}
