//! The tag names that parsing and extractors tell apart.

/// Like `named_enum`, but it matches bytes. A `match` on this many strings compiles to a chain of calls to `memcmp`.
macro_rules! tag_kinds {
    ($($kind:ident = $name:literal,)+) => {
        /// A tag's name as an enum. The tokenizer looks each name up once, and all later comparisons are of integers.
        ///
        /// This list is only an optimisation: [`Tag::name`](crate::Tag::name) has any name.
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
        #[allow(missing_docs, reason = "each is named after the tag that it stands for")]
        #[non_exhaustive]
        #[repr(u8)]
        pub enum TagKind {
            /// Any name that is not listed here.
            #[default]
            Other,
            $($kind,)+
        }

        impl TagKind {
            /// The kind of a listed name, which must be in lower case.
            pub fn from_name(name: &str) -> Option<Self> {
                match name.as_bytes() {
                    $($name => Some(Self::$kind),)+
                    _ => None,
                }
            }
        }
    };
}

tag_kinds! {
    A = b"a",
    Address = b"address",
    Annotation = b"annotation",
    Applet = b"applet",
    Area = b"area",
    Article = b"article",
    Aside = b"aside",
    Audio = b"audio",
    B = b"b",
    Base = b"base",
    Basefont = b"basefont",
    Bgsound = b"bgsound",
    Big = b"big",
    Blockquote = b"blockquote",
    Body = b"body",
    Br = b"br",
    Button = b"button",
    Caption = b"caption",
    Center = b"center",
    Code = b"code",
    Col = b"col",
    Colgroup = b"colgroup",
    Datalist = b"datalist",
    Dd = b"dd",
    Del = b"del",
    Desc = b"desc",
    Details = b"details",
    DetailsDialog = b"details-dialog",
    DetailsMenu = b"details-menu",
    Dialog = b"dialog",
    Dir = b"dir",
    Div = b"div",
    Dl = b"dl",
    Dt = b"dt",
    Em = b"em",
    Embed = b"embed",
    Fieldset = b"fieldset",
    Figcaption = b"figcaption",
    Figure = b"figure",
    Font = b"font",
    Footer = b"footer",
    Foreignobject = b"foreignobject",
    Form = b"form",
    Frame = b"frame",
    H1 = b"h1",
    H2 = b"h2",
    H3 = b"h3",
    H4 = b"h4",
    H5 = b"h5",
    H6 = b"h6",
    Head = b"head",
    Header = b"header",
    Hgroup = b"hgroup",
    Hr = b"hr",
    Html = b"html",
    I = b"i",
    Iframe = b"iframe",
    Image = b"image",
    Img = b"img",
    Input = b"input",
    Ins = b"ins",
    Kbd = b"kbd",
    Keygen = b"keygen",
    Label = b"label",
    Legend = b"legend",
    Li = b"li",
    Link = b"link",
    Listing = b"listing",
    LocalTime = b"local-time",
    Main = b"main",
    Marquee = b"marquee",
    Math = b"math",
    Menu = b"menu",
    Meta = b"meta",
    Mi = b"mi",
    Mn = b"mn",
    Mo = b"mo",
    ModalDialog = b"modal-dialog",
    Ms = b"ms",
    Mtext = b"mtext",
    Nav = b"nav",
    Nobr = b"nobr",
    Noembed = b"noembed",
    Noframes = b"noframes",
    Noscript = b"noscript",
    Object = b"object",
    Ol = b"ol",
    Optgroup = b"optgroup",
    Option = b"option",
    P = b"p",
    Param = b"param",
    Plaintext = b"plaintext",
    Pre = b"pre",
    RelativeTime = b"relative-time",
    Rp = b"rp",
    Rt = b"rt",
    Ruby = b"ruby",
    S = b"s",
    Samp = b"samp",
    Script = b"script",
    Search = b"search",
    Section = b"section",
    Select = b"select",
    Small = b"small",
    Source = b"source",
    Span = b"span",
    Strike = b"strike",
    Strong = b"strong",
    Style = b"style",
    Sub = b"sub",
    Summary = b"summary",
    Sup = b"sup",
    Svg = b"svg",
    Table = b"table",
    Tbody = b"tbody",
    Td = b"td",
    Template = b"template",
    Textarea = b"textarea",
    Tfoot = b"tfoot",
    Th = b"th",
    Thead = b"thead",
    Time = b"time",
    TimeAgo = b"time-ago",
    Title = b"title",
    ToolTip = b"tool-tip",
    Tr = b"tr",
    Track = b"track",
    Tt = b"tt",
    U = b"u",
    Ul = b"ul",
    Var = b"var",
    Video = b"video",
    Wbr = b"wbr",
    Xmp = b"xmp",
}

impl TagKind {
    /// 1 to 6 for a heading.
    #[inline]
    pub fn heading_level(self) -> Option<u8> {
        use TagKind::*;
        Some(match self {
            H1 => 1,
            H2 => 2,
            H3 => 3,
            H4 => 4,
            H5 => 5,
            H6 => 6,
            _ => return None,
        })
    }
}
