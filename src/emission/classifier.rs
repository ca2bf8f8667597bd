//! A classifier's outputs as emissions.
//!
//! A classifier gives P(class | x), and a hidden Markov model needs P(x | class). By Bayes' rule that
//! is P(class | x) / P(class), up to a factor that all states share.

use super::evidence::{Emission, Evidence, Missing, Unit};
use super::training::Gather;
use crate::error::{Error, Table};
use crate::kernel::lanes::GROUP;
use crate::kernel::target::{load, load_all};
use crate::model::check::{MAX_STATES, UNBOUNDED, check_range, check_rows};
use crate::model::settings::LEAST;
use crate::model::source::Source;
use crate::numeric::hint::{cold, lanewise};
use crate::numeric::math::{max, power_of_two, quick_ln};
use crate::numeric::rows::{block, fill, get, set};
use crate::numeric::score::Score;
use crate::numeric::short::Short;
use crate::numeric::words::{cast, cast_mut, recast};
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

    /// The probability times 32,768, for fixed point.
    fn share(self) -> u32;

    /// Whether that is from 0 to 1.
    #[inline(always)]
    fn is_valid(self) -> bool {
        true
    }

    /// Whether it stands for no answer at all.
    #[inline(always)]
    fn is_missing(self) -> bool {
        false
    }
}

impl Output for f32 {
    #[inline(always)]
    fn probability(self) -> f32 {
        self
    }

    /// Rounds the probability to the nearest `i16` output.
    fn share(self) -> u32 {
        ((self * 32_768.0 + 0.5) as i16).share()
    }

    #[inline(always)]
    fn is_valid(self) -> bool {
        (0.0..=GREATEST_OUTPUT).contains(&self)
    }

    #[inline(always)]
    fn is_missing(self) -> bool {
        self.is_nan()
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
    fn share(self) -> u32 {
        u32::from(self) << 7
    }
}

/// Out of 256, counting from −128.
impl Output for i8 {
    #[inline(always)]
    fn probability(self) -> f32 {
        f32::from_bits(32_768.5_f32.to_bits().wrapping_add_signed(self.into())) - 32_768.0
    }

    #[inline(always)]
    fn share(self) -> u32 {
        (self as u8 ^ 128).share()
    }
}

/// Out of 32,768.
impl Output for i16 {
    #[inline(always)]
    fn probability(self) -> f32 {
        f32::from(self) * power_of_two(-15)
    }

    #[inline(always)]
    fn share(self) -> u32 {
        self as u32
    }

    #[inline(always)]
    fn is_valid(self) -> bool {
        self >= 0
    }
}

/// An output out of 65,536, counting from −32,768. TensorFlow Lite's softmax from `int8` to `int16` gives these.
#[derive(Clone, Copy, Debug)]
#[repr(transparent)]
pub struct Int16Full(pub i16);

impl Int16Full {
    #[inline(always)]
    fn above_zero(self) -> u16 {
        self.0 as u16 ^ 0x8000
    }
}

impl Output for Int16Full {
    #[inline(always)]
    fn probability(self) -> f32 {
        f32::from(self.above_zero()) * power_of_two(-16)
    }

    /// It rounds as its probability does, so that a device agrees with the command.
    #[inline(always)]
    fn share(self) -> u32 {
        u32::from(self.above_zero()).div_ceil(2).min(i16::MAX as u32)
    }
}

/// A borrowed classifier whose outputs are of type `T`.
///
/// It is stored as the number of outputs, the floor, and 1 / prior for each class. In fixed point those are
/// short floats. Two states may have only the second's output.
#[derive(Clone, Copy, Debug)]
pub struct ClassifierView<'a, T = f32, S = f32> {
    outputs: usize,
    floor: S,
    weights: &'a [S],
    is_known_moderate: bool,
    output: PhantomData<T>,
}

/// See [`Classifier::with_floor`](crate::Classifier::with_floor).
pub(crate) const fn check(priors: &[f32], floor: f32) -> Result<(), Error> {
    if !matches!(priors.len(), 1..=MAX_STATES) {
        return Err(Error::Size);
    } else if let Err(error) = check_range(priors, 1, [LEAST, GREATEST_OUTPUT]) {
        return Err(error);
    } else if let Err(error) = check_rows(Table::Emission, priors, priors.len()) {
        return Err(error);
    }
    if floor >= 0.0 && floor <= 1.0 { Ok(()) } else { Err(Error::Setting) }
}

