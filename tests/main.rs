//! End-to-end tests: the real binary on real files. They are one program, so that it links once.
//!
//! The slow ones run small. `FULL_SIZE=1` runs them at the sizes of the faults that they guard against.

mod cli;
mod harness;
mod ingest;
mod normalize;
mod parse;
mod query;
mod source;
mod store;
