//! Where time jumps, so that one recording ends and another starts.

use crate::survey::quantile;
use uhmm_trainer::DataSet;

/// A step that is this many times the usual one is a pause.
const PAUSE: f64 = 20.0;
/// Fewer pauses than this are no rhythm, and nor are those with more rows between them than this.
const FEWEST_BURSTS: usize = 8;
const LONGEST_BURST: f64 = 200.0;
const SHORTEST_RECORDING: f64 = 20.0;

/// The rows of one file: the last ones of a data set.
pub struct Timed<'a> {
    pub data: &'a DataSet,
    /// The time to each row from the one before, or NaN.
    pub steps: &'a [f64],
}

impl Timed<'_> {
    /// Whether the label or a reading breaks off at over a third of some rows, as at most a tenth do by chance.
    fn breaks_at(&self, rows: &[usize]) -> bool {
        let (data, first) = (self.data, self.data.rows() - self.steps.len());
        let breaks = |change: &dyn Fn(usize) -> f64| {
            let all = (first + 1..data.rows()).map(change).filter(|size| !size.is_nan());
            let large = quantile(all, 0.9).unwrap_or(f64::MAX);
            3 * rows.iter().filter(|&&row| change(first + row) > large).count() > rows.len()
        };
        let value = |row: usize, column: usize| f64::from(data.slice(&(row..row + 1))[column]);
        breaks(&|row| f64::from(data.label(row - 1) != data.label(row)))
            || (0..data.columns.len())
                .any(|at| breaks(&|row| (value(row, at) - value(row - 1, at)).abs()))
    }

    /// Whether pauses only show how rows are delivered. A left-to-right model cannot do without its recordings.
    fn are_bursts(&self, pauses: &[usize], left_right: bool) -> bool {
        let lengths = pauses.windows(2).map(|pair| (pair[1] - pair[0]) as f64);
        let length = quantile(lengths, 0.5).unwrap_or(f64::MAX);
        let (is_short, goes_on) = (length < SHORTEST_RECORDING, || !self.breaks_at(pauses));
        pauses.len() >= FEWEST_BURSTS
            && length <= LONGEST_BURST
            && if left_right {
                length < 2.0 || (is_short && goes_on())
            } else {
                is_short || goes_on()
            }
    }

    /// The rows at which time jumps, either way. If readings hold, only time that goes back does.
    pub fn jumps(&self, holds: bool, left_right: bool) -> Vec<usize> {
        let steps = self.steps;
        let rows = |test: &dyn Fn(f64) -> bool| {
            Vec::from_iter((1..steps.len()).filter(|&row| test(steps[row])))
        };
        let sizes = steps.iter().map(|step| step.abs()).filter(|&size| size > 0.0);
        let Some(most) = quantile(sizes, 0.75).map(|usual| PAUSE * usual) else {
            return Vec::new();
        };
        let (mut pauses, mut falls) =
            (rows(&|step| step > most && !holds), rows(&|step| step < -most));
        if self.are_bursts(&pauses, left_right) {
            let usual = quantile(pauses.iter().map(|&row| steps[row]), 0.75).unwrap_or(most);
            pauses.retain(|&row| steps[row] > PAUSE * usual);
        }
        // A counter wraps if it goes back more than once, always as far.
        if falls.len() > 1 && falls.iter().all(|&row| (steps[row] - steps[falls[0]]).abs() < most) {
            falls.clear();
        }
        pauses.extend(falls);
        pauses.sort();
        pauses
    }
}
