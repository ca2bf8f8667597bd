//! Finding gestures in endless input, most of which is none of them.
//!
//! One model is the *background*, which follows all the input. Each other is a class. The *filler* is the
//! background, but for the price of a *switch* it may also rest in any one state of a class. A stretch of input
//! *scores* what a class's best path through it has over the filler. So a pose earns at most one switch however
//! long it is held, and a gesture scores by how many of its poses come in their order.
//!
//! A stretch of a plausible length that scores more than the *price* is a candidate, and a better one
//! that overlaps it takes its place. It is reported once it has stood for the *wait*, or the next
//! candidate follows it, unless an unfinished path that overlaps it is ahead, or within a switch. Those paths are
//! then dropped. Repetitions blend into each other, so a stretch may share up to a quarter of itself and of
//! the one before, which keeps those inputs. A candidate of its class's greatest length was still gaining,
//! and is not reported.

use super::tokens::{Ending, Tick, Tokens};
use crate::emission::evidence::{Emission, Missing};
use crate::emission::model::Model;
use crate::error::Error;
use crate::kernel::{self, Lead, tokens::stay_or_switch, work::Work};
use crate::model::chain::Chain;
use crate::model::sizes::spotter_work_words;
use crate::numeric::math::max;
use crate::numeric::rows::get;
use crate::numeric::score::Score;
use crate::numeric::words::{take_many, take_one, view_one, words};

/// A gesture that a spotter has found. Its inputs count from 0, at a fresh spotter's first.
#[derive(Clone, Copy, Debug, PartialEq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
pub struct Event {
    /// The gesture's class.
    pub index: usize,
    /// The gesture's first input.
    pub start: u64,
    /// One past its last.
    pub end: u64,
    /// How far its class's model is ahead of the filler there, in nats. It is above its class's price.
    pub score: f32,
}

impl Event {
    /// Counts the event's inputs in readings, for a model that takes a step for each `stride` of them.
    #[must_use]
    pub fn in_readings(self, stride: u64) -> Self {
        Self { start: self.start.wrapping_mul(stride), end: self.end.wrapping_mul(stride), ..self }
    }
}

/// What a spotter has besides its models.
#[derive(Clone, Copy, Debug)]
pub struct Rules<'a, S = f32> {
    /// The score that an event must exceed, unless the spotter has a price of its own.
    pub price: S,
    /// The inputs for which a candidate must stand.
    pub wait: u32,
    /// One for each class.
    pub classes: &'a [ClassRules<S>],
}

words! {
    /// What a spotter asks of one class's events.
    pub struct ClassRules<S> {
        /// The fewest inputs.
        pub shortest: u32,
        /// A number of inputs that is too many.
        pub longest: u32,
        /// The share of the price that it must exceed, which is at most 1.
        pub share: S,
        /// What the filler pays to rest in one of its states. With 0 it never does.
        pub switch: S,
    }
}

/// A spotter's models, which all have the same number of states.
#[derive(Clone, Copy, Debug)]
pub struct Models<'a, I, E, S = f32> {
    /// One for each class.
    pub classes: I,
    /// The background.
    pub background: Model<'a, E, S>,
    /// Whether each class's chain [is linear](Chain::is_linear), and the background's is dense and mixes.
    pub(crate) are_linear: bool,
}

impl<'a, I: Iterator<Item = Model<'a, E, S>> + Clone, E: Emission<S>, S: Score>
    Models<'a, I, E, S>
{
    /// Joins models that read an input alike.
    pub fn new(classes: I, background: Model<'a, E, S>) -> Self {
        let are_linear = background.chain.shape.is_in(crate::model::shape::Family::Dense)
            && classes.clone().all(|model| model.chain.is_linear());
        Self { classes, background, are_linear }
    }
}

words! {
    /// A stretch of input, unless its length is 0.
    struct Candidate<S> {
        score: S,
        length: u32,
        /// The inputs since its last.
        age: u32,
        index: u32,
    }
}

words! {
    /// A spotter without its scores and its tokens.
    pub struct SpotterView<S> {
        /// The spotter's own price, or else 0.
        price: S,
        /// The inputs so far, low word first.
        inputs: [u32; 2],
        /// How many of the latest of them are in no event that has been reported.
        free: u32,
        /// How many more of them a path may have.
        shared: u32,
        /// What the filler gained on the background at the latest. It has yet to be taken from the tokens.
        excess: S,
        pending: Candidate<S>,
        /// The inputs until a path may have to be dropped.
        due: u32,
        missing: Missing,
        /// The background's.
        leader: u32,
    }
}

