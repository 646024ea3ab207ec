//! A site's audit as a self-contained HTML file.

use maud::html;
use pagelake_parse::Micros;
use pagelake_session::{Session, typed_host};

use super::panels::audit;
use super::questions::Site;
use crate::error::WebError;
use crate::report::{RenderTarget, report_document};

/// Renders the report for a host and its subdomains. Changes count from `since`, or else from the start of the last crawl.
pub async fn site_report(session: Session, host: &str, since: Option<Micros>) -> Result<String, WebError> {
    let session = session.fixed()?;
    let content = audit(&session, Site(host), since, RenderTarget::Report).await?;
    let scope = html! { "Its subdomains are included." };
    Ok(report_document(&format!("Audit of {}", typed_host(host)), &*session.pin()?, &scope, &content))
}
