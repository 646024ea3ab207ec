//! The layout around every page: the HTML head, the header and the menu.

use axum::Extension;
use axum::response::{Html, IntoResponse, Response};
use maud::{DOCTYPE, Markup, html};

pub(crate) const STYLE: &str = include_str!("../assets/style.css");

/// The path and the label of an entry in the menu.
pub(crate) type MenuEntry = (&'static str, &'static str);

/// A page as a handler returns it, without the layout.
#[derive(Clone)]
pub(crate) struct HtmlPage {
    /// The path of the menu entry to highlight, or `""` for none.
    menu_path: &'static str,
    title: String,
    content: Markup,
    pulse: Option<String>,
}

impl HtmlPage {
    pub(crate) fn new(menu_path: &'static str, title: &str, content: Markup) -> Self {
        Self { menu_path, title: title.to_owned(), content, pulse: None }
    }

    /// Makes the page refresh itself: its script polls `/pulse`, and reloads when the answer differs from `pulse`.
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

/// The menu depends on the server's sites, which a handler's result (or error) does not know. So the page travels in
/// the response's extensions to the middleware [`apply_layout`], which renders it.
impl IntoResponse for HtmlPage {
    fn into_response(self) -> Response {
        Extension(self).into_response()
    }
}

/// Renders the [`HtmlPage`] that a response carries. Other responses pass unchanged.
pub(crate) fn apply_layout(mut response: Response, site_menu: impl Iterator<Item = MenuEntry>) -> Response {
    let Some(page) = response.extensions_mut().remove::<HtmlPage>() else { return response };
    let generic = [("/sites", "Sites"), ("/pages", "Pages"), ("/tables", "Tables"), ("/sql", "SQL")];
    let menu = [("/", "Overview")].into_iter().chain(site_menu).chain(generic);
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
                @for (path, name) in menu { a href=(path) aria-current=[(path == page.menu_path).then_some("page")] { (name) } }
            }
        }
        p #offline .notice.bad role="status" hidden { "pagelake does not answer, so this may be out of date." }
        main #content data-pulse=[&page.pulse] { (page.content) }
    };
    (response.into_parts().0, Html(document(&page.title, &head, &body))).into_response()
}
