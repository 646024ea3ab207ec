//! Logging in: TLS, the password, the limit on connections, and the settings that a client asks for.

use std::collections::HashMap;
use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use futures::SinkExt;
use pagelake_listen::HangUp;
use pagelake_session::Variables;
use pgwire::api::auth::sasl::SASLAuthStartupHandler;
use pgwire::api::auth::sasl::scram::{SCRAM_ITERATIONS, ScramAuth, gen_salted_password, random_nonce};
use pgwire::api::auth::{
    AuthSource, LoginInfo, Password, ServerParameterProvider, StartupHandler, finish_authentication,
    protocol_negotiation,
};
use pgwire::api::{
    ClientInfo, ConnectionGuard, ConnectionHandle, ConnectionManager, PgWireConnectionState, PidSecretKeyGenerator,
    RandomPidSecretKeyGenerator,
};
use pgwire::error::PgWireResult;
use pgwire::messages::PgWireFrontendMessage;
use pgwire::messages::startup::Startup;
use pgwire::tokio::TlsAcceptor;
use pgwire::tokio::server::negotiate_tls;
use socket2::{SockRef, TcpKeepalive};
use tokio::net::TcpStream;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

use crate::error::{ClientError, Result};
use crate::socket::{Socket, receive};
use crate::{PostgresSettings, Tls};

/// The settings that are sent to a client as `ParameterStatus`, at login and whenever they change.
const REPORTED: [&str; 13] = [
    "application_name",
    "client_encoding",
    "DateStyle",
    "default_transaction_read_only",
    "in_hot_standby",
    "integer_datetimes",
    "IntervalStyle",
    "is_superuser",
    "server_encoding",
    "server_version",
    "session_authorization",
    "standard_conforming_strings",
    "TimeZone",
];

pub(crate) fn reported(variables: &Variables) -> HashMap<String, String> {
    let reported = variables.all().filter(|(name, _)| REPORTED.contains(name));
    reported.map(|(name, value)| (name.to_owned(), value.to_owned())).collect()
}

struct ReportedParameters(HashMap<String, String>);

impl ServerParameterProvider for ReportedParameters {
    fn server_parameters<C: ClientInfo>(&self, _: &C) -> Option<HashMap<String, String>> {
        Some(self.0.clone())
    }
}

/// The password, salted as SCRAM needs it.
struct SaltedPassword {
    salt: Vec<u8>,
    salted: Vec<u8>,
}

impl fmt::Debug for SaltedPassword {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("SaltedPassword")
    }
}

#[async_trait]
impl AuthSource for SaltedPassword {
    async fn get_password(&self, _: &LoginInfo) -> PgWireResult<Password> {
        Ok(Password::new(Some(self.salt.clone()), self.salted.clone()))
    }
}

/// A client that has logged in.
pub(crate) struct Client {
    pub(crate) socket: Socket,
    pub(crate) hang_up: Arc<HangUp>,
    /// The session's settings, from the start-up message.
    pub(crate) variables: Variables,
    /// Signals a request, made on another connection, to cancel the running statement.
    pub(crate) cancels: Arc<ConnectionHandle>,
    _registration: ConnectionGuard,
    _permit: OwnedSemaphorePermit,
}

pub(crate) struct Authenticator {
    secret: Option<Arc<SaltedPassword>>,
    tls: Option<TlsAcceptor>,
    permits: Arc<Semaphore>,
    cancels: Arc<ConnectionManager>,
    keys: RandomPidSecretKeyGenerator,
}

impl Authenticator {
    pub(crate) fn new(settings: &PostgresSettings) -> Self {
        let salted = |password: &String| {
            let salt = random_nonce().into_bytes();
            Arc::new(SaltedPassword { salted: gen_salted_password(password, &salt, SCRAM_ITERATIONS), salt })
        };
        Self {
            secret: settings.password.as_ref().map(salted),
            tls: settings.tls.as_ref().map(Tls::acceptor),
            permits: Arc::new(Semaphore::new(settings.max_connections.min(Semaphore::MAX_PERMITS))),
            cancels: Arc::new(ConnectionManager::new()),
            keys: RandomPidSecretKeyGenerator::default(),
        }
    }

