//! The table function `search`.
//!
//! | module | job |
//! |---|---|
//! | `function` | checks the arguments |
//! | `table` | runs the search on the statement's version, and makes its rows |
//! | `best_first` | passes `ORDER BY score DESC LIMIT n` down, so that only n snippets are made |

mod best_first;
mod function;
mod table;

pub(crate) use function::install;
#[cfg(feature = "cluster")]
pub(crate) use function::refuse;
pub(crate) use table::{IndexProgress, SearchTable};
