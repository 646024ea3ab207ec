//! The address of a GitHub page that a browser saved.

use pagelake_parse::{Page, without_fragment};

const ORIGIN: &str = "https://github.com";

/// The address of a page whose `url` is still the one that its tags state.
///
/// GitHub swaps a page's content without reloading it, which leaves the old `og:url` behind, and
/// all tabs of a pull request state the same one. The selected tab and the title are never stale.
pub(crate) fn find(page: &Page<'_>, selected_links: &[usize]) -> Option<String> {
    let stated = page.url.as_deref().map(str::to_owned);
    let path_of = |url: &str| without_fragment(url.strip_prefix(ORIGIN).unwrap_or(url)).to_owned();
    let mut tabs = selected_links.iter().filter_map(|&at| page.links.get(at)).map(|link| path_of(&link.url));
    if let Some(path) = tabs.find(|path| is_pull_request(path)) {
        return Some(format!("{ORIGIN}{path}"));
    }
    let Some(title) = page.title.as_deref() else {
        return stated;
    };
    let titled = title.trim_end_matches(" · GitHub").rsplit_once(" · Pull Request #").and_then(|(_, rest)| {
        let (number, repo) = rest.split_once(" · ")?;
        Some(format!("/{repo}/pull/{number}")).filter(|path| is_pull_request(path))
    });
    let stated_path = stated.as_deref().map(path_of).unwrap_or_default();
    match titled {
        Some(path) if stated_path == path || stated_path.starts_with(&format!("{path}/")) => stated,
        Some(path) => Some(format!("{ORIGIN}{path}")),
        // The title names no pull request, so the address is stale unless the page has that one's tabs.
        None if is_pull_request(&stated_path) => {
            let commits_tab = format!("{stated_path}/commits");
            stated.filter(|_| page.links.iter().any(|link| link.url.ends_with(&commits_tab)))
        }
        None => stated,
    }
}

fn is_pull_request(path: &str) -> bool {
    let mut parts = path.split('/');
    parts.next() == Some("")
        && parts.nth(2) == Some("pull")
        && parts.next().is_some_and(|number| number.parse::<u32>().is_ok())
}
