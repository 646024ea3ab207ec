//! `pagelake schema`.

use std::io::{self, Write};

use anyhow::Result;
use pagelake_session::{Description, Origin, describe, printable};

use super::open::open_lake;
use super::signals::control_runtime;
use crate::args::Reference;
use crate::config::Config;
use crate::exit::Outcome;
use crate::words;

pub(super) fn run(table: Option<&str>, format: Reference, config: &Config) -> Result<Outcome> {
    // No lake is needed, but one may have tables of its own.
    let version = open_lake(config).ok().map(|lake| lake.pin()).transpose()?;
    let descriptions =
        control_runtime()?.block_on(describe(&config.querying(), version.as_ref(), table, Origin::Local))?;
    let out = &mut io::stdout().lock();
    match format {
        Reference::Text => write_text(out, &descriptions)?,
        Reference::Json => writeln!(out, "{}", serde_json::to_string_pretty(&descriptions)?)?,
        Reference::Markdown => write_markdown(out, &descriptions)?,
    }
    Ok(Outcome::Done)
}

pub(super) fn write_text(out: &mut dyn Write, descriptions: &[Description]) -> io::Result<()> {
    let width = words::terminal_width().unwrap_or(usize::MAX);
    for (at, Description { name, kind, description, columns, .. }) in descriptions.iter().enumerate() {
        let keys: Vec<&str> =
            columns.iter().filter(|column| column.is_key).map(|column| column.name.as_str()).collect();
        let key = if keys.is_empty() { String::new() } else { format!(", keyed by {}", keys.join(", ")) };
        writeln!(out, "{}{} ({kind}{key})", if at > 0 { "\n" } else { "" }, printable(name))?;
        write_wrapped(out, "  ", description, width)?;
        let name_width = columns.iter().map(|column| column.name.len()).max().unwrap_or(0);
        let type_width = columns.iter().map(|column| column.type_name.len()).max().unwrap_or(0);
        for column in columns {
            let lead = format!("    {:name_width$}  {:type_width$}  ", printable(&column.name), column.type_name);
            write_wrapped(out, &lead, &column.description, width)?;
        }
    }
    Ok(())
}

/// Writes `text` after `lead`, wrapped to `width`. Later lines are indented by the length of `lead`.
fn write_wrapped(out: &mut dyn Write, lead: &str, text: &str, width: usize) -> io::Result<()> {
    let mut line = lead.to_owned();
    for word in printable(text).split_whitespace() {
        if line.len() > lead.len() && line.len() + word.len() > width {
            writeln!(out, "{}", line.trim_end())?;
            line = " ".repeat(lead.len());
        }
        line.extend([word, " "]);
    }
    writeln!(out, "{}", line.trim_end())
}

fn write_markdown(out: &mut dyn Write, descriptions: &[Description]) -> io::Result<()> {
    for Description { name, kind, description, columns, .. } in descriptions {
        writeln!(out, "### `{}` ({kind})\n\n{}\n", printable(name), printable(description))?;
        writeln!(out, "| column | type | meaning |\n|---|---|---|")?;
        for column in columns {
            let bold = if column.is_key { "**" } else { "" };
            writeln!(
                out,
                "| {bold}`{}`{bold} | `{}` | {} |",
                printable(&column.name),
                column.type_name,
                printable(&column.description).replace('|', "\\|")
            )?;
        }
        writeln!(out)?;
    }
    Ok(())
}
