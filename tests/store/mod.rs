//! The lake's files.

mod damage;
mod export;
mod format;
mod packs;
