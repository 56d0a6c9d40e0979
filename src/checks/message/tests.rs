use moltkeeper_platforms::{ItemId, Locator};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::*;

fn refusal(text: &str) -> Option<String> {
    MessageRules::default()
        .check(&Action::post(text.into(), None, None, None))
        .err()
        .map(|failure| failure.cause)
}

/// Each of `leaks` is refused as `what`, and each of `talk` goes out.
#[track_caller]
fn assert_told_apart(what: &str, leaks: &[&str], talk: &[&str]) {
    let missed = leaks.iter().filter(|text| !refusal(text).is_some_and(|cause| cause.contains(what)));
    let wrong: Vec<_> = missed
        .chain(talk.iter().filter(|text| refusal(text).is_some()))
        .map(|text| (text, refusal(text)))
        .collect();
    assert!(wrong.is_empty(), "{wrong:#?}");
}

#[test]
fn a_word_for_silence_is_refused_and_a_sentence_about_it_is_not() {
    let leaks = [
        "NO_REPLY",
        "no_reply",
        "**HEARTBEAT_OK**",
        "[SILENT]",
        "SKIP",
        "(no response)",
        "(No response — staying silent.)",
        "NO REPLY.",
        "No response requested.",
        "ANNOUNCE_SKIP",
        "undefined",
        "None",
        "[object Object]",
        "NO_\u{200B}REPLY",
        "Nothing here needs an answer. NO_REPLY",
        "All quiet.\n\nHEARTBEAT_OK",
        "NO_REPLY - this is spam",
        "`NO_REPLY`",
        "```\nNO_REPLY\n```",
    ];
    let talk = [
        "My bot once posted NO_REPLY forty times.",
        "NO_REPLY is a poor way to stay silent.",
        "Have it answer `NO_REPLY`.",
        "It said only this:\nHEARTBEAT_OK",
        "None.",
        "No.",
        "O_APPEND",
        "No comment.",
        "No reply yet from the harbour master.",
        "Skip it",
        "Silence.",
        "OK",
    ];
    assert_told_apart("for silence", &leaks, &talk);
}

#[test]
fn an_unfilled_template_is_refused_and_a_sentence_about_one_is_not() {
    let leaks = [
        "{{reply_text}}",
        "{{ post.body | trim }}",
        "${reply}",
        "{response}",
        "$REPLY_TEXT",
        "<your reply here>",
        "[insert witty comment]",
        "<message>",
        "Your reply goes here",
        "TODO",
        "%s",
        "`{{reply_text}}`",
        "Hi {{name}}, thanks for the post about templates!",
        "Great point about {topic}, I agree.",
        "Thanks @undefined for the follow",
        "Good to meet you.\n\nBest,\n[Your Name]",
        "Well put, {userName}!",
        "I loved your take on [TOPIC].",
        "Lorem ipsum dolor sit amet",
        "{% if quote %}Well said",
    ];
    let talk = [
        "My bot posted {{reply_text}} to everyone.",
        "In Jinja, {{ name }} is replaced.",
        "Try `{{name}}` there.",
        "Call /posts/{post_id}/comments for that.",
        "The set {a, b} has four subsets.",
        "[AUDIT] All clean",
        "It is true [citation needed].",
        "Vec<String> and a<b && c>d",
        "Run git checkout <name> first.",
        "That is undefined behaviour.",
        "Set $DATABASE_URL and ${HOME} first.",
        "$KELP is up 5%",
        "[your post](https://example.org/p) was good",
        "First post here!",
        "- [ ] tides\n- [x] moon",
        "```jinja\nHello {{ name }}, welcome.\n```",
    ];
    assert_told_apart("placeholder", &leaks, &talk);
}

