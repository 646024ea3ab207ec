//! `page_log`: whoever has read it up to version N misses nothing by asking for `version > N`.

use crate::harness::{Daemon, NO_GRACE, Pull, REPO, Sandbox, eventually, size};

#[test]
fn it_has_a_row_for_each_page_that_came_was_read_again_or_left() {
    let (sandbox, growing) = (Sandbox::new(), Pull::new(2).text());
    sandbox.write_pulls([1]);
    sandbox.write("inbox/2", &growing[..900]);
    sandbox.ok(&["ingest"]);
    sandbox.append("inbox/2", &growing[900..]);
    sandbox.write("inbox/copy", Pull::new(1).text());
    sandbox.ok(&["ingest"]);
    sandbox.ok(&["ingest", "--reparse", "inbox/2"]);
    sandbox.ok(&["forget", "--url", &format!("{REPO}/pull/1")]);
    let committed_at = sandbox.manifest()["committed_at"].to_string();
    sandbox.ok(&["rebuild"]);
    sandbox.assert_clean();
    let log =
        "SELECT l.version, l.change, p.number FROM page_log l LEFT JOIN pr_history p USING (page_id) ORDER BY 1, 2";
    assert_eq!(sandbox.lines(log), ["1,added,", "1,added,", "2,added,2", "2,removed,", "3,replaced,2", "4,removed,"]);
    assert_eq!(sandbox.lines("SELECT CAST(committed_at AS BIGINT) FROM page_log WHERE version = 4"), [committed_at]);
}

#[test]
fn a_reader_that_polls_it_during_a_backlog_gets_each_page_once() {
    let (sandbox, waves, wave) = (Sandbox::new(), 5, size(120, 4000));
    sandbox.write_pulls(1..=wave);
    let _daemon = Daemon::start(&sandbox, &[], &[NO_GRACE]);
    let (mut seen, mut last) = (Vec::new(), 0);
    let mut poll = || {
        let news = format!("SELECT version, page_id FROM page_log JOIN pages USING (page_id) WHERE version > {last}");
        for row in sandbox.sql(&news) {
            last = last.max(row["version"].as_u64().unwrap());
            seen.push(row["page_id"].as_str().unwrap().to_owned());
        }
        seen.len()
    };
    std::thread::scope(|scope| {
        scope.spawn(|| {
            // The last wave is of recaptures, which are committed later than pages that were read after them.
            (1..=wave).for_each(|number| {
                sandbox.write(format!("inbox/again{number}"), Pull::new(number).capture(1).text());
                sandbox.write_pulls((1..waves - 1).map(|later| later * wave + number));
            });
        });
        eventually(true, || poll() >= (waves * wave) as usize);
    });
    seen.sort();
    assert_eq!(seen, sandbox.lines("SELECT page_id FROM pages ORDER BY page_id"));
}
