//! Streams all rows of a query as a file download.

use std::io::{self, BufWriter, Write};

use axum::body::{Body, Bytes};
use axum::http::Version;
use axum::response::{IntoResponse, Response};
use futures::{StreamExt, stream};
use maud::{Markup, html};
use pagelake_session::{Format, Printer, Style};
use serde_json::json;
use tokio::sync::mpsc;

use crate::components::value::sql_path;
use crate::context::RequestContext;
use crate::error::{Result, WebError};
use crate::result_set::one_statement;

/// An error within the first chunk gets an error response. A later one aborts the connection, as the status is sent.
const CHUNK_BYTES: usize = 256 << 10;

const FORMATS: [(&str, Format, &str); 5] = [
    ("csv", Format::Csv, "text/csv; charset=utf-8"),
    ("json", Format::Json, "application/json"),
    ("ndjson", Format::Ndjson, "application/x-ndjson"),
    ("arrow", Format::Arrow, "application/vnd.apache.arrow.file"),
    ("parquet", Format::Parquet, "application/vnd.apache.parquet"),
];

/// Proxies commonly refuse a longer URL, and hyper refuses one of 64 kB. A longer query travels in a POST.
pub(super) const MAX_URL_BYTES: usize = 8000;

/// The downloads of a query that ran in a repeatable session, on this request's version.
pub(super) fn links(ctx: &RequestContext, sql: &str) -> Markup {
    let (link, formats) = (ctx.versioned(&sql_path(sql)), [("CSV", "csv"), ("JSON", "json"), ("Parquet", "parquet")]);
    html! {
        @if link.to_string().len() <= MAX_URL_BYTES {
            @for (label, format) in formats { a href=(link.clone().and("format", format)) { (label) } }
        } @else {
            form.links action="/sql/run" method="post" {
                @for (name, value) in &link.pairs { input type="hidden" name=(name) value=(value); }
                @for (label, format) in formats { button name="format" value=(format) { (label) } }
            }
        }
    }
}

/// An error as JSON, for clients that are programs.
pub(super) fn as_json(error: &WebError) -> Response {
    let body = json!({"error": error.message, "excerpt": error.excerpt, "hint": error.hint});
    (error.status, [("content-type", "application/json")], format!("{body}\n")).into_response()
}

/// Passes chunks to the response body. A write blocks until the client has taken the previous chunk (backpressure).
struct ChunkWriter(mpsc::Sender<Result<Bytes>>);

impl Write for ChunkWriter {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.blocking_send(Ok(Bytes::copy_from_slice(bytes))).map_err(|_| io::ErrorKind::BrokenPipe)?;
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

pub(super) async fn send(ctx: RequestContext, name: &str, version: Version) -> Result<Response> {
    let RequestContext { session, params, .. } = ctx;
    // A link from a screen names a version, and must break ties as the screen did. Other queries use every core.
    let session = if params.get("version").is_some() { session.repeatable() } else { session };
    let unknown =
        || WebError::bad_request(format!("there is no format {name}"), "write csv, json, ndjson, arrow or parquet");
    let (name, format, media_type) = FORMATS.into_iter().find(|&(own, ..)| own == name).ok_or_else(unknown)?;
    let is_raw = match params.get("raw") {
        None | Some("false" | "0") => false,
        Some("true" | "1") => true,
        Some(other) => return Err(WebError::bad_request(format!("raw is {other}"), "write raw=true or raw=false")),
    };
    // Parsing megabytes of SQL must not hold up the other clients.
    let statement = tokio::task::block_in_place(|| one_statement(params.get("q").unwrap_or_default()))?;
    let (rows, (sender, mut chunks)) = (session.run(statement).await?, mpsc::channel(1));
    tokio::task::spawn_blocking(move || {
        let mut out = BufWriter::with_capacity(CHUNK_BYTES, ChunkWriter(sender.clone()));
        let printer = Printer::new(format, Style { is_raw, ..Style::default() });
        let printed = futures::executor::block_on(async {
            // The query stops as soon as the client has gone.
            tokio::select! { printed = printer.print(rows, &mut out) => printed.map(drop), () = sender.closed() => Ok(()) }
        });
        if let Err(error) = printed.and_then(|()| Ok(out.flush()?)) {
            let _ = sender.blocking_send(Err(error.into()));
        }
    });
    let first = chunks.recv().await.transpose()?;
    // HTTP/1.0 ends every response by closing the connection, so a truncated one would look complete.
    if version == Version::HTTP_10 && chunks.recv().await.transpose()?.is_some() {
        let hint = "use HTTP/1.1; for nginx, set proxy_http_version 1.1";
        return Err(WebError::bad_request("the result is too large to send safely over HTTP/1.0", hint));
    }
    let body = stream::iter(first.map(Ok)).chain(stream::poll_fn(move |context| chunks.poll_recv(context)));
    let file = format!("attachment; filename=\"rows.{name}\"");
    Ok(([("content-type", media_type), ("content-disposition", &file)], Body::from_stream(body)).into_response())
}
