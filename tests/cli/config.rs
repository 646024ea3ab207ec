//! Flags beat variables, which beat the file.

use insta::assert_snapshot;

use crate::harness::{Sandbox, repository};

#[test]
fn each_layer_beats_the_one_below() {
    let sandbox = Sandbox::new();
    sandbox.write("etc/pagelake.toml", "lake = 'from-file'\ninbox = '../inbox'");
    let (config, variable) = (["ingest", "--config", "etc/pagelake.toml"], [("PAGELAKE_LAKE", "from-variable")]);
    sandbox.run_with(&[&config[..], &["--lake", "from-flag"]].concat(), &variable).exits(0);
    assert_eq!(sandbox.names_in("."), ["etc", "from-flag", "inbox"]);
    sandbox.run_with(&config, &variable).exits(0);
    assert!(sandbox.path("from-variable/current").exists() && !sandbox.path("etc/from-file").exists());
    sandbox.ok(&config);
    assert!(sandbox.path("etc/from-file/current").exists());
}

#[test]
fn a_wrong_setting_names_its_line_or_its_variable() {
    let sandbox = Sandbox::new();
    let first_lines = |ran: crate::harness::Ran| {
        ran.exits(2).err.lines().filter(|line| !line.contains("pagelake init")).collect::<Vec<_>>().join("\n")
    };
    let with_file = |text: &str| {
        sandbox.write("config.toml", text);
        first_lines(sandbox.run(&["status"]))
    };
    assert_snapshot!(with_file("lake = 'x'\n\n[limits]\npage_mbs = 3"), @r"
    error: config.toml, line 4: there is no setting limits.page_mbs
    hint: did you mean limits.page_mb?
    ");
    assert_snapshot!(with_file("[watch]\nLake = 'x'"), @r"
    error: config.toml, line 2: there is no setting watch.Lake
    hint: did you mean lake?
    ");
    assert_snapshot!(with_file("\n[unknown]\nkey = 1"), @"error: config.toml, line 2: there is no setting unknown");
    assert_snapshot!(with_file("limits.page_mb = 0"), @"error: config.toml, line 1: limits.page_mb must be a whole number from 1 to 256");
    assert_snapshot!(with_file("[log]\nformat = 'xml'"), @"error: config.toml, line 2: log.format is wrong: unknown variant `xml`, expected `text` or `json`");
    assert!(with_file("\nlake = my lake").starts_with("error: config.toml, line 2: "));
    sandbox.write("config.toml", "");
    assert_snapshot!(first_lines(sandbox.run_with(&["status"], &[("PAGELAKE_WATCH_POLL", "perhaps")])), @r#"error: PAGELAKE_WATCH_POLL: watch.poll is wrong: invalid type: string "perhaps", expected a boolean"#);
    assert!(sandbox.run(&["status", "--config", "missing.toml"]).exits(2).err.contains("cannot read missing.toml"));
}

#[test]
fn the_file_may_be_saved_as_windows_saves_it() {
    let text = "# Größe\r\nlake   =\t\"Mein See\"  \r\n\r\n[ limits ]\r\npage_mb=1\r\n";
    let utf16: Vec<u8> = format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    for bytes in [text.into(), format!("\u{feff}{text}").into(), utf16] {
        let sandbox = Sandbox::new();
        sandbox.write("config.toml", bytes);
        sandbox.ok(&["ingest"]);
        assert!(sandbox.path("Mein See/current").exists());
    }
}

#[test]
fn init_writes_the_defaults_and_never_overwrites() {
    let sandbox = Sandbox::new();
    std::fs::remove_dir(sandbox.path("inbox")).unwrap();
    sandbox.ok(&["init"]);
    assert_eq!(std::fs::read(sandbox.path("config.toml")).unwrap(), std::fs::read(repository("config.toml")).unwrap());
    sandbox.ok(&["ingest"]);
    sandbox.write("config.toml", "inbox = 'mine'");
    assert!(sandbox.ok(&["init"]).out.contains("kept config.toml"));
    assert!(sandbox.path("mine").is_dir());
}

#[test]
fn every_command_has_help_with_an_example_and_is_completed() {
    let sandbox = Sandbox::new();
    let (help, completions) = (sandbox.ok(&["--help"]).out, sandbox.ok(&["completions", "bash"]).out);
    let listed = help.split("Commands:\n").nth(1).unwrap().lines().take_while(|line| !line.is_empty());
    let commands: Vec<_> = listed
        .filter(|line| !line.starts_with("   "))
        .filter_map(|line| line.split_whitespace().next())
        .filter(|name| *name != "help")
        .collect();
    assert!(commands.len() >= 13);
    for command in commands {
        let help = sandbox.ok(&[command, "--help"]).out;
        assert!(
            help.split("Example").nth(1).is_some_and(|example| example.contains(&format!("pagelake {command}"))),
            "{help}"
        );
        assert!(completions.contains(command));
    }
    sandbox.run(&["ingest", "--no-such-flag"]).exits(2);
}
