//! The pages that ask before something is paused, given up or taken down, or someone is blocked or forgotten.

use askama::Template;
use axum::extract::Path;
use axum::http::StatusCode;
use axum::response::Response;
use moltkeeper_actors::Result;
use moltkeeper_platforms::Ref;
use serde::{Deserialize, Serialize};

use super::frame::{HOME, HiddenFields, Operator, Page, PageRequest, Recipe, own_address};
use super::people;
use super::rows::{TextList, TextRow};
use super::words::{address_about, problem, visible};
use crate::interfaces::http::refusal::Refusal;
use crate::people::blocks::lasting_spelling;
use crate::writing::copies::Copies;
use crate::writing::inspection::{self, TakedownEffect};
use crate::writing::takedown;

/// A question, most often with a field for the reason.
#[derive(Template, Serialize, Deserialize)]
#[template(path = "ask.html")]
pub(super) struct AskPage {
    hidden_fields: HiddenFields,
    title: String,
    explanation: String,
    /// The page to return to, whatever the answer.
    back: String,
    /// Set while the page still has to ask which item to take down. It holds what was typed so far.
    asks_for_item: Option<String>,
    /// The item to take down and the rest of its chain, as far as the history has them.
    rows: Vec<TextRow>,
    /// Its copies on other platforms.
    copies: Vec<CopyRow>,
    /// `None` if it cannot be done.
    form: Option<AskForm>,
}

#[derive(Serialize, Deserialize)]
struct CopyRow {
    item: Ref,
    words: Option<String>,
    can_be_deleted: bool,
}

#[derive(Serialize, Deserialize)]
struct AskForm {
    action: String,
    hidden: Vec<(String, String)>,
    /// `None` if no reason is asked for.
    reason_label: Option<String>,
    needs_reason: bool,
    reason: String,
    /// `None` if only the copies can be taken down.
    button: Option<String>,
    /// The fingerprint of the copies that a second button takes down too.
    copies_shown: Option<String>,
}

impl Page for AskPage {
    fn place(&self) -> (&str, &str) {
        (&self.title, "")
    }

    fn fields(&self) -> Vec<String> {
        self.form.iter().map(|_| "reason".into()).collect()
    }
}

impl AskPage {
    fn new(request: &PageRequest, title: String, explanation: &str) -> Self {
        let (hidden_fields, explanation) = (request.hidden_fields.clone(), explanation.into());
        Self {
            hidden_fields,
            title,
            explanation,
            back: HOME.into(),
            asks_for_item: None,
            rows: Vec::new(),
            copies: Vec::new(),
            form: None,
        }
    }
}

