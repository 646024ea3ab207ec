//! The functions that clients call to learn about the server and its catalog.

use std::sync::{Arc, Weak};

use datafusion::arrow::array::{ArrayRef, BooleanArray, Int32Array, Int64Array, StringViewArray};
use datafusion::arrow::datatypes::DataType::{self, Boolean, Int32, Int64, Utf8View};
use datafusion::common::{Result, ScalarValue, exec_datafusion_err};
use datafusion::prelude::SessionContext;
use datafusion_pg_catalog::pg_catalog::quote_ident_udf::create_parse_ident_udf;
use pagelake_functions::{Function, Row, list_of};
use postgres_types::Type;

use super::base_tables::{key_name, oid_of};
use super::user_catalog::{CATALOG, SCHEMA, TableSize, UserCatalog};
use crate::no_table;
use crate::pg_types::{postgres_type, sql_name, type_named};

type TableSizes = Arc<dyn Fn() -> Result<Vec<TableSize>> + Send + Sync>;

/// Drivers parse this text to learn which Postgres release the server is compatible with.
const VERSION: &str = concat!("PostgreSQL 16.6 (pagelake ", env!("CARGO_PKG_VERSION"), ")");
const NAMESPACES: [(&str, i32); 3] = [(SCHEMA, 2200), ("pg_catalog", 11), ("information_schema", 13_000)];
const WRITING_PRIVILEGES: [&str; 8] =
    ["insert", "update", "delete", "truncate", "references", "trigger", "create", "temp"];

/// Registers the functions that describe the server and `catalog`, such as `version()` and `obj_description`.
///
/// `catalog` is a weak reference because the context owns both it and the functions.
pub fn register_functions(context: &SessionContext, catalog: &Weak<dyn UserCatalog>, sizes: TableSizes) {
    let functions = [
        constants(),
        type_functions(),
        setting_functions(catalog),
        relation_functions(catalog),
        size_functions(&sizes),
    ];
    functions.into_iter().flatten().for_each(|function| context.register_udf(function.into()));
    context.register_udf(create_parse_ident_udf());
}

/// A function that takes any arguments: an integer as `Int64`, and text as `Utf8View`.
fn with_any_arguments(
    usage: &'static str,
    returns: DataType,
    body: impl Fn(&pagelake_functions::Call) -> Result<ArrayRef> + Send + Sync + 'static,
) -> Function {
    let plain = |given: &DataType| match given {
        integer if integer.is_integer() => Int64,
        text if text.is_string() || text.is_null() => Utf8View,
        other => other.clone(),
    };
    Function::typed(usage, move |given| Some((given.iter().map(plain).collect(), returns.clone())), body)
}

/// Functions with a constant result.
fn constants() -> Vec<Function> {
    let (text, no_text) = (|text: &str| ScalarValue::Utf8View(Some(text.to_owned())), ScalarValue::Utf8View(None));
    let constants = [
        ("version()", text(VERSION)),
        ("current_database()", text(CATALOG)),
        ("current_schema()", text(SCHEMA)),
        ("pg_get_userbyid(oid)", text(CATALOG)),
        ("pg_encoding_to_char(number)", text("UTF8")),
        ("pg_client_encoding()", text("UTF8")),
        ("pg_backend_pid()", std::process::id().cast_signed().into()),
        ("pg_my_temp_schema()", 0.into()),
        ("pg_is_in_recovery()", false.into()),
        ("pg_is_other_temp_schema(oid)", false.into()),
        ("pg_relation_is_publishable(oid)", false.into()),
        ("pg_table_is_visible(oid)", true.into()),
        ("pg_type_is_visible(oid)", true.into()),
        ("pg_function_is_visible(oid)", true.into()),
        ("pg_collation_is_visible(oid)", true.into()),
        ("pg_stat_get_numscans(oid)", 0_i64.into()),
        ("pg_indexes_size(oid)", 0_i64.into()),
        ("pg_advisory_unlock_all()", no_text.clone()),
        ("pg_get_expr(expression, oid)", no_text.clone()),
        ("pg_get_partkeydef(oid)", no_text.clone()),
        ("pg_get_serial_sequence(table, column)", no_text.clone()),
        ("pg_tablespace_location(oid)", no_text.clone()),
        ("shobj_description(oid, catalog)", no_text),
        ("pg_partition_ancestors(oid)", ScalarValue::Int32(None)),
    ];
    let constant = |(usage, value): (&'static str, ScalarValue)| {
        with_any_arguments(usage, value.data_type(), move |call| value.to_array_of_size(call.rows()))
    };
    let privileges = [
        "has_table_privilege(...)",
        "has_schema_privilege(...)",
        "has_database_privilege(...)",
        "has_column_privilege(...)",
        "has_any_column_privilege(...)",
    ];
    let reads = |row: Row| {
        let is_read = |wanted: &str| !WRITING_PRIVILEGES.iter().any(|writing| wanted.trim().starts_with(writing));
        row.is_text(row.count() - 1) && row.text(row.count() - 1).to_lowercase().split(',').any(is_read)
    };
    let privileges = privileges.map(|usage| {
        with_any_arguments(usage, Boolean, move |call| call.map::<BooleanArray, _>(|row| Ok(Some(reads(row)))))
    });
    let schemas = Function::new("current_schemas(with_implicit)", [Boolean], list_of(Utf8View), |call| {
        call.map_to_lists(|row| {
            Ok(Some([row.boolean(0).then_some("pg_catalog"), Some(SCHEMA)].into_iter().flatten().map(Some).collect()))
        })
    });
    constants.into_iter().map(constant).chain(privileges).chain([schemas]).collect()
}

