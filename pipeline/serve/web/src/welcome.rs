//! The instructions that are shown while the lake is empty.

use std::path::absolute;

use maud::{Markup, html};

/// A path as one word of a shell command. It is made absolute, since the user's shell may be in another folder.
fn shell_word(path: &str) -> String {
    let absolute = absolute(path).ok().filter(|_| !path.contains("://"));
    let path = absolute.map_or_else(|| path.to_owned(), |path| path.display().to_string());
    // Quoting fails only on a NUL, which no path has.
    shlex::try_quote(&path).unwrap_or_default().into_owned()
}

/// `watched` are the folders and bucket prefixes that a running daemon watches.
pub(crate) fn welcome(lake: &str, watched: &[String]) -> Markup {
    let lake = shell_word(lake);
    let inbox = watched.iter().find(|name| !name.contains("://")).map(|folder| shell_word(folder));
    html! {
        section.card.welcome {
            h2 { "Get the first page in" }
            @if watched.is_empty() {
                p { "To try pagelake, load the fictional samples. Run this in a clone of its repository:" }
                pre { "pagelake ingest samples --lake " (lake) }
                p { "In place of " code { "samples" } ", name your own saved pages, web archives or text dumps. Or run the daemon, and drop files into its folder:" }
                pre { "pagelake watch inbox --lake " (lake) }
            } @else {
                p { "The daemon is watching " code { (watched.join(", ")) } ". Put a saved page, a web archive or a text dump there." }
                @if let Some(inbox) = &inbox {
                    p { "To try pagelake, copy in the fictional samples. Run this in a clone of its repository:" }
                    pre { "cp -R samples " (inbox) }
                }
            }
            @if let Some(inbox) = inbox.as_deref().or(watched.is_empty().then_some("inbox")) {
                p { "With no crawler at hand, fetch a page into that folder:" }
                pre { "pagelake explore https://example.com --save " (inbox) " --lake " (lake) }
            }
            p.muted { "New pages show up here automatically." }
        }
    }
}
