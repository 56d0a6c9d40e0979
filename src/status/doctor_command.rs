//! `moltkeeper doctor`: checks the settings, and tries each platform's address and login, and the model.

use moltkeeper_actors::records::account::Problem;
use moltkeeper_actors::tasks::join_all;
use moltkeeper_actors::{Answer, Circuit, Ctx, Failure, FailureKind, Mode, PlatformHandle, Result};
use moltkeeper_platforms::{Action, ErrorKind, Mastodon, Name, PlatformId, Shape};
use serde::{Serialize, Serializer};

use super::claim;
use super::doctor_agent::{self, AgentFinding};
use super::doctor_telegram::{self, TelegramFinding};
use crate::app::WithApp;
use crate::reads::fetch;
use crate::render::{View, failure, words};
use crate::settings::Credential;
use crate::writing::outcome::WriteResult;
use crate::writing::write;

#[derive(Serialize)]
struct DoctorReport {
    home: String,
    has_config_file: bool,
    mode: Mode,
    /// Why the mode is not the file's, and what to do.
    #[serde(skip_serializing_if = "Option::is_none")]
    mode_in_doubt: Option<String>,
    store_format: u32,
    /// Whether no platform can be written to, for want of credentials.
    lacks_credentials: bool,
    /// Whether there are faults, and claiming an account would end them all.
    only_awaits_claim: bool,
    platforms: Vec<PlatformFindings>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    agent: Vec<AgentFinding>,
    #[serde(skip_serializing_if = "Option::is_none")]
    telegram: Option<TelegramFinding>,
}

#[derive(Serialize)]
struct PlatformFindings {
    platform: PlatformId,
    #[serde(serialize_with = "with_verdicts")]
    findings: Vec<Finding>,
}

#[derive(Serialize)]
#[serde(tag = "finding", rename_all = "snake_case")]
enum Finding {
    Defunct,
    ApiAnswers,
    Failed {
        #[serde(serialize_with = "failure::as_error")]
        error: Failure,
    },
    /// The result of a check that is specific to the platform's client, in that client's words.
    Diagnosis {
        ok: bool,
        message: String,
    },
    MissingSetting {
        setting: String,
    },
    /// The platform is turned off, because this setting is missing.
    Off {
        setting: &'static str,
    },
    /// The key was not tried, because that would show us as online.
    KeyNotTried,
    LoginUnsupported,
    LoggedIn {
        #[serde(serialize_with = "words::name")]
        name: Name,
    },
    NameUnknown,
    BotLabelPresent,
    BotLabelMissing,
    BotLabelWritten {
        write: WriteResult,
    },
    NeedsPerson(Problem),
}

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Severity {
    Fine,
    /// Worth knowing, but it may be intended.
    Note,
    Fault,
}

pub(crate) async fn run(
    ctx: &Ctx,
    view: &View,
    set_bot_label: bool,
    model_key: Option<Credential>,
) -> Result<Answer> {
    let app = ctx.app();
    let (home, platforms) = (&app.settings.home, ctx.platforms.all());
    let examined = join_all(platforms.iter().map(|platform| async move {
        let findings = examine(ctx, view, platform, set_bot_label).await?;
        Ok(PlatformFindings { platform: platform.id().clone(), findings })
    }));
    let mut examined = examined.await.into_iter().collect::<Result<Vec<_>>>()?;
    if let Some(setting) = app.settings.mastodon_lacks().filter(|_| ctx.platforms.get(Mastodon::ID).is_err())
    {
        let platform = PlatformId::from_static(Mastodon::ID);
        examined.push(PlatformFindings { platform, findings: vec![Finding::Off { setting }] });
    }
    let doubt = app.mode_in_doubt.as_ref();
    let mut report = DoctorReport {
        home: home.path().display().to_string(),
        has_config_file: home.file("config.toml").exists() || app.settings.file.agent.is_some(),
        mode: ctx.call.mode(),
        mode_in_doubt: doubt.map(|doubt| format!("{}. {}", doubt.problem(), doubt.remedy())),
        store_format: moltkeeper_actors::FORMAT,
        lacks_credentials: platforms.iter().all(|platform| platform.spec().missing_setting.is_some()),
        only_awaits_claim: false,
        platforms: examined,
        agent: doctor_agent::examine(ctx, model_key).await?,
        telegram: doctor_telegram::examine(ctx).await?,
    };
    let sections = report.sections(view);
    let lines = sections.iter().flat_map(|(_, lines)| lines);
    let faults = lines.filter(|(verdict, _)| *verdict == Severity::Fault).count();
    let findings = report.platforms.iter().flat_map(|platform| &platform.findings);
    let unclaimed = findings.filter(|finding| finding.is_about_claiming()).count();
    report.only_awaits_claim = unclaimed > 0 && unclaimed == faults;
    let failure = (faults > 0).then_some(FailureKind::NeedsPerson);
    Ok(Answer { failure, ..view.answer(text(&sections, faults), &report)? })
}

