//! Resolves a session's table names: the lake's tables, view files, temporary tables and views, and the system
//! catalog.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};

use async_trait::async_trait;
use datafusion::arrow::datatypes::{DataType, FieldRef, Schema, SchemaRef};
use datafusion::catalog::{MemorySchemaProvider, SchemaProvider, Session, TableProvider};
use datafusion::common::tree_node::{Transformed, TreeNode};
use datafusion::common::{DataFusionError, Result, plan_datafusion_err, plan_err};
use datafusion::datasource::{TableType, ViewTable};
use datafusion::execution::SessionState;
use datafusion::logical_expr::{DdlStatement, LogicalPlan, SetVariable, Statement as PlanStatement};
use datafusion::physical_plan::ExecutionPlan;
use datafusion::prelude::{Expr, SessionContext};
use datafusion::sql::parser;
use futures::FutureExt;
use futures::future::BoxFuture;
use pagelake_dialect::SqlError;
use pagelake_dialect::system_catalog::{self, SCHEMA, UserCatalog};
use pagelake_schemas::{Table, View};

use crate::error::user_error;
use crate::namespace::{FETCHES, Namespace, TableScope, ViewFile};
use crate::{Error, QuerySettings, Statement, Variables, guard};

/// Creates the provider for a lake table, given its name and schema.
pub(crate) type Providers = Box<dyn Fn(&str, SchemaRef) -> Result<Arc<dyn TableProvider>> + Send + Sync>;
type CurrentState = Box<dyn Fn() -> Option<SessionState> + Send + Sync>;

tokio::task_local! {
    /// The views that are being planned, outermost first.
    static PLANNING: Vec<String>;
}

pub(crate) struct Catalog {
    providers: Providers,
    settings: QuerySettings,
    relations: Mutex<Relations>,
    created: MemorySchemaProvider,
    state: CurrentState,
    variables: Mutex<Variables>,
    /// Set if the session is for the query of a table defined by SQL.
    pub(crate) scope: OnceLock<TableScope>,
    /// The listed names of the tables and views that statements have used.
    used: Mutex<BTreeSet<String>>,
}

/// The tables, views and time zone as of the start of the last statement.
struct Relations {
    names: Arc<Namespace>,
    /// Whether the version is older than the table of fetches, which is then a query on `pages`.
    infers_fetches: bool,
    zone: String,
    /// Views and system tables are planned when first used: planning them all would take longer than most queries.
    planned: BTreeMap<String, Arc<dyn TableProvider>>,
}

impl fmt::Debug for Catalog {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Catalog")
    }
}

impl Catalog {
    /// A catalog that plans with the state of `context`. The caller registers it there.
    pub(crate) fn new(
        context: &SessionContext,
        providers: Providers,
        settings: &QuerySettings,
        tables: &[Arc<Table>],
    ) -> Self {
        // The state owns the catalog, so a strong reference back would never be freed.
        let state = context.state_weak_ref();
        let state = Box::new(move || Some(state.upgrade()?.read().clone()));
        let relations = Relations {
            names: Arc::new(Namespace::load(settings, tables)),
            infers_fetches: false,
            zone: "UTC".to_owned(),
            planned: BTreeMap::new(),
        };
        Self {
            providers,
            settings: settings.clone(),
            relations: Mutex::new(relations),
            created: MemorySchemaProvider::new(),
            state,
            variables: Mutex::default(),
            scope: OnceLock::new(),
            used: Mutex::default(),
        }
    }

