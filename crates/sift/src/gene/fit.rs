//! What a working fit carries from round to round, for one gene (`f64`) or for a gene in each lane.

use std::slice::from_mut;

use crate::design::Design;

/// A gene's parameters.
#[derive(Clone, Debug, Default)]
pub struct Fit<T = f64> {
    /// The mean over samples, and that on the link's scale.
    pub mean: T,
    pub level: T,
    /// Each cell type's level on the reference side, then on the tested side.
    pub levels: Vec<T>,
    pub log_noise: Vec<T>,
    /// The effects of the covariates, then of the hidden factors.
    pub shifts: Vec<T>,
    /// The last solve's largest change in a shift.
    pub stride: T,
    /// The gene's own multipliers of the prior precision of its baseline and of its loadings.
    pub tightness: T,
    pub loading_tightness: T,
    /// How many of the baseline's levels the data rather than the prior determine.
    pub known_levels: T,
    /// How many of the changes the data rather than the prior determine.
    pub fitted_changes: T,
    pub share: Share<T>,
    /// For each slot of the design, the share of its variance that the fit has absorbed. Lanes keep it with the values.
    pub leverage: Vec<f64>,
}

/// A gene's own estimate of the share of its variance components that lies between subjects.
#[derive(Clone, Copy, Debug, Default)]
pub struct Share<T = f64> {
    pub value: T,
    pub variance: T,
    /// How much of an independent sample each sample is worth for estimating variances.
    pub worth: T,
}

impl<T: Copy> Fit<T> {
    pub fn filled(design: &Design, value: T) -> Self {
        Self {
            mean: value,
            level: value,
            levels: vec![value; 2 * design.layout.types()],
            log_noise: vec![value; design.layout.components()],
            shifts: vec![value; design.shifts()],
            stride: value,
            tightness: value,
            loading_tightness: value,
            known_levels: value,
            fitted_changes: value,
            share: Share { value, variance: value, worth: value },
            leverage: Vec::new(),
        }
    }

    /// All but the leverage, to be copied in and out of a lane.
    #[inline]
    pub fn parts(&mut self) -> [&mut [T]; 13] {
        [
            from_mut(&mut self.mean),
            from_mut(&mut self.level),
            &mut self.levels,
            &mut self.log_noise,
            &mut self.shifts,
            from_mut(&mut self.stride),
            from_mut(&mut self.tightness),
            from_mut(&mut self.loading_tightness),
            from_mut(&mut self.known_levels),
            from_mut(&mut self.fitted_changes),
            from_mut(&mut self.share.value),
            from_mut(&mut self.share.variance),
            from_mut(&mut self.share.worth),
        ]
    }
}

/// What a gene's posterior says about the priors.
pub struct Spread<T = f64> {
    pub baseline: Vec<T>,
    pub baseline_covariance: Vec<T>,
    /// Each factor's expected squared loading, relative to the gene's noise.
    pub squared_loadings: Vec<T>,
    /// Where the last step on the log components aimed, before it was eased, and their covariance.
    pub noise: Vec<T>,
    pub noise_covariance: Vec<T>,
}

impl<T: Copy> Spread<T> {
    pub fn filled(design: &Design, value: T) -> Self {
        let (types, components) = (design.layout.types(), design.layout.components());
        Self {
            baseline: vec![value; types],
            baseline_covariance: vec![value; types * types],
            squared_loadings: vec![value; design.priors.factors.count()],
            noise: vec![value; components],
            noise_covariance: vec![value; components * components],
        }
    }

    #[inline]
    pub fn parts(&mut self) -> [&mut [T]; 5] {
        let Self { baseline, baseline_covariance, squared_loadings, noise, noise_covariance } = self;
        [baseline, baseline_covariance, squared_loadings, noise, noise_covariance]
    }
}
