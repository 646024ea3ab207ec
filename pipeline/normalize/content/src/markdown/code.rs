//! Finds the language that a page states for a block of code.

use foldhash::HashMap;

use crate::element::{Element, self_and_ancestors};

/// The class names of the HTML standard, Prism, highlight.js, Rouge, Sphinx and Linguist.
const CLASS_PREFIXES: [&str; 4] = ["language-", "lang-", "highlight-source-", "highlight-"];
/// The language is on the `<code>`, on the `<pre>`, or on a wrapper at most this far outside.
const WRAPPERS: usize = 2;

/// The language that each element states. It is cached because many blocks can share a wrapper with long attributes.
#[derive(Default)]
pub(super) struct Languages(HashMap<usize, Option<String>>);

impl Languages {
    /// `first` is the innermost element at the code's first word. Empty if no language is stated.
    pub(super) fn of(&mut self, elements: &[Element<'_>], first: usize) -> String {
        let block = self_and_ancestors(elements, first).position(|at| elements[at].name == "pre").unwrap_or(0);
        let mut near = self_and_ancestors(elements, first).take(block + 1 + WRAPPERS);
        near.find_map(|at| self.0.entry(at).or_insert_with(|| stated_by(&elements[at])).clone()).unwrap_or_default()
    }
}

/// Empty if the element says that the code has no language, or names one that cannot follow a fence.
fn stated_by(Element { class, attributes, name, .. }: &Element<'_>) -> Option<String> {
    let mut names = class.split_ascii_whitespace();
    let by_class = names.clone().find_map(|name| CLASS_PREFIXES.iter().find_map(|it| name.strip_prefix(it)));
    // SyntaxHighlighter writes `brush: js;`, and Pandoc `sourceCode js`.
    let by_marker = || names.find(|name| matches!(*name, "brush:" | "sourceCode")).and_then(|_| names.next());
    let by_attribute = || {
        let lang = || attributes.get("lang").filter(|lang| name == "pre" && lang != "en");
        attributes.get("data-language").or_else(|| attributes.get("data-lang")).or_else(lang)
    };
    let stated = by_class.or_else(by_marker).map(Into::into).or_else(by_attribute).filter(|_| name != "span")?;
    let language = stated.trim_end_matches(';').to_ascii_lowercase();
    let is_name = language.len() <= 32 && language.chars().all(|c| c.is_ascii_alphanumeric() || "+#-_.".contains(c));
    Some(if is_name && !matches!(&*language, "none" | "default" | "undefined") { language } else { String::new() })
}
