//! Gives a new write the form that its platform takes: tidied, without Markdown, and within its length.

use moltkeeper_actors::chain::{self, MAX_PARTS};
use moltkeeper_actors::delivery::{self, Checked};
use moltkeeper_actors::{Failure, FailureKind, PlatformHandle, Result};
use moltkeeper_platforms::{
    self as platforms, Action, ErrorKind, Extras, Name, Remark, Spec, is_language_tag, strip_invisible,
};

use crate::app::WithApp;
use crate::checks::reach::mentioned_in;
use crate::checks::target;
use crate::people::accounts;

/// The longest channel, account name, link or content warning, which no platform limits for us.
const MAX_FIELD_CHARS: usize = 2_048;
/// The most bytes that any field may have. Moltbook's longest post can take 120,000.
const MAX_FIELD_BYTES: usize = 200_000;
/// The most bytes that a character takes in UTF-8. It raises the byte limit for a platform that allows texts
/// longer than `MAX_FIELD_BYTES`.
const BYTES_PER_CHAR: usize = 4;

/// The first checks on a write: the mode allows writing, there are credentials, and no field is oversized or
/// empty. Returns the write tidied.
pub(super) fn admit(platform: &PlatformHandle, action: Action) -> Result<Action> {
    delivery::require_writing(platform)?;
    check_sizes(&action, &platform.last_spec())?;
    let extras = tidied_extras(action.extras().clone(), platform.spec())?;
    if let Action::Follow { name, follow, .. } = &action
        && !name.trim().is_empty()
    {
        let account = accounts::account_on(platform, "name", name)?;
        return tidied(Action::follow(account.raw().into(), *follow), extras);
    }
    tidied(action, extras)
}

/// Refuses a field that is far too long, before any other check spends time and memory on it.
fn check_sizes(action: &Action, spec: &Spec) -> Result<()> {
    let max_bytes = MAX_FIELD_BYTES.max(spec.max_post.max(spec.max_reply).saturating_mul(BYTES_PER_CHAR));
    for (field, text) in action.fields() {
        let is_short_field = matches!(field, "channel" | "url" | "name" | "content_warning");
        if is_short_field && text.chars().nth(MAX_FIELD_CHARS).is_some() {
            return Err(Failure::bad_argument(field, format!("is longer than {MAX_FIELD_CHARS} characters")));
        }
        if text.len() > max_bytes {
            let cause = format!(
                "the {field} is too long: {} bytes, and no field of a write may have more than {max_bytes}. Nothing was sent",
                text.len()
            );
            return Err(Failure::new(FailureKind::Platform(ErrorKind::Rejected), cause));
        }
    }
    Ok(())
}

/// Gives `typed` the form in which it will leave, and has that checked. With `thread`, a text that is too long
/// becomes a chain. It is `None` for a caller that cannot ask for one.
pub(super) async fn check(
    platform: &PlatformHandle,
    typed: &Action,
    thread: Option<bool>,
) -> Result<Checked> {
    let plain = platform.conduct().messages.without_markdown(typed, platform.spec().markup);
    let action = fitted(platform, plain.as_ref().unwrap_or(typed), thread).await?;
    let mut checked = Checked::new(platform, typed, action).await?;
    if plain.is_some() {
        let warning = format!("{} shows no Markdown, so yours became plain text and links", platform.id());
        checked.warnings.push(warning);
    }
    Ok(checked)
}

/// `action` in a form that the platform takes: as it is, or as a chain.
async fn fitted(platform: &PlatformHandle, action: &Action, thread: Option<bool>) -> Result<Action> {
    let (may_ask, thread) = (thread.is_some(), thread == Some(true));
    let unlearned = if action.kind().has_words() { platform.current_spec().await.err() } else { None };
    let fitted = async {
        let spec = platform.last_spec();
        if thread && !spec.chains {
            let what = "threads; leave out `thread`, and keep within its length";
            return Err(Failure::of(platform.id(), &platforms::Error::unsupported(what)));
        }
        spec.check_offered(action).map_err(|error| Failure::of(platform.id(), &error))?;
        if thread {
            return as_chain(platform, action).await;
        }
        let account = platform.known_account().await?;
        platform.vet_as(&account, action).map(|()| action.clone()).map_err(|mut refusal| {
            let fits = |part: &Action| platform.vet_as(&account, part).is_ok();
            if may_ask && spec.chains && action.kind().is_speech() && chain::split(action, fits).is_some() {
                refusal.cause += ". Shorten it, or pass thread=true";
            }
            refusal
        })
    };
    // If the server's own limits could not be fetched, report that failure instead of the refusal. The server
    // may accept what the default limits refuse.
    fitted.await.map_err(|refusal| unlearned.unwrap_or(refusal))
}

