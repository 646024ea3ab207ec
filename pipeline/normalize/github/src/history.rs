//! The tables that keep every capture of a pull request or an issue.

use std::sync::Arc;

use pagelake_extractor::Keeps;
use pagelake_schemas::Table;

/// The table `name`, with the columns of `of` and one row per capture. `subject` is, for example, "an issue".
pub(crate) fn history(name: &str, subject: &str, of: &Arc<Table>) -> Keeps {
    let description = format!("One row per capture of {subject}, with the columns of `{}`.", of.name);
    let table = Table { name: name.into(), description, key: vec!["page_id".into()], columns: of.columns.clone() };
    Keeps::History { table: Arc::new(table), of: Arc::clone(of) }
}
