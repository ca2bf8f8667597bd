//! Decides which of a decoder's states to give out.

use super::detour::{Clock, Marks, detour, is_possible};
use super::survivors::{Cursor, Survivors};
use crate::kernel::matrix::Matrix;
use crate::kernel::work::Work;
use crate::model::sizes::{mark_rows, ring_blocks, ring_words};
use crate::numeric::cost::Cost;
use crate::numeric::words::{bytes_mut, cast, take_many, words};

/// One state of the decoded path. Each observation gets exactly one, in order.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
pub struct Decision {
    /// The state.
    pub state: u8,
    /// It had to be given out before the surviving paths agreed, so batch Viterbi may differ here.
    pub forced: bool,
    /// No short way led from the state before back to the best path, so the path starts afresh.
    pub after_break: bool,
}

words! {
    /// Where the output stands.
    pub struct Progress {
        pub cursor: Cursor,
        /// One more than the last state given out, if the survivors might not follow it, and else 0.
        pub guess: u32,
        pub clock: Clock,
    }
}

/// What the output must know of the chain and of δ.
#[derive(Clone, Copy)]
pub enum Paths<'a> {
    /// Any state can follow any other. One with no survivor has these bits as its deficit.
    Mixing { no_survivor: u32 },
    /// δ is costs.
    Wide { transitions: Matrix<'a, i32>, is_left_to_right: bool },
}

/// The end of a decoder at which states are given out.
pub struct Decider<'a> {
    pub progress: &'a mut Progress,
    /// The survivors, and then any marks.
    pub words: &'a mut [u32],
    pub lag: u32,
    pub delta: &'a [u32],
    pub leader: u8,
}

/// A step that has just been taken.
#[derive(Clone, Copy)]
pub struct Newest<'a> {
    pub from: &'a [u8],
    /// If this is false, each state that had a survivor still has one.
    pub may_have_losses: bool,
}

impl Decider<'_> {
    /// The words that it has for so many states.
    #[inline(always)]
    pub const fn words(states: usize, lag: usize, wide: usize) -> usize {
        states.saturating_add(ring_words(states, lag, wide))
    }

    /// Adds the newest step, and gives out all that is agreed or overdue. With no such step the input has ended,
    /// and the best path has no rivals.
    #[inline(always)]
    pub fn decide<const N: usize>(
        self,
        paths: Paths,
        newest: Option<Newest>,
        mut work: Work<N>,
        mut give: impl FnMut(Decision),
    ) -> Option<()> {
        let Self { progress: Progress { cursor, guess, clock }, mut words, lag, delta, leader } =
            self;
        let delta =
            delta.get(..work.states() * if matches!(paths, Paths::Wide { .. }) { 2 } else { 1 })?;
        let (states, is_end, blocks) =
            (work.states(), newest.is_none(), ring_blocks(work.states(), lag as usize) as u32);
        let (latest, ring) =
            (take_many(&mut words, states)?, take_many(&mut words, states * blocks as usize)?);
        let (anchors, bytes) = bytes_mut(words).split_at_mut_checked(states)?;
        let mut survivors = Survivors::new(cursor, latest, anchors, ring, blocks);
        let is_clear = clock.is_clear();
        let mut marks = Marks::new(clock, mark_rows(lag as usize) as u32, bytes);
        let is_alive = |state: usize| match paths {
            Paths::Mixing { no_survivor } => delta.get(state) != Some(&no_survivor),
            Paths::Wide { .. } => {
                cast::<_, Cost>(delta).get(state).is_some_and(|cost| cost.is_possible())
            }
        };
        if let Some(Newest { from, may_have_losses }) = newest {
            if matches!(paths, Paths::Wide { .. })
                && (!is_clear || may_have_losses && !(0..states).all(is_alive))
            {
                marks.push(states, is_alive);
            }
            survivors.push(from.get(..states)?, &mut work.lend().row()?);
        }
        let spare = work.take()?;
        // Only memory that has been overwritten holds a state that is out of range.
        let valid = |state: u8| if usize::from(state) < states { state } else { 0 };
        let has_merged = is_end || survivors.have_merged(leader, is_alive);
        while survivors.pending() > 0 {
            let mut run =
                survivors.oldest(leader, (!is_end).then_some(is_alive), has_merged, spare);
            let stranded = paths.stranded(*guess, run.state());
            if run.is_agreed() && stranded.is_none() {
                let mut state = 0;
                while run.is_agreed() {
                    state = valid(run.pop());
                    give(Decision { state, forced: false, after_break: false });
                }
                survivors.pop(run.popped());
                *guess = if is_end && survivors.pending() == 0 { 1 + u32::from(state) } else { 0 };
                if run.is_over() {
                    continue;
                }
                break;
            } else if !is_end && survivors.pending() <= lag {
                break;
            }
            let way = match (stranded, paths) {
                (Some(last), Paths::Wide { transitions, .. }) => detour(
                    transitions,
                    survivors.lend(),
                    marks.lend(),
                    last,
                    leader,
                    work.lend_to_general(),
                ),
                _ => Some(run.state()),
            };
            let state = valid(way.unwrap_or(run.state()));
            survivors.pop(1);
            *guess = 1 + u32::from(state);
            give(Decision { state, forced: true, after_break: way.is_none() });
            if !run.is_agreed() {
                break;
            }
        }
        Some(())
    }
}

impl Paths<'_> {
    /// The state that was last guessed, if `next` cannot follow it.
    #[inline(always)]
    fn stranded(self, guess: u32, next: u8) -> Option<u8> {
        let (Self::Wide { transitions, is_left_to_right }, last) =
            (self, guess.checked_sub(1)? as u8)
        else {
            return None;
        };
        let can_follow = match is_left_to_right {
            true => matches!(next.checked_sub(last), Some(0 | 1)),
            false => is_possible(transitions, last, next.into()),
        };
        (!can_follow).then_some(last)
    }
}
