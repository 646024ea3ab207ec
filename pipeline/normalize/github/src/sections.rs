//! The sections of a sidebar, in the markup of any year.

use foldhash::HashSet;

use crate::element_index::{Element, ElementIndex};
use crate::referent::Referent;

/// The first section whose heading starts with a word.
pub(crate) fn section<'t>(markup: &'t ElementIndex<'_>, heading: &str) -> Option<Element<'t>> {
    let is_section = |element: &Element<'_>| {
        element.has_class("discussion-sidebar-item")
            || (element.test_id().starts_with("sidebar-") && element.test_id().ends_with("section"))
    };
    // A section at the very end of the page may be truncated.
    let last = markup.elements().next_back()?.index;
    markup.elements().find(|it| it.text().starts_with(heading) && is_section(it) && it.end() <= last)
}

/// The names of one kind in a section. `None` unless the section lists some, or says that there are none.
pub(crate) fn listed(markup: &ElementIndex, heading: &str, is_wanted: fn(&Referent) -> bool) -> Option<Vec<String>> {
    let (section, mut seen) = (section(markup, heading)?, HashSet::default());
    let names = section.inside().filter_map(Referent::by_link).filter(is_wanted).map(Referent::name);
    let names: Vec<String> = names.filter(|name| seen.insert(name.clone())).collect();
    let says_none = || ["No ", "None yet"].iter().any(|words| section.text().contains(words));
    (!names.is_empty() || says_none()).then_some(names)
}

pub(crate) fn assignees(markup: &ElementIndex<'_>) -> Option<Vec<String>> {
    listed(markup, "Assignee", |referent| matches!(referent, Referent::Person(_)))
}
