//! What a definition gives on a page, and what `table try` and a mistake say.

use insta::assert_snapshot;
use serde_json::{Value, json};

use crate::harness::packing::capture;
use crate::harness::{Pull, Sandbox, repository};

/// The rows of a definition on some pages, without the columns that tell the page.
pub(super) fn rows(definition: &str, pages: &[&str]) -> Vec<Value> {
    let sandbox = Sandbox::new();
    sandbox.write("t.toml", definition);
    let captures = (1..).zip(pages).map(|(day, html)| capture("https://shop.example/a/list", day, html));
    sandbox.write("inbox/pages.jsonl", captures.collect::<String>());
    sandbox.ok(&["table", "add", "t.toml"]);
    sandbox.ok(&["ingest"]);
    sandbox.sql("SELECT * EXCLUDE (page_id, position, page_url, captured_at) FROM t ORDER BY t.captured_at, t.position")
}

#[test]
fn each_type_reads_its_text_and_what_does_not_fit_is_a_problem() {
    let definition = r#"rows = "table > tbody > tr"
        [columns]
        whole = { pattern = '^\w+' }
        code = { attribute = "DATA-code", type = "integer" }
        price = { css = ".price", pattern = '([\d.,]+) €|.+', type = "float", decimal = "," }
        is_new = { css = ".new", type = "boolean" }
        day = { css = "time", type = "date", format = "%d.%m.%Y" }
        moment = { css = "time", attribute = "datetime", type = "timestamp" }
        link = { css = "a", attribute = "href", type = "url" }
        tags = { css = "i", type = "list" }
        weight = { css = "th:contains('Weight') + td" }"#;
    let html = "<table><tr data-code='1,024'><td>Kettle<td class=price>1.299,50 €<td class=new><a href=../k>
        <time datetime=2026-03-04T10:00+01:00>4.3.2026</time></a><i>a</i><i> b\n c</i><th>Weight<td>2<br>kg<script>x</script>
        <tr data-code=x><td>Pot<td class=price>Sold out<td><time datetime=2026-03-04>soon</time></table>";
    let full = json!({"whole": "Kettle", "code": 1024, "price": 1299.5, "is_new": true, "day": "2026-03-04",
        "moment": "2026-03-04T09:00:00Z", "link": "https://shop.example/k", "tags": ["a", "b c"], "weight": "2 kg", "problems": []});
    let unfit = json!({"whole": "Pot", "code": null, "price": null, "is_new": false, "day": null, "moment": null, "link": null,
        "tags": null, "weight": null, "problems": ["code: x", "price: Sold out", "day: soon", "moment: 2026-03-04"]});
    assert_eq!(rows(definition, &[html]), [full, unfit]);
}

#[test]
fn meta_tags_and_json_ld_belong_to_the_page() {
    let definition = r#"[columns]
        shop = { meta = "OG:site_name" }
        brand = { json_ld = "Product.brand.name" }
        prices = { json_ld = "Product.offers.price", type = "list" }
        price = { json_ld = "Product.offers.price", type = "float" }
        is_free = { json_ld = "Product.isAccessibleForFree", type = "boolean" }"#;
    let html = r##"<meta property=og:site_name content=Shop><script type=application/ld+json>{"@graph": [
        {"@type": "https://schema.org/Product", "brand": {"@id": "#b"}, "offers": [{"price": 1.5}, {"price": "2"}], "isAccessibleForFree": false},
        {"@id": "#b", "name": "Acme"}]}</script>"##;
    let row = json!({"shop": "Shop", "brand": "Acme", "prices": ["1.5", "2"], "price": 1.5, "is_free": false, "problems": []});
    assert_eq!(rows(definition, &[html]), [row]);
}

#[test]
fn no_value_is_made_of_what_only_looks_like_one() {
    let definition = r#"[columns]
        weight = { json_ld = "Product.weight", type = "float", decimal = "," }
        shown = { css = "p", type = "integer" }
        raised = { css = "b", type = "float" }
        in_stock = { css = "a", attribute = "data-stock", type = "boolean" }
        link = { css = "a", type = "url" }"#;
    let html = r#"<script type=application/ld+json>{"@type": "Product", "weight": 1.125}</script>
        <p><i hidden>9</i><i style="display:none">9</i>10</p><b>12<sup>99</sup></b><a data-stock=false href=x>More</a>"#;
    let row = json!({"weight": 1.125, "shown": 10, "raised": null, "in_stock": false, "link": null,
        "problems": ["raised: 12 99", "link: More"]});
    assert_eq!(rows(definition, &[html]), [row]);
}

