//! An outbox entry as the operator judges it, and the page on which it is edited or rejected with a reason.

use std::sync::Arc;

use askama::Template;
use axum::extract::{Path, State};
use axum::http::header::CONTENT_TYPE;
use axum::response::{IntoResponse, Response};
use moltkeeper_actors::Result;
use moltkeeper_actors::journal::{Entry, EntryId, Stage};
use moltkeeper_platforms::{Action, Audience, Direction, Image, Name, PlatformId, Ref, Remark};
use serde::{Deserialize, Serialize};
use url::Url;

use super::frame::{HiddenFields, Operator, Page, PageRequest};
use super::rows::Attached;
use super::words::{Moment, Person, Tone, visible};
use crate::interfaces::http::Server;
use crate::interfaces::http::refusal::Refusal;
use crate::render::words::privacy;
use crate::writing::drafts::{Draft, DraftGroup};
use crate::writing::outbox_command::Reworded;
use crate::writing::{inspection, schedule};

#[derive(Template, Serialize, Deserialize)]
#[template(path = "parts/write_row.html")]
pub(super) struct WriteRow {
    pub(super) id: EntryId,
    pub(super) platform: PlatformId,
    pub(super) action: String,
    /// Whom it answers, follows or votes on.
    pub(super) person: Option<Person>,
    pub(super) stage: String,
    pub(super) tone: Tone,
    pub(super) why: Option<String>,
    pub(super) at: Moment,
    pub(super) session: Option<u64>,
    /// When it expires, if it is still unsent.
    pub(super) expires: Option<Moment>,
    /// Whether it is held for being late at that time, and so does not expire yet.
    pub(super) is_held_when_late: bool,
    /// For an unsent post with a time, the sentence on when it goes out.
    pub(super) schedule: Option<String>,
    pub(super) target_url: Option<Url>,
    /// The words that it answers, votes on or deletes.
    pub(super) quoted: Option<String>,
    pub(super) lacks_quote: bool,
    pub(super) title: Option<String>,
    /// The text of each part if the write is a chain of posts, and otherwise its one text.
    pub(super) texts: Vec<String>,
    /// Labels for its audience, unless that is public, for a chain's progress and for its language.
    pub(super) marks: Vec<(String, Tone)>,
    pub(super) content_warning: Option<String>,
    /// The address and the alt text of each picture, while they are kept.
    pub(super) images: Vec<(String, String)>,
    pub(super) quote: Option<Attached>,
    /// The addresses that its text does not show in full. They are shown, and not linked.
    pub(super) carried_urls: Vec<String>,
    /// Whether more would be sent than the page shows.
    pub(super) hides_something: bool,
    pub(super) needs_approval: bool,
    /// The fingerprint of the write as shown. The forms send it back, so that a decision applies only to this
    /// wording.
    pub(super) shown: String,
    pub(super) is_unknown: bool,
    pub(super) can_acknowledge: bool,
    pub(super) corrects: Option<String>,
    /// The further copies in its announcement. `needs_approval` and `shown` then speak for all.
    pub(super) copies: Vec<WriteRow>,
    pub(super) covers: Option<String>,
}

impl WriteRow {
    pub(super) async fn all(request: &PageRequest, groups: &[DraftGroup]) -> Result<Vec<Self>> {
        let mut rows = Vec::new();
        for group in groups {
            rows.push(Self::with_copies(request, group).await?);
        }
        Ok(rows)
    }

    async fn with_copies(request: &PageRequest, group: &DraftGroup) -> Result<Self> {
        let mut row = Self::of(request, &group.first).await?;
        for copy in &group.copies {
            row.copies.push(Self::of(request, copy).await?);
        }
        row.needs_approval = group.needs_approval();
        row.shown = group.fingerprint();
        row.covers = group.what_it_covers();
        Ok(row)
    }

