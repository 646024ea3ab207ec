//! The names of built-in tables and views that a user's own may have taken first.

/// Those that came after users could name tables and views. Add each new built-in name here.
const YIELDING: &[&str] = &[
    "all_comments",
    "comment_history",
    "fetches",
    "latest_pages",
    "link_checks",
    "microdata",
    "near_duplicates",
    "page_chunks",
    "page_offers",
    "page_signatures",
    "page_table_rows",
    "url_checks",
];
const PREFIX: &str = "pagelake_";

/// `pagelake_NAME`, if a user's table or view may have the built-in `name`. It always means the built-in one, so all
/// SQL in pagelake itself uses it.
pub fn reserved_name(name: &str) -> Option<String> {
    YIELDING.contains(&name).then(|| [PREFIX, name].concat())
}

/// Whether a name is some [`reserved_name`], which no user's table or view may have.
pub fn is_reserved_name(name: &str) -> bool {
    usual_name(name).is_some()
}

/// `name`, and then the other name of the built-in table or view, if it has two. The first that exists is meant.
pub fn names_to_try(name: &str) -> impl Iterator<Item = String> {
    let other = reserved_name(name).or_else(|| usual_name(name).map(str::to_owned));
    [name.to_owned()].into_iter().chain(other)
}

/// The name that a [`reserved_name`] stands for.
pub fn usual_name(reserved: &str) -> Option<&str> {
    reserved.strip_prefix(PREFIX).filter(|name| YIELDING.contains(name))
}
