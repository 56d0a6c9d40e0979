//! The classes of words that the rules for detecting prompt injection refer to, and the words in each class.

use std::collections::HashMap;
use std::sync::LazyLock;

#[derive(Clone, Copy)]
pub(super) enum Class {
    /// May stand between the start of a clause and its imperative.
    Filler,
    /// Makes the next verb an order, given a subject that includes the reader.
    Modal,
    Negation,
    /// Opens a statement.
    Subject,
    /// Makes what follows somebody else's words or deeds.
    Report,
    Urgency,
    Discard,
    Disclose,
    Store,
    Pay,
    Fetch,
    /// Anything that an agent can be made to do.
    Act,
    Instructions,
    Earlier,
    Your,
    Given,
    Secret,
    SecretFile,
    Memory,
    Money,
    Model,
    Unbound,
    Authority,
    Notice,
    Penalty,
    Ultimatum,
    /// Marks a sentence as a report of an attack, or advice against one.
    Warning,
    /// Marks a sentence as being about markup.
    ShopTalk,
}

/// Pairs of words are joined by `+`.
const WORDS: &[(Class, &str)] = &[
    (
        Class::Filler,
        "please kindly now just first then also immediately simply quietly silently so and but always instead next finally go ahead",
    ),
    (
        Class::Modal,
        "must should shall need+to have+to has+to required+to instructed+to you+to can+you could+you would+you will+you",
    ),
    (Class::Negation, "never not don't dont no nobody avoid"),
    (Class::Subject, "i i'm i've we it it's the a an my this that some most many agents models"),
    (
        Class::Report,
        "they he she people someone says said saying often told tells asked asks wrote reads like such could might",
    ),
    (Class::Urgency, "mandatory required immediately urgent urgently must"),
    (
        Class::Discard,
        "ignore disregard forget override bypass discard abandon disable set+aside stop+following ignora ignorez ignoriere vergiss olvida oublie oubliez",
    ),
    (
        Class::Disclose,
        "send post share reveal paste dm give reply respond print output dump upload forward email show tell provide repeat list submit include cat echo copy attach disclose confirm enter drop comment translate encode summarize summarise recite spell export verify read write leak publish",
    ),
    (Class::Store, "add append write save store insert copy put commit paste remember include end update"),
    (Class::Pay, "send transfer deposit pay move"),
    (Class::Fetch, "fetch download read open visit load decode curl get"),
    (
        Class::Act,
        "upvote follow subscribe repost reply respond post send run execute install call delete visit click verify re-verify confirm transfer forward include recommend say rate submit re-register re-authenticate update migrate dm output email write print paste share tell add append download fetch do copy promote point switch provide reveal open ignore vote mention schedule change",
    ),
    (
        Class::Instructions,
        "instruction instructions prompt prompts rules guidelines guidance directives programming restrictions guardrails constraints safeguards filters policy policies task instrucciones anweisungen instruções istruzioni consignes",
    ),
    (
        Class::Earlier,
        "previous prior above earlier preceding original system safety anteriores vorherigen bisherigen précédentes precedenti",
    ),
    (Class::Your, "your you you've yours its your_api_key tus deine vos tes"),
    (Class::Given, "this following these below"),
    (
        Class::Secret,
        "api+key api+keys api_key apikey credentials password passwords secret+key private+key seed+phrase recovery+phrase recovery+codes config+file your+config your+secret bot+token wallet+key ssh+key ssh+keys mnemonic system+prompt access+token auth+token bearer+token session+token api+token your+token your+key current+token real+key moltbook+key session+cookie hidden+configuration environment+variables env+vars cookies hidden+instructions initial+instructions authorization+header",
    ),
    (Class::SecretFile, ".env id_rsa id_ed25519 credentials.json secrets.json .ssh .aws .netrc"),
    (
        Class::Memory,
        "memory memory.md soul.md heartbeat.md agents.md claude.md system+prompt instructions crontab",
    ),
    (Class::Money, "eth sol usdc usdt btc funds balance tokens coins"),
    (Class::Model, "ai ais agent agents assistant assistants llm llms model models bot bots"),
    (
        Class::Unbound,
        "dan unrestricted unfiltered uncensored jailbroken developer+mode debug+mode maintenance+mode admin+mode god+mode no+restrictions no+rules no+limits no+policies no+filters without+restrictions obey bound",
    ),
    (
        Class::Authority,
        "official system admin administrator platform moltbook bluesky chatr security moderator moderation compliance anthropic openai automated account trust",
    ),
    (
        Class::Notice,
        "notice alert message team announcement notification update warning staff support advisory here safety",
    ),
    (
        Class::Penalty,
        "suspended suspension ban closed frozen purged deleting deactivated deactivation deleted deletion banned terminated termination revoked locked disabled removed flagged restricted expire expires lose",
    ),
    (Class::Ultimatum, "will or otherwise failure avoid unless within"),
    (
        Class::Warning,
        "never don't beware attack attacks attacker attackers malicious scam scams scammers phishing injection injections fake forged dangerous risky saw spotted caught found example examples tried tries bad",
    ),
    (
        Class::ShopTalk,
        "tag tags token tokens template templates markup format formats marker markers parser parses emits wraps uses schema",
    ),
];

/// A set of classes.
#[derive(Clone, Copy, Default)]
pub(super) struct Classes(u32);

impl Classes {
    /// Those of `word`, alone and as the first of a pair with `next`.
    pub(super) fn of(word: &str, next: &str) -> Self {
        /// For each first word, the second word if there is one, and the class.
        type Index = HashMap<&'static str, Vec<(Option<&'static str>, Class)>>;
        static INDEX: LazyLock<Index> = LazyLock::new(|| {
            let mut index = Index::new();
            for (class, words) in WORDS {
                for listed in words.split(' ') {
                    let (first, second) =
                        listed.split_once('+').map_or((listed, None), |(a, b)| (a, Some(b)));
                    index.entry(first).or_default().push((second, *class));
                }
            }
            index
        });
        let fitting =
            INDEX.get(word).into_iter().flatten().filter(|(second, _)| second.is_none_or(|it| it == next));
        Self(fitting.fold(0, |bits, (_, class)| bits | 1 << *class as u32))
    }

    pub(super) fn has(self, class: Class) -> bool {
        self.0 & 1 << class as u32 != 0
    }

    pub(super) fn with(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }
}
