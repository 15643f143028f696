//! The types of `src/wasm/explore.rs`.

use cellsift::analysis::explore::{
    Answer, FitOverview, GeneDetail, HeatCell, KnownGenes, RowFilter, RowOrder, RowWindow, Thresholds,
};
use ts_rs::TS;

pub const ROOTS: &[crate::Export] = &[
    Answer::export_all,
    FitOverview::export_all,
    GeneDetail::export_all,
    HeatCell::export_all,
    KnownGenes::export_all,
    RowFilter::export_all,
    RowOrder::export_all,
    RowWindow::export_all,
    Thresholds::export_all,
];
