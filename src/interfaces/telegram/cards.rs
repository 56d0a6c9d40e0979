//! Words what the chat is told. A card is one thing told, which may take several messages.

use moltkeeper_actors::records::account::Problem;
use moltkeeper_actors::{Ctx, Failure, Result};
use moltkeeper_platforms::{Action, Audience, Direction, MARKER_START, Ref, Remark, Untrusted};

use super::text::{Style, Text};
use crate::app::WithApp;
use crate::memory::browse;
use crate::render::words::privacy;
use crate::sessions::tell_command::what_was_done;
use crate::telegram::bot::{Button, Outgoing, Picture};
use crate::telegram::news::{self, News};
use crate::telegram::records::{Subject, Version};
use crate::writing::drafts::{Draft, DraftGroup};
use crate::writing::outbox_command::Reworded;
use crate::writing::{inspection, schedule};

// What a tap on each button sends back. The record of the button's message says what that applies to.
pub(super) const APPROVE: &str = "approve";
pub(super) const REJECT: &str = "reject";
pub(super) const TAKE_DOWN_COPIES: &str = "take_down_copies";

pub(super) const HELP: &str = "\
Send a message to give the agent a task. Reply to a question to answer it. Reply to a draft to give it new words, \
or a reason for rejecting it.

/status says how things stand.
/pause stops all writing. Add a reason, or only a platform's name to stop that one.
/resume lets it go on.
/takedown deletes something that the agent published. Add its ref or address, and a reason if you like.";
pub(super) const FORWARDED: &str =
    "Nothing was done, as those are someone else's words. To give the agent a task, write it yourself.";
pub(super) const NOT_TEXT: &str = "Nothing was done, as only text is read here.";
pub(super) const EDITED: &str = "An edit changes nothing. Send it as a new message if you mean it.";
pub(super) const LATE: &str =
    "Nothing was done, as this reached moltkeeper over an hour late. Send it again if you still mean it.";
pub(super) const TAKES_NO_REPLY: &str = "Nothing was done, as that is no waiting draft or open question. \
                                         To give the agent a task, send it without replying.";
pub(super) const STALE_TAP: &str =
    "Nothing was done: that draft has been decided, changed or sent again since.";
pub(super) const INTERRUPTED: &str = "moltkeeper stopped during your last message or tap, which may not have been carried out. /status says how things stand.";
pub(super) const REFUSED: &str =
    "Telegram refused a message. `moltkeeper status` and `moltkeeper outbox` show what waits for you.";
pub(super) const WITHHELD: &str =
    "(left out, as this message would repeat private words; the dashboard has it)";
const NOT_WHOLE: &str =
    "\n\nIt cannot be shown in full here. To approve it, use `moltkeeper outbox` or the dashboard.";
const EXCERPT_CHARS: usize = 100;

pub(super) struct Card {
    pub(super) text: Text,
    pub(super) pictures: Vec<Picture>,
    /// What it is about, if a tap or a reply may follow or it must not be sent again.
    pub(super) subject: Option<Subject>,
    /// Whether it shows all that an approval would publish.
    pub(super) is_whole: bool,
    /// The message that it answers.
    pub(super) reply_to: Option<u64>,
}

impl Card {
    fn new(text: Text) -> Self {
        Self { text, pictures: Vec::new(), subject: None, is_whole: true, reply_to: None }
    }

    /// A card with words of ours, as [`Text::prose`] takes them.
    pub(super) fn saying(words: &str) -> Self {
        Self::new(Text::prose(words))
    }

    /// Its text as messages. Only the last makes a sound and has the buttons, so all has arrived before a tap.
    pub(super) fn messages(&self) -> Vec<Outgoing> {
        let mut text = self.text.clone();
        let labels = match self.subject {
            Some(Subject::Draft { .. }) => {
                text.add_prose(if self.is_whole { "" } else { NOT_WHOLE });
                Some(("Approve", "Reject"))
            }
            Some(Subject::Reply { .. }) => Some(("Publish these words", "Reject with this reason")),
            _ => None,
        };
        let button = |text, data: &str| Button { text, callback_data: data.into() };
        let mut messages = text.messages();
        messages.iter_mut().for_each(|message| message.is_silent = true);
        if let Some(last) = messages.last_mut() {
            (last.is_silent, last.reply_to) = (false, self.reply_to);
            if matches!(self.subject, Some(Subject::Copies { .. })) && self.is_whole {
                last.buttons.push(button("Take it down everywhere", TAKE_DOWN_COPIES));
            }
            if let Some((approve, reject)) = labels {
                last.buttons.extend(self.is_whole.then(|| button(approve, APPROVE)));
                last.buttons.push(button(reject, REJECT));
            }
        }
        messages
    }
}

