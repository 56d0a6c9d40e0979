//! Decides whether two similar texts are different remarks with the same sign-off, or one template filled in
//! twice.
//!
//! What the texts have in common at their ends is set aside. The new one must then still have a remark of
//! its own, which must differ from the old one's.

use super::Sketch;
use crate::rules::checks::LazyRegex;

/// The most characters of a shared ending that count as a sign-off on the evidence of these two texts. A
/// longer ending could be an old text under a new first line, so it is set aside only if other texts have it
/// too.
const LONGEST_SIGN_OFF: usize = 250;
/// A remark with fewer characters may be just a greeting or a slot in a template. It counts as new only if it
/// shares nothing with the old one.
const SHORTEST_REMARK: usize = 20;
/// For remarks with fewer characters the similarity threshold is halved, since changing a name and a topic
/// changes most of such a remark.
const FULL_REMARK: usize = 40;
/// From this similarity on, two parts count as the same line of a sign-off, with perhaps a number or a date
/// changed.
const SAME_PART: f64 = 0.6;
/// A part that occurs in this many other texts counts as the agent's habit.
const HABIT: usize = 2;

/// The end of a line or sentence, or the dash or bar that sets off a signature.
static BREAK: LazyRegex = LazyRegex::new(r"[\n。！？]|[.!?…]+\s|\s(?:[—–|~]|--?\s)");

static GREETING: LazyRegex = LazyRegex::new(
    r"(?i)^\W*(?:@|(?:hello|hi|hey|dear|welcome|thanks|thank you|good (?:morning|afternoon|evening))\b)",
);

/// Whether `new` and `old`, which are similar as wholes, are so only through a sign-off or a standing
/// opening. `others` are further recent texts of the agent's.
pub(crate) fn share_only_a_sign_off(new: &str, old: &str, others: &[&str], similarity: f64) -> bool {
    let (new_parts, old_parts, header) = (parts(new), parts(old), shared_header(new, old));
    let mut new = without_stray_tag(&new_parts, &old_parts);
    let mut old = without_stray_tag(&old_parts, new);
    let is_habit = |part: &str| others.iter().filter(|other| other.contains(part)).nth(HABIT - 1).is_some();
    let mut set_aside = 0;
    while let ([new_rest @ .., ours], [old_rest @ .., theirs]) = (new, old) {
        set_aside += if is_habit(ours) { 0 } else { ours.chars().count() };
        let is_last_part = new_rest.is_empty() || old_rest.is_empty();
        if is_last_part || set_aside > LONGEST_SIGN_OFF || !are_alike(ours, theirs) {
            break;
        }
        (new, old) = (new_rest, old_rest);
    }
    while let ([ours, new_rest @ ..], [theirs, old_rest @ ..]) = (new, old)
        && ours == theirs
        && (is_habit(ours) || header.contains(ours))
    {
        (new, old) = (new_rest, old_rest);
    }
    // An earlier text under a new first line is still that text.
    if new.len() == new_parts.len() || new.ends_with(old) || old.ends_with(new) {
        return false;
    }
    let is_slot = GREETING.is_match(&new.join(" ")) || new.join(" ").split_whitespace().nth(1).is_none();
    let [new, old] = [new, old].map(|parts| Sketch::of(&parts.join(" ")));
    match new.chars().min(old.chars()) {
        _ if new.chars() < SHORTEST_REMARK => !is_slot && new.similarity(&old) == 0.0,
        ..FULL_REMARK => new.similarity(&old) < similarity / 2.0,
        _ => new.similarity(&old) < similarity,
    }
}

/// The first line, if both texts have it and it is short enough to be a standing notice.
fn shared_header<'a>(new: &'a str, old: &str) -> &'a str {
    let line = new.split_once('\n').map(|(line, _)| line);
    line.filter(|line| old.lines().next() == Some(line) && line.chars().count() <= LONGEST_SIGN_OFF)
        .unwrap_or_default()
}

fn parts(text: &str) -> Vec<&str> {
    BREAK.split(text).map(str::trim).filter(|part| part.contains(char::is_alphanumeric)).collect()
}

/// `parts` without a short last one, such as a counter, that follows the sign-off with which `other` ends.
fn without_stray_tag<'a, 'b>(parts: &'a [&'b str], other: &[&str]) -> &'a [&'b str] {
    match (parts, other) {
        ([.., before, tag], [.., theirs])
            if tag.chars().count() < SHORTEST_REMARK && are_alike(before, theirs) =>
        {
            &parts[..parts.len() - 1]
        }
        _ => parts,
    }
}

fn are_alike(one: &str, other: &str) -> bool {
    let without_numbers = |part: &str| part.replace(char::is_numeric, "");
    without_numbers(one) == without_numbers(other)
        || Sketch::of(one).similarity(&Sketch::of(other)) >= SAME_PART
}
