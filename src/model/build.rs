//! Derives a chain's tables from its probabilities.
//!
//! Most of this is `const`, so that a model can be a `static`; hence the `while` loops.

use super::chain::{Chain, Logs, MIXING_DECAY, Shape};
use super::check::{UNBOUNDED, check_rows, is_logarithm, normalise, survey};
use crate::numeric::log_sum::ONE;
use crate::numeric::math::{const_ln, ln};
use crate::numeric::rows::{get, set};
use crate::numeric::score::Score;
use crate::{Error, Table};

/// Up to this many states the pruning's thresholds are the best there are, at a cost of N³.
const EXACT_THRESHOLDS: usize = 32;
/// More than any rounding of a sum of two logarithms, in f32 or in fixed point.
const MARGIN: f32 = 1.0 / 1024.0;

/// A chain in borrowed memory, which training can change.
///
/// Each table has room for a dense chain. While it is being built, its last `states` rows hold the
/// transitions with a row a source: they are *staged*.
#[derive(Debug)]
pub struct ChainMut<'a> {
    pub(crate) shape: &'a mut Shape,
    /// Room for one a state.
    pub(crate) offsets: &'a mut [i16],
    pub(crate) products: &'a mut [f32],
    pub(crate) logs: &'a mut [f32],
    /// Whether the two rows of `end` are in use: the probabilities, and their logarithms.
    pub(crate) ends: &'a mut bool,
    pub(crate) end: [&'a mut [f32]; 2],
}

/// A row of end probabilities if it is in use, and otherwise an empty one.
#[inline(always)]
pub(crate) const fn in_use<T>(ends: bool, row: &[T]) -> &[T] {
    if ends { row } else { &[] }
}

/// The part of a table before its staged rows, and those.
const fn staged(table: &mut [f32], states: usize) -> (&mut [f32], &mut [f32]) {
    match table.split_at_mut_checked(table.len().saturating_sub(states * states)) {
        Some(parts) => parts,
        None => (&mut [], &mut []),
    }
}

