//! Users' own tables. Pure: no I/O, no clock.
//!
//! An [`OwnTable`] is read from a definition in TOML, and is an [`Extractor`](pagelake_extractor::Extractor) like
//! any other. `docs/own-tables.md` describes the definitions.
//!
//! | module | does |
//! |---|---|
//! | `definition`, `column_definition`, `selector`, `entries` | Parse and validate a definition, reporting the line of an error |
//! | `table` | Makes the rows of a page |
//! | `column`, `value_type` | Find a column's text, and convert it to the column's type |
//! | `items` | Follows a path in JSON-LD or microdata |
//! | `tree_search`, `metered`, `budget` | Run CSS selectors on the page's shared tree, at a bounded cost |
//!
//! ```
//! use pagelake_own_tables::OwnTable;
//! use pagelake_parse::{Dump, Envelope, Limits};
//! use pagelake_schemas::Cell;
//!
//! let table = OwnTable::read("prices", "rows = 'li'\n[columns]\nprice = { type = 'float' }")?;
//! let dump = Dump::decode(b"<html><li>1,200.50<li>sold out</html>", Envelope::default())?;
//! let rows = table.rows(&dump.parse(&Limits::default(), &[])?).unwrap_or_default();
//! assert_eq!(rows[0].cells, [Cell::Float(1200.5)]);
//! assert_eq!(rows[1].problems[0].to_string(), "price: sold out");
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod budget;
mod column;
mod column_definition;
mod definition;
mod entries;
mod items;
mod metered;
mod selector;
mod table;
mod tree_search;
mod value_type;

pub use definition::{MAX_DEFINITION_BYTES, better_name, not_a_name, stored_extractor};
pub use entries::DefinitionError;
pub use table::{ExtractedRow, OwnTable, Problem};