async fn examine(
    ctx: &Ctx,
    view: &View,
    platform: &PlatformHandle,
    set_bot_label: bool,
) -> Result<Vec<Finding>> {
    if platform.view().await?.circuit == Circuit::Defunct {
        return Ok(vec![Finding::Defunct]);
    }
    let probed = platform.probe().await;
    let down = probed.as_ref().is_err_and(Failure::is_outage);
    let mut findings = vec![probed.map_or_else(|error| Finding::Failed { error }, |()| Finding::ApiAnswers)];
    if let Ok(diagnoses) = platform.read(|client, call| async move { client.diagnose(&call).await }).await {
        findings
            .extend(diagnoses.into_iter().map(|one| Finding::Diagnosis { ok: one.ok, message: one.finding }));
    }
    match &platform.spec().missing_setting {
        Some(setting) => findings.push(Finding::MissingSetting { setting: setting.to_string() }),
        None if down => {}
        None if !platform.may_check_account() => findings.push(Finding::KeyNotTried),
        None => match login(ctx, view, platform, set_bot_label).await {
            Ok(found) => findings.extend(found),
            Err(error) => findings.push(Finding::Failed { error }),
        },
    }
    // A bad key fails the probe and the login alike, and is reported once.
    findings.dedup_by(|one, other| match (one, other) {
        (Finding::Failed { error: one }, Finding::Failed { error: other }) => {
            one.kind == other.kind && one.cause == other.cause
        }
        _ => false,
    });
    let problems = Vec::from_iter(claim::problems(platform).await?.into_iter().map(Finding::NeedsPerson));
    // An unclaimed account also fails the login. It is reported once, with the steps for claiming it.
    if problems.iter().any(Finding::is_about_claiming) {
        findings.retain(|finding| !finding.is_about_claiming());
    }
    findings.extend(problems);
    Ok(findings)
}

async fn login(
    ctx: &Ctx,
    view: &View,
    platform: &PlatformHandle,
    set_bot_label: bool,
) -> Result<Vec<Finding>> {
    let account = match platform.check_account().await {
        Err(failure) if failure.is(ErrorKind::Unsupported) => return Ok(vec![Finding::LoginUnsupported]),
        Ok(_) if !platform.spec().account_check_proves_key => return Ok(vec![Finding::LoginUnsupported]),
        checked => checked?,
    };
    let mut findings = vec![account.name.map_or(Finding::NameUnknown, |name| Finding::LoggedIn { name })];
    if platform.spec().shape != Shape::Microblog {
        return Ok(findings);
    }
    match fetch::profile(platform, None).await.ok().and_then(|profile| profile.bot_label) {
        Some(true) => findings.push(Finding::BotLabelPresent),
        Some(false) if set_bot_label => {
            let write = write::make(ctx, view, platform.id().as_str(), Action::LabelAsBot.into()).await?;
            findings.push(Finding::BotLabelWritten { write });
        }
        Some(false) => findings.push(Finding::BotLabelMissing),
        None => {}
    }
    Ok(findings)
}

impl Finding {
    fn verdict(&self) -> Severity {
        match self {
            Self::ApiAnswers
            | Self::Diagnosis { ok: true, .. }
            | Self::LoggedIn { .. }
            | Self::BotLabelPresent
            | Self::BotLabelWritten { .. } => Severity::Fine,
            Self::Defunct
            | Self::MissingSetting { .. }
            | Self::Off { .. }
            | Self::KeyNotTried
            | Self::LoginUnsupported
            | Self::NameUnknown
            | Self::BotLabelMissing => Severity::Note,
            Self::Failed { .. } | Self::Diagnosis { ok: false, .. } | Self::NeedsPerson(_) => Severity::Fault,
        }
    }

