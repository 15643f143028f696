//! The answer that leads: whether the tissue differs, why, and where.

use serde::Serialize;
use ts_rs::TS;

use super::wording::{agreeing, digits, noun, side};
use super::{AnswerPoint, ClassPlace, GeneClass, ProgrammeView, Reach, Thresholds, Verdict, View};
use crate::analysis::{GeneVerdict, Origin};
use crate::methods::Method;
use crate::notice::{NoticeLevel, count, list};
use crate::order::Order;
use crate::proportions::composition::{CompositionTest, ShareTest};
use crate::study::{Design, Groups};

/// The level at which the mix of cells is said to differ. The user's thresholds are about genes.
const MIX_LEVEL: f64 = 0.05;

pub const BATCH_CAUTION: &str = "An unrecorded batch can look the same as a programme.";

#[derive(Clone, Debug, PartialEq, Serialize, TS)]
pub struct StudyAnswer {
    /// How many genes differ in the whole tissue, between which samples and by which thresholds.
    pub headline: String,
    pub points: Vec<AnswerPoint>,
    /// What the answer rests on, and what more samples would buy.
    pub basis: Vec<AnswerPoint>,
    /// The run's warnings that the points do not give.
    pub cautions: Vec<String>,
    /// Empty if no gene changed.
    pub classes: Vec<GeneClass>,
}

impl StudyAnswer {
    /// The headline and then the points and their basis, as plain text.
    pub fn sentences(&self) -> impl Iterator<Item = &str> {
        let points = self.points.iter().chain(&self.basis);
        std::iter::once(&self.headline[..]).chain(points.map(|point| &point.text[..]))
    }
}

impl View<'_> {
    /// For the view of the whole tissue.
    pub(super) fn study_answer(
        &self,
        thresholds: &Thresholds,
        reach: &Reach,
        programmes: &[ProgrammeView],
    ) -> StudyAnswer {
        let (classes, caveats) = (self.classes(thresholds).0, &self.outcome.origin.caveats);
        let points = [
            ("Thresholds", self.unsized_rows(thresholds)),
            ("Cell mix", self.comparison.composition.as_ref().map(|test| self.mix(test))),
            ("Cause", self.causes(&classes, thresholds)),
            ("Place", places(&classes)),
            ("Programme", programmes_in_words(programmes)),
            ("Doubts", Some(caveats.join(" "))),
            ("Limits", self.limits(reach)),
        ];
        let basis = [("Cell types", Some(self.origin())), ("Reach", reach.sizes.clone())];
        let warnings =
            self.outcome.all_notices().into_iter().filter(|notice| notice.level == NoticeLevel::Warning);
        StudyAnswer {
            headline: self.tissue_headline(thresholds),
            points: AnswerPoint::all(points),
            basis: AnswerPoint::all(basis),
            cautions: warnings.map(|notice| notice.text).filter(|text| !caveats.contains(text)).collect(),
            classes,
        }
    }

    fn tissue_headline(&self, thresholds: &Thresholds) -> String {
        let study = &self.comparison.study;
        let calls = || self.effects.estimates.iter().map(|estimate| thresholds.call(estimate));
        let [up, down, changed] = [Verdict::Up, Verdict::Down, Verdict::Changed]
            .map(|way| calls().filter(|&call| call == way).count());
        let (hits, tested) = (up + down + changed, count(study.genes(), noun(study.kind)));
        let some = if hits == 0 { "none".to_owned() } else { digits(hits) };
        let (verb, rest) = question(&study.design, hits.max(1));
        let ways = match &study.design.interaction {
            _ if up + down == 0 => String::new(),
            Some(_) => format!(
                ": it is more positive {} for {}, and more negative for {}",
                side(&study.design),
                digits(up),
                digits(down)
            ),
            None => format!(": {} higher and {} lower {}", digits(up), digits(down), side(&study.design)),
        };
        format!("In the whole tissue, {some} of {tested} {verb} {rest}{ways} ({}).", thresholds.in_words())
    }

    fn mix(&self, test: &CompositionTest) -> String {
        let design = &self.comparison.study.design;
        let differs = test.p_value < MIX_LEVEL;
        if let Some([first, second]) = design.interaction.as_ref().map(|interaction| interaction.levels()) {
            let verb = if differs { "differs" } else { "shows no clear difference" };
            return format!("The shift in the mix of cells {verb} between {second} and {first}.");
        }
        if !differs {
            return "The mix of cells shows no clear shift.".to_owned();
        }
        let mut shifted = Vec::from_iter(test.cell_types.iter().filter(|share| share.fdr < MIX_LEVEL));
        let size = |share: &ShareTest| share.difference.unwrap_or_default().abs();
        shifted.order_by(|a, b| size(b).total_cmp(&size(a)));
        // Estimates from expression are shares of the RNA.
        let of = if self.outcome.origin.fit.is_some() && !self.is_methylation() { " of the RNA" } else { "" };
        // Only the largest shift each way gets its figures.
        let phrase = |(way, rises): (&str, Option<bool>)| {
            let shares = shifted.iter().filter(|share| share.difference.map(|change| change > 0.0) == rises);
            let names = list(shares.zip(0..).map(|(share, rank)| match share.means[..] {
                [from, to] if rank == 0 => {
                    format!("{} ({:.1}% against {:.1}%{of})", share.cell_type, 100.0 * to, 100.0 * from)
                }
                _ => share.cell_type.clone(),
            }));
            (!names.is_empty()).then(|| format!("{way}{names}"))
        };
        let shifts =
            [("more ", Some(true)), ("less ", Some(false)), ("", None)].into_iter().filter_map(phrase);
        match Vec::from_iter(shifts).join("; ") {
            shifts if shifts.is_empty() => {
                "The mix of cells shifts, though no single type stands out.".to_owned()
            }
            shifts => format!("The mix of cells shifts {}: {shifts}.", side(design)),
        }
    }

    fn causes(&self, classes: &[GeneClass], thresholds: &Thresholds) -> Option<String> {
        self.comparison.with_causes()?;
        let noun = noun(self.comparison.study.kind);
        let [cells, mix, unclear] =
            [GeneVerdict::Cells, GeneVerdict::Mix, GeneVerdict::Unclear].map(|verdict| {
                classes.iter().filter(|class| class.verdict == verdict).map(|class| class.genes).sum()
            });
        let is_hidden = |&gene: &usize| {
            self.verdict(gene, thresholds) == GeneVerdict::Cells && !self.found_by(gene, thresholds).1
        };
        let mut text = match (cells, (0..self.genes()).filter(is_hidden).count()) {
            (0, _) => format!("No {noun} is shown to have changed inside cells."),
            (_, 0) => format!("{} changed inside cells.", count(cells, noun)),
            (_, hidden) => format!(
                "{} changed inside cells, including {} that the whole tissue does not show.",
                count(cells, noun),
                digits(hidden)
            ),
        };
        text += &match (mix, unclear) {
            (0, 0) => String::new(),
            (_, 0) => format!(" The mix of cells accounts for {}.", count(mix, noun)),
            (0, _) => format!(" For {} the data cannot tell the mix from the cells.", count(unclear, noun)),
            _ => format!(
                " The mix accounts for {}, and for {} the data cannot say.",
                count(mix, noun),
                digits(unclear)
            ),
        };
        Some(text)
    }

    /// Where the cell types come from, unless they were given or there are none.
    fn origin(&self) -> String {
        let Origin { sentence, fit, level, .. } = &self.outcome.origin;
        Vec::from_iter(fit.map(|_| sentence).into_iter().chain(level).map(String::as_str)).join(" ")
    }

    /// Why the answer stops at the whole tissue, if it does.
    fn limits(&self, reach: &Reach) -> Option<String> {
        let (default, why_none) = (Method::ALL[0], &self.outcome.origin.sentence);
        if self.comparison.study.cell_types.len() < 2
            && self.comparison.fits.is_empty()
            && !why_none.is_empty()
        {
            return Some(why_none.clone());
        }
        let could_tell = self.comparison.fits.iter().all(|fit| fit.method != default);
        let hint =
            || could_tell.then(|| format!("Run {} to tell the mix from the cells.", default.about().name));
        reach.obstacle.clone().or_else(hint)
    }
}