async fn as_chain(platform: &PlatformHandle, action: &Action) -> Result<Action> {
    let account = platform.known_account().await?;
    let target = target::words(platform, action).await.ok().flatten();
    let inherited =
        target.as_ref().filter(|_| platform.spec().content_warnings).and_then(Remark::inherited_warning);
    // A platform's client may put names in front of a part, and every part of a private chain needs all the
    // names. Only their length matters here, so they are appended, where they do not shift the positions of
    // links.
    let blank = action.clone().with_body(String::new(), Vec::new());
    let lead = |name: &Name| match platform.final_text(&blank, Some(name)).unwrap_or_default().trim_end() {
        "" => String::new(),
        lead => format!(" {lead}"),
    };
    let vet = |part: &Action, leads: &str| {
        let text = part.text().unwrap_or_default().to_owned() + leads;
        let mut extras = part.extras().clone();
        extras.content_warning = extras.content_warning.or(inherited.map(str::to_owned));
        platform.vet_as(&account, &part.clone().with_body(text, part.links().to_vec()).with_extras(extras))
    };
    let mut leads = target.as_ref().map(|target| lead(&target.author)).unwrap_or_default();
    let Err(refusal) = vet(action, &leads) else { return Ok(action.clone()) };
    leads.extend(mentioned_in(action).iter().filter(|one| !one.doubtful).map(|one| lead(&one.name)));
    if vet(&blank.clone().with_body("x".into(), Vec::new()), &leads).is_err() {
        return Err(refusal);
    }
    chain::split(action, |part| vet(part, &leads).is_ok()).ok_or_else(|| {
        let cause = format!("{}. It does not fit a thread of {MAX_PARTS} parts either", refusal.cause);
        Failure::new(refusal.kind, cause)
    })
}

fn tidied_extras(mut extras: Extras, spec: &Spec) -> Result<Extras> {
    let filled =
        |text: &str| Some(text.trim().to_owned()).filter(|text| !strip_invisible(text).trim().is_empty());
    // Drop an audience that is the only one that the platform has, so that a retry without it counts as the
    // same write.
    extras.audience.take_if(|audience| spec.audiences == [*audience]);
    extras.content_warning = extras.content_warning.as_deref().and_then(filled);
    for image in &mut extras.images {
        image.alt = filled(&image.alt).ok_or_else(|| {
            let problem = "needs `alt` for each picture: what it shows, for those who cannot see it";
            Failure::bad_argument("images", problem)
        })?;
    }
    if let Some(language) = &mut extras.language {
        let tag = language.trim().replace('_', "-");
        let (first, rest) = tag.split_at(tag.find('-').unwrap_or(tag.len()));
        *language = first.to_ascii_lowercase() + rest;
        if !is_language_tag(language) {
            return Err(Failure::bad_argument("language", "must be a language tag, such as en or pt-BR"));
        }
    }
    Ok(extras)
}

/// The write without outer white space and blank optional fields. Refuses one that says nothing.
fn tidied(action: Action, extras: Extras) -> Result<Action> {
    let blank = |text: &str| strip_invisible(text).trim().is_empty();
    let trim = |text: String| if blank(&text) { String::new() } else { text.trim().to_owned() };
    let optional = |text: Option<String>| text.map(trim).filter(|text| !text.is_empty());
    let empty = |field: &str| {
        let cause = format!("the {field} is empty, so nothing was sent");
        Failure::new(FailureKind::Platform(ErrorKind::Rejected), cause)
    };
    let required = |text: String, field: &str| optional(Some(text)).ok_or_else(|| empty(field));
    let action = match action {
        Action::Post { text, title, channel, url, .. } => {
            let (title, url) = (optional(title), optional(url));
            // A post may have a title and no body. But unless it has a link, a body of only white space is
            // refused, because that usually comes from a broken script.
            let text = if title.is_some() && (text.is_empty() || url.is_some()) {
                trim(text)
            } else {
                required(text, "text")?
            };
            Action::post(text, title, optional(channel), url)
        }
        Action::Reply { to, text, .. } => Action::reply(to, required(text, "text")?),
        Action::Edit { target, text, .. } => Action::edit(target, required(text, "text")?),
        Action::Describe { text, .. } => Action::describe(required(text, "description")?),
        Action::Follow { name, follow, .. } => {
            Action::follow(required(name.trim().trim_start_matches('@').into(), "name")?, follow)
        }
        other => other,
    };
    Ok(action.with_extras(extras))
}
