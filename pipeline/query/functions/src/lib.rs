//! The SQL functions that pagelake adds to DataFusion, and Postgres's text forms of values.
//!
//! Users call some by name, such as `url_host`. The dialect crate substitutes those named `pg_*` for a DataFusion
//! function or operator that would not give Postgres's answer. All are stateless, so a cluster's executors only need
//! to register [`all`] and [`aggregates`].
//!
//! | modules | contents |
//! |---|---|
//! | `function`, `wrapper`, `types` | helpers to define a scalar function, or to wrap one of DataFusion's |
//! | `urls`, `strings`, `regexp`, `patterns`, `numbers`, `nan`, `lists`, `times`, `intervals`, `fetch_order`, `minhash` | scalar functions, by topic |
//! | `chunks` | `markdown_chunks`, which the view `page_chunks` calls |
//! | `templates` | `to_char`, `to_date` and `to_timestamp` |
//! | `text`, `zone` | parsing and formatting values and time zones as Postgres does |
//! | `ordered_set`, `float_extremes`, `sliding_aggregates`, `interval_aggregates`, `string_agg` | aggregate functions |
//! | `memoize`, `size_limit` | wrappers that cache slow functions, and that limit the size of a result |
//! | `distinct_views` | finding a batch's repeated texts, for `memoize` and for grouping |
//!
//! ```
//! let interval = pagelake_functions::parse_interval("1 day 02:30:00")?;
//! assert_eq!((interval.days, interval.nanoseconds), (1, 9_000_000_000_000));
//! # Ok::<(), datafusion::common::DataFusionError>(())
//! ```

mod chunks;
mod distinct_views;
mod fetch_order;
mod float_extremes;
mod function;
mod interval_aggregates;
mod intervals;
mod lists;
mod memoize;
mod minhash;
mod nan;
mod numbers;
mod ordered_set;
mod patterns;
mod regexp;
mod size_limit;
mod sliding_aggregates;
mod string_agg;
mod strings;
mod templates;
mod text;
mod times;
mod types;
mod urls;
mod wrapper;
mod zone;

use std::collections::HashMap;
use std::sync::{Arc, LazyLock};

use datafusion::execution::registry::MemoryFunctionRegistry;
use datafusion::execution::{FunctionRegistry, SessionStateDefaults};
use datafusion::logical_expr::{AggregateUDF, Expr, ScalarUDF};

pub use distinct_views::distinct_views;
pub use float_extremes::float_extreme;
pub use function::{Call, Function, Row};
pub use interval_aggregates::interval_aggregate;
pub use nan::{has_floats, with_one_nan};
pub use sliding_aggregates::sliding_aggregate;
pub use templates::is_percent_pattern;
pub use text::{ColumnValues, parse_array, parse_interval, quote_element};
pub use types::{INTERVAL, is_interval, list_of};
pub use zone::Zone;

/// Those of `datafusion-pg-functions` that DataFusion lacks, and that agree with Postgres.
const BORROWED: [&str; 9] = [
    "age",
    "div",
    "justify_days",
    "justify_hours",
    "justify_interval",
    "mod",
    "quote_literal",
    "quote_nullable",
    "width_bucket",
];

static FUNCTIONS: LazyLock<HashMap<String, Arc<ScalarUDF>>> = LazyLock::new(|| {
    let mut postgres = MemoryFunctionRegistry::new();
    datafusion_pg_functions::register_all(&mut postgres);
    let borrowed = BORROWED.iter().filter_map(|name| postgres.udf(name).ok());
    let own = [
        chunks::functions(),
        fetch_order::functions(),
        intervals::functions(),
        lists::functions(),
        minhash::functions(),
        nan::functions(),
        numbers::functions(),
        patterns::functions(),
        regexp::functions(),
        templates::functions(),
        text::functions(),
        times::functions(),
        urls::functions(),
    ];
    let own = own.into_iter().flatten().map(|function| Arc::new(ScalarUDF::from(function)));
    let added = borrowed.chain(own).chain(json()).chain([strings::character_length()]);
    let added = added.map(|function| wrapped(&function).unwrap_or(function));
    let replaced =
        SessionStateDefaults::default_scalar_functions().into_iter().filter_map(|function| wrapped(&function));
    // If two functions have the same name, the later one wins.
    replaced.chain(added).map(|function| (function.name().to_owned(), function)).collect()
});

/// The function with all the wrappers that apply to it, or `None` if none does.
fn wrapped(function: &Arc<ScalarUDF>) -> Option<Arc<ScalarUDF>> {
    let wrappers = [
        regexp::with_sql_syntax,
        strings::with_simple_case,
        lists::with_null_lists,
        numbers::with_checked_divisor,
        numbers::with_exact_buckets,
        size_limit::bounded,
        memoize::memoized,
    ];
    wrappers.iter().fold(None, |outer, wrap| wrap(outer.as_ref().unwrap_or(function)).or(outer))
}

fn json() -> [Arc<ScalarUDF>; 13] {
    use datafusion_functions_json::udfs;
    [
        udfs::json_as_text_udf(),
        udfs::json_contains_udf(),
        udfs::json_from_scalar_udf(),
        udfs::json_get_udf(),
        udfs::json_get_array_udf(),
        udfs::json_get_bool_udf(),
        udfs::json_get_float_udf(),
        udfs::json_get_int_udf(),
        udfs::json_get_json_udf(),
        udfs::json_get_str_udf(),
        udfs::json_length_udf(),
        udfs::json_object_keys_udf(),
        udfs::json_union_to_text_udf(),
    ]
}

/// Every scalar function, to be registered after DataFusion's own, some of which they replace.
pub fn all() -> impl Iterator<Item = Arc<ScalarUDF>> {
    FUNCTIONS.values().cloned()
}

/// Every aggregate function, to be registered after DataFusion's own, some of which they replace.
pub fn aggregates() -> impl Iterator<Item = Arc<AggregateUDF>> {
    let substituted =
        float_extremes::aggregates().chain(sliding_aggregates::aggregates()).chain(interval_aggregates::aggregates());
    ordered_set::aggregates().into_iter().chain(substituted).chain([string_agg::string_agg()])
}

/// A call of one of [`all`]. Any other name is a bug in the caller, and panics.
pub fn call(name: &str, arguments: impl IntoIterator<Item = Expr>) -> Expr {
    FUNCTIONS[name].call(arguments.into_iter().collect())
}
