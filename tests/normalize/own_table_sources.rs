//! Where a column of an own table may find its value: microdata, fallbacks and siblings; and split numbers and months.

use serde_json::{Value, json};

use super::own_tables::rows;
use crate::harness::Sandbox;

/// The column `v` in each row, or its problem.
fn values(definition: &str, pages: &[&str]) -> Value {
    let value = |row: &Value| row["problems"].get(0).unwrap_or(&row["v"]).clone();
    rows(definition, pages).iter().map(value).collect()
}

#[test]
fn the_first_source_that_gives_a_value_wins() {
    let definition = r#"[columns.v]
        type = "float"
        sources = [
            { json_ld = "Product.offers.price" }, { microdata = "Product.offers.price" },
            { css = ".price", pattern = '(.+) €', decimal = "," } ]"#;
    let json_ld = |price| {
        format!(r#"<script type=application/ld+json>{{"@type": "Product", "offers": {{"price": "{price}"}}}}</script>"#)
    };
    let microdata = "<p itemscope itemtype=https://schema.org/Product><i itemprop=offers itemscope><meta itemprop=price content=2.5></i></p>";
    let shown = "<p class=price>3,5 €</p>";
    let pages = [
        format!("{}{microdata}{shown}", json_ld("1.5")),
        format!("{}{microdata}{shown}", json_ld("")),
        format!("{}{shown}", json_ld("ask")),
        json_ld("ask"),
        "<p>Nothing</p>".to_owned(),
    ];
    assert_eq!(values(definition, &pages.each_ref().map(String::as_str)), json!([1.5, 2.5, 3.5, "v: ask", null]));
}

#[test]
fn empty_text_falls_back_and_a_stated_false_does_not() {
    let definition = "[columns]
        name = { sources = [{ css = 'h1' }, { css = 'h2' }] }
        tags = { type = 'list', sources = [{ css = 'h1' }, { css = 'h2' }] }
        stated = { type = 'boolean', sources = [{ css = 'p' }, { css = 'h2' }] }
        shown = { type = 'boolean', sources = [{ css = 'h3' }, { css = 'h1' }] }";
    let row = json!({"name": "b", "tags": ["b"], "stated": false, "shown": true, "problems": []});
    assert_eq!(rows(definition, &["<h1></h1><h2>b</h2><p>false</p>"]), [row]);
}

#[test]
fn a_path_also_starts_under_main_entity() {
    let html = r##"<script type=application/ld+json>[{"@type": "WebPage", "mainEntity": [
            {"@type": "Recipe", "name": "Stew"}, {"@type": "Recipe", "@id": "#soup"}]},
        {"@type": "Recipe", "@id": "#soup", "name": "Soup"}]</script>
        <body itemscope><p itemprop=mainEntity itemscope itemtype=https://schema.org/Recipe><a itemprop=url href=pie>x</a>"##;
    let definition =
        "[columns]\nnames = { json_ld = 'Recipe.name', type = 'list' }\nurl = { microdata = 'Recipe.url' }";
    let row = json!({"names": ["Soup", "Stew"], "url": "https://shop.example/a/pie", "problems": []});
    assert_eq!(rows(definition, &[html]), [row]);
}

#[test]
fn a_row_goes_on_in_its_siblings_up_to_the_next_row() {
    let table = "<table><tr class=item><td>a<tr><td class=s>1<tr class=item><td>b<tr class=item><td class=s>2
        <tr><td>far<tr><td class=s>3</table>";
    assert_eq!(values("rows = 'tr.item'\n[columns]\nv = { css = '+ tr .s' }", &[table]), json!(["1", null, null]));
    let list = "<dl><dt>a<dd>1<dd>2<dt>b<dt>c<dd>3</dl><dd>4";
    let definition = "rows = 'dt'\n[columns]\nv = { css = '~ :is(dd, li)', type = 'list' }";
    assert_eq!(values(definition, &[list]), json!([["1", "2"], null, ["3"]]));
}

