//! No secret that an input marks is stored, and nothing that a page shows is blanked.

use serde_json::json;

use crate::harness::Sandbox;
use crate::harness::packing::{capture, record};

const URL: &str = "https://example.com/a";

/// Loads the inbox with an empty `ingest.redact`, and an own table that copies addresses and values.
fn load(sandbox: &Sandbox) -> String {
    sandbox.write("config.toml", "[ingest]\nredact = []");
    let columns = "link = { attribute = 'href', type = 'url' }\nvalue = { attribute = 'value' }\ntext = {}";
    sandbox.write("t.toml", format!("rows = 'a, input, p'\n[columns]\n{columns}"));
    let logged = sandbox.ok(&["ingest"]).err;
    sandbox.ok(&["table", "add", "t.toml"]);
    let content = sandbox.content();
    sandbox.ok(&["rebuild"]);
    assert_eq!(sandbox.content(), content);
    format!("{content:#?} {:?} {logged}", sandbox.sql("SELECT * FROM t"))
}

fn lake_of(url: &str, html: &str) -> (Sandbox, String) {
    let sandbox = Sandbox::new();
    sandbox.write("inbox/page.json", capture(url, 1, html));
    let everything = load(&sandbox);
    (sandbox, everything)
}

#[track_caller]
fn assert_no_secret(everything: &str) {
    assert_eq!(everything.lines().filter(|line| line.contains("SECRET")).collect::<Vec<_>>(), [""; 0]);
}

#[test]
fn a_password_in_an_address_is_in_no_table() {
    let sandbox = Sandbox::new();
    let html = r#"<link rel=canonical href="//u:SECRET@example.com/a"><meta property=og:image content="https://u:SECRET@cdn.example/i">
        <a href=b>B</a><a href="ftp://u:SECRET@files.example/">F</a><a href="/in?to=https%3A%2F%2Fu%3ASECRET%40a.example">I</a>
        <img src=c.png><img src="//u:other&commat;cdn.example/"><script type=application/ld+json>{"url": "https:\/\/u:SECRET@example.com\/"}</script>"#;
    let block = format!("HTTP/1.1 200 OK\r\nContent-Type: text/html\r\nSet-Cookie: a=SECRET\r\n\r\n{html}");
    let warc = String::from_utf8(record("response", "a", block.as_bytes())).unwrap();
    sandbox.write("inbox/a.warc", warc.replacen("<https://", "<https://u:SECRET@", 1));
    sandbox.write("inbox/b.html", "<!-- saved from url=(0030)https://u:SECRET@example.com/b --><a href=c>C</a>");
    sandbox.write("inbox/c.json", json!({"url": "https://u:SECRET@example.com/c", "links": ["d"]}).to_string());
    sandbox.write("inbox/d.txt", "| og:url | https://u:SECRET@example.com/d |\n| E | https://u:SECRET@example.com/e |");
    assert_no_secret(&load(&sandbox));
    assert_eq!(sandbox.lines("SELECT url FROM resources WHERE host = 'cdn.example'"), ["https://cdn.example/"]);
    assert_eq!(
        sandbox.lines("SELECT p.url, l.url FROM pages p JOIN links l USING (page_id) WHERE position = 0 ORDER BY 1"),
        ["a,b", "b,c", "c,d", "d,e"].map(|it| it
            .split(',')
            .map(|path| format!("https://example.com/{path}"))
            .collect::<Vec<_>>()
            .join(","))
    );
    assert_eq!(sandbox.ok(&["ingest", "--reparse"]).summary(), "4 loaded, 0 duplicate, 0 skipped, 0 rejected");
    assert_eq!(sandbox.count("pages"), 4);
}

