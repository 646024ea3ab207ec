//! The SQL of a site's audit.

use pagelake_parse::{Micros, format_time};
use pagelake_session::on_host;

/// The hosts that have pages, largest first.
pub(super) const HOSTS: &str = "SELECT host, count(*) AS fetches, count(page_id) AS with_a_page,
    count(CASE WHEN status >= 400 THEN 1 END) AS errors, CAST(max(seen_at) AS DATE) AS last_fetched
FROM pagelake_fetches
WHERE host IS NOT NULL
GROUP BY host
ORDER BY fetches DESC, host";

pub(super) struct Question {
    pub(super) title: &'static str,
    pub(super) note: &'static str,
    /// Its rows have a total order.
    pub(super) sql: String,
    pub(super) is_chart: bool,
}

/// A host with its subdomains, as it was typed.
#[derive(Clone, Copy)]
pub(super) struct Site<'a>(pub(super) &'a str);

impl Site<'_> {
    fn has(self, host: &str) -> String {
        on_host(host, self.0)
    }

    pub(super) fn summary(self) -> String {
        format!(
            "SELECT count(*) AS fetches, min(seen_at) AS first_at, max(seen_at) AS last_at\nFROM pagelake_fetches\nWHERE {}",
            self.has("host")
        )
    }

    pub(super) fn pages(self) -> String {
        format!("SELECT count(*) AS pages\nFROM pagelake_latest_pages\nWHERE {}", self.has("host"))
    }

    /// When the last crawl began, if there was one before it. No input marks a crawl, and one may have many files.
    ///
    /// A page that is fetched again from another file, or over an hour later, is in two crawls. The middle ones of
    /// those two fetches lie in the last two crawls, and the longest pause between them parts the crawls.
    pub(super) fn start_of_last_crawl(self) -> String {
        format!(
            "WITH own AS (
    SELECT url, seen_at, split_part(source, '!', 1) AS file, page_id IS NOT NULL OR status = 304 AS has_page
    FROM pagelake_fetches WHERE {}
), last AS (
    SELECT url, max(seen_at) AS seen_at, last_value(file ORDER BY seen_at, file) AS file
    FROM own WHERE has_page GROUP BY url HAVING min(seen_at) < max(seen_at)
), repeats AS (
    SELECT max(o.seen_at) AS before, l.seen_at AS after
    FROM last l JOIN own o ON o.url = l.url
    WHERE o.has_page AND o.seen_at < l.seen_at AND (o.file <> l.file OR o.seen_at < l.seen_at - INTERVAL '1 hour')
    GROUP BY l.url, l.seen_at
), middle AS (
    SELECT percentile_disc(0.5) WITHIN GROUP (ORDER BY before) AS before,
        percentile_disc(0.5) WITHIN GROUP (ORDER BY after) AS after
    FROM repeats
), pauses AS (
    SELECT seen_at, seen_at - lag(seen_at) OVER (ORDER BY seen_at) AS pause
    FROM middle JOIN own ON seen_at BETWEEN before AND after
)
SELECT seen_at FROM pauses WHERE pause IS NOT NULL ORDER BY pause DESC, seen_at DESC LIMIT 1",
            self.has("host")
        )
    }

    pub(super) fn statuses(self) -> Question {
        let sql = format!(
            "SELECT coalesce(CAST(first_status AS TEXT), 'not recorded') AS status, count(*) AS addresses
FROM pagelake_url_checks
WHERE {}
GROUP BY 1
ORDER BY 1",
            self.has("url_host(url)")
        );
        Question { title: "Statuses", note: "The last answer of each address that was fetched.", sql, is_chart: true }
    }

    pub(super) fn broken_links(self) -> Question {
        let sql = format!(
            "SELECT DISTINCT l.url, coalesce(CAST(c.status AS TEXT), 'redirect loop') AS error, p.url AS linked_from
FROM pagelake_url_checks c
JOIN links l ON url_key(l.url) = c.url
JOIN pagelake_latest_pages p ON p.page_id = l.page_id
WHERE c.outcome IN ('broken', 'loop') AND {}
ORDER BY 1, 3",
            self.has("p.host")
        );
        let note = "Links on this site that end in an error, with each page that has one. Links that the crawler did not follow are not judged.";
        Question { title: "Broken links", note, sql, is_chart: false }
    }

    pub(super) fn redirects(self) -> Question {
        let sql = format!(
            "SELECT url, redirects, final_url,
    coalesce(CAST(status AS TEXT), CASE outcome WHEN 'loop' THEN 'redirect loop' WHEN 'ok' THEN 'a page' ELSE 'not fetched' END) AS ends_in
FROM pagelake_url_checks
WHERE (redirects > 0 OR outcome = 'loop') AND {}
ORDER BY redirects DESC NULLS FIRST, url",
            self.has("url_host(url)")
        );
        let note = "Addresses that lead elsewhere: loops first, and then the longest chains.";
        Question { title: "Redirects", note, sql, is_chart: false }
    }

    pub(super) fn shared_titles(self) -> Question {
        let sql = format!(
            "SELECT title, count(*) OVER (PARTITION BY title) AS pages, url
FROM pagelake_latest_pages
WHERE title <> '' AND {}
QUALIFY pages > 1
ORDER BY pages DESC, title, url",
            self.has("host")
        );
        Question { title: "Duplicate titles", note: "Pages that have the same title as another.", sql, is_chart: false }
    }

    pub(super) fn near_duplicates(self) -> Question {
        let sql = format!(
            "SELECT copy.url, min(kept.url) AS copy_of, CAST(round(100 * d.similarity) AS INT) AS percent_alike
FROM pagelake_near_duplicates d
JOIN pagelake_latest_pages copy ON copy.page_id = d.page_id
LEFT JOIN pagelake_latest_pages kept ON kept.page_id = d.duplicate_of
WHERE {}
GROUP BY copy.url, d.similarity
ORDER BY percent_alike DESC, copy.url",
            self.has("copy.host")
        );
        let note = "Pages whose main text is nearly that of another page, on this site or elsewhere.";
        Question { title: "Near-duplicates", note, sql, is_chart: false }
    }

    pub(super) fn changes(self, since: Micros) -> Question {
        let sql = format!(
            "WITH events AS (
    -- An entry is the fetch's sort key, of 64 digits, and then its page, if any.
    SELECT url, seen_at >= TIMESTAMPTZ '{}' AS is_recent,
        CASE WHEN page_id IS NOT NULL AND NOT is_cut
            OR page_id IS NULL AND status IN (301, 308, 404, 410) AND coalesce(method, 'GET') = 'GET'
        THEN concat(fetch_order(seen_at, position, fetch_id), page_id) END AS entry
    FROM pagelake_fetches
    WHERE {}
), addresses AS (
    SELECT url, bool_or(is_recent) AS was_fetched, nullif(substr(max(entry), 65), '') AS new_id,
        nullif(substr(max(CASE WHEN NOT is_recent THEN entry END), 65), '') AS old_id
    FROM events
    GROUP BY url
), contents AS (
    SELECT p.page_id, p.title, c.text_hash FROM pages p LEFT JOIN page_content c ON c.page_id = p.page_id
), judged AS (
    SELECT a.url, coalesce(n.title, o.title) AS title,
        CASE WHEN old_id IS NULL THEN 'new' WHEN new_id IS NULL THEN 'gone' WHEN NOT was_fetched THEN 'not fetched again'
            WHEN (n.title IS DISTINCT FROM o.title) OR n.text_hash <> o.text_hash THEN 'changed' END AS change
    FROM addresses a
    LEFT JOIN contents o ON o.page_id = old_id
    LEFT JOIN contents n ON n.page_id = new_id
    WHERE old_id IS NOT NULL OR new_id IS NOT NULL
)
SELECT change, url, title
FROM judged
WHERE change IS NOT NULL
ORDER BY strpos('gone changed new not fetched again', change), url",
            format_time(since),
            self.has("host")
        );
        let note = "A page has changed if its title or its text has. It is gone if its address now gives a 404, a 410 or a permanent redirect.";
        Question { title: "New, changed or gone", note, sql, is_chart: false }
    }
}
