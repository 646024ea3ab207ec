//! Session variables, for `SET`, `SHOW` and `RESET`. A value that pagelake would not honour is refused.

use std::collections::BTreeMap;
use std::time::Duration;

use datafusion::sql::sqlparser::ast::{self, ContextModifier, Expr, Reset, Set};
use pagelake_functions::{Zone, parse_interval};

use crate::syntax::{folded, last_name, text_of};
use crate::{Result, SqlError};

/// Which values a setting takes.
enum Policy {
    /// It cannot be set.
    Fixed,
    /// Any value is accepted and has no effect: it is only a label, or concerns locks, writes, notices or Postgres's
    /// planner.
    Ignored,
    /// The value's first word must be one of these, ignoring case. They describe what pagelake always does.
    Only(&'static [&'static str]),
    /// It is checked, and changes what statements do.
    Honoured,
}

/// Each setting's name, default and policy.
#[rustfmt::skip]
const KNOWN: [(&str, &str, Policy); 33] = [
    ("application_name", "", Policy::Ignored),
    ("bytea_output", "hex", Policy::Only(&["hex"])),
    ("client_encoding", "UTF8", Policy::Only(&["utf8", "utf-8", "unicode", "sql_ascii"])),
    ("client_min_messages", "notice", Policy::Ignored),
    ("DateStyle", "ISO, MDY", Policy::Only(&["iso"])),
    ("default_transaction_isolation", "read committed", Policy::Honoured),
    ("default_transaction_read_only", "off", Policy::Ignored),
    ("extra_float_digits", "1", Policy::Only(&["1", "2", "3"])),
    ("idle_in_transaction_session_timeout", "0", Policy::Only(&["0"])),
    ("in_hot_standby", "off", Policy::Fixed),
    ("integer_datetimes", "on", Policy::Fixed),
    ("IntervalStyle", "postgres", Policy::Honoured),
    ("is_superuser", "off", Policy::Fixed),
    ("jit", "off", Policy::Only(&["off", "false", "0"])),
    ("lc_collate", "C", Policy::Fixed),
    ("lock_timeout", "0", Policy::Ignored),
    ("max_identifier_length", "63", Policy::Fixed),
    ("max_index_keys", "32", Policy::Fixed),
    ("max_parallel_workers_per_gather", "2", Policy::Ignored),
    ("random_page_cost", "4", Policy::Ignored),
    ("row_security", "on", Policy::Ignored),
    ("search_path", "public", Policy::Honoured),
    ("server_encoding", "UTF8", Policy::Fixed),
    ("server_version", "16.6", Policy::Fixed),
    ("server_version_num", "160006", Policy::Fixed),
    ("session_authorization", "pagelake", Policy::Fixed),
    ("standard_conforming_strings", "on", Policy::Only(&["on", "true", "1"])),
    ("statement_timeout", "0", Policy::Honoured),
    ("synchronous_commit", "on", Policy::Ignored),
    ("TimeZone", "UTC", Policy::Honoured),
    ("transaction_isolation", "read committed", Policy::Honoured),
    ("transaction_read_only", "on", Policy::Ignored),
    ("work_mem", "4MB", Policy::Ignored),
];
const ISOLATION_LEVELS: [&str; 4] = ["read uncommitted", "read committed", "repeatable read", "serializable"];

/// The values of one session's variables. A transaction keeps a copy for rollback.
#[derive(Clone, Debug, Default)]
pub struct Variables {
    /// The values from the client's startup message, which `RESET` restores.
    initial: BTreeMap<&'static str, String>,
    session: BTreeMap<&'static str, String>,
    /// From `SET LOCAL`.
    local: BTreeMap<&'static str, String>,
}

fn known(name: &str) -> Result<&'static (&'static str, &'static str, Policy)> {
    let name = match name.to_ascii_lowercase().as_str() {
        "time zone" => "timezone",
        "transaction isolation level" => "transaction_isolation",
        "session authorization" => "session_authorization",
        _ => name,
    };
    KNOWN.iter().find(|(known, ..)| known.eq_ignore_ascii_case(name)).ok_or_else(|| {
        SqlError::new(
            "42704",
            format!("unrecognized configuration parameter \"{name}\""),
            "SELECT * FROM pg_settings lists those that pagelake has",
        )
    })
}

