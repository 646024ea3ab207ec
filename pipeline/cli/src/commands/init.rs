//! `pagelake init`.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::Path;

use anyhow::{Context, Result};

use crate::config::{Config, DEFAULT_FILE, DEFAULTS};
use crate::exit::Outcome;
use crate::words;

/// A settings file that is there already stays as it is.
pub(super) fn run(file: Option<&Path>, lake: Option<&Path>) -> Result<Outcome> {
    let file = file.unwrap_or(Path::new(DEFAULT_FILE));
    let out = &mut io::stdout().lock();
    if file.exists() {
        writeln!(out, "kept {}, which exists", words::path(file))?;
    } else {
        let text = match lake {
            Some(lake) => {
                let lake = toml::Value::from(std::path::absolute(lake)?.to_string_lossy().as_ref());
                DEFAULTS.replacen("\nlake = \"lake\"", &format!("\nlake = {lake}"), 1)
            }
            None => DEFAULTS.to_owned(),
        };
        let written = file
            .parent()
            .map_or(Ok(()), fs::create_dir_all)
            .and_then(|()| File::create_new(file)?.write_all(text.as_bytes()));
        written.with_context(|| format!("cannot write {}", words::path(file)))?;
        writeln!(out, "wrote {}", words::path(file))?;
    }
    let inboxes = Config::load(Some(file))?.inbox;
    for inbox in &inboxes {
        fs::create_dir_all(inbox).with_context(|| format!("cannot create {}", words::path(inbox)))?;
    }
    let inboxes: Vec<String> = inboxes.iter().map(|inbox| words::path(inbox)).collect();
    writeln!(out, "drop dumps into {}, and run `pagelake watch`", inboxes.join(" or "))?;
    Ok(Outcome::Done)
}
