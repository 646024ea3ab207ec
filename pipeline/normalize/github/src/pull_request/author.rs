//! Who opened a pull request.

use super::events::Event;
use super::header::PullHeader;
use super::identity::PullIdentity;
use super::link::ClassifiedLink;
use crate::event_kind::EventKind;
use crate::person::Person;

/// The author: by the meta tag, else by the opening comment, else by the header.
pub(super) fn find<'a>(
    identity: &PullIdentity<'a>,
    links: &[ClassifiedLink<'a>],
    events: &[Event<'a>],
    header: &PullHeader<'a>,
) -> Option<Person<'a>> {
    let opened = events.iter().find(|event| event.kind == EventKind::Opened);
    let opener = opened.and_then(|event| event.actor);
    let Some(stated) = identity.stated_author else {
        return opener.or(header.user.filter(|_| header.state.is_some_and(|state| state != "merged")));
    };
    // The tag may give an app's display name, such as `Copilot`, where links give its slug.
    let opener_text = opened.and_then(|event| Some(links[event.name_link?].text));
    let stated_person = Person::from_login(stated);
    match opener {
        Some(opener) if opener.is(stated_person) || opener_text == Some(stated) => Some(opener),
        _ => Some(stated_person),
    }
}
