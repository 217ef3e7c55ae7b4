use crate::harness::*;

fn lab() -> Lab {
    let mut lab = Lab::new();
    lab.play(
        "create topic t partitions=2
         add consumer c topic=t isolation.level=read_committed auto.offset.reset=earliest",
    );
    lab
}

#[test]
fn a_reader_of_committed_records_is_caught_up_at_an_open_transaction_and_past_markers() {
    let mut lab = lab();
    lab.play(
        "add producer p transactional.id=x
         begin transaction p
         send 4 records to t from p
         expect producer p transaction is open
         wait until consumer c caught-up
         expect consumer c received 0
         commit transaction p
         wait until consumer c caught-up
         expect consumer c received 4
         begin transaction p
         send 3 records to t from p
         abort transaction p",
    );
    assert_eq!(lab.act("send 2 records to t from p"), "2 of 2 acknowledged; the transaction is committed");
    lab.play(
        "wait until consumer c caught-up
         expect consumer c received 6
         expect producer p committed 2
         expect producer p aborted 1
         expect producer p transaction is none",
    );
    assert!(lab.attempt("commit transaction p").unwrap_err().to_string().contains("no open transaction"));
    lab.assert_promises_kept();
}

#[test]
fn steady_transactions_abort_in_turn() {
    for version in [1, 2] {
        let mut lab = lab();
        lab.play(&format!(
            "add producer p topic=t rate=50 transactional.id=x transaction-size=5 abort-every=3 transaction-version={version}
             wait until producer p aborted 2
             stop producer p
             wait until consumer c caught-up"
        ));
        let acknowledged = lab.producer_report("p").unwrap().acknowledged;
        assert!(acknowledged >= 30);
        lab.expect(&format!("consumer c received {}", acknowledged - 10));
        lab.assert_promises_kept();
    }
}

#[test]
fn a_successor_fences_a_producer_in_mid_transaction() {
    let mut lab = lab();
    lab.play(
        "add producer old transactional.id=x
         begin transaction old
         send 3 records to t from old
         add producer new transactional.id=x
         commit transaction old
         expect producer old got PRODUCER_FENCED
         wait until producer old is fenced timeout 1s
         send 2 records to t from new
         wait until consumer c caught-up
         expect consumer c received 2",
    );
}

#[test]
fn a_steady_producer_outlives_a_timeout_and_yields_to_a_successor() {
    let mut lab = lab();
    lab.play(
        "add producer old topic=t rate=10 transactional.id=x transaction.timeout.ms=2000
         wait 1500ms
         pause producer old
         wait 30s
         resume producer old
         wait until producer old committed at least 4 timeout 20s
         add producer new topic=t rate=10 transactional.id=x
         wait until producer old is fenced timeout 10s
         reset
         wait 20s
         expect producer old is fenced
         expect producer new aborted 0
         expect producer new committed at least 15
         start producer old
         wait until producer new is fenced timeout 10s",
    );
    lab.assert_promises_kept();
}

#[test]
fn a_failed_record_leaves_a_transaction_to_be_aborted() {
    let mut lab = lab();
    lab.play(
        "create topic small max.message.bytes=100
         add producer p transactional.id=x size=500
         begin transaction p
         send 1 record to t from p
         send 1 record to small from p
         expect producer p got MESSAGE_TOO_LARGE",
    );
    assert!(lab.act("commit transaction p").contains("cannot commit"));
    lab.play(
        "expect producer p transaction is must-abort
         abort transaction p
         send 1 record to t from p
         wait until consumer c caught-up
         expect consumer c received 1",
    );
}

#[test]
fn a_commit_that_times_out_is_told_and_goes_on() {
    let mut lab = lab();
    lab.play(
        "add producer p transactional.id=x max.block.ms=3000
         begin transaction p
         send 2 records to t from p
         pause all brokers",
    );
    assert!(lab.act("commit transaction p").contains("goes on trying"));
    lab.play("expect producer p transaction is committing\nreset\nwait until producer p committed 1");
}

#[test]
fn a_producer_that_cannot_have_its_id_has_failed() {
    let mut lab = lab();
    assert!(lab.act("add producer p transactional.id=x transaction.timeout.ms=2000000000").contains("lacks"));
    lab.play("expect producer p is failed\nexpect producer p got INVALID_TRANSACTION_TIMEOUT");
}
