//! The pipe source: standard input, named pipes and devices.
//!
//! A pipe cannot be read twice, so its checkpoint is empty. What has been read from it is committed even on a stop.

use std::cell::{Cell, RefCell};
use std::fs::File;
use std::io::{self, Cursor, Read};
use std::os::fd::AsFd;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::time::Duration;

use pagelake_parse::Limits;

use crate::containers::{Hooks, Unpack, as_text};
use crate::{Checkpoint, Input, OpenInput, OpenOptions, ReadControl, Reader, RecordSink, Source};

/// The path that `-` stands for, and so the `source` of what comes from standard input.
const STANDARD_INPUT: &str = "/dev/stdin";

/// A pipe that has sent nothing for this long is quiet.
const QUIET: Duration = Duration::from_millis(200);
const CHUNK_BYTES: usize = 64 << 10;

/// The pipes that `pagelake ingest` is given.
pub struct PipeSource(Vec<PathBuf>);

impl PipeSource {
    /// Takes out of `paths` each `-`, and each path of something that is neither a file nor a folder.
    pub fn take_from(paths: &mut Vec<PathBuf>) -> Self {
        let mut pipes = Vec::new();
        paths.retain(|path| {
            let absolute = if path == Path::new("-") { Ok(STANDARD_INPUT.into()) } else { std::path::absolute(path) };
            let is_special = path.metadata().is_ok_and(|metadata| !metadata.is_file() && !metadata.is_dir());
            let pipe = absolute.ok().filter(|absolute| is_special || absolute == Path::new(STANDARD_INPUT));
            pipe.map(|pipe| pipes.push(pipe)).is_none()
        });
        pipes.sort();
        pipes.dedup();
        Self(pipes)
    }
}

impl Source for PipeSource {
    fn list(&self) -> io::Result<Vec<Arc<dyn Input>>> {
        let name = |path: &Path| as_text(path.as_os_str().as_encoded_bytes()).into_owned();
        Ok(self.0.iter().map(|path| Arc::new(PipeInput { name: name(path), path: path.clone() }) as _).collect())
    }
}

struct PipeInput {
    name: String,
    path: PathBuf,
}

impl Input for PipeInput {
    fn name(&self) -> &str {
        &self.name
    }

    fn open(&self, options: &OpenOptions<'_>) -> io::Result<OpenInput> {
        let is_stdin = self.name == STANDARD_INPUT;
        let file = if is_stdin { io::stdin().as_fd().try_clone_to_owned()?.into() } else { File::open(&self.path)? };
        Ok(OpenInput::new(PipeReader { file, limits: options.limits }, None))
    }
}

struct PipeReader {
    file: File,
    limits: Limits,
}

impl Reader for PipeReader {
    fn read(&mut self, control: &ReadControl<'_>, sink: &mut RecordSink<'_>) -> io::Result<Checkpoint> {
        let ReadControl { should_stop, before_expanding, .. } = *control;
        let pipe = InterruptiblePipe::new(self.file.try_clone()?, should_stop)?;
        // A record that a stop cuts short is dropped, and not rejected.
        let hooks = Hooks { may_grow: should_stop, is_quiet: &|| pipe.is_quiet(), before_expanding };
        match (Unpack { hooks, ..Unpack::default() }).run(&mut &pipe, &self.limits, sink) {
            Err(error) if !should_stop() => Err(error),
            _ => Ok(Checkpoint::default()),
        }
    }
}

/// Reads a pipe on a thread of its own, so that a read can time out. Once `should_stop` returns true, it gives what
/// that thread has already read, and then an error.
struct InterruptiblePipe<'a> {
    /// An empty chunk is the end.
    chunks: Receiver<io::Result<Vec<u8>>>,
    next: RefCell<Option<io::Result<Cursor<Vec<u8>>>>>,
    has_been_quiet: Cell<bool>,
    should_stop: &'a dyn Fn() -> bool,
    is_stopping: Arc<AtomicBool>,
}

impl<'a> InterruptiblePipe<'a> {
    fn new(mut file: File, should_stop: &'a dyn Fn() -> bool) -> io::Result<Self> {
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

    /// Waits up to [`QUIET`] for something to read, and returns whether there is.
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

    fn is_quiet(&self) -> bool {
        self.has_been_quiet.get() || !self.wait()
    }
}

fn stopped() -> io::Error {
    io::Error::other("the reading was stopped")
}

impl Read for &InterruptiblePipe<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        loop {
            let is_stopping = (self.should_stop)();
            self.is_stopping.store(is_stopping, Ordering::Relaxed);
            self.wait();
            match self.next.take() {
                Some(chunk) => {
                    let mut chunk = chunk?;
                    let count = chunk.read(buffer)?;
                    // The empty chunk is kept, so that every later read sees the end too.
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
