//! All that the generic pages know about the pages of one web site.

use crate::layout::MenuEntry;
use crate::result_set::ResultRow;

/// The hooks of every site, in menu order.
pub(crate) type Sites = &'static [SiteHooks];

/// How the generic pages link to a site's own pages. An *entity* is a thing that the site's captures show, such as a
/// product, and has a page of its own here.
pub(crate) struct SiteHooks {
    /// The site's entry in the menu, which comes after the overview's.
    pub(crate) menu_entry: MenuEntry,
    /// A table with `page_id` and `title`, and its alias. The Pages screen joins it to label pages without a title.
    pub(crate) title_table: (&'static str, &'static str),
    /// A query with a row for each capture of an entity: `page_id`, `title` and the columns that `entity_path` reads.
    pub(crate) entity_captures: &'static str,
    /// The path of the page of the entity that a row identifies. The row may come from any query.
    pub(crate) entity_path: fn(ResultRow<'_>) -> Option<String>,
    /// In a grid, the cells of this column link to `entity_path`.
    pub(crate) entity_column: &'static str,
    /// The text of the link from a capture's page to `entity_path`.
    pub(crate) entity_link_text: &'static str,
}
