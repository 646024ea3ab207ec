//! Loading exactly once, crash safety and maintenance.

mod crash;
mod exactly_once;
mod fairness;
mod maintenance;
mod model;
mod operations;
mod page_log;
mod recaptures;
mod repair;
