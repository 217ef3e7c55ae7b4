//! From what each partition needs to requests, and from their answers back to the partitions.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use klamm_client::{ErrorCode, Routes};
use klamm_host::Instant;
use klamm_wire::{NodeId, TopicPartition};

use super::track::Track;
use super::{Answer, Answers, Ask, Copying, Desk, Job, Question, Side};

/// The least that a fetch may be held, so that not even `fetch.max.wait.ms=0` spins.
const SHORTEST_WAIT: Duration = Duration::from_millis(2);
/// How many buffers' worth may be fetched after a reply, before what still waits is copied out of it. Otherwise a few
/// records for a silent broker would keep a whole reply in memory, and each of its partitions another.
const SHARED_BUFFERS: u64 = 4;

#[derive(Debug, Default)]
pub(crate) struct Plan {
    pub jobs: Vec<Job>,
    /// When time alone changes something.
    pub wake_at: Instant,
    /// The sides whose routes are out of date.
    pub stale: BTreeSet<Side>,
    pub misses_a_topic: bool,
    /// The leaders of the partitions that need a new producer id. Each is asked, since any one may be dead.
    pub need_identity: BTreeSet<NodeId>,
    pub needs_saving: bool,
}

/// What the answers of one job call for.
#[derive(Debug, Default)]
pub(crate) struct Aftermath {
    pub has_failed: bool,
    pub got_stuck: bool,
    pub doubts_a_route: bool,
}

/// By desk and broker: when each partition was last served, and what it asks.
type Queues = BTreeMap<(Desk, NodeId), Vec<(u64, TopicPartition, Option<Question>)>>;

impl Copying {
    pub fn follow(&mut self, from: &Routes, to: &Routes) {
        for track in self.tracks.values_mut() {
            track.follow(from.lead(&track.source), to.lead(&track.target));
            // Old routes are no proof of anything.
            track.from.behind_since.take_if(|_| from.failure().is_some());
            track.to.behind_since.take_if(|_| to.failure().is_some());
        }
    }

    pub fn plan(&mut self, (from, to): (&Routes, &Routes), now: Instant) -> Plan {
        let mut plan = Plan { wake_at: Instant::NEVER, ..Plan::default() };
        // Packing empties backlogs, which lets their partitions be fetched at once.
        let queues = self.queue_for_target(to, now, &mut plan);
        self.serve(queues, now, &mut plan);
        if !self.is_stopping {
            let queues = self.queue_for_source(from, now, &mut plan);
            self.serve(queues, now, &mut plan);
        }
        let recent = self.fetched.saturating_sub(SHARED_BUFFERS.saturating_mul(self.rules.most_buffered as u64));
        for track in self.tracks.values_mut().filter(|track| track.needs_target()) {
            track.backlog.iter_mut().for_each(|backlog| backlog.detach_if_before(recent));
            let end_due = Some(track.end_due()).filter(|_| track.from.asked.is_none());
            let times = [Some(track.from.not_before), Some(track.to.not_before), track.verified, end_due];
            plan.wake_at = times.into_iter().flatten().filter(|&time| time > now).fold(plan.wake_at, Instant::min);
            plan.needs_saving |= track.hold.is_some();
        }
        plan
    }

    fn queue_for_target(&mut self, routes: &Routes, now: Instant, plan: &mut Plan) -> Queues {
        let mut queues = Queues::new();
        for track in self.tracks.values_mut().filter(|track| track.to.is_ready(now)) {
            if !track.needs_target() || self.is_stopping && track.parcel.is_none() {
                continue;
            }
            let lead = track.to.lead.ok_or_else(|| why_not(routes, &track.target, plan));
            match lead.and_then(|lead| Ok(track.target_desk(lead, now)?.map(|desk| (desk, lead.leader)))) {
                Ok(Some((Desk::Produce, broker))) if !track.take_numbering(self.identity) => {
                    plan.need_identity.insert(broker);
                }
                Ok(Some(desk)) => {
                    let question = (desk.0 != Desk::Produce).then_some(Question::End);
                    queues.entry(desk).or_default().push((track.served.1, track.source.clone(), question));
                }
                Ok(None) => {}
                Err(cause) => {
                    track.on_failure(&cause, now, &self.rules);
                    plan.stale.insert(Side::Target);
                }
            }
        }
        queues
    }

    fn queue_for_source(&mut self, routes: &Routes, now: Instant, plan: &mut Plan) -> Queues {
        let mut buffered = BTreeMap::<Option<NodeId>, usize>::new();
        let destination = |track: &Track| track.to.lead.map(|lead| lead.leader);
        for track in self.tracks.values() {
            let travelling = track.parcel.as_ref().filter(|_| track.verified.is_some()).map_or(0, |it| it.bytes.len());
            *buffered.entry(destination(track)).or_default() +=
                travelling + track.backlog.as_ref().map_or(0, |backlog| backlog.size());
        }
        let mut queues = Queues::new();
        for track in self.tracks.values_mut().filter(|track| track.is_listed && track.from.is_ready(now)) {
            let has_room = buffered[&destination(track)] < self.rules.most_buffered.max(1);
            let lead = track.from.lead.ok_or_else(|| why_not(routes, &track.source, plan));
            match lead.and_then(|lead| Ok((lead.leader, track.source_question(lead, has_room, now, &self.rules)?))) {
                Ok((broker, Some((desk, question)))) => {
                    let entry = (track.served.0, track.source.clone(), Some(question));
                    queues.entry((desk, broker)).or_default().push(entry);
                }
                Ok((_, None)) => {}
                Err(cause) => {
                    track.from.fail(cause, now, &self.rules.source);
                    plan.stale.insert(Side::Source);
                }
            }
        }
        queues
    }

