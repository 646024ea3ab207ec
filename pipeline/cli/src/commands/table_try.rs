//! `pagelake table try`.

use std::cell::RefCell;
use std::io::{self, Write};
use std::ops::ControlFlow;
use std::path::{Path, PathBuf};

use anyhow::Result;
use indicatif::HumanCount;
use pagelake_own_tables::{ExtractedRow, OwnTable};
use pagelake_parse::{Format, Page, format_time};
use pagelake_schemas::{Cell, Column, ColumnType};
use pagelake_session::{Grid, printable};

use super::input_pages::for_each_input_page;
use super::maintain::warn_of_lacking_html;
use super::open::open_lake;
use super::table_file::{self, Definition, TableFile};
use super::table_try_rows;
use crate::config::Config;
use crate::exit::{Outcome, note, usage};
use crate::{progress, words};

/// Enough to tell how well a definition fits, in a few seconds.
const MOST_PAGES: u64 = 1000;
const ROWS_SHOWN: usize = 10;
const EXAMPLES_SHOWN: usize = 3;

/// How often something was seen, and its first few different examples.
#[derive(Clone, Default)]
struct Tally {
    count: u64,
    examples: Vec<String>,
}

impl Tally {
    fn add(&mut self, example: &str) {
        self.count += 1;
        if self.examples.len() < EXAMPLES_SHOWN && !self.examples.iter().any(|known| known == example) {
            self.examples.push(example.to_owned());
        }
    }
}

/// What a definition has given so far.
#[derive(Default)]
struct Trial {
    pages: u64,
    rows: u64,
    first_rows: Vec<ExtractedRow>,
    /// For each column: the rows that have a value, and the texts that did not fit.
    columns: Vec<(u64, Tally)>,
    /// The addresses of the pages that `url` leaves out, of those without rows, and of those that cost too much.
    left_out: Tally,
    without_rows: Tally,
    too_costly: Tally,
    text_dumps: u64,
    without_html: u64,
}

fn address(url: Option<&str>) -> &str {
    url.unwrap_or("a page without an address")
}

impl Trial {
    fn is_for(&mut self, table: &OwnTable, url: Option<&str>) -> bool {
        let is_for = table.is_for(url);
        if !is_for {
            self.left_out.add(address(url));
        }
        is_for
    }

    fn take(&mut self, table: &OwnTable, columns: &[Column], page: &Page<'_>) -> ControlFlow<()> {
        let Some(rows) = table.rows(page) else {
            *if page.format == Format::Html { &mut self.without_html } else { &mut self.text_dumps } += 1;
            return ControlFlow::Continue(());
        };
        let url = address(page.url.as_deref());
        self.pages += 1;
        self.rows += rows.len() as u64;
        if rows.is_empty() {
            self.without_rows.add(url);
        }
        for row in rows {
            for (cell, (matched, _)) in row.cells.iter().zip(&mut self.columns) {
                *matched += u64::from(!matches!(cell, Cell::Null | Cell::Bool(false)));
            }
            for problem in &row.problems {
                match columns.iter().position(|column| Some(&column.name) == problem.column.as_ref()) {
                    Some(at) => self.columns[at].1.add(&format!("{:?}", words::shortened(&problem.text))),
                    None => self.too_costly.add(&format!("{url} ({})", problem.text)),
                }
            }
            if self.first_rows.len() < ROWS_SHOWN {
                self.first_rows.push(row);
            }
        }
        if self.pages < MOST_PAGES { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
    }
}

pub(super) fn run(file: &Path, inputs: &[PathBuf], config: &Config) -> Result<Outcome> {
    let TableFile { name, definition, .. } = table_file::read(file, config)?;
    let table = match definition {
        Definition::Selectors(table) => table,
        Definition::Rows(source) if inputs.is_empty() => return table_try_rows::run(name, source, file, config),
        Definition::Rows(_) => {
            return Err(usage(
                "only selectors can be tried on other files",
                "leave them out; a query runs on the lake",
            ));
        }
    };
    let columns = table.columns();
    let trial = RefCell::new(Trial { columns: vec![Default::default(); columns.len()], ..Trial::default() });
    let bar = progress::bar("trying", MOST_PAGES);
    let is_for = |url: Option<&str>| trial.borrow_mut().is_for(&table, url);
    let take = |page: &Page<'_>| {
        bar.inc(1);
        trial.borrow_mut().take(&table, &columns, page)
    };
    let mut outcome = Outcome::Done;
    if inputs.is_empty() {
        pagelake_ingest::for_each_page(&open_lake(config)?.pin()?, is_for, take)?;
    } else {
        let take =
            &mut |page: &Page<'_>| if is_for(page.url.as_deref()) { take(page) } else { ControlFlow::Continue(()) };
        for_each_input_page(inputs, config, take, &mut |cause| {
            bar.suspend(|| note(format_args!("rejected: {}", printable(&cause))));
            outcome = Outcome::SomeRejected;
        })?;
    }
    bar.finish_and_clear();
    let trial = trial.into_inner();
    write_report(&mut io::stdout().lock(), &trial, &columns)?;
    if trial.pages == 0 && trial.left_out.count > 0 {
        note("hint: `url` must match a whole address; end it with * to take all that start so");
    } else if trial.rows == 0 && trial.without_rows.count > 0 {
        note("hint: selectors see the tree that a browser builds with scripts off, which has a tbody in every table");
    }
    warn_of_lacking_html(trial.without_html, "which the definition could not read");
    Ok(outcome)
}

