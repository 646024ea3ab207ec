//! Maps each comment's anchor (its URL fragment) to its body.

use foldhash::HashMap;
use pagelake_parse::Attribute;

use crate::element_index::Element;
use crate::event_kind::EventKind;

/// A body belongs to the last anchor before it, whether that is an element's id or a link to one. This holds in
/// every kind of markup, whereas only some have an element around the whole comment.
pub(crate) fn by_anchor<'t>(elements: impl Iterator<Item = Element<'t>>) -> HashMap<&'t str, &'t str> {
    let (mut bodies, mut anchor) = (HashMap::default(), None);
    for element in elements {
        let linked = element.href().and_then(|href| href.split_once('#')).map(|(_, fragment)| fragment);
        let fragment = linked.unwrap_or(element.get(Attribute::Id));
        if EventKind::of_fragment(fragment).is_some() {
            anchor = Some(fragment);
        } else if let Some(anchor) = anchor.take_if(|_| element.is_body()) {
            bodies.entry(anchor).or_insert(element.text());
        }
    }
    bodies
}

/// The text, unless it is empty or GitHub's placeholder for an empty description.
pub(crate) fn written(text: &str) -> Option<&str> {
    Some(text).filter(|&text| !matches!(text, "" | "No description provided."))
}
