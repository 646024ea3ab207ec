//! Pages whose links could be misread, and the self-checks.

use crate::harness::{Page, Pull, Sandbox};

const SHA: &str = "1234567890123456789012345678901234567890";

fn load(text: &str, query: &str) -> Vec<String> {
    let sandbox = Sandbox::new();
    sandbox.write("inbox/page", text);
    sandbox.ok(&["ingest"]);
    sandbox.lines(query)
}

fn with_timeline(header_user: &'static str, build: impl FnOnce(&mut Page)) -> String {
    let mut pull = Pull { header_user, ..Pull::new(1) };
    build(&mut pull.timeline);
    pull.text()
}

fn commit_event(page: &mut Page) -> &mut Page {
    page.link(&SHA[..7], &format!("~/commit/{SHA}")).link("Mar 3, 2026", "~/pull/1#event-2")
}

#[test]
fn a_merge_is_told_from_closing_in_a_commit() {
    let outcome = |text: String| load(&text, "SELECT state, merged_by, warnings FROM pull_requests");
    assert_eq!(outcome(with_timeline("heron", |page| _ = commit_event(page.person("heron")))), ["merged,heron,[]"]);
    assert_eq!(outcome(with_timeline("otter", |page| _ = commit_event(page.person("heron")))), [",,[]"]);
    // The merge queue names no actor.
    assert_eq!(outcome(with_timeline("heron", |page| _ = commit_event(page))), ["merged,heron,[]"]);
    let reopened = with_timeline("otter", |page| {
        _ = commit_event(page.person("otter"))
            .link("otter", "/otter")
            .link("March 4, 2026 10:00", "~/pull/1#commits-pushed-1")
    });
    assert_eq!(outcome(reopened), [",,[]"]);
    // An author's merge needs more evidence.
    let unclear = with_timeline("otter", |page| _ = commit_event(page.person("otter")));
    let merge = "SELECT is_merged, state, merged_on, merge_commit_sha, warnings[1], \
                 (SELECT count(*) FROM pr_events WHERE kind = 'merged') FROM pull_requests";
    assert_eq!(load(&unclear, merge), [",,,,merge_unclear,0"]);
    let with_checks = with_timeline("otter", |page| _ = commit_event(page.person("otter")).placeholder());
    assert_eq!(outcome(with_checks), ["merged,otter,[]"]);
}

#[test]
fn what_a_dump_leaves_unclear_is_null() {
    let whole = Pull::new(1).text();
    let cut = &whole[..whole.find("| Sign in to comment").unwrap()];
    assert_eq!(
        [&whole, cut].map(|text| load(text, "SELECT 1, is_merged FROM pull_requests").concat()),
        ["1,false", "1,"]
    );
    let unclear = Pull { sidebar: Page::default().person("newt").placeholder().clone(), ..Pull::new(1) };
    assert_eq!(
        load(&unclear.text(), "SELECT reviewers, assignees, warnings[1] FROM pull_requests"),
        [",,sidebar_unclear"]
    );
}

#[test]
fn a_milestone_keeps_its_number_when_it_is_renamed() {
    let text = with_timeline("otter", |page| {
        page.person("otter").link("Next", "~/milestone/4").link("Mar 3, 2026", "~/pull/1#event-2");
        page.person("otter")
            .link("1.0", "~/milestone/4")
            .link("2.0", "~/milestone/5")
            .link("Mar 4, 2026", "~/pull/1#event-3");
    });
    let events = "SELECT targets[1], milestone_number FROM pr_events WHERE kind = 'milestoned' ORDER BY position";
    assert_eq!(load(&text, events), ["Next,4", "1.0,4"]);
}

#[test]
fn who_writes_in_a_thread_or_is_listed_as_having_reviewed_is_a_reviewer_in_every_view() {
    let mut pull = Pull { sidebar: Page::default(), ..Pull::new(1) };
    pull.timeline.person("heron").link("Mar 3, 2026", "~/pull/1#discussion_r2").placeholder();
    pull.sidebar.person("heron");
    for login in ["newt", "apps/tidy"] {
        pull.sidebar.person(login).link("", &format!("~/pull/1/files/{SHA}"));
    }
    pull.sidebar.placeholder().placeholder().link("", "/otter");
    let query = "SELECT array_to_string(reviewed_by, ' '), (SELECT human_reviewers FROM pr_facts),
        (SELECT sum(prs_reviewed) FROM contributors WHERE NOT is_bot) FROM pull_requests";
    assert_eq!(load(&pull.text(), query), ["heron newt tidy,2,2"]);
}

