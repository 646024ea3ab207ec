//! The address of a GitHub page that a browser saved.
//!
//! GitHub navigates without reloading, which leaves a stale `og:url`, and a list or a tab states its parent's URL. The
//! selected tab and the title are always current.

use pagelake_parse::{Page, UrlFrom, without_fragment};
use percent_encoding::percent_decode_str;

use crate::title::{PageTitle, without_site};
use crate::urls::{github_path, split_number, split_repo};

const ORIGIN: &str = "https://github.com";

/// The address of a page whose `url` is still the one that its tags state.
pub(crate) fn find(page: &Page<'_>, selected_links: &[usize]) -> Option<String> {
    let stated = page.url.as_deref().or(page.meta_value("og:url"));
    let stated_path = stated.and_then(path_of);
    if page.url.is_some() && stated_path.is_none() {
        // It is on another of GitHub's hosts.
        return stated.map(str::to_owned);
    }
    let path = own_path(page, stated_path, selected_links)?;
    let unchanged = page.url.as_deref().filter(|_| stated_path == Some(&path));
    Some(unchanged.map_or_else(|| format!("{ORIGIN}/{path}"), str::to_owned))
}

/// What follows the host and its slash, in an address that may be relative.
fn path_of(url: &str) -> Option<&str> {
    github_path(url).or(url.strip_prefix('/').filter(|path| !path.starts_with('/'))).map(without_fragment)
}

fn own_path(page: &Page<'_>, stated: Option<&str>, selected_links: &[usize]) -> Option<String> {
    let tabs = || selected_links.iter().filter_map(|&at| page.links.get(at)).filter_map(|tab| path_of(&tab.url));
    if let Some(path) = tabs().find(|path| is_under_number(path, "pull/")) {
        return Some(path.to_owned());
    }
    let Some(title) = page.title.as_deref() else { return stated.map(str::to_owned) };
    if let Some(titled) = PageTitle::read(title) {
        let path = &titled.path();
        return Some(stated.filter(|&stated| stated == path || is_below(stated, path)).unwrap_or(path).to_owned());
    }
    let Some(stated) = stated else { return requested_paths(page).next() };
    if is_under_number(stated, "pull/") || is_under_number(stated, "issues/") {
        // The title names no pull request or issue, so the stated URL is stale unless the page links to its tabs or its
        // posts.
        let (commits_tab, post) = (format!("{stated}/commits"), format!("{stated}#issue-"));
        let is_shown = page.links.iter().any(|link| link.url.ends_with(&commits_tab) || link.url.contains(&post));
        return is_shown.then(|| stated.to_owned());
    }
    let is_titled_as_part = split_repo(stated).is_some_and(|(repo, rest)| {
        rest.is_empty()
            && without_site(title).rsplit_once(" · ").is_some_and(|(_, last)| last.eq_ignore_ascii_case(repo))
    });
    if page.url_from == Some(UrlFrom::Canonical) && !is_titled_as_part {
        return Some(stated.to_owned());
    }
    let tab = tabs().find(|path| is_below(path, stated));
    let fits = |path: &String| is_below(path, stated) && tab.is_none_or(|tab| path == tab || is_below(path, tab));
    let is_part = is_titled_as_part || tab.is_some();
    // A tab alone does not tell which page of its list this is.
    requested_paths(page).find(fits).or_else(|| (!is_part).then(|| stated.to_owned()))
}

/// The address that was asked for, as the page passes it on to the phone app and to the form for signing in.
fn requested_paths(page: &Page<'_>) -> impl Iterator<Item = String> {
    let for_app = page.meta_value("apple-itunes-app").and_then(|value| Some(value.split_once("app-argument=")?.1));
    let sign_in = page.links.iter().find(|link| link.text == "Sign in");
    let to_return = sign_in.and_then(|link| link.url.split_once("/login?return_to=")?.1.split('&').next());
    let urls =
        to_return.map(|url| percent_decode_str(url).decode_utf8_lossy()).into_iter().chain(for_app.map(Into::into));
    urls.filter_map(|url| path_of(&url).filter(|path| !path.starts_with("_view_fragments/")).map(str::to_owned))
}

fn is_below(path: &str, parent: &str) -> bool {
    path.strip_prefix(parent).is_some_and(|rest| rest.starts_with(['/', '?']) && rest.len() > 1)
}

/// Whether a path is that of a pull request or an issue, by its `section`, or of one of its tabs.
fn is_under_number(path: &str, section: &str) -> bool {
    split_repo(path).and_then(|(_, rest)| split_number(rest.strip_prefix(section)?)).is_some()
}
