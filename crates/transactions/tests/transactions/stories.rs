//! What is in brackets is written to the log.

use klamm_transactions::{Producer, encode};

use crate::driver::{Driver, idle, play};

const OPEN: &str = "
    init             => [Empty 7/0]; init: 7/0
    add v1 7/0 a-0   => [Ongoing 7/0]; add: ok
    add v2 7/0 b-1   => [Ongoing 7/0]; add: ok";

/// Goes on from a transaction of 7/0 on a-0 and b-1.
#[track_caller]
fn play_open(story: &str) {
    play(&format!("{OPEN}\n{story}"));
}

/// Goes on from producer 3 in its last epoch.
#[track_caller]
fn play_exhausted(story: &str) {
    Driver::loading(vec![encode("t", Some(&idle(Producer::new(3, 32766))))]).play(story);
}

#[test]
fn version_1_keeps_its_epoch_and_knows_a_repeat_by_the_state() {
    play_open(
        "add v1 7/0 a-0      => add: ok
         verify 7/0 a-0 a-1  => verify: [true, false]
         commit v1 7/0       => [PrepareCommit 7/0]; commit: 7/0; send Commit 7/0 to a-0, b-1
         verify 7/0 a-0      => verify: ConcurrentTransactions
         marked b-1
         describe            => describe: PrepareCommit a-0
         marked a-0          => [CompleteCommit 7/0]
         marked
         verify 7/0 a-0      => verify: [false]
         commit v1 7/0       => commit: 7/0
         abort v1 7/0        => abort: InvalidTxnState",
    );
}

#[test]
fn version_2_raises_the_epoch_and_knows_a_repeat_by_the_old_one() {
    play_open(
        "commit v2 7/0   => [PrepareCommit 7/1]; commit: 7/1; send Commit 7/1 to a-0, b-1
         commit v2 7/0
         marked          => [CompleteCommit 7/1]; commit: 7/1
         abort v2 7/0    => abort: InvalidTxnState
         commit v2 7/1   => commit: InvalidTxnState
         add v2 7/0 a-0  => add: ProducerFenced
         add v2 7/1 a-0  => [Ongoing 7/1]; add: ok
         commit v2 7/0   => commit: ProducerFenced",
    );
}

#[test]
fn only_version_2_aborts_with_nothing_open() {
    play(
        "abort v2 7/0   => abort: InvalidProducerIdMapping
         init           => [Empty 7/0]; init: 7/0
         abort v1 7/0   => abort: InvalidTxnState
         commit v2 7/0  => commit: InvalidTxnState
         abort v2 8/0   => abort: InvalidProducerIdMapping
         abort v2 7/0   => [PrepareAbort 7/1]; abort: 7/1; send Abort 7/1 to none
         marked         => [CompleteAbort 7/1]
         abort v2 7/0   => abort: 7/1
         abort v2 7/1   => [PrepareAbort 7/2]; abort: 7/2; send Abort 7/2 to none",
    );
}

#[test]
fn the_next_transaction_waits_briefly_for_the_markers() {
    play_open(
        "commit v2 7/0   => [PrepareCommit 7/1]; commit: 7/1; send Commit 7/1 to a-0, b-1
         add v2 7/1 a-0
         wait 99
         add v2 7/1 a-1
         add v2 7/1 a-2
         wait 1          => add: ConcurrentTransactions
         marked          => [CompleteCommit 7/1]; [Ongoing 7/1]; add: ok; [Ongoing 7/1]; add: ok
         describe        => describe: Ongoing a-1, a-2",
    );
}

#[test]
fn a_repeated_end_that_had_to_wait_leaves_the_next_transaction_open() {
    play_open(
        "commit v1 7/0   => [PrepareCommit 7/0]; commit: 7/0; send Commit 7/0 to a-0, b-1
         add v1 7/0 a-0
         commit v1 7/0
         marked          => [CompleteCommit 7/0]; commit: 7/0; [Ongoing 7/0]; add: ok",
    );
}

#[test]
fn a_successor_aborts_the_open_transaction_and_fences_the_zombie() {
    play_open(
        "init            => [PrepareAbort 7/1]; init: ConcurrentTransactions; send Abort 7/1 to a-0, b-1
         commit v1 7/0   => commit: ProducerFenced
         init
         marked          => [CompleteAbort 7/1]; [Empty 7/2]; init: 7/2
         commit v2 7/0   => commit: ProducerFenced
         add v1 7/0 a-0  => add: ProducerFenced
         verify 7/0 a-0  => verify: ProducerFenced
         init 7/0        => init: ProducerFenced
         init 7/1        => init: ProducerFenced
         init 8/2        => init: ProducerFenced",
    );
}

