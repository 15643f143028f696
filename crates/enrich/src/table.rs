//! Results as tab-separated text.

use super::{Gsea, OverRepresentation};
use crate::io::TsvLines;

impl Gsea {
    pub fn to_tsv(&self) -> TsvLines {
        let mut lines = TsvLines::default();
        lines
            .texts([
                "set",
                "size",
                "es",
                "nes",
                "p_value",
                "fdr",
                "log2_error",
                "leading_edge",
                "description",
            ])
            .end();
        for row in &self.sets {
            lines.text(&row.set).numbers([
                row.size as f64,
                row.es,
                row.nes,
                row.p_value,
                row.fdr,
                row.log2_error,
            ]);
            lines.text(&row.leading_edge.join(",")).text(&row.description).end();
        }
        lines
    }
}

impl OverRepresentation {
    pub fn to_tsv(&self) -> TsvLines {
        let mut lines = TsvLines::default();
        lines
            .texts(["set", "size", "overlap", "fold_enrichment", "p_value", "fdr", "genes", "description"])
            .end();
        for row in &self.sets {
            lines.text(&row.set).numbers([
                row.size as f64,
                row.genes.len() as f64,
                row.fold_enrichment,
                row.p_value,
                row.fdr,
            ]);
            lines.text(&row.genes.join(",")).text(&row.description).end();
        }
        lines
    }
}
