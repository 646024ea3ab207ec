//! Runs the `sqllogictest` files in `slt/` in this process, on an empty lake. `slt/README.md` gives their conventions.

use std::path::{Path, PathBuf};

use pagelake_functions::ColumnValues;
use pagelake_session::{Database, Error, QuerySettings, Session, Statement};
use sqllogictest::{DB, DBOutput, DefaultColumnType, Runner, strict_column_validator};
use tokio::runtime::Runtime;

struct Pagelake {
    session: Session,
    runtime: Runtime,
}

impl DB for Pagelake {
    type Error = Error;
    type ColumnType = DefaultColumnType;

    fn run(&mut self, sql: &str) -> Result<DBOutput<DefaultColumnType>, Error> {
        // A record that expects any error must not pass on an internal one.
        self.answer(sql).inspect_err(|error| assert_ne!(error.code(), "XX000", "{sql}: {error}"))
    }

    fn engine_name(&self) -> &str {
        "pagelake"
    }

    fn error_sql_state(error: &Error) -> Option<String> {
        Some(error.code().to_owned())
    }
}

impl Pagelake {
    fn answer(&mut self, sql: &str) -> Result<DBOutput<DefaultColumnType>, Error> {
        let [statement] = Statement::parse_all(sql)?.try_into().expect("a record has one statement");
        let mut result = self.runtime.block_on(self.session.run(statement))?;
        let is_number: Vec<bool> =
            result.schema().fields().iter().map(|field| field.data_type().is_numeric()).collect();
        let mut rows = Vec::new();
        while let Some(batch) = self.runtime.block_on(result.next())? {
            let mut cells = vec![Vec::new(); batch.num_rows()];
            for (column, &is_number) in batch.columns().iter().zip(&is_number) {
                let (values, nulls) = (ColumnValues::new(column).unwrap(), column.logical_nulls());
                for (at, row) in cells.iter_mut().enumerate() {
                    row.push(match &nulls {
                        Some(nulls) if nulls.is_null(at) => "NULL".to_owned(),
                        _ if is_number => number_cell(values.text(at).unwrap()),
                        _ => text_cell(&values.text(at).unwrap()),
                    });
                }
            }
            rows.extend(cells);
        }
        let letter = |is_number| if is_number { DefaultColumnType::FloatingPoint } else { DefaultColumnType::Text };
        Ok(DBOutput::Rows { types: is_number.into_iter().map(letter).collect(), rows })
    }
}

/// Must agree with `number_cell` in `tests/harness/slt.py`.
fn number_cell(text: String) -> String {
    let number: f64 = text.parse().unwrap();
    if text.parse::<i128>().is_ok() || !number.is_finite() {
        return text;
    }
    let rounded: f64 = if number.fract() == 0.0 { number } else { format!("{number:.9e}").parse().unwrap() };
    rounded.to_string()
}

/// Must agree with `text_cell` in `tests/harness/slt.py`.
fn text_cell(text: &str) -> String {
    let text = text.replace('\n', r"\n").replace('\t', r"\t");
    if text.is_empty() || text == "NULL" || text.trim_matches(' ') != text { format!("'{text}'") } else { text }
}

/// The failure of each record of a file. All records run, so that one report shows everything that a change broke.
fn failures(file: &Path, database: &Database) -> Vec<String> {
    let mut runner = Runner::new(|| async { Ok(Pagelake { session: database.session(), runtime: Runtime::new()? }) });
    // The default validator ignores white space, which would hide wrong padding.
    runner.with_validator(|_, rows, expected| rows.iter().map(|row| row.join(" | ")).eq(expected.iter().cloned()));
    runner.with_column_validator(strict_column_validator);
    let records = sqllogictest::parse_file(file).unwrap();
    records.into_iter().filter_map(|record| runner.run(record).err()).map(|error| error.to_string()).collect()
}

#[test]
fn every_record_gives_what_postgresql_gave() {
    let folder = tempfile::tempdir().unwrap();
    let lake = pagelake_store::Writer::create(folder.path(), &[]).unwrap().lake().clone();
    let database = Database::new(lake, None, &QuerySettings::default()).unwrap();
    let entries = std::fs::read_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/query/slt")).unwrap();
    let mut files: Vec<PathBuf> = entries.map(|entry| entry.unwrap().path()).collect();
    files.retain(|file| file.extension().is_some_and(|extension| extension == "slt"));
    files.sort();
    assert!(!files.is_empty());
    let failures: Vec<String> = files.iter().flat_map(|file| failures(file, &database)).collect();
    assert!(failures.is_empty(), "{}\n{} records failed", failures.join("\n"), failures.len());
}
