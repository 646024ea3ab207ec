//! A file in the place of a table, as in DuckDB's `FROM 'teams.csv'`. This crate only names it; a session reads it.

use std::ops::ControlFlow;
use std::path::Path;

use datafusion::sql::sqlparser::ast::{
    DescribeAlias, ObjectName, SetExpr, Statement, TableAlias, TableFactor, VisitorMut,
};

use crate::SqlError;
use crate::syntax::{build, quoted};
use crate::walk::Flow;

/// The path, if a table's name is one: it is in single quotes, and has a dot or a slash.
pub fn file_path(name: &ObjectName) -> Option<&str> {
    let [part] = &name.0[..] else { return None };
    let name = part.as_ident()?;
    (name.quote_style == Some('\'') && name.value.contains(['.', '/'])).then_some(&name.value)
}

/// Gives each file without an alias its stem as one, and turns `DESCRIBE 'file'` into the description of a query.
pub(super) struct FileRewriter;

impl VisitorMut for FileRewriter {
    type Break = SqlError;

    fn pre_visit_statement(&mut self, statement: &mut Statement) -> Flow {
        if let Statement::ExplainTable {
            describe_alias: DescribeAlias::Describe | DescribeAlias::Desc, table_name, ..
        } = statement
            && file_path(table_name).is_some()
        {
            let mut describe = build("DESCRIBE SELECT * FROM t", &[], |parser| parser.parse_statement());
            if let Statement::Explain { statement, .. } = &mut describe
                && let Statement::Query(query) = &mut **statement
                && let SetExpr::Select(select) = &mut *query.body
                && let TableFactor::Table { name, .. } = &mut select.from[0].relation
            {
                *name = table_name.clone();
            }
            *statement = describe;
        }
        ControlFlow::Continue(())
    }

    fn pre_visit_table_factor(&mut self, factor: &mut TableFactor) -> Flow {
        if let TableFactor::Table { name, alias: alias @ None, args: None, .. } = factor
            && let Some(stem) = file_path(name).and_then(|path| Path::new(path).file_stem())
        {
            let name = quoted(stem.to_string_lossy().to_ascii_lowercase());
            *alias = Some(TableAlias { explicit: true, name, columns: Vec::new(), at: None });
        }
        ControlFlow::Continue(())
    }
}