/// A function from a name or an id to the id. Without `must_exist`, an unknown name gives NULL.
fn lookup(
    usage: &'static str,
    must_exist: bool,
    find: impl Fn(&str) -> Option<i32> + Send + Sync + 'static,
) -> Function {
    with_any_arguments(usage, Int32, move |call| {
        call.map::<Int32Array, _>(|row| {
            if !row.is_text(0) {
                return Ok(i32::try_from(row.integer(0)).ok());
            }
            let schemas = ["pg_catalog.", "public.", "\"public\"."];
            let name = schemas.into_iter().fold(row.text(0), str::trim_start_matches);
            let quoted = name.strip_prefix('"').and_then(|name| name.strip_suffix('"'));
            let name = quoted.map_or_else(|| name.to_lowercase(), str::to_owned);
            match name.parse().ok().or_else(|| find(&name)) {
                None if must_exist => Err(no_table(&name, &[]).into()),
                found => Ok(found),
            }
        })
    })
}

/// A function from an id, and any further arguments, to a text.
fn id_to_text(usage: &'static str, name: impl Fn(i32, Row) -> Option<String> + Send + Sync + 'static) -> Function {
    with_any_arguments(usage, Utf8View, move |call| {
        call.map_first::<StringViewArray, _>(|row| {
            let oid = if row.is_text(0) { row.text(0).parse().ok() } else { i32::try_from(row.integer(0)).ok() };
            Ok(oid.and_then(|oid| name(oid, row)))
        })
    })
}

fn type_functions() -> Vec<Function> {
    let oid = |name: &str| type_named(name).map(|known| known.oid().cast_signed());
    let name = |oid: i32, _: Row| Some(type_name(oid.into()));
    let of_a_list = |given: &[DataType]| (given.len() == 1).then(|| (vec![list_of(Int64)], list_of(Utf8View)));
    let names = Function::typed("pg_regtype_names(oids)", of_a_list, |call| {
        call.map_to_lists(|row| Ok(Some(row.integers(0).into_iter().map(|oid| oid.map(type_name)).collect())))
    });
    let type_of = Function::typed(
        "pg_typeof(value)",
        |given| (given.len() == 1).then(|| (given.to_vec(), Utf8View)),
        |call| ScalarValue::Utf8View(Some(sql_name(&postgres_type(call.data_type(0))))).to_array_of_size(call.rows()),
    );
    vec![
        lookup("pg_regtype(name)", true, oid),
        lookup("to_regtype(name)", false, oid),
        lookup("pg_regnamespace(name)", true, |name| {
            NAMESPACES.iter().find(|(known, _)| *known == name).map(|&(_, oid)| oid)
        }),
        id_to_text("pg_regnamespace_name(oid)", |oid, _| {
            NAMESPACES.iter().find(|(_, known)| *known == oid).map(|&(name, _)| name.to_owned())
        }),
        id_to_text("pg_regtype_name(oid)", name),
        id_to_text("format_type(oid, modifier)", name),
        names,
        type_of,
    ]
}

fn type_name(oid: i64) -> String {
    u32::try_from(oid).ok().and_then(Type::from_oid).map_or_else(|| "-".to_owned(), |known| sql_name(&known))
}

fn setting_functions(catalog: &Weak<dyn UserCatalog>) -> Vec<Function> {
    let session = |catalog: &Weak<dyn UserCatalog>| {
        catalog.upgrade().ok_or_else(|| exec_datafusion_err!("the session has ended"))
    };
    let [read, write, user] = [(); 3].map(|()| Weak::clone(catalog));
    vec![
        Function::new("current_setting(name[, missing_ok])", [Utf8View, Boolean], Utf8View, move |call| {
            let variables = session(&read)?.copy_variables();
            call.map::<StringViewArray, _>(|row| match variables.get(row.text(0)) {
                Err(_) if row.count() > 1 && row.boolean(1) => Ok(None),
                found => Ok(Some(found?.1.to_owned())),
            })
        }),
        Function::new("set_config(name, value, is_local)", [Utf8View, Utf8View, Boolean], Utf8View, move |call| {
            let catalog = session(&write)?;
            call.map::<StringViewArray, _>(|row| {
                catalog.set_variable(row.text(0), row.text(1), row.boolean(2))?;
                Ok(Some(catalog.copy_variables().value(row.text(0)).to_owned()))
            })
        }),
        with_any_arguments("pg_current_user()", Utf8View, move |call| {
            let name = session(&user)?.copy_variables().value("session_authorization").to_owned();
            ScalarValue::Utf8View(Some(name)).to_array_of_size(call.rows())
        }),
    ]
}

