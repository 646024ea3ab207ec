//! The command line, as typed.

use std::path::PathBuf;
use std::time::Duration;

use chrono::NaiveDate;
use clap::builder::{PossibleValuesParser, TypedValueParser};
use clap::{ArgGroup, Parser, Subcommand, ValueEnum};
use pagelake_parse::PageId;
use pagelake_session::Format;
use pagelake_store::SnapshotName;

use crate::config::LogFormat;

/// Turns a folder of page dumps into Parquet tables, and answers SQL over them.
#[derive(Debug, Parser)]
#[command(name = "pagelake", version, max_term_width = 100)]
#[command(after_help = "\
Example:
  pagelake ingest ~/dumps
  pagelake sql 'SELECT repo, count(*) FROM pull_requests GROUP BY repo'

Exit status: 0 done; 1 failed; 2 wrong usage or config; 3 done, but some input was rejected.")]
pub(crate) struct Args {
    /// The lake's folder, or an export's folder or s3:// prefix [default: lake]
    #[arg(long, global = true, value_name = "DIR", help_heading = "Common options")]
    pub(crate) lake: Option<PathBuf>,
    /// The settings file [default: ./config.toml, if it exists]
    #[arg(
        long,
        global = true,
        value_name = "FILE",
        env = "PAGELAKE_CONFIG",
        hide_env = true,
        help_heading = "Common options"
    )]
    pub(crate) config: Option<PathBuf>,
    #[command(subcommand)]
    pub(crate) command: Command,
}

