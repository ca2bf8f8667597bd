//! A quantised classifier's outputs, as [`ClassifierView`] weighs them but in short floats.

use crate::Error;
use crate::emission::classifier::{ClassifierView, Output};
use crate::emission::{Emission, Evidence, LogRow};
use crate::model::check::UNBOUNDED;
use crate::numeric::cold;
use crate::numeric::rows::fill;
use crate::numeric::short::Short;
use crate::numeric::words::cast;
use core::marker::PhantomData;

/// One of TensorFlow Lite's quantised softmax outputs.
pub trait QuantisedOutput: Copy + 'static {
    /// Whether it has only 8 bits.
    const IS_BYTE: bool = true;

    /// Its probability, out of 32,768. It is not valid if that is negative.
    fn share(self) -> i32;
}

impl QuantisedOutput for u8 {
    #[inline(always)]
    fn share(self) -> i32 {
        i32::from(self) << 7
    }
}

impl QuantisedOutput for i8 {
    #[inline(always)]
    fn share(self) -> i32 {
        (i32::from(self) + 128) << 7
    }
}

impl QuantisedOutput for i16 {
    const IS_BYTE: bool = false;

    #[inline(always)]
    fn share(self) -> i32 {
        self.into()
    }
}

/// For a host, to give the answers of the nearest `i16`.
impl QuantisedOutput for f32 {
    const IS_BYTE: bool = false;

    fn share(self) -> i32 {
        if Output::is_valid(self) {
            ((self * 32_768.0 + 0.5) as i32).min(i16::MAX.into())
        } else {
            -1
        }
    }
}

/// A classifier in fixed point, whose outputs are of type `T`. `N` is the number of states, or 0. With
/// `FACTORS` its evidence is short floats, which only [`FixedMixing`](crate::exported::FixedMixing) reads.
///
/// The table is that of a [`ClassifierView`], in short floats.
#[derive(Clone, Copy, Debug)]
pub struct FixedClassifier<'a, const N: usize = 0, T = i16, const FACTORS: bool = false> {
    table: &'a [i32],
    outputs: PhantomData<T>,
}

impl FixedClassifier<'_> {
    /// Writes the table for a classifier.
    pub fn write(classifier: &ClassifierView, table: &mut impl Extend<i32>) {
        table.extend(classifier.table().iter().map(|&entry| Short::of_float(entry).word()));
    }
}

impl<'a, const N: usize, T: QuantisedOutput, const FACTORS: bool>
    FixedClassifier<'a, N, T, FACTORS>
{
    /// Takes a table that [`write`](FixedClassifier::write) made.
    #[inline(always)]
    pub const fn from_table(table: &'a [i32]) -> Self {
        Self { table, outputs: PhantomData }
    }

    #[inline(always)]
    fn ratios<'w>(&self, outputs: Option<&[T]>, work: &'w mut [i32]) -> Option<&'w mut [i32]> {
        let (ratios, (&floor, weights)) =
            (work.get_mut(..self.states())?, self.table.split_first()?);
        let Some(outputs) = outputs else {
            cold();
            fill(ratios, Short::ONE.word());
            return Some(ratios);
        };
        let ratio = |share: i32, weight: i32| {
            let short = Short { digits: (share as u32) << 1, doublings: -1 };
            let short = if T::IS_BYTE { short.widened::<8>() } else { short.widened::<16>() };
            if share == 0 { floor } else { short.times(Short::of_word(weight)).word().max(floor) }
        };
        if let ([output], [no, yes], &[no_weight, yes_weight]) = (outputs, &mut *ratios, weights) {
            *no = if output.share() == 0 {
                no_weight
            } else {
                ratio((1 << 15) - output.share(), no_weight)
            };
            *yes = ratio(output.share(), yes_weight);
            return Some(ratios);
        }
        let each = outputs.get(..ratios.len())?.iter().zip(weights.get(..ratios.len())?);
        ratios
            .iter_mut()
            .zip(each)
            .for_each(|(slot, (output, &weight))| *slot = ratio(output.share(), weight));
        Some(ratios)
    }
}

impl<const N: usize, T: QuantisedOutput, const FACTORS: bool> Emission<i32>
    for FixedClassifier<'_, N, T, FACTORS>
{
    /// `None` is a gap. Two states may have only the second's.
    type Input<'x> = Option<&'x [T]>;
    type Admitted<'x> = Result<&'x [T], u16>;
    const ROWS: usize = 1;

    #[inline(always)]
    fn states(&self) -> usize {
        if N == 0 { self.table.len().saturating_sub(1) } else { N }
    }

    #[inline(always)]
    fn admit<'x>(&self, outputs: Self::Input<'x>) -> Result<Self::Admitted<'x>, Error> {
        match outputs {
            None => Ok(Err(self.states() as u16)),
            Some(own) if own.len() != self.states() && (own.len(), self.states()) != (1, 2) => {
                Err(Error::Size)
            }
            Some(own) if own.iter().any(|output| output.share() < 0) => Err(Error::Reading),
            Some(own) => Ok(Ok(own)),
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
        work: &'a mut [i32],
    ) -> Option<LogRow<'a, i32>> {
        let row = self.ratios(outputs.ok(), work)?;
        row.iter_mut().for_each(|ratio| *ratio = Short::of_word(*ratio).ln());
        Some(LogRow { row, bounded: true })
    }

    #[inline(always)]
    fn evidence<'a, 'x: 'a>(
        &'a self,
        outputs: Self::Admitted<'x>,
        work: &'a mut [i32],
    ) -> Option<Evidence<'a, i32>> {
        if !FACTORS {
            return self.logs(outputs, work).map(Evidence::Logs);
        }
        Some(Evidence::Factors {
            row: cast(self.ratios(outputs.ok(), work)?),
            decay: UNBOUNDED,
            moderate: true,
        })
    }
}
