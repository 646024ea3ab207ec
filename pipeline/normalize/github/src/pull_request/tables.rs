//! The tables of pull requests: one set of rows per pull request, from its best capture.

use pagelake_schemas::table;

/// Declares a table whose rows each belong to one capture of one pull request.
macro_rules! pull_request_table {
    ($(#[doc = $doc:literal])+ $module:ident $name:literal, key($($key:ident),*) { $($columns:tt)+ }) => {
        table! {
            $(#[doc = $doc])+
            $module $name, key(repo, number $(, $key)*) {
                /// The repository, as `owner/name`.
                repo: Text,
                /// The pull request's number.
                number: Int32,
                /// The capture that the row comes from.
                page_id: Text,
                $($columns)+
            }
        }
    };
}

pull_request_table! {
    /// One row per pull request, from its best capture.
    pull_requests "pull_requests", key() {
        /// GitHub's id of the pull request.
        github_id: Nullable<Int64>,
        /// GitHub's id of the repository.
        repo_id: Nullable<Int64>,
        /// The address of the conversation page.
        url: Text,
        /// The title.
        title: Nullable<Text>,
        /// Who opened it. A deleted account is `ghost`.
        author: Nullable<Text>,
        /// Whether the author is an app.
        author_is_bot: Nullable<Bool>,
        /// Whether it is merged. NULL if a text dump leaves that unclear, or is cut before its timeline ends.
        is_merged: Nullable<Bool>,
        /// `merged`, `open`, `draft` or `closed`. A text dump proves only `merged`.
        state: Nullable<Text>,
        /// Who merged it.
        merged_by: Nullable<Text>,
        /// The commit that the merge made.
        merge_commit_sha: Nullable<Text>,
        /// The day it was opened.
        opened_on: Nullable<Date>,
        /// The moment it was opened, if the page gives a time of day.
        opened_at: Nullable<Timestamp>,
        /// The day it was merged.
        merged_on: Nullable<Date>,
        /// The moment it was merged, if the page gives a time of day.
        merged_at: Nullable<Timestamp>,
        /// The branch to merge into.
        base_ref: Nullable<Text>,
        /// The repository that the changes come from.
        head_repo: Nullable<Text>,
        /// The branch that the changes come from.
        head_ref: Nullable<Text>,
        /// The counter on the Commits tab.
        commit_count: Nullable<Int32>,
        /// The current milestone's title.
        milestone: Nullable<Text>,
        /// The current milestone's number.
        milestone_number: Nullable<Int32>,
        /// The current labels.
        labels: Nullable<TextList>,
        /// People and teams who reviewed or were asked to.
        reviewers: Nullable<TextList>,
        /// Those of `reviewers` who did review, or wrote in a review thread.
        reviewed_by: Nullable<TextList>,
        /// The people assigned.
        assignees: Nullable<TextList>,
        /// The participants that the sidebar shows.
        participants: Nullable<TextList>,
        /// As in `pages`.
        captured_at: Nullable<Timestamp>,
        /// As in `pages`.
        format: Text,
        /// As in `pages`.
        is_complete: Nullable<Bool>,
        /// The self-checks that the page failed. Many new ones mean that GitHub changed its pages.
        warnings: TextList,
        /// Those of `reviewers` that are apps.
        bot_reviewers: Nullable<TextList>,
    }
}

pull_request_table! {
    /// One row per dated entry of a pull request's timeline.
    pr_events "pr_events", key(position) {
        /// The event's place in the page, from 0. Page order is not always time order.
        position: Int32,
        /// The fragment of the event's permanent link.
        anchor: Text,
        /// What happened, or `other` where the page does not show the verb.
        kind: Text,
        /// Who did it: a login, or an app's slug.
        actor: Nullable<Text>,
        /// Whether the actor is an app.
        actor_is_bot: Nullable<Bool>,
        /// The day.
        occurred_on: Nullable<Date>,
        /// The moment, if the page gives a time of day.
        occurred_at: Nullable<Timestamp>,
        /// What the event names: labels, logins, teams, milestones, shas or `owner/name#number`.
        targets: TextList,
        /// For a review comment, its thread's `position` in `pr_review_threads`.
        thread_position: Nullable<Int32>,
        /// The row of `links` that dates the event.
        link_position: Int32,
        /// HTML only: a review's verdict: `approved`, `changes_requested`, `commented` or `dismissed`.
        review_state: Nullable<Text>,
        /// The number of the first milestone in `targets`. It stays the same when the milestone is renamed.
        milestone_number: Nullable<Int32>,
    }
}

pull_request_table! {
    /// One row per commit in a pull request's timeline.
    pr_commits "pr_commits", key(position) {
        /// The commit's place in the page, from 0.
        position: Int32,
        /// The full sha.
        sha: Text,
        /// The first line of the message, as far as the page shows it.
        title: Text,
        /// The first author, if the commit is tied to an account.
        author: Nullable<Text>,
        /// The row of `links` that holds the short sha.
        link_position: Int32,
    }
}

pull_request_table! {
    /// One row per review thread on a file.
    pr_review_threads "pr_review_threads", key(position) {
        /// The thread's place in the page, from 0.
        position: Int32,
        /// The file. A long path starts with `...` where GitHub shortened it.
        path: Text,
        /// The `anchor` of the review that the thread is under.
        review_anchor: Nullable<Text>,
        /// Whether the thread's comments are missing from the page, as those of a resolved one are.
        is_collapsed: Bool,
        /// The row of `links` that names the file.
        link_position: Int32,
    }
}

pull_request_table! {
    /// One row per issue or pull request that a pull request is tied to, and per kind of tie.
    pr_references "pr_references", key(relation, other_repo, other_number) {
        /// `mentions`, `mentioned_by` or `closes`.
        relation: Text,
        /// The other's repository, as `owner/name`.
        other_repo: Text,
        /// The other's number.
        other_number: Int32,
        /// Where the page shows it: `description`, `comment`, `commit`, `timeline` or `sidebar`.
        found_in: TextList,
        /// The first row of `links` that shows it.
        link_position: Int32,
    }
}
