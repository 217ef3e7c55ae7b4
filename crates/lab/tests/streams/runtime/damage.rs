//! Damage that shows only when a row is read. The cluster is simulated, and the stores are fjall's, on the real disk.

use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use futures_util::future::BoxFuture;
use klamm_events::StreamsEvent;
use klamm_host::{Address, Disk, Host, Instant, Listener, Machine, Stream};
use klamm_streams::{Answer, ErrorKind, Topology, TopologyBuilder, serdes};

use super::rig::{EXACTLY_ONCE, Rig, counting, once};

const ROWS: usize = 2000;

/// A simulated machine with the disk of a real one.
struct Hybrid {
    simulated: Host,
    real: Host,
}

impl Machine for Hybrid {
    fn now(&self) -> Instant {
        self.simulated.now()
    }

    fn calendar_ms(&self) -> i64 {
        self.simulated.calendar_ms()
    }

    fn random(&self) -> u64 {
        self.simulated.random()
    }

    fn sleep_until(&self, deadline: Instant) -> BoxFuture<'static, ()> {
        self.simulated.sleep_until(deadline)
    }

    fn spawn(&self, task: BoxFuture<'static, ()>) {
        self.simulated.spawn(task).detach();
    }

    fn offload(&self, work: Box<dyn FnOnce() + Send>) -> BoxFuture<'static, ()> {
        Box::pin(self.simulated.blocking(work))
    }

    fn listen(&self, address: &Address) -> BoxFuture<'static, io::Result<Listener>> {
        let (host, address) = (self.simulated.clone(), address.clone());
        Box::pin(async move { host.listen(&address).await })
    }

    fn connect(&self, address: &Address) -> BoxFuture<'static, io::Result<Stream>> {
        let (host, address) = (self.simulated.clone(), address.clone());
        Box::pin(async move { host.connect(&address).await })
    }

    fn disk(&self) -> &dyn Disk {
        self.real.disk()
    }
}

fn files(disk: &dyn Disk, folder: &Path) -> Vec<PathBuf> {
    let entries = disk.list(folder).unwrap().into_iter().map(|entry| (folder.join(entry.name), entry.is_folder));
    entries.flat_map(|(path, is_folder)| if is_folder { files(disk, &path) } else { vec![path] }).collect()
}

fn keys() -> impl Iterator<Item = (String, &'static str)> {
    (0..ROWS).map(|key| (format!("key-{key}"), "v"))
}

/// Runs the topology over one record for each key, spoils the tables of `store`, and starts it again.
fn with_spoiled_tables(topology: &Topology, store: &str, mut test: impl FnMut(&mut Rig<'_>)) {
    let (runtime, folder) =
        (tokio::runtime::Builder::new_current_thread().build().unwrap(), tempfile::tempdir().unwrap());
    let real = klamm_host::real::host(runtime.handle().clone());
    once(1, |rig| {
        rig.act("create topic names partitions=1");
        rig.send("names", keys());
        rig.send("in", keys());
        let settings = [EXACTLY_ONCE, ("default.dsl.store", "fjall"), ("state.dir", folder.path().to_str().unwrap())];
        let disk = real.clone();
        rig.start_on("a", topology, &settings, move |simulated| {
            Host::new(Arc::new(Hybrid { simulated, real: disk.clone() }))
        });
        rig.until(|rig| rig.read("out").len() == ROWS);
        rig.close("a");

        let mut tables = files(real.disk(), &folder.path().join("app").join(store));
        tables.retain(|path| path.parent().unwrap().ends_with("tables"));
        let size = |path: &&PathBuf| real.disk().read(path).unwrap().unwrap().len();
        let largest = tables.iter().max_by_key(size).unwrap();
        let mut bytes = real.disk().read(largest).unwrap().unwrap();
        let middle = bytes.len() / 2;
        bytes[middle] ^= 1;
        real.disk().replace(largest, &bytes).unwrap();

        rig.act("restart app a");
        let streams = rig.streams("a");
        rig.run(async |_| streams.wait_until_running().await).unwrap();
        assert_eq!(rebuilt(rig), [""; 0]);
        test(rig);
        rig.close("a");
    });
}

fn rebuilt(rig: &Rig<'_>) -> Vec<String> {
    let store =
        |event| if let StreamsEvent::StoreRebuilt { store, .. } = event { Some(store.to_string()) } else { None };
    rig.events("a").into_iter().filter_map(store).collect()
}

#[test]
fn a_task_that_meets_damage_rebuilds_its_store_and_counts_on() {
    with_spoiled_tables(&counting(), "0_0/counts", |rig| {
        rig.send("in", keys());
        rig.until(|rig| rig.read("out").len() >= 2 * ROWS);
        assert!(rig.counts().into_values().all(|counts| counts == [1, 2]));
        assert_eq!(rebuilt(rig), ["counts"]);
    });
}

#[test]
fn a_query_that_meets_damage_can_be_asked_again() {
    with_spoiled_tables(&counting(), "0_0/counts", |rig| {
        let store = rig.streams("a").store("counts", serdes::string(), serdes::i64()).unwrap();
        assert_eq!(rig.run(async |_| store.local_rows(ROWS).await).unwrap_err().kind(), ErrorKind::Unavailable);
        rig.until(|rig| rig.run(async |_| store.local_rows(ROWS).await).is_ok_and(|rows| rows.len() == ROWS));
        assert_eq!(rebuilt(rig), ["counts"]);
    });
}

#[test]
fn damage_in_a_global_store_spares_the_stores_of_the_task_that_met_it() {
    let builder = TopologyBuilder::new();
    let names = builder.global_table("names", "names", serdes::string(), serdes::string());
    let stream = builder.stream("in", serdes::string(), serdes::string());
    stream.join_global(&names, |key, _| key.clone(), |_, _| ()).group_by_key().count("counts").to_stream().to("out");
    with_spoiled_tables(&builder.build().unwrap(), "global/names", |rig| {
        rig.send("in", keys());
        rig.until(|rig| rig.read("out").len() >= 2 * ROWS);
        assert!(rig.counts().into_values().all(|counts| counts == [1, 2]));
        assert_eq!(rebuilt(rig), ["names"]);
        let store = rig.streams("a").store("names", serdes::string(), serdes::string()).unwrap();
        assert_eq!(rig.run(async |_| store.get(&"key-7".to_owned()).await), Ok(Answer::Here(Some("v".to_owned()))));
    });
}
