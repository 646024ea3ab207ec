//! The server's settings.

use std::time::Duration;

use crate::Tls;

/// Who may connect, and how much they may ask.
pub struct Settings {
    /// The password of every user name, checked with SCRAM.
    pub password: Option<String>,
    /// With this, clients that do not use TLS are refused.
    pub tls: Option<Tls>,
    /// Clients that log in past this many are refused.
    pub max_connections: usize,
    /// A statement that takes longer is cancelled.
    pub timeout: Duration,
}
