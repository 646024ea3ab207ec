//! Copies the visible markup of comment bodies during the walk that indexes a page.
//!
//! A comment's Markdown is written from that copy. So the page is not parsed again, and the Markdown leaves out what
//! GitHub's classes hide, as the text does.

use std::borrow::Cow;

use pagelake_parse::Tag;

#[derive(Default)]
pub(crate) struct BodyHtml<'a> {
    pub(crate) html: String,
    /// The names of the open elements.
    open: Vec<Cow<'a, str>>,
}

impl<'a> BodyHtml<'a> {
    pub(crate) fn open(&mut self, tag: &Tag<'a>) {
        self.html.extend(["<", &tag.name]);
        for (name, value) in tag.attribute_list().raw() {
            let value = if value.contains('"') { value.replace('"', "&quot;").into() } else { Cow::Borrowed(value) };
            self.html.extend([" ", name, "=\"", &value, "\""]);
        }
        self.html.push('>');
        self.open.push(tag.name.clone());
    }

    pub(crate) fn close(&mut self) {
        // `</br>` would be read as another `<br>`. The end tags of other void elements are ignored.
        if let Some(name) = self.open.pop().filter(|name| name != "br") {
            self.html.extend(["</", &name, ">"]);
        }
    }

    pub(crate) fn text(&mut self, text: &str) {
        let mut copied = 0;
        for at in memchr::memchr2_iter(b'<', b'&', text.as_bytes()) {
            self.html.extend([&text[copied..at], if text.as_bytes()[at] == b'<' { "&lt;" } else { "&amp;" }]);
            copied = at + 1;
        }
        self.html.push_str(&text[copied..]);
    }
}
