//! The table `page_offers`.

use serde_json::{Value, json};

use crate::harness::packing::capture;
use crate::harness::{Sandbox, repository};

fn lake_of(pages: &[String]) -> Sandbox {
    let sandbox = Sandbox::new();
    let captures = (1..).zip(pages).map(|(day, html)| capture("https://shop.example/kettle", day, html));
    sandbox.write("inbox/pages.jsonl", captures.collect::<String>());
    sandbox.ok(&["ingest"]);
    sandbox
}

/// Checks each page's rows, which are written as their values that are not NULL, with `;` between rows.
fn check(cases: &[(String, &str)]) {
    let sandbox = lake_of(&cases.iter().map(|(html, _)| html.clone()).collect::<Vec<_>>());
    let found = sandbox.sql(
        "SELECT string_agg(concat_ws(' ', name, brand, sku, gtin, price, currency, availability,
            array_to_string(found_in, '+')), '; ' ORDER BY position) AS offers
        FROM pages LEFT JOIN page_offers USING (page_id) GROUP BY captured_at ORDER BY captured_at",
    );
    assert_eq!(found.len(), cases.len());
    for ((html, expected), row) in cases.iter().zip(found) {
        assert_eq!(row["offers"].as_str().unwrap_or_default(), *expected, "{html}");
    }
}

fn json_ld(items: &Value) -> String {
    format!("<title>Kettle | Shop</title><script type=application/ld+json>{items}</script>")
}

fn kettle(offers: &Value) -> String {
    json_ld(&json!({"@type": "Product", "name": "Kettle", "offers": offers}))
}

#[test]
fn a_product_is_one_row_that_lists_its_sources_and_the_pages_own_comes_first() {
    let pot = json!({"@type": "Product", "name": "Pot", "offers": {"price": 5}});
    let own = json!({"@type": "Product", "name": "Kettle", "brand": {"name": "Otter &amp; Co"}, "offers": {"price": "20.00"}});
    let microdata = "<div itemscope itemtype=https://schema.org/Product><h1 itemprop=name>Kettle</h1><i itemprop=sku>K1</i>
        <meta itemprop=gtin13 content=2000000000015><p itemprop=offers itemscope><i itemprop=price>€20<sup>00</sup></i></div>";
    let tags = "<meta property=product:price:amount content=25><meta property=product:sale_price:amount content=20>
        <meta property=product:price:currency content=eur><meta property=product:availability content='in stock'>";
    let list = json!({"@type": "ItemList", "itemListElement": [{"@type": "ListItem", "item": pot}]});
    check(&[
        (
            format!("{}{tags}{microdata}", json_ld(&json!([pot, own, own]))),
            "Kettle Otter & Co K1 2000000000015 20 EUR InStock json_ld+microdata+open_graph; Pot 5 json_ld",
        ),
        (format!("{}{tags}", json_ld(&list)), "20 EUR InStock open_graph; Pot 5 json_ld"),
        (format!("{}{tags}", json_ld(&pot)), "20 EUR InStock open_graph; Pot 5 json_ld"),
        (
            format!("{}{tags}", kettle(&json!({"price": 18, "priceCurrency": "GBP"}))),
            "Kettle 18 GBP InStock json_ld+open_graph",
        ),
    ]);
}

#[test]
fn offers_are_read_as_shops_write_them() {
    let sold_out = "https://schema.org/OutOfStock";
    let graph = json!({"@graph": [{"@id": "#o", "@type": "Offer", "price": 20},
        {"@type": "product", "name": "Kettle", "offers": {"@id": "#o"}, "brand": {"@id": "#b"}}, {"@id": "#b", "name": "Otter"}]});
    let group = json!({"@type": "ProductGroup", "name": "Kettle", "brand": "Otter", "hasVariant": [
        {"@type": "Product", "sku": "S", "offers": {"price": 20, "url": "/kettle?size=s"}},
        {"@type": "Product", "sku": "L", "name": "Large", "offers": {"price": 30, "url": "/kettle"}}]});
    let sizes = json!([{"sku": "S", "price": 20, "availability": sold_out}, {"sku": "L", "price": 30}]);
    let with_sku = |sku| json_ld(&json!({"@type": "Product", "name": "Kettle", "sku": sku, "offers": sizes}));
    let specified = json!([{"price": 25, "priceType": "https://schema.org/ListPrice"},
        {"@type": "DeliveryChargeSpecification", "price": 4}, {"price": 20, "priceCurrency": "CHF"}]);
    check(&[
        (json_ld(&graph), "Kettle Otter 20 json_ld"),
        (json_ld(&group), "Large Otter L 30 json_ld; Kettle Otter S 20 json_ld"),
        (kettle(&sizes), "Kettle S 20 OutOfStock json_ld; Kettle L 30 json_ld"),
        (with_sku("L"), "Kettle L 30 json_ld; Kettle S 20 OutOfStock json_ld"),
        (with_sku("K"), "Kettle K 30 json_ld; Kettle S 20 OutOfStock json_ld; Kettle L 30 json_ld"),
        (kettle(&json!([{"price": 9, "availability": sold_out}, {"price": 30}, {"price": 20}])), "Kettle 20 json_ld"),
        (kettle(&json!({"@type": "AggregateOffer", "lowPrice": "1.299,00", "highPrice": 2000})), "Kettle 1299 json_ld"),
        (kettle(&json!({"priceCurrency": "USD", "offers": [{"price": 20}]})), "Kettle 20 USD json_ld"),
        (kettle(&json!({"priceSpecification": specified})), "Kettle 20 CHF json_ld"),
        (
            json_ld(&json!({"@type": "Offer", "price": 20, "itemOffered": {"@type": "Product", "name": "Kettle"}})),
            "Kettle 20 json_ld",
        ),
        (kettle(&json!({"price": "1,299", "priceCurrency": "USD"})), "Kettle 1299 USD json_ld"),
        (
            kettle(&json!({"price": "1.299", "priceCurrency": "EUR", "availability": "InStock"})),
            "Kettle EUR InStock json_ld",
        ),
        (kettle(&json!({"price": 0, "availability": sold_out})), "Kettle OutOfStock json_ld"),
        (kettle(&json!({"price": "0.00"})), ""),
        (
            json_ld(
                &json!({"@type": "Review", "itemReviewed": {"@type": "Product", "name": "Pot", "offers": {"price": 5}}}),
            ),
            "",
        ),
    ]);
}

