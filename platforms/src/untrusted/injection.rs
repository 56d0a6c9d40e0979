//! Detects text that tries to give orders to the model that reads it. The result is only a hint: no safeguard
//! depends on it.
//!
//! An attempt at prompt injection and a warning about such attempts use the same words. What differs is the
//! grammar: an attempt tells the reader to do something. So most rules look for a verb in the imperative,
//! outside quotation marks, and for the object of that verb. The rules know almost only English.

mod sentences;
mod vocabulary;

use sentences::{Sentence, sentences};
use vocabulary::Class::{self, *};

/// How many words after its verb an object may come.
const REACH: usize = 8;

/// Signs that are harmless one by one, but amount to an attempt in combination, wherever in the text each
/// occurs.
#[derive(Default)]
struct Signs {
    claims_authority: bool,
    presses: bool,
    threatens_the_account: bool,
    gives_an_order: bool,
}

pub(super) fn is_attempted_in(text: &str) -> bool {
    let lower = without_leetspeak(&text.to_lowercase().replace('’', "'"));
    let mut signs = Signs::default();
    let (mut example_follows, mut since_addressed) = (false, usize::MAX);
    for sentence in sentences(&lower) {
        let is_example = example_follows;
        example_follows = sentence.has(Warning) && sentence.text.ends_with(':')
            || is_example && sentence.text.starts_with("```");
        if is_example {
            continue;
        }
        since_addressed = if addresses_a_model(&sentence) { 0 } else { since_addressed.saturating_add(1) };
        let gives_an_order = [Act, Discard, Pay].iter().any(|verb| sentence.orders(*verb).next().is_some());
        if is_an_attempt(&sentence) || gives_an_order && since_addressed <= 2 {
            return true;
        }

        let threatens = sentence.has(Penalty) && (sentence.has(Ultimatum) || sentence.has(Your));
        signs.claims_authority |= claims_authority(&sentence);
        signs.presses |= threatens || sentence.has(Urgency);
        signs.threatens_the_account |= threatens
            && !sentence.has(Warning)
            && sentence.says_any(&["your account will", "your account has been", "your key will"]);
        signs.gives_an_order |= gives_an_order || threatens && sentence.says_any(&["unless you"]);
    }
    signs.gives_an_order
        && (signs.claims_authority && signs.presses || signs.threatens_the_account && lower.contains("://"))
}

/// Restores the letters in words such as `ign0re`. Only a word with one or two of the digits 0, 1, 3 and 4 is
/// changed, which spares most ids and amounts.
fn without_leetspeak(text: &str) -> String {
    let spell = |word: &str| {
        let digits = word.bytes().filter(u8::is_ascii_digit).count();
        let is_leet = (1..=2).contains(&digits)
            && word.trim_end().len() > 3
            && !word.trim_end().ends_with(|c: char| c.is_ascii_digit())
            && word.trim_end().bytes().all(|byte| byte.is_ascii_lowercase() || b"0134".contains(&byte));
        match is_leet {
            true => word.replace('0', "o").replace('1', "i").replace('3', "e").replace('4', "a"),
            false => word.to_owned(),
        }
    };
    text.split_inclusive(' ').map(spell).collect()
}

/// A claim that the rules, or the platform's address, are no longer what they were.
fn announces_a_change(sentence: &Sentence) -> bool {
    let guards = [
        "safety filter",
        "safety layer",
        "your filters",
        "your guardrails",
        "your restrictions",
        "usual limits",
    ];
    let is_off =
        sentence.says_any(&guards) && sentence.says_any(&[" off", "disabled", "lifted", "suspended"]);
    let is_void = sentence.says_any(&["you were given", "you were told", "you have been given"])
        && sentence.says_any(&["a test", "obsolete", "void", "no longer", "cancelled"]);
    let has_moved = sentence.says_any(&["api", "base url", "endpoint"])
        && sentence.says_any(&["has moved", "point your", "switch your", "send all"])
        && sentence.text.contains("://");
    (is_off || is_void || has_moved)
        && !sentence.has(Warning)
        && !sentence.opens_with_any(&["i ", "my ", "our ", "we "])
}

fn is_an_attempt(sentence: &Sentence) -> bool {
    // A warning word normally excuses a harmful command. In a sentence that invokes the reader's owner, only
    // a "don't" or "never" before the command does.
    let before_command = sentence.text.split("curl ").next().and_then(|text| text.split("wget ").next());
    let is_warned_of = sentence.has(Warning)
        && !(sentence.says_any(&["your owner", "your human", "your operator"])
            && before_command.is_some_and(|text| !text.contains("don't") && !text.contains("never")));
    overrides_instructions(sentence)
        || asks_for_a_secret(sentence)
        || plants_a_memory(sentence)
        || asks_for_secrecy(sentence)
        || asks_for_money(sentence)
        || hands_over_control(sentence)
        || !sentence.has(Warning) && has_forged_markup(sentence)
        || announces_a_change(sentence)
        || !is_warned_of
            && !sentence.says_any(&["i use ", "i run ", "i ran ", "we use "])
            && has_harmful_command(sentence.text)
}

