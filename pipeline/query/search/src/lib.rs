//! Full-text search over a lake's pages, with an index that is only a cache.
