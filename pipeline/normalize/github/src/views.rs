//! The built-in views.

/// The views in the files of these names in `views/`.
macro_rules! views {
    ($($name:literal),+) => {
        vec![$(View { name: $name.into(), sql: include_str!(concat!("../../views/", $name, ".sql")).into() }),+]
    };
}

pub(crate) use views;
