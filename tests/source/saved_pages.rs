//! Pages as browsers and archives save them, and the files that lie beside them.
//! `clients/test_mirrors.py` runs wget and HTTrack.

use crate::harness::packing::{tar, zip};
use crate::harness::{Daemon, Pull, Sandbox, eventually};

const PAGE: &str = "SELECT url, url_from, captured_at, is_complete FROM pages";

fn load(name: &str, html: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write(format!("inbox/{name}"), html);
    sandbox.ok(&["ingest"]);
    sandbox
}

#[test]
fn a_tools_note_gives_the_address_and_the_time() {
    let single_file = "<!DOCTYPE html> <html lang=en><!--\n Page saved with SingleFile \n url: https://example.com/a#top \n \
        saved date: Sat Jan 31 2026 10:30:00 GMT+0100 (Central European Standard Time)\n--><title>A</title><p>Tides";
    let httrack = "<html>\n<!-- Mirrored from example.com/a by HTTrack Website Copier/3.x [XR&CO'2014], \
        Sat, 31 Jan 2026 09:30:00 GMT -->\n<title>A</title></html>";
    let browser = "<!DOCTYPE html>\n<!-- saved from url=(0021)https://example.com/a -->\n<html></html>";
    for (html, time) in [(single_file, "2026-01-31T09:30:00Z"), (httrack, "2026-01-31T09:30:00Z"), (browser, "")] {
        assert_eq!(load("example.com/b.html", html).lines(PAGE), [format!("https://example.com/a,note,{time},true")]);
    }
    let served = "<meta name=hostname content=github.com><meta name=request-id content=1:1:2:3:60000000>";
    let on_github = load("a.html", &format!("{}{served}", single_file.replace("example.com", "github.com")));
    assert_eq!(on_github.lines("SELECT captured_at FROM pages"), ["2021-01-14T08:25:36Z"]);
    let cut = format!("{single_file}<div><a href=/b>Ne");
    assert_eq!(load("a.html", &cut).lines("SELECT is_complete FROM pages"), ["false"]);
}

#[test]
fn a_path_gives_the_address_only_as_a_last_resort_and_never_the_id() {
    let html = "<html><a href=../b.html>B</a></html>";
    let (mirrored, loose) = (load("example.com/a/index.html", html), load("saved/a/index.html", html));
    assert_eq!(mirrored.lines(PAGE), ["https://example.com/a/,path,,true"]);
    assert_eq!(mirrored.lines("SELECT url FROM links"), ["https://example.com/b.html"]);
    assert_eq!(loose.lines(PAGE), [",,,true"]);
    assert_eq!(mirrored.lines("SELECT page_id FROM pages"), loose.lines("SELECT page_id FROM pages"));
    for (tag, from) in [("link rel=canonical href", "canonical"), ("meta property=og:url content", "og")] {
        let sandbox = load("example.com/own.html", &format!("<html><{tag}=https://example.com/own></html>"));
        assert_eq!(sandbox.lines(PAGE), [format!("https://example.com/own,{from},,true")]);
    }
}

