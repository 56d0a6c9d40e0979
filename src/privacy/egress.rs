//! The one check on all text that the model sends off the machine. It refuses keys, and the words of private
//! messages.
//!
//! It is run on a tool's arguments when the tool is called, and on a write's words before it is sent. Text
//! that is stored and sent later, such as a cron job or a pattern, is checked again when it is sent.

use moltkeeper_actors::{Failure, Platforms, Result, State, Tx, tasks};
use moltkeeper_platforms::{Locator, Ref, Time};

use super::leaks::Leaks;
use super::readers::Readers;
use super::runs::RUN;
use super::{leaks, messages, public_words};
use crate::app::WithApp;

/// The most text that is searched for private words at once. No platform takes a fifth of it.
const MAX_BYTES: usize = 1_000_000;

/// Refuses named `fields` that anyone may come to read, if they hold a key or a private message's
/// words. Returns a warning for each suspicion.
///
/// Messages that came after the time `written` are ignored, since the fields cannot be repeating them.
/// Otherwise anyone could block a pattern or a cron job by sending us its words in private.
pub(crate) async fn check_stored(
    platforms: &Platforms,
    fields: &[(&str, &str)],
    written: Time,
) -> Result<Vec<String>> {
    check_as_of(platforms, fields, Readers::Anyone, Some(written)).await
}

/// As [`check_stored`], for `fields` that go to `readers` now.
pub(crate) async fn check(
    platforms: &Platforms,
    fields: &[(&str, &str)],
    readers: Readers,
) -> Result<Vec<String>> {
    check_as_of(platforms, fields, readers, None).await
}

async fn check_as_of(
    platforms: &Platforms,
    fields: &[(&str, &str)],
    readers: Readers,
    written: Option<Time>,
) -> Result<Vec<String>> {
    let state = platforms.state();
    let warnings = platforms.vault().check_outbound(fields)?;
    if fields.is_empty()
        || !platforms.conduct().keep_private_words
        || !state.read(|tx| Ok(messages::any(tx, None))).await?
    {
        return Ok(warnings);
    }
    // As one text, since a message can be split between a title and a body.
    let text = fields.iter().map(|(_, text)| *text).collect::<Vec<_>>().join("\n");
    if text.len() > MAX_BYTES {
        let cause =
            format!("more than {MAX_BYTES} bytes cannot be checked for private words. Nothing was sent");
        return Err(Failure::limit(cause));
    }
    let Some((words, (platform, id))) = leaks_in(platforms, text, readers, written).await?.pop_first() else {
        return Ok(warnings);
    };
    let extent = if words.len() < RUN { "all".into() } else { format!("{RUN} or more words in a row") };
    let cause = format!(
        "this repeats {extent} of the private message {}, to people outside it. Nothing was sent; \
             leave out what it says. If those words are public too, read that post with engage_thread first",
        Ref::new(&platform, &Locator::top(id))
    );
    Err(Failure::conduct(cause))
}

/// Whether `text` has the words of any private message. This is for what we ourselves send off the machine, so
/// no setting turns it off.
pub(crate) async fn repeats_private_words(platforms: &Platforms, text: String) -> Result<bool> {
    let may_repeat = !text.is_empty() && platforms.state().read(|tx| Ok(messages::any(tx, None))).await?;
    Ok(may_repeat && !leaks_in(platforms, text, Readers::Anyone, None).await?.is_empty())
}

async fn leaks_in(
    platforms: &Platforms,
    text: String,
    readers: Readers,
    written: Option<Time>,
) -> Result<Leaks> {
    public_words::strike_out(platforms, leaks::find(platforms.state(), text, readers, written).await?).await
}

/// Runs `read` on each of `keys`, `at_once` of them in a batch, so that other calls can use the store in
/// between.
pub(super) async fn read_each<K: Send + 'static, T: Send + 'static>(
    state: &State,
    keys: impl IntoIterator<Item = K>,
    at_once: usize,
    read: impl Fn(&Tx, K) -> Result<T> + Clone + Send + 'static,
) -> Result<Vec<T>> {
    let (mut keys, mut found) = (keys.into_iter().peekable(), Vec::new());
    while keys.peek().is_some() {
        let (page, read): (Vec<K>, _) = (keys.by_ref().take(at_once).collect(), read.clone());
        let values =
            state.read(move |tx| page.into_iter().map(|key| read(tx, key)).collect::<Result<Vec<T>>>());
        found.extend(values.await?);
    }
    Ok(found)
}

/// Runs `work` on a thread of its own, where a long text holds up no other call.
pub(super) async fn aside<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> Result<T> {
    let unfinished = || Failure::internal("the check for private words did not finish");
    tasks::blocking(work).await.ok_or_else(unfinished)
}
