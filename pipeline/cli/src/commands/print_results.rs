//! Runs statements and prints their results, for `pagelake sql` and its prompt.

use std::io::{self, BufWriter, IsTerminal, Write};

use anyhow::Result;
use pagelake_session::{Destination, Printer, Session, Statement};
use rustix::fs::{FileType, fstat};

/// What standard output leads to.
pub(super) fn standard_output() -> Destination {
    match fstat(io::stdout()) {
        Ok(stat) if FileType::from_raw_mode(stat.st_mode) == FileType::RegularFile => Destination::File,
        _ if io::stdout().is_terminal() => Destination::Terminal,
        _ => Destination::Pipe,
    }
}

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
