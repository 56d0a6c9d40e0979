//! Telling a request to be left alone from every other use of "stop".
//!
//! A request is a clause in the imperative whose object is our contact with the speaker. So each pattern must
//! match at the start of a clause, after any courtesies such as "please", and most must reach its end too.
//! The patterns here are English, and [`phrases`] has the other languages.
//!
//! Some wordings are missed, and the agent can then mute the author. A request that was never fetched or read
//! cannot be honoured.

use std::sync::LazyLock;

use moltkeeper_actors::checks::LazyRegex;
use regex::Regex;

use super::{pattern, phrases, plain};

/// What a message to us says about hearing from us again.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Tone {
    /// It asks us to stop.
    Stop,
    /// It only thanks, agrees, says goodbye or complains about us.
    Parting,
    /// It asks for an answer.
    Inviting,
    Other,
}

/// Words that can open a request without changing it.
const OPENERS: &str = "please|pls|plz|kindly|just|now|ok|okay|hey|hi|yo|oh|ugh|no|nope|so|and|but|also|then|seriously|\
    honestly|really|literally|dude|bro|man|bot|robot|again|maybe|fucking|ffs|omg|god|sorry|thanks|thank you|i said|i mean it|\
    for the last time|for the love of god|from now on|in future|in the future|going forward|do me a favou?r|\
    (?:can|could|would|will|wont|cant) (?:you|u)|(?:would|do) you mind|why dont you|how about you|\
    i (?:want|need|would like|asked|told|ask|beg) you(?: to)?|id like (?:for )?you to|\
    i(?:m| am) (?:asking|telling|begging) you(?: to)?|ive (?:already )?(?:asked|told) you(?: \\w+)?? to|\
    you (?:can|may|should|must|need to|have to|really need to)|i(?:d| would)? (?:really )?(?:wish|appreciate(?: it)? if|prefer(?: it)?(?: if| that)?|rather)(?: you(?:d| would| could)?)?|\
    (?:tell|make|get) (?:your|this|the) (?:bot|agent|ai|thing)(?: to)?|(?:its )?time to";
/// Polite openings after which "stopped" or "not" also makes a request, as in "I wish you stopped replying".
const WISH: &str = "(?:can|could|would|will) (?:you|u)|(?:would|do) you mind|(?:i(?:d| would)? (?:really )?(?:wish|appreciate(?: it)? if|prefer(?: it)?(?: if| that)?|rather)) you(?:d| would)?|please";
/// Words that can close a request.
const CLOSERS: &str = "please|pls|plz|now|right now|already|again|ever|ever again|any ?more|any further|further|for good|forever|\
    thanks|thank you|thx|ok|okay|bot|dude|from now on|in (?:the )?future|going forward|at all|all the time|constantly|\
    immediately|altogether|here|either";
/// Verbs of contact that need no object: "stop replying" can only mean replying to the speaker.
const ANSWERING: &str = "(?:auto.?)?(?:repl(?:y|ying|ied)|respond(?:ing|ed)?|answer(?:ing|ed)?|messag(?:e|ing|ed)|spam(?:ming)?|\
    comment(?:ing|ed)?|contact(?:ing|ed)?|tag(?:ging|ged)?|ping(?:ing|ed)?|mention(?:ing|ed)?|writ(?:e|ing) back|talking";
/// Verbs of contact that make a request only with an object such as "me", as in "stop following me".
const APPROACHING: &str = "talk|speak(?:ing)?|writ(?:e|ing)|bother(?:ing)?|pester(?:ing)?|harass(?:ing)?|bug(?:ging)?|annoy(?:ing)?|\
    follow(?:ing)?|stalk(?:ing)?|interact(?:ing)?|engag(?:e|ing)|dm(?:ing)?|text(?:ing)?|@(?:.?ing)?|notify(?:ing)?|address(?:ing)?|\
    reach(?:ing)? out|liking|quoting|posting|hounding|nagging|flooding|clogging(?: up)?|filling(?: up)?|showing up|popping up|\
    butting|jumping|barging";
const US: &str = "me|us|(?:(?:all|any|every one) (?:of )?)?(?:my|our) (?:\\w+ )?(?:posts?|threads?|comments?|replies|mentions|notifications|notifs|\
    account|messages?|skeets?|stuff|feed|timeline|inbox|conversations?)|this (?:thread|account|conversation)|\
    (?:everything|anything|every \\w+) (?:that )?i \\w+";
