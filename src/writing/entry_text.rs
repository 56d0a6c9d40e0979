//! An outbox entry in words.

use moltkeeper_actors::chain::part_count;
use moltkeeper_actors::journal::{Entry, Stage};
use moltkeeper_platforms::{
    Action, Audience, Challenge, Direction, Image, Locator, Moltbook, Name, Ref, Untrusted, span,
};

use super::entry::resend_from;
use super::hold_text::because;
use super::schedule;
use crate::render::View;
use crate::render::words::why_unseen;

/// Up to this length, an entry's text is shown on one line.
pub(crate) const EXCERPT_CHARS: usize = 80;
const MAX_CHALLENGE_CHARS: usize = 4_000;

/// What an entry is, with up to `max_chars` of each of its texts.
pub(crate) fn subject(entry: &Entry, max_chars: usize, view: &View) -> String {
    let (platform, kind) = (&entry.platform, entry.action.kind().label());
    let what = match (&entry.action, entry.action.target()) {
        (Action::Post { channel: Some(channel), .. }, _) => {
            format!("{platform} post in {}", Name::new(channel))
        }
        (Action::Follow { name, .. }, _) => format!("{platform} {kind} {}", Name::new(name)),
        (_, Some(target)) => format!("{kind} on {}", view.name_with_platform(&Ref::new(platform, &target))),
        (_, None) => format!("{platform} {kind}"),
    };
    let what = match entry.announced_with {
        Some(first) => format!("{what} (a copy of {first})"),
        None => what,
    };
    // The agent's own text may quote anyone's, so it gets markers too.
    let is_main = |field: &str| matches!(field, "title" | "text" | "url" | "description");
    let texts = entry.action.fields().into_iter().filter(|(field, text)| is_main(field) && !text.is_empty());
    let texts = texts.map(|(_, text)| Untrusted::new(text));
    let shown: Vec<_> = match max_chars {
        0 => Vec::new(),
        1..=EXCERPT_CHARS => texts.take(1).map(|text| text.line(max_chars)).collect(),
        _ => {
            let links = entry.action.links().iter().map(|link| Untrusted::new(&link.url).show(max_chars));
            let links = links.map(|url| format!("linking to {url}"));
            texts
                .map(|text| text.show(max_chars))
                .chain(links)
                .chain(extras(entry, max_chars, view))
                .collect()
        }
    };
    [format!("{}: {what}", entry.id)].into_iter().chain(shown).collect::<Vec<_>>().join(" ")
}

/// What an entry has besides its text.
fn extras(entry: &Entry, max_chars: usize, view: &View) -> Vec<String> {
    let (extras, show) = (entry.action.extras(), |text: &String| Untrusted::new(text).line(max_chars));
    let phrases = [
        extras.content_warning.as_ref().map(|warning| format!("behind the warning {}", show(warning))),
        extras.quote.as_ref().map(|quoted| format!("quoting {}", item_name(entry, quoted, view))),
        extras.audience.map(|audience| format!("({audience})")),
        entry.is_chain().then(|| format!("in {} parts", part_count(&entry.action))),
    ];
    let image = |image: &Image| format!("with a {}×{} image {}", image.width, image.height, show(&image.alt));
    extras.images.iter().map(image).chain(phrases.into_iter().flatten()).collect()
}

/// The sentence on a chain that is only partly published, with a space in front, or nothing.
fn parts_so_far(entry: &Entry, view: &View) -> String {
    let Some(last) = entry.parts.last().filter(|_| entry.is_partly_published()) else { return String::new() };
    let (sent, all) = (entry.parts.len(), part_count(&entry.action));
    let last = item_name(entry, last, view);
    let mut text =
        format!(" The first {sent} of its {all} parts are published, up to {last}; do not write them again.");
    if entry.broke_off() && !entry.acknowledged {
        text += " To finish it, reply to that with the rest.";
    }
    text
}

