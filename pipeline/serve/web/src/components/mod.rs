//! The building blocks of pages.

pub(crate) mod axis;
pub(crate) mod chart;
pub(crate) mod grid;
pub(crate) mod markdown;
pub(crate) mod value;
