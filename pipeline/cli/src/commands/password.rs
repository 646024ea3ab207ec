//! The password of a server.

use std::net::SocketAddr;
use std::path::Path;

use anyhow::Result;

use super::supervisor::Child;
use crate::config::given;
use crate::exit::usage;
use crate::words;

/// From the server's variable, or else from its `file`. Any address but loopback needs one.
pub(super) fn for_server(server: Child, address: SocketAddr, file: &Path) -> Result<Option<String>> {
    let (section, name) = (server.section(), if server == Child::Postgres { "Postgres" } else { "UI" });
    let variable = format!("PAGELAKE_{}_PASSWORD", section.to_uppercase());
    let password = match (std::env::var(&variable), given(file)) {
        (Ok(password), _) => Some(password),
        (_, Some(file)) => {
            let bytes = std::fs::read(&file).map_err(|error| {
                usage(format!("cannot read {}: {error}", words::path(&file)), format!("check the [{section}] settings"))
            })?;
            Some(
                String::from_utf8_lossy(&bytes)
                    .trim_start_matches('\u{feff}')
                    .trim_end_matches(['\r', '\n'])
                    .to_owned(),
            )
        }
        _ => None,
    };
    let set_one = format!("set {variable}, or {section}.password_file");
    match &password {
        Some(password) if password.is_empty() => Err(usage(format!("the {name} password is empty"), set_one)),
        None if !address.ip().is_loopback() => {
            Err(usage(format!("{name} on {address}, which is not loopback, needs a password"), set_one))
        }
        _ => Ok(password),
    }
}
