//! The remote source: objects in S3 buckets and files on HTTP servers, listed once by a [`RemoteSource`]. A
//! [`BucketWatch`] polls buckets. Both kinds are read by the same GET requests, and are called *objects* here.
//!
//! | module | job |
//! |---|---|
//! | `location`, `presigned`, `address` | Parse an address, and name it without its secrets |
//! | `service`, `web`, `error`, `backoff` | Send one request, tell whose fault a failure is, and decide whether to retry |
//! | `download` | All bytes of one `version` of an object, across broken connections |
//! | `stream`, `wait` | A download as a file, for a thread that may block |
//! | `listing`, `selection` | The objects under a prefix that a scan of a folder would find |
//! | `object`, `reader`, `loaded`, `mirror`, `shared` | An object as an input: when it is unchanged, how it is read, and its checkpoint |
//!
//! # How an object is loaded exactly once
//!
//! 1. **Has it changed?** Its checkpoint has a fingerprint of its ETag and size. A listing shows those. For any other
//!    object one conditional request does. One whose server gives no way to tell is always read, and its pages are
//!    then duplicates.
//! 2. **The connection breaks.** The download goes on by range, on condition of the same strong ETag. Without one it
//!    starts again, and goes on only if the bytes that it had come again with the same hash.
//! 3. **It was replaced meanwhile.** The read fails before any byte of the new version is passed on, and the object is
//!    opened again. The whole pages of the old version stay, as they do when a file is overwritten.
//! 4. **The process dies.** The object still has its old checkpoint, and is read again from its start.

mod address;
mod backoff;
mod download;
mod error;
mod listing;
mod loaded;
mod location;
mod mirror;
mod object;
mod presigned;
mod reader;
mod selection;
mod service;
mod shared;
mod source;
mod stream;
mod version;
mod wait;
mod watch;
mod web;

pub(crate) use location::shown_if_malformed;
pub use location::{check, is_bucket, is_remote};
pub(crate) use selection::reason_to_skip;
pub use service::RemoteSettings;
pub use source::RemoteSource;
pub use watch::BucketWatch;
