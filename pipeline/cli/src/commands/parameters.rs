//! The file in which the Python package passes a query's parameters.

use std::collections::HashMap;
use std::path::Path;

use anyhow::{Context, Result};
use pagelake_session::{Parameter, Parameters, type_named};

use crate::words;

/// Reads a JSON object that has `[type, text]` for each parameter's name. Either may be null.
pub(super) fn read(path: &Path) -> Result<Parameters> {
    let cannot_read = || format!("cannot read {}", words::path(path));
    let written: HashMap<String, (Option<String>, Option<String>)> =
        serde_json::from_slice(&std::fs::read(path).with_context(cannot_read)?).with_context(cannot_read)?;
    let parameter = |(name, (type_name, text)): (String, (Option<String>, _))| {
        let data_type =
            type_name.map(|type_name| type_named(&type_name).with_context(|| format!("there is no type {type_name}")));
        Ok((name, Parameter { data_type: data_type.transpose()?, text }))
    };
    written.into_iter().map(parameter).collect()
}
