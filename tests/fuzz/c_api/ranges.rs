//! The valid ranges of features.

use crate::call::Call;
use crate::draw::Draw;
use uhmm::ffi::status::UHMM_ERROR_PARAMETER;

pub type Range = [f32; 2];

pub const UNBOUNDED: Range = [f32::MIN, f32::MAX];
/// What a number outside its range costs, in nats.
pub const WILD: f64 = 50.0;

pub fn holds([least, greatest]: Range, value: f32) -> bool {
    (least..=greatest).contains(&value)
}

/// A range of one value marks a feature that has not varied yet. Training takes it for none.
pub fn unpinned(range: Range) -> Range {
    if range[0] == range[1] { UNBOUNDED } else { range }
}

pub fn is_valid(range: &Range) -> bool {
    range.iter().all(|end| end.is_finite()) && range[0] <= range[1]
}

/// How many features count as missing.
pub fn ignored(ranges: &[Range], reading: &[f32]) -> usize {
    ranges.iter().zip(reading).filter(|&(&range, &value)| !holds(range, value)).count()
}

/// A range about each of some `values`, for a call that must refuse any that is not valid.
pub fn any_ranges(draw: &mut Draw, call: &Call, values: &[f32]) -> Vec<Range> {
    let (mut rng, reach) = (draw.rng(), draw.among(&[2.0, 1e-3, 1e17]));
    let about = |&value: &f32| match rng.u8(..6) {
        0 => UNBOUNDED,
        1 => [value; 2],
        _ => [value - reach * rng.f32(), value + reach * rng.f32()],
    };
    let mut ranges: Vec<Range> = values.iter().map(about).collect();
    draw.spoil(ranges.as_flattened_mut(), Draw::float);
    call.refuses(!ranges.iter().all(is_valid), UHMM_ERROR_PARAMETER);
    ranges
}
