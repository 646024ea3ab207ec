//! JSON-LD, read as leniently as search engines read it.

use std::collections::BTreeMap;

use serde_json::value::RawValue;
use serde_json::{Map, Value};

use crate::json_repair::repair;

/// A larger item is stored but not parsed, because parsed JSON takes many times the memory of its text.
const MAX_PARSED_BYTES: usize = 2 << 20;

/// Lists and graphs are followed this deep. Each level reads the text inside it again.
const MAX_DEPTH: usize = 16;

/// One top-level item, or item of a `@graph`.
#[derive(Debug)]
pub struct JsonLdItem {
    /// Its `@type`s.
    pub types: Vec<String>,
    /// Valid JSON, without white space between its tokens.
    pub json: String,
}

impl JsonLdItem {
    /// The item as a JSON value, unless it is larger than 2 MB or nested more than 128 deep. JSON-LD's alternative
    /// forms are normalised: keywords are `@type` and `@id`, values are unwrapped, and lists are flat.
    pub fn tree(&self) -> Option<Value> {
        let mut tree = serde_json::from_str(Some(&self.json).filter(|json| json.len() <= MAX_PARSED_BYTES)?).ok()?;
        simplify(&mut tree);
        if let Some(item) = tree.as_object_mut().filter(|_| !self.types.is_empty()) {
            item.entry("@type").or_insert_with(|| self.types.clone().into());
        }
        Some(tree)
    }
}

fn simplify(value: &mut Value) {
    let unwrapped = |object: &mut Map<_, _>| ["@value", "@list", "@set"].into_iter().find_map(|key| object.remove(key));
    while let Some(inner) = value.as_object_mut().and_then(unwrapped) {
        *value = inner;
    }
    match value {
        Value::Array(values) => {
            for mut value in std::mem::take(values) {
                simplify(&mut value);
                match value {
                    Value::Array(inner) => values.extend(inner),
                    other => values.push(other),
                }
            }
        }
        Value::Object(object) => {
            object.values_mut().for_each(simplify);
            // schema.org's context defines these two aliases.
            for (alias, keyword) in [("type", "@type"), ("id", "@id")] {
                let is_names = |value: &&Value| each(value).iter().all(Value::is_string);
                if let Some(value) = object.get(alias).filter(is_names).cloned() {
                    object.entry(keyword).or_insert(value);
                }
            }
        }
        _ => {}
    }
}

/// Whether a script's `type` is that of JSON-LD.
pub fn is_json_ld(script_type: &str) -> bool {
    script_type.split(';').next().is_some_and(|name| name.trim().eq_ignore_ascii_case("application/ld+json"))
}

/// The first `most` items in the text of one script. What is not JSON ends the list.
pub fn items_of(script: &str, most: usize) -> Vec<JsonLdItem> {
    let (json, mut items) = (repair(script), Vec::new());
    let values = serde_json::Deserializer::from_str(&json).into_iter::<&RawValue>().map_while(Result::ok);
    values.for_each(|value| add_items(value, "type", MAX_DEPTH, most, &mut items));
    items
}

/// Adds the items in a node or a list. `type_alias` is the key that the context around it gives `@type`.
fn add_items(value: &RawValue, type_alias: &str, levels: usize, most: usize, items: &mut Vec<JsonLdItem>) {
    if levels == 0 || items.len() == most {
        return;
    }
    if value.get().starts_with('[') {
        return one_or_many(value).into_iter().for_each(|inner| add_items(inner, type_alias, levels - 1, most, items));
    }
    let Some(fields) = fields_of(value) else { return };
    let own_alias = fields.get("@context").and_then(|context| alias_of_type(context));
    let type_alias = own_alias.as_deref().unwrap_or(type_alias);
    let graph = fields.get("@graph");
    if graph.is_none() || fields.keys().any(|key| !matches!(&**key, "@graph" | "@context" | "@id" | "id")) {
        let types = fields.get("@type").or_else(|| fields.get(type_alias)).into_iter().flat_map(|it| one_or_many(it));
        let types = types.filter_map(|name| serde_json::from_str(name.get()).ok()).collect();
        items.push(JsonLdItem { types, json: value.get().to_owned() });
    }
    if let Some(graph) = graph {
        add_items(graph, type_alias, levels - 1, most, items);
    }
}