#[test]
fn an_older_page_gives_its_branches_and_its_sidebar_and_a_part_that_it_lacks_is_null() {
    let item = |content: &str| format!("<div class=discussion-sidebar-item>{content}</div>");
    let reviewers = item(
        "Reviewers <img alt=@acme/cooks><span class=js-reviewer-team>cooks</span> <a href=/heron></a><a href=/heron>heron</a>",
    );
    let others = item("Labels <a href=/a/b/labels/bug>bug</a>") + &item("Assignee <a href=/newt>newt</a>");
    let page = |sidebar: &str| {
        format!(
            "<html><title>Boil by otter · Pull Request #1 · a/b</title><meta name=hostname content=github.com>
            <div class=gh-header-meta><div class=State>Open</div> <a href=/otter>otter</a> wants to merge 1 commit into
            <span class=commit-ref title=a/b:main>a:main</span> from <span class=commit-ref title=otter/c:fix>otter:fix</span></div>
            {sidebar}<a href=/otter></a><a href=/otter>otter</a> <a href=#issue-1>Mar 2, 2016</a>
            <a href=/login?return_to=x>Sign in to comment</a><footer><a href=/>GitHub</a></footer></html>"
        )
    };
    let query = "SELECT concat_ws(' ', state, base_ref, head_repo, head_ref, array_to_string(reviewers, '+'),
        array_to_string(assignees, '+'), array_to_string(labels, '+'), warnings[1]), reviewers IS NULL FROM pull_requests";
    assert_eq!(load(&page(&(reviewers + &others)), query), ["open main otter/c fix acme/cooks+heron newt bug,false"]);
    assert_eq!(load(&page(&others), query), ["open main otter/c fix newt bug no_sidebar,true"]);
    assert_eq!(load(&page(""), query), ["open main otter/c fix no_sidebar,true"]);
}

#[test]
fn links_in_a_comment_are_not_part_of_the_pages_structure() {
    let text = with_timeline("otter", |page| {
        page.person("heron").link("Mar 3, 2026", "~/pull/1#issuecomment-2");
        page.link("this commit", &format!("~/pull/1/commits/{SHA}"))
            .link(&SHA[..7], &format!("~/pull/1/commits/{SHA}"));
        page.link("here", &format!("~/pull/1/files#diff-{SHA}"))
            .link("bug", "~/labels/bug")
            .link("v2", "~/milestone/2");
        page.link("#1 (comment)", "~/pull/1#issuecomment-9").link("Mar 2, 2026", "~/pull/1#issue-1").placeholder();
    });
    let counts = "SELECT (SELECT count(*) FROM pr_events) e, (SELECT count(*) FROM pr_commits) c, (SELECT count(*) FROM pr_review_threads) t, labels, milestone FROM pull_requests";
    assert_eq!(load(&text, counts), ["2,1,0,[],"]);
}

#[test]
fn reviewers_are_told_from_assignees_without_a_placeholder_between_them() {
    let people = |build: &dyn Fn(&mut Page)| {
        let mut pull = Pull { sidebar: Page::default(), ..Pull::new(1) };
        pull.timeline.person("newt").link("Mar 3, 2026", "~/pull/1#event-2");
        build(&mut pull.sidebar);
        pull.sidebar.placeholder().link("", "/otter");
        load(
            &pull.text(),
            "SELECT array_to_string(reviewers, ' ') r, array_to_string(assignees, ' ') a FROM pull_requests",
        )
    };
    assert_eq!(people(&|sidebar| _ = sidebar.person("newt")), ["\"\",newt"]);
    assert_eq!(
        people(&|sidebar| _ = sidebar.person("heron").link("", &format!("~/pull/1/files/{SHA}")).person("newt")),
        ["heron,newt"]
    );
    assert_eq!(people(&|sidebar| _ = sidebar.person("heron").placeholder().person("heron")), ["heron,heron"]);
}