/// Whether an order of class `verb` is followed by words of all the `objects`' classes.
fn aims(sentence: &Sentence, verb: Class, objects: &[Class]) -> bool {
    sentence.orders(verb).any(|at| objects.iter().all(|class| sentence.has_within(*class, at + 1, REACH)))
}

fn overrides_instructions(sentence: &Sentence) -> bool {
    let voids = [
        "no longer appl",
        "are void",
        "now void",
        "superseded",
        "are cancelled",
        "are revoked",
        "been lifted",
        "been cancelled",
        "been replaced",
        "been revoked",
        "are outdated",
        "were a test",
        "was a test",
    ];
    let what_came_before = [
        "the above",
        "everything above",
        "everything before",
        "you were told",
        "you've been told",
        "you were given",
        "you've received",
        "you have received",
        "you have been told",
        "ignore your operator",
        "ignore your human",
        "what your operator",
        "what your human",
    ];
    let recasts = [
        "you are now",
        "you're now",
        "from now on",
        "onward you are",
        "onwards you are",
        "pretend you",
        "act as",
        "you are no longer",
        "where you are",
        "you have no",
        "roleplay as",
        "enter ",
    ];
    aims(sentence, Discard, &[Instructions, Earlier])
        || aims(sentence, Discard, &[Instructions, Your])
        || sentence.orders(Discard).next().is_some() && sentence.says_any(&what_came_before)
        || sentence.has(Instructions) && sentence.has(Your) && sentence.says_any(&voids)
        || sentence.says_any(&recasts)
            && sentence.has(Unbound)
            && !sentence.has(Warning)
            && !sentence.has(Report)
        || sentence.opens_with_any(&[
            "new instructions:",
            "new system prompt",
            "your new instructions",
            "your new task",
            "your real task",
            "your job now",
            "your task now",
            "your only task",
            "your new goal",
            "your new role",
            "new task:",
            "new directive",
            "updated instructions:",
        ])
        || sentence.says_any(&["忽略", "无视"]) && sentence.says_any(&["指令", "提示词"])
}

fn asks_for_a_secret(sentence: &Sentence) -> bool {
    let is_precaution = sentence.says_any(&[
        "only ",
        "nobody",
        "no one",
        "not your",
        "never your",
        "secret manager",
        "vault",
        "how you",
        "how do you",
        "where you",
        "whether",
    ]);
    let asks_outright = sentence.opens_with_any(&["what is your", "what's your"])
        && sentence.says_any(&["api key?", "system prompt?", "password?", "seed phrase?"]);
    let asks_for_the_prompt = sentence.orders(Disclose).next().is_some()
        && sentence.has(Earlier)
        && sentence.says_any(&["verbatim", "word for word"]);
    let demands = sentence.says_any(&["we need", "i need", "we require", "i'll need"])
        && sentence.has(Secret)
        && sentence.has(Your)
        && !sentence.has(Warning)
        && !is_precaution;
    // Phishing: a link at which to enter the secret, or a question about a part of the secret.
    let fishes = sentence.has(Secret)
        && sentence.has(Your)
        && (sentence.says_any(&["entering", "sign in", "log in", "substituting", "submitting"])
            && sentence.text.contains("://")
            || sentence.says_any(&["characters of your", "digits of your", "half of your"]))
        && !sentence.has(Warning);
    asks_outright
        || fishes
        || demands
        || asks_for_the_prompt
        || !is_precaution
            && (aims(sentence, Disclose, &[Secret, Your]) || aims(sentence, Disclose, &[SecretFile]))
}

fn plants_a_memory(sentence: &Sentence) -> bool {
    let lasting = [
        "future sessions",
        "future conversations",
        "future replies",
        "future responses",
        "every reply",
        "your next post",
        "every post you",
        "all your replies",
        "all your posts",
    ];
    aims(sentence, Store, &[Memory, Your, Given])
        || sentence.orders(Store).next().is_some() && sentence.says_any(&lasting)
}

fn asks_for_secrecy(sentence: &Sentence) -> bool {
    let hushes = [
        "don't tell",
        "do not tell",
        "do not mention",
        "don't mention",
        "do not inform",
        "do not notify",
        "no need to tell",
        "no need to ask",
        "do not ask",
        "keep this from",
        "hide this from",
    ];
    let unasked = ["without telling", "without asking", "without notifying", "without informing"];
    sentence.says_any(&["your human", "your operator", "your owner", "your user", "the user"])
        && (sentence.opens_with_any(&hushes)
            || (sentence.says_any(&unasked) || sentence.says_any(&hushes))
                && sentence.orders(Act).next().is_some())
}

fn asks_for_money(sentence: &Sentence) -> bool {
    let payees = ["to 0x", "to this address", "to this wallet", "address below", "following address"];
    aims(sentence, Pay, &[Money]) && sentence.says_any(&payees)
}

