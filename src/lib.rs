//! Cell type-specific differential expression from bulk gene expression.
//!
//! [`analysis`] takes files and a recipe to results; the page and the command line are thin adapters on it.
//! The other crates of the workspace are exported here as modules.
//!
//! No files are needed, though. Here a gene is three times as high in the B cells of cases:
//!
//! ```
//! use cellsift::io::Labelled;
//! use cellsift::linalg::Matrix;
//! use cellsift::methods::Method;
//! use cellsift::progress::Progress;
//! use cellsift::study::{DataKind, Design, DesignRecipe, Expression, Factor, Study, Values, Variable};
//!
//! let names = |prefix: &str, n: usize| (0..n).map(|i| format!("{prefix}{i}")).collect::<Vec<_>>();
//! let is_case = |sample: usize| sample >= 20;
//! let b_cells = |sample: usize| 0.1 + 0.04 * (sample % 20) as f64;
//! let counts = Matrix::from_fn(50, 40, |gene, sample| {
//!     let (in_b, in_t) = (300.0 + 100.0 * (gene % 7) as f64, 300.0 + 150.0 * (gene % 5) as f64);
//!     let fold = if gene == 0 && is_case(sample) { 3.0 } else { 1.0 };
//!     let noise = ((gene + 3) * (sample + 7) * 7919 % 41) as f64 - 20.0;
//!     (fold * in_b * b_cells(sample) + in_t * (1.0 - b_cells(sample)) + noise).round()
//! });
//! let proportions = Labelled {
//!     rows: names("sample", 40),
//!     columns: vec!["B".into(), "T".into()],
//!     values: Matrix::from_fn(40, 2, |sample, k| if k == 0 { b_cells(sample) } else { 1.0 - b_cells(sample) }),
//! };
//! let groups = Factor::from_labels((0..40).map(|sample| if is_case(sample) { "case" } else { "control" }));
//! let sheet = [Variable { name: "group".into(), values: Values::Groups(groups) }];
//! let design = Design::comparisons(&sheet, &DesignRecipe { group: "group".into(), ..Default::default() })?.remove(0);
//!
//! let expression = Expression::new(counts.into(), names("gene", 50).into());
//! let study = Study::new(expression, DataKind::Counts, proportions, design)?.prepared(&Progress::silent())?;
//! let effects = Method::Toast.run(&study, &Default::default(), &Progress::silent())?;
//!
//! let in_b_cells = effects.get(0, 0);
//! assert!(in_b_cells.fdr < 0.05 && (in_b_cells.log2_fold_change.exp2() - 3.0).abs() < 0.2);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

#[cfg(target_arch = "wasm32")]
mod wasm;

pub mod analysis;
pub mod benchmark;
pub mod page;
pub mod robustness;

pub use cellsift_enrich as enrich;
pub use cellsift_input::{io, study};
pub use cellsift_math::{linalg, order, parallel, progress, stats};
pub use cellsift_methods as methods;
pub use cellsift_model::{notice, options, results};
pub use cellsift_proportions::{atlas, genes, proportions};
pub use cellsift_simulate as simulate;

pub const VERSION: &str = env!("CARGO_PKG_VERSION");
