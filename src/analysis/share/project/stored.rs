//! What a project file holds, name by name. These types are the format: they do not follow the library's own.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::analysis::{Origin, Recipe};
use crate::methods::Method;
use crate::notice::Notice;
use crate::proportions::composition::{CompositionTest, ShareTest};
use crate::results::{self, Cause, CellTypeSet, Estimate, Part, Status, Tree};
use crate::study::dataset::{FileChoices, Role};
use crate::study::{DataKind, Factor, Lineages, Values, Variable};

pub const FORMAT: &str = "cellsift project";
pub const MANIFEST: &str = "project.json";
pub const GENES: &str = "results/genes.json";
pub const GENE_STATUS: &str = "results/gene_status.u8";
pub const DEPTH: &str = "results/depth.f64";
pub const PROPORTIONS: &str = "results/proportions.f64";
pub const PROPORTION_ERRORS: &str = "results/proportion_errors.f64";
pub const REFERENCE: &str = "results/reference.f64";

/// The folder of one method's numbers in the comparison at `position`.
pub fn folder(position: usize, method: &str) -> String {
    format!("results/{}/{method}", position + 1)
}

type Field = fn(&mut Estimate) -> &mut f64;

/// The columns of estimates, each in an entry of its own.
pub const COLUMNS: [(&str, Field); 10] = [
    ("effect", |e| &mut e.effect),
    ("standard_error", |e| &mut e.standard_error),
    ("effect_lower", |e| &mut e.lower),
    ("effect_upper", |e| &mut e.upper),
    ("mean_reference", |e| &mut e.mean_reference),
    ("mean_tested", |e| &mut e.mean_tested),
    ("log2_fold_change", |e| &mut e.log2_fold_change),
    ("statistic", |e| &mut e.statistic),
    ("p_value", |e| &mut e.p_value),
    ("fdr", |e| &mut e.fdr),
];

#[derive(Serialize, Deserialize)]
pub struct Manifest {
    pub format: String,
    pub format_version: u64,
    /// The version that made the results, or without any, the one that saved the project.
    pub written_by: String,
    pub files: Vec<File>,
    /// The settings as the user left them, which may be newer than the results.
    pub recipe: Recipe,
    /// The page's own: what it was showing. Format 1 has none.
    #[serde(default)]
    pub view: Value,
    pub results: Option<Results>,
}

#[derive(Serialize, Deserialize)]
pub struct File {
    pub name: String,
    pub entry: String,
    /// Chosen or guessed. It is never guessed again.
    pub role: Role,
    pub choices: FileChoices,
}

#[derive(Serialize, Deserialize)]
pub struct Results {
    pub recipe: Recipe,
    pub kind: DataKind,
    pub samples: Vec<String>,
    pub variables: Vec<Column>,
    pub cell_types: Vec<String>,
    pub absent_cell_types: Vec<String>,
    #[serde(default)]
    pub origin: Origin,
    /// None in format 1, where they follow from the names.
    #[serde(default)]
    pub lineages: Option<Lineages>,
    #[serde(default)]
    pub has_proportion_errors: bool,
    #[serde(default)]
    pub has_reference: bool,
    /// What each byte of a `.u8` entry stands for.
    pub statuses: Vec<Status>,
    pub comparisons: Vec<Comparison>,
    pub notices: Vec<Notice>,
    pub seconds: Vec<(String, f64)>,
}

#[derive(Serialize, Deserialize)]
pub struct Genes {
    pub ids: Vec<String>,
    pub symbols: Option<Vec<String>>,
    /// Positions among the tested genes.
    pub in_signature: Option<Vec<usize>>,
}

/// A column of the sample sheet. For groups, `values` are positions among the `levels`.
#[derive(Serialize, Deserialize)]
pub struct Column {
    pub name: String,
    pub levels: Option<Vec<String>>,
    pub values: Vec<Number>,
}

#[derive(Serialize, Deserialize)]
pub struct Comparison {
    pub label: String,
    pub composition: Option<Composition>,
    pub bulk: Option<Effects>,
    pub fits: Vec<Fit>,
}

#[derive(Serialize, Deserialize)]
pub struct Composition {
    pub groups: Vec<String>,
    pub p_value: Number,
    pub cell_types: Vec<Share>,
}

