//! Progress bars. They show only when standard error is a terminal, and go when the work ends.

use std::sync::{Mutex, PoisonError};

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

/// A bar with the time left. Its message, if one is set, follows that.
pub(crate) fn bar(doing: &'static str, total: u64) -> ProgressBar {
    let style = ProgressStyle::with_template("{prefix} [{bar:30}] {percent:>3}%  {eta} left  {wide_msg}");
    let style = style.unwrap_or_else(|_| ProgressStyle::default_bar()).progress_chars("=> ");
    ProgressBar::new(total).with_style(style).with_prefix(doing).with_finish(ProgressFinish::AndClear)
}

/// Runs work that reports how much of it is done, under a bar.
pub(crate) fn with_bar<T>(doing: &'static str, work: impl FnOnce(pagelake_store::Progress<'_>) -> T) -> T {
    let bar = bar(doing, 1);
    work(&|done, total| {
        bar.set_length(total);
        bar.set_position(done);
    })
}

/// Shows a bar from the first report of indexing until the last. Most commands and queries never make one.
pub(crate) fn index_progress() -> impl Fn(u64, u64) + Send + Sync + 'static {
    let shown = Mutex::new(None);
    move |done, total| {
        let mut shown = shown.lock().unwrap_or_else(PoisonError::into_inner);
        if done < total {
            shown.get_or_insert_with(|| bar("indexing", total)).set_position(done);
        } else {
            *shown = None;
        }
    }
}