pub(super) async fn of_news(ctx: &Ctx, news: News) -> Card {
    let (subject, mut text) = (Some(news.subject()), Text::default());
    match news {
        News::Finding(Problem { platform, problem, remedy, .. }) => {
            text.add(Style::Heading, "Needs a person")
                .add_prose(&format!("\n{platform}: {problem}\n{remedy}."));
        }
        News::Question(question) => {
            text.add(Style::Heading, format!("The agent asks (question {})", question.number));
            text.add(Style::QuoteBlock, question.text.cleaned()).line("Reply to this message to answer.");
        }
        News::Outcome(task) => {
            text.add(Style::Heading, format!("Task {} is done", task.number))
                .add(Style::QuoteBlock, task.text);
            if let Some(outcome) = task.outcome {
                text.line(&what_was_done(&outcome, ctx.app().settings.zone()));
                if let Some(summary) = outcome.summary {
                    text.line("The agent says:").add(Style::QuoteBlock, summary.cleaned());
                }
            }
        }
        News::Draft(group) => return Card { subject, ..of_drafts(ctx, &group).await },
    }
    Card { subject, ..Card::new(text) }
}

async fn of_drafts(ctx: &Ctx, group: &DraftGroup) -> Card {
    let mut card = Card::new(Text::default());
    if let Some(covers) = group.what_it_covers() {
        card.text.add(Style::Heading, covers);
    }
    for draft in group.drafts() {
        card.text.add(Style::Plain, if group.copies.is_empty() { "" } else { "\n\n" });
        add_draft(ctx, &mut card, draft).await;
    }
    card
}

async fn add_draft(ctx: &Ctx, card: &mut Card, draft: &Draft) {
    let (entry, is_private) = (&draft.entry, news::may_be_private(draft));
    let hides_quote = entry.action.extras().quote.is_some() && draft.quoted.is_none();
    card.is_whole &= !is_private && !hides_quote;
    let text = &mut card.text;
    let what = match &entry.action {
        Action::Vote { direction: Direction::Up, .. } => "upvote",
        Action::Vote { .. } => "downvote",
        Action::LabelAsBot => "bot label",
        action => action.kind().label(),
    };
    text.add(Style::Heading, format!("Draft {}: {what} on {}", entry.id, entry.platform));
    let when = schedule::of_draft(draft, ctx.app().settings.zone());
    for sentence in [draft.why_held(), draft.what_it_corrects(), when].into_iter().flatten() {
        text.line(&sentence);
    }
    if let Some(audience) = draft.audience.filter(|audience| *audience != Audience::Public) {
        text.line(&format!("Audience: {}", privacy(audience).unwrap_or_else(|| audience.to_string())));
    }
    if let Some(target) = &draft.target {
        add_target(text, target, is_private);
    } else if entry.action.target().is_some() {
        text.line("What it is aimed at could not be looked up.");
    }
    if let Some(page) = draft.target_url(&ctx.platforms) {
        text.line(page.as_str());
    }
    text.line("");
    if is_private {
        text.line("It is or may be private, so no words are sent to Telegram.");
    } else {
        add_contents(text, draft);
        let earlier_pictures = card.pictures.len();
        for (number, image) in (1..).zip(&entry.action.extras().images) {
            let caption = format!("Draft {}, picture {number}", entry.id);
            match inspection::image(ctx, entry.id, &image.digest).await {
                // The copies in an announcement often have the very same file.
                Ok((_, bytes))
                    if card.pictures[..earlier_pictures].iter().any(|shown| shown.bytes == bytes) => {}
                Ok((media_type, bytes)) => card.pictures.push(Picture { caption, media_type, bytes }),
                Err(_) => card.is_whole = false,
            }
        }
    }
    card.text.line(&format!("It waits until {}.", ctx.app().settings.zone().minute(entry.expires_at())));
}

fn add_target(text: &mut Text, target: &Remark, is_private: bool) {
    match target.ours {
        true => text.line("Aimed at the agent's own words"),
        false => text.line("To ").add(Style::Code, Untrusted::new(target.author.raw()).cleaned()),
    };
    let words = target.content_warning.iter().chain(&target.title).chain([&target.text]);
    let words = words.filter(|words| !is_private && !words.is_blank()).map(Untrusted::cleaned);
    text.add(Style::QuoteBlock, Vec::from_iter(words).join("\n"));
}