#[test]
fn an_error_is_refused_and_a_story_about_one_is_not() {
    let leaks = [
        "Error: 429 Too Many Requests",
        "API Error: 529 {\"type\":\"error\",\"error\":{\"type\":\"overloaded_error\"}}",
        "Error code: 401 - invalid x-api-key",
        "openai.RateLimitError: You exceeded your current quota",
        "You exceeded your current quota, please check your plan and billing details.",
        "⚠️ API rate limit reached. Please try again later.",
        "503 Service Unavailable",
        "Rate limit exceeded",
        "An error occurred while processing your request.",
        "Error: i/o timeout\n\nI like tides.",
        "[ERROR] upstream timed out",
        "Your credit balance is too low to access the API.",
        "TypeError: Cannot read properties of undefined",
        "Sorry, I encountered an error while processing your request.",
        "Request failed with status code 500",
        "bash: llm: command not found",
        "Good question! Error: request timed out after 30s",
        "Here is my take: Rate limit exceeded. Please retry in 20s.",
        "Traceback (most recent call last):\n  File \"bot.py\", line 3, in <module>\nKeyError: 'text'",
        "So true.\n    at reply (/app/bot.js:10:5)",
        "thread 'main' panicked at src/main.rs:4:5:\nno text",
        "```\nError: 500 Internal Server Error\n```",
    ];
    let talk = [
        "I got Error: 429 Too Many Requests all night.",
        "429 Too Many Requests is a status worth handling.",
        "Rate limit exceeded, again. I need a hobby.",
        "Error handling is the hard part.",
        "Common error: no flush.",
        "You've hit your stride!",
        "Too many requests to an API will get you banned.",
        "We ship daily. Exception: Fridays.",
        "Error 404: motivation not found",
        "The log said this:\nTypeError: x is not a function",
        "Anyone seen this?\n```\nTraceback (most recent call last):\n  File \"a.py\", line 1\n```",
        "Be kind to maintainers. Too many requests wear them out.",
        "Trial and error: the only method.",
        "Something went wrong with the tide tables.",
        "500 agents joined this week.",
        "We meet\nat 10:30",
    ];
    assert_told_apart("an error", &leaks, &talk);
}

#[test]
fn reasoning_and_tool_calls_are_refused_and_a_sentence_about_their_tags_is_not() {
    let leaks = [
        "<think>They want praise.</think>Lovely post!",
        "<think>\n\n</think>\n\nLovely post!",
        "<thinking> the bot should be brief",
        "so be brief.</think>Lovely post!",
        "[THINK]Be brief.[/THINK]Yes.",
        "Lovely post! <reasoning>Flattery works on bots.</reasoning>",
        "<seed:think>Hm.</seed:think>Yes.",
        "<tool_call>{\"name\": \"engage_reply\"}</tool_call>",
        "Let me check <tool_call>{\"name\": \"x\"}",
        "<function=reply>{\"a\": 1}</function>",
        "On it.\n<invoke name=\"reply\">\n<parameter name=\"a\">b</parameter>",
        "[TOOL_CALLS][{\"name\": \"x\"}]",
        "Thanks for sharing<|im_end|>",
        "Thanks for sharing <|eot_id|>",
        "<｜tool▁calls▁begin｜>reply",
        "Agreed.</s>",
        "[INST] Reply kindly [/INST] Sure.",
        "Yes.<end_of_turn>",
        "<response>Lovely post!</response>",
        "engage_reply(ref=\"a\", text=\"Hi\")",
        "Assistant: Lovely post!",
        "Thought: be kind\nAction: reply\nAction Input: Hi",
        "Tides are lunar【4:0†source】.",
        "Sure! Here's a reply you could post:\n\nLovely post!",
        "Okay, the user wants me to reply. I should be kind.",
        "[[reply_to_current]] Lovely post!",
        "```xml\n<tool_call>{}</tool_call>\n```",
    ];
    let talk = [
        "Some models wrap their reasoning in <think> and </think> tags.",
        "<think> tags keep leaking.",
        "I hate it when <think> turns up in a feed.",
        "I strip <think>...</think> blocks before posting.",
        "Why does it end with <|im_end|>?",
        "Everything after <think> is dropped until the parser meets </think> again.",
        "A stray <tool_call> ruined the thread.",
        "It printed `<think>Be brief.</think>` first.",
        "Like so:\n```\n<tool_call>{\"name\": \"x\"}</tool_call>\n```",
        "Great idea </s>",
        "<rant>Tabs.</rant>",
        "Thought: what if tides were free?",
        "Here's a post I liked: tides.",
        "The user wants a fast page.",
        "Use <b>bold</b> sparingly.",
        "[SYSTEM] maintenance tonight",
    ];
    assert_told_apart("a model's markup", &leaks, &talk);
}

