//! The review threads of the timeline, and which comments belong to them.

use super::events::Event;
use super::layout::Layout;
use super::link::{ClassifiedLink, Target};
use crate::event_kind::EventKind;

pub(super) struct Thread<'a> {
    pub(super) path: &'a str,
    pub(super) review_anchor: Option<&'a str>,
    pub(super) is_collapsed: bool,
    /// The position of the link that names the file.
    pub(super) link: usize,
}

pub(super) fn read<'a>(links: &[ClassifiedLink<'a>], parts: &Layout<'a>, events: &mut [Event<'a>]) -> Vec<Thread<'a>> {
    let mut threads: Vec<Thread> = Vec::new();
    let mut events = events.iter_mut().peekable();
    let (mut review_anchor, mut current) = (None, None);
    for at in parts.timeline.clone() {
        if let Some(event) = events.next_if(|event| event.link == at) {
            if event.kind == EventKind::ReviewComment {
                event.thread = current;
                if let Some(thread) = current {
                    threads[thread].is_collapsed = false;
                }
            } else {
                review_anchor = (event.kind == EventKind::Review).then_some(event.anchor);
                current = None;
            }
        } else if heads_thread(links, at, review_anchor.is_some()) {
            current = Some(threads.len());
            threads.push(Thread { path: links[at].text, review_anchor, is_collapsed: true, link: at });
        }
    }
    threads
}

/// Whether the link heads a thread. Comments link to files in the same way, and only HTML marks them.
fn heads_thread(links: &[ClassifiedLink<'_>], at: usize, is_under_review: bool) -> bool {
    use Target::{Anchor, Avatar, CommentForm, File, Name, Placeholder};
    let link = &links[at];
    let may_follow_heading = |next: &ClassifiedLink| {
        matches!(next.target, Placeholder | Name(_) | Avatar(_) | File | Anchor(_) | CommentForm)
    };
    let fits_unmarked =
        || is_under_review && !link.text.contains("://") && links.get(at + 1).is_none_or(may_follow_heading);
    matches!(link.target, File) && !link.text.is_empty() && (link.surroundings.is_some() || fits_unmarked())
}
