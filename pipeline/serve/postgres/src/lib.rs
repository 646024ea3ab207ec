//! Serves a lake, read-only, over the Postgres wire protocol.
//!
//! `pgwire` frames the messages and does TLS and SCRAM. This crate keeps what belongs to a
//! connection (prepared statements, portals and the transaction) and turns values into Postgres's
//! text and binary forms. It has no SQL of its own: each statement goes to a session of
//! `pagelake-session`, just as one from the command line does.

mod connection;
mod copy;
mod cursor;
mod decode;
mod encode;
mod failure;
mod login;
mod settings;
mod socket;
mod tls;
mod transaction;

use std::sync::Arc;

use pagelake_session::Database;
use tokio::net::TcpListener;

pub use settings::Settings;
pub use tls::Tls;

/// Accepts clients for as long as the future is polled.
pub async fn serve(listener: TcpListener, database: Database, settings: Settings) {
    let (authenticator, timeout) = (Arc::new(login::Authenticator::new(&settings)), settings.timeout);
    pagelake_listen::accept(listener, |socket| {
        let (authenticator, database) = (Arc::clone(&authenticator), database.clone());
        async move {
            if let Some(client) = authenticator.admit(socket).await {
                tokio::spawn(connection::serve_client(client, database.network_session(timeout)));
            }
        }
    })
    .await;
}
