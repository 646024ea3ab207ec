//! Parsed statements.

use std::sync::Arc;

use datafusion::common::DataFusionError;
use datafusion::sql::parser::{self, DFParserBuilder};
use datafusion::sql::sqlparser::ast::{self, CopySource, CopyTarget};
use datafusion::sql::sqlparser::tokenizer::{Token, TokenWithSpan};

use crate::dialect::grammar::{Grammar, is_word, tokenize};
use crate::dialect::syntax::build;
use crate::error_messages::user_error;
use crate::guard::limits;
use crate::{Parameters, Result};

/// A parsed statement that is within the limits of size. Cloning it is cheap.
#[derive(Clone, Debug)]
pub struct Statement {
    pub(crate) parsed: Arc<parser::Statement>,
    pub(crate) parameters: Arc<Parameters>,
    /// The text that it is part of, for errors to quote.
    pub(crate) script: Arc<str>,
}

impl Statement {
    /// Parses statements that `;` separates.
    pub fn parse_all(script: &str) -> Result<Vec<Self>> {
        limits::check_bytes(script.len())?;
        let script: Arc<str> = script.trim_start_matches('\u{feff}').into();
        let tokens = tokenize(&script).map_err(|error| user_error(&error.into(), &script, &[]))?;
        let parse = |tokens: &[TokenWithSpan]| {
            let parsed = limits::with_stack_for(tokens.len(), || {
                let mut parsed = parse_one(tokens.to_vec()).map_err(|error| user_error(&error, &script, &[]))?;
                limits::check_shape(&mut parsed).map(|()| parsed)
            });
            Ok(Self { parsed: Arc::new(parsed?), parameters: Arc::default(), script: Arc::clone(&script) })
        };
        tokens.split(|token| *token == Token::SemiColon).filter(|tokens| !tokens.is_empty()).map(parse).collect()
    }

    /// Whether typed text ends in a `;` that is not inside quotes or a comment.
    pub fn is_ended(text: &str) -> bool {
        tokenize(text).is_ok_and(|tokens| tokens.last().is_some_and(|last| *last == Token::SemiColon))
    }

    /// The statement with values for its `$1` or `$name`.
    #[must_use]
    pub fn with(&self, parameters: Arc<Parameters>) -> Self {
        Self { parameters, ..self.clone() }
    }

    /// Its syntax tree, unless it is one of DataFusion's own kinds.
    pub fn syntax(&self) -> Option<&ast::Statement> {
        if let parser::Statement::Statement(statement) = &*self.parsed { Some(statement) } else { None }
    }

    /// Whether it is a `SELECT` or the like.
    pub fn is_query(&self) -> bool {
        matches!(self.syntax(), Some(ast::Statement::Query(_)))
    }

    /// The query whose rows a `COPY ... TO STDOUT` sends.
    pub fn copied_query(&self) -> Option<Self> {
        let Some(ast::Statement::Copy { source, to: true, target: CopyTarget::Stdout, .. }) = self.syntax() else {
            return None;
        };
        let query = limits::with_stack_for(0, || match source {
            CopySource::Query(query) => query.clone(),
            CopySource::Table { table_name, columns } => {
                let columns = if columns.is_empty() {
                    "*".to_owned()
                } else {
                    columns.iter().map(quoted).collect::<Vec<_>>().join(", ")
                };
                let table: Vec<String> = table_name.0.iter().filter_map(|part| part.as_ident()).map(quoted).collect();
                build(&format!("SELECT {columns} FROM {}", table.join(".")), &[], |parser| parser.parse_query())
            }
        });
        Some(Self {
            parsed: Arc::new(parser::Statement::Statement(Box::new(ast::Statement::Query(query)))),
            ..self.clone()
        })
    }
}

fn quoted(name: &ast::Ident) -> String {
    format!("\"{}\"", crate::dialect::syntax::folded(name).replace('"', "\"\""))
}

fn parse_one(mut tokens: Vec<TokenWithSpan>) -> Result<parser::Statement, DataFusionError> {
    // Two spellings that the parser lacks.
    if is_word(&tokens[0], "abort") {
        tokens[0].token = Token::make_keyword("ROLLBACK");
    } else if is_word(&tokens[0], "table") {
        tokens.splice(
            ..1,
            [Token::make_keyword("SELECT"), Token::Mul, Token::make_keyword("FROM")].map(TokenWithSpan::wrap),
        );
    }
    // DataFusion reads these two words its own way, for its own files and settings.
    let has_pair = |first, second| tokens.windows(2).any(|pair| is_word(&pair[0], first) && is_word(&pair[1], second));
    let needs_postgres_parser = (is_word(&tokens[0], "copy")
        && (has_pair("to", "stdout") || has_pair("from", "stdin")))
        || (is_word(&tokens[0], "reset") && !tokens.iter().any(|token| *token == Token::Period));
    let grammar = Grammar::for_tokens(tokens.len());
    let mut parser =
        DFParserBuilder::new(tokens).with_dialect(&grammar).with_recursion_limit(limits::NESTING).build()?;
    let parsed = if needs_postgres_parser {
        parser::Statement::Statement(Box::new(parser.parser.parse_statement()?))
    } else {
        parser.parse_statement()?
    };
    match parser.parser.peek_token() {
        end if end == Token::EOF => Ok(parsed),
        extra => Ok(parser.parser.expected("end of statement", extra)?),
    }
}