#[test]
fn every_marked_value_is_blanked() {
    let tags = ["_csrf", "csrf_token", "_token", "ajs-atl-token", "X-XSRF-TOKEN", "session-id", "csp-nonce"]
        .map(|name| format!("<meta name={name} content=SECRET>"));
    let inputs = ["sessionid", "SAMLResponse", "PHPSESSID", "user[password]", "__RequestVerificationToken", "form_key"]
        .map(|name| format!("<input value='SECRET' type=HIDDEN name={name}>"));
    let others = r#"<input type=password value="my SECRET"><input type=hidden data-csrf=true value=SECRET>
        <meta http-equiv=Set-Cookie content="id=SECRET; path=/"><input hidden name=csrf value=SECRET>
        <textarea name=SAMLResponse hidden>SECRET</textarea><input type=hidden name=password_confirmation value=SECRET>
        <img src="https://me:SECRET&#64;example.com/?userPwd=SECRET&ASPSESSIONIDQAZW=SECRET0010&api-key=SECRET0011">
        <template><input type=hidden name=csrf value=SECRET></template><!-- <input type=password value=SECRET> -->
        <input type=hidden name=token value=SECRET0001><body data-csrf-token=SECRET0002 id=b>
        <a href="/b;jsessionid=SECRET0003?password=SECRET&amp;access_token=SECRET0004&amp;page=2">B</a>
        <script>var csrfToken = 'SECRET0005', token = "SECRET0006"; document.cookie = "id=SECRET0007; path=/";
        fetch(u, {headers: {Authorization: "Bearer SECRET"}}); write("<input type=\"hidden\" name=\"csrf\" value=\"SECRET\">")</script>
        <script type=application/json>{"user": {"sessionId": "SECRET0008"}}</script><input type=password value="SECRET"#;
    let (sandbox, everything) =
        lake_of(&format!("{URL}?sessionid=SECRET0009"), &[&tags.concat(), &inputs.concat(), others].concat());
    assert_no_secret(&everything);
    assert_eq!(
        sandbox.sql("SELECT url FROM links")[0]["url"],
        "https://example.com/b;jsessionid=?password=&access_token=&page=2"
    );
    let html = sandbox.sql("SELECT html FROM page_html")[0]["html"].to_string();
    assert!(html.contains(r#"<body data-csrf-token=\"\" id=b>"#), "{html}");
}

#[test]
fn a_token_is_blanked_wherever_and_however_the_page_repeats_it() {
    let (sandbox, everything) = lake_of(
        &format!("{URL}?t=SECRETform2"),
        r#"<meta name=csrf-token property=other content="1SECRETsecret+2SECRETsecret/="><input type=hidden name=_token value=SECRETform2>
        <p hidden>1SECRETsecret&#43;2SECRETsecret/=</p><a href="?t=1SECRETsecret%2b2SECRETsecret/%3d">a<i hidden>SECRETform2</i></a>
        <script>"1SECRETsecret\u002B2SECRETsecret"</script><img src=#p data-t=SECRETform2 alt=Tide><link rel=canonical href="?">"#,
    );
    assert_no_secret(&everything);
    assert_eq!(sandbox.lines("SELECT url, alt FROM resources WHERE tag = 'img'"), [format!("{URL}?t=#p,Tide")]);
}

#[test]
fn the_tokens_of_a_text_dump_are_blanked() {
    let sandbox = Sandbox::new();
    sandbox.write("inbox/table", "| csrf_token | SECRET0001 |\n| Out | https://example.com/out?t=SECRET0001 |");
    sandbox.write(
        "inbox/plain",
        "Title: T\n\nDomain: example.com\n\n_csrfSECRET0003\n\nLinks:\n\nInhttps://example.com/?PHPSESSID=SECRET0002",
    );
    assert_no_secret(&load(&sandbox));
    assert_eq!(sandbox.count("links"), 2);
}

#[test]
fn what_a_page_shows_is_never_blanked() {
    let html = r#"<title>Coin 0x24681357aa</title><input type=hidden name=token value=0x24681357aa>
        <input type=hidden name=token value=0x24681357bb><p>Contract: <b>0x2468</b>1357bb <a href="/coin/0x24681357bb">More</a>
        <input type=hidden name=token value=0x24681357cc><a href="/coin?token=0x24681357dd&session_id=4711" data-token=0x24681357dd>Next</a>
        <input type=hidden name=id_annonce value=24681357><meta name=csrf-param content=authenticity_token>
        <pre>postgres://me:pw@localhost/db?access_token=example1234 {"csrfToken": "example5678"}</pre>
        <script type=application/ld+json>{"token": "0x24681357ee", "url": "/coin?token=0x24681357ff"}</script>
        <input type=hidden name=platform_key value=ps5-standard-2024><script>talk = {"sessionId": "3f2a9c1e77aa"}</script>
        <meta name=description content="Use postgres://me:pw@localhost/db"><a href=/talks/3f2a9c1e77aa>Talk</a>
        <input name=csrf value=typed12345><script type=application/json>{"body": "Use postgres://me:pw@localhost"}</script>"#;
    let (sandbox, _) = lake_of("https://example.com/coin/0x24681357cc", html);
    assert_eq!(sandbox.sql("SELECT html FROM page_html"), [json!({"html": html})]);
    assert_eq!(
        sandbox.lines("SELECT url, title FROM pages"),
        ["https://example.com/coin/0x24681357cc,Coin 0x24681357aa"]
    );
    assert_eq!(
        sandbox.lines("SELECT substr(url, 20) FROM links ORDER BY position"),
        ["/coin/0x24681357bb", "/coin?token=0x24681357dd&session_id=4711", "/talks/3f2a9c1e77aa"]
    );

    let html =
        "<meta name=csrf-token content=shown12345><input type=password value=shown12345><p>Your code: shown12345";
    let (sandbox, _) = lake_of(URL, html);
    assert_eq!(sandbox.lines("SELECT text FROM page_content"), ["Your code: shown12345"]);
    assert_eq!(sandbox.lines("SELECT count(value) FROM meta"), ["0"]);
    assert_eq!(sandbox.lines("SELECT value FROM t WHERE value <> ''"), [""; 0]);
}
