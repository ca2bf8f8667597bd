//! The online decoder: Viterbi, one observation at a time, in a ring of fixed size.

pub use super::output::Decision;
use super::output::{Decider, Guess, Newest, Paths, Progress};
use super::room::Room;
use crate::emission::evidence::{Emission, Missing};
use crate::emission::model::Model;
use crate::error::Error;
use crate::inference::max_plus::{Delta, DeltaView, Head, Stepped, no_survivor, step};
use crate::kernel::{matrix::Matrix, work::Work};
use crate::model::chain::Chain;
use crate::model::sizes::decoder_work_words;
use crate::numeric::score::{Scale, Score};
use crate::numeric::total::Total;
use crate::numeric::words::{take_many, take_one, view_many, view_one};

/// The longest lag that a decoder can have.
/// Where `usize` has 16 bits it is 1000.
pub const MAX_LAG: usize = if usize::BITS == 16 { 1000 } else { (1_u32 << 20) as usize };

/// A decoder in borrowed words. Each call is given the model, which may change between them.
#[derive(Debug)]
pub struct Decoder<'a> {
    states: usize,
    lag: u32,
    room: Room,
    missing: &'a mut Missing,
    delta: Delta<'a>,
    total: Option<&'a mut Total>,
    progress: &'a mut Progress,
    output: &'a mut [u32],
}

/// A decoder that is only read.
#[derive(Clone, Copy, Debug)]
pub struct DecoderView<'a> {
    states: usize,
    missing: Missing,
    delta: DeltaView<'a>,
    total: Option<&'a Total>,
}

impl<'a> Decoder<'a> {
    /// The decoder in [`decoder_state_words`](crate::model::sizes::decoder_state_words), a total if it has room
    /// for one, and [`ring_words`](crate::model::sizes::ring_words).
    ///
    /// # Errors
    /// [`Error::Size`] for a lag that is not from 1 to [`MAX_LAG`], too few words, or ones that were overwritten.
    #[inline(always)]
    pub fn over(
        words: &'a mut [u32],
        states: usize,
        lag: usize,
        room: Room,
    ) -> Result<Self, Error> {
        Self::lay_out(words, states, lag, room).ok_or(Error::Size)
    }

    #[inline(always)]
    fn lay_out(mut words: &'a mut [u32], states: usize, lag: usize, room: Room) -> Option<Self> {
        if !(1..=MAX_LAG).contains(&lag) {
            return None;
        }
        let (missing, head) = (take_one(&mut words)?, take_one(&mut words)?);
        let delta = Delta { head, entries: take_many(&mut words, room.entries(states))? };
        let total = if room == Room::Scored { Some(take_one(&mut words)?) } else { None };
        let progress = take_one::<Progress>(&mut words)?;
        let output = words.get_mut(..Decider::words(states, lag, room.wide()))?;
        let lag = lag as u32;
        (progress.cursor.pending() <= lag).then_some(Self {
            states,
            lag,
            room,
            missing,
            delta,
            total,
            progress,
            output,
        })
    }

    /// Takes in one observation. `work` has [`decoder_work_words`]. See [`Decoder::push`](crate::Decoder::push).
    #[inline(always)]
    pub fn push<const N: usize, S: Score, E: Emission<S>>(
        &mut self,
        Model { chain, emission }: &Model<E, S>,
        input: E::Input<'_>,
        work: Work<N>,
        mut give: impl FnMut(Decision),
    ) -> Result<(), Error> {
        let admitted = emission.admit(input)?;
        let mut work = self.prepare(chain, work)?;
        let from = work.take_bytes().ok_or(Error::Buffer)?;
        let parent = self.delta.head.leader();
        let mut scratch = work.lend();
        let mut row = scratch.row().ok_or(Error::Buffer)?;
        let evidence = emission.scores::<N>(admitted, &mut row).ok_or(Error::Size)?;
        let Stepped { is_contested, may_have_losses } =
            step(chain, &mut self.delta, evidence, from, self.total.as_deref_mut(), scratch)
                .ok_or(Error::Impossible)?;
        *self.missing = evidence.missing;

        // The usual case, in short: every state comes from one, which settles the only step in waiting.
        if !is_contested
            && self.progress.cursor.pending() == 1
            && self.delta.view().has_rival(chain)
            && (chain.shape.mixes
                || self.progress.guess.state().is_none() && self.progress.clock.is_clear())
            && let Some(state) = parent.filter(|&state| usize::from(state) < work.states())
        {
            give(Decision { state, forced: false, after_break: false });
            self.progress.guess = Guess::NONE;
            return Ok(());
        }
        self.decide(chain, Some(Newest { from, may_have_losses }), work, give).ok_or(Error::Buffer)
    }

    /// Gives out every undecided state. `work` is as for a push. See [`Decoder::flush`](crate::Decoder::flush).
    #[inline(always)]
    pub fn flush<S: Score>(
        &mut self,
        chain: &Chain<S>,
        work: Work,
        give: impl FnMut(Decision),
    ) -> Result<(), Error> {
        let work = self.prepare(chain, work)?;
        self.decide(chain, None, work, give).ok_or(Error::Buffer)
    }

