//! The valid range that a trained model records for each feature.

use crate::input::Log;
use crate::model_file::{Emission, ModelFile, Range};

/// A range reaches this many times the span of the readings beyond them on each side.
const MARGIN: f32 = 2.0;
/// It also holds this many standard deviations around each state's mean.
const REACH: f32 = 6.0;

const EMPTY: Range = [f32::MAX, f32::MIN];

fn hull([least, greatest]: Range, [low, high]: Range) -> Range {
    [least.min(low), greatest.max(high)]
}

/// The least range that holds a feature's means or centres, with `reach` standard deviations.
fn of_states(file: &ModelFile, column: usize, reach: f32) -> Range {
    let around = |centre: f32, variance: f32| {
        [-1.0, 1.0].map(|side| centre + side * reach * variance.sqrt())
    };
    let each = file.models.iter().flat_map(|spec| match &spec.emission {
        Emission::Gaussian { means, variances, .. } => means
            .iter()
            .zip(variances)
            .map(|(mean, variance)| around(mean[column], variance[column]))
            .collect(),
        Emission::Codebook { centres, .. } => {
            centres.iter().map(|centre| [centre[column]; 2]).collect()
        }
        _ => Vec::new(),
    });
    each.fold(EMPTY, hull)
}

/// The codes that a range stops short of even if the log had none, once they are clear of its readings.
const USUAL_CODES: [f32; 9] =
    [-99999.0, -32768.0, -9999.0, -999.0, -127.0, 9999.0, 32767.0, 65535.0, 99999.0];

fn range(file: &ModelFile, log: &Log, column: usize, codes: &[f32]) -> Range {
    let values = log.values[column..].iter().step_by(log.columns.len());
    let seen @ [low, high] =
        values.fold(of_states(file, column, 0.0), |seen, &value| hull(seen, [value; 2]));
    if low == high {
        return seen;
    }
    let span = high - low;
    let wide = hull([low - MARGIN * span, high + MARGIN * span], of_states(file, column, REACH));
    let is_clear = |code: &f32| (low - code).max(code - high) > span / 2.0;
    // A code that was seen may have neighbours, so the range stops half way to it.
    let limits = codes.iter().map(|&code| (code, code.clamp(low, high).midpoint(code)));
    let usual =
        USUAL_CODES.into_iter().filter(is_clear).map(|code| (code, code - code.signum() / 2.0));
    let [least, greatest] =
        limits.chain(usual).fold(wide, |[least, greatest], (code, limit)| match code {
            _ if code < low => [least.max(limit), greatest],
            _ if code > high => [least, greatest.min(limit)],
            _ => [least, greatest],
        });
    hull([least.max(f32::MIN), greatest.min(f32::MAX)], seen)
}

/// Gives every model the same ranges: generous ones, which stop short of each column's `codes`, and
/// hold any `earlier` ones.
pub fn record(file: &mut ModelFile, log: &Log, codes: &[Vec<f32>], earlier: &[Range]) {
    let each = codes.iter().enumerate().map(|(column, codes)| {
        hull(range(file, log, column, codes), earlier.get(column).copied().unwrap_or(EMPTY))
    });
    let ranges: Vec<Range> = each.collect();
    file.models.iter_mut().for_each(|spec| spec.emission.set_ranges(&ranges));
}
