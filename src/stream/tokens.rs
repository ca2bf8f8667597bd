//! The max-plus step for a sequence that may start at any time.
//!
//! Each state holds a *token*: the score of its best path, and the row at which that path started.

use crate::kernel::{self, portable};
use crate::model::chain::{Chain, Logs};
use crate::numeric::rows::copy;
use crate::numeric::score::Score;
use crate::numeric::words::cast_mut;

/// One model's tokens. Rows wrap, and only their differences count.
pub struct Tokens<'a, S> {
    pub scores: &'a mut [S],
    pub starts: &'a mut [u32],
}

impl<'a, S: Score> Tokens<'a, S> {
    /// Takes two rows off the front of `memory`.
    #[inline(always)]
    pub fn take(memory: &mut &'a mut [S], states: usize) -> Option<Self> {
        let (scores, starts) = memory.split_off_mut(..2 * states)?.split_at_mut_checked(states)?;
        Some(Self { scores, starts: cast_mut(starts).get_mut(..states)? })
    }

    /// Drops those that started more than `oldest` rows before `now`. Paths along a `LINEAR` chain
    /// never cross, so there the oldest are in the last states.
    #[inline(always)]
    pub fn expire<const LINEAR: bool>(&mut self, now: u32, oldest: u32) {
        for (score, &start) in self.scores.iter_mut().zip(&*self.starts).rev() {
            if now.wrapping_sub(start) > oldest {
                *score = S::IMPOSSIBLE;
            } else if LINEAR {
                break;
            }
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
        mut work: &mut [S],
    ) -> Option<()> {
        if LINEAR {
            let (tokens, entry) = ((&mut *self.scores, &mut *self.starts), (S::ZERO, now));
            return kernel::linear_max_plus::<N, S>(
                chain.left_to_right()?,
                (logs, offset),
                entry,
                tokens,
            );
        }
        let before = Tokens::take(&mut work, self.scores.len())?;
        copy(self.scores, before.scores);
        copy(self.starts, before.starts);
        let tokens = self.scores.iter_mut().zip(&mut *self.starts);
        for (state, ((score, start), (&entry, &log))) in
            tokens.zip(chain.start().iter().zip(logs)).enumerate()
        {
            let candidate =
                |source: usize, entry| Some(before.scores.get(source)?.bounded_plus(entry));
            (*score, *start) =
                match portable::best_source(chain.transitions().any_size(), state, candidate) {
                    Some((best, source)) if best > entry || !entry.is_possible() => {
                        (best, *before.starts.get(usize::from(source))?)
                    }
                    _ => (entry, now),
                };
            *score = score.bounded_plus(log).bounded_plus(S::ZERO.minus(offset));
        }
        Some(())
    }

    /// Shows `visit` each path that may end here, with its score if it does, and its start.
    #[inline(always)]
    pub fn ends<const LINEAR: bool>(&self, end: &[S], mut visit: impl FnMut(S, u32)) {
        for (state, (score, &start)) in self.scores.iter().zip(&*self.starts).enumerate().rev() {
            match end.get(state).copied().unwrap_or(S::ZERO) {
                end if end.is_possible() => visit(score.bounded_plus(end), start),
                _ if LINEAR => break,
                _ => {}
            }
        }
    }
}
