//! Living with the daemon: new settings, its state in `status`, other users, and container images.

use std::os::unix::fs::MetadataExt;
use std::process::Command;

use rustix::process::Signal;
use serde_json::{Value, json};

use crate::harness::{Daemon, Pull, Sandbox, eventually};

fn status(sandbox: &Sandbox) -> Value {
    serde_json::from_str(&sandbox.ok(&["status", "--format", "json"]).out).unwrap()
}

#[test]
fn sighup_reloads_what_it_can_and_logs_what_it_cannot() {
    let sandbox = Sandbox::new();
    sandbox.write("config.toml", "[limits]\nlinks_per_page = 3");
    sandbox.write_pulls([1]);
    let daemon = Daemon::start(&sandbox, &[], &[]);
    eventually(1, || sandbox.count("rejects"));
    assert_eq!(daemon.metric("warnings_total{warning=\"no_timeline\"}"), 0.0);

    sandbox.write("config.toml", "[limits]\nlinks_per_page = 'many'");
    daemon.signal(Signal::HUP);
    eventually(true, || daemon.log().contains("the old ones stay") && daemon.log().contains("config.toml, line 2"));

    sandbox.write("other/a", Pull::new(2).text());
    sandbox.write("config.toml", "inbox = ['inbox', 'other']\nlake = 'moved'\n[log]\nlevel = 'warn'");
    daemon.signal(Signal::HUP);
    eventually((2, 0), || (sandbox.count("pages"), sandbox.count("rejects")));
    eventually(true, || daemon.log().contains("only with a restart settings=\"lake\""));
    eventually(2.0, || daemon.metric("files_total{outcome=\"loaded\"}"));
    assert_eq!(daemon.log().matches("committed").count(), 1);

    sandbox.remove("config.toml");
    assert_eq!(status(&sandbox)["folders"], json!(["./inbox", "./other"]));
    assert_eq!(daemon.stop(Signal::TERM), Some(0));
    assert_eq!(status(&sandbox)["folders"], Value::Null);
}

#[test]
fn status_shows_the_backlog_and_why_it_waits() {
    let sandbox = Sandbox::new();
    sandbox.ok(&["ingest"]);
    let _daemon = Daemon::start(&sandbox, &[], &[("FAILPOINTS", "stage.create=return(full)")]);
    sandbox.write_pulls(1..=3);
    let lines = "watching   ./inbox\nbacklog    3 files\npaused     the disk is full";
    eventually(true, || sandbox.ok(&["status"]).out.contains(lines));
}

/// Only root can give a lake away.
#[test]
fn no_command_writes_to_the_lake_of_another_user() {
    let sandbox = Sandbox::with_samples();
    if sandbox.root.metadata().unwrap().uid() != 0 {
        return eprintln!("skipped: it needs root");
    }
    sandbox.write(sandbox.file_of("pr_events"), "");
    assert!(Command::new("chown").args(["-hR", "4242"]).arg(sandbox.path("lake")).status().unwrap().success());
    let forget = ["forget", "--where", "true"];
    for args in [&["ingest"][..], &["watch"], &["compact"], &["rebuild"], &["repair"], &["snapshot", "create"], &forget]
    {
        assert!(sandbox.run(args).exits(1).err.contains("belongs to the user with id 4242"), "{args:?}");
    }
    sandbox.ok(&["repair", "--dry-run"]);
    sandbox.ok(&["status"]);
    let others = Command::new("find").arg(sandbox.path("lake")).args(["!", "-user", "4242"]).output().unwrap();
    assert_eq!(String::from_utf8_lossy(&others.stdout), "");
}

/// The mount is in a namespace of its own, and ends with the script.
#[cfg(target_os = "linux")]
#[test]
fn a_lake_in_a_lower_layer_of_overlayfs_is_kept_up() {
    let sandbox = Sandbox::new();
    for number in 1..=3 {
        sandbox.write_pulls([number]);
        sandbox.ok(&["ingest"]);
    }
    sandbox.ok(&["snapshot", "create", "old"]);
    sandbox.write_pulls([4]);
    let script = r#"
        mkdir layers merged && mount -t tmpfs none layers && mkdir layers/upper layers/work &&
        mount -t overlay none -o lowerdir=lake,upperdir=layers/upper,workdir=layers/work,redirect_dir=off merged || exit 77
        export PAGELAKE_LAKE=merged PAGELAKE_STORE_GRACE_SECONDS=0
        "$0" ingest && "$0" snapshot drop old && "$0" compact && "$0" verify && ls merged/.versions merged/snapshots"#;
    let mut command = Command::new("unshare");
    command.args(["--mount", "sh", "-c", script, env!("CARGO_BIN_EXE_pagelake")]).current_dir(&sandbox.root);
    let Some(ran) = command.output().ok().filter(|_| sandbox.path("merged").exists()) else {
        return eprintln!("skipped: it needs the right to mount");
    };
    if ran.status.code() != Some(77) {
        assert!(sandbox.finish(ran).exits(0).out.ends_with("merged/.versions:\n000005\n\nmerged/snapshots:\n"));
    }
}

#[test]
fn the_daemon_is_unhealthy_while_its_inbox_is_gone() {
    let sandbox = Sandbox::new();
    sandbox.write_pulls([1]);
    let daemon = Daemon::start(&sandbox, &[], &[]);
    eventually(1, || sandbox.count("pages"));
    assert_eq!(daemon.get("/healthz").0, 200);

    sandbox.rename("inbox", "elsewhere");
    let (code, cause) = daemon.get("/healthz");
    assert!(code == 503 && cause.starts_with("missing: ") && cause.ends_with("/inbox\n"), "{code} {cause}");
    eventually(json!(["./inbox"]), || status(&sandbox)["missing"].clone());
    assert!(sandbox.ok(&["status"]).out.contains("missing    ./inbox"));
    sandbox.write("inbox", "a file in its place");
    assert_eq!(daemon.get("/healthz").0, 503);

    sandbox.remove("inbox");
    sandbox.rename("elsewhere", "inbox");
    assert_eq!(daemon.get("/healthz").0, 200);
    eventually(json!([]), || status(&sandbox)["missing"].clone());
}
