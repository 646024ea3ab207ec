//! Transactions. The server is read-only, so a transaction only decides how long settings and a
//! pinned version last, and refuses statements after an error.

use datafusion::sql::sqlparser::ast::{self, Ident};
use pagelake_session::{Session, Variables, folded};
use pgwire::messages::response::TransactionStatus;

use crate::failure::{Failure, Result};

/// A session, in a transaction or not.
pub(crate) struct Transactions {
    pub(crate) session: Session,
    open: Option<Open>,
    /// The settings when the last transaction ended. Requests that are sent together form one.
    settled: Variables,
}

struct Open {
    /// The settings at its start.
    before: Variables,
    savepoints: Vec<(String, Variables)>,
    has_failed: bool,
    /// At `REPEATABLE READ` and above, the session as fixed at its first query.
    fixed: Option<Session>,
}

fn aborted() -> Failure {
    Failure::with_hint(
        "25P02",
        "current transaction is aborted, commands ignored until end of transaction block",
        "send ROLLBACK",
    )
}

impl Transactions {
    pub(crate) fn new(session: Session) -> Self {
        let settled = session.variables().clone();
        Self { session, open: None, settled }
    }

    pub(crate) fn status(&self) -> TransactionStatus {
        match &self.open {
            None => TransactionStatus::Idle,
            Some(open) if open.has_failed => TransactionStatus::Error,
            Some(_) => TransactionStatus::Transaction,
        }
    }

    pub(crate) fn fail(&mut self) {
        match &mut self.open {
            Some(open) => open.has_failed = true,
            None => self.session.variables().clone_from(&self.settled),
        }
    }

    /// Ends the implicit transaction, which groups requests that are sent outside `BEGIN` and `COMMIT`.
    pub(crate) fn end_batch(&mut self) {
        self.session.variables().end_transaction();
        self.settled.clone_from(&self.session.variables());
    }

    /// The session in which the next statement runs.
    pub(crate) fn current(&mut self) -> Result<Session> {
        let is_repeatable =
            matches!(self.session.variables().get("transaction_isolation")?.1, "repeatable read" | "serializable");
        match &mut self.open {
            Some(open) if open.has_failed => Err(aborted()),
            Some(Open { fixed: Some(fixed), .. }) => Ok(fixed.clone()),
            Some(open) if is_repeatable => {
                let fixed = self.session.clone().fixed()?;
                open.fixed = Some(fixed.clone());
                Ok(fixed)
            }
            _ => Ok(self.session.clone()),
        }
    }

    /// Carries out `BEGIN`, `COMMIT` or the like, and returns its tag. `None` for any other statement.
    pub(crate) fn control(&mut self, statement: &ast::Statement) -> Result<Option<&'static str>> {
        let mut variables = self.session.variables();
        let has_failed = self.open.as_ref().is_some_and(|open| open.has_failed);
        let outside = || Failure::new("25P01", "savepoints can only be used in transaction blocks");
        let place = |open: &Open, name: &Ident| {
            let found = open.savepoints.iter().rposition(|(known, _)| *known == folded(name));
            found.ok_or_else(|| Failure::new("3B001", format!("savepoint \"{}\" does not exist", name.value)))
        };
        Ok(Some(match statement {
            ast::Statement::Commit { chain: true, .. } | ast::Statement::Rollback { chain: true, .. } => {
                return Err(Failure::with_hint("0A000", "pagelake does not support AND CHAIN", "send BEGIN again"));
            }
            ast::Statement::Commit { .. } if !has_failed => {
                self.open = None;
                variables.end_transaction();
                self.settled.clone_from(&variables);
                "COMMIT"
            }
            ast::Statement::Commit { .. } | ast::Statement::Rollback { savepoint: None, .. } => {
                self.open.take().into_iter().for_each(|open| *variables = open.before);
                "ROLLBACK"
            }
            ast::Statement::Rollback { savepoint: Some(name), .. } => {
                let open = self.open.as_mut().ok_or_else(outside)?;
                let place = place(open, name)?;
                open.savepoints.truncate(place + 1);
                (*variables, open.has_failed) = (open.savepoints[place].1.clone(), false);
                "ROLLBACK"
            }
            _ if has_failed => return Err(aborted()),
            ast::Statement::StartTransaction { modes, .. } => {
                self.open.get_or_insert_with(|| Open {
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
                open.savepoints.truncate(place(open, name)?);
                "RELEASE"
            }
            _ => return Ok(None),
        }))
    }
}
