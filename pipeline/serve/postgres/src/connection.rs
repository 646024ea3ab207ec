//! The message loop of one client, for the simple and the extended query protocol.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use datafusion::sql::sqlparser::ast::{self, CloseCursor, DiscardObject};
use futures::{FutureExt, SinkExt};
use pagelake_session::{Session, Statement, folded};
use pgwire::messages::data::NoData;
use pgwire::messages::extendedquery::{Bind, BindComplete, CloseComplete, ParseComplete, PortalSuspended};
use pgwire::messages::response::{CommandComplete, EmptyQueryResponse, ReadyForQuery, TransactionStatus};
use pgwire::messages::startup::ParameterStatus;
use pgwire::messages::{PgWireBackendMessage as Backend, PgWireFrontendMessage as Frontend};

use crate::copy::copy_out;
use crate::error::{ClientError, Result};
use crate::login::{Client, reported};
use crate::portal::Portal;
use crate::prepared::{PreparedStatement, parse};
use crate::socket::receive;
use crate::transaction::TransactionState;

/// Portals are limited because each running one holds a thread.
const MAX_PORTALS: usize = 64;

/// How long a statement may go on after the client disconnects. A script may half-close its socket and still read.
const HANG_UP_GRACE: Duration = Duration::from_millis(250);

struct Connection {
    client: Client,
    transactions: TransactionState,
    /// The settings as last reported to the client.
    reported: HashMap<String, String>,
    prepared: HashMap<String, PreparedStatement>,
    portals: HashMap<String, Portal>,
}

/// Serves a client until it disconnects.
pub(crate) async fn serve_client(client: Client, session: Session) {
    *session.variables() = client.variables.clone();
    let (reported, transactions) = (reported(&client.variables), TransactionState::new(session));
    let mut connection =
        Connection { client, transactions, reported, prepared: HashMap::new(), portals: HashMap::new() };
    if let Some(response) = connection.serve().await.err().and_then(|error| error.response("FATAL")) {
        let _ = connection.client.socket.send(response).await;
    }
}

impl Connection {
    async fn serve(&mut self) -> Result<()> {
        // After an error in the extended protocol, requests are ignored until the next `Sync`.
        let mut is_skipping = false;
        let hang_up = Arc::clone(&self.client.hang_up);
        loop {
            let request = receive(&mut self.client.socket).await?;
            let ends_batch =
                matches!(request, Frontend::Sync(_)) || (matches!(request, Frontend::Query(_)) && !is_skipping);
            if matches!(request, Frontend::Terminate(_)) {
                return Ok(());
            }
            if !is_skipping {
                let cancelled = self.client.cancels.start_query().await;
                let outcome = tokio::select! {
                    outcome = self.handle(request) => outcome,
                    Ok(()) = cancelled => Err(ClientError::new("57014", "canceling statement due to user request")),
                    () = hang_up.wait().then(|()| tokio::time::sleep(HANG_UP_GRACE)) => return Err(ClientError::Disconnected),
                };
                if let Err(error) = outcome {
                    self.client.socket.send(error.response("ERROR").ok_or(ClientError::Disconnected)?).await?;
                    self.transactions.fail();
                    is_skipping = true;
                }
            }
            if ends_batch {
                is_skipping = false;
                self.send_ready().await?;
            }
        }
    }

    /// Buffers a message without flushing it.
    async fn feed(&mut self, message: Backend) -> Result<()> {
        Ok(self.client.socket.feed(message).await?)
    }

    /// Ends a batch of requests: reports the settings that changed, and sends `ReadyForQuery`.
    async fn send_ready(&mut self) -> Result<()> {
        let status = self.transactions.status();
        if status == TransactionStatus::Idle {
            self.transactions.end_batch();
            self.portals.clear();
        }
        let settings = reported(&self.transactions.session.variables());
        for (name, value) in settings {
            let previous = self.reported.insert(name.clone(), value.clone());
            if previous.as_ref() != Some(&value) {
                self.feed(Backend::ParameterStatus(ParameterStatus::new(name, value))).await?;
            }
        }
        Ok(self.client.socket.send(Backend::ReadyForQuery(ReadyForQuery::new(status))).await?)
    }

    async fn handle(&mut self, request: Frontend) -> Result<()> {
        match request {
            Frontend::Query(query) => self.run_simple_query(query.query).await,
            Frontend::Parse(request) => {
                let prepared = PreparedStatement::new(request.query, request.type_oids).await?;
                self.prepared.insert(request.name.unwrap_or_default(), prepared);
                self.feed(Backend::ParseComplete(ParseComplete::new())).await
            }
            Frontend::Bind(request) => self.bind(request).await,
            Frontend::Describe(request) if request.target_type == b'S' => {
                let name = request.name.unwrap_or_default();
                let prepared = self.prepared.get_mut(&name).ok_or_else(|| no_statement(&name))?;
                let [parameters, columns] = prepared.describe(&mut self.transactions).await?;
                self.feed(parameters).await?;
                self.feed(columns).await
            }
            Frontend::Describe(request) => {
                let (name, mut portal) = self.take_portal(request.name)?;
                portal.is_described = true;
                let description = portal.start(&mut self.transactions).await?.map(|cursor| cursor.description());
                *portal.last_described.lock().await = portal.cursor.as_ref().map(|cursor| Arc::clone(&cursor.columns));
                self.portals.insert(name, portal);
                self.feed(description.unwrap_or(Backend::NoData(NoData::new()))).await
            }
            Frontend::Execute(request) => {
                let (name, mut portal) = self.take_portal(request.name)?;
                self.execute(&mut portal, usize::try_from(request.max_rows).ok().filter(|&max| max > 0)).await?;
                self.portals.insert(name, portal);
                Ok(())
            }
            Frontend::Close(request) => {
                let name = request.name.unwrap_or_default();
                if request.target_type == b'S' {
                    drop(self.prepared.remove(&name))
                } else {
                    drop(self.portals.remove(&name))
                }
                self.feed(Backend::CloseComplete(CloseComplete::new())).await
            }
            Frontend::Flush(_) => Ok(self.client.socket.flush().await?),
            _ => Ok(()),
        }
    }

