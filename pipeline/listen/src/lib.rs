//! Accepts connections, with a bound on those that have not yet said what they want.
//!
//! Each connection costs a file descriptor, which loading needs too. So a client has ten seconds to
//! make its request or to log in, and when too many are waiting the oldest is dropped. Sockets that
//! stay silent then neither use up the descriptors nor keep a new client out.

use std::collections::VecDeque;
use std::time::Duration;

use tokio::net::{TcpListener, TcpStream};
use tokio::task::JoinHandle;

const MOST_WAITING: usize = 64;
const PATIENCE: Duration = Duration::from_secs(10);

/// Runs `greet` for each connection, for as long as the future is polled. A greeting that is to
/// lead to a long conversation spawns a task for that.
pub async fn accept<F: Future<Output = ()> + Send + 'static>(listener: TcpListener, greet: impl Fn(TcpStream) -> F) {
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
        waiting.retain(|greeting| !greeting.is_finished());
        if let Some(oldest) = (waiting.len() >= MOST_WAITING).then(|| waiting.pop_front()).flatten() {
            oldest.abort();
            // Its socket closes only once the task has ended.
            let _ = oldest.await;
        }
        waiting.push_back(tokio::spawn(tokio::time::timeout(PATIENCE, greet(socket))));
    }
}
