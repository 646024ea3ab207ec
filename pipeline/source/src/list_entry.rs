//! One line of a list of inputs.

use crate::containers::Role;

/// Ten million lines of Common Crawl's take this much.
pub(crate) const LONGEST_LIST: u64 = 1 << 30;

/// One input of a list.
#[derive(Debug, PartialEq)]
pub struct ListEntry {
    /// A path or an address, with any secret that it has.
    pub input: String,
    /// How far below the folder that is read it lies: 1 if directly in it. The folders between may be a site's mirror.
    pub depth: usize,
}

/// An input, for a program that shares inputs out.
#[derive(Debug, Default, serde::Serialize)]
pub struct Description {
    /// A line for a list.
    pub input: String,
    /// Its size.
    pub bytes: Option<u64>,
    /// Changes when its content does.
    pub version: Option<String>,
    /// The [name](crate::Input::name) and the fingerprint that a checkpoint of it would have. A fingerprint of 0 matches none.
    #[serde(skip)]
    pub checkpoint: (String, i64),
}

impl ListEntry {
    /// The line that has an input read as it is at this depth, where it has this role. `None` if it is skipped unread.
    ///
    /// That is the input itself if possible, and otherwise the JSON array `[INPUT, DEPTH]`.
    pub(crate) fn line(input: &str, depth: usize, role: &Role) -> Option<String> {
        if role.as_clutter().is_some() && role.httrack_list.is_none() {
            return None;
        }
        let is_plain = (depth == 1 || role.mirror_path.is_none())
            && input.trim().trim_end_matches('/') == input
            && !input.contains(char::is_control);
        Some(if is_plain { input.to_owned() } else { serde_json::json!([input, depth]).to_string() })
    }
}
