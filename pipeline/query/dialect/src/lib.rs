//! Makes DataFusion behave like Postgres: a statement gives Postgres's answer, or an error with a hint.
//!
//! SQL text goes in, and a DataFusion logical plan comes out. The crate reads no files and runs no
//! queries. Each difference from Postgres is corrected at the first stage that has the information:
//!
//! | stage | entry point | modules |
//! |---|---|---|
//! | 1. Parse, and enforce the size limits | [`parse()`] | `parse`, `grammar`, `limits` |
//! | 2. Substitute `$1` and `$name` | [`parameters::bind`] | `parameters` |
//! | 3. Rewrite the syntax tree, which has names but no types | [`rewrite`] | `ast_rewrites`, `syntax`, `walk` |
//! | 4. Rewrite the logical plan, while DataFusion plans and analyzes it | [`install`] | `plan_rewrites` |
//! | 5. Translate any DataFusion error into a SQLSTATE, a message and a hint | [`translate_error`] | `error_messages` |
//!
//! Postgres clients also expect [`Variables`] for `SET` and `SHOW`, a [`postgres_type`] for each
//! column, and the [`system_catalog`].
//!
//! Stages 4 and 5 depend on the shape of DataFusion's plans and the text of its errors, so an upgrade
//! can break them without a compile error. The `sqllogictest` files in `tests/query/slt` catch that.
//! Prefer one general rule, or a refusal, to another special case.
//!
//! ```
//! use datafusion::execution::SessionStateBuilder;
//!
//! let state = pagelake_dialect::install(SessionStateBuilder::new().with_default_features(), || Ok(())).build();
//! let mut statement = pagelake_dialect::parse("SELECT sign(x) FROM t FETCH FIRST 3 ROWS ONLY")?.remove(0);
//! pagelake_dialect::rewrite(&mut statement, &state)?;
//! assert_eq!(statement.to_string(), "SELECT signum(x) FROM t LIMIT 3");
//! # Ok::<(), pagelake_dialect::SqlError>(())
//! ```

mod ast_rewrites;
mod error;
mod error_messages;
mod grammar;
mod limits;
pub mod parameters;
mod parse;
mod pg_types;
mod plan_rewrites;
mod syntax;
pub mod system_catalog;
mod variables;
mod walk;

pub use ast_rewrites::{SEARCH, file_path, rewrite};
use error::Result;
pub use error::SqlError;
pub use error_messages::{no_table, translate_error};
pub use parse::{copied_query, ends_with_semicolon, parse};
pub use pg_types::{postgres_type, type_named};
pub use plan_rewrites::{RemoveTypes, TAKE_ORDER, install};
pub use syntax::folded;
pub use variables::Variables;
