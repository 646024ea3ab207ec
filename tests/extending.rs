//! The extractor of `docs/extending.md`, and all that it gets with no other change to pagelake.

use std::fs;
use std::process::ExitCode;
use std::sync::Arc;

use pagelake_extractor::{Extractor, Keeps, Output};
use pagelake_parse::Page;
use pagelake_schemas::{Table, table};
use serde_json::{Value, json};

table! {
    /// One row per product, from its best capture.
    products "products", key(code) {
        /// The shop's code for it.
        code: Text,
        /// The capture that the row comes from.
        page_id: Text,
        /// Its price.
        cents: Nullable<Int64>,
    }
}

struct Products;

impl Extractor for Products {
    fn name(&self) -> &str {
        "products"
    }

    fn version(&self) -> u32 {
        1
    }

    fn tables(&self) -> Vec<Keeps> {
        vec![Keeps::Best(Arc::clone(&products::TABLE))]
    }

    fn extract(&self, page_id: &str, page: &Page<'_>, output: &mut Output) {
        let Some(code) = page.meta_value("product:code") else { return };
        let cents = page.meta_value("product:cents").and_then(|cents| cents.parse().ok());
        output.capture_of(code.to_owned());
        output.add(&[products::Row { code, page_id, cents }]);
    }
}

table! {
    /// One row per product, from its best capture.
    named_products "products", key(code) {
        /// The shop's code for it.
        code: Text,
        /// The capture that the row comes from.
        page_id: Text,
        /// Its price.
        cents: Nullable<Int64>,
        /// Its name.
        name: Nullable<Text>,
    }
}

/// The same extractor in a later release, where its table has gained a column.
struct NamedProducts;

impl Extractor for NamedProducts {
    fn name(&self) -> &str {
        "products"
    }

    fn version(&self) -> u32 {
        2
    }

    fn tables(&self) -> Vec<Keeps> {
        vec![Keeps::Best(Arc::clone(&named_products::TABLE))]
    }

    fn extract(&self, page_id: &str, page: &Page<'_>, output: &mut Output) {
        let Some(code) = page.meta_value("product:code") else { return };
        let cents = page.meta_value("product:cents").and_then(|cents| cents.parse().ok());
        output.capture_of(code.to_owned());
        output.add(&[named_products::Row { code, page_id, cents, name: page.title.as_deref() }]);
    }
}

/// A still later release, which keeps every capture in the same table.
struct AllProducts;

impl Extractor for AllProducts {
    fn name(&self) -> &str {
        "products"
    }

    fn version(&self) -> u32 {
        3
    }

    fn tables(&self) -> Vec<Keeps> {
        vec![Keeps::Every(Arc::new(Table { key: vec!["page_id".to_owned()], ..Table::clone(&named_products::TABLE) }))]
    }

    fn extract(&self, page_id: &str, page: &Page<'_>, output: &mut Output) {
        NamedProducts.extract(page_id, page, output);
    }
}

/// A build of pagelake.
#[derive(Clone, Copy)]
enum Build {
    Stock,
    WithProducts,
    WithNames,
    WithAll,
}

/// A folder with an inbox of fictional shop pages, and a lake.
struct Shop(tempfile::TempDir);

impl Shop {
    /// The kettle has been captured twice and the teapot once, and a stock build has loaded them.
    fn loaded() -> Self {
        let shop = Self(tempfile::tempdir().unwrap());
        fs::create_dir(shop.path("inbox")).unwrap();
        fs::write(shop.path("inbox/other"), "| About | https://example.com/about |").unwrap();
        shop.capture("kettle", 1, 2500);
        shop.capture("kettle", 2, 2400);
        shop.capture("teapot", 1, 1800);
        shop.load(Build::Stock);
        shop
    }

    fn path(&self, name: &str) -> String {
        self.0.path().join(name).display().to_string()
    }

    fn capture(&self, code: &str, day: u32, cents: u32) {
        let html = format!(
            "<title>The {code}</title><meta name=product:code content={code}><meta name=product:cents content={cents}>"
        );
        let dump = json!({"url": format!("https://shop.example/{code}?day={day}"), "captured_at": format!("2026-03-0{day}T12:00:00Z"), "html": html});
        fs::write(self.path(&format!("inbox/{code}-{day}")), dump.to_string()).unwrap();
    }

    fn succeeds(&self, build: Build, lake: &str, args: &[&str]) -> bool {
        let mut extractors = pagelake_cli::extractors();
        match build {
            Build::Stock => {}
            Build::WithProducts => extractors.push(Box::new(Products)),
            Build::WithNames => extractors.push(Box::new(NamedProducts)),
            Build::WithAll => extractors.push(Box::new(AllProducts)),
        }
        pagelake_cli::run([&["pagelake", "--lake", &self.path(lake)], args].concat(), extractors) == ExitCode::SUCCESS
    }

    #[track_caller]
    fn run(&self, build: Build, args: &[&str]) {
        assert!(self.succeeds(build, "lake", args), "{args:?}");
    }

    #[track_caller]
    fn load(&self, build: Build) {
        self.run(build, &["ingest", &self.path("inbox")]);
        self.run(build, &["verify"]);
    }

    #[track_caller]
    fn lines(&self, build: Build, lake: &str, query: &str) -> Vec<String> {
        assert!(self.succeeds(build, lake, &["sql", "--format", "csv", "--output", &self.path("result"), query]));
        fs::read_to_string(self.path("result")).unwrap().lines().skip(1).map(str::to_owned).collect()
    }

    #[track_caller]
    fn prices(&self, build: Build) -> Vec<String> {
        self.lines(build, "lake", "SELECT code, cents FROM products ORDER BY code")
    }

