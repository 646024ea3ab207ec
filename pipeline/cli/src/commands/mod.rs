//! One module for each command, or for each group of small ones.

mod descriptor_limit;
mod explore;
mod export;
mod follow;
mod forget;
mod ingest;
mod init;
mod input_pages;
mod maintain;
mod mcp;
mod merge;
mod open;
mod output_file;
mod parameters;
mod password;
mod print_results;
mod prompt;
mod refresh;
mod refresh_process;
mod repair;
mod report;
mod schema;
mod search;
mod search_index;
mod serve;
mod signals;
mod snapshot;
mod sources;
mod sql;
mod status;
mod supervisor;
mod table;
mod table_file;
mod table_try;
mod table_try_rows;
mod ui;
mod watch;

use std::io::{self, Write};
use std::sync::Arc;

use anyhow::Result;
use clap::CommandFactory;
use pagelake_extractor::Extractors;

use self::search_index::purging_index;
use self::supervisor::Child;
use crate::args::{Args, Command, Table};
use crate::config::Config;
use crate::exit::Outcome;
use crate::logging;

pub(crate) fn run(args: Args, extractors: Arc<Extractors>) -> Result<Outcome> {
    descriptor_limit::raise();
    let configure = |log_format: Option<_>| -> Result<Config> {
        let mut config = Config::load(args.config.as_deref())?;
        config.extractors = Arc::clone(&extractors);
        config.lake = args.lake.clone().unwrap_or(config.lake);
        config.log.format = log_format.unwrap_or(config.log.format);
        if config.lake.as_os_str().is_empty() {
            return Err(crate::exit::usage("the setting lake is empty", "name a folder"));
        }
        logging::start(&config.log);
        Ok(config)
    };
    let config = || configure(None);
    let rewriting =
        |command: &dyn Fn(&Config) -> Result<Outcome>| config().and_then(|it| purging_index(&it, || command(&it)));
    if let Some(orders) = refresh_process::Orders::of_this_process() {
        return orders.carry_out(&extractors);
    }
    match &args.command {
        Command::Ingest(ingest) => ingest::run(ingest, &config()?),
        Command::Watch(watch) if let Some(child) = Child::this() => match child {
            Child::Postgres => serve::run_child(watch.postgres.as_deref(), &configure(watch.log_format)?),
            Child::Ui => ui::run_child(watch.ui.as_deref(), &configure(watch.log_format)?),
        },
        Command::Serve { postgres } if Child::this().is_some() => serve::run_child(postgres.as_deref(), &config()?),
        Command::Ui { listen } if Child::this().is_some() => ui::run_child(listen.as_deref(), &config()?),
        Command::Watch(watch) => watch::run(watch, &|| configure(watch.log_format)),
        Command::Sql(sql) => sql::run(sql, &config()?),
        Command::Search(search) => search::run(search, &config()?),
        Command::Mcp => mcp::run(&config()?),
        Command::Serve { postgres } => serve::run(postgres.as_deref(), &config()?),
        Command::Ui { listen } => ui::run(listen.as_deref(), &config()?),
        Command::Report(report) => report::run(report, &config()?),
        Command::Explore(explore) => explore::run(explore, &config()?),
        Command::Export { destination, snapshot, views } => {
            export::run(destination, snapshot.as_ref(), *views, &config()?)
        }
        Command::Merge { sources, output, dry_run } => merge::run(sources, output, *dry_run, &config()?),
        Command::Status { format } => status::status(*format, &config()?),
        Command::Schema { table, format } => schema::run(table.as_deref(), *format, &config()?),
        Command::Path { table } => status::path(table.as_deref(), &config()?),
        Command::Snapshot(snapshot) => snapshot::run(snapshot, &config()?),
        Command::Table(Table::Try { file, inputs }) => table_try::run(file, inputs, &config()?),
        Command::Table(Table::Add { file }) => table::add(file, &config()?),
        Command::Table(Table::List { name, format }) => table::list(name.as_deref(), *format, &config()?),
        Command::Table(Table::Drop { name }) => table::drop(name, &config()?),
        Command::Compact => rewriting(&maintain::compact),
        Command::Rebuild { redact } => rewriting(&|config| maintain::rebuild(*redact, config)),
        Command::Verify { snapshot, table } => maintain::verify(snapshot.clone(), table.as_deref(), &config()?),
        Command::Repair { dry_run: true } => repair::run(true, &config()?),
        Command::Repair { .. } => rewriting(&|config| repair::run(false, config)),
        Command::Forget(forget) if forget.dry_run => forget::run(forget, &config()?),
        Command::Forget(forget) => rewriting(&|config| forget::run(forget, config)),
        Command::Init => init::run(args.config.as_deref(), args.lake.as_deref()),
        Command::Completions { shell } => {
            // The library panics if a write fails, as one to a closed pipe does.
            let mut script = Vec::new();
            clap_complete::generate(*shell, &mut Args::command(), "pagelake", &mut script);
            io::stdout().write_all(&script)?;
            Ok(Outcome::Done)
        }
    }
}
