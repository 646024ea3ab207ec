//! The names of the SQL catalog and schema that hold a lake's tables.

pub(crate) const CATALOG: &str = "pagelake";
pub(crate) const SCHEMA: &str = "public";
/// What precedes a table's name when it is fully qualified.
pub(crate) const QUALIFIER: &str = "pagelake.public.";
