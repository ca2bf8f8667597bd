//! Derives a chain's tables from its probabilities.
//!
//! Most of this is `const`, so that a model can be a `static`; hence the `while` loops.

use super::chain::Chain;
use super::check::{Strides, UNBOUNDED, check_rows, is_logarithm, max_halvings, normalise};
use super::shape::{FEWEST_IN_A_BAND, MIXING_HALVINGS, Shape};
use super::sizes::chain_words;
use crate::error::{Error, Table};
use crate::kernel::pruned::Threshold;
use crate::numeric::cost::Cost;
use crate::numeric::math::{const_ln, ln};
use crate::numeric::rows::{copy, fill, front, front_mut, get, set};
use crate::numeric::words::{cast, cast_mut};

/// Up to this many states the thresholds are the best there are, at a cost of N³.
const EXACT_THRESHOLDS: usize = 32;
/// More than any rounding of a sum of two logarithms, in f32 or in fixed point.
const MARGIN: f32 = 1.0 / 1024.0;

/// A chain in borrowed memory, which training can change. Each table has room for any chain of its size.
#[derive(Debug)]
pub struct ChainMut<'a> {
    states: usize,
    /// The shape, and then the offsets.
    shape: &'a mut [u32],
    probabilities: &'a mut [f32],
    /// Everything else is derived from π, this and the end.
    transposed: &'a mut [f32],
    end: &'a mut [f32],
    logs: &'a mut [f32],
    /// The thresholds or the costs. While the logs are being written, it holds them as a dense table.
    rest: &'a mut [u32],
}

/// The probabilities that training changes.
pub(crate) struct Editable<'a> {
    pub start: &'a mut [f32],
    /// With a row for each destination.
    pub transposed: &'a mut [f32],
    /// Empty if the chain has none.
    pub end: &'a mut [f32],
}

impl<'a> Chain<'a> {
    /// The chain in [`chain_words`] that a [`ChainMut`] has written.
    #[inline(always)]
    pub(crate) const fn over(states: usize, mut words: &'a [u32]) -> Self {
        let mut shape = front(&mut words, 1 + states);
        let table = states * (states + 2);
        let word = get(front(&mut shape, 1), 0);
        let own = Shape { states, ..Shape::of_word(word) };
        let probabilities = cast(front(&mut words, table));
        let transposed = cast(front(&mut words, states * states));
        let mut end = cast(front(&mut words, states));
        let logs = cast(front(&mut words, table));
        let rest = front(&mut words, table);
        Self {
            shape: own,
            offsets: front(&mut shape, own.diagonals),
            probabilities,
            transposed,
            end: front(&mut end, own.lengths(true).end),
            logs,
            thresholds: rest,
            costs: cast(rest),
        }
    }
}

impl<'a> ChainMut<'a> {
    /// Lays the tables out in [`chain_words`], as [`Chain::over`] does.
    pub(crate) const fn over(states: usize, mut words: &'a mut [u32]) -> Self {
        debug_assert!(words.len() == chain_words(states));
        let table = states * (states + 2);
        Self {
            states,
            shape: front_mut(&mut words, 1 + states),
            probabilities: cast_mut(front_mut(&mut words, table)),
            transposed: cast_mut(front_mut(&mut words, states * states)),
            end: cast_mut(front_mut(&mut words, states)),
            logs: cast_mut(front_mut(&mut words, table)),
            rest: words,
        }
    }

    const fn shape(&self) -> Shape {
        Shape { states: self.states, ..Shape::of_word(get(self.shape, 0)) }
    }

