//! GitHub's rules for the parser: a page's URL and capture time, and whether it is complete.

use std::sync::LazyLock;

use pagelake_parse::{Link, MetaKeys, Micros, Page, Site, host};

use crate::saved_address;

/// The first link of every GitHub page points here.
const SKIP_FRAGMENT: &str = "#start-of-content";

/// The meta keys that GitHub uses and the rest of the web does not.
const META_KEYS: &str = "\
    analytics-location analytics-location-query-strip browser-errors-url browser-optimizely-client-errors-url \
    browser-stats-url current-catalog-service-hash diff-view disable-turbo enabled-features expected-hostname \
    fetch-nonce github-keyboard-shortcuts hostname hovercard-subject-tag html-safe-nonce octolytics-actor-hash \
    octolytics-actor-id octolytics-actor-login octolytics-app-id \
    octolytics-dimension-repository_explore_github_marketplace_ci_cta_shown octolytics-dimension-repository_id \
    octolytics-dimension-repository_is_fork octolytics-dimension-repository_network_root_id \
    octolytics-dimension-repository_network_root_nwo octolytics-dimension-repository_nwo \
    octolytics-dimension-repository_parent_id octolytics-dimension-repository_parent_nwo \
    octolytics-dimension-repository_public octolytics-dimension-user_id octolytics-dimension-user_login \
    octolytics-event-url octolytics-host octolytics-url og:author:username react-app-name react-import-map \
    react-profiling release request-id route-action route-controller route-pattern selected-link \
    turbo-body-classes ui-target user-login visitor-hmac visitor-payload";

/// The parser's rules for `github.com`.
pub(crate) struct GitHub;

impl Site for GitHub {
    fn owns(&self, page: &Page<'_>) -> bool {
        /// These come early in a page, so even a dump that was cut before `hostname` has one.
        const EARLY_KEYS: [&str; 4] = ["route-pattern", "react-import-map", "octolytics-url", "visitor-hmac"];
        match page.url.as_deref().and_then(host) {
            Some(host) => {
                host == "github.com" || (host.ends_with(".github.com") && page.meta_value("request-id").is_some())
            }
            None => match page.meta_value("hostname") {
                Some(hostname) => hostname == "github.com",
                None => EARLY_KEYS.iter().any(|key| page.meta_value(key).is_some()),
            },
        }
    }

    fn meta_keys(&self) -> Option<&MetaKeys> {
        static KEYS: LazyLock<MetaKeys> = LazyLock::new(|| MetaKeys::new(META_KEYS));
        Some(&KEYS)
    }

    fn skip_fragment(&self) -> Option<&str> {
        Some(SKIP_FRAGMENT)
    }

    fn saved_address(&self, page: &Page<'_>, selected_links: &[usize]) -> Option<String> {
        saved_address::find(page, selected_links)
    }

    /// The last field of `request-id` is the time of the request: Unix seconds, in hex.
    fn captured_at(&self, page: &Page<'_>) -> Option<Micros> {
        /// GitHub did not exist before 2008.
        const EARLIEST: u32 = 1_199_145_600;
        let id = page.meta_value("request-id")?;
        let field = id.rsplit(':').next().filter(|field| field.len() == 8 && id.split(':').count() == 5)?;
        let seconds = u32::from_str_radix(field, 16).ok().filter(|&seconds| seconds >= EARLIEST)?;
        Some(Micros::from(seconds) * 1_000_000)
    }

    /// A page ends with the last link of GitHub's footer.
    fn reaches_end(&self, page: &Page<'_>) -> Option<bool> {
        /// The footer's links between `Terms` and the last one, `Contact`. A dump that ends on one of
        /// these was cut. Any other link there means that the footer was redesigned, and counts as its end.
        const BEFORE_LAST: [&str; 5] = ["Privacy", "Security", "Status", "Community", "Docs"];
        const MAX_FOOTER_LINKS: usize = 24;
        let tail = &page.links[page.links.len().saturating_sub(MAX_FOOTER_LINKS)..];
        let Some(start) = tail.iter().rposition(starts_footer) else {
            return Some(tail.iter().any(|link| link.url.ends_with("dotcom-footer")));
        };
        Some(!tail[start + 1..].iter().all(|link| BEFORE_LAST.contains(&&*link.text)))
    }

    /// A skip link after the footer starts another page.
    fn holds_several_pages(&self, page: &Page<'_>) -> bool {
        page.links.iter().skip_while(|link| !starts_footer(link)).any(|link| link.url.ends_with(SKIP_FRAGMENT))
    }
}

/// Whether a link is the first with text in GitHub's footer.
#[inline]
pub(crate) fn starts_footer(link: &Link<'_>) -> bool {
    link.text.starts_with("Terms") && link.url.contains("github.com/") && link.url.contains("terms")
}

#[cfg(test)]
mod tests {
    use pagelake_parse::{Code, Dump, Envelope, Limits};

    use super::*;

