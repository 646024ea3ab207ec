//! A folder to run pagelake in, and ways to look at what it did.

mod daemon;
mod fixture;
pub(crate) mod packing;

use std::collections::BTreeMap;
use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Output, Stdio};
use std::time::{Duration, Instant};

use serde_json::Value;

pub(crate) use daemon::Daemon;
pub(crate) use fixture::{Page, Pull, REPO};

/// All tables but `page_log`, whose rows depend on the order of loading, and `fetches`, whose rows depend on files' times.
pub(crate) const TABLES: [&str; 24] = [
    "pages",
    "meta",
    "links",
    "page_html",
    "rejects",
    "page_content",
    "headings",
    "resources",
    "json_ld",
    "microdata",
    "page_offers",
    "page_table_rows",
    "page_signatures",
    "pull_requests",
    "pr_events",
    "pr_commits",
    "pr_review_threads",
    "pr_references",
    "pr_history",
    "issues",
    "issue_events",
    "issue_history",
    "comments",
    "comment_history",
];

/// The failpoints of a commit, in order.
pub(crate) const COMMIT_STEPS: [&str; 8] = [
    "stage.create",
    "stage.finish",
    "commit.link",
    "commit.manifest",
    "commit.sync",
    "commit.symlink",
    "commit.rename",
    "commit.done",
];

/// Lets replaced files be deleted at once.
pub(crate) const NO_GRACE: (&str, &str) = ("PAGELAKE_STORE_GRACE_SECONDS", "0");

/// Has every segment packed at once, however small.
pub(crate) const ALWAYS_PACK: (&str, &str) = ("FAILPOINTS", "pack.always=return");

/// The columns that depend on when, and from which copy, a page was loaded.
const INCIDENTAL: [&str; 4] = ["ingested_at", "rejected_at", "source", "modified_at"];

/// A path in the repository.
pub(crate) fn repository(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(path)
}

pub(crate) fn size<T>(small: T, full: T) -> T {
    if std::env::var_os("FULL_SIZE").is_some() { full } else { small }
}

/// Waits until `actual` gives `expected`. The time-out only ends a test that would never pass.
#[track_caller]
pub(crate) fn eventually<T: PartialEq + std::fmt::Debug>(expected: T, mut actual: impl FnMut() -> T) {
    let deadline = Instant::now() + Duration::from_secs(size(60, 600));
    loop {
        let found = actual();
        if found == expected || Instant::now() > deadline {
            return assert_eq!(found, expected);
        }
        std::thread::sleep(Duration::from_millis(25));
    }
}

/// What a finished command gave, with the sandbox's path written as `.`.
#[derive(Debug)]
pub(crate) struct Ran {
    pub(crate) status: Option<i32>,
    pub(crate) out: String,
    pub(crate) err: String,
}

impl Ran {
    #[track_caller]
    pub(crate) fn exits(self, status: i32) -> Self {
        assert_eq!(self.status, Some(status), "{self:#?}");
        self
    }

    /// The summary of an `ingest`, without its time.
    pub(crate) fn summary(&self) -> &str {
        self.out.trim_end().rsplit_once(" in ").map_or(self.out.trim_end(), |(summary, _)| summary)
    }
}

/// A temporary folder with an `inbox`, in which commands use the default lake.
pub(crate) struct Sandbox {
    pub(crate) root: PathBuf,
    _folder: tempfile::TempDir,
}

impl Sandbox {
    pub(crate) fn new() -> Self {
        let folder = tempfile::tempdir().unwrap();
        let root = folder.path().canonicalize().unwrap();
        fs::create_dir(root.join("inbox")).unwrap();
        Self { root, _folder: folder }
    }

    pub(crate) fn with_samples() -> Self {
        let sandbox = Self::new();
        sandbox.ok(&["ingest", repository("samples").to_str().unwrap()]);
        sandbox
    }

    pub(crate) fn path(&self, name: impl AsRef<Path>) -> PathBuf {
        self.root.join(name)
    }

    pub(crate) fn write(&self, name: impl AsRef<Path>, content: impl AsRef<[u8]>) {
        let path = self.path(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, content).unwrap();
    }

    pub(crate) fn append(&self, name: &str, content: impl AsRef<[u8]>) {
        fs::File::options()
            .append(true)
            .create(true)
            .open(self.path(name))
            .unwrap()
            .write_all(content.as_ref())
            .unwrap();
    }

    /// Sets a file's modification time, in seconds since 1970.
    pub(crate) fn set_time(&self, name: &str, seconds: u64) {
        let file = fs::File::options().write(true).open(self.path(name)).unwrap();
        file.set_modified(std::time::UNIX_EPOCH + Duration::from_secs(seconds)).unwrap();
    }

    /// Adds the table `prices`, with the paragraph of each address's latest page.
    pub(crate) fn add_prices(&self) {
        self.write("prices.toml", "captures = 'latest'\nrows = 'p'\n[columns]\nprice = {}");
        self.ok(&["table", "add", "prices.toml"]);
    }

    pub(crate) fn remove(&self, name: &str) {
        fs::remove_file(self.path(name)).unwrap();
    }

