//! Prepared statements: the `Parse`, `Describe` and `Bind` steps of the extended protocol.

use std::sync::Arc;

use pagelake_session::{Parameter, Parameters, Session, Statement};
use pgwire::api::Type;
use pgwire::messages::PgWireBackendMessage as Backend;
use pgwire::messages::data::{NoData, ParameterDescription};
use pgwire::messages::extendedquery::Bind;

use crate::cursor::{FormatCodes, describe};
use crate::decode::decode;
use crate::error::{ClientError, Result};
use crate::portal::{LastDescribed, Portal, PromisedColumns, returns_rows};
use crate::transaction::TransactionState;

#[derive(Default)]
pub(crate) struct PreparedStatement {
    /// `None` for an empty query string.
    statement: Option<Statement>,
    /// The type of each parameter, if the client gave it or it could be inferred.
    types: Vec<Option<Type>>,
    has_inferred_types: bool,
    promised: Option<PromisedColumns>,
    last_described: LastDescribed,
}

/// Parses on a blocking thread, so that megabytes of SQL do not hold up other clients.
pub(crate) async fn parse(sql: String) -> Result<Vec<Statement>> {
    let parsed = tokio::task::spawn_blocking(move || Statement::parse_all(&sql)).await;
    Ok(parsed.map_err(|_| ClientError::new("42601", "cannot read the statement"))??)
}

impl PreparedStatement {
    pub(crate) async fn new(sql: String, type_oids: Vec<u32>) -> Result<Self> {
        let mut statements = parse(sql).await?;
        if statements.len() > 1 {
            return Err(ClientError::new("42601", "cannot insert multiple commands into a prepared statement"));
        }
        let types = type_oids.into_iter().map(|oid| Type::from_oid(oid).filter(|known| *known != Type::UNKNOWN));
        Ok(Self { statement: statements.pop(), types: types.collect(), ..Self::default() })
    }

    /// The two replies to `Describe`: the types of the parameters, and the columns of the result.
    pub(crate) async fn describe(&mut self, transactions: &mut TransactionState) -> Result<[Backend; 2]> {
        self.infer_types(&transactions.session).await?;
        let types: Vec<Type> = self.types.iter().map(|known| known.clone().unwrap_or(Type::TEXT)).collect();
        if let Some(statement) = self.statement.as_ref().filter(|statement| returns_rows(statement)) {
            let statement = statement.with(nulls(types.iter().cloned().map(Some)));
            let columns = transactions.current()?.columns(statement.clone()).await?;
            self.promised = Some(PromisedColumns { columns, statement });
        }
        let parameters = ParameterDescription::new(types.iter().map(Type::oid).collect());
        let columns = self.promised.as_ref().map(|promised| describe(&promised.columns, &FormatCodes::default()));
        Ok([Backend::ParameterDescription(parameters), columns.unwrap_or(Backend::NoData(NoData::new()))])
    }

    /// Makes a portal from the statement and the parameter values in `request`.
    pub(crate) async fn bind(&mut self, request: Bind, session: &Session) -> Result<Portal> {
        if (0..request.parameters.len()).any(|at| self.types.get(at).is_none_or(Option::is_none)) {
            self.infer_types(session).await?;
        }
        let (given, wanted) = (request.parameters.len(), self.types.len());
        if given != wanted {
            let message = format!("bind message supplies {given} parameters, but the statement requires {wanted}");
            return Err(ClientError::new("08P01", message));
        }
        let (formats, mut values) = (FormatCodes(request.parameter_format_codes), Parameters::new());
        for (at, (bytes, data_type)) in request.parameters.iter().zip(&self.types).enumerate() {
            let binary_type = data_type.as_ref().filter(|_| formats.is_binary(at));
            let text = bytes.as_ref().map(|bytes| decode(bytes, binary_type)).transpose()?;
            values.insert((at + 1).to_string(), Parameter { data_type: data_type.clone(), text });
        }
        Ok(Portal {
            statement: self.statement.as_ref().map(|statement| statement.with(Arc::new(values))),
            formats: FormatCodes(request.result_column_format_codes),
            promised: self.promised.clone(),
            last_described: Arc::clone(&self.last_described),
            ..Portal::default()
        })
    }

    async fn infer_types(&mut self, session: &Session) -> Result<()> {
        let Some(statement) = self.statement.as_ref().filter(|_| !self.has_inferred_types) else { return Ok(()) };
        for (name, inferred) in session.open_parameters(statement.with(nulls(self.types.iter().cloned()))).await? {
            let number = name.parse::<u16>().ok().filter(|&number| number > 0).map(usize::from);
            let number = number.ok_or_else(|| {
                ClientError::with_hint(
                    "42P02",
                    format!("there is no parameter ${name}"),
                    "number them $1, $2 and so on",
                )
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
