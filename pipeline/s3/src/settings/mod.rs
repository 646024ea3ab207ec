//! S3 settings, taken from variables and from the files in `~/.aws` by the rules of botocore, on which boto3 and
//! the AWS CLI are built. Settings that cannot be followed exactly are refused: acting on a part of them could sign
//! as another identity, or send an export to another server.
//!
//! Each error is the cause, then what to do. None quotes a line of a file, which may hold a secret.

mod identity;
mod ini;
mod profile;

use std::{env, io};

use object_store::aws::{AmazonS3Builder, AmazonS3ConfigKey as Setting};
use object_store::{Certificate, ClientConfigKey, ClientOptions};

pub(crate) use identity::Identity;
use profile::{Profile, variable};

pub(crate) struct Settings {
    /// Has the credentials, the region and the endpoint.
    pub(crate) builder: AmazonS3Builder,
    /// Those of its HTTP client.
    pub(crate) options: ClientOptions,
    pub(crate) identity: Identity,
}

/// The builder and the options, for a client that needs credentials unless it is told to do without.
pub(crate) fn configured() -> io::Result<(AmazonS3Builder, ClientOptions)> {
    let Settings { builder, options, identity } = load()?;
    if identity == Identity::None && !is_anonymous() {
        let message = "no credentials were found; set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or AWS_PROFILE";
        return Err(io::Error::other(message));
    }
    Ok((builder, options))
}

pub(crate) fn load() -> io::Result<Settings> {
    let configure = || {
        let profile = Profile::load()?;
        let endpoint = s3_endpoint(&profile)?;
        let options = client_options(endpoint.as_deref(), &profile)?;
        let region = variable("AWS_REGION").or_else(|| profile.setting("AWS_DEFAULT_REGION", "region"));
        let mut settings: Vec<_> = library_settings().collect();
        settings.extend(endpoint.map(|endpoint| (Setting::Endpoint, endpoint)));
        settings.extend(region.map(|region| (Setting::Region, region)));
        let (identity, credentials) =
            if is_anonymous() { (Identity::None, Vec::new()) } else { identity::settings(&profile)? };
        settings.extend(credentials);
        let builder = settings.into_iter().fold(AmazonS3Builder::new(), |it, (key, value)| it.with_config(key, value));
        Ok(Settings { builder: builder.with_client_options(options.clone()), options, identity })
    };
    configure().map_err(io::Error::other::<String>)
}

pub(crate) fn is_anonymous() -> bool {
    variable("AWS_SKIP_SIGNATURE").is_some_and(|value| is_true(&value))
}

pub(crate) fn is_true(value: &str) -> bool {
    !["0", "false", "off", "no", "n"].contains(&&*value.to_lowercase())
}

/// The variables that `object_store` defines, such as `AWS_ALLOW_HTTP`, without those that choose an identity or a server.
fn library_settings() -> impl Iterator<Item = (Setting, String)> {
    let is_chosen_here = |setting: &Setting| {
        use Setting::*;
        matches!(setting, AccessKeyId | SecretAccessKey | Token | Region | DefaultRegion | Endpoint | S3Endpoint)
            || matches!(setting, WebIdentityTokenFile | RoleArn | RoleSessionName | StsEndpoint)
            || matches!(setting, ContainerCredentialsRelativeUri | ContainerCredentialsFullUri)
    };
    let names = env::vars_os().filter_map(|(name, _)| name.into_string().ok()).filter(|name| name.starts_with("AWS_"));
    names
        .filter_map(|name| name.to_ascii_lowercase().parse().ok().zip(variable(&name)))
        .filter(move |(setting, _)| !is_chosen_here(setting))
}

/// `None` for AWS's own.
fn s3_endpoint(profile: &Profile) -> Result<Option<String>, String> {
    // The second is the name that `object_store` and Ballista use.
    let endpoint = profile.endpoint("s3")?.or_else(|| variable("AWS_ENDPOINT"));
    if endpoint.is_none() && profile.is_on("AWS_USE_FIPS_ENDPOINT", "use_fips_endpoint") {
        return Err("use_fips_endpoint is set, and pagelake does not know the FIPS endpoints; \
                    name one in AWS_ENDPOINT_URL_S3"
            .to_owned());
    }
    Ok(endpoint)
}

fn client_options(endpoint: Option<&str>, profile: &Profile) -> Result<ClientOptions, String> {
    // The default of 30 s is too short for a large file on a slow line.
    let mut options = ClientOptions::new().with_config(ClientConfigKey::Timeout, "300s");
    for (setting, value) in library_settings() {
        if let Setting::Client(key) = setting {
            options = options.with_config(key, value);
        }
    }
    // Whoever writes `http://` in an endpoint means it.
    if endpoint.is_some_and(|endpoint| endpoint.starts_with("http://")) {
        options = options.with_allow_http(true);
    }
    let Some(path) = profile.setting("AWS_CA_BUNDLE", "ca_bundle") else { return Ok(options) };
    let read = std::fs::read(&path).and_then(|pem| Certificate::from_pem_bundle(&pem).map_err(io::Error::other));
    match read {
        Ok(bundle) if !bundle.is_empty() => Ok(bundle.into_iter().fold(options, ClientOptions::with_root_certificate)),
        Ok(_) => Err(format!("the CA bundle {path} has no certificate in PEM")),
        Err(error) => Err(format!("cannot read the CA bundle {path}: {error}")),
    }
}
