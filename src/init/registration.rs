//! Registering the one account on Moltbook or Chatr. Both tell the key only once, so it must never be lost.

use std::io::Write;

use moltkeeper_platforms::{Chatr, Moltbook, PlatformId, Registration};
use secrecy::ExposeSecret;

use super::login;
use super::questions::say;
use super::setup::Setup;
use crate::Error;
use crate::settings::credentials_file::{self, CLAIM_CODE, CLAIM_LINK, Claim, FILE, MOLTBOOK_KEY};
use crate::status::claim;
use crate::support::home::socket_folder;
use crate::support::private_file;

pub(super) const CHATR_NAME: &str = "platforms.chatr.name";

/// A platform on which a program can open an account.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Registrar {
    Moltbook,
    Chatr,
}

impl Registrar {
    fn id(self) -> PlatformId {
        PlatformId::from_static(if self == Self::Moltbook { Moltbook::ID } else { Chatr::ID })
    }

    /// The variable that holds the name of an account that was asked for, until the answer is known.
    fn attempt(self) -> String {
        format!("{}_REGISTERING", self.id().as_str().to_uppercase())
    }
}

/// Asks for the account's name and registers it. Its key is saved as `key_variable`, with the `addresses`.
pub(super) async fn run(
    setup: &mut Setup,
    registrar: Registrar,
    key_variable: &str,
    addresses: &[(&str, String)],
) -> Result<(), Error> {
    let (id, attempt) = (registrar.id(), registrar.attempt());
    setup.save(addresses)?;
    let unanswered = setup.settings()?.saved_now()?.get(&attempt).map(String::from);
    let in_doubt = |name: &str| {
        format!(
            "{id} may have an account {name} whose key never arrived, so only that name is tried again. To \
             give it up, delete the line {attempt} from {FILE}"
        )
    };
    let (mut given_name, mut description) = (setup.arguments.name.clone(), None);
    let (name, account) = loop {
        let check = |name: &str| match unanswered.as_deref().filter(|earlier| *earlier != name) {
            Some(earlier) => Err(in_doubt(earlier)),
            None => valid_name(name),
        };
        let default = unanswered.as_deref().unwrap_or_default();
        let name = setup.questions.ask("Its name", ("--name", &given_name.take()), default, check)?;
        if registrar == Registrar::Moltbook && description.is_none() {
            let flag = ("--description", &setup.arguments.description);
            let question = "What it does, for its public profile";
            description =
                Some(setup.questions.ask(question, flag, "An AI agent", |text| Ok(text.to_owned()))?);
        }

        let _until_saved = setup.interruption.delay().await;
        // This write shows that the key can be saved. It also outlives a crash, after which another name would
        // make a second account.
        credentials_file::update(&setup.home, &[(&attempt, Some(&name))])?;
        let answer = request(setup, registrar, &name, description.as_deref().unwrap_or_default()).await?;
        let error = match answer {
            Ok(account) => {
                save(setup, registrar, key_variable, &name, &account)?;
                break (name, account);
            }
            Err(error) => error,
        };
        if error.kind.may_have_happened() || unanswered.is_some() {
            return Err(Error::Settings(format!("{id}: {error}. {}", in_doubt(&name))));
        }
        credentials_file::update(&setup.home, &[(&attempt, None)])?;
        if !setup.questions.is_attended() || error.kind.is_outage() {
            return Err(Error::Settings(format!("{id} registered no account: {error}")));
        }
        say(format!("  No account was registered: {error}."));
    };

    let name = account.name.unwrap_or(name);
    say(format!("  Registered {name}. Its key is in {FILE} and nowhere else, so keep a copy."));
    if let Some(link) = account.claim_link {
        say(format!("  Claim it: {}.", claim::steps(&Claim { link, code: account.claim_code })));
    }
    Ok(())
}

/// Chatr's rule for names. Moltbook documents none, and says so itself if it wants another name.
fn valid_name(name: &str) -> Result<String, String> {
    let is_plain = name.bytes().all(|sign| sign.is_ascii_alphanumeric() || b"_-".contains(&sign));
    let is_valid = is_plain && (2..=32).contains(&name.len());
    is_valid.then(|| name.into()).ok_or_else(|| "a name has 2 to 32 letters, digits, _ or -".into())
}

async fn request(
    setup: &Setup,
    registrar: Registrar,
    name: &str,
    description: &str,
) -> Result<moltkeeper_platforms::Result<Registration>, Error> {
    let (settings, id) = (setup.settings()?, registrar.id());
    let (call, set) = (login::call(&settings.platform(&id, None)?), settings.section(&id).base_url);
    let address = |usual: &str| set.map_or_else(|| usual.parse(), Ok).map_err(Error::owner);
    Ok(match registrar {
        Registrar::Moltbook => {
            Moltbook::register(&call, &address(Moltbook::BASE_URL)?, name, description).await
        }
        Registrar::Chatr => Chatr::register(&call, &address(Chatr::BASE_URL)?, name).await,
    })
}

fn save(
    setup: &mut Setup,
    registrar: Registrar,
    key_variable: &str,
    name: &str,
    account: &Registration,
) -> Result<(), Error> {
    let attempt = registrar.attempt();
    let mut changes = vec![(key_variable, Some(account.key.expose_secret())), (&*attempt, None)];
    if registrar == Registrar::Moltbook {
        changes.push((CLAIM_LINK, account.claim_link.as_deref()));
        changes.push((CLAIM_CODE, account.claim_code.as_deref()));
    }
    if let Err(error) = credentials_file::update(&setup.home, &changes) {
        // The home has failed since it was tried a moment ago, so another disk is the key's last chance.
        let rescue = socket_folder()?.join(format!("{}-{name}.env", registrar.id()));
        let mut lines =
            changes.iter().filter_map(|&(name, value)| Some(credentials_file::line(name, value?)));
        private_file::write(&rescue, |file| lines.try_for_each(|line| writeln!(file, "{line}")))
            .map_err(Error::owner)?;
        let rescue = rescue.display();
        return Err(Error::Settings(format!("{error}. The new key is in {rescue}; move it to {FILE}")));
    }
    let name = account.name.as_deref().unwrap_or(name);
    setup.config.change((registrar == Registrar::Chatr).then(|| (CHATR_NAME, Some(name.into()))))
}

/// If `variables` replace the saved `key_variable`, keeps the old key and its claim link under other names,
/// since they may be the only way into another account.
pub(super) fn set_aside_replaced_key(
    setup: &Setup,
    key_variable: &str,
    variables: &[(&str, String)],
) -> Result<(), Error> {
    let saved = setup.settings()?.saved_now()?;
    let new = variables.iter().find(|(name, _)| *name == key_variable).map(|(_, key)| key.as_str());
    if new.zip(saved.get(key_variable)).is_none_or(|(new, old)| new == old) {
        return Ok(());
    }
    let claim = if key_variable == MOLTBOOK_KEY { &[CLAIM_LINK, CLAIM_CODE][..] } else { &[] };
    let number =
        (1..).find(|number| saved.get(&format!("OLD{number}_{key_variable}")).is_none()).unwrap_or(1);
    let names = [&key_variable].into_iter().chain(claim);
    let old = Vec::from_iter(names.map(|name| (format!("OLD{number}_{name}"), saved.get(name))));
    let mut changes = Vec::from_iter(old.iter().map(|(name, value)| (name.as_str(), *value)));
    changes.extend(claim.iter().map(|&name| (name, None)));
    credentials_file::update(&setup.home, &changes)?;
    say(format!("  The earlier key stays in {FILE}, as OLD{number}_{key_variable}."));
    Ok(())
}