/// A spotter in borrowed words, of which the first is a price of its own, or else 0.
#[derive(Debug)]
pub struct Spotter<'a, S = f32> {
    state: &'a mut SpotterView<S>,
    background: &'a mut [S],
    tokens: &'a mut [u32],
}

/// Two events may overlap by at most min(length₁, length₂) / `SHARED` inputs.
const SHARED: u32 = 4;

impl<S: Score> Candidate<S> {
    const NONE: Self = Self { score: S::ZERO, length: 0, age: 0, index: 0 };

    /// Without the inputs that it shares with the stretch before it, if those are few enough. The latest
    /// `free` inputs came after that stretch, which spares as many as `shared`.
    #[inline(always)]
    fn after(self, free: u32, shared: u32, rules: &Rules<S>) -> Option<Self> {
        let length = self.length.min(free);
        let own = rules.classes.get(self.index as usize)?;
        let fits = length >= own.shortest.max(1)
            && self.length - length <= shared.min(self.length / SHARED);
        fits.then_some(Self { length, ..self })
    }
}

impl<'a, S: Score> Spotter<'a, S> {
    /// The spotter in [`spotter_words`](crate::model::sizes::spotter_words).
    ///
    /// # Errors
    /// [`Error::Buffer`].
    #[inline(always)]
    pub fn over(mut words: &'a mut [u32], states: usize, classes: usize) -> Result<Self, Error> {
        let mut lay_out = || {
            let state = take_one(&mut words)?;
            let background = take_many(&mut words, states)?;
            Some(Self { state, background, tokens: take_many(&mut words, 3 * states * classes)? })
        };
        lay_out().ok_or(Error::Buffer)
    }

    /// Takes in one input, and returns the event that this settles, if any. `work` has [`spotter_work_words`].
    #[inline(always)]
    pub fn push<'m, const N: usize, E: Emission<S>>(
        &mut self,
        Models { classes, background, are_linear }: Models<
            impl Iterator<Item = Model<'m, E, S>>,
            E,
            S,
        >,
        rules: Rules<S>,
        input: E::Input<'_>,
        work: Work<N>,
    ) -> Result<Option<Event>, Error> {
        let (states, state) = (self.background.len(), &mut *self.state);
        if background.states() != states || self.tokens.len() != 3 * states * rules.classes.len() {
            return Err(Error::Size);
        }
        let mut work = work.for_states(states, spotter_work_words(states))?;
        let admitted = background.emission.admit_for_all(input)?;
        let mut row = work.row().ok_or(Error::Buffer)?;
        let evidence = background.emission.scores::<N>(admitted, &mut row).ok_or(Error::Size)?;
        let lead = follow(
            &background.chain,
            are_linear,
            evidence.row,
            self.background,
            state.leader,
            work.lend(),
        )
        .ok_or(Error::Impossible)?;
        (state.leader, state.missing) = (lead.state.into(), evidence.missing);
        state.due = state
            .due
            .checked_sub(1)
            .unwrap_or_else(|| state.expire(rules.classes, are_linear, self.tokens, states));

        let price = if state.price.bits() << 1 == 0 { rules.price } else { state.price };
        let fresh = state.excess;
        let tick = Tick { now: state.inputs[0], fresh, offset: lead.score.plus(fresh) };
        let (mut best, mut excess) = (Candidate::NONE, S::ZERO);
        let each = rules.classes.iter().zip(classes).zip(Tokens::each(self.tokens, work.states()));
        for (index, ((own, Model { chain, emission }), mut tokens)) in each.enumerate() {
            let evidence = emission
                .scores::<N>(admitted, &mut row)
                .filter(|_| chain.states() == states)
                .ok_or(Error::Size)?;
            tokens.step(&chain, are_linear, evidence.row, tick, work.lend()).ok_or(Error::Size)?;
            if own.switch.bits() != 0 {
                let top =
                    stay_or_switch::<N, S>(tokens.filler_scores, evidence.row, fresh, lead.score);
                excess = max(top.ok_or(Error::Size)?.wrapping_minus(own.switch), excess);
            }
            let bar = max(price.scaled(own.share), best.score);
            if let Some(Ending { score, length }) =
                tokens.best_end(&chain, are_linear, bar, tick.now, own.shortest)
            {
                best = Candidate { score, length, age: 0, index: index as u32 };
            }
        }
        state.excess = excess;
        let inputs = state.inputs().wrapping_add(1);
        state.inputs = [inputs as u32, (inputs >> 32) as u32];
        state.free = state.free.saturating_add(1);
        if best.length == 0 && state.pending.length == 0 {
            return Ok(None);
        }
        Ok(state.decide(best, &Rules { price, ..rules }, self.tokens, states))
    }

    /// Reports the pending candidate without waiting, as at the end of the input. More may follow.
    /// Whatever the memory held, its class is one of so many.
    #[inline(always)]
    pub fn flush(&mut self, classes: usize) -> Option<Event> {
        self.state.report(classes)
    }
}

