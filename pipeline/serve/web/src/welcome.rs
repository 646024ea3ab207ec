//! The instructions that are shown while the lake is empty.

use maud::{Markup, html};

/// `folders` are the folders that a running daemon watches.
pub(crate) fn welcome(folders: &[String]) -> Markup {
    html! {
        section.card.welcome {
            h2 { "Get the first page in" }
            @if let Some(folder) = folders.first() {
                p { "The daemon is watching " code { (folder) } ". Put a saved page, a web archive or a text dump there." }
            } @else {
                p { "Load saved pages, web archives or text dumps once:" }
                pre { "pagelake ingest PATH" }
                p { "Or run the daemon, and drop files into its folder:" }
                pre { "pagelake watch inbox" }
            }
            p { "With no crawler at hand, fetch a page into that folder:" }
            pre { "pagelake explore https://example.com --save " (folders.first().map_or("inbox", String::as_str)) }
            p.muted { "It shows up here by itself." }
        }
    }
}