fn alias_of_type(context: &RawValue) -> Option<String> {
    let mut terms = one_or_many(context).into_iter().filter_map(fields_of).flatten();
    terms.find(|(_, meaning)| meaning.get() == r#""@type""#).map(|(term, _)| term)
}

fn one_or_many(value: &RawValue) -> Vec<&RawValue> {
    if value.get().starts_with('[') { serde_json::from_str(value.get()).unwrap_or_default() } else { vec![value] }
}

fn fields_of(object: &RawValue) -> Option<BTreeMap<String, &RawValue>> {
    serde_json::from_str(object.get()).ok()
}

/// Whether one of an item's types ends in one of these, as `NewsArticle` ends in `Article`.
pub(crate) fn has_type(item: &Value, endings: &[&str]) -> bool {
    each(&item["@type"]).iter().filter_map(Value::as_str).any(|name| endings.iter().any(|end| name.ends_with(end)))
}

/// A value's elements if it is a list, and else the value. JSON-LD makes no difference between the two.
pub fn each(value: &Value) -> &[Value] {
    value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(script: &str) -> Vec<String> {
        items_of(script, 9).into_iter().map(|item| format!("{} {}", item.types.join("+"), item.json)).collect()
    }

    #[test]
    fn what_sites_write_around_json_is_dropped() {
        let json = "{ \"@type\": \"A\", \"b\": [1.50, \"; // -->\",], }";
        for (before, after) in [
            ("", ";"),
            ("<!--", "-->"),
            ("//<![CDATA[\n", "\n//]]>"),
            ("/*<![CDATA[*/", "/*]]>*/"),
            ("\u{feff}", "\u{a0}"),
            ("<!-- A \"plugin\" [1] wrote this. -->", "<!-- end -->"),
            ("<!-- {\"old\": 1} -->", "<!-- {\"older\": 1} -->"),
            ("<!--//--><![CDATA[//><!--\n", "\n//--><!]]>"),
        ] {
            assert_eq!(read(&format!("{before}{json}{after}")), [r#"A {"@type":"A","b":[1.50,"; // -->"]}"#]);
        }
    }

    #[test]
    fn mending_makes_up_no_value() {
        let numbers = ["1 299", "12;50", "[1/**/2]", "1<!-- -->2", "1 .5", "- 1", "tr ue"];
        let strings = [
            r#""x" "b": "y""#,
            r#""5" "b": "y""#,
            r#""5""b":"y""#,
            r#""x" b: "y""#,
            r#"["x" "y"]"#,
            r#"["5" "6"]"#,
            r#""a "+b+" c""#,
            r#""The "x one", "b": "y""#,
            r#"["The "x", "y"], "b": "z""#,
        ];
        for value in numbers.into_iter().chain(strings) {
            assert_eq!(read(&format!("{{\"a\": {value}}}")), [""; 0], "{value}");
        }
    }

    #[test]
    fn a_string_keeps_its_control_characters_and_backslashes() {
        let item = items_of("{\"a\": \"é\n\t\\\"\\'\\é\"}", 1).remove(0);
        assert_eq!(item.tree().unwrap()["a"], "é\n\t\"'\\é");
    }

    #[test]
    fn quotes_may_be_character_references_or_lack_their_backslash() {
        for (written, meant) in [
            (r#"&quot;Tom &amp; \&quot;Jo\&quot;&quot;"#, r#"Tom & "Jo""#),
            ("&#34;a&#34;", "a"),
            ("&#x22;5\" &lt;&#x22;", "5\" <"),
            ("&quot;The &quot;best&quot; one&quot;", r#"The "best" one"#),
            (r#""&quot;,&quot;b&quot;:&quot;""#, "&quot;,&quot;b&quot;:&quot;"),
            (r#""The "a", "b" and ("c")""#, r#"The "a", "b" and ("c")"#),
            (r#"""Hi," she said: "go"""#, r#""Hi," she said: "go""#),
            (r#""A 5" by 7" print""#, r#"A 5" by 7" print"#),
            (r#""<a href="//b.example/">b</a>""#, r#"<a href="//b.example/">b</a>"#),
            ("\"a\" // \"b\"\n", "a"),
        ] {
            let items = items_of(&format!("{{\"a\": {written}, &quot;z&quot;: 1}}"), 1);
            assert_eq!(
                items.first().and_then(JsonLdItem::tree),
                Some(serde_json::json!({"a": meant, "z": 1})),
                "{written}"
            );
        }
    }

    #[test]
    fn valid_json_is_unchanged_and_no_other_text_panics() {
        const PARTS: [&str; 18] = [
            "\"", "&quot;", "\\", "<!--", "-->", "//", "/*", "{", "}", "[", "]", ":", ",", " ", "\n", "5", "é",
            "\"a\":",
        ];
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..20_000 {
            let text: String = (0..random.usize(..12)).map(|_| PARTS[random.usize(..PARTS.len())]).collect();
            items_of(&text, 9);
            let item = serde_json::json!({"a": text, "b": [text, {&text: -1.5}]});
            let read = items_of(&format!("{item:#}"), 9);
            assert_eq!(read.iter().map(|it| &it.json).collect::<Vec<_>>(), [&item.to_string()]);
        }
    }

    #[test]
    fn lists_and_graphs_give_their_items() {
        let script = r#"[{"@type":["A","B"]}, 1, {"@graph":[{"@type":"C"},{}]}] {"@graph":{"@type":"D"}} {"cut":"#;
        assert_eq!(read(script), [r#"A+B {"@type":["A","B"]}"#, r#"C {"@type":"C"}"#, " {}", r#"D {"@type":"D"}"#]);
        assert_eq!(items_of(script, 2).len(), 2);
    }
}
