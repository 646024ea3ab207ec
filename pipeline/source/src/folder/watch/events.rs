//! Turns the system's file events into queued files and requests for scans.

use std::sync::atomic::Ordering;
use std::sync::mpsc;
use std::thread::Scope;

use notify::event::{AccessKind, AccessMode, ModifyKind, RenameMode};
use notify::{Config, Event, EventKind, EventKindMask, RecommendedWatcher, Watcher};

use super::state::{ScanRequest, Watching};
use crate::containers::saved_pages_around;
use crate::folder::paths::is_named_like_log;
use crate::folder::scan::reason_to_skip;

/// Past this many unhandled events, the kernel's queue fills, and its overflow causes a scan.
const QUEUED_EVENTS: usize = 1024;

/// Returns a watcher that watches nothing yet, and starts a thread that handles its events until it is dropped or the
/// daemon stops.
pub(super) fn start<'s>(scope: &'s Scope<'s, '_>, watching: &'s Watching<'_>) -> notify::Result<RecommendedWatcher> {
    // `CORE` lacks the close after a write, and `ALL` would also report our own reads.
    let config = Config::default().with_event_kinds(EventKindMask::CORE | EventKindMask::ACCESS_CLOSE);
    let (sender, events) = mpsc::sync_channel(QUEUED_EVENTS);
    let events = events.into_iter().take_while(|_| !watching.context.should_stop());
    scope.spawn(move || events.for_each(|event| handle(watching, event)));
    RecommendedWatcher::new(move |event| drop(sender.send(event)), config)
}

fn handle(watching: &Watching<'_>, event: notify::Result<Event>) {
    let (selection, queue) = (&watching.watch.folders.selection, &watching.watch.queue);
    let request = |scan| drop(watching.watch.scans.send(scan));
    let event = match event {
        Ok(event) if !event.need_rescan() => event,
        lost => {
            watching.counters.overflows.fetch_add(1, Ordering::Relaxed);
            tracing::warn!(
                cause = lost.err().map(|error| error.to_string()),
                "file events were lost; scanning the inbox"
            );
            return request(ScanRequest::Everything);
        }
    };
    let is_finished = match event.kind {
        EventKind::Access(AccessKind::Close(AccessMode::Write)) => true,
        // Reads change nothing, and the event for both names of a rename repeats those for each.
        EventKind::Access(_) | EventKind::Modify(ModifyKind::Name(RenameMode::Both)) => return,
        EventKind::Modify(ModifyKind::Name(_)) => true,
        _ => false,
    };
    let is_new = is_finished || event.kind.is_create();
    for path in event.paths {
        if selection.folders.contains(&path) {
            request(ScanRequest::Everything);
        } else if let Ok(metadata) = path.metadata()
            && reason_to_skip(&path, Some(metadata.file_type()), selection).is_none()
        {
            // A browser may finish a page's frames before the page. Until that exists, they would be loaded as pages.
            let may_be_frame = saved_pages_around(&path.to_string_lossy()).next().is_some();
            match (metadata.is_file(), is_finished && !may_be_frame) {
                (true, _) if watching.can_resume(&path) => queue.push_appended(watching.input(path)),
                (true, false) if is_named_like_log(&path) => queue.push_appended(watching.input(path)),
                (true, true) => queue.push_finished(watching.input(path)),
                (true, false) => queue.push_changed(watching.input(path)),
                // A symlink to a folder may close a loop, which only a scan from the top can detect.
                _ if path.is_symlink() => request(ScanRequest::Everything),
                _ => request(ScanRequest::Folder(path)),
            }
        } else if is_new && path.symlink_metadata().is_ok() {
            request(ScanRequest::Skipped(path));
        }
    }
}
