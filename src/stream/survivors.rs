//! The survivors' states at the steps that are not yet decided.
//!
//! Each state has a *path*: a word whose digits are its survivor's latest states, with the step before the
//! newest in the lowest. A step shifts each back-pointer into the path that it points to, which is *register
//! exchange*. So survivors are compared a word at a time, and nothing is traced back.
//!
//! Full paths move to a ring, as a *block*. The top digit of an entry says which entry of the block before goes
//! on from it. To save following those links, old blocks are *anchored*: sorted by the state that each survivor
//! was in at one later step, for which `anchors` has the answer. So a push costs the same at any lag.

use crate::numeric::rows::{copy, row, row_mut, set};
use crate::numeric::words::words;

words! {
    /// Where the survivors stand.
    pub struct Cursor {
        /// The undecided steps.
        pending: u32,
        /// The digits of each path that are in no block.
        recent: u32,
        /// The place of the newest block in the ring.
        newest: u32,
        /// How many of the newest blocks are not anchored.
        unanchored: u32,
    }
}

impl Cursor {
    /// The undecided steps.
    #[inline(always)]
    pub fn pending(&self) -> u32 {
        self.pending
    }
}

/// See the module.
#[derive(Debug)]
pub struct Survivors<'a> {
    cursor: &'a mut Cursor,
    paths: &'a mut [u32],
    /// For each state at the end of the newest block, its entry in every anchored block.
    anchors: &'a mut [u8],
    ring: &'a mut [u32],
    blocks: u32,
}

/// Some of the oldest undecided steps, from the top digit down.
#[derive(Clone, Copy)]
pub struct Run {
    /// The states of the best path.
    states: u32,
    /// The first digit that is not 0 is the first step on which the survivors differ.
    disputes: u32,
    bits: u32,
    len: u32,
    popped: u32,
}

impl Run {
    /// The best path's state at its first step.
    #[inline(always)]
    pub fn state(&self) -> u8 {
        (self.states >> (32 - self.bits)) as u8
    }

    #[inline(always)]
    pub fn is_over(&self) -> bool {
        self.popped == self.len
    }

    /// Whether it has a first step, on which all the survivors agree.
    #[inline(always)]
    pub fn is_agreed(&self) -> bool {
        !self.is_over() && self.disputes >> (32 - self.bits) == 0
    }

    /// Drops that step, and returns its state.
    #[inline(always)]
    pub fn pop(&mut self) -> u8 {
        let state = self.state();
        (self.states, self.disputes, self.popped) =
            (self.states << self.bits, self.disputes << self.bits, self.popped + 1);
        state
    }

    /// How many steps it has dropped.
    #[inline(always)]
    pub fn popped(&self) -> u32 {
        self.popped
    }
}

/// An entry of a row, whatever the memory held.
#[inline(always)]
fn entry<T: Copy + Into<u32>>(row: &[T], index: u32) -> u32 {
    row.get((index as usize).min(row.len().wrapping_sub(1))).map_or(0, |&entry| entry.into())
}

impl<'a> Survivors<'a> {
    /// Joins a row of paths and one of anchors to a ring of so many blocks.
    #[inline(always)]
    pub fn new(
        cursor: &'a mut Cursor,
        paths: &'a mut [u32],
        anchors: &'a mut [u8],
        ring: &'a mut [u32],
        blocks: u32,
    ) -> Self {
        Self { cursor, paths, anchors, ring, blocks }
    }

