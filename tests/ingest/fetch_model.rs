//! Random crawls arrive in random orders and pieces, with renames, repeats and crashes. `fetches`, `latest_pages` and an
//! own table always end up as a simple model says.

use std::collections::{BTreeMap, BTreeSet};

use fastrand::Rng;

use crate::harness::packing::{crawled, dated_record, priced};
use crate::harness::{ALWAYS_PACK, COMMIT_STEPS, NO_GRACE, Sandbox, size};

const PATHS: [&str; 4] = ["a", "b", "c", "d"];
/// 2026-03-01, in seconds.
const MARCH: u64 = 1_772_323_200;
const DAY: u64 = 86_400;

#[derive(Clone, Debug)]
struct Page {
    /// The day of the response that had it, or 0 if it is undated.
    day: u32,
    path: &'static str,
    price: u32,
    is_cut: bool,
}

impl Page {
    fn key(&self) -> String {
        format!("{}:{}:{}", self.path, self.day, self.price)
    }
}

#[derive(Debug)]
pub(super) struct Fetch {
    path: &'static str,
    status: u16,
    is_revisit: bool,
    page: Option<Page>,
}

pub(super) struct File {
    pub(super) name: String,
    pub(super) content: String,
    written: usize,
    /// Its time when it is empty. Each byte adds a second, which stays within a day.
    pub(super) start: u64,
}

/// Each day has either one WARC record, in any of three files, or one file of undated records.
pub(super) fn crawl(rng: &mut Rng) -> (Vec<Fetch>, Vec<File>) {
    let file = |name, start| File { name, content: String::new(), written: 0, start };
    let mut files: Vec<File> = (0..3).map(|number| file(format!("inbox/{number}.warc"), MARCH)).collect();
    let mut fetches: Vec<Fetch> = Vec::new();
    for day in 1..=31 {
        let pick = |rng: &mut Rng| {
            let status = rng.choice([200, 200, 200, 200, 200, 200, 404, 301, 429, 302]).unwrap();
            (rng.choice(PATHS).unwrap(), status, rng.u32(1..4))
        };
        if rng.u8(0..5) == 0 {
            let mut undated = file(format!("inbox/{day}.jsonl"), MARCH + u64::from(day - 1) * DAY);
            for _ in 0..rng.u8(1..7) {
                let (path, status, price) = pick(rng);
                undated.content += &crawled(path, status, price);
                let page = (status == 200).then_some(Page { day: 0, path, price, is_cut: false });
                fetches.push(Fetch { path, status, is_revisit: false, page });
            }
            files.push(undated);
            continue;
        }
        let (path, status, price) = pick(rng);
        let head = format!("HTTP/1.1 {status} X\r\nContent-Type: text/html\r\n\r\n");
        let originals = fetches.iter().filter_map(|fetch| fetch.page.clone()).filter(|page| page.day > 0);
        let original = rng.choice(originals.collect::<Vec<_>>()).filter(|_| status == 200 && rng.bool());
        let (record, page) = match &original {
            Some(page) => {
                let reference = match rng.u8(0..3) {
                    0 => format!("WARC-Refers-To: <urn:day:{}>", page.day),
                    1 => format!("WARC-Payload-Digest: sha1:{}", page.day),
                    _ => format!(
                        "WARC-Refers-To-Target-URI: https://example.com/{}\r\nWARC-Refers-To-Date: 2026-03-{:02}T00:00:00Z",
                        page.path, page.day
                    ),
                };
                (dated_record("revisit", path, day, &[reference], &head), Some(page.clone()))
            }
            None => {
                let is_cut = rng.u8(0..5) == 0;
                let mut fields =
                    vec![format!("WARC-Record-ID: <urn:day:{day}>"), format!("WARC-Payload-Digest: sha1:{day}")];
                fields.extend(is_cut.then(|| "WARC-Truncated: length".to_owned()));
                let body = priced(price).replace("</html>", if is_cut { "" } else { "</html>" });
                let page = (status == 200).then_some(Page { day, path, price, is_cut });
                (dated_record("response", path, day, &fields, &(head + &body)), page)
            }
        };
        files[rng.usize(..3)].content += &record;
        fetches.push(Fetch { path, status, is_revisit: original.is_some(), page });
    }
    files.retain(|file| !file.content.is_empty());
    (fetches, files)
}

