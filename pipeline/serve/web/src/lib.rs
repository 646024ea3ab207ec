//! A lake's web pages, and the report that can be sent.
//!
//! [`serve`] answers browsers and programs, and [`report`] makes the GitHub dashboard one file. Pages are rendered here
//! by `maud`, which escapes all that it is given, and all state is in their address.
//!
//! | module | holds |
//! |---|---|
//! | `server`, `access` | The routes, and who may use them |
//! | `visit`, `params`, `failure` | One request: its version of the lake, its address, and what can go wrong |
//! | `rows`, `quote` | Running SQL, and putting a visitor's words into it |
//! | `pages`, `github` | A module for each page |
//! | `parts` | What pages are made of: the frame, values, grids and charts |

mod access;
mod failure;
mod github;
mod pages;
mod params;
mod parts;
mod quote;
mod rows;
mod server;
mod visit;

pub use failure::Failure;
pub use github::report::report;
pub use params::date;
pub use server::serve;
pub use visit::Settings;
