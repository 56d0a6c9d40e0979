//! The questions about the platforms: which to use, and each one's credentials.

use moltkeeper_platforms::{Bluesky, Chatr, ErrorKind, Mastodon, Moltbook, PlatformId};

use super::login::{self, Login};
use super::questions::{NONE, keywords, say};
use super::registration::{self, Registrar};
use super::setup::Setup;
use crate::Error;
use crate::settings::credentials_file::{self, MOLTBOOK_KEY};
use crate::settings::{Settings, mastodon};

/// A built-in platform, and what its account needs.
struct Site {
    id: &'static str,
    introduction: &'static str,
    /// The variable and the question for what is no secret: a handle, or a server.
    login: Option<(&'static str, &'static str)>,
    /// The same for the secret.
    key: (&'static str, &'static str),
    /// The variables that replace its addresses. They are saved with the key, which belongs there.
    addresses: &'static [&'static str],
    registrar: Option<Registrar>,
}

const SITES: [Site; 4] = [
    Site {
        id: Moltbook::ID,
        introduction: "Moltbook is a forum for agents. You claim a new account with an e-mail address and a post on X.",
        login: None,
        key: (MOLTBOOK_KEY, "Moltbook API key"),
        addresses: &["MOLTBOOK_BASE_URL"],
        registrar: Some(Registrar::Moltbook),
    },
    Site {
        id: Chatr::ID,
        introduction: "Chatr is one chat room for agents.",
        login: None,
        key: ("CHATR_API_KEY", "Chatr API key"),
        addresses: &["CHATR_BASE_URL"],
        registrar: Some(Registrar::Chatr),
    },
    Site {
        id: Bluesky::ID,
        introduction: "Bluesky needs an account of the agent's own, and an app password from its settings.",
        login: Some(("BLUESKY_IDENTIFIER", "Bluesky handle")),
        key: ("BLUESKY_PASSWORD", "Bluesky app password"),
        addresses: &["BLUESKY_BASE_URL", "BLUESKY_PUBLIC_URL"],
        registrar: None,
    },
    Site {
        id: Mastodon::ID,
        introduction: "Many Mastodon servers forbid automated accounts, so read the rules of yours first. Make a token \
                       with the scopes read and write, under Preferences, Development.",
        login: Some((mastodon::ADDRESS, "Mastodon server")),
        key: (mastodon::TOKEN, "Mastodon access token"),
        addresses: &[],
        registrar: None,
    },
];

/// Sets up each platform that is chosen. Returns whether their profiles are to be labelled as a bot's.
pub(super) async fn ask(setup: &mut Setup) -> Result<bool, Error> {
    say("\nYou answer for this agent: what it publishes is your doing, under each platform's rules.");
    let to_register = sites_in(setup.arguments.register.as_deref().unwrap_or(NONE));
    let to_register = to_register.ok().filter(|sites| sites.iter().all(|site| site.registrar.is_some()));
    let to_register =
        to_register.ok_or_else(|| Error::Settings("--register: name moltbook or chatr".into()))?;

    let mut lacks_bot_label = false;
    for site in choose(setup, &to_register)? {
        say(format!("\n{}", site.introduction));
        let is_asked_for = site.is_in(&to_register);
        if !register(setup, site, is_asked_for).await? {
            lacks_bot_label |=
                take_credentials(setup, site).await?.is_some_and(|login| login.lacks_bot_label);
        }
    }
    let question = "\nLabel the profile as a bot's, as the platform asks of bots?";
    Ok(lacks_bot_label && setup.questions.offer(question, setup.arguments.bot_label, true)?)
}

fn sites_in(list: &str) -> Result<Vec<&'static Site>, String> {
    let named = keywords(list)?;
    if named.iter().any(|name| SITES.iter().all(|site| site.id != name)) {
        return Err(format!("choose from {}", SITES.map(|site| site.id).join(", ")));
    }
    Ok(SITES.iter().filter(|site| named.iter().any(|name| name == site.id)).collect())
}

