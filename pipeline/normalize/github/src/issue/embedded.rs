//! An issue from the JSON in its page.

use foldhash::HashSet;
use pagelake_parse::{Micros, collapse_to_string, parse_time};
use serde_json::Value;

use super::identity::IssueIdentity;
use super::model::{ASSIGNED, Actor, CLOSED, Issue, IssueEvent, LINKED, REOPENED, UNASSIGNED, UNLINKED, reason_in};
use crate::bodies::Body;
use crate::element_index::{ElementIndex, text_of_body};
use crate::event_kind::EventKind;
use crate::person::Person;
use crate::referent::Referent;

/// Enough for 16 comments of the maximum length. Parsed JSON takes many times the memory of its text.
const MAX_SCRIPT_BYTES: usize = 4 << 20;
/// The markup shows one person's changes of labels, or of assignees, as one entry if they are close in time.
const ONE_ENTRY: Micros = 5 * 60 * 1_000_000;

fn scripts_with<'t>(markup: &'t ElementIndex<'_>, word: &'t str) -> impl Iterator<Item = Value> {
    let scripts = markup.json().filter(move |script| script.len() <= MAX_SCRIPT_BYTES && script.contains(word));
    scripts.filter_map(|script| serde_json::from_str(script).ok())
}

/// The first object, at any depth, for which `fits` is true. GitHub often moves its data but keeps its shape.
fn find<'v>(value: &'v Value, fits: &impl Fn(&Value) -> bool) -> Option<&'v Value> {
    match value {
        Value::Object(_) if fits(value) => Some(value),
        Value::Object(fields) => fields.values().find_map(|inner| find(inner, fits)),
        Value::Array(items) => items.iter().find_map(|inner| find(inner, fits)),
        _ => None,
    }
}

/// The comment count in the page's JSON-LD. The URL there has the right repository name and number, but not the right
/// owner.
pub(super) fn comment_count(markup: &ElementIndex<'_>, identity: &IssueIdentity<'_>) -> Option<i32> {
    let end = format!("/{}/issues/{}", identity.repo.split_once('/')?.1, identity.number);
    let is_own = |value: &Value| {
        value["@type"] == "DiscussionForumPosting" && value["url"].as_str().is_some_and(|url| url.ends_with(&end))
    };
    let count_in = |script: Value| find(&script, &is_own)?["interactionStatistic"]["userInteractionCount"].as_i64();
    scripts_with(markup, "userInteractionCount").find_map(count_in)?.try_into().ok()
}

pub(super) fn read(markup: &ElementIndex<'_>, identity: &IssueIdentity<'_>) -> Option<Issue> {
    // After a visit to another issue, a saved page still has that one's JSON.
    let is_own = |value: &Value| {
        value["bodyHTML"].is_string()
            && value["state"].is_string()
            && matches!(named_by(value), Some(Referent::Issue { repo, number }) if identity.is(repo, number))
    };
    scripts_with(markup, "\"bodyHTML\"").find_map(|script| issue_of(find(&script, &is_own)?))
}

fn named_by(value: &Value) -> Option<Referent<'_>> {
    Referent::by_address(value["url"].as_str()?)
}

/// The items of a GraphQL connection, which lists either `nodes` or `edges`.
fn items(connection: &Value) -> Option<Vec<&Value>> {
    let of_edges = || Some(connection["edges"].as_array()?.iter().map(|edge| &edge["node"]).collect());
    connection["nodes"].as_array().map(|nodes| nodes.iter().collect()).or_else(of_edges)
}

/// The names in a GraphQL connection, or `None` if it has further pages.
fn names(connection: &Value, name_of: fn(&Value) -> Option<String>) -> Option<Vec<String>> {
    items(connection).filter(|_| connection["pageInfo"]["hasNextPage"] != true)?.into_iter().map(name_of).collect()
}

/// A label's name as displayed, with emoji instead of their shortcodes.
fn label(label: &Value) -> Option<String> {
    label["nameHTML"].as_str().map(text_of_body).or_else(|| label["name"].as_str().map(collapse_to_string))
}

fn login(account: &Value) -> Option<String> {
    Some(actor(account)?.login)
}

/// A deleted account is `null`, and shows as `ghost`.
fn actor(account: &Value) -> Option<Actor> {
    let profile = ["profileUrl", "profileResourcePath", "resourcePath"].iter().find_map(|&key| account[key].as_str());
    // An app's login may be its display name.
    let app = profile.and_then(Referent::by_address).and_then(Referent::person).filter(|person| person.is_bot);
    let login = if account.is_null() { "ghost" } else { account["login"].as_str()? };
    let person = app.unwrap_or(Person::from_login(login));
    Some(Actor::from(Person { is_bot: person.is_bot || account["__typename"] == "Bot", ..person }))
}

