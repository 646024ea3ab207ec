//! What a lake stores of a table defined by SQL.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

/// A user's query, with all that is needed to run it again and to know when that is due.
#[derive(Clone, Debug, Default, Deserialize, PartialEq, Serialize)]
pub struct SqlDefinition {
    /// The text of the user's file.
    pub query: String,
    /// The texts of the user's views that it reads, directly or through other views, by name.
    pub views: BTreeMap<String, String>,
    /// The tables that it reads, directly or through views.
    pub reads: BTreeSet<String>,
    /// A hash of the built-in views that it was planned with. Under other ones it must run again.
    pub built_in_views: String,
}
