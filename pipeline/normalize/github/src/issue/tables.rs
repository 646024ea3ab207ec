//! The tables of issues and comments.

use pagelake_schemas::table;

table! {
    /// One row per issue, from its best capture.
    issues "issues", key(repo, number) {
        /// The repository, as `owner/name`.
        repo: Text,
        /// The issue's number.
        number: Int32,
        /// The capture that the row comes from.
        page_id: Text,
        /// GitHub's id of the issue.
        github_id: Nullable<Int64>,
        /// The address of its page.
        url: Text,
        /// The title.
        title: Nullable<Text>,
        /// Who opened it. A deleted account is `ghost`.
        author: Nullable<Text>,
        /// Whether the author is an app.
        author_is_bot: Nullable<Bool>,
        /// `open` or `closed`.
        state: Nullable<Text>,
        /// Why it was closed: `completed`, `not_planned` or `duplicate`. Pages from before 2022 give none.
        state_reason: Nullable<Text>,
        /// The moment it was opened.
        opened_at: Nullable<Timestamp>,
        /// The moment it was last closed. NULL if it is open, or if the page may hide a later closing.
        closed_at: Nullable<Timestamp>,
        /// The current labels.
        labels: Nullable<TextList>,
        /// The people assigned.
        assignees: Nullable<TextList>,
        /// The current milestone's title.
        milestone: Nullable<Text>,
        /// The total of comments that the page states, without the opening post. It may hold fewer.
        comment_count: Nullable<Int32>,
        /// As in `pages`.
        captured_at: Nullable<Timestamp>,
        /// As in `pages`.
        is_complete: Nullable<Bool>,
        /// The self-checks that the page failed.
        warnings: TextList,
    }
}

table! {
    /// One row per dated entry of an issue's timeline.
    issue_events "issue_events", key(repo, number, position) {
        /// The repository, as `owner/name`.
        repo: Text,
        /// The issue's number.
        number: Int32,
        /// The capture that the row comes from.
        page_id: Text,
        /// The event's place in the page, from 0.
        position: Int32,
        /// The fragment of the event's permanent link.
        anchor: Text,
        /// What happened, or `other`.
        kind: Text,
        /// Who did it: a login, or an app's slug.
        actor: Nullable<Text>,
        /// Whether the actor is an app.
        actor_is_bot: Nullable<Bool>,
        /// The moment.
        occurred_at: Nullable<Timestamp>,
        /// What the event names: labels, logins, milestones, shas or `owner/name#number`.
        targets: TextList,
        /// Whether the page lacks some events before this one.
        follows_gap: Bool,
    }
}

table! {
    /// One row per thing that someone wrote in an issue or a pull request, from its best HTML capture.
    comments "comments", key(repo, number, position) {
        /// The repository, as `owner/name`.
        repo: Text,
        /// The number of the issue or the pull request.
        number: Int32,
        /// The capture that the row comes from.
        page_id: Text,
        /// The comment's place in the page, from 0.
        position: Int32,
        /// The fragment of its permanent link, as in `issue_events` and `pr_events`.
        anchor: Text,
        /// `opened`, `comment`, `review` or `review_comment`. A review has a row only if it has a body.
        kind: Text,
        /// Who wrote it.
        author: Nullable<Text>,
        /// Whether the author is an app.
        author_is_bot: Nullable<Bool>,
        /// The moment it was posted.
        created_at: Nullable<Timestamp>,
        /// The text as shown, with a line for each block. NULL if it shows none.
        body: Nullable<Text>,
        /// The body as Markdown, with its links and images. It is written from what the page shows, so it is not the
        /// author's source. NULL if it shows neither text nor an image.
        markdown: Nullable<Text>,
    }
}

table! {
    /// One row per comment and HTML capture that shows it. The view `all_comments` has each comment once.
    comment_history "comment_history", key(page_id, position) {
        /// As in `comments`.
        repo: Text,
        /// As in `comments`.
        number: Int32,
        /// The capture.
        page_id: Text,
        /// The comment's place in the page, from 0.
        position: Int32,
        /// As in `comments`.
        anchor: Text,
        /// As in `comments`.
        kind: Text,
        /// As in `comments`.
        author: Nullable<Text>,
        /// As in `comments`.
        author_is_bot: Nullable<Bool>,
        /// As in `comments`.
        created_at: Nullable<Timestamp>,
        /// As in `comments`.
        body: Nullable<Text>,
        /// As in `comments`.
        markdown: Nullable<Text>,
        /// Where the timeline has it: in a review thread, the moment of the review or else of the thread's first
        /// comment. For any other comment, `created_at`.
        timeline_at: Nullable<Timestamp>,
        /// In a review thread: the `anchor` of the review that the thread is under.
        review_anchor: Nullable<Text>,
        /// In a review thread: the `anchor` of the thread's first comment.
        thread_anchor: Nullable<Text>,
        /// In a review thread: the file.
        path: Nullable<Text>,
    }
}
