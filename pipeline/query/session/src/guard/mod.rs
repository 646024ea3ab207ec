//! Access control: a network client may only read the lake, and no statement may write inside a lake. `Session` checks every
//! statement here.

mod lakes;

use datafusion::logical_expr::LogicalPlan;
use datafusion::prelude::SQLOptions;
use datafusion::sql::parser::Statement;
use datafusion::sql::sqlparser::ast;
use pagelake_dialect::SqlError;

use crate::{Error, Result, printable};

/// Where a session's statements come from.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Origin {
    /// The user's own command line. It may read and write files outside any lake.
    Local,
    /// A client of a server. It may only read the lake.
    Network,
}

/// Refuses a kind of statement before it is planned, since planning some kinds already opens files.
pub(crate) fn check_statement(statement: &Statement, origin: Origin) -> Result<()> {
    let only_reads = match statement {
        _ if origin == Origin::Local => true,
        Statement::Explain(explain) => return check_statement(&explain.statement, origin),
        Statement::Statement(statement) => match &**statement {
            ast::Statement::Set(_) => return Err(setting_refused()),
            ast::Statement::Query(_) | ast::Statement::ExplainTable { .. } => true,
            other => matches!(
                other,
                ast::Statement::ShowTables { .. }
                    | ast::Statement::ShowColumns { .. }
                    | ast::Statement::ShowVariable { .. }
            ),
        },
        Statement::Reset(_) => return Err(setting_refused()),
        Statement::CreateExternalTable(_) | Statement::CopyTo(_) => false,
    };
    if only_reads { Ok(()) } else { Err(read_only()) }
}

/// Checks the plan as well, because `SELECT ... INTO` writes, and only the plan has a write's resolved target.
pub(crate) fn check_plan(plan: &LogicalPlan, origin: Origin) -> Result<()> {
    match origin {
        Origin::Local => lakes::refuse_writes(plan),
        Origin::Network if only_reads(plan) => Ok(()),
        Origin::Network => Err(read_only()),
    }
}

/// Refuses `FROM 'path'` by the name alone, so that the answer says nothing about the server's files.
pub(crate) fn check_file(path: &str, origin: Origin) -> Result<(), SqlError> {
    match origin {
        Origin::Local => Ok(()),
        Origin::Network => Err(SqlError::new(
            "42501",
            format!("this query can read only the lake, and not the file {}", printable(path)),
            "make the file a table of the lake with `pagelake table add FILE`, and query that",
        )),
    }
}

pub(crate) fn only_reads(plan: &LogicalPlan) -> bool {
    SQLOptions::new().with_allow_ddl(false).with_allow_dml(false).with_allow_statements(false).verify_plan(plan).is_ok()
}

fn read_only() -> Error {
    Error::sql(
        "25006",
        "this server is read-only, and runs only queries",
        "for a file of results, use psql's \\copy or `pagelake sql --output`",
    )
}

/// DataFusion's runtime settings include the memory limit, and a folder to write to.
fn setting_refused() -> Error {
    Error::sql("42501", "DataFusion's own settings cannot be changed over the network", "change them in `pagelake sql`")
}
