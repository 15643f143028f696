//! A hidden folder in which files wait, and which no way of ending a run leaves behind for long.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, Once, PoisonError};

const PREFIX: &str = ".cellsift-partial-";
/// Locked for as long as its run lives.
const LOCK: &str = ".lock";

/// The folders that an interrupt removes. It waits while this is held.
static LIVE: Mutex<Vec<PathBuf>> = Mutex::new(Vec::new());

pub fn hold_interrupts() -> MutexGuard<'static, Vec<PathBuf>> {
    LIVE.lock().unwrap_or_else(PoisonError::into_inner)
}

pub struct Staging {
    path: PathBuf,
    lock: Option<File>,
    /// The folders that were made for it, innermost first.
    made: Vec<PathBuf>,
}

impl Staging {
    /// Also removes what killed runs have left in `folder`.
    pub fn within(folder: &Path) -> io::Result<Self> {
        static HANDLER: Once = Once::new();
        // A signal that is ignored, as under nohup, stays so; the next run then clears up.
        HANDLER.call_once(|| _ = ctrlc::try_set_handler(clear_and_exit));
        let folder = &Path::new(".").join(folder);
        let made = folder.ancestors().take_while(|place| !place.exists()).map(Path::to_owned).collect();
        fs::create_dir_all(folder)?;
        for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
            if entry.file_name().to_string_lossy().starts_with(PREFIX) && is_abandoned(&entry.path()) {
                _ = fs::remove_dir_all(entry.path());
            }
        }
        let mut live = hold_interrupts();
        let path = tempfile::Builder::new().prefix(PREFIX).tempdir_in(folder)?.keep();
        live.push(path.clone());
        let mut lock = File::create_new(path.join(LOCK))?;
        // Marked only once it is held, so that no other run can take it for abandoned.
        if lock.lock().is_ok() {
            lock.write_all(b"held")?;
        }
        Ok(Self { path, lock: Some(lock), made })
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.path.join(name)
    }

    pub fn create(&self, name: &str) -> io::Result<File> {
        let _uninterrupted = hold_interrupts();
        File::create(self.path(name))
    }
}

impl Drop for Staging {
    fn drop(&mut self) {
        self.lock = None;
        _ = fs::remove_dir_all(&self.path);
        // These stay if anything has come into them.
        self.made.iter().for_each(|folder| _ = fs::remove_dir(folder));
    }
}

fn is_abandoned(staging: &Path) -> bool {
    File::options()
        .write(true)
        .open(staging.join(LOCK))
        .is_ok_and(|lock| lock.metadata().is_ok_and(|facts| facts.len() > 0) && lock.try_lock().is_ok())
}

fn clear_and_exit() {
    let live = hold_interrupts();
    live.iter().for_each(|path| _ = fs::remove_dir_all(path));
    std::process::exit(130);
}
