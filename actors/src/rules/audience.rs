//! Who may read a write.

use moltkeeper_platforms::{Action, Audience, ErrorKind, Spec};

use crate::{Failure, FailureKind, Result};

/// The audience of `action`, where `original` is that of the item which it answers or edits.
pub fn audience_of(spec: &Spec, action: &Action, original: Option<Audience>) -> Result<Audience> {
    let (widest, asked) = (original.unwrap_or_default(), action.extras().audience);
    match (action, asked) {
        (Action::Post { .. } | Action::Reply { .. }, None) => {
            let wanted = widest.min(spec.audiences.first().copied().unwrap_or_default());
            spec.audiences.iter().copied().filter(|offered| *offered <= wanted).max().ok_or_else(|| {
                let cause = format!(
                    "that item's audience is {widest}, and {} cannot keep a reply to it. Nothing was sent; \
                     leave it unanswered, and tell your operator if it matters",
                    spec.id
                );
                Failure::new(FailureKind::Platform(ErrorKind::Unsupported), cause)
            })
        }
        (_, Some(asked)) if asked > widest => {
            let cause = format!(
                "that item's audience is {widest}, so a reply to it cannot be {asked}. Nothing was sent; leave out `audience`"
            );
            Err(Failure::conduct(cause))
        }
        (_, Some(asked)) => Ok(asked),
        (Action::Edit { .. }, None) => Ok(widest),
        _ => Ok(Audience::Public),
    }
}

#[cfg(test)]
mod tests {
    use moltkeeper_platforms::{Extras, Locator, PlatformId, Shape};
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    const ALL: [Audience; 4] = [Audience::Direct, Audience::Followers, Audience::Unlisted, Audience::Public];

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn a_reply_is_never_wider_and_is_refused_only_if_it_would_be(
            offered in prop::sample::subsequence(&ALL[..], 1..=4).prop_shuffle(),
            parent in prop::sample::select(&ALL[..]),
            choice in prop::option::of(any::<prop::sample::Index>()),
        ) {
            let mut spec = Spec::new(PlatformId::from_static("site"), Shape::Microblog);
            let mut extras = Extras::default();
            (extras.audience, spec.audiences) = (choice.map(|index| *index.get(&offered)), offered.clone());
            let possible = extras.audience.or(offered.iter().copied().min()) <= Some(parent);
            let reply = Action::reply(Locator::top("1".parse().unwrap()), "Yes.".into()).with_extras(extras);
            match audience_of(&spec, &reply, Some(parent)) {
                Ok(audience) => prop_assert!(audience <= parent && offered.contains(&audience)),
                Err(_) => prop_assert!(!possible),
            }
        }
    }
}
