//! The Sites page and its report: an audit of any crawled host.

mod page;
mod panels;
mod questions;
pub(crate) mod report;

pub(crate) use page::show;
