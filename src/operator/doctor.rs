//! `moltkeeper doctor`: the settings, and each platform's address and login, really tried.

use futures::future::join_all;
use moltkeeper_actors::{Circuit, Ctx, Failure, PlatformHandle, Result};
use moltkeeper_platforms::{Action, ErrorKind, Shape};

use super::Output;
use crate::app::App;
use crate::tools::write;

#[derive(Clone, Copy, PartialEq)]
enum Verdict {
    Fine,
    /// Worth knowing, and perhaps meant.
    Note,
    Fault,
}

type Findings = Vec<(Verdict, String)>;

pub(super) async fn run(ctx: &Ctx, set_bot_label: bool) -> Result<Output> {
    let home = &App::of(ctx)?.settings.home;
    let config = if home.file("config.toml").exists() {
        "config.toml is valid"
    } else {
        "there is no config.toml, so the defaults apply"
    };
    let general = vec![
        (Verdict::Fine, format!("{config}; mode {}", ctx.mode())),
        (Verdict::Fine, format!("the store opens (format {})", moltkeeper_actors::FORMAT)),
    ];
    let links = ctx.platforms();
    let examined = join_all(links.iter().map(|link| examine(link, set_bot_label))).await;
    let mut sections = vec![(home.path().display().to_string(), general)];
    for (link, findings) in links.iter().zip(examined) {
        sections.push((link.id().to_string(), findings?));
    }

    let faults = sections
        .iter()
        .flat_map(|(_, findings)| findings)
        .filter(|(verdict, _)| *verdict == Verdict::Fault)
        .count();
    let mut text = String::new();
    for (title, findings) in sections {
        text += &format!("{title}\n");
        for (verdict, finding) in findings {
            let label = match verdict {
                Verdict::Fine => "ok  ",
                Verdict::Note => "note",
                Verdict::Fault => "FAIL",
            };
            text += &format!("  {label}  {finding}\n");
        }
    }
    text += &if faults == 0 { "No problems found.".into() } else { format!("Problems found: {faults}.") };
    Ok(Output { text, failed: faults > 0 })
}

async fn examine(link: &PlatformHandle, set_bot_label: bool) -> Result<Findings> {
    let fault = |failure: Failure| (Verdict::Fault, failure.to_string());
    if link.view().await?.circuit == Circuit::Defunct {
        return Ok(vec![(
            Verdict::Note,
            format!("marked defunct; `moltkeeper circuit reset {}` revives it", link.id()),
        )]);
    }
    let probed = link.probe().await;
    let down = probed.as_ref().is_err_and(Failure::is_outage);
    let mut findings = vec![probed.map_or_else(fault, |()| (Verdict::Fine, "the API answers".into()))];
    if let Ok(diagnoses) = link.read(|platform, call| async move { platform.diagnose(&call).await }).await {
        findings.extend(
            diagnoses
                .into_iter()
                .map(|one| (if one.ok { Verdict::Fine } else { Verdict::Fault }, one.finding)),
        );
    }
    match &link.spec().missing_setting {
        Some(setting) => {
            findings.push((Verdict::Note, format!("{setting} is not set, so it can only be read")))
        }
        None if down => {}
        None if !link.may_check_account() => {
            findings.push((Verdict::Note, "the key was not tried, as that would show us as online".into()))
        }
        None => {
            findings.extend(login(link, set_bot_label).await.unwrap_or_else(|failure| vec![fault(failure)]))
        }
    }
    findings.dedup();
    for concern in link.problems().await? {
        findings.push((Verdict::Fault, format!("{}. {}", concern.problem, concern.remedy)));
    }
    Ok(findings)
}

async fn login(link: &PlatformHandle, set_bot_label: bool) -> Result<Findings> {
    let account = match link.check_account().await {
        Err(failure) if failure.is(ErrorKind::Unsupported) => {
            return Ok(vec![(Verdict::Note, "it offers no way to try the login".into())]);
        }
        checked => checked?,
    };
    let mut findings = vec![match account.name {
        Some(name) => (Verdict::Fine, format!("logged in as {name}")),
        None => (
            Verdict::Note,
            format!(
                "logged in, but the inbox needs our name: set `platforms.{}.name`, or send one message",
                link.id()
            ),
        ),
    }];
    if link.spec().shape != Shape::Microblog {
        return Ok(findings);
    }
    findings.extend(match link.profile(None).await.ok().and_then(|profile| profile.bot_label) {
        Some(true) => Some((Verdict::Fine, "the profile is labelled as a bot".into())),
        Some(false) if set_bot_label => Some((Verdict::Fine, format!("bot label: {}", write::run(link, Action::LabelAsBot, false).await?))),
        Some(false) => Some((Verdict::Note, "the profile has no bot label, which is asked of bots; `moltkeeper doctor --set-bot-label` adds it".into())),
        None => None,
    });
    Ok(findings)
}
