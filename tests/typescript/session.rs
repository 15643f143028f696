//! The types of `src/wasm/session.rs`.

use cellsift::analysis::{Catalogue, Review, RunSummary};
use cellsift::benchmark::Score;
use cellsift::io::cells::CellColumns;
use cellsift::proportions::EstimatorAgreement;
use cellsift::simulate::Scenario;
use cellsift::study::check::SampleOverview;
use cellsift::study::dataset::FilePreview;
use ts_rs::TS;

pub const ROOTS: &[crate::Export] = &[
    Catalogue::export_all,
    CellColumns::export_all,
    EstimatorAgreement::export_all,
    FilePreview::export_all,
    Review::export_all,
    RunSummary::export_all,
    SampleOverview::export_all,
    Scenario::export_all,
    Score::export_all,
];