fn relation_functions(catalog: &Weak<dyn UserCatalog>) -> Vec<Function> {
    let oid = |catalog: Weak<dyn UserCatalog>| {
        move |name: &str| (name.starts_with("pg_") || catalog.upgrade()?.table_exist(name)).then(|| oid_of(name))
    };
    let of_relation = |usage, text: fn(&dyn UserCatalog, &str, Row) -> Option<String>| {
        let catalog = Weak::clone(catalog);
        id_to_text(usage, move |oid, row| {
            let catalog = catalog.upgrade()?;
            text(&*catalog, &catalog.table_names().into_iter().find(|name| oid_of(name) == oid)?, row)
        })
    };
    let of_key = |usage, text: fn(&str, &[String], Option<usize>) -> Option<String>| {
        let catalog = Weak::clone(catalog);
        id_to_text(usage, move |oid, row| {
            let catalog = catalog.upgrade()?;
            let table = catalog.table_names().into_iter().find(|name| oid_of(&key_name(name)) == oid)?;
            let has_number = row.count() > 1 && row.is_integer(1);
            let column = has_number.then(|| usize::try_from(row.integer(1) - 1).ok()).flatten();
            text(&table, &catalog.primary_key(&table)?, column)
        })
    };
    vec![
        lookup("pg_regclass(name)", true, oid(Weak::clone(catalog))),
        lookup("to_regclass(name)", false, oid(Weak::clone(catalog))),
        of_relation("pg_regclass_name(oid)", |_, name, _| Some(name.to_owned())),
        of_relation("obj_description(oid, catalog)", |catalog, name, _| catalog.description(name, None)),
        of_relation("pg_get_viewdef(oid)", |catalog, name, _| catalog.view_definition(name)),
        of_relation("col_description(oid, number)", |catalog, name, row| {
            let at =
                usize::try_from(Some(row).filter(|row| row.count() > 1 && row.is_integer(1))?.integer(1) - 1).ok()?;
            // Planning a view awaits no I/O, so blocking on it is safe.
            let schema = futures::executor::block_on(catalog.table(name)).ok()??.schema();
            catalog.description(name, Some(schema.fields().get(at)?.name()))
        }),
        of_key("pg_get_constraintdef(oid)", |_, key, _| Some(format!("PRIMARY KEY ({})", key.join(", ")))),
        of_key("pg_get_indexdef(oid)", |table, key, column| {
            let (index, columns) = (key_name(table), key.join(", "));
            let whole = format!("CREATE UNIQUE INDEX {index} ON public.{table} USING btree ({columns})");
            column.map_or(Some(whole), |at| key.get(at).cloned())
        }),
    ]
}

fn size_functions(sizes: &TableSizes) -> Vec<Function> {
    let measure = |usage, measure: fn(&TableSize) -> u64| {
        let sizes = Arc::clone(sizes);
        with_any_arguments(usage, Int64, move |call| {
            let sizes = sizes()?;
            call.map::<Int64Array, _>(|row| {
                let oid = if row.is_text(0) { oid_of(row.text(0)).into() } else { row.integer(0) };
                let table = sizes.iter().find(|table| i64::from(oid_of(&table.name)) == oid);
                Ok(Some(table.map_or(0, measure).cast_signed()))
            })
        })
    };
    let pretty = Function::new("pg_size_pretty(bytes)", [Int64], Utf8View, |call| {
        call.map::<StringViewArray, _>(|row| {
            let sizes = ["bytes", "kB", "MB", "GB", "TB", "PB"]
                .into_iter()
                .zip(0..)
                .map(|(unit, power)| (unit, (row.integer(0) as f64 / 1024_f64.powi(power)).round()));
            Ok(sizes.into_iter().find(|(_, size)| size.abs() < 10_240.0).map(|(unit, size)| format!("{size} {unit}")))
        })
    });
    let bytes = ["pg_relation_size(oid)", "pg_table_size(oid)", "pg_total_relation_size(oid)"]
        .map(|usage| measure(usage, |table| table.bytes));
    bytes.into_iter().chain([measure("pg_stat_get_live_tuples(oid)", |table| table.rows), pretty]).collect()
}
