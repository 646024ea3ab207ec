//! Loading exactly once, crash safety and maintenance.

mod crash;
mod exactly_once;
mod fairness;
mod fetch_model;
mod fetches;
mod forgetting_fetches;
mod maintenance;
mod merge;
mod model;
mod operations;
mod page_log;
mod recaptures;
mod repair;