    fn manifest(&self) -> Value {
        serde_json::from_slice(&fs::read(self.path("lake/current/manifest.json")).unwrap()).unwrap()
    }
}

#[test]
fn a_new_extractor_fills_its_table_from_the_pages_that_a_lake_has() {
    let (shop, build) = (Shop::loaded(), Build::WithProducts);
    let before = shop.manifest();
    assert_eq!(shop.prices(build), [""; 0]);
    assert_eq!(shop.manifest(), before);

    fs::remove_dir_all(shop.path("inbox")).unwrap();
    shop.run(build, &["compact"]);
    assert_eq!(shop.prices(build), ["kettle,2400", "teapot,1800"]);
    assert_eq!(shop.manifest()["tables"]["pull_requests"], before["tables"]["pull_requests"]);
    assert_eq!(fs::read_dir(shop.path("lake/products")).unwrap().count(), 1);
    shop.run(build, &["verify"]);
}

#[test]
fn its_table_follows_recaptures_and_forget() {
    let (shop, build) = (Shop::loaded(), Build::WithProducts);
    shop.capture("teapot", 3, 1500);
    shop.capture("teapot", 2, 1700);
    shop.capture("cup", 1, 300);
    shop.load(build);
    assert_eq!(shop.prices(build), ["cup,300", "kettle,2400", "teapot,1500"]);
    shop.run(
        build,
        &["forget", "--url", "https://shop.example/teapot?day=3", "--url", "https://shop.example/cup?day=1"],
    );
    assert_eq!(shop.prices(build), ["kettle,2400", "teapot,1700"]);
    shop.run(build, &["ingest", "--reparse", &shop.path("inbox")]);
    assert_eq!(shop.prices(build), ["kettle,2400", "teapot,1700"]);
    shop.run(build, &["verify"]);
}

#[test]
fn verify_finds_damage_to_its_table_and_rebuild_mends_it() {
    let (shop, build) = (Shop::loaded(), Build::WithProducts);
    shop.load(build);
    let file = fs::read_dir(shop.path("lake/products")).unwrap().next().unwrap().unwrap().path();
    fs::write(file, "PAR1").unwrap();
    assert!(!shop.succeeds(build, "lake", &["verify"]));
    shop.run(build, &["rebuild"]);
    shop.run(build, &["verify"]);
    assert_eq!(shop.prices(build), ["kettle,2400", "teapot,1800"]);
}

#[test]
fn an_export_has_its_table_for_any_build_to_read() {
    let shop = Shop::loaded();
    shop.load(Build::WithProducts);
    shop.run(Build::WithProducts, &["export", &shop.path("copy")]);
    assert_eq!(shop.lines(Build::Stock, "copy", "SELECT sum(cents) FROM products"), ["4200"]);
    assert!(shop.succeeds(Build::Stock, "copy", &["verify"]));
}

#[test]
fn its_table_gains_a_column_and_an_older_build_then_only_reads() {
    let (shop, names) = (Shop::loaded(), "SELECT code, name FROM products ORDER BY code");
    shop.load(Build::WithProducts);
    assert_eq!(shop.lines(Build::WithNames, "lake", names), ["kettle,", "teapot,"]);
    shop.capture("cup", 1, 300);
    shop.load(Build::WithNames);
    let named = ["cup,The cup", "kettle,The kettle", "teapot,The teapot"];
    assert_eq!(shop.lines(Build::WithNames, "lake", names), named);

    let before = shop.manifest();
    shop.capture("cup", 2, 200);
    for args in [&["ingest", &shop.path("inbox")][..], &["rebuild"], &["compact"]] {
        assert!(!shop.succeeds(Build::WithProducts, "lake", args), "{args:?}");
    }
    assert_eq!(shop.manifest(), before);
    assert_eq!(shop.lines(Build::WithProducts, "lake", names), named);
}

#[test]
fn its_table_can_change_which_captures_it_keeps() {
    let shop = Shop::loaded();
    shop.load(Build::WithProducts);
    shop.capture("cup", 1, 300);
    shop.load(Build::WithAll);
    shop.run(Build::WithAll, &["forget", "--url", "https://shop.example/teapot?day=1"]);
    assert_eq!(shop.lines(Build::Stock, "lake", "SELECT cents FROM products ORDER BY 1"), ["300", "2400", "2500"]);
}

#[test]
#[should_panic = "is used twice"]
fn two_extractors_cannot_share_a_name() {
    pagelake_extractor::Extractors::new(vec![Box::new(Products), Box::new(AllProducts)]);
}

#[test]
fn a_build_without_the_extractor_carries_its_table_along() {
    let shop = Shop::loaded();
    shop.load(Build::WithProducts);
    let before = shop.manifest();
    shop.capture("teapot", 2, 1700);
    shop.load(Build::Stock);
    shop.run(Build::Stock, &["rebuild"]);
    assert_eq!(shop.manifest()["tables"]["products"], before["tables"]["products"]);

    // A forgotten page leaves every table, but only the extractor can put the next best in its place.
    shop.run(Build::Stock, &["forget", "--url", "https://shop.example/kettle?day=2"]);
    assert_eq!(shop.prices(Build::Stock), ["teapot,1800"]);
    shop.load(Build::WithProducts);
    assert_eq!(shop.prices(Build::Stock), ["kettle,2500", "teapot,1700"]);
}

#[test]
fn the_docs_show_this_extractor() {
    let blocks = include_str!("../docs/extending.md").split("```rust\n").skip(1);
    let shown = blocks.filter_map(|block| block.split_once("```")).next().unwrap().0;
    assert!(shown.contains("impl Extractor") && include_str!("extending.rs").contains(shown));
}