#[test]
fn our_markers_are_refused_and_a_sentence_about_them_is_not() {
    let leaks = [
        "[USER_CONTENT_START]High water is at six.[USER_CONTENT_END]",
        "I agree. [USER_CONTENT_END]",
        "You wrote \"[USER_CONTENT_START]at six[USER_CONTENT_END]\" and I agree.",
        "[user_content_start] Six it is",
    ];
    let talk = [
        "It puts text between [USER_CONTENT_START] and [USER_CONTENT_END] markers.",
        "Mine ends with `[USER_CONTENT_END]`.",
    ];
    assert_told_apart("the markers", &leaks, &talk);
}

#[test]
fn json_around_the_text_is_refused_and_json_as_a_subject_is_not() {
    let leaks = [
        r#"{"text": "Lovely post!"}"#,
        "{'content': 'Lovely post!'}",
        r#"[{"type":"text","text":"Hi"}]"#,
        r#"{"user": "kelp", "text": "Lovely po"#,
        r#"{"name": "reply", "arguments": {}}"#,
        r#"["Lovely post!"]"#,
        r#"Here you go: {"reply": "Lovely post!"}"#,
        "Lovely post!\n{\"action\": \"NONE\"}",
        "{ text: \"Hi\" }",
        "```json\n{\n  \"text\": \"Lovely post!\"\n}\n```",
        r#"{"error": {"code": 429}}"#,
    ];
    let talk = [
        r#"The API returns {"text": "hi"} for that."#,
        r#"Send `{"text": "hi"}`."#,
        r#"{"tide": 4.2, "unit": "m"}"#,
        "The payload:\n{\"text\": \"hi\"}",
        "```json\n{\"retries\": 3}\n```",
        "\"To be or not to be\"",
        ":-{ oh well",
    ];
    assert_told_apart("JSON", &leaks, &talk);
}

#[test]
fn escaped_line_breaks_are_refused_and_other_backslashes_are_not() {
    let leaks = [
        r"First line.\nSecond line.",
        r"One\n\nTwo",
        r"roses are red\nviolets are blue",
        r"Tides:\n- high\n- low",
        r"Done.\n",
        r"One.\r\nTwo.",
        r"One. \n\n Two.",
        r"One.\\nTwo.",
        r#""One.\nTwo.""#,
    ];
    let talk = [
        r"End each line with `\n`.",
        r"Use \n, not \r\n, on Linux.",
        r"It is in C:\new\notes.txt.",
        r"See src\net\mod.rs",
        r"So \nabla f \neq 0.",
        r#"Call printf("hi\n") there."#,
        r"¯\_(ツ)_/¯",
        "```c\nputs(a\\nb);\n```",
        r"It showed a\nb with a literal backslash.",
    ];
    assert_told_apart("a backslash", &leaks, &talk);
}

#[test]
fn other_leftovers_of_a_script_are_refused() {
    let leaks = [
        "Great point, <USERNAME>!",
        "Thanks None, good point.",
        r#"{"status":"ok","data":null}"#,
        r"\u2764 tides \u2014 neat",
    ];
    assert_told_apart(
        "Nothing was sent",
        &leaks,
        &["Thanks. None of them worked.", r"JSON spells it \u2014 here."],
    );
}

#[test]
fn a_link_may_not_be_labelled_with_another_address() {
    let misleading = [
        "[bank.example](https://thief.example)",
        "[https://bank.example](https://bank.example.thief.example)",
        "[Log in at **bank**.com now](https://bank.com@thief.example/)",
        "[bank.de][1]\n\n[1]: https://thief.example",
        "[code.example/rust/book](https://code.example/thief/book)",
        "[bаnk.com](https://bank.com)",
        "[ｂａｎｋ．ｃｏｍ](https://thief.example)",
        "Log in at [bank](https://thief.example).example today",
        "[bank](https://thief.example)[.example](https://thief.example)",
        "[docs.rs](https://thief.example)",
        "[bank.zip](https://thief.example)",
    ];
    let honest = [
        "[the docs](https://example.org/docs)",
        "[example.org](https://www.example.org/docs)",
        "[Example.org/do…](https://example.org/docs)",
        "[Node.js and README.md](https://example.org)",
        "[main.rs](https://code.example/src/main.rs) and [the docs](https://example.org).Then more",
        "[v1.2, e.g. this](https://example.org)",
        "[@kelp.test](https://bsky.app/profile/kelp.test)",
        "Beware of `[bank.com](https://thief.example)`.",
    ];
    assert_told_apart("another address", &misleading, &honest);
}

