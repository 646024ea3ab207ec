//! Finds the language that a page states for a block of code.

use crate::element::{Element, self_and_ancestors};

/// The class names of the HTML standard, Prism, highlight.js, Rouge, Sphinx and Linguist.
const CLASS_PREFIXES: [&str; 4] = ["language-", "lang-", "highlight-source-", "highlight-"];
/// The language is on the `<code>`, on the `<pre>`, or on a wrapper at most this far outside.
const WRAPPERS: usize = 2;

/// `first` is the innermost element at the code's first word.
pub(super) fn language_of(elements: &[Element<'_>], first: usize) -> Option<String> {
    let block = self_and_ancestors(elements, first).position(|at| elements[at].name == "pre").unwrap_or(0);
    let stated = self_and_ancestors(elements, first).take(block + 1 + WRAPPERS).find_map(|at| {
        let Element { class, attributes, name, .. } = &elements[at];
        let mut names = class.split_ascii_whitespace();
        let by_class = names.clone().find_map(|name| CLASS_PREFIXES.iter().find_map(|it| name.strip_prefix(it)));
        // SyntaxHighlighter writes `brush: js;`, and Pandoc `sourceCode js`.
        let by_marker = || names.find(|name| matches!(*name, "brush:" | "sourceCode")).and_then(|_| names.next());
        let by_attribute = || {
            let lang = || attributes.get("lang").filter(|lang| name == "pre" && lang != "en");
            attributes.get("data-language").or_else(|| attributes.get("data-lang")).or_else(lang)
        };
        by_class.or_else(by_marker).map(Into::into).or_else(by_attribute).filter(|_| name != "span")
    })?;
    let language = stated.trim_end_matches(';').to_ascii_lowercase();
    let is_name = language.len() <= 32 && language.chars().all(|c| c.is_ascii_alphanumeric() || "+#-_.".contains(c));
    (is_name && !matches!(&*language, "none" | "default" | "undefined")).then_some(language)
}
