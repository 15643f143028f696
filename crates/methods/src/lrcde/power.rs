use crate::stats::special::ln_gamma;
use crate::stats::tails::student_two_sided;

/// `P(|T| > critical)` for a noncentral Student's `T`, as a Poisson mixture of incomplete beta functions.
pub fn two_sided(noncentrality: f64, critical: f64, df: f64) -> f64 {
    let (rate, a) = (noncentrality.powi(2) / 2.0, df / 2.0);
    let share = critical.powi(2) / (critical.powi(2) + df);
    let gammas = ln_gamma(a + 0.5) - ln_gamma(1.5) - ln_gamma(a);
    let mut step = (gammas + 0.5 * share.ln() + a * (-share).ln_1p()).exp();
    let (mut inside, mut log_weight) = (1.0 - student_two_sided(critical, df), -rate);
    let (mut missed, mut j) = (0.0, 0.0);
    while step > 1e-15 && (j <= rate || log_weight > -35.0) {
        missed += log_weight.exp() * inside;
        inside -= step;
        step *= share * (a + j + 0.5) / (j + 1.5);
        j += 1.0;
        log_weight += (rate / j).ln();
    }
    (1.0 - missed).min(1.0)
}