    /// The simple protocol: runs each statement of a query string in turn.
    async fn run_simple_query(&mut self, sql: String) -> Result<()> {
        let mut statements: Vec<Option<Statement>> = parse(sql).await?.into_iter().map(Some).collect();
        // An empty string counts as one empty statement.
        statements.resize(statements.len().max(1), None);
        for statement in statements {
            let mut portal = Portal { statement, ..Portal::default() };
            if let Some(description) = portal.start(&mut self.transactions).await?.map(|cursor| cursor.description()) {
                self.feed(description).await?;
            }
            self.execute(&mut portal, None).await?;
        }
        Ok(())
    }

    async fn bind(&mut self, mut request: Bind) -> Result<()> {
        let name = request.statement_name.take().unwrap_or_default();
        let portal_name = request.portal_name.take().unwrap_or_default();
        let prepared = self.prepared.get_mut(&name).ok_or_else(|| no_statement(&name))?;
        let portal = prepared.bind(request, &self.transactions.session).await?;
        let cursors = self.portals.values().filter_map(|portal| portal.cursor.as_ref());
        if cursors.filter(|cursor| !cursor.has_ended()).count() >= MAX_PORTALS {
            let message = format!("more than {MAX_PORTALS} results are open");
            return Err(ClientError::with_hint("54000", message, "close one"));
        }
        self.portals.insert(portal_name, portal);
        self.feed(Backend::BindComplete(BindComplete::new())).await
    }

    /// Removes a portal while it runs. The caller puts it back on success, so an error drops it and stops its query.
    fn take_portal(&mut self, name: Option<String>) -> Result<(String, Portal)> {
        let name = name.unwrap_or_default();
        self.portals
            .remove_entry(&name)
            .ok_or_else(|| ClientError::new("34000", format!("portal \"{name}\" does not exist")))
    }

    async fn execute(&mut self, portal: &mut Portal, max_rows: Option<usize>) -> Result<()> {
        let tag = match (portal.statement.clone(), portal.start(&mut self.transactions).await?) {
            (None, _) => return self.feed(Backend::EmptyQueryResponse(EmptyQueryResponse::new())).await,
            (Some(statement), None) => self.command(statement).await?,
            (Some(_), Some(cursor)) => {
                let mut count = 0;
                while let Some(row) = if max_rows == Some(count) { None } else { cursor.next().await? } {
                    self.feed(Backend::DataRow(row.message())).await?;
                    count += 1;
                }
                if !cursor.has_ended() {
                    return self.feed(Backend::PortalSuspended(PortalSuspended::new())).await;
                }
                format!("SELECT {count}")
            }
        };
        self.feed(Backend::CommandComplete(CommandComplete::new(tag))).await
    }

    /// Runs a statement that returns no rows, and returns its command tag.
    async fn command(&mut self, statement: Statement) -> Result<String> {
        if let Some(tag) = statement.syntax().map(|syntax| self.transactions.control(syntax)).transpose()?.flatten() {
            if self.transactions.status() == TransactionStatus::Idle {
                self.portals.clear();
            }
            return Ok(tag.to_owned());
        }
        let tag = match statement.syntax() {
            Some(ast::Statement::Copy { options, legacy_options, .. })
                if let Some(query) = statement.copied_query() =>
            {
                let rows = self.transactions.current()?.run(query).await?;
                return Ok(format!("COPY {}", copy_out(rows, options, legacy_options, &mut self.client.socket).await?));
            }
            Some(ast::Statement::Deallocate { name, .. }) if folded(name) == "all" => {
                self.prepared.retain(|name, _| name.is_empty());
                "DEALLOCATE ALL"
            }
            Some(ast::Statement::Deallocate { name, .. }) => {
                self.prepared.remove(&folded(name)).map(|_| "DEALLOCATE").ok_or_else(|| no_statement(&name.value))?
            }
            Some(ast::Statement::Discard { object_type: DiscardObject::ALL }) => {
                self.prepared.retain(|name, _| name.is_empty());
                self.transactions.session.variables().reset();
                "DISCARD ALL"
            }
            Some(ast::Statement::Close { cursor: CloseCursor::All }) => {
                self.portals.clear();
                "CLOSE CURSOR ALL"
            }
            // There are no temporary tables, cached plans or notifications to release.
            Some(ast::Statement::Discard { .. }) => "DISCARD",
            Some(ast::Statement::UNLISTEN { .. }) => "UNLISTEN",
            // The session applies a `SET` or a `RESET`, and refuses anything else.
            other => {
                let tag = if matches!(other, Some(ast::Statement::Reset(_))) { "RESET" } else { "SET" };
                self.transactions.session.run(statement.clone()).await?;
                tag
            }
        };
        Ok(tag.to_owned())
    }
}

fn no_statement(name: &str) -> ClientError {
    ClientError::new("26000", format!("prepared statement \"{name}\" does not exist"))
}