fn issue_of(issue: &Value) -> Option<Issue> {
    let state = match issue["state"].as_str()? {
        "OPEN" => Some("open"),
        "CLOSED" => Some("closed"),
        _ => None,
    };
    let mut events = vec![event_of(issue, "issue-", EventKind::Opened)?];
    let front = issue.get("frontTimelineItems").unwrap_or(&issue["timelineItems"]);
    let mut seen = HashSet::default();
    add_events(&mut events, front, &mut seen);
    let before_fold = events.len();
    add_events(&mut events, &issue["backTimelineItems"], &mut seen);
    let has_all = front["pageInfo"]["hasNextPage"] == false
        || front["totalCount"].as_u64().is_some_and(|total| total <= seen.len() as u64);
    Some(Issue {
        title: issue["title"].as_str().map(collapse_to_string),
        state,
        state_reason: issue["stateReason"].as_str().filter(|_| state == Some("closed")).and_then(reason_in),
        labels: names(&issue["labels"], label),
        assignees: names(issue.get("assignedActors").unwrap_or(&issue["assignees"]), login),
        milestone: issue["milestone"]["title"].as_str().map(collapse_to_string),
        comment_count: None,
        events,
        fold: (!has_all).then_some(before_fold),
    })
}

fn event_of(item: &Value, prefix: &str, kind: EventKind) -> Option<IssueEvent> {
    Some(IssueEvent {
        anchor: format!("{prefix}{}", item["databaseId"].as_u64()?),
        kind,
        actor: item.get("author").or(item.get("actor")).and_then(actor),
        at: item["createdAt"].as_str().and_then(parse_time),
        targets: Vec::new(),
        body: item["bodyHTML"].as_str().map(Body::from_html),
    })
}

fn add_events(events: &mut Vec<IssueEvent>, connection: &Value, seen: &mut HashSet<String>) {
    // The labels that the last entry adds. They are listed before those that it removes.
    let mut added = 0;
    let mut referent = HashSet::default();
    for item in items(connection).unwrap_or_default() {
        let (kind, target) = kind_and_target(item);
        let prefix = if kind == EventKind::Comment { "issuecomment-" } else { "event-" };
        let Some(event) = event_of(item, prefix, kind).filter(|event| seen.insert(event.anchor.clone())) else {
            continue;
        };
        let goes_on = |last: &IssueEvent| {
            matches!(kind, EventKind::LabelsChanged | ASSIGNED | UNASSIGNED)
                && (last.kind, &last.actor) == (kind, &event.actor)
                && last.at.zip(event.at).is_some_and(|(first, at)| at - first <= ONE_ENTRY)
        };
        if !events.last().is_some_and(goes_on) {
            events.push(event);
            added = 0;
        }
        let Some((entry, target)) = events.last_mut().zip(target) else { continue };
        if !referent.insert((entry.anchor.clone(), target.clone())) {
            continue;
        }
        if item["__typename"] == "LabeledEvent" {
            entry.targets.insert(added.min(entry.targets.len()), target);
            added += 1;
        } else {
            entry.targets.push(target);
        }
    }
}

fn kind_and_target(item: &Value) -> (EventKind, Option<String>) {
    let first_named = |keys: &[&str]| keys.iter().find_map(|&key| named_by(&item[key])).map(Referent::name);
    let milestone = || item["milestoneTitle"].as_str().map(collapse_to_string);
    let assignee = || item.get("assignee").and_then(login);
    let source = || first_named(&["innerSource", "source"]);
    match item["__typename"].as_str().unwrap_or_default() {
        "IssueComment" => (EventKind::Comment, None),
        "LabeledEvent" | "UnlabeledEvent" => (EventKind::LabelsChanged, label(&item["label"])),
        "AssignedEvent" => (ASSIGNED, assignee()),
        "UnassignedEvent" => (UNASSIGNED, assignee()),
        "MilestonedEvent" => (EventKind::Milestoned, milestone()),
        "DemilestonedEvent" => (EventKind::Demilestoned, milestone()),
        "ClosedEvent" => (CLOSED, first_named(&["closer", "duplicateOf"])),
        "ReopenedEvent" => (REOPENED, None),
        "CrossReferencedEvent" if item["willCloseTarget"] == true => (LINKED, source()),
        "CrossReferencedEvent" => (EventKind::CrossReferenced, source()),
        "ReferencedEvent" => (EventKind::CommitReferenced, first_named(&["commit"])),
        "ConnectedEvent" => (LINKED, first_named(&["subject"])),
        "DisconnectedEvent" => (UNLINKED, first_named(&["subject"])),
        "RenamedTitleEvent" => (EventKind::ByVerb("renamed"), None),
        "LockedEvent" => (EventKind::ByVerb("locked"), None),
        "UnlockedEvent" => (EventKind::ByVerb("unlocked"), None),
        "CommentDeletedEvent" => (EventKind::ByVerb("comment_deleted"), None),
        _ => (EventKind::Other, None),
    }
}
