//! A folder that holds one whole run, beside files of the user's that are never touched.

use std::fs::{self, File};
use std::io::{self, Read, Seek, Write};
use std::path::{Component, Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, ensure};
use cellsift::methods::Method;
use flate2::CrcWriter;
use serde::{Deserialize, Serialize};

use super::staging::Staging;

/// Lists what cellsift wrote in the folder, a file on each line. Runs take turns by locking it.
const LEDGER: &str = ".cellsift-files";
/// It leaves first and arrives last, so a folder that has it is whole.
const RECORD: &str = "run.json";
/// A study and its results may share a folder, so each command replaces only its own files.
#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Author {
    Run,
    Simulate,
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct Written {
    pub size: u64,
    pub checksum: u32,
}

#[derive(Clone, Serialize, Deserialize)]
struct Entry {
    author: Author,
    name: String,
    written: Written,
}

pub struct Folder {
    path: PathBuf,
    author: Author,
    staging: Option<Staging>,
    /// The new run's files. Each waits under the number of its position.
    new: Vec<Entry>,
}

/// The step from the old run to the new one. No other run can start its own until this is dropped.
pub struct Change<'a> {
    folder: &'a Folder,
    ledger: File,
    old: Vec<Entry>,
    staying: Vec<Entry>,
}

impl Folder {
    pub fn new(path: &Path, author: Author) -> Self {
        Self { path: path.to_owned(), author, staging: None, new: Vec::new() }
    }

    pub fn name_of(&self, path: &Path) -> Option<String> {
        Some(path.strip_prefix(&self.path).ok()?.to_str()?.replace('\\', "/"))
    }

    /// Refuses, before the work is done, a name that a file of the user's has.
    pub fn check(&self, name: &str) -> anyhow::Result<()> {
        let mut text = String::new();
        let (path, had_ledger) = (self.path.join(LEDGER), self.path.join(LEDGER).exists());
        let mut ledger = File::open(&path).ok();
        if let Some(ledger) = &mut ledger {
            _ = ledger.lock_shared();
            ledger.read_to_string(&mut text)?;
        }
        let listed = self.entries(&text);
        let is_own = listed.iter().any(|entry| entry.name == name && self.is_own(entry));
        let verdict = self.check_free(name, is_own);
        // Another run may have begun the ledger, and brought the file, in the meantime.
        if verdict.is_err() && !had_ledger && path.exists() { self.check(name) } else { verdict }
    }

    fn check_free(&self, name: &str, is_own: bool) -> anyhow::Result<()> {
        let path = self.path.join(name);
        ensure!(
            is_own || path.symlink_metadata().is_err(),
            "{} would be replaced, but this command did not write it, or it was changed since; move it, or choose another --out",
            path.display()
        );
        Ok(())
    }

    pub fn create(&mut self) -> io::Result<File> {
        if self.staging.is_none() {
            self.staging = Some(Staging::within(&self.path)?);
        }
        self.staging.as_ref().ok_or(io::ErrorKind::NotFound)?.create(&self.new.len().to_string())
    }

    pub fn record(&mut self, name: String, written: Written) {
        self.new.push(Entry { author: self.author, name, written });
    }

