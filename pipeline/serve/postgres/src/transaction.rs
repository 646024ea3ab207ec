//! Transactions. The server is read-only, so a transaction only decides how long settings and a
//! pinned version last, and refuses statements after an error.

use datafusion::sql::sqlparser::ast::{self, Ident};
use pagelake_session::{Session, Variables, folded};
use pgwire::messages::response::TransactionStatus;

use crate::error::{ClientError, Result};

/// A session, and its open transaction if there is one.
pub(crate) struct TransactionState {
    pub(crate) session: Session,
    open: Option<OpenTransaction>,
    /// The settings when the last transaction ended, explicit or implicit. An error outside `BEGIN` restores them.
    committed: Variables,
}

struct OpenTransaction {
    /// The settings at `BEGIN`, which `ROLLBACK` restores.
    before: Variables,
    savepoints: Vec<(String, Variables)>,
    has_failed: bool,
    /// At `REPEATABLE READ` and above, the session pinned to the version that its first query read.
    fixed: Option<Session>,
}

fn aborted() -> ClientError {
    let message = "current transaction is aborted, commands ignored until end of transaction block";
    ClientError::with_hint("25P02", message, "send ROLLBACK")
}

impl TransactionState {
    pub(crate) fn new(session: Session) -> Self {
        let committed = session.variables().clone();
        Self { session, open: None, committed }
    }

    pub(crate) fn status(&self) -> TransactionStatus {
        match &self.open {
            None => TransactionStatus::Idle,
            Some(open) if open.has_failed => TransactionStatus::Error,
            Some(_) => TransactionStatus::Transaction,
        }
    }

    /// After an error: marks the open transaction as aborted, or rolls back the implicit one.
    pub(crate) fn fail(&mut self) {
        match &mut self.open {
            Some(open) => open.has_failed = true,
            None => self.session.variables().clone_from(&self.committed),
        }
    }

    /// Ends the implicit transaction, which groups requests that are sent outside `BEGIN` and `COMMIT`.
    pub(crate) fn end_batch(&mut self) {
        self.session.variables().end_transaction();
        self.committed.clone_from(&self.session.variables());
    }

    /// The session in which the next statement runs.
    pub(crate) fn current(&mut self) -> Result<Session> {
        let is_repeatable =
            matches!(self.session.variables().get("transaction_isolation")?.1, "repeatable read" | "serializable");
        match &mut self.open {
            Some(open) if open.has_failed => Err(aborted()),
            Some(OpenTransaction { fixed: Some(fixed), .. }) => Ok(fixed.clone()),
            Some(open) if is_repeatable => {
                let fixed = self.session.clone().fixed()?;
                open.fixed = Some(fixed.clone());
                Ok(fixed)
            }
            _ => Ok(self.session.clone()),
        }
    }

    /// Runs `BEGIN`, `COMMIT` or the like, and returns its command tag. `None` for any other statement.
    pub(crate) fn control(&mut self, statement: &ast::Statement) -> Result<Option<&'static str>> {
        let mut variables = self.session.variables();
        let has_failed = self.open.as_ref().is_some_and(|open| open.has_failed);
        let outside = || ClientError::new("25P01", "savepoints can only be used in transaction blocks");
        let index_of = |open: &OpenTransaction, name: &Ident| {
            let found = open.savepoints.iter().rposition(|(known, _)| *known == folded(name));
            found.ok_or_else(|| ClientError::new("3B001", format!("savepoint \"{}\" does not exist", name.value)))
        };
        Ok(Some(match statement {
            ast::Statement::Commit { chain: true, .. } | ast::Statement::Rollback { chain: true, .. } => {
                return Err(ClientError::with_hint("0A000", "pagelake does not support AND CHAIN", "send BEGIN again"));
            }
            ast::Statement::Commit { .. } if !has_failed => {
                self.open = None;
                variables.end_transaction();
                self.committed.clone_from(&variables);
                "COMMIT"
            }
            ast::Statement::Commit { .. } | ast::Statement::Rollback { savepoint: None, .. } => {
                self.open.take().into_iter().for_each(|open| *variables = open.before);
                "ROLLBACK"
            }
            ast::Statement::Rollback { savepoint: Some(name), .. } => {
                let open = self.open.as_mut().ok_or_else(outside)?;
                let index = index_of(open, name)?;
                open.savepoints.truncate(index + 1);
                (*variables, open.has_failed) = (open.savepoints[index].1.clone(), false);
                "ROLLBACK"
            }
            _ if has_failed => return Err(aborted()),
            ast::Statement::StartTransaction { modes, .. } => {
                self.open.get_or_insert_with(|| OpenTransaction {
                    before: variables.clone(),
                    savepoints: Vec::new(),
                    has_failed: false,
                    fixed: None,
                });
                variables.set_modes(modes, false)?;
                "BEGIN"
            }
            ast::Statement::Savepoint { name } => {
                self.open.as_mut().ok_or_else(outside)?.savepoints.push((folded(name), variables.clone()));
                "SAVEPOINT"
            }
            ast::Statement::ReleaseSavepoint { name } => {
                let open = self.open.as_mut().ok_or_else(outside)?;
                open.savepoints.truncate(index_of(open, name)?);
                "RELEASE"
            }
            _ => return Ok(None),
        }))
    }
}
