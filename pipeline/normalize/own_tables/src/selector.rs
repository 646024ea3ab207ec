//! Parses and validates the CSS selectors of a definition.

use dom_query::Matcher;

use crate::column::Elements;
use crate::entries::{DefinitionError, TomlEntry};
use crate::metered::ROW_ID;

/// Selectors are parsed and matched recursively, so these two limits bound the stack.
const MAX_SELECTOR_BYTES: usize = 1000;
const MAX_BRACKETS: usize = 32;

pub(crate) fn selector(entry: TomlEntry<'_>) -> Result<Matcher, DefinitionError> {
    parse(entry, false)
}

/// A column's selector. One that starts with `+` or `~` goes from the row to its later siblings.
pub(crate) fn elements(entry: TomlEntry<'_>, has_rows: bool) -> Result<Elements, DefinitionError> {
    let text = entry.text()?.trim();
    if !text.starts_with(['+', '~']) {
        return selector(entry).map(Elements::Inside);
    }
    if !has_rows {
        let hint = "add a line such as rows = \"tr.item\" above [columns]";
        return Err(entry.mistake(format!("{text:?} starts at a row, and the definition has no rows"), hint));
    }
    if is_list(text) {
        let hint = "write the choices as in \"+ tr :is(.a, .b)\", or as a list of sources";
        return Err(entry.mistake(format!("{text:?} starts at a row, and so cannot be a list of selectors"), hint));
    }
    parse(entry, true).map(Elements::After)
}

/// Whether a selector has a comma outside of brackets and quotes.
fn is_list(selector: &str) -> bool {
    let (mut chars, mut depth, mut quote) = (selector.chars(), 0, None);
    while let Some(next) = chars.next() {
        match next {
            '\\' => _ = chars.next(),
            _ if quote.is_some() => quote = quote.filter(|&open| open != next),
            '"' | '\'' => quote = Some(next),
            '(' | '[' => depth += 1,
            ')' | ']' => depth -= 1,
            ',' if depth == 0 => return true,
            _ => {}
        }
    }
    false
}

fn parse(entry: TomlEntry<'_>, starts_at_row: bool) -> Result<Matcher, DefinitionError> {
    let text = entry.text()?.trim();
    if text.len() > MAX_SELECTOR_BYTES || text.matches('(').count() > MAX_BRACKETS {
        return Err(entry.mistake("the selector has more than 1,000 bytes or 32 brackets", "shorten it"));
    }
    let is_relative = (text.starts_with(['>', '+', '~']) && !starts_at_row) || text.contains(":scope");
    let hint = if text.starts_with(['/', '(']) || text.starts_with("./") {
        "that is XPath; write CSS, as in \"ul.products > li\""
    } else if text.contains("::") {
        "leave out the part from :: on; a column takes the text, or what attribute = \"href\" names"
    } else if is_relative {
        "start with the row's own selector, as in \"li.product > h2\""
    } else {
        "write it as in \"li.product > h2\", \"a[href*='/item/']\" or \"th:contains('Price') + td\""
    };
    // CSS implicitly closes open brackets at the end of a selector, which would hide a typo.
    let is_closed = [('(', ')'), ('[', ']')].iter().all(|&(open, close)| !text.contains(open) || text.contains(close));
    let whole = if starts_at_row { &format!("#{ROW_ID} {text}") } else { text };
    let matcher = Matcher::new(whole).ok().filter(|_| is_closed && !is_relative);
    matcher.ok_or_else(|| entry.mistake(format!("{text:?} is not a CSS selector that can be used here"), hint))
}
