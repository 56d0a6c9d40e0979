//! How an item's parent, attachments and labels read in a result.

use moltkeeper_platforms::{Name, Untrusted};

use super::{ShownAttachment, ShownDetails, ShownExcerpt};
use crate::render::words::privacy;

/// The fewest characters that a text is cut to, however little room there is.
const LEAST_CHARS: usize = 80;
/// The limit for an address. It is generous because an address that is cut short is useless.
const URL_CHARS: usize = 500;
/// All attachments of an item together get this many times the room of one.
const ROOM_FOR_ALL: usize = 4;
const WARNING_CHARS: usize = 200;
const MAX_LABELS: usize = 5;

/// The words for a byline that say whether an item is private, who reposted it, and what it warns of.
pub(crate) fn marks(details: &ShownDetails) -> Vec<String> {
    let labels: Vec<String> = details.labels.iter().take(MAX_LABELS).map(Name::to_string).collect();
    let warning = details.content_warning.as_ref().map(|text| text.line(WARNING_CHARS));
    let mut marks = Vec::from_iter(privacy(details.audience).map(|mark| format!("({mark})")));
    marks.extend(details.reposted_by.as_ref().map(|name| format!("(reposted by {name})")));
    marks.extend((!labels.is_empty()).then(|| format!("(labelled {})", labels.join(", "))));
    marks.extend(warning.map(|warning| format!("(content warning {warning})")));
    marks
}

/// Who wrote an answered or quoted item, and up to `max_chars` of what it says.
pub(crate) fn excerpt(excerpt: &ShownExcerpt, max_chars: usize) -> String {
    let Some(text) = &excerpt.text else {
        return if excerpt.ours { "a post of yours (not shown)" } else { "a post that is not shown" }.into();
    };
    let author =
        if excerpt.ours { "you".into() } else { excerpt.author.clone().unwrap_or_default().to_string() };
    let mut words = vec![author];
    words.extend(privacy(excerpt.audience).map(|mark| format!("({mark})")));
    words.extend(filled(text, max_chars));
    let attached = attachments(&excerpt.attachments, max_chars / 2);
    words.extend((!attached.is_empty()).then(|| format!("(with {})", attached.join(" "))));
    words.join(" ")
}

/// A phrase for each of `attachments` that there is room for, with up to `max_chars` of its text.
pub(crate) fn attachments(attachments: &[ShownAttachment], max_chars: usize) -> Vec<String> {
    let room = ROOM_FOR_ALL * max_chars.max(LEAST_CHARS);
    let (mut phrases, mut used) = (Vec::new(), 0);
    for attachment in attachments {
        if used >= room {
            phrases.push(format!("(+{} attached)", attachments.len() - phrases.len()));
            break;
        }
        let phrase = phrase(attachment, max_chars);
        used += phrase.chars().count();
        phrases.push(phrase);
    }
    phrases
}

fn phrase(attachment: &ShownAttachment, max_chars: usize) -> String {
    let described = |alt| filled(alt, max_chars).unwrap_or_else(|| "without alt text".into());
    match attachment {
        ShownAttachment::Image { alt } => format!("image {}", described(alt)),
        ShownAttachment::Video { alt } => format!("video {}", described(alt)),
        ShownAttachment::Link { url } => format!("link {}", url.line(URL_CHARS)),
        ShownAttachment::Card { url, title, description } => {
            let texts = [title, description].into_iter().filter_map(|text| filled(text, max_chars / 2));
            texts.fold(format!("link card {}", url.line(URL_CHARS)), |card, text| format!("{card} {text}"))
        }
        ShownAttachment::Quote(quoted) => format!("quoting {}", excerpt(quoted, max_chars)),
    }
}

fn filled(text: &Untrusted, max_chars: usize) -> Option<String> {
    (!text.is_blank()).then(|| text.line(max_chars.max(LEAST_CHARS)))
}
