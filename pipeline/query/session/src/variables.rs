//! A session's `SET` variables.

use std::ops::{Deref, DerefMut};

use datafusion::sql::sqlparser::ast::TransactionMode;

use crate::Result;

/// The dialect's variables, with this crate's [`Error`](crate::Error) for the methods that front ends call.
#[derive(Clone, Debug, Default)]
pub struct Variables(pub(crate) pagelake_dialect::Variables);

impl Variables {
    /// See [`pagelake_dialect::Variables::get`].
    pub fn get(&self, name: &str) -> Result<(&'static str, &str)> {
        Ok(self.0.get(name)?)
    }

    /// See [`pagelake_dialect::Variables::set`].
    pub fn set(&mut self, name: &str, value: Option<&str>, is_local: bool) -> Result<()> {
        Ok(self.0.set(name, value, is_local)?)
    }

    /// See [`pagelake_dialect::Variables::set_modes`].
    pub fn set_modes(&mut self, modes: &[TransactionMode], is_default: bool) -> Result<()> {
        Ok(self.0.set_modes(modes, is_default)?)
    }
}

impl Deref for Variables {
    type Target = pagelake_dialect::Variables;

    fn deref(&self) -> &Self::Target {
        &self.0
    }
}

impl DerefMut for Variables {
    fn deref_mut(&mut self) -> &mut Self::Target {
        &mut self.0
    }
}
