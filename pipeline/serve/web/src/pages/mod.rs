//! The pages that are the same for any site.

pub(crate) mod capture;
mod changes;
mod download;
pub(crate) mod overview;
pub(crate) mod search;
pub(crate) mod sql;
pub(crate) mod tables;
