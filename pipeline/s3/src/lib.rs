//! Access to S3 and to servers that speak its protocol, for the inputs of `source` and the exports of `store`.
//!
//! | module | has |
//! |---|---|
//! | `settings` | The endpoint, region and credentials, from variables and `~/.aws` |
//! | `client` | [`Client`]: one bucket as an `object_store`, with retries, and with errors that show no secret |
//! | `runtime` | The tokio runtime that owns the connections |

mod client;
mod runtime;
mod settings;

pub use client::Client;
pub use runtime::runtime;