const CONTACT: &str =
    "repl(?:y|ies)|responses?|messages?|comments?|mentions?|pings?|notifications|contact|interactions?|spam";

/// What the message `text`, which was said to us, asks for.
pub(crate) fn tone(text: &str) -> Tone {
    static INVITATION: LazyRegex = LazyRegex::new(
        r"[?¿؟]|\b(?:changed my mind|(?:can|could|would) you|tell me|help me|(?:please|do) (?:explain|tell|help|share|continue|go on)|you (?:can|may) (?:reply|answer|respond|talk)|feel free|carry on|come back|take (?:it|that) back|unstop|never ?mind|question|id (?:like|love) (?:to|your)|i (?:do )?(?:want|need) (?:your|to know|to hear|help)|second thoughts?)\b",
    );
    static PARTING: LazyRegex = LazyRegex::new(
        r"^(?:\W|\b(?:ok|okay|k|good|great|fine|finally|thanks?|thank you|thx|ty|cheers|bye|goodbye|riddance|whatever|noted|understood|got it|appreciated?|it|that|much|so|very|for|understanding|stopping|listening|no worries|about time|yes|yeah|sure|cool|ugh|bot|i|you too|take care)\b)*$",
    );
    // A complaint can have the form of a question and still want no answer, so it is tested before
    // `INVITATION`.
    static COMPLAINT: LazyRegex = LazyRegex::new(
        r"\b(?:what part of|(?:did|do|can|cant|didnt|dont) (?:you|u) (?:not |even )?(?:hear|read|listen|understand)(?: me| that| what i (?:just )?said)?\s*(?:[?!.]|$)|(?:why (?:are|r) (?:you|u)|youre|you are) still (?:here|replying|talking|going|at it)|are you (?:deaf|stupid|dumb|broken|kidding me)|i mean(?:t)? it|(?:reported|blocked|muted) and (?:reported|blocked|muted)|(?:reporting|blocking|muting|reported|blocked|muted|report|block) (?:you|this (?:bot|account))|(?:spam|stupid|dumb|annoying|damn|fucking) ?bots?|ugh|wtf|unbelievable)|^\W*(?:reported|blocked|muted|seriously|really)\W*$",
    );
    let words = own_words(text);
    if asks_to_stop(&words) {
        Tone::Stop
    } else if COMPLAINT.is_match(&words) {
        Tone::Parting
    } else if INVITATION.is_match(&words) {
        Tone::Inviting
    } else if PARTING.is_match(&words) || phrases::only_thanks(&words) {
        Tone::Parting
    } else {
        Tone::Other
    }
}

/// The text without names, links, code and quotations, which are not the speaker's request.
fn own_words(text: &str) -> String {
    static BORROWED: LazyRegex = LazyRegex::new(
        r#"(?s)```.*?```|`[^`\n]*`|"[^"\n]*"|“[^”\n]*”|„[^“”\n]*[“”]|«[^»\n]*»|「[^」\n]*」|『[^』\n]*』|https?://\S+"#,
    );
    // The host in a name may have a port, which snac (a Mastodon-compatible server) writes into the text.
    static NAMES: LazyRegex = LazyRegex::new(r"(^|[^a-z0-9])@[a-z0-9_-]+(?:[.@][a-z0-9_-]+)*(?::[0-9]+)?");
    // A line quoted with `>` is dropped without a placeholder, so that a "stop" below it still counts as the
    // whole message.
    let text = plain(text);
    let own_lines: Vec<_> = text.lines().filter(|line| !line.trim_start().starts_with('>')).collect();
    let text = own_lines.join("\n").replace("@ing ", "tagging ");
    NAMES.replace_all(&BORROWED.replace_all(&text, " quoted "), "$1").into_owned()
}

