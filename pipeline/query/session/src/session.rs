//! Opens sessions on a database, and plans and runs their statements. Every front end goes through here.

use std::collections::{BTreeMap, HashMap};
use std::sync::{Arc, MutexGuard};
use std::time::Duration;

use datafusion::arrow::array::{RecordBatch, StringArray};
use datafusion::arrow::datatypes::{DataType, Schema, SchemaRef};
use datafusion::catalog::SchemaProvider;
use datafusion::common::DataFusionError;
use datafusion::execution::{SendableRecordBatchStream, SessionStateBuilder};
use datafusion::logical_expr::{Expr, LogicalPlan, LogicalPlanBuilder};
use datafusion::prelude::{SessionConfig, SessionContext};
use datafusion::sql::parser;
use datafusion::sql::sqlparser::ast;
use futures::StreamExt;
use pagelake_dialect::{parameters, system_catalog};
use pagelake_schemas::TableGroup;
use pagelake_store::Version;
use postgres_types::Type;

use crate::catalog::Catalog;
use crate::context::{install_catalog, session_config};
use crate::data_files::{self, OpenedFiles};
use crate::error::user_error;
use crate::guard::{self, Origin};
use crate::optimizer::Repeatable;
use crate::scan::LakeTable;
use crate::task::{ResultSender, Task};
use crate::{Database, Error, Parameter, Parameters, Result, Statement, Variables, search};

/// One user's connection to a database. Its variables, and the tables and views that it creates, are temporary and
/// never change the lake. Clones share the same session.
#[derive(Clone)]
pub struct Session {
    pub(crate) database: Database,
    pub(crate) context: SessionContext,
    pub(crate) catalog: Arc<Catalog>,
    pub(crate) files: Arc<OpenedFiles>,
    pub(crate) origin: Origin,
    /// The server's limit on a statement's time. `statement_timeout` can shorten it, but not lengthen it.
    pub(crate) timeout: Option<Duration>,
    /// If set, every statement reads this version instead of the newest.
    pub(crate) fixed: Option<Arc<Version>>,
    /// Whether it can read the ingester's own tables, as `verify` must.
    pub(crate) sees_internal: bool,
}

/// A statement's result, as it is computed. Dropping it cancels the statement.
pub struct Rows {
    schema: SchemaRef,
    batches: Task<RecordBatch>,
}

impl Rows {
    /// The columns. A statement such as `SET` has none.
    pub fn schema(&self) -> SchemaRef {
        Arc::clone(&self.schema)
    }

    /// The next rows, or `None` at the end.
    pub async fn next(&mut self) -> Result<Option<RecordBatch>> {
        self.batches.next().await
    }
}

impl Database {
    /// A session with settings of its own, for the user's own command line.
    pub fn session(&self) -> Session {
        let context = SessionContext::new_with_state(self.state(session_config(SessionConfig::new())));
        let catalog = install_catalog(&context, Box::new(LakeTable::provider), &self.settings, &self.initial_tables);
        search::install(&context, &catalog, Arc::clone(&self.searcher), self.index_progress.clone());
        Session::new(self.clone(), context, catalog)
    }

    /// A session for a client of a server. It can only read the lake, and no statement outlasts `timeout`.
    pub fn network_session(&self, timeout: Duration) -> Session {
        Session { origin: Origin::Network, timeout: Some(timeout), ..self.session() }
    }

    /// A session whose queries run on the cluster at `df://HOST:PORT`, all on the present version.
    /// Every executor must see the lake's files under the same path or bucket.
    #[cfg(feature = "cluster")]
    pub async fn cluster_session(&self, scheduler: &str) -> Result<Session> {
        let version = self.pin()?;
        let context =
            SessionContext::new_with_state(crate::cluster::connect(self, scheduler, Arc::clone(&version)).await?);
        let providers = crate::cluster::providers(Arc::clone(&version));
        let catalog = install_catalog(&context, providers, &self.settings, &version.tables(&self.settings.definitions));
        search::refuse(&context);
        Ok(Session::new(self.clone(), context, catalog).fixed_at(version))
    }
}

