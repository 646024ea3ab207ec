//! The samples give the rows of the model that they were rendered from.

use serde_json::Value;

use crate::harness::{Sandbox, repository};

#[test]
fn every_sample_gives_its_expected_rows() {
    let sandbox = Sandbox::with_samples();
    let expected: Value =
        serde_json::from_slice(&std::fs::read(repository("tests/data/samples.json")).unwrap()).unwrap();
    let pages = sandbox.sql("SELECT * FROM pages WHERE source NOT LIKE '%/samples/sites/%'");
    assert_eq!(pages.len(), expected.as_object().unwrap().len());
    let tables = [
        ("pages", pages.clone()),
        ("pull_requests", sandbox.sql("SELECT * FROM pr_history")),
        ("pr_events", sandbox.sql("SELECT * FROM pr_events ORDER BY position")),
        ("pr_commits", sandbox.sql("SELECT * FROM pr_commits ORDER BY position")),
        ("pr_review_threads", sandbox.sql("SELECT * FROM pr_review_threads ORDER BY position")),
        ("pr_references", sandbox.sql("SELECT * FROM pr_references ORDER BY relation, other_repo, other_number")),
        ("issues", sandbox.sql("SELECT * FROM issues")),
        ("issue_events", sandbox.sql("SELECT * FROM issue_events ORDER BY position")),
        ("comments", sandbox.sql("SELECT * FROM comments ORDER BY position")),
    ];
    for (name, wanted) in expected.as_object().unwrap() {
        let page = pages.iter().find(|page| page["source"].as_str().unwrap().contains(&format!("/{name}."))).unwrap();
        // Only the best capture of a pull request has rows beyond those of the first two tables.
        for (table, rows) in &tables[..if name.ends_with("-earlier") { 2 } else { tables.len() }] {
            let found: Vec<_> = rows.iter().filter(|row| row["page_id"] == page["page_id"]).collect();
            let wanted = wanted[table].as_array().map_or(&[][..], Vec::as_slice);
            assert_eq!(found.len(), wanted.len(), "{name}: {table}");
            for (found, wanted) in found.iter().zip(wanted) {
                for (column, value) in wanted.as_object().unwrap() {
                    assert_eq!(&found[column], value, "{name}: {table}.{column}");
                }
            }
        }
    }
    sandbox.ok(&["verify"]);
}

#[test]
fn every_fact_points_at_the_link_that_it_came_from() {
    let sandbox = Sandbox::with_samples();
    for (table, agreement) in [
        ("pr_events", "ends_with(l.url, '#' || t.anchor)"),
        ("pr_commits", "ends_with(l.url, t.sha)"),
        ("pr_review_threads", "l.text = t.path"),
        ("pr_references", "strpos(l.url, '/' || t.other_number) > 0"),
    ] {
        let query = format!(
            "SELECT bool_and({agreement}), count(*) FROM {table} t JOIN links l ON l.page_id = t.page_id AND l.position = t.link_position"
        );
        assert_eq!(sandbox.lines(&query), [format!("true,{}", sandbox.count(table))], "{table}");
    }
}

#[test]
fn the_table_reference_in_the_docs_is_that_of_the_binary() {
    let reference = Sandbox::new().ok(&["schema", "--format", "markdown"]).out;
    let docs = std::fs::read_to_string(repository("docs/tables.md")).unwrap();
    assert!(
        docs.ends_with(&format!("{}\n", reference.trim_end())),
        "end docs/tables.md with the output of `pagelake schema --format markdown`"
    );
}
