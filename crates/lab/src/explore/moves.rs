//! The faults that a storm is made of: single blows, and combinations that aim at a window in a protocol.
//!
//! A move is steps with `;` between them. A step that begins with `?` is taken every other time, and ` or ` separates
//! steps of which one is taken. `{a|b}` is one of its words. Any other `{word}` is filled in by `words.rs`; a noun
//! keeps its value for the whole move. A move that needs what the scenario lacks is passed over.

pub(super) const BLOWS: &[&str] = &[
    "kill {node}",
    "kill {node}; wait {blink}; start all nodes",
    "stop {node}",
    "restart {node}",
    "pause {node}",
    "kill {all brokers|all controllers|all nodes}; wait {moment}; start all nodes",
    "{kill|pause|isolate} rack {rack}",
    "isolate {node}",
    "cut broker {broker} broker {other} or cut broker {broker} broker {other} one-way",
    "cut broker {broker} active controller or cut active controller broker {broker} one-way",
    "cut {client} broker {broker} or cut broker {broker} {client} one-way",
    "slow {node} {20|200|900}ms or slow {client} {20|200|900}ms",
    "throttle {node} {2|20}kB/s",
    "disconnect {node} or disconnect {client}",
    "half-open {node} or half-open {client}",
    "{fill|fail} disk {node}; wait {moment}",
    "slow disk {node} {20|300}ms",
    "skew clock {node} by {-30s|-2s|2s|30s} or skew clock {client} by {-30s|30s}",
    "{lose}",
    "{lose}; wait {blink}; start all nodes",
    "{lose-controller}; wait {moment}; ?start all nodes",
    "drop next {api} {request|reply}",
    "delay next {api} {request|reply} by {300ms|1500ms|4s}",
    "{drop|hold} next {quorum-append|vote|metadata-fetch|broker-registration|allocate-producer-ids} {request|reply}",
    "fail next produce reply with {NOT_LEADER_OR_FOLLOWER|NOT_ENOUGH_REPLICAS_AFTER_APPEND|REQUEST_TIMED_OUT}",
    "fail next produce request with {NOT_LEADER_OR_FOLLOWER|NOT_ENOUGH_REPLICAS|REQUEST_TIMED_OUT}",
    "kill {actor}; wait {lull}; start {actor}",
    "pause {actor}; wait {lull}; resume {actor}",
    "restart {actor}",
    "expire consumer {consumer}",
    "rebalance group {group}",
    "elect preferred leader {partition}",
];

