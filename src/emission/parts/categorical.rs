//! One column of symbols, as a part.

use super::kind::{
    Kind, Lengths, Memory, Reading, Record, Sampled, Scorer, Scoring, Sizes, had_data, rescale,
};
use crate::emission::evidence::Missing;
use crate::emission::gather::{Lanes, Steps, value_within};
use crate::emission::ranges::{Range, is_within};
use crate::emission::statistics::{Dimensions, Statistics};
use crate::error::{Error, Table};
use crate::kernel::lanes::zip_with;
use crate::model::check::{check_range, check_rows};
use crate::model::estimate::{Line, Prior, counted, estimate};
use crate::model::settings::{Note, Training};
use crate::numeric::hint::lanewise;
use crate::numeric::math::ln;
use crate::numeric::random::Random;
use crate::numeric::rows::{block_mut, row, rows, rows_mut, set};

/// A column of symbols, such as a switch or a mode. The parameters are a row of probabilities for each state.
#[derive(Clone, Copy, Debug)]
pub struct Categorical;

/// The table has a row of logarithms for each symbol.
impl Scoring for Categorical {
    #[inline]
    fn score<const K: usize>(reading: &Reading, scores: &mut [f32]) -> Option<Missing> {
        let scores = if K == 0 { scores } else { scores.get_mut(..K)? };
        let (&symbol, range) =
            reading.features.values.first().zip(reading.features.ranges.first())?;
        if !is_within(symbol, range) {
            return Some(Missing::of(symbol));
        }
        // Its range holds only symbols.
        let logs = row(reading.table, usize::from(symbol as u32 as u8), scores.len())?;
        zip_with(scores, logs, |score, log| score + log);
        Some(Missing::NONE)
    }
}

/// The symbols that one pass over a block counts.
const AT_ONCE: usize = 4;

struct Counting<'a, 's> {
    range: Range,
    statistics: &'a mut Statistics<'s>,
}

impl Lanes for Counting<'_, '_> {
    fn gather<const W: usize>(
        &mut self,
        readings: &[&[f32]],
        first: usize,
        weights: &[[f32; W]],
    ) -> Option<()> {
        let (range, states, mut least) = (self.range, self.statistics.dimensions.states, 0);
        while least < usize::MAX {
            let (mut sums, mut next) = ([[0.0; W]; AT_ONCE], usize::MAX);
            for (reading, weights) in readings.iter().zip(weights) {
                let Some(symbol) = value_within(reading, 0, &range) else { continue };
                let symbol = usize::from(symbol as u8);
                match sums.get_mut(symbol.wrapping_sub(least)) {
                    Some(sums) => *sums = lanewise!(W, |k| sums[k] + weights[k]),
                    None if symbol > least => next = next.min(symbol),
                    None => {}
                }
            }
            let counts = rows_mut(self.statistics.counts.get_mut(least * states..)?, states);
            for (sums, counts) in sums.iter().zip(counts).filter(|(sums, _)| **sums != [0.0; W]) {
                let counts = block_mut::<_, W>(counts, first)?;
                counts.iter_mut().zip(sums).for_each(|(count, &sum)| count.add(sum));
            }
            least = next;
        }
        Some(())
    }
}

impl Kind for Categorical {
    fn number(&self) -> u8 {
        0
    }

    fn scorer(&self, sizes: Sizes) -> Scorer {
        Self::scorer_for(self.width(sizes))
    }

    fn lengths(&self, sizes: Sizes) -> Option<Lengths> {
        let len = sizes.states() * sizes.size();
        let statistics = Dimensions::new(sizes.states(), sizes.size(), 0);
        let lengths = Lengths { parameters: len, with_prior: len, table: len, statistics };
        (sizes.features == 1).then_some(lengths)
    }

    fn range(&self, sizes: Sizes) -> Range {
        [0.0, f32::from(sizes.size) - 1.0]
    }

    fn check(&self, sizes: Sizes, parameters: &[f32]) -> Result<(), Error> {
        check_rows(Table::Emission, parameters, sizes.size())
    }

    fn is_sound(&self, record: &Record) -> bool {
        check_range(record.table, 1, [f32::NEG_INFINITY, 1.0]).is_ok()
    }

    fn complete(&self, Memory { sizes, parameters, table, .. }: &mut Memory) {
        rescale(parameters, sizes.size());
        for (state, row) in rows(parameters, sizes.size()).enumerate() {
            for (symbol, &probability) in row.iter().enumerate() {
                set(table, symbol * sizes.states() + state, ln(probability));
            }
        }
    }

    fn gather(&self, record: &Record, steps: Steps, statistics: &mut Statistics) -> Option<()> {
        steps.in_lanes(&mut Counting { range: *record.ranges.first()?, statistics })
    }

    fn estimate(
        &self,
        memory: &mut Memory,
        statistics: &Statistics,
        training: &Training,
        notes: &mut [Note],
    ) -> Option<()> {
        let prior = Prior { pseudocount: training.pseudocounts.emission, keeps_zeros: false };
        for (state, row) in rows_mut(memory.parameters, memory.sizes.size()).enumerate() {
            let counts = counted(statistics.counts, Line::column(state, memory.sizes.states()));
            if estimate(&counts, row, Line::WHOLE, prior) {
                had_data(notes, state);
            }
        }
        Some(())
    }

    fn sample(
        &self,
        part: Sampled,
        state: usize,
        random: &mut Random,
        reading: &mut [f32],
    ) -> Option<()> {
        let probabilities = row(part.parameters, state, part.record.sizes.size())?;
        *reading.first_mut()? = random.choose(probabilities.iter().copied()).into();
        Some(())
    }
}
