//! `pagelake repair`.

use std::io::{self, Write};

use anyhow::Result;
use indicatif::HumanCount;
use pagelake_ingest::RepairPlan;
use pagelake_session::printable;
use pagelake_source::folder;
use pagelake_store::{Fallback, Lake, Survey, Writer};

use super::maintain::broken_rules;
use super::open::open_database;
use super::refresh::refresh_tables;
use crate::config::Config;
use crate::exit::Outcome;
use crate::progress::with_bar;
use crate::words;

/// More damaged files, or lost pages, than this are only counted.
const MOST_LISTED: usize = 50;

pub(super) fn run(is_dry_run: bool, config: &Config) -> Result<Outcome> {
    let (lake, settings) = (Lake::open_damaged(&config.lake)?, config.ingesting());
    // A daemon's commits wait during a repair, so a sound lake is checked without the lock.
    let survey = with_bar("checking files", |progress| lake.survey(progress))?;
    let find_broken = || {
        let (_, database) = open_database(config, None)?;
        broken_rules(&database, &database.pin()?)
    };
    let mut broken = Vec::new();
    if survey.damage.is_empty() && survey.fallback.is_none() {
        broken = find_broken()?;
        if broken.is_empty() {
            say([format!("version {} is sound; there is nothing to repair", survey.version.number())]);
            return Ok(Outcome::Done);
        }
    }
    if is_dry_run {
        say(describe(&lake, &survey, &broken, &RepairPlan::new(&survey, &settings, &folder::modified_at)?));
        say(["a dry run: nothing was changed".to_owned()]);
        return Ok(Outcome::Done);
    }
    drop(survey);
    let writer = Writer::of(lake.clone())?;
    let repair = with_bar("checking files", |progress| writer.begin_repair(progress))?;
    let plan = RepairPlan::new(&repair.survey, &settings, &folder::modified_at)?;
    say(describe(&lake, &repair.survey, &broken, &plan));
    let number = with_bar("repairing", |progress| plan.apply(repair, &settings, progress))?;
    refresh_tables(&lake, config)?;
    writer.expire(settings.grace)?;
    if !broken.is_empty()
        && let Some(rule) = find_broken()?.first()
    {
        anyhow::bail!("version {number} still breaks a rule: {rule}; load the inputs into a new lake, and report this");
    }
    let next = if lake.ingester().is_some() { "the daemon loads" } else { "`pagelake ingest` or `watch` loads" };
    say([format!("repaired, as version {number}; {next} what is still in the inputs")]);
    Ok(Outcome::Done)
}

/// A closed pipe must not end the repair.
fn say(lines: impl IntoIterator<Item = String>) {
    lines.into_iter().for_each(|line| drop(writeln!(io::stdout(), "{}", printable(&line))));
}

fn listed(items: &[String]) -> impl Iterator<Item = String> {
    let more = items.len().checked_sub(MOST_LISTED).filter(|&more| more > 0);
    let more = more.map(|more| format!("and {} more", HumanCount(more as u64)));
    items.iter().take(MOST_LISTED).cloned().chain(more).map(|item| format!("  {item}"))
}

fn describe(lake: &Lake, survey: &Survey, broken_rules: &[String], plan: &RepairPlan) -> Vec<String> {
    let unreadable = survey.fallback.iter().map(|(error, _)| match std::error::Error::source(error) {
        Some(cause) => format!("{error}: {cause}"),
        None => error.to_string(),
    });
    let damage = unreadable.chain(survey.damage.iter().map(ToString::to_string)).chain(broken_rules.iter().cloned());
    let mut lines = vec!["damage:".to_owned()];
    lines.extend(listed(&damage.collect::<Vec<_>>()));
    let (number, time) = (survey.version.number(), words::time(survey.version.committed_at()));
    match survey.fallback.as_ref().map(|(_, fallback)| fallback) {
        Some(Fallback::SameVersion) => lines.push(format!("version {number} can still be read whole")),
        Some(Fallback::OlderVersion(aside)) => lines.push(format!(
            "the lake falls back to version {number}, of {time}: pages loaded since are lost unless their files are \
             still there, and pages forgotten since return; any newer Parquet files are kept in {}",
            words::path(aside)
        )),
        Some(Fallback::Nothing(aside)) => lines.push(format!(
            "no version can be read, so the lake starts empty: every page is lost unless its file is still there, and \
             forgotten pages return; the old Parquet files are kept in {}",
            words::path(aside)
        )),
        None => {}
    }
    if survey.copies() > 0 {
        lines.push(format!("restored from another version or a snapshot: {}", words::count(survey.copies(), "file")));
    }
    if plan.lost > 0 {
        let (lost, others) = (words::count(plan.lost, "page"), plan.lost - plan.returning);
        let (at_least, returning) = (if plan.may_return { "at least " } else { "" }, HumanCount(plan.returning));
        lines.push(format!("dropped: {lost}, of which {at_least}{returning} will load again from their files"));
        if others > 0 {
            let unless = if plan.may_return { ", unless a file that is still there has them" } else { "" };
            lines.push(format!("lost{unless}: {}", words::count(others, "page")));
            lines.extend(listed(&plan.gone));
        }
    } else if !matches!(survey.fallback, Some((_, Fallback::OlderVersion(_) | Fallback::Nothing(_)))) {
        lines.push("no page is lost".to_owned());
    }
    lines.extend(plan.rereads_inputs.then(|| "some inputs that were known will be read once more".to_owned()));
    lines.extend(plan.needs_reparse.then(|| {
        "pages without stored HTML lose their rows in the damaged tables; `pagelake ingest --reparse` reads them again"
            .to_owned()
    }));
    lines.extend(plan.loses_fetches.then(|| {
        "rows of fetches are lost; they load again from the inputs that are still there, and each page keeps one"
            .to_owned()
    }));
    lines.extend(plan.loses_blocked_urls.then(|| {
        "some forgotten addresses are no longer blocked for later captures; run `pagelake forget --url` again"
            .to_owned()
    }));
    lines.extend(plan.lost_data_tables.iter().map(|table| format!("{table} is emptied; add its file again")));
    lines.extend(plan.loses_log.then(|| "rows of page_log are lost; their pages are logged as added again".to_owned()));
    lines.extend(plan.blocked_again.map(|pages| {
        let pages = words::count(pages, "page");
        format!("the list of forgotten pages is damaged, so {pages} that page_log shows as removed will be blocked")
    }));
    for name in lake.snapshots().unwrap_or_default() {
        let damage = lake.pin_snapshot(&name).and_then(|snapshot| lake.verify(&snapshot, &|_, _| {}));
        if !damage.is_ok_and(|damage| damage.is_empty()) {
            lines.push(format!(
                "snapshot {name} is damaged too, and stays so; `pagelake snapshot drop {name}` deletes it"
            ));
        }
    }
    lines
}
