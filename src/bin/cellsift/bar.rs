//! Progress and notices on standard error.

use cellsift::notice::{Notice, NoticeLevel};
use cellsift::progress::{Observer, Progress};
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

const STEPS: u64 = 1000;

struct Bar(ProgressBar);

impl Observer for Bar {
    fn stage(&self, label: &str) {
        self.0.set_message(label.to_owned());
    }

    fn advanced(&self, done: f64) {
        self.0.set_position((done * STEPS as f64) as u64);
    }
}

/// Does `job` under a progress bar, which is drawn only on a terminal.
pub fn with_progress<T>(job: impl FnOnce(&Progress) -> T) -> T {
    let style = ProgressStyle::with_template("{bar:30} {percent:>3}%, {eta} left  {wide_msg}")
        .expect("a valid template");
    job(&Progress::observed(Bar(ProgressBar::new(STEPS)
        .with_style(style)
        .with_finish(ProgressFinish::AndClear))))
}

pub fn print_notices<'a>(notices: impl IntoIterator<Item = &'a Notice>) {
    let mut printed = std::collections::HashSet::new();
    for notice in notices.into_iter().filter(|notice| printed.insert(&notice.text)) {
        let label = match notice.level {
            NoticeLevel::Info => "note",
            NoticeLevel::Repair => "repaired",
            NoticeLevel::Warning => "warning",
        };
        eprintln!("{label}: {}", notice.text);
    }
}
