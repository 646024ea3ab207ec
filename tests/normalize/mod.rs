//! What the extractors make of pages.

mod content;
mod facts;
mod html_tables;
mod issues;
mod main_text;
mod microdata;
mod offers;
mod own_table_sources;
mod own_tables;
mod own_tables_in_a_lake;
mod pull_requests;
mod samples;
mod secrets;
mod skipped_tables;
