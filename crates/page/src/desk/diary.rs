//! What was done to a run: its inputs, to replay it, and its deeds, to write it as a scenario.

use std::collections::BTreeMap;

use bytes::Bytes;
use klamm_lab::internal::{Input, Setup, Stamp};

use crate::sharing::{Deed, Script};

const DEEDS: usize = 20_000;

pub struct Diary {
    script: Script,
    bytes_left: usize,
    /// The step from which inputs were left out, so that the script no longer gives this run.
    torn_at: Option<u64>,
    deeds: Vec<Deed>,
    /// Each by its call, which the scenario's lacks, with its text and its place among the deeds.
    under_way: BTreeMap<Option<u64>, (String, usize)>,
}

impl Diary {
    pub fn new(setup: Setup, bytes: usize) -> Self {
        let script = Script { setup, inputs: Vec::new(), end: None };
        Self { script, bytes_left: bytes, torn_at: None, deeds: Vec::new(), under_way: BTreeMap::new() }
    }

    pub fn setup(&self) -> &Setup {
        &self.script.setup
    }

    pub fn inputs(&self) -> &[(Stamp, Input)] {
        &self.script.inputs
    }

    /// Why the run cannot be made again.
    pub fn tear(&self) -> Option<&'static str> {
        self.torn_at.map(|_| "this run has had more input, such as from outside clients, than the lab's memory keeps")
    }

    /// Why no link can reach that far. What outside clients sent is gone even before, and no link holds that.
    pub fn tear_by(&self, stamp: Stamp) -> Option<&'static str> {
        self.tear().filter(|_| self.torn_at <= Some(stamp.step))
    }

    pub fn note(&mut self, stamp: Stamp, input: &Input) {
        if self.torn_at.is_some() {
            return;
        }
        let payload = match input {
            Input::Received { bytes, .. } => bytes.len(),
            Input::Registry { request, .. } => request.target.len() + request.body.len(),
            Input::Act { action: text, .. }
            | Input::Testify { json: text, .. }
            | Input::Opened { client: text, .. } => text.len(),
            _ => 0,
        };
        let Some(bytes_left) = self.bytes_left.checked_sub(2 * size_of::<(Stamp, Input)>() + payload) else {
            self.torn_at = Some(stamp.step);
            // What is left still tells an export who took part.
            self.script.inputs.retain(|(_, input)| !matches!(input, Input::Received { .. } | Input::Written { .. }));
            return self.script.inputs.shrink_to_fit();
        };
        self.bytes_left = bytes_left;
        self.script.inputs.push((
            stamp,
            match input {
                // A few bytes would keep the whole buffer that they were read into.
                Input::Received { connection, bytes } => {
                    Input::Received { connection: *connection, bytes: Bytes::copy_from_slice(bytes) }
                }
                _ => input.clone(),
            },
        ));
    }

    /// With the first so many inputs.
    pub fn script(&self, inputs: usize, end: (Stamp, u64)) -> Script {
        let inputs = self.script.inputs.iter().take(inputs).cloned().collect();
        Script { setup: self.script.setup.clone(), inputs, end: Some(end) }
    }

    pub fn began(&mut self, stamp: Stamp, call: Option<u64>, text: String) {
        self.under_way.insert(call, (text.clone(), self.deeds.len()));
        self.add(Deed::Action { text, began: stamp, ended: None, has_failed: false });
    }

    /// Gives the action's text.
    pub fn ended(&mut self, stamp: Stamp, call: Option<u64>, is_failure: bool) -> Option<String> {
        let (text, place) = self.under_way.remove(&call)?;
        if let Some(Deed::Action { ended, has_failed, .. }) = self.deeds.get_mut(place) {
            (*ended, *has_failed) = (Some(stamp), is_failure);
        }
        Some(text)
    }

    pub fn narrated(&mut self, text: String) {
        self.add(Deed::Narration(text));
    }

    pub fn under_way(&self) -> impl Iterator<Item = (Option<u64>, &str)> {
        self.under_way.iter().map(|(call, (text, _))| (*call, text.as_str()))
    }

    pub fn deeds(&self) -> Result<&[Deed], String> {
        if self.deeds.len() > DEEDS {
            return Err(format!("this run has had more than {DEEDS} actions, which is too many for a scenario file"));
        }
        Ok(&self.deeds)
    }

    /// One too many is kept, to show that there were.
    fn add(&mut self, deed: Deed) {
        if self.deeds.len() <= DEEDS {
            self.deeds.push(deed);
        }
    }
}
