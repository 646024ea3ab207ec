//! The table `microdata`.

use serde_json::{Value, json};

use crate::harness::Sandbox;
use crate::harness::packing::capture;

/// A page's items, and whether loading it warned of a limit.
fn items_of(html: &str) -> (Vec<Value>, bool) {
    let sandbox = Sandbox::new();
    sandbox.write("inbox/page.json", capture("https://shop.example/a/page", 1, html));
    let has_warned = sandbox.ok(&["ingest"]).err.contains("content_too_large");
    let rows = sandbox.sql("SELECT json FROM microdata ORDER BY position");
    (rows.iter().map(|row| serde_json::from_str(row["json"].as_str().unwrap()).unwrap()).collect(), has_warned)
}

#[test]
fn each_element_gives_its_kind_of_value() {
    let html = r#"<base href=/b/><div hidden itemScope itemid=#k itemtype="https://schema.org/Product https://schema.org/Car">
        <h1 itemprop="name title name"> Copper <b>ket</b>tle<br>2&nbsp;l<script>x</script></h1>
        <meta itemprop=sku content="K&amp;1"><img itemprop=image src=k.png><a itemprop=image href=//c.example>x</a>
        <object itemprop=manual data=m.pdf></object><data itemprop=size value=2>two</data>
        <time itemprop=from datetime=2026-03-04>today</time><time itemprop=until>2026-04-01</time>
        <p itemprop=offers itemscope itemtype=https://schema.org/Offer><span itemprop=price>68<sup>50</sup></span>
            <span itemprop=priceCurrency content=EUR>€</span><link itemprop=availability content=InStock></p>
        <p itemscope><i itemprop=note>Its own item</i><i itemprop=@type>x</i></p>
        <template><i itemprop=name>x</i></template></div><i itemprop=name>Of no item</i>"#;
    let product = json!({"@context": "https://schema.org", "@type": ["Product", "Car"], "@id": "https://shop.example/b/#k",
        "name": "Copper kettle 2 l", "title": "Copper kettle 2 l", "sku": "K&1",
        "image": ["https://shop.example/b/k.png", "https://c.example/"], "manual": "https://shop.example/b/m.pdf",
        "size": "2", "from": "2026-03-04", "until": "2026-04-01",
        "offers": {"@type": "Offer", "price": "68 50", "priceCurrency": "EUR", "availability": "InStock"}});
    assert_eq!(items_of(html), (vec![product, json!({"note": "Its own item"})], false));
}

#[test]
fn itemref_adds_properties_in_document_order_and_the_body_holds_what_follows() {
    let html = "<html itemscope><head><title itemprop=title>A &amp; B</title></head><body itemscope>
        <p itemprop=loose>x</p><div itemscope><p id=a itemprop=n>1</p></div>
        <div itemscope itemref='b a none a c'><p id=c itemprop=n>2</p></div>
        <div itemscope><div id=b><p itemprop=n>3</p><p itemprop=maker itemscope><i itemprop=n>4</i></div></div>";
    let maker = json!({"n": "4"});
    let items = [
        json!({"title": "A & B"}),
        json!({"loose": "x"}),
        json!({"n": "1"}),
        json!({"n": ["1", "2", "3"], "maker": maker}),
        json!({"n": "3", "maker": maker}),
    ];
    assert_eq!(items_of(html), (items.to_vec(), false));
}

#[test]
fn loops_and_deep_nesting_are_cut_with_a_warning() {
    let looping =
        "<p itemscope itemref=a></p><p id=a itemprop=a itemscope itemref=b></p><p id=b itemprop=b itemscope itemref=a>";
    assert_eq!(items_of(looping), (vec![json!({"a": {"b": {}}})], true));
    let nested = |depth| "<div itemprop=in itemscope>".repeat(depth);
    let deepest = vec![(1..32).fold(json!({}), |inner, _| json!({"in": inner}))];
    assert_eq!([items_of(&nested(32)), items_of(&nested(400))], [(deepest.clone(), false), (deepest, true)]);
}

#[test]
fn no_way_of_repeating_makes_the_rows_much_larger_than_the_page() {
    let text = "word ".repeat(20_000);
    for repeating in [
        format!("<div itemscope>{}{text}", "<div itemprop=a>".repeat(500)),
        format!("<p id=a itemprop=a>{text}</p>{}", "<p itemscope itemref=a></p>".repeat(5000)),
        format!("<p id=a>{}</p>{}", "<i id=b></i>".repeat(5000), "<p itemscope itemref=a></p>".repeat(5000)),
        "<div itemscope itemprop='a b c d'>".repeat(30),
        format!("<base href=/{}/><p itemscope>{}", "a".repeat(50_000), "<img itemprop=a src=/>".repeat(5000)),
    ] {
        let (items, has_warned) = items_of(&repeating);
        assert!(has_warned && json!(items).to_string().len() < 3 << 20, "{}", &repeating[..40]);
    }
}

#[test]
fn secrets_do_not_come_back_through_structured_data() {
    let html = r#"<div itemscope itemid="https://me:hunter2a@shop.example/">
        <meta itemprop=csrf-token content=hunter2bXk29fLq07Zr><span hidden itemprop=copy>hunter2bXk29fLq07Zr</span>
        <a itemprop=url href="/in?a=1&amp;access_token=hunter2c">x</a><a itemprop=url href="//me:hunter2d&#64;b.example">x</a>
        <meta itemprop=feed content="https://me:hunter2e&#64;b.example/"><input itemprop=p type=password value=hunter2f>
        <a itemprop=url href="/in?access&#95;token&#61;hunter2g">x</a>
        <span itemprop=accessToken content=hunter2jXk29fLq07Zr></span>
        <textarea hidden itemprop=t name=csrf>hunter2h</textarea></div>
        <script type=application/ld+json>{&quot;accessToken&quot;: &quot;hunter2iXk29fLq07Zr&quot;}</script>"#;
    let sandbox = Sandbox::new();
    sandbox.write("inbox/page.json", capture("https://shop.example/", 1, html));
    sandbox.ok(&["ingest"]);
    let rows = sandbox.lines("SELECT json FROM microdata UNION ALL SELECT json FROM json_ld");
    assert!(rows.len() == 2 && !rows.concat().contains("hunter2"), "{rows:?}");
}
