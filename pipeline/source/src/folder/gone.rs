//! Finds the checkpoints of files that no longer exist.

use std::sync::Arc;

use super::paths::path_of;
use super::removal::is_gone;
use super::shared::Folders;
use crate::{InputState, SourceContext};

/// The rows of the files that have left the folders, and the placeholders that are no longer needed. A file that
/// `is_listed` is known to exist. A folder that is missing as a whole may be an unmounted disk, so its files stay.
pub(super) fn find(
    folders: &Folders,
    context: &dyn SourceContext,
    is_listed: impl Fn(&str) -> bool,
) -> Vec<(Arc<str>, InputState)> {
    let has_left = |name: &Arc<str>| {
        let path = path_of(name);
        let Some(folder) = folders.selection.folder_around(&path) else { return false };
        let hidden = folders.hidden();
        !hidden.contains(&path) && is_gone(&path) && folder.is_dir()
    };
    // The table is not locked during the system calls.
    let mut names: Vec<_> = context.inputs().iter().map(|(name, _)| Arc::clone(name)).collect();
    names.retain(|name| !is_listed(name) && has_left(name));
    let inputs = context.inputs();
    let rows = names.iter().filter_map(|name| Some((name, inputs.get(name)?))).chain(inputs.unused_placeholders());
    rows.map(|(name, state)| (Arc::clone(name), state.clone())).collect()
}
