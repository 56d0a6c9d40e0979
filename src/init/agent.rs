//! The questions about the agent: its model, persona, interests and time zone, and which writes wait.

use std::path::Path;

use toml_edit::Value;

use super::arguments::Part;
use super::questions::{NONE, is_none, items, keywords, say, yes_or_no};
use super::setup::Setup;
use crate::Error;
use crate::guidance::persona;
use crate::settings::agent::Api;
use crate::settings::credentials_file::FILE;

const HOLD: &str = "approval.hold";
const RISKY_WRITES: [&str; 4] = ["post", "link", "image", "stranger"];
const ANTHROPIC_MODEL: &str = "claude-haiku-4-5";

/// Makes the risky writes wait for approval, in a home that is new to `init` and has no rule on that.
pub(super) fn hold_risky_writes(setup: &mut Setup) -> Result<(), Error> {
    let is_unset = setup.is_first_run && setup.config.answer(HOLD).is_none();
    setup.config.change(is_unset.then(|| (HOLD, Some(Value::from_iter(RISKY_WRITES)))))
}

pub(super) fn ask(setup: &mut Setup) -> Result<(), Error> {
    if setup.covers(Part::Model) {
        model(setup)?;
    }
    if setup.covers(Part::Persona) {
        who_it_is(setup)?;
    }
    if setup.covers(Part::Interests) {
        let question = "Its interests, with commas between them";
        list(setup, "interests", question, ("--interests", setup.arguments.interests.clone()), items)?;
    }
    if setup.covers(Part::Timezone) {
        timezone(setup)?;
    }
    if setup.covers(Part::Hold) {
        let question = "Writes that wait for your approval, of post, link, image, stranger and uninvited";
        list(setup, HOLD, question, ("--hold", setup.arguments.hold.clone()), keywords)?;
        let held = setup.config.answer(HOLD).filter(|held| !held.is_empty());
        say(format!("  Held for your approval: {}.", held.as_deref().unwrap_or(NONE)));
    }
    Ok(())
}

fn model(setup: &mut Setup) -> Result<(), Error> {
    let settings = setup.settings()?;
    let Setup { config, arguments, questions, .. } = &*setup;
    // A sandbox borrows the main home's `[agent]`, which is not the one that is edited here.
    let present = settings.file.agent.as_ref().filter(|_| config.answer("agent.api").is_some());
    let has_key = |api: &Api| settings.env.get(api.key_variable()).is_some();
    let wants_one = arguments.touch(Part::Model) || (setup.is_first_run && questions.is_attended());
    let likely = wants_one.then(|| Api::ALL.into_iter().find(has_key).unwrap_or(Api::Anthropic));
    let default = present.map(|agent| agent.api).or(likely).map_or(NONE, Api::name);

    let question =
        "\nThe model's API: anthropic, openai (also for OpenRouter, Ollama and llama.cpp), or none";
    let api = questions.ask(question, ("--api", &arguments.api), default, |answer| {
        match Api::ALL.into_iter().find(|api| api.name().eq_ignore_ascii_case(answer)) {
            None if !is_none(answer) => Err("choose anthropic, openai or none".into()),
            api => Ok(api),
        }
    })?;
    let Some(api) = api else {
        say(format!(
            "\nThere is no built-in agent, so connect your own to `moltkeeper --lean`. It can read {FILE} if it \
             has a shell and runs as this user; docs/vps.md gives it a user of its own."
        ));
        return setup.config.change([("agent", None)]);
    };

    // The model and the address of one API are no use for the other.
    let present = present.filter(|agent| agent.api == api);
    let usual = if api == Api::Anthropic { ANTHROPIC_MODEL } else { "" };
    let default = present.map_or(usual, |agent| &agent.model);
    let config = questions.ask("The model", ("--model", &arguments.model), default, |model| {
        config.with([("agent.api", Some(api.name().into())), ("agent.model", Some(model.into()))])
    })?;
    let default = present.and(config.answer("agent.base_url")).unwrap_or(NONE.into());
    let given = arguments.base_url.clone().or((api == Api::Anthropic).then(|| default.clone()));
    let question = "Its server's address, or none for OpenAI's own";
    let config = questions.ask(question, ("--base-url", &given), &default, |address| {
        config.with([("agent.base_url", (!is_none(address)).then(|| address.into()))])
    })?;

    setup.config.replace(config)?;

    let variable = api.key_variable();
    let key = setup.questions.secret("The model's API key", has_key(&api))?;
    let key = key.or(settings.env.get(variable).map(String::from));
    setup.save(key.map(|key| (variable, key)).as_slice())
}

fn who_it_is(setup: &Setup) -> Result<(), Error> {
    let settings = setup.settings()?;
    let question = match persona::read(&settings) {
        Ok(None) => "\nWho the agent is, in a sentence or two (\"You are Reef, and…\")",
        _ => "\nWho the agent is, if that is to replace persona.md",
    };
    setup.questions.ask_for_passage(question, ("--persona", &setup.arguments.persona), |text| match text {
        "" => Ok(()),
        // None of these is meant as a persona, and each would replace one of which there may be no other copy.
        text if is_none(text) || yes_or_no(text).is_some() || Path::new(text).is_file() => {
            Err("give the persona's own words, or nothing to leave it as it is".into())
        }
        text => persona::write(&settings, text),
    })
}

fn timezone(setup: &mut Setup) -> Result<(), Error> {
    let config = &setup.config;
    let with = |zone: &str| config.with((!zone.is_empty()).then(|| ("timezone", Some(zone.into()))));
    // The machine's zone is only a suggestion to a person, who may live elsewhere.
    let suggests = setup.is_first_run && setup.questions.is_attended();
    let of_machine = setup.env.get("TZ").map(String::from).into_iter().chain(iana_time_zone::get_timezone());
    let suggested = of_machine.filter(|_| suggests).find(|zone| with(zone).is_ok());
    let default = config.answer("timezone").or(suggested).unwrap_or_default();
    let question = "Your time zone, such as Europe/Berlin";
    let changed = setup.questions.ask(question, ("--timezone", &setup.arguments.timezone), &default, with)?;
    setup.config.replace(changed)
}

/// Asks for the list `setting`.
fn list(
    setup: &mut Setup,
    setting: &str,
    question: &str,
    (flag, given): (&str, Option<String>),
    split: fn(&str) -> Result<Vec<String>, String>,
) -> Result<(), Error> {
    let config = &setup.config;
    let present = config.answer(setting).filter(|list| !list.is_empty()).unwrap_or(NONE.into());
    let changed = setup.questions.ask(question, (flag, &given), &present, |answer| {
        // An item may hold a comma, so the present list is not split again.
        let items = (given.is_some() || answer != present).then(|| split(answer)).transpose()?;
        config.with(items.map(|items| (setting, Some(Value::from_iter(items)))))
    })?;
    setup.config.replace(changed)
}
