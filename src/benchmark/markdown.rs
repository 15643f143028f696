//! A benchmark's figures beside the papers' claims, as a Markdown section.

use super::{
    BenchmarkCell, BenchmarkCurve, BenchmarkMetric, BenchmarkPlan, BenchmarkSummary, ClaimCheck, Preset,
};
use crate::notice::count;
use crate::simulate::ProfileDraw;

/// A longer curve is shown at every second or third point.
const MOST_POINTS: usize = 12;

/// The section for a plan, which shows what its `preset` is about, if it comes from one.
pub fn markdown(plan: &BenchmarkPlan, summary: &BenchmarkSummary, preset: Option<&Preset>) -> String {
    use BenchmarkMetric::*;
    let mut blocks = vec![
        format!("## {}", preset.map_or("Benchmark", |preset| preset.title)),
        size(plan, summary, preset),
    ];
    let claims = preset.map(|preset| preset.check_claims(plan, summary)).unwrap_or_default();
    if !claims.is_empty() {
        let rows = claims.iter().map(|check| {
            vec![check.claim.clone(), check.criterion.clone(), check.figures.clone(), verdict(check)]
        });
        blocks.push(table(["Claim", "Criterion", "Our figures", "Verdict"].map(str::to_owned).into(), rows));
    }
    let metrics = preset
        .map_or(&[Tdr, Auc, Power, FalsePositiveRate, Fdr, Calls, Seconds][..], |preset| preset.metrics);
    blocks.extend(metric_tables(plan, summary, metrics));
    for &curve in preset.map_or(&[BenchmarkCurve::PowerByCellType][..], |preset| preset.curves) {
        blocks.push(format!("### {}\n\n{}", curve.label(), curve.meaning()));
        blocks.extend(by_setting(plan, summary).map(|(label, cells)| {
            let names = cells[0].position_names(curve);
            let shown = (0..names.len()).step_by(names.len().div_ceil(MOST_POINTS).max(1));
            let header = [label.clone()].into_iter().chain(shown.clone().map(|i| names[i].clone()));
            table(
                header.collect(),
                cells.iter().map(|cell| row(plan, cell, shown.clone().map(|i| cell.point(curve, i)))),
            )
        }));
    }
    let refusals = summary.cells.iter().filter_map(|cell| {
        let (method, setting) = (&plan.contenders[cell.contender].label, &plan.settings[cell.setting].label);
        let text = format!(
            "{method} ({setting}) ran {}: {}",
            count(cell.replicates, "time"),
            cell.refusal.as_ref()?
        );
        Some(format!("- {}", escaped(&text)))
    });
    blocks.extend(refusals);
    blocks.join("\n\n") + "\n"
}

/// What a page of several presets begins with; empty if they make no claim.
pub fn claims_in_brief(claims: &[ClaimCheck]) -> String {
    if claims.is_empty() {
        return String::new();
    }
    let rows = claims.iter().map(|check| vec![check.claim.clone(), verdict(check), check.figures.clone()]);
    format!(
        "\n## The papers' claims\n\nEach is judged on the methods as published, by the criterion in its section below.\n\n{}\n",
        table(["Claim", "Verdict", "Our figures"].map(str::to_owned).into(), rows)
    )
}

fn verdict(check: &ClaimCheck) -> String {
    let word = match check.holds {
        None => "not measured",
        _ if check.tie => "tie",
        Some(true) => "holds",
        Some(false) => "differs",
    };
    word.to_owned()
}

fn size(plan: &BenchmarkPlan, summary: &BenchmarkSummary, preset: Option<&Preset>) -> String {
    let genes = plan.settings.iter().map(|setting| setting.scenario.genes as usize);
    let (fewest, most) = (genes.clone().min().unwrap_or(0), genes.max().unwrap_or(0));
    let source =
        preset.and_then(|preset| preset.source).map(|source| format!("After {source}. ")).unwrap_or_default();
    let mut text = format!(
        "{source}Means of {}, with {}{}.",
        count(plan.replicates as usize, "replicate"),
        if fewest < most { "up to " } else { "" },
        count(most, "gene")
    );
    if plan.settings.iter().any(|setting| setting.scenario.profiles == ProfileDraw::Group) {
        text += " Where profiles are drawn once a group, as in the paper, even unchanged genes differ: every method's \
                 error rates are then high, and only the rankings can be compared.";
    }
    if summary.tasks_done < summary.tasks {
        text += &format!(" Only {} of {} have finished.", summary.tasks_done, count(summary.tasks, "run"));
    }
    text
}

/// With few settings, a table of all metrics for each; with many, a table of all settings for each metric.
fn metric_tables(
    plan: &BenchmarkPlan,
    summary: &BenchmarkSummary,
    metrics: &[BenchmarkMetric],
) -> Vec<String> {
    if plan.settings.len() <= 2 && !metrics.is_empty() {
        let of_setting = |(label, cells): (&String, &[BenchmarkCell])| {
            let header =
                [label.clone()].into_iter().chain(metrics.iter().map(|metric| metric.label().to_owned()));
            table(
                header.collect(),
                cells.iter().map(|cell| row(plan, cell, metrics.iter().map(|&metric| cell.mean(metric)))),
            )
        };
        return by_setting(plan, summary).map(of_setting).collect();
    }
    let of_metric = |&metric: &BenchmarkMetric| {
        let header = ["Scenario".to_owned()]
            .into_iter()
            .chain(plan.contenders.iter().map(|contender| contender.label.clone()));
        let rows = plan.settings.iter().enumerate().map(|(position, setting)| {
            let value =
                |contender| number(summary.cell(position, contender).and_then(|cell| cell.mean(metric)));
            [setting.label.clone()].into_iter().chain((0..plan.contenders.len()).map(value)).collect()
        });
        format!("### {}\n\n{}\n\n{}", metric.label(), metric.meaning(), table(header.collect(), rows))
    };
    metrics.iter().map(of_metric).collect()
}

fn by_setting<'a>(
    plan: &'a BenchmarkPlan,
    summary: &'a BenchmarkSummary,
) -> impl Iterator<Item = (&'a String, &'a [BenchmarkCell])> {
    summary
        .cells
        .chunk_by(|a, b| a.setting == b.setting)
        .map(|cells| (&plan.settings[cells[0].setting].label, cells))
}

fn row(plan: &BenchmarkPlan, cell: &BenchmarkCell, values: impl Iterator<Item = Option<f64>>) -> Vec<String> {
    [plan.contenders[cell.contender].label.clone()].into_iter().chain(values.map(number)).collect()
}

fn number(value: Option<f64>) -> String {
    value.map_or("-".to_owned(), |value| format!("{value:.*}", if value < 10.0 { 3 } else { 0 }))
}

fn table(header: Vec<String>, rows: impl Iterator<Item = Vec<String>>) -> String {
    let line = |cells: Vec<String>| {
        format!("| {} |", cells.iter().map(|cell| escaped(cell)).collect::<Vec<_>>().join(" | "))
    };
    let rule = format!("|{}", "---|".repeat(header.len()));
    [line(header), rule].into_iter().chain(rows.map(line)).collect::<Vec<_>>().join("\n")
}

/// Labels come from the user, and must stay text.
fn escaped(text: &str) -> String {
    let escape = |c: char| match c {
        '\\' | '|' | '<' | '>' | '[' | ']' | '*' | '_' | '`' | '&' => format!("\\{c}"),
        _ if c.is_control() => " ".to_owned(),
        _ => c.to_string(),
    };
    text.chars().map(escape).collect()
}
