//! Which cell types a gene changes in, which way, and how common each such pattern is.

/// At the start, the share of unchanged genes, and that of genes with one change. More changes are rarer by their square.
const START: (f64, f64) = (0.8, 0.12);
/// This fraction of a gene keeps every size and every cell type possible.
const IMAGINED: f64 = 0.5;
/// Widespread changes are not independent witnesses of where changes lie, and a faint lean would put them all in one
/// cell type. So this share of the genes, times the cubed share that change, is imagined spread evenly over the types.
const DOUBT_SHARE: f64 = 0.1;
/// Nor can the many ways of changing three or more types be told apart, which would starve them all. So up to this
/// many times as many genes are imagined changed in every type.
const SHARED_DOUBT: f64 = 3.0;
/// One step may tilt the log odds of a size by this much.
const LARGEST_TILT: f64 = 2.0;

/// Sets of cell types, as bits.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Pattern {
    pub up: u32,
    pub down: u32,
}

impl Pattern {
    pub const NONE: Self = Self { up: 0, down: 0 };

    pub fn all(types: impl IntoIterator<Item = usize>, sign: f64) -> Self {
        types.into_iter().fold(Self::NONE, |pattern, k| pattern.with(k, sign))
    }

    pub fn with(self, cell_type: usize, sign: f64) -> Self {
        let bit = 1 << cell_type;
        if sign > 0.0 { Self { up: self.up | bit, ..self } } else { Self { down: self.down | bit, ..self } }
    }

    pub fn size(self) -> usize {
        (self.up | self.down).count_ones() as usize
    }

    pub fn has(self, cell_type: usize) -> bool {
        (self.up | self.down) >> cell_type & 1 == 1
    }

    pub fn sign(self, cell_type: usize) -> f64 {
        f64::from(self.up >> cell_type & 1) - f64::from(self.down >> cell_type & 1)
    }

    /// The changed cell types, in order.
    pub fn types(self) -> impl Iterator<Item = usize> {
        let rest = std::iter::successors(Some(self.up | self.down), |bits| Some(bits & bits.wrapping_sub(1)));
        rest.take_while(|&bits| bits != 0).map(|bits| bits.trailing_zeros() as usize)
    }

    fn is_one_way(self) -> bool {
        self.up == 0 || self.down == 0
    }
}

/// Draws the number of changed types, then the types by their rates, then one sign for all or one for each.
#[derive(Clone, Debug)]
pub struct PatternPrior {
    sizes: Vec<f64>,
    /// How often each cell type changes, relative to the typical one.
    pub rates: Vec<f64>,
    /// The chance of one sign for all.
    pub one_way: f64,
    /// For each size, what multiplies the rates of a pattern with mixed signs and with one sign.
    factors: Vec<[f64; 2]>,
    log_factors: Vec<[f64; 2]>,
    log_rates: Vec<f64>,
    most_log_rate: f64,
}

/// Imagined unchanged genes, which settle doubt in favour of no change.
pub fn extra_unchanged(genes: usize) -> f64 {
    const FEWEST: f64 = 5.0;
    const SHARE: f64 = 0.01;
    FEWEST + SHARE * genes as f64
}

impl PatternPrior {
    pub fn new(types: usize, testable: &[usize]) -> Self {
        let sizes =
            (0..=testable.len()).map(|size| if size == 0 { START.0 } else { START.1 / (size * size) as f64 });
        let rates = (0..types).map(|k| f64::from(testable.contains(&k))).collect();
        let (factors, log_factors, log_rates, most_log_rate) = Default::default();
        let mut prior = Self {
            sizes: sizes.collect(),
            rates,
            one_way: 0.5,
            factors,
            log_factors,
            log_rates,
            most_log_rate,
        };
        prior.tabulate();
        prior
    }

    #[inline]
    pub fn chance(&self, pattern: Pattern) -> f64 {
        let factor = self.factors[pattern.size()][usize::from(pattern.is_one_way())];
        pattern.types().fold(factor, |chance, k| chance * self.rates[k])
    }

    #[inline]
    pub fn log_chance(&self, pattern: Pattern) -> f64 {
        let factor = self.log_factors[pattern.size()][usize::from(pattern.is_one_way())];
        pattern.types().fold(factor, |chance, k| chance + self.log_rates[k])
    }

    /// An upper bound on the log chance of a pattern with one change more.
    #[inline]
    pub fn most_log_chance_of_child(&self, pattern: Pattern) -> f64 {
        let factor = self.log_factors.get(pattern.size() + 1).map_or(f64::NEG_INFINITY, |factors| factors[1]);
        pattern.types().fold(factor + self.most_log_rate, |chance, k| chance + self.log_rates[k])
    }

    /// The share of genes that change in some cell type.
    pub fn changed_share(&self) -> f64 {
        self.sizes[1..].iter().sum()
    }

    pub fn mean_size(&self) -> f64 {
        self.sizes.iter().zip(0..).map(|(share, size)| share * f64::from(size)).sum()
    }