    fn serve(&mut self, queues: Queues, now: Instant, plan: &mut Plan) {
        for ((desk, broker), mut queue) in queues {
            // A broker fills a fetch in the order of asking, and lets only the first batch exceed the limits.
            queue.sort_by_key(|&(served, ..)| served);
            let most = if desk == Desk::Produce { self.rules.most_requests } else { 1 };
            let mut queue = queue.into_iter().peekable();
            let mut inflated = if desk == Desk::Produce { self.inflated_for(broker) } else { 0 };
            while queue.peek().is_some() && self.busy.get(&(desk, broker)).is_none_or(|&busy| busy < most) {
                let patience =
                    if desk == Desk::Fetch { self.patience(broker, queue.len(), now) } else { Duration::ZERO };
                self.jobs += 1;
                let (mut job, mut size) = (Job { desk, broker, asks: Vec::new(), patience, number: self.jobs }, 0);
                while let Some((_, key, question)) = queue.next_if(|_| size == 0 || size < self.rules.most_in_request) {
                    let track = self.tracks.get_mut(&key).expect("it has just asked");
                    let load = || {
                        // A batch can grow a thousandfold, so those that are half sent go first.
                        let before = track.inflated();
                        if inflated > self.rules.most_buffered && before == 0 && track.parcel.is_none() {
                            return None;
                        }
                        let parcel = track.load(now, &self.rules);
                        inflated = inflated - before + track.inflated();
                        parcel.map(Question::Write)
                    };
                    let Some(question) = question.or_else(load) else { continue };
                    if let Question::Write(bytes) = &question {
                        (size, track.served.1) = (size + bytes.len(), job.number);
                    }
                    track.contact(desk.side()).asked = Some((job.number, now + patience));
                    let (partition, contact) = track.on(desk.side());
                    let lead = contact.lead.expect("it has just been followed");
                    job.asks.push(Ask { partition: partition.clone(), lead, question, track: key });
                }
                if !job.asks.is_empty() {
                    *self.busy.entry((desk, broker)).or_default() += 1;
                    plan.jobs.push(job);
                }
            }
        }
    }

    fn inflated_for(&self, broker: NodeId) -> usize {
        let led = self.tracks.values().filter(|track| track.to.lead.is_some_and(|lead| lead.leader == broker));
        led.map(Track::inflated).sum()
    }

    /// A held fetch keeps the partitions that it leaves out waiting. So such a fetch is held only for as long as the
    /// broker has had no records.
    fn patience(&mut self, broker: NodeId, asking: usize, now: Instant) -> Duration {
        let led = self.tracks.values().filter(|it| it.is_listed && it.from.lead.is_some_and(|it| it.leader == broker));
        let quiet = now - *self.last_records.entry(broker).or_insert(now);
        let longest = self.rules.fetch_max_wait;
        (if led.count() > asking { quiet.min(longest) } else { longest }).max(SHORTEST_WAIT)
    }

    /// An answer counts only if the partition still waits for it.
    pub fn finish(&mut self, job: &Job, answers: Answers, now: Instant) -> Aftermath {
        *self.busy.get_mut(&(job.desk, job.broker)).expect("the job was counted") -= 1;
        let mut aftermath = Aftermath::default();
        for (ask, mut answer) in job.asks.iter().zip(answers) {
            let track = self.tracks.get_mut(&ask.track).expect("tracks are never forgotten");
            if track.contact(job.desk.side()).asked.take_if(|(number, _)| *number == job.number).is_none() {
                continue;
            }
            aftermath.has_failed |= answer.is_err();
            let is_unknown_epoch = answer.as_ref().is_err_and(|it| it.code() == Some(ErrorCode::UnknownLeaderEpoch));
            if track.contact(job.desk.side()).doubts_lead(is_unknown_epoch, now) {
                self.doubted.insert((job.desk.side(), ask.partition.topic.clone()));
                aftermath.doubts_a_route = true;
            }
            if let Ok(Answer::Records { backlog: Some(backlog), .. }) = &mut answer {
                self.fetched += backlog.size() as u64;
                backlog.on_fetched(self.fetched);
                track.served.0 = job.number;
                self.last_records.insert(job.broker, now);
            }
            match job.desk.side() {
                Side::Source => track.on_source_answer((ask.lead, &ask.question), answer, now, &self.rules),
                Side::Target => {
                    aftermath.got_stuck |= track.on_target_answer((ask.lead, job.desk), answer, now, &self.rules);
                }
            }
        }
        aftermath
    }
}

fn why_not(routes: &Routes, partition: &TopicPartition, plan: &mut Plan) -> String {
    let error = routes.why_not(partition);
    plan.misses_a_topic |= error.code() == Some(ErrorCode::UnknownTopicOrPartition);
    error.to_string()
}
