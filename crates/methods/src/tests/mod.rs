//! The published methods against their packages, which needs ways in that users do not get.

mod calibration;
mod counts;
mod regression;

use crate::{Method, MethodOptions};

impl MethodOptions {
    /// The defaults without robust errors.
    fn plain() -> Self {
        let mut options = Self::default();
        Method::ALL.iter().for_each(|&method| _ = options.set(method, "robust_errors", "false"));
        options
    }
}
