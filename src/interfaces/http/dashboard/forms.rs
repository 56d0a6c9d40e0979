//! The pages that ask before something is paused, given up or taken down.

use askama::Template;
use axum::extract::Path;
use axum::http::StatusCode;
use axum::response::Response;
use moltkeeper_actors::Result;
use serde::{Deserialize, Serialize};

use super::frame::{HiddenFields, Operator, Page, PageRequest, Recipe};
use super::texts::TextRow;
use super::words::{sentence, visible};
use crate::guidance::MAX_CHARS;
use crate::interfaces::http::refusal::Refusal;
use crate::writing::inspection::{self, TakedownEffect};
use crate::writing::takedown;

/// A question, with a field for the reason.
#[derive(Template, Serialize, Deserialize)]
#[template(path = "ask.html")]
pub(super) struct AskPage {
    hidden_fields: HiddenFields,
    title: String,
    explanation: String,
    /// Set while the page still has to ask which item to take down. It holds what was typed so far.
    asks_for_item: Option<String>,
    /// The item to take down and the rest of its chain, as far as the history has them.
    rows: Vec<TextRow>,
    /// `None` if it cannot be done.
    form: Option<AskForm>,
}

#[derive(Serialize, Deserialize)]
struct AskForm {
    action: String,
    hidden: Vec<(String, String)>,
    needs_reason: bool,
    reason: String,
    button: String,
}

impl Page for AskPage {
    fn place(&self) -> (&str, &str) {
        (&self.title, "Now")
    }
}

impl AskPage {
    fn new(request: &PageRequest, title: String, explanation: &str) -> Self {
        let (hidden_fields, explanation) = (request.hidden_fields.clone(), explanation.into());
        Self { hidden_fields, title, explanation, asks_for_item: None, rows: Vec::new(), form: None }
    }
}

impl AskForm {
    fn new(request: &PageRequest, action: &str, hidden: &[(&str, &str)], button: &str) -> Self {
        Self {
            action: action.into(),
            hidden: hidden.iter().map(|(name, value)| ((*name).into(), (*value).into())).collect(),
            needs_reason: false,
            reason: request.typed().reason.unwrap_or_default(),
            button: button.into(),
        }
    }
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Choice {
    platform: String,
    item: String,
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
    let form = Some(AskForm { needs_reason: true, ..form });
    Ok(AskPage { form, ..AskPage::new(&request, format!("Mark {id} as defunct"), explanation) })
}

pub(super) async fn takedown(request: PageRequest) -> Result<AskPage> {
    let (ctx, Choice { item: typed, .. }) = (&request.ctx, request.query()?);
    let page = |explanation: &str| AskPage::new(&request, "Take something down".into(), explanation);
    let ask_again = |explanation: &str| AskPage { asks_for_item: Some(visible(&typed)), ..page(explanation) };
    if typed.trim().is_empty() {
        return Ok(ask_again("Paste the address of a post or comment of the agent's, or its ref."));
    }
    let item = match takedown::item_to_take_down(&ctx.platforms, &typed).await {
        Ok(item) => item,
        Err(failure) => return Ok(ask_again(&sentence(&failure.cause, request.zone()))),
    };
    let (effect, texts) = inspection::before_takedown(ctx, &item).await?;
    let mut rows = TextRow::all(&request, &texts).await;
    rows.iter_mut().for_each(|row| row.takedown = None);
    let explanation = match (effect, texts.len()) {
        (TakedownEffect::Unsupported, _) => {
            return Ok(AskPage {
                rows,
                ..page(&format!("There is no way to delete that on {}.", item.platform))
            });
        }
        (TakedownEffect::AlreadyDeleted, _) => return Ok(AskPage { rows, ..page("That has been deleted.") }),
        (_, 0) => format!("moltkeeper has no record of {item}. It is deleted for good if it is the agent's."),
        (_, 1) => "This is deleted for good. The agent is told, and cannot post it again.".into(),
        (_, parts) => format!(
            "All {parts} parts of this thread are deleted for good. The agent is told, and cannot post it again."
        ),
    };
    let hidden = [("item", &*item.to_string()), ("back", "/dashboard/said")];
    Ok(AskPage {
        rows,
        form: Some(AskForm::new(&request, "/dashboard/takedown", &hidden, "Take down")),
        ..page(&explanation)
    })
}