#[derive(Debug, Subcommand)]
pub(crate) enum Command {
    /// Load files, folders, buckets and HTTP addresses once
    #[command(
        after_help = "Examples:\n  pagelake ingest ~/dumps crawl.warc.gz s3://my-bucket/crawl/\n  pagelake ingest --list warc.paths.gz --base https://data.example.org/\n  cat pages.jsonl | pagelake ingest -"
    )]
    Ingest(Ingest),
    /// Run the daemon: load what is in some folders or buckets, then what arrives
    #[command(after_help = "Example:\n  pagelake watch inbox --ui 8470 --http 9090 --postgres 5432")]
    Watch(Watch),
    /// Run SQL from the argument, a file, a pipe or a prompt
    #[command(
        after_help = "Examples:\n  pagelake sql 'SELECT * FROM repositories'\n  pagelake sql --file report.sql --output report.csv\n  pagelake sql --follow --state rejects.state 'SELECT * FROM rejects'\n  pagelake sql"
    )]
    Sql(Sql),
    /// Find the pages that best match some words
    #[command(
        after_help = "Examples:\n  pagelake search kettle -electric\n  pagelake search '\"cast iron\"' kettle --host shop.example --format json"
    )]
    Search(Search),
    /// Serve web pages that show the lake, read-only
    #[command(after_help = "Example:\n  pagelake ui\n  then open http://localhost:8470")]
    Ui {
        /// Where to listen; a port alone means loopback [default: the configured address, or 8470]
        #[arg(long, value_name = "ADDR")]
        listen: Option<String>,
    },
    /// Write the GitHub dashboard, or the audit of a site, as one HTML file to send or print
    #[command(
        after_help = "Examples:\n  pagelake report --repo acme/kite --since 2026-01-01 --output kite.html\n  pagelake report --host example.com --output audit.html"
    )]
    Report(DashboardReport),
    /// Serve a lake read-only to Postgres clients
    #[command(
        after_help = "Example:\n  pagelake serve --postgres 5432\n  psql -h localhost -c 'SELECT * FROM repositories'"
    )]
    Serve {
        /// Where to listen; a port alone means loopback [default: the configured address]
        #[arg(long, value_name = "ADDR")]
        postgres: Option<String>,
    },
    /// Serve a lake read-only to an assistant, by the Model Context Protocol on standard input and output
    #[command(after_help = "Example, as the command in an MCP client's settings:\n  pagelake mcp --lake /srv/lake")]
    Mcp,
    /// Show the version, the tables' sizes, rejects, warnings, skipped files, damage and how a daemon does
    #[command(after_help = "Example:\n  pagelake status --format json")]
    Status {
        /// How to write it
        #[arg(long, value_enum, default_value_t)]
        format: Report,
    },
    /// Describe the tables and views, and their columns
    #[command(after_help = "Example:\n  pagelake schema pull_requests")]
    Schema {
        /// One table or view [default: all]
        table: Option<String>,
        /// How to write it
        #[arg(long, value_enum, default_value_t)]
        format: Reference,
    },
    /// Print the folder of the current version, or of one table in it
    #[command(after_help = "Example:\n  duckdb -c \"FROM '$(pagelake path pull_requests)/*.parquet'\"")]
    Path {
        /// A table [default: the folder that holds them all]
        table: Option<String>,
    },
    /// Define tables of your own: by CSS selectors, by SQL, or from a CSV or Parquet file
    #[command(
        subcommand,
        after_help = "Example:\n  pagelake table try products.toml saved-pages\n  pagelake table add products.toml\n  \
            pagelake table add weekly.sql\n  pagelake table add teams.csv\n\n\
            A query, such as weekly.sql, is one SELECT. Selectors, such as products.toml, look like this:\n  url = \"https://shop.example/*\"\n  rows = \"li.product\"\n  [columns]\n  \
            name = { css = \"h2\" }\n  link = { css = \"a\", attribute = \"href\", type = \"url\" }\n  \
            price = { css = \".price\", pattern = '€?(.+)', type = \"float\" }"
    )]
    Table(Table),
    /// Print the title, meta tags and links of a URL or a file
    #[command(
        after_help = "Examples:\n  pagelake explore https://example.com\n  pagelake explore urls.txt --save inbox"
    )]
    Explore(Explore),
    /// Copy one version, as plain files, to a new folder or an s3:// prefix
    #[command(
        after_help = "Example:\n  pagelake export s3://my-bucket/q3\n  pagelake sql --lake s3://my-bucket/q3 'SELECT count(*) FROM pages'"
    )]
    Export {
        /// A new folder or s3://BUCKET/PREFIX, or an unfinished export to resume
        #[arg(value_name = "DEST")]
        destination: PathBuf,
        /// Copy this snapshot instead of the current version
        #[arg(long, value_name = "NAME")]
        snapshot: Option<SnapshotName>,
        /// Also write the rows of each view, as DEST/VIEW/*.parquet
        #[arg(long)]
        views: bool,
    },
    /// Make one export of several lakes or exports, as if one lake had loaded all their inputs
    #[command(
        after_help = "Examples:\n  pagelake merge east/lake west/lake --output all\n  pagelake merge s3://my-bucket/all lake --output s3://my-bucket/all"
    )]
    Merge {
        /// Lakes, snapshots or exports, each a folder or s3://BUCKET/PREFIX
        #[arg(value_name = "SOURCE", required = true)]
        sources: Vec<PathBuf>,
        /// A new folder or s3://BUCKET/PREFIX, or an unfinished merge to resume. If it is also a SOURCE, it is updated
        /// in place, and the exports in DEST/_parts are merged into it and deleted
        #[arg(long, short, value_name = "DEST")]
        output: PathBuf,
        /// Only check that the sources can be merged
        #[arg(long)]
        dry_run: bool,
    },
    /// Keep, list and drop named versions
    #[command(
        subcommand,
        after_help = "Example:\n  pagelake snapshot create q3\n  pagelake sql --snapshot q3 'SELECT count(*) FROM pages'"
    )]
    Snapshot(Snapshot),
    /// Merge small files, and delete expired versions
    #[command(after_help = "Example:\n  pagelake compact --lake /srv/lake")]
    Compact,
    /// Derive all other tables again from the raw ones
    #[command(after_help = "Example:\n  pagelake rebuild --lake /srv/lake")]
    Rebuild {
        /// First blank the secrets in the stored pages, by today's rules and ingest.redact
        #[arg(long)]
        redact: bool,
    },
    /// Check every file and invariant
    #[command(after_help = "Example:\n  pagelake verify --lake /backup/lake")]
    Verify {
        /// Check this snapshot instead of the current version
        #[arg(long, value_name = "NAME")]
        snapshot: Option<SnapshotName>,
        /// Check only the checksums of this table's files
        #[arg(long, value_name = "NAME")]
        table: Option<String>,
    },
    /// Make a damaged lake sound, and say what is lost and what will load again
    #[command(after_help = "Example:\n  pagelake repair --dry-run\n  pagelake repair && pagelake ingest")]
    Repair {
        /// Say what would be lost, and change nothing
        #[arg(long)]
        dry_run: bool,
    },
    /// Remove pages and their fetches from every table, and block their return
    #[command(
        after_help = "Examples:\n  pagelake forget --url https://example.com/private --dry-run\n  pagelake forget --where \"host = 'example.com'\""
    )]
    Forget(Forget),
    /// Write a commented config.toml, and make an inbox
    #[command(after_help = "Example:\n  pagelake init && pagelake watch")]
    Init,
    /// Print completions for a shell
    #[command(after_help = "Example:\n  source <(pagelake completions bash)")]
    Completions {
        /// The shell
        shell: clap_complete::Shell,
    },
}