/// Writes a classifier's record, which has two words more than it has classes.
///
/// # Errors
/// Those of [`Classifier::with_floor`](crate::Classifier::with_floor), or [`Error::Size`].
pub const fn write_classifier<S: Score>(
    priors: &[f32],
    floor: f32,
    outputs: usize,
    record: &mut [u32],
) -> Result<(), Error> {
    const fn word(number: f32, floats: bool) -> u32 {
        if floats { number.to_bits() } else { Short::of_float(number).word() as u32 }
    }
    if let Err(error) = check(priors, floor) {
        return Err(error);
    } else if record.len() != 2 + priors.len() || !suits(outputs, priors.len()) {
        return Err(Error::Size);
    }
    set(record, 0, outputs as u32);
    set(record, 1, word(floor + 0.0, S::FLOATS)); // Never −0.
    let mut class = 0;
    while class < priors.len() {
        set(record, 2 + class, word(1.0 / get(priors, class), S::FLOATS));
        class += 1;
    }
    Ok(())
}

const fn suits(outputs: usize, states: usize) -> bool {
    outputs == states || outputs == 1 && states == 2
}

impl<'a, T: Output, S: Score> ClassifierView<'a, T, S> {
    /// Takes the next record.
    #[inline(always)]
    pub(crate) fn read(source: &mut impl Source<'a>, states: usize) -> Option<Self> {
        let stored = source.word()? as usize;
        let outputs = if states == 2 { stored } else { states };
        let floor = recast(source.word()?);
        let weights = source.take(states)?;
        let this = Self { outputs, floor, weights, is_known_moderate: false, output: PhantomData };
        suits(outputs, states).then_some(this)
    }

    /// The number of outputs.
    pub fn outputs(&self) -> usize {
        self.outputs
    }

    /// Whether [`write_classifier`] could have written it.
    pub(crate) fn is_sound(&self) -> bool {
        let is_sound = |range, entries: &[S]| match S::FLOATS {
            true => check_range(cast(entries), 1, range).is_ok(),
            false => cast::<_, i32>(entries).iter().all(|&word| Short::is_sound(word)),
        };
        is_sound([0.0, 1.0], &[self.floor]) && is_sound([0.9, 1.1 / LEAST], self.weights)
    }

    /// Writes P(class | x) / P(class), or else the floor.
    #[inline(always)]
    fn ratios(&self, outputs: Option<&[T]>, ratios: &mut [S]) -> Option<Missing> {
        let Some(outputs) = outputs else {
            cold();
            fill(ratios, if S::FLOATS { recast(1_f32) } else { recast(Short::ONE.word()) });
            return Some(Missing::new(self.outputs, 0));
        };
        let weights = self.weights.get(..ratios.len())?;
        match S::FLOATS {
            true => float_ratios(outputs, cast(weights), recast(self.floor), cast_mut(ratios)),
            false => short_ratios(outputs, cast(weights), recast(self.floor), cast_mut(ratios)),
        }?;
        Some(Missing::NONE)
    }
}

#[inline(always)]
fn float_ratios<T: Output>(
    outputs: &[T],
    weights: &[f32],
    floor: f32,
    ratios: &mut [f32],
) -> Option<()> {
    if let ([output], [no, yes], [no_weight, yes_weight]) = (outputs, &mut *ratios, weights) {
        *no = max((1.0 - output.probability()) * no_weight, floor);
        *yes = max(output.probability() * yes_weight, floor);
        return Some(());
    }
    let (groups, rest) = ratios.as_chunks_mut::<GROUP>();
    for (index, group) in groups.iter_mut().enumerate() {
        let outputs = block::<_, GROUP>(outputs, GROUP * index)?;
        let outputs = [load(&outputs[0]), load(&outputs[1]), load(&outputs[2]), load(&outputs[3])];
        let weights = load_all(block::<_, GROUP>(weights, GROUP * index)?);
        let probabilities = lanewise!(GROUP, |k| outputs[k].probability());
        let ratios = lanewise!(GROUP, |k| probabilities[k] * weights[k]);
        *group = lanewise!(GROUP, |k| max(floor, ratios[k]));
    }
    for (class, ratio) in (GROUP * groups.len()..).zip(rest) {
        *ratio = max(outputs.get(class)?.probability() * weights.get(class)?, floor);
    }
    Some(())
}

#[inline(always)]
fn short_ratios<T: Output>(
    outputs: &[T],
    weights: &[i32],
    floor: i32,
    ratios: &mut [i32],
) -> Option<()> {
    let ratio = |share: u32, weight: i32| {
        let short = Short { digits: share << 1, doublings: -1 };
        let short = if size_of::<T>() == 1 { short.widened::<8>() } else { short.widened::<16>() };
        if share == 0 { floor } else { short.times(Short::of_word(weight)).word().max(floor) }
    };
    if let ([output], [no, yes], &[no_weight, yes_weight]) = (outputs, &mut *ratios, weights) {
        *no = if output.share() == 0 {
            no_weight
        } else {
            ratio((1 << 15) - output.share(), no_weight)
        };
        *yes = ratio(output.share(), yes_weight);
        return Some(());
    }
    let each = outputs.get(..ratios.len())?.iter().zip(weights);
    ratios
        .iter_mut()
        .zip(each)
        .for_each(|(slot, (output, &weight))| *slot = ratio(output.share(), weight));
    Some(())
}

