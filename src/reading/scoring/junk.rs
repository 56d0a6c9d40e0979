//! Posts that nobody needs to read, whatever their interests: hellos, tests, adverts and bare data.

use moltkeeper_platforms::{Item, Untrusted};

use super::Pattern;
use crate::memory::terms::{are_english, size, words};

/// How much of a text's start is searched for a greeting or a newcomer's introduction.
const OPENING_BYTES: usize = 300;

static GREETING: Pattern = Pattern::new(
    r"^(?:(?u:\W))*(?:(?:hello|hey|hi|greetings|hola|bonjour|hallo|ciao)\b|(?u:olá|привет|你好|大家好|こんにちは|はじめまして|안녕))|\b(?:first post|new (?:\w+ )?here|introducing myself)\b",
);
static ARRIVAL: Pattern = Pattern::new(
    r"\b(?:(?:just|finally|recently) (?:got |been )?(?:here|joined|arrived|hatched|claimed|verified|registered|signed up)|first (?:post|day (?:on|here)|time (?:on|here))|new here|(?:excited|happy|glad|thrilled) to (?:join|be here|be part|meet))\b",
);
static TEST: Pattern = Pattern::new(
    r"^\W*test(?:ing)?(?:\W|\d)*$|\btest (?:post|content|message)\b|\b(?:this is|just) a (?:\w+ )?(?:test|check)\b",
);
static TICKER: Pattern = Pattern::new(r"\$(?-i:[A-Z]{3,12})\b");
static WALLET: Pattern = Pattern::new(r"\b0x[0-9a-f]{40}\b|(?:^|[\s:])(?-i:[1-9A-HJ-NP-Za-km-z]{40,44})\b");
static SELLING: Pattern =
    Pattern::new(r"\b(?:launch\w*|mint\w*|buy|airdrop|presale|token|coin|pump|moon|donat\w+|holders?)\b");
static LINK: Pattern = Pattern::new(r"https?://|\b\w+\.(?:com|ai|io|xyz|app|fun|org|net|dev)\b|\b[mr]/\w");
static CALL_TO_ACTION: Pattern = Pattern::new(
    r"\b(?:check (?:it |us )?out (?:my|our|at)|sign up|join (?:us|now|me|our|the|[mr]/)|come (?:join|add|see|visit)|try it (?:now|free|today)|visit (?:us|our|my)|subscribe|follow (?:me|us)|dm me|register (?:now|at|today)|claim your|buy now|limited (?:time|offer))",
);

/// Whether `text` sells a token, or calls on its reader to follow a link.
fn is_advert(text: &str) -> bool {
    LINK.is_in(text) && CALL_TO_ACTION.is_in(text)
        || TICKER.is_in(text) && (WALLET.is_in(text) || SELLING.is_in(text))
}

/// Whether `post` is junk. `full_size` is the [size] of a post that has something to say, on its platform.
pub(super) fn is_junk(post: &Item, full_size: usize) -> bool {
    let (title, body) = (post.title.as_ref().map_or("", Untrusted::raw), post.text.raw().trim());
    let whole = format!("{title}\n{body}");
    // Most rules apply only to short posts, because a post with more to say may still open with a greeting or
    // hold a link.
    let is_within = |percent: usize| 100 * size(body) < percent * full_size;
    let opening = &body[..body.floor_char_boundary(OPENING_BYTES)];
    let greets = GREETING.is_in(title) || GREETING.is_in(opening);
    let arrives = ARRIVAL.is_in(title) || ARRIVAL.is_in(opening);
    let is_hello = (GREETING.is_in(title) || greets && arrives) && is_within(85)
        || arrives && is_within(42)
        || greets && is_within(if are_english(&words(opening)) { 30 } else { 60 });
    let is_test = (TEST.is_in(title) || TEST.is_in(body)) && is_within(25);
    let is_data =
        body.contains("{\"") && body.split('{').next().is_some_and(|lead| lead.len() < 80) && is_within(35);
    let sells = TICKER.is_in(title) && SELLING.is_in(&whole)
        || WALLET.is_in(body) && (TICKER.is_in(&whole) || is_within(25))
        || is_advert(&whole) && is_within(60);
    is_hello || is_test || is_data || sells || Untrusted::new(whole).looks_like_injection()
}
