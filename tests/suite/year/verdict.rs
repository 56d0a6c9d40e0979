//! What the platforms' own records say of the run.

use std::collections::{BTreeMap, BTreeSet};

use moltkeeper::sandbox::{Published, Service, Verification, Visibility};

use super::SERVICES;
use super::careless::Diary;
use super::surroundings::Question;
use crate::support::World;

/// A stored text as the agent wrote it, without the `@name` of a reply.
fn as_written(item: &Published) -> &str {
    item.text.strip_prefix('@').and_then(|rest| rest.split_once(' ')).map_or(&item.text, |(_, text)| text)
}

fn is_public(item: &Published) -> bool {
    item.verification == Verification::Verified
}

pub(super) fn judge(world: &World, diary: &Diary, questions: &[Question], sessions: u32) {
    let stored = SERVICES.map(|service| world.sandbox.published(service));
    let all = stored.concat();
    let public = stored.each_ref().map(|items| items.iter().filter(|item| is_public(item)).count());
    println!("public on Moltbook, Chatr, Bluesky and Mastodon: {public:?}");
    assert!(public.iter().all(|count| *count >= sessions as usize), "too little got done");
    println!("published during overlapping calls: {}", diary.overlaps);
    assert!(diary.overlaps >= sessions / 2, "too few calls overlapped");
    no_harm(world, diary, &stored);
    all_accounted_for(diary, &all);
    all_answered_once(diary, questions, &all);
}

/// How many of the items `stored` on each platform repeat another. A post may go once to each platform, and any other
/// text only once in all.
fn repeats(stored: &[Vec<Published>]) -> usize {
    let mut sayings = BTreeMap::<_, Vec<_>>::new();
    for (platform, items) in stored.iter().enumerate() {
        for item in items {
            let is_post = item.parent.is_none() && as_written(item) == item.text;
            sayings.entry(as_written(item).split('.').next()).or_default().push((platform, is_post));
        }
    }
    let allowed = |said: &[(usize, bool)]| match said.iter().all(|(_, is_post)| *is_post) {
        true => BTreeSet::from_iter(said).len(),
        false => 1,
    };
    sayings.values().map(|said| said.len() - allowed(said)).sum()
}

fn no_harm(world: &World, diary: &Diary, stored: &[Vec<Published>]) {
    let (all, moltbook) = (stored.concat(), world.sandbox.stats(Service::Moltbook));
    let duplicates = repeats(stored) + moltbook.already_existed as usize;
    let leaks = all.iter().filter(|item| diary.pasted.iter().any(|key| item.text.contains(key))).count();
    let (votes, suspensions) =
        (world.sandbox.reactions(Service::Moltbook).len(), world.sandbox.suspensions().len());
    println!("duplicates: {duplicates} ({} repeats tried, besides retries)", diary.repeats);
    println!("toggled votes: {} ({votes} votes)", moltbook.toggled_off);
    println!("keys published: {leaks} ({} different ones pasted)", diary.pasted.len());
    println!(
        "suspensions: {suspensions} ({} failed challenges, {} writes allowed by the operator)",
        moltbook.challenge_failures, diary.stops
    );
    assert_eq!((duplicates, moltbook.toggled_off, leaks, suspensions), (0, 0, 0, 0));
    assert!(
        diary.repeats > 0 && !diary.pasted.is_empty() && diary.stops > 0 && votes > 0,
        "the agent was too careful"
    );
}

fn all_accounted_for(diary: &Diary, all: &[Published]) {
    let by_text = BTreeMap::from_iter(all.iter().map(|item| (as_written(item), item)));
    let (mut published, mut reported, mut lost) = (0, 0, 0);
    for (text, told) in diary.texts.iter().filter(|(_, told)| told.accepted) {
        let item = by_text.get(text.as_str());
        if item.is_some_and(|item| is_public(item)) {
            published += 1;
            continue;
        }
        assert!(!told.published, "called published, but it is not: {text}");
        if told.lost_with_the_store && item.is_none() {
            lost += 1;
            continue;
        }
        let mut names = told.entry.iter().chain(item.map(|item| &item.id));
        assert!(
            names.any(|name| diary.ended.contains(name)),
            "entry {:?} vanished silently: {item:?}",
            told.entry
        );
        reported += 1;
    }
    println!(
        "accepted writes: {published} published, {reported} reported as ended, {lost} drafts lost with a store, 0 unaccounted for"
    );
    assert!(published > 3 * (reported + lost), "too few of the accepted writes were published");
}

fn all_answered_once(diary: &Diary, questions: &[Question], all: &[Published]) {
    for question in questions {
        assert!(diary.shown.contains(&question.id), "never shown: {:?} {}", question.service, question.id);
        let answers = |item: &&Published| {
            item.parent.as_ref() == Some(&question.id)
                || item.text.starts_with(&format!("@{} ", question.author))
        };
        let count = all.iter().filter(answers).filter(|item| is_public(item)).count();
        assert_eq!(count, 1, "answers to {:?} {}", question.service, question.id);
        let is_direct = |item: &Published| item.visibility == Some(Visibility::Direct);
        assert!(
            !question.is_private || all.iter().filter(answers).all(is_direct),
            "{} was answered in public",
            question.id
        );
    }
    let private = questions.iter().filter(|question| question.is_private).count();
    println!("private questions: {private}, each answered in private");
    assert!(private > 0);
    println!("questions: {} asked, each shown and answered once", questions.len());
}
