//! Random things happen to an inbox, a daemon and its lake, crashes among them, and the lake always
//! equals a simple model.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use fastrand::Rng;
use pagelake_schemas::pages;
use parquet::file::reader::SerializedFileReader;
use parquet::record::{Row, RowAccessor};
use rustix::process::Signal;

use crate::harness::packing::json_line;
use crate::harness::{COMMIT_STEPS, Daemon, Pull, Sandbox, eventually, size};

/// The first `rows` rows of a capture.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
struct Content {
    number: u32,
    capture: u32,
    rows: usize,
}

const META_ROWS: usize = 5;

impl Content {
    fn pull(self) -> Pull {
        Pull::new(self.number).capture(self.capture)
    }

    fn all_rows(self) -> Vec<String> {
        self.pull().page().table_rows()
    }

    fn text(self) -> String {
        self.all_rows()[..self.rows].iter().map(|row| format!("{row}\n")).collect()
    }

    fn is_whole(self) -> bool {
        self.rows == self.all_rows().len()
    }

    /// As the lake's queries give it.
    fn key(self) -> String {
        format!("{},{}", self.pull().captured_at(), self.rows - META_ROWS)
    }
}

#[derive(Default)]
struct Model {
    /// By name: the file's inode, and what it holds.
    files: BTreeMap<String, (u32, Content)>,
    /// By inode: what the daemon last saw in it.
    seen: BTreeMap<u32, Content>,
    /// What was seen in a file and then overwritten.
    kept: BTreeSet<Content>,
    forgotten: BTreeSet<Content>,
    last_id: u32,
    /// The whole records that have been appended to the log, and those of them that its file still has.
    records: BTreeSet<u32>,
    in_log: BTreeSet<u32>,
    /// The log's last record, if it is unfinished, and what is missing of it.
    unfinished: Option<(u32, String)>,
    is_stopped: bool,
}

const LOG: &str = "inbox/log.jsonl";

impl Model {
    fn look(&mut self) {
        for &(inode, now) in self.files.values() {
            let is_new = !self.pages().contains(&now);
            match self.seen.insert(inode, now) {
                Some(before) if before.capture != now.capture => _ = self.kept.insert(before),
                Some(before) if is_new && self.forgotten.contains(&before) => _ = self.forgotten.insert(now),
                _ => {}
            }
        }
    }

    /// Drops the files that `after_load` takes, and returns the names of those that it leaves.
    fn tidy(&mut self) -> Vec<String> {
        self.files.retain(|_, (_, content)| !content.is_whole() || self.forgotten.contains(content));
        if self.unfinished.is_none() {
            self.in_log.clear();
        }
        let names = self.files.keys().map(String::as_str).chain(self.unfinished.as_ref().map(|_| LOG));
        names.map(|name| name["inbox/".len()..].to_owned()).collect()
    }

    fn append_records(&mut self, sandbox: &Sandbox, rng: &mut Rng) {
        let (mut whole, mut text): (Vec<u32>, String) = self.unfinished.take().into_iter().unzip();
        for _ in 0..rng.u8(1..4) {
            whole.push(self.id());
            text += &json_line(self.last_id);
        }
        if rng.bool() {
            let mut start = json_line(self.id());
            self.unfinished = Some((self.last_id, start.split_off(rng.usize(1..start.len() - 1))));
            text += &start;
        }
        sandbox.append(LOG, text);
        self.records.extend(&whole);
        self.in_log.extend(whole);
    }

    /// Damages the lake, and drops the pages that are lost with it and that no file has.
    fn damage(&mut self, sandbox: &Sandbox, rng: &mut Rng) {
        let table = rng.choice(["links", "meta", "pr_events", "page_log", "_pull_requests_captures"]).unwrap();
        let file = sandbox.file_of(table);
        let segment = file.rsplit('-').next().unwrap();
        let pages = sandbox.names_in("lake/pages").into_iter().find(|name| name.ends_with(segment));
        if let Some(pages) = pages.filter(|_| matches!(table, "links" | "meta") && segment != "empty.parquet") {
            let lost = keys_in(&sandbox.path(format!("lake/pages/{pages}")));
            let stays =
                |page: &Content| self.files.values().any(|(_, held)| held == page) || !lost.contains(&page.key());
            self.seen.retain(|_, page| stays(page));
            self.kept.retain(stays);
            let is_lost = |record| lost.contains(&format!("https://example.com/{record}"));
            self.records.retain(|&record| self.in_log.contains(&record) || !is_lost(record));
        }
        sandbox.flip(&file, rng);
    }

