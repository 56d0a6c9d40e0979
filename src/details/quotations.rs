//! The other people's words in an item's details: the posts that it answers or quotes.

use moltkeeper_actors::{Erasure, Result, Tx};
use moltkeeper_platforms::{Attachment, Details, Excerpt, PlatformId};

use crate::people::forgetting::is_erased;

/// Every post that is answered or quoted in `details`, also by another of them.
pub(crate) fn all(details: &Details) -> Vec<&Excerpt> {
    let (mut unread, mut found) = (Vec::from_iter(details.excerpts()), Vec::new());
    while let Some(excerpt) = unread.pop() {
        unread.extend(excerpt.attachments.iter().filter_map(|attachment| match attachment {
            Attachment::Quote(quoted) => Some(&**quoted),
            _ => None,
        }));
        found.push(excerpt);
    }
    found
}

/// Takes the words of the person who is being erased out of those posts.
pub(crate) fn erase(tx: &Tx, erasure: &Erasure, platform: &PlatformId, details: &mut Details) -> Result<()> {
    let mut excerpts: Vec<&mut Excerpt> = details.answers.iter_mut().map(|parent| &mut **parent).collect();
    excerpts.extend(quotes(&mut details.attachments));
    while let Some(excerpt) = excerpts.pop() {
        if is_erased(tx, erasure, platform, Some(&excerpt.author))? {
            (excerpt.text, excerpt.attachments) = (None, Vec::new());
        }
        excerpts.extend(quotes(&mut excerpt.attachments));
    }
    Ok(())
}

fn quotes(attachments: &mut [Attachment]) -> impl Iterator<Item = &mut Excerpt> {
    attachments.iter_mut().filter_map(|attachment| match attachment {
        Attachment::Quote(quoted) => Some(&mut **quoted),
        _ => None,
    })
}
