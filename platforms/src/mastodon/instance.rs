//! The limits of the server that we are on.

use std::sync::PoisonError;

use chrono::TimeDelta;
use serde::Deserialize;
use serde_with::apply;

use super::api::{ask, fetch};
use super::{Mastodon, text};
use crate::lenient::{Number, or_none};
use crate::{Call, Error, ErrorKind, ImageLimits, Result, Time};

/// The version of Mastodon's API that introduced quotes. An older server silently drops the quote from a
/// post.
const QUOTES_FROM: u64 = 7;
/// Words in a server's version string that identify glitch-soc, or its fork Chuckya.
const GLITCH_BUILDS: [&str; 2] = ["glitch", "chuckya"];
/// Mastodon scales a larger picture down to this anyway.
const MAX_PIXELS: u64 = 3_840 * 2_160;

#[derive(Clone, Copy)]
pub(super) struct Instance {
    read_at: Time,
    pub(super) max_length: usize,
    url_length: usize,
    pub(super) images: ImageLimits,
    pub(super) quotes: bool,
    /// Whether the server has local-only statuses but ignores the `local_only` parameter of a new one, as
    /// older versions of glitch-soc do.
    pub(super) ignores_local_only: bool,
    feeds: FeedAccess,
}

/// Who may read the feeds that are the same for everyone.
#[derive(Clone, Copy, Default, Deserialize)]
#[serde(default)]
struct FeedAccess {
    live_feeds: ByOrigin,
    hashtag_feeds: ByOrigin,
}

#[derive(Clone, Copy, Default, Deserialize)]
#[serde(default)]
struct ByOrigin {
    local: Access,
    remote: Access,
}

#[derive(Clone, Copy, Default, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Access {
    Disabled,
    #[default]
    #[serde(other)]
    Open,
}

#[apply(Option => #[serde(default, deserialize_with = "or_none")])]
#[derive(Deserialize, Default)]
struct Description {
    configuration: Option<Configuration>,
    /// Pleroma's name for the longest status.
    max_toot_chars: Option<Number>,
    version: Option<String>,
    api_versions: Option<Versions>,
}

#[apply(Option => #[serde(default, deserialize_with = "or_none")])]
#[derive(Deserialize, Default)]
struct Configuration {
    statuses: Option<StatusLimits>,
    media_attachments: Option<MediaLimits>,
    timelines_access: Option<FeedAccess>,
}

#[apply(Option => #[serde(default, deserialize_with = "or_none")])]
#[derive(Deserialize, Default)]
struct StatusLimits {
    max_characters: Option<Number>,
    characters_reserved_per_url: Option<Number>,
    max_media_attachments: Option<Number>,
}

#[apply(Option => #[serde(default, deserialize_with = "or_none")])]
#[derive(Deserialize, Default)]
struct MediaLimits {
    image_size_limit: Option<Number>,
    image_matrix_limit: Option<Number>,
    description_limit: Option<Number>,
}

#[apply(Option => #[serde(default, deserialize_with = "or_none")])]
#[derive(Deserialize, Default)]
struct Versions {
    mastodon: Option<Number>,
    /// The version of glitch-soc's own API. This field was added together with the `local_only` parameter.
    glitch: Option<Number>,
}

impl Description {
    fn max_length(&self) -> Option<Number> {
        let stated = self.configuration.as_ref().and_then(|all| all.statuses.as_ref()?.max_characters);
        stated.or(self.max_toot_chars)
    }
}

impl Instance {
    /// The limits in `described`, with Mastodon's defaults for any that it leaves out.
    fn new(described: Description, read_at: Time) -> Self {
        let or = |stated: Option<Number>, usual| {
            stated.map(|it| it.count() as usize).filter(|it| *it > 0).unwrap_or(usual)
        };
        let max_length = or(described.max_length(), 500);
        let Configuration { statuses, media_attachments, timelines_access } =
            described.configuration.unwrap_or_default();
        let (statuses, media) = (statuses.unwrap_or_default(), media_attachments.unwrap_or_default());
        let versions = described.api_versions.unwrap_or_default();
        let version = described.version.unwrap_or_default();
        let is_glitch = GLITCH_BUILDS.iter().any(|build| version.contains(build));
        Self {
            read_at,
            max_length,
            url_length: or(statuses.characters_reserved_per_url, 23),
            images: ImageLimits {
                count: or(statuses.max_media_attachments, 4),
                bytes: or(media.image_size_limit, 8 << 20),
                pixels: MAX_PIXELS.min(or(media.image_matrix_limit, usize::MAX) as u64),
                alt: or(media.description_limit, 1_500),
            },
            quotes: versions.mastodon.is_some_and(|version| version.count() >= QUOTES_FROM),
            ignores_local_only: is_glitch && versions.glitch.is_none(),
            feeds: timelines_access.unwrap_or_default(),
        }
    }

    /// Whether the administrator has turned off `channel`, a timeline or a hashtag.
    pub(super) fn has_turned_off(&self, channel: &str) -> bool {
        let is_off = |feeds: ByOrigin| feeds.local == Access::Disabled && feeds.remote == Access::Disabled;
        match channel.to_ascii_lowercase().as_str() {
            "home" => false,
            "local" => self.feeds.live_feeds.local == Access::Disabled,
            "public" => is_off(self.feeds.live_feeds),
            _ => is_off(self.feeds.hashtag_feeds),
        }
    }

    /// Refuses a status that is too long. `what` is what the refusal calls its text.
    pub(super) fn check_length(&self, what: &str, text: &str, warning: Option<&str>) -> Result<()> {
        let length = text::length(text, warning.unwrap_or_default(), self.url_length);
        if length <= self.max_length {
            return Ok(());
        }
        let with = if warning.is_some() { " with its content warning" } else { "" };
        let max = self.max_length;
        let cause = format!("the {what} is too long: {length} characters{with}, and the limit is {max}");
        Err(Error::rejected(cause))
    }
}

impl Mastodon {
    fn known_instance(&self) -> Option<Instance> {
        *self.instance.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub(super) fn instance(&self) -> Instance {
        self.known_instance().unwrap_or_else(|| Instance::new(Description::default(), Time::default()))
    }

    pub(super) async fn read_instance_if_stale(&self, call: &Call) -> Result<()> {
        let is_fresh = |known: Instance| (call.now() - known.read_at).abs() < TimeDelta::days(1);
        if self.known_instance().is_some_and(is_fresh) { Ok(()) } else { self.read_instance(call).await }
    }

    /// Asks the server for its limits. It falls back from `v2/instance` to `v1/instance`, because older
    /// servers lack the former and snac gives its limits only in the latter.
    pub(super) async fn read_instance(&self, call: &Call) -> Result<()> {
        let described = match ask(self.get(call, &["v2", "instance"])).await?.json::<Description>() {
            Ok(described) if described.max_length().is_some() => described,
            Err(error) if !matches!(error.kind, ErrorKind::NotFound | ErrorKind::Rejected) => {
                return Err(error);
            }
            _ => fetch(self.get(call, &["v1", "instance"])).await?,
        };
        *self.instance.lock().unwrap_or_else(PoisonError::into_inner) =
            Some(Instance::new(described, call.now()));
        Ok(())
    }
}