#[derive(Debug, clap::Args)]
pub(crate) struct Ingest {
    /// Files, folders, s3://BUCKET/PREFIX and http(s):// addresses of files; `-` is standard input [default: the
    /// configured inbox]
    #[arg(value_name = "PATH")]
    pub(crate) paths: Vec<PathBuf>,
    /// Also load the inputs in this file, one to a line, plain or gzipped; it may be `-` or an address
    #[arg(long, value_name = "FILE")]
    pub(crate) list: Option<PathBuf>,
    /// The folder or address that the list's lines are relative to
    #[arg(long, value_name = "PREFIX", requires = "list")]
    pub(crate) base: Option<String>,
    /// Load nothing, and print each input as JSON: `input` (a line for --list), `bytes` and `version`
    #[arg(long, conflicts_with_all = ["dry_run", "reparse"])]
    pub(crate) print_inputs: bool,
    /// Print only the inputs that this export, and those in its folder _parts, have not read as they are now
    #[arg(long, value_name = "EXPORT", requires = "print_inputs")]
    pub(crate) not_in: Option<PathBuf>,
    /// Report what would happen, and write nothing
    #[arg(long)]
    pub(crate) dry_run: bool,
    /// Read known files again, and replace their pages' rows
    #[arg(long)]
    pub(crate) reparse: bool,
    #[command(flatten)]
    pub(crate) globs: Globs,
}

#[derive(Debug, clap::Args)]
pub(crate) struct Globs {
    /// In folders, read only the files that match, as in '*.html' or 'news/**'; repeatable
    #[arg(long, value_name = "GLOB")]
    pub(crate) include: Vec<String>,
    /// In folders, leave out the files and folders that match; repeatable
    #[arg(long, value_name = "GLOB")]
    pub(crate) exclude: Vec<String>,
}

#[derive(Debug, clap::Args)]
pub(crate) struct Watch {
    /// Folders, and s3://BUCKET/PREFIX [default: the configured inbox]
    #[arg(value_name = "DIR")]
    pub(crate) folders: Vec<PathBuf>,
    #[command(flatten)]
    pub(crate) globs: Globs,
    /// Scan at short intervals instead of waiting for file events, as network mounts need
    #[arg(long)]
    pub(crate) poll: bool,
    /// Serve /healthz and /metrics; a port alone means loopback
    #[arg(long, value_name = "ADDR")]
    pub(crate) http: Option<String>,
    /// Serve the lake read-only to Postgres clients; a port alone means loopback
    #[arg(long, value_name = "ADDR")]
    pub(crate) postgres: Option<String>,
    /// Serve web pages that show the lake; a port alone means loopback
    #[arg(long, value_name = "ADDR")]
    pub(crate) ui: Option<String>,
    /// How to write the log [default: text]
    #[arg(long, value_enum, value_name = "FORMAT")]
    pub(crate) log_format: Option<LogFormat>,
}