    #[inline(always)]
    fn prepare<'w, const N: usize, S: Score>(
        &mut self,
        chain: &Chain<S>,
        work: Work<'w, N>,
    ) -> Result<Work<'w, N>, Error> {
        self.room.check(self.states, chain.shape)?;
        let mut work = work.for_states(self.states, decoder_work_words(self.states))?;
        let taken = self.delta.conform(chain, work.lend()).ok_or(Error::Size)?;
        self.add(Scale::<S>::of_cost(taken));
        Ok(work)
    }

    #[inline(always)]
    fn add<S: Score>(&mut self, scale: Scale<S>) {
        if let Some(total) = &mut self.total {
            scale.add_to(total);
        }
    }

    /// Gives out the states that are agreed or overdue. Most pushes do not get here, so this calls a function that is
    /// not inlined. With a left-to-right chain every push does, so code for `N` states inlines it.
    #[inline(always)]
    fn decide<const N: usize, S: Score>(
        &mut self,
        chain: &Chain<S>,
        newest: Option<Newest>,
        work: Work<N>,
        give: impl FnMut(Decision),
    ) -> Option<()> {
        #[inline(never)]
        fn mixing<const N: usize, S: Score>(
            output: Decider,
            from: &[u8],
            work: Work<N>,
            give: impl FnMut(Decision),
        ) -> Option<()> {
            let paths = Paths::Mixing { no_survivor: no_survivor::<S>().bits() };
            output.decide(paths, Some(Newest { from, may_have_losses: true }), work, give)
        }
        #[inline(never)]
        fn any<const N: usize>(
            output: Decider,
            transitions: Matrix<i32>,
            is_left_to_right: bool,
            newest: Option<Newest>,
            work: Work<N>,
            give: impl FnMut(Decision),
        ) -> Option<()> {
            output.decide(Paths::Wide { transitions, is_left_to_right }, newest, work, give)
        }
        let (delta, leader) = (&*self.delta.entries, self.delta.head.leader().unwrap_or(0));
        let output =
            Decider { progress: self.progress, words: self.output, lag: self.lag, delta, leader };
        if chain.shape.mixes {
            return match newest {
                Some(Newest { from, .. }) => mixing::<N, S>(output, from, work, give),
                None => output.decide(Paths::Mixing { no_survivor: 0 }, None, work, give),
            };
        }
        let transitions = chain.costs()?.transitions;
        let is_left_to_right = chain.shape.is_left_to_right;
        match N != 0 && is_left_to_right {
            true => output.decide(
                Paths::Wide { transitions, is_left_to_right: true },
                newest,
                work,
                give,
            ),
            false => any(output, transitions, is_left_to_right, newest, work, give),
        }
    }

    /// Lends the decoder for reading.
    #[inline(always)]
    pub fn view(&self) -> DecoderView<'_> {
        DecoderView {
            states: self.states,
            missing: *self.missing,
            delta: self.delta.view(),
            total: self.total.as_deref(),
        }
    }
}

impl<'a> DecoderView<'a> {
    /// See [`Decoder::over`]. It needs no ring.
    #[inline(always)]
    pub fn over(mut words: &'a [u32], states: usize, room: Room) -> Result<Self, Error> {
        let mut lay_out = || {
            let missing = *view_one(&mut words)?;
            let head = *view_one::<Head>(&mut words)?;
            let delta = DeltaView { head, entries: view_many(&mut words, room.entries(states))? };
            let total = if room == Room::Scored { Some(view_one(&mut words)?) } else { None };
            Some(Self { states, missing, delta, total })
        };
        lay_out().ok_or(Error::Size)
    }

    /// The state that the best path is in now. There is none before the first observation.
    #[inline(always)]
    pub fn leader(&self) -> Option<u8> {
        self.delta.head.leader().filter(|&state| usize::from(state) < self.states)
    }

    /// The best path's log-probability, if the decoder has room for that, and otherwise 0.
    pub fn log_prob<S: Score>(&self) -> S::LogProb {
        self.total.map_or_else(Default::default, |&total| self.delta.log_prob::<S>(total))
    }

    /// How many features of the latest push were missing or out of range.
    #[inline(always)]
    pub fn ignored(&self) -> usize {
        self.missing.count()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::sizes::decoder_words;
    use crate::{Hmm, Tables};

    #[test]
    fn nothing_overflows_or_decays_past_2_to_the_32_steps() {
        let emission = [[0.9, 0.1], [0.2, 0.8]];
        let (mixing, apart) = ([[0.9, 0.1], [0.3, 0.7]], [[1.0, 0.0], [0.0, 1.0]]);
        for transition in [mixing, apart] {
            let hmm = Hmm::new(&Tables { start: [0.5; 2], transition, emission }).unwrap();
            let (mut words, mut work) =
                ([[0; decoder_words(2, 5)]; 2], [0_u32; decoder_work_words(2)]);
            let [mut young, mut old] =
                words.each_mut().map(|words| Decoder::over(words, 2, 5, Room::Scored).unwrap());
            (0..6).for_each(|_| old.total.as_mut().unwrap().add_doublings(i32::MIN));
            let (mut rng, mut given) = (fastrand::Rng::with_seed(1), 0);
            for _ in 0..100_000 {
                let symbol = rng.u8(..2);
                let [young, old] = [&mut young, &mut old].map(|decoder| {
                    let mut decisions = Vec::new();
                    decoder
                        .push(&hmm.view(), symbol, Work::<2>::new(&mut work), |own| {
                            decisions.push(own)
                        })
                        .unwrap();
                    decisions
                });
                assert_eq!(young, old);
                assert!(transition == mixing || young.iter().all(|decision| decision.forced));
                given += young.len();
            }
            assert!(given >= 100_000 - 5 && old.view().log_prob::<f32>() < -8e9);
            (0..12).for_each(|_| old.total.as_mut().unwrap().add_doublings(1 << 30));
            assert_eq!(old.view().log_prob::<f32>(), young.view().log_prob::<f32>());
        }
    }
}
