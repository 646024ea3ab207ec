//! Runs each server as a child process, and restarts it if it exits.
//!
//! The memory limit of queries does not cover every allocation, and a failed allocation aborts the process. So
//! clients' SQL never runs in the process that loads pages. That parent holds the listening socket, so a client that
//! connects during a restart waits instead of being refused.

use std::io::{self, Read};
use std::net::{SocketAddr, TcpListener};
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::sync::OnceLock;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use pagelake_session::has_stuck_statement;

use super::signals::{control_runtime, reload_signal, stop_signal};
use crate::exit::Outcome;

/// The environment variable that marks a child, and holds its [`section`](Child::section). A child gets its parent's
/// arguments, and so has the same settings.
const CHILD_VARIABLE: &str = "_PAGELAKE_CHILD";

/// How often a child looks for a cancelled statement that does not stop.
const WATCHDOG_INTERVAL: Duration = Duration::from_millis(100);

/// The least time between two starts of a child.
const RESTART_INTERVAL: Duration = Duration::from_secs(2);

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Child {
    Postgres,
    Ui,
}

impl Child {
    /// Which server this process is, or `None` if it is not a child.
    pub(super) fn this() -> Option<Self> {
        let section = std::env::var(CHILD_VARIABLE).ok()?;
        [Self::Postgres, Self::Ui].into_iter().find(|child| child.section() == section)
    }

    /// The server's section in `config.toml`.
    pub(super) fn section(self) -> &'static str {
        if self == Self::Postgres { "postgres" } else { "ui" }
    }
}

/// For a command that only serves: starts its child, and waits for Ctrl-C.
pub(super) fn run_until_stopped(start: impl FnOnce() -> Result<()>) -> Result<Outcome> {
    let control = control_runtime()?;
    let (stop_requested, mut hangups) = (stop_signal(&control)?, reload_signal(&control)?);
    start()?;
    control.spawn(async move {
        while hangups.recv().await.is_some() {
            tracing::warn!("the settings of a server change only with a restart; view files need none");
        }
    });
    control.block_on(stop_requested);
    tracing::info!("stopped");
    Ok(Outcome::Done)
}

/// This program with this process's arguments. The child must exit when its standard input closes, as
/// [`exit_with_parent`] makes it.
pub(super) fn child_command() -> io::Result<Command> {
    // Once the program's file has been replaced, as by an upgrade, Linux gives its path with " (deleted)" at the end.
    static PROGRAM: OnceLock<PathBuf> = OnceLock::new();
    let found = std::env::current_exe()?;
    let mut command = Command::new(PROGRAM.get_or_init(|| found));
    // In its own process group, the child does not get Ctrl-C.
    command.args(std::env::args_os().skip(1)).process_group(0).stdin(Stdio::piped());
    Ok(command)
}

/// Keeps a child serving on `listener` for as long as this process lives.
pub(super) fn supervise(kind: Child, listener: TcpListener) -> Result<()> {
    let name = if kind == Child::Postgres { "the Postgres server" } else { "the web server" };
    let start = move || {
        // The socket is passed as standard output.
        child_command()?.env(CHILD_VARIABLE, kind.section()).stdout(OwnedFd::from(listener.try_clone()?)).spawn()
    };
    let mut child = start().with_context(|| format!("cannot start {name}"));
    let keep_running = move || -> ! {
        loop {
            let started = Instant::now();
            // Hold the child's standard input open: `wait` would close it, and the child exits when it closes.
            match child.and_then(|mut child| Ok((child.stdin.take(), child.wait()?))) {
                Ok((_, status)) => tracing::warn!(%status, "{name} ended, and starts again"),
                Err(error) => tracing::error!(error = format!("{error:#}"), "{name} is down"),
            }
            std::thread::sleep(RESTART_INTERVAL.saturating_sub(started.elapsed()));
            child = start().with_context(|| format!("cannot start {name}"));
        }
    };
    std::thread::Builder::new()
        .name("supervisor".to_owned())
        .spawn(keep_running)
        .map(drop)
        .context("cannot start a thread")
}

/// In the child: runs a server on the parent's socket. Returns if a cancelled statement does not stop, to be restarted.
pub(super) fn serve_as_child<F: Future<Output = ()> + Send + 'static>(
    serve: impl FnOnce(tokio::net::TcpListener, SocketAddr) -> F,
) -> Result<Outcome> {
    let listener = become_child()?;
    let runtime = tokio::runtime::Runtime::new().context("cannot start the threads for clients")?;
    let (_context, address) = (runtime.enter(), listener.local_addr()?);
    runtime.spawn(serve(tokio::net::TcpListener::from_std(listener)?, address));
    while !has_stuck_statement() {
        std::thread::sleep(WATCHDOG_INTERVAL);
    }
    runtime.shutdown_background();
    tracing::error!("a statement was cancelled and has not stopped, so the server restarts");
    Ok(Outcome::Failed)
}

/// Gives this process low priority, makes it exit with its parent, and returns the inherited socket.
fn become_child() -> Result<TcpListener> {
    let _ = rustix::process::nice(10);
    exit_with_parent();
    Ok(io::stdout().as_fd().try_clone_to_owned()?.into())
}

/// Makes a child exit when its parent does, and be the first to go if memory runs out.
pub(super) fn exit_with_parent() {
    go_first_if_memory_runs_out();
    std::thread::spawn(|| {
        // The parent never writes, so this returns when the parent ends, however it does.
        let _ = io::stdin().read(&mut [0]);
        std::process::exit(0);
    });
}

/// Asks Linux's OOM killer to pick this process first.
pub(super) fn go_first_if_memory_runs_out() {
    let _ = std::fs::write("/proc/self/oom_score_adj", "1000");
}