    fn pages(&self) -> BTreeSet<Content> {
        self.seen.values().chain(&self.kept).filter(|page| !self.forgotten.contains(page)).copied().collect()
    }

    fn expected(&self) -> Vec<String> {
        let pages = self.pages();
        let rank = |page: &&Content| (page.is_whole(), page.capture, page.rows);
        let is_best =
            |page: &Content| pages.iter().filter(|other| other.number == page.number).max_by_key(rank) == Some(page);
        let mut rows: Vec<_> = pages.iter().map(|page| format!("{},{}", page.key(), is_best(page))).collect();
        rows.sort();
        rows
    }

    fn id(&mut self) -> u32 {
        self.last_id += 1;
        self.last_id
    }

    fn new_content(&mut self, rng: &mut Rng) -> Content {
        let content = Content { number: rng.u32(1..5), capture: self.id(), rows: 0 };
        let whole = content.all_rows().len();
        Content { rows: if rng.bool() { whole } else { rng.usize(META_ROWS + 1..whole) }, ..content }
    }

    /// Puts a new inode at a name, in one step.
    fn put(&mut self, sandbox: &Sandbox, name: String, content: Content) {
        sandbox.write("draft", content.text());
        sandbox.rename("draft", &name);
        let inode = self.id();
        self.files.insert(name, (inode, content));
    }

    fn change_inbox(&mut self, sandbox: &Sandbox, rng: &mut Rng) {
        let (new_name, new_content) = (format!("inbox/{}", self.id()), self.new_content(rng));
        let Some((name, (inode, content))) = rng.choice(self.files.clone()).filter(|_| rng.u8(0..5) > 0) else {
            return self.put(sandbox, new_name, new_content);
        };
        // Whether a forgotten page that grows is blocked depends on whether a copy of it loads first.
        let is_racy = self.is_stopped && self.forgotten.contains(&content);
        match rng.u8(0..9) {
            0..=2 if !content.is_whole() && !is_racy => {
                let grown = Content {
                    rows: rng.usize(content.rows + 1..=content.all_rows().len() + 9).min(content.all_rows().len()),
                    ..content
                };
                sandbox.append(&name, &grown.text()[content.text().len()..]);
                self.files.insert(name, (inode, grown));
            }
            0 | 3 => {
                sandbox.write(&name, new_content.text());
                self.files.insert(name, (inode, new_content));
            }
            1 | 4 => self.put(sandbox, name, new_content),
            2 | 5 => self.put(sandbox, new_name, content),
            6 => {
                std::fs::remove_file(sandbox.path(&name)).unwrap();
                self.files.remove(&name);
            }
            rotates => {
                sandbox.rename(&name, &new_name);
                self.files.remove(&name);
                self.files.insert(new_name, (inode, content));
                if rotates == 8 {
                    self.put(sandbox, name, new_content);
                }
            }
        }
    }
}

/// For each page in a file of `pages`: its [`Content::key`] if it has a time, and else its address.
fn keys_in(file: &Path) -> Vec<String> {
    let column = |name| pages::TABLE.columns.iter().position(|column| column.name == name).unwrap();
    let key = |row: Row| match row.get_timestamp_micros(column("captured_at")) {
        Ok(time) => Some(format!("{},{}", time / 1_000_000, row.get_int(column("n_links")).unwrap())),
        Err(_) => row.get_string(column("url")).ok().cloned(),
    };
    SerializedFileReader::try_from(file).unwrap().into_iter().filter_map(|row| key(row.unwrap())).collect()
}

const PAGES: &str = "SELECT CAST(p.captured_at AS BIGINT) / 1000000 AS at, p.n_links, r.page_id IS NOT NULL AS is_best
    FROM pages p LEFT JOIN pull_requests r ON r.page_id = p.page_id WHERE p.host = 'github.com'";

