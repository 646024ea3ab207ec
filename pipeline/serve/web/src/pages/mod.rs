//! The generic pages. They know a particular web site only through its `SiteHooks`.

pub(crate) mod capture;
mod changes;
mod download;
pub(crate) mod overview;
pub(crate) mod search;
pub(crate) mod sql;
pub(crate) mod tables;
