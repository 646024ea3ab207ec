//! One client's requests, in the simple and the extended protocol.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use datafusion::arrow::datatypes::{Schema, SchemaRef};
use datafusion::sql::sqlparser::ast::{self, CloseCursor, DiscardObject};
use futures::{FutureExt, SinkExt};
use pagelake_session::{Parameter, Parameters, Session, Statement, folded};
use pgwire::api::Type;
use pgwire::messages::data::{NoData, ParameterDescription};
use pgwire::messages::extendedquery::{Bind, BindComplete, CloseComplete, Parse, ParseComplete, PortalSuspended};
use pgwire::messages::response::{CommandComplete, EmptyQueryResponse, ReadyForQuery, TransactionStatus};
use pgwire::messages::startup::ParameterStatus;
use pgwire::messages::{PgWireBackendMessage as Answer, PgWireFrontendMessage as Request};
use tokio::sync::Mutex;

use crate::copy::copy_out;
use crate::cursor::{Cursor, Formats, describe, have_same_description};
use crate::decode::decode;
use crate::failure::{Failure, Result};
use crate::login::{Client, reported};
use crate::socket::receive;
use crate::transaction::Transactions;

/// Portals are limited because each running one holds a thread.
const MAX_PORTALS: usize = 64;

/// A script may close its sending side and still read, so a quick answer is sent even after a hang-up.
const HANG_UP_GRACE: Duration = Duration::from_millis(250);

struct Connection {
    client: Client,
    transactions: Transactions,
    /// The settings as last reported to the client.
    reported: HashMap<String, String>,
    prepared: HashMap<String, Prepared>,
    portals: HashMap<String, Portal>,
}

struct Prepared {
    /// `None` for an empty text.
    statement: Option<Statement>,
    /// The type of each parameter, where the client or the statement tells it.
    types: Vec<Option<Type>>,
    has_inferred_types: bool,
    promised: Option<Promised>,
    last_described: LastDescribed,
}

/// The columns of the last portal of a statement that the client had described. JDBC asks only for the first.
type LastDescribed = Arc<Mutex<Option<SchemaRef>>>;

/// The columns that the client was told for a statement, before its parameters had values.
#[derive(Clone)]
struct Promised {
    columns: SchemaRef,
    /// The statement with a NULL for each parameter, which gave them.
    statement: Statement,
}

/// A statement with its parameters' values, which may have started.
#[derive(Default)]
struct Portal {
    statement: Option<Statement>,
    formats: Formats,
    promised: Option<Promised>,
    last_described: LastDescribed,
    /// Whether the client asked for this portal's own columns.
    is_described: bool,
    cursor: Option<Cursor>,
}

/// Answers a client until it leaves.
pub(crate) async fn serve_client(client: Client, session: Session) {
    *session.variables() = client.variables.clone();
    let (reported, transactions) = (reported(&client.variables), Transactions::new(session));
    let mut connection =
        Connection { client, transactions, reported, prepared: HashMap::new(), portals: HashMap::new() };
    if let Some(farewell) = connection.serve().await.err().and_then(|failure| failure.response("FATAL")) {
        let _ = connection.client.socket.send(farewell).await;
    }
}

/// Whether the answer has rows, and so a description.
fn gives_rows(statement: &Statement) -> bool {
    use ast::Statement::{ExplainTable, Query, ShowColumns, ShowTables, ShowVariable};
    matches!(
        statement.syntax(),
        None | Some(Query(_) | ShowVariable { .. } | ShowTables { .. } | ShowColumns { .. } | ExplainTable { .. })
    )
}

async fn parse(sql: String) -> Result<Vec<Statement>> {
    let parsed = tokio::task::spawn_blocking(move || Statement::parse_all(&sql)).await;
    Ok(parsed.map_err(|_| Failure::new("42601", "cannot read the statement"))??)
}

