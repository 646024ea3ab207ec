//! S3 settings, from the places where AWS's own tools look: variables, then a profile's files,
//! then the role of the container or the machine. `object_store` knows all but the files.

use std::env;
use std::io;
use std::path::PathBuf;

use object_store::aws::{AmazonS3Builder, AmazonS3ConfigKey as Setting};
use object_store::{Certificate, ClientConfigKey, ClientOptions};

/// The keys of a profile whose credentials come from a login or a program.
const INDIRECT: [&str; 4] = ["sso_session", "sso_start_url", "role_arn", "credential_process"];

/// A builder with credentials, region and endpoint, and the options of its HTTP client.
pub(crate) fn configured() -> io::Result<(AmazonS3Builder, ClientOptions)> {
    let (mut builder, profile) = (AmazonS3Builder::from_env(), profile());
    let has_keys = builder.get_config_value(&Setting::AccessKeyId).is_some();
    for (name, value) in &profile {
        let setting = match name.as_str() {
            // A key and its secret must come from one place.
            "aws_access_key_id" if !has_keys => Setting::AccessKeyId,
            "aws_secret_access_key" if !has_keys => Setting::SecretAccessKey,
            "aws_session_token" if !has_keys => Setting::Token,
            "region" => Setting::Region,
            "endpoint_url" => Setting::Endpoint,
            _ => continue,
        };
        if builder.get_config_value(&setting).is_none() {
            builder = builder.with_config(setting, value);
        }
    }
    if let Ok(endpoint) = env::var("AWS_ENDPOINT_URL_S3") {
        builder = builder.with_endpoint(endpoint);
    }
    check_source(&builder, &profile).map_err(io::Error::other)?;
    let options = client_options(&builder, &profile)?;
    Ok((builder.with_client_options(options.clone()), options))
}

fn variable(name: &str) -> Option<String> {
    env::var(name).ok().filter(|value| !value.is_empty())
}

pub(crate) fn is_anonymous() -> bool {
    variable("AWS_SKIP_SIGNATURE")
        .is_some_and(|value| !["0", "false", "off", "no", "n"].contains(&&*value.to_lowercase()))
}

/// The library would take the machine's role in place of credentials that are half given, and so act
/// as someone whom the user did not mean.
fn check_source(builder: &AmazonS3Builder, profile: &[(String, String)]) -> Result<(), String> {
    const EXPORT: &str =
        "set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, as `aws configure export-credentials --format env` does";
    if builder.get_config_value(&Setting::AccessKeyId).is_some() || is_anonymous() {
        return Ok(());
    }
    let named = variable("AWS_PROFILE");
    if let Some((key, _)) = profile.iter().find(|(key, _)| INDIRECT.contains(&key.as_str())) {
        let name = named.as_deref().unwrap_or("default");
        return Err(format!("the profile {name} has no keys, and pagelake does not follow its {key}; {EXPORT}"));
    }
    if let Some(name) = named.as_ref().filter(|_| profile.is_empty()) {
        return Err(format!("the profile {name} was not found; check AWS_PROFILE, or {EXPORT}"));
    }
    // A role that the variables name, in the library's order, and what else it needs.
    let roles = [
        ("AWS_WEB_IDENTITY_TOKEN_FILE", "AWS_ROLE_ARN"),
        ("AWS_CONTAINER_CREDENTIALS_RELATIVE_URI", "AWS_CONTAINER_CREDENTIALS_RELATIVE_URI"),
        ("AWS_CONTAINER_CREDENTIALS_FULL_URI", "AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE"),
        ("AWS_ROLE_ARN", "AWS_WEB_IDENTITY_TOKEN_FILE"),
    ];
    match (roles.into_iter().find(|(role, _)| variable(role).is_some()), named) {
        (Some((role, needed)), _) if variable(needed).is_none() => {
            Err(format!("{role} is set without {needed}; set that too, or {EXPORT}"))
        }
        (Some(_), _) => Ok(()),
        (None, Some(name)) => {
            Err(format!("the profile {name} has no keys; unset AWS_PROFILE to use the machine's role, or {EXPORT}"))
        }
        _ if variable("AWS_EC2_METADATA_DISABLED").is_some_and(|value| value.eq_ignore_ascii_case("true")) => {
            Err("no credentials were found; set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or AWS_PROFILE".to_owned())
        }
        _ => Ok(()),
    }
}

fn client_options(builder: &AmazonS3Builder, profile: &[(String, String)]) -> io::Result<ClientOptions> {
    // The default of 30 s is too short for a large file on a slow line.
    let mut options = ClientOptions::new().with_config(ClientConfigKey::Timeout, "300s");
    for (name, value) in
        env::vars_os().filter_map(|(name, value)| name.into_string().ok().zip(value.into_string().ok()))
    {
        if let (true, Ok(Setting::Client(key))) = (name.starts_with("AWS_"), name.to_ascii_lowercase().parse()) {
            options = options.with_config(key, value);
        }
    }
    // Whoever writes `http://` in an endpoint means it.
    if builder.get_config_value(&Setting::Endpoint).is_some_and(|endpoint| endpoint.starts_with("http://")) {
        options = options.with_allow_http(true);
    }
    let in_profile = profile.iter().find(|(key, _)| key == "ca_bundle").map(|(_, path)| path.clone());
    let Some(path) = variable("AWS_CA_BUNDLE").or(in_profile) else { return Ok(options) };
    let read = std::fs::read(&path).and_then(|pem| Certificate::from_pem_bundle(&pem).map_err(io::Error::other));
    match read {
        Ok(bundle) if !bundle.is_empty() => Ok(bundle.into_iter().fold(options, ClientOptions::with_root_certificate)),
        Ok(_) => Err(io::Error::other(format!("the CA bundle {path} has no certificate in PEM"))),
        Err(error) => Err(io::Error::other(format!("cannot read the CA bundle {path}: {error}"))),
    }
}

/// The settings of the chosen profile: those of the credentials file, then those of the config file.
fn profile() -> Vec<(String, String)> {
    let profile = variable("AWS_PROFILE").unwrap_or_else(|| "default".to_owned());
    let files = [("AWS_SHARED_CREDENTIALS_FILE", "credentials"), ("AWS_CONFIG_FILE", "config")];
    let path = |(variable, name)| {
        env::var_os(variable).map(PathBuf::from).or_else(|| Some(env::home_dir()?.join(".aws").join(name)))
    };
    let mut settings = Vec::new();
    for text in files.into_iter().filter_map(|file| std::fs::read_to_string(path(file)?).ok()) {
        let mut is_chosen = false;
        for line in text.lines().map(str::trim) {
            if let Some(section) = line.strip_prefix('[').and_then(|rest| rest.strip_suffix(']')) {
                is_chosen = section.trim_start_matches("profile ").trim() == profile;
            } else if let Some((name, value)) = line.split_once('=').filter(|_| is_chosen) {
                settings.push((name.trim().to_lowercase(), value.trim().to_owned()));
            }
        }
    }
    settings
}
