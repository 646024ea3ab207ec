//! The pages that a user's condition selects.

use datafusion::arrow::array::AsArray;
use datafusion::arrow::compute::cast;
use datafusion::arrow::datatypes::DataType;

use crate::error::user_error;
use crate::{Error, Result, Session, Statement};

/// The ids of the rows of `pages` for which a SQL condition is true.
pub async fn select_pages(session: &Session, condition: &str) -> Result<Vec<String>> {
    let query = format!("SELECT page_id FROM pages WHERE {condition}");
    let Ok([statement]) = <[Statement; 1]>::try_from(Statement::parse_all(&query)?) else {
        return Err(Error::sql("42601", "the condition has a `;` in it", "join conditions with AND or OR"));
    };
    let (mut rows, mut ids) = (session.run(statement).await?, Vec::new());
    while let Some(batch) = rows.next().await? {
        let column = cast(batch.column(0), &DataType::Utf8).map_err(|error| user_error(&error.into(), &query, &[]))?;
        ids.extend(column.as_string::<i32>().iter().flatten().map(str::to_owned));
    }
    Ok(ids)
}
