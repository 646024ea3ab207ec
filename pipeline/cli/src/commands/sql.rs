//! `pagelake sql`.

use std::io::{self, IsTerminal, Read, Write};
use std::path::Path;

use anyhow::{Context, Result};
use pagelake_session::{Database, Destination, Format, Printer, Session, Statement, Style};

use super::open::open_database;
use super::output_file::write_file;
use super::print_results::{print_all, standard_output};
use super::refresh::failures_behind;
use super::signals::control_runtime;
use super::{follow, parameters, prompt};
use crate::args::Sql;
use crate::config::Config;
use crate::exit::{Outcome, note, usage};
use crate::words;

pub(super) fn run(args: &Sql, config: &Config) -> Result<Outcome> {
    if args.follow {
        return follow::run(args, &script_to_follow(args)?, config);
    }
    let format = choose_format(args)?;
    if args.bom && format != Format::Csv {
        return Err(usage("--bom is for CSV", "add --format csv, or end the name after --output in .csv"));
    }
    let (_, database) = open_database(config, args.snapshot.clone())?;
    let runtime = control_runtime()?;
    let session = match &args.cluster {
        Some(scheduler) => runtime.block_on(cluster_session(&database, scheduler))?,
        None => database.session(),
    };
    if args.query.is_none() && args.file.is_none() && io::stdin().is_terminal() {
        if args.output.is_some() || args.bom || format.is_binary() {
            return Err(usage(
                "the prompt writes only text, to the terminal",
                "give the query as an argument or with --file",
            ));
        }
        return prompt::run(&session, &runtime, config, format, args.raw);
    }
    let mut statements = Statement::parse_all(&read_script(args)?)?;
    if statements.is_empty() {
        return Err(usage("there is no statement to run", "try: pagelake sql 'SELECT * FROM repositories'"));
    }
    let is_one_document = args.bom || format.is_binary() || format == Format::Json;
    if is_one_document && statements.iter().filter(|statement| statement.is_query()).count() > 1 {
        return Err(usage("this format holds one result, and there are several queries", "run them one at a time"));
    }
    // All statements of a script read the same version, so their results are consistent.
    let session = session.fixed()?;
    if let Some(values) = args.parameters.as_deref().map(parameters::read).transpose()? {
        for statement in &mut statements {
            *statement = runtime.block_on(session.bind(statement, values.clone()))?;
        }
    }
    let width = words::terminal_width().filter(|_| args.output.is_none());
    let destination = if args.output.is_some() { Destination::File } else { standard_output() };
    let printer = Printer::new(format, Style { width, destination, is_raw: args.raw, has_bom: args.bom });
    let print = |out: &mut (dyn Write + Send)| runtime.block_on(print_all(&session, statements, printer, out));
    match &args.output {
        None => drop(print(&mut io::stdout())?),
        Some(path) => {
            let rows = write_file(path, print)?;
            note(format_args!("wrote {} to {}", words::count(rows, "row"), words::path(path)));
        }
    }
    failures_behind(&session, &*session.pin()?).iter().for_each(|failure| note(format_args!("warning: {failure}")));
    Ok(Outcome::Done)
}

#[cfg(feature = "cluster")]
async fn cluster_session(database: &Database, scheduler: &str) -> Result<Session> {
    Ok(database.cluster_session(scheduler).await?)
}

#[cfg(not(feature = "cluster"))]
async fn cluster_session(_: &Database, _: &str) -> Result<Session> {
    Err(usage(
        "this pagelake was built without --cluster",
        "in its source folder, run: cargo install --locked --path . --features cluster",
    ))
}

fn choose_format(args: &Sql) -> Result<Format> {
    match (args.format, &args.output) {
        (Some(format), None) if format.is_binary() && io::stdout().is_terminal() => {
            Err(usage("this format is not text, and the output is a terminal", "name a file with --output"))
        }
        (Some(format), _) => Ok(format),
        (None, None) => Ok(Format::Table),
        (None, Some(path)) => Format::of_path(path).ok_or_else(|| {
            usage(
                format!("the name {} does not say which format to write", words::path(path)),
                "end it in .csv, .json, .ndjson, .md, .arrow, .parquet or .txt, or add --format",
            )
        }),
    }
}

fn script_to_follow(args: &Sql) -> Result<String> {
    if args.format.is_some_and(|format| format != Format::Ndjson) {
        return Err(usage("--follow prints only NDJSON", "leave out --format, and convert each line with jq"));
    }
    if args.query.is_none() && args.file.is_none() && io::stdin().is_terminal() {
        return Err(usage("--follow needs a query", "give it as an argument or with --file"));
    }
    read_script(args)
}

fn read_script(args: &Sql) -> Result<String> {
    let mut bytes = Vec::new();
    match (&args.query, &args.file) {
        (Some(query), _) if query != "-" => return Ok(query.clone()),
        (_, Some(file)) if file != Path::new("-") => {
            bytes = std::fs::read(file).with_context(|| format!("cannot read {}", words::path(file)))?
        }
        _ => drop(io::stdin().read_to_end(&mut bytes).context("cannot read standard input")?),
    }
    let text = pagelake_parse::utf16_as_utf8(&bytes).map_or_else(|| String::from_utf8(bytes), Ok);
    text.map_err(|_| usage("the SQL is not UTF-8", "save it as UTF-8"))
}
