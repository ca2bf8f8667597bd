//! Finding gestures in endless input, most of which is none of them.
//!
//! One model is the *background*, which follows all the input. Each other is a
//! class. A stretch of input *scores* what a class's best path through it has over the background.
//!
//! A stretch of a plausible length that scores more than the *price* is a candidate, and a better one
//! that overlaps it takes its place. It is reported once it has stood for the *wait*, or the next
//! candidate follows it, unless an unfinished path that overlaps it is already ahead. Those paths are
//! then dropped, so events never overlap. A candidate of its class's greatest length was still gaining, as
//! it does on a frozen sensor, and is not reported.

use super::tokens::Tokens;
use crate::Error;
use crate::emission::Emission;
use crate::inference::states;
use crate::kernel;
use crate::model::chain::{Chain, Logs};
use crate::numeric::rows::{rows_mut, take, take_rows};
use crate::numeric::score::Score;

/// A gesture that a spotter has found. Its inputs count from 0, at a fresh spotter's first.
#[derive(Clone, Copy, Debug, PartialEq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
pub struct Event {
    /// Its class.
    pub index: usize,
    /// Its first input.
    pub start: u64,
    /// One past its last.
    pub end: u64,
    /// How far its class's model is ahead of the background there, in nats. It is above the price.
    pub score: f32,
}

/// What a spotter has besides its models.
#[derive(Clone, Copy, Debug)]
pub struct Rules<'a, S = f32> {
    /// The score that an event must exceed.
    pub price: S,
    /// The inputs for which a candidate must stand.
    pub wait: u32,
    /// For each class, the fewest inputs of an event, and a number that is too many.
    pub lengths: &'a [[u32; 2]],
}

/// A stretch of input, unless its length is 0.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
struct Candidate<S> {
    score: S,
    length: u32,
    /// The inputs since its last.
    age: u32,
    index: u32,
}

/// A spotter without its models and its tokens, which are two rows a model.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct Spotter<S: Score = f32> {
    /// The inputs so far, low word first.
    rows: [u32; 2],
    /// How many of the latest of them are in no event that has been reported.
    free: u32,
    pending: Candidate<S>,
    /// The inputs until a path may have to be dropped.
    due: u32,
    ignored: u16,
    /// The background's.
    leader: u8,
}

impl<S: Score> Spotter<S> {
    const NONE: Candidate<S> = Candidate { score: S::ZERO, length: 0, age: 0, index: 0 };

    /// One that has seen nothing.
    pub const NEW: Self =
        Self { rows: [0; 2], free: 0, pending: Self::NONE, due: 0, ignored: 0, leader: 0 };

    fn rows(&self) -> u64 {
        u64::from(self.rows[1]) << 32 | u64::from(self.rows[0])
    }

    /// Takes in one input, and returns the event that this settles, if any.
    ///
    /// The `classes` and the `background` have the same number of states, and `work` has three rows.
    /// With `LINEAR`, the background's chain mixes, and each other [is linear](Chain::is_linear).
    #[inline(always)]
    pub fn push<'m, const N: usize, const LINEAR: bool, E: Emission<S>>(
        &mut self,
        (rules, classes, background): (
            Rules<S>,
            impl Iterator<Item = (Chain<'m, N, Logs<S>>, E)>,
            (Chain<N, Logs<S>>, E),
        ),
        input: E::Input<'_>,
        (mut memory, mut work): (&mut [S], &mut [S]),
    ) -> Result<Option<Event>, Error> {
        let ((chain, emission), now) = (background, self.rows[0]);
        let (states, admitted) = (states(&chain, &emission)?, emission.admit(input)?);
        let scores = take(&mut memory, states)?;
        let memory = take_rows(&mut memory, rules.lengths.len(), 2 * states)?;
        let (row, work) = (take(&mut work, states)?, take(&mut work, 2 * states)?);

        let logs = emission.logs(admitted, row).ok_or(Error::Size)?.row;
        let offset = follow::<N, LINEAR, S>(chain, logs, (scores, &mut self.leader), work)
            .ok_or(Error::Impossible)?;
        self.due = match self.due.checked_sub(1) {
            Some(due) => due,
            None => self.expire::<N, LINEAR>(rules.lengths, (memory, states)),
        };
        let (mut best, mut rest) = (Candidate { score: rules.price, ..Self::NONE }, &mut *memory);
        for (index, ((chain, emission), [shortest, _])) in classes.zip(rules.lengths).enumerate() {
            let mut tokens = Tokens(take(&mut rest, 2 * states)?);
            let logs = emission.logs(admitted, row).ok_or(Error::Size)?.row;
            tokens.step::<N, LINEAR>(&chain, (logs, offset), now, work).ok_or(Error::Size)?;
            if let Some((score, length)) =
                tokens.best_end::<LINEAR>(chain.end(), best.score, (now, shortest))
            {
                best = Candidate { score, length, age: 0, index: index as u32 };
            }
        }
        let rows = self.rows().wrapping_add(1);
        (self.rows, self.free) = ([rows as u32, (rows >> 32) as u32], self.free.saturating_add(1));
        self.ignored = E::ignored(admitted);
        if self.pending.length == 0 {
            self.pending = if best.length == 0 { Self::NONE } else { best };
            return Ok(None);
        }
        Ok(self.decide(best, &rules, (memory, states)))
    }

