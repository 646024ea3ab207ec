//! SQL at the command line.

mod sql;
