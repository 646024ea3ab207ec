//! The generic pages. They know a particular web site only through its `SiteHooks`.

pub(crate) mod capture;
mod download;
pub(crate) mod history;
mod html_tables;
pub(crate) mod overview;
pub(crate) mod search;
pub(crate) mod sql;
mod table_columns;
mod table_filters;
pub(crate) mod tables;
