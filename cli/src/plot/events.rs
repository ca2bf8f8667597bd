//! The drawing of `spot --plot`: the log in strips, like lines of text, with its events under each.

use super::{Area, INK, LEFT, RIGHT, WIDTH, colour, font, legend, legend_height, signal};
use anyhow::Result;
use plotters::prelude::*;
use plotters::style::text_anchor::HPos;
use std::ops::Range;
use uhmm_trainer::events::{Found, Span, hits};
use uhmm_trainer::kinds::Emission;
use uhmm_trainer::text::short;

const INNER: usize = (WIDTH - LEFT - RIGHT) as usize;
/// A usual event is this wide, unless that takes too many strips.
const EVENT: usize = 56;
const MOST_STRIPS: usize = 16;
const MOST_LANES: usize = 6;
const RIBBON: i32 = 20;
const AXIS: i32 = 34;
const WRONG: RGBColor = RGBColor(200, 0, 0);

pub struct Timeline<'a> {
    pub emission: &'a Emission,
    /// A row for each row of the log.
    pub values: &'a [f32],
    pub found: &'a [Found],
    pub truths: Option<&'a [Span]>,
}

/// A name, and events that are each marked if they are wrong.
type Ribbon<'a> = (&'static str, Vec<(&'a Span, bool)>);

/// The rows of one strip, of which the last may reach past the log.
struct Strip(Range<usize>);

impl Strip {
    fn x(&self, row: usize) -> i32 {
        LEFT + ((row.clamp(self.0.start, self.0.end) - self.0.start) * INNER / self.0.len()) as i32
    }

    fn shows(&self, span: &Span) -> bool {
        span.rows.start < self.0.end && span.rows.end > self.0.start
    }

    fn corners(&self, span: &Span, heights: Range<i32>) -> [(i32, i32); 2] {
        let left = self.x(span.rows.start);
        [(left, heights.start), (self.x(span.rows.end).max(left + 1), heights.end)]
    }
}

impl Timeline<'_> {
    fn rows(&self) -> usize {
        self.values.len() / self.emission.columns().len()
    }

    fn extremes(&self, column: usize, rows: Range<usize>) -> (f64, f64) {
        let values = rows.map(signal(self.emission, self.values, column));
        values.fold((f64::NAN, f64::NAN), |(low, high), value| (low.min(value), high.max(value)))
    }

    fn ribbons(&self) -> Vec<Ribbon<'_>> {
        let found = self.found.iter().map(|event| &event.span);
        let Some(truths) = self.truths else {
            return vec![("found", found.map(|span| (span, false)).collect())];
        };
        let (hits, mut missed) = (hits(self.found, truths), vec![true; truths.len()]);
        hits.iter().flatten().for_each(|&truth| missed[truth] = false);
        vec![
            ("found", found.zip(hits.iter().map(Option::is_none)).collect()),
            ("true", truths.iter().zip(missed).collect()),
        ]
    }

    /// Each pixel's rows are drawn from their least value to their greatest, so that no spike is lost.
    fn lane(
        &self,
        area: &Area,
        strip: &Strip,
        column: usize,
        (low, high): (f64, f64),
        heights: Range<i32>,
    ) -> Result<()> {
        let name = short(&self.emission.columns()[column], 10);
        area.draw_text(
            &name,
            &font(HPos::Right),
            (LEFT - 10, heights.start.midpoint(heights.end)),
        )?;
        let scale =
            f64::from(heights.end - heights.start - 2) / (high - low).max(f64::MIN_POSITIVE);
        let y = |value: f64| heights.end - 1 - ((value - low) * scale.min(1e300)) as i32;
        let (end, step) = (strip.0.end.min(self.rows()), strip.0.len().div_ceil(INNER));
        let slice = |row: usize| (strip.x(row), self.extremes(column, row..end.min(row + step)));
        let slices = Vec::from_iter((strip.0.start..end).step_by(step).map(slice));
        for stretch in slices.split(|(_, (low, _))| low.is_nan()).filter(|some| !some.is_empty()) {
            let points = stretch.iter().flat_map(|&(x, (low, high))| [(x, y(low)), (x, y(high))]);
            let mut points = Vec::from_iter(points);
            points.dedup();
            area.draw(&PathElement::new(points, INK))?;
        }
        Ok(())
    }

    pub fn draw(&self, classes: &[String]) -> Result<String> {
        let (ribbons, rows) = (self.ribbons(), self.rows());
        let spans = || ribbons.iter().flat_map(|(_, events)| events).map(|(span, _)| span);
        let mut lengths = Vec::from_iter(spans().map(|span| span.rows.len()));
        lengths.sort_unstable();
        let usual = lengths.get(lengths.len() / 2).map_or(rows, |length| length * INNER / EVENT);
        // Ten ticks a strip, each at a round number.
        let tick = usual.min(rows).max(rows.div_ceil(MOST_STRIPS)).div_ceil(10);
        let tick = tick.next_multiple_of(
            10_usize.pow(tick.ilog10().saturating_sub(1)) * if tick > 50 { 5 } else { 1 },
        );
        let strips = rows.div_ceil(10 * tick);

        let mut shown = Vec::from_iter(spans().map(|span| span.class));
        shown.sort_unstable();
        shown.dedup();
        let names = Vec::from_iter(shown.iter().map(|&class| (class, classes[class].clone())));
        let lanes = self.emission.columns().len().min(MOST_LANES);
        let extremes = Vec::from_iter((0..lanes).map(|column| self.extremes(column, 0..rows)));
        let lane = (120 / lanes as i32).max(22);
        let signal = lane * lanes as i32;
        let (top, height) =
            (legend_height(names.len()) + 24, signal + 4 + RIBBON * ribbons.len() as i32 + AXIS);

        let mut svg = String::new();
        let size = (WIDTH as u32, (top + height * strips as i32) as u32);
        let root = SVGBackend::with_string(&mut svg, size).into_drawing_area();
        root.fill(&WHITE)?;
        legend(&root, &names)?;
        let wrong = |index: usize| ribbons[index].1.iter().filter(|(_, wrong)| *wrong).count();
        let caption = match self.truths {
            Some(_) => format!(
                "By row. In a red frame: false alarms ({}) and misses ({}).",
                wrong(0),
                wrong(1)
            ),
            None => "By row.".into(),
        };
        root.draw_text(&caption, &font(HPos::Left), (LEFT, top - 16))?;
        for index in 0..strips {
            let (strip, top) =
                (Strip(index * 10 * tick..(index + 1) * 10 * tick), top + height * index as i32);
            for event in self.found.iter().filter(|event| strip.shows(&event.span)) {
                let fill = colour(event.span.class).mix(0.2).filled();
                root.draw(&Rectangle::new(
                    strip.corners(&event.span, top..top + signal + 4),
                    fill,
                ))?;
            }
            for (column, &extremes) in extremes.iter().enumerate() {
                let y = top + lane * column as i32;
                self.lane(&root, &strip, column, extremes, y..y + lane)?;
            }
            let mut y = top + signal + 4;
            for ribbon in &ribbons {
                draw_ribbon(&root, &strip, ribbon, classes, y)?;
                y += RIBBON;
            }
            root.draw(&PathElement::new([(LEFT, y), (strip.x(rows), y)], INK))?;
            for row in (strip.0.start..=strip.0.end.min(rows)).step_by(tick) {
                root.draw(&PathElement::new([(strip.x(row), y), (strip.x(row), y + 4)], INK))?;
                root.draw_text(&row.to_string(), &font(HPos::Center), (strip.x(row), y + 14))?;
            }
        }
        root.present()?;
        drop(root);
        Ok(svg)
    }
}

fn draw_ribbon(
    area: &Area,
    strip: &Strip,
    (name, events): &Ribbon,
    classes: &[String],
    y: i32,
) -> Result<()> {
    let middle = y + RIBBON / 2 - 1;
    area.draw_text(name, &font(HPos::Right), (LEFT - 10, middle))?;
    for (span, is_wrong) in events.iter().filter(|(span, _)| strip.shows(span)) {
        let corners @ [(left, _), (right, _)] = strip.corners(span, y..y + RIBBON - 3);
        area.draw(&Rectangle::new(corners, colour(span.class).mix(0.6).filled()))?;
        if *is_wrong {
            area.draw(&Rectangle::new(corners, WRONG.stroke_width(3)))?;
        }
        if let letters @ 3.. = (right - left) as usize / 7 {
            let small = TextStyle { font: ("sans-serif", 13).into_font(), ..font(HPos::Center) };
            area.draw_text(
                &short(&classes[span.class], letters),
                &small,
                (left.midpoint(right), middle),
            )?;
        }
    }
    Ok(())
}
