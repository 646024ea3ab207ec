//! End-to-end tests: the real binary on real files. They are one program, so that it links once.
//!
//! The slow ones run small. `FULL_SIZE=1` runs them at the sizes of the faults that they guard against.

mod addresses;
mod after_load;
mod config;
mod containers;
mod content;
mod crash;
mod damage;
mod damaged_records;
mod export;
mod fairness;
mod following;
mod format;
mod growth;
mod harness;
mod html;
mod ingest;
mod issues;
mod layouts;
mod maintenance;
mod model;
mod operations;
mod oversized;
mod own_tables;
mod own_tables_in_a_lake;
mod page_log;
mod pull_requests;
mod recaptures;
mod repair;
mod samples;
mod saved_pages;
mod secrets;
mod skipped_tables;
mod sql;
mod variants;
mod watch;
mod web_archives;
