//! Consistency checks between a version's tables. Each is a SQL query that shares no code with the ingester, and
//! lists the pages that violate it.

use pagelake_schemas::{Check, TableGroup, captures_of, page_log};
use pagelake_store::{Progress, Version};

use crate::namespace::FETCHES;
use crate::{Result, Session};

fn repeated(table: &str, key: &str) -> String {
    format!("SELECT min(page_id) AS page_id FROM \"{table}\" GROUP BY {key} HAVING count(*) > 1")
}

/// Pages whose rows in `table` do not have the positions 0 to `count` - 1.
fn miscounted(table: &str, count: &str) -> String {
    format!(
        "SELECT page_id FROM (
            SELECT page_id, 1 AS pages, {count} AS stated, 0 AS n, 0 AS total FROM pages
            UNION ALL SELECT page_id, 0, 0, 1, position FROM {table}
         ) GROUP BY page_id HAVING sum(pages) = 0 OR sum(n) <> max(stated) OR 2 * sum(total) <> sum(n) * (sum(n) - 1)"
    )
}

/// Pages in `table` that have a fetch, and that a later one has replaced at each of their addresses.
fn superseded(table: &str) -> String {
    Check::pages_missing(&Check::pages_in_both(&ids(table), &ids(FETCHES)), &ids("pagelake_latest_pages"))
}

fn ids(table: &str) -> String {
    format!("SELECT page_id FROM \"{table}\"")
}

fn check(problem: impl Into<String>, sql: String) -> Check {
    Check { problem: problem.into(), sql }
}

fn raw_checks(version: &Version) -> Vec<Check> {
    let mut checks = vec![
        check("pages has a page twice", repeated("pages", "page_id")),
        check("meta does not match pages.n_meta", miscounted("meta", "n_meta")),
        check("links does not match pages.n_links", miscounted("links", "n_links")),
    ];
    if version.has_fetches() {
        let fetched = format!("{} WHERE page_id IS NOT NULL", ids(FETCHES));
        let twice = format!(
            "SELECT min(coalesce(page_id, fetch_id)) AS page_id FROM {FETCHES} GROUP BY fetch_id HAVING count(*) > 1"
        );
        let with_address = format!("{} WHERE url IS NOT NULL", ids("pages"));
        checks.push(check("fetches has a fetch twice", twice));
        checks.push(check("fetches has a page that pages lacks", Check::pages_missing(&fetched, &ids("pages"))));
        checks.push(check("fetches lacks a page that has an address", Check::pages_missing(&with_address, &fetched)));
    }
    if !version.files(&page_log::TABLE.name).is_empty() {
        let present = "SELECT page_id FROM page_log GROUP BY page_id
            HAVING max(version) > coalesce(max(CASE WHEN change = 'removed' THEN version END), -1)";
        checks.push(check("page_log lacks a page", Check::pages_missing(&ids("pages"), present)));
        checks.push(check("page_log has a page that pages lacks", Check::pages_missing(present, &ids("pages"))));
    }
    checks
}

/// The checks that apply to any extractor's tables.
fn derived_checks(version: &Version, group: &TableGroup) -> Vec<Check> {
    let Some((extractor, _)) = group.extractor() else { return Vec::new() };
    // Snapshots, exports and format 1 have no table of captures.
    let captures = Some(captures_of(extractor).name).filter(|table| !version.files(table).is_empty());
    let mut checks = Vec::new();
    for table in group.tables.iter().filter(|table| version.rows(&table.name) > 0) {
        let name = &table.name;
        let key: Vec<String> = table.key.iter().map(|column| format!("\"{column}\"")).collect();
        checks.push(check(format!("{name} has a row twice"), repeated(name, &key.join(", "))));
        checks.push(check(
            format!("{name} has a page that pages lacks"),
            Check::pages_missing(&ids(name), &ids("pages")),
        ));
        if group.follows_fetches() {
            checks.push(check(format!("{name} has rows of a page that is no address's latest"), superseded(name)));
        } else if let Some(captures) = captures.as_ref().filter(|_| group.keeps_best()) {
            let rank = Check::RANK;
            let best = format!("SELECT right(max({rank}), 32) AS page_id FROM \"{captures}\" GROUP BY entity");
            checks.push(check(
                format!("{name} has rows of a capture that another beats"),
                Check::pages_missing(&ids(name), &best),
            ));
        }
    }
    checks
}

/// Makes joins sort, since a hash join cannot spill to disk, and leaves each partition enough memory to spill. With
/// fewer than two partitions, DataFusion would use a hash join anyway.
fn spill_rather_than_fail(session: &Session) {
    const BYTES_PER_PARTITION: usize = 64 << 20;
    let state = session.context.state_ref();
    let mut state = state.write();
    let options = state.config_mut().options_mut();
    options.optimizer.prefer_hash_join = false;
    let partitions = session.database.settings.memory_bytes / BYTES_PER_PARTITION;
    options.execution.target_partitions = options.execution.target_partitions.min(partitions).max(2);
}

/// A description of each check that the session's version fails, with an example page. It changes the session's options.
pub async fn violations(session: &Session, progress: Progress<'_>) -> Result<Vec<String>> {
    let (session, version) = (Session { sees_internal: true, ..session.clone() }, session.pin()?);
    spill_rather_than_fail(&session);
    let mut checks = raw_checks(&version);
    let groups = session.groups(&version);
    let derived = groups.iter().flat_map(|group| derived_checks(&version, group));
    let own = session.database.settings.definitions.checks.iter().cloned();
    checks.extend(derived.chain(own));
    let mut violations = Vec::new();
    let total = checks.len() as u64;
    for (done, Check { problem, sql: pages }) in (0..).zip(checks) {
        progress(done, total);
        let rows = session.json_rows(&format!("SELECT count(*) AS n, min(page_id) AS example FROM ({pages})")).await?;
        if let Some((count, example)) = rows.first().and_then(|row| row["n"].as_u64().zip(row["example"].as_str())) {
            violations.push(format!("{problem} ({count} in all, such as page {example})"));
        }
    }
    Ok(violations)
}