    /// Adds to the log odds of a pattern `any` if it has a change, and `each` for every change in it.
    pub fn tilt(&mut self, any: f64, each: f64) {
        let changed = self.sizes.iter_mut().zip(0..).skip(1);
        changed.for_each(|(share, size)| {
            *share *= (any + (each * f64::from(size)).clamp(-LARGEST_TILT, LARGEST_TILT)).exp()
        });
        self.tabulate();
    }

    /// Takes EM steps, given each gene's likely patterns and their likelihoods.
    pub fn learn<'a>(&mut self, genes: impl Iterator<Item = &'a [(Pattern, f64)]> + Clone, steps: usize) {
        let (mut weights, extra) = (Vec::new(), extra_unchanged(genes.clone().count()));
        let types = self.sizes.len() - 1;
        for _ in 0..steps {
            let doubt = DOUBT_SHARE * self.changed_share().powi(3) * genes.clone().count() as f64;
            let mut sizes: Vec<f64> =
                (0..self.sizes.len()).map(|size| IMAGINED / (size * size) as f64).collect();
            sizes[0] = extra;
            sizes[types] += SHARED_DOUBT * doubt * (1.0 - 2.0 / types as f64).max(0.0);

            let (mut changes, mut one_way) = (vec![0.0; self.rates.len()], vec![0.0; sizes.len()]);
            let mut genes_of_size = vec![0.0; sizes.len()];
            for patterns in genes.clone() {
                weights.clear();
                weights
                    .extend(patterns.iter().map(|&(pattern, likelihood)| likelihood * self.chance(pattern)));
                let scale = 1.0 / weights.iter().sum::<f64>();
                for (&(pattern, _), weight) in patterns.iter().zip(&weights) {
                    let weight = weight * scale;
                    genes_of_size[pattern.size()] += weight;
                    one_way[pattern.size()] += weight * f64::from(pattern.is_one_way());
                    pattern.types().for_each(|k| changes[k] += weight);
                }
            }

            let by_design = |size: usize| 1.0 - self.factors[size][0] / self.factors[size][1];
            let agreeing: f64 = (2..sizes.len()).map(|size| one_way[size] * by_design(size)).sum();
            self.one_way = (agreeing + 1.0) / (genes_of_size.iter().skip(2).sum::<f64>() + 2.0);
            self.learn_rates(&changes, &genes_of_size, doubt);
            sizes.iter_mut().zip(genes_of_size).for_each(|(size, genes)| *size += genes);
            self.sizes = sizes;
            self.tabulate();
        }
    }

    /// Scales each rate by its observed over its expected number of changes.
    fn learn_rates(&mut self, changes: &[f64], genes_of_size: &[f64], doubt: f64) {
        let imagined = IMAGINED + doubt / changes.len() as f64;
        let all = symmetric_sums(self.rates.iter().copied());
        let rate = |(k, &rate): (usize, &f64)| {
            let others = symmetric_sums((0..changes.len()).filter(|&j| j != k).map(|j| self.rates[j]));
            let expected = |size: usize| genes_of_size[size] * others[size - 1] / all[size];
            let exposure: f64 = (1..genes_of_size.len()).map(expected).sum();
            if rate > 0.0 { (changes[k] + imagined) / (exposure + imagined) } else { 0.0 }
        };
        let rates: Vec<f64> = self.rates.iter().enumerate().map(rate).collect();
        let typical = rates.iter().sum::<f64>() / (self.sizes.len() - 1) as f64;
        self.rates = rates.iter().map(|&rate| if rate > 0.0 { rate / typical } else { 0.0 }).collect();
    }

    fn tabulate(&mut self) {
        let total: f64 = self.sizes.iter().sum();
        self.sizes.iter_mut().for_each(|size| *size /= total);
        let sums = symmetric_sums(self.rates.iter().copied());
        let factors = |size: usize| {
            let mixed = (1.0 - self.one_way) * 0.5_f64.powi(size as i32);
            let one_way = mixed + self.one_way * if size == 0 { 1.0 } else { 0.5 };
            [mixed, one_way].map(|signs| signs * self.sizes[size] / sums[size])
        };
        self.factors = (0..self.sizes.len()).map(factors).collect();
        self.log_factors = self.factors.iter().map(|factors| factors.map(f64::ln)).collect();
        self.log_rates = self.rates.iter().map(|rate| rate.ln()).collect();
        self.most_log_rate = self.log_rates.iter().copied().fold(f64::NEG_INFINITY, f64::max);
    }
}

/// For each size, the sum over all sets of that size of the product of their rates.
fn symmetric_sums(rates: impl Iterator<Item = f64>) -> Vec<f64> {
    let mut sums = vec![1.0];
    for rate in rates {
        sums.push(0.0);
        (1..sums.len()).rev().for_each(|size| sums[size] += rate * sums[size - 1]);
    }
    sums
}
