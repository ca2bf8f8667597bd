//! The max-plus step: δₜ(k) = ln b(k, xₜ) + maxᵢ (δₜ₋₁(i) + ln a(i, k)).
//!
//! Each δ is kept relative to the leader's, which the caller adds to a total. So no δ that matters
//! grows, and rounding stays under a millionth of the score at any length.
//!
//! In a chain that mixes, a state that trails far is never the best way to anywhere, so a plain score
//! is enough. In others it may be, much later. There a step in which any state trails far, or whose
//! scores are vast, is done in long scores.

use crate::emission::LogRow;
use crate::kernel::{self, Matrix, WideVectors, lanes, portable};
use crate::model::chain::{Chain, Logs};
use crate::numeric::cold;
use crate::numeric::rows::{copy, fill};
use crate::numeric::score::Score;

/// What describes a row of δ. Any bits are a safe value.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct Lead {
    /// The first state whose δ is 0.
    pub leader: u8,
    /// Unless this is 0, some state trails far, and the residues count.
    far: u8,
}

impl Lead {
    pub const NONE: Self = Self::near(0);

    const fn near(leader: u8) -> Self {
        Self { leader, far: 0 }
    }
}

/// The δ of one step.
pub struct Survivors<'a, S> {
    pub scores: &'a mut [S],
    pub residues: &'a mut [S],
}

/// The step for one chain, which is known to mix if `MIXES`.
#[derive(Clone, Copy)]
pub struct MaxPlus<'a, const N: usize, S: Score, const MIXES: bool> {
    pub chain: Chain<'a, N, Logs<S>>,
    pub wide: Option<WideVectors>,
}

impl<const N: usize, S: Score, const MIXES: bool> MaxPlus<'_, N, S, MIXES> {
    /// Takes `delta` on by one observation from `previous`, or starts it, and writes each state's
    /// back-pointer. Returns the leader, and gives `take` what it took out. `work` has two rows.
    ///
    /// If the observation is impossible this returns `None`, and `delta` is as it was.
    #[inline(always)]
    pub fn step(
        &self,
        (previous, delta): (Option<Lead>, &mut Survivors<S>),
        logs: LogRow<S>,
        (from, work): (&mut [u8], &mut [S]),
        mut take: impl FnMut(S::Long),
    ) -> Option<Lead> {
        /// What the kernel leaves: the first step, and vast scores.
        #[inline(never)]
        fn apart<S: Score>(
            chain: Chain<0, Logs<S>>,
            leader: Option<u8>,
            scores: &mut [S],
            logs: LogRow<S>,
            (from, work): (&mut [u8], &mut [S]),
        ) -> Option<(u8, S::Long)> {
            let (step, residues) = (MaxPlus::<0, S, true> { chain, wide: None }, &mut []);
            let previous = (leader.map(Lead::near), &mut Survivors { scores, residues });
            step.predict_and_update(previous, logs, from, work)
                .map(|(lead, top)| (lead.leader, top))
        }
        let Survivors { scores, residues } = delta;
        let (mut residues, mut logs) = (&mut **residues, logs);
        if MIXES
            && S::FLOATS
            && !logs.bounded
            && previous.is_some_and(|lead| {
                logs.row.get(usize::from(lead.leader)).is_some_and(|log| !log.is_near())
            })
        {
            cold();
            // Such a chain has no use for its residues.
            let row = core::mem::take(&mut residues);
            take(centre(logs.row, row)?);
            logs.row = row;
        }
        let delta = &mut Survivors { scores, residues };
        if const { !MIXES || !kernel::has_max_plus_step::<N, S>() } {
            let (lead, top) = self.predict_and_update((previous, delta), logs, from, work)?;
            take(top);
            return Some(lead);
        }
        let tables = (self.chain.dense(), self.chain.pruning());
        if let Some(Lead { leader, .. }) = previous.filter(|_| S::FLOATS || logs.bounded)
            && let Some((leader, top)) =
                kernel::max_plus_step(tables, (delta.scores, leader), logs.row, from)
        {
            take(top.join(S::ZERO));
            return Some(Lead::near(leader));
        }
        cold();
        let leader = previous.map(|lead| lead.leader);
        let (leader, top) = apart(self.chain.sized(), leader, delta.scores, logs, (from, work))?;
        take(top);
        Some(Lead::near(leader))
    }

    /// δ(k) = δ(k) + ln e(k), if the chain has end probabilities. It is `None` if no state can end.
    #[inline(always)]
    pub fn end(
        &self,
        (lead, delta): (Lead, &mut Survivors<S>),
        take: impl FnOnce(S::Long),
    ) -> Option<()> {
        if !MIXES && !self.chain.end().is_empty() {
            if lead.far == 0 {
                fill(delta.residues, S::ZERO);
            }
            let logs = LogRow { row: self.chain.end(), bounded: true };
            take(add_evidence((delta.scores, delta.residues), logs)?.1);
        }
        Some(())
    }

    #[inline(always)]
    fn predict_and_update(
        &self,
        (previous, delta): (Option<Lead>, &mut Survivors<S>),
        logs: LogRow<S>,
        from: &mut [u8],
        work: &mut [S],
    ) -> Option<(Lead, S::Long)> {
        let states = self.chain.states();
        let (next, residues) = work.get_mut(..2 * states)?.split_at_mut_checked(states)?;
        let (mut own, scores) = ([S::ZERO; N], delta.scores.get_mut(..states)?);
        let (best, row) = (kernel::local(&mut own, next), logs.row.get(..states)?);
        self.predict(previous.map(|lead| (&*scores, lead.leader)), best, from)?;

        let was_far = !MIXES && previous.is_some_and(|lead| lead.far != 0);
        if !was_far && (S::FLOATS || logs.bounded) {
            let mut sums = [S::ZERO; N];
            let sums = kernel::local(&mut sums, residues);
            for (sum, (best, &log)) in sums.iter_mut().zip(best.iter().zip(row)) {
                *sum = best.plus(log);
            }
            let (leader, top) = kernel::leader(sums, logs.bounded);
            let is_plain = |(sum, (best, log)): (&S, (&S, &S))| {
                sum.minus(top).is_near() || !best.is_possible() || !log.is_possible()
            };
            if top.is_near() && (MIXES || sums.iter().zip(best.iter().zip(row)).all(is_plain)) {
                for (score, sum) in scores.iter_mut().zip(sums.iter()) {
                    let kept = S::FLOATS || MIXES || sum.is_possible();
                    *score = if kept { sum.minus(top) } else { S::IMPOSSIBLE };
                }
                return Some((Lead::near(leader), top.join(S::ZERO)));
            }
        }

        cold();
        if kernel::fits_registers::<N>() {
            copy(&own, next);
        }
        fill(residues, S::ZERO);
        if was_far {
            let matrix = self.chain.transitions().any_size();
            predict_far(matrix, (scores, delta.residues), (next, residues), from);
        }
        let (lead, top) = add_evidence((next, residues), logs)?;
        copy(next, scores);
        if MIXES {
            return Some((Lead { far: 0, ..lead }, top));
        }
        copy(residues, delta.residues);
        Some((lead, top))
    }

    /// best(k) = maxᵢ (δ(i) + ln a(i, k)), or ln π(k) at the first step.
    #[inline(always)]
    fn predict(&self, previous: Option<(&[S], u8)>, best: &mut [S], from: &mut [u8]) -> Option<()> {
        let chain = &self.chain;
        match previous {
            Some(previous) if MIXES || chain.transitions().is_dense() => {
                let tables = (chain.dense(), chain.pruning(), self.wide);
                kernel::dense_max_plus(tables, previous, best, from)?;
            }
            Some((scores, _)) => {
                kernel::banded_max_plus(chain.transitions().any_size(), scores, best, from);
            }
            None => {
                cold();
                copy(chain.start().get(..best.len())?, best);
                fill(from, 0);
            }
        }
        Some(())
    }
}

