//! Starts from the defaults, then applies the file, then environment variables. Each value is
//! checked as it is set, so that an error can name its line or its variable.

use std::io;
use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};

use anyhow::Result;
use toml::de::{DeTable, DeValue};
use toml::{Table, Value};

use super::Config;
use crate::exit::{note, usage};

pub(crate) const DEFAULTS: &str = include_str!("../../../../config.toml");
pub(crate) const DEFAULT_FILE: &str = "config.toml";

const PREFIX: &str = "PAGELAKE_";
/// Variables that are not settings of the file.
const OTHER_VARIABLES: [&str; 4] =
    ["PAGELAKE_CONFIG", "PAGELAKE_UI_PASSWORD", "PAGELAKE_POSTGRES_PASSWORD", "PAGELAKE_BINARY"];
const PATH_KEYS: [&str; 8] = [
    "lake",
    "inbox",
    "views",
    "ingest.archive",
    "postgres.password_file",
    "postgres.tls_cert",
    "postgres.tls_key",
    "ui.password_file",
];

fn allowed_range(key: &str) -> RangeInclusive<i64> {
    match key {
        "ingest.threads" => 0..=1024,
        // Arrow's string offsets are signed 32-bit integers, which limits a column's text to 2 GiB.
        "limits.page_mb" => 1..=256,
        "limits.nesting" => 1..=32,
        "ingest.after_load_seconds" | "watch.settle_ms" | "store.grace_seconds" | "explore.delay_ms" => {
            0..=1_000_000_000
        }
        _ => 1..=1_000_000_000,
    }
}

/// The settings so far.
struct Layers(Table);

impl Config {
    /// `file` is the one named on the command line, if any.
    pub(crate) fn load(file: Option<&Path>) -> Result<Self> {
        let mut layers = Layers(DEFAULTS.parse()?);
        let path = file.unwrap_or(Path::new(DEFAULT_FILE));
        match std::fs::read(path) {
            Ok(bytes) => layers.lay_file(path, &bytes)?,
            Err(error) if file.is_none() && error.kind() == io::ErrorKind::NotFound => {}
            Err(error) => {
                return Err(usage(
                    format!("cannot read {}: {error}", path.display()),
                    "`pagelake init` writes a settings file",
                ));
            }
        }
        layers.lay_variables()?;
        let values = layers.keys().into_iter().filter_map(|key| Some((key.clone(), layers.slot(&key)?.clone())));
        let config = Self { values: values.collect(), ..layers.0.try_into()? };
        config.check()?;
        Ok(config)
    }
}

impl Layers {
    /// Every key, as in `limits.page_mb`.
    fn keys(&self) -> Vec<String> {
        let of_entry = |(name, value): (&String, &Value)| match value {
            Value::Table(section) => section.keys().map(|key| format!("{name}.{key}")).collect(),
            _ => vec![name.clone()],
        };
        self.0.iter().flat_map(of_entry).collect()
    }

    fn slot(&mut self, key: &str) -> Option<&mut Value> {
        match key.split_once('.') {
            Some((section, key)) => self.0.get_mut(section)?.get_mut(key),
            None => self.0.get_mut(key).filter(|value| !value.is_table()),
        }
    }

    /// `origin` names the line or the variable.
    fn set(&mut self, key: &str, value: Value, origin: &str) -> Result<()> {
        const HINT: &str = "`pagelake init`, in an empty folder, writes a file that describes every setting";
        let keys = self.keys();
        let Some(slot) = self.slot(key) else {
            let score = |known: &&String| strsim::jaro_winkler(last_part(known), &last_part(key).to_lowercase());
            let nearest = keys.iter().filter(|known| score(known) > 0.85).max_by(|a, b| score(a).total_cmp(&score(b)));
            let hint = nearest.map_or_else(|| HINT.to_owned(), |nearest| format!("did you mean {nearest}?"));
            return Err(usage(format!("{origin}: there is no setting {key}"), hint));
        };
        let range = allowed_range(key);
        if slot.is_integer() && !value.as_integer().is_some_and(|number| range.contains(&number)) {
            return Err(usage(
                format!("{origin}: {key} must be a whole number from {} to {}", range.start(), range.end()),
                HINT,
            ));
        }
        *slot = value;
        let checked = self.0.clone().try_into::<Config>();
        checked.map(drop).map_err(|error| usage(format!("{origin}: {key} is wrong: {}", error.message()), HINT))
    }