    const PULL: &str = "https://github.com/acme/kite/pull/7";
    const TERMS: &str = "https://docs.github.com/site-policy/github-terms/github-terms-of-service";
    /// Its last field is 1,800,000,000.
    const REQUEST_ID: &str = "A1:B2:C3:D4:6B49D200";

    fn dump(text: &str) -> Dump<'_> {
        Dump::decode(text.as_bytes(), Envelope::default()).unwrap()
    }

    /// Asserts that the text gives the same page with GitHub's rules as without, and returns its address.
    #[track_caller]
    fn assert_left_alone(text: &str) -> Option<String> {
        let dump = dump(text);
        let page = dump.parse(&Limits::default(), &[&GitHub]).unwrap();
        assert_eq!(page, dump.parse(&Limits::default(), &[]).unwrap());
        page.url.map(Into::into)
    }

    /// A page at `url` in each format, with a link to GitHub's terms and then two to its skip fragment.
    fn with_skip_links_after_terms(url: &str) -> [String; 4] {
        let skip = format!("{PULL}{SKIP_FRAGMENT}");
        [
            format!(
                "| og:type | website |\n| Skip to main | {url}{SKIP_FRAGMENT} |\n| Terms | {TERMS} |\n| Kite | {skip} |"
            ),
            format!(
                "Title: Kites\n\nOpengraph URL: {url}\n\nDomain: x\n\nLinks:\n\nSkip to main{url}#main\nTerms{TERMS}\nSkip to one{skip}\nSkip to two{skip}"
            ),
            format!("<html><link rel=canonical href={url}><a href={TERMS}>Terms</a><a href={skip}>Kite</a></html>"),
            format!(r#"{{"url": "{url}", "links": [{{"text": "Terms", "url": "{TERMS}"}}, {{"url": "{skip}"}}]}}"#),
        ]
    }

    #[test]
    fn a_skip_link_after_the_footer_is_rejected_only_on_github() {
        for text in with_skip_links_after_terms(PULL) {
            let fault = dump(&text).parse(&Limits::default(), &[&GitHub]).unwrap_err();
            assert_eq!(fault.code, Code::Malformed, "{text}");
        }
        for url in ["https://example.org/kites", "https://github.com.example.org/", "https://notgithub.com/"] {
            for text in with_skip_links_after_terms(url) {
                assert_eq!(assert_left_alone(&text).as_deref(), Some(url), "{text}");
            }
        }
    }

    #[test]
    fn plain_dumps_of_github_that_were_joined_are_rejected() {
        let one = format!("Title: Kites\n\nDomain: github.com\n\nLinks:\n\nSkip to content{PULL}{SKIP_FRAGMENT}\n");
        assert!(dump(&one).parse(&Limits::default(), &[&GitHub]).is_ok());
        let fault = dump(&one.repeat(2)).parse(&Limits::default(), &[&GitHub]).unwrap_err();
        assert!(fault.message.contains("several pages"));
    }

    #[test]
    fn a_link_to_the_skip_fragment_neither_ends_another_sites_meta_rows_nor_gives_its_address() {
        let text = format!("| og:type | website |\n| Terms | {TERMS} |\n| Kite | {PULL}{SKIP_FRAGMENT} |");
        assert_eq!(assert_left_alone(&text), None);
    }

    #[test]
    fn on_github_the_skip_link_ends_the_meta_rows_and_gives_the_address_in_any_language() {
        let text = format!("| hostname | github.com |\n| Odd | {TERMS} |\n| Zum Inhalt | {PULL}{SKIP_FRAGMENT} |");
        let dump = dump(&text);
        let page = dump.parse(&Limits::default(), &[&GitHub]).unwrap();
        assert_eq!((page.url.as_deref(), page.meta.len(), page.links.len()), (Some(PULL), 2, 1));
    }

    #[test]
    fn only_githubs_pages_get_a_time_from_the_request_id_and_an_end_from_the_footer() {
        let page_at =
            |url: &str| format!("| request-id | {REQUEST_ID} |\n| Skip to content | {url}#main |\n| Terms | {TERMS} |");
        assert_left_alone(&page_at("https://example.org/"));
        let text = page_at(PULL);
        let dump = dump(&text);
        let page = dump.parse(&Limits::default(), &[&GitHub]).unwrap();
        assert_eq!((page.captured_at, page.is_complete), (Some(1_800_000_000_000_000), Some(false)));
    }

    #[test]
    fn only_githubs_pages_get_an_address_from_the_title_or_the_selected_tab() {
        let title = "<title>Fly · Pull Request #7 · acme/kite</title>";
        for evidence in [title, "<a aria-current=page href=/acme/kite/pull/7>Conversation</a>"] {
            let page_at = |url: &str| format!("<html><meta property=og:url content={url}>{evidence}</html>");
            assert_eq!(assert_left_alone(&page_at("https://example.org/")).as_deref(), Some("https://example.org/"));
            let text = page_at("https://github.com/acme/kite");
            assert_eq!(dump(&text).parse(&Limits::default(), &[&GitHub]).unwrap().url.as_deref(), Some(PULL));
        }
    }
}
