//! The online decoder: Viterbi, one observation at a time, in a ring of fixed size.

use super::detour::detour;
use super::forks::{Forks, only_parent};
use super::ring::{IMPOSSIBLE, Queue, Ring};
use crate::Error;
use crate::emission::Emission;
use crate::inference::max_plus::{Lead, MaxPlus, Survivors};
use crate::inference::states;
use crate::model::chain::{Chain, Logs};
use crate::numeric::cold;
use crate::numeric::rows::{copy, take};
use crate::numeric::score::Score;
use crate::numeric::words::{bytes_mut, cast_mut};

/// The longest lag that a decoder can have.
/// Where `usize` has 16 bits it is 1000.
pub const MAX_LAG: usize = if usize::BITS == 16 { 1000 } else { (1_u32 << 20) as usize };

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

/// What a decoder keeps besides its rows and its ring.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct Cursor {
    queue: Queue,
    lead: Lead,
    /// How many [`Forks`] there are, which is 0 only at first.
    forks: u16,
    /// One more than the last state given out, if the survivors might not follow it, and else 0.
    guess: u16,
    /// How many features the latest push counted as missing.
    ignored: u16,
}

impl Cursor {
    pub const NEW: Self =
        Self { queue: Queue::EMPTY, lead: Lead::NONE, forks: 0, guess: 0, ignored: 0 };

    /// The state that the best path is in now. There is none before the first observation.
    pub fn leader(&self) -> Option<u8> {
        (self.forks != 0).then_some(self.lead.leader)
    }

    /// How many features the latest push counted as missing.
    pub fn ignored(&self) -> usize {
        self.ignored.into()
    }
}

/// A decoder in borrowed memory.
pub(crate) struct Online<'a, const N: usize, S: Score> {
    pub chain: Chain<'a, N, Logs<S>>,
    pub lag: u32,
    pub cursor: &'a mut Cursor,
    /// δ, its residues, and the forks.
    pub rows: &'a mut [S],
    /// It has [`ring_bytes`](crate::model::sizes::ring_bytes).
    pub ring: &'a mut [u8],
}

