//! What HTTrack's list says of a mirror's files. Only that tells a server's error pages from the others, and which
//! address a link had before HTTrack pointed it at a file.

use std::collections::HashMap;
use std::sync::Arc;

use pagelake_parse::{Exchange, MirrorAddresses};

use super::list::lines;

/// What a list says of each file, by its `HOST/path`.
#[derive(Debug, Default)]
pub(crate) struct MirrorFiles {
    pub(in crate::containers) addresses: Arc<MirrorAddresses>,
    /// The status and the media type of each file's response.
    pub(in crate::containers) responses: HashMap<String, Arc<Exchange>>,
}

impl MirrorFiles {
    pub(crate) fn read(list: &[u8]) -> Self {
        let list = String::from_utf8_lossy(list);
        let mut lines: Vec<_> = lines(&list).collect();
        // A redirect or an error may seem to have the file of a page, and must not take its place.
        lines.sort_by_key(|line| line.is_success());
        let (mut addresses, mut responses, mut shared) = (MirrorAddresses::new(), HashMap::new(), HashMap::new());
        for (file, line) in lines.iter().filter_map(|line| Some((line.file()?, line))) {
            let exchange = line.exchange();
            let exchange = shared.entry((line.status, exchange.media_type.clone())).or_insert_with(|| exchange.into());
            responses.insert(file.clone(), Arc::clone(exchange));
            addresses.insert(file, line.url.to_owned());
        }
        Self { addresses: addresses.into(), responses }
    }
}
