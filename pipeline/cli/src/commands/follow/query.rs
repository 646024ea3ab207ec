//! The query that is followed, and the lake that it reads.

use std::path::Path;
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::Result;
use pagelake_session::{Database, Format, Printer, Statement, Style};
use pagelake_store::{Lake, Version};

use super::diff::{Diff, DiffWriter, RowCounts};
use crate::commands::open::open_database;
use crate::commands::refresh::failures_behind;
use crate::config::Config;
use crate::exit::{failure, usage};

/// Each look at a bucket downloads its manifest.
const BUCKET_POLL_INTERVAL: Duration = Duration::from_secs(5);

pub(super) struct Query<'a> {
    settings: Vec<Statement>,
    select: Statement,
    config: &'a Config,
    lake: Lake,
    database: Database,
    opened_at: Instant,
}

impl<'a> Query<'a> {
    /// Fails unless the script is one query, after any number of `SET`s, and the lake exists.
    pub(super) fn new(script: &str, config: &'a Config) -> Result<Self> {
        let mut settings = Statement::parse_all(script)?;
        let select = settings.pop().filter(|last| last.is_query() && !last.is_select_into());
        let Some(select) = select.filter(|_| settings.iter().all(Statement::is_set)) else {
            return Err(usage(
                "--follow takes one query, with only SET statements before it",
                "write one SELECT; for several steps use WITH or a view, and for several alerts one command each",
            ));
        };
        let (lake, database) = open_database(config, None)?;
        Ok(Self { settings, select, config, lake, database, opened_at: Instant::now() })
    }

    /// The script in a normal form, which comments and white space do not change.
    pub(super) fn text(&self) -> String {
        let statements = self.settings.iter().chain([&self.select]).filter_map(Statement::syntax);
        statements.map(|statement| format!("{statement};")).collect()
    }

    pub(super) fn lake_root(&self) -> &Path {
        self.lake.root()
    }

    /// Pins the newest version.
    pub(super) fn pin(&mut self) -> Result<Arc<Version>> {
        let version = self.database.pin()?;
        if version.bucket().is_none() || self.opened_at.elapsed() < BUCKET_POLL_INTERVAL {
            return Ok(version);
        }
        // A bucket's manifest is read only when it is opened.
        self.opened_at = Instant::now();
        let lake = Lake::open(self.lake.root())?;
        if super::schedule::version_id(&lake.pin()?) != super::schedule::version_id(&version) {
            self.database = Database::new(lake, None, &self.config.querying())?;
        }
        Ok(self.database.pin()?)
    }

    /// Runs the script in a new session, so that no run depends on an earlier one. Dropping the future cancels it.
    /// Also says if a table that it reads is failing, and so gets no new rows.
    pub(super) async fn run(&self, version: Arc<Version>, previous: &RowCounts) -> Result<(Diff, Option<String>)> {
        let session = self.database.session().fixed_at(Arc::clone(&version)).repeatable();
        let (printer, mut diff) = (Printer::new(Format::Ndjson, Style::default()), DiffWriter::new(previous));
        for statement in self.settings.iter().chain([&self.select]) {
            printer.print(session.run(statement.clone()).await?, &mut diff).await?;
        }
        let failures = failures_behind(&session, &version);
        // Were an emptied table taken for a result, all its rows would be new once it is filled again.
        if session.tables_read().iter().any(|table| version.freshness(table).as_of.is_none()) {
            return Err(failure(failures.join("\n"), "`pagelake table list` shows the tables"));
        }
        Ok((diff.finish()?, failures.into_iter().next()))
    }
}