impl<S: Score> SpotterView<S> {
    /// See [`Spotter::over`].
    #[inline(always)]
    pub fn over(mut words: &[u32]) -> Result<&Self, Error> {
        view_one(&mut words).ok_or(Error::Buffer)
    }

    /// How many features of the latest push were missing or out of range.
    #[inline(always)]
    pub fn ignored(&self) -> usize {
        self.missing.count()
    }

    fn inputs(&self) -> u64 {
        u64::from(self.inputs[1]) << 32 | u64::from(self.inputs[0])
    }

    /// Drops the paths that are too long, or overlap an event. Returns for how many more inputs none can be.
    #[inline(never)]
    fn expire(
        &self,
        classes: &[ClassRules<S>],
        are_linear: bool,
        tokens: &mut [u32],
        states: usize,
    ) -> u32 {
        // The zeros of a fresh spotter are no tokens. Seen from input 1, they expire.
        let now = self.inputs[0] | u32::from(self.inputs() == 0);
        let mut due = u32::MAX;
        for (mut tokens, own) in Tokens::<S>::each(tokens, states).zip(classes) {
            let oldest = own.longest.saturating_sub(1);
            due = due.min(oldest.wrapping_sub(tokens.expire(
                are_linear,
                now,
                oldest.min(self.free.saturating_add(self.shared)),
            )));
        }
        due
    }

    /// Weighs the pending candidate against the `best` that ends now.
    #[inline(never)]
    fn decide(
        &mut self,
        best: Candidate<S>,
        rules: &Rules<S>,
        tokens: &mut [u32],
        states: usize,
    ) -> Option<Event> {
        let best = self.admit(best, rules).unwrap_or(Candidate::NONE);
        if self.pending.length == 0 {
            self.pending = best;
            return None;
        }
        self.pending.age = self.pending.age.saturating_add(1);
        let Candidate { score, length, age, index } = self.pending;
        let shared = length / SHARED;
        let next = best.after(age, shared, rules);
        if next.is_none() && best.score > score {
            self.pending = best;
            return None;
        } else if age < rules.wait && next.is_none() {
            return None;
        }
        // A path that overlaps it must beat both it and the one that follows it.
        let bar = score.plus(next.map_or(S::ZERO, |next| next.score)).plus(self.excess);
        let now = self.inputs[0];
        let is_ahead = |(class, (tokens, own)): (usize, (Tokens<S>, &ClassRules<S>))| {
            // A longer gesture that starts as this one does only keeps level, until its next pose.
            let level = if class as u32 == index { bar } else { bar.minus(own.switch) };
            tokens.scores.iter().zip(&*tokens.starts).enumerate().any(
                |(state, (&score, &start))| {
                    score > if state + 1 < states { level } else { bar }
                        && now.wrapping_sub(start) > age.saturating_add(shared)
                },
            )
        };
        if Tokens::each(tokens, states).zip(rules.classes).enumerate().any(is_ahead) {
            return None;
        }
        let is_whole = rules.classes.get(index as usize).is_some_and(|own| length < own.longest);
        let event = self.report(rules.classes.len()).filter(|_| is_whole);
        self.pending = next.unwrap_or(Candidate::NONE);
        event
    }