impl<const N: usize, S: Score> Online<'_, N, S> {
    /// [`push`](Self::push) for whichever chain it has.
    #[inline(always)]
    pub fn push_any<E: Emission<S>>(
        self,
        observation: (&E, E::Input<'_>),
        work: (&mut [S], &mut [u8]),
        results: (impl FnMut(S::Long), impl FnMut(Decision)),
    ) -> Result<(), Error> {
        match self.chain.mixing() {
            Ok(chain) => Self { chain, ..self }.push::<true, E>(observation, work, results),
            Err(_) => self.push::<false, E>(observation, work, results),
        }
    }

    /// See [`Decoder::push`](crate::Decoder::push). It gives `taken` what it takes out of δ. The chain
    /// is known to mix if `MIXES`.
    ///
    /// `work` has two rows, and a third if the emission needs one. `from` has a byte a state.
    #[inline(always)]
    pub fn push<const MIXES: bool, E: Emission<S>>(
        self,
        (emission, input): (&E, E::Input<'_>),
        (mut work, from): (&mut [S], &mut [u8]),
        (taken, mut give): (impl FnMut(S::Long), impl FnMut(Decision)),
    ) -> Result<(), Error> {
        let Self { chain, lag, cursor, rows, ring } = self;
        let (states, admitted) = (states(&chain, emission)?, emission.admit(input)?);
        let (row, work) = (take(&mut work, E::ROWS * states)?, take(&mut work, 2 * states)?);
        let (from, mut rest) = (from.get_mut(..states).ok_or(Error::Buffer)?, &mut *rows);
        let mut delta =
            Survivors { scores: take(&mut rest, states)?, residues: take(&mut rest, states)? };

        let logs = emission.logs(admitted, row).ok_or(Error::Size)?;
        let previous = (cursor.forks != 0).then_some(cursor.lead);
        let lead = (MaxPlus::<N, S, MIXES> { chain, wide: None })
            .step((previous, &mut delta), logs, (from, work), taken)
            .ok_or(Error::Impossible)?;
        (cursor.lead, cursor.ignored) = (lead, E::ignored(admitted));

        // The usual case, in short: every state comes from one, which settles the only step in waiting.
        if MIXES
            && let Some(parent) = only_parent(from, (delta.scores, lead.leader))
            && cursor.queue.replace_only()
        {
            (cursor.forks, cursor.guess) = (1, 0);
            give(Decision { state: parent, forced: false, after_break: false });
        } else {
            Self { chain, lag, cursor, rows, ring }
                .decide::<MIXES>(from, work, give)
                .ok_or(Error::Size)?;
        }
        Ok(())
    }

    /// Adds the step whose back-pointers are `from`, and gives out all that is settled or overdue.
    #[inline(never)]
    fn decide<const MIXES: bool>(
        &mut self,
        from: &[u8],
        work: &mut [S],
        mut give: impl FnMut(Decision),
    ) -> Option<()> {
        let (chain, cursor, states) = (self.chain, &mut *self.cursor, self.chain.states());
        let (scores, rest) = self.rows.get_mut(..3 * states)?.split_at_mut_checked(states)?;
        let (from, work) = (from.get(..states)?, work.get_mut(..2 * states)?);
        let mut ring = Ring::<N>::new(&mut cursor.queue, self.lag, states, self.ring)?;
        let mut forks = Forks { list: cast_mut(rest.get_mut(states..)?), len: &mut cursor.forks };
        let (leader, guess) = (cursor.lead.leader, &mut cursor.guess);

        let undecided = forks.advance((scores, leader), from, ring.newest(), work);
        let row = ring.push()?;
        copy(from, row);
        for (from, score) in row.iter_mut().zip(&*scores).filter(|_| !MIXES) {
            *from = if score.is_possible() { *from } else { IMPOSSIBLE };
        }

        let mut output = Output::<N, S, MIXES> { chain, ring, leader, guess };
        let agreed = |ring: &Ring<N>| ring.pending().saturating_sub(undecided);
        if output.ring.pending() > self.lag && (agreed(&output.ring) == 0 || !output.can_follow()) {
            cold();
            give(output.force(work));
        }
        if agreed(&output.ring) > 0 && output.can_follow() {
            output.give(agreed(&output.ring), give);
            *output.guess = 0;
        }
        Some(())
    }

    /// See [`Decoder::flush`](crate::Decoder::flush). `work` has a row.
    #[inline(always)]
    pub fn flush<const MIXES: bool>(
        self,
        work: &mut [S],
        mut give: impl FnMut(Decision),
    ) -> Result<(), Error> {
        let Self { chain, lag, cursor, ring, .. } = self;
        let ring =
            Ring::<N>::new(&mut cursor.queue, lag, chain.states(), ring).ok_or(Error::Size)?;
        let (leader, guess) = (cursor.lead.leader, &mut cursor.guess);
        let mut output = Output::<N, S, MIXES> { chain, ring, leader, guess };
        while output.ring.pending() > 0 && !output.can_follow() {
            give(output.force(work));
        }
        if output.ring.pending() > 0 {
            output.give(output.ring.pending(), give);
            *output.guess = 1 + u16::from(leader);
        }
        Ok(())
    }
}

/// The end of the ring at which states are given out.
struct Output<'a, const N: usize, S: Score, const MIXES: bool> {
    chain: Chain<'a, N, Logs<S>>,
    ring: Ring<'a, N>,
    leader: u8,
    guess: &'a mut u16,
}

impl<const N: usize, S: Score, const MIXES: bool> Output<'_, N, S, MIXES> {
    /// The last state given out, if the best path cannot follow it.
    #[inline(always)]
    fn stranded(&mut self) -> Option<u8> {
        let last = self.guess.checked_sub(1).filter(|_| !MIXES)? as u8;
        (!self.chain.sized::<0>().allows(last, self.ring.ancestor(0, self.leader))).then_some(last)
    }

    #[inline(always)]
    fn can_follow(&mut self) -> bool {
        self.stranded().is_none()
    }

    /// Decides the oldest step by the best path so far, or by a detour that leads back to it.
    #[inline(always)]
    fn force(&mut self, work: &mut [S]) -> Decision {
        let best = self.ring.ancestor(0, self.leader);
        let way = self.stranded().map_or(Some(best), |last| {
            detour(self.chain.sized(), self.ring.any_size(), (last, self.leader), bytes_mut(work))
        });
        self.ring.pop(1);
        let state = self.ring.valid(way.unwrap_or(best));
        *self.guess = 1 + u16::from(state);
        Decision { state, forced: true, after_break: way.is_none() }
    }

    /// Gives out the oldest steps of the best path.
    #[inline(always)]
    fn give(&mut self, count: u32, mut give: impl FnMut(Decision)) {
        self.ring.drain(count, self.leader, |state| {
            give(Decision { state, forced: false, after_break: false })
        });
    }
}
