//! Decides which of a decoder's states to give out.

use super::detour::{Clock, Marks, detour, is_possible};
use super::survivors::{Cursor, Run, Survivors};
use crate::inference::max_plus::Form;
use crate::kernel::matrix::Matrix;
use crate::kernel::work::Work;
use crate::model::sizes::{mark_rows, ring_blocks, ring_words};

use crate::numeric::words::{bytes_mut, take_many, words};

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
        pub guess: Guess,
        pub clock: Clock,
    }
}

words! {
    /// The last state given out, if the survivors might not follow it.
    pub struct Guess {
        /// 0 if there is none, so that zeros are a fresh decoder.
        state_plus_one: u32,
    }
}

impl Guess {
    pub const NONE: Self = Self { state_plus_one: 0 };

    #[inline(always)]
    fn of(state: u8) -> Self {
        Self { state_plus_one: 1 + u32::from(state) }
    }

    #[inline(always)]
    pub fn state(self) -> Option<u8> {
        Some(self.state_plus_one.checked_sub(1)? as u8)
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
        let Self { progress: Progress { cursor, guess, clock }, words, lag, delta, leader } = self;
        let states = work.states();
        let is_end = newest.is_none();
        let form = paths.form();
        let delta = delta.get(..form.words(states))?;
        // It takes copies. Were it to borrow `paths`, code for a chain that mixes would link the detour.
        let is_alive = move |state: usize| form.has_survivor(delta, state);
        let mut history = History::over(cursor, clock, words, states, lag)?;
        if let Some(newest) = newest {
            history.push(paths, newest, is_alive, work.lend())?;
        }
        let spare = work.take()?;
        let has_merged = is_end || history.survivors.have_merged(leader, is_alive);
        while history.survivors.pending() > 0 {
            let mut run =
                history.survivors.oldest(leader, (!is_end).then_some(is_alive), has_merged, spare);
            let stranded = paths.stranded(*guess, run.state());
            if run.is_agreed() && stranded.is_none() {
                let last = give_agreed(&mut run, states, &mut give);
                history.survivors.pop(run.popped());
                *guess = if is_end && history.survivors.pending() == 0 {
                    Guess::of(last)
                } else {
                    Guess::NONE
                };
                if run.is_over() {
                    continue;
                }
                break;
            } else if !is_end && history.survivors.pending() <= lag {
                break;
            }
            let decision = history.force(paths, stranded, &run, leader, &mut work);
            *guess = Guess::of(decision.state);
            give(decision);
            if !run.is_agreed() {
                break;
            }
        }
        Some(())
    }
}

/// What a decoder keeps of its undecided steps.
struct History<'a> {
    survivors: Survivors<'a>,
    marks: Marks<'a>,
}

impl<'a> History<'a> {
    /// The history in [`Decider::words`].
    #[inline(always)]
    fn over(
        cursor: &'a mut Cursor,
        clock: &'a mut Clock,
        mut words: &'a mut [u32],
        states: usize,
        lag: u32,
    ) -> Option<Self> {
        let blocks = ring_blocks(states, lag as usize) as u32;
        let latest = take_many(&mut words, states)?;
        let ring = take_many(&mut words, states * blocks as usize)?;
        let (anchors, bytes) = bytes_mut(words).split_at_mut_checked(states)?;
        Some(Self {
            survivors: Survivors::new(cursor, latest, anchors, ring, blocks),
            marks: Marks::new(clock, mark_rows(lag as usize) as u32, bytes),
        })
    }

    /// Adds a step.
    #[inline(always)]
    fn push<const N: usize>(
        &mut self,
        paths: Paths,
        Newest { from, may_have_losses }: Newest,
        is_alive: impl Fn(usize) -> bool + Copy,
        mut work: Work<N>,
    ) -> Option<()> {
        let states = work.states();
        if matches!(paths, Paths::Wide { .. })
            && (!self.marks.are_clear() || may_have_losses && !(0..states).all(is_alive))
        {
            self.marks.push(states, is_alive);
        }
        self.survivors.push(from.get(..states)?, &mut work.row()?);
        Some(())
    }

    /// Decides and drops the oldest step, which is the first of `run`, without waiting for the survivors to agree.
    /// It takes the best path's state, or a detour if that cannot follow a `stranded` guess.
    #[inline(always)]
    fn force<const N: usize>(
        &mut self,
        paths: Paths,
        stranded: Option<u8>,
        run: &Run,
        leader: u8,
        work: &mut Work<N>,
    ) -> Decision {
        let way = match (stranded, paths) {
            (Some(last), Paths::Wide { transitions, .. }) => detour(
                transitions,
                self.survivors.lend(),
                self.marks.lend(),
                last,
                leader,
                work.lend_to_general(),
            ),
            _ => Some(run.state()),
        };
        let state = in_range(way.unwrap_or(run.state()), work.states());
        self.survivors.pop(1);
        Decision { state, forced: true, after_break: way.is_none() }
    }
}

/// Gives out the steps at the start of a run on which the survivors agree, and returns the last state.
#[inline(always)]
fn give_agreed(run: &mut Run, states: usize, give: &mut impl FnMut(Decision)) -> u8 {
    let mut state = 0;
    while run.is_agreed() {
        state = in_range(run.pop(), states);
        give(Decision { state, forced: false, after_break: false });
    }
    state
}

/// A state, or 0 if it is out of range. Only memory that has been overwritten holds such a state.
#[inline(always)]
fn in_range(state: u8, states: usize) -> u8 {
    if usize::from(state) < states { state } else { 0 }
}

impl Paths<'_> {
    #[inline(always)]
    fn form(self) -> Form {
        match self {
            Self::Mixing { no_survivor } => Form::Deficits { no_survivor },
            Self::Wide { .. } => Form::Costs,
        }
    }

    /// The state that was last guessed, if `next` cannot follow it.
    #[inline(always)]
    fn stranded(self, guess: Guess, next: u8) -> Option<u8> {
        let last = guess.state()?;
        let Self::Wide { transitions, is_left_to_right } = self else { return None };
        let can_follow = match is_left_to_right {
            true => matches!(next.checked_sub(last), Some(0 | 1)),
            false => is_possible(transitions, last, next.into()),
        };
        (!can_follow).then_some(last)
    }
}
