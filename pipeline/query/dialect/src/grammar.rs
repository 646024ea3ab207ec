//! Postgres's grammar, with the additions of DataFusion's such as `* EXCLUDE (x)`.

use std::any::TypeId;
use std::cell::Cell;

use datafusion::sql::sqlparser::ast::{Expr, UnaryOperator};
use datafusion::sql::sqlparser::dialect::{Dialect, PostgreSqlDialect, Precedence};
use datafusion::sql::sqlparser::keywords::Keyword;
use datafusion::sql::sqlparser::parser::{Parser, ParserError};
use datafusion::sql::sqlparser::tokenizer::{Token, TokenWithSpan, Tokenizer, Word};

const POSTGRES: PostgreSqlDialect = PostgreSqlDialect {};

/// Words that `sqlparser` reserves for other databases' clauses. In Postgres they are ordinary identifiers.
const FOREIGN_KEYWORDS: [Keyword; 6] =
    [Keyword::TOP, Keyword::SAMPLE, Keyword::SORT, Keyword::CLUSTER, Keyword::SETTINGS, Keyword::OUTPUT];

/// The grammar for one statement.
#[derive(Debug)]
pub(crate) struct Grammar {
    /// A budget of parser steps. The parser backtracks, which takes exponential time on some nested input.
    steps_left: Cell<usize>,
}

impl Grammar {
    pub(crate) fn for_tokens(count: usize) -> Self {
        Self { steps_left: Cell::new(100_000 + 8 * count) }
    }
}

macro_rules! allow {
    ($($feature:ident)+) => { $(fn $feature(&self) -> bool { true })+ };
}

impl Dialect for Grammar {
    fn dialect(&self) -> TypeId {
        POSTGRES.dialect()
    }

    fn is_delimited_identifier_start(&self, c: char) -> bool {
        matches!(c, '"' | '`')
    }

    fn is_identifier_start(&self, c: char) -> bool {
        c.is_alphabetic() || c == '_'
    }

    fn is_identifier_part(&self, c: char) -> bool {
        c.is_alphanumeric() || matches!(c, '_' | '$')
    }

    fn is_reserved_for_identifier(&self, keyword: Keyword) -> bool {
        POSTGRES.is_reserved_for_identifier(keyword)
    }

    fn get_next_precedence(&self, parser: &Parser) -> Option<Result<u8, ParserError>> {
        if is_isnull(parser) { Some(Ok(self.prec_value(Precedence::Is))) } else { POSTGRES.get_next_precedence(parser) }
    }

    fn prec_value(&self, precedence: Precedence) -> u8 {
        POSTGRES.prec_value(precedence)
    }

    fn parse_prefix(&self, parser: &mut Parser) -> Option<Result<Expr, ParserError>> {
        let Some(steps_left) = self.steps_left.get().checked_sub(1) else {
            return Some(Err(ParserError::RecursionLimitExceeded));
        };
        self.steps_left.set(steps_left);
        // A minus sign binds more tightly than `^`.
        parser.consume_token(&Token::Minus).then(|| {
            let operand = parser.parse_subexpr(self.prec_value(Precedence::Caret))?;
            Ok(Expr::UnaryOp { op: UnaryOperator::Minus, expr: Box::new(operand) })
        })
    }

    /// `sqlparser` would read `a IS DISTINCT FROM b AND c` as a comparison with `b AND c`.
    fn parse_infix(&self, parser: &mut Parser, left: &Expr, precedence: u8) -> Option<Result<Expr, ParserError>> {
        if is_isnull(parser) {
            parser.advance_token();
            return Some(Ok(Expr::IsNull(Box::new(left.clone()))));
        }
        let comparison = if parser.parse_keywords(&[Keyword::IS, Keyword::DISTINCT, Keyword::FROM]) {
            Expr::IsDistinctFrom
        } else if parser.parse_keywords(&[Keyword::IS, Keyword::NOT, Keyword::DISTINCT, Keyword::FROM]) {
            Expr::IsNotDistinctFrom
        } else {
            return None;
        };
        Some(parser.parse_subexpr(precedence).map(|right| comparison(Box::new(left.clone()), Box::new(right))))
    }

    allow! {
        allow_extract_custom allow_extract_single_quotes support_map_literal_syntax
        supports_array_typedef_with_brackets supports_bitwise_shift_operators supports_comma_separated_trim
        supports_dictionary_syntax supports_empty_projections supports_explain_with_utility_options
        supports_extract_comma_syntax supports_filter_during_aggregation supports_from_first_select
        supports_group_by_expr supports_interval_options supports_left_associative_joins_without_parens
        supports_limit_comma supports_listen_notify supports_named_fn_args_with_assignment_operator
        supports_nested_comments supports_notnull_operator supports_numeric_literal_underscores
        supports_parens_around_table_factor supports_pipe_operator supports_projection_trailing_commas
        supports_select_wildcard_except supports_select_wildcard_exclude supports_select_wildcard_replace
        supports_set_names supports_string_escape_constant supports_struct_literal
        supports_unicode_string_literal supports_values_as_table_factor
        supports_window_clause_named_window_reference supports_window_function_null_treatment_arg
    }
}

/// Whether the next token is `ISNULL`, which `sqlparser` would read as an alias.
fn is_isnull(parser: &Parser) -> bool {
    matches!(&parser.peek_token_ref().token, Token::Word(word) if word.quote_style.is_none() && word.value.eq_ignore_ascii_case("isnull"))
}

/// The tokens of a script, without white space and comments.
///
/// Tables, functions, types and operators need no `pg_catalog.` before them, so it is left out.
pub(crate) fn tokenize(script: &str) -> Result<Vec<TokenWithSpan>, ParserError> {
    let mut kept: Vec<TokenWithSpan> = Vec::new();
    for token in Tokenizer::new(&Grammar::for_tokens(0), script).tokenize_with_location()? {
        match (&token.token, &kept[..]) {
            (Token::Whitespace(_), _) => {}
            (Token::Period, [.., schema]) if is_word(schema, "pg_catalog") => drop(kept.pop()),
            (Token::Word(word), _) if FOREIGN_KEYWORDS.contains(&word.keyword) => {
                let name = Word { keyword: Keyword::NoKeyword, ..word.clone() };
                kept.push(TokenWithSpan { token: Token::Word(name), ..token })
            }
            // `sqlparser` reads the JSON operator `?` as a parameter.
            (Token::Placeholder(name), _) if name == "?" => {
                kept.push(TokenWithSpan { token: Token::Question, ..token })
            }
            // `OPERATOR(~)` is `~`.
            (Token::RParen, [.., word, open, operator])
                if is_word(word, "operator") && *open == Token::LParen && !matches!(operator.token, Token::Word(_)) =>
            {
                kept.drain(kept.len() - 3..kept.len() - 1);
            }
            _ => kept.push(token),
        }
    }
    Ok(kept)
}

pub(crate) fn is_word(token: &TokenWithSpan, word: &str) -> bool {
    matches!(&token.token, Token::Word(found) if found.value.eq_ignore_ascii_case(word))
}
