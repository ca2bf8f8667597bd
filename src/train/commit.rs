//! The maximisation step: counts become a model.

use super::counts::CountsView;
use crate::Error;
use crate::emission::Estimate;
use crate::model::build::ChainMut;
use crate::model::estimate::{NO_COUNT, estimate};
use crate::model::settings::{Note, Training};
use crate::numeric::rows::{rows, rows_mut};
use crate::numeric::sum::Sum;

impl CountsView<'_> {
    /// Checks what [`commit`](Self::commit) is given, other than its notes.
    pub(super) fn check_commit(
        &self,
        training: &Training,
        (chain, emission): (&ChainMut, &dyn Estimate),
    ) -> Result<(), Error> {
        let fits =
            chain.products().states() == self.start.len() && emission.sizes() == self.sizes();
        if fits { training.check() } else { Err(Error::Size) }
    }

    /// See [`Counts::commit`](crate::Counts::commit). It writes as many notes as there is room for.
    pub fn commit(
        &self,
        training: &Training,
        (chain, emission): (&mut ChainMut, &mut dyn Estimate),
        notes: &mut [Note],
    ) -> Result<(), Error> {
        self.check_commit(training, (chain, emission))?;
        self.commit_chain(training, chain, notes);
        if !training.frozen.emission {
            emission.estimate(&self.emission, training, notes);
        }
        Ok(())
    }

    /// π(k) ∝ Σ γ₀(k), a(i, k) ∝ Σₜ ξₜ(i, k), and e(k) ∝ the sum of the last γ(k).
    fn commit_chain(&self, training: &Training, chain: &mut ChainMut, notes: &mut [Note]) {
        let Training { pseudocounts, frozen, .. } = *training;
        if *chain.ends && !frozen.start {
            estimate(self.end, chain.end[0], 1, pseudocounts.start, true);
        }
        let (start, transition) = chain.open();
        let no_start = !frozen.start && !estimate(self.start, start, 1, pseudocounts.start, true);
        let rows = rows(self.transition, start.len()).zip(rows_mut(transition, start.len()));
        for (state, ((count, &start), (from, row))) in
            self.start.iter().zip(&*start).zip(rows).enumerate()
        {
            let mut note = if no_start { Note::START } else { 0 };
            if (!frozen.start && any_forbidden(&[*count], &[start]))
                || (!frozen.transition && any_forbidden(from, row))
            {
                note |= Note::FORBIDDEN;
            }
            if !frozen.transition && !estimate(from, row, 1, pseudocounts.transition, true) {
                note |= Note::TRANSITION;
            }
            if let Some(slot) = notes.get_mut(state) {
                *slot = Note(note);
            }
        }
        chain.complete();
    }
}

fn any_forbidden(counts: &[Sum], probabilities: &[f32]) -> bool {
    counts.iter().zip(probabilities).any(|(count, &p)| p == 0.0 && count.value() >= NO_COUNT)
}
