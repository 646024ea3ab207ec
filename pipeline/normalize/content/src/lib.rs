//! Extracts text and metadata from any HTML page. Pure: no I/O, no clock, and no site-specific rule.
//!
//! [`Content`] is an [`Extractor`](pagelake_extractor::Extractor): a page's HTML goes in, and rows of
//! `page_content`, `page_signatures`, `headings`, `resources`, `json_ld`, `microdata`, `page_table_rows` and
//! `page_offers` come out.
//!
//! | module | does |
//! |---|---|
//! | `outline` | Walks the page once, collecting its headings, resources and scripts |
//! | `visible_text` | In that walk, builds its `lines` of text, without `decorations`, and lists each `element` |
//! | `main_text` | Selects the main text, with a small model |
//! | `markdown` | Writes lines as Markdown |
//! | `headline`, `language` | Find the headline, and detect the language |
//! | `facts`, `byline` | Find the author and the date, in metadata and beside the headline |
//! | `person_names`, `dates`, [`month_names`] | Read names and dates as people write them |
//! | `images`, `address_budget` | Find the address of a lazy image, and limit the size of resolved addresses |
//! | `table_grid`, `table_rows` | Lay out an HTML table's cells, and make rows of them |
//! | [`json_ld`], `json_repair`, [`microdata`] | Parse structured data, which `structured_data` holds for the other modules |
//! | `offers` | Finds products and their prices |
//! | [`joined_text`], [`number`] | Join elements' text without merging their numbers, and read a number |
//! | `extractor`, `tables` | Turn all of that into rows |
//!
//! ```
//! let items = pagelake_content::json_ld::items_of(r#"<!-- {"@graph": [{"@type": "Product"}]}; -->"#, 10);
//! assert_eq!(items[0].types, ["Product"]);
//! ```

mod address_budget;
mod byline;
mod dates;
mod decorations;
mod element;
mod extractor;
mod facts;
mod headline;
mod images;
pub mod joined_text;
pub mod json_ld;
mod json_repair;
mod language;
mod lines;
mod main_text;
mod markdown;
pub mod microdata;
pub mod month_names;
pub mod number;
mod offers;
mod outline;
mod person_names;
mod structured_data;
mod table_grid;
mod table_rows;
mod tables;
mod visible_text;

pub use address_budget::AddressBudget;
pub use extractor::Content;
pub use main_text::training_rows;
pub use markdown::markdown_of;