    /// The chain as it is now.
    pub const fn view(&self) -> Chain<'_> {
        let shape = self.shape();
        let mut offsets = &*self.shape;
        let mut end = &*self.end;
        front(&mut offsets, 1);
        Chain {
            shape,
            offsets: front(&mut offsets, shape.diagonals),
            probabilities: self.probabilities,
            transposed: self.transposed,
            end: front(&mut end, shape.lengths(true).end),
            logs: self.logs,
            thresholds: self.rest,
            costs: cast(self.rest),
        }
    }

    /// Copies in probabilities that have passed their check.
    pub(crate) const fn load(&mut self, start: &[f32], transition: &[f32]) {
        let states = self.states;
        set(self.shape, 0, 0);
        fill(self.end, 0.0);
        normalise(start, states, self.probabilities, Strides::by_rows(states));
        normalise(transition, states, self.transposed, Strides::by_columns(states));
    }

    /// Lends the probabilities to be changed. After that comes [`complete`](Self::complete).
    pub(crate) fn edit(&mut self) -> Editable<'_> {
        let mut start = &mut *self.probabilities;
        let ends = Shape::of_word(get(self.shape, 0)).ends;
        let end = if ends { &mut *self.end } else { &mut [] };
        Editable { start: front_mut(&mut start, self.states), transposed: self.transposed, end }
    }

    /// See [`Hmm::with_end`](crate::Hmm::with_end).
    pub const fn set_end(&mut self, end: &[f32]) -> Result<(), Error> {
        let (states, shape) = (self.states, self.shape());
        if end.len() != states {
            return Err(Error::Size);
        } else if let Err(error) = check_rows(Table::End, end, states) {
            return Err(error);
        }
        normalise(end, states, self.end, Strides::by_rows(states));
        let mut index = 0;
        while index < states * states {
            let log = self.stored_log(shape, index / states, index % states);
            set(cast_mut(self.rest), index, log);
            index += 1;
        }
        self.lay_out(true);
        Ok(())
    }

    /// ln a(source, destination), from the table of logs.
    const fn stored_log(&self, shape: Shape, source: usize, destination: usize) -> f32 {
        let states = self.states;
        if shape.diagonals == 0 {
            return get(self.logs, (1 + source) * states + destination);
        }
        let mut diagonal = 0;
        while diagonal < shape.diagonals {
            // Modulo `states`, with no division: on AVR the compiler would keep its panic.
            let unwrapped = destination + get(self.shape, 1 + diagonal) as usize;
            if unwrapped == source || unwrapped == source + states {
                return get(self.logs, (1 + diagonal) * states + destination);
            }
            diagonal += 1;
        }
        if shape.mixes {
            get(self.logs, (1 + diagonal) * states + source)
        } else {
            f32::NEG_INFINITY
        }
    }

    /// Derives everything from the probabilities.
    pub(crate) fn complete(&mut self) {
        let (states, logs) = (self.states, cast_mut(self.rest));
        for source in 0..states {
            set(self.logs, source, ln(get(self.probabilities, source)));
            for state in 0..states {
                set(
                    logs,
                    source * states + state,
                    ln(get(self.transposed, state * states + source)),
                );
            }
        }
        self.lay_out(self.shape().ends);
    }

    /// Like [`complete`](Self::complete), with logarithms that were worked out before.
    pub(crate) const fn complete_with(
        &mut self,
        start: &[f32],
        transition: &[f32],
    ) -> Result<(), Error> {
        let (states, mut index) = (self.states, 0);
        while index < states + states * states {
            let (row, state) = (index / states, index % states);
            // Adding 0 turns −0 into 0.
            if let Some(source) = row.checked_sub(1) {
                let log = get(transition, index - states);
                if !is_logarithm(log, get(self.transposed, state * states + source)) {
                    return Err(Error::Logarithm { table: Table::Transition, row: source });
                }
                set(cast_mut(self.rest), index - states, log + 0.0);
            } else if is_logarithm(get(start, state), get(self.probabilities, state)) {
                set(self.logs, state, get(start, state) + 0.0);
            } else {
                return Err(Error::Logarithm { table: Table::Start, row: 0 });
            }
            index += 1;
        }
        self.lay_out(false);
        Ok(())
    }

    /// Finds the shape, and writes each table. What is left over is cleared, so that equal chains have
    /// equal memory.
    const fn lay_out(&mut self, ends: bool) {
        let states = self.states;
        let (mut probabilities, mut logs) = (&mut *self.probabilities, &mut *self.logs);
        let start = front_mut(&mut probabilities, states);
        let log_start = front_mut(&mut logs, states);
        let mut offsets = &mut *self.shape;
        let dense = Dense::transposed(self.transposed, states);
        let word = front_mut(&mut offsets, 1);
        // A state that trails far may be the only one that can end.
        let may_mix = !ends && max_halvings(start) != UNBOUNDED;
        // The logs are not needed yet, so their room holds each source's floor.
        let shape = Shape { ends, ..find_shape(dense, may_mix, logs, offsets) };
        set(word, 0, shape.word());
        fill(probabilities, 0.0);
        fill(logs, 0.0);
        pack(shape, offsets, dense, front_mut(&mut probabilities, shape.rows() * states), true);
        let dense_logs =
            Dense { entries: cast(self.rest), states, strides: Strides::by_rows(states) };
        pack(shape, offsets, dense_logs, front_mut(&mut logs, shape.rows() * states), false);
        if shape.mixes {
            copy(log_start, probabilities);
        }
        let mut state = 0;
        while ends && state < states {
            let end = get(self.end, state);
            set(logs, state, if end == 0.0 { f32::NEG_INFINITY } else { const_ln(end) });
            state += 1;
        }
        fill(self.rest, 0);
        write_rest(shape, self.logs, self.rest, true);
    }
}

/// A square table in either order.
#[derive(Clone, Copy)]
struct Dense<'a> {
    entries: &'a [f32],
    states: usize,
    strides: Strides,
}

impl<'a> Dense<'a> {
    const fn transposed(entries: &'a [f32], states: usize) -> Self {
        Self { entries, states, strides: Strides::by_columns(states) }
    }

    const fn at(&self, source: usize, destination: usize) -> f32 {
        get(self.entries, self.strides.index(source, destination))
    }

    /// The least entry for a source.
    const fn floor(&self, source: usize) -> f32 {
        let (mut floor, mut state) = (f32::INFINITY, 0);
        while state < self.states {
            floor = if self.at(source, state) < floor { self.at(source, state) } else { floor };
            state += 1;
        }
        floor
    }
}