impl Variables {
    /// A setting's proper name, and its value.
    pub fn get(&self, name: &str) -> Result<(&'static str, &str)> {
        let (name, default, _) = known(name)?;
        let value = [&self.local, &self.session, &self.initial].into_iter().find_map(|values| values.get(name));
        match value {
            None if *name == "transaction_isolation" => Ok((name, self.value("default_transaction_isolation"))),
            _ => Ok((name, value.map_or(*default, String::as_str))),
        }
    }

    /// Every setting and its value.
    pub fn all(&self) -> impl Iterator<Item = (&'static str, &str)> {
        KNOWN.iter().filter_map(|(name, ..)| self.get(name).ok())
    }

    /// Changes a setting, to its default if `value` is `None`. A local one lasts until [`Variables::end_transaction`].
    pub fn set(&mut self, name: &str, value: Option<&str>, is_local: bool) -> Result<()> {
        let (name, default, policy) = known(name)?;
        let default = self.initial.get(name).map_or(*default, String::as_str);
        let value =
            value.map_or_else(|| Ok(default.to_owned()), |value| checked(name, default, policy, value.trim()))?;
        self.local.remove(name);
        let scope = if is_local { &mut self.local } else { &mut self.session };
        scope.insert(name, value);
        Ok(())
    }

    /// Makes the present values those that `RESET` goes back to.
    pub fn start_as(&mut self, user: &str) {
        self.initial = std::mem::take(&mut self.session);
        self.initial.insert("session_authorization", user.to_owned());
    }

    /// Undoes every `SET`.
    pub fn reset(&mut self) {
        self.session.clear();
        self.local.clear();
    }

    /// Undoes every `SET LOCAL`.
    pub fn end_transaction(&mut self) {
        self.local.clear();
    }

    pub(crate) fn value(&self, name: &str) -> &str {
        self.get(name).map_or("", |(_, value)| value)
    }

    /// The session's time zone.
    pub fn zone(&self) -> Result<Zone> {
        zone(self.value("TimeZone"))
    }

    /// `statement_timeout`, or `None` if it is 0.
    pub fn timeout(&self) -> Option<Duration> {
        timeout(self.value("statement_timeout")).filter(|timeout| !timeout.is_zero())
    }

    /// Carries out a `SET` or a `RESET`. Returns false for any other statement, and for DataFusion's own settings.
    pub fn apply(&mut self, statement: &ast::Statement) -> Result<bool> {
        match statement {
            ast::Statement::Set(Set::SingleAssignment { variable, .. }) if variable.0.len() > 1 => return Ok(false),
            ast::Statement::Set(Set::SingleAssignment { scope, variable, values, .. }) => {
                self.set(&last_name(variable), written(values).as_deref(), *scope == Some(ContextModifier::Local))?;
            }
            ast::Statement::Set(Set::SetTimeZone { local, value }) => {
                let value = written(std::slice::from_ref(value)).filter(|value| value != "local");
                self.set("TimeZone", value.as_deref(), *local)?;
            }
            ast::Statement::Set(Set::SetNames { charset_name, .. }) => {
                self.set("client_encoding", Some(&charset_name.value), false)?
            }
            ast::Statement::Set(Set::SetTransaction { modes, snapshot: None, session }) => {
                self.set_modes(modes, *session)?
            }
            ast::Statement::Set(_) => {
                return Err(SqlError::unsupported("this kind of SET", "write SET name = value; there are no roles"));
            }
            ast::Statement::Reset(reset) => match &reset.reset {
                Reset::ALL => self.reset(),
                Reset::ConfigurationParameter(name) => self.set(&name.to_string(), None, false)?,
            },
            _ => return Ok(false),
        }
        Ok(true)
    }

