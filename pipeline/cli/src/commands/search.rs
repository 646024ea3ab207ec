//! `pagelake search`.

use std::io::{self, IsTerminal, Write};

use anyhow::Result;
use pagelake_session::{Printer, SearchQuery, Statement, Style, marked_parts, printable};
use serde_json::Value;

use super::open::open_database;
use super::print_results::{print_all, standard_output};
use super::signals::control_runtime;
use crate::args::Search;
use crate::config::Config;
use crate::exit::{Outcome, note, usage};
use crate::words;

const MAX_TITLE_CHARS: usize = 200;

pub(super) fn run(args: &Search, config: &Config) -> Result<Outcome> {
    let is_terminal = io::stdout().is_terminal();
    if is_terminal && args.format.is_some_and(|format| format.is_binary()) {
        return Err(usage("this format is not text, and the output is a terminal", "redirect it to a file with >"));
    }
    let text = args.words.join(" ");
    let query = SearchQuery { text: &text, any_word: args.any, host: args.host.as_deref() };
    let (session, runtime) = (open_database(config, args.snapshot.clone())?.1.session(), control_runtime()?);
    let found = if let Some(format) = args.format {
        let style = Style { width: words::terminal_width(), destination: standard_output(), ..Style::default() };
        let statements = Statement::parse_all(&query.best(args.limit, ""))?;
        runtime.block_on(print_all(&session, statements, Printer::new(format, style), &mut io::stdout()))?
    } else {
        let mark = if is_terminal { SearchQuery::MARK } else { "" };
        let hits = runtime.block_on(session.json_rows(&query.best(args.limit, mark)))?;
        write_hits(&mut io::stdout().lock(), &hits)?;
        hits.len()
    };
    if found == 0 {
        let has_several = !args.any
            && !text.contains('"')
            && text.split_whitespace().filter(|word| !word.starts_with('-')).count() > 1;
        note(format_args!("no page matches{}", if has_several { "; with --any, one word is enough" } else { "" }));
    }
    Ok(Outcome::Done)
}

/// Writes each hit's title, address and snippet, with the marked words in bold.
fn write_hits(out: &mut dyn Write, hits: &[Value]) -> io::Result<()> {
    for (at, hit) in hits.iter().enumerate() {
        let text = |column: &str| hit[column].as_str().filter(|text| !text.is_empty());
        let title = text("title").unwrap_or("(no title)");
        let title = words::cut(title, MAX_TITLE_CHARS);
        writeln!(out, "{}{}", if at > 0 { "\n" } else { "" }, printable(&title))?;
        match text("url") {
            Some(url) => writeln!(out, "  {}", printable(url))?,
            None => writeln!(out, "  page_id {}", text("page_id").unwrap_or_default())?,
        }
        if let Some(snippet) = text("snippet") {
            let styled = marked_parts(snippet).map(|(part, is_match)| match printable(part) {
                part if is_match => format!("\x1b[1m{part}\x1b[0m"),
                part => part.into_owned(),
            });
            writeln!(out, "  {}", styled.collect::<String>())?;
        }
    }
    Ok(())
}