/// Also writes the offsets of the diagonals that it stores.
const fn find_shape(chain: Dense, may_mix: bool, floors: &mut [f32], offsets: &mut [u32]) -> Shape {
    let states = chain.states;
    let max_halvings = max_halvings(chain.entries);
    let mut source = 0;
    let mut mixes = may_mix && max_halvings <= MIXING_HALVINGS;
    while source < states {
        set(floors, source, chain.floor(source));
        mixes &= get(floors, source) > 0.0;
        source += 1;
    }
    // The moves of a left-to-right chain come first, and then its stays.
    let (mut offset, mut diagonals, mut above) = (states, 0, 0);
    while offset > 0 {
        offset -= 1;
        let (mut state, before) = (0, above);
        while state < states {
            let source = (state + offset) % states;
            above +=
                (chain.at(source, state) > if mixes { get(floors, source) } else { 0.0 }) as usize;
            state += 1;
        }
        if above > before || offset == 0 {
            set(offsets, diagonals, offset as u32);
            diagonals += 1;
        }
    }
    let is_left_to_right = !mixes
        && diagonals == 2
        && get(offsets, 0) as usize == states - 1
        && chain.at(states - 1, 0) == 0.0
        && above == 2 * states - 1;
    // In products, an entry of a band costs about three of a dense table's, and is never unrolled.
    let is_band = match mixes {
        true => states >= FEWEST_IN_A_BAND && 4 * (diagonals + 1) <= states,
        false => {
            is_left_to_right || 3 * diagonals <= states || diagonals <= 3 && diagonals < states
        }
    };
    let diagonals = if is_band { diagonals } else { 0 };
    let mut unused = offsets;
    front_mut(&mut unused, diagonals);
    fill(unused, 0);
    Shape {
        states,
        diagonals,
        max_halvings: max_halvings as u32,
        mixes,
        is_left_to_right,
        ends: false,
    }
}

/// Writes the rows of a [`Matrix`](crate::kernel::matrix::Matrix). With `above_floors`, the diagonals of a
/// band that mixes hold only what lies above the floors.
const fn pack(shape: Shape, offsets: &[u32], dense: Dense, rows: &mut [f32], above_floors: bool) {
    let states = shape.states;
    let mut index = rows.len();
    // Backwards, so that the floors are there for the diagonals.
    while index > 0 && states > 0 {
        index -= 1;
        let (row, state) = (index / states, index % states);
        let entry = if shape.diagonals == 0 {
            dense.at(row, state)
        } else if row == shape.diagonals {
            dense.floor(state)
        } else {
            let source = (state + get(offsets, row) as usize) % states;
            let has_floor = above_floors && shape.mixes;
            let floor = if has_floor { get(rows, shape.diagonals * states + source) } else { 0.0 };
            dense.at(source, state) - floor
        };
        set(rows, index, entry);
    }
}

/// Writes the thresholds or the costs, from the table of logs in f32.
pub(super) const fn write_rest(shape: Shape, mut logs: &[f32], mut rest: &mut [u32], floats: bool) {
    let states = shape.states;
    let lengths = shape.lengths(floats);
    let mut index = 0;
    while index < lengths.costs {
        set(rest, index, Cost::entry(get(logs, index)) as u32);
        index += 1;
    }
    if lengths.thresholds == 0 {
        return;
    }
    front(&mut logs, states);
    let logs = Dense { entries: logs, states, strides: Strides::by_rows(states) };
    let stays = front_mut(&mut rest, states);
    let mut source = 0;
    // Until the end, the stays hold each leader's least transition.
    while source < states {
        set(stays, source, logs.floor(source).to_bits());
        source += 1;
    }
    source = 0;
    while source < states {
        let strongest = greatest_gain(logs, source, None);
        let mut leader = 0;
        while leader < states {
            let elsewhere = match states <= EXACT_THRESHOLDS {
                true => greatest_gain(logs, source, Some(leader)),
                false => strongest - f32::from_bits(get(stays, leader)),
            };
            let staying = logs.at(source, source) - logs.at(leader, source);
            let anywhere = if staying > elsewhere { staying } else { elsewhere };
            let threshold = Threshold::new(anywhere + MARGIN, elsewhere + MARGIN, floats);
            set(rest, leader * states + source, if leader == source { 0 } else { threshold.0 });
            leader += 1;
        }
        source += 1;
    }
    while source > 0 {
        source -= 1;
        let stay = logs.at(source, source);
        set(stays, source, if floats { stay.to_bits() } else { fixed_log(stay) as u32 });
    }
}

/// maxₖ (ln a(source, k) − ln a(leader, k)) over k other than the source. No leader counts as zeros.
const fn greatest_gain(logs: Dense, source: usize, leader: Option<usize>) -> f32 {
    let (mut greatest, mut state) = (f32::NEG_INFINITY, 0);
    while state < logs.states {
        let led = if let Some(leader) = leader { logs.at(leader, state) } else { 0.0 };
        if state != source && logs.at(source, state) - led > greatest {
            greatest = logs.at(source, state) - led;
        }
        state += 1;
    }
    greatest
}

/// The logarithm of a probability, in Q16.
pub const fn fixed_log(log: f32) -> i32 {
    (log * crate::numeric::short::ONE as f32 - 0.5) as i32
}