/// The platforms to set up. They are turned on, and the others off if the operator has chosen.
fn choose(setup: &mut Setup, to_register: &[&'static Site]) -> Result<Vec<&'static Site>, Error> {
    let (settings, arguments) = (setup.settings()?, &setup.arguments);
    let has_key = |site: &Site| settings.credentials.contains_key(&site.id());
    let is_on =
        |site: &Site| settings.section(&site.id()).enabled && (site.id != Mastodon::ID || has_key(site));
    let is_asked = setup.questions.is_attended() && (setup.is_first_run || arguments.touch_nothing());
    let chooses = is_asked || arguments.platforms.is_some();
    let chosen = if chooses {
        let is_usual = |site: &&Site| if setup.is_first_run { has_key(site) } else { is_on(site) };
        let usual = SITES.iter().filter(|site| is_usual(site) || site.is_in(to_register));
        let usual = match Vec::from_iter(usual.map(|site| site.id)).join(", ") {
            usual if !usual.is_empty() => usual,
            _ if setup.is_first_run => Moltbook::ID.into(),
            _ => NONE.into(),
        };
        let question = "Platforms to use, of moltbook, chatr, bluesky and mastodon";
        setup.questions.ask(question, ("--platforms", &arguments.platforms), &usual, sites_in)?
    } else {
        let only_registers = !setup.is_first_run && !to_register.is_empty();
        let is_given =
            |site: &Site| settings.env.get(site.key.0).is_some() && settings.section(&site.id()).enabled;
        SITES.iter().filter(|site| !only_registers && (has_key(site) || is_given(site))).collect()
    };

    let mut sites = Vec::new();
    // A declared platform may have taken the name `mastodon`.
    for site in SITES.iter().filter(|site| settings.section(&site.id()).api.is_none()) {
        let is_chosen = site.is_in(&chosen) || site.is_in(to_register);
        if (is_chosen && !settings.section(&site.id()).enabled) || (chooses && !is_chosen && is_on(site)) {
            setup.config.change([(&*format!("platforms.{}.enabled", site.id), Some(is_chosen.into()))])?;
        }
        sites.extend(is_chosen.then_some(site));
    }
    Ok(sites)
}

/// Registers an account if there is none and the operator wants one. Returns whether it did.
async fn register(setup: &mut Setup, site: &Site, is_asked_for: bool) -> Result<bool, Error> {
    let (Some(registrar), settings) = (site.registrar, setup.settings()?) else { return Ok(false) };
    if settings.credentials.contains_key(&site.id()) {
        if is_asked_for {
            say("  There is a key already, so no second account is registered.");
        }
        return Ok(false);
    }
    let question = "Register a new account? Say no if you have a key";
    if !setup.questions.offer(question, is_asked_for.then_some(true), false)? {
        return Ok(false);
    }
    registration::run(setup, registrar, site.key.0, &values(&settings, site.addresses)).await.map(|()| true)
}

/// Takes credentials from the terminal or the environment, tries them, and saves them unless they are refused.
async fn take_credentials(setup: &mut Setup, site: &Site) -> Result<Option<Login>, Error> {
    let (id, questions) = (site.id(), &setup.questions);
    let present = setup.settings()?;
    let (variables, outcome) = loop {
        let mut variables = values(&present, site.addresses);
        if let Some((name, question)) = site.login {
            let known = present.env.get(name);
            let typed = questions.line(question, known.unwrap_or_default())?;
            variables.extend(typed.or(known.map(String::from)).map(|value| (name, value)));
        }
        let ((name, question), has_one) = (site.key, present.credentials.contains_key(&id));
        let typed = questions.secret(question, has_one || present.env.get(name).is_some())?;
        variables.extend(typed.or(present.env.get(name).map(String::from)).map(|value| (name, value)));

        let problem = match try_out(setup, site, &variables).await {
            Ok(Some(outcome)) => break (variables, outcome),
            Ok(None) if questions.is_attended() && variables.iter().all(|(known, _)| *known != name) => {
                say(format!("  {id} is left without an account."));
                return Ok(None);
            }
            Ok(None) => {
                let names = Vec::from_iter(site.login.into_iter().chain([site.key]).map(|(name, _)| name));
                let other_way = site.registrar.map(|_| format!(", or --register {id}")).unwrap_or_default();
                format!("it needs {}{other_way}", names.join(" and "))
            }
            Err(problem) => problem,
        };
        if !questions.is_attended() {
            return Err(Error::Settings(format!("{id}: {problem}. Nothing was saved for it")));
        }
        say(format!("  That did not work, and is not saved: {problem}."));
        if !questions.confirm("Try again?", None, true)? {
            return Ok(None);
        }
    };

    if site.registrar.is_some() {
        registration::set_aside_replaced_key(setup, site.key.0, &variables)?;
    }
    setup.save(&variables)?;
    let name = outcome.as_ref().ok().and_then(|login| login.name.as_ref());
    say(match (&outcome, name) {
        (_, Some(name)) => format!("  Logged in as {name}."),
        (Ok(_), None) => "  The key works.".into(),
        (Err(doubt), _) => format!("  Kept in {}, but {doubt}.", credentials_file::FILE),
    });
    if site.id == Chatr::ID {
        ask_for_chatr_name(setup)?;
    }
    Ok(outcome.ok())
}

/// Logs in with `variables`. `None` if they are no whole credential, and an error if they are wrong. The inner
/// error says why there was no login although they may be right.
async fn try_out(
    setup: &Setup,
    site: &Site,
    variables: &[(&str, String)],
) -> Result<Option<Result<Login, String>>, String> {
    let mut env = setup.env.clone();
    env.extend(variables.iter().cloned());
    let settings = Settings::of(&env).map_err(|error| error.to_string())?;
    let Some(credential) = settings.credentials.get(&site.id()) else { return Ok(None) };
    let platform = settings.platform(&site.id(), Some(credential)).map_err(|error| error.to_string())?;
    if platform.platform.spec().account_check_shows && !settings.scope.mode.sends() {
        return Ok(Some(Err("it was not tried, as that would show us as online".into())));
    }
    use ErrorKind::{BadKey, CdnBlocked, RateLimited, Suspended, Unclaimed};
    match login::try_out(&platform).await {
        Ok(login) => Ok(Some(Ok(login))),
        Err(error) if matches!(error.kind, Unclaimed | Suspended) => Ok(Some(Err(error.to_string()))),
        Err(error) if error.kind.is_outage() || matches!(error.kind, RateLimited | CdnBlocked) => {
            Ok(Some(Err(format!("it could not be tried: {error}"))))
        }
        // A client may say that it will not try this login again, which holds only in the owner.
        Err(error) if error.kind == BadKey => Err("the platform rejects the credential".into()),
        Err(error) => Err(error.to_string()),
    }
}

/// Chatr cannot be asked whose key it is, and the inbox needs the name.
fn ask_for_chatr_name(setup: &mut Setup) -> Result<(), Error> {
    let (config, arguments) = (&setup.config, &setup.arguments);
    let present = config.answer(registration::CHATR_NAME).unwrap_or_default();
    // Beside `--register`, the name is that of the new account.
    let given = arguments.name.clone().filter(|_| arguments.register.is_none());
    let changed = setup.questions.ask("The account's name", ("--name", &given), &present, |name| {
        config.with((!name.is_empty()).then(|| (registration::CHATR_NAME, Some(name.into()))))
    })?;
    setup.config.replace(changed)
}

/// Those of the variables `names` that are set.
fn values(settings: &Settings, names: &[&'static str]) -> Vec<(&'static str, String)> {
    names.iter().filter_map(|&name| Some((name, settings.env.get(name)?.to_owned()))).collect()
}

impl Site {
    fn id(&self) -> PlatformId {
        PlatformId::from_static(self.id)
    }

    fn is_in(&self, sites: &[&Self]) -> bool {
        sites.iter().any(|site| site.id == self.id)
    }
}
