//! The SQL of a site's audit.

use pagelake_parse::{Micros, format_time};
use pagelake_session::on_host;

/// The hosts that were fetched, largest first.
pub(super) const HOSTS: &str = "SELECT host, count(*) AS fetches, count(page_id) AS with_a_page,
    count(CASE WHEN status >= 400 THEN 1 END) AS errors, CAST(max(seen_at) AS DATE) AS last_fetched
FROM pagelake_fetches
WHERE host IS NOT NULL
GROUP BY host
ORDER BY fetches DESC, host";

const CHANGE_ORDER: &str =
    "strpos('gone, now fails, changed, new, text not compared, not fetched again', change), address";

/// The first rows of each kind of change, with the kind's size in a last column, `total`.
pub(super) fn first_of_each_kind(changes: &str, rows: usize) -> String {
    format!(
        "SELECT *, count(*) OVER kind AS total FROM ({changes}) changes
        WINDOW kind AS (PARTITION BY change ORDER BY address ROWS BETWEEN UNBOUNDED PRECEDING AND UNBOUNDED FOLLOWING)
        QUALIFY row_number() OVER kind <= {rows} ORDER BY {CHANGE_ORDER}"
    )
}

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
    /// A *repeat* is a fetch of an address whose previous fetch is in another file, or over an hour earlier. A crawl
    /// starts at a time that many repeats span, and after which few lie wholly. Without a pause of an hour before
    /// that time, the repeats must also be a third of the addresses, since one crawl may fetch a few pages twice.
    pub(super) fn start_of_last_crawl(self) -> String {
        format!(
            "WITH own AS (
    SELECT url, seen_at, split_part(source, '!', 1) AS file
    FROM pagelake_fetches WHERE coalesce(method, 'GET') = 'GET' AND {}
), steps AS (
    SELECT seen_at, file, lag(file) OVER in_order AS earlier_file,
        CASE WHEN lag(url) OVER in_order = url THEN lag(seen_at) OVER in_order END AS earlier
    FROM own WINDOW in_order AS (ORDER BY url, seen_at, file)
), visits AS (
    SELECT seen_at, earlier FROM steps
    WHERE earlier IS NULL OR earlier < seen_at - INTERVAL '1 hour' OR earlier < seen_at AND earlier_file <> file
), marks AS (
    SELECT seen_at, CAST(earlier IS NULL AS INT) AS first, 0 AS opens, CAST(earlier IS NOT NULL AS INT) AS closes FROM visits
    UNION ALL
    SELECT earlier, 0, 1, 0 FROM visits WHERE earlier IS NOT NULL
), times AS (
    SELECT seen_at, sum(first) AS firsts, sum(opens) AS opens, sum(closes) AS closes
    FROM marks GROUP BY seen_at
), starts AS (
    SELECT seen_at, seen_at - lag(seen_at) OVER (ORDER BY seen_at) AS pause,
        sum(firsts) OVER so_far - firsts AS addresses_before,
        sum(firsts + closes) OVER () - sum(firsts + closes) OVER so_far + firsts + closes AS visits_since,
        sum(opens - closes) OVER so_far - opens + closes AS spanning,
        sum(opens) OVER () - sum(opens) OVER so_far + opens AS wholly_after
    FROM times WINDOW so_far AS (ORDER BY seen_at ROWS UNBOUNDED PRECEDING)
)
SELECT seen_at FROM starts
WHERE 2 * wholly_after < spanning AND (pause > INTERVAL '1 hour' OR 3 * spanning >= greatest(addresses_before, visits_since))
ORDER BY least(pause, INTERVAL '1 hour') DESC, wholly_after, spanning DESC, seen_at DESC
LIMIT 1",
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
            "SELECT DISTINCT c.url AS address, coalesce(CAST(c.status AS TEXT), 'redirect loop') AS error, p.url AS linked_from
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
            "SELECT url AS address, first_status AS status, redirects, final_url AS final_address,
    coalesce(CAST(c.status AS TEXT), CASE outcome WHEN 'loop' THEN 'redirect loop' WHEN 'ok' THEN 'a page' ELSE 'not fetched' END) AS ends_in
FROM pagelake_url_checks c
WHERE (redirects > 0 OR outcome = 'loop') AND {}
ORDER BY redirects DESC NULLS FIRST, url",
            self.has("url_host(url)")
        );
        let note = "Addresses that lead elsewhere: loops first, and then the longest chains.";
        Question { title: "Redirects", note, sql, is_chart: false }
    }

    pub(super) fn shared_titles(self) -> Question {
        let sql = format!(
            "SELECT title, count(*) OVER (PARTITION BY title) AS pages, url AS address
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
            "SELECT copy.url AS address, min(kept.url) AS copy_of, CAST(round(100 * d.similarity) AS INT) AS percent_alike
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

    /// An address's page before `since` and its page now are chosen as in `latest_pages`.
    pub(super) fn changes(self, since: Micros) -> Question {
        let page = |whole: &str, cut: &str| {
            format!(
                "nullif(substr(CASE WHEN {whole} IS NULL OR octet_length({whole}) = 64 AND {cut} > {whole} THEN {cut} ELSE {whole} END, 65), '')"
            )
        };
        let sql = format!(
            "WITH events AS (
    -- An entry is the fetch's sort key, of 64 digits, and then its page, if any.
    SELECT url, status, concat(fetch_order(seen_at, position, fetch_id), page_id) AS entry,
        seen_at >= TIMESTAMPTZ '{}' AS is_recent, page_id IS NOT NULL AND is_cut AS is_cut,
        CASE WHEN page_id IS NULL THEN status IN (301, 308, 404, 410) ELSE NOT is_cut END AS is_whole_or_end
    FROM pagelake_fetches
    WHERE (page_id IS NOT NULL OR coalesce(method, 'GET') = 'GET') AND {}
), entries AS (
    SELECT url, bool_or(is_recent) AS was_fetched, max(CASE WHEN status >= 400 THEN entry END) = max(entry) AS fails,
        max(CASE WHEN is_whole_or_end THEN entry END) AS new_whole, max(CASE WHEN is_cut THEN entry END) AS new_cut,
        max(CASE WHEN is_whole_or_end AND NOT is_recent THEN entry END) AS old_whole,
        max(CASE WHEN is_cut AND NOT is_recent THEN entry END) AS old_cut
    FROM events
    GROUP BY url
), addresses AS (
    SELECT url, was_fetched, fails,
        {} AS old_id,
        {} AS new_id
    FROM entries
), facts AS (
    SELECT page_id, string_agg(fact, ' ' ORDER BY fact) AS facts
    FROM (
        SELECT page_id, concat_ws(' ', price, currency, availability) AS fact FROM pagelake_page_offers
        UNION ALL SELECT page_id, value FROM meta WHERE key = 'robots'
    ) AS stated
    WHERE page_id IN (SELECT unnest([old_id, new_id]) FROM addresses WHERE old_id <> new_id)
    GROUP BY page_id
), contents AS (
    SELECT p.page_id, p.title, c.text_hash, f.facts
    FROM pages p LEFT JOIN page_content c ON c.page_id = p.page_id LEFT JOIN facts f ON f.page_id = p.page_id
), judged AS (
    SELECT a.url, coalesce(n.title, o.title) AS title,
        CASE WHEN old_id IS NULL THEN 'new' WHEN new_id IS NULL THEN 'gone' WHEN NOT was_fetched THEN 'not fetched again'
            WHEN fails THEN 'now fails'
            WHEN (n.title IS DISTINCT FROM o.title) OR n.text_hash <> o.text_hash OR (n.facts IS DISTINCT FROM o.facts) THEN 'changed'
            WHEN old_id <> new_id AND (n.text_hash IS NULL OR o.text_hash IS NULL) THEN 'text not compared' END AS change
    FROM addresses a
    LEFT JOIN contents o ON o.page_id = old_id
    LEFT JOIN contents n ON n.page_id = new_id
    WHERE old_id IS NOT NULL OR new_id IS NOT NULL
)
SELECT change, url AS address, title
FROM judged
WHERE change IS NOT NULL
ORDER BY {CHANGE_ORDER}",
            format_time(since),
            self.has("host"),
            page("old_whole", "old_cut"),
            page("new_whole", "new_cut"),
        );
        let note = "A page has changed if its title, text, prices or robots tag have. It is gone if its address now gives a 404, a 410 or a permanent redirect, and fails if it gives another error.";
        Question { title: "New, changed or gone", note, sql, is_chart: false }
    }
}