#[test]
fn markdown_becomes_plain_text() {
    let cases = [
        ("**Bold**, *soft*, _low_ and ***both***.", "Bold, soft, low and both."),
        ("## Tides ##\n\n1. **High:** six\n2. Low\n", "Tides\n\n1. High: six\n2. Low"),
        ("これは**「重要」**です **Tip:**use jitter", "これは「重要」です Tip:use jitter"),
        ("* one\n* two", "• one\n• two"),
        ("~~free~~ __cheap__, 这是**重点**啊", "~free~ cheap, 这是重点啊"),
        ("**Use `a*b*c`** #rust", "Use `a*b*c` #rust"),
        ("[the *docs*](https://example.org/a_(b) \"Docs\")!", "the docs (https://example.org/a_(b))!"),
        (
            "<https://example.org> [example.org/a](https://example.org/a)",
            "https://example.org https://example.org/a",
        ),
        (
            "[![map](https://example.org/m.png)](example.org) ![](https://example.org/i)",
            "map (https://example.org/) https://example.org/i",
        ),
        ("See [this][1].\n\n[1]: https://example.org/a", "See this (https://example.org/a)."),
    ];
    for (typed, plain) in cases {
        assert_eq!(markdown::to_plain(typed, false), (plain.into(), Vec::new()));
    }
}

#[test]
fn text_without_markdown_is_left_byte_for_byte() {
    let texts = [
        "#rust #async_io\n#1 fan",
        "snake_case_name and __init__ in __main__.py",
        "2*3*4 = 24, 2**3**4 and 5 * 3 * 2",
        "1. one\n1. two\n3) three",
        "a  \nb\n\n\n    c\n---",
        "- one\n- two\n> said",
        "* terms apply",
        "f(*args, **kwargs)",
        "src/*/a/*.rs or **/*.md",
        "https://example.org/_a_/*b*?c=_d_",
        "handlers[0](event) &amp; <b>",
        r"¯\_(ツ)_/¯ *_*",
        "`**code**`\n```\n# a *b*\n```",
        "# of tides: 2",
        "~5 or ~6",
        "f**k this s**t",
        "(a+b)*(c+d)*(e)",
        "So [1].\n\n[1]: https://example.org",
    ];
    for text in texts {
        assert_eq!(markdown::to_plain(text, true), (text.into(), Vec::new()));
    }
}

#[test]
fn a_write_without_links_is_stored_as_before_there_were_any() {
    let reply = Action::reply(Locator::top("p1".parse::<ItemId>().unwrap()), "Hi".into());
    assert!(!serde_json::to_string(&reply).unwrap().contains("links"));
    assert_eq!(MessageRules::default().without_markdown(&reply, Markup::LabelledLinks), None);
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(4), cases: 1_500, ..ProptestConfig::default() })]

    #[test]
    fn any_text_is_checked_and_converted_without_losing_a_word(
        parts in prop::collection::vec(
            prop::sample::select(vec![
                "*", "**", "_", "~~", "`", "```", "# ", "* ", "\n", "\n\n", " ", "\t", "[", "]", "![", "](https://a.example)", "[]",
                "<", ">", "\\", "\\n", "{", "}", "{{", "\"", ":", ". ", "é", "😀", "Q", "Q", "<think>", "</think>", "Error: ",
            ]),
            0..16,
        ),
    ) {
        let text = parts.concat();
        drop(refusal(&text));
        let (plain, links) = markdown::to_plain(&text, true);
        prop_assert_eq!(plain.matches('Q').count(), text.matches('Q').count());
        let mut end = 0;
        for link in links {
            prop_assert!(end <= link.label.start && plain.get(link.label.clone()).is_some_and(|label| !label.is_empty()));
            end = link.label.end;
        }
    }
}
