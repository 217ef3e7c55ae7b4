//! What every `Host` promises. Each test runs on the real one, and on the simulated one with several seeds.

use std::io::ErrorKind;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use klamm_host::{Address, Entry, File, FileRange, Generation, Host, Instant, Open, Outgoing, Stream, TimedOut, real};
use klamm_sim::Sim;
use tokio::sync::oneshot;

use crate::{MINUTE, pattern, receive, send};

const MOMENT: Duration = Duration::from_millis(20);

macro_rules! on_both_hosts {
    ($($promise:ident,)*) => {
        mod on_the_real_host {
            $(#[test] fn $promise() { super::on_real_host(super::$promise) })*
        }
        mod in_the_simulator {
            $(#[test] fn $promise() { super::in_simulator(super::$promise) })*
        }
    };
}

on_both_hosts! {
    sleep_lasts_at_least_as_long_as_asked,
    timeout_ends_only_work_that_is_late,
    dropping_a_task_stops_it,
    offloaded_work_runs_even_if_nobody_waits,
    random_numbers_do_not_repeat,
    bytes_arrive_in_order_and_then_the_close,
    both_ends_know_their_peer,
    a_port_has_one_listener_and_refuses_without_one,
    writer_waits_for_its_reader_and_can_go_on_later,
    writing_to_a_closed_connection_fails_in_the_end,
    buffers_and_ranges_of_any_size_arrive_in_order,
    stale_range_fails_the_write,
    range_past_the_end_fails_the_write,
    files_open_as_asked,
    files_read_back_what_was_written,
    read_that_may_not_wait_gives_the_right_bytes_or_none,
    open_file_outlives_its_name,
    folders_list_move_and_vanish,
    folder_has_one_lock_holder,
}

fn on_real_host(promise: impl AsyncFn(&Host, &Path)) {
    let folder = tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR")).unwrap();
    let runtime = real::runtime().unwrap();
    let host = real::host(runtime.handle().clone());
    runtime.block_on(host.timeout(MINUTE, promise(&host, folder.path()))).unwrap();
}

fn in_simulator(promise: impl AsyncFn(&Host, &Path)) {
    for seed in 0..5 {
        let sim = Sim::new(seed);
        let host = sim.machine("machine").boot();
        host.disk().create_folder(Path::new("/data")).unwrap();
        sim.block_on(MINUTE, promise(&host, Path::new("/data"))).unwrap();
    }
}

async fn connected(host: &Host) -> (Stream, Stream) {
    let listener = host.listen(&Address::new("127.0.0.1", 0)).await.unwrap();
    (host.connect(&listener.address()).await.unwrap(), listener.accept().await.unwrap())
}

fn file_with(host: &Host, path: &Path, contents: &[u8]) -> File {
    let file = host.disk().open(path, Open::New).unwrap();
    file.write_at(0, contents).unwrap();
    file
}

fn range(file: &File, position: usize, length: usize) -> FileRange {
    FileRange { file: Arc::clone(file), position: position as u64, length, generation: Generation::default() }
}

fn kind<T>(outcome: std::io::Result<T>) -> Option<ErrorKind> {
    outcome.err().map(|error| error.kind())
}

async fn sleep_lasts_at_least_as_long_as_asked(host: &Host, _: &Path) {
    let (start, calendar_start) = (host.now(), host.calendar_ms());
    host.sleep(MOMENT).await;
    host.sleep_until(start).await;
    assert!(host.now() - start >= MOMENT);
    assert!(host.calendar_ms() > calendar_start && calendar_start > 1_700_000_000_000);
}

async fn timeout_ends_only_work_that_is_late(host: &Host, _: &Path) {
    assert_eq!(host.timeout(MOMENT, host.sleep_until(Instant::NEVER)).await, Err(TimedOut));
    assert_eq!(host.timeout(Duration::MAX, host.sleep(MOMENT)).await, Ok(()));
    assert_eq!(host.timeout(Duration::ZERO, async { 7 }).await, Ok(7));
}

async fn dropping_a_task_stops_it(host: &Host, _: &Path) {
    assert_eq!(host.spawn(async { 7 }).await, 7);
    let (held, released) = oneshot::channel::<()>();
    drop(host.spawn(async move {
        let _held = held;
        std::future::pending::<()>().await
    }));
    assert!(released.await.is_err());
}

async fn offloaded_work_runs_even_if_nobody_waits(host: &Host, _: &Path) {
    assert_eq!(host.blocking(|| 7).await, 7);
    let (sender, result) = oneshot::channel();
    drop(host.blocking(move || sender.send(8)));
    assert_eq!(result.await, Ok(8));
}

async fn random_numbers_do_not_repeat(host: &Host, _: &Path) {
    let elsewhere = host.clone();
    let mut numbers = std::collections::BTreeSet::from([host.blocking(move || elsewhere.random()).await]);
    numbers.extend((1..1000).map(|_| host.random()));
    assert_eq!(numbers.len(), 1000);
}

async fn bytes_arrive_in_order_and_then_the_close(host: &Host, _: &Path) {
    let (near, far) = connected(host).await;
    for piece in pattern(3000).chunks(1000) {
        send(&near, piece).await.unwrap();
        assert_eq!(receive(&far, 1000).await.unwrap(), piece);
    }
    send(&near, b"last").await.unwrap();
    drop(near);
    host.sleep(MOMENT).await;
    assert_eq!(receive(&far, 100).await.unwrap(), b"last");
}

async fn both_ends_know_their_peer(host: &Host, _: &Path) {
    let listener = host.listen(&Address::new("localhost", 0)).await.unwrap();
    let near = host.connect(&listener.address()).await.unwrap();
    let far = listener.accept().await.unwrap();
    assert_eq!(near.peer(), listener.address());
    assert_eq!(far.peer().host, listener.address().host);
    assert_ne!(far.peer().port, listener.address().port);
}

async fn a_port_has_one_listener_and_refuses_without_one(host: &Host, _: &Path) {
    let listener = host.listen(&Address::new("127.0.0.1", 0)).await.unwrap();
    let address = listener.address();
    assert_eq!(kind(host.listen(&address).await), Some(ErrorKind::AddrInUse));
    let near = host.connect(&address).await.unwrap();
    drop((listener.accept().await.unwrap(), near, listener));
    assert_eq!(kind(host.connect(&address).await), Some(ErrorKind::ConnectionRefused));
    assert_eq!(host.listen(&address).await.unwrap().address(), address);
}

async fn writer_waits_for_its_reader_and_can_go_on_later(host: &Host, _: &Path) {
    let (near, far) = connected(host).await;
    let contents = Bytes::from(pattern(16 << 20));
    let mut outgoing = Outgoing::from(contents.clone());
    assert!(host.timeout(MOMENT, near.write(&mut outgoing)).await.is_err());
    assert!((1..contents.len()).contains(&outgoing.len()));
    let (sent, received) = tokio::join!(near.write(&mut outgoing), receive(&far, contents.len()));
    assert!(sent.is_ok() && received.unwrap() == contents);
}

async fn writing_to_a_closed_connection_fails_in_the_end(host: &Host, _: &Path) {
    let (near, far) = connected(host).await;
    drop(far);
    while send(&near, b"anyone?").await.is_ok() {
        host.sleep(MOMENT).await;
    }
    assert!(send(&near, b"still no one").await.is_err());
}

async fn buffers_and_ranges_of_any_size_arrive_in_order(host: &Host, folder: &Path) {
    check_mixed_write(host, &file_with(host, &folder.join("file"), &pattern(4 << 20))).await;
}

async fn check_mixed_write(host: &Host, file: &File) {
    let contents = pattern(4 << 20);
    let (near, far) = connected(host).await;
    let (mut outgoing, mut expected) = (Outgoing::default(), Vec::new());
    let lengths = [1, 16_384, 16_385, 3 << 20].into_iter().chain([9000; 40]).chain([3; 200]).chain([70_000]);
    for (index, length) in lengths.enumerate() {
        let (header, position) = (Bytes::from(index.to_string()), 900_000 - index * 1001);
        expected.extend([&header, &contents[position..][..length]].concat());
        outgoing.push(header);
        outgoing.push(range(file, position, length));
    }
    let (sent, received) = tokio::join!(near.write(&mut outgoing), receive(&far, expected.len()));
    assert!(sent.is_ok() && received.unwrap() == expected);
}

#[cfg(target_os = "linux")]
#[test]
fn ranges_that_have_left_the_page_cache_arrive_too() {
    on_real_host(async |host, folder| {
        let path = folder.join("file");
        let file = file_with(host, &path, &pattern(4 << 20));
        file.sync().unwrap();
        rustix::fs::fadvise(std::fs::File::open(&path).unwrap(), 0, None, rustix::fs::Advice::DontNeed).unwrap();
        check_mixed_write(host, &file).await;
    });
}

#[test]
fn a_lock_is_free_once_dropped_though_another_thread_starts_processes() {
    on_real_host(async |host, folder| {
        let starter = std::thread::spawn(|| (0..100).for_each(|_| _ = std::process::Command::new("true").status()));
        while !starter.is_finished() {
            drop(host.disk().lock_folder(folder).unwrap());
        }
    });
}

async fn stale_range_fails_the_write(host: &Host, folder: &Path) {
    let file = file_with(host, &folder.join("file"), &pattern(100_000));
    for length in [10, 100_000] {
        let (near, far) = connected(host).await;
        let stale = range(&file, 0, length);
        let mut outgoing = Outgoing::default();
        outgoing.push(stale.clone());
        stale.generation.end();
        assert!(near.write(&mut outgoing).await.is_err());
        drop(near);
        assert_eq!(receive(&far, length).await.unwrap(), b"");
    }
}

async fn range_past_the_end_fails_the_write(host: &Host, folder: &Path) {
    let file = file_with(host, &folder.join("file"), b"short");
    for length in [10, 100_000] {
        let (near, _far) = connected(host).await;
        let mut outgoing = Outgoing::default();
        outgoing.push(range(&file, 0, length));
        assert_eq!(kind(near.write(&mut outgoing).await), Some(ErrorKind::UnexpectedEof));
    }
}

async fn files_open_as_asked(host: &Host, folder: &Path) {
    let (disk, path) = (host.disk(), folder.join("file"));
    assert_eq!(kind(disk.open(&path, Open::Existing)), Some(ErrorKind::NotFound));
    assert_eq!(kind(disk.open(&path.join("inner"), Open::OrCreate)), Some(ErrorKind::NotFound));
    disk.open(&path, Open::OrCreate).unwrap().write_at(0, b"kept").unwrap();
    assert_eq!(kind(disk.open(&path, Open::New)), Some(ErrorKind::AlreadyExists));
    assert_eq!(disk.open(&path, Open::OrCreate).unwrap().size().unwrap(), 4);
    assert_eq!(kind(disk.open(folder, Open::Existing)), Some(ErrorKind::IsADirectory));
    assert_eq!(kind(disk.list(&path)), Some(ErrorKind::NotADirectory));
    assert!(disk.open_file_limit() >= 256);
}

async fn files_read_back_what_was_written(host: &Host, folder: &Path) {
    let path = folder.join("file");
    let (file, mut expected) = (file_with(host, &path, b""), Vec::new());
    for round in 0..200 {
        let (position, length) = (host.random_below(70_000) as usize, 1 + host.random_below(40_000) as usize);
        if round % 4 == 0 {
            file.truncate(position as u64).unwrap();
            expected.resize(position, 0);
        } else {
            file.write_at(position as u64, &pattern(length)).unwrap();
            expected.resize(expected.len().max(position + length), 0);
            expected[position..][..length].copy_from_slice(&pattern(length));
        }
        assert!(host.disk().read(&path).unwrap().unwrap() == expected);
    }
    assert_eq!(kind(file.read_at(expected.len() as u64 - 1, &mut [0; 2])), Some(ErrorKind::UnexpectedEof));
}

async fn read_that_may_not_wait_gives_the_right_bytes_or_none(host: &Host, folder: &Path) {
    let (file, mut buffer) = (file_with(host, &folder.join("file"), b"cached"), [0; 4]);
    file.prefetch(2, 100);
    // Not every real file system can tell.
    assert!(
        (0..20).any(|_| file.read_if_cached(2, &mut buffer)) && &buffer == b"ched"
            || host.disk().is_real() && buffer == [0; 4]
    );
    assert!((0..20).all(|_| !file.read_if_cached(3, &mut buffer)));
}

async fn open_file_outlives_its_name(host: &Host, folder: &Path) {
    let (disk, path) = (host.disk(), folder.join("file"));
    let old = file_with(host, &path, b"old");
    disk.replace(&path, b"new").unwrap();
    let new = disk.open(&path, Open::Existing).unwrap();
    disk.remove_file(&path).unwrap();
    assert_eq!([range(&old, 0, 3).read().unwrap(), range(&new, 0, 3).read().unwrap()], ["old", "new"]);
    assert_eq!(disk.list(folder).unwrap(), []);
    assert_eq!(kind(disk.remove_file(&path)), Some(ErrorKind::NotFound));
}

async fn folders_list_move_and_vanish(host: &Host, folder: &Path) {
    let disk = host.disk();
    let entry = |name: &str, is_folder| Entry { name: name.to_owned(), is_folder };
    disk.create_folder_durably(&folder.join("b/inner")).unwrap();
    disk.create_folder(&folder.join("b")).unwrap();
    file_with(host, &folder.join("b/inner/file"), b"moved");
    file_with(host, &folder.join("a"), b"");
    disk.rename(&folder.join("b"), &folder.join("c")).unwrap();
    assert_eq!(disk.list(folder).unwrap(), [entry("a", false), entry("c", true)]);
    assert_eq!(disk.read(&folder.join("c/inner/file")).unwrap().unwrap(), b"moved");
    disk.create_folder(&folder.join("d")).unwrap();
    assert_eq!(kind(disk.rename(&folder.join("d"), &folder.join("c"))), Some(ErrorKind::DirectoryNotEmpty));
    disk.remove_folder(&folder.join("c")).unwrap();
    assert_eq!(kind(disk.list(&folder.join("c"))), Some(ErrorKind::NotFound));
}

async fn folder_has_one_lock_holder(host: &Host, folder: &Path) {
    let lock = host.disk().lock_folder(folder).unwrap();
    assert_eq!(kind(host.disk().lock_folder(folder)), Some(ErrorKind::WouldBlock));
    assert_eq!(host.disk().list(folder).unwrap(), []);
    drop(lock);
    // A process that another test is starting may hold a copy of the lock for a moment.
    while host.disk().lock_folder(folder).is_err() {
        host.sleep(MOMENT).await;
    }
}
