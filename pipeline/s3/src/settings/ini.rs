//! The INI dialect of AWS's files: that of Python's `configparser`, with one level of nested settings.
//!
//! INI crates differ from it in what ends a section's name, a value or a comment, and a line that is put in the
//! wrong section signs with the wrong keys.

use std::collections::BTreeMap;

/// Names in lower case, with their values. A value that runs over several lines keeps its line ends.
pub(super) type Section = BTreeMap<String, String>;

/// Every other section inherits the settings of this one.
const DEFAULTS: &str = "DEFAULT";

/// The sections in the file's order, or the number of a wrong line and what is wrong with it.
pub(super) fn parse(text: &str) -> Result<Vec<(String, Section)>, (usize, &'static str)> {
    let mut sections = vec![(DEFAULTS.to_owned(), Section::new())];
    // The place of the current section; and the name and the indentation of its last setting.
    let (mut current, mut last) = (None::<usize>, None::<(String, usize)>);
    for (number, raw) in (1..).zip(text.replace("\r\n", "\n").split(['\n', '\r'])) {
        let (line, indent) = (raw.trim(), raw.chars().take_while(|c| c.is_whitespace()).count());
        if line.is_empty() || line.starts_with(['#', ';']) {
            continue;
        }
        let continued = current.zip(last.as_ref()).filter(|(_, (_, outer))| indent > *outer);
        if let Some(value) = continued.and_then(|(at, (name, _))| sections[at].1.get_mut(name)) {
            if (value.is_empty() || value.starts_with('\n')) && !line.contains('=') {
                return Err((number, "is indented, but is not a nested `name = value`"));
            }
            value.extend(["\n", line]);
        } else if let Some((name, _)) = line.strip_prefix('[').and_then(|rest| rest.rsplit_once(']')) {
            if name != DEFAULTS && sections.iter().any(|(known, _)| known == name) {
                return Err((number, "repeats a section"));
            }
            (current, last) = (Some(if name == DEFAULTS { 0 } else { sections.len() }), None);
            sections.extend((name != DEFAULTS).then(|| (name.to_owned(), Section::new())));
        } else {
            let at = current.ok_or((number, "has text, or a byte order mark, before the first [section]"))?;
            let setting = line.split_once(['=', ':']).filter(|(name, _)| !name.is_empty());
            let (name, value) = setting.ok_or((number, "is neither a [section] nor `name = value`"))?;
            let name = name.trim_end().to_lowercase();
            if sections[at].1.insert(name.clone(), value.trim_start().to_owned()).is_some() {
                return Err((number, "repeats a setting"));
            }
            last = Some((name, indent));
        }
    }
    let (_, defaults) = sections.remove(0);
    Ok(sections.into_iter().map(|(name, own)| (name, defaults.clone().into_iter().chain(own).collect())).collect())
}

/// The setting `name` among those that are indented below another, whose value is `nested`.
pub(super) fn nested<'a>(nested: &'a str, name: &str) -> Option<&'a str> {
    let settings = nested.strip_prefix('\n')?.lines().filter_map(|line| line.split_once('='));
    settings.rev().find(|(found, _)| found.trim() == name).map(|(_, value)| value.trim())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_comment_ends_a_heading_and_not_a_value() {
        let sections = parse("[a] # note\r\nKey: 1=2 # kept\r; gone\n[DEFAULT]\nkey = 0\nr = x\n  [c]\n[b]\n").unwrap();
        let found: Vec<_> = sections.iter().map(|(name, it)| (&**name, &*it["key"], &*it["r"])).collect();
        assert_eq!(found, [("a", "1=2 # kept", "x\n[c]"), ("b", "0", "x\n[c]")]);
    }

    #[test]
    fn indented_settings_belong_to_the_one_above() {
        let sections = parse("[a]\n s3 =\n  region = inner\n\n  other = 1\n region = outer").unwrap();
        let section = &sections[0].1;
        assert_eq!((nested(&section["s3"], "region"), &*section["region"]), (Some("inner"), "outer"));
    }

    #[test]
    fn a_wrong_line_is_named() {
        for text in ["\nk = 1", "[a]\n[a]", "[a]\n[b", "[a]\n= 1"] {
            assert_eq!(parse(text).unwrap_err().0, 2, "{text}");
        }
        for text in ["[a]\nk = 1\nK = 2", "[a]\ns3 =\n  path"] {
            assert_eq!(parse(text).unwrap_err().0, 3, "{text}");
        }
    }
}
