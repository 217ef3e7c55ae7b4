//! Labs of several regions, with clients outside them.

use rustix::process::Signal;
use serde_json::{Value, json};
use tempfile::TempDir;

use super::Lab;
use crate::clients::Clients;
use crate::{finish, klamm};

fn regions(lab: &Lab) -> Value {
    serde_json::from_str::<Value>(&lab.call("GET /api/status", "").1).unwrap()["regions"].take()
}

#[test]
fn record_written_to_west_is_read_from_its_copy_in_east_and_the_run_replays() {
    let folder = TempDir::new().unwrap();
    let file = folder.path().join("run.klamm");
    let mut lab = Lab::start(&["--topology", "active-passive", "--brokers", "1", "--save", file.to_str().unwrap()]);
    let standby = regions(&lab)["east"].as_str().unwrap().to_owned();
    assert_eq!(regions(&lab), json!({"west": lab.bootstrap, "east": standby}));
    let (west, east) = (Clients::of(&lab.bootstrap), Clients::of(&standby));
    lab.act("create topic orders");
    let shop = west.producer(&[("client.id", "shop")]);
    west.write(&shop, "orders", "copied").unwrap();
    lab.act("wait until records west.orders is 1 in east");

    // A cut between the regions parts no outside client from either, even one that calls both.
    lab.act("cut region west region east");
    west.write(&shop, "orders", "stranded").unwrap();
    east.write(&east.producer(&[("client.id", "shop")]), "refunds", "local").unwrap();
    assert_eq!(east.read("west.orders", 1), ["copied"]);
    // Nor is one taken for the lab's mirror.
    west.write(&west.producer(&[("client.id", "mirror-west-east")]), "orders", "namesake").unwrap();
    let audit = lab.counts(&[]);
    assert_eq!([&audit["acknowledged"], &audit["mirrored"], &audit["unmirrored"]], [4, 1, 2]);
    lab.act("heal");
    assert_eq!(east.read("west.orders", 3), ["copied", "stranded", "namesake"]);

    lab.act("add broker in east");
    let added = lab.process.line_with("serves broker 3 at").rsplit(' ').next().unwrap().to_owned();
    assert_eq!(regions(&lab), json!({"west": lab.bootstrap, "east": format!("{standby},{added}")}));

    lab.process.signal(Signal::TERM);
    assert_eq!(lab.process.exit_code(), 0);
    let (code, story, stderr) = finish(klamm().arg("run").arg(&file));
    assert!(code == 0 && story.contains("3 mirrored") && story.contains("the same trace"), "{story} {stderr}");
}

#[test]
fn stretched_cluster_is_one_bootstrap_and_names_the_regions_that_have_brokers() {
    let lab = Lab::start(&["--topology", "two-sites"]);
    let [one, two, three, four] = Vec::from_iter(lab.bootstrap.split(','))[..] else { panic!("{}", lab.bootstrap) };
    assert_eq!(regions(&lab), json!({"west": format!("{one},{three}"), "east": format!("{two},{four}")}));
}
