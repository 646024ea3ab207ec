//! What a file's path says it is. Content decides a format; a name only decides whether a file that
//! is no dump is skipped or rejected.

use std::sync::Arc;

use pagelake_parse::{
    FILES_SUFFIXES, MirrorAddresses, has_html, is_asset, is_host_folder, is_json, is_surely_dump, utf16_as_utf8,
};

use super::httrack::Fetches;

const PAGE_EXTENSIONS: &str = "html htm xhtml shtml mht mhtml webarchive warc wacz arc har jsonl ndjson zip tar tgz";
/// These promise a dump too, except in a mirror, where they are the site's own files.
const DUMP_EXTENSIONS: &str = "txt json";
const ASSET_EXTENSIONS: &str = "css js mjs map wasm webmanifest download png jpg jpeg gif webp avif svg svgz ico bmp \
    tif tiff woff woff2 ttf otf eot mp3 mp4 m4a m4v ogg ogv wav webm mov flac vtt swf xml xsl rss atom pdf doc docx \
    xls xlsx ppt pptx odt ods epub jar apk cdx cdxj idx log toml";
const ASSET_NAMES: &str = "robots.txt humans.txt ads.txt app-ads.txt security.txt llms.txt manifest.json \
    datapackage.json datapackage-digest.json hts-log.txt cookies.txt wget-log";
const CLUTTER_NAMES: &str = "thumbs.db ehthumbs.db desktop.ini icon\r";
const CLUTTER_FOLDERS: [&str; 8] = [
    "__MACOSX",
    "@eaDir",
    "#recycle",
    "@Recycle",
    "$RECYCLE.BIN",
    "System Volume Information",
    "lost+found",
    "hts-cache",
];

pub(crate) const SAVED_PAGE_EXTENSIONS: [&str; 3] = ["html", "htm", "xhtml"];

