//! Sending writes, and the answer to a challenge. Moltbook refuses a body with an unknown field.

use std::time::Duration;

use serde::{Deserialize, Serialize};
use serde_json::json;
use serde_with::{apply, skip_serializing_none};

use super::wire::visibility;
use super::{Moltbook, agent_name, errors, fetch, submolt_name};
use crate::lenient::{Stamp, Text, or_none};
use crate::writes::existed;
use crate::{
    Action, Call, Challenge, Direction, Error, ErrorKind, ItemId, Locator, Method, Name, Receipt, Response,
    Result, Time, Untrusted, Verdict, Visibility, later,
};

/// The documented lifetime of a challenge, which is assumed if the challenge gives no deadline.
const CHALLENGE_LIFETIME: Duration = Duration::from_secs(5 * 60);

#[skip_serializing_none]
#[derive(Serialize)]
struct NewPost<'a> {
    submolt_name: String,
    title: &'a str,
    content: Option<&'a str>,
    url: Option<&'a str>,
}

#[skip_serializing_none]
#[derive(Serialize)]
struct NewComment<'a> {
    content: &'a str,
    parent_id: Option<&'a ItemId>,
}

#[derive(Deserialize)]
struct CreatedPost {
    post: Created,
}

#[derive(Deserialize)]
struct CreatedComment {
    comment: Created,
}

#[apply(Option => #[serde(default, deserialize_with = "or_none")])]
#[derive(Deserialize)]
struct Created {
    id: ItemId,
    parent_id: Option<ItemId>,
    verification_status: Option<String>,
    #[serde(rename = "verificationStatus")]
    verification_status_camel: Option<String>,
}

/// What else the answer to a new post or comment can hold.
#[apply(Option => #[serde(default, deserialize_with = "or_none")])]
#[derive(Deserialize, Default)]
struct Extras {
    already_existed: Option<bool>,
    verification_required: Option<bool>,
    verification: Option<Verification>,
    post: Option<Holder>,
    comment: Option<Holder>,
}

#[derive(Deserialize)]
struct Holder {
    verification: Verification,
}

/// A challenge. `code` and `challenge` are older names for `verification_code` and `challenge_text`.
#[apply(Option => #[serde(default, deserialize_with = "or_none")])]
#[derive(Deserialize)]
struct Verification {
    verification_code: Option<Text>,
    code: Option<Text>,
    challenge_text: Option<Text>,
    challenge: Option<Text>,
    instructions: Option<Text>,
    expires_at: Option<Stamp>,
}

impl Verification {
    fn into_challenge(self, now: Time) -> Option<Challenge> {
        let code = self.verification_code.or(self.code)?.name();
        let parts = [self.challenge_text.or(self.challenge), self.instructions];
        let text = parts.into_iter().flatten().map(|part| part.0).collect::<Vec<_>>().join("\n");
        let expires_at = self.expires_at.map_or_else(|| later(now, CHALLENGE_LIFETIME), |stamp| stamp.0);
        (!code.is_unknown()).then(|| Challenge::new(code, Untrusted::new(text), expires_at))
    }
}

#[apply(Option => #[serde(default, deserialize_with = "or_none")])]
#[derive(Deserialize)]
struct Done {
    #[serde(rename = "success")]
    _success: bool,
    action: Option<String>,
}

impl Done {
    fn into_receipt(self) -> Receipt {
        let action = self.action.as_deref();
        Receipt {
            existed: matches!(action, Some("already_following" | "not_following")),
            vote_removed: action == Some("removed"),
            ..Receipt::default()
        }
    }
}

/// The receipt for `created`, which is a comment if there is a `thread`.
fn receipt(created: Created, thread: Option<ItemId>, response: &Response, now: Time) -> Receipt {
    let extras: Extras = response.peek().unwrap_or_default();
    let nested = [extras.comment, extras.post].into_iter().flatten().map(|holder| holder.verification);
    let offered: Vec<Verification> = nested.chain(extras.verification).collect();
    let challenged = !offered.is_empty() || extras.verification_required == Some(true);
    let existed = extras.already_existed == Some(true);
    let visibility = match visibility(created.verification_status.or(created.verification_status_camel)) {
        Visibility::Published if challenged => Visibility::Pending,
        // New content that came without a challenge is published, whatever its state is called.
        Visibility::Pending if !challenged && !existed => Visibility::Published,
        stated => stated,
    };
    Receipt {
        visibility,
        challenge: offered.into_iter().find_map(|verification| verification.into_challenge(now)),
        existed,
        ..Receipt::published(Locator { id: created.id, thread })
    }
}

