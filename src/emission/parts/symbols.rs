//! One column of symbols, as a part.

use super::{Kind, Memory, PartView, Scorer, Sizes, add_logs, had_data, rescale};
use crate::emission::ranges::{Range, is_within};
use crate::model::check::{MAX_SYMBOLS, check_rows};
use crate::model::estimate::{LogPrior, estimate};
use crate::model::settings::{Note, Training};
use crate::numeric::math::ln;
use crate::numeric::random::Random;
use crate::numeric::rows::{row, rows, rows_mut, set};
use crate::numeric::sum::Sum;
use crate::{Error, Table};

/// A column of symbols, such as a switch or a mode. The parameters are a row of probabilities for each state.
#[derive(Clone, Copy, Debug)]
pub struct Categorical;

/// The symbol in a reading, unless it is missing.
#[inline(always)]
fn symbol(part: &PartView, reading: &[f32]) -> Option<usize> {
    let (&value, range) = reading.first().zip(part.ranges().first())?;
    is_within(value, range).then_some(usize::from(value as u8))
}

impl Categorical {
    /// The table has a row of logarithms for each symbol.
    #[doc(hidden)]
    #[inline]
    pub fn score(part: &PartView, reading: &[f32], _: bool, scores: &mut [f32]) -> Option<()> {
        if let Some(symbol) = symbol(part, reading) {
            let logs = row(part.derived(), symbol, scores.len())?;
            scores.iter_mut().zip(logs).for_each(|(score, log)| *score += log);
        }
        Some(())
    }
}

impl Kind for Categorical {
    fn scorer(&self) -> Scorer {
        Self::score
    }

    fn lens(&self, sizes: Sizes) -> Option<[usize; 3]> {
        let (states, 1, symbols @ ..=MAX_SYMBOLS) = sizes.all() else { return None };
        Some([states * symbols; 3])
    }

    fn range(&self, sizes: Sizes) -> Range {
        [0.0, f32::from(sizes.size) - 1.0]
    }

    fn check(&self, sizes: Sizes, parameters: &[f32]) -> Result<(), Error> {
        check_rows(Table::Emission, parameters, sizes.size.into())
    }

    fn complete(&self, Memory { sizes, parameters, derived, .. }: &mut Memory) {
        let (states, _, symbols) = sizes.all();
        rescale(parameters, symbols);
        for (state, row) in rows(parameters, symbols).enumerate() {
            row.iter()
                .enumerate()
                .for_each(|(symbol, &p)| set(derived, symbol * states + state, ln(p)));
        }
    }

    fn gather(
        &self,
        part: &PartView,
        sums: &mut [Sum],
        reading: &[f32],
        (state, weight): (usize, f32),
    ) -> Option<()> {
        sums.get_mut(state * usize::from(part.sizes.size) + symbol(part, reading)?)
            .map(|sum| sum.add(weight))
    }

    fn estimate(&self, memory: &mut Memory, training: &Training, notes: &mut [Note]) -> Option<()> {
        let symbols = memory.sizes.size.into();
        for (state, (counts, row)) in
            rows(memory.sums, symbols).zip(rows_mut(memory.parameters, symbols)).enumerate()
        {
            if estimate(counts, row, 1, training.pseudocounts.emission, false) {
                had_data(notes, state);
            }
        }
        Some(())
    }

    fn add_prior(&self, _: Sizes, parameters: &[f32], pseudocount: f32, prior: &mut LogPrior) {
        add_logs(parameters, pseudocount, prior);
    }

    fn sample(
        &self,
        (part, parameters): (&PartView, &[f32]),
        state: usize,
        random: &mut Random,
        reading: &mut [f32],
    ) -> Option<()> {
        *reading.first_mut()? =
            random.choose(row(parameters, state, part.sizes.size.into())?.iter().copied()).into();
        Some(())
    }
}