    /// The session's `SET` variables.
    pub(crate) fn variables(&self) -> MutexGuard<'_, Variables> {
        lock(&self.variables)
    }

    /// Picks up the tables of a statement's version, new and edited view files, and a change of the session's time zone.
    pub(crate) async fn refresh(
        &self,
        context: &SessionContext,
        tables: &[Arc<Table>],
        infers_fetches: bool,
    ) -> crate::Result<()> {
        let names = match self.scope.get() {
            Some(scope) => Namespace::load_for(scope, &self.settings, tables),
            None => Namespace::load(&self.settings, tables),
        };
        let zone = self.variables().zone()?;
        if lock(&self.relations).zone != zone.name() {
            let set = SetVariable { variable: "datafusion.execution.time_zone".into(), value: zone.name().into() };
            let set = LogicalPlan::Statement(PlanStatement::SetVariable(set));
            context.execute_logical_plan(set).await.map_err(|error| user_error(&error, "", &[]))?;
        }
        let mut relations = lock(&self.relations);
        if *relations.names != names || relations.infers_fetches != infers_fetches || relations.zone != zone.name() {
            *relations = Relations {
                names: Arc::new(names),
                infers_fetches,
                zone: zone.name().to_owned(),
                planned: BTreeMap::new(),
            };
        }
        Ok(())
    }

    /// Has each view planned again when it is next used.
    pub(crate) fn forget_plans(&self) {
        lock(&self.relations).planned.clear();
    }

    pub(crate) fn names(&self) -> Arc<Namespace> {
        Arc::clone(&lock(&self.relations).names)
    }

    /// The names that the session's statements have asked for so far, directly or through views. Some may not exist.
    pub(crate) fn used_names(&self) -> BTreeSet<String> {
        lock(&self.used).clone()
    }

    /// Counts tables as used by a function that reads them by itself.
    pub(crate) fn note_used(&self, tables: &[&str]) {
        let names = self.names();
        lock(&self.used).extend(tables.iter().filter_map(|table| names.resolve(table)));
    }

    async fn lake_table(&self, name: &str, table: &Table) -> Result<Arc<dyn TableProvider>> {
        let infers_fetches = lock(&self.relations).infers_fetches;
        if infers_fetches && self.names().resolve(FETCHES).is_some_and(|fetches| fetches == name) {
            let view = View { name: FETCHES.into(), sql: include_str!("inferred_fetches.sql").into() };
            return self.view(name, &ViewFile { path: None, view: Ok(view) }).await;
        }
        (self.providers)(&table.name, self.in_session_zone(&table.schema()))
    }

    /// The plan of a view's file, or an error that names the file.
    pub(crate) async fn view(&self, name: &str, file: &ViewFile) -> Result<Arc<dyn TableProvider>> {
        if let Some(planned) = lock(&self.relations).planned.get(name) {
            return Ok(Arc::clone(planned));
        }
        let broken = |error: Error| {
            let origin = file.path.as_ref().map_or_else(|| name.to_owned(), |path| path.display().to_string());
            let hint = error.hint().unwrap_or("mend the file");
            DataFusionError::from(SqlError::new(error.code(), format!("the view {origin} is broken: {error}"), hint))
        };
        let invalid = |cause: &str| broken(Error::sql("42P17", cause, "mend the file"));
        let sql = &file.view.as_ref().map_err(|cause| invalid(cause))?.sql;
        let mut outer = PLANNING.try_with(Clone::clone).unwrap_or_default();
        if outer.iter().any(|planning| planning == name) {
            return Err(invalid("it uses itself"));
        }
        outer.push(name.to_owned());
        let [statement] = &Statement::parse_all(sql).map_err(broken)?[..] else {
            return Err(invalid("it must be one SELECT"));
        };
        let view: Arc<dyn TableProvider> = match PLANNING.scope(outer, Box::pin(self.plan_view(statement))).await {
            Ok(Some(plan)) => Arc::new(ViewTable::new(plan, Some(sql.to_string()))),
            Ok(None) => return Err(invalid("it must be one SELECT")),
            Err(error) => return Err(broken(user_error(&error, sql, &self.table_names()))),
        };
        lock(&self.relations).planned.insert(name.to_owned(), Arc::clone(&view));
        Ok(view)
    }

    /// The analyzed plan of a `SELECT`, or of the one in a `CREATE VIEW`. `None` for anything else.
    async fn plan_view(&self, statement: &Statement) -> Result<Option<LogicalPlan>> {
        let state = self.state()?;
        let plan = match self.plan(&state, (*statement.parsed).clone()).await? {
            LogicalPlan::Ddl(DdlStatement::CreateView(create)) => Arc::unwrap_or_clone(create.input),
            plan => plan,
        };
        guard::only_reads(&plan)
            .then(|| state.analyzer().execute_and_check(plan, state.config_options(), |_, _| {}))
            .transpose()
    }

    /// Plans a statement. If it uses a broken view, that is its error.
    ///
    /// The future is boxed, or each crate that awaits it would compile DataFusion's planner again.
    pub(crate) fn plan<'a>(
        &'a self,
        state: &'a SessionState,
        statement: parser::Statement,
    ) -> BoxFuture<'a, Result<LogicalPlan>> {
        self.rewrite_and_plan(state, statement).boxed()
    }

    async fn rewrite_and_plan(&self, state: &SessionState, mut statement: parser::Statement) -> Result<LogicalPlan> {
        pagelake_dialect::rewrite(&mut statement, state)?;
        let names = self.names();
        for table in state.resolve_table_references(&statement)? {
            if let Some(file) =
                names.views.get(table.table()).filter(|_| table.schema().is_none_or(|schema| schema == SCHEMA))
            {
                self.view(table.table(), file).await?;
            }
        }
        analyze_stored_query(state.statement_to_plan(statement).await?, state)
    }

    /// A table of `pg_catalog`, or one of `information_schema` if the name is qualified with that.
    async fn system_table(&self, name: &str) -> Result<Option<Arc<dyn TableProvider>>> {
        if let Some(planned) = lock(&self.relations).planned.get(name) {
            return Ok(Some(Arc::clone(planned)));
        }
        let table = system_catalog::table(self, name).await?;
        lock(&self.relations)
            .planned
            .extend(table.clone().filter(|_| name != "pg_settings").map(|table| (name.to_owned(), table)));
        Ok(table)
    }

    fn refuse_if_in_lake(&self, name: &str) -> Result<()> {
        if self.names().resolve(name).is_some() {
            return plan_err!("{name} belongs to the lake, and SQL cannot change it\nhint: choose another name");
        }
        Ok(())
    }

    /// A table's schema with its timestamps in the session's time zone, so that dates and hours are computed in that zone.
    fn in_session_zone(&self, schema: &Schema) -> SchemaRef {
        let zone: Arc<str> = lock(&self.relations).zone.as_str().into();
        let field = |field: &FieldRef| match field.data_type() {
            DataType::Timestamp(unit, Some(_)) => {
                Arc::new((**field).clone().with_data_type(DataType::Timestamp(*unit, Some(Arc::clone(&zone)))))
            }
            _ => Arc::clone(field),
        };
        Arc::new(Schema::new_with_metadata(
            schema.fields().iter().map(field).collect::<Vec<_>>(),
            schema.metadata().clone(),
        ))
    }
}