impl AskForm {
    fn new(request: &PageRequest, action: &str, hidden: &[(&str, &str)], button: &str) -> Self {
        Self {
            action: action.into(),
            hidden: hidden.iter().map(|(name, value)| ((*name).into(), (*value).into())).collect(),
            reason_label: Some("Reason, if you want the agent to know it".into()),
            needs_reason: false,
            reason: request.typed("reason").unwrap_or_default(),
            button: Some(button.into()),
            copies_shown: None,
        }
    }
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Choice {
    platform: String,
    item: String,
    /// The list that the item is in, and its place there.
    back: Option<String>,
    row: String,
}

pub(super) async fn pause(request: PageRequest) -> Result<AskPage> {
    let Choice { platform, .. } = request.query()?;
    let title = match platform.as_str() {
        "" => "Pause all writing".into(),
        name => format!("Pause writing on {}", request.ctx.platforms.get(name)?.id()),
    };
    let explanation = "New writes are refused until you resume, and the agent is told the reason. It can still \
                           read, and answer a challenge that is open.";
    let form = AskForm::new(&request, "/dashboard/pause", &[("platform", &platform)], "Pause");
    Ok(AskPage { form: Some(form), ..AskPage::new(&request, title, explanation) })
}

/// Shows the page that confirms marking a platform defunct. A platform's other buttons have no page.
pub(super) async fn on_platform(
    operator: Operator,
    Path((_, button)): Path<(String, String)>,
) -> Result<Response, Refusal> {
    if button != "defunct" {
        return Err(Refusal::new(StatusCode::METHOD_NOT_ALLOWED, "this address takes only a form"));
    }
    operator.show(Recipe::new(give_up)).await
}

async fn give_up(mut request: PageRequest) -> Result<AskPage> {
    let (id, _): (String, String) = request.path().await?;
    let id = request.ctx.platforms.get(&id)?.id().clone();
    let explanation =
        "It is then left alone and raises no alarm, until you reset it. The agent cannot undo that.";
    let form = AskForm::new(&request, &format!("/dashboard/platforms/{id}/defunct"), &[], "Give up");
    let form = Some(AskForm { reason_label: Some("Reason".into()), needs_reason: true, ..form });
    Ok(AskPage { form, ..AskPage::new(&request, format!("Mark {id} as defunct"), explanation) })
}

pub(super) async fn block(request: PageRequest) -> Result<AskPage> {
    let explanation = "The agent is no longer shown their words, and cannot answer, mention, like or follow them. \
                       They are not told. You can still read what they have said, and undo this.";
    about_person(request, "Block", explanation, Some("Reason, for your own list")).await
}

pub(super) async fn forget(request: PageRequest) -> Result<AskPage> {
    let explanation = "All that they have said, and the agent's notes on them, are erased from this home and its \
                       automatic backups. This cannot be undone. A block or mute stays, and so do the agent's replies.";
    about_person(request, "Forget", explanation, None).await
}

async fn about_person(
    request: PageRequest,
    button: &str,
    explanation: &str,
    reason: Option<&str>,
) -> Result<AskPage> {
    let (platform, name, _) = people::named(&request).await?;
    let account = lasting_spelling(&name);
    let hidden = [("item", account.as_str()), ("platform", platform.as_str())];
    let form = AskForm::new(&request, &format!("/dashboard/{}", button.to_lowercase()), &hidden, button);
    Ok(AskPage {
        form: Some(AskForm { reason_label: reason.map(str::to_owned), ..form }),
        back: address_about("/dashboard/person", &platform, &name, &[]),
        ..AskPage::new(&request, format!("{button} {} on {platform}", visible(&name.key())), explanation)
    })
}

pub(super) async fn takedown(request: PageRequest) -> Result<AskPage> {
    let (ctx, Choice { item: typed, back, row, .. }) = (&request.ctx, request.query()?);
    let back = back.as_deref().map_or("/dashboard/said", own_address);
    let page = |explanation: &str| AskPage {
        back: back.into(),
        ..AskPage::new(&request, "Take something down".into(), explanation)
    };
    let ask_again = |explanation: &str| AskPage { asks_for_item: Some(visible(&typed)), ..page(explanation) };
    if typed.trim().is_empty() {
        return Ok(ask_again("Paste the address of a post or comment of the agent's, or its ref."));
    }
    let item = match takedown::item_to_take_down(&ctx.platforms, &typed).await {
        Ok(item) => item,
        Err(failure) => return Ok(ask_again(&problem(&failure.cause, request.zone()))),
    };
    let (effect, texts) = inspection::before_takedown(ctx, &item).await?;
    let mut rows = TextList::of(&request, &texts).await.rows;
    rows.iter_mut().for_each(|row| row.takedown = None);
    let can_delete = matches!(effect, TakedownEffect::Deletes);
    let explanation = match (effect, texts.len()) {
        (TakedownEffect::Unsupported, _) => format!("There is no way to delete that on {}.", item.platform),
        (TakedownEffect::AlreadyDeleted, _) => "That has been deleted.".into(),
        (_, 0) => format!("moltkeeper has no record of {item}. It is deleted for good if it is the agent's."),
        (_, 1) => "This is deleted for good. The agent is told, and cannot post it again.".into(),
        (_, parts) => format!(
            "All {parts} parts of this thread are deleted for good. The agent is told, and cannot post it again."
        ),
    };
    let copies = Copies::of(&ctx.platforms, &item).await?;
    let hidden = [("item", &*item.to_string()), ("row", &row)];
    let mut form = AskForm::new(&request, "/dashboard/takedown", &hidden, "Take down");
    (form.button, form.copies_shown) = (form.button.filter(|_| can_delete), copies.fingerprint());
    let copies = copies.standing.into_iter().map(|copy| CopyRow {
        words: copy.words.map(|words| visible(words.raw())),
        item: copy.r#ref,
        can_be_deleted: copy.can_be_deleted,
    });
    Ok(AskPage {
        rows,
        copies: copies.collect(),
        form: (can_delete || form.copies_shown.is_some()).then_some(form),
        ..page(&explanation)
    })
}
