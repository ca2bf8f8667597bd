//! A classifier's outputs as emissions.
//!
//! A classifier gives P(class | x), and a hidden Markov model needs P(x | class). By Bayes' rule that
//! is P(class | x) / P(class), up to a factor that all states share.

use super::{Emission, Evidence, Gather, LogRow, check_range};
use crate::kernel::lanes::part;
use crate::model::check::{MAX_STATES, UNBOUNDED, check_rows};
use crate::model::settings::LEAST;
use crate::numeric::math::{power_of_two, quick_ln};
use crate::numeric::rows::{fill, get, set};
use crate::numeric::{cold, lanewise};
use crate::{Error, Table};
use core::marker::PhantomData;

/// The least share of its prior that a [`Classifier`](crate::Classifier) gives a class, unless told
/// otherwise.
pub const DEFAULT_FLOOR: f32 = 1e-3;

/// Outputs may exceed 1 by this much, for rounding. More suggests logits.
const GREATEST_OUTPUT: f32 = 1.01;

/// One output of a classifier: a probability, or TensorFlow Lite's quantised softmax.
pub trait Output: Copy + 'static {
    /// The probability that it stands for.
    fn probability(self) -> f32;

    /// Whether that is from 0 to 1.
    #[inline(always)]
    fn is_valid(self) -> bool {
        (0.0..=GREATEST_OUTPUT).contains(&self.probability())
    }
}

impl Output for f32 {
    #[inline(always)]
    fn probability(self) -> f32 {
        self
    }
}

/// Out of 256.
impl Output for u8 {
    #[inline(always)]
    fn probability(self) -> f32 {
        // The last bit of 32,768 is worth 1/256, so this is exact, and needs no conversion.
        f32::from_bits(32_768_f32.to_bits() | u32::from(self)) - 32_768.0
    }

    #[inline(always)]
    fn is_valid(self) -> bool {
        true
    }
}

/// Out of 256, counting from −128.
impl Output for i8 {
    #[inline(always)]
    fn probability(self) -> f32 {
        f32::from_bits(32_768.5_f32.to_bits().wrapping_add_signed(self.into())) - 32_768.0
    }

    #[inline(always)]
    fn is_valid(self) -> bool {
        true
    }
}

/// Out of 32,768.
impl Output for i16 {
    #[inline(always)]
    fn probability(self) -> f32 {
        f32::from(self) * power_of_two(-15)
    }

    #[inline(always)]
    fn is_valid(self) -> bool {
        self >= 0
    }
}

/// A borrowed classifier whose outputs are of type `T`. `N` is the number of states, or 0.
///
/// The table has the floor, and then 1 / prior for each class.
#[derive(Clone, Copy, Debug)]
pub struct ClassifierView<'a, const N: usize = 0, T = f32> {
    table: &'a [f32],
    outputs: PhantomData<T>,
}

/// See [`Classifier::with_floor`](crate::Classifier::with_floor).
pub(crate) const fn check(priors: &[f32], floor: f32) -> Result<(), Error> {
    if !matches!(priors.len(), 1..=MAX_STATES) {
        return Err(Error::Size);
    }
    if let Err(error) = check_range(priors, 1, LEAST, GREATEST_OUTPUT) {
        return Err(error);
    }
    if let Err(error) = check_rows(Table::Emission, priors, priors.len()) {
        return Err(error);
    }
    if floor >= 0.0 && floor <= 1.0 { Ok(()) } else { Err(Error::Setting) }
}

impl<'a, const N: usize, T: Output> ClassifierView<'a, N, T> {
    /// Builds a classifier in `storage`, which has one float more than there are classes.
    pub const fn build(priors: &[f32], floor: f32, storage: &'a mut [f32]) -> Result<Self, Error> {
        if let Err(error) = check(priors, floor) {
            return Err(error);
        }
        let Some((table, _)) = storage.split_at_mut_checked(1 + priors.len()) else {
            return Err(Error::Buffer);
        };
        set(table, 0, floor + 0.0);
        let mut class = 0;
        while class < priors.len() {
            set(table, 1 + class, 1.0 / get(priors, class));
            class += 1;
        }
        Self::from_table(table)
    }

    /// Takes back a [`table`](Self::table), for exported source.
    #[doc(hidden)]
    #[inline(always)]
    pub const fn from_table(table: &'a [f32]) -> Result<Self, Error> {
        let fits = table.len() > 1 && (N == 0 || table.len() == 1 + N);
        if fits { Ok(Self::trusted(table)) } else { Err(Error::Size) }
    }

    #[inline(always)]
    pub(crate) const fn trusted(table: &'a [f32]) -> Self {
        Self { table, outputs: PhantomData }
    }