/// Writes logarithms less their greatest, and returns that, unless it is impossible. Where every
/// prediction is near the leader, that leaves sums which are near too.
#[inline(never)]
fn centre<S: Score>(logs: &[S], centred: &mut [S]) -> Option<S::Long> {
    let top = lanes::greatest(logs);
    top.given()
        .inspect(|_| centred.iter_mut().zip(logs).for_each(|(slot, log)| *slot = log.minus(top)))
}

/// One state's score with its residue, if it is possible.
#[inline(always)]
pub fn long<S: Score>(scores: &[S], residues: &[S], state: usize) -> Option<S::Long> {
    Some(scores.get(state).filter(|score| score.is_possible())?.join(*residues.get(state)?))
}

/// Works out again, in long scores, each prediction that did not come from near the leader.
#[inline(never)]
fn predict_far<S: Score>(
    matrix: Matrix<0, S>,
    previous: (&[S], &[S]),
    (best, residues): (&mut [S], &mut [S]),
    from: &mut [u8],
) {
    let candidate = |source, entry: S| {
        Some(S::long_plus(long(previous.0, previous.1, source)?, entry.join(S::ZERO)))
    };
    for (state, ((best, residue), from)) in best.iter_mut().zip(residues).zip(from).enumerate() {
        if best.is_possible()
            && !best.is_near()
            && let Some((score, source)) = portable::best_source(matrix, state, candidate)
        {
            ((*best, *residue), *from) = (S::split(score), source);
        }
    }
}

/// Adds evidence of any size to long scores, and takes the greatest out of them all.
#[inline(never)]
pub fn add_evidence<S: Score>(
    (scores, residues): (&mut [S], &mut [S]),
    logs: LogRow<S>,
) -> Option<(Lead, S::Long)> {
    let (mut lead, mut top) = (Lead::NONE, None);
    for (state, ((score, residue), &log)) in
        scores.iter_mut().zip(&mut *residues).zip(logs.row).enumerate()
    {
        let log =
            log.given().filter(|_| score.is_possible() && (!logs.bounded || log.is_possible()));
        let Some(log) = log else {
            (*score, *residue) = (S::IMPOSSIBLE, S::ZERO);
            continue;
        };
        (*score, *residue) = S::split(S::long_plus(score.join(*residue), log));
        if Some(score.join(*residue)) > top {
            (lead.leader, top) = (state as u8, Some(score.join(*residue)));
        }
    }
    let top = top?;
    for (score, residue) in scores.iter_mut().zip(residues).filter(|(score, _)| score.is_possible())
    {
        (*score, *residue) = S::split(S::long_minus(score.join(*residue), top));
        lead.far |= u8::from(!score.is_near());
    }
    Some((lead, top))
}
