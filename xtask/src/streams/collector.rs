//! The processor behind the word `process`.

use std::time::Duration;

use klamm_streams::{Clock, Context, Error, KeyValueStore, Processor, Record, Timer, Timestamp};

use super::functions::{Text, add, text};

/// Collects each key's values. Either clock sends on all that it has, and stream time also empties it.
#[derive(Clone)]
pub struct Collector {
    pub store: KeyValueStore<Text, Text>,
    pub by_stream: Duration,
    pub by_wall: Duration,
    pub stream_timer: Option<Timer>,
}

impl Processor<Text, Text> for Collector {
    type Key = Text;
    type Value = Text;

    fn start(&mut self, context: &mut Context<'_, Text, Text>) -> Result<(), Error> {
        self.stream_timer = Some(context.schedule(Clock::Stream, self.by_stream)?);
        context.schedule(Clock::Wall, self.by_wall).map(drop)
    }

    fn process(&mut self, record: Record<Text, Text>, context: &mut Context<'_, Text, Text>) -> Result<(), Error> {
        let key = Some(text(record.key.as_deref()).to_owned());
        let sum = self.store.get(context, &key)?.flatten();
        self.store.put(context, &key, &add(sum.as_deref(), record.value.as_deref()))?;
        context.forward(record.with_value(context.stream_time().map(|now| format!("at{}", now.0))))
    }

    fn punctuate(&mut self, timer: Timer, now: Timestamp, context: &mut Context<'_, Text, Text>) -> Result<(), Error> {
        let is_stream = Some(timer) == self.stream_timer;
        let clock = if is_stream { "stream" } else { "wall" };
        context.forward(Record::new(Some(clock.to_owned()), Some("tick".to_owned()), now))?;
        let rows = self.store.all(context)?.collect::<Result<Vec<_>, _>>()?;
        for (key, value) in rows {
            if is_stream {
                self.store.delete(context, &key)?;
            }
            context.forward(Record::new(key, value, now))?;
        }
        Ok(())
    }
}
