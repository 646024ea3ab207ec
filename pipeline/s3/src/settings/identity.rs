//! Whose credentials sign the requests. The sources are tried in botocore's order, and the first that is configured
//! is used or refused. It is never passed over for a later one, which would be another identity.

use std::env;

use object_store::aws::AmazonS3ConfigKey as Setting;

use super::ini::Section;
use super::profile::{Profile, read_file, variable};

const EXPORT: &str =
    "set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, as `aws configure export-credentials --format env` does";

/// Where credentials come from.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Identity {
    Configured,
    /// None are configured, and the machine may have a role.
    MachineRole,
    None,
}

type Credentials = Vec<(Setting, String)>;
/// `None` if it is not configured.
type Provider = fn(&Profile) -> Result<Option<Credentials>, String>;

const SOURCES: [Provider; 10] = [
    |_| keys_in_variables(),
    assumed_role,
    web_identity,
    |profile| refuse_any(profile, &["sso_role_name", "sso_account_id"]),
    |profile| keys_in_file(profile, &profile.in_credentials),
    |profile| refuse_any(profile, &["login_session", "credential_process"]),
    |profile| keys_in_file(profile, &profile.in_config),
    |_| keys_in_legacy_files(),
    refuse_half_given,
    |_| container_role(),
];

/// The settings from which `object_store` takes that identity and no other.
pub(super) fn settings(profile: &Profile) -> Result<(Identity, Credentials), String> {
    match SOURCES.iter().find_map(|source| source(profile).transpose()) {
        Some(credentials) => Ok((Identity::Configured, credentials?)),
        None => machine_role(profile),
    }
}

fn keys(id: String, secret: String, token: Option<String>) -> Option<Credentials> {
    let keys = [(Setting::AccessKeyId, id), (Setting::SecretAccessKey, secret)];
    Some(keys.into_iter().chain(token.map(|token| (Setting::Token, token))).collect())
}

fn half_given(given: &str, missing: &str) -> String {
    format!("{given} is set without {missing}; set that too, or unset it")
}

fn keys_in_variables() -> Result<Option<Credentials>, String> {
    let Some(id) = variable("AWS_ACCESS_KEY_ID") else { return Ok(None) };
    let secret =
        variable("AWS_SECRET_ACCESS_KEY").ok_or_else(|| half_given("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY"))?;
    Ok(keys(id, secret, variable("AWS_SECURITY_TOKEN").or_else(|| variable("AWS_SESSION_TOKEN"))))
}

fn keys_in_file(profile: &Profile, section: &Section) -> Result<Option<Credentials>, String> {
    if !section.contains_key("aws_access_key_id") {
        return Ok(None);
    }
    let required = |key: &str| {
        // A key that runs over lines has swallowed an indented setting, and cannot be sent in a header.
        section.get(key).filter(|value| !value.is_empty() && !value.contains('\n')).cloned().ok_or_else(|| {
            let name = &profile.name;
            format!("the profile {name} has no valid {key}; put both keys into one file, each on a line of its own")
        })
    };
    let token = ["aws_security_token", "aws_session_token"].into_iter().find(|&key| section.contains_key(key));
    let token = token.filter(|&key| !section[key].is_empty()).map(required).transpose()?;
    Ok(keys(required("aws_access_key_id")?, required("aws_secret_access_key")?, token))
}

/// Refuses a profile whose credentials come from a service or a program by way of one of these keys.
fn refuse_any(profile: &Profile, keys: &[&str]) -> Result<Option<Credentials>, String> {
    match keys.iter().find(|key| profile.get(key).is_some()) {
        Some(key) => {
            Err(format!("the profile {} cannot be used: pagelake does not follow its {key}; {EXPORT}", profile.name))
        }
        None => Ok(None),
    }
}

/// A profile's own keys only serve to assume its role, and so must not sign in its place.
fn assumed_role(profile: &Profile) -> Result<Option<Credentials>, String> {
    if profile.get("web_identity_token_file").is_some() { Ok(None) } else { refuse_any(profile, &["role_arn"]) }
}

