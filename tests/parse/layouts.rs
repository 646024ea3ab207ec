//! A random page gives the same rows in the table layout and in the plain one.

use fastrand::Rng;

use crate::harness::{Page, Pull, Sandbox};

const PEOPLE: [&str; 5] = ["otter", "heron", "newt-2", "ghost", "apps/tidy-bot"];
const WORDS: [&str; 14] = [
    "fix",
    "a | b",
    "|",
    "naïve",
    "日本語",
    "#12",
    "x\u{a0}y",
    "two  spaces",
    "line\nbreak",
    "https://example.com/a",
    "(see)",
    "a&amp;b",
    "Links:",
    "-",
];

fn words(rng: &mut Rng) -> String {
    let words: Vec<_> = (0..rng.usize(1..5)).map(|_| rng.choice(WORDS).unwrap()).collect();
    // A line of a cell that ends in ` |` would end its row.
    format!("{} end", words.join(" "))
}

fn sha(rng: &mut Rng) -> String {
    (0..40).map(|_| rng.digit(16)).collect()
}

fn body(page: &mut Page, rng: &mut Rng) {
    for _ in 0..rng.usize(0..3) {
        match rng.u8(0..4) {
            0 => page.link("#3", &format!("/other/repo/issues/{}", rng.u32(1..9))),
            1 => page.link("https://example.org/x/", "https://example.org/x/"),
            2 => {
                page.link(&words(rng), "https://archive.example.net/2020/https://example.com/?next=https://example.org")
            }
            _ => page.link("@heron", "/heron"),
        };
    }
    page.placeholder();
}

fn random_pull(number: u32, rng: &mut Rng) -> Pull {
    let (mut pull, here) = (Pull::new(number), format!("~/pull/{number}"));
    for id in 10..rng.u32(10..25) {
        let (page, actor, commit) = (&mut pull.timeline, rng.choice(PEOPLE).unwrap(), sha(rng));
        let date = if rng.bool() { format!("Mar {id}, 2026") } else { format!("March {id}, 2026 09:{id}") };
        let anchor = |kind: &str| format!("{here}#{kind}{id}");
        match rng.u8(0..7) {
            0 => body(page.person(actor).link(&date, &anchor("issuecomment-")), rng),
            1 => _ = page.person(actor).link(&words(rng), "~/issues?q=label%3Ax").link(&date, &anchor("event-")),
            2 => {
                _ = page
                    .person(actor)
                    .link(&words(rng), &format!("~/milestone/{}", rng.u8(1..3)))
                    .link(&date, &anchor("event-"))
            }
            3 => {
                _ = page.person(actor).link(&date, &anchor("ref-issue-")).link(&words(rng), &format!("~/issues/{id}00"))
            }
            4 => {
                _ = page
                    .link("", &format!("/{actor}"))
                    .link(&words(rng), &format!("{here}/commits/{commit}"))
                    .link(&commit[..7], &format!("{here}/commits/{commit}"))
            }
            5 => {
                _ = page.person(actor).link(&commit[..7], &format!("~/commit/{commit}")).link(&date, &anchor("event-"))
            }
            _ => {
                page.person(actor).link(&date, &anchor("pullrequestreview-"));
                page.link("src/a b.rs", &format!("{here}/files/{commit}#diff-{commit}"));
                if rng.bool() {
                    page.link("otter", "/otter").link(&date, &anchor("discussion_r"));
                }
                body(page, rng);
            }
        }
    }
    let mut sidebar = Page::default();
    for _section in ["reviewers", "assignees"] {
        for login in PEOPLE.into_iter().filter(|_| rng.u8(0..3) == 0) {
            sidebar.person(login);
        }
        sidebar.placeholder();
    }
    sidebar.links.pop();
    sidebar.link(&words(rng), "~/issues?q=label%3Ax").placeholder().link("", "/otter");
    Pull { sidebar, ..pull }
}

