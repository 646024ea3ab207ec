//! Access to S3 and to servers that speak its protocol, for the inputs of `source` and the exports of `store`.
//!
//! | module | has |
//! |---|---|
//! | `settings` | The endpoint, region and credentials, from variables and `~/.aws` |
//! | `client` | [`Client`]: one bucket as an `object_store`, with retries, and with errors that show no secret |
//! | `requests`, `signature`, `answers` | [`Requests`]: single requests for any key, as inputs need them |
//! | `runtime` | The tokio runtime that owns the connections |

mod answers;
mod client;
mod requests;
mod runtime;
mod settings;
mod signature;

pub use answers::{ErrorBody, ListedObject, ListingPage};
pub use client::Client;
pub use object_store::client::HttpResponse as BucketResponse;
pub use requests::{RequestError, Requests};
pub use runtime::runtime;