fn asks_to_stop(words: &str) -> bool {
    static BREAK: LazyRegex = LazyRegex::new(r"[.!?;:,\n…—–()。、¡¿]+| - |\b(?:but|and|so)\b");
    static NOT_A_WORD: LazyRegex = LazyRegex::new(r"[^\w@#]+|[\x{FE0F}_]");
    static PLAYFUL: LazyRegex = LazyRegex::new(
        r"\b(?:lol|lmao|a?(?:ha){2,}h?|blush\w*|funny|hilarious|laugh\w*|too (?:kind|good|cute|sweet)|kidding|jk|dying|(?:ja){2,}j?|k{3,}|rsrs\w*|mdr+|ptdr+|(?:wk){2,}|а?(?:ха){2,}х?)\b|[😂🤣😆😊😍🥰笑]|(?m:ww$)|哈哈|\x{110F}{2}|ههه",
    );
    static ANNOYED: LazyRegex = LazyRegex::new(
        r"\b(?:annoy\w*|spam\w*|creepy|unwanted|(?:didnt|never|nobody|no one) ask\w*|not interested|(?:tired|sick) of|fed up|i mean it|had enough|dont (?:want|care|need)|not helpful|your replies|(?:a|you|stupid|dumb) bot|im done|block(?:ing)? you)\b",
    );
    static COURTESY: LazyLock<Regex> =
        LazyLock::new(|| pattern(&format!("^(?:(?:{OPENERS}|{CLOSERS}|bye|goodbye)(?: |$))*$")));
    static BARE: LazyLock<Regex> = LazyLock::new(|| {
        let bare = "(?:sto+p+ ?)+(?: it| that| this| doing (?:that|this)| with (?:this|that))?|stopping|(?:thats |thats quite |ive had )?enough(?: of (?:this|that|you))?|\
                    no more|(?:dont|do not|never) (?:ever )?do (?:that|this) again|quit it|cut it out|knock it off|give it a rest|be quiet|shut up|shush|drop it|back off";
        pattern(&format!("^(?<opener>(?:(?:{OPENERS}) )*)(?:{bare})(?<closer>(?: (?:{CLOSERS}))*)$"))
    });
    static POLITE: LazyRegex = LazyRegex::new(
        r"\b(?:please|pls|plz|kindly|(?:can|could|would|will|want|need|like|asking|told|asked) (?:you|u)|i said)\b",
    );

    let clauses: Vec<String> = BREAK
        .split(words)
        .map(|clause| NOT_A_WORD.replace_all(clause, " ").split_whitespace().collect::<Vec<_>>().join(" "))
        .filter(|clause| !clause.is_empty())
        .collect();
    if clauses.iter().any(|clause| is_request(clause)) || phrases::has_request(words) {
        return true;
    }
    // A bare "stop" is also said in delight or in the middle of advice, so the rest of the message decides.
    if phrases::says_stop(words) {
        return !PLAYFUL.is_match(words);
    }
    let bare: Vec<_> = clauses.iter().filter_map(|clause| BARE.captures(clause)).collect();
    if bare.is_empty() || PLAYFUL.is_match(words) {
        return false;
    }
    let alone = clauses.iter().all(|clause| BARE.is_match(clause) || COURTESY.is_match(clause));
    let asked =
        bare.iter().any(|parts| POLITE.is_match(&parts["opener"]) || POLITE.is_match(&parts["closer"]));
    alone || (words.split_whitespace().count() <= 40 && (asked || ANNOYED.is_match(words)))
}