#[async_trait]
impl SchemaProvider for Catalog {
    fn table_names(&self) -> Vec<String> {
        let names = self.names();
        let tables = names.tables.iter().map(|(name, _)| name);
        tables.chain(names.views.keys()).cloned().chain(self.created.table_names()).collect()
    }

    async fn table(&self, name: &str) -> Result<Option<Arc<dyn TableProvider>>> {
        let names = self.names();
        let listed = names.resolve(name);
        let name = listed.as_deref().unwrap_or(name);
        lock(&self.used).insert(name.to_owned());
        if let Some(table) = names.table(name) {
            return self.lake_table(name, table).await.map(Some);
        }
        match names.views.get(name) {
            // Listing the catalog loads every view, and one broken view must not fail the listing.
            Some(file) => Ok(Some(
                self.view(name, file).await.unwrap_or_else(|error| Arc::new(BrokenView(error.message().into_owned()))),
            )),
            None if self.created.table_exist(name) => self.created.table(name).await,
            None => self.system_table(name).await,
        }
    }

    async fn table_type(&self, name: &str) -> Result<Option<TableType>> {
        let names = self.names();
        Ok(match names.resolve(name) {
            Some(listed) if names.views.contains_key(&listed) => Some(TableType::View),
            Some(_) => Some(TableType::Base),
            None => self.table(name).await?.map(|table| table.table_type()),
        })
    }

