//! The drawing of `decode --plot` and `watch --plot`: a panel for each column, and ribbons of states under them.

use super::{Area, INK, LEFT, RIGHT, WIDTH, colour, font, legend_height, signal};
use anyhow::Result;
use plotters::prelude::*;
use plotters::style::text_anchor::HPos;
use std::ops::Range;
use uhmm_trainer::Labels;
use uhmm_trainer::kinds::Emission;
use uhmm_trainer::model::Spec;
use uhmm_trainer::text::short;

const PANEL: i32 = 150;
const RIBBON: i32 = 28;
const AXIS: i32 = 46;
const MOST_PANELS: usize = 8;
/// However long the log is, it is drawn in at most this many slices.
const SLICES: usize = 2 * WIDTH as usize;

#[derive(Default)]
pub struct Plot {
    /// A row for each row of the log, with NaN for a gap.
    pub values: Vec<f32>,
    /// Each row's decoded state, and its true label.
    pub states: Vec<(u8, Option<u16>)>,
    /// One a row, or none.
    pub scores: Vec<f32>,
}

/// What the colours stand for.
pub struct Legend<'a> {
    /// Those of the given states, and the true ones.
    pub names: &'a [String],
    pub labels: &'a Labels,
    /// The true label that each state stands for, which gets its colour.
    pub meanings: &'a [Option<usize>],
    /// What the ribbon of the given states is called.
    pub given: &'a str,
}

/// The panel of the scores, if there are any.
pub struct Score<'a> {
    pub title: &'a str,
    pub limit: Option<f64>,
    /// One glitch can be millions of nats, which would flatten the rest.
    pub most: f64,
}

