//! The sections of a sidebar, in the markup of any year.

use foldhash::HashSet;

use crate::named::Named;
use crate::tree::{Element, Tree};

/// The first section whose heading starts with a word.
pub(crate) fn section<'t>(tree: &'t Tree<'_>, heading: &str) -> Option<Element<'t>> {
    let is_section = |element: &Element<'_>| {
        element.has_class("discussion-sidebar-item")
            || (element.test_id().starts_with("sidebar-") && element.test_id().ends_with("section"))
    };
    // One that nothing follows may have been cut off.
    let last = tree.elements().next_back()?.index;
    tree.elements().find(|element| element.text().starts_with(heading) && is_section(element) && element.end() <= last)
}

/// What a section lists, of one kind. `None` unless it shows some, or says that there are none.
pub(crate) fn listed(tree: &Tree<'_>, heading: &str, is_wanted: fn(&Named<'_>) -> bool) -> Option<Vec<String>> {
    let (section, mut seen) = (section(tree, heading)?, HashSet::default());
    let names = section.inside().filter_map(Named::by_link).filter(is_wanted).map(Named::name);
    let names: Vec<String> = names.filter(|name| seen.insert(name.clone())).collect();
    let says_none = || ["No ", "None yet"].iter().any(|words| section.text().contains(words));
    (!names.is_empty() || says_none()).then_some(names)
}

pub(crate) fn assignees(tree: &Tree<'_>) -> Option<Vec<String>> {
    listed(tree, "Assignee", |named| matches!(named, Named::Person(_)))
}