    /// `None` if the client was refused, disconnected, or only sent a cancel request.
    pub(crate) async fn admit(&self, socket: TcpStream) -> Option<Client> {
        // A client whose machine went away would otherwise hold its connection permit for ever.
        SockRef::from(&socket).set_tcp_keepalive(&TcpKeepalive::new().with_time(Duration::from_secs(60))).ok()?;
        let hang_up = Arc::new(HangUp::watch(&socket).ok()?);
        let mut socket = negotiate_tls(socket, self.tls.clone()).await.ok()??;
        match self.log_in(&mut socket).await {
            Ok((variables, permit)) => {
                let (pid, key) = socket.pid_and_secret_key();
                let (cancels, registration) = self.cancels.register(pid, key);
                Some(Client { socket, hang_up, variables, cancels, _registration: registration, _permit: permit })
            }
            Err(error) => socket.send(error.response("FATAL")?).await.ok().and(None),
        }
    }

    async fn log_in(&self, socket: &mut Socket) -> Result<(Variables, OwnedSemaphorePermit)> {
        let startup = match receive(socket).await? {
            PgWireFrontendMessage::Startup(startup) => startup,
            PgWireFrontendMessage::CancelRequest(request) => {
                self.cancels.cancel(request.pid, &request.secret_key).await;
                return Err(ClientError::Disconnected);
            }
            _ => return Err(ClientError::new("08P01", "expected a start-up message")),
        };
        if self.tls.is_some() && !socket.is_secure() {
            return Err(ClientError::new("28000", "this server needs TLS; connect with sslmode=require"));
        }
        let variables = requested(&startup)?;
        let (reported, acquire_permit) = (ReportedParameters(reported(&variables)), || {
            let full =
                |_| ClientError::new("53300", "too many connections; close one, or raise postgres.max_connections");
            Arc::clone(&self.permits).try_acquire_owned().map_err(full)
        });
        let Some(secret) = &self.secret else {
            let permit = acquire_permit()?;
            protocol_negotiation(socket, &startup)
                .await
                .map_err(|error| ClientError::new("0A000", error.to_string()))?;
            let (pid, key) = self.keys.generate(socket);
            socket.set_pid_and_secret_key(pid, key);
            finish_authentication(socket, &reported).await.map_err(|_| ClientError::Disconnected)?;
            return Ok((variables, permit));
        };
        let scram = SASLAuthStartupHandler::new(Arc::new(reported)).with_scram(ScramAuth::new(Arc::clone(secret) as _));
        let mut message = PgWireFrontendMessage::Startup(startup);
        loop {
            // Any SCRAM step may complete the login, so each takes a permit. It is released between
            // steps, so that unauthenticated clients cannot use up the connections.
            let permit = acquire_permit()?;
            if scram.on_startup(socket, message).await.is_err() {
                tracing::warn!(client = %socket.socket_addr(), "a Postgres client gave a wrong password");
                return Err(ClientError::new("28P01", "password authentication failed"));
            }
            if matches!(socket.state(), PgWireConnectionState::ReadyForQuery) {
                return Ok((variables, permit));
            }
            drop(permit);
            message = receive(socket).await?;
        }
    }
}

/// The settings in a start-up message, and in its `options`, which look like `-c name=value`.
fn requested(startup: &Startup) -> Result<Variables> {
    let mut variables = Variables::default();
    for (name, value) in &startup.parameters {
        match name.as_str() {
            "user" | "database" => {}
            "options" => {
                for option in value.replace("\\ ", "\0").split_whitespace().filter(|word| *word != "-c") {
                    let option = option.trim_start_matches("-c").trim_start_matches("--").replace('\0', " ");
                    let (name, value) = option
                        .split_once('=')
                        .ok_or_else(|| ClientError::new("42601", format!("the option {option} has no value")))?;
                    variables.set(&name.replace('-', "_"), Some(value), false)?;
                }
            }
            _ if name.starts_with("_pq_.") => {}
            _ => variables.set(name, Some(value), false)?,
        }
    }
    variables.start_as(startup.parameters.get("user").map_or("", String::as_str));
    Ok(variables)
}
