//! The types of `src/wasm/lab.rs`.

use cellsift::benchmark::lessons::{MixLesson, PenaltyLesson, PowerLesson, UnmixLesson};
use cellsift::benchmark::{Experiment, ExperimentReport, LabCatalogue};
use cellsift::simulate::Pilot;
use ts_rs::TS;

pub const ROOTS: &[crate::Export] = &[
    Experiment::export_all,
    ExperimentReport::export_all,
    LabCatalogue::export_all,
    MixLesson::export_all,
    PenaltyLesson::export_all,
    Pilot::export_all,
    PowerLesson::export_all,
    UnmixLesson::export_all,
];
