//! The prompt of `pagelake sql`.

use std::collections::BTreeSet;
use std::io::{self, Write};
use std::path::PathBuf;
use std::time::Instant;

use anyhow::Result;
use pagelake_session::{Format, Origin, Printer, Session, Statement, Style, describe};
use rustyline::completion::Completer;
use rustyline::error::ReadlineError;
use rustyline::history::FileHistory;
use rustyline::{CompletionType, Editor, Helper, highlight, hint, validate};
use tokio::runtime::Runtime;

use super::print_results::{print_all, standard_output};
use super::schema::write_text;
use crate::config::Config;
use crate::exit::{Outcome, note, report, usage};
use crate::words;

const HELP: &str = "\
End a statement with `;`. Each reads the newest version. Tab completes names, and Ctrl-C cancels.
  \\d         list the tables and views
  \\d NAME    describe one
  \\timing    turn the row count and the time off or on
  \\q         leave, as Ctrl-D does";

struct Prompt<'a> {
    session: &'a Session,
    runtime: &'a Runtime,
    config: &'a Config,
    format: Format,
    is_raw: bool,
    shows_timing: bool,
}

pub(super) fn run(
    session: &Session,
    runtime: &Runtime,
    config: &Config,
    format: Format,
    is_raw: bool,
) -> Result<Outcome> {
    let described = runtime.block_on(describe(&config.querying(), Some(&*session.pin()?), None, Origin::Local))?;
    let columns = described.iter().flat_map(|table| &table.columns).map(|column| column.name.clone());
    let settings = rustyline::Config::builder().completion_type(CompletionType::List).max_history_size(1000)?.build();
    let mut editor: Editor<Names, FileHistory> = Editor::with_config(settings)?;
    editor.set_helper(Some(Names { tables: session.table_names(), columns: columns.collect() }));
    // The prompt works without history, so errors in reading or writing it are ignored.
    let history = history_file();
    if let Some(file) = &history {
        let _ = editor.load_history(file);
    }

    note("End a statement with `;`. \\? is help.");
    let mut prompt = Prompt { session, runtime, config, format, is_raw, shows_timing: true };
    let mut text = String::new();
    loop {
        match editor.readline(if text.is_empty() { "pagelake> " } else { "       -> " }) {
            Ok(line) => text = format!("{text}\n{line}").trim_start().to_owned(),
            Err(ReadlineError::Interrupted) => text.clear(),
            Err(ReadlineError::Eof) => return Ok(Outcome::Done),
            Err(error) => return Err(error.into()),
        }
        if matches!(text.trim_end().trim_end_matches(';'), "\\q" | "quit" | "exit") {
            return Ok(Outcome::Done);
        }
        if !text.starts_with('\\') && !Statement::is_ended(&text) {
            continue;
        }
        let entered = std::mem::take(&mut text);
        editor.add_history_entry(&entered)?;
        if let Some(file) = &history {
            let _ = editor.append_history(file);
        }
        let result = if entered.starts_with('\\') { prompt.command(&entered) } else { prompt.statements(&entered) };
        result.unwrap_or_else(|error| report(&error));
        if let Some(names) = editor.helper_mut() {
            names.tables = session.table_names();
        }
    }
}

fn history_file() -> Option<PathBuf> {
    let state = std::env::var_os("XDG_STATE_HOME")
        .map(PathBuf::from)
        .or_else(|| Some(std::env::home_dir()?.join(".local/state")));
    let folder = state?.join("pagelake");
    std::fs::create_dir_all(&folder).ok().map(|()| folder.join("history"))
}

impl Prompt<'_> {
    fn command(&mut self, line: &str) -> Result<()> {
        let out = &mut io::stdout();
        let described = |name| {
            self.runtime.block_on(describe(&self.config.querying(), Some(&*self.session.pin()?), name, Origin::Local))
        };
        match *line.trim_end().trim_end_matches(';').split_whitespace().collect::<Vec<_>>() {
            ["\\d" | "\\dt" | "\\dv"] => {
                let rows = described(None)?.into_iter().map(|table| vec![table.name, table.kind.to_owned()]);
                words::write_table(out, &["name", "kind"], &[], rows)?;
            }
            ["\\d", name] => write_text(out, &described(Some(name))?)?,
            ["\\timing"] => {
                self.shows_timing = !self.shows_timing;
                writeln!(out, "timing is {}", if self.shows_timing { "on" } else { "off" })?;
            }
            ["\\?" | "\\h" | "\\help"] => writeln!(out, "{HELP}")?,
            _ => return Err(usage(format!("there is no command {line}"), "\\? lists them")),
        }
        Ok(())
    }

    fn statements(&self, text: &str) -> Result<()> {
        let (started, statements, out) = (Instant::now(), Statement::parse_all(text)?, &mut io::stdout());
        let printer = Printer::new(
            self.format,
            Style {
                width: words::terminal_width(),
                destination: standard_output(),
                is_raw: self.is_raw,
                has_bom: false,
            },
        );
        let rows = self.runtime.block_on(async {
            tokio::select! {
                biased;
                _ = tokio::signal::ctrl_c() => None,
                rows = print_all(self.session, statements, printer, out) => Some(rows),
            }
        });
        match rows.transpose()? {
            None => note("\ncancelled"),
            Some(rows) if self.shows_timing => {
                note(format_args!("{} in {:.3} s\n", words::count(rows, "row"), started.elapsed().as_secs_f64()))
            }
            Some(_) => {}
        }
        Ok(())
    }
}

/// Completes the names of tables, views and columns.
struct Names {
    tables: Vec<String>,
    columns: BTreeSet<String>,
}

impl Completer for Names {
    type Candidate = String;

    fn complete(
        &self,
        line: &str,
        cursor: usize,
        _: &rustyline::Context<'_>,
    ) -> rustyline::Result<(usize, Vec<String>)> {
        let before = line[..cursor].trim_end_matches(|c: char| c.is_alphanumeric() || c == '_');
        let typed = line[before.len()..cursor].to_lowercase();
        let last_word = before.split_whitespace().last().unwrap_or_default().to_lowercase();
        let columns = self.columns.iter().filter(|_| !matches!(last_word.as_str(), "from" | "join" | "\\d"));
        let names: BTreeSet<&String> =
            self.tables.iter().chain(columns).filter(|name| name.starts_with(&typed)).collect();
        Ok((before.len(), names.into_iter().cloned().collect()))
    }
}

impl Helper for Names {}
impl highlight::Highlighter for Names {}
impl validate::Validator for Names {}
impl hint::Hinter for Names {
    type Hint = String;
}
