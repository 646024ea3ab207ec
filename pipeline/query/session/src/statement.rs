//! Parsed statements.

use std::sync::Arc;

use datafusion::sql::parser;
use datafusion::sql::sqlparser::ast;

use crate::{Error, Parameters, Result};

/// A parsed statement that is within the limits of size. Cloning it is cheap.
#[derive(Clone, Debug)]
pub struct Statement {
    pub(crate) parsed: Arc<parser::Statement>,
    pub(crate) parameters: Arc<Parameters>,
    /// The whole script, for the excerpts in errors.
    pub(crate) script: Arc<str>,
}

impl Statement {
    /// Parses statements that `;` separates.
    pub fn parse_all(script: &str) -> Result<Vec<Self>> {
        let script: Arc<str> = script.trim_start_matches('\u{feff}').into();
        let parsed = pagelake_dialect::parse(&script).map_err(|error| Error::in_script(error, &script))?;
        let new = |parsed| Self { parsed: Arc::new(parsed), parameters: Arc::default(), script: Arc::clone(&script) };
        Ok(parsed.into_iter().map(new).collect())
    }

    /// Whether typed text ends in a `;` that is not inside quotes or a comment.
    pub fn is_ended(text: &str) -> bool {
        pagelake_dialect::ends_with_semicolon(text)
    }

    /// The statement with values for its `$1` or `$name`.
    #[must_use]
    pub fn with(&self, parameters: Arc<Parameters>) -> Self {
        Self { parameters, ..self.clone() }
    }

    /// Its syntax tree. `None` for DataFusion's extensions, such as `CREATE EXTERNAL TABLE`.
    pub fn syntax(&self) -> Option<&ast::Statement> {
        if let parser::Statement::Statement(statement) = &*self.parsed { Some(statement) } else { None }
    }

    /// Whether it is a `SELECT` or the like.
    pub fn is_query(&self) -> bool {
        matches!(self.syntax(), Some(ast::Statement::Query(_)))
    }

    /// Whether it is a `SELECT ... INTO`, which makes a table.
    pub fn is_select_into(&self) -> bool {
        let Some(ast::Statement::Query(query)) = self.syntax() else { return false };
        let mut body = &*query.body;
        while let ast::SetExpr::Query(inner) = body {
            body = &inner.body;
        }
        body.as_select().is_some_and(|select| select.into.is_some())
    }

    /// Whether it is a `SET`.
    pub fn is_set(&self) -> bool {
        matches!(self.syntax(), Some(ast::Statement::Set(_)))
    }

    /// The query whose rows a `COPY ... TO STDOUT` sends.
    pub fn copied_query(&self) -> Option<Self> {
        Some(Self { parsed: Arc::new(pagelake_dialect::copied_query(self.syntax()?)?), ..self.clone() })
    }
}