#[derive(Debug, clap::Args)]
pub(crate) struct Sql {
    /// The statements [default: standard input, or a prompt in a terminal]
    #[arg(conflicts_with = "file")]
    pub(crate) query: Option<String>,
    /// Read the statements from a file
    #[arg(long, short, value_name = "FILE")]
    pub(crate) file: Option<PathBuf>,
    /// How to write the result [default: table, or what the extension of --output says]
    #[arg(long, value_parser = result_format())]
    pub(crate) format: Option<Format>,
    /// Write the result to a file
    #[arg(long, short, value_name = "FILE")]
    pub(crate) output: Option<PathBuf>,
    /// Write CSV cells exactly, even those that a spreadsheet would run as formulas
    #[arg(long)]
    pub(crate) raw: bool,
    /// Start CSV with a byte order mark, so that Excel reads it as UTF-8
    #[arg(long)]
    pub(crate) bom: bool,
    /// For the Python package: a file with the values of the query's parameters
    #[arg(long, hide = true, value_name = "FILE")]
    pub(crate) parameters: Option<PathBuf>,
    /// Read a snapshot instead of the current version
    #[arg(long, value_name = "NAME")]
    pub(crate) snapshot: Option<SnapshotName>,
    /// Run on the Ballista cluster whose scheduler is at df://HOST:PORT
    #[arg(long, value_name = "URL")]
    pub(crate) cluster: Option<String>,
    /// Print the rows as NDJSON, and then each row that appears in the result, until stopped
    #[arg(long, help_heading = "Alerts", conflicts_with_all = ["output", "raw", "bom", "parameters", "snapshot", "cluster"])]
    pub(crate) follow: bool,
    /// Keep hashes of the printed rows in this file, so that a restart does not repeat them
    #[arg(long, help_heading = "Alerts", value_name = "FILE", requires = "follow")]
    pub(crate) state: Option<PathBuf>,
    /// Also run the query this often when nothing is committed, as one that uses now() needs
    #[arg(long, help_heading = "Alerts", value_name = "SECONDS", requires = "follow", value_parser = seconds)]
    pub(crate) every: Option<Duration>,
    /// Do not print the first result, unless --state already has an earlier one to compare it with
    #[arg(long, help_heading = "Alerts", requires = "follow")]
    pub(crate) skip_existing: bool,
}

#[derive(Debug, clap::Args)]
pub(crate) struct Search {
    /// Words that a page must have. -word excludes, and '"two words"', with both kinds of quotes, is a phrase
    #[arg(required = true)]
    pub(crate) words: Vec<String>,
    /// The most pages to show
    #[arg(long, value_name = "N", default_value_t = 10, value_parser = clap::value_parser!(u32).range(1..))]
    pub(crate) limit: u32,
    /// Only the pages of this host and its subdomains
    #[arg(long)]
    pub(crate) host: Option<String>,
    /// Also find the pages that have only some of the words
    #[arg(long)]
    pub(crate) any: bool,
    /// Search a snapshot instead of the current version
    #[arg(long, value_name = "NAME")]
    pub(crate) snapshot: Option<SnapshotName>,
    /// Write rows of page_id, url, title, score and snippet [default: a list to read]
    #[arg(long, value_parser = result_format())]
    pub(crate) format: Option<Format>,
}

#[derive(Debug, clap::Args)]
pub(crate) struct Explore {
    /// Addresses, dumps, or files that list addresses one to a line [default: standard input]
    #[arg(value_name = "URL|FILE")]
    pub(crate) targets: Vec<PathBuf>,
    /// How to print each page; JSON is one object to a line [default: text, or with --save the file's name]
    #[arg(long, value_enum)]
    pub(crate) format: Option<Report>,
    /// Write each page, redirect and error into this folder, with its address, time, status and headers
    #[arg(long, value_name = "DIR")]
    pub(crate) save: Option<PathBuf>,
}