impl Connection {
    async fn serve(&mut self) -> Result<()> {
        // After an error in the extended protocol, requests are ignored until the next `Sync`.
        let mut is_skipping = false;
        let hang_up = Arc::clone(&self.client.hang_up);
        loop {
            let request = receive(&mut self.client.socket).await?;
            let ends_batch =
                matches!(request, Request::Sync(_)) || (matches!(request, Request::Query(_)) && !is_skipping);
            if matches!(request, Request::Terminate(_)) {
                return Ok(());
            }
            if !is_skipping {
                let cancelled = self.client.cancels.start_query().await;
                let outcome = tokio::select! {
                    outcome = self.answer(request) => outcome,
                    Ok(()) = cancelled => Err(Failure::new("57014", "canceling statement due to user request")),
                    () = hang_up.wait().then(|()| tokio::time::sleep(HANG_UP_GRACE)) => return Err(Failure::Gone),
                };
                if let Err(failure) = outcome {
                    self.client.socket.send(failure.response("ERROR").ok_or(Failure::Gone)?).await?;
                    self.transactions.fail();
                    is_skipping = true;
                }
            }
            if ends_batch {
                is_skipping = false;
                self.say_ready().await?;
            }
        }
    }

    async fn feed(&mut self, answer: Answer) -> Result<()> {
        Ok(self.client.socket.feed(answer).await?)
    }

    async fn say_ready(&mut self) -> Result<()> {
        let status = self.transactions.status();
        if status == TransactionStatus::Idle {
            self.transactions.end_batch();
            self.portals.clear();
        }
        let settings = reported(&self.transactions.session.variables());
        for (name, value) in settings {
            let previous = self.reported.insert(name.clone(), value.clone());
            if previous.as_ref() != Some(&value) {
                self.feed(Answer::ParameterStatus(ParameterStatus::new(name, value))).await?;
            }
        }
        Ok(self.client.socket.send(Answer::ReadyForQuery(ReadyForQuery::new(status))).await?)
    }

    async fn answer(&mut self, request: Request) -> Result<()> {
        match request {
            Request::Query(query) => self.run_script(query.query).await,
            Request::Parse(request) => self.prepare(request).await,
            Request::Bind(request) => self.bind(request).await,
            Request::Describe(request) if request.target_type == b'S' => {
                self.describe_statement(&request.name.unwrap_or_default()).await
            }
            Request::Describe(request) => {
                let (name, mut portal) = self.take_portal(request.name)?;
                portal.is_described = true;
                let description = self.start(&mut portal).await?.map(|cursor| cursor.description());
                *portal.last_described.lock().await = portal.cursor.as_ref().map(|cursor| Arc::clone(&cursor.columns));
                self.portals.insert(name, portal);
                self.feed(description.unwrap_or(Answer::NoData(NoData::new()))).await
            }
            Request::Execute(request) => {
                let (name, mut portal) = self.take_portal(request.name)?;
                self.execute(&mut portal, usize::try_from(request.max_rows).ok().filter(|&most| most > 0)).await?;
                self.portals.insert(name, portal);
                Ok(())
            }
            Request::Close(request) => {
                let name = request.name.unwrap_or_default();
                if request.target_type == b'S' {
                    drop(self.prepared.remove(&name))
                } else {
                    drop(self.portals.remove(&name))
                }
                self.feed(Answer::CloseComplete(CloseComplete::new())).await
            }
            Request::Flush(_) => Ok(self.client.socket.flush().await?),
            _ => Ok(()),
        }
    }

    async fn run_script(&mut self, sql: String) -> Result<()> {
        let mut statements: Vec<Option<Statement>> = parse(sql).await?.into_iter().map(Some).collect();
        statements.resize(statements.len().max(1), None);
        for statement in statements {
            let mut portal = Portal { statement, ..Portal::default() };
            if let Some(description) = self.start(&mut portal).await?.map(|cursor| cursor.description()) {
                self.feed(description).await?;
            }
            self.execute(&mut portal, None).await?;
        }
        Ok(())
    }