    async fn of(request: &PageRequest, draft: &Draft) -> Result<Self> {
        let Draft { entry, needs_approval, target, quoted, final_texts, audience, .. } = draft;
        let holdup = draft.holdup(&request.ctx.platforms).await?;
        let Entry { platform, action, stage, .. } = entry;
        let (tone, why) = match stage {
            _ if holdup.is_some() => {
                (Tone::Warn, holdup.map(|it| it.outlook(entry, request.now(), request.zone())))
            }
            Stage::Held => (Tone::Warn, draft.why_held()),
            Stage::Scheduled { .. } | Stage::Queued { .. } if *needs_approval => {
                (Tone::Warn, draft.why_held())
            }
            Stage::Challenged { .. } => (Tone::Warn, None),
            Stage::Queued { why, not_before: Some(at) } if *at > request.now() => {
                let next_try = request.moment(*at).relative;
                (Tone::Idle, Some(format!("{} Next try {next_try}", request.sentence(why))))
            }
            Stage::NotSent { why } if entry.expired || entry.refused_after_approval => {
                (Tone::Warn, Some(why.clone()))
            }
            Stage::Queued { why, .. } | Stage::NotSent { why } => (Tone::Idle, Some(why.clone())),
            Stage::Unknown { why, .. } => {
                (Tone::Warn, Some(format!("It may or may not be on {platform}: {why}")))
            }
            Stage::Unsettled => (Tone::Bad, Some(format!("It may or may not be on {platform}"))),
            Stage::ChallengeFailed { why } => (Tone::Bad, Some(why.clone())),
            Stage::Stranded => (Tone::Bad, Some("Its challenge was in an answer that got lost".into())),
            Stage::Published { .. } => (Tone::Good, None),
            Stage::Scheduled { .. } | Stage::Sending | Stage::VoteRemoved | Stage::Deleted => {
                (Tone::Idle, None)
            }
        };
        let addressee = match action {
            Action::Follow { name, .. } => Some(Name::new(name)),
            _ => target.as_ref().filter(|target| !target.ours).map(|target| target.author.clone()),
        };
        let person = addressee.and_then(|name| Person::new(platform, &name));
        let extras = action.extras();
        let target_words = target.as_ref().map(|target| visible(target.words().raw()));
        let is_altered = |text: &str| visible(text) != text || request.ctx.vault.holds_credential(text);
        let marks = [
            audience.filter(|audience| *audience != Audience::Public).map(|audience| {
                privacy(audience).map_or((audience.to_string(), Tone::Idle), |mark| (mark, Tone::Warn))
            }),
            entry.is_chain().then(|| {
                (format!("{} of {} parts published", entry.parts.len(), final_texts.len()), Tone::Idle)
            }),
            extras.language.clone().map(|language| (language, Tone::Idle)),
        ];
        let image = |image: &Image| {
            (format!("/dashboard/outbox/{}/images/{}", entry.id, image.digest), visible(&image.alt))
        };
        Ok(Self {
            id: entry.id,
            platform: platform.clone(),
            action: visible(&describe(entry, person.is_some())),
            person,
            stage: if *needs_approval { Stage::Held.label() } else { stage.label() }.into(),
            tone,
            why: why.map(|why| request.sentence(&why)),
            at: request.moment(entry.changed_at),
            session: entry.session,
            expires: stage.is_unsent().then(|| request.moment(entry.expires_at())),
            is_held_when_late: *stage != Stage::Held && entry.late_at().is_some(),
            schedule: schedule::of_draft(draft, request.zone()).map(|when| request.sentence(&when)),
            target_url: draft.target_url(&request.ctx.platforms),
            quoted: target_words.filter(|words| !words.is_empty()),
            lacks_quote: *needs_approval && target.is_none() && action.target().is_some(),
            title: action.title().map(visible),
            texts: final_texts.iter().filter(|text| !text.is_empty()).map(|text| visible(text)).collect(),
            marks: marks.into_iter().flatten().collect(),
            content_warning: draft.content_warning().map(visible),
            images: extras.images.iter().filter(|_| stage.is_open()).map(image).collect(),
            quote: extras.quote.as_ref().map(|item| {
                let ours = quoted.as_ref().is_some_and(|quoted| quoted.ours);
                let author = quoted.as_ref().map(|quoted| &quoted.author);
                let words = quoted.as_ref().map(Remark::words).unwrap_or_default();
                Attached::quote(request, &Ref::new(platform, item), ours, author, words.raw())
            }),
            carried_urls: draft.unshown_links().into_iter().map(visible).collect(),
            hides_something: action.fields().iter().any(|(_, text)| is_altered(text)),
            needs_approval: *needs_approval,
            shown: entry.fingerprint(),
            is_unknown: matches!(stage, Stage::Unknown { .. }),
            can_acknowledge: entry.needs_acknowledging(),
            corrects: draft.what_it_corrects(),
            copies: Vec::new(),
            covers: None,
        })
    }
}

