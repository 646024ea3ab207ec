//! Callbacks by which unpacking asks about the state of its input.

use super::httrack::Locations;

/// Each is called only when its answer matters. The defaults suit a stream that is complete.
#[derive(Clone, Copy)]
pub(crate) struct Hooks<'a> {
    /// Whether more may be written, so that an unfinished last record is not yet an error.
    pub(crate) may_grow: &'a dyn Fn() -> bool,
    /// Whether a pipe has neither sent anything for a moment nor been closed. Reading ahead would
    /// then hold back the records that have come.
    pub(crate) is_quiet: &'a dyn Fn() -> bool,
    /// Called once the input has expanded to many megabytes. It may wait until there is memory for more.
    pub(crate) before_expanding: &'a dyn Fn(),
    /// If the input is one of HTTrack's lists: reads the archive beside it.
    pub(crate) httrack_locations: &'a dyn Fn() -> Locations,
}

impl Default for Hooks<'_> {
    fn default() -> Self {
        Self {
            may_grow: &|| false,
            is_quiet: &|| false,
            before_expanding: &|| {},
            httrack_locations: &Locations::default,
        }
    }
}
