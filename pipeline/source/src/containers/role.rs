//! What a file's path says it is. Content decides a format; a name only decides whether a file that
//! is no dump is skipped or rejected.

use std::sync::Arc;

use pagelake_parse::{
    Exchange, FILES_SUFFIXES, MirrorAddresses, has_html, is_asset, is_host_folder, is_json, is_surely_dump,
    utf16_as_utf8,
};

use super::headers::markup_of;
use super::httrack::{MirrorFiles, PART_OF_CACHE, Run};

const PAGE_EXTENSIONS: &str = "html htm xhtml shtml mht mhtml webarchive warc wacz arc har jsonl ndjson zip tar tgz";
/// These promise a dump too, except in a mirror, where they are the site's own files.
const DUMP_EXTENSIONS: &str = "txt json";
/// The extensions of assets, each group with the reason to skip its files.
const ASSET_EXTENSIONS: [(&str, &str); 9] = [
    ("png jpg jpeg gif webp avif svg svgz ico bmp tif tiff", "named like an image"),
    ("css xsl", "named like a stylesheet"),
    ("js mjs map wasm download jar apk swf", "named like a script or a program"),
    ("woff woff2 ttf otf eot", "named like a font"),
    ("mp3 mp4 m4a m4v ogg ogv wav webm mov flac vtt", "named like audio or video"),
    ("xml rss atom", "named like a feed or other XML"),
    ("pdf doc docx xls xlsx ppt pptx odt ods epub", "named like a document"),
    ("cdx cdxj idx log", "named like an index or a log"),
    ("webmanifest toml", "named like a settings file"),
];
const ASSET_NAMES: &str = "robots.txt humans.txt ads.txt app-ads.txt security.txt llms.txt manifest.json \
    datapackage.json datapackage-digest.json hts-log.txt cookies.txt wget-log";
const CLUTTER_NAMES: &str = "thumbs.db ehthumbs.db desktop.ini _success icon\r";
const CLUTTER_FOLDERS: [&str; 7] =
    ["__MACOSX", "@eaDir", "#recycle", "@Recycle", "$RECYCLE.BIN", "System Volume Information", "lost+found"];
const NOT_HTML_IN_MIRROR: &str = "in a mirror, and not HTML";
pub(crate) const PART_OF_SAVED_PAGE: &str = "part of a saved page";

pub(crate) const SAVED_PAGE_EXTENSIONS: [&str; 3] = ["html", "htm", "xhtml"];

