//! What GitHub's pages say about their own capture: address, time and end.

use crate::{Code, Fault, Link, Micros, Page, address};

/// The first link of every GitHub page points here.
pub(crate) const SKIP_FRAGMENT: &str = "#start-of-content";

const ORIGIN: &str = "https://github.com";

/// Whether the page is GitHub's, even if it was cut before it said so outright.
pub(crate) fn is_github(page: &Page<'_>) -> bool {
    const OWN_KEYS: [&str; 4] = ["route-pattern", "react-import-map", "octolytics-url", "visitor-hmac"];
    match page.url.as_deref().and_then(address::host) {
        Some(host) => host == "github.com" || host.ends_with(".github.com") && page.meta_value("request-id").is_some(),
        None => match page.meta_value("hostname") {
            Some(hostname) => hostname == "github.com",
            None => OWN_KEYS.iter().any(|key| page.meta_value(key).is_some()),
        },
    }
}

/// The last field of `request-id` is the time of the request: Unix seconds, in hex.
pub(crate) fn request_time(page: &Page<'_>) -> Option<Micros> {
    /// GitHub did not exist before 2008.
    const EARLIEST: u32 = 1_199_145_600;
    let id = page.meta_value("request-id").filter(|_| is_github(page))?;
    let field = id.rsplit(':').next().filter(|field| field.len() == 8 && id.split(':').count() == 5)?;
    let seconds = u32::from_str_radix(field, 16).ok().filter(|&seconds| seconds >= EARLIEST)?;
    Some(Micros::from(seconds) * 1_000_000)
}

/// Whether the links reach the end of GitHub's footer. `None` for another site.
pub(crate) fn reaches_footer(page: &Page<'_>) -> Option<bool> {
    /// The footer between `Terms` and its last link, `Contact`. One that stops within these was cut; one that
    /// goes on in another way has been redesigned.
    const BEFORE_LAST: [&str; 5] = ["Privacy", "Security", "Status", "Community", "Docs"];
    const LONGEST_FOOTER: usize = 24;
    if !is_github(page) {
        return None;
    }
    let tail = &page.links[page.links.len().saturating_sub(LONGEST_FOOTER)..];
    let Some(start) = tail.iter().rposition(starts_github_footer) else {
        return Some(tail.iter().any(|link| link.url.ends_with("dotcom-footer")));
    };
    Some(!tail[start + 1..].iter().all(|link| BEFORE_LAST.contains(&&*link.text)))
}

/// Whether a link is the first with text in GitHub's footer.
#[inline]
pub fn starts_github_footer(link: &Link<'_>) -> bool {
    link.text.starts_with("Terms") && link.url.contains("github.com/") && link.url.contains("terms")
}

/// Dumps that were joined end to end would read as one page with the facts of several.
pub(crate) fn check_is_one_page(page: &Page<'_>) -> Result<(), Fault> {
    let mut past_footer = page.links.iter().skip_while(|link| !starts_github_footer(link));
    if past_footer.any(|link| link.url.ends_with(SKIP_FRAGMENT)) { Err(several_pages()) } else { Ok(()) }
}

pub(crate) fn several_pages() -> Fault {
    let message =
        "it holds several pages one after another; keep each in a file of its own, or in a tar or zip archive";
    Fault::new(Code::Malformed, message)
}

/// The address of a saved GitHub page whose meta tags give `stated`.
///
/// GitHub swaps a page's content without reloading it, which leaves the old `og:url` behind, and
/// all tabs of a pull request state the same one. The selected tab and the title are never stale.
pub(crate) fn saved_address(page: &Page<'_>, selected: &[usize], stated: Option<String>) -> Option<String> {
    let path_of = |url: &str| address::without_fragment(url.strip_prefix(ORIGIN).unwrap_or(url)).to_owned();
    let mut tabs = selected.iter().filter_map(|&at| page.links.get(at)).map(|link| path_of(&link.url));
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
