//! Telling a log that reports only changes, in which each reading holds until the next.

use crate::survey::{Survey, quantile};
use crate::table::Table;

/// The most steps that one row holds for. A state that lasts so long stays with a probability of 0.999.
const LONGEST_HOLD: usize = 1000;

/// The time between rows while readings keep changing: the lower quartile.
pub fn busy_step(steps: &[f64]) -> Option<f64> {
    quantile(steps.iter().copied().filter(|&step| step > 0.0), 0.25)
}

/// Whether a silence follows each row but the last, given the step to each.
pub fn silences(steps: &[f64]) -> Vec<bool> {
    let longest = busy_step(steps).map_or(f64::MAX, |step| 4.0 * step);
    // A long step that is like those on both sides of it is only a slower rate.
    let is_like = |at: usize, other: usize| {
        steps.get(other).is_some_and(|other| (0.6..1.6).contains(&(other / steps[at])))
    };
    let is_silence =
        |at: usize| steps[at] > longest && !(is_like(at, at - 1) && is_like(at, at + 1));
    (1..steps.len()).map(is_silence).collect()
}

/// Whether silences follow certain readings of a column. A gap between recordings follows any.
fn readings_explain(silences: &[bool], readings: &[f64]) -> bool {
    let rows = readings.iter().copied().zip(silences.iter().copied());
    let mut rows = Vec::from_iter(rows.filter(|(reading, _)| !reading.is_nan()));
    rows.sort_by(|a, b| a.0.total_cmp(&b.0));
    // Count the silences after a reading whose neighbour in size has one too, against what chance gives.
    let is_silent = |at: usize| rows.get(at).is_some_and(|(_, is_silent)| *is_silent);
    let silent = (0..rows.len()).filter(|&at| is_silent(at));
    let alike = silent.clone().filter(|&at| is_silent(at.wrapping_sub(1)) || is_silent(at + 1));
    let (silent, alike) = (silent.count() as f64, alike.count() as f64);
    let chance = 1.0 - (1.0 - silent / rows.len() as f64).powi(2);
    let (excess, deviation) =
        (alike - silent * chance, (2.0 * silent * chance * (1.0 - chance)).sqrt());
    alike >= 3.0 && excess >= (silent * (1.0 - chance) / 2.0).max(3.0 * deviation)
}

/// Whether the readings that silences follow come back far more closely than the others follow each other.
/// One that is as noisy as the others cannot have stood still. There may be two such levels, in turn.
fn readings_rest(silences: &[bool], readings: &[f64]) -> bool {
    let rows = || readings.windows(2).zip(silences);
    let held = Vec::from_iter(rows().filter(|(_, silent)| **silent).map(|(pair, _)| pair[0]));
    let drifts = held.windows(3).map(|own| (own[2] - own[1]).abs().min((own[2] - own[0]).abs()));
    let changes = rows().filter(|(_, silent)| !**silent).map(|(pair, _)| (pair[1] - pair[0]).abs());
    let drift = quantile(drifts.filter(|size| !size.is_nan()), 0.5);
    let change = quantile(changes.filter(|size| !size.is_nan()), 0.5);
    drift.zip(change).is_some_and(|(drift, change)| 4.0 * drift <= change)
}

/// Whether a log reports only changes. `steps` lead to each of the survey's rows, from a clock of this `name`.
pub fn has_only_changes(table: &Table, survey: &Survey, name: &str, steps: &[f64]) -> bool {
    let Survey { rows, observed, .. } = survey;
    let same = |back: usize| {
        let is_same =
            |row: &usize| observed.iter().all(|&at| rows[row - back][at] == rows[*row][at]);
        (back..rows.len()).filter(is_same).count()
    };
    let (repeats, returns, silences) = (same(1), same(2), silences(steps));
    let moves = steps.iter().filter(|&&step| step > 0.0).count();
    let is_explained = |&at: &usize| {
        let readings = survey.numbers(table, at);
        readings_explain(&silences, &readings) && readings_rest(&silences, &readings)
    };
    silences.contains(&true)
        && 2 * moves >= rows.len()
        && 10 * repeats <= rows.len()
        && (name.to_lowercase().contains("changed")
            // A sensor that is sampled repeats its last reading at least as often as the one before that.
            || returns >= 10 * (repeats + 1)
            // In a silence, every column stood still.
            || observed.iter().all(is_explained))
}

/// How many steps each row lasts, given the time to each. Long holds are shortened until they add at most `room`.
pub fn holds(steps: &[f64], step: f64, room: usize) -> Vec<usize> {
    let lasts = |time: &f64| ((time / step).round() as usize).clamp(1, LONGEST_HOLD);
    let mut holds = Vec::from_iter(steps[1..].iter().map(lasts).chain([1]));
    let mut longest = LONGEST_HOLD;
    while holds.iter().map(|hold| hold - 1).sum::<usize>() > room {
        longest = longest * 3 / 4;
        holds.iter_mut().for_each(|hold| *hold = longest.min(*hold));
    }
    holds
}