#[test]
fn what_a_site_itself_wrote_does_not_mislead_in_its_mirror() {
    let sandbox = Sandbox::new();
    let old_note = "<!-- Mirrored from themes.example/a by HTTrack Website Copier/3.x [XR&CO'2014], Sat, 31 Jan 2026 09:30:00 GMT -->";
    for (file, text) in [
        ("a/b/index.html", "<link rel=canonical href=https://example.com/a/b><a href=../c/index.html>C</a>".to_owned()),
        ("docs.html", format!("<html>{old_note}<a href=news2026.html?p=2>News</a>")),
        ("docs_files/a.php", "Warning: no tide\n<!doctype html><a href=b>B</a>".to_owned()),
        ("dump.json", r#"{"url": "https://example.com/json", "html": "<a href=b>B</a>"}"#.to_owned()),
        ("search.json", r#"[{"url": "https://example.com/a", "title": "A"}]"#.to_owned()),
    ] {
        sandbox.write(format!("inbox/example.com/{file}"), text);
    }
    assert_eq!(sandbox.ok(&["ingest"]).summary(), "4 loaded, 0 duplicate, 1 skipped, 0 rejected");
    assert_eq!(
        sandbox.lines("SELECT substr(p.url, 20), substr(l.url, 20), captured_at FROM pages p JOIN links l USING (page_id) ORDER BY 1"),
        ["/a/b,/a/c/,", "/docs.html,/news2026.html?p=2,", "/docs_files/a.php,/docs_files/b,", "/json,/b,"]
    );
}

#[test]
fn the_wayback_machines_rewriting_is_undone() {
    let html = r#"<html><head><script>__wm.init("https://web.archive.org/web");
        __wm.wombat("http://example.com:80/a","20260131093000","https://web.archive.org/","web");</script>
        <meta property="og:image" content="https://web.archive.org/web/20260131093000im_/http://example.com/a.png">
        </head><body><!-- BEGIN WAYBACK TOOLBAR INSERT --><a href="/web/">Archive</a><!--END WAYBACK TOOLBAR INSERT -->
        <a href="/web/20260131093000/http://example.com/b">B</a><a href="c">C</a>
        <a href="https://web.archive.org/web/20260131093000/mailto:desk@example.com">Write</a></body></html>"#;
    let sandbox = load("a.html", html);
    assert_eq!(sandbox.lines(PAGE), ["http://example.com/a,note,2026-01-31T09:30:00Z,true"]);
    assert_eq!(
        sandbox.lines("SELECT url FROM links ORDER BY position"),
        ["http://example.com/b", "http://example.com/c", "mailto:desk@example.com"]
    );
    assert_eq!(sandbox.lines("SELECT value FROM meta"), ["http://example.com/a.png"]);

    // A page that only links to the archive is left as it is.
    let link = "https://web.archive.org/web/20260131093000/http://example.com/b";
    assert_eq!(load("a.html", &format!("<a href={link}>B</a>")).lines("SELECT url FROM links"), [link]);
}

#[test]
fn assets_and_clutter_are_skipped_alike_in_a_folder_a_tar_and_a_zip() {
    let files: Vec<(&str, Vec<u8>)> = vec![
        ("Tides_files/frame.html", b"<html><title>Advert</title></html>".into()),
        ("Tides_files/site.js.download", b"let tide".into()),
        ("Tides.html", b"<html><title>Tides</title></html>".into()),
        ("old_files/page.html", b"<html><title>Old</title></html>".into()),
        ("Thumbs.db", b"\xd0\xcf\x11\xe0".into()),
        ("@eaDir/Tides.html/SYNOINDEX", b"1".into()),
        ("site.css", b"p {}".into()),
        ("logo", b"\x89PNG\r\n".into()),
        ("chart.svg", b"<svg><title>Chart</title><a href=x>x</a></svg>".into()),
        ("broken.html", b"\x89PNG\r\n".into()),
    ];
    let [folder, in_tar, in_zip] = [(); 3].map(|()| Sandbox::new());
    files.iter().for_each(|(name, bytes)| folder.write(format!("inbox/{name}"), bytes));
    in_tar.write("inbox/f.tar", tar(&files));
    in_zip.write("inbox/f.zip", zip(&files));
    for sandbox in [&folder, &in_tar, &in_zip] {
        assert_eq!(sandbox.run(&["ingest"]).exits(3).summary(), "2 loaded, 0 duplicate, 7 skipped, 1 rejected");
        assert_eq!(sandbox.lines("SELECT title FROM pages ORDER BY 1"), ["Old", "Tides"]);
    }
    assert_eq!(folder.run(&["ingest"]).summary(), "0 loaded, 2 duplicate, 7 skipped, 1 rejected");
    let named = ["ingest", "inbox/site.css", "inbox/Tides_files/frame.html"];
    assert_eq!(folder.run(&named).exits(3).summary(), "1 loaded, 0 duplicate, 0 skipped, 1 rejected");
}

#[test]
fn globs_choose_the_files_of_a_folder() {
    let sandbox = Sandbox::new();
    for (number, name) in (1..).zip(["a.txt", "b.dump", "old/c.txt", "new/d.txt"]) {
        sandbox.write(format!("inbox/{name}"), Pull::new(number).text());
    }
    let sources = || sandbox.lines("SELECT source FROM pages ORDER BY 1");
    sandbox.ok(&["ingest", "--include", "*.txt", "--exclude", "old"]);
    assert_eq!(sources(), ["./inbox/a.txt", "./inbox/new/d.txt"]);
    assert!(sandbox.run(&["ingest", "--include", "[a"]).exits(2).err.contains("[a"));

    let _daemon = Daemon::start(&sandbox, &["--exclude", "old/**"], &[]);
    eventually(3, || sandbox.count("pages"));
    sandbox.write("inbox/old/e.txt", Pull::new(5).text());
    sandbox.write("inbox/new/f.txt", Pull::new(6).text());
    eventually(4, || sandbox.count("pages"));
    assert_eq!(sources(), ["./inbox/a.txt", "./inbox/b.dump", "./inbox/new/d.txt", "./inbox/new/f.txt"]);
}
