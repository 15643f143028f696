//! An output folder holds one whole run, and the user's own files are never replaced.

use std::collections::BTreeMap;
use std::fs;
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};

use crate::support::*;

const RUN: &str =
    "run --bulk bulk.tsv --samples samples.tsv --proportions mix.tsv --out out --method toast --group";

struct Place(tempfile::TempDir);

impl Place {
    fn new() -> Self {
        let place = Self(tempfile::tempdir().unwrap());
        clean()
            .iter()
            .zip(["bulk.tsv", "samples.tsv", "mix.tsv"])
            .for_each(|(text, name)| place.put(name, &text.tsv()));
        place
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn put(&self, name: &str, bytes: &[u8]) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), bytes).unwrap();
    }

    fn start(&self, line: &str) -> Child {
        let mut command = Command::new(env!("CARGO_BIN_EXE_cellsift"));
        command.args(line.split(' ')).current_dir(self.0.path()).stdout(Stdio::null()).stderr(Stdio::piped());
        command.spawn().unwrap()
    }

    fn call(&self, line: &str) -> Result<(), String> {
        finish(self.start(line))
    }

    fn names(&self) -> Vec<String> {
        let entries = fs::read_dir(self.path("out")).unwrap();
        entries.map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect()
    }

    /// The files that the user sees.
    fn files(&self) -> BTreeMap<String, Vec<u8>> {
        let seen = self.names().into_iter().filter(|name| !name.starts_with('.'));
        seen.map(|name| (name.clone(), fs::read(self.path("out").join(name)).unwrap_or_default())).collect()
    }

    fn partial(&self) -> Option<String> {
        self.names().into_iter().find(|name| name.starts_with(".cellsift-partial"))
    }

    /// A run that has written its tables, and is busy with two thousand checks.
    fn caught_writing(&self) -> Child {
        let mut child = self.start(&format!("{RUN} group --report --checks 1000").replace("toast", "tca"));
        while !self.partial().is_some_and(|name| self.path("out").join(name).join("2").exists()) {
            assert_eq!(child.try_wait().unwrap(), None);
            std::thread::sleep(std::time::Duration::from_millis(2));
        }
        child
    }
}

fn finish(child: Child) -> Result<(), String> {
    let output = child.wait_with_output().unwrap();
    if output.status.success() { Ok(()) } else { Err(String::from_utf8(output.stderr).unwrap()) }
}

#[test]
fn a_rerun_takes_the_place_of_the_whole_run_and_of_nothing_else() {
    let place = Place::new();
    place.put("out/notes.txt", b"mine");
    place.call(&format!("{RUN} group")).unwrap();
    let plain = Vec::from_iter(place.files().into_keys());
    let everything = format!("{RUN} age --report --excel --profiles").replace("toast", "tca");
    // Version 0.2.0 kept no list of its files.
    for has_ledger in [true, false] {
        place.call(&everything).unwrap();
        assert!(place.path("out/profiles/tca").exists());
        if !has_ledger {
            fs::remove_file(place.path("out/.cellsift-files")).unwrap();
        }
        place.call(&format!("{RUN} group")).unwrap();
        assert!(place.files().keys().eq(&plain), "{:?}", place.names());
    }
    place.call(&format!("{RUN} group --project out/kept.cellsift")).unwrap();
    place.call(&format!("{RUN} age")).unwrap();
    assert!(place.path("out/kept.cellsift").exists() && place.files()["notes.txt"] == b"mine");
}

#[test]
fn a_file_that_the_user_wrote_or_changed_is_never_replaced() {
    let simulate = "simulate --genes 50 --out out";
    for (line, name) in [(simulate, "bulk.tsv"), (&format!("{RUN} group"), "proportions.tsv")] {
        for is_rerun in [false, true] {
            let place = Place::new();
            (0..2).filter(|_| is_rerun).for_each(|_| place.call(line).unwrap());
            place.put(&format!("out/{name}"), b"mine");
            let before = place.files();
            assert_mentions(place.call(line).unwrap_err(), &[name, "another --out"]);
            assert!(place.files() == before && place.partial().is_none());
        }
    }
    let place = Place::new();
    place.call(simulate).unwrap();
    assert_mentions(place.call(&format!("{RUN} group")).unwrap_err(), &["proportions.tsv"]);
}

#[test]
fn a_project_that_cannot_be_saved_leaves_the_old_run() {
    let place = Place::new();
    place.call(&format!("{RUN} group")).unwrap();
    let before = place.files();
    for project in ["out", "bulk.tsv/study.cellsift", "new/"] {
        assert_mentions(
            place.call(&format!("{RUN} age --project {project}")).unwrap_err(),
            &["cannot write"],
        );
        assert!(place.files() == before);
    }
}

#[test]
fn a_run_that_is_killed_while_it_writes_leaves_the_old_one_whole() {
    let place = Place::new();
    place.call(&format!("{RUN} group --excel")).unwrap();
    let before = place.files();
    let mut child = place.caught_writing();
    child.kill().unwrap();
    assert!(finish(child).is_err() && place.files() == before);
    place.call(&format!("{RUN} group")).unwrap();
    assert_eq!(place.partial(), None);
}

#[cfg(unix)]
#[test]
fn an_interrupt_leaves_nothing_behind() {
    unsafe extern "C" {
        fn signal(number: i32, handler: usize) -> usize;
    }
    // Tests started in the background ignore SIGHUP or SIGINT, and a command that inherits that catches nothing.
    const DEFAULT_HANDLER: usize = 0;
    for number in [1, 2] {
        // SAFETY: the default handler is no code of ours.
        unsafe { signal(number, DEFAULT_HANDLER) };
    }
    let place = Place::new();
    place.call(&format!("{RUN} group")).unwrap();
    let (before, child) = (place.files(), place.caught_writing());
    Command::new("sh").args(["-c", &format!("kill {}", child.id())]).status().unwrap();
    assert!(finish(child).is_err() && place.files() == before);
    assert_eq!(place.partial(), None);
}

#[test]
fn of_two_runs_at_once_one_is_left_whole() {
    let lines = [format!("{RUN} group --excel"), format!("{RUN} age --report")];
    let alone = lines.each_ref().map(|line| {
        let place = Place::new();
        place.call(line).map(|()| place.files()).unwrap()
    });
    for round in 0..6 {
        let place = Place::new();
        (round % 2 == 1).then(|| place.call(&lines[0]).unwrap());
        lines.each_ref().map(|line| place.start(line)).into_iter().for_each(|child| finish(child).unwrap());
        let files = place.files();
        let is_of = |run: &BTreeMap<String, Vec<u8>>| {
            run.keys().eq(files.keys())
                && run.iter().all(|(name, bytes)| !name.ends_with(".tsv") || files[name] == *bytes)
        };
        let winner = alone.iter().position(is_of).expect("the files of one run");
        assert_mentions(
            String::from_utf8_lossy(&files["run.json"]),
            &[["\"group\": \"group\"", "\"group\": \"age\""][winner]],
        );
        assert_eq!(place.partial(), None);
    }
}
