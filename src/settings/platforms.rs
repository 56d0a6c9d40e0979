//! Builds each platform's client from the settings.

use std::sync::Arc;

use moltkeeper_actors::{ClientFactory, Failure, PlatformSetup};
use moltkeeper_platforms::{
    BaseUrl, Bluesky, BlueskyOptions, Chatr, Declared, Mastodon, MastodonOptions, Moltbook, Name, Platform,
    PlatformId, is_language_tag,
};

use super::file::PlatformSection;
use super::{Credential, Settings, mastodon};
use crate::Error;

/// A platform that an embedding program supplies. `factory`, if given, makes a new client when the platform's
/// actor restarts.
pub(crate) struct OwnPlatform {
    pub(crate) client: Arc<dyn Platform>,
    pub(crate) factory: Option<ClientFactory>,
}

/// The built-in platforms that are on by default, and whose names no declared platform can take.
pub(super) const BUILT_IN: [&str; 3] = [Moltbook::ID, Chatr::ID, Bluesky::ID];

impl Settings {
    /// Every enabled platform: the built-in ones, then the declared ones, then an embedder's `own`.
    pub(crate) fn platforms(&self, own: Vec<OwnPlatform>) -> Result<Vec<PlatformSetup>, Error> {
        let own: Vec<_> = own.into_iter().map(|platform| (platform.client.spec().id, platform)).collect();
        let mut ids = BUILT_IN.map(PlatformId::from_static).to_vec();
        ids.extend(mastodon::token(&self.env, &self.file).map(|_| PlatformId::from_static(Mastodon::ID)));
        let is_built_in = |id: &PlatformId| {
            BUILT_IN.contains(&id.as_str()) || (id.as_str() == Mastodon::ID && self.section(id).api.is_none())
        };
        ids.extend(self.file.platforms.keys().filter(|id| !is_built_in(id)).cloned());
        ids.retain(|id| self.section(id).enabled && own.iter().all(|(taken, _)| taken != id));

        let setups = ids.iter().map(|id| self.platform(id, self.credentials.get(id)));
        let mut setups = setups.collect::<Result<Vec<_>, _>>()?;
        for (at, (id, platform)) in own.iter().enumerate() {
            if own[..at].iter().any(|(earlier, _)| earlier == id) {
                return Err(Error::Settings(format!("two platforms are named {id}")));
            }
            let section = self.section(id);
            let own = section.enabled.then(|| setup(platform.client.clone(), section, String::new()));
            setups.extend(own.map(|own| PlatformSetup { factory: platform.factory.clone(), ..own }));
        }
        Ok(setups)
    }

    /// Clients for the built-in platforms that are not `in_use`. They only recognise profile addresses, so
    /// that one in `blocked_authors` is no error while its platform is off, as Mastodon is in a shell without
    /// its token.
    pub(crate) fn unused_platforms(&self, in_use: &[PlatformId]) -> Vec<PlatformSetup> {
        let ids = BUILT_IN.into_iter().chain([Mastodon::ID]).map(PlatformId::from_static);
        let unused = ids.filter(|id| !in_use.contains(id));
        let never_asked = |id: PlatformId| {
            let base_url = self.section(&id).base_url.or_else(|| "https://unused.invalid".parse().ok());
            let section = PlatformSection { base_url, ..PlatformSection::default() };
            let credential = Credential { key: "".into(), login: None };
            Some(setup(new_client(&id, &section, Some(&credential)).ok()?, section, String::new()))
        };
        unused.filter_map(never_asked).collect()
    }

    /// A built-in or declared platform, with `credential`. Its client is made anew when its actor restarts.
    pub(crate) fn platform(
        &self,
        id: &PlatformId,
        credential: Option<&Credential>,
    ) -> Result<PlatformSetup, Error> {
        let mut section = self.section(id);
        if id.as_str() == Mastodon::ID && section.api.is_none() {
            section.base_url = self.mastodon_address()?;
        }
        let base_url = section.base_url.as_ref().map(BaseUrl::to_string).unwrap_or_default();
        let login = credential.and_then(|credential| credential.login.as_deref()).unwrap_or_default();
        let login_scope = format!("{base_url} {login}");
        let key_variable = match id.as_str() {
            Moltbook::ID => Some("MOLTBOOK_API_KEY"),
            Chatr::ID => Some("CHATR_API_KEY"),
            Bluesky::ID => Some("BLUESKY_PASSWORD"),
            Mastodon::ID if section.api.is_none() => Some(mastodon::TOKEN),
            _ => section.api.as_ref().and_then(|api| api.key_env()),
        };
        let key_variable = key_variable.map(String::from);
        let first = setup(new_client(id, &section, credential)?, section.clone(), login_scope);
        let (id, credential) = (id.clone(), credential.cloned());
        let factory: ClientFactory =
            Arc::new(move || new_client(&id, &section, credential.as_ref()).map_err(Failure::internal));
        Ok(PlatformSetup { factory: Some(factory), key_variable, ..first })
    }