/// The verb for so many genes, and what follows it: what is compared, and on how many samples.
fn question(design: &Design, genes: usize) -> (&'static str, String) {
    let groups = design.shown_groups();
    let samples = count(groups.iter().map(|(_, samples)| samples.len()).sum(), "sample");
    let sized = |(name, samples): &(String, Vec<usize>)| format!("{name} (n = {})", samples.len());
    let among = design.within.iter().map(|(only, _)| format!(" where {} is {}", only.column, only.level));
    let (verb, rest) = match (&design.interaction, &design.groups) {
        (Some(interaction), _) => {
            let [first, second] = interaction.levels();
            let effect = design.effect_in_words();
            (
                ["has", "have"],
                format!(
                    "{} that differs between {second} and {first} ({samples})",
                    effect.replacen("the", "a", 1)
                ),
            )
        }
        (_, Some(Groups { tested: Some(_), .. })) => {
            (["differs", "differ"], format!("between {}", list(groups.iter().rev().map(sized))))
        }
        (_, Some(_)) => (["differs", "differ"], format!("among {}", list(groups.iter().map(sized)))),
        (_, None) => (["changes", "change"], format!("with {} ({samples})", design.variable)),
    };
    (agreeing(genes, verb[0], verb[1]), rest + &String::from_iter(among))
}

fn places(classes: &[GeneClass]) -> Option<String> {
    let inside = classes.iter().filter(|class| class.verdict == GeneVerdict::Cells);
    let phrase = |GeneClass { place, genes, .. }: &GeneClass| match place {
        ClassPlace::Named(name) => format!("{} in {name}", digits(*genes)),
        ClassPlace::Elsewhere => format!("{} elsewhere", digits(*genes)),
        ClassPlace::NotPlaced => format!("{} not placed so finely", digits(*genes)),
    };
    match &Vec::from_iter(inside)[..] {
        [] => None,
        [GeneClass { place: ClassPlace::NotPlaced, .. }] => {
            Some("No change could be placed in a cell type or lineage.".to_owned())
        }
        classes => Some(format!(
            "The changes inside cells: {}.",
            Vec::from_iter(classes.iter().copied().map(phrase)).join("; ")
        )),
    }
}

fn programmes_in_words(programmes: &[ProgrammeView]) -> Option<String> {
    let (first, rest) = programmes.split_first()?;
    let more = match rest.len() {
        0 => String::new(),
        more => format!(" There {} {more} more.", agreeing(more, "is", "are")),
    };
    Some(format!("{}{more} {BATCH_CAUTION}", first.sentence))
}
