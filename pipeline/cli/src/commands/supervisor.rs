//! Runs the Postgres server as a child process, and starts it again if it ends.
//!
//! The memory limit of queries cannot see every allocation, and a process that fails to allocate
//! ends. So the process that loads pages runs no client's SQL. It holds the listening socket, and a
//! client that connects during a restart only waits.

use std::io::{self, Read};
use std::net::TcpListener;
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::process::CommandExt;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Context, Result};

/// Set in the child, which has the same arguments and so the same settings as its parent.
const IS_CHILD: &str = "_PAGELAKE_POSTGRES_CHILD";

/// A child that cannot start is tried again no more often than this.
const SHORTEST_LIFE: Duration = Duration::from_secs(2);

/// Keeps a child serving on `listener` for as long as this process lives.
pub(super) fn supervise(listener: TcpListener) -> Result<()> {
    let program = std::env::current_exe().context("cannot find pagelake's own file")?;
    let start = move || {
        // The socket is passed as standard output. In its own process group, the child does not get Ctrl-C.
        let mut command = Command::new(&program);
        command.args(std::env::args_os().skip(1)).env(IS_CHILD, "1").process_group(0);
        command.stdin(Stdio::piped()).stdout(OwnedFd::from(listener.try_clone()?)).spawn()
    };
    let mut child = start().context("cannot start the Postgres server");
    let keep_running = move || -> ! {
        loop {
            let started = Instant::now();
            // Hold the child's standard input open: `wait` would close it, and the child exits when it closes.
            match child.and_then(|mut child| Ok((child.stdin.take(), child.wait()?))) {
                Ok((_, status)) => tracing::warn!(%status, "the Postgres server ended, and starts again"),
                Err(error) => tracing::error!(error = format!("{error:#}"), "the Postgres server is down"),
            }
            std::thread::sleep(SHORTEST_LIFE.saturating_sub(started.elapsed()));
            child = start().context("cannot start the Postgres server");
        }
    };
    std::thread::Builder::new()
        .name("supervisor".to_owned())
        .spawn(keep_running)
        .map(drop)
        .context("cannot start a thread")
}

pub(super) fn is_child() -> bool {
    std::env::var_os(IS_CHILD).is_some()
}

/// In the child: takes the socket, and arranges to give way to the parent and to end with it.
pub(super) fn become_child() -> Result<TcpListener> {
    let _ = rustix::process::nice(10);
    // Ask Linux's OOM killer to pick this process first.
    let _ = std::fs::write("/proc/self/oom_score_adj", "1000");
    std::thread::spawn(|| {
        // The parent never writes, so this returns when the parent ends, however it does.
        let _ = io::stdin().read(&mut [0]);
        std::process::exit(0);
    });
    Ok(io::stdout().as_fd().try_clone_to_owned()?.into())
}