const RECORDS: &str = "SELECT title FROM pages WHERE format = 'html' ORDER BY CAST(title AS INT)";
const AFTER_LOAD_STEPS: [&str; 3] = ["after_load.hidden", "after_load.archived", "after_load.removed"];
const SETTINGS: &str = "[watch]\nsettle_ms = 100\nrescan_seconds = 1\n[store]\ngrace_seconds = 0\n";
const AFTER_LOAD: &str = "[ingest]\nafter_load = 'move'\nafter_load_seconds = 0\narchive = 'archive'";

fn run(seed: u64, steps: usize) {
    let (sandbox, mut model, mut rng) = (Sandbox::new(), Model::default(), Rng::with_seed(seed));
    let tidies = seed % 2 == 1;
    sandbox.write("config.toml", [SETTINGS, if tidies { AFTER_LOAD } else { "" }].concat());
    // Each step is crashed at in its turn.
    let mut load_crashes = AFTER_LOAD_STEPS.iter().filter(|_| tidies).chain(&COMMIT_STEPS).cycle();
    let mut repair_crashes = ["repair.dropped", "repair.derived"].iter().chain(&COMMIT_STEPS).cycle();
    let start = || Daemon::start(&sandbox, &[], &[]);
    let mut daemon = start();
    for step in 0..steps {
        match (rng.u8(0..18), rng.choice(model.pages())) {
            (0, Some(page)) => {
                let condition = format!("(CAST(captured_at AS BIGINT) / 1000000) || ',' || n_links = '{}'", page.key());
                sandbox.ok(&["forget", "--where", &condition]);
                model.forgotten.insert(page);
            }
            (1, _) => drop(sandbox.ok(&[if rng.bool() { "compact" } else { "rebuild" }])),
            (2..=5, _) => {
                daemon.stop(if rng.bool() { Signal::KILL } else { Signal::TERM });
                model.is_stopped = true;
                (0..rng.u8(0..8)).for_each(|_| model.change_inbox(&sandbox, &mut rng));
                model.is_stopped = false;
                model.append_records(&sandbox, &mut rng);
                sandbox.write(format!("inbox/work{step}"), format!("| Work | https://example.com/work{step} |"));
                sandbox.crash(&["watch"], load_crashes.next().unwrap(), 0);
                daemon = start();
            }
            (6 | 7, _) => {
                daemon.stop(Signal::TERM);
                sandbox.ok(&["compact"]);
                model.damage(&sandbox, &mut rng);
                if rng.bool() {
                    sandbox.write("lake/current/manifest.json", "");
                }
                sandbox.crash(&["repair"], repair_crashes.next().unwrap(), 0);
                sandbox.ok(&["repair"]);
                daemon = start();
            }
            (8..=10, _) => model.append_records(&sandbox, &mut rng),
            _ => model.change_inbox(&sandbox, &mut rng),
        }
        model.look();
        // Events come in order, so once a later file is in, the daemon has heard of this step.
        sandbox.write(format!("inbox/marker{step}"), format!("| Marker{step} | https://example.com/{step} |"));
        let marker = format!("SELECT text FROM links WHERE text = 'Marker{step}'");
        eventually(true, || daemon.metric("backlog_files") == 0.0 && !sandbox.lines(&marker).is_empty());
        if tidies {
            eventually(model.tidy(), || sandbox.names_in("inbox"));
        }
        eventually(0.0, || daemon.metric("backlog_files"));
        let mut found = sandbox.lines(PAGES);
        found.sort();
        assert_eq!(found, model.expected(), "seed {seed}, step {step}");
        let records: Vec<String> = model.records.iter().map(u32::to_string).collect();
        assert_eq!(sandbox.lines(RECORDS), records, "seed {seed}, step {step}");
    }
    sandbox.append(LOG, model.unfinished.map_or_else(|| json_line("last"), |(_, rest)| rest));
    eventually(0, || sandbox.count("rejects"));
    daemon.stop(Signal::TERM);
    sandbox.assert_clean();
}

#[test]
fn the_lake_always_equals_the_model() {
    let (seeds, steps) = size((2, 60), (10, 150));
    std::thread::scope(|scope| (0..seeds).for_each(|seed| drop(scope.spawn(move || run(seed, steps)))));
}