impl Moltbook {
    pub(super) async fn send(&self, call: &Call, action: &Action) -> Result<Receipt> {
        match action {
            Action::Post { text, title, channel, url, .. } => {
                let post = NewPost {
                    submolt_name: submolt_name(channel.as_deref().unwrap_or_default()),
                    title: title.as_deref().unwrap_or_default(),
                    content: Some(text.as_str()).filter(|text| !text.is_empty()),
                    url: url.as_deref(),
                };
                let response = self.private(call, Method::POST, &["posts"])?.json(&post).send().await?;
                let CreatedPost { post } = errors::decode_created(&response, call.now())?;
                Ok(receipt(post, None, &response, call.now()))
            }
            Action::Reply { to, text, .. } => {
                let comment = NewComment { content: text, parent_id: to.thread.is_some().then_some(&to.id) };
                let request = self.private(call, Method::POST, &["posts", to.root().as_str(), "comments"])?;
                let response = request.json(&comment).send().await?;
                let CreatedComment { comment: stored } = errors::decode_created(&response, call.now())?;
                let (id, in_place) = (stored.id.clone(), stored.parent_id.as_ref() == comment.parent_id);
                let receipt = receipt(stored, Some(to.root().clone()), &response, call.now());
                if receipt.existed && !in_place {
                    let cause = format!(
                        "nothing was created: it was taken for your comment {id}, elsewhere in the thread"
                    );
                    return Err(Error::rejected(cause));
                }
                Ok(receipt)
            }
            Action::Vote { id, on_comment, direction } => {
                let verb = if *direction == Direction::Up { "upvote" } else { "downvote" };
                self.switch(call, Method::POST, &[collection(*on_comment), id.as_str(), verb]).await
            }
            Action::Follow { name, follow } => {
                let method = if *follow { Method::POST } else { Method::DELETE };
                self.switch(call, method, &["agents", agent_name(name), "follow"]).await
            }
            Action::Delete { target } => {
                let path = [collection(target.thread.is_some()), target.id.as_str()];
                // The answer to a deletion is not documented, and may be empty.
                fetch::<Option<Done>>(call, self.private(call, Method::DELETE, &path)?).await?;
                Ok(Receipt::default())
            }
            Action::Describe { text } => {
                let request = self.private(call, Method::PATCH, &["agents", "me"])?;
                fetch(call, request.json(&json!({ "description": text }))).await.map(Done::into_receipt)
            }
            Action::Edit { .. } => Err(Error::unsupported("edits")),
            Action::Repost { .. } => Err(Error::unsupported("reposts")),
            Action::LabelAsBot => Err(Error::unsupported("a bot label")),
        }
    }

    /// Sends a vote or a follow, where a conflict means that it is already in place.
    async fn switch(&self, call: &Call, method: Method, path: &[&str]) -> Result<Receipt> {
        let response = self.private(call, method, path)?.send().await?;
        if response.status() == 409 {
            return Ok(existed());
        }
        errors::decode(&response, call.now()).map(Done::into_receipt)
    }

    pub(super) async fn verify(&self, call: &Call, code: &Name, answer: f64) -> Result<Verdict> {
        if !answer.is_finite() {
            return Err(Error::rejected("the answer must be a finite number"));
        }
        let answer = format!("{answer:.2}").replace("-0.00", "0.00");
        let body = json!({ "verification_code": code.raw(), "answer": answer });
        let response = self.private(call, Method::POST, &["verify"])?.json(&body).send().await?;
        let Err(error) = errors::decode::<Done>(&response, call.now()) else { return Ok(Verdict::Correct) };
        match (error.kind, response.status()) {
            (ErrorKind::NotFound, _) => Ok(Verdict::Expired),
            (ErrorKind::Rejected, 409) => Ok(Verdict::AlreadyAnswered),
            (ErrorKind::Rejected, _) if errors::says(&error, &["incorrect", "wrong"]) => Ok(Verdict::Wrong),
            (ErrorKind::Rejected, _) if errors::says(&error, &["expired"]) => Ok(Verdict::Expired),
            (ErrorKind::Rejected, 200..300) => Ok(Verdict::Wrong),
            _ => Err(error),
        }
    }
}

fn collection(is_comment: bool) -> &'static str {
    if is_comment { "comments" } else { "posts" }
}