#[test]
fn a_holder_may_repeat_its_init_even_to_a_new_coordinator() {
    play(
        "init 3/9  => [Empty 7/0]; init: 7/0
         init 7/0  => [Empty 7/1]; init: 7/1
         failover
         init 7/0  => [Empty 7/1]; init: 7/1
         init 7/1  => [Empty 7/2]; init: 7/2
         init 7/0  => init: ProducerFenced",
    );
}

#[test]
fn an_overdue_transaction_is_aborted_at_the_next_check_and_its_producer_can_recover() {
    play_open(
        "wait 30000
         add v1 7/0 a-1  => [Ongoing 7/0]; add: ok
         failover
         wait 29999
         wait 1          => [PrepareAbort 7/1]; send Abort 7/1 to a-0, a-1, b-1
         marked          => [CompleteAbort 7/1]
         commit v1 7/0   => commit: ProducerFenced
         commit v2 7/0   => commit: InvalidTxnState
         abort v2 7/0    => abort: 7/1
         init 7/0        => [Empty 7/1]; init: 7/1",
    );
}

#[test]
fn a_new_coordinator_sends_every_marker_again_and_never_times_a_commit_out() {
    play_open(
        "commit v2 7/0  => [PrepareCommit 7/1]; commit: 7/1; send Commit 7/1 to a-0, b-1
         marked a-0
         failover       => send Commit 7/1 to a-0, b-1
         wait 9000000
         marked         => [CompleteCommit 7/1]
         failover
         commit v2 7/0  => commit: 7/1",
    );
}

#[test]
fn a_refused_write_changes_nothing_and_the_coordinator_repeats_its_own() {
    play_open(
        "refuse
         commit v2 7/0   => commit: CoordinatorNotAvailable
         add v2 7/0 c-0  => add: CoordinatorNotAvailable
         init            => init: CoordinatorNotAvailable
         wait 61000
         describe        => describe: Ongoing a-0, b-1
         accept
         wait 100        => [PrepareAbort 7/1]; send Abort 7/1 to a-0, b-1
         refuse
         marked
         accept
         wait 100        => [CompleteAbort 7/1]",
    );
}

#[test]
fn an_unused_id_is_forgotten() {
    play(
        "init            => [Empty 7/0]; init: 7/0
         wait 950000
         init            => [Empty 7/1]; init: 7/1
         wait 1049999
         failover
         wait 1          => [deleted]
         failover
         describe        => describe: TransactionalIdNotFound
         add v1 7/1 a-0  => add: InvalidProducerIdMapping
         init 7/1        => [Empty 8/0]; init: 8/0",
    );
}

#[test]
fn an_init_in_the_last_epoch_gets_a_new_producer_id() {
    play_exhausted(
        "init 3/32766        => [Empty 7/0]; init: 7/0
         failover
         init 3/32766        => [Empty 7/0]; init: 7/0
         add v1 3/32766 a-0  => add: InvalidProducerIdMapping
         add v1 7/0 a-0      => [Ongoing 7/0]; add: ok
         init 3/32766        => init: ProducerFenced",
    );
}

#[test]
fn a_commit_in_the_last_epoch_marks_with_the_old_id_and_answers_with_a_new_one() {
    play_exhausted(
        "add v2 3/32766 a-0  => [Ongoing 3/32766]; add: ok
         commit v2 3/32766   => [PrepareCommit 3/32767]; send Commit 3/32767 to a-0
         marked a-0
         marked              => [CompleteCommit 7/0]; commit: 7/0
         failover
         commit v2 3/32766   => commit: 7/0
         add v2 7/0 a-0      => [Ongoing 7/0]; add: ok",
    );
}

#[test]
fn a_timeout_in_the_last_epoch_replaces_the_producer_id_too() {
    play_exhausted(
        "add v1 3/32766 a-0  => [Ongoing 3/32766]; add: ok
         wait 60000          => [PrepareAbort 3/32767]; send Abort 3/32767 to a-0
         failover            => send Abort 3/32767 to a-0
         marked              => [CompleteAbort 7/0]
         commit v2 3/32766   => commit: InvalidTxnState
         abort v2 3/32766    => abort: 7/0
         init 3/32766        => [Empty 7/0]; init: 7/0",
    );
}
