//! Serves a lake, read-only, over the Postgres wire protocol.
//!
//! [`serve`] accepts a client, logs it in, and then answers its messages in a task of its own. `pgwire` frames the
//! messages and does TLS and SCRAM. This crate interprets no queries: each one goes to a session of
//! `pagelake-session`, just as one from the command line does.
//!
//! | module | holds |
//! |---|---|
//! | `login`, `tls`, `socket` | The start-up handshake, the certificate, and reading messages of bounded size |
//! | `connection` | The message loop, and commands such as `DEALLOCATE` |
//! | `prepared`, `portal`, `cursor` | A statement's stages: parsed, bound to parameters, and returning rows |
//! | `transaction` | `BEGIN`, `COMMIT` and savepoints |
//! | `decode`, `encode`, `copy` | Binary parameters, binary results, and `COPY ... TO STDOUT` |
//! | `error` | Errors with their SQLSTATE codes |

mod connection;
mod copy;
mod cursor;
mod decode;
mod encode;
mod error;
mod login;
mod portal;
mod prepared;
mod settings;
mod socket;
mod tls;
mod transaction;

use std::sync::Arc;

use pagelake_session::Database;
use tokio::net::TcpListener;

pub use settings::PostgresSettings;
pub use tls::Tls;

/// Accepts clients for as long as the future is polled.
pub async fn serve(listener: TcpListener, database: Database, settings: PostgresSettings) {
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
