//! A log's numbers in either arithmetic.

use super::Row;
use crate::model_file::Emission;
use uhmm::fixed::{MAX_FIXED_FEATURES, MISSING_FEATURE, ONE};
use uhmm::raw;

/// `f32`, or `i32` in Q16.
pub trait Number: raw::Arithmetic {
    /// The nearest to an f32.
    fn of(number: f32) -> Self;
    fn value(self) -> f32;
    /// A log-probability with all its digits: the bits of an f32, or itself in Q16.
    fn exact(log_prob: Self::LogProb) -> i64;
    /// Shows `read` a row's values as firmware would give them.
    fn with_reading<T>(values: &[f32], units: &[f64], read: impl FnOnce(&[Self]) -> T) -> T;
}

impl Number for f32 {
    fn of(number: f32) -> Self {
        number
    }

    fn value(self) -> f32 {
        self
    }

    fn exact(log_prob: f32) -> i64 {
        log_prob.to_bits().into()
    }

    fn with_reading<T>(values: &[f32], _: &[f64], read: impl FnOnce(&[Self]) -> T) -> T {
        read(values)
    }
}

impl Number for i32 {
    fn of(number: f32) -> Self {
        (number * ONE as f32).round() as Self
    }

    fn value(self) -> f32 {
        self as f32 / ONE as f32
    }

    fn exact(log_prob: i64) -> i64 {
        log_prob
    }

    fn with_reading<T>(values: &[f32], units: &[f64], read: impl FnOnce(&[Self]) -> T) -> T {
        let reading = &mut [0; MAX_FIXED_FEATURES][..units.len()];
        for ((feature, &value), &unit) in reading.iter_mut().zip(values).zip(units) {
            *feature = whole(value, unit);
        }
        read(reading)
    }
}

/// What 1 stands for in each column of an integer reading.
pub fn units(emission: &Emission) -> Vec<f64> {
    // By way of its digits, so that a thousandth is not 0.001000000047.
    let widened = |own: &f32| own.to_string().parse().expect("a float's digits are a number");
    emission
        .by_column()
        .map(|(part, place)| part.resolutions().get(place).map_or(1.0, widened))
        .collect()
}

fn whole(value: f32, unit: f64) -> i32 {
    if value.is_nan() {
        return MISSING_FEATURE;
    }
    ((f64::from(value) / unit).round() as i32).max(-i32::MAX)
}

/// A row as firmware would give it.
pub fn integers(row: Row, units: &[f64]) -> Vec<i32> {
    let value = |place: usize| row.map_or(f32::NAN, |row| row[place]);
    units.iter().enumerate().map(|(place, &unit)| whole(value(place), unit)).collect()
}