impl Plot {
    /// That for surprises.
    pub fn surprise(&self, spec: &Spec) -> Score<'static> {
        let limit = spec.alarm.map(|alarm| f64::from(alarm.surprise));
        let least = self.scores.iter().copied().fold(f32::MAX, f32::min);
        let title =
            if limit.is_some() { "surprise in nats, and the alarm" } else { "surprise in nats" };
        Score { title, limit, most: limit.unwrap_or(0.0).max(least.into()) + 50.0 }
    }

    fn slices(&self) -> impl Iterator<Item = Range<usize>> {
        let (len, count) = (self.states.len(), self.states.len().min(SLICES));
        (0..count).map(move |slice| slice * len / count..(slice + 1) * len / count)
    }

    /// Paints each stretch of rows in the colour that `of` gives the commonest in each slice.
    fn paint(
        &self,
        area: &Area,
        heights: Range<i32>,
        opacity: f64,
        of: impl Fn(usize) -> Option<usize>,
    ) -> Result<()> {
        let mut runs: Vec<(Range<usize>, Option<usize>)> = Vec::new();
        for slice in self.slices() {
            let mut colours: Vec<_> = slice.clone().map(&of).collect();
            colours.sort_unstable();
            let commonest = colours
                .chunk_by(|a, b| a == b)
                .max_by_key(|same| same.len())
                .and_then(|same| same[0]);
            match runs.last_mut() {
                Some((rows, last)) if *last == commonest => rows.end = slice.end,
                _ => runs.push((slice, commonest)),
            }
        }
        let x = |row: usize| {
            LEFT + (row as f64 / self.states.len() as f64 * f64::from(WIDTH - LEFT - RIGHT)) as i32
        };
        for (rows, index) in runs.into_iter().filter_map(|(rows, index)| Some((rows, index?))) {
            let corners =
                [(x(rows.start), heights.start), (x(rows.end).max(x(rows.start) + 1), heights.end)];
            area.draw(&Rectangle::new(corners, colour(index).mix(opacity).filled()))?;
        }
        Ok(())
    }

    /// Draws one signal, with the names of its `symbols` if it has any, and a line at its `limit`.
    fn panel(
        &self,
        area: &Area,
        (title, symbols): (&str, &[String]),
        value: &dyn Fn(usize) -> f64,
        limit: Option<f64>,
    ) -> Result<()> {
        let extremes = |rows: Range<usize>| {
            rows.map(value)
                .fold((f64::NAN, f64::NAN), |(low, high), value| (low.min(value), high.max(value)))
        };
        let (all, mark) = (extremes(0..self.states.len()), limit.unwrap_or(f64::NAN));
        let (low, high) = match (all.0.min(mark), all.1.max(mark)) {
            _ if !symbols.is_empty() => (-0.4, symbols.len() as f64 - 0.6),
            (low, high) if low < high => (low - (high - low) * 0.06, high + (high - low) * 0.06),
            (low, _) if low.is_finite() => {
                (low - 1.0 - low.abs() * 0.01, low + 1.0 + low.abs() * 0.01)
            }
            _ => (0.0, 1.0),
        };
        const TITLE: i32 = 24;
        area.draw_text(&short(title, 100), &font(HPos::Left), (LEFT, TITLE / 2 + 2))?;
        self.paint(area, TITLE..PANEL, 0.22, |row| Some(self.states[row].0.into()))?;
        let mut chart = ChartBuilder::on(area)
            .margin_top(TITLE)
            .margin_right(RIGHT)
            .y_label_area_size(LEFT)
            .build_cartesian_2d(0.0..self.states.len() as f64, low..high)?;
        let label = |&y: &f64| match symbols.get(y as usize) {
            Some(symbol) if y >= 0.0 && y.fract() == 0.0 => short(symbol, 10),
            _ if symbols.is_empty() => format!("{:?}", y as f32).trim_end_matches(".0").to_owned(),
            _ => String::new(),
        };
        let ticks = if symbols.is_empty() { 5 } else { symbols.len().clamp(2, 8) };
        chart
            .configure_mesh()
            .disable_mesh()
            .y_labels(ticks)
            .y_label_formatter(&label)
            .label_style(("sans-serif", 14))
            .axis_style(INK)
            .draw()?;

        let line = |y: f64| {
            PathElement::new([(0.0, y), (self.states.len() as f64, y)], colour(5).stroke_width(2))
        };
        chart.draw_series(limit.map(line))?;
        // Each slice is drawn from its least value to its greatest, so that no spike is lost.
        let slices: Vec<_> = self
            .slices()
            .map(|rows| ((rows.start + rows.end) as f64 / 2.0, extremes(rows)))
            .collect();
        for stretch in slices.split(|(_, (low, _))| low.is_nan()) {
            let points = stretch
                .iter()
                .flat_map(|&(x, (low, high))| [Some((x, low)), (high > low).then_some((x, high))])
                .flatten();
            if symbols.is_empty() && stretch.len() > 1 {
                chart.draw_series([PathElement::new(points.collect::<Vec<_>>(), INK)])?;
            } else {
                chart.draw_series(points.map(|point| Circle::new(point, 1.5, INK.filled())))?;
            }
        }
        Ok(())
    }

    pub fn draw(
        &self,
        reads: &Emission,
        Legend { names, labels, meanings, given }: Legend,
        score: Score,
    ) -> Result<String> {
        let mut legend = names.to_vec();
        let mut label_colours = Vec::new();
        for (label, name) in labels.names.iter().enumerate() {
            let state = meanings.iter().position(|&meaning| meaning == Some(label));
            label_colours.push(state.unwrap_or(legend.len()));
            match state {
                Some(state) if labels.find(&legend[state]) != Some(label) => {
                    legend[state] += &format!(" ({name})")
                }
                Some(_) => {}
                None => legend.push(name.clone()),
            }
        }
        let signals = reads.columns().len().min(MOST_PANELS);
        let panels = signals + usize::from(!self.scores.is_empty());
        let ribbons = if labels.names.is_empty() { 1 } else { 2 };
        let top = legend_height(legend.len());
        let bottom = top + PANEL * panels as i32 + 8;

        let mut svg = String::new();
        let root = SVGBackend::with_string(
            &mut svg,
            (WIDTH as u32, (bottom + RIBBON * ribbons + AXIS + 8) as u32),
        )
        .into_drawing_area();
        root.fill(&WHITE)?;
        super::legend(&root, &Vec::from_iter(legend.into_iter().enumerate()))?;
        let place =
            |panel: usize| root.clone().shrink((0, top + PANEL * panel as i32), (WIDTH, PANEL));
        for (column, (part, own)) in reads.by_column().take(signals).enumerate() {
            let value = signal(reads, &self.values, column);
            self.panel(&place(column), (&part.columns()[own], part.symbols()), &value, None)?;
        }
        if panels > signals {
            let value = |row: usize| f64::from(self.scores[row]).min(score.most);
            self.panel(&place(signals), (score.title, &[]), &value, score.limit)?;
        }
        let decoded = |row: usize| Some(usize::from(self.states[row].0));
        let truth = |row: usize| self.states[row].1.map(|label| label_colours[usize::from(label)]);
        for (index, (name, of)) in (0..ribbons)
            .zip([(given, &decoded as &dyn Fn(usize) -> Option<usize>), ("true", &truth)])
        {
            let y = bottom + RIBBON * index;
            root.draw_text(name, &font(HPos::Right), (LEFT - 10, y + RIBBON / 2 - 2))?;
            self.paint(&root, y..y + RIBBON - 4, 1.0, of)?;
        }
        let axis = root.clone().shrink((0, bottom + RIBBON * ribbons), (WIDTH, AXIS + 2));
        let mut chart = ChartBuilder::on(&axis)
            .margin_left(LEFT)
            .margin_right(RIGHT)
            .x_label_area_size(AXIS)
            .build_cartesian_2d(0..self.states.len(), 0..1)?;
        chart
            .configure_mesh()
            .disable_mesh()
            .set_tick_mark_size(LabelAreaPosition::Bottom, 5)
            .x_desc("row")
            .label_style(("sans-serif", 14))
            .axis_style(INK)
            .draw()?;
        root.present()?;
        drop((chart, axis, root));
        Ok(svg)
    }
}
