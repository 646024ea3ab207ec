//! Known meta keys. The text layouts need them: the plain layout has no separator between key and value, and the table
//! layout does not mark where its meta rows end.

use std::cmp::Reverse;
use std::sync::LazyLock;

/// The keys that many sites use. `None` is what dumps show for a tag without a name.
const COMMON_KEYS: &str = "\
    al:android:app_name al:android:package al:android:url al:ios:app_name al:ios:app_store_id al:ios:url \
    al:web:url apple-itunes-app apple-mobile-web-app-capable apple-mobile-web-app-status-bar-style \
    apple-mobile-web-app-title application-name article:author article:modified_time article:published_time \
    article:publisher article:section article:tag author color-scheme copyright csrf-param csrf-token \
    description fb:admins fb:app_id fb:pages format-detection generator go-import google-site-verification \
    googlebot keywords mobile-web-app-capable msapplication-config msapplication-TileColor \
    msapplication-TileImage msvalidate.01 None og:description og:image og:image:alt og:image:height \
    og:image:secure_url og:image:type og:image:url og:image:width og:locale og:locale:alternate og:site_name \
    og:title og:type og:updated_time og:url og:video og:video:height og:video:type og:video:url og:video:width \
    profile:username referrer robots theme-color turbo-cache-control twitter:card twitter:creator twitter:data1 \
    twitter:data2 twitter:description twitter:domain twitter:image twitter:image:alt twitter:image:src \
    twitter:label1 twitter:label2 twitter:site twitter:title twitter:url viewport";

pub(crate) static COMMON: LazyLock<MetaKeys> = LazyLock::new(|| MetaKeys::new(COMMON_KEYS));

/// A set of meta keys, indexed to find the one that a line starts with. Build it once, in a static.
#[derive(Debug)]
pub struct MetaKeys {
    /// The keys by a hash of their first two bytes, longest first. With one list, plain dumps take 5% longer.
    buckets: Vec<Vec<&'static str>>,
}

impl MetaKeys {
    /// The set of `keys`, which are separated by white space.
    ///
    /// # Panics
    /// If a key is only one byte long.
    pub fn new(keys: &'static str) -> Self {
        let mut keys: Vec<&str> = keys.split_ascii_whitespace().collect();
        keys.sort_by_key(|key| Reverse(key.len()));
        let mut buckets = vec![Vec::new(); 256];
        for key in keys {
            buckets[bucket(key).expect("a meta key has at least two bytes")].push(key);
        }
        Self { buckets }
    }

    /// The length of the longest key that `line` starts with.
    #[inline]
    pub(crate) fn longest_at_start(&self, line: &str) -> Option<usize> {
        self.buckets[bucket(line)?].iter().find(|&&key| line.starts_with(key)).map(|key| key.len())
    }
}

#[inline]
fn bucket(text: &str) -> Option<usize> {
    let [first, second] = *text.as_bytes().first_chunk()?;
    Some(usize::from(first.wrapping_mul(31).wrapping_add(second)))
}