/// Adds all that the draft would publish but its pictures.
fn add_contents(text: &mut Text, draft: &Draft) {
    let Draft { entry, quoted, final_texts, .. } = draft;
    let (action, extras) = (&entry.action, entry.action.extras());
    let mut field = |label: &str, style, words: &str| {
        if !words.is_empty() {
            text.line(label).add(style, words);
        }
    };
    field("Content warning: ", Style::Quote, draft.content_warning().unwrap_or_default());
    field("Title:", Style::QuoteBlock, action.title().unwrap_or_default());
    match final_texts.as_slice() {
        [] => field("Text:", Style::QuoteBlock, action.text().unwrap_or_default()),
        [only] => field("Text:", Style::QuoteBlock, only),
        parts => (1..).zip(parts).for_each(|(number, part)| {
            field(&format!("Part {number} of {}:", parts.len()), Style::QuoteBlock, part);
        }),
    }
    for (name, words) in action.fields() {
        match name {
            "channel" => field("In: ", Style::Quote, words),
            "name" => field("Account: ", Style::Quote, words),
            _ => {}
        }
    }
    for link in draft.unshown_links() {
        field("Links to: ", Style::Quote, link);
    }
    if let Some(item) = &extras.quote {
        field("Quotes: ", Style::Code, &Ref::new(&entry.platform, item).to_string());
    }
    if let Some(quoted) = quoted.as_ref().filter(|quoted| !quoted.audience.is_private()) {
        field("By ", Style::Code, &Untrusted::new(quoted.author.raw()).cleaned());
        field("Which says:", Style::QuoteBlock, &quoted.text.cleaned());
    }
    for (number, image) in (1..).zip(&extras.images) {
        field(&format!("Alt text of picture {number}: "), Style::Quote, &image.alt);
    }
    field("Language: ", Style::Code, extras.language.as_deref().unwrap_or_default());
}

/// Asks what the operator's reply to a draft is for. It repeats the words, because the reply can still be edited.
/// `reworded` is the draft as it would be published in those words, if it has a text that may be replaced.
pub(super) fn choice(version: Version, words: String, reworded: Option<Result<Reworded>>) -> Card {
    let (id, mut text) = (version.entry, Text::default());
    let can_publish = matches!(reworded, Some(Ok(_)));
    text.add_prose(&if can_publish {
        format!("Publish this as the text of draft {id}, or reject the draft with this as the reason?")
    } else {
        format!("Reject draft {id} with this as the reason?")
    });
    text.add(Style::Block, words.as_str());
    match &reworded {
        Some(Ok(reworded)) => {
            let has_copies = !reworded.copies.is_empty();
            reworded.all().for_each(|one| add_reworded(&mut text, one, &words, has_copies));
        }
        Some(Err(failure)) => _ = text.line("It cannot be the draft's text: ").add_prose(&cause(failure)),
        None => {}
    }
    let subject = Some(Subject::Reply { version, words, may_reword: reworded.is_some() });
    Card { subject, is_whole: can_publish, ..Card::new(text) }
}

/// Adds how the operator's `words` would appear, if that differs from them or the draft `has_copies`.
fn add_reworded(text: &mut Text, reworded: &Reworded, words: &str, has_copies: bool) {
    let Reworded { platform, parts, links, warnings, .. } = reworded;
    if *parts != [words] {
        let subject = if has_copies { format!("On {platform} it") } else { "It".into() };
        text.line(&format!("{subject} would appear as:"));
        for (number, part) in (1..).zip(parts) {
            if parts.len() > 1 {
                text.line(&format!("Part {number} of {}:", parts.len()));
            }
            text.add(Style::QuoteBlock, part.as_str());
        }
    } else if has_copies {
        text.line(&format!("On {platform} it would appear just so."));
    }
    for link in links {
        text.line("Links to: ").add(Style::Quote, link.as_str());
    }
    for warning in warnings {
        text.line("Warning: ").add_prose(warning);
    }
}

pub(super) fn failed(failure: &Failure) -> Card {
    Card::saying(&format!("That did not work: {}", cause(failure)))
}

/// What went wrong, without the kind of failure, which is for programs.
fn cause(failure: &Failure) -> String {
    format!("{}.", failure.cause.trim_end().trim_end_matches('.'))
}

/// What `moltkeeper status` prints. Its table is recognised by the spaces that pad its first line.
pub(super) fn status(printed: &str) -> Card {
    let mut text = Text::default();
    for paragraph in printed.split_inclusive("\n\n") {
        let is_table = paragraph.lines().next().is_some_and(|line| line.trim().contains("  "));
        match is_table && !paragraph.contains(MARKER_START) {
            true => text.add(Style::Block, paragraph.trim_end()).line("\n"),
            false => text.add_prose(paragraph),
        };
    }
    Card::new(text)
}

/// The commands that would take down the agent's `latest` texts. A tap on one copies it.
pub(super) fn to_take_down(latest: &[browse::Text]) -> Card {
    let mut text = Text::prose("Send `/takedown` with the ref or the address of what is to go.");
    for (said, item) in latest.iter().filter_map(|text| Some((&text.shown, text.shown.r#ref.as_ref()?))) {
        text.line("\n").add(Style::Code, format!("/takedown {item}"));
        match privacy(said.audience) {
            Some(mark) => text.line(&mark),
            None => {
                let words = said.title.as_ref().unwrap_or(&said.text).shortened(EXCERPT_CHARS);
                text.add(Style::QuoteBlock, words.cleaned())
            }
        };
    }
    Card::new(text)
}