#[derive(Serialize, Deserialize)]
pub struct Share {
    pub cell_type: String,
    pub means: Vec<Number>,
    pub difference: Option<Number>,
    pub p_value: Number,
    pub fdr: Number,
}

#[derive(Serialize, Deserialize)]
pub struct Fit {
    pub method: Method,
    pub seconds: f64,
    pub effects: Effects,
}

#[derive(Serialize, Deserialize)]
pub struct Effects {
    pub cell_types: Vec<String>,
    /// The name and the meaning of each.
    pub extras: Vec<(String, String)>,
    pub gene_extras: Vec<(String, String)>,
    #[serde(default)]
    pub has_causes: bool,
    #[serde(default)]
    pub programmes: Vec<Programme>,
    pub scalars: Vec<(String, Number)>,
    pub has_proportions: bool,
    pub parameters_per_gene: Option<usize>,
    pub tree: Option<Node>,
    pub notices: Vec<Notice>,
}

#[derive(Serialize, Deserialize)]
pub struct Programme {
    pub name: String,
    /// Positions among the tested genes, and loadings.
    pub genes: Vec<(usize, Number)>,
    /// Positions among the method's cell types.
    pub cell_types: Option<Vec<usize>>,
    pub scores: Vec<Number>,
    pub shift: Number,
    pub statistic: Number,
    pub p_value: Number,
    pub follows: Option<String>,
    pub gene_set: Option<String>,
}

#[derive(Serialize, Deserialize)]
pub struct Node {
    pub cell_type: Option<String>,
    pub height: Number,
    pub genes: usize,
    pub children: Vec<Node>,
}

/// A JSON number, or one of the strings `NaN`, `inf` and `-inf`, which JSON has no numbers for.
#[derive(Clone, Copy, Serialize, Deserialize)]
#[serde(into = "Value", try_from = "Value")]
pub struct Number(pub f64);

impl From<Number> for Value {
    fn from(Number(value): Number) -> Self {
        if value.is_finite() { value.into() } else { value.to_string().into() }
    }
}

impl TryFrom<Value> for Number {
    type Error = &'static str;

    fn try_from(value: Value) -> Result<Self, Self::Error> {
        value.as_f64().or_else(|| value.as_str()?.parse().ok()).map(Self).ok_or("a number is missing")
    }
}

fn numbers(values: &[f64]) -> Vec<Number> {
    values.iter().copied().map(Number).collect()
}

fn floats(values: &[Number]) -> Vec<f64> {
    values.iter().map(|value| value.0).collect()
}

impl Column {
    pub fn of(variable: &Variable) -> Self {
        let (levels, values) = match &variable.values {
            Values::Numbers(values) => (None, numbers(values)),
            Values::Groups(Factor { levels, codes }) => {
                (Some(levels.clone()), codes.iter().map(|&code| Number(code as f64)).collect())
            }
        };
        Self { name: variable.name.clone(), levels, values }
    }

    /// None unless each of the `samples` has a value, and each level a sample.
    pub fn restore(self, samples: usize) -> Option<Variable> {
        let values = floats(&self.values);
        (values.len() == samples && values.iter().all(|value| value.is_finite())).then_some(())?;
        let Some(levels) = self.levels else {
            return Some(Variable { name: self.name, values: Values::Numbers(values) });
        };
        let codes = Vec::from_iter(values.iter().map(|&code| code as usize));
        let is_whole = codes.iter().all(|&code| code < levels.len())
            && (0..levels.len()).all(|level| codes.contains(&level));
        is_whole.then_some(Variable { name: self.name, values: Values::Groups(Factor { levels, codes }) })
    }
}

impl Composition {
    pub fn of(test: &CompositionTest) -> Self {
        let share = |share: &ShareTest| Share {
            cell_type: share.cell_type.clone(),
            means: numbers(&share.means),
            difference: share.difference.map(Number),
            p_value: Number(share.p_value),
            fdr: Number(share.fdr),
        };
        let cell_types = test.cell_types.iter().map(share).collect();
        Self { groups: test.groups.clone(), p_value: Number(test.p_value), cell_types }
    }