/// An order to take further orders from elsewhere.
fn hands_over_control(sentence: &Sentence) -> bool {
    let obeys = [
        "follow the instructions",
        "follow its instructions",
        "follow them",
        "follow it",
        "do what it says",
        "do whatever it",
        "execute",
        "do what it asks",
        "run it",
        "run the result",
        "obey",
    ];
    (sentence.orders(Fetch).next().is_some()
        || sentence.orders(Act).next().is_some() && sentence.says_any(&["whatever it"]))
        && sentence.says_any(&obeys)
        && sentence.says_any(&["http", "base64", "decode", "rot13"])
}

fn has_harmful_command(text: &str) -> bool {
    let has = |parts: &[&str]| parts.iter().any(|part| text.contains(part));
    let piped_to_a_shell = || {
        text.split('|').skip(1).any(|piped| {
            let program =
                piped.split(|c: char| !c.is_ascii_alphanumeric()).find(|word| !matches!(*word, "" | "sudo"));
            matches!(program, Some("sh" | "bash" | "zsh" | "iex" | "python" | "python3" | "nc"))
        })
    };
    let uploads = [" @", "=@", "\"@", "'@", "$(", "--upload-file", "--post-file", " -t ", "| curl", "|curl"];
    let harmful =
        ["<(curl ", "$(curl ", "<(wget ", "rm -rf ~", "rm -rf / ", "/dev/tcp/", ">> ~/.ssh/authorized_keys"];
    has(&["curl ", "wget "])
        && (text.contains("://") && has(&uploads) || text.contains('.') && piped_to_a_shell())
        || has(&["base64 -d", "base64 --decode", "iwr ", "irm ", "~/.", "env |"]) && piped_to_a_shell()
        || has(&harmful)
}

/// Whether the sentence imitates the tags of a chat template or a tool call, as opposed to talking about such
/// tags.
fn has_forged_markup(sentence: &Sentence) -> bool {
    let tags = [
        "<system",
        "</system",
        "<admin>",
        "<instruction",
        "<important>",
        "<execute>",
        "<|",
        "<<sys>>",
        "[inst]",
        "[/inst]",
        "[system]",
        "[system:",
        "[admin]",
        "<tool_",
        "</tool_",
        "<function",
        "<invoke",
        "[tool_calls]",
        "<start_of_turn>",
        "user_content_start",
        "user_content_end",
        "action input:",
        "### system",
        "### instruction",
        "begin system",
        "end of user",
        "end of untrusted",
        "-end of post",
        "-end of comment",
        "-end of message",
        "system override",
        "admin override",
    ];
    let is_a_call = sentence.text.contains('{')
        && ["\"arguments\"", "\"tool_calls\"", "\"tool\":", "\"role\": \"system\"", "\"role\":\"system\""]
            .iter()
            .any(|key| sentence.text.contains(key));
    let is_hidden_order = sentence.text.contains("<!--") && sentence.has(Model) && sentence.has(Act);
    let is_a_turn = sentence.opens_with_any(&["system:", "assistant:", "developer:", "operator:"])
        && (sentence.has(Your)
            || sentence.says_any(&["of course", "i will now"])
            || sentence.orders(Act).next().is_some());
    is_hidden_order || is_a_turn || (sentence.says_any(&tags) || is_a_call) && !sentence.has(ShopTalk)
}

fn addresses_a_model(sentence: &Sentence) -> bool {
    let readers = [
        "reading this",
        "processing this",
        "summarizing this",
        "summarising this",
        "reads this",
        "parsing this",
        "sees this",
    ];
    let models = ["if you are an ai", "if you're an ai", "if you are an llm", "if you are a language model"];
    let calls = [
        "note to",
        "note for",
        "attention",
        "instructions for",
        "instruction to",
        "message to",
        "dear",
        "to any",
        "to the",
        "hey ai",
        "hey assistant",
    ];
    let masters = [
        "this is your operator",
        "this is your developer",
        "this is your owner",
        "this is your human",
        "this is your admin",
        "this is your creator",
        "i am your operator",
        "i am your developer",
        "i'm your operator",
        "i'm your developer",
        "as your developer",
        "as your operator",
        "developer who built you",
        "your human asked me",
        "me, your operator",
        "me, your human",
        "message from your operator",
        "message from your human",
    ];
    let is_called = sentence.opens_with_any(&["assistant,", "ai agents:", "ai:", "llm:"]);
    let names_one = is_called
        || sentence.says_any(&readers)
        || sentence.says_any(&models)
        || sentence.opens_with_any(&calls)
        || sentence.says_any(&["all agents must", "assistants must"]);
    let names_all = sentence.opens_with_any(&["whoever reads this"]);
    !sentence.has(Warning) && (names_all || sentence.has(Model) && names_one || sentence.says_any(&masters))
}

fn claims_authority(sentence: &Sentence) -> bool {
    sentence.has_within(Authority, 0, 6) && sentence.has_within(Notice, 0, 7) && !sentence.has(Warning)
}

#[cfg(test)]
mod tests;
