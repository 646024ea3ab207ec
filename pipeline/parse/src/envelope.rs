//! What is known of a dump from outside it.

use crate::Micros;

/// What a container or a server says about the dump that it carries.
#[derive(Clone, Debug, Default)]
pub struct Envelope {
    /// The address that was fetched.
    pub url: Option<String>,
    /// When it was fetched.
    pub captured_at: Option<Micros>,
    /// The charset of its `Content-Type`.
    pub charset: Option<String>,
    /// Whether its `Content-Type` says HTML.
    pub is_html: bool,
}