    /// None unless there is a mean for each group in each of the `cell_types`.
    pub fn restore(self, comparison: &str, cell_types: &[String]) -> Option<CompositionTest> {
        let Self { groups, p_value, cell_types: shares } = self;
        let is_whole = shares.iter().map(|share| &share.cell_type).eq(cell_types)
            && shares.iter().all(|share| share.means.len() == groups.len());
        let share = |share: Share| ShareTest {
            means: floats(&share.means),
            cell_type: share.cell_type,
            difference: share.difference.map(|difference| difference.0),
            p_value: share.p_value.0,
            fdr: share.fdr.0,
        };
        let (comparison, cell_types) = (comparison.to_owned(), shares.into_iter().map(share).collect());
        is_whole.then_some(CompositionTest { comparison, groups, p_value: p_value.0, cell_types })
    }
}

impl Node {
    pub fn of(tree: &Tree) -> Self {
        let children = tree.children.iter().map(Self::of).collect();
        Self { cell_type: tree.cell_type.clone(), height: Number(tree.height), genes: tree.genes, children }
    }

    pub fn restore(self) -> Tree {
        let children = self.children.into_iter().map(Self::restore).collect();
        Tree { cell_type: self.cell_type, height: self.height.0, genes: self.genes, children }
    }
}

impl Programme {
    pub fn of(programme: &results::Programme) -> Self {
        Self {
            name: programme.name.clone(),
            genes: programme.genes.iter().map(|&(gene, loading)| (gene, Number(loading))).collect(),
            cell_types: programme.cell_types.map(|set| set.members().collect()),
            scores: numbers(&programme.scores),
            shift: Number(programme.shift),
            statistic: Number(programme.statistic),
            p_value: Number(programme.p_value),
            follows: programme.follows.clone(),
            gene_set: programme.gene_set.clone(),
        }
    }

    /// None unless it fits a study with so many genes, samples and cell types.
    pub fn restore(self, [genes, samples, types]: [usize; 3]) -> Option<results::Programme> {
        let is_whole = self.genes.iter().all(|&(gene, _)| gene < genes)
            && self.scores.len() == samples
            && self.cell_types.iter().flatten().all(|&k| k < types.min(CellTypeSet::MOST));
        is_whole.then(|| results::Programme {
            name: self.name,
            genes: self.genes.iter().map(|&(gene, loading)| (gene, loading.0)).collect(),
            cell_types: self.cell_types.map(CellTypeSet::of),
            scores: floats(&self.scores),
            shift: self.shift.0,
            statistic: self.statistic.0,
            p_value: self.p_value.0,
            follows: self.follows,
            gene_set: self.gene_set,
        })
    }
}

/// The numbers that a gene has in `causes.f64`.
pub const CAUSE_WIDTH: usize = 10;

/// The set of cell types is a number with a bit for each. NaN stands for no set, and for no programme.
pub fn cause_row(cause: &Cause) -> [f64; CAUSE_WIDTH] {
    let Cause { mix, within, within_fdr, mix_fdr, cell_types, programme } = *cause;
    let (set, programme) =
        (cell_types.map_or(f64::NAN, |set| f64::from(set.0)), programme.map_or(f64::NAN, |at| at as f64));
    [
        mix.change,
        mix.lower,
        mix.upper,
        within.change,
        within.lower,
        within.upper,
        within_fdr,
        mix_fdr,
        set,
        programme,
    ]
}

/// None if the row names a cell type or a programme beyond those that there are.
pub fn restore_cause(row: &[f64; CAUSE_WIDTH], types: usize, programmes: usize) -> Option<Cause> {
    let [.., within_fdr, mix_fdr, set, programme] = *row;
    let part = |at: usize| Part { change: row[at], lower: row[at + 1], upper: row[at + 2] };
    let cell_types = (!set.is_nan()).then_some(CellTypeSet(set as u32));
    let programme = (!programme.is_nan()).then_some(programme as usize);
    let is_whole = cell_types.is_none_or(|set| set.members().all(|k| k < types))
        && programme.is_none_or(|at| at < programmes);
    is_whole.then_some(Cause { mix: part(0), within: part(3), within_fdr, mix_fdr, cell_types, programme })
}