    fn lay_file(&mut self, path: &Path, bytes: &[u8]) -> Result<()> {
        let text = &crate::text_file::decode(path, bytes)?;
        let origin = |offset: usize| {
            format!("{}, line {}", path.display(), 1 + text.bytes().take(offset).filter(|&byte| byte == b'\n').count())
        };
        let not_toml = |error: toml::de::Error| {
            usage(
                format!("{}: {}", origin(error.span().map_or(0, |span| span.start)), error.message()),
                "the file must be TOML, with text in \"quotes\"",
            )
        };
        let (placed, values) = (DeTable::parse(text).map_err(not_toml)?, text.parse::<Table>().map_err(not_toml)?);

        // Every path is relative to the file, the default ones too.
        let beside_file = |value: &mut Value| {
            if let Value::String(written) = value
                && !written.is_empty()
            {
                *written = resolve(path, written).to_string_lossy().into_owned();
            }
        };
        for (name, entry) in placed.get_ref() {
            let value = &values[name.get_ref().as_ref()];
            match entry.get_ref() {
                DeValue::Table(section) if self.0.get(name.get_ref().as_ref()).is_some_and(Value::is_table) => {
                    for key in section.keys() {
                        self.set(
                            &format!("{name}.{key}"),
                            value[key.get_ref().as_ref()].clone(),
                            &origin(key.span().start),
                        )?;
                    }
                }
                _ => self.set(name.get_ref(), value.clone(), &origin(name.span().start))?,
            }
        }
        for key in PATH_KEYS {
            match self.slot(key) {
                Some(Value::Array(paths)) => paths.iter_mut().for_each(beside_file),
                path => path.into_iter().for_each(beside_file),
            }
        }
        Ok(())
    }

    fn lay_variables(&mut self) -> Result<()> {
        let keys = self.keys();
        for (name, text) in std::env::vars_os() {
            let Some(name) = name
                .to_str()
                .filter(|name| name.starts_with(PREFIX) && !OTHER_VARIABLES.contains(name) && !text.is_empty())
            else {
                continue;
            };
            let Some(key) = keys.iter().find(|key| key.replace('.', "_").eq_ignore_ascii_case(&name[PREFIX.len()..]))
            else {
                note(format_args!(
                    "warning: the variable {} is not a setting, and is ignored",
                    pagelake_session::printable(name)
                ));
                continue;
            };
            let text = text.to_str().ok_or_else(|| usage(format!("{name} is not UTF-8"), "use the flag instead"))?;
            let value = match self.slot(key) {
                // A path may have a comma, so a list of inboxes needs its brackets.
                _ if key == "inbox" => text.parse().ok().filter(Value::is_array).unwrap_or_else(|| text.into()),
                Some(Value::String(_)) => text.into(),
                Some(Value::Boolean(_)) if matches!(text, "0" | "1") => (text == "1").into(),
                Some(Value::Array(_)) if !text.starts_with('[') => {
                    text.split(',').map(str::trim).collect::<Vec<_>>().into()
                }
                _ => text.parse().unwrap_or_else(|_| text.into()),
            };
            self.set(key, value, name)?;
        }
        Ok(())
    }
}

fn last_part(key: &str) -> &str {
    key.rsplit('.').next().unwrap_or(key)
}

/// A path that `file` holds. No shell is there to expand `~`.
fn resolve(file: &Path, written: &str) -> PathBuf {
    match (written.strip_prefix("~/"), std::env::home_dir()) {
        _ if written.contains("://") => written.into(),
        (Some(in_home), Some(home)) => home.join(in_home),
        _ => file.parent().unwrap_or(Path::new("")).join(written),
    }
}
