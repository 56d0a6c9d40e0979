//! Which platforms a front's calls will find, so that it can list its tools without starting an owner.
//!
//! The front's own settings are not enough: a running owner may hold credentials that the front lacks, or an
//! embedder's platforms. In doubt too much is offered, since most clients ask for the list only once.

use std::time::Duration;

use moltkeeper_platforms::Spec;

use super::DAEMON_MARK;
use super::launch::greet;
use super::protocol::{Intent, Welcome};
use crate::settings::Settings;

/// An owner answers from memory, so one that takes longer than this is frozen.
const ANSWER_TIME: Duration = Duration::from_secs(2);

/// The running owner's platforms, and those for which the front with `settings` brings credentials.
pub(super) async fn expected(settings: &Settings) -> Vec<Spec> {
    let own =
        if settings.gets_credentials_later() { settings.possible_specs() } else { settings.own_specs() };
    // Reaching for the socket would make the home.
    if !settings.home.path().exists() {
        return own;
    }
    match tokio::time::timeout(ANSWER_TIME, greet(&settings.home, Intent::Describe, None)).await {
        Ok(Ok(Some((Welcome::Described(owner), ..)))) => {
            let will_be_replaced = owner.automatic && owner.file_digest != settings.file_digest;
            if will_be_replaced { own } else { with_credentials_of(own, owner.platforms) }
        }
        // A daemon that is restarting will come back with its credentials.
        Ok(_) if settings.credentials.is_empty() && settings.home.file(DAEMON_MARK).exists() => {
            settings.possible_specs()
        }
        Ok(_) => own,
        Err(_frozen) => settings.possible_specs(),
    }
}

/// `owners` as they will be once the owner has adopted the credentials of the front's `own` platforms.
fn with_credentials_of(own: Vec<Spec>, mut owners: Vec<Spec>) -> Vec<Spec> {
    for platform in own.into_iter().filter(|platform| platform.missing_setting.is_none()) {
        match owners.iter_mut().find(|known| known.id == platform.id) {
            Some(known) => known.missing_setting = None,
            None => owners.push(platform),
        }
    }
    owners
}