    async fn prepare(&mut self, request: Parse) -> Result<()> {
        let mut statements = parse(request.query).await?;
        if statements.len() > 1 {
            return Err(Failure::new("42601", "cannot insert multiple commands into a prepared statement"));
        }
        let types = request
            .type_oids
            .into_iter()
            .map(|oid| Type::from_oid(oid).filter(|known| *known != Type::UNKNOWN))
            .collect();
        self.prepared.insert(
            request.name.unwrap_or_default(),
            Prepared {
                statement: statements.pop(),
                types,
                has_inferred_types: false,
                promised: None,
                last_described: Arc::default(),
            },
        );
        self.feed(Answer::ParseComplete(ParseComplete::new())).await
    }

    async fn describe_statement(&mut self, name: &str) -> Result<()> {
        let prepared = self.prepared.get_mut(name).ok_or_else(|| no_statement(name))?;
        prepared.infer_types(&self.transactions.session).await?;
        let types: Vec<Type> = prepared.types.iter().map(|known| known.clone().unwrap_or(Type::TEXT)).collect();
        if let Some(statement) = prepared.statement.as_ref().filter(|statement| gives_rows(statement)) {
            let statement = statement.with(nulls(types.iter().cloned().map(Some)));
            let columns = self.transactions.current()?.columns(statement.clone()).await?;
            prepared.promised = Some(Promised { columns, statement });
        }
        let description = prepared.promised.as_ref().map(|promised| describe(&promised.columns, &Formats::default()));
        self.feed(Answer::ParameterDescription(ParameterDescription::new(types.iter().map(Type::oid).collect())))
            .await?;
        self.feed(description.unwrap_or(Answer::NoData(NoData::new()))).await
    }

    async fn bind(&mut self, request: Bind) -> Result<()> {
        let name = request.statement_name.unwrap_or_default();
        let prepared = self.prepared.get_mut(&name).ok_or_else(|| no_statement(&name))?;
        if (0..request.parameters.len()).any(|at| prepared.types.get(at).is_none_or(Option::is_none)) {
            prepared.infer_types(&self.transactions.session).await?;
        }
        if request.parameters.len() != prepared.types.len() {
            let (given, wanted) = (request.parameters.len(), prepared.types.len());
            return Err(Failure::new(
                "08P01",
                format!("bind message supplies {given} parameters, but the statement requires {wanted}"),
            ));
        }
        let (formats, mut values) = (Formats(request.parameter_format_codes), Parameters::new());
        for (at, bytes) in request.parameters.iter().enumerate() {
            let data_type = prepared.types.get(at).cloned().flatten();
            let text = bytes
                .as_ref()
                .map(|bytes| decode(bytes, data_type.as_ref().filter(|_| formats.is_binary(at))))
                .transpose()?;
            values.insert((at + 1).to_string(), Parameter { data_type, text });
        }
        let statement = prepared.statement.as_ref().map(|statement| statement.with(Arc::new(values)));
        let portal = Portal {
            statement,
            formats: Formats(request.result_column_format_codes),
            promised: prepared.promised.clone(),
            last_described: Arc::clone(&prepared.last_described),
            is_described: false,
            cursor: None,
        };
        if self
            .portals
            .values()
            .filter(|portal| portal.cursor.as_ref().is_some_and(|cursor| !cursor.has_ended()))
            .count()
            >= MAX_PORTALS
        {
            return Err(Failure::with_hint("54000", format!("more than {MAX_PORTALS} results are open"), "close one"));
        }
        self.portals.insert(request.portal_name.unwrap_or_default(), portal);
        self.feed(Answer::BindComplete(BindComplete::new())).await
    }

