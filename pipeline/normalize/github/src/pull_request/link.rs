//! What each link of the page points to.

use pagelake_parse::{Format, Link, Page, Region, Surroundings};

use super::identity::PullIdentity;
use crate::person::Person;
use crate::site::starts_footer;
use crate::urls::{full_sha, github_path, is_hex, name_len, split_number, split_repo};

/// What a link points to.
#[derive(Clone, Copy, Debug)]
pub(super) enum Target<'a> {
    /// A person, linked without text.
    Avatar(Person<'a>),
    /// A person, linked under their own name. An `@mention` is [`Other`](Self::Other).
    Name(Person<'a>),
    Team {
        org: &'a str,
        slug: &'a str,
    },
    /// A place in this page.
    Anchor(&'a str),
    /// `Please reload this page`: GitHub's placeholder for content that loads later.
    Placeholder,
    CommitsTab,
    /// A commit of this pull request.
    OwnCommit(&'a str),
    /// The changes as a reviewer saw them.
    ReviewedChanges,
    /// One file of the changes.
    File,
    /// A commit of any repository.
    Commit(&'a str),
    Comparison(&'a str),
    Repo(&'a str),
    /// A branch, percent-encoded.
    Tree {
        repo: &'a str,
        branch: &'a str,
    },
    Label,
    Milestone(i32),
    /// Another issue or pull request.
    Issue {
        repo: &'a str,
        number: i32,
    },
    /// Part of the form for a new comment, or of what visitors see in its place.
    CommentForm,
    /// What visitors see in place of a hidden comment.
    SignIn,
    /// `github.com` itself.
    Home,
    /// The first link with text in the footer.
    Terms,
    Other,
}

/// A link, with what it points to. Its index is its `links.position`.
pub(super) struct ClassifiedLink<'a> {
    pub(super) text: &'a str,
    pub(super) target: Target<'a>,
    pub(super) surroundings: Option<&'a Surroundings>,
}

impl<'a> ClassifiedLink<'a> {
    pub(super) fn is_in(&self, region: Region) -> bool {
        self.surroundings.is_some_and(|surroundings| surroundings.region == region)
    }

    pub(super) fn text_before(&self) -> &'a str {
        self.surroundings.map_or("", |surroundings| &surroundings.text_before)
    }

    pub(super) fn text_after(&self) -> &'a str {
        self.surroundings.map_or("", |surroundings| &surroundings.text_after)
    }

    /// Whether the link is a placeholder or hidden. Such a link may or may not stand between two that
    /// belong together, so rules about neighbours skip it.
    pub(super) fn is_optional(&self) -> bool {
        matches!(self.target, Target::Placeholder) || self.is_in(Region::Hidden)
    }
}

pub(super) fn classify<'a>(page: &'a Page<'a>, identity: &PullIdentity<'a>) -> Vec<ClassifiedLink<'a>> {
    // The last line of a plain dump that was cut may hold half a URL: `/pull/99` for `/pull/998`.
    let is_last_cut = page.format == Format::Plain && page.is_complete == Some(false);
    let links = &page.links[..page.links.len().saturating_sub(usize::from(is_last_cut))];
    let classified = |link: &'a Link<'a>| {
        let surroundings = link.surroundings.as_deref();
        let target = match (target(link, identity), surroundings.map(|surroundings| surroundings.region)) {
            // What users write can name other issues, but is no part of the page's structure.
            (issue @ Target::Issue { .. }, Some(Region::Comment)) => issue,
            (_, Some(Region::Comment)) => Target::Other,
            (target, _) => target,
        };
        ClassifiedLink { text: &link.text, target, surroundings }
    };
    links.iter().map(classified).collect()
}

fn target<'a>(link: &'a Link<'a>, identity: &PullIdentity<'a>) -> Target<'a> {
    let text = &*link.text;
    if text == "Please reload this page" {
        return Target::Placeholder;
    }
    if starts_footer(link) {
        return Target::Terms;
    }
    let Some(path) = github_path(&link.url) else {
        return if link.url.ends_with("github.co/hiddenchars") { Target::CommentForm } else { Target::Other };
    };
    let in_this_repo = path.strip_prefix(identity.repo).and_then(|rest| Some((identity.repo, rest.strip_prefix('/')?)));
    match in_this_repo.or_else(|| split_repo(path)) {
        Some((repo, rest)) => in_repo(repo, rest, link, identity),
        None if path.is_empty() => Target::Home,
        None if path.starts_with("join?source=comment") => Target::CommentForm,
        None if path.starts_with("login?") && text == "Sign in to comment" => Target::CommentForm,
        None if path.starts_with("login?") => Target::SignIn,
        None => {
            let account = Person::from_login(path);
            if name_len(account.login) == account.login.len() { person(account, text) } else { Target::Other }
        }
    }
}

