//! An object as an [`Input`].
//!
//! A small object is downloaded whole in the background, from when it is requested. For a large one that first request
//! only learns the size, unless a listing has shown it. The thread that streams it then sends another.

use std::io;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use bytes::Bytes;
use tokio::sync::OwnedSemaphorePermit;
use tokio::time::{Instant, timeout_at};

use super::address::Address;
use super::download::{Download, look_up};
use super::error::{FailureKind, Result};
use super::loaded::{Loaded, conditions};
use super::reader::ObjectReader;
use super::selection::role_of;
use super::shared::Shared;
use super::stream::Content;
use super::version::Version;
use super::wait::{Task, wait};
use crate::containers::Role;
use crate::{Description, Input, InputState, ListEntry, OpenInput, OpenOptions, STREAM_BYTES};

/// A daemon's worker waits for a small object until this long after its request, and then turns to other inputs.
const PATIENCE: Duration = Duration::from_millis(500);
/// How often a small object that is replaced during its download is asked for again.
const MOST_REREADS: usize = 3;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Origin {
    /// It is an argument, and so is read whatever its name.
    Named,
    /// It is under a prefix or in a list. The depth is as in [`ListEntry::depth`].
    Found { depth: usize },
}

pub(super) struct Object {
    pub(super) address: Address,
    origin: Origin,
    /// What a listing has shown.
    listed: Option<Version>,
    shared: Arc<Shared>,
    request: Mutex<Option<Box<Request>>>,
}

enum Request {
    Sent { task: Task<Answer>, at: Instant, _permit: Option<OwnedSemaphorePermit> },
    Answered(Result<Answer>),
}

enum Answer {
    Unchanged,
    Small(Version, Bytes),
    Large(Version),
}

async fn ask(address: Address, loaded: Option<Loaded>) -> Result<Answer> {
    let (etag, mut rereads) = (loaded.as_ref().and_then(|loaded| loaded.etag.as_deref()), 0);
    loop {
        let Some(mut download) = Download::start_unless(&address, etag).await? else { return Ok(Answer::Unchanged) };
        if loaded.as_ref().is_some_and(|loaded| loaded.fingerprint == download.version.fingerprint) {
            return Ok(Answer::Unchanged);
        }
        match download.whole(STREAM_BYTES).await {
            Ok(Some(bytes)) => {
                return Ok(Answer::Small(Version { size: Some(bytes.len() as u64), ..download.version }, bytes));
            }
            Ok(None) => return Ok(Answer::Large(download.version)),
            Err(failure) if failure.kind == FailureKind::Replaced && rereads < MOST_REREADS => rereads += 1,
            Err(failure) => return Err(failure),
        }
    }
}

impl Object {
    pub(super) fn new(address: Address, origin: Origin, listed: Option<Version>, shared: &Arc<Shared>) -> Arc<Self> {
        Self { address, origin, listed, shared: Arc::clone(shared), request: Mutex::default() }.into()
    }

    pub(super) fn listed(&self) -> Option<&Version> {
        self.listed.as_ref()
    }

    fn pending(&self) -> MutexGuard<'_, Option<Box<Request>>> {
        self.request.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn depth(&self) -> usize {
        if let Origin::Found { depth } = self.origin { depth } else { 1 }
    }

    /// Neither the bucket's name nor the server's counts as a folder: `data.example.org/a.txt` is no mirror's file.
    fn role(&self) -> Role {
        let path = self.address.path();
        role_of(path.rmatch_indices('/').nth(self.depth()).map_or(&path, |(at, _)| &path[at + 1..]))
    }

    fn conditions(&self) -> i64 {
        conditions(&self.address.service.settings.limits, self.origin == Origin::Named)
    }

    /// The version that need not be read again.
    fn loaded(&self, state: &InputState) -> Option<Loaded> {
        Loaded::of(state).filter(|_| !self.address.is_ambiguous()).filter(|it| {
            it.fingerprint != 0 && (state.checkpoint.fingerprint != 0 || it.conditions == self.conditions())
        })
    }

    fn listed_as_large(&self) -> Option<&Version> {
        self.listed().filter(|listed| listed.size > Some(STREAM_BYTES))
    }

    /// Sends the request, unless one is pending.
    fn send(&self, loaded: Option<Loaded>, permit: Option<OwnedSemaphorePermit>) {
        self.pending().get_or_insert_with(|| {
            let task = Task::spawn(ask(self.address.clone(), loaded));
            task.map_or_else(
                |failure| Request::Answered(Err(failure)),
                |task| Request::Sent { task, at: Instant::now(), _permit: permit },
            )
            .into()
        });
    }