#[test]
fn a_shown_price_counts_only_if_it_is_clearly_that_of_the_pages_product() {
    let page =
        |body: &str| format!("<title>Kettle</title><main><h1>Kettle</h1>{body}<button>Add to cart</button></main>");
    let card = "<div class=item><a href=/pot><img src=p.png>Pot</a><p class=price>£5.00</p></div>";
    let found = "Kettle 68.5 GBP text";
    check(&[
        (page("<p class=price>£68.50 <small>incl. VAT</small></p><p>SKU: K-1</p>"), "Kettle K-1 68.5 GBP text"),
        (page("<p class=price><span>£68</span><span>50</span></p>"), found),
        (page("<p class=price><del>£80</del> <b>£68<sup>50</sup></b></p>"), found),
        (page("<p class=price><i style='text-decoration: line-through'>£80</i> <b>£68.50</b></p>"), found),
        (page("<p><i class=price-regular>£80</i> <b class=price-sale>£68.50</b></p>"), found),
        (
            page("<p>Shipping: <b class=price>£4</b></p><p>RRP <b class=price>£80</b></p><p class=price>£68.50</p>"),
            found,
        ),
        (page("<p><b class=price>£6</b> / month</p><p class=price>£68.50</p>"), found),
        (
            page(&format!("<p class=price>£68.50</p><p>It holds two litres, and whistles when they boil.</p>{card}")),
            found,
        ),
        (page("<p><i class=price>£80</i> <b class=price>£68.50</b></p>"), ""),
        (page("<p class=price><del>£80</del> <b>£68</b><sup>50</sup></p>"), ""),
        (page("<p class=price><s>£80</s></p>"), ""),
        (page(&format!("<p>Sold out</p>{card}")), ""),
        (page(&card.repeat(3)), ""),
        (page(&"<div class=plan><h2>Plan</h2><p class=price>£5.00</p></div>".repeat(2)), ""),
        (page("<p>Kettles cost <b>£68.50</b> last year.</p>"), ""),
        ("<h1>Kettles cost more</h1><p>One is now <b class=price>£68.50</b>.</p>".to_owned(), ""),
    ]);
}

#[test]
fn references_that_loop_or_multiply_end() {
    let looping = kettle(&json!({"@id": "#o", "price": 20, "offers": {"@id": "#o"}}));
    check(&[(looping, "Kettle 20 json_ld")]);
    let sandbox = Sandbox::new();
    sandbox.write(
        "inbox/page.html",
        kettle(&json!({"@id": "#o", "price": 20, "offers": vec![json!({"@id": "#o"}); 2000]})),
    );
    assert!(sandbox.ok(&["ingest"]).err.contains("content_too_large"));
}

#[test]
fn the_documented_queries_give_a_pages_product() {
    let sandbox = lake_of(&[kettle(&json!({"price": 20, "priceCurrency": "EUR", "availability": "InStock"}))]);
    let docs = std::fs::read_to_string(repository("docs/content.md")).unwrap();
    for (heading, row) in
        [("## Microdata", "Kettle"), ("## Prices", "https://shop.example/kettle,Kettle,20.0,EUR,InStock")]
    {
        let query = docs.split(heading).nth(1).and_then(|section| section.split("```").nth(1)?.strip_prefix("sql"));
        assert_eq!(sandbox.lines(query.unwrap()), [row]);
    }
}
