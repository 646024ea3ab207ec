//! Portals: statements whose parameters are bound, and which a client can execute a few rows at a time.

use std::sync::Arc;

use datafusion::arrow::datatypes::{Schema, SchemaRef};
use datafusion::sql::sqlparser::ast::Statement::{ExplainTable, Query, ShowColumns, ShowTables, ShowVariable};
use pagelake_session::{Session, Statement};
use tokio::sync::Mutex;

use crate::cursor::{Cursor, FormatCodes, have_same_description};
use crate::error::{ClientError, Result};
use crate::transaction::TransactionState;

/// The columns of the portal that the client last described, shared by all portals of one prepared statement.
/// JDBC describes only the first portal, and assumes that later ones have the same columns.
pub(crate) type LastDescribed = Arc<Mutex<Option<SchemaRef>>>;

/// The columns that the client was told for a prepared statement, before its parameters had values.
#[derive(Clone)]
pub(crate) struct PromisedColumns {
    pub(crate) columns: SchemaRef,
    /// The statement that was planned to get them, with a NULL for each parameter.
    pub(crate) statement: Statement,
}

#[derive(Default)]
pub(crate) struct Portal {
    /// `None` for an empty query string.
    pub(crate) statement: Option<Statement>,
    pub(crate) formats: FormatCodes,
    pub(crate) promised: Option<PromisedColumns>,
    pub(crate) last_described: LastDescribed,
    /// Whether the client sent `Describe` for this portal itself.
    pub(crate) is_described: bool,
    /// `None` until the statement starts, and for one that returns no rows.
    pub(crate) cursor: Option<Cursor>,
}

pub(crate) fn returns_rows(statement: &Statement) -> bool {
    matches!(
        statement.syntax(),
        None | Some(Query(_) | ShowVariable { .. } | ShowTables { .. } | ShowColumns { .. } | ExplainTable { .. })
    )
}

impl Portal {
    /// Returns the cursor, starting the statement if necessary. `None` if the statement returns no rows.
    pub(crate) async fn start(&mut self, transactions: &mut TransactionState) -> Result<Option<&mut Cursor>> {
        let Some(statement) = self.statement.clone().filter(returns_rows) else { return Ok(None) };
        // This fails in an aborted transaction, where a portal that has started must not continue either.
        let session = transactions.current()?;
        if self.cursor.is_none() {
            let rows = session.run(statement).await?;
            self.check_columns(&rows.schema(), &session).await?;
            let promised = self.promised.as_ref().map(|promised| Arc::clone(&promised.columns));
            self.cursor = Some(Cursor::new(rows, promised, self.formats.clone())?);
        }
        Ok(self.cursor.as_mut())
    }

    /// Fails if a view or a table has changed, so that the client would read values under other names or types.
    async fn check_columns(&self, actual: &Schema, session: &Session) -> Result<()> {
        let is_as_described = match &self.promised {
            // The parameters' values can change a type too. The cursor then casts to the promised one.
            Some(PromisedColumns { columns, statement }) => {
                have_same_description(columns, actual)
                    || have_same_description(columns, &*session.columns(statement.clone()).await?)
            }
            None if self.is_described => true,
            None => self.last_described.lock().await.as_ref().is_none_or(|last| have_same_description(last, actual)),
        };
        if is_as_described { Ok(()) } else { Err(ClientError::ColumnsChanged) }
    }
}
