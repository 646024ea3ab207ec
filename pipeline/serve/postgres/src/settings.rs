//! The server's settings.

use std::time::Duration;

use crate::Tls;

/// Authentication and limits of the Postgres server.
pub struct PostgresSettings {
    /// The password, which is the same for every user name. It is checked with SCRAM.
    pub password: Option<String>,
    /// With this, clients that do not use TLS are refused.
    pub tls: Option<Tls>,
    /// The most clients that may be logged in at once.
    pub max_connections: usize,
    /// A statement that takes longer is cancelled.
    pub timeout: Duration,
}
