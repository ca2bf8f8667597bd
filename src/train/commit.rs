//! The maximisation step: counts become a model.

use super::counts::CountsView;
use crate::emission::training::Estimate;
use crate::error::Error;
use crate::model::build::{ChainMut, Editable};
use crate::model::estimate::{Line, NO_COUNT, Prior, counted, estimate};
use crate::model::settings::{Note, Training};
use crate::numeric::rows::{get, rows};
use crate::numeric::sum::Sum;

impl CountsView<'_> {
    /// Checks what [`commit`](Self::commit) is given, other than its notes.
    pub(super) fn check_commit(
        &self,
        training: &Training,
        chain: &ChainMut,
        emission: &dyn Estimate,
    ) -> Result<(), Error> {
        let fits =
            chain.view().states() == self.start.len() && emission.dimensions() == self.dimensions();
        if fits { training.check() } else { Err(Error::Size) }
    }

    /// See [`Counts::commit`](crate::Counts::commit). It writes as many notes as there is room for.
    pub fn commit(
        &self,
        training: &Training,
        chain: &mut ChainMut,
        emission: &mut dyn Estimate,
        notes: &mut [Note],
    ) -> Result<(), Error> {
        self.check_commit(training, chain, emission)?;
        self.commit_chain(training, chain.edit(), notes);
        chain.complete();
        if !training.frozen.emission {
            emission.estimate(&self.emission, training, notes);
        }
        Ok(())
    }

    /// π(k) ∝ Σ γ₀(k), a(i, k) ∝ Σₜ ξₜ(i, k), and e(k) ∝ the sum of the last γ(k).
    fn commit_chain(
        &self,
        training: &Training,
        Editable { start, transposed, end }: Editable,
        notes: &mut [Note],
    ) {
        let (Training { pseudocounts, frozen, .. }, states) = (*training, start.len());
        let learn = |counts: &[Sum], table: &mut [f32], line, pseudocount| {
            estimate(
                &counted(counts, Line::WHOLE),
                table,
                line,
                Prior { pseudocount, keeps_zeros: true },
            )
        };
        if !frozen.start && !end.is_empty() {
            learn(self.end, end, Line::WHOLE, pseudocounts.start);
        }
        let no_start = !frozen.start && !learn(self.start, start, Line::WHOLE, pseudocounts.start);
        for (state, counts) in rows(self.transition, states).enumerate() {
            let line = Line::column(state, states);
            let mut note = if no_start { Note::START } else { 0 };
            let leaves =
                |(to, &count): (usize, &Sum)| is_forbidden(count, get(transposed, line.at(to)));
            if !frozen.start && is_forbidden(get(self.start, state), get(start, state))
                || !frozen.transition && counts.iter().enumerate().any(leaves)
            {
                note |= Note::FORBIDDEN;
            }
            if !frozen.transition && !learn(counts, transposed, line, pseudocounts.transition) {
                note |= Note::TRANSITION;
            }
            if let Some(slot) = notes.get_mut(state) {
                *slot = Note(note);
            }
        }
    }
}

fn is_forbidden(count: Sum, probability: f32) -> bool {
    probability == 0.0 && count.value() >= NO_COUNT
}
