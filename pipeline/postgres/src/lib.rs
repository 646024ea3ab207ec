//! Serves a lake, read-only, over the Postgres wire protocol.
//!
//! `pgwire` frames the messages and does TLS and SCRAM. This crate keeps what belongs to a
//! connection (prepared statements, portals and the transaction) and turns values into Postgres's
//! text and binary forms. It has no SQL of its own: each statement goes to a session of
//! `pagelake-query`, just as one from the command line does.

mod connection;
mod copy;
mod cursor;
mod decode;
mod encode;
mod failure;
mod login;
mod socket;
mod tls;
mod transaction;

use std::time::Duration;

use pagelake_query::Database;
use tokio::net::TcpListener;

pub use tls::Tls;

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

/// Accepts clients for as long as the future is polled.
pub async fn serve(listener: TcpListener, database: Database, settings: Settings) {
    let (door, timeout) = (std::sync::Arc::new(login::Door::new(&settings)), settings.timeout);
    pagelake_listen::accept(listener, |socket| {
        let (door, database) = (std::sync::Arc::clone(&door), database.clone());
        async move {
            if let Some(client) = door.admit(socket).await {
                tokio::spawn(connection::converse(client, database.network_session(timeout)));
            }
        }
    })
    .await;
}
