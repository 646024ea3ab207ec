//! What is around every page.

use axum::response::{Html, IntoResponse, Response};
use maud::{DOCTYPE, Markup, html};

pub(crate) const STYLE: &str = include_str!("../../assets/style.css");

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Section {
    None,
    Overview,
    GitHub,
    Pages,
    Tables,
    Sql,
}

const MENU: [(Section, &str, &str); 5] = [
    (Section::Overview, "/", "Overview"),
    (Section::GitHub, "/github", "GitHub"),
    (Section::Pages, "/pages", "Pages"),
    (Section::Tables, "/tables", "Tables"),
    (Section::Sql, "/sql", "SQL"),
];

pub(crate) struct Frame {
    section: Section,
    title: String,
    content: Markup,
    pulse: Option<String>,
}

impl Frame {
    pub(crate) fn new(section: Section, title: &str, content: Markup) -> Self {
        Self { section, title: title.to_owned(), content, pulse: None }
    }

    /// The page's script loads it again whenever `/pulse` says something other than this.
    pub(crate) fn live(self, pulse: String) -> Self {
        Self { pulse: Some(pulse), ..self }
    }
}

pub(crate) fn document(title: &str, head: &Markup, body: &Markup) -> String {
    let page = html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta name="viewport" content="width=device-width, initial-scale=1";
                title { (title) " · pagelake" }
                (head)
            }
            body { (body) }
        }
    };
    page.into_string()
}

impl IntoResponse for Frame {
    fn into_response(self) -> Response {
        let head = html! {
            link rel="stylesheet" href="/style.css";
            link rel="icon" href="/icon.svg";
            script src="/script.js" defer {}
        };
        let body = html! {
            a.skip href="#content" { "Skip to content" }
            header.top {
                span.brand { img src="/icon.svg" alt="" width="20" height="20"; span { "pagelake" } }
                nav aria-label="Sections" {
                    @for (section, path, name) in MENU {
                        a href=(path) aria-current=[(section == self.section).then_some("page")] { (name) }
                    }
                }
            }
            p #offline .notice.bad role="status" hidden { "pagelake does not answer, so this may be out of date." }
            main #content data-pulse=[&self.pulse] { (self.content) }
        };
        Html(document(&self.title, &head, &body)).into_response()
    }
}
