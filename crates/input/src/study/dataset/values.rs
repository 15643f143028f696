//! The expression on a linear scale, with what is known of it.

use super::kind::{Survey, undo_scale};
use super::{DataError, DataRecipe, Scale};
use crate::notice::{Notice, count, list};
use crate::progress::Progress;
use crate::study::{DataKind, Expression};

pub(super) struct Values {
    pub expression: Expression,
    pub survey: Survey,
    pub kind: DataKind,
    pub kind_reason: String,
    pub suspected_scale: Option<Scale>,
    pub is_centred: bool,
}

impl Values {
    pub fn interpret(
        mut expression: Expression,
        recipe: &DataRecipe,
        file: &str,
        progress: &Progress,
        notices: &mut Vec<Notice>,
    ) -> Result<Self, DataError> {
        let mut scale = recipe.scale.unwrap_or(Scale::Linear);
        let pass = progress.part(if scale == Scale::Linear { 1.0 } else { 0.0 });
        let mut survey = Survey::of(&expression, &pass)?;
        if survey.max.max(-survey.min) > 1e30 {
            return Err(DataError::in_file(
                file,
                "it has values beyond 1e30, which no measurement gives; correct them",
            ));
        }
        let mut suspected_scale = survey.suspected_scale(&expression, recipe.kind);
        let is_centred = suspected_scale == Some(Scale::Log2) && survey.is_centred(&expression);
        if scale != Scale::Linear {
            progress.advance(1.0)?;
        } else if survey.are_percentages(&expression, recipe.kind) {
            (scale, suspected_scale) = (Scale::Percent, None);
        }
        if scale != Scale::Linear {
            expression = undo_scale(&expression, scale, survey.max, file, &progress.part(0.0))?;
            survey = Survey::of(&expression, &progress.part(0.0))?;
            let step = if scale == Scale::Percent { "divided by 100" } else { "brought to the linear scale" };
            notices.push(Notice::repair(format!("The {} in {file} were {step}.", scale.describe())));
        }
        let (found, reason) = survey.kind(&expression, scale);
        let (kind, reason) = recipe
            .kind
            .filter(|&kind| kind != found)
            .map_or((found, reason), |kind| (kind, "that was chosen"));
        let size =
            format!("{} and {}", count(expression.genes(), "row"), count(expression.samples(), "sample"));
        let kind_reason = match suspected_scale.filter(|_| recipe.scale.is_none()) {
            Some(_) if is_centred => {
                "The values look like z-scores or other centred values: their mean is 0.".to_owned()
            }
            Some(scale) => format!(
                "The values look like {}: they run from {:.1} to {:.1}.",
                scale.describe(),
                survey.min,
                survey.max
            ),
            None => {
                survey.check_kind(kind, file)?;
                if kind == DataKind::Methylation && (survey.min < 0.0 || survey.max > 1.0) {
                    notices.push(strays(&expression, file));
                } else if survey.min < 0.0 {
                    notices.push(Notice::warning(format!("{file} has negative values, which no mixture of cells gives; were they centred or corrected?")));
                }
                format!("The values are taken as {}, because {reason}.", kind.describe())
            }
        };
        notices.push(Notice::info(format!("{file} gives {size}. {kind_reason}")));
        Ok(Self { expression, survey, kind, kind_reason, suspected_scale, is_centred })
    }
}

/// Names the beta values that a correction for batches has pushed out of their range.
fn strays(expression: &Expression, file: &str) -> Notice {
    let (mut values, mut examples, mut total) = (vec![0.0; expression.samples()], Vec::new(), 0);
    for gene in 0..expression.genes() {
        expression.read_raw(gene, &mut values);
        for value in values.iter().filter(|&&value| !value.is_nan() && !(0.0..=1.0).contains(&value)) {
            total += 1;
            examples.extend((total <= 5).then(|| format!("{value} at {}", expression.gene_name(gene))));
        }
    }
    let (total, examples) = (count(total, "value"), list(examples));
    Notice::warning(format!(
        "{file} has {total} just outside 0 to 1, such as {examples}; they are used as they are."
    ))
}