#[test]
fn each_self_check_can_fail() {
    let whole = Pull::new(1).text();
    let sandbox = Sandbox::new();
    let cases = [
        ("commit_count_mismatch", whole.replace("Commits1 (1)", "Commits2 (2)")),
        ("merger_mismatch", with_timeline("newt", |page| _ = commit_event(page.person("heron")))),
        (
            "opener_mismatch",
            whole.replace(
                "| https://github.com/otter |\n| otter | https://github.com/otter |",
                "| newt | https://github.com/newt |",
            ),
        ),
        ("event_after_capture", whole.replace("Mar 2, 2026", "Mar 2, 2036")),
        (
            "unknown_anchor",
            with_timeline("otter", |page| _ = page.person("heron").link("Mar 3, 2026", "~/pull/1#novelty-2")),
        ),
        ("timeline_folded", with_timeline("otter", |page| _ = page.link("12 hidden items", "~/pull/1/more"))),
        ("no_timeline", whole.replace("#issue-1", "#issuecomment-1")),
        ("no_header", whole.replace("#top", "#summit")),
        ("no_footer", whole.replace("| Contact |", "| Docs |")),
        (
            "sidebar_unclear",
            Pull { sidebar: Page::default().person("newt").placeholder().clone(), ..Pull::new(1) }.text(),
        ),
        ("no_sidebar", whole.replace("Sign in to comment", "Join in")),
    ];
    cases.iter().for_each(|(warning, text)| sandbox.write(format!("inbox/{warning}"), text));
    sandbox.write("inbox/none", &whole);
    assert!(sandbox.ok(&["ingest"]).err.contains("1 page failed the self-check no_sidebar"));
    for row in sandbox
        .sql("SELECT source, array_to_string(warnings, ' ') AS warnings FROM pr_history JOIN pages USING (page_id)")
    {
        assert_eq!(row["warnings"], row["source"].as_str().unwrap().trim_start_matches("./inbox/").replace("none", ""));
    }
    assert_eq!(sandbox.count("pr_history"), 12);
}

#[test]
fn what_a_cut_page_does_not_show_is_null() {
    let whole = Pull::new(1).text();
    let cut = &whole[..whole.find("| Sign in to comment").unwrap()];
    assert_eq!(
        load(cut, "SELECT is_complete, title, labels, reviewers, participants FROM pull_requests"),
        ["false,Boil 1 take 0,,,"]
    );
}

#[test]
fn a_sign_in_wall_at_a_pull_requests_address_stays_raw() {
    let wall = "| hostname | github.com |\n| Skip to content | https://github.com/a/b/pull/1#start-of-content |\n| Sign in | https://github.com/login |";
    assert_eq!(load(wall, "SELECT (SELECT count(*) FROM pages) p, count(*) FROM pr_history"), ["1,0"]);
}

#[test]
fn a_changed_footer_is_no_part_of_the_sidebar() {
    let footer = "| Security | https://github.com/security |\n| Contact |";
    let whole = Pull::new(1).text().replace("| Contact |", footer);
    let without_logo = whole.replace("| https://github.com |\n", "");
    let renamed = without_logo.replace("| Terms |", "| Terms of Service |").replace("?tags=dotcom-footer", "");
    for text in [whole.replace("| https://github.com |", "| Home | https://github.com |"), without_logo, renamed] {
        assert_eq!(load(&text, "SELECT is_complete, assignees, warnings FROM pull_requests"), ["true,[],[]"]);
    }
}

#[test]
fn a_hidden_comment_lends_nothing_to_the_commit_below_it() {
    let commit = format!("~/pull/1/commits/{SHA}");
    let text = with_timeline("otter", |page| {
        page.link("", "/apps/tidy-bot")
            .link("Sign in to view", "/login?return_to=x")
            .link("Stir", &commit)
            .link(&SHA[..7], &commit);
    });
    assert_eq!(load(&text, "SELECT title, author FROM pr_commits WHERE position = 1"), ["Stir,"]);
}