    /// Changes one bit of a file, in place.
    pub(crate) fn flip(&self, name: &str, rng: &mut fastrand::Rng) {
        let mut bytes = fs::read(self.path(name)).unwrap();
        let at = rng.usize(..bytes.len());
        bytes[at] ^= 1 << rng.u8(..8);
        self.write(name, bytes);
    }

    /// The path of a table's first file.
    pub(crate) fn file_of(&self, table: &str) -> String {
        let folder = format!("lake/current/{table}");
        format!("{folder}/{}", self.names_in(&folder)[0])
    }

    pub(crate) fn rename(&self, from: &str, to: &str) {
        fs::rename(self.path(from), self.path(to)).unwrap();
    }

    /// Writes the first capture of each of these pull requests into the inbox.
    pub(crate) fn write_pulls(&self, numbers: impl IntoIterator<Item = u32>) {
        numbers.into_iter().for_each(|number| self.write(format!("inbox/{number}.txt"), Pull::new(number).text()));
    }

    pub(crate) fn command(&self, args: &[&str]) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_pagelake"));
        command.args(args).current_dir(&self.root).env_clear().env("HOME", &self.root).stdin(Stdio::null());
        command
    }

    pub(crate) fn finish(&self, output: Output) -> Ran {
        let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).replace(self.root.to_str().unwrap(), ".");
        Ran { status: output.status.code(), out: text(&output.stdout), err: text(&output.stderr) }
    }

    pub(crate) fn run_with(&self, args: &[&str], variables: &[(&str, &str)]) -> Ran {
        self.finish(self.command(args).envs(variables.iter().copied()).output().unwrap())
    }

    pub(crate) fn run(&self, args: &[&str]) -> Ran {
        self.run_with(args, &[])
    }

    pub(crate) fn pipe(&self, args: &[&str], input: impl AsRef<[u8]>) -> Ran {
        let mut child =
            self.command(args).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        child.stdin.take().unwrap().write_all(input.as_ref()).unwrap();
        self.finish(child.wait_with_output().unwrap())
    }

    #[track_caller]
    pub(crate) fn ok(&self, args: &[&str]) -> Ran {
        self.run(args).exits(0)
    }

    #[track_caller]
    pub(crate) fn sql(&self, query: &str) -> Vec<Value> {
        serde_json::from_str(&self.ok(&["sql", "--format", "json", query]).out).unwrap()
    }

    /// The rows of a query as lines of CSV, without the heading.
    #[track_caller]
    pub(crate) fn lines(&self, query: &str) -> Vec<String> {
        self.ok(&["sql", "--format", "csv", "--raw", query]).out.lines().skip(1).map(str::to_owned).collect()
    }

    /// The current manifest, or null if there is no lake yet.
    pub(crate) fn manifest(&self) -> Value {
        fs::read(self.path("lake/current/manifest.json"))
            .map_or(Value::Null, |bytes| serde_json::from_slice(&bytes).unwrap())
    }

    /// The rows of a table by the manifest, which is quick enough to ask in a loop.
    pub(crate) fn count(&self, table: &str) -> u64 {
        self.manifest()["tables"][table]["files"]
            .as_array()
            .into_iter()
            .flatten()
            .map(|file| file["rows"].as_u64().unwrap())
            .sum()
    }

    pub(crate) fn names_in(&self, folder: &str) -> Vec<String> {
        let mut names: Vec<_> = fs::read_dir(self.path(folder))
            .unwrap()
            .map(|entry| entry.unwrap().file_name().into_string().unwrap())
            .collect();
        names.sort();
        names
    }

    /// Every row of every table, sorted, without the incidental columns.
    pub(crate) fn content(&self) -> BTreeMap<String, Vec<String>> {
        let script: String =
            TABLES.iter().map(|table| format!("SELECT '{table}' AS of_table, * FROM {table};")).collect();
        let mut tables: BTreeMap<String, Vec<String>> =
            TABLES.iter().map(|&table| (table.to_owned(), Vec::new())).collect();
        for line in self.ok(&["sql", "--format", "ndjson", &script]).out.lines() {
            let mut row: BTreeMap<String, Value> = serde_json::from_str(line).unwrap();
            row.retain(|column, _| !INCIDENTAL.contains(&column.as_str()));
            tables.get_mut(row["of_table"].as_str().unwrap()).unwrap().push(serde_json::to_string(&row).unwrap());
        }
        tables.values_mut().for_each(|rows| rows.sort());
        tables
    }

    /// Checks that `verify` is content, and that a writer leaves nothing but whole versions.
    #[track_caller]
    pub(crate) fn assert_clean(&self) {
        self.ok(&["verify"]);
        self.run_with(&["compact"], &[("PAGELAKE_STORE_GRACE_SECONDS", "0")]).exits(0);
        assert_eq!(self.names_in("lake/.staging"), [""; 0]);
        assert_eq!(self.names_in("lake/.versions").len(), 1);
    }

    /// Runs a command that must crash at a step, after passing it `passes` times.
    #[track_caller]
    pub(crate) fn crash(&self, args: &[&str], step: &str, passes: u32) {
        let before = if passes > 0 { format!("{passes}*off->") } else { String::new() };
        let ran = self.run_with(args, &[("FAILPOINTS", &format!("{step}={before}return(crash)")), NO_GRACE]);
        assert_eq!(ran.status, None, "{args:?} did not crash at {step}: {ran:?}");
    }
}
