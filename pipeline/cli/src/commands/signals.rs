//! Sockets, signals, and the thread that waits for them.

use std::net::{SocketAddr, TcpListener};
use std::time::Duration;

use anyhow::{Context, Result};
use tokio::runtime::Runtime;
use tokio::signal::unix::{Signal, SignalKind, signal};

use crate::exit::failure;

/// For signals, health checks and waiting on a query. Loading and queries run on other threads.
pub(super) fn control_runtime() -> Result<Runtime> {
    let mut runtime = tokio::runtime::Builder::new_multi_thread();
    runtime.worker_threads(1).thread_name("control").enable_all().build().context("cannot start a thread")
}

pub(super) fn listen(address: SocketAddr) -> Result<TcpListener> {
    // The Postgres server of a daemon that has just ended holds its port for a moment longer.
    let bind_again = |_| {
        std::thread::sleep(Duration::from_millis(500));
        TcpListener::bind(address)
    };
    let bound = TcpListener::bind(address)
        .or_else(bind_again)
        .and_then(|listener| listener.set_nonblocking(true).map(|()| listener));
    bound.map_err(|error| {
        failure(format!("cannot listen on {address}: {error}"), "choose another port, or stop what uses this one")
    })
}

/// Takes over Ctrl-C and SIGTERM. The future ends at the first of them, and a second ends the
/// process at once, which is as safe.
pub(super) fn stop_signal(runtime: &Runtime) -> Result<impl Future<Output = ()> + use<>> {
    let _context = runtime.enter();
    let mut interrupt = signal(SignalKind::interrupt()).context("cannot handle Ctrl-C")?;
    let mut terminate = signal(SignalKind::terminate()).context("cannot handle SIGTERM")?;
    let (first, received) = tokio::sync::oneshot::channel();
    runtime.spawn(async move {
        let mut first = Some(first);
        loop {
            tokio::select! { _ = interrupt.recv() => {}, _ = terminate.recv() => {} }
            let _ = first.take().unwrap_or_else(|| std::process::exit(1)).send(());
        }
    });
    Ok(async move { drop(received.await) })
}

/// Takes over SIGHUP, which asks a server to read its settings again.
pub(super) fn reload_signal(runtime: &Runtime) -> Result<Signal> {
    let _context = runtime.enter();
    signal(SignalKind::hangup()).context("cannot handle SIGHUP")
}
