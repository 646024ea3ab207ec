//! Splits a script into statements, and parses each.

use datafusion::common::DataFusionError;
use datafusion::sql::parser::{DFParserBuilder, Statement};
use datafusion::sql::sqlparser::ast::{self, CopySource, CopyTarget};
use datafusion::sql::sqlparser::tokenizer::{Token, TokenWithSpan};

use crate::grammar::{Grammar, is_word, tokenize};
use crate::syntax::{build, folded};
use crate::{Result, limits, translate_error};

/// Parses statements separated by `;`. Fails if any is invalid or exceeds a size limit.
pub fn parse(script: &str) -> Result<Vec<Statement>> {
    limits::check_bytes(script.len())?;
    let tokens = tokenize(script).map_err(|error| translate_error(&error.into(), script, &[]))?;
    let parse = |tokens: &[TokenWithSpan]| {
        limits::with_stack_for(tokens.len(), || {
            let mut parsed = parse_one(tokens.to_vec()).map_err(|error| translate_error(&error, script, &[]))?;
            limits::check_shape(&mut parsed).map(|()| parsed)
        })
    };
    tokens.split(|token| *token == Token::SemiColon).filter(|tokens| !tokens.is_empty()).map(parse).collect()
}

/// Whether the text ends in a `;` that is not inside quotes or a comment.
pub fn ends_with_semicolon(text: &str) -> bool {
    tokenize(text).is_ok_and(|tokens| tokens.last().is_some_and(|last| *last == Token::SemiColon))
}

/// The query whose rows a `COPY ... TO STDOUT` sends. `None` for any other statement.
pub fn copied_query(copy: &ast::Statement) -> Option<Statement> {
    let ast::Statement::Copy { source, to: true, target: CopyTarget::Stdout, .. } = copy else { return None };
    let query = limits::with_stack_for(0, || match source {
        CopySource::Query(query) => query.clone(),
        CopySource::Table { table_name, columns } => {
            let names: Vec<String> = columns.iter().map(quoted).collect();
            let columns = if names.is_empty() { "*".to_owned() } else { names.join(", ") };
            let table: Vec<String> = table_name.0.iter().filter_map(|part| part.as_ident()).map(quoted).collect();
            build(&format!("SELECT {columns} FROM {}", table.join(".")), &[], |parser| parser.parse_query())
        }
    });
    Some(Statement::Statement(Box::new(ast::Statement::Query(query))))
}

fn quoted(name: &ast::Ident) -> String {
    format!("\"{}\"", folded(name).replace('"', "\"\""))
}

fn parse_one(mut tokens: Vec<TokenWithSpan>) -> Result<Statement, DataFusionError> {
    // `sqlparser` lacks `ABORT` and `TABLE name`.
    if is_word(&tokens[0], "abort") {
        tokens[0].token = Token::make_keyword("ROLLBACK");
    } else if is_word(&tokens[0], "table") {
        tokens.splice(
            ..1,
            [Token::make_keyword("SELECT"), Token::Mul, Token::make_keyword("FROM")].map(TokenWithSpan::wrap),
        );
    }
    // DataFusion has its own syntax for `COPY` and `RESET`, so Postgres's forms must bypass its parser.
    let has_pair = |first, second| tokens.windows(2).any(|pair| is_word(&pair[0], first) && is_word(&pair[1], second));
    let needs_postgres_parser = (is_word(&tokens[0], "copy")
        && (has_pair("to", "stdout") || has_pair("from", "stdin")))
        || (is_word(&tokens[0], "reset") && !tokens.iter().any(|token| *token == Token::Period));
    let grammar = Grammar::for_tokens(tokens.len());
    let mut parser =
        DFParserBuilder::new(tokens).with_dialect(&grammar).with_recursion_limit(limits::NESTING).build()?;
    let parsed = if needs_postgres_parser {
        Statement::Statement(Box::new(parser.parser.parse_statement()?))
    } else {
        parser.parse_statement()?
    };
    match parser.parser.peek_token() {
        end if end == Token::EOF => Ok(parsed),
        extra => Ok(parser.parser.expected("end of statement", extra)?),
    }
}