    /// Whether the answer comes within [`PATIENCE`]. If not, the request goes on in the background.
    fn is_answered_soon(&self) -> bool {
        self.send(None, None);
        let mut pending = self.pending();
        let Some(Request::Sent { task, at, .. }) = pending.as_deref_mut() else { return true };
        let answer =
            wait(async { timeout_at(*at + PATIENCE, task.join()).await.ok().transpose() }, &|| false).transpose();
        answer.map(|answer| *pending = Some(Request::Answered(answer).into())).is_some()
    }

    /// Takes the answer to the request, if one was sent.
    fn take_answer(&self, should_stop: &dyn Fn() -> bool) -> Option<Result<Answer>> {
        let request = self.pending().take()?;
        Some(match *request {
            Request::Sent { mut task, .. } => wait(task.join(), should_stop),
            Request::Answered(answer) => answer,
        })
    }

    fn content(&self, options: &OpenOptions<'_>) -> Result<(Version, Content)> {
        if options.may_block {
            let download = wait(Download::start(&self.address), options.should_stop)?;
            return Ok((download.version.clone(), Content::Started(download.into())));
        }
        let mut answer = self.take_answer(options.should_stop).transpose()?;
        loop {
            answer = Some(match (answer, self.listed_as_large()) {
                (Some(Answer::Small(version, bytes)), _) => return Ok((version, Content::Whole(bytes))),
                (Some(Answer::Large(version)), _) => return Ok((version, Content::NotStarted)),
                (_, Some(listed)) => Answer::Large(listed.clone()),
                _ => wait(ask(self.address.clone(), None), options.should_stop)?,
            });
        }
    }

    /// `None` if no load would read it. One that is missing or unreadable has no size and no version.
    pub(super) async fn describe(&self) -> Result<Option<Description>> {
        let Some(input) = ListEntry::line(self.address.text(), self.depth(), &self.role()) else { return Ok(None) };
        let version = match self.listed.clone() {
            Some(listed) => listed,
            None => match look_up(&self.address).await {
                Err(failure) if failure.is_of_object() => Version::default(),
                version => version?,
            },
        };
        let checkpoint = (self.name().to_owned(), if self.address.is_ambiguous() { 0 } else { version.fingerprint });
        Ok(Some(Description { input, bytes: version.size, version: version.token(), checkpoint }))
    }
}

impl Input for Object {
    fn name(&self) -> &str {
        &self.address.name
    }

    fn is_unchanged(&self, previous: &InputState) -> bool {
        match self.listed().map(|listed| listed.fingerprint) {
            Some(0) => false,
            Some(listed) if previous.checkpoint.fingerprint != 0 => previous.checkpoint.is_current(listed),
            Some(listed) => self.loaded(previous).is_some_and(|loaded| loaded.fingerprint == listed),
            None => matches!(self.pending().as_deref(), Some(Request::Answered(Ok(Answer::Unchanged)))),
        }
    }

    fn is_worth_retrying(&self, previous: &InputState) -> bool {
        Loaded::of(previous).is_none_or(|loaded| loaded.conditions != self.conditions())
    }

    fn request(&self, loaded: &dyn Fn() -> Option<InputState>) -> bool {
        let state = loaded();
        let (loaded, permit) = if self.listed.is_none() {
            (state.and_then(|state| self.loaded(&state)), None)
        } else if self.listed_as_large().is_some() || state.is_some_and(|state| self.is_unchanged(&state)) {
            return false;
        } else {
            let Ok(permit) = Arc::clone(&self.shared.waiting).try_acquire_owned() else { return false };
            (None, Some(permit))
        };
        self.send(loaded, permit);
        true
    }

    fn wait_for_answer(&self, should_stop: &dyn Fn() -> bool) {
        if self.listed.is_none() {
            let answer = self.take_answer(should_stop);
            *self.pending() = answer.map(|answer| Request::Answered(answer).into());
        }
    }

    fn open(&self, options: &OpenOptions<'_>) -> io::Result<OpenInput> {
        if self.shared.is_watched && !options.may_block && self.listed_as_large().is_none() && !self.is_answered_soon()
        {
            return Err(io::ErrorKind::WouldBlock.into());
        }
        let (mut version, content) = self.content(options).map_err(|failure| match failure.kind {
            FailureKind::Missing if self.listed.is_some() => io::ErrorKind::NotFound.into(),
            _ => io::Error::from(failure),
        })?;
        // The next listing must show the stored fingerprint, even if it describes objects otherwise than a GET does.
        if let Some(listed) = self.listed()
            && (listed.etag.is_none() || version.etag.is_none() || listed.token() == version.token())
        {
            version.fingerprint = listed.fingerprint;
        }
        let reader = ObjectReader {
            address: self.address.clone(),
            version,
            content: Some(content),
            role: self.role(),
            is_named: self.origin == Origin::Named,
            conditions: self.conditions(),
            limits: options.limits,
            shared: Arc::clone(&self.shared),
            is_container: false,
        };
        reader.open(options)
    }
}