fn latest(fetches: &[Fetch]) -> BTreeMap<&str, &Page> {
    let mut latest = BTreeMap::<_, &Page>::new();
    for fetch in fetches {
        match &fetch.page {
            Some(page) if page.is_cut && latest.get(fetch.path).is_some_and(|old| !old.is_cut) => {}
            Some(page) => _ = latest.insert(fetch.path, page),
            None if matches!(fetch.status, 301 | 404) => _ = latest.remove(fetch.path),
            None => {}
        }
    }
    latest
}

fn grow(sandbox: &Sandbox, file: &mut File, length: usize) {
    sandbox.append(&file.name, &file.content[file.written..length]);
    sandbox.set_time(&file.name, file.start + length as u64);
    file.written = length;
}

const PAGE_KEY: &str =
    "right(p.url, 1) || ':' || coalesce(CAST(extract(day FROM p.captured_at) AS INT), 0) || ':' || p.title";

fn run(seed: u64) {
    let (sandbox, mut rng) = (Sandbox::new(), Rng::with_seed(seed));
    let (fetches, mut files) = crawl(&mut rng);
    let packing = if seed % 2 == 1 { &[ALWAYS_PACK][..] } else { &[] };
    let steps = 40;
    let adds_table_at = [0, steps / 2, steps - 1][seed as usize % 3];
    for step in 0..steps {
        if step == adds_table_at {
            sandbox.add_prices();
        }
        let file = rng.choice(&mut files).unwrap();
        match rng.u8(0..8) {
            0 if file.written > 0 => {
                let name = file.name.replace("inbox/", &format!("inbox/{step}-"));
                sandbox.rename(&std::mem::replace(&mut file.name, name), &file.name);
            }
            // A copy of a WARC file is a repeat, and one of undated records a newer file.
            1 if file.name.ends_with("warc") => sandbox.write(format!("inbox/copy{step}.warc"), &file.content),
            2 => {
                let crash = format!("{}=return(crash)", rng.choice(COMMIT_STEPS).unwrap());
                sandbox.run_with(&["ingest"], &[("FAILPOINTS", &crash), NO_GRACE]);
            }
            3 => drop(sandbox.run(if rng.bool() { &["ingest", "--reparse"] } else { &["compact"] })),
            _ => {
                let length = rng.usize(file.written..=file.content.len() + 300).min(file.content.len());
                grow(&sandbox, file, length);
                if rng.bool() {
                    sandbox.run_with(&["ingest"], packing);
                }
            }
        }
    }
    files.iter_mut().for_each(|file| grow(&sandbox, file, file.content.len()));
    sandbox.run_with(&["ingest"], packing).exits(0);

    let row = |fetch: &Fetch| {
        let page = fetch.page.as_ref().map(Page::key).unwrap_or_default();
        format!("{},{},{},{page}", fetch.path, fetch.status, fetch.is_revisit)
    };
    let in_order = format!(
        "SELECT right(f.url, 1), status, is_revisit, {PAGE_KEY} FROM fetches f LEFT JOIN pages p USING (page_id)
        ORDER BY seen_at, position"
    );
    assert_eq!(sandbox.lines(&in_order), fetches.iter().map(row).collect::<Vec<_>>(), "seed {seed}");
    let latest = latest(&fetches);
    let of_view =
        format!("SELECT right(l.url, 1), {PAGE_KEY} FROM latest_pages l JOIN pages p USING (page_id) ORDER BY 1");
    let expected: Vec<_> = latest.iter().map(|(path, page)| format!("{path},{}", page.key())).collect();
    assert_eq!(sandbox.lines(&of_view), expected, "seed {seed}");
    let of_table = format!(
        "SELECT {PAGE_KEY} FROM prices t JOIN pages p USING (page_id)
        WHERE (t.page_id, page_url) IN (SELECT page_id, url FROM latest_pages) ORDER BY 1"
    );
    let pages: BTreeSet<String> = latest.values().map(|page| page.key()).collect();
    assert_eq!(
        (sandbox.count("prices"), sandbox.lines(&of_table)),
        (pages.len() as u64, Vec::from_iter(pages)),
        "seed {seed}"
    );
    let rows = sandbox.lines("SELECT * FROM prices ORDER BY page_id");
    sandbox.ok(&["rebuild"]);
    assert_eq!(sandbox.lines("SELECT * FROM prices ORDER BY page_id"), rows, "seed {seed}");
    sandbox.assert_clean();
}

#[test]
fn fetches_and_latest_pages_always_equal_the_model() {
    (0..size(6, 120)).for_each(run);
}
