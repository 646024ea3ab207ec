//! Parses and validates a definition.

use pagelake_extractor::Extractor;
use pagelake_parse::Resolver;
use pagelake_schemas::is_plain_name;
use regex::RegexSet;

use crate::column::ColumnDefinition;
use crate::column_definition::column_of;
use crate::entries::{DefinitionError, TomlEntry, entries_of, parse, pick};
use crate::selector::selector;
use crate::table::{FIXED_COLUMNS, NAME_PREFIX, OwnTable, extractor_name};

/// The definition is copied into every version's manifest.
pub const MAX_DEFINITION_BYTES: usize = 64 << 10;
/// PostgreSQL's clients cut a longer name.
const MAX_NAME_LEN: usize = 63;

/// The extractor of a definition that a lake keeps. `None` if only a newer pagelake can read that.
pub fn stored_extractor(extractor_name: &str, definition: &str) -> Option<Box<dyn Extractor>> {
    Some(Box::new(OwnTable::read(extractor_name.strip_prefix(NAME_PREFIX)?, definition).ok()?))
}

/// Suggests a valid name, or returns `None` if `name` is already valid in SQL, in a path and in a DataFrame.
pub fn better_name(name: &str) -> Option<String> {
    if is_plain_name(name) && name.starts_with(|c: char| c.is_ascii_lowercase()) && name.len() <= MAX_NAME_LEN {
        return None;
    }
    let words = name.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty());
    let plain = words.collect::<Vec<_>>().join("_").to_ascii_lowercase();
    let start = if plain.starts_with(|c: char| c.is_ascii_lowercase()) { "" } else { "my_" };
    Some(start.chars().chain(plain.chars()).take(MAX_NAME_LEN).collect())
}

/// The message for a name that has a [`better_name`].
pub fn not_a_name(name: &str) -> String {
    format!(
        "{name:?} cannot be a name, which is up to {MAX_NAME_LEN} of a to z, digits and _, and starts with a letter"
    )
}

impl OwnTable {
    /// Reads the definition of the table `name`.
    pub fn read(name: &str, definition: &str) -> Result<Self, DefinitionError> {
        let of_file = |message: String, hint: String| DefinitionError { line: None, message, hint };
        if let Some(better) = better_name(name) {
            return Err(of_file(not_a_name(name), format!("the file's name is the table's: call it {better}.toml")));
        }
        if definition.len() > MAX_DEFINITION_BYTES {
            return Err(of_file(
                "it is larger than 64 KB".into(),
                "name a definition, which is a short TOML file".into(),
            ));
        }
        let top = parse(definition)?;
        let [description, url, rows, captures, lang, columns] =
            pick(&entries_of(&top, definition), ["description", "url", "rows", "captures", "lang", "columns"])?;
        let listed = columns.and_then(|columns| columns.value.as_table()).filter(|columns| !columns.is_empty());
        let Some(listed) = listed else {
            let hint = "add a line [columns], and under it one such as name = { css = \"h1\" }";
            return Err(DefinitionError {
                line: Some(definition.lines().count().max(1)),
                message: "it has no columns".into(),
                hint: hint.into(),
            });
        };
        let columns = entries_of(listed, definition).into_iter().map(|entry| column(entry, definition, rows.is_some()));
        Ok(Self {
            table_name: name.to_owned(),
            extractor_name: extractor_name(name),
            definition: definition.to_owned(),
            description: description.map_or(Ok("A table of your own."), |entry| entry.text())?.to_owned(),
            urls: url.map(addresses).transpose()?,
            rows: rows.map(selector).transpose()?,
            keeps_latest: captures.map(|entry| entry.one_of(&["all", "latest"])).transpose()? == Some("latest"),
            lang: lang.map(language).transpose()?,
            columns: columns.collect::<Result<_, _>>()?,
        })
    }
}

fn addresses(entry: TomlEntry<'_>) -> Result<RegexSet, DefinitionError> {
    const HINT: &str = "write one address or a list of them, as in url = \"https://shop.example/*\"";
    let listed: Vec<_> = match entry.value.as_array() {
        Some(list) => list.iter().map(|value| value.get_ref().as_str()).collect(),
        None => vec![entry.value.as_str()],
    };
    let listed = listed.into_iter().collect::<Option<Vec<_>>>().filter(|listed| !listed.is_empty());
    let listed = listed.ok_or_else(|| entry.mistake("url has no address", HINT))?;
    if let Some(bare) =
        listed.iter().find(|glob| !glob.contains("://") && !glob.starts_with('*') && !glob.starts_with("http*"))
    {
        return Err(entry.mistake(format!("no address starts as {bare:?} does"), format!("write \"https://{bare}\"")));
    }
    let as_pattern =
        |glob: &str| format!("(?s)^{}/?$", glob.split('*').map(regex::escape).collect::<Vec<_>>().join(".*"));
    // Pages' URLs are normalised and the definition's may not be, so match both forms.
    let resolver = Resolver::default();
    let spellings = listed.iter().flat_map(|glob| [as_pattern(glob), as_pattern(&resolver.resolve(glob))]);
    RegexSet::new(spellings).map_err(|error| entry.mistake(error.to_string(), HINT))
}

fn language(entry: TomlEntry<'_>) -> Result<String, DefinitionError> {
    let text = entry.text()?.trim();
    let code = text.split(['-', '_']).next().unwrap_or_default();
    let is_code = (2..=3).contains(&code.len()) && code.bytes().all(|byte| byte.is_ascii_alphabetic());
    let wrong = || entry.mistake(format!("{text:?} is not a language's code"), "write it as in lang = \"de\"");
    is_code.then(|| text.to_owned()).ok_or_else(wrong)
}

fn column(entry: TomlEntry<'_>, definition: &str, has_rows: bool) -> Result<ColumnDefinition, DefinitionError> {
    let name = entry.key;
    if let Some(better) = better_name(name) {
        return Err(entry.mistake(not_a_name(name), format!("call the column {better}")));
    }
    if FIXED_COLUMNS.contains(&name) {
        return Err(entry.mistake(format!("every table has a column {name} already"), "choose another name"));
    }
    let Some(table) = entry.value.as_table() else {
        let hint = match name {
            "rows" | "captures" | "lang" => format!("move {name} above the line [columns]"),
            _ => format!("write {name} = {{ css = {:?} }}", entry.value.as_str().unwrap_or("h1")),
        };
        return Err(entry.mistake(format!("the column {name} must be in braces"), hint));
    };
    column_of(name, &entries_of(table, definition), definition, has_rows)
}
