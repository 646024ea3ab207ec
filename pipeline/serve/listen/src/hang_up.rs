//! Detects that a client has disconnected while the server is busy with its request.

use std::io;
use std::os::fd::AsFd;

use tokio::io::Interest;
use tokio::net::TcpStream;

/// A duplicate of a socket, which is polled but never read. The connection stays open until this is dropped too.
pub struct HangUp(TcpStream);

impl HangUp {
    /// Starts to watch a connection.
    pub fn watch(socket: &TcpStream) -> io::Result<Self> {
        TcpStream::from_std(socket.as_fd().try_clone_to_owned()?.into()).map(Self)
    }

    /// Returns once the client has closed its end, even if some of what it sent is still unread.
    pub async fn wait(&self) {
        while self.0.ready(Interest::READABLE).await.is_ok_and(|ready| !ready.is_read_closed()) {
            // Data has arrived for the other handle. `WouldBlock` makes tokio wait for the next event.
            let _ = self.0.try_io(Interest::READABLE, || Err::<(), _>(io::ErrorKind::WouldBlock.into()));
        }
    }
}