/// These begin with a sound cluster, so that they hit what they aim at.
pub(super) const COMBINATIONS: &[&str] = &[
    // A leader is lost with records that its followers lack.
    "slow follower {partition} 200ms or cut leader {partition} follower {partition}; wait {moment}; \
     {kill|isolate|pause} leader {partition}; wait {fenced}; wait {moment}",
    "isolate leader {partition}; wait {fenced}; wait {lull}; heal",
    "pause leader {partition}; wait {fenced}; wait {moment}; resume all nodes",
    // Two failovers, the second before the followers have caught up with the first.
    "?slow follower {partition} 100ms; wait {moment}; stop leader {partition}; wait {blink}; \
     ?start all nodes; {stop|kill|isolate} leader {partition}; ?start all nodes; wait {fenced}",
    "isolate leader {partition}; wait {fenced}; isolate leader {partition}; wait {moment}; \
     ?kill leader {partition}; heal; wait {fenced}; ?kill leader {partition}; start all nodes",
    // A follower knows less of the high watermark than its leader, and must not act on that.
    "delay next fetch reply from leader {partition} to follower {partition} by 300ms; wait {moment}; \
     kill leader {partition}; kill follower {partition}; wait {blink}; start broker {broker}; wait {fenced}",
    "stop leader {partition}; kill leader {partition}; wait {fenced}",
    // The ISR dwindles to nothing, and the replicas return in any order.
    "{kill|stop} broker {broker}; wait {fenced}; {kill|stop} broker {other}; wait {fenced}; \
     {kill|stop} broker {third}; ?{lose}; start broker {broker}; wait {fenced}; ?start broker {other}; wait {lull}",
    "isolate follower {partition}; wait {fenced}; isolate follower {partition}; wait {fenced}; \
     kill leader {partition}; ?{lose}; heal; wait {fenced}",
    // A change of the ISR arrives when it is out of date.
    "stop broker {fragile}; wait {moment}; hold next alter-partition request; start broker {fragile}; {held}; \
     {lose}; start broker {fragile}; ?cut broker {fragile} leader {partition}; wait {fenced}; release; \
     wait {blink}; stop leader {partition}",
    "stop broker {broker}; wait {moment}; hold next alter-partition {request|reply}; start broker {broker}; {held}; \
     {kill|stop|isolate} broker {broker} or {stop|isolate|pause} leader {partition}; wait {fenced}; \
     ?start all nodes; release; wait {moment}; ?kill leader {partition}",
    "stop broker {broker}; wait {moment}; hold next alter-partition request; start broker {broker}; {held}; \
     stop broker {broker} or wait 2500ms; ?start broker {broker}; cut broker {broker} leader {partition}; \
     wait {blink} or wait {lagged}; release; wait 30ms; ?stop leader {partition}",
    "hold next alter-partition {request|request|reply}; cut leader {partition} follower {partition}; wait {lagged}; \
     {stop|pause} leader {partition} or stop broker {broker} or kill active controller; wait {lull}; release",
    // A write lands, and its writer does not learn of it.
    "{drop|hold} next produce reply to client {producer}; wait {moment}; {stop|stop|kill} leader {partition}; \
     wait {fenced}; wait {timeout}",
    "hold next produce reply to client {producer}; {held}; kill all brokers; start all nodes; wait {fenced}",
    "hold next produce request from client {producer}; wait {timeout}; ?stop leader {partition}; wait {lull}; release",
    // Transactions are cut short, or overtaken by their own past.
    "hold next {produce|end-txn} request from client {writer}; wait {timeout}; wait {lull}; release",
    "hold next write-txn-markers {request|reply}; {held}; \
     {kill|stop|pause|isolate} transaction-coordinator {transactional-id}; wait {fenced}; wait {lull}; release; \
     resume all nodes",
    "{hold|drop} next end-txn reply; wait {moment}; {kill|stop} transaction-coordinator {transactional-id}; \
     wait {fenced}",
    "hold next write-txn-markers request; {held}; {kill|stop} leader {partition}; wait {lull}; release",
    "isolate transaction-coordinator {transactional-id}; wait {fenced}; ?restart {transactor}; wait {lull}; heal",
    "pause {transactor}; wait {overdue}; resume {transactor}",
    "kill {transactor}; wait {blink} or wait {overdue}; start {transactor}",
    "restart {transactor}; wait 1s; pause {transactor}; restart {heir}; wait {lull}; resume {transactor}",
    "hold next produce request from client {writer}; {held}; kill {transactor}; start {transactor}; \
     wait {lull}; release",
    "restart {transactor}; wait 1s; hold next produce request from client {writer}; {held}; restart {heir}; \
     wait {moment}; release",
    "cut client {writer} transaction-coordinator {transactional-id}; wait {overdue}; heal",
    // A member that the group has given up on comes back, or the coordinator goes.
    "pause {member}; wait {expired}; wait {lull}; resume {member}",
    "cut client {reader} coordinator {group}; wait {expired}; wait {lull}; heal",
    "hold next {commit} request from client {reader}; {held}; pause {member} or kill {member}; \
     wait {expired}; wait {lull}; release; wait {moment}; resume {member}; restart {member}",
    "?hold next {commit} {request|reply}; wait {moment}; {kill|stop|isolate|pause} coordinator {group}; \
     wait {fenced}; ?restart {member}; wait {lull}; release",
    "hold next {join-group|sync-group} request from client {reader}; rebalance group {group}; wait 6s; release",
    "restart {member}; wait {blink}; {kill|stop} coordinator {group}; wait {fenced}",
    // The quorum changes hands, also while it has something to decide.
    "?kill leader {partition}; wait {lull}; {kill|isolate|pause} active controller; wait {lull}; \
     ?{kill|isolate} active controller; wait {fenced}",
    "pause active controller; wait {fenced}; wait 2s; resume all nodes; wait {moment}",
    "kill controller {controller}; restart broker {broker}; wait {lull}; restart broker {other}; wait {lull}; \
     start all nodes; wait {moment}; kill active controller",
    "hold next broker-heartbeat {request|reply}; wait {moment}; restart broker {broker}; wait {fenced}; release",
    // A replica is away for longer than retention and compaction wait.
    "{kill|isolate} broker {broker}; wait {fenced}; wait 6s; reset; wait {lull}; stop leader {partition}",
    "restart broker {broker}; wait {lull}; restart broker {other}; wait {lull}; restart broker {third}",
];

