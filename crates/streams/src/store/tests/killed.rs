//! `kill -9` of a real process that writes a store as fast as it can. The test starts itself as that process.

use std::io::{BufRead, BufReader};
use std::process::{Command, Stdio};

use super::*;

const FOLDER_VARIABLE: &str = "KLAMM_STORE_TO_WRITE";

on_real_engines!([a_killed_writer_leaves_the_changelog_up_to_a_checkpoint]);

fn a_killed_writer_leaves_the_changelog_up_to_a_checkpoint(kind: EngineKind) {
    let open = |folder: &Path| Story::open_both(kind, folder);
    if let Some(folder) = std::env::var_os(FOLDER_VARIABLE) {
        let mut stores = open(Path::new(&folder));
        // It ends by itself if the reader of its output is gone.
        for step in stores.iter().map(|(_, engine)| reached(&**engine)).min().unwrap().. {
            println!("\nstep {step}");
            for (story, engine) in stores.iter_mut().filter(|(_, engine)| reached(&**engine) <= step) {
                story.play(&mut **engine, step..step + 1).unwrap();
            }
        }
    }
    let (place, test) = (Place::new(kind), std::thread::current().name().unwrap().to_owned());
    let mut steps = 0;
    for round in 0..10 {
        let mut command = Command::new(std::env::current_exe().unwrap());
        command.args([&test, "--exact", "--nocapture"]).env(FOLDER_VARIABLE, &place.folder).stdout(Stdio::piped());
        let mut writer = {
            let _alone = STARTING_A_PROCESS.write();
            command.spawn().unwrap()
        };
        let lines = BufReader::new(writer.stdout.take().unwrap()).lines().map_while(Result::ok);
        let mut begun = lines.filter_map(|line| line.strip_prefix("step ")?.parse::<u64>().ok());
        let mut last = begun.find(|step| *step >= steps + 7).expect("the writer goes on until it is killed");
        std::thread::sleep(std::time::Duration::from_micros(round * 700));
        writer.kill().unwrap();
        last = begun.last().unwrap_or(last);
        assert_eq!(writer.wait().unwrap().code(), None);

        steps = last + 1;
        for (story, mut engine) in open(&place.folder) {
            assert!(reached(&*engine) + 6 >= steps, "it had reached only {} of {steps}", reached(&*engine));
            story.assert_restores(&mut *engine, steps);
        }
    }
}
