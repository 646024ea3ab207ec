//! The chosen profile, from the config file and the credentials file.

use std::path::Path;
use std::{env, fs};

use super::ini::{self, Section};

/// A variable that is set and not empty.
pub(super) fn variable(name: &str) -> Option<String> {
    env::var(name).ok().filter(|value| !value.is_empty())
}

pub(super) struct Profile {
    pub(super) name: String,
    /// The variable that names it, unless it is the default one.
    pub(super) named_by: Option<&'static str>,
    /// Its section in each file. They stay apart because a key and its secret must come from one place.
    pub(super) in_config: Section,
    pub(super) in_credentials: Section,
    /// All sections of the config file.
    config: Vec<(String, Section)>,
}

impl Profile {
    pub(super) fn load() -> Result<Self, String> {
        let named_by = ["AWS_DEFAULT_PROFILE", "AWS_PROFILE"].into_iter().find(|name| env::var_os(name).is_some());
        let name = named_by.and_then(env::var_os).map_or("default".into(), |name| name.to_string_lossy().into_owned());
        let file = |variable, default: &str| read_file(&env::var(variable).unwrap_or_else(|_| default.to_owned()));
        let config = file("AWS_CONFIG_FILE", "~/.aws/config")?;
        let credentials = file("AWS_SHARED_CREDENTIALS_FILE", "~/.aws/credentials")?;
        let is_its = |heading: &str| is_heading(heading, "profile", &name) || (heading == "default" && heading == name);
        let in_config = config.iter().rfind(|(heading, _)| is_its(heading)).map(|(_, section)| section.clone());
        let in_credentials = credentials.into_iter().find(|(heading, _)| *heading == name).map(|(_, section)| section);
        match named_by.filter(|_| in_config.is_none() && in_credentials.is_none()) {
            Some(variable) if name.is_empty() => Err(format!("{variable} is empty; name a profile in it, or unset it")),
            Some(variable) => Err(format!(
                "the profile {name} was not found; check {variable}, and that the config file has [profile {name}] or \
                 the credentials file has [{name}]"
            )),
            None => {
                let (in_config, in_credentials) = (in_config.unwrap_or_default(), in_credentials.unwrap_or_default());
                Ok(Self { name, named_by, in_config, in_credentials, config })
            }
        }
    }

    /// One of its settings. The credentials file overrides the config file.
    pub(super) fn get(&self, key: &str) -> Option<&str> {
        self.in_credentials.get(key).or_else(|| self.in_config.get(key)).map(String::as_str)
    }

    /// A variable, or else the profile's setting for the same thing. An empty one counts as unset.
    pub(super) fn setting(&self, variable_name: &str, key: &str) -> Option<String> {
        variable(variable_name).or_else(|| self.get(key).filter(|value| !value.is_empty()).map(str::to_owned))
    }

    pub(super) fn is_on(&self, variable_name: &str, key: &str) -> bool {
        let value = env::var(variable_name).ok();
        value.as_deref().or_else(|| self.get(key)).is_some_and(|value| value.eq_ignore_ascii_case("true"))
    }

    /// The endpoint that is configured for `service`, such as `s3`.
    pub(super) fn endpoint(&self, service: &str) -> Result<Option<String>, String> {
        if self.is_on("AWS_IGNORE_CONFIGURED_ENDPOINT_URLS", "ignore_configured_endpoint_urls") {
            return Ok(None);
        }
        let of_service = variable(&format!("AWS_ENDPOINT_URL_{}", service.to_uppercase()));
        if let Some(endpoint) = of_service.or_else(|| variable("AWS_ENDPOINT_URL")) {
            return Ok(Some(endpoint));
        }
        let endpoints = [self.endpoint_in_services(service)?, self.get("endpoint_url")];
        Ok(endpoints.into_iter().flatten().find(|endpoint| !endpoint.is_empty()).map(str::to_owned))
    }

    fn endpoint_in_services(&self, service: &str) -> Result<Option<&str>, String> {
        let Some(name) = self.get("services") else { return Ok(None) };
        let section = self.config.iter().rfind(|(heading, _)| is_heading(heading, "services", name));
        let Some((_, section)) = section.filter(|(_, section)| !section.is_empty()) else {
            return Err(format!(
                "the profile {} names [services {name}], which the config file lacks; add it, or remove that setting",
                self.name
            ));
        };
        match section.get(service) {
            Some(settings) if !settings.starts_with('\n') => {
                Err(format!("{service} in [services {name}] has no nested settings; indent them below `{service} =`"))
            }
            settings => Ok(settings.and_then(|settings| ini::nested(settings, "endpoint_url"))),
        }
    }
}

/// Whether `heading` is `KIND NAME`, in which the name may be quoted as in a shell.
fn is_heading(heading: &str, kind: &str, name: &str) -> bool {
    heading.starts_with(kind) && matches!(shlex::split(heading).as_deref(), Some([_, found]) if found == name)
}

/// The sections of the file at a path, which may have `~` and variables. A file that does not exist has none.
pub(super) fn read_file(written: &str) -> Result<Vec<(String, Section)>, String> {
    let path = expanded(written)?;
    if !Path::new(&path).is_file() {
        return Ok(Vec::new());
    }
    let text = fs::read_to_string(&path)
        .map_err(|error| format!("cannot read the AWS settings in {path}: {error}; mend or remove that file"))?;
    ini::parse(&text).map_err(|(line, fault)| format!("line {line} of {path} {fault}; mend that line"))
}

/// Replaces `$NAME` and `${NAME}` where that variable is set, and then a leading `~`.
fn expanded(written: &str) -> Result<String, String> {
    let mut parts = written.split('$');
    let mut path = parts.next().unwrap_or_default().to_owned();
    for part in parts {
        let name_length = part.find(|c: char| !c.is_ascii_alphanumeric() && c != '_').unwrap_or(part.len());
        let braced = part.strip_prefix('{').and_then(|rest| rest.split_once('}'));
        let (name, rest) = braced.unwrap_or(part.split_at(name_length));
        match env::var(name) {
            Ok(value) => path.extend([&value, rest]),
            Err(_) => path.extend(["$", part]),
        }
    }
    match (path.strip_prefix('~'), env::home_dir()) {
        (Some(rest), Some(home)) if rest.starts_with('/') => Ok(format!("{}{rest}", home.display())),
        (Some(rest), _) if !rest.starts_with('/') => {
            Err(format!("pagelake does not look up the home folder in {written}; write that path in full"))
        }
        _ => Ok(path),
    }
}
