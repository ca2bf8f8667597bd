//! The back-pointers of the steps that are not yet decided.
//!
//! A step's row has, for each state, its survivor's state at the step before. After the rows come
//! the *marks*: for every eighth row, the state there of the path that was last traced. The best path
//! seldom changes far back, so a trace that meets a mark can skip to the oldest ones. Its cost is then
//! that of the part that changed, and never more than the lag.

use crate::numeric::rows::{row, row_mut, set};

/// In place of a back-pointer, in a chain that does not mix: the state is impossible at this step.
/// With 256 states it is a real back-pointer too, which only keeps a detour from that state.
pub const IMPOSSIBLE: u8 = 255;

const MARK_EVERY: u32 = 8;

/// Where a [`Ring`] stands.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct Queue {
    /// The row of the oldest undecided step.
    head: u32,
    /// The undecided steps.
    pending: u32,
    /// How many of them, from the oldest, the marks cover.
    marked: u32,
}

impl Queue {
    pub const EMPTY: Self = Self { head: 0, pending: 0, marked: 0 };

    /// If just one step is undecided, drops it for a new one. No trace reads the oldest step's row.
    #[inline(always)]
    pub fn replace_only(&mut self) -> bool {
        if self.pending == 1 {
            self.marked = 0;
        }
        self.pending == 1
    }
}

/// Steps count from the oldest undecided one. `N` is the number of states, or 0.
pub struct Ring<'a, const N: usize> {
    queue: &'a mut Queue,
    /// One more than the lag.
    slots: u32,
    states: usize,
    rows: &'a mut [u8],
    marks: &'a mut [u8],
}

impl<'a, const N: usize> Ring<'a, N> {
    /// Refuses a queue that no ring can have left.
    #[inline(always)]
    pub fn new(queue: &'a mut Queue, lag: u32, states: usize, bytes: &'a mut [u8]) -> Option<Self> {
        let (rows, marks) = bytes.split_at_mut_checked((lag as usize + 1) * states)?;
        let is_sound = queue.head <= lag && queue.pending <= lag;
        is_sound.then_some(Self { queue, slots: lag + 1, states, rows, marks })
    }

    #[inline(always)]
    pub fn any_size(&mut self) -> Ring<'_, 0> {
        let (slots, states) = (self.slots, self.states());
        Ring { queue: self.queue, slots, states, rows: self.rows, marks: self.marks }
    }

    #[inline(always)]
    fn states(&self) -> usize {
        if N == 0 { self.states } else { N }
    }

    /// The state itself, unless the memory has been overwritten.
    #[inline(always)]
    pub fn valid(&self, state: u8) -> u8 {
        if usize::from(state) < self.states() { state } else { 0 }
    }

    /// The undecided steps.
    #[inline(always)]
    pub fn pending(&self) -> u32 {
        self.queue.pending
    }

    #[inline(always)]
    fn slot(&self, step: u32) -> u32 {
        let slot = self.queue.head + step;
        if slot >= self.slots { slot - self.slots } else { slot }
    }

    #[inline(always)]
    pub fn row(&self, step: u32) -> &[u8] {
        row(self.rows, self.slot(step) as usize, self.states()).unwrap_or_default()
    }

    /// The row of the newest step, if it is undecided.
    #[inline(always)]
    pub fn newest(&self) -> Option<&[u8]> {
        row(self.rows, self.slot(self.queue.pending.checked_sub(1)?) as usize, self.states())
    }

    /// Adds a step, and lends its row to be filled.
    #[inline(always)]
    pub fn push(&mut self) -> Option<&mut [u8]> {
        let (slot, states) = (self.slot(self.queue.pending), self.states());
        self.queue.pending += 1;
        row_mut(self.rows, slot as usize, states)
    }

    /// Drops the oldest steps, of which there are at least `count`.
    #[inline(always)]
    pub fn pop(&mut self, count: u32) {
        let Queue { pending, marked, .. } = *self.queue;
        *self.queue = Queue {
            head: self.slot(count),
            pending: pending - count,
            marked: marked.saturating_sub(count),
        };
    }

    /// The state before `state`, at the step in `slot`.
    #[inline(always)]
    fn parent(&self, slot: u32, state: u8) -> u8 {
        self.rows.get(slot as usize * self.states() + usize::from(state)).copied().unwrap_or(0)
    }

    /// The state at an undecided `step` of the survivor that ends in `state`.
    ///
    /// The marks up to `step` stay as they were. So either those steps are dropped next, or this
    /// survivor has just been traced to step 0.
    #[inline(always)]
    pub fn ancestor(&mut self, step: u32, mut state: u8) -> u8 {
        let marked = core::mem::replace(&mut self.queue.marked, self.queue.pending);
        let mut at = self.queue.pending.saturating_sub(1);
        let mut slot = self.slot(at);
        while at > step {
            if slot.is_multiple_of(MARK_EVERY)
                && let Some(mark) = self.marks.get_mut((slot / MARK_EVERY) as usize)
                && core::mem::replace(mark, state) == state
                && at < marked
            {
                let first = self.slot(step + 1);
                at = step + 1 + first.next_multiple_of(MARK_EVERY).min(self.slots) - first;
                slot = self.slot(at);
                state = self.marks.get((slot / MARK_EVERY) as usize).copied().unwrap_or(0);
            }
            (state, at) = (self.parent(slot, state), at - 1);
            slot = if slot == 0 { self.slots } else { slot } - 1;
        }
        state
    }

    /// Drops the oldest `count` steps, at least one, and gives their states on the survivor that ends
    /// in `state`, oldest first.
    #[inline(always)]
    pub fn drain(&mut self, count: u32, state: u8, mut give: impl FnMut(u8)) {
        let mut state = self.ancestor(count - 1, state);
        // These rows are not needed again, so each keeps its own step's state in its first byte.
        for step in (1..count).rev() {
            let (slot, states) = (self.slot(step), self.states());
            let parent = self.parent(slot, state);
            set(self.rows, slot as usize * states, state);
            state = parent;
        }
        give(self.valid(state));
        (1..count).for_each(|step| give(self.valid(self.parent(self.slot(step), 0))));
        self.pop(count);
    }
}
