//! Runs statements and prints their results, for `pagelake sql` and its prompt.

use std::io::{BufWriter, Write};

use anyhow::Result;
use pagelake_query::{Printer, Session, Statement};

/// Runs statements in order, and returns how many rows they wrote.
pub(super) async fn print_all(
    session: &Session,
    statements: Vec<Statement>,
    printer: Printer,
    out: &mut (dyn Write + Send),
) -> Result<usize> {
    let mut out = BufWriter::with_capacity(64 << 10, out);
    let mut rows = 0;
    for statement in statements {
        rows += printer.print(session.run(statement).await?, &mut out).await?.unwrap_or(0);
        out.flush()?;
    }
    Ok(rows)
}
