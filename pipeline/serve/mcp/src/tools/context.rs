//! What a tool works with.

use pagelake_session::{QuerySettings, Session};

/// The lake, for one call.
pub(crate) struct CallContext<'a> {
    /// A network session that is fixed at one version.
    pub(crate) session: Session,
    pub(crate) querying: &'a QuerySettings,
}
