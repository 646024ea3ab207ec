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
fn digits_of_different_elements_are_one_price_only_as_cents_that_touch() {
    let stated = |price| {
        format!(
            "<p itemscope itemtype=https://schema.org/Offer><i itemprop=name>Pot</i><i itemprop=price>{price} €</i>"
        )
    };
    let shown = |price| format!("<h1>Pot</h1><p class=price>{price} €</p><button>Add to cart</button>");
    let mut cases =
        vec![(stated("68<sup>50</sup>"), "Pot 68.5 EUR microdata"), (shown("68<sup>50</sup>"), "Pot 68.5 EUR text")];
    for price in [
        "<del>199</del> <ins>159</ins>",
        "<del>199</del>&nbsp;<ins>159</ins>",
        "<del>79</del><ins>59</ins>",
        "<b>79</b> <b>59</b>",
        "<b>199</b> <b>159</b>",
        "1<sup>659</sup>",
        "<b>1</b> <b>659 €</b>",
        "<b>€1</b><sup>659</sup>",
    ] {
        cases.extend([(stated(price), ""), (shown(price), "")]);
    }
    check(&cases);
}

#[test]
fn another_product_comes_first_only_on_a_list() {
    let stool = json!({"@type": "Product", "name": "Stool", "offers": {"price": 49}});
    let card = "<div itemscope itemtype=https://schema.org/Product><a href=/mug><i itemprop=name>Mug</i></a>
        <i itemprop=price>5</i></div>";
    let page = |body: &str| format!("<title>Kettle</title><h1>Kettle</h1>{body}");
    let (buy, related) = ("<button>Add to cart</button>", format!("<section class=related>{card}</section>"));
    check(&[
        (
            json_ld(&json!({"@type": "Product", "name": "Kettle", "isRelatedTo": stool})),
            "Kettle json_ld; Stool 49 json_ld",
        ),
        (page(&format!("<p class=price>£49</p>{related}{buy}")), "Kettle 49 GBP text; Mug 5 microdata"),
        (page(&related), "Kettle text; Mug 5 microdata"),
        (page(&format!("{buy}{card}")), "Kettle text; Mug 5 microdata"),
        (page(&card.repeat(2)), "Mug 5 microdata"),
        (json_ld(&json!({"@type": "Store", "name": "Shop", "offers": stool})), "Stool 49 json_ld"),
    ]);
}

#[test]
fn the_price_is_what_anyone_pays_for_one_new_item() {
    let beside = |key: &str, value| kettle(&json!([{"price": 7, key: value}, {"price": 10}]));
    let page = |body: &str| format!("<h1>Kettle</h1>{body}<button>Add to cart</button>");
    let (regular, words) =
        ("<p class=price>Regular price £100</p>", "<p>It holds two litres, and whistles when they boil.</p>");
    check(&[
        (beside("validForMemberTier", json!({"name": "Gold"})), "Kettle 10 json_ld"),
        (beside("eligibleQuantity", json!({"minValue": 100})), "Kettle 10 json_ld"),
        (beside("eligibleQuantity", json!({"minValue": "1"})), "Kettle 7 json_ld"),
        (beside("itemCondition", json!("https://schema.org/UsedCondition")), "Kettle 10 json_ld"),
        (kettle(&json!({"price": 7, "itemCondition": "UsedCondition"})), "Kettle 7 json_ld"),
        (kettle(&json!({"price": "£20", "priceCurrency": "USD"})), ""),
        (page("<p class=price>Discount: £10</p>"), ""),
        (page(regular), "Kettle 100 GBP text"),
        (page(&format!("{regular}{words}<p class=price>Sale price £80</p>")), "Kettle 80 GBP text"),
        (page("<p class=price>1,980円（税込）</p>"), "Kettle 1980 JPY text"),
        (page("<p class=price>1 299:-</p>"), "Kettle 1299 text"),
    ]);
}

#[test]
fn reading_a_price_again_counts_towards_the_limit() {
    for price in [json!(vec!["$1".repeat(45); 100]), json!(" ".repeat(100_000))] {
        let product = json!({"@type": "Product", "name": "Kettle", "offers": vec![json!({"@id": "#o"}); 300]});
        let sandbox = Sandbox::new();
        sandbox.write("inbox/page.html", json_ld(&json!([{"@id": "#o", "price": price}, product])));
        assert!(sandbox.ok(&["ingest"]).err.contains("content_too_large"));
    }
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