    /// Lends it to a function that is not inlined, so that it can itself stay in registers.
    #[inline(always)]
    pub fn lend(&mut self) -> Survivors<'_> {
        Survivors {
            cursor: self.cursor,
            paths: self.paths,
            anchors: self.anchors,
            ring: self.ring,
            blocks: self.blocks,
        }
    }

    /// The undecided steps.
    #[inline(always)]
    pub fn pending(&self) -> u32 {
        self.cursor.pending
    }

    /// Drops the oldest, of which there are at least so many.
    #[inline(always)]
    pub fn pop(&mut self, count: u32) {
        self.cursor.pending -= count;
    }

    /// The bits in a digit: 4 for up to 16 states, and otherwise 8, as in [`state_nibbles`](crate::model::sizes::state_nibbles).
    #[inline(always)]
    fn bits(&self) -> u32 {
        if self.paths.len() <= 16 { 4 } else { 8 }
    }

    /// The digits in a word.
    #[inline(always)]
    fn digits(&self) -> u32 {
        if self.bits() == 4 { 8 } else { 4 }
    }

    #[inline(always)]
    fn digit(&self, word: u32, place: u32) -> u32 {
        word.wrapping_shr(place.wrapping_mul(self.bits())) % (1 << self.bits())
    }

    /// Adds a step with its back-pointers. `spare` is a row of scratch.
    #[inline(always)]
    pub fn push(&mut self, from: &[u8], spare: &mut [u32]) {
        let (older, bits) = (self.cursor.pending.saturating_sub(1), self.bits());
        if self.cursor.recent.min(older) >= self.digits() {
            self.store_block(spare);
            self.cursor.recent = 0;
        }
        for state in 0..self.paths.len() {
            let source = from.get(state).map_or(0, |&source| source.into());
            set(spare, state, entry(self.paths, source) << bits | source);
        }
        copy(spare, self.paths);
        self.cursor.recent = self.cursor.recent.min(older) + 1;
        self.cursor.pending += 1;
    }

    #[inline(always)]
    fn store_block(&mut self, spare: &mut [u32]) {
        let (Cursor { newest, unanchored, .. }, shift) = (*self.cursor, 32 - self.bits());
        self.cursor.newest = if newest < self.blocks.saturating_sub(1) { newest + 1 } else { 0 };
        self.cursor.unanchored = unanchored.min(self.blocks) + 1;
        let block =
            row_mut(self.ring, self.cursor.newest as usize, self.paths.len()).unwrap_or_default();
        for ((stored, anchor), &path) in block.iter_mut().zip(&mut *spare).zip(&*self.paths) {
            (*stored, *anchor) = (path, entry(self.anchors, path >> shift));
        }
        self.anchors.iter_mut().zip(spare).for_each(|(anchor, entry)| *anchor = *entry as u8);
    }

    /// The place in the ring of a block, counting back from the newest.
    #[inline(always)]
    fn place(&self, block: u32) -> usize {
        let newest = self.cursor.newest.min(self.blocks);
        newest.checked_sub(block).unwrap_or((newest + self.blocks).saturating_sub(block)) as usize
    }

    #[inline(always)]
    fn block(&self, block: u32) -> &[u32] {
        row(self.ring, self.place(block), self.paths.len()).unwrap_or_default()
    }

    /// Anchors each block up to the `oldest` at the end of the newest.
    #[inline(always)]
    fn anchor(&mut self, oldest: u32, spare: &mut [u32]) {
        let (shift, states) = (32 - self.bits(), self.paths.len());
        // Only memory that has been overwritten lacks that block, but `spare` must not be read unwritten.
        if self.block(0).is_empty() {
            return;
        }
        copy(self.block(0), spare);
        for block in 1..oldest + 1 {
            let entries = row_mut(self.ring, self.place(block), states).unwrap_or_default();
            spare.iter_mut().for_each(|later| *later = entry(entries, *later >> shift));
            copy(spare, entries);
        }
        self.anchors.iter_mut().enumerate().for_each(|(state, anchor)| *anchor = state as u8);
        self.cursor.unanchored = 0;
    }

    /// The state at the end of the newest block of the survivor with this path.
    #[inline(always)]
    fn link(&self, path: u32) -> u32 {
        self.digit(path, self.cursor.recent.wrapping_sub(1))
    }

    /// Whether all the survivors are known to agree on every block.
    #[inline(always)]
    pub fn have_merged(&self, leader: u8, is_alive: impl Fn(usize) -> bool) -> bool {
        let own = self.link(entry(self.paths, leader.into()));
        self.cursor.pending > self.cursor.recent.saturating_add(1)
            && self
                .paths
                .iter()
                .enumerate()
                .all(|(state, &path)| self.link(path) == own || !is_alive(state))
    }

    /// The oldest undecided steps, of which there is at least one, as far as one word holds them. Without
    /// `is_alive`, the leader has no rivals.
    #[inline(always)]
    pub fn oldest(
        &mut self,
        leader: u8,
        mut is_alive: Option<impl Fn(usize) -> bool>,
        have_merged: bool,
        spare: &mut [u32],
    ) -> Run {
        let (older, bits) = (self.cursor.pending - 1, self.bits());
        let (mut len, mut block) = (older.max(1), None);
        if let Some(stored) = older.checked_sub(self.cursor.recent.saturating_add(1)) {
            let oldest = if bits == 4 { stored / 8 } else { stored / 4 };
            if oldest < self.cursor.unanchored {
                self.anchor(oldest, spare);
            }
            (len, block) = ((stored & (self.digits() - 1)) + 1, Some(self.block(oldest)));
            is_alive = is_alive.filter(|_| !have_merged);
        }
        let word = |state: usize| match block {
            Some(block) => {
                entry(block, entry(self.anchors, self.link(entry(self.paths, state as u32))))
            }
            None if older == 0 => state as u32,
            None => entry(self.paths, state as u32),
        };
        let (own, shift, mut disputes) = (word(leader.into()), 32_u32.wrapping_sub(len * bits), 0);
        for state in 0..if is_alive.is_some() { self.paths.len() } else { 0 } {
            let differences = (word(state) ^ own).wrapping_shl(shift);
            if differences > disputes && is_alive.as_ref().is_some_and(|is_alive| is_alive(state)) {
                disputes = differences;
                // Paths that differ at one step differ at all that follow.
                if disputes >> (32 - bits) != 0 {
                    break;
                }
            }
        }
        Run {
            states: own.wrapping_shl(shift),
            disputes,
            bits,
            len: len.min(self.digits()),
            popped: 0,
        }
    }

    /// The state so many steps before the newest, on the survivor that ends in `state`.
    pub fn ancestor(&self, steps: u32, state: u8) -> u8 {
        let (Some(place), path) = (steps.checked_sub(1), entry(self.paths, state.into())) else {
            return state;
        };
        let Some(stored) = place.checked_sub(self.cursor.recent) else {
            return self.digit(path, place) as u8;
        };
        let (block, mut index) = (stored / self.digits(), self.link(path));
        if block >= self.cursor.unanchored {
            index = entry(self.anchors, index);
        } else {
            (0..block)
                .for_each(|later| index = entry(self.block(later), index) >> (32 - self.bits()));
        }
        self.digit(entry(self.block(block), index), stored % self.digits()) as u8
    }
}