/// What `entry` does, in words that the person's name can follow if it `has_person`.
fn describe(entry: &Entry, has_person: bool) -> String {
    let with = |what: &str, word: &str| if has_person { format!("{what} {word}") } else { what.into() };
    match &entry.action {
        Action::Post { channel: Some(channel), .. } => format!("post in {channel}"),
        Action::Reply { .. } => with("reply", "to"),
        Action::Vote { direction: Direction::Up, .. } => with("upvote", "for"),
        Action::Vote { .. } => with("downvote", "for"),
        _ if entry.is_takedown() => "your take-down".into(),
        Action::Repost { undo: false, .. } => with("repost", "from"),
        Action::Repost { .. } => with("remove a repost", "from"),
        Action::LabelAsBot => "label the profile as a bot's".into(),
        action => action.kind().label().into(),
    }
}

#[derive(Template, Serialize, Deserialize)]
#[template(path = "draft.html")]
pub(super) struct DraftPage {
    hidden_fields: HiddenFields,
    write: WriteRow,
    /// The values of the form's fields. `None` where the write has no such field.
    title: Option<String>,
    text: Option<String>,
    /// Another time for a post.
    at: Option<String>,
    reason: String,
    /// A chain is cut into parts anew, so new words for it are approved only from their preview.
    is_chain: bool,
    /// Whether new words can be approved only from their preview. That holds for a chain, and for an announcement,
    /// which each platform shows in its own way.
    needs_preview: bool,
    preview: Option<Reworded>,
}

impl Page for DraftPage {
    fn place(&self) -> (&str, &str) {
        ("A waiting write", "Now")
    }

    fn fields(&self) -> Vec<String> {
        self.write.expires.iter().flat_map(|_| ["title", "text", "at", "reason"].map(String::from)).collect()
    }
}

pub(super) async fn page(mut request: PageRequest) -> Result<DraftPage> {
    let id = request.path().await?;
    let group = inspection::draft(&request.ctx, id).await?;
    let (draft, is_chain) = (&group.first, group.drafts().any(|draft| draft.entry.is_chain()));
    let title = group.drafts().find_map(|draft| draft.entry.action.title()).map(visible);
    let text = draft.entry.action.text_with_links();
    let mut preview = request.last_outcome.as_mut().and_then(|outcome| outcome.preview.take());
    if let Some(Reworded { warnings, copies, .. }) = &mut preview {
        for warning in warnings.iter_mut().chain(copies.iter_mut().flat_map(|copy| &mut copy.warnings)) {
            *warning = request.sentence(warning);
        }
    }
    Ok(DraftPage {
        write: WriteRow::with_copies(&request, &group).await?,
        is_chain,
        needs_preview: is_chain || !group.copies.is_empty(),
        preview,
        title: title.map(|title| request.typed("title").unwrap_or(title)),
        text: text.map(|text| request.typed("text").unwrap_or(visible(&text))),
        at: matches!(draft.entry.action, Action::Post { .. })
            .then(|| request.typed("at").unwrap_or_default()),
        reason: request.typed("reason").unwrap_or_default(),
        hidden_fields: request.hidden_fields,
    })
}

/// A picture of a waiting write, as it will be sent.
pub(super) async fn image(
    _: Operator,
    State(server): State<Arc<Server>>,
    Path((id, digest)): Path<(EntryId, String)>,
) -> Result<Response, Refusal> {
    let found = server.operate(move |ctx| async move { inspection::image(&ctx, id, &digest).await });
    let (media_type, bytes) = found.await?;
    Ok(([(CONTENT_TYPE, media_type)], bytes).into_response())
}