impl ChainMut<'_> {
    /// The probabilities as they are now.
    pub const fn products(&self) -> Chain<'_> {
        Chain::trusted(*self.shape, self.offsets, self.products)
            .ending(in_use(*self.ends, self.end[0]))
    }

    /// Their logarithms.
    pub const fn logs(&self) -> Chain<'_, 0, Logs> {
        Chain::trusted(*self.shape, self.offsets, self.logs).ending(in_use(*self.ends, self.end[1]))
    }

    /// See [`Hmm::with_end`](crate::Hmm::with_end).
    pub const fn set_end(&mut self, end: &[f32]) -> Result<(), Error> {
        if end.len() != self.shape.states as usize {
            return Err(Error::Size);
        } else if let Err(error) = check_rows(Table::End, end, end.len()) {
            return Err(error);
        }
        normalise(end, end.len(), self.end[0], (0, 1));
        *self.ends = true;
        self.complete_end();
        Ok(())
    }

    /// Derives the rest from the end probabilities. A state that trails far may be the only one that
    /// can end, so such a chain does not count as mixing.
    const fn complete_end(&mut self) {
        let mut state = 0;
        while *self.ends && state < self.end[0].len() {
            let end = get(self.end[0], state);
            set(self.end[1], state, if end == 0.0 { f32::NEG_INFINITY } else { const_ln(end) });
            state += 1;
        }
        if *self.ends && self.shape.kind == Shape::MIXING {
            self.shape.kind = 0;
        }
    }

    /// Stages probabilities that have passed their check.
    pub(crate) const fn load(&mut self, start: &[f32], transition: &[f32]) {
        let states = start.len();
        self.shape.states = states as u16;
        let (first, transitions) = staged(self.products, states);
        normalise(start, states, first, (0, 1));
        normalise(transition, states, transitions, (states, 1));
    }

    /// Stages the chain as it is, and lends its start and its transitions to be changed.
    pub(crate) fn open(&mut self) -> (&mut [f32], &mut [f32]) {
        let states = self.shape.states.into();
        let (first, transitions) = staged(self.products, states);
        Chain::<0>::trusted(*self.shape, self.offsets, first).unpack(&mut [], transitions);
        (first.get_mut(..states).unwrap_or_default(), transitions)
    }

    /// Derives everything from the staged probabilities.
    pub(crate) fn complete(&mut self) {
        let states = self.shape.states.into();
        let ((start, transitions), (log_start, logs)) =
            (staged(self.products, states), staged(self.logs, states));
        let probabilities = start.iter().take(states).chain(transitions.iter());
        for (log, &p) in log_start.iter_mut().take(states).chain(logs).zip(probabilities) {
            *log = ln(p);
        }
        self.lay_out();
    }

    /// Like [`complete`](Self::complete), with logarithms that were worked out before.
    pub(crate) const fn complete_with(
        &mut self,
        start: &[f32],
        transition: &[f32],
    ) -> Result<(), Error> {
        let states = start.len();
        let ((first, transitions), (log_first, logs)) =
            (staged(self.products, states), staged(self.logs, states));
        if adopt(start, states, (first, log_first), (0, 1)).is_some() {
            return Err(Error::Logarithm { table: Table::Start, row: 0 });
        }
        if let Some(row) = adopt(transition, states, (transitions, logs), (states, 1)) {
            return Err(Error::Logarithm { table: Table::Transition, row });
        }
        self.lay_out();
        Ok(())
    }

    /// Finds the shape, and moves both staged tables to their places.
    const fn lay_out(&mut self) {
        let states = self.shape.states as usize;
        let (first, transitions) = staged(self.products, states);
        *self.shape = find_shape(first, transitions, states, self.offsets);
        self.complete_end();
        let (first, transitions) = staged(self.products, states);
        pack(*self.shape, self.offsets, (first, transitions), 0.0);
        let (log_first, logs) = staged(self.logs, states);
        pack(*self.shape, self.offsets, (log_first, logs), f32::NEG_INFINITY);
        if self.shape.diagonals != 0 {
            return;
        }
        let mut source = 0;
        while source < states {
            let mut k = 0;
            while k < states {
                set(transitions, k * states + source, get(first, (1 + source) * states + k));
                k += 1;
            }
            let stay = get(log_first, (1 + source) * states + source);
            set(log_first, (1 + states) * states + source, stay);
            source += 1;
        }
        if let Some((_, entries)) = log_first.split_at_checked(states) {
            find_thresholds(entries, states, logs);
        }
    }
}

/// Copies given logarithms, in rows of `width`, to where their probabilities lie by `strides`.
/// Returns the first row that does not match.
pub(crate) const fn adopt(
    mut given: &[f32],
    width: usize,
    (probabilities, logs): (&[f32], &mut [f32]),
    strides: (usize, usize),
) -> Option<usize> {
    let (mut row, mut column) = (0, 0);
    while let [log, rest @ ..] = given {
        let place = row * strides.0 + column * strides.1;
        if !is_logarithm(*log, get(probabilities, place)) {
            return Some(row);
        }
        set(logs, place, *log + 0.0); // Never −0.
        (row, column) = if column + 1 == width { (row + 1, 0) } else { (row, column + 1) };
        given = rest;
    }
    None
}

/// The transition on a diagonal into state `k`, or `outside` where there is none.
const fn on_diagonal(table: &[f32], states: usize, offset: i16, k: usize, outside: f32) -> f32 {
    let source = k.wrapping_add_signed(offset as isize);
    if source < states { get(table, source * states + k) } else { outside }
}

