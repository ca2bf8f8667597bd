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

    /// Drops those that started more than `oldest` rows before `now`. Paths along a `LINEAR` chain
    /// never cross, so there the last state has the oldest.
    #[inline(always)]
    pub fn expire<const LINEAR: bool>(&mut self, now: u32, oldest: u32) {
        #[inline(never)]
        fn all<S: Score>(tokens: &mut [S], now: u32, oldest: u32) {
            for (score, start) in Tokens(tokens).each() {
                *score = if now.wrapping_sub(*start) > oldest { S::IMPOSSIBLE } else { *score };
            }
        }
        if !LINEAR || self.rows().1.last().is_some_and(|&start| now.wrapping_sub(start) > oldest) {
            cold();
            all(self.0, now, oldest);
        }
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

    /// The greatest score that a path has if it ends here, and its start, if that is above `bar` and
    /// the start is at least `youngest` rows before `now`.
    #[inline(always)]
    pub fn best_end<const LINEAR: bool>(
        &mut self,
        end: &[S],
        bar: S,
        (now, youngest): (u32, u32),
    ) -> Option<(S, u32)> {
        #[inline(never)]
        fn any<S: Score>(
            tokens: &mut [S],
            end: &[S],
            bar: &S,
            (now, youngest): (u32, u32),
        ) -> Option<(S, u32)> {
            let mut best = None;
            for (state, (score, &mut start)) in Tokens(tokens).each().enumerate() {
                let score = score.bounded_plus(end.get(state).copied().unwrap_or(S::ZERO));
                if score > best.map_or(*bar, |(best, _)| best)
                    && now.wrapping_sub(start) >= youngest
                {
                    best = Some((score, start));
                }
            }
            best
        }
        // Usually only the last state can end, with certainty, and its score is low.
        if LINEAR && !end.iter().nth_back(1)?.is_possible() && *self.rows().0.last()? <= bar {
            return None;
        }
        cold();
        any(self.0, end, &bar, (now, youngest))
    }
}