    /// The table, for tools that write it out as source.
    pub const fn table(&self) -> &'a [f32] {
        self.table
    }

    #[inline(always)]
    fn ratios<'w>(&self, outputs: Option<&[T]>, work: &'w mut [f32]) -> Option<&'w mut [f32]> {
        let (ratios, (&floor, weights)) =
            (work.get_mut(..self.states())?, self.table.split_first()?);
        let Some(outputs) = outputs else {
            cold();
            fill(ratios, 1.0);
            return Some(ratios);
        };
        if let ([output], [no, yes], [no_weight, yes_weight]) = (outputs, &mut *ratios, weights) {
            let probability = output.probability();
            (*no, *yes) = (
                ratio(1.0 - probability, *no_weight, floor),
                ratio(probability, *yes_weight, floor),
            );
            return Some(ratios);
        }
        let (outputs, weights) = (outputs.get(..ratios.len())?, weights.get(..ratios.len())?);
        let (quads, rest) = ratios.as_chunks_mut::<4>();
        for (index, quad) in quads.iter_mut().enumerate() {
            let (outputs, weights) =
                (part::<_, 4>(outputs, 4 * index)?, part::<_, 4>(weights, 4 * index)?);
            let probabilities = lanewise!(4, |k| outputs[k].probability());
            *quad = lanewise!(4, |k| ratio(probabilities[k], weights[k], floor));
        }
        for (place, slot) in (4 * quads.len()..).zip(rest) {
            *slot = ratio(outputs.get(place)?.probability(), get(weights, place), floor);
        }
        Some(ratios)
    }
}

#[inline(always)]
fn ratio(probability: f32, weight: f32, floor: f32) -> f32 {
    if probability * weight > floor { probability * weight } else { floor }
}

/// ln (P(class | x) / P(class)) for each class, from each class's 1 / prior. NaN is refused.
#[inline(always)]
pub(crate) fn scores(
    (floor, weights): (f32, impl Iterator<Item = f32>),
    probabilities: impl Iterator<Item = f32> + Clone,
    scores: &mut [f32],
) -> Result<(), Error> {
    if !probabilities.clone().all(Output::is_valid) {
        return Err(Error::Reading);
    }
    for (score, (probability, weight)) in scores.iter_mut().zip(probabilities.zip(weights)) {
        *score = quick_ln(ratio(probability, weight, floor));
    }
    Ok(())
}

/// The probabilities that outputs with any scale and zero point stand for.
#[inline(always)]
pub(crate) fn dequantised(
    outputs: &[i8],
    scale: f32,
    zero_point: i32,
) -> Result<impl Iterator<Item = f32> + Clone, Error> {
    if !(1..f32::INFINITY.to_bits()).contains(&scale.to_bits()) || i8::try_from(zero_point).is_err()
    {
        return Err(Error::Setting);
    }
    Ok(outputs.iter().map(move |&output| (i32::from(output) - zero_point) as f32 * scale))
}

impl<const N: usize, T: Output> Emission for ClassifierView<'_, N, T> {
    /// `None` is a gap, and so is a NaN among them. Two states may have only the second's.
    type Input<'x> = Option<&'x [T]>;
    type Admitted<'x> = Result<&'x [T], u16>;
    const ROWS: usize = 1;

    #[inline(always)]
    fn states(&self) -> usize {
        if N == 0 { self.table.len().saturating_sub(1) } else { N }
    }

    #[inline(always)]
    fn admit<'x>(&self, outputs: Self::Input<'x>) -> Result<Self::Admitted<'x>, Error> {
        let Some(outputs) = outputs else { return Ok(Err(self.states() as u16)) };
        if outputs.len() != self.states() && (outputs.len(), self.states()) != (1, 2) {
            Err(Error::Size)
        } else if outputs.iter().all(|output| output.is_valid()) {
            Ok(Ok(outputs))
        } else if outputs.iter().any(|output| output.probability().is_nan()) {
            Ok(Err(outputs.len() as u16))
        } else {
            Err(Error::Reading)
        }
    }

    #[inline(always)]
    fn ignored(admitted: Self::Admitted<'_>) -> u16 {
        admitted.err().unwrap_or(0)
    }

    #[inline(always)]
    fn logs<'a, 'x: 'a>(
        &'a self,
        outputs: Self::Admitted<'x>,
        work: &'a mut [f32],
    ) -> Option<LogRow<'a>> {
        let row = self.ratios(outputs.ok(), work)?;
        row.iter_mut().for_each(|ratio| *ratio = quick_ln(*ratio));
        Some(LogRow { row, bounded: false })
    }

    #[inline(always)]
    fn evidence<'a, 'x: 'a>(
        &'a self,
        outputs: Self::Admitted<'x>,
        work: &'a mut [f32],
    ) -> Option<Evidence<'a>> {
        Some(Evidence::Factors {
            row: self.ratios(outputs.ok(), work)?,
            decay: UNBOUNDED,
            moderate: self.is_moderate(),
        })
    }

    #[inline(always)]
    fn is_moderate(&self) -> bool {
        self.table.split_first().is_some_and(|(&floor, weights)| {
            floor >= power_of_two(-60) && weights.iter().all(|&weight| weight <= power_of_two(24))
        })
    }
}

/// A classifier's outputs teach only the chain.
impl<const N: usize, T: Output> Gather for ClassifierView<'_, N, T> {}
