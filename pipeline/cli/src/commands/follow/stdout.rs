//! Standard output, unbuffered, and how far its reader has come.

use std::fs::{File, FileType};
use std::io::{self, Write};
use std::os::fd::AsFd;
use std::os::unix::fs::FileTypeExt;
use std::time::Duration;

use nix::poll::{PollFd, PollFlags, PollTimeout, poll};

pub(super) struct Stdout {
    file: File,
    kind: FileType,
    bytes_written: u64,
}

impl Stdout {
    pub(super) fn new() -> io::Result<Self> {
        let file = File::from(io::stdout().as_fd().try_clone_to_owned()?);
        Ok(Self { kind: file.metadata()?.file_type(), file, bytes_written: 0 })
    }

    /// Whether the reader of a pipe or a socket has gone, or the terminal has hung up.
    pub(super) fn is_closed(&self) -> bool {
        self.poll(PollFlags::empty(), Duration::ZERO).intersects(PollFlags::POLLERR | PollFlags::POLLHUP)
    }

    /// Waits until a small write would not block, and returns whether that happened in time.
    pub(super) fn wait_until_writable(&self, timeout: Duration) -> bool {
        !self.poll(PollFlags::POLLOUT, timeout).is_empty()
    }

    pub(super) fn bytes_written(&self) -> u64 {
        self.bytes_written
    }

    /// The bytes written, less those that are still in the pipe. It stays right after the reader has gone.
    pub(super) fn bytes_received(&self) -> io::Result<u64> {
        let unread = if self.kind.is_fifo() { rustix::io::ioctl_fionread(&self.file)? } else { 0 };
        Ok(self.bytes_written.saturating_sub(unread))
    }

    /// If the output is a file, makes what was written survive a power cut.
    pub(super) fn sync(&self) -> io::Result<()> {
        if self.kind.is_file() { self.file.sync_data() } else { Ok(()) }
    }

    /// The events that occurred. There are none if a signal interrupts the wait.
    fn poll(&self, events: PollFlags, timeout: Duration) -> PollFlags {
        let mut watched = [PollFd::new(self.file.as_fd(), events)];
        let polled = poll(&mut watched, PollTimeout::try_from(timeout).unwrap_or(PollTimeout::MAX));
        polled.ok().and_then(|_| watched[0].revents()).unwrap_or(PollFlags::empty())
    }
}

impl Write for Stdout {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        loop {
            match self.file.write(bytes) {
                // The parent process may have made the pipe non-blocking.
                Err(error) if error.kind() == io::ErrorKind::WouldBlock => self.wait_until_writable(Duration::MAX),
                written => return written.inspect(|&count| self.bytes_written += count as u64),
            };
        }
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