    fn register_table(&self, name: String, table: Arc<dyn TableProvider>) -> Result<Option<Arc<dyn TableProvider>>> {
        self.refuse_if_in_lake(&name)?;
        self.forget_plans();
        self.created.register_table(name, table)
    }

    fn deregister_table(&self, name: &str) -> Result<Option<Arc<dyn TableProvider>>> {
        self.refuse_if_in_lake(name)?;
        self.forget_plans();
        self.created.deregister_table(name)
    }

    fn table_exist(&self, name: &str) -> bool {
        self.refuse_if_in_lake(name).is_err() || self.created.table_exist(name)
    }
}

impl UserCatalog for Catalog {
    fn description(&self, relation: &str, column: Option<&str>) -> Option<String> {
        let names = self.names();
        let text = match (names.table(relation), column) {
            (Some(table), None) => table.description.clone(),
            (Some(table), Some(name)) => table.column(name)?.description.clone(),
            (None, None) => names.views.get(relation)?.view.as_ref().ok()?.description(),
            (None, Some(name)) => names.views.get(relation)?.view.as_ref().ok()?.column_description(name)?.to_owned(),
        };
        Some(text).filter(|text| !text.is_empty())
    }

    fn view_definition(&self, view: &str) -> Option<String> {
        Some(self.names().views.get(view)?.view.as_ref().ok()?.sql.to_string())
    }

    fn primary_key(&self, table: &str) -> Option<Vec<String>> {
        Some(self.names().table(table)?.key.clone()).filter(|key| !key.is_empty())
    }

    fn copy_variables(&self) -> Variables {
        self.variables().clone()
    }

    fn set_variable(&self, name: &str, value: &str, is_local: bool) -> Result<()> {
        Ok(self.variables().set(name, Some(value), is_local)?)
    }

    fn state(&self) -> Result<SessionState> {
        (self.state)().ok_or_else(|| plan_datafusion_err!("the session has ended"))
    }
}

/// Analyzes the query of a `CREATE VIEW`, `CREATE TABLE ... AS` or `PREPARE` now. DataFusion would otherwise coerce
/// or optimize it first, and the dialect could no longer infer Postgres's types from its casts and constants.
fn analyze_stored_query(plan: LogicalPlan, state: &SessionState) -> Result<LogicalPlan> {
    let fills_a_table = match &plan {
        LogicalPlan::Ddl(DdlStatement::CreateView(_)) | LogicalPlan::Statement(PlanStatement::Prepare(_)) => false,
        LogicalPlan::Ddl(DdlStatement::CreateMemoryTable(table)) => {
            !matches!(*table.input, LogicalPlan::EmptyRelation(_))
        }
        _ => return Ok(plan),
    };
    let analyze = |query| {
        let query = state.analyzer().execute_and_check(query, state.config_options(), |_, _| {})?;
        // DataFusion analyzes a table's query again after optimizing it. Hiding it behind a scan prevents that.
        if fills_a_table { crate::optimizer::shared(&query) } else { Ok(query) }.map(Transformed::yes)
    };
    Ok(plan.map_children(analyze)?.data)
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// A placeholder for a view that cannot be planned. It has no columns, and scanning it returns the error.
#[derive(Debug)]
struct BrokenView(String);

#[async_trait]
impl TableProvider for BrokenView {
    fn schema(&self) -> SchemaRef {
        Arc::new(Schema::empty())
    }

    fn table_type(&self) -> TableType {
        TableType::View
    }

    async fn scan(
        &self,
        _: &dyn Session,
        _: Option<&Vec<usize>>,
        _: &[Expr],
        _: Option<usize>,
    ) -> Result<Arc<dyn ExecutionPlan>> {
        plan_err!("{}", self.0)
    }
}
