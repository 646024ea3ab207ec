//! The bodies of comments, by their anchors (their URL fragments).

use foldhash::HashMap;
use pagelake_content::AddressBudget;
use pagelake_parse::{Attribute, Html, Resolver};

use crate::element_index::{Element, text_and_html_of_body};
use crate::event_kind::EventKind;

/// GitHub shows this in place of an empty description.
const PLACEHOLDER: &str = "No description provided.";

#[derive(Clone)]
pub(crate) struct Body {
    text: String,
    html: String,
}

impl Body {
    pub(crate) fn from_html(html: &str) -> Self {
        let (text, html) = text_and_html_of_body(html);
        Self { text, html }
    }

    pub(crate) fn text(&self) -> Option<&str> {
        Some(&*self.text).filter(|&text| !matches!(text, "" | PLACEHOLDER))
    }

    /// A body that is only an image has Markdown but no text.
    pub(crate) fn markdown(&self, resolver: &Resolver, budget: &mut AddressBudget) -> Option<String> {
        let markdown = pagelake_content::markdown_of(&Html::new(&self.html, false), resolver, budget)?;
        (!markdown.is_empty() && self.text != PLACEHOLDER).then_some(markdown)
    }
}

/// A body belongs to the last anchor before it, whether that is an element's id or a link to one. This holds in
/// every kind of markup, whereas only some have an element around the whole comment.
pub(crate) fn by_anchor<'t>(elements: impl Iterator<Item = Element<'t>>) -> HashMap<&'t str, Body> {
    let (mut bodies, mut anchor) = (HashMap::default(), None);
    for element in elements {
        let linked = element.href().and_then(|href| href.split_once('#')).map(|(_, fragment)| fragment);
        let fragment = linked.unwrap_or(element.get(Attribute::Id));
        if EventKind::of_fragment(fragment).is_some() {
            anchor = Some(fragment);
        } else if let Some(anchor) = anchor.take_if(|_| element.is_body()) {
            let body = || Body { text: element.text().to_owned(), html: element.body_html().to_owned() };
            bodies.entry(anchor).or_insert_with(body);
        }
    }
    bodies
}
