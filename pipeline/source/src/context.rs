//! What the ingester offers a source.

use std::io;
use std::ops::Deref;
use std::sync::Arc;

use pagelake_parse::PageId;

use crate::{InputState, InputTable};

/// A source's view of the lake.
pub trait SourceContext: Sync {
    /// The state of every input that the lake has read. This holds a read lock, so drop it before calling another
    /// method. It may show checkpoints that are not yet durable, so ask `safe_to_delete` before deleting anything.
    fn inputs(&self) -> Box<dyn Deref<Target = InputTable> + '_>;

    /// Whether the lake has a page.
    fn has_page(&self, page: PageId) -> bool;

    /// Those of these inputs whose pages the lake has in full, in files that are checksummed and fsynced. Only they are
    /// safe to delete. There are none if the lake is damaged, since a repair may need any input.
    ///
    /// This vouches for an input as it was read. Delete it only if it still has the returned fingerprint.
    fn safe_to_delete(&self, names: &[Arc<str>]) -> io::Result<Vec<(Arc<str>, InputState)>>;

    /// Commits the removal of these inputs' checkpoints and rejects. Their pages stay. An input whose state is no
    /// longer the given one is left alone.
    fn remove_checkpoints(&self, inputs: Vec<(Arc<str>, InputState)>) -> io::Result<()>;

    /// Reports that the source has deleted or moved a loaded input, or has failed to.
    fn report_removal(&self, name: &str, result: Result<(), &io::Error>);

    /// Reports that the source has met a file which it does not list as an input, with the reason in a few words.
    fn report_skipped(&self, name: &str, reason: &str);

    /// Whether the process is stopping.
    fn should_stop(&self) -> bool;
}