    /// Drops the paths that are too long, or overlap an event. Returns for how many more inputs none can be.
    #[inline(never)]
    fn expire<const N: usize, const LINEAR: bool>(
        &self,
        lengths: &[[u32; 2]],
        (memory, states): (&mut [S], usize),
    ) -> u32 {
        // The zeros of a fresh spotter are no tokens. Seen from row 1, they expire.
        let (now, mut due) = (self.rows[0] | u32::from(self.rows() == 0), u32::MAX);
        for (tokens, [_, longest]) in
            rows_mut(memory, 2 * if N == 0 { states } else { N }).zip(lengths)
        {
            let oldest = longest.saturating_sub(1);
            due = due.min(
                oldest.wrapping_sub(Tokens(tokens).expire::<LINEAR>(now, oldest.min(self.free))),
            );
        }
        due
    }

    /// Weighs the pending candidate against the `best` that ends now.
    #[inline(never)]
    fn decide(
        &mut self,
        best: Candidate<S>,
        rules: &Rules<S>,
        (memory, states): (&mut [S], usize),
    ) -> Option<Event> {
        self.pending.age = self.pending.age.saturating_add(1);
        let Candidate { score, length, age, index } = self.pending;
        let follows = (1..=age).contains(&best.length);
        if best.length > age && best.score > score {
            self.pending = best;
            return None;
        } else if age < rules.wait && !follows {
            return None;
        }
        let (both, now) =
            (if follows { score.bounded_plus(best.score) } else { score }, self.rows[0]);
        let is_ahead = |(&mut score, &mut start): (&mut S, &mut u32)| {
            score > both && now.wrapping_sub(start) > age
        };
        if rows_mut(memory, 2 * states).any(|tokens| Tokens(tokens).each().any(is_ahead)) {
            return None;
        }
        let is_whole = rules.lengths.get(index as usize).is_some_and(|own| length < own[1]);
        let event = self.flush(if is_whole { usize::MAX } else { 0 });
        self.pending = if follows { best } else { Self::NONE };
        event
    }

    /// Reports the pending candidate without waiting, as at the end of the input. More may follow.
    /// Whatever the memory held, its class is one of so many.
    #[inline(never)]
    pub fn flush(&mut self, classes: usize) -> Option<Event> {
        let Candidate { score, length, age, index } =
            core::mem::replace(&mut self.pending, Self::NONE);
        if length > 0 {
            (self.free, self.due) = (age, 0);
        }
        (length > 0 && (index as usize) < classes).then(|| {
            let end = self.rows().wrapping_sub(age.into());
            let (start, score) = (end.wrapping_sub(length.into()), S::nats(score.times(1)));
            Event { index: index as usize, start, end, score }
        })
    }

    /// How many features the latest push counted as missing.
    pub fn ignored(&self) -> usize {
        self.ignored.into()
    }
}

/// One step of the background: δ(k) = ln b(k, x) + max(δ(k) + ln a(k, k), ln a(leader, k)), where the
/// leader's δ is 0. Other sources seldom win, and would cost as much as a class does. It may start in
/// any state. Returns what it took out, unless the input is impossible.
#[inline(always)]
fn follow<const N: usize, const DENSE: bool, S: Score>(
    chain: Chain<N, Logs<S>>,
    logs: &[S],
    (scores, leader): (&mut [S], &mut u8),
    work: &mut [S],
) -> Option<S> {
    let (mut own, source) = ([S::ZERO; N], usize::from(*leader).min(scores.len().checked_sub(1)?));
    let sums = kernel::local(&mut own, work.get_mut(..scores.len())?);
    for (state, (sum, (score, &log))) in sums.iter_mut().zip(scores.iter().zip(logs)).enumerate() {
        let entry = |source| match DENSE {
            true => chain.dense().entries.get(source * scores.len() + state).copied(),
            false => Some(chain.transition(source, state)),
        };
        let (stayed, moved) = (score.bounded_plus(entry(state)?), entry(source)?);
        *sum = log.bounded_plus(if stayed > moved { stayed } else { moved });
    }
    let (first, top) = Some(kernel::leader(sums, false)).filter(|(_, top)| top.is_possible())?;
    scores
        .iter_mut()
        .zip(sums)
        .for_each(|(score, sum)| *score = sum.bounded_plus(S::ZERO.minus(top)));
    *leader = first;
    Some(top)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Hmm, Tables};

    #[test]
    fn events_are_the_same_across_2_to_the_32_inputs() {
        let emission = [[0.9, 0.05, 0.05], [0.05, 0.9, 0.05]];
        let rise =
            Hmm::new(&Tables { start: [1.0, 0.0], transition: [[0.8, 0.2], [0.0, 1.0]], emission });
        let rest =
            Tables { start: [0.5; 2], transition: [[0.5; 2]; 2], emission: [[0.1, 0.1, 0.8]; 2] };
        let models = [rise.unwrap().with_end(&[0.0, 1.0]).unwrap(), Hmm::new(&rest).unwrap()];
        let [class, background] =
            models.each_ref().map(|hmm| (hmm.view().logs, hmm.view().symbols));
        let rules = Rules { price: 8.0, wait: 3, lengths: &[[4, 12]] };
        let events = |first: u64| {
            let mut memory = [0.0, 0.0, f32::NEG_INFINITY, f32::NEG_INFINITY, 0.0, 0.0];
            let mut spotter =
                Spotter { rows: [first as u32, (first >> 32) as u32], ..Spotter::NEW };
            let input = [2, 2, 2, 0, 0, 0, 1, 1, 1, 2, 2, 2, 2].into_iter().cycle().take(65);
            let events = input.filter_map(|symbol| {
                spotter
                    .push::<2, true, _>(
                        (rules, [class].into_iter(), background),
                        symbol,
                        (&mut memory, &mut [0.0; 6]),
                    )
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
