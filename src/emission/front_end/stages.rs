//! The operations that make new signals from the latest few.

use super::block::{MAX_STRIDE, Statistic, Sums};
use crate::numeric::integer::{ln, sqrt};
use crate::numeric::multiply::{multiply_add, product};
use crate::numeric::words::{take_many, words};

/// No sum wraps if no signal is greater than this in size.
pub const MAX_SIGNAL: i32 = 1 << 21;

/// A front end has fewer signals than this.
pub const MAX_SIGNALS: usize = 1024;

/// What a stage makes of each input x.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Operation {
    /// ln (1 + max(x, 0) / floor), in Q16.
    Log,
    /// One signal for all: √Σx².
    Magnitude,
    /// A running level, which moves to x by a share of the gap at each input.
    Smooth,
    /// x less what such a level was before it. With a share of 1 it is the difference from the last input.
    Residual,
    /// Each [`Statistic`] of a block of inputs.
    Block,
}

impl Operation {
    const ALL: [Self; 5] = [Self::Log, Self::Magnitude, Self::Smooth, Self::Residual, Self::Block];

    /// Whether each input has a *floor*: the least size that is told from 0.
    pub const fn has_floors(self) -> bool {
        matches!(self, Self::Log | Self::Block)
    }
}

/// √Σx².
#[inline(always)]
pub fn magnitude(inputs: &[i32]) -> i32 {
    sqrt(inputs.iter().fold(0, |sum: i64, &own| sum.wrapping_add(product(own, own))) as u64) as i32
}

words! {
    /// One operation on the latest signals. Its outputs follow them.
    pub struct Stage {
        operation: u32,
        /// The first of those, and their number.
        pub(super) first: u32,
        pub(super) inputs: u32,
        /// A level's share in Q30. For a block, its stride, and in the high half a bit for each statistic.
        parameter: u32,
    }
}

impl Stage {
    /// One that reads some signals. `length` is a level's, whose share is 1 / `length`, or a block's.
    pub fn new(
        operation: Operation,
        signals: core::ops::Range<u32>,
        length: u32,
        statistics: &[Statistic],
    ) -> Self {
        let parameter = match operation {
            Operation::Block => statistics.iter().fold(length, |all, &own| all | own.bit() << 16),
            _ => (1 << 30) / length.max(1),
        };
        let inputs = signals.end.saturating_sub(signals.start);
        Self { operation: operation as u32, first: signals.start, inputs, parameter }
    }

    #[inline(always)]
    fn operation(&self) -> Option<Operation> {
        Operation::ALL.get(self.operation as usize).copied()
    }

    #[inline(always)]
    pub(super) fn is(&self, operation: Operation) -> bool {
        self.operation == operation as u32
    }

    /// The words that follow it in the record.
    #[inline(always)]
    pub(super) fn floors(&self) -> usize {
        // This is `Operation::has_floors`, on the stored word. Going by way of an `Operation` costs flash.
        let has_floors = self.is(Operation::Log) || self.is(Operation::Block);
        if has_floors { self.inputs as usize } else { 0 }
    }

    /// The inputs to one output.
    #[inline(always)]
    pub(super) fn stride(&self) -> u32 {
        if self.is(Operation::Block) { self.parameter & 0xFFFF } else { 1 }
    }

    /// Whether a block gives a statistic.
    #[inline(always)]
    pub(super) fn has(&self, statistic: Statistic) -> bool {
        self.parameter >> 16 & statistic.bit() != 0
    }

    /// The signals that it makes.
    pub(super) fn outputs(&self) -> u32 {
        let each = Statistic::ALL.into_iter().filter(|&own| self.has(own));
        match self.operation() {
            Some(Operation::Magnitude) => 1,
            Some(Operation::Block) => each.map(|own| own.count(self.inputs as usize) as u32).sum(),
            _ => self.inputs,
        }
    }

    /// The words that a stream keeps for it, besides those.
    pub(super) fn memory(&self) -> u32 {
        match self.operation() {
            Some(Operation::Residual) => self.inputs,
            Some(Operation::Block) => self.inputs * (size_of::<Sums>() / 4) as u32,
            _ => 0,
        }
    }

    /// Whether it reads the last of so many signals.
    pub(super) fn is_sound(&self, signals: u32) -> bool {
        self.operation().is_some()
            && signals < MAX_SIGNALS as u32
            && self.inputs > 0
            && self.first.checked_add(self.inputs) == Some(signals)
            && (!self.is(Operation::Block) || (2..=MAX_STRIDE).contains(&self.stride()))
    }

    /// Runs any but a block. With `is_first`, each level starts at its input.
    #[inline(always)]
    pub(super) fn apply(
        &self,
        inputs: &[i32],
        floors: &[u32],
        outputs: &mut [i32],
        levels: &mut &mut [u32],
        is_first: bool,
    ) -> Option<()> {
        let follow = |level: i32, input: i32| {
            multiply_add(input.wrapping_sub(level) << 2, self.parameter as i32, level)
        };
        match self.operation()? {
            Operation::Magnitude => *outputs.first_mut()? = magnitude(inputs),
            Operation::Log => {
                for ((output, &input), &floor) in outputs.iter_mut().zip(inputs).zip(floors) {
                    *output = ln(u64::from(floor) + input.max(0) as u64) - ln(floor.into());
                }
            }
            Operation::Smooth => {
                for (level, &input) in outputs.iter_mut().zip(inputs) {
                    *level = if is_first { input } else { follow(*level, input) };
                }
            }
            Operation::Residual => {
                let levels = take_many::<i32>(levels, inputs.len())?;
                for ((output, &input), level) in outputs.iter_mut().zip(inputs).zip(levels) {
                    let before = if is_first { input } else { *level };
                    (*output, *level) = (input.wrapping_sub(before), follow(before, input));
                }
            }
            Operation::Block => {}
        }
        Some(())
    }
}
