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
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, SyncSender};
use std::time::Duration;

use pagelake_parse::Limits;

use crate::containers::{Hooks, Unpack};
use crate::folder::source_name;
use crate::{Checkpoint, Input, OpenInput, OpenOptions, ReadControl, Reader, RecordSink, Source};

/// The path that `-` stands for, and so the `source` of what comes from standard input.
const STANDARD_INPUT: &str = "/dev/stdin";

/// A pipe that has sent nothing for this long is quiet.
const QUIET: Duration = Duration::from_millis(200);
const STOPPED: &str = "the read was stopped";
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
        let name = |path: &Path| source_name(path).into_owned();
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
        let ((sender, chunks), is_stopping) = (mpsc::sync_channel(4), Arc::new(AtomicBool::new(false)));
        let (path, is_stopped) = (self.path.clone(), Arc::clone(&is_stopping));
        let pump = move || pump(&path, &sender, &is_stopped).or_else(|error| sender.send(Err(error)));
        std::thread::Builder::new().name("pipe".to_owned()).spawn(pump)?;
        let (next, has_been_quiet) = Default::default();
        Ok(OpenInput::new(PipeReader { chunks, next, has_been_quiet, is_stopping, limits: options.limits }, None))
    }
}

/// Opens and reads a pipe. Both can block indefinitely, so this has a thread of its own.
fn pump(path: &Path, chunks: &SyncSender<io::Result<Vec<u8>>>, is_stopped: &AtomicBool) -> io::Result<()> {
    let is_stdin = path == Path::new(STANDARD_INPUT);
    let mut file = if is_stdin { io::stdin().as_fd().try_clone_to_owned()?.into() } else { File::open(path)? };
    while !is_stopped.load(Ordering::Relaxed) {
        let mut chunk = vec![0; CHUNK_BYTES];
        let read = file.read(&mut chunk).inspect(|&count| chunk.truncate(count));
        let is_last = matches!(read, Ok(0));
        if chunks.send(read.map(|_| chunk)).is_err() || is_last {
            break;
        }
    }
    Ok(())
}

struct PipeReader {
    /// What [`pump`] has read. An empty chunk is the end.
    chunks: Receiver<io::Result<Vec<u8>>>,
    next: RefCell<Option<io::Result<Cursor<Vec<u8>>>>>,
    has_been_quiet: Cell<bool>,
    is_stopping: Arc<AtomicBool>,
    limits: Limits,
}

impl Reader for PipeReader {
    fn read(&mut self, control: &ReadControl<'_>, sink: &mut RecordSink<'_>) -> io::Result<Checkpoint> {
        let ReadControl { should_stop, before_expanding, .. } = *control;
        // A record that a stop cuts short is dropped, and not rejected.
        let hooks =
            Hooks { may_grow: should_stop, is_quiet: &|| self.is_quiet(), before_expanding, ..Hooks::default() };
        match (Unpack { hooks, ..Unpack::default() }).run(&mut UntilStopped(self, should_stop), &self.limits, sink) {
            Err(error) if !should_stop() => Err(error),
            _ => Ok(Checkpoint::default()),
        }
    }
}

impl PipeReader {
    /// Waits up to [`QUIET`] for something to read, and returns whether there is.
    fn wait(&self) -> bool {
        let mut next = self.next.borrow_mut();
        if next.is_none() {
            *next = match self.chunks.recv_timeout(QUIET) {
                Ok(chunk) => Some(chunk.map(Cursor::new)),
                Err(RecvTimeoutError::Timeout) => None,
                Err(RecvTimeoutError::Disconnected) => Some(Err(io::Error::other(STOPPED))),
            };
            self.has_been_quiet.set(next.is_none());
        }
        next.is_some()
    }

    fn is_quiet(&self) -> bool {
        self.has_been_quiet.get() || !self.wait()
    }
}

/// The pipe's bytes. Once the callback says to stop, they end with what has already been read, and then an error.
struct UntilStopped<'a>(&'a PipeReader, &'a dyn Fn() -> bool);

impl Read for UntilStopped<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let Self(pipe, should_stop) = *self;
        loop {
            let is_stopping = should_stop();
            pipe.is_stopping.store(is_stopping, Ordering::Relaxed);
            pipe.wait();
            match pipe.next.take() {
                Some(chunk) => {
                    let mut chunk = chunk?;
                    let count = chunk.read(buffer)?;
                    // The empty chunk is kept, so that every later read sees the end too.
                    let is_used_up = count > 0 && chunk.position() == chunk.get_ref().len() as u64;
                    pipe.next.replace((!is_used_up).then_some(Ok(chunk)));
                    return Ok(count);
                }
                None if is_stopping => return Err(io::Error::other(STOPPED)),
                None => {}
            }
        }
    }
}
