//! Sends each command to whatever answers it.

use klamm_lab::internal::Input;

use super::acting::Caller;
use super::viewer::Cursor;
use super::{Asker, Desk, Reply};
use crate::protocol::{Answer, Command, Exported, Shared};
use crate::shot::{duration, milliseconds};
use crate::{inspection, sharing, words};

impl Command {
    /// Whether it leaves the run and the cursor as they are.
    pub fn only_looks(&self) -> bool {
        !matches!(
            self,
            Self::Play
                | Self::Pause
                | Self::Speed { .. }
                | Self::Seek { .. }
                | Self::PlayTo { .. }
                | Self::Step { .. }
                | Self::Rewind
                | Self::Act { .. }
                | Self::DropMessage { .. }
                | Self::Set { .. }
                | Self::Share { .. }
        )
    }
}

impl Desk {
    pub(super) fn carry_out(&mut self, asker: Asker, command: Command) -> Reply {
        let id = asker.viewer;
        match command {
            Command::Play => self.play(id)?,
            Command::Pause => self.pause(id),
            Command::Speed { speed } => self.set_speed(id, speed)?,
            Command::Seek { to } => self.seek(id, to),
            Command::PlayTo { frame } => self.play_to(id, frame)?,
            Command::Step { stride, is_backwards } => return self.step(asker, stride, is_backwards),
            Command::Rewind => return self.rewind(asker),
            Command::Act { action } => return self.act(Caller { asker, answer: Answer::Act }, &action),
            Command::DropMessage { number } => return self.drop_message(asker, number),
            Command::Set { scope, name, value } => {
                let action = words::setting_action(self.run.cluster(), &scope, &name, &value)?;
                return self.act(Caller { asker, answer: Answer::Set }, &action);
            }
            Command::Share { is_whole } => return Ok(Some(Answer::Share(self.share(asker, is_whole)?))),
            query => return self.look(asker, query).map(Some),
        }
        Ok(Some(Answer::Done))
    }

    fn look(&self, asker: Asker, query: Command) -> Result<Answer, String> {
        let viewer = &self.viewers[&asker.viewer];
        let (cluster, eyes, cursor) = (self.run.cluster(), &self.run.crew.eyes, self.moment(viewer));
        let scene = || self.scene(viewer);
        Ok(match query {
            Command::Export => Answer::Export(self.export()?),
            Command::Catalogue => Answer::Catalogue(sharing::catalogue()),
            Command::Guide => Answer::Guide(self.run.guide.clone()),
            Command::Inspect { subject } => Answer::Inspect(inspection::inspect(&scene(), &subject)?),
            Command::Strips { windows } => Answer::Strips(eyes.archive.strips(&scene(), cursor, &windows)),
            Command::Reading { partition, count } => {
                Answer::Reading(eyes.archive.reading(&scene(), cursor, &partition, count)?)
            }
            Command::Record { place } => Answer::Record(eyes.archive.record(cluster, &place)?),
            Command::Messages { filter } => Answer::Messages(eyes.traffic.messages(&filter, cursor)),
            Command::Message { number } => Answer::Message(eyes.traffic.detail(number, cursor)?),
            Command::Story { filter } => Answer::Story(eyes.story.entries(&filter, cursor)),
            Command::Marks { from_ms, to_ms, places } => {
                Answer::Marks(eyes.story.marks(duration(from_ms), duration(to_ms), places))
            }
            Command::Charts { from_ms, to_ms, points } => {
                Answer::Charts(eyes.charts.charts(duration(from_ms), duration(to_ms), points, cursor))
            }
            Command::Forms => Answer::Forms(words::forms()),
            Command::Complete { text } => Answer::Complete(words::complete(&scene(), &text)),
            Command::Draft { pattern, entered } => Answer::Draft(words::draft(&scene(), &pattern, &entered)?),
            Command::Settings { scope } => Answer::Settings(words::settings(cluster, &scope)?),
            _ => return Err("a run cannot open another; ask the lab that holds it".to_owned()),
        })
    }

    fn share(&mut self, asker: Asker, is_whole: bool) -> Result<Shared, String> {
        let viewer = &self.viewers[&asker.viewer];
        let is_present = is_whole || matches!(viewer.cursor, Cursor::Present);
        let frame = if is_present { u64::MAX } else { self.moment(viewer).frame };
        if is_present && self.halt.is_none() {
            self.run.catch_up();
        }
        let slate = self.run.crew.film.slate(frame);
        self.run.diary.tear_by(slate.stamp).map_or(Ok(()), |tear| Err(format!("there can be no link: {tear}")))?;
        // A scenario's last words come after its last frame, in the same place.
        let is_last = is_present && self.run.session().stamp() == slate.stamp;
        let script =
            self.run.diary.script(if is_last { usize::MAX } else { slate.inputs }, (slate.stamp, slate.trace_hash));
        Ok(Shared {
            link: sharing::link(&script)?,
            trace_hash: format!("{:016x}", slate.trace_hash),
            until_ms: milliseconds(slate.stamp.time()),
            actions: script.inputs.iter().filter(|(_, input)| matches!(input, Input::Act { .. })).count() as u32,
        })
    }

    fn export(&self) -> Result<Exported, String> {
        let until = self.run.session().stamp();
        let script = self.run.diary.script(usize::MAX, (until, self.run.cluster().sim().trace_hash()));
        sharing::export(&script, self.run.diary.deeds()?, self.run.ready, until)
    }
}
