//! The way on from a forced decision that the best path has since left. Only a chain that does not mix
//! can need one.

use super::survivors::Survivors;
use crate::kernel::matrix::Matrix;
use crate::kernel::work::Work;
use crate::numeric::cost::NEVER;
use crate::numeric::rows::row_mut;
use crate::numeric::words::words;

/// A detour meets the best path within this many steps. A longer one would give out more wrong
/// states than a break is worth, and one that never met it would trap the output.
const LONGEST: u32 = 8;

words! {
    /// Where the [`Marks`] stand.
    pub struct Clock {
        /// The bit of the newest step.
        now: u32,
        /// The steps until no bit is set. Then time can stand still.
        dirty: u32,
    }
}

impl Clock {
    /// Whether every state had a survivor at each step that the marks cover.
    #[inline(always)]
    pub fn is_clear(&self) -> bool {
        self.dirty == 0
    }
}

/// Which states had no survivor at each of the latest steps: a bit for each, in a ring of rows of bytes.
pub struct Marks<'a> {
    clock: &'a mut Clock,
    /// The bits that it has for each state.
    period: u32,
    bytes: &'a mut [u8],
}

impl<'a> Marks<'a> {
    #[inline(always)]
    pub fn new(clock: &'a mut Clock, rows: u32, bytes: &'a mut [u8]) -> Self {
        Self { clock, period: 8 * rows, bytes }
    }

    /// See [`Survivors::lend`].
    #[inline(always)]
    pub fn lend(&mut self) -> Marks<'_> {
        Marks { clock: self.clock, period: self.period, bytes: self.bytes }
    }

    /// See [`Clock::is_clear`].
    #[inline(always)]
    pub fn are_clear(&self) -> bool {
        self.clock.is_clear()
    }

    /// Adds a step.
    #[inline(always)]
    pub fn push(&mut self, states: usize, is_alive: impl Fn(usize) -> bool) {
        let Clock { now, dirty } = self.clock;
        *now = if *now < self.period - 1 { *now + 1 } else { 0 };
        *dirty = dirty.saturating_sub(1);
        let (row, bit) = (row_mut(self.bytes, (*now / 8) as usize, states), 1 << (*now % 8));
        for (state, byte) in row.unwrap_or_default().iter_mut().enumerate() {
            *byte &= !bit;
            if !is_alive(state) {
                (*byte, *dirty) = (*byte | bit, self.period);
            }
        }
    }

    fn was_alive(&self, states: usize, steps_ago: u32, state: usize) -> bool {
        let now = self.clock.now.min(self.period);
        let time =
            now.checked_sub(steps_ago).unwrap_or((now + self.period).saturating_sub(steps_ago));
        self.bytes
            .get((time / 8) as usize * states + state)
            .is_some_and(|byte| byte >> (time % 8) & 1 == 0)
    }
}

/// Whether one state can follow another.
pub fn is_possible(matrix: Matrix<i32>, source: u8, destination: usize) -> bool {
    matrix.entry(source.into(), destination).is_some_and(|entry| entry != NEVER)
}

/// The state to give out after `last`, which the survivor that ends in `leader` cannot follow.
///
/// It starts the shortest possible way back to the survivor, if there is a short one. The search runs
/// forwards, and labels each state that it reaches with the first of its way.
#[inline(never)]
pub fn detour(
    matrix: Matrix<i32>,
    survivors: Survivors,
    marks: Marks,
    last: u8,
    leader: u8,
    mut work: Work,
) -> Option<u8> {
    let mut labels = work.take_bytes()?;
    let mut earlier = work.take_bytes()?;
    let oldest = survivors.pending().checked_sub(1)?;
    // No way starts with the state that cannot follow `last`, so it can stand for "not reached".
    let unreached = survivors.ancestor(oldest, leader);
    for step in 0..survivors.pending().min(LONGEST) {
        core::mem::swap(&mut labels, &mut earlier);
        let reached = |source: usize| earlier.get(source).copied().filter(|&way| way != unreached);
        for (state, label) in labels.iter_mut().enumerate() {
            let way = match step {
                _ if !marks.was_alive(matrix.states, oldest - step, state) => None,
                0 => is_possible(matrix, last, state).then_some(state as u8),
                _ => {
                    let ways = matrix
                        .sources(state)
                        .filter(|&(source, entry)| entry != NEVER && reached(source).is_some());
                    ways.min_by_key(|&(source, entry)| (entry, source))
                        .and_then(|(source, _)| reached(source))
                }
            };
            *label = way.unwrap_or(unreached);
        }
        match *labels.get(usize::from(survivors.ancestor(oldest - step, leader)))? {
            way if way != unreached => return Some(way),
            _ => {}
        }
    }
    None
}
