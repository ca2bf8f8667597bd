//! The max-plus step for a sequence that may start at any time.
//!
//! Each state holds a *token*: the score of its best path, and the input at which that path started. A chain
//! that [is linear](Chain::is_linear) has a shorter way through each of these.

use crate::kernel::matrix::LeftToRight;
use crate::kernel::portable::Way;
use crate::kernel::tokens::left_to_right;
pub use crate::kernel::tokens::{Tick, Tokens};
use crate::kernel::work::Work;
use crate::model::chain::Chain;
use crate::numeric::hint::cold;
use crate::numeric::rows::{copy, get, rows_mut};
use crate::numeric::score::Score;
use crate::numeric::words::cast_mut;

/// A path that could end now.
#[derive(Clone, Copy)]
pub struct Ending<S> {
    pub score: S,
    pub length: u32,
}

impl<'a, S: Score> Tokens<'a, S> {
    /// Each class's tokens, from words that hold three rows for each: its scores, its starts and the filler's scores.
    #[inline(always)]
    pub fn each(words: &'a mut [u32], states: usize) -> impl Iterator<Item = Self> {
        rows_mut(words, 3 * states).filter_map(move |words| {
            let (scores, rest) = words.split_at_mut_checked(states)?;
            let (starts, filler_scores) = rest.split_at_mut_checked(states)?;
            Some(Self { scores: cast_mut(scores), starts, filler_scores: cast_mut(filler_scores) })
        })
    }

    /// Drops those that started more than `oldest` inputs before `now`, and returns the age of the oldest
    /// that is left. Paths along a linear chain never cross, so there the later states have the older.
    #[inline(always)]
    pub fn expire(&mut self, is_linear: bool, now: u32, oldest: u32) -> u32 {
        let mut left = 0;
        for (score, &start) in self.scores.iter_mut().zip(&*self.starts).rev() {
            match now.wrapping_sub(start) {
                age if age > oldest => *score = S::IMPOSSIBLE,
                age if is_linear => return age,
                age => left = age.max(left),
            }
        }
        left
    }

    /// δ(k) = ln b(k, x) − offset + max(fresh + ln π(k), maxᵢ (δ(i) + ln a(i, k))). A tie goes to the path
    /// that starts now, and then to the lowest state.
    #[inline(always)]
    pub fn step<const N: usize>(
        &mut self,
        chain: &Chain<S>,
        is_linear: bool,
        evidence: &[S],
        tick: Tick<S>,
        mut work: Work<N>,
    ) -> Option<()> {
        let table = chain.logs()?;
        if is_linear {
            return left_to_right::<N, S>(
                LeftToRight::of(table.transitions)?,
                evidence,
                tick,
                self,
            );
        }
        let (scores, starts) = (work.take::<S>()?, work.take::<u32>()?);
        copy(self.scores, scores);
        copy(self.starts, starts);
        let way = |(source, entry): (usize, S)| Way {
            score: get(scores, source).plus(entry),
            source: source as u8,
        };
        let by_floor = Way::best(
            table.transitions.floors().unwrap_or_default().iter().copied().enumerate().map(way),
        );
        for (state, (score, start)) in self.scores.iter_mut().zip(&mut *self.starts).enumerate() {
            let entry = table.start.get(state)?.plus(tick.fresh);
            (*score, *start) =
                match Way::best(table.transitions.sources(state).map(way).chain(by_floor)) {
                    Some(best) if best.score > entry => {
                        (best.score, *starts.get(usize::from(best.source))?)
                    }
                    _ => (entry, tick.now),
                };
            *score = score.plus(*evidence.get(state)?).minus(tick.offset);
        }
        Some(())
    }

    /// The best path of at least `shortest` inputs that could end `now`, if its score is above `bar`.
    #[inline(always)]
    pub fn best_end(
        &self,
        chain: &Chain<S>,
        is_linear: bool,
        bar: S,
        now: u32,
        shortest: u32,
    ) -> Option<Ending<S>> {
        let (mut best, end) =
            (None::<Ending<S>>, if is_linear { &[] } else { chain.logs()?.end() });
        for state in
            if is_linear { self.scores.len().checked_sub(1)? } else { 0 }..self.scores.len()
        {
            let score = *self.scores.get(state)?;
            let score = end.get(state).map_or(score, |&end| score.plus(end));
            if score > best.map_or(bar, |best| best.score) {
                cold();
                let length = now.wrapping_sub(*self.starts.get(state)?).wrapping_add(1);
                best = Some(Ending { score, length }).filter(|_| length >= shortest).or(best);
            }
        }
        best
    }
}