    /// Waits for its turn, and refuses if a new file would replace one of the user's. `inputs` stay.
    pub fn plan(&self, inputs: &[PathBuf]) -> anyhow::Result<Change<'_>> {
        let (path, mut text) = (self.path.join(LEDGER), String::new());
        let opened = File::options().read(true).write(true).create(true).truncate(false).open(&path);
        let mut ledger = opened.with_context(|| format!("cannot write in {}", self.path.display()))?;
        // Some network drives have no locks, and one run at a time is still safe there.
        _ = ledger.lock();
        ledger.read_to_string(&mut text)?;
        let is_input = |entry: &Entry| {
            self.path.join(&entry.name).canonicalize().is_ok_and(|path| inputs.contains(&path))
        };
        let (mut old, mut staying) = (Vec::<Entry>::new(), Vec::new());
        let listed = self.entries(&text);
        for entry in listed.iter().cloned() {
            if entry.author != self.author {
                staying.push(entry);
            } else if !is_input(&entry)
                && !old.iter().any(|other| other.name == entry.name)
                && self.is_own(&entry)
            {
                old.push(entry);
            }
        }
        for Entry { name, .. } in &self.new {
            self.check_free(name, old.iter().any(|entry| entry.name == *name))?;
        }
        let is_changed = |entry: &&Entry| {
            entry.author == self.author
                && old.iter().all(|own| own.name != entry.name)
                && self.path.join(&entry.name).exists()
        };
        for Entry { name, .. } in listed.iter().filter(is_changed) {
            eprintln!(
                "warning: {} is of an earlier run; it stays, as it was changed or read since.",
                self.path.join(name).display()
            );
        }
        Ok(Change { folder: self, ledger, old, staying })
    }

    fn entries(&self, ledger: &str) -> Vec<Entry> {
        let is_inside = |entry: &Entry| {
            Path::new(&entry.name).components().all(|part| matches!(part, Component::Normal(_)))
        };
        let listed = ledger.lines().filter_map(|line| serde_json::from_str(line).ok());
        if ledger.is_empty() {
            self.unlisted_run().unwrap_or_default()
        } else {
            listed.filter(is_inside).collect()
        }
    }

    /// The files of a run without a ledger, as 0.2.0 or a copy leaves them: they have its names, and were written with its record.
    fn unlisted_run(&self) -> Option<Vec<Entry>> {
        let record: serde_json::Value =
            serde_json::from_slice(&fs::read(self.path.join(RECORD)).ok()?).ok()?;
        record.get("recipe").and(record.get("version"))?;
        let time = |name: &str| fs::metadata(self.path.join(name)).ok()?.modified().ok();
        let within = |part: String| {
            let entries = fs::read_dir(self.path.join(&part)).into_iter().flatten().flatten();
            entries.map(move |entry| format!("{part}{}", entry.file_name().to_string_lossy()))
        };
        let profiles = |method: &Method| format!("profiles/{}/", method.id());
        let entry = |name: String| {
            let (own, record) = (time(&name)?, time(RECORD)?);
            let is_of = |method: &Method| {
                name == format!("proportions.{}.tsv", method.id()) || name.starts_with(&profiles(method))
            };
            // The tables came before the record, and the rest soon after it.
            let later = match name.as_str() {
                RECORD | "results.tsv" | "bulk_test.tsv" | "proportions.tsv" => 2,
                "genes.tsv"
                | "pathways.tsv"
                | "results.xlsx"
                | "report.html"
                | "checks.tsv"
                | "profiles/README.txt" => 600,
                _ if name.ends_with(".tsv") && Method::ALL.iter().any(is_of) => 600,
                _ => return None,
            };
            (own < record + Duration::from_secs(later)).then_some(())?;
            Some(Entry { author: Author::Run, written: measure(&self.path.join(&name)).ok()?, name })
        };
        let parts = ["", "profiles/"].map(str::to_owned).into_iter().chain(Method::ALL.iter().map(profiles));
        Some(parts.flat_map(within).filter_map(entry).collect())
    }

    /// Whether the file is still as this command wrote it.
    fn is_own(&self, entry: &Entry) -> bool {
        let path = self.path.join(&entry.name);
        entry.author == self.author
            && path.symlink_metadata().is_ok_and(|facts| facts.is_file() && facts.len() == entry.written.size)
            && measure(&path).is_ok_and(|now| now == entry.written)
    }
}

fn measure(path: &Path) -> io::Result<Written> {
    let mut sum = CrcWriter::new(io::sink());
    let size = io::copy(&mut io::BufReader::with_capacity(1 << 18, File::open(path)?), &mut sum)?;
    Ok(Written { size, checksum: sum.crc().sum() })
}

impl Change<'_> {
    /// All old files leave before a new one arrives, by renaming alone. If a step fails, the others are undone.
    pub fn apply(mut self) -> anyhow::Result<()> {
        let Folder { path, staging: Some(staging), new, .. } = self.folder else { return Ok(()) };
        let failure = || format!("cannot write in {}", path.display());
        let leaving = self
            .old
            .iter()
            .enumerate()
            .map(|(at, entry)| (path.join(&entry.name), staging.path(&format!("old-{at}"))));
        let arriving =
            new.iter().enumerate().map(|(at, entry)| (staging.path(&at.to_string()), path.join(&entry.name)));
        let mut moves: Vec<(PathBuf, PathBuf)> = leaving.chain(arriving).collect();
        let record = path.join(RECORD);
        moves.sort_by_key(|(from, to)| (*from != record, *to == record));
        moves
            .iter()
            .filter_map(|(_, to)| to.parent())
            .try_for_each(fs::create_dir_all)
            .with_context(failure)?;

        // Both runs are listed meanwhile, so that the next one knows whatever a crash leaves.
        list(&mut self.ledger, self.staying.iter().chain(&self.old).chain(new)).with_context(failure)?;
        for (done, (from, to)) in moves.iter().enumerate() {
            if let Err(error) = fs::rename(from, to) {
                moves[..done].iter().rev().for_each(|(from, to)| _ = fs::rename(to, from));
                return Err(error)
                    .with_context(|| format!("cannot move {} to {}", from.display(), to.display()));
            }
        }
        let emptied = self
            .old
            .iter()
            .flat_map(|entry| entry.name.rmatch_indices('/').map(|(end, _)| &entry.name[..end]));
        emptied.for_each(|part| _ = fs::remove_dir(path.join(part)));
        list(&mut self.ledger, self.staying.iter().chain(new)).with_context(failure)
    }
}

fn list<'a>(ledger: &mut File, entries: impl Iterator<Item = &'a Entry>) -> io::Result<()> {
    let text: String = entries.map(|entry| serde_json::json!(entry).to_string() + "\n").collect();
    ledger.rewind()?;
    ledger.write_all(text.as_bytes())?;
    ledger.set_len(text.len() as u64)
}