impl Session {
    fn new(database: Database, context: SessionContext, catalog: Arc<Catalog>) -> Self {
        let measured = database.clone();
        let sizes = Arc::new(move || measured.table_sizes());
        system_catalog::register_functions(&context, &(Arc::downgrade(&catalog) as _), sizes);
        let files = data_files::install(&context, database.settings.memory_bytes);
        Self {
            database,
            context,
            catalog,
            files,
            origin: Origin::Local,
            timeout: None,
            fixed: None,
            sees_internal: false,
        }
    }

    /// Makes every statement read this version.
    #[must_use]
    pub fn fixed_at(self, version: Arc<Version>) -> Self {
        Self { fixed: Some(version), ..self }
    }

    /// Pins the current version for all later statements.
    pub fn fixed(self) -> Result<Self> {
        let version = self.pin()?;
        Ok(self.fixed_at(version))
    }

    /// Runs each query of this session and its clones in a single partition. Without `ORDER BY`, the row order is
    /// then deterministic, and a `LIMIT` stops early.
    #[must_use]
    pub fn in_file_order(self) -> Self {
        self.context.state_ref().write().config_mut().options_mut().execution.target_partitions = 1;
        self
    }

    /// Makes the results of this session and its clones independent of how the lake's rows are spread over files and
    /// threads. Queries then run in a single partition, and some sort their input first.
    #[must_use]
    pub fn repeatable(self) -> Self {
        let state = SessionStateBuilder::new_from_existing(self.context.state());
        let mut state = state.with_physical_optimizer_rule(Arc::new(Repeatable)).build();
        // This optimization drops groups that tie under a `LIMIT` before any sort sees them.
        state.config_mut().options_mut().optimizer.enable_topk_aggregation = false;
        *self.context.state_ref().write() = state;
        self.in_file_order()
    }

    /// The names of the tables and views.
    pub fn table_names(&self) -> Vec<String> {
        self.catalog.table_names()
    }

    /// The folder names of the lake's tables that its statements have read so far, directly or through views.
    pub fn tables_read(&self) -> Vec<String> {
        let names = self.catalog.names();
        self.catalog.used_names().iter().filter_map(|name| Some(names.table(name)?.name.clone())).collect()
    }

