//! The pages of pull requests and issues, and the report.

pub(crate) mod conversation;
pub(crate) mod dashboard;
mod questions;
pub(crate) mod report;
