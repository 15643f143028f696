//! HTML in which only the program's own literals are markup: all other text is escaped on its way in.

use crate::analysis::share::escaped;

#[derive(Default)]
pub(super) struct Html(pub String);

impl Html {
    pub fn markup(&mut self, markup: &'static str) -> &mut Self {
        self.0 += markup;
        self
    }

    pub fn text(&mut self, text: &str) -> &mut Self {
        self.0 += &escaped(text);
        self
    }

    pub fn element(&mut self, tag: &'static str, text: &str) -> &mut Self {
        self.0 += &format!("<{tag}>{}</{tag}>\n", escaped(text));
        self
    }

    pub fn list(&mut self, tag: &'static str, items: &[String]) {
        self.0 += &format!("<{tag}>\n");
        items.iter().for_each(|item| _ = self.element("li", item));
        self.0 += &format!("</{tag}>\n");
    }

    /// The first `labels` columns are text, and the rest numbers.
    pub fn table(&mut self, caption: &str, header: &[&str], labels: usize, rows: &[Vec<String>]) {
        self.markup(r#"<div class="table" tabindex="0"><table>"#).element("caption", caption).markup("<tr>");
        for (column, name) in header.iter().enumerate() {
            self.markup(if column < labels { "<th>" } else { r#"<th class="number">"# })
                .text(name)
                .markup("</th>");
        }
        for row in rows {
            self.markup("</tr>\n<tr>");
            for (column, cell) in row.iter().enumerate() {
                self.markup(if column < labels { "<td>" } else { r#"<td class="number">"# });
                self.text(cell).markup("</td>");
            }
        }
        self.markup("</tr></table></div>\n");
    }

    /// As an image, an SVG can neither run scripts nor fetch anything, whatever it holds.
    pub fn image(&mut self, svg: &str, description: &str) -> &mut Self {
        self.markup(r#"<img alt=""#).text(description).markup(r#"" src="data:image/svg+xml;charset=utf-8,"#);
        for character in svg.chars() {
            match character {
                ..' ' | '%' | '#' | '"' | '&' | '<' | '>' => {
                    self.0 += &format!("%{:02X}", u32::from(character))
                }
                _ => self.0.push(character),
            }
        }
        self.markup("\">\n")
    }
}

/// Three significant digits, or a dash for no value.
pub(super) fn number(value: f64) -> String {
    match value.abs() {
        size if size.is_nan() => "–".to_owned(),
        0.0 => "0".to_owned(),
        size @ 1e-3..1e6 => format!("{value:.*}", (2.0 - size.log10().floor()).max(0.0) as usize),
        _ => format!("{value:.1e}"),
    }
}