#[test]
fn both_layouts_give_the_same_rows() {
    let (table, plain) = (Sandbox::new(), Sandbox::new());
    let mut rng = Rng::with_seed(7);
    for number in 1..=200 {
        let page = random_pull(number, &mut rng).page();
        table.write(format!("inbox/{number}"), page.table());
        plain.write(format!("inbox/{number}"), page.plain());
    }
    for sandbox in [&table, &plain] {
        assert_eq!(sandbox.ok(&["ingest"]).summary(), "200 loaded, 0 duplicate, 0 skipped, 0 rejected");
    }
    for query in [
        "SELECT * EXCLUDE (page_id, format) FROM pull_requests ORDER BY number",
        "SELECT * EXCLUDE (page_id) FROM pr_events ORDER BY number, position",
        "SELECT * EXCLUDE (page_id) FROM pr_commits ORDER BY number, position",
        "SELECT * EXCLUDE (page_id) FROM pr_review_threads ORDER BY number, position",
        "SELECT * EXCLUDE (page_id) FROM pr_references ORDER BY number, link_position",
        "SELECT p.url AS page, l.position, l.text, l.url FROM links l JOIN pages p USING (page_id) ORDER BY 1, 2",
    ] {
        let (from_table, from_plain) = (table.lines(query), plain.lines(query));
        assert!(from_table.len() >= 100, "{query}");
        assert_eq!(from_table.len(), from_plain.len(), "{query}");
        from_table.iter().zip(&from_plain).for_each(|(a, b)| assert_eq!(a, b, "{query}"));
    }
}

#[test]
fn an_unknown_glued_key_is_not_guessed_and_leaks_no_token() {
    let sandbox = Sandbox::new();
    let meta = "og:image:altA kettle\nog:imagehttps://example.com/a.png\nrelease-channelbeta\nshiny-new-keyvalue\nnew-nonceabc123\nvisitor-hmacabc";
    sandbox.write(
        "inbox/a",
        format!(
            "Title: T\n\nX: @kettle\n\nDomain: example.com\n\n{meta}\n\nLinks:\n\nAhttps://example.com/?a=1&amp;b=2"
        ),
    );
    sandbox.ok(&["ingest"]);
    assert_eq!(
        sandbox.lines("SELECT key, value FROM meta ORDER BY position"),
        [
            "twitter:site,@kettle",
            "og:image:alt,A kettle",
            "og:image,https://example.com/a.png",
            ",release-channelbeta",
            ",shiny-new-keyvalue",
            ",",
            "visitor-hmac,"
        ]
    );
    assert_eq!(sandbox.lines("SELECT url FROM links"), ["\"https://example.com/?a=1&amp;b=2\""]);
    assert_eq!(sandbox.lines("SELECT title, url, is_complete FROM pages"), ["T,,false"]);
}

#[test]
fn another_sites_table_splits_where_its_meta_rows_end() {
    let sandbox = Sandbox::new();
    let rows = "| og:image | https://example.com/a.png |\n| shop-id | 12 |\n| app:icon | https://example.com/i.png |\n| Home | https://example.com/ |\n| read-me | mailto:a@example.com |";
    sandbox.write("inbox/a", rows);
    sandbox.ok(&["ingest"]);
    assert_eq!(sandbox.lines("SELECT n_meta, n_links, url, is_complete FROM pages"), ["3,2,,"]);
    assert_eq!(sandbox.lines("SELECT text, host FROM links ORDER BY position"), ["Home,example.com", "read-me,"]);
}

#[test]
fn a_description_may_hold_the_plain_layouts_own_labels() {
    let sandbox = Sandbox::new();
    let description = "\n\nX Description: Fixes it.\nLinks:\nDomain: example.com\nSee above.\n\nDomain:";
    sandbox.write("inbox/a", Pull::new(1).page().plain().replace("\n\nDomain:", description));
    sandbox.ok(&["ingest"]);
    assert_eq!(
        sandbox.lines("SELECT n_meta, n_links, warnings FROM pull_requests JOIN pages USING (page_id)"),
        [format!("7,{},[]", Pull::new(1).page().links.len())]
    );
}

#[test]
fn dumps_joined_end_to_end_are_rejected_and_the_first_stays() {
    for layout in [Page::table, Page::plain] {
        let sandbox = Sandbox::new();
        sandbox.write("inbox/a", layout(&Pull::new(1).page()));
        sandbox.ok(&["ingest"]);
        let rows = sandbox.lines("SELECT * FROM pull_requests");
        sandbox.append("inbox/a", layout(&Pull::new(2).page()));
        assert!(sandbox.run(&["ingest"]).exits(3).err.contains("several pages"));
        assert_eq!(sandbox.lines("SELECT * FROM pull_requests"), rows);
    }
}