#[test]
fn digits_of_different_elements_are_never_one_number() {
    let whole = [
        "1<span>,</span>299",
        "<b>1,299</b>.00",
        "1<!-- -->2<wbr>99",
        "<i>1</i><i>&nbsp;</i><i>299</i>",
        "<i>1 299</i>",
    ];
    let split = [
        "<span>68</span><span>50</span>",
        "68<sup>50</sup>",
        "<b>68</b>500",
        "68<i hidden>.</i>50",
        "1.79<small>9</small>",
        "<del>79</del> <ins>159</ins>",
        "<div>68</div><div>500</div>",
    ];
    let page: String = whole.iter().chain(&split).map(|price| format!("<li>{price}")).collect();
    let read = |keys: &str| values(&format!("rows = 'li'\n[columns]\nv = {{ {keys} }}"), &[&page]);
    let problems =
        ["68 50", "68 50", "68 500", "68 50", "1.79 9", "79 159", "68 500"].map(|text| json!(format!("v: {text}")));
    assert_eq!(read("type = 'float'"), json!([vec![json!(1299.0); whole.len()], problems.to_vec()].concat()));
    // A pattern must not drop the other part either, unless it names that part.
    for pattern in [r"[\d.,]+", r"(\d+)$"] {
        assert_eq!(read(&format!("type = 'float', pattern = '{pattern}'")).as_array().unwrap()[5..10], problems[..5]);
    }
    assert_eq!(read(r"type = 'integer', pattern = '^(\d+) \d\d$'")[5], 68);
    assert_eq!(read("type = 'text'").as_array().unwrap()[5..8], ["68 50", "68 50", "68500"]);
}

#[test]
fn two_prices_in_one_microdata_property_are_not_one_number() {
    let pages = ["<del>199</del> <ins>159</ins>", "1<sup>659</sup>", "1 659"]
        .map(|price| format!("<p itemscope itemtype=https://schema.org/Offer><i itemprop=price>{price} €</i>"));
    let definition = "[columns]\nv = { microdata = 'Offer.price', type = 'float', pattern = '[0-9 ]+' }";
    assert_eq!(values(definition, &pages.each_ref().map(String::as_str)), json!(["v: 199  159", "v: 1  659", 1659.0]));
}

#[test]
fn months_are_read_in_the_language_of_the_page_or_the_definition() {
    let pages = [
        "<html lang=de><p>3 März 2026",
        "<html lang=fr-CA><p>3 févr. 2026",
        "<meta property=og:locale content=pl_PL><p>3 października 2026",
        "<html lang=de><p>3 May 2026",
        "<html lang=en><p>3 März 2026",
        "<html lang=fr><p>1<sup>er</sup> mars 2026",
    ];
    let columns = "[columns]\nv = { css = 'p', type = 'date', format = '%d %B %Y' }";
    assert_eq!(
        values(columns, &pages),
        json!(["2026-03-03", "2026-02-03", "2026-10-03", "2026-05-03", "v: 3 März 2026", "2026-03-01"])
    );
    let spanish = "lang = 'es'\n[columns]\nv = { css = 'p', type = 'timestamp', format = 'mar, %d de %b de %Y %R' }";
    assert_eq!(values(spanish, &["<html lang=en><p>mar, 7 de abril de 2026 10:30"]), json!(["2026-04-07T10:30:00Z"]));
}

#[test]
fn a_mistake_in_sources_or_siblings_says_what_to_do() {
    let sandbox = Sandbox::new();
    for (definition, advice) in [
        ("[columns]\nv = { sources = ['h1'] }", "write sources = [{"),
        ("[columns]\nv = { sources = [] }", "write sources = [{"),
        ("[columns]\nv = { pattern = 'a', sources = [{ css = 'h1' }] }", "move pattern into each"),
        ("[columns]\nv = { css = 'h1', microdata = 'Product.name' }", "list them in order"),
        ("[columns]\nv = { microdata = 'price' }", "write the item's type"),
        ("[columns]\nv = { css = '+ tr' }", "add a line such as rows"),
        ("rows = 'tr'\n[columns]\nv = { css = '+ tr, td' }", ":is(.a, .b)"),
        ("lang = 'German'\n[columns]\nv = {}", "lang = \"de\""),
    ] {
        sandbox.write("t.toml", definition);
        let run = sandbox.run(&["table", "add", "t.toml"]).exits(2);
        assert!(run.err.contains(advice), "{}", run.err);
    }
}
