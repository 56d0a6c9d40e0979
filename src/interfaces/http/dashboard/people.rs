//! Who is blocked or muted, and what a person's page says of them above their texts.

use askama::Template;
use moltkeeper_actors::{Failure, Result};
use moltkeeper_platforms::{Name, PlatformId};
use serde::{Deserialize, Serialize};

use super::frame::{HiddenFields, Page, PageRequest};
use super::texts::PAGE_LENGTH;
use super::words::{Moment, Person, address_about, visible};
use crate::memory::acquaintance::{self, Acquaintance};
use crate::people::WithBlocklist;
use crate::people::blocks::{Block, BlockKind, lasting_spelling};
use crate::render::words::counted;

/// One block or mute.
#[derive(Serialize, Deserialize)]
pub(super) struct BlockRow {
    pub(super) name: String,
    pub(super) kind: String,
    /// `None` if it holds on every platform.
    pub(super) platform: Option<PlatformId>,
    pub(super) accounts: Vec<(PlatformId, Person)>,
    pub(super) reason: Option<String>,
    pub(super) at: Moment,
    /// The label of the button that lifts it, and what the command is given. `None` if it is in the settings.
    pub(super) undo: Option<(String, String)>,
}

impl BlockRow {
    fn of(request: &PageRequest, Block { kind, name, platform, reason, at, mut accounts }: Block) -> Self {
        let button = match kind {
            BlockKind::Muted => Some("Unmute"),
            BlockKind::Blocked => Some("Unblock"),
            BlockKind::Configured => None,
        };
        accounts.extend(platform.clone().filter(|_| accounts.is_empty()).map(|on| (on, name.clone())));
        let accounts = accounts.iter().filter_map(|(on, name)| Some((on.clone(), Person::new(on, name)?)));
        Self {
            name: visible(name.raw()),
            kind: kind.label().into(),
            platform,
            accounts: accounts.collect(),
            reason: reason.as_deref().map(visible),
            at: request.moment(at),
            undo: button.map(|button| (button.into(), lasting_spelling(&name))),
        }
    }
}

#[derive(Template, Serialize, Deserialize)]
#[template(path = "people.html")]
pub(super) struct PeoplePage {
    hidden_fields: HiddenFields,
    blocks: Vec<BlockRow>,
    /// The values of the form's fields.
    name: String,
    reason: String,
    newest: Option<String>,
    older: Option<String>,
}

impl Page for PeoplePage {
    fn place(&self) -> (&str, &str) {
        ("Blocked and muted", "People")
    }

    fn fields(&self) -> Vec<String> {
        vec!["name".into(), "reason".into()]
    }
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Choice {
    offset: usize,
    platform: String,
    name: String,
    id: String,
}

pub(super) async fn page(request: PageRequest) -> Result<PeoplePage> {
    let (Choice { offset, .. }, all) = (request.query()?, request.ctx.blocklist().newest_first());
    let next = offset.saturating_add(PAGE_LENGTH);
    let older = (next < all.len()).then(|| format!("/dashboard/people?offset={next}"));
    let shown = all.into_iter().skip(offset).take(PAGE_LENGTH);
    Ok(PeoplePage {
        newest: (offset > 0).then(|| "/dashboard/people".into()),
        older,
        blocks: shown.map(|block| BlockRow::of(&request, block)).collect(),
        name: request.typed("name").unwrap_or_default(),
        reason: request.typed("reason").unwrap_or_default(),
        hidden_fields: request.hidden_fields,
    })
}

/// The person whom the page's address names, and our past with them.
pub(super) async fn named(request: &PageRequest) -> Result<(PlatformId, Name, Option<Acquaintance>)> {
    let Choice { platform, name, id, .. } = request.query()?;
    let platform: PlatformId = match platform.trim().to_lowercase().parse() {
        Ok(platform) if !name.trim().is_empty() => platform,
        _ => return Err(Failure::bad_input("that address names nobody")),
    };
    let typed = Name::new(name.trim()).with_account(id.parse().ok());
    let (name, known) = acquaintance::look_up(&request.ctx.state, platform.clone(), typed).await?;
    Ok((platform, name, known))
}

#[derive(Serialize, Deserialize)]
pub(super) struct About {
    pub(super) title: String,
    pub(super) summary: String,
    pub(super) blocks: Vec<BlockRow>,
    pub(super) notes: Vec<(String, Moment)>,
    /// The pages that ask before they are blocked or forgotten.
    pub(super) block: Option<String>,
    pub(super) forget: String,
}

impl About {
    pub(super) async fn of(request: &PageRequest) -> Result<Self> {
        let (platform, name, known) = named(request).await?;
        let summary = match known.as_ref().filter(|known| known.exchanges > 0) {
            Some(known) => {
                let last = known.last_exchange_at.map(|at| format!(", last {}", request.moment(at).relative));
                let times = counted(known.exchanges, "time");
                format!("The agent has answered them {times}{}.", last.unwrap_or_default())
            }
            None => "The agent has not answered them.".into(),
        };
        let blocks = request.ctx.blocklist().on(&platform, &name);
        let is_at_most_muted = blocks.iter().all(|block| block.kind == BlockKind::Muted);
        let notes = known.into_iter().flat_map(|known| known.notes);
        let page = |path| address_about(path, &platform, &name, &[]);
        let row = |block| {
            let mut row = BlockRow::of(request, block);
            // A link to their words on this platform would lead to this page.
            row.accounts.retain(|(on, _)| *on != platform);
            row
        };
        Ok(Self {
            title: format!("{} on {platform}", visible(&name.key())),
            summary,
            block: is_at_most_muted.then(|| page("/dashboard/block")),
            forget: page("/dashboard/forget"),
            blocks: blocks.into_iter().map(row).collect(),
            notes: notes.map(|note| (visible(note.text.raw()), request.moment(note.created_at))).collect(),
        })
    }
}
