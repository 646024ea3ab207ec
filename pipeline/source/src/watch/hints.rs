//! What the system's file events mean for the inbox.

use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::Ordering;

use notify::event::{AccessKind, AccessMode, ModifyKind, RenameMode};
use notify::{Config, Event, EventKind, EventKindMask, RecommendedWatcher, Watcher};

use super::shared::{Request, Shared};
use crate::names::is_named_like_log;
use crate::role::saved_pages_around;

/// macOS allows a process few watches, and each covers all folders below it anyway. Elsewhere each
/// folder is watched alone, since a recursive watch would enter the lake and hidden folders.
pub(super) const WATCHES_WHOLE_TREE: bool = cfg!(target_os = "macos");

/// Whether a path is in a folder that a scan would not enter.
fn is_left_out(shared: &Shared, path: &Path) -> bool {
    let is_below_top = |folder: &&Path| !shared.selection.folders.iter().any(|top| top == folder);
    let mut folders = path.ancestors().skip(1).take_while(is_below_top);
    path.starts_with(&shared.lake) || folders.any(|folder| !shared.selection.admits(folder, true))
}

/// A watcher that watches nothing yet.
pub(super) fn watcher(shared: &Arc<Shared>) -> notify::Result<RecommendedWatcher> {
    // `CORE` lacks the close after a write, and `ALL` would also report our own reads.
    let config = Config::default().with_event_kinds(EventKindMask::CORE | EventKindMask::ACCESS_CLOSE);
    // The watcher's thread ends in its own time, and must not keep the lake open.
    let shared = Arc::downgrade(shared);
    let take = move |event| {
        if let Some(shared) = shared.upgrade() {
            take_hint(&shared, event);
        }
    };
    RecommendedWatcher::new(take, config)
}

fn take_hint(shared: &Shared, event: notify::Result<Event>) {
    let event = match event {
        Ok(event) if !event.need_rescan() => event,
        lost => {
            shared.counters.overflows.fetch_add(1, Ordering::Relaxed);
            tracing::warn!(
                cause = lost.err().map(|error| error.to_string()),
                "file events were lost; scanning the inbox"
            );
            return shared.request(Request::Everything);
        }
    };
    let is_finished = match event.kind {
        EventKind::Access(AccessKind::Close(AccessMode::Write)) => true,
        // Reads change nothing, and a whole rename repeats the events for its old and its new name.
        EventKind::Access(_) | EventKind::Modify(ModifyKind::Name(RenameMode::Both)) => return,
        EventKind::Modify(ModifyKind::Name(_)) => true,
        _ => false,
    };
    for path in event.paths {
        if shared.selection.folders.contains(&path) {
            shared.request(Request::Everything);
        } else if let Ok(metadata) = path.metadata()
            && shared.selection.admits(&path, metadata.is_dir())
            && !(WATCHES_WHOLE_TREE && is_left_out(shared, &path))
        {
            // A browser may finish a page's frames before the page, without which they would pass for pages.
            let may_be_frame = saved_pages_around(&path.to_string_lossy()).next().is_some();
            match (metadata.is_file(), is_finished && !may_be_frame) {
                (true, _) if shared.memory.follows(&path) => shared.update(|pending| pending.appended(path)),
                (true, false) if is_named_like_log(&path) => shared.update(|pending| pending.appended(path)),
                (true, true) => shared.update(|pending| pending.finished(path)),
                (true, false) => shared.update(|pending| pending.changed(path)),
                // A link to a folder may close a loop, which only a scan from the top can tell.
                _ if metadata.is_dir() && path.is_symlink() => shared.request(Request::Everything),
                _ if metadata.is_dir() => shared.request(Request::Folder(path)),
                _ => {}
            }
        }
    }
}
