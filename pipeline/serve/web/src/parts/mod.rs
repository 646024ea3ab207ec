//! What pages are made of.

pub(crate) mod axis;
pub(crate) mod chart;
pub(crate) mod frame;
pub(crate) mod grid;
pub(crate) mod value;
pub(crate) mod welcome;
