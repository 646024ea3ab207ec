//! Reading a pipe without being stuck in it: a thread of its own does the waiting.

use std::cell::{Cell, RefCell};
use std::fs::File;
use std::io::{self, Cursor, Read};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::time::Duration;

/// A pipe that has sent nothing for this long is quiet.
const QUIET: Duration = Duration::from_millis(200);
const CHUNK_BYTES: usize = 64 << 10;

/// Once `should_stop` says so, it gives what has been taken from the pipe, and then an error.
pub(crate) struct Pipe<'a> {
    /// An empty chunk is the end.
    chunks: Receiver<io::Result<Vec<u8>>>,
    next: RefCell<Option<io::Result<Cursor<Vec<u8>>>>>,
    has_been_quiet: Cell<bool>,
    should_stop: &'a dyn Fn() -> bool,
    is_stopping: Arc<AtomicBool>,
}

impl<'a> Pipe<'a> {
    pub(crate) fn new(mut file: File, should_stop: &'a dyn Fn() -> bool) -> io::Result<Self> {
        let ((sender, chunks), is_stopping) = (mpsc::sync_channel(4), Arc::new(AtomicBool::new(false)));
        let is_stopped = Arc::clone(&is_stopping);
        std::thread::Builder::new().name("pipe".to_owned()).spawn(move || {
            while !is_stopped.load(Ordering::Relaxed) {
                let mut chunk = vec![0; CHUNK_BYTES];
                let read = file.read(&mut chunk).inspect(|&count| chunk.truncate(count));
                let is_last = matches!(read, Ok(0));
                if sender.send(read.map(|_| chunk)).is_err() || is_last {
                    return;
                }
            }
        })?;
        Ok(Self { chunks, next: None.into(), has_been_quiet: false.into(), should_stop, is_stopping })
    }

    /// Waits for a moment, unless there is something to read.
    fn wait(&self) -> bool {
        let mut next = self.next.borrow_mut();
        if next.is_none() {
            *next = match self.chunks.recv_timeout(QUIET) {
                Ok(chunk) => Some(chunk.map(Cursor::new)),
                Err(RecvTimeoutError::Timeout) => None,
                Err(RecvTimeoutError::Disconnected) => Some(Err(stopped())),
            };
            self.has_been_quiet.set(next.is_none());
        }
        next.is_some()
    }

    pub(crate) fn is_quiet(&self) -> bool {
        self.has_been_quiet.get() || !self.wait()
    }
}

fn stopped() -> io::Error {
    io::Error::other("the reading was stopped")
}

impl Read for &Pipe<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        loop {
            let is_stopping = (self.should_stop)();
            self.is_stopping.store(is_stopping, Ordering::Relaxed);
            self.wait();
            match self.next.take() {
                Some(chunk) => {
                    let mut chunk = chunk?;
                    let count = chunk.read(buffer)?;
                    // The end stays, to be read again.
                    let is_used_up = count > 0 && chunk.position() == chunk.get_ref().len() as u64;
                    self.next.replace((!is_used_up).then_some(Ok(chunk)));
                    return Ok(count);
                }
                None if is_stopping => return Err(stopped()),
                None => {}
            }
        }
    }
}