    /// A portal that fails is not put back, which ends its statement.
    fn take_portal(&mut self, name: Option<String>) -> Result<(String, Portal)> {
        let name = name.unwrap_or_default();
        self.portals
            .remove_entry(&name)
            .ok_or_else(|| Failure::new("34000", format!("portal \"{name}\" does not exist")))
    }

    /// Starts a portal's statement, if it gives rows and has not started.
    async fn start<'a>(&mut self, portal: &'a mut Portal) -> Result<Option<&'a mut Cursor>> {
        if portal.cursor.is_some() {
            self.transactions.current()?;
        }
        if let Some(statement) =
            portal.statement.clone().filter(|statement| gives_rows(statement) && portal.cursor.is_none())
        {
            let session = self.transactions.current()?;
            let rows = session.run(statement).await?;
            portal.check_columns(&rows.schema(), &session).await?;
            let promised = portal.promised.as_ref().map(|promised| Arc::clone(&promised.columns));
            portal.cursor = Some(Cursor::new(rows, promised, portal.formats.clone())?);
        }
        Ok(portal.cursor.as_mut())
    }

    async fn execute(&mut self, portal: &mut Portal, most_rows: Option<usize>) -> Result<()> {
        let tag = match (portal.statement.clone(), self.start(portal).await?) {
            (None, _) => return self.feed(Answer::EmptyQueryResponse(EmptyQueryResponse::new())).await,
            (Some(statement), None) => self.command(statement).await?,
            (Some(_), Some(cursor)) => {
                let mut count = 0;
                while let Some(row) = if most_rows == Some(count) { None } else { cursor.next().await? } {
                    self.feed(Answer::DataRow(row.message())).await?;
                    count += 1;
                }
                if !cursor.has_ended() {
                    return self.feed(Answer::PortalSuspended(PortalSuspended::new())).await;
                }
                format!("SELECT {count}")
            }
        };
        self.feed(Answer::CommandComplete(CommandComplete::new(tag))).await
    }

    /// Carries out a statement that gives no rows, and returns its tag.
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
            // There are no temporary tables, cached plans or notifications to give up.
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

impl Portal {
    /// Fails if a view or a table has changed, so that the client would read values under other names or types.
    async fn check_columns(&self, actual: &Schema, session: &Session) -> Result<()> {
        let is_as_told = match &self.promised {
            // The parameters' values can change a type too. The cursor then casts to the promised one.
            Some(Promised { columns, statement }) => {
                have_same_description(columns, actual)
                    || have_same_description(columns, &*session.columns(statement.clone()).await?)
            }
            None if self.is_described => true,
            None => self.last_described.lock().await.as_ref().is_none_or(|last| have_same_description(last, actual)),
        };
        if is_as_told { Ok(()) } else { Err(Failure::ColumnsChanged) }
    }
}

impl Prepared {
    async fn infer_types(&mut self, session: &Session) -> Result<()> {
        let Some(statement) = self.statement.as_ref().filter(|_| !self.has_inferred_types) else { return Ok(()) };
        for (name, inferred) in session.open_parameters(statement.with(nulls(self.types.iter().cloned()))).await? {
            let number = name.parse::<u16>().ok().filter(|&number| number > 0).map(usize::from);
            let number = number.ok_or_else(|| {
                Failure::with_hint("42P02", format!("there is no parameter ${name}"), "number them $1, $2 and so on")
            })?;
            self.types.resize(self.types.len().max(number), None);
            self.types[number - 1] = inferred;
        }
        self.has_inferred_types = true;
        Ok(())
    }
}

/// A NULL for each parameter whose type is known.
fn nulls(types: impl Iterator<Item = Option<Type>>) -> Arc<Parameters> {
    let known = types.zip(1..).filter(|(data_type, _)| data_type.is_some());
    Arc::new(known.map(|(data_type, number)| (format!("{number}"), Parameter { data_type, text: None })).collect())
}

fn no_statement(name: &str) -> Failure {
    Failure::new("26000", format!("prepared statement \"{name}\" does not exist"))
}
