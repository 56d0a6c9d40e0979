//! Whether a front may use this owner. A front whose credentials or addresses differ from the
//! owner's is refused, because its calls would otherwise go out under another account.

use moltkeeper_actors::Caller;
use moltkeeper_platforms::{Mastodon, PlatformId};

use super::SocketServer;
use super::protocol::{Description, Hello, Intent, Introduction, VERSION, Welcome};
use crate::app::OwnerKind;
use crate::settings::{ADDRESSES, Credentials, mastodon};

impl SocketServer {
    /// Decides on a new connection. An admitted front is counted as a client.
    pub(super) async fn admit(&self, hello: Hello) -> Result<Caller, Welcome> {
        let mut held = self.credentials.lock().await;
        let automatic = self.app.kind == OwnerKind::Auto;
        match hello.intent {
            _ if self.stop_if_unlocked() => return Err(self.begin_stopping()),
            Intent::Stop => return Err(self.begin_stopping()),
            Intent::TakeOver if automatic => return Err(self.begin_stopping()),
            Intent::TakeOver => return Err(self.refuse("is already running for good")),
            Intent::Describe => {
                let platforms = self.app.specs(&self.system);
                let file_digest = self.app.settings.file_digest.clone();
                return Err(Welcome::Described(Description { platforms, automatic, file_digest }));
            }
            Intent::Use => {}
        }
        let replaceable = automatic && *self.clients.borrow() == 0;
        let introduction = hello.introduction.filter(|_| hello.version == VERSION);
        let mut front: Introduction = match introduction.map(|raw| serde_json::from_str(raw.get())) {
            Some(Ok(front)) => front,
            _ if replaceable => return Err(self.begin_stopping()),
            _ => return Err(self.refuse(&format!("is of another version ({VERSION})"))),
        };
        front.credentials.retain(|id, _| !self.own_platforms.contains(id));
        if self.own_platforms.iter().any(|id| id.as_str() == Mastodon::ID) {
            front.overrides.remove(mastodon::ADDRESS);
        }
        let edited = front.file_digest != self.app.settings.file_digest;
        match self.conflict(&front, &held) {
            difference if replaceable && (edited || difference.is_some()) => {
                return Err(self.begin_stopping());
            }
            Some(difference) => return Err(self.refuse(&difference)),
            // config.toml has changed, but this command can use the owner's settings. Admit the front without
            // its credentials, so that commands such as `status` work whatever was edited.
            None if edited && front.takes_owners_settings => front.credentials.clear(),
            None if edited && !front.credentials.is_empty() => {
                return Err(self.refuse("was started with a different config.toml"));
            }
            None => {}
        }

        for (id, credential) in front.credentials {
            if held.contains_key(&id) {
                continue;
            }
            let setup = self.app.settings.platform(&id, Some(&credential));
            let setup = setup.map_err(|error| Welcome::Refused(error.to_string()))?;
            self.system.adopt(setup).await;
            tracing::info!(platform = %id, "credentials adopted");
            held.insert(id, credential);
        }
        self.clients.send_modify(|count| *count += 1);
        Ok(front.caller)
    }

    fn conflict(&self, front: &Introduction, held: &Credentials) -> Option<String> {
        let ours = &self.app.settings.overrides;
        for (id, theirs) in &front.credentials {
            if held.get(id).is_some_and(|ours| !ours.is_same(theirs)) {
                return Some(format!("holds different {id} credentials"));
            }
        }
        // If the front brings a platform's key, both sides must have the same address for that platform, or
        // the owner would send the key somewhere that the front did not intend.
        let brings_key = |platform: &str| front.credentials.keys().any(|id| id.as_str() == platform);
        // An owner that was started without a Mastodon token has no Mastodon client to give the front's token
        // to.
        let id = PlatformId::from_static(Mastodon::ID);
        if brings_key(Mastodon::ID) && !held.contains_key(&id) && self.app.settings.section(&id).api.is_none()
        {
            return Some(format!("was started without {}", mastodon::TOKEN));
        }
        let addresses = ADDRESSES.into_iter().chain([(mastodon::ADDRESS, Mastodon::ID)]);
        let addresses = addresses.filter(|(_, platform)| brings_key(platform)).map(|(name, _)| name);
        let mut compared = front.overrides.keys().map(String::as_str).chain(addresses);
        let differing = compared.find(|name| front.overrides.get(*name) != ours.get(*name))?;
        Some(format!("was started with a different {differing}"))
    }

    fn begin_stopping(&self) -> Welcome {
        self.closing.cancel();
        Welcome::Stopping { pid: std::process::id() }
    }

    fn refuse(&self, difference: &str) -> Welcome {
        let remedy = match self.app.kind {
            OwnerKind::Auto => "Close its other clients, run `moltkeeper stop`,",
            _ => "Restart it with the settings that you want,",
        };
        let pid = std::process::id();
        Welcome::Refused(format!(
            "the moltkeeper that owns this home (pid {pid}) {difference}. {remedy} or use another MOLTKEEPER_HOME"
        ))
    }
}
