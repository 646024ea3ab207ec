//! Which of a table's columns its page shows, and in which order.

use maud::{Markup, html};
use pagelake_session::{ColumnDescription, Description};

use crate::hooks::Sites;
use crate::params::Params;

/// A table with more columns opens on the most useful ones.
const DEFAULT_COLUMNS: usize = 8;

/// How much a column tells a reader, judged by its name. The most useful comes first.
#[derive(Clone, Copy, Eq, Ord, PartialEq, PartialOrd)]
enum Role {
    Title,
    Content,
    /// A flag, or a value that another column says well enough.
    Detail,
    /// An id, a hash or a position.
    Technical,
}

fn role(name: &str, table: &Description, sites: Sites) -> Role {
    let has = |other: &str| table.columns.iter().any(|column| column.name == other);
    // A row with an entity's name links to that entity's page, so it needs neither its title first nor its URL.
    let is_of_entity = sites.iter().any(|hooks| has(hooks.entity_column));
    let words: Vec<&str> = name.split('_').collect();
    match words[..] {
        [.., "id" | "hash" | "minhash" | "sha" | "digest" | "position" | "anchor"] => Role::Technical,
        ["title"] if !is_of_entity => Role::Title,
        ["url"] if is_of_entity => Role::Detail,
        ["host"] if has("url") => Role::Detail,
        ["is" | "has", ..] | [_, "is", ..] | ["source"] => Role::Detail,
        [event, "at"] if has(&format!("{event}_on")) => Role::Detail,
        _ => Role::Content,
    }
}

/// The indexes of the columns to show: those in the `show` parameters or else the most useful, and all that are `used`
/// by a filter or the sort. Ids come last.
pub(super) fn shown(params: &Params, table: &Description, sites: Sites, used: &[&str]) -> Vec<usize> {
    let name = |at: usize| table.columns[at].name.as_str();
    let mut columns = Vec::from_iter(0..table.columns.len());
    columns.sort_by_key(|&at| role(name(at), table, sites));
    let chosen: Vec<&str> = params.pairs.iter().filter(|(key, _)| key == "show").map(|(_, it)| it.as_str()).collect();
    let is_wanted = |&(rank, at): &(usize, usize)| match chosen[..] {
        // `page_id` is the link to the row's page.
        [] => rank < DEFAULT_COLUMNS || name(at) == "page_id",
        _ => chosen.contains(&"*") || chosen.contains(&name(at)),
    };
    let ranked = columns.into_iter().enumerate();
    ranked.filter(|column| is_wanted(column) || used.contains(&name(column.1))).map(|(_, at)| at).collect()
}

/// The list of all columns, as a form that chooses the ones to show.
pub(super) fn form(
    params: &Params,
    table: &Description,
    shown: &[usize],
    describe: impl Fn(&ColumnDescription) -> Markup,
) -> Markup {
    html! {
        form {
            @for (name, value) in &params.without("show").pairs { input type="hidden" name=(name) value=(value); }
            dl.facts {
                @for (at, column) in table.columns.iter().enumerate() {
                    dt { label { input type="checkbox" name="show" value=(column.name) checked[shown.contains(&at)]; " " code { (column.name) } } }
                    dd { (describe(column)) }
                }
            }
            button { "Show these columns" }
        }
    }
}