/// For a scenario with Streams instances.
pub(super) const STREAMS: &[&str] = &[
    "{kill|power-off|wipe} streams {instance}; wait {blink} or wait {lull} or wait {expired}; start streams {instance}",
    "{kill|power-off|wipe} streams {instance}; wait {expired}; wait {lull}",
    // It dies again while it restores.
    "wipe streams {instance}; start streams {instance}; wait {expired}; wait {blink}; \
     {kill|power-off} streams {instance}; start streams {instance}",
    "stop streams {instance}; wait {lull}; ?wipe streams {instance}; start streams {instance}",
    "add streams {recruit} {keys}; wait {expired}; wait {lull}; remove streams {recruit}",
    // A zombie wakes with records in hand, after its tasks have moved.
    "pause streams {instance}; wait {expired} or wait {overdue}; wait {lull}; resume streams {instance}",
    "cut client {instance} coordinator {application}; wait {expired}; wait {lull}; heal",
    "cut client {instance} broker {broker} or cut client {instance} all brokers; wait {lull} or wait {overdue}; heal",
    // A commit is cut short at each of its steps.
    "hold next {produce|txn-offset-commit|end-txn} request from client {instance}; {held}; \
     {kill|pause|power-off} streams {instance}; wait {moment} or wait {overdue}; ?release; \
     resume streams {instance}; start streams {instance}; wait {lull}; release",
    "hold next {txn-offset-commit|end-txn} reply to client {instance}; {held}; {kill|power-off} streams {instance}; \
     start streams {instance}; wait {lull}; release",
    "drop next {produce|txn-offset-commit|end-txn|init-producer-id|sync-group} reply to client {instance}; wait {lull}",
    // Its successor finds a transaction that is decided, and has no markers yet.
    "hold next write-txn-markers request; {held}; {kill|wipe|stop} streams {instance}; start streams {instance}; \
     wait {expired}; wait {lull}; release",
    "restart streams {instance}; wait {blink}; {kill|stop} coordinator {application}; wait {fenced}",
];

/// These change what a scenario is, or may go beyond the loss budget. A user's own scenario is spared them.
pub(super) const CHANGES: &[&str] = &[
    "reassign {partition} to {replicas}; wait {blink}; ?{kill|stop} leader {partition} or kill active controller",
    "slow broker {broker} 200ms; reassign {partition} to {replicas}; wait {moment}; \
     ?reassign {partition} to {replicas} or cancel reassignment {partition}",
    // A replica that was not assigned while the others compacted returns with its old log.
    "kill broker {broker}; wait {fenced}; reassign {partition} to {other},{third}; wait 5s; \
     reassign {partition} to {other},{third},{broker}; start all nodes",
    "grow topic {topic} to {wider} partitions",
    "set topic {topic} min.insync.replicas={stricter}",
    "delete records {partition} before {5|30|100}",
    "seek consumer {consumer} {partition} to {start|end|offset 20}",
    "create topic spare partitions=2; ?kill {node}; wait {lull}; delete topic spare",
    "add broker; wait {lull}; reassign {partition} to {newcomer},{broker},{other} or remove broker {newcomer}",
    // Once the ISR is whole, the budget allows for another disk.
    "wait until settled timeout 15s; power-off broker {spare}; wait {lull}; reset; wait until settled timeout 15s",
];