/// What an entry is and how far it has come.
pub(crate) fn line(entry: &Entry, max_chars: usize, view: &View) -> String {
    format!("{} is {}", subject(entry, max_chars, view), state(entry, view))
}

/// An entry's stage, with what can be done about it. The text is worded to follow "the entry is".
pub(crate) fn state(entry: &Entry, view: &View) -> String {
    stage(entry, view) + &parts_so_far(entry, view)
}

fn stage(entry: &Entry, view: &View) -> String {
    let expiry = view.zone().stamp(entry.expires_at());
    let rewrite = || {
        let advice = "You may write it anew, but its words and any title count as said, so use others.";
        format!("Nobody can see {}. {advice}", place(entry, view))
    };
    match &entry.stage {
        Stage::Held => format!(
            "held for the operator's approval until {expiry}, because {}.{}",
            because(&entry.hold_reasons()),
            schedule::once_approved(entry, view.zone()).map(|when| format!(" {when}")).unwrap_or_default()
        ),
        Stage::Scheduled { .. } => format!("scheduled for {}.", schedule::when(entry, view)),
        Stage::Queued { why, not_before } => {
            let when = not_before
                .filter(|at| *at > view.now())
                .map(|at| format!(" It can go in {} ({}).", span(view.now(), at), view.zone().stamp(at)));
            let (when, lapses) = (when.unwrap_or_default(), schedule::lapses(entry));
            format!("queued: {why}.{when} `outbox action=send` sends what is due; it {lapses} {expiry}.")
        }
        Stage::Sending => "being sent by another call.".into(),
        Stage::Unknown { why, .. } if entry.unlisted_at.is_some() && resend_from(entry).is_none() => {
            format!(
                "of unknown outcome ({why}). We did not find it, but {} may hold it unlisted or reworded, so it is never sent again; do not write it again.",
                entry.platform
            )
        }
        Stage::Unknown { why, absent_at, .. } => {
            let looked = if absent_at.is_some() {
                "It was not there when we looked, but may still land"
            } else {
                "We could not tell yet whether it is there, and will look again"
            };
            let mut text = format!("of unknown outcome ({why}). {looked}; do not write it again.");
            let may_retry = absent_at.is_some() && view.now() < entry.expires_at();
            if may_retry && let Some(from) = resend_from(entry) {
                let (from, id) = (view.zone().stamp(from.max(view.now())), entry.id);
                text += &format!(
                    " If it is still absent at {from}, `outbox action=retry id={id}` sends it again."
                );
            }
            text
        }
        Stage::Challenged { challenge, answered: false } => {
            format!("pending: {}", challenge_notice(entry, challenge, view))
        }
        Stage::Challenged { .. } => format!(
            "waiting for the verdict on your answer, whose reply was lost. Call {} again to find out.",
            verify_tool(entry, view).0
        ),
        Stage::Published { .. } => {
            unseen_notice(entry, view).unwrap_or_else(|| format!("{}.", done(entry, view)))
        }
        Stage::VoteRemoved => {
            "a vote that withdrew an earlier one, which we had no record of. Vote again to restore it.".into()
        }
        Stage::Stranded => format!(
            "stranded: it was stored, but its challenge was in a reply that got lost, which counts as a failed challenge. {}",
            rewrite()
        ),
        Stage::ChallengeFailed { why } => format!("not published: {why}. {}", rewrite()),
        Stage::NotSent { why } => format!("not sent: {why}."),
        Stage::Unsettled if matches!(entry.action, Action::Vote { .. }) => {
            "a vote whose reply was lost. It may have counted and another might undo it, so it is final."
                .into()
        }
        Stage::Unsettled => {
            "of unknown outcome, and given up. It may be on the platform, so its text counts as said.".into()
        }
        Stage::Deleted => "published, and deleted since.".into(),
    }
}