    /// The platform's section of `config.toml`, or the defaults.
    pub(crate) fn section(&self, id: &PlatformId) -> PlatformSection {
        self.file.platforms.get(id).cloned().unwrap_or_default()
    }
}

pub(super) fn new_client(
    id: &PlatformId,
    section: &PlatformSection,
    credential: Option<&Credential>,
) -> Result<Arc<dyn Platform>, Error> {
    let wrong = |problem: String| Error::Settings(format!("[platforms.{id}]: {problem}"));
    let address = |set: &Option<BaseUrl>, default: &str| {
        set.clone().map_or_else(|| default.parse(), Ok).map_err(|_| wrong("`base_url` is missing".into()))
    };
    let key = credential.map(|credential| credential.key.clone());
    let login = credential.and_then(|credential| credential.login.clone());
    let has_options =
        section.langs.is_some() || section.hidden_labels.is_some() || section.hide_muted.is_some();
    let platform: Arc<dyn Platform> = match (id.as_str(), &section.api) {
        (name, Some(_)) if BUILT_IN.contains(&name) => {
            return Err(wrong("a built-in platform takes no `api` table".into()));
        }
        (name, _) if name != Bluesky::ID && section.public_url.is_some() => {
            return Err(wrong("only Bluesky has a `public_url`".into()));
        }
        (name, _) if name != Bluesky::ID && has_options => {
            return Err(wrong("only Bluesky has `langs`, `hidden_labels` and `hide_muted`".into()));
        }
        (name, _) if name != Bluesky::ID && section.link_cards.is_some() => {
            return Err(wrong("only Bluesky has `link_cards`".into()));
        }
        (name, api) if section.audience.is_some() && (name != Mastodon::ID || api.is_some()) => {
            return Err(wrong("only the built-in Mastodon has an `audience`".into()));
        }
        (Mastodon::ID, None) => {
            let mut options = MastodonOptions::default();
            options.audience = section.audience.unwrap_or(options.audience);
            let token = key.ok_or_else(|| wrong(format!("{} is not set", mastodon::TOKEN)))?;
            Arc::new(Mastodon::new(address(&section.base_url, "")?, token, options))
        }
        (Moltbook::ID, _) => Arc::new(Moltbook::new(address(&section.base_url, Moltbook::BASE_URL)?, key)),
        (Chatr::ID, _) => {
            let base = address(&section.base_url, Chatr::BASE_URL)?;
            Arc::new(Chatr::new(base, key, section.name.clone(), login))
        }
        (Bluesky::ID, _) => {
            let base = address(&section.base_url, Bluesky::BASE_URL)?;
            let public = address(&section.public_url, Bluesky::PUBLIC_URL)?;
            let options = bluesky_options(section).map_err(|problem| wrong(problem.into()))?;
            Arc::new(Bluesky::new(base, public, login.zip(key)).with_options(options))
        }
        (_, Some(api)) => {
            let base = address(&section.base_url, "")?;
            let declared = Declared::new(id.clone(), base, api.clone(), key, section.name.clone());
            Arc::new(declared.map_err(|error| wrong(error.to_string()))?)
        }
        (_, None) => {
            return Err(wrong(format!(
                "no such platform. The built-in ones are {}, mastodon; another needs an `api` table",
                BUILT_IN.join(", ")
            )));
        }
    };
    Ok(platform)
}

fn bluesky_options(section: &PlatformSection) -> Result<BlueskyOptions, &'static str> {
    let mut options = BlueskyOptions::default();
    options.langs = section.langs.clone().unwrap_or(options.langs);
    options.hidden_labels = section.hidden_labels.clone().unwrap_or(options.hidden_labels);
    options.hide_muted = section.hide_muted.unwrap_or(options.hide_muted);
    options.link_cards = section.link_cards.unwrap_or(options.link_cards);
    // Refuse a bad `langs` at the start, because Bluesky would refuse every post that carried it.
    if options.langs.len() > 3 || !options.langs.iter().all(|tag| is_language_tag(tag)) {
        return Err(r#"`langs` must be up to three language tags, such as "en" or "pt-BR""#);
    }
    Ok(options)
}

fn setup(platform: Arc<dyn Platform>, section: PlatformSection, login_scope: String) -> PlatformSetup {
    let name = section.name.map(|name| Name::new(name.trim().trim_start_matches('@')));
    let PlatformSection { timeout, limits, .. } = section;
    PlatformSetup { platform, timeout, limits, name, login_scope, factory: None, key_variable: None }
}