#[derive(Debug, Subcommand)]
pub(crate) enum Table {
    /// Show the rows and the columns that a file gives; write nothing
    #[command(after_help = "Example:\n  pagelake table try products.toml saved-pages")]
    Try {
        /// Selectors (.toml), a query (.sql) or data (.csv, .parquet)
        file: PathBuf,
        /// Files and folders to try selectors on [default: the lake's pages]
        #[arg(value_name = "INPUT")]
        inputs: Vec<PathBuf>,
    },
    /// Add a table to the lake, in place of any of its name, and keep it current
    #[command(after_help = "Example:\n  pagelake table add products.toml")]
    Add {
        /// Selectors (.toml), a query (.sql) or data (.csv, .parquet); its name is the table's
        file: PathBuf,
    },
    /// List your own tables, or print the definition of one
    #[command(after_help = "Examples:\n  pagelake table list\n  pagelake table list products > products.toml")]
    List {
        /// The table whose definition to print
        name: Option<String>,
        /// How to write it
        #[arg(long, value_enum, default_value_t)]
        format: Report,
    },
    /// Delete a table of your own, with its definition
    #[command(after_help = "Example:\n  pagelake table drop products")]
    Drop {
        /// The table
        name: String,
    },
}

#[derive(Debug, Subcommand)]
pub(crate) enum Snapshot {
    /// Keep the current version under a name
    #[command(after_help = "Example:\n  pagelake snapshot create q3")]
    Create {
        /// The name [default: v and the version's number]
        name: Option<SnapshotName>,
    },
    /// List the snapshots
    #[command(after_help = "Example:\n  pagelake snapshot list")]
    List,
    /// Delete a snapshot
    #[command(after_help = "Example:\n  pagelake snapshot drop q3")]
    Drop {
        /// The name
        name: SnapshotName,
    },
}

#[derive(Debug, clap::Args)]
#[command(group = ArgGroup::new("pages").required(true).multiple(true))]
pub(crate) struct Forget {
    /// A page; may be repeated
    #[arg(long, value_name = "ID", group = "pages")]
    pub(crate) page_id: Vec<PageId>,
    /// Every fetch and capture of an address, later ones too; may be repeated
    #[arg(long, group = "pages")]
    pub(crate) url: Vec<String>,
    /// The pages for which a SQL condition over the table `pages` is true
    #[arg(long = "where", value_name = "CONDITION", group = "pages", conflicts_with_all = ["page_id", "url", "undo"])]
    pub(crate) condition: Option<String>,
    /// List the pages, and change nothing
    #[arg(long)]
    pub(crate) dry_run: bool,
    /// Lift the block, so that the pages return when their files are next scanned
    #[arg(long)]
    pub(crate) undo: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, ValueEnum)]
pub(crate) enum Report {
    #[default]
    #[value(alias = "table")]
    Text,
    Json,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, ValueEnum)]
pub(crate) enum Reference {
    #[default]
    #[value(alias = "table")]
    Text,
    Json,
    Markdown,
}

#[derive(Debug, clap::Args)]
pub(crate) struct DashboardReport {
    /// The file to write
    #[arg(long, short, value_name = "FILE")]
    pub(crate) output: PathBuf,
    /// One repository [default: all]
    #[arg(long, value_name = "OWNER/NAME")]
    pub(crate) repo: Option<String>,
    /// Audit this host and its subdomains, in place of the GitHub dashboard
    #[arg(long, conflicts_with_all = ["repo", "until"])]
    pub(crate) host: Option<String>,
    /// The first day, as in 2026-03-31 [default: all time; for a site's changes, its last crawl]
    #[arg(long, value_name = "DATE", value_parser = day)]
    pub(crate) since: Option<NaiveDate>,
    /// The last day
    #[arg(long, value_name = "DATE", value_parser = day)]
    pub(crate) until: Option<NaiveDate>,
}

fn result_format() -> impl TypedValueParser<Value = Format> {
    let names = PossibleValuesParser::new(Format::NAMES.map(|(_, name, _)| name));
    names.try_map(|name| Format::named(&name).ok_or("no such format"))
}

fn seconds(text: &str) -> Result<Duration, &'static str> {
    let time = text.parse().ok().and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
    time.filter(|time| !time.is_zero()).ok_or("write a number of seconds above 0, as in 60 or 0.5")
}

fn day(text: &str) -> Result<NaiveDate, &'static str> {
    pagelake_web::date(text).ok_or("write a day as in 2026-03-31")
}
