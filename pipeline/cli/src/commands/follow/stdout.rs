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
        // macOS reports nothing, not even a hang-up, unless it is asked for some event.
        self.poll(PollFlags::POLLOUT, Duration::ZERO).intersects(PollFlags::POLLERR | PollFlags::POLLHUP)
    }

    /// Waits until a small write would not block, and returns whether that happened in time.
    pub(super) fn wait_until_writable(&self, timeout: Duration) -> bool {
        !self.poll(PollFlags::POLLOUT, timeout).is_empty()
    }

    pub(super) fn bytes_written(&self) -> u64 {
        self.bytes_written
    }

    /// How many of the bytes written are known to have left the pipe.
    pub(super) fn bytes_received(&self) -> io::Result<u64> {
        let unread = if self.kind.is_fifo() { self.bytes_in_pipe()? } else { 0 };
        Ok(self.bytes_written.saturating_sub(unread))
    }

    fn bytes_in_pipe(&self) -> io::Result<u64> {
        if cfg!(target_os = "linux") {
            // This stays right after the reader has gone.
            return Ok(rustix::io::ioctl_fionread(&self.file)?);
        }
        // macOS tells a writer only through the pipe's size, which is 0 once the reader has gone. Taking all as unread
        // then may repeat the latest rows, and loses none.
        let size = self.file.metadata()?.len();
        Ok(if self.is_closed() { self.bytes_written } else { size })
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