fn web_identity(profile: &Profile) -> Result<Option<Credentials>, String> {
    // Here even an empty variable hides the profile's setting.
    let setting = |name: &str, key: &str| {
        env::var(name).ok().or_else(|| profile.get(key).map(str::to_owned)).filter(|value| !value.is_empty())
    };
    let Some(token_file) = setting("AWS_WEB_IDENTITY_TOKEN_FILE", "web_identity_token_file") else { return Ok(None) };
    let role = setting("AWS_ROLE_ARN", "role_arn");
    let role = role.ok_or_else(|| half_given("a web identity's token file", "AWS_ROLE_ARN or a role_arn"))?;
    let endpoint = profile.endpoint("sts")?;
    if endpoint.as_ref().is_some_and(|endpoint| !endpoint.starts_with("https://")) {
        return Err(format!(
            "a web identity's token is sent only over https; name such an endpoint in AWS_ENDPOINT_URL_STS, or {EXPORT}"
        ));
    }
    Ok(Some(present([
        (Setting::WebIdentityTokenFile, Some(token_file)),
        (Setting::RoleArn, Some(role)),
        (Setting::RoleSessionName, setting("AWS_ROLE_SESSION_NAME", "role_session_name")),
        (Setting::StsEndpoint, endpoint),
    ])))
}

fn present(settings: impl IntoIterator<Item = (Setting, Option<String>)>) -> Credentials {
    settings.into_iter().filter_map(|(setting, value)| Some((setting, value?))).collect()
}

/// The files of boto 2 and of the first EC2 tools.
fn keys_in_legacy_files() -> Result<Option<Credentials>, String> {
    let refusal = |path: &str| Err(format!("pagelake does not take keys from {path}; {EXPORT}"));
    if env::var_os("AWS_CREDENTIAL_FILE").is_some() {
        return refusal("AWS_CREDENTIAL_FILE");
    }
    let named = env::var("BOTO_CONFIG").ok();
    for path in named.as_deref().map_or(vec!["/etc/boto.cfg", "~/.boto"], |path| vec![path]) {
        if read_file(path)?
            .iter()
            .any(|(name, section)| name == "Credentials" && section.contains_key("aws_access_key_id"))
        {
            return refusal(path);
        }
    }
    Ok(None)
}

/// botocore would go on to the role of the container or the machine, which is not what these settings mean.
fn refuse_half_given(profile: &Profile) -> Result<Option<Credentials>, String> {
    if variable("AWS_SECRET_ACCESS_KEY").is_some() {
        return Err(half_given("AWS_SECRET_ACCESS_KEY", "AWS_ACCESS_KEY_ID"));
    }
    if profile.get("aws_secret_access_key").is_some() {
        return Err(half_given(&format!("aws_secret_access_key of the profile {}", profile.name), "aws_access_key_id"));
    }
    refuse_any(profile, &["sso_session", "sso_start_url", "role_arn", "source_profile"])
}

fn container_role() -> Result<Option<Credentials>, String> {
    const RELATIVE: &str = "AWS_CONTAINER_CREDENTIALS_RELATIVE_URI";
    const FULL: &str = "AWS_CONTAINER_CREDENTIALS_FULL_URI";
    const TOKEN_FILE: &str = "AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE";
    let Some(name) = [RELATIVE, FULL].into_iter().find(|name| env::var_os(name).is_some()) else { return Ok(None) };
    let uri = variable(name).ok_or_else(|| format!("{name} is empty; unset it"))?;
    match name {
        RELATIVE => Ok(Some(vec![(Setting::ContainerCredentialsRelativeUri, uri)])),
        _ if variable(TOKEN_FILE).is_none() => {
            Err(format!("{FULL} is set without {TOKEN_FILE}; set that too, or {EXPORT}"))
        }
        _ => Ok(Some(vec![(Setting::ContainerCredentialsFullUri, uri)])),
    }
}

fn machine_role(profile: &Profile) -> Result<(Identity, Credentials), String> {
    if variable("AWS_ROLE_ARN").is_some() {
        return Err(half_given("AWS_ROLE_ARN", "AWS_WEB_IDENTITY_TOKEN_FILE"));
    }
    if let Some(variable) = profile.named_by {
        let name = &profile.name;
        return Err(format!("the profile {name} has no keys; unset {variable} to use the machine's role, or {EXPORT}"));
    }
    if variable("AWS_EC2_METADATA_DISABLED").is_some_and(|value| value.eq_ignore_ascii_case("true")) {
        return Ok((Identity::None, Vec::new()));
    }
    let endpoint = profile.setting("AWS_EC2_METADATA_SERVICE_ENDPOINT", "ec2_metadata_service_endpoint");
    let endpoint = endpoint.map(|endpoint| endpoint.trim_end_matches('/').to_owned());
    Ok((Identity::MachineRole, present([(Setting::MetadataEndpoint, endpoint)])))
}
