//! Plays one story once, under names of its own.
//!
//! A story's first round sends it as written, with every read at every version. Later rounds put variations before its
//! steps; what follows then shows whether a refused request really changed nothing. Such a round ends early once
//! the servers may be in different states.

use std::collections::BTreeMap;

use anyhow::{Context, Result};
use klamm_wire::ErrorCode;
use serde_json::Value;

use super::Plan;
use super::compare::differences;
use super::data::{Api, Effect, Step, Story};
use super::generator::Generator;
use super::ledger::Ledger;
use super::link::Link;
use super::pair::{Both, Outcome, Pair};
use super::request::{Filler, Variables};
use super::schema::Versions;
use super::values::{brief, find_all};

const VARIATIONS_OF_A_READ: usize = 3;
/// Most writes go as written, so that the story keeps its meaning.
const ONE_WRITE_IN: u64 = 3;

pub struct Round<'a, 'b> {
    pub plan: &'a Plan,
    pub advertised: &'b BTreeMap<String, Versions>,
    pub generator: &'b mut Generator<'a>,
    pub ledger: &'b mut Ledger,
    pub pair: Pair<'a, 'b>,
    pub prefix: &'b str,
    pub number: u32,
    pub state: State<'a>,
}

#[derive(Default)]
pub struct State<'a> {
    variables: Variables,
    held: Vec<(Sent<'a>, Both<Link>)>,
    origin: String,
    diverged: bool,
}

struct Sent<'a> {
    step: &'a Step,
    api: &'a Api,
    version: i16,
    variation: Option<String>,
}

impl<'a> Round<'a, '_> {
    pub fn play(mut self, story: &'a Story) -> Result<()> {
        for (index, step) in story.steps.iter().enumerate() {
            if step.once && self.number > 1 {
                continue;
            }
            self.state.origin = format!("{} round {} step {}", story.name, self.number, index + 1);
            self.take(step).with_context(|| self.state.origin.clone())?;
        }
        Ok(())
    }

    fn take(&mut self, step: &'a Step) -> Result<()> {
        let api = self.plan.apis.get(&step.api).with_context(|| format!("requests.yaml lacks {}", step.api))?;
        let message = self.plan.schemas.request(&step.api)?;
        let Some(advertised) = self.advertised.get(&step.api) else { return Ok(()) };
        let wanted = step.versions.as_ref().unwrap_or(&message.versions);
        let allowed: Vec<_> = advertised.clone().filter(|version| wanted.contains(version)).collect();
        let Some(drawn) = self.generator.version(&allowed) else { return Ok(()) };

        let is_read = api.effect == Effect::Nothing && step.until.is_none();
        let is_varied = step.varied && self.number > 1 && self.plan.api.as_ref().is_none_or(|api| *api == step.api);
        let variations = if is_read { VARIATIONS_OF_A_READ } else { self.generator.one_in(ONE_WRITE_IN).into() };
        for _ in 0..if is_varied { variations } else { 0 } {
            let version = self.generator.version(&allowed).unwrap_or(drawn);
            let request = self.fill(step, api, version)?;
            if let Some(variation) = self.generator.vary(&step.api, &message.fields, version, &request) {
                self.send(Sent { step, api, version, variation: Some(variation.label) }, &variation.request)?;
            }
        }

        let unsent = allowed.iter().rev().copied().find(|version| !self.ledger.is_exercised(&step.api, *version));
        let versions = match self.number {
            1 if is_read && step.varied => allowed,
            // The same in every run, so that the known differences occur whatever the seed.
            1 => allowed[allowed.len() - 1..].to_vec(),
            _ => vec![unsent.unwrap_or(drawn)],
        };
        for version in versions {
            let request = self.fill(step, api, version)?;
            self.send(Sent { step, api, version, variation: None }, &request)?;
        }
        Ok(())
    }

    fn fill(&self, step: &Step, api: &Api, version: i16) -> Result<Value> {
        let (schemas, variables) = (&self.plan.schemas, &self.state.variables);
        Filler { schemas, version, variables, actor: &step.actor, prefix: self.prefix }.request(step, &api.usual)
    }

    fn send(&mut self, sent: Sent<'a>, request: &Value) -> Result<()> {
        if self.state.diverged {
            return Ok(());
        }
        let (name, effect) = (&sent.step.api, sent.api.effect);
        self.ledger.count(name, sent.version);
        if self.plan.trace {
            println!("{}: {name} v{} {}", self.state.origin, sent.version, brief(request, 1000));
        }
        let outcome = match &sent.step.until {
            Some(text) => Outcome::Replies(self.pair.repeat(name, sent.version, request, text)?),
            None => self.pair.exchange(name, sent.version, request, effect)?,
        };
        let earlier = self.state.held.len();
        match outcome {
            Outcome::Replies(replies) => self.judge(&sent, &replies),
            Outcome::Held(links) => self.state.held.push((sent, links)),
        }
        if matches!(effect, Effect::Groups | Effect::Rebalance) && !self.state.diverged {
            for (sent, mut links) in self.state.held.drain(..earlier).collect::<Vec<_>>() {
                match self.pair.collect(&mut links)? {
                    Some(replies) => self.judge(&sent, &replies),
                    None => self.state.held.push((sent, links)),
                }
            }
        }
        Ok(())
    }

    fn judge(&mut self, sent: &Sent, [kafka, klamm]: &Both<Value>) {
        let Sent { step, api, version, variation } = sent;
        if self.plan.trace {
            println!("  Kafka: {}\n  Klamm: {}", brief(kafka, 1500), brief(klamm, 1500));
        }
        let mut label = brief(&step.changes.clone().into(), 200);
        label.extend(variation.iter().map(|variation| format!(" but {variation}")));
        for difference in differences(&self.plan.rules, &step.api, kafka, klamm) {
            self.ledger.record(&step.api, *version, &label, &self.state.origin, &difference);
            self.state.diverged |= difference.is_of_outcome() && api.effect != Effect::Nothing && self.number > 1;
        }
        let code = kafka["ErrorCode"].as_i64().map_or(ErrorCode::None, |code| (code as i16).into());
        if code == ErrorCode::None || code == ErrorCode::MemberIdRequired {
            for (name, field) in &api.saves {
                // A variation may move an epoch on, but does not become the actor.
                let is_news = |value: &&Value| {
                    if value.is_number() { *value != -1 } else { variation.is_none() && !value.is_null() }
                };
                if let Some(value) = find_all(kafka, field).into_iter().next().filter(is_news) {
                    self.state.variables.insert((step.actor.clone(), name.clone()), value.clone());
                }
            }
        }
    }
}
