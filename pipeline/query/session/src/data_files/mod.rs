//! `FROM 'teams.csv'`: a CSV, Parquet or Arrow file of the user's, as a table.
//!
//! | module | role |
//! |---|---|
//! | `planner` | plans a file's name in `FROM` as a scan |
//! | `opened` | applies the guard, and holds the files that the running statement has opened |
//! | `file` | opens a file by its extension, and gives its rows |
//! | `csv` | reads delimited text as spreadsheets save it |
//! | `columns` | gives columns the names and types that they have in SQL |
//! | `fault`, `panics` | why a file cannot be read |

mod columns;
mod csv;
mod fault;
mod file;
mod opened;
mod panics;
mod planner;

pub(crate) use opened::OpenedFiles;
pub(crate) use planner::install;