    /// Sets the isolation level of this transaction, or with `is_default`, of all later ones.
    pub fn set_modes(&mut self, modes: &[ast::TransactionMode], is_default: bool) -> Result<()> {
        let name = if is_default { "default_transaction_isolation" } else { "transaction_isolation" };
        modes.iter().try_for_each(|mode| match mode {
            ast::TransactionMode::IsolationLevel(level) => self.set(name, Some(&level.to_string()), !is_default),
            ast::TransactionMode::AccessMode(_) => Ok(()),
        })
    }
}

/// The value after `SET name =`, or `None` for `DEFAULT`.
fn written(values: &[Expr]) -> Option<String> {
    let one = |value: &Expr| match value {
        Expr::Identifier(word) => Some(folded(word)).filter(|word| word != "default"),
        // The signs differ: a positive interval is east of UTC, but a positive offset in a zone's name is west.
        Expr::Interval(interval) if let Some(offset) = text_of(&interval.value) => Some(
            offset
                .strip_prefix('-')
                .map_or_else(|| format!("UTC-{}", offset.trim_start_matches('+')), |west| format!("UTC+{west}")),
        ),
        _ => Some(text_of(value).map_or_else(|| value.to_string(), str::to_owned)),
    };
    Some(values.iter().map(one).collect::<Option<Vec<_>>>()?.join(", "))
}

/// Validates a value, and returns its canonical form.
fn checked(name: &str, default: &str, policy: &Policy, value: &str) -> Result<String> {
    let lower = value.trim_matches('\'').to_ascii_lowercase();
    let refused = |hint: &str| SqlError::new("22023", format!("pagelake cannot honour {name} = {value}"), hint);
    let always = format!("it is always {default}");
    match (policy, name) {
        (Policy::Fixed, _) => Err(SqlError::new("55P02", format!("parameter \"{name}\" cannot be changed"), always)),
        (Policy::Ignored, _) => Ok(value.to_owned()),
        (Policy::Only(allowed), _) => {
            let first = lower.split([',', ' ']).next().unwrap_or_default();
            let kept = if name == "extra_float_digits" { value } else { default };
            allowed.contains(&first).then(|| kept.to_owned()).ok_or_else(|| match name {
                "client_encoding" => refused("it sends only UTF8; set PGCLIENTENCODING=UTF8"),
                _ => refused(&always),
            })
        }
        (_, "TimeZone") => {
            zone(value).map(|zone| if zone.name().starts_with(['+', '-']) { value } else { zone.name() }.to_owned())
        }
        (_, "statement_timeout") => {
            let millis =
                timeout(value).ok_or_else(|| refused("write milliseconds, or a time such as '30s'"))?.as_millis();
            let unit = [(3_600_000, "h"), (60_000, "min"), (1000, "s"), (1, "ms")]
                .into_iter()
                .find(|(size, _)| millis > 0 && millis % size == 0);
            Ok(unit.map_or_else(|| "0".to_owned(), |(size, unit)| format!("{}{unit}", millis / size)))
        }
        (_, "search_path") if lower.split(',').any(|schema| schema.trim().trim_matches('"') == "public") => {
            Ok(value.to_owned())
        }
        (_, "transaction_isolation" | "default_transaction_isolation")
            if ISOLATION_LEVELS.contains(&lower.as_str()) =>
        {
            Ok(lower)
        }
        _ => (lower == default).then_some(lower).ok_or_else(|| refused(&always)),
    }
}

/// A bare number is hours east of UTC.
fn zone(value: &str) -> Result<Zone> {
    let zone =
        value.parse::<f32>().map_or_else(|_| Zone::named(value), |hours| Zone::east((hours * 60.0).round() as i32));
    zone.map_err(|_| {
        SqlError::new(
            "22023",
            format!("time zone \"{value}\" not recognized"),
            "name a place, such as 'Europe/Paris', or 'UTC'",
        )
    })
}

fn timeout(value: &str) -> Option<Duration> {
    let interval =
        parse_interval(&if value.parse::<f64>().is_ok() { format!("{value} ms") } else { value.to_owned() }).ok()?;
    let days = Duration::from_secs(86_400 * u64::try_from(interval.days).ok()?);
    (interval.months == 0).then_some(days + Duration::from_nanos(interval.nanoseconds.try_into().ok()?))
}