#[test]
fn a_definition_of_meta_tags_reads_text_dumps_too() {
    let sandbox = Sandbox::new();
    sandbox.write("inbox/1.txt", Pull::new(1).text());
    sandbox.ok(&["ingest"]);
    for (definition, rows) in [("host = { meta = 'hostname' }", &["github.com"][..]), ("host = { css = 'h1' }", &[])] {
        sandbox.write("t.toml", format!("[columns]\n{definition}"));
        sandbox.ok(&["table", "add", "t.toml"]);
        assert_eq!(sandbox.lines("SELECT host FROM t"), rows);
    }
}

#[test]
fn xhtml_closes_any_element_with_a_slash() {
    let page = "<?xml version='1.0'?><html><head><script src='a'/></head><body><b/><p>a<br/>b</p></body></html>";
    let row = json!({"b": "", "p": "a b", "problems": []});
    assert_eq!(rows("[columns]\nb = { css = 'b' }\np = { css = 'p' }", &[page]), [row]);
}

#[test]
fn a_costly_page_spoils_only_its_own_rows() {
    let attributes: String = (0..1001).map(|number| format!(" a{number}")).collect();
    let pages = [
        "<p>fine".to_owned(),
        "<div>".repeat(5000),
        format!("<p{attributes}>"),
        format!("{}<p>", "<p>a</p><i></i>".repeat(20_000)),
        attributes.split(' ').map(|name| format!("<body {name}>")).collect(),
    ];
    let found = rows("rows = 'p, b ~ i'\n[columns]\ntext = {}", &pages.each_ref().map(String::as_str));
    let problems: Vec<String> = found.iter().map(|row| format!("{} {}", row["text"], row["problems"])).collect();
    assert_snapshot!(problems.join("\n"), @r#"
    "fine" []
    null ["not read, since the page is nested more than 1,000 elements deep"]
    null ["not read, since a tag has more than 1,000 attributes"]
    null ["not read, since the selectors take too many steps on this page"]
    null ["not read, since a tag has more than 1,000 attributes"]
    "#);
}

#[test]
fn try_shows_rows_shares_and_what_did_not_fit_and_writes_nothing() {
    let (sandbox, sites) = (Sandbox::new(), repository("samples/sites"));
    let [sites, file] = [&sites, &sites.join("products.toml")].map(|path| path.to_str().unwrap().to_owned());
    let shown = sandbox.ok(&["table", "try", &file, &sites]).out;
    assert_eq!(sandbox.names_in("."), ["inbox"]);
    let docs = std::fs::read_to_string(repository("docs/own-tables.md")).unwrap();
    assert!(docs.contains(&shown), "docs/own-tables.md must show:\n{shown}");
    assert!(docs.contains(&std::fs::read_to_string(&file).unwrap()));
    sandbox.ok(&["ingest", &sites]);
    assert!(sandbox.ok(&["table", "try", &file]).out.contains("7 rows from 3 pages"));
    assert!(!sandbox.path("lake/products").exists());
}

#[test]
fn a_mistake_names_its_line_and_a_mend() {
    let sandbox = Sandbox::new();
    let columns = [
        "a = { selector = 'h1' }",
        "a = { css = 'h1', type = 'int' }",
        "a = { css = '//h1' }",
        "a = { css = 'a::attr(href)' }",
        "a = { css = 'a[href' }",
        r#"a = { pattern = "\d+" }"#,
        "a = { pattern = '(' }",
        "a = { type = 'date', format = 'DD.MM.YYYY' }",
        "a = { type = 'timestamp', format = '%F' }",
        "a = { decimal = ',' }",
        "a = { css = 'h1', meta = 'title' }",
        "a = { json_ld = 'offers.price' }",
        "a = 'h1'",
        "'Unit Price' = {}",
        "position = {}",
        "rows = 'li'",
    ];
    let others = [
        "url = 'shop.example/*'\n[columns]\na = {}",
        "captures = 'last'\n[columns]\na = {}",
        "rows = “li”",
        "rows = 'li'",
    ];
    let said =
        columns.map(|line| format!("[columns]\n{line}")).into_iter().chain(others.map(str::to_owned)).map(|text| {
            sandbox.write("t.toml", text);
            sandbox.run(&["table", "add", "t.toml"]).exits(2).err
        });
    assert_snapshot!(said.collect::<String>(), @r#"
    error: t.toml, line 2: there is no key selector here
    hint: did you mean css?
    error: t.toml, line 2: type cannot be "int"
    hint: did you mean integer?
    error: t.toml, line 2: "//h1" is not a CSS selector that can be used here
    hint: that is XPath; write CSS, as in "ul.products > li"
    error: t.toml, line 2: "a::attr(href)" is not a CSS selector that can be used here
    hint: leave out the part from :: on; a column takes the text, or what attribute = "href" names
    error: t.toml, line 2: "a[href" is not a CSS selector that can be used here
    hint: write it as in "li.product > h2", "a[href*='/item/']" or "th:contains('Price') + td"
    error: t.toml, line 2: missing escaped value, expected `b`, `e`, `f`, `n`, `r`, `\`, `"`, `x`, `u`, `U`
    hint: put a text with backslashes in single quotes, as in pattern = '\d+'
    error: t.toml, line 2: the pattern is wrong: unclosed group
    hint: put what to keep in brackets, as in 'Price: (\d+)'
    error: t.toml, line 2: "DD.MM.YYYY" does not give a whole date
    hint: write every part, the day too, with the codes of strftime, as in "%d.%m.%Y"
    error: t.toml, line 2: "%F" does not give a whole timestamp
    hint: write every part, the day too, with the codes of strftime, as in "%d.%m.%Y %H:%M"
    error: t.toml, line 2: decimal means nothing for the type text
    hint: add type = "float" or "integer", or leave it out
    error: t.toml, line 2: the column a has more than one source
    hint: keep one, or list them in order, as in sources = [{ json_ld = "Product.name" }, { css = "h1" }]
    error: t.toml, line 2: "offers.price" is not a path into JSON-LD
    hint: write the item's type and then its keys, as in "Product.offers.price"; lists need no index
    error: t.toml, line 2: the column a must be in braces
    hint: write a = { css = "h1" }
    error: t.toml, line 2: "Unit Price" cannot be a name, which is up to 63 of a to z, digits and _, and starts with a letter
    hint: call the column unit_price
    error: t.toml, line 2: every table has a column position already
    hint: choose another name
    error: t.toml, line 2: the column rows must be in braces
    hint: move rows above the line [columns]
    error: t.toml, line 1: no address starts as "shop.example/*" does
    hint: write "https://shop.example/*"
    error: t.toml, line 1: captures cannot be "last"
    hint: did you mean latest?
    error: t.toml, line 1: string values must be quoted, expected literal string
    hint: write straight "quotes", not a word processor's curly ones
    error: t.toml, line 1: it has no columns
    hint: add a line [columns], and under it one such as name = { css = "h1" }
    "#);
    for name in ["pages", "pr_facts", "current", "my-shop", "_inputs"] {
        sandbox.write(format!("{name}.toml"), "[columns]\na = {}");
        assert!(sandbox.run(&["table", "add", &format!("{name}.toml")]).exits(2).err.contains("call it "), "{name}");
    }
    assert!(!sandbox.path("lake").exists());
}

#[test]
fn a_definition_may_be_saved_by_any_editor() {
    let (sandbox, text) = (Sandbox::new(), "description = \"Théières\"\n[columns]\n\ta = { css = \"h1\" }\n");
    let windows = format!("\u{feff}{}", text.replace('\n', "\r\n"));
    let utf16: Vec<u8> = windows.encode_utf16().flat_map(u16::to_le_bytes).collect();
    for (name, bytes) in [("Pots.TOML", windows.into_bytes()), ("pots.toml.txt", utf16)] {
        sandbox.write(name, bytes);
        sandbox.ok(&["table", "add", name]);
        assert_eq!(sandbox.ok(&["table", "list", "pots"]).out, text);
    }
}
