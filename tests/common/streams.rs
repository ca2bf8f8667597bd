//! Streams of any size, with their work. Their memory is never freed.

use super::work;
use uhmm::raw::{self, Arithmetic, Chain, Emission, Model, Room, Score, sizes};
use uhmm::{Decision, Error};

/// Just the words that the formulas ask for, all 0.
fn fresh(words: usize, room: Room) -> &'static mut [u32] {
    vec![0; words + if room == Room::Scored { sizes::total_words() } else { 0 }].leak()
}

pub struct AnyFilter<S: 'static = f32> {
    states: usize,
    room: Room,
    filter: raw::Filter<'static, S>,
}

impl<S: Arithmetic> AnyFilter<S> {
    pub fn new(states: usize, room: Room) -> Self {
        let words = fresh(sizes::filter_state_words(states, room.wide()), room);
        Self { states, room, filter: raw::Filter::over(words, states, room).unwrap() }
    }

    pub fn push<E: Emission<S>>(
        &mut self,
        model: &Model<E, S>,
        input: E::Input<'_>,
    ) -> Result<(), Error> {
        let words = sizes::sum_step_words(self.states, self.room.wide());
        work(words, |work| self.filter.push(model, input, work))
    }

    pub fn belief(&self, chain: &Chain<S>) -> Vec<S> {
        let mut belief = vec![S::IMPOSSIBLE; self.states];
        self.filter.view().belief(chain, &mut belief).unwrap();
        belief
    }

    pub fn log_likelihood(&self) -> S::LogProb {
        self.filter.view().log_likelihood()
    }

    pub fn latest_log_likelihood(&self) -> S::LogProb {
        self.filter.view().latest_log_likelihood()
    }
}

pub struct AnyDecoder {
    work_words: usize,
    decoder: raw::Decoder<'static>,
}

impl AnyDecoder {
    pub fn new(states: usize, lag: usize, room: Room) -> Self {
        let wide = room.wide();
        let words = sizes::decoder_state_words(states, wide) + sizes::ring_words(states, lag, wide);
        let decoder = raw::Decoder::over(fresh(words, room), states, lag, room).unwrap();
        Self { work_words: sizes::decoder_work_words(states), decoder }
    }

    pub fn push<S: Score, E: Emission<S>>(
        &mut self,
        model: &Model<E, S>,
        input: E::Input<'_>,
        give: impl FnMut(Decision),
    ) -> Result<(), Error> {
        work(self.work_words, |work| self.decoder.push(model, input, work, give))
    }

    pub fn flush<S: Score>(&mut self, chain: &Chain<S>, give: impl FnMut(Decision)) {
        work(self.work_words, |work| self.decoder.flush(chain, work, give)).unwrap();
    }

    /// The state that the best path is in, and its log-probability.
    pub fn best<S: Score>(&self) -> Option<(u8, S::LogProb)> {
        let view = self.decoder.view();
        view.leader().map(|state| (state, view.log_prob::<S>()))
    }
}
