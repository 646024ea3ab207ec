//! Runs extractors over pages, new or stored, and encodes their rows.

mod capture;
pub(crate) mod saved_rows;
mod stored;
mod writer;

pub(crate) use capture::{BestChange, Capture, Rank};
pub use stored::for_each_page;
pub(crate) use stored::{for_each_stored, parse_id};
pub(crate) use writer::{Derived, DerivedWriter, FromStored, from_stored, write_raw};