fn is_in(list: &str, word: &str) -> bool {
    list.split(' ').any(|listed| listed.eq_ignore_ascii_case(word))
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
enum NameClass {
    /// Named by the user, or named like a page. It is loaded or rejected.
    #[default]
    Page,
    /// Its name says nothing. It is skipped if its content is an asset's.
    Unknown,
    /// A mirror's file of no known type. It is skipped unless it is HTML.
    Mirrored,
    /// Named like an asset. It is skipped unless it is surely a dump.
    Asset,
    /// Skipped, whatever it holds.
    Clutter,
}

/// The default is that of a stream without a name.
#[derive(Clone, Debug, Default)]
pub(crate) struct Role {
    kind: NameClass,
    /// The file's `HOST/path`, if it is in a folder that is named after a host.
    pub(crate) mirror_path: Option<String>,
    pub(crate) mirror_addresses: Option<Arc<MirrorAddresses>>,
    /// The last extension of its name, in lower case.
    pub(crate) extension: String,
    /// The same, without that of its compression.
    pub(crate) inner_extension: String,
}

impl Role {
    /// The role of the file at a path with `/` between its parts.
    pub(crate) fn of(path: &str) -> Self {
        let (folders, name) = path.rsplit_once('/').unwrap_or(("", path));
        let mut rests = std::iter::successors(Some(path), |rest| Some(rest.split_once('/')?.1));
        let mirror_path = rests.find(|rest| rest.split_once('/').is_some_and(|(folder, _)| is_host_folder(folder)));
        let is_mirrored = mirror_path.is_some();
        // wget keeps a query in the name, as in `site.css?v=2`.
        let name = name.split('?').next().unwrap_or(name);
        let inner = [".gz", ".zst", ".br"].iter().find_map(|packed| name.strip_suffix(packed)).unwrap_or(name);
        let extension = |name: &str| name.rsplit_once('.').map_or("", |(_, extension)| extension).to_ascii_lowercase();
        let inner_extension = extension(inner);
        let is_clutter = is_in(CLUTTER_NAMES, name)
            || name.ends_with("Zone.Identifier")
            || name.starts_with("~$")
            || folders.split('/').any(|folder| CLUTTER_FOLDERS.contains(&folder))
            // `wget --backup-converted` keeps a second copy of each page.
            || (is_mirrored && path.ends_with(".orig"))
            || (name.starts_with("saved_resource") && folders.split('/').any(|folder| page_stem(folder).is_some()));
        let kind = match &*inner_extension {
            _ if is_clutter => NameClass::Clutter,
            // wget gives this name to whatever a folder's address serves, a feed too.
            _ if is_mirrored && name == "index.html" => NameClass::Unknown,
            found if is_in(ASSET_EXTENSIONS, found) || is_in(ASSET_NAMES, inner) => NameClass::Asset,
            found if is_in(DUMP_EXTENSIONS, found) && is_mirrored => NameClass::Asset,
            found if is_in(DUMP_EXTENSIONS, found) || is_in(PAGE_EXTENSIONS, found) => NameClass::Page,
            _ if is_mirrored => NameClass::Mirrored,
            _ => NameClass::Unknown,
        };
        Self {
            kind,
            mirror_path: mirror_path.map(str::to_owned),
            mirror_addresses: None,
            extension: extension(name),
            inner_extension,
        }
    }

    /// Takes in what HTTrack's list says of the file's mirror.
    pub(crate) fn apply(&mut self, fetches: &Fetches) {
        self.mirror_addresses = Some(Arc::clone(&fetches.addresses));
        if self.mirror_path.as_ref().is_some_and(|file| fetches.failed.contains(file)) {
            self.kind = NameClass::Clutter;
        }
    }

    pub(crate) fn named_by_user(self) -> Self {
        Self { kind: NameClass::Page, ..self }
    }

    pub(crate) fn clutter() -> Self {
        Self { kind: NameClass::Clutter, ..Self::default() }
    }

    pub(crate) fn is_clutter(&self) -> bool {
        self.kind == NameClass::Clutter
    }

    pub(crate) fn is_named_like_asset(&self) -> bool {
        self.kind == NameClass::Asset
    }

    /// Whether to skip a file that starts with `head` and is no container.
    pub(crate) fn skips(&self, head: &[u8]) -> bool {
        let is_dump = || is_surely_dump(utf16_as_utf8(head).as_ref().map_or(head, String::as_bytes));
        match self.kind {
            NameClass::Page => false,
            NameClass::Unknown => is_asset(head) || (self.mirror_path.is_some() && is_json(head) && !is_dump()),
            NameClass::Mirrored => !(is_dump() || has_html(head)),
            NameClass::Asset => !is_dump(),
            NameClass::Clutter => true,
        }
    }
}

/// The path of a saved page without its extension, if `folder` is named like that of its pictures and frames.
fn page_stem(folder: &str) -> Option<&str> {
    FILES_SUFFIXES.split(' ').find_map(|suffix| folder.strip_suffix(suffix))
}

/// The paths that a saved page may have, if the file at `path` is one of its pictures or frames:
/// `a/Tides.html` for `a/Tides_files/map.html`. Only if that page exists is the file its part.
/// In a mirror there are none: the site chose its folders' names.
pub(crate) fn saved_pages_around(path: &str) -> impl Iterator<Item = String> {
    /// Each costs the length of the path, which an archive may make long.
    const MOST: usize = 4;
    let folders = path.match_indices('/').map(|(end, _)| &path[..end]);
    let stems =
        folders.filter_map(page_stem).take(MOST).filter(|stem| !stem.split('/').rev().skip(1).any(is_host_folder));
    stems.flat_map(|stem| SAVED_PAGE_EXTENSIONS.map(|extension| format!("{stem}.{extension}")))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_decides_only_for_what_is_no_dump() {
        let (page, picture, text) = (&b"<!doctype html><p>"[..], &b"\x89PNG"[..], &b"a { color: red }"[..]);
        for (path, skipped) in [
            ("a/tides.html", [false, false, false]),
            ("a/tides.txt.gz", [false, false, false]),
            ("a/tides", [false, true, false]),
            ("a/site.CSS?v=2", [false, true, true]),
            ("a/robots.txt", [false, true, true]),
            ("a/example.org/notes.txt", [false, true, true]),
            ("a/example.org/css?family=Serif", [false, true, true]),
            ("a/example.org/feed/index.html", [false, true, false]),
            ("a/example.org/tides.html.orig", [true, true, true]),
            ("a/@eaDir/tides.html", [true, true, true]),
            ("a/tides.html:Zone.Identifier", [true, true, true]),
        ] {
            assert_eq!([page, picture, text].map(|head| Role::of(path).skips(head)), skipped, "{path}");
            assert!(!Role::of(path).named_by_user().skips(picture));
        }
    }

    #[test]
    fn the_outermost_host_folder_starts_a_mirror_path() {
        let mirror_path = |path| Role::of(path).mirror_path;
        assert_eq!(mirror_path("crawl.old/example.org/b.example.net/c").unwrap(), "example.org/b.example.net/c");
        assert_eq!(mirror_path("pages/example.org"), None);
    }
}