fn shown((cell, column): (&Cell, &Column)) -> String {
    const MICROS_IN_DAY: i64 = 86_400_000_000;
    let text = match (cell, &column.column_type) {
        (Cell::Null, _) => "NULL".to_owned(),
        (Cell::Text(text), _) => text.clone(),
        (Cell::Integer(days), ColumnType::Date) => format_time(days * MICROS_IN_DAY)[..10].to_owned(),
        (Cell::Integer(micros), ColumnType::Timestamp) => format_time(*micros),
        (Cell::Integer(number), _) => number.to_string(),
        (Cell::Float(number), _) => format!("{number:?}"),
        (Cell::Bool(value), _) => value.to_string(),
        (Cell::List(texts), _) => format!("[{}]", texts.join(", ")),
    };
    printable(&words::shortened(&text)).into_owned()
}

fn write_report(out: &mut dyn Write, trial: &Trial, columns: &[Column]) -> io::Result<()> {
    if trial.rows > 0 {
        let heading = columns.iter().map(|column| column.name.clone()).collect();
        let rows = trial.first_rows.iter().map(|row| row.cells.iter().zip(columns).map(shown).collect());
        let preview: Vec<Vec<String>> = [heading].into_iter().chain(rows).collect();
        let is_number = |column: &Column| matches!(column.column_type, ColumnType::Int64 | ColumnType::Float64);
        Grid::fit(&preview, columns.iter().map(is_number).collect(), words::terminal_width())
            .write_all(out, &preview)?;
        writeln!(out)?;
        let describe = |(column, (matched, unfit)): (&Column, &(u64, Tally))| {
            // Rounded so that 100% means every row, and 0% none.
            let share = (100 * matched / trial.rows).max(u64::from(*matched > 0));
            let examples = printable(&unfit.examples.join(", ")).into_owned();
            let unfit =
                if unfit.count > 0 { format!("{}, such as {examples}", HumanCount(unfit.count)) } else { examples };
            vec![column.name.clone(), column.column_type.name(), format!("{share}%"), unfit]
        };
        let heading = ["column", "type", "matched", "did not fit"];
        words::write_table(out, &heading, &[2], columns.iter().zip(&trial.columns).map(describe))?;
        writeln!(out)?;
    }
    let first = if trial.pages == MOST_PAGES { "the first " } else { "" };
    writeln!(out, "{} from {first}{}", words::count(trial.rows, "row"), words::count(trial.pages, "page"))?;
    let others = [
        (&trial.without_rows, "had nothing that `rows` matches"),
        (&trial.too_costly, "could not be searched"),
        (&trial.left_out, "did not match `url`"),
    ];
    for (Tally { count, examples }, what) in others.into_iter().filter(|(tally, _)| tally.count > 0) {
        writeln!(out, "{} {what}, such as:", words::count(*count, "page"))?;
        examples.iter().try_for_each(|example| writeln!(out, "  {}", printable(example)))?;
    }
    if trial.text_dumps > 0 {
        writeln!(out, "{} had no HTML to search", words::count(trial.text_dumps, "text dump"))?;
    }
    Ok(())
}