/// For the few seeds in which acknowledged records may be lost. Every other promise still holds there.
pub(super) const DISASTERS: &[&str] = &[
    "power-off {all brokers|all nodes}; wait {moment}; start all nodes; wait {fenced}",
    "set topic {topic} unclean.leader.election.enable=true; isolate follower {partition}; wait {fenced}; \
     set topic {topic} min.insync.replicas=1; isolate follower {partition}; wait {fenced}; wait 1s; \
     kill leader {partition}; heal; wait {fenced}; wait 1s",
    "power-off broker {broker}; power-off broker {other}; wait {lull}; start all nodes",
    "stop broker {broker}; wait {lull}; kill broker {other}; kill broker {third}; start broker {broker}; \
     wait {fenced}; wait 1s; elect unclean leader {partition}; wait {lull}",
];

/// For a lab with regions. `{region}` is the one that the move is aimed at.
pub(super) const REGIONS: &[&str] = &[
    "{kill|kill|stop|pause|isolate} region {region}; wait {fenced}; wait {lull}",
    "kill region {region}; wait {blink}; start region {region}",
    "kill region {region}; wait {fenced}; start region {region}; wait {moment}; kill region {elsewhere}; wait {fenced}",
    "{kill|pause} all controllers in {seat} or {silence}; ?kill leader {partition}; wait {fenced}; wait {lull}",
    "cut region {region} region {elsewhere}; wait {lull} or wait {fenced}; ?{kill|stop} leader {partition}; \
     wait {lull}; heal",
    "cut region {region} region {elsewhere} one-way; wait {lull} or wait {lagged}; ?kill active controller; \
     wait {lull}; heal",
    "slow region {region} region {elsewhere} {200|900}ms or throttle region {region} {2|20}kB/s; wait {fenced}",
    "{disconnect|half-open} region {region}; wait {lull}",
];

/// For a lab with a mirror. The move is aimed at the source, which has `{partition}`; the target has `{copy}`.
pub(super) const MIRRORS: &[&str] = &[
    "{kill|kill|stop} mirror {flow}; wait {blink} or wait {lull}; start mirror {flow}",
    "pause mirror {flow}; wait {lull} or wait {overdue}; resume mirror {flow}",
    // It dies with records that it has read, and the target has not got.
    "cut {copier} leader {copy} in {target}; wait {saved}; {kill|stop} mirror {flow}; disconnect {copier}; heal; \
     start mirror {flow}",
    "isolate leader {copy} in {target}; wait {saved}; kill mirror {flow}; wait {fenced}; start mirror {flow}",
    // A write of its own outlives it, or lands without its knowing.
    "hold next produce request from {copier}; {held}; kill mirror {flow}; start mirror {flow}; wait {lull}; release",
    "{hold|drop} next produce reply to {copier}; wait {moment}; {kill|stop} leader {copy} in {target}; wait {fenced}; \
     ?kill mirror {flow}; start mirror {flow}",
    // One partition falls behind the others, or the source moves on without it.
    "cut {copier} leader {partition}; wait {lull}; ?{kill|stop} leader {partition}; wait {fenced}; heal",
    "kill mirror {flow}; {kill|isolate} leader {partition}; wait {fenced}; wait {lull}; start mirror {flow}",
];

/// These move the clients of `{active}` to `{standby}`. Those that have moved come back by `{return}`.
pub(super) const FAILOVERS: &[&str] = &[
    "?cut region {active} region {standby}; wait {lull}; {kill|isolate|pause} region {active}; \
     fail over to {standby}; wait 2s; wait {lull}",
    "fail over to {standby}; wait 2s; ?kill active controller in {active}; wait {lull}; fail back",
    "kill mirror {active}->{standby}; start mirror {active}->{standby}; wait {moment}; kill region {active}; \
     fail over to {standby}; wait 2s; start region {active}; wait {fenced}; fail back",
    "?cut region west region east; wait {lull}; {return}; wait 1s",
];

/// With all of a cluster in one region, this goes beyond the loss budget.
pub(super) const BLACKOUTS: &[&str] = &[
    "power-off region {region}; wait {moment} or wait {fenced}; start region {region}; wait {fenced}",
    "power-off region {active}; fail over to {standby}; wait 2s; start region {active}; wait {fenced}; ?fail back",
];
