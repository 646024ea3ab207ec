//! What any HTML page says. Pure: no I/O, no clock, and no rule that names a site.
//!
//! [`Content`] is an [`Extractor`](pagelake_extractor::Extractor): a page's HTML goes in, and rows of
//! `page_content`, `headings`, `resources` and `json_ld` come out.
//!
//! | module | does |
//! |---|---|
//! | `outline` | Walks the page once, and gathers its `lines` and the `marks` of its elements |
//! | `main_text` | Chooses the lines that the page is there for |
//! | `facts` | Finds the author, the date and the language |
//! | [`json_ld`] | Reads structured data |
//!
//! ```
//! let items = pagelake_content::json_ld::items_of(r#"<!-- {"@graph": [{"@type": "Product"}]}; -->"#, 10);
//! assert_eq!(items[0].types, ["Product"]);
//! ```

mod extractor;
mod facts;
mod hints;
pub mod json_ld;
mod lines;
mod main_text;
mod outline;
mod tables;

pub use extractor::Content;