    /// A path that ends now as a candidate, if it beats the filler by its price and follows the last event.
    #[inline(always)]
    fn admit(&self, path: Candidate<S>, rules: &Rules<S>) -> Option<Candidate<S>> {
        let own = rules.classes.get(path.index as usize)?;
        let score = path.score.minus(self.excess);
        let beats_price = score > rules.price.scaled(own.share);
        if !beats_price {
            return None;
        }
        Candidate { score, ..path }.after(self.free, self.shared, rules)
    }

    /// Drops the pending candidate, and returns it if its class is one of so many.
    #[inline(never)]
    fn report(&mut self, classes: usize) -> Option<Event> {
        let Candidate { score, length, age, index } =
            core::mem::replace(&mut self.pending, Candidate::NONE);
        if length > 0 {
            (self.free, self.shared, self.due) = (age, length / SHARED, 0);
        }
        (length > 0 && (index as usize) < classes).then(|| {
            let end = self.inputs().wrapping_sub(age.into());
            let (start, score) = (end.wrapping_sub(length.into()), S::nats(score.times(1)));
            Event { index: index as usize, start, end, score }
        })
    }
}

/// One step of the background: δ(k) = ln b(k, x) + max(δ(k) + ln a(k, k), ln a(leader, k)), where the
/// leader's δ is 0. Other sources seldom win, and would cost as much as a class does. It may start in
/// any state. Returns the new leader and what it took out, unless the input is impossible.
#[inline(always)]
fn follow<const N: usize, S: Score>(
    chain: &Chain<S>,
    is_dense: bool,
    evidence: &[S],
    scores: &mut [S],
    leader: u32,
    mut work: Work<N>,
) -> Option<Lead<S>> {
    let states = work.states();
    let mut sums = work.row::<S>()?;
    let matrix = chain.logs()?.transitions;
    let leader = (leader as usize).min(states.checked_sub(1)?);
    for (state, (sum, (score, &own))) in
        sums.iter_mut().zip(scores.iter().zip(evidence)).enumerate()
    {
        let entry = |source| {
            if is_dense {
                matrix.row(source)?.get(state).copied()
            } else {
                Some(chain.log(source, state))
            }
        };
        *sum = own.plus(max(score.plus(entry(state)?), entry(leader)?));
    }
    let lead = Some(kernel::lead(states, |state| get(&sums, state)))
        .filter(|lead| lead.score.is_possible())?;
    scores.iter_mut().zip(&*sums).for_each(|(score, sum)| *score = sum.minus(lead.score));
    Some(lead)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::sizes::spotter_words;
    use crate::{Hmm, Tables};

    #[test]
    fn events_are_the_same_across_2_to_the_32_inputs() {
        let emission = [[0.9, 0.05, 0.05], [0.05, 0.9, 0.05]];
        let rise =
            Hmm::new(&Tables { start: [1.0, 0.0], transition: [[0.8, 0.2], [0.0, 1.0]], emission });
        let rest =
            Tables { start: [0.5; 2], transition: [[0.5; 2]; 2], emission: [[0.1, 0.1, 0.8]; 2] };
        let (rise, rest) = (rise.unwrap().with_end(&[0.0, 1.0]).unwrap(), Hmm::new(&rest).unwrap());
        let (models, rules) = (
            Models::new([rise.view()].into_iter(), rest.view()),
            Rules {
                price: 8.0,
                wait: 3,
                classes: &[ClassRules { shortest: 4, longest: 12, share: 1.0, switch: 0.0 }],
            },
        );
        let events = |first: u64| {
            let mut words = [0; spotter_words(2, 1)];
            let mut spotter = Spotter::over(&mut words, 2, 1).unwrap();
            spotter.state.inputs = [first as u32, (first >> 32) as u32];
            spotter.tokens[..2].fill(f32::NEG_INFINITY.to_bits());
            let input = [2, 2, 2, 0, 0, 0, 1, 1, 1, 2, 2, 2, 2].into_iter().cycle().take(65);
            let events = input.filter_map(|symbol| {
                spotter
                    .push(models.clone(), rules, symbol, Work::<2>::new(&mut [0_u32; 6]))
                    .unwrap()
            });
            Vec::from_iter(
                events.map(|event| (event.start - first, event.end - first, event.score)),
            )
        };
        assert_eq!(events(0).len(), 5);
        assert_eq!((events(0)[1].0, events(0)[1].1), (16, 22));
        (1..40).for_each(|early| assert_eq!(events((1 << 32) - early), events(0)));
    }
}