    /// The session's `SET` variables.
    pub fn variables(&self) -> MutexGuard<'_, Variables> {
        self.catalog.variables()
    }

    /// Starts a statement, and returns once it has been planned. Dropping the future cancels it.
    pub async fn run(&self, statement: Statement) -> Result<Rows> {
        let session = self.clone();
        let mut batches = Task::start(self.timeout(), async move |results| session.produce(&statement, results).await)?;
        let schema = batches.next().await?.map_or_else(|| Arc::new(Schema::empty()), |heading| heading.schema());
        Ok(Rows { schema, batches })
    }

    /// The columns that a statement would give, without running it.
    pub async fn columns(&self, statement: Statement) -> Result<SchemaRef> {
        let (session, no_columns) = (self.clone(), Arc::new(Schema::empty()));
        let describe = async move |results: &ResultSender<SchemaRef>| {
            match statement.syntax() {
                Some(ast::Statement::Set(_) | ast::Statement::Reset(_)) => {}
                _ if let Some(shown) = session.shown(&statement)? => results.send(shown.schema()).await,
                _ => {
                    let plan = session.plan(&statement, &*session.pin()?).await?;
                    results.send(Arc::clone(session.analyze(plan, &statement)?.schema().inner())).await
                }
            }
            Ok(())
        };
        Ok(Task::start(self.timeout(), describe)?.next().await?.unwrap_or(no_columns))
    }

    /// Each unbound parameter, with its type if that can be inferred from the context.
    pub async fn open_parameters(&self, statement: Statement) -> Result<BTreeMap<String, Option<Type>>> {
        let session = self.clone();
        let infer = async move |results: &ResultSender<_>| {
            let mut parsed = (*statement.parsed).clone();
            let open = parameters::bind(&mut parsed, &statement.parameters)?;
            let id_types = parameters::id_types(&mut parsed)?;
            // A planning error is ignored here: once it has its values, the statement either plans or reports the error.
            let plan = if open.is_empty() {
                None
            } else {
                session.plan_parsed(parsed, &statement, &*session.pin()?).await.ok()
            };
            let plan = plan.map(|plan| session.analyze(plan.clone(), &statement).unwrap_or(plan));
            let mut types = plan.as_ref().map(parameters::inferred_types).unwrap_or_default();
            types.extend(id_types);
            results.send(open.into_iter().map(|name| (name.clone(), types.get(&name).cloned())).collect()).await;
            Ok(())
        };
        Ok(Task::start(self.timeout(), infer)?.next().await?.unwrap_or_default())
    }

    /// Binds values to a statement's parameters. An untyped value gets the type inferred from its context.
    pub async fn bind(&self, statement: &Statement, mut values: Parameters) -> Result<Statement> {
        let is_typed = |(_, value): &(&String, &Parameter)| value.data_type.is_some();
        let typed: HashMap<_, _> =
            values.iter().filter(is_typed).map(|(name, value)| (name.clone(), value.clone())).collect();
        if typed.len() < values.len() {
            for (name, data_type) in self.open_parameters(statement.with(Arc::new(typed))).await? {
                values.entry(name).and_modify(|value| value.data_type = data_type);
            }
        }
        Ok(statement.with(Arc::new(values)))
    }

    fn timeout(&self) -> Option<Duration> {
        self.variables().timeout().into_iter().chain(self.timeout).min()
    }

    /// Pins the version that the next statement would read.
    pub fn pin(&self) -> Result<Arc<Version>> {
        self.fixed.clone().map_or_else(|| self.database.pin(), Ok)
    }

    pub(crate) fn groups(&self, version: &Version) -> Vec<Arc<TableGroup>> {
        self.database.settings.definitions.groups_with(version.groups())
    }

    /// Sends an empty batch that carries the schema, and then the rows.
    async fn produce(&self, statement: &Statement, results: &ResultSender<RecordBatch>) -> Result<()> {
        if let Some(syntax) = statement.syntax() {
            let was_applied = self.variables().apply(syntax)?;
            if was_applied {
                return Ok(());
            }
        }
        if let Some(shown) = self.shown(statement)? {
            results.send(shown.slice(0, 0)).await;
            results.send(shown).await;
            return Ok(());
        }
        // The pin keeps the version's files from being deleted until the last row has been read.
        let version = self.pin()?;
        let plan = self.plan(statement, &version).await?;
        let mut batches = self.execute(plan, &version).await.map_err(|error| self.user_error(&error, statement))?;
        results.send(RecordBatch::new_empty(batches.schema())).await;
        while let Some(batch) = batches.next().await {
            results.send(batch.map_err(|error| user_error(&error, "", &[]))?).await;
        }
        Ok(())
    }

    /// The answer to a `SHOW` of one of the session's settings.
    fn shown(&self, statement: &Statement) -> Result<Option<RecordBatch>> {
        let Some(ast::Statement::ShowVariable { variable }) = statement.syntax() else { return Ok(None) };
        let words: Vec<String> = variable.iter().map(|word| word.value.to_ascii_lowercase()).collect();
        if words.first().is_some_and(|first| first == "datafusion" || first == "all") {
            return Ok(None);
        }
        let variables = self.variables();
        let (name, value) = variables.get(&words.join(" "))?;
        Ok(Some(RecordBatch::try_from_iter([(name, Arc::new(StringArray::from(vec![value])) as _)])?))
    }

    pub(crate) async fn plan(&self, statement: &Statement, version: &Version) -> Result<LogicalPlan> {
        let mut parsed = (*statement.parsed).clone();
        if let Some(name) = parameters::bind(&mut parsed, &statement.parameters)?.first() {
            return Err(Error::sql(
                "42P02",
                format!("there is no value for the parameter ${name}"),
                "pass one, or write the value in its place",
            ));
        }
        self.plan_parsed(parsed, statement, version).await
    }

    async fn plan_parsed(
        &self,
        parsed: parser::Statement,
        statement: &Statement,
        version: &Version,
    ) -> Result<LogicalPlan> {
        guard::check_statement(&parsed, self.origin)?;
        if self.files.start_statement(self.origin) {
            // A view's plan has the columns that a file had then.
            self.catalog.forget_plans();
        }
        let tables: Vec<_> = if self.sees_internal {
            self.groups(version).iter().flat_map(|group| group.tables.iter().cloned()).collect()
        } else {
            version.tables(&self.database.settings.definitions)
        };
        self.catalog.refresh(&self.context, &tables, !version.has_fetches()).await?;
        let plan = self.catalog.plan(&self.context.state(), parsed).await.and_then(with_json_as_text);
        let plan = plan.map_err(|error| self.user_error(&error, statement))?;
        guard::check_plan(&plan, self.origin)?;
        Ok(plan)
    }

    fn analyze(&self, plan: LogicalPlan, statement: &Statement) -> Result<LogicalPlan> {
        let state = self.context.state();
        state
            .analyzer()
            .execute_and_check(plan, state.config_options(), |_, _| {})
            .map_err(|error| self.user_error(&error, statement))
    }

    pub(crate) fn user_error(&self, error: &DataFusionError, statement: &Statement) -> Error {
        user_error(error, &statement.script, &self.table_names())
    }

    async fn execute(
        &self,
        plan: LogicalPlan,
        version: &Arc<Version>,
    ) -> Result<SendableRecordBatchStream, DataFusionError> {
        // `CREATE TABLE AS` scans inside the context, which must therefore hold the version, but
        // only during the call: otherwise an idle prompt would keep that version from expiring.
        let state = self.context.state_ref();
        let plan = if matches!(plan, LogicalPlan::Ddl(_) | LogicalPlan::Statement(_)) {
            state.write().config_mut().set_extension(Arc::clone(version));
            let frame = self.context.execute_logical_plan(plan).await;
            let unpinned = self.context.copied_config().options().as_ref().clone();
            *state.write().config_mut() = unpinned.into();
            frame?.into_unoptimized_plan()
        } else {
            plan
        };
        let mut state = self.context.state();
        state.config_mut().set_extension(Arc::clone(version));
        if system_catalog::reads_only_system_tables(&plan) {
            // Clients list tables and columns without asking for an order, and threads would shuffle them.
            state.config_mut().options_mut().execution.target_partitions = 1;
        }
        crate::interruptible::execute(&state, &plan).await
    }
}

/// `json_get` gives an Arrow union, which no output format and no client takes.
fn with_json_as_text(plan: LogicalPlan) -> Result<LogicalPlan, DataFusionError> {
    let is_json = |data_type: &DataType| *data_type == *datafusion_functions_json::JSON_UNION_DATA_TYPE;
    if !plan.schema().fields().iter().any(|field| is_json(field.data_type())) {
        return Ok(plan);
    }
    let columns = plan.schema().iter().map(|(table, field)| match Expr::from((table, field)) {
        json if is_json(field.data_type()) => {
            pagelake_functions::call("json_union_to_text", [json]).alias(field.name())
        }
        other => other,
    });
    let columns: Vec<Expr> = columns.collect();
    LogicalPlanBuilder::from(plan).project(columns)?.build()
}