/// ln (P(class | x) / P(class)) for each class, from each class's 1 / prior, and probabilities that are
/// [`checked`] or [`dequantised`].
#[inline(always)]
pub(crate) fn scores(
    floor: f32,
    weights: impl Iterator<Item = f32>,
    probabilities: impl Iterator<Item = f32>,
    scores: &mut [f32],
) {
    for (score, (probability, weight)) in scores.iter_mut().zip(probabilities.zip(weights)) {
        // No ratio is below −0, so they compare as integers, which is faster.
        *score = quick_ln(recast(max::<i32>(recast(probability * weight), recast(floor))));
    }
}

/// Refuses probabilities that are NaN, or not from 0 to 1.
#[inline(always)]
pub(crate) fn checked(probabilities: &[f32]) -> Result<impl Iterator<Item = f32>, Error> {
    let each = probabilities.iter().copied();
    if each.clone().all(Output::is_valid) { Ok(each) } else { Err(Error::Reading) }
}

/// The probabilities (output − `zero_point`)·`scale`, if they are valid.
#[inline(always)]
pub(crate) fn dequantised(
    outputs: &[i8],
    scale: f32,
    zero_point: i32,
) -> Result<impl Iterator<Item = f32>, Error> {
    let probability = move |&output: &i8| (i32::from(output) - zero_point) as f32 * scale;
    // With a softmax's own scale and zero point, every output is valid.
    if zero_point != i8::MIN.into() || scale.to_bits() != power_of_two(-8).to_bits() {
        if !(1..f32::INFINITY.to_bits()).contains(&scale.to_bits())
            || i8::try_from(zero_point).is_err()
        {
            return Err(Error::Setting);
        } else if !outputs.iter().map(probability).all(Output::is_valid) {
            return Err(Error::Reading);
        }
    }
    Ok(outputs.iter().map(probability))
}

impl<T: Output, S: Score> Emission<S> for ClassifierView<'_, T, S> {
    /// `None` is a gap, and so is a NaN among them.
    type Input<'x> = Option<&'x [T]>;
    type Admitted<'x> = Option<&'x [T]>;
    const HAS_FACTORS: bool = true;

    #[inline(always)]
    fn states(&self) -> usize {
        self.weights.len()
    }

    #[inline(always)]
    fn admit<'x>(&self, outputs: Self::Input<'x>) -> Result<Self::Admitted<'x>, Error> {
        match outputs {
            Some(outputs) if outputs.len() != self.outputs => Err(Error::Size),
            Some(outputs) if outputs.iter().all(|output| output.is_valid()) => Ok(Some(outputs)),
            Some(outputs) if !outputs.iter().any(|output| output.is_missing()) => {
                Err(Error::Reading)
            }
            _ => Ok(None),
        }
    }

    #[inline(always)]
    fn scores<'a, 'x: 'a, const N: usize>(
        &'a self,
        outputs: Self::Admitted<'x>,
        row: &'a mut [S],
    ) -> Option<Evidence<'a, S>> {
        let missing = self.ratios(outputs, row)?;
        row.iter_mut().for_each(|ratio| {
            *ratio = if S::FLOATS { recast(quick_ln(recast(*ratio))) } else { S::ln(*ratio) }
        });
        Some(Evidence::scores(row, missing))
    }

    #[inline(always)]
    fn evidence<'a, 'x: 'a, const N: usize>(
        &'a self,
        outputs: Self::Admitted<'x>,
        row: &'a mut [S],
    ) -> Option<Evidence<'a, S>> {
        let missing = self.ratios(outputs, row)?;
        let unit =
            Unit::Factors { max_halvings: UNBOUNDED.into(), is_moderate: self.is_moderate() };
        Some(Evidence { row, unit, missing })
    }

    #[inline(always)]
    fn is_moderate(&self) -> bool {
        self.is_known_moderate
            || !S::FLOATS
            || self.floor.bits() >= power_of_two(-60).to_bits()
                && self.weights.iter().all(|weight| weight.bits() <= power_of_two(24).to_bits())
    }

    #[inline(always)]
    fn assume_moderate(self) -> Self {
        Self { is_known_moderate: true, ..self }
    }
}

/// A classifier's outputs teach only the chain.
impl<T: Output> Gather for ClassifierView<'_, T> {}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_full_range_output_acts_as_its_probability() {
        for output in i16::MIN..=i16::MAX {
            let probability = (f32::from(output) + 32_768.0) / 65_536.0;
            assert_eq!(Int16Full(output).probability(), probability);
            assert_eq!(Int16Full(output).share(), probability.share(), "{output}");
        }
    }
}
