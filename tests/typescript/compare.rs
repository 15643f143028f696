//! The types of `src/wasm/compare.rs`.

use cellsift::analysis::compare::{
    CheckedHit, ConsensusCall, FitFacts, MethodAgreement, MethodChecks, PairMeasure, PairScatter,
    PathwaySummary, PathwayTest,
};
use cellsift::enrich::{BundledSets, RunningScore};
use ts_rs::TS;

pub const ROOTS: &[crate::Export] = &[
    BundledSets::export_all,
    CheckedHit::export_all,
    ConsensusCall::export_all,
    FitFacts::export_all,
    MethodAgreement::export_all,
    MethodChecks::export_all,
    PairMeasure::export_all,
    PairScatter::export_all,
    PathwaySummary::export_all,
    PathwayTest::export_all,
    RunningScore::export_all,
];
