//! A client's messages, with a bound on their size.

use std::panic::AssertUnwindSafe;
use std::task::Poll;

use futures::{FutureExt, StreamExt};
use pgwire::api::{ClientInfo, PgWireConnectionState};
use pgwire::messages::PgWireFrontendMessage;
use pgwire::tokio::server::{MaybeTls, PgWireMessageServerCodec};
use tokio_util::codec::Framed;

use crate::failure::{Failure, Result};

pub(crate) type Socket = Framed<MaybeTls, PgWireMessageServerCodec<()>>;

/// The next message. The library alone would buffer a gigabyte of one, even before the login.
pub(crate) async fn receive(socket: &mut Socket) -> Result<PgWireFrontendMessage> {
    let most_megabytes = if matches!(socket.state(), PgWireConnectionState::ReadyForQuery) { 64 } else { 1 };
    let next = std::future::poll_fn(|context| match socket.poll_next_unpin(context) {
        Poll::Pending if socket.read_buffer().len() > most_megabytes << 20 => {
            Poll::Ready(Err(Failure::new("54000", format!("a message is longer than {most_megabytes} MB"))))
        }
        Poll::Pending => Poll::Pending,
        Poll::Ready(Some(message)) => Poll::Ready(message.map_err(|error| Failure::new("08P01", error.to_string()))),
        Poll::Ready(None) => Poll::Ready(Err(Failure::Gone)),
    });
    // The library panics on a message that is shorter than its fields.
    AssertUnwindSafe(next).catch_unwind().await.unwrap_or_else(|_| Err(Failure::new("08P01", "a message is malformed")))
}