    fn is_about_claiming(&self) -> bool {
        match self {
            Self::Failed { error } => error.is(ErrorKind::Unclaimed),
            Self::NeedsPerson(problem) => problem.kind == ErrorKind::Unclaimed.label(),
            _ => false,
        }
    }

    fn describe(&self, platform: &PlatformId, view: &View) -> String {
        match self {
            Self::Defunct => format!("marked defunct; `moltkeeper circuit reset {platform}` revives it"),
            Self::ApiAnswers => "the API answers".into(),
            Self::Failed { error } => error.to_string(),
            Self::Diagnosis { message, .. } => message.clone(),
            Self::MissingSetting { setting } => format!("{setting} is not set, so it can only be read"),
            Self::Off { setting } => format!("{setting} is not set, so it is off"),
            Self::KeyNotTried => "the key was not tried, as that would show us as online".into(),
            Self::LoginUnsupported => "the key was not tried, as the platform has no login check".into(),
            Self::LoggedIn { name } => format!("logged in as {name}"),
            Self::NameUnknown => format!(
                "logged in, but the inbox needs our name: set `platforms.{platform}.name`, or send one message"
            ),
            Self::BotLabelPresent => "the profile is labelled as a bot".into(),
            Self::BotLabelMissing => "the profile has no bot label, which is asked of bots; \
                                      `moltkeeper doctor --set-bot-label` adds it"
                .into(),
            Self::BotLabelWritten { write } => format!("bot label: {}", write.text(view)),
            Self::NeedsPerson(problem) => format!("{}. {}", problem.problem, problem.remedy),
        }
    }
}

fn with_verdicts<S: Serializer>(findings: &[Finding], serializer: S) -> Result<S::Ok, S::Error> {
    #[derive(Serialize)]
    struct Judged<'a> {
        verdict: Severity,
        #[serde(flatten)]
        finding: &'a Finding,
    }
    serializer.collect_seq(findings.iter().map(|finding| Judged { verdict: finding.verdict(), finding }))
}

/// A heading, and each finding below it in words.
type Section = (String, Vec<(Severity, String)>);

impl DoctorReport {
    fn sections(&self, view: &View) -> Vec<Section> {
        let config = match self.has_config_file {
            true => "config.toml is valid",
            false => "there is no config.toml, so the defaults apply",
        };
        let mode = match &self.mode_in_doubt {
            Some(doubt) => (Severity::Fault, doubt.clone()),
            None => (Severity::Fine, format!("{config}; mode {}", self.mode)),
        };
        let mut home =
            vec![mode, (Severity::Fine, format!("the store opens (format {})", self.store_format))];
        if self.lacks_credentials {
            let words = "no platform has credentials; `moltkeeper init` sets up an account";
            home.push((Severity::Fault, words.into()));
        }
        let mut sections = vec![(self.home.clone(), home)];
        for PlatformFindings { platform, findings } in &self.platforms {
            let lines = findings.iter().map(|finding| (finding.verdict(), finding.describe(platform, view)));
            sections.push((platform.to_string(), lines.collect()));
        }
        let agent = self.agent.iter().map(|finding| (finding.verdict, finding.message.clone()));
        let telegram = self.telegram.iter().map(|finding| (finding.verdict, finding.message.clone()));
        sections.extend([("agent".into(), agent.collect()), ("telegram".into(), telegram.collect())]);
        sections
    }
}

fn text(sections: &[Section], faults: usize) -> String {
    let mut text = String::new();
    for (heading, lines) in sections.iter().filter(|(_, lines)| !lines.is_empty()) {
        text += &format!("{heading}\n");
        for (verdict, finding) in lines {
            let label = match verdict {
                Severity::Fine => "ok  ",
                Severity::Note => "note",
                Severity::Fault => "FAIL",
            };
            text += &format!("  {label}  {finding}\n");
        }
    }
    match faults {
        0 => text + "No problems found.",
        faults => format!("{text}Problems found: {faults}."),
    }
}