/// What the agent is told of the operator's deletion `entry`.
pub(crate) fn takedown_notice(entry: &Entry, view: &View) -> String {
    let item = entry.action.target().map(|target| item_name(entry, &target, view)).unwrap_or_default();
    let what = if matches!(entry.action, Action::Repost { .. }) { "your repost of " } else { "" };
    let words = entry.veto.as_ref().and_then(|veto| veto.words.as_ref());
    let reason = entry.veto.as_ref().and_then(|veto| veto.reason.as_ref());
    let mut text = format!("Your operator took down {what}{item}");
    text.extend(words.map(|words| format!(" {}", words.line(2 * EXCERPT_CHARS))));
    text += &format!(" {} ago", span(entry.changed_at, view.now()));
    text.extend(reason.map(|reason| format!(" ({reason})")));
    text + ". Do not post it again, in any words."
}

/// The tool with which the caller answers this entry's challenge, and its argument for the code.
fn verify_tool(entry: &Entry, view: &View) -> (&'static str, &'static str) {
    match entry.platform.as_str() == Moltbook::ID && view.has_toolset(Moltbook::ID) {
        true => ("moltbook_verify", "verification_code"),
        false => ("engage_verify", "code"),
    }
}

pub(super) fn challenge_notice(entry: &Entry, challenge: &Challenge, view: &View) -> String {
    let (tool, argument) = verify_tool(entry, view);
    format!(
        "{} stays hidden until you answer this challenge, in one try within {}. Ignoring it risks a suspension: \
         {tool} {argument}={} answer=NUMBER\n{}",
        place(entry, view),
        span(view.now(), challenge.expires_at),
        view.challenge_code(entry.id, &challenge.code),
        challenge.text.show(MAX_CHALLENGE_CHARS)
    )
}

/// What to say in place of "published", if the write cannot be seen.
pub(super) fn unseen_notice(entry: &Entry, view: &View) -> Option<String> {
    let why = why_unseen(entry.unseen()?);
    let which = if entry.is_chain() { "its last part is " } else { "" };
    Some(format!("accepted as {}, but {which}not visible: {why}. Do not write it again.", place(entry, view)))
}

/// How `view` names an `item` on the platform of `entry`.
fn item_name(entry: &Entry, item: &Locator, view: &View) -> String {
    view.name(&Ref::new(&entry.platform, item))
}

fn place(entry: &Entry, view: &View) -> String {
    match &entry.locator {
        Some(item) => item_name(entry, item, view),
        None => format!("the {}", entry.action.kind().label()),
    }
}

/// What a published entry achieved, such as "upvoted p1".
pub(super) fn done(entry: &Entry, view: &View) -> String {
    match &entry.action {
        Action::Vote { direction, .. } if view.is_lean() => format!("{} it", voted(*direction)),
        Action::Vote { id, direction, .. } => format!("{} {id}", voted(*direction)),
        Action::Repost { target, undo: true, .. } => {
            format!("not reposting {}", item_name(entry, target, view))
        }
        Action::Repost { target, .. } => format!("reposted {}", item_name(entry, target, view)),
        Action::Follow { name, .. } if entry.awaits_consent => {
            format!("requested (not accepted yet) to follow {}", Name::new(name))
        }
        Action::Follow { name, follow: true, .. } => format!("following {}", Name::new(name)),
        Action::Follow { name, .. } => format!("not following {}", Name::new(name)),
        Action::Delete { target, .. } => format!("deleted {}", item_name(entry, target, view)),
        Action::Post { .. } | Action::Reply { .. } => {
            let mut text = format!("published {}", place(entry, view));
            text.extend(entry.is_chain().then(|| format!(" as a thread of {} parts", entry.parts.len())));
            text.extend((entry.audience != Audience::Public).then(|| format!(" ({})", entry.audience)));
            if entry.awaits_consent {
                text += " (its quote is pending until the quoted author agrees)";
            }
            text
        }
        Action::Edit { target, .. } => format!("edited {}", item_name(entry, target, view)),
        _ => "updated the profile".into(),
    }
}

pub(super) fn voted(direction: Direction) -> &'static str {
    if direction == Direction::Up { "upvoted" } else { "downvoted" }
}
