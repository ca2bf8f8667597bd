//! What the drawings share.

pub mod events;
pub mod states;

use anyhow::Result;
use plotters::coord::Shift;
use plotters::prelude::*;
use plotters::style::text_anchor::{HPos, Pos, VPos};
use uhmm_trainer::kinds::Emission;
use uhmm_trainer::text::short;

const WIDTH: i32 = 1200;
const LEFT: i32 = 90;
const RIGHT: i32 = 36;
const LEGEND_ROW: i32 = 22;
const LEGEND_COLUMNS: usize = 6;
const INK: RGBColor = RGBColor(40, 40, 40);

type Area<'a> = DrawingArea<SVGBackend<'a>, Shift>;

/// The colours of Okabe and Ito, which colour-blind readers can tell apart, and then others.
fn colour(index: usize) -> RGBAColor {
    const FIRST: [(u8, u8, u8); 7] = [
        (86, 180, 233),
        (230, 159, 0),
        (0, 158, 115),
        (204, 121, 167),
        (0, 114, 178),
        (213, 94, 0),
        (240, 228, 66),
    ];
    match FIRST.get(index) {
        Some(&(red, green, blue)) => RGBColor(red, green, blue).to_rgba(),
        None => {
            HSLColor((index as f64 * 0.381_966).fract(), 0.55, [0.35, 0.7][index % 2]).to_rgba()
        }
    }
}

fn font(side: HPos) -> TextStyle<'static> {
    ("sans-serif", 15).into_font().color(&INK).pos(Pos::new(side, VPos::Center))
}

fn legend_height(names: usize) -> i32 {
    12 + LEGEND_ROW * names.div_ceil(LEGEND_COLUMNS) as i32
}

/// Draws names at the top, each with the colour of its number.
fn legend(area: &Area, names: &[(usize, String)]) -> Result<()> {
    for (place, (index, name)) in names.iter().enumerate() {
        let x = LEFT + 180 * (place % LEGEND_COLUMNS) as i32;
        let y = 18 + LEGEND_ROW * (place / LEGEND_COLUMNS) as i32;
        area.draw(&Rectangle::new([(x, y - 7), (x + 14, y + 7)], colour(*index).filled()))?;
        area.draw_text(&short(name, 22), &font(HPos::Left), (x + 20, y))?;
    }
    Ok(())
}

/// One column of a log's `values`, by row. A value that the model counts as missing would flatten the
/// rest, and is NaN.
fn signal(emission: &Emission, values: &[f32], column: usize) -> impl Fn(usize) -> f64 + Copy {
    let ([least, greatest], width) = (emission.valid()[column], emission.columns().len());
    move |row| match values[row * width + column] {
        value if (least..=greatest).contains(&value) => f64::from(value),
        _ => f64::NAN,
    }
}
