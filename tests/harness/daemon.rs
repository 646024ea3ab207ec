//! A running `pagelake watch`.

use std::fs::{self, File};
use std::io::{Read, Write};
use std::net::TcpStream;
use std::path::PathBuf;
use std::process::Child;

use rustix::process::{Pid, Signal, kill_process};

use super::{Sandbox, eventually};

pub(crate) struct Daemon {
    child: Child,
    log: PathBuf,
    address: String,
}

impl Daemon {
    /// Watches the sandbox's inbox, and returns once the first scan is done.
    pub(crate) fn start(sandbox: &Sandbox, flags: &[&str], variables: &[(&str, &str)]) -> Self {
        let log = sandbox.path("daemon.log");
        let mut command = sandbox.command(&[&["watch", "--http", "0"], flags].concat());
        let child = command.envs(variables.iter().copied()).stderr(File::create(&log).unwrap()).spawn().unwrap();
        let mut daemon = Self { child, log, address: String::new() };
        eventually(true, || {
            assert!(daemon.child.try_wait().unwrap().is_none(), "{}", daemon.log());
            daemon.log().lines().any(|line| line.contains("/healthz")) && daemon.log().ends_with('\n')
        });
        let log = daemon.log();
        let port = log.split("127.0.0.1:").nth(1).unwrap().split(|c: char| !c.is_ascii_digit()).next().unwrap();
        daemon.address = format!("127.0.0.1:{port}");
        eventually(true, || daemon.metric("scans_total") > 0.0);
        daemon
    }

    pub(crate) fn pid(&self) -> u32 {
        self.child.id()
    }

    pub(crate) fn log(&self) -> String {
        fs::read_to_string(&self.log).unwrap()
    }

    /// The status and the body of a request.
    pub(crate) fn get(&self, path: &str) -> (u16, String) {
        let mut stream = TcpStream::connect(&self.address).unwrap();
        write!(stream, "GET {path} HTTP/1.0\r\n\r\n").unwrap();
        let mut response = String::new();
        stream.read_to_string(&mut response).unwrap();
        (response[9..12].parse().unwrap(), response.split_once("\r\n\r\n").unwrap().1.to_owned())
    }

    pub(crate) fn metric(&self, series: &str) -> f64 {
        let (_, metrics) = self.get("/metrics");
        let value =
            metrics.lines().find_map(|line| line.strip_prefix(&format!("pagelake_{series} ")).map(str::to_owned));
        value.unwrap_or_else(|| panic!("no {series} in {metrics}")).parse().unwrap()
    }

    /// The bytes that it has read so far, from all files and sockets.
    #[cfg(target_os = "linux")]
    pub(crate) fn bytes_read(&self) -> u64 {
        let counters = fs::read_to_string(format!("/proc/{}/io", self.pid())).unwrap();
        counters.lines().find_map(|line| line.strip_prefix("rchar: ")).unwrap().parse().unwrap()
    }

    pub(crate) fn signal(&self, signal: Signal) {
        kill_process(Pid::from_child(&self.child), signal).unwrap();
    }

    /// Sends a signal, and returns the exit status.
    pub(crate) fn stop(mut self, signal: Signal) -> Option<i32> {
        self.signal(signal);
        self.child.wait().unwrap().code()
    }
}

impl Drop for Daemon {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}
