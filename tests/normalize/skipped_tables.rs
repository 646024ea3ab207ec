//! `ingest.skip_tables`: what was derived from a page stays, though the lake has not kept its HTML.

use std::collections::BTreeMap;
use std::fs;

use crate::harness::packing::capture;
use crate::harness::{Sandbox, repository, size};

const SKIPPABLE: [&str; 9] = [
    "page_html",
    "page_content",
    "headings",
    "resources",
    "json_ld",
    "microdata",
    "page_offers",
    "page_table_rows",
    "page_signatures",
];
const LATEST: &str = "url = 'https://shop.example/*'\ncaptures = 'latest'\nrows = 'li.product'\n[columns]
price = { css = '.price', pattern = '€?(.+)', type = 'float' }";

/// A pull request whose state, branches and reviewing team are in its HTML alone.
fn pull_request(day: u32, team: &str) -> String {
    let html = format!(
        "<html><title>Boil by otter · Pull Request #1 · a/b</title><meta name=hostname content=github.com>
        <div class=gh-header-meta><div class=State>Open</div> <a href=/otter>otter</a> wants to merge 1 commit into
        <span class=commit-ref title=a/b:main>a:main</span> from <span class=commit-ref title=otter/c:fix>otter:fix</span></div>
        <div class=discussion-sidebar-item>Reviewers <img alt=@acme/{team}><span class=js-reviewer-team>{team}</span></div>
        <div class=discussion-sidebar-item>Labels <a href=/a/b/labels/bug>bug</a></div>
        <a href=/otter></a><a href=/otter>otter</a> <a href=#issue-1>Mar 2, 2016</a>
        <a href=/login?return_to=x>Sign in to comment</a><footer><a href=/>GitHub</a></footer></html>"
    );
    capture("https://github.com/a/b/pull/1", day, &html)
}

/// A lake with the earlier capture of a pull request, an issue and a shop's page, and perhaps with the later ones.
fn lake(skipped: &[&str], has_later: bool) -> Sandbox {
    let sandbox = Sandbox::new();
    let sample = |name: &str| fs::read_to_string(repository(&format!("samples/{name}.html"))).unwrap();
    let issue = |day, verb| {
        let html = sample("moon-ferry-114").replace("stalls", verb);
        capture("https://github.com/fictional-labs/moon-ferry/issues/114", day, &html)
    };
    sandbox.write("config.toml", format!("[ingest]\nskip_tables = {skipped:?}"));
    sandbox.write("latest.toml", LATEST);
    sandbox.write("inbox/pull-earlier", pull_request(1, "cooks"));
    sandbox.write("inbox/issue-earlier", issue(1, "stalls"));
    sandbox.ok(&["ingest"]);
    sandbox.ok(&["table", "add", "latest.toml"]);
    sandbox.write("inbox/shop-earlier", sample("sites/shop-kettles-earlier"));
    if has_later {
        sandbox.write("inbox/pull-later", pull_request(2, "tasters"));
        sandbox.write("inbox/issue-later", issue(2, "hangs"));
        sandbox.write("inbox/shop-later", sample("sites/shop-kettles"));
    }
    sandbox.ok(&["ingest"]);
    sandbox
}

fn rows(sandbox: &Sandbox) -> BTreeMap<String, Vec<String>> {
    let mut tables = sandbox.content();
    tables.insert("latest".to_owned(), sandbox.lines("SELECT * FROM latest ORDER BY 1, 2, 3"));
    tables
}

#[test]
fn rebuild_changes_no_row_and_after_forget_the_earlier_captures_have_all_theirs() {
    for setting in size(vec![0b00001, 0b01010, 0b11111], (0..32).collect()) {
        let skipped: Vec<_> = (0..).zip(SKIPPABLE).filter(|(bit, _)| setting >> bit & 1 == 1).map(|it| it.1).collect();
        let sandbox = lake(&skipped, true);
        let loaded = rows(&sandbox);
        sandbox.ok(&["rebuild"]);
        assert_eq!(rows(&sandbox), loaded, "{skipped:?}");

        sandbox.ok(&["compact"]);
        sandbox.ok(&["forget", "--where", "source LIKE '%-later'"]);
        let earlier = rows(&lake(&skipped, false));
        assert_eq!(rows(&sandbox), earlier, "{skipped:?}");
        assert!(earlier["pull_requests"][0].contains("acme/cooks"));
        assert!(["issues", "comments", "latest"].iter().all(|&table| !earlier[table].is_empty()));
        sandbox.assert_clean();
    }
}

#[test]
fn repair_restores_the_best_captures_rows_without_their_html() {
    let sandbox = lake(&["page_html"], true);
    assert!(sandbox.run(&["rebuild", "--redact"]).exits(1).err.contains("may still hold secrets"));
    sandbox.assert_clean();
    let loaded = rows(&sandbox);
    ["pr_events", "comments", "latest"].into_iter().for_each(|table| sandbox.remove(&sandbox.file_of(table)));
    sandbox.ok(&["repair"]);
    assert_eq!(rows(&sandbox), loaded);
    sandbox.assert_clean();
}
