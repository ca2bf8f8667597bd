//! The max-plus step for a sequence that may start at any time.
//!
//! Each state holds a *token*: the score of its best path, and the row at which that path started.

use crate::kernel::{self, portable};
use crate::model::chain::{Chain, Logs};
use crate::numeric::cold;
use crate::numeric::rows::copy;
use crate::numeric::score::Score;
use crate::numeric::words::cast_mut;

/// One model's tokens: a row of scores, and one of starts. Those wrap, and only their differences count.
pub struct Tokens<'a, S>(pub &'a mut [S]);

impl<S: Score> Tokens<'_, S> {
    #[inline(always)]
    fn rows(&mut self) -> (&mut [S], &mut [u32]) {
        let (scores, starts) = self.0.split_at_mut_checked(self.0.len() / 2).unwrap_or_default();
        (scores, cast_mut(starts))
    }

    #[inline(always)]
    pub fn each(
        &mut self,
    ) -> impl DoubleEndedIterator<Item = (&mut S, &mut u32)> + ExactSizeIterator {
        let (scores, starts) = self.rows();
        scores.iter_mut().zip(starts)
    }

    /// Drops those that started more than `oldest` rows before `now`, and returns the age of the oldest
    /// that is left. Paths along a `LINEAR` chain never cross, so there the later states have the older.
    #[inline(always)]
    pub fn expire<const LINEAR: bool>(&mut self, now: u32, oldest: u32) -> u32 {
        let mut left = 0;
        for (score, start) in self.each().rev() {
            match now.wrapping_sub(*start) {
                age if age > oldest => *score = S::IMPOSSIBLE,
                age if LINEAR => return age,
                age => left = age.max(left),
            }
        }
        left
    }

    /// δ(k) = ln b(k, x) − `offset` + max(ln π(k), maxᵢ (δ(i) + ln a(i, k))). A tie goes to the path
    /// that starts `now`, and then to the lowest state. `work` has two rows.
    #[inline(always)]
    pub fn step<const N: usize, const LINEAR: bool>(
        &mut self,
        chain: &Chain<N, Logs<S>>,
        (logs, offset): (&[S], S),
        now: u32,
        work: &mut [S],
    ) -> Option<()> {
        if LINEAR {
            return kernel::linear_max_plus::<N, S>(
                chain.transitions().entries,
                (logs, offset),
                now,
                self.0,
            );
        }
        copy(self.0, work);
        let mut before = Tokens(work.get_mut(..self.0.len())?);
        let ((scores, starts), matrix) = (before.rows(), chain.transitions().any_size());
        for (state, ((score, start), (&entry, &log))) in
            self.each().zip(chain.start().iter().zip(logs)).enumerate()
        {
            let candidate = |source: usize, entry| Some(scores.get(source)?.bounded_plus(entry));
            (*score, *start) = match portable::best_source(matrix, state, candidate) {
                Some((best, source)) if best > entry => (best, *starts.get(usize::from(source))?),
                _ => (entry, now),
            };
            *score = score.bounded_plus(log).bounded_plus(S::ZERO.minus(offset));
        }
        Some(())
    }

    /// The greatest score that a path of at least `shortest` rows has if it ends `now`, and its length,
    /// if that score is above `bar`.
    #[inline(always)]
    pub fn best_end<const LINEAR: bool>(
        &mut self,
        end: &[S],
        bar: S,
        (now, shortest): (u32, &u32),
    ) -> Option<(S, u32)> {
        let (mut best, (scores, starts)) = (None, self.rows());
        for state in if LINEAR { scores.len().checked_sub(1)? } else { 0 }..scores.len() {
            let score = *scores.get(state)?;
            let score =
                end.get(state).filter(|_| !LINEAR).map_or(score, |&end| score.bounded_plus(end));
            if score > best.map_or(bar, |(best, _)| best) {
                cold();
                let length = now.wrapping_sub(*starts.get(state)?).wrapping_add(1);
                best = Some((score, length)).filter(|_| length >= *shortest).or(best);
            }
        }
        best
    }
}