/// Whether one clause, of words and single spaces, is a request whatever surrounds it.
fn is_request(clause: &str) -> bool {
    static REQUEST: LazyLock<Regex> = LazyLock::new(|| {
        let cease = format!(
            "(?:stop|quit|cease|dont|do not|never|no more|refrain from|enough|(?:{WISH}) (?:please )?(?:stopped|stopping|didnt|did not|not|no longer))(?: ever| fucking| constantly| automatically| keep)?"
        );
        let verb = format!("(?:{ANSWERING})|{APPROACHING})");
        let towards = "(?: (?:to|with|on|at|in|into|under))?";
        let unwanted =
            "(?:i|we) (?:really |just )?(?:dont|do not|no longer|never) (?:want|wish|need|consent)";
        let bots = "(?:an? |your |this |any )?(?:bots?|ais?|llms?|robots?|agents?|automated accounts?)";
        let whole = [
            format!("{cease} {ANSWERING})"),
            "go away|get lost|(?:piss|fuck|buzz|bug|sod|bugger) off|stfu|shut the \\w+ up|begone|stay away|leave me|block me".into(),
            "(?:i(?: want to| would like to|d like to|m)? )?(?:unsubscribe|opt(?:ing)? ?out)(?: me)?|opt me out|#?nobots?".into(),
            "(?:this|our) conversation is (?:over|finished)|were done here|i(?:m| am) done with (?:you|this conversation)|enough (?:from|out of) you".into(),
            format!("(?:no more|no further|(?:stop|enough)(?: with| of| sending)?)(?: the| these| your| this| all the)?(?: automated| bot| ai)? (?:{CONTACT})(?: from you| to me)?"),
            format!("{unwanted} (?:any )?(?:more |further |your |these |this |bot |automated |ai )+(?:{CONTACT})"),
            format!("no bots(?: (?:in|on) (?:{US}))?|(?:mute|ignore) me|(?:go )?(?:bother|pester|spam|annoy) (?:someone|somebody) else"),
            format!("(?:cease|stop|end) all (?:{CONTACT}|communication)(?: with me)?|{cease} send(?:ing)? (?:these|those)"),
            format!("(?:thats|ive had|i have had) enough (?:of )?(?:your (?:{CONTACT})|(?:{CONTACT}) from you)"),
            format!("i (?:dont|do not) (?:talk|speak|chat|engage|interact) (?:to|with) {bots}"),
        ];
        let opening = [
            format!("{cease} {verb}{towards} (?:{US})"),
            format!("{cease} send(?:ing)? (?:me|us) (?:any |these |your |more |this |automated )*(?:{CONTACT}|anything|stuff|things|(?:these|this|those)(?: again| any ?more)?$)"),
            format!("leave (?:{US}) (?:(?:the \\w+ )?alone|be|in peace|out of (?:this|it|your))"),
            "(?:un ?tag|unfollow|unmention|unsubscribe) (?:me|us)|(?:remove|take|drop|exclude) (?:me|us) (?:from|off|out of) (?:this|your|these)".into(),
            format!("(?:stay|keep|get) (?:out of|away from|off) (?:{US})"),
            format!("{unwanted} to (?:hear (?:\\w+ ){{0,2}}from|(?:talk|speak|chat) (?:to|with)|(?:interact|engage) with|be (?:contacted|tagged|mentioned|messaged|answered) by) (?:you|{bots})"),
            format!("{unwanted} to (?:be (?:contacted|tagged|mentioned|messaged|pinged)|(?:get|receive|see) (?:any )?(?:more |further |your |these )+(?:{CONTACT}))"),
            format!("{unwanted} (?:you|{bots}) (?:to )?(?:{verb}{towards}|in) (?:{US})"),
            format!("{unwanted} (?:any )?(?:more |further )?(?:{CONTACT}) from (?:you|{bots})"),
            format!("(?:i(?:m| am) )?(?:not interested in|done|tired of|sick of) (?:(?:talking|speaking|chatting) (?:to|with) (?:you|{bots})|hearing from you|your (?:{CONTACT}))"),
            format!("your (?:{CONTACT}) (?:are|is) (?:not welcome|not wanted|unwanted|unwelcome)"),
            format!("why (?:do you keep|are you still|wont you stop) {verb}{towards} (?:{US})"),
            "i(?: want|d like| would like) to be left alone|how (?:do|can) i (?:make you stop|get you to stop|opt out of your)".into(),
        ];
        pattern(&format!(
            "^(?:(?:{OPENERS}) )*(?:(?:{})(?: (?:{CLOSERS}))*$|(?:{})\\b(?<rest>.*))",
            whole.join("|"),
            opening.join("|"),
        ))
    });
    // Some endings turn a request to stop into something else. "Don't answer me in French" asks for another
    // kind of answer, and "don't answer me until Monday" for a later one.
    static QUALIFIED: LazyRegex = LazyRegex::new(
        r"^ (?:like|as|until|till|before|yet|if|using|only|without|in (?:\w+(?:ish|ese|an|ch)|caps|all caps|json|markdown|riddles|bullet)|with (?:a |an |just |only )?(?:code|links?|questions?|emojis?|json|lists?|bullet))\b",
    );
    REQUEST
        .captures(clause)
        .is_some_and(|parts| !parts.name("rest").is_some_and(|rest| QUALIFIED.is_match(rest.as_str())))
}