fn is_in(list: &str, word: &str) -> bool {
    list.as_bytes().split(|&byte| byte == b' ').any(|listed| listed.eq_ignore_ascii_case(word.as_bytes()))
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
    /// Named like an asset. It is skipped for this reason unless it is surely a dump.
    Asset(&'static str),
    /// Skipped for this reason, whatever it holds.
    Clutter(&'static str),
}

/// The default is that of a stream without a name.
#[derive(Clone, Debug, Default)]
pub(crate) struct Role {
    kind: NameClass,
    /// Whether HTTrack lists it with another media type than HTML's. That line gives its fetch, so it is no page.
    is_listed_asset: bool,
    /// The file's `HOST/path`, if it is in a folder that is named after a host.
    pub(crate) mirror_path: Option<String>,
    pub(crate) mirror_addresses: Option<Arc<MirrorAddresses>>,
    /// The response that the mirror's tool lists for the file.
    pub(crate) exchange: Option<Arc<Exchange>>,
    /// If the file is one of HTTrack's lists, outside any archive: its run.
    pub(crate) httrack_list: Option<Run>,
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
        let is_in_folder = |test: fn(&str) -> bool| folders.split('/').any(test);
        let is_system_file = is_in(CLUTTER_NAMES, name)
            || name.ends_with("Zone.Identifier")
            || name.starts_with("~$")
            || is_in_folder(|folder| CLUTTER_FOLDERS.contains(&folder));
        let kind = match &*inner_extension {
            _ if is_system_file => NameClass::Clutter("a system file"),
            _ if is_in_folder(|folder| folder == "hts-cache") => NameClass::Clutter(PART_OF_CACHE),
            // `wget --backup-converted` keeps a second copy of each page.
            _ if is_mirrored && path.ends_with(".orig") => NameClass::Clutter("wget's backup of a page"),
            _ if name.starts_with("saved_resource") && is_in_folder(|folder| page_stem(folder).is_some()) => {
                NameClass::Clutter(PART_OF_SAVED_PAGE)
            }
            // wget gives this name to whatever a folder's address serves, a feed too.
            _ if is_mirrored && name == "index.html" => NameClass::Unknown,
            _ if is_in(ASSET_NAMES, inner) => NameClass::Asset("a site's or a crawler's own file"),
            found if is_in(DUMP_EXTENSIONS, found) && is_mirrored => NameClass::Asset(NOT_HTML_IN_MIRROR),
            found if is_in(DUMP_EXTENSIONS, found) || is_in(PAGE_EXTENSIONS, found) => NameClass::Page,
            found if let Some((_, reason)) = ASSET_EXTENSIONS.iter().find(|(group, _)| is_in(group, found)) => {
                NameClass::Asset(reason)
            }
            _ if is_mirrored => NameClass::Mirrored,
            _ => NameClass::Unknown,
        };
        Self {
            kind,
            mirror_path: mirror_path.map(str::to_owned),
            extension: extension(name),
            inner_extension,
            ..Self::default()
        }
    }

    /// Takes in what HTTrack's list says of the file's mirror.
    pub(crate) fn apply(&mut self, files: &MirrorFiles) {
        self.mirror_addresses = Some(Arc::clone(&files.addresses));
        let Some(response) = self.mirror_path.as_ref().and_then(|file| files.responses.get(file)) else { return };
        let is_html = response.media_type.as_deref().is_none_or(|media_type| markup_of(media_type).is_some());
        match response.status {
            Some(400..) => self.kind = NameClass::Clutter("HTTrack's copy of an error page"),
            // The file is HTTrack's own, or is left from an earlier run.
            Some(300..) => {}
            _ if is_html => self.exchange = Some(Arc::clone(response)),
            _ => self.is_listed_asset = true,
        }
    }

    pub(crate) fn named_by_user(self) -> Self {
        Self { kind: NameClass::Page, is_listed_asset: false, ..self }
    }

    pub(crate) fn clutter(reason: &'static str) -> Self {
        Self { kind: NameClass::Clutter(reason), ..Self::default() }
    }

    /// Why the file is skipped whatever it holds, if it is.
    pub(crate) fn as_clutter(&self) -> Option<&'static str> {
        if let NameClass::Clutter(reason) = self.kind { Some(reason) } else { None }
    }

    /// Whether it is in a folder `hts-cache`, and not in one of the system's too, such as a recycle bin.
    pub(crate) fn is_in_httrack_cache(&self) -> bool {
        self.kind == NameClass::Clutter(PART_OF_CACHE)
    }

    /// The reason to skip the file, if it is named like an asset.
    pub(crate) fn as_asset(&self) -> Option<&'static str> {
        if let NameClass::Asset(reason) = self.kind { Some(reason) } else { None }
    }

    /// The reason to skip a file that starts with `head` and is no container, if there is one.
    pub(crate) fn reason_to_skip(&self, head: &[u8]) -> Option<&'static str> {
        let is_dump = || is_surely_dump(utf16_as_utf8(head).as_ref().map_or(head, String::as_bytes));
        match self.kind {
            NameClass::Clutter(reason) => Some(reason),
            NameClass::Asset(reason) => (self.is_listed_asset || !is_dump()).then_some(reason),
            _ if self.is_listed_asset => Some(NOT_HTML_IN_MIRROR),
            NameClass::Page => None,
            NameClass::Unknown if is_asset(head) => Some("its content is an image, a feed or another asset"),
            NameClass::Unknown => {
                (self.mirror_path.is_some() && is_json(head) && !is_dump()).then_some(NOT_HTML_IN_MIRROR)
            }
            NameClass::Mirrored => (!(is_dump() || has_html(head))).then_some(NOT_HTML_IN_MIRROR),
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
            assert_eq!(
                [page, picture, text].map(|head| Role::of(path).reason_to_skip(head).is_some()),
                skipped,
                "{path}"
            );
            assert_eq!(Role::of(path).named_by_user().reason_to_skip(picture), None);
        }
    }

    #[test]
    fn the_outermost_host_folder_starts_a_mirror_path() {
        let mirror_path = |path| Role::of(path).mirror_path;
        assert_eq!(mirror_path("crawl.old/example.org/b.example.net/c").unwrap(), "example.org/b.example.net/c");
        assert_eq!(mirror_path("pages/example.org"), None);
    }
}
