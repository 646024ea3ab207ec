//! What a link refers to: a person, label, milestone, issue or commit.

use crate::element_index::Element;
use crate::person::Person;
use crate::urls::{full_sha, github_path, name_len, split_number, split_repo};

#[derive(Clone, Copy)]
pub(crate) enum Referent<'a> {
    Person(Person<'a>),
    Label(&'a str),
    Milestone(&'a str),
    /// An issue or a pull request.
    Issue {
        repo: &'a str,
        number: i32,
    },
    Commit(&'a str),
}

/// What follows `https://github.com/` in an address as a page writes it, also in the Wayback Machine.
fn path_of(href: &str) -> Option<&str> {
    let is_archived = href.starts_with("/web/") || href.contains("//web.archive.org/web/");
    match href.find("/https://github.com/").filter(|_| is_archived) {
        Some(at) => github_path(&href[at + 1..]),
        None => github_path(href).or_else(|| href.strip_prefix('/')),
    }
}

impl<'a> Referent<'a> {
    /// A link without text, such as an avatar, names nothing.
    pub(crate) fn by_link(link: Element<'a>) -> Option<Self> {
        // An unclosed link contains the rest of the page.
        const MAX_TEXT_LEN: usize = 2000;
        let text = Some(link.text()).filter(|text| (1..=MAX_TEXT_LEN).contains(&text.len()))?;
        let path = path_of(link.href()?)?;
        let Some((_, rest)) = split_repo(path).filter(|(repo, _)| !repo.starts_with("apps/")) else {
            return Self::by_path(path);
        };
        let filters_by = |key: &str| rest.contains(&format!("{key}%3A")) || rest.contains(&format!("{key}:"));
        match rest.split(['/', '?']).next()? {
            "labels" => Some(Self::Label(text)),
            "issues" | "pulls" if filters_by("label") => Some(Self::Label(text)),
            "issues" | "pulls" if filters_by("assignee") => Some(Self::Person(Person::from_login(text))),
            "milestone" | "milestones" => Some(Self::Milestone(title_in(link))),
            _ => Self::by_path(path),
        }
    }

    pub(crate) fn by_address(url: &'a str) -> Option<Self> {
        Self::by_path(path_of(url)?)
    }

    fn by_path(path: &'a str) -> Option<Self> {
        let Some((repo, rest)) = split_repo(path) else {
            let person = Person::from_login(path);
            return (!path.is_empty() && name_len(person.login) == person.login.len()).then_some(Self::Person(person));
        };
        if let Some(login) = repo.strip_prefix("apps/") {
            return Some(Self::Person(Person { login, is_bot: true }));
        }
        match rest.split_once('/')? {
            ("issues" | "pull", tail) => split_number(tail).map(|(number, _)| Self::Issue { repo, number }),
            ("commit", sha) => full_sha(sha).map(Self::Commit),
            _ => None,
        }
    }

    pub(crate) fn person(self) -> Option<Person<'a>> {
        if let Self::Person(person) = self { Some(person) } else { None }
    }

    /// Its value in a `targets` column.
    pub(crate) fn name(self) -> String {
        match self {
            Self::Person(Person { login: name, .. })
            | Self::Label(name)
            | Self::Milestone(name)
            | Self::Commit(name) => name.to_owned(),
            Self::Issue { repo, number } => format!("{repo}#{number}"),
        }
    }
}

/// A milestone's link may also hold its due date and its progress.
fn title_in(link: Element<'_>) -> &str {
    let is_title = |inner: &Element<'_>| inner.get(pagelake_parse::Attribute::Class).contains("ItemLabel");
    link.inside().find(is_title).unwrap_or(link).text().lines().next().unwrap_or_default()
}
