//! The filters of a table's page. Each is a URL parameter such as `is.state=open`, `has.labels=bug` or `null.title=`.

use maud::{Markup, html};
use pagelake_session::Description;

use crate::components::value::value;
use crate::params::Params;
use crate::quote::{identifier, literal};
use crate::result_set::CellType;

/// The operators that the form offers: the name in the URL, and in words.
const OPERATORS: [(&str, &str); 7] = [
    ("contains", "contains"),
    ("is", "is"),
    ("not", "is not"),
    ("min", "is at least"),
    ("max", "is at most"),
    ("null", "is NULL"),
    ("notnull", "is not NULL"),
];

pub(super) struct Filter<'p> {
    /// Its index among the parameters.
    at: usize,
    operator: &'p str,
    pub(super) column: &'p str,
    value: &'p str,
}

pub(super) fn filters(params: &Params) -> Vec<Filter<'_>> {
    let filters = params.pairs.iter().enumerate().filter_map(|(at, (key, value))| {
        let (operator, column) = key.split_once('.')?;
        let is_known = operator == "has" || OPERATORS.iter().any(|&(name, _)| name == operator);
        is_known.then_some(Filter { at, operator, column, value })
    });
    filters.collect()
}

/// The link that adds a filter to those in `params`.
pub(super) fn with_filter(params: &Params, operator: &str, column: &str, value: &str) -> Params {
    let (mut other, pair) = (params.without("page"), (format!("{operator}.{column}"), value.to_owned()));
    if !other.pairs.contains(&pair) {
        other.pairs.push(pair);
    }
    other
}

/// If the request comes from the [`form`], the same link as a click on a value would make.
pub(super) fn typed_filter(params: &Params) -> Option<Params> {
    let (column, operator) = (params.get("column")?, params.get("operator")?);
    let others = params.without("column").without("operator").without("value");
    Some(with_filter(&others, operator, column, params.get("value").unwrap_or_default().trim()))
}

impl Filter<'_> {
    /// Its SQL. A list "is" a value if it has that element.
    pub(super) fn condition(&self, table: &Description) -> String {
        let (name, text) = (identifier(self.column), literal(self.value));
        let is_list = table.columns.iter().any(|it| it.name == self.column && it.type_name.starts_with("list"));
        match (self.operator, is_list) {
            ("has", _) | ("is", true) => format!("array_has({name}, {text})"),
            ("is", false) => format!("{name} = {text}"),
            ("not", true) => format!("array_has({name}, {text}) IS NOT TRUE"),
            ("not", false) => format!("({name} = {text}) IS NOT TRUE"),
            ("contains", true) => format!("strpos(lower(array_to_string({name}, ' ')), lower({text})) > 0"),
            ("contains", false) => format!("strpos(lower(CAST({name} AS TEXT)), lower({text})) > 0"),
            ("min", _) => format!("{name} >= {text}"),
            ("max", _) => format!("{name} <= {text}"),
            ("null", _) => format!("{name} IS NULL"),
            _ => format!("{name} IS NOT NULL"),
        }
    }

    /// The filter in words, as a link that removes it.
    pub(super) fn chip(&self, params: &Params) -> Markup {
        let mut others = params.clone();
        others.pairs.remove(self.at);
        let words = OPERATORS.iter().find(|&&(name, _)| name == self.operator).map_or(self.operator, |&(_, it)| it);
        html! {
            a.chip.filter href=(others.without("page")) title="Remove this filter" {
                (self.column) " " (words)
                @if !self.operator.ends_with("null") { " " (value(CellType::Text, Some(self.value))) }
                " ×"
            }
        }
    }
}

/// The form that adds a filter, which starts at the `first` column that is shown. If the query `failed`, it holds the last filter, and replaces that.
pub(super) fn form(params: &Params, table: &Description, first: &str, failed: bool) -> Markup {
    let last = filters(params).pop().filter(|_| failed);
    let mut others = params.clone();
    if let Some(last) = &last {
        others.pairs.remove(last.at);
    }
    let (column, operator, typed) = last.map_or((first, "", ""), |last| (last.column, last.operator, last.value));
    html! {
        form.fields #filter {
            @for (name, value) in &others.without("page").pairs { input type="hidden" name=(name) value=(value); }
            label { "Column" select name="column" { @for it in &table.columns { option value=(it.name) selected[it.name == column] { (it.name) } } } }
            label { "Condition" select name="operator" { @for (name, words) in OPERATORS { option value=(name) selected[name == operator] { (words) } } } }
            label.grow { "Value" input name="value" value=(typed) autocapitalize="off" placeholder="or click a value below"; }
            button.primary { "Filter" }
        }
    }
}
