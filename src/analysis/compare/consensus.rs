//! The calls that several methods make in the same direction.

use std::io::{self, Write};
use std::ops::Range;

use serde::Serialize;
use ts_rs::TS;

use super::calls::{Calls, members};
use crate::analysis::evidence::median_of;
use crate::io::TsvLines;
use crate::methods::Method;
use crate::order::Order;
use crate::results::UNSHRUNK;

#[derive(Clone, Debug, PartialEq, Serialize, TS)]
pub struct ConsensusCall {
    /// A position in the outcome's list of genes.
    pub gene: usize,
    pub name: String,
    pub cell_type: String,
    /// None for a test without a direction.
    pub rises: Option<bool>,
    pub methods: Vec<Method>,
    /// The methods that call the other direction.
    pub against: Vec<Method>,
    /// The median over those of `methods` that give a fold change, unshrunk, and how many they are.
    pub log2_fold_change: f64,
    pub in_median: usize,
}

impl Calls<'_> {
    /// A stretch of the calls that at least `least` methods agree on: most methods first, then most evidence.
    pub fn consensus(&self, least: usize, stretch: Range<usize>) -> Vec<ConsensusCall> {
        let rows = self.agreed_rows(least).into_iter().take(stretch.end).skip(stretch.start);
        rows.map(|row| self.consensus_call(row)).collect()
    }

    /// All of [`Self::consensus`], with each method's FDR.
    pub fn write_consensus(&self, least: usize, out: &mut dyn Write) -> io::Result<()> {
        let mut lines = TsvLines::default();
        lines.texts(["gene", "name", "cell_type", "direction", "agreeing", "methods", "against"]);
        lines.texts(["median_log2_fold_change", "methods_in_median"]);
        lines.texts(self.fits.iter().map(|fit| format!("fdr_{}", fit.method.id()))).end();
        let ids = |methods: &[Method]| Vec::from_iter(methods.iter().map(|method| method.id())).join(",");
        for row in self.agreed_rows(least) {
            let call = self.consensus_call(row);
            let direction = call.rises.map_or("NA", |rises| if rises { "up" } else { "down" });
            lines.texts([self.gene(row).id, &call.name, &call.cell_type, direction]);
            lines.number(call.methods.len() as f64).text(&ids(&call.methods)).text(&ids(&call.against));
            lines.numbers([call.log2_fold_change, call.in_median as f64]);
            lines.numbers(self.fits.iter().map(|fit| fit.effects.estimates[row].fdr)).end();
            lines.write_if_long(out)?;
        }
        lines.write(out)
    }

    fn agreed_rows(&self, least: usize) -> Vec<usize> {
        let mut space = Vec::new();
        let keyed = |row: usize| {
            let evidence = members(self.votes[row].majority()).map(|method| self.evidence[method].at(row));
            (self.votes[row].support(), median_of(evidence, &mut space).abs(), row)
        };
        let agreed = self.rows().filter(|&row| self.votes[row].support() >= least.max(1));
        let mut rows: Vec<_> = agreed.map(keyed).collect();
        let labels = |row| (self.gene(row).id, self.cell_type(row));
        rows.order_by(|a, b| {
            b.0.cmp(&a.0).then(b.1.total_cmp(&a.1)).then_with(|| labels(a.2).cmp(&labels(b.2)))
        });
        rows.into_iter().map(|(_, _, row)| row).collect()
    }

    fn consensus_call(&self, row: usize) -> ConsensusCall {
        let (votes, gene) = (self.votes[row], self.gene(row));
        let fold_change = |method: usize| {
            let effects = &self.fits[method].effects;
            effects.extra(UNSHRUNK).map_or(effects.estimates[row].log2_fold_change, |changes| changes[row])
        };
        let mut known = Vec::new();
        ConsensusCall {
            gene: gene.listed,
            name: gene.name().to_owned(),
            cell_type: self.cell_type(row).to_owned(),
            rises: self.signed.then_some(!votes.falls()),
            methods: self.methods(votes.majority()),
            against: self.methods(votes.callers() & !votes.majority()),
            log2_fold_change: median_of(members(votes.majority()).map(fold_change), &mut known),
            in_median: known.len(),
        }
    }
}