/// Also lists the diagonals that hold a transition, as far as there is room.
const fn find_shape(start: &[f32], table: &[f32], states: usize, offsets: &mut [i16]) -> Shape {
    let (mut offset, mut diagonals, mut steps) = (1 - states as i16, 0, 0);
    while offset < states as i16 {
        let (mut k, mut possible) = (0, 0);
        while k < states {
            possible += (on_diagonal(table, states, offset, k, 0.0) != 0.0) as usize;
            k += 1;
        }
        if possible > 0 {
            set(offsets, diagonals, offset);
            diagonals += 1;
            steps += if offset == 0 || offset == -1 { possible } else { 2 * states };
        }
        offset += 1;
    }
    let (decay, zeros) = survey(table);
    let plain_start = match start.split_at_checked(states) {
        Some((start, _)) => survey(start).0 != UNBOUNDED,
        None => false,
    };
    let kind = match decay <= MIXING_DECAY {
        true if zeros == 0 && plain_start => Shape::MIXING,
        true if diagonals == 2 && steps == 2 * states - 1 => Shape::LEFT_TO_RIGHT,
        _ => 0,
    };
    // An entry of a band costs about three of a dense table's.
    let banded = zeros > 0 && diagonals <= states && (diagonals <= 3 || 3 * diagonals <= states);
    let diagonals = if banded { diagonals } else { 0 };
    let mut unused = diagonals;
    while unused < states {
        set(offsets, unused, 0);
        unused += 1;
    }
    Shape { states: states as u16, diagonals: diagonals as u16, decay: decay as u8, kind }
}

/// Moves staged transitions to the rows after the start. What is left over is cleared, so that
/// equal chains have equal memory.
const fn pack(
    shape: Shape,
    offsets: &[i16],
    (table, staged): (&mut [f32], &mut [f32]),
    never: f32,
) {
    let (states, mut offsets) = (shape.states as usize, offsets);
    let mut row = 0;
    while (1 + row) * states < table.len() {
        let mut k = 0;
        while k < states {
            let entry = match offsets {
                _ if row >= shape.rows() => 0.0,
                [offset, ..] if shape.diagonals != 0 => {
                    on_diagonal(staged, states, *offset, k, never)
                }
                _ => get(staged, row * states + k),
            };
            set(table, (1 + row) * states + k, entry);
            k += 1;
        }
        if let [_, rest @ ..] = offsets {
            offsets = rest;
        }
        row += 1;
    }
    let mut rest = staged;
    while let [entry, later @ ..] = rest {
        (*entry, rest) = (0.0, later);
    }
}

/// thresholds(leader, i) = minₖ (ln a(leader, k) − ln a(i, k)) over k other than i, less a margin, and
/// at most 0. For many states it is the lower bound minₖ ln a(leader, k) − maxₖ ln a(i, k).
const fn find_thresholds(logs: &[f32], states: usize, thresholds: &mut [f32]) {
    /// The least of one row less another, leaving out `skipped`. A row that is `None` is zeros.
    const fn least(logs: &[f32], states: usize, rows: [Option<usize>; 2], skipped: usize) -> f32 {
        let (mut least, mut k) = (f32::INFINITY, 0);
        while k < states {
            let mut gap = 0.0;
            if let Some(row) = rows[0] {
                gap += get(logs, row * states + k);
            }
            if let Some(row) = rows[1] {
                gap -= get(logs, row * states + k);
            }
            // Where neither can go the gap is NaN, and is never the least.
            if k != skipped && gap < least {
                least = gap;
            }
            k += 1;
        }
        least
    }
    let mut leader = states;
    // The first row holds each source's part of the bound until it is itself worked out.
    let mut source = 0;
    while source < states {
        set(thresholds, source, least(logs, states, [None, Some(source)], source));
        source += 1;
    }
    while leader > 0 {
        leader -= 1;
        let (weakest, mut source) = (least(logs, states, [Some(leader), None], states), 0);
        while source < states {
            let threshold = match states <= EXACT_THRESHOLDS {
                true => least(logs, states, [Some(leader), Some(source)], source),
                false => weakest + get(thresholds, source),
            } - MARGIN;
            let matters = source != leader && threshold < 0.0;
            set(thresholds, leader * states + source, if matters { threshold } else { 0.0 });
            source += 1;
        }
    }
}

/// Converts a table of logarithms to fixed point.
pub(crate) const fn to_fixed(mut logs: &[f32], mut fixed: &mut [i32]) {
    while let ([log, later_logs @ ..], [slot, later_slots @ ..]) = (logs, fixed) {
        *slot = match *log {
            f32::NEG_INFINITY => i32::IMPOSSIBLE,
            log => (log * ONE as f32 - 0.5) as i32,
        };
        (logs, fixed) = (later_logs, later_slots);
    }
}
