//! One gene's prior on its levels, guided by the reference where that has the gene.

use crate::layout::Layout;
use crate::priors::{Baseline, Priors};

pub struct Guide {
    pub has_reference: bool,
    /// How far each cell type lies from the tissue in the reference, on the link's scale.
    pub contrasts: Vec<f64>,
    pub centre: Vec<f64>,
}

impl Guide {
    pub fn new(types: usize) -> Self {
        Self { has_reference: false, contrasts: vec![0.0; types], centre: vec![0.0; types] }
    }

    pub fn load(&mut self, gene: usize, layout: &Layout, priors: &Priors) {
        self.contrasts.fill(0.0);
        self.has_reference =
            layout.reference.as_ref().is_some_and(|reference| reference.contrasts(gene, &mut self.contrasts));
        let Baseline { spread, trust } = self.baseline(priors);
        for ((centre, mean), contrast) in self.centre.iter_mut().zip(&spread.mean).zip(&self.contrasts) {
            *centre = mean + trust * contrast;
        }
    }

    pub fn baseline<'a>(&self, priors: &'a Priors) -> &'a Baseline {
        &priors.baselines[usize::from(self.has_reference)]
    }
}
