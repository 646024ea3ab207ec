//! The arguments of `search(text [, mode [, before, after]])`.

use std::sync::{Arc, Weak};

use datafusion::arrow::datatypes::DataType;
use datafusion::catalog::{TableFunctionArgs, TableFunctionImpl, TableProvider};
use datafusion::common::{Result, ScalarValue, TableReference};
use datafusion::datasource::{ViewTable, provider_as_source};
use datafusion::logical_expr::{Expr, LogicalPlanBuilder};
use datafusion::prelude::SessionContext;
use pagelake_dialect::{SEARCH, SqlError};
use pagelake_search::{Markers, Mode, Query, Searcher, TABLES_READ};

use super::best_first::PushDownBestFirst;
use super::table::{IndexProgress, SearchTable, as_sql_error};
use crate::catalog::Catalog;

const USAGE: &str =
    "write search('some words'), search('some words', 'any') or search('some words', 'all', '<b>', '</b>')";

pub(crate) fn install(
    context: &SessionContext,
    catalog: &Arc<Catalog>,
    searcher: Arc<Searcher>,
    progress: IndexProgress,
) {
    context.add_optimizer_rule(Arc::new(PushDownBestFirst));
    context.register_udtf(SEARCH, Arc::new(SearchFunction { catalog: Arc::downgrade(catalog), searcher, progress }));
}

#[derive(Debug)]
struct SearchFunction {
    catalog: Weak<Catalog>,
    searcher: Arc<Searcher>,
    progress: IndexProgress,
}

impl TableFunctionImpl for SearchFunction {
    fn call_with_args(&self, arguments: TableFunctionArgs<'_, '_>) -> Result<Arc<dyn TableProvider>> {
        let texts = arguments.exprs().iter().map(text_of).collect::<Result<Vec<_>, _>>()?;
        if !matches!(texts.len(), 1 | 2 | 4) {
            return Err(SqlError::new("42883", "search takes one, two or four arguments", USAGE).into());
        }
        let argument = |at: usize| texts.get(at).cloned().flatten().unwrap_or_default();
        let mode = match texts.get(1).cloned().flatten().map(|mode| mode.to_lowercase()).as_deref() {
            None | Some("all") => Mode::All,
            Some("any") => Mode::Any,
            Some(_) => {
                return Err(SqlError::new("22023", "the second argument of search is 'all' or 'any'", USAGE).into());
            }
        };
        // As with most functions, a NULL argument gives nothing.
        let text = if texts.contains(&None) { String::new() } else { argument(0) };
        if let Some(catalog) = self.catalog.upgrade() {
            catalog.note_used(&TABLES_READ);
        }
        let table = SearchTable {
            query: Query::parse(&text, mode).map_err(as_sql_error)?,
            markers: Markers { before: argument(2), after: argument(3) },
            catalog: self.catalog.clone(),
            searcher: Arc::clone(&self.searcher),
            progress: self.progress.clone(),
        };
        // Plans compare scans by name, so each search needs one of its own.
        let name =
            TableReference::bare(format!("{SEARCH}_{}", &blake3::hash(format!("{texts:?}").as_bytes()).to_hex()[..32]));
        let scan = LogicalPlanBuilder::scan(name, provider_as_source(Arc::new(table)), None)?.build()?;
        Ok(Arc::new(ViewTable::new(scan, None)))
    }
}

/// `None` for NULL, and for a parameter that has no value yet.
fn text_of(argument: &Expr) -> Result<Option<String>, SqlError> {
    match argument {
        Expr::Literal(value, _) if let Ok(ScalarValue::Utf8(text)) = value.cast_to(&DataType::Utf8) => Ok(text),
        Expr::Placeholder(_) => Ok(None),
        _ => Err(SqlError::search_needs_constants()),
    }
}

/// Makes `search` an error in a session whose queries run on a cluster.
#[cfg(feature = "cluster")]
pub(crate) fn refuse(context: &SessionContext) {
    #[derive(Debug)]
    struct Refusal;

    impl TableFunctionImpl for Refusal {
        fn call_with_args(&self, _: TableFunctionArgs<'_, '_>) -> Result<Arc<dyn TableProvider>> {
            Err(SqlError::new("0A000", "search cannot run on a cluster", "run this query without --cluster").into())
        }
    }
    context.register_udtf(SEARCH, Arc::new(Refusal));
}
