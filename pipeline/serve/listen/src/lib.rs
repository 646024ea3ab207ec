//! Accepts connections, and limits how many may be waiting to log in or to send a request.
//!
//! Every server calls [`accept`] with its own handshake. Each connection costs a file descriptor, which loading needs
//! too. So a handshake has a timeout of ten seconds, and when 64 are pending the oldest is dropped. Idle sockets then
//! neither use up the descriptors nor keep a new client out.
//!
//! After the handshake, [`HangUp`] tells a server that its client has disconnected, so that it can cancel the query.

mod hang_up;

use std::collections::VecDeque;
use std::time::Duration;

use tokio::net::{TcpListener, TcpStream};
use tokio::task::JoinHandle;

pub use hang_up::HangUp;

const MAX_WAITING: usize = 64;
const HANDSHAKE_TIMEOUT: Duration = Duration::from_secs(10);

/// Runs `handshake` for each connection, for as long as the future is polled. A handshake is
/// cancelled after ten seconds, so it must spawn a task for any work that takes longer.
pub async fn accept<F: Future<Output = ()> + Send + 'static>(
    listener: TcpListener,
    handshake: impl Fn(TcpStream) -> F,
) {
    let mut waiting: VecDeque<JoinHandle<_>> = VecDeque::new();
    loop {
        let socket = match listener.accept().await {
            Ok((socket, _)) => socket,
            Err(error) => {
                tracing::warn!(%error, "cannot accept a connection");
                tokio::time::sleep(Duration::from_secs(1)).await;
                continue;
            }
        };
        waiting.retain(|task| !task.is_finished());
        if waiting.len() >= MAX_WAITING {
            let oldest = waiting.pop_front().expect("the queue is full");
            oldest.abort();
            // Its socket closes only once the task has ended.
            let _ = oldest.await;
        }
        waiting.push_back(tokio::spawn(tokio::time::timeout(HANDSHAKE_TIMEOUT, handshake(socket))));
    }
}
