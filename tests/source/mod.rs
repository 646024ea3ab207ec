//! Where inputs come from: folders, pipes and containers.

mod after_load;
mod containers;
mod damaged_records;
mod fetch_records;
mod following;
mod growth;
mod in_memory;
mod saved_pages;
mod watch;
mod web_archives;
