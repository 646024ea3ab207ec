//! The counts that `pagelake status` shows.

use std::collections::BTreeMap;

use pagelake_schemas::ColumnType;

use crate::{Result, Session};

/// What went wrong in a lake's inputs.
#[derive(Debug)]
pub struct Findings {
    /// The rows of `rejects`, by code.
    pub rejects: BTreeMap<String, u64>,
    /// The best captures that failed each self-check.
    pub warnings: BTreeMap<String, u64>,
}

/// Counts rejects, and the entries in the `warnings` list of each table that keeps best captures and has one.
pub async fn findings(session: &Session) -> Result<Findings> {
    let count = async |names: &str| -> Result<BTreeMap<String, u64>> {
        let rows = session.json_rows(&format!("SELECT name, count(*) AS n FROM ({names}) GROUP BY name")).await?;
        Ok(rows.iter().filter_map(|row| Some((row["name"].as_str()?.to_owned(), row["n"].as_u64()?))).collect())
    };
    let mut warned = Vec::new();
    for group in session.groups(&*session.pin()?).iter().filter(|group| group.keeps_best()) {
        for table in &group.tables {
            if table.column("warnings").is_some_and(|column| column.column_type == ColumnType::TextList) {
                warned.push(format!("SELECT unnest(warnings) AS name FROM \"{}\"", table.name));
            }
        }
    }
    let warnings = if warned.is_empty() { BTreeMap::new() } else { count(&warned.join(" UNION ALL ")).await? };
    Ok(Findings { rejects: count("SELECT code AS name FROM rejects").await?, warnings })
}