fn person<'a>(person: Person<'a>, text: &str) -> Target<'a> {
    if text.is_empty() {
        Target::Avatar(person)
    } else if person.login.eq_ignore_ascii_case(text) || (person.is_bot && !text.starts_with('@')) {
        Target::Name(person)
    } else {
        Target::Other
    }
}

fn in_repo<'a>(repo: &'a str, rest: &'a str, link: &'a Link<'a>, identity: &PullIdentity<'a>) -> Target<'a> {
    let text = &*link.text;
    if let Some(slug) = repo.strip_prefix("apps/").filter(|_| rest.is_empty()) {
        return person(Person { login: slug, is_bot: true }, text);
    }
    if let Some(slug) = repo.strip_prefix("marketplace/").filter(|_| text.is_empty()) {
        return Target::Avatar(Person { login: slug, is_bot: true });
    }
    if let Some(org) = repo.strip_prefix("orgs/") {
        let slug = rest.strip_prefix("teams/").filter(|slug| name_len(slug) == slug.len() && !text.starts_with('@'));
        return slug.map_or(Target::Other, |slug| Target::Team { org, slug });
    }
    let (section, tail) = rest.split_at(name_len(rest));
    let found = match (section, tail.strip_prefix('/')) {
        ("", None) => Some(Target::Repo(repo)),
        // `{{ revealButtonHref }}`, in a template that comes just before the form.
        ("pull", Some(tail)) if tail.starts_with(['{', '%']) => Some(Target::CommentForm),
        ("pull" | "issues", Some(tail)) => split_number(tail).map(|(number, tail)| {
            if identity.is(repo, number) { in_this_pull(tail) } else { Target::Issue { repo, number } }
        }),
        ("issues" | "pulls", None) => (tail.contains("label%3A") || tail.contains("label:")).then_some(Target::Label),
        ("labels", Some(_)) => Some(Target::Label),
        ("milestone", Some(tail)) => split_number(tail).map(|(number, _)| Target::Milestone(number)),
        ("commit", Some(tail)) => full_sha(tail).map(Target::Commit),
        ("compare", Some(range)) => Some(Target::Comparison(range)),
        ("tree", Some(branch)) => Some(Target::Tree { repo, branch }),
        _ => None,
    };
    found.unwrap_or(Target::Other)
}

/// The target of a link to this pull request, from what follows its number.
fn in_this_pull(tail: &str) -> Target<'_> {
    let (path, fragment) = match memchr::memchr(b'#', tail.as_bytes()) {
        Some(at) => (&tail[..at], Some(&tail[at + 1..])),
        None => (tail, None),
    };
    let is_changes = path.starts_with("/files") || path.starts_with("/changes");
    match (path, fragment) {
        (_, Some(fragment)) if matches!(path, "" | "/") || path.starts_with('?') => Target::Anchor(fragment),
        (_, Some(fragment)) if is_changes && fragment.strip_prefix("diff-").is_some_and(is_hex) => Target::File,
        ("/commits", None) => Target::CommitsTab,
        (".patch" | ".diff", None) => Target::CommentForm,
        (_, None) if is_changes => Target::ReviewedChanges,
        (_, None) => path.strip_prefix("/commits/").and_then(full_sha).map_or(Target::Other, Target::OwnCommit),
        _ => Target::Other,
    }
}
