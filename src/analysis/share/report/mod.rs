//! One HTML file that tells a reader what was found and how. It has no scripts and fetches nothing.

mod html;
mod methods;
mod tables;
mod verdicts;

use serde::Deserialize;
use ts_rs::TS;

use self::html::Html;
use super::{EquivalentCommand, VERSION, answers};
use crate::analysis::explore::Thresholds;
use crate::analysis::{AnalysisError, Outcome};
use crate::notice::{NoticeLevel, list};
use crate::study::dataset::Inputs;

const HEAD: &str = concat!(
    "<!doctype html>\n<html lang=\"en\">\n<head>\n<meta charset=\"utf-8\">\n",
    r#"<meta http-equiv="Content-Security-Policy" content="default-src 'none'; img-src data:; style-src 'unsafe-inline'">"#,
    "\n<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n",
    "<link rel=\"icon\" href=\"data:,\">\n<style>\n",
    include_str!("report.css"),
    "</style>\n",
);

#[derive(Clone, Debug, Deserialize, TS)]
#[ts(rename = "ReportFigure")]
pub struct Figure {
    pub caption: String,
    pub svg: String,
}

#[derive(Clone, Copy)]
pub struct Report<'a> {
    pub outcome: &'a Outcome,
    pub inputs: &'a Inputs,
    pub thresholds: Thresholds,
    pub figures: &'a [Figure],
    /// Sentences for the methods paragraph about what was done after the run, such as tests of pathways.
    pub further: &'a [String],
}

impl Report<'_> {
    pub fn html(&self) -> Result<String, AnalysisError> {
        let mut html = Html::default();
        let title = format!("cellsift report: {}", list(self.outcome.comparisons.iter().map(|c| &c.label)));
        html.markup(HEAD).element("title", &title).markup("</head>\n<body>\n<main>\n").element("h1", &title);
        html.element("small", &format!("Written by cellsift {VERSION}."));
        self.answers(&mut html)?;
        self.notices(&mut html, "Cautions", NoticeLevel::Warning);
        self.figures(&mut html);
        self.verdicts(&mut html);
        self.top_genes(&mut html);
        self.cell_mix(&mut html);
        self.notices(&mut html, "Repairs to the data", NoticeLevel::Repair);
        self.notices(&mut html, "Notes", NoticeLevel::Info);
        self.methods(&mut html);
        self.settings(&mut html);
        self.command(&mut html);
        html.markup("</main>\n</body>\n</html>\n");
        Ok(html.0)
    }

    fn answers(&self, html: &mut Html) -> Result<(), AnalysisError> {
        html.element("h2", "The answer");
        for (position, comparison) in self.outcome.comparisons.iter().enumerate() {
            html.element("p", &comparison.study.design.sentence());
            for answer in answers(self.outcome, position, &self.thresholds)? {
                html.markup(r#"<div class="answer"><p>"#).element("strong", &answer[0]).markup("</p>\n");
                answer[1..].iter().for_each(|point| _ = html.element("p", point));
                html.markup("</div>\n");
            }
        }
        Ok(())
    }

    fn notices(&self, html: &mut Html, heading: &str, level: NoticeLevel) {
        let notices = self.outcome.all_notices().into_iter().filter(|notice| notice.level == level);
        let texts = Vec::from_iter(notices.map(|notice| notice.text));
        if !texts.is_empty() {
            html.element("h2", heading).list("ul", &texts);
        }
    }

    fn figures(&self, html: &mut Html) {
        if self.figures.is_empty() {
            return;
        }
        html.element("h2", "Figures").markup(r#"<div class="figures">"#);
        for (number, Figure { caption, svg }) in (1..).zip(self.figures) {
            html.markup("<figure>").image(svg, &format!("Figure {number}"));
            html.element("figcaption", &format!("Figure {number}. {caption}")).markup("</figure>\n");
        }
        html.markup("</div>\n");
    }

    fn command(&self, html: &mut Html) {
        let command = EquivalentCommand::new(self.inputs, &self.outcome.recipe);
        html.element("h2", "Repeat this analysis").element("p", "In the folder that holds the files:");
        html.element("pre", &command.text);
        if let Some(caveat) = command.caveat {
            html.element("p", caveat);
        }
        if let Some(recipe) = command.recipe {
            html.markup("<details><summary>First save this as recipe.json</summary>");
            html.element("pre", &recipe).markup("</details>\n");
        }
    }
}
