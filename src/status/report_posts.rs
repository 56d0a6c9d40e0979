//! The part of a report that says what the period's posts have earned, and which of them earned the most.

use std::cmp::Reverse;

use moltkeeper_actors::Platforms;
use moltkeeper_platforms::{Audience, Ref, Time, Untrusted};
use serde::Serialize;
use url::Url;

use crate::memory::browse::web_url;
use crate::memory::earnings::{Earned, Responses};
use crate::memory::history::PastText;
use crate::render::words;

const BEST_SHOWN: usize = 5;
const TEXT_CHARS: usize = 200;

/// The period's posts that still stand, apart from direct messages and those in chat rooms.
#[derive(Default, Serialize)]
pub(crate) struct Posts {
    /// How many have figures.
    pub(crate) counted: u64,
    pub(crate) uncounted: u64,
    /// The sums of each post's latest figures.
    pub(crate) earned: Responses,
    /// Those that earned the most, if they earned anything.
    pub(crate) best: Vec<Post>,
}

#[derive(Serialize)]
pub(crate) struct Post {
    pub(crate) r#ref: Ref,
    pub(crate) url: Option<Url>,
    /// The start of its title, or of its text if it has no title.
    #[serde(serialize_with = "words::plain")]
    pub(crate) title: Untrusted,
    pub(crate) audience: Audience,
    pub(crate) created_at: Time,
    pub(crate) earned: Earned,
}

impl Posts {
    /// Takes in one of the period's posts.
    pub(super) fn count(&mut self, post: &PastText) {
        let Some((earned, locator)) = post.earnings.earned.zip(post.locator.as_ref()) else {
            self.uncounted += 1;
            return;
        };
        self.counted += 1;
        self.earned.add(&earned.responses);
        if earned.responses.total() > 0 {
            self.best.push(Post {
                r#ref: Ref::new(&post.platform, locator),
                url: None,
                title: post.title.as_ref().unwrap_or(&post.text).shortened(TEXT_CHARS),
                audience: post.audience,
                created_at: post.at,
                earned,
            });
            self.best.sort_by_key(|post| Reverse((post.earned.responses.total(), post.created_at)));
            self.best.truncate(BEST_SHOWN);
        }
    }

    /// Gives each of the best the address of its page.
    pub(super) fn link(&mut self, platforms: &Platforms) {
        for post in &mut self.best {
            post.url = web_url(platforms, &post.r#ref.platform, &post.r#ref.locator);
        }
    }
}
