//! Panels of lines and dots in one SVG.

use std::collections::HashSet;
use std::ops::Range;
use std::path::Path;

use plotters::coord::Shift;
use plotters::prelude::*;

use crate::error::{Error, Result};

const PANEL_WIDTH: u32 = 420;
const PANEL_HEIGHT: u32 = 340;
const MOST_COLUMNS: usize = 3;
const TITLE_HEIGHT: u32 = 36;
const FONT: &str = "sans-serif";
/// Blue and orange, which differ for colour-blind readers too.
const COLOURS: [RGBColor; 2] = [RGBColor(0, 114, 178), RGBColor(213, 94, 0)];
/// Dots closer than this share of an axis are drawn once, which keeps the file small.
const RESOLUTION: f64 = 1.0 / 200.0;

pub(super) type Points = Vec<(f64, f64)>;
type Drawn = Result<(), DrawingAreaErrorKind<std::io::Error>>;

/// One pair of axes.
#[derive(Clone, Debug)]
pub(super) struct Panel {
    pub title: String,
    pub axes: [&'static str; 2],
    pub marks: Marks,
}

#[derive(Clone, Debug)]
pub(super) enum Marks {
    /// Named lines over whole numbers.
    Lines(Vec<(&'static str, Points)>),
    /// Dots, with the diagonal on which they should lie.
    Dots(Points),
}

/// One or more panels, to be saved as an SVG.
#[derive(Clone, Debug)]
#[must_use = "a picture does nothing until it is saved"]
pub struct Chart {
    panels: Vec<Panel>,
    title: Option<String>,
}

impl Chart {
    /// There must be a panel.
    pub(super) fn new(panels: Vec<Panel>) -> Self {
        Self { panels, title: None }
    }

    /// Adds a heading. It is shown as plain text, whatever markup it holds.
    pub fn title(self, title: &str) -> Self {
        // XML has no way to write these.
        let forbidden = |c: char| c.is_control() || matches!(c, '\u{fffe}' | '\u{ffff}');
        Self { title: Some(title.replace(forbidden, " ")), ..self }
    }

    /// Writes the chart to an SVG file.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<()> {
        super::write(path.as_ref(), "svg", self.to_svg()?.as_bytes())
    }

    /// The text of the SVG file.
    pub fn to_svg(&self) -> Result<String> {
        let mut svg = String::new();
        self.draw(&mut svg)
            .map_err(|error| Error::Unsupported(format!("the chart cannot be drawn: {error}")))?;
        Ok(svg)
    }

    fn draw(&self, svg: &mut String) -> Drawn {
        let rows = self.panels.len().div_ceil(MOST_COLUMNS);
        let columns = self.panels.len().div_ceil(rows);
        let heading = if self.title.is_some() { TITLE_HEIGHT } else { 0 };
        let size = (PANEL_WIDTH * columns as u32, PANEL_HEIGHT * rows as u32 + heading);
        let page = SVGBackend::with_string(svg, size).into_drawing_area();
        page.fill(&WHITE)?;
        if let Some(title) = &self.title {
            page.draw(&Text::new(title.as_str(), (16, 14), (FONT, 22)))?;
        }
        let areas = page.margin(heading, 0, 0, 0).split_evenly((rows, columns));
        self.panels.iter().zip(&areas).try_for_each(|(panel, area)| panel.draw(area))?;
        page.present()
    }
}

impl Panel {
    fn draw(&self, area: &DrawingArea<SVGBackend, Shift>) -> Drawn {
        let (x, y) = self.ranges();
        let mut chart = ChartBuilder::on(area)
            .caption(&self.title, (FONT, 18))
            .margin(14)
            .x_label_area_size(40)
            .y_label_area_size(62)
            .build_cartesian_2d(x.clone(), y.clone())?;
        let whole = |x: &f64| if x.fract() == 0.0 { tick(x) } else { String::new() };
        let mut mesh = chart.configure_mesh();
        mesh.x_desc(self.axes[0]).y_desc(self.axes[1]).x_labels(7).y_labels(7);
        mesh.label_style((FONT, 15)).max_light_lines(0).bold_line_style(BLACK.mix(0.08));
        mesh.x_label_formatter(&tick).y_label_formatter(&tick);
        if let Marks::Lines(_) = self.marks {
            mesh.x_label_formatter(&whole);
        }
        mesh.draw()?;

        match &self.marks {
            Marks::Dots(dots) => {
                let diagonal = [(x.start, y.start), (x.end, y.end)];
                chart.draw_series(LineSeries::new(diagonal, BLACK.mix(0.4)))?;
                let cell = |value: f64| (value / (x.end - x.start) / RESOLUTION).floor() as i64;
                let mut taken = HashSet::new();
                let shown = finite(dots).filter(|dot| taken.insert((cell(dot.0), cell(dot.1))));
                let ink = COLOURS[0].mix(0.5).filled();
                chart.draw_series(shown.map(|dot| Circle::new(dot, 2, ink)))?;
                Ok(())
            }
            Marks::Lines(lines) => {
                for ((name, points), colour) in lines.iter().zip(COLOURS) {
                    let pen = colour.stroke_width(2);
                    chart
                        .draw_series(LineSeries::new(finite(points), pen))?
                        .label(*name)
                        .legend(move |(x, y)| PathElement::new([(x, y), (x + 18, y)], pen));
                    // A stage of one epoch has no line to show.
                    let last = finite(points).last();
                    chart.draw_series(last.map(|point| Circle::new(point, 3, colour.filled())))?;
                }
                let mut legend = chart.configure_series_labels();
                legend.position(SeriesLabelPosition::LowerRight).label_font((FONT, 15));
                legend.background_style(WHITE.mix(0.8)).draw()
            }
        }
    }

    fn ranges(&self) -> (Range<f64>, Range<f64>) {
        match &self.marks {
            Marks::Lines(lines) => {
                let points = || lines.iter().flat_map(|(_, points)| finite(points));
                (span(points().map(|point| point.0)), span(points().map(|point| point.1)))
            }
            Marks::Dots(dots) => {
                let both = span(finite(dots).flat_map(|(x, y)| [x, y]));
                (both.clone(), both)
            }
        }
    }
}

/// A tick's label, without rounding errors or a minus on 0.
fn tick(value: &f64) -> String {
    ((value * 1e9).round() / 1e9 + 0.0).to_string()
}

/// The points that an axis can hold.
fn finite(points: &Points) -> impl Iterator<Item = (f64, f64)> {
    points.iter().copied().filter(|(x, y)| x.abs() < 1e15 && y.abs() < 1e15)
}

/// A range that holds `values` with a margin, and is never empty.
fn span(values: impl Iterator<Item = f64>) -> Range<f64> {
    let ends = values.map(|x| (x, x)).reduce(|a, b| (a.0.min(b.0), a.1.max(b.1)));
    let (low, high) = ends.unwrap_or_default();
    let size = high.abs().max(1.0);
    let margin = if high - low > 1e-6 * size { 0.04 * (high - low) } else { 0.1 * size };
    low - margin..high + margin
}
