//! Numbers in either arithmetic, and rows as each kind of emission takes them.

use super::interface::Inferred;
use crate::image::q16;
use crate::sized::sized;
use uhmm::fixed::{MISSING_FEATURE, ONE};
use uhmm::raw::{
    self, ClassifierView, Emission, FixedCodebook, FixedColumns, Inputs, Model, Parts, Quantised,
    Readings, Symbols, TemperedMixtures, TemperedParts, Work, sizes,
};
use uhmm::{Error, MISSING};

/// `f32`, or `i32` in Q16.
pub trait Number: raw::Arithmetic + Sync {
    /// The nearest to an f32.
    fn of(number: f32) -> Self;
    fn value(self) -> f32;
    /// A log-probability with all its digits: the bits of an f32, or itself in Q16.
    fn exact(log_prob: Self::LogProb) -> i64;
    /// Each state's probability at each step.
    fn posteriors<'x, E: Reads<Self>>(
        model: &Model<E, Self>,
        inputs: impl Inputs<E::Input<'x>>,
    ) -> Result<Inferred<f32>, Error>;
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

    fn posteriors<'x, E: Reads<f32>>(
        model: &Model<E>,
        inputs: impl Inputs<E::Input<'x>>,
    ) -> Result<Inferred<f32>, Error> {
        let (states, steps) = (model.states(), inputs.len());
        let mut work = vec![0_u32; sizes::posteriors_words(states, steps)];
        let mut posteriors = vec![0.0; steps * states];
        let nats = sized!(E::IS_COMMON, states, N => {
            raw::posteriors(model, inputs, Work::<N>::new(&mut work), &mut posteriors)
        })?;
        Ok(Inferred { found: posteriors, nats })
    }
}

impl Number for i32 {
    fn of(number: f32) -> Self {
        q16(number)
    }

    fn value(self) -> f32 {
        self as f32 / ONE as f32
    }

    fn exact(log_prob: i64) -> i64 {
        log_prob
    }

    /// Fixed point has none.
    fn posteriors<'x, E: Reads<i32>>(
        _: &Model<E, i32>,
        _: impl Inputs<E::Input<'x>>,
    ) -> Result<Inferred<f32>, Error> {
        Err(Error::Setting)
    }
}

/// Replaces `whole` with rows in whole units, as firmware would give them. With no units it stays empty.
pub fn to_whole(values: &[f32], units: &[f64], whole: &mut Vec<i32>) {
    whole.clear();
    whole.extend(values.iter().zip(units.iter().cycle()).map(
        |(&value, unit)| match value.is_nan() {
            true => MISSING_FEATURE,
            false => ((f64::from(value) / unit).round() as i32).max(-i32::MAX),
        },
    ));
}

/// One of the core's emissions, and what firmware would pass it for a row.
pub trait Reads<S: Number>: Emission<S> + Sync {
    /// Whether whole sequences of it are common enough to have code for each small number of states.
    const IS_COMMON: bool = false;

    /// In fixed point, `whole` is the row [in whole units](to_whole).
    fn input<'x>(row: &'x [f32], whole: &'x [i32]) -> Self::Input<'x>;
}

impl<S: Number> Reads<S> for Symbols<'_, S> {
    const IS_COMMON: bool = S::FLOATS;

    fn input(row: &[f32], _: &[i32]) -> u8 {
        if row[0].is_nan() { MISSING } else { row[0] as u8 }
    }
}

impl<P: Parts + Sync> Reads<f32> for Readings<P> {
    const IS_COMMON: bool = true;

    fn input<'x>(row: &'x [f32], _: &[i32]) -> Option<&'x [f32]> {
        Some(row)
    }
}

impl<S: Number> Reads<S> for ClassifierView<'_, f32, S> {
    fn input<'x>(row: &'x [f32], _: &[i32]) -> Option<&'x [f32]> {
        Some(row)
    }
}

impl Reads<f32> for Quantised<'_> {
    fn input<'x>(row: &'x [f32], _: &[i32]) -> &'x [f32] {
        row
    }
}

impl<'a> Reads<i32> for Quantised<'a, FixedCodebook<'a>> {
    fn input<'x>(_: &[f32], whole: &'x [i32]) -> &'x [i32] {
        whole
    }
}

impl Reads<i32> for FixedColumns<'_> {
    fn input<'x>(_: &[f32], whole: &'x [i32]) -> &'x [i32] {
        whole
    }
}

impl Reads<f32> for TemperedParts<'_> {
    fn input<'x>(row: &'x [f32], _: &[i32]) -> Option<&'x [f32]> {
        Some(row)
    }
}

impl Reads<i32> for TemperedMixtures<'_> {
    fn input<'x>(_: &[f32], whole: &'x [i32]) -> &'x [i32] {
        whole
    }
}
