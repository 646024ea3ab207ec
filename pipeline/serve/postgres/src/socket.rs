//! Reads a client's messages, with a limit on their size.

use std::panic::AssertUnwindSafe;
use std::task::Poll;

use futures::{FutureExt, StreamExt};
use pgwire::api::{ClientInfo, PgWireConnectionState};
use pgwire::messages::PgWireFrontendMessage;
use pgwire::tokio::server::{MaybeTls, PgWireMessageServerCodec};
use tokio_util::codec::Framed;

use crate::error::{ClientError, Result};

pub(crate) type Socket = Framed<MaybeTls, PgWireMessageServerCodec<()>>;

/// Reads the next message. Without this limit `pgwire` would buffer up to a gigabyte, even before login.
pub(crate) async fn receive(socket: &mut Socket) -> Result<PgWireFrontendMessage> {
    let max_megabytes = if matches!(socket.state(), PgWireConnectionState::ReadyForQuery) { 64 } else { 1 };
    let next = std::future::poll_fn(|context| match socket.poll_next_unpin(context) {
        Poll::Pending if socket.read_buffer().len() > max_megabytes << 20 => {
            Poll::Ready(Err(ClientError::new("54000", format!("a message is longer than {max_megabytes} MB"))))
        }
        Poll::Pending => Poll::Pending,
        Poll::Ready(Some(message)) => {
            Poll::Ready(message.map_err(|error| ClientError::new("08P01", error.to_string())))
        }
        Poll::Ready(None) => Poll::Ready(Err(ClientError::Disconnected)),
    });
    // `pgwire` panics on a message that is shorter than its fields.
    AssertUnwindSafe(next)
        .catch_unwind()
        .await
        .unwrap_or_else(|_| Err(ClientError::new("08P01", "a message is malformed")))
}
