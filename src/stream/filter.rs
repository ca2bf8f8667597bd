//! The filter: the forward algorithm, one observation at a time.

use crate::Error;
use crate::emission::ranges::WILD;
use crate::emission::{Emission, Evidence, LogRow};
use crate::inference::forecast::forecast;
use crate::inference::states;
use crate::inference::sum_product::{Form, LogProb, Taken, Total, Word};
use crate::kernel::{fits_helium, fits_registers};
use crate::model::chain::{Chain, Domain, Logs};
use crate::model::sizes::skip_words;
use crate::numeric::cold;
use crate::numeric::rows::{copy, fill, take};
use crate::numeric::score::Score;

/// A filter without its model and its α, which each call is given. α has [`Form::ROWS`] rows.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct FilterState<F: Form> {
    /// 0 at first. Then the low half is one more than the features that the latest push
    /// [ignored](Emission::ignored), and the high half has the [wild](Emission::wild) ones.
    pushed: u32,
    form: F,
    /// The mass of α after the latest step and before it, each on its own scale.
    mass: Word<F>,
    before: Word<F>,
    /// The factor between those scales.
    taken: Taken<F>,
}

impl<F: Form> FilterState<F> {
    /// A filter that has seen nothing.
    pub const NEW: Self = Self {
        pushed: 0,
        form: F::PLAIN,
        mass: Word::<F>::ZERO,
        before: Word::<F>::ZERO,
        taken: Word::<F>::NO_SHIFT,
    };

    /// Takes in one observation: α(k) = b(k, x)·Σᵢ α(i)·a(i, k). Writes as much of the belief as there
    /// is room for, and returns the factor that it took out of α.
    ///
    /// The form must be safe for the model. `work` is the size of α, and has a row more if the
    /// emission needs one.
    #[inline(always)]
    pub(crate) fn push<const N: usize, E: Emission<Word<F>>>(
        &mut self,
        (chain, emission): (&Chain<N, F::Domain>, &E),
        input: E::Input<'_>,
        [alpha, belief, mut work]: [&mut [Word<F>]; 3],
    ) -> Result<Taken<F>, Error> {
        let (states, admitted) = (states(chain, emission)?, emission.admit(input)?);
        let (row, memory) =
            (take(&mut work, E::ROWS * states)?, take(&mut work, F::ROWS * states)?);
        let alpha = alpha.get_mut(..memory.len()).ok_or(Error::Buffer)?;
        let evidence = emission.evidence(admitted, row).ok_or(Error::Size)?;
        let is_small = F::ROWS == 1 && matches!(N, 1..=16) && !fits_helium::<N>();
        let (mut own, in_registers) = ([Word::<F>::ZERO; N], is_small && fits_registers::<N>());
        let mut taken = Word::<F>::NO_SHIFT;
        let mut take = |shift| Word::<F>::extend(&mut taken, shift);

        let (form, before) = if self.is_fresh() {
            cold();
            let form = F::begin(chain, evidence, memory, &mut take).ok_or(Error::Impossible)?;
            copy(memory, &mut own);
            (form, F::ONE)
        } else {
            let next = if in_registers { &mut own } else { &mut *memory };
            (
                self.step(chain, evidence, (alpha, next), &mut take).ok_or(Error::Impossible)?,
                self.mass,
            )
        };
        // What is left takes fewer registers than the step.
        if is_small && !in_registers {
            copy(memory, &mut own);
        }
        let next = if is_small { &mut own } else { memory };
        let mass = form.measure(next, take).ok_or(Error::Impossible)?;

        let pushed = 1 + u32::from(E::ignored(admitted)) + (u32::from(E::wild(admitted)) << 16);
        *self = Self { pushed, form, mass, before, taken };
        form.store(next, alpha);
        if !belief.is_empty() {
            form.shares(next, mass, belief);
        }
        Ok(taken)
    }

    #[inline(always)]
    fn step<const N: usize>(
        &self,
        chain: &Chain<N, F::Domain>,
        evidence: Evidence<Word<F>>,
        (alpha, next): (&[Word<F>], &mut [Word<F>]),
        mut take: impl FnMut(Taken<F>),
    ) -> Option<F> {
        if F::HAS_SHORTCUT && !chain.mixes() {
            copy(alpha, next);
            if let done @ Some(_) = self.form.shortcut(chain, evidence, next, &mut take) {
                return done;
            }
        }
        self.form.step(chain, evidence, (alpha, next), take)
    }

    /// Takes in so many gaps at once. Returns the factor that it took out of α, which then starts afresh
    /// from a mass of 1. `logs` is its chain, and `work` has [`skip_words`].
    pub(crate) fn skip(
        &mut self,
        logs: &Chain<0, Logs<Word<F>>>,
        steps: u32,
        [alpha, belief, work]: [&mut [Word<F>]; 3],
    ) -> Result<Option<Taken<F>>, Error> {
        let (states, Some(later)) = (logs.states(), steps.checked_sub(1)) else { return Ok(None) };
        let mut work = work.get_mut(..skip_words(states)).ok_or(Error::Buffer)?;
        let (row, alpha) =
            (take(&mut work, states)?, alpha.get_mut(..F::ROWS * states).ok_or(Error::Buffer)?);
        copy(logs.start(), row);
        for (state, log) in row.iter_mut().enumerate().filter(|_| !self.is_fresh()) {
            *log = self.form.log_share(alpha, self.mass, state);
        }
        forecast(logs, row, if self.is_fresh() { later } else { steps }, work)
            .ok_or(Error::Size)?;
        // The forecast is the evidence of a first step, on a chain that can start anywhere.
        let (start, next) = (take(&mut work, states)?, take(&mut work, F::ROWS * states)?);
        fill(start, F::Domain::CERTAIN);
        let (chain, mut taken) =
            (Chain::<0, F::Domain>::trusted(logs.parts().0, &[], start), Word::<F>::NO_SHIFT);
        let mut take = |shift| Word::<F>::extend(&mut taken, shift);
        let evidence = Evidence::Logs(LogRow { row, bounded: !Word::<F>::FLOATS });
        let form = F::begin(&chain, evidence, next, &mut take).ok_or(Error::Impossible)?;
        let mass = form.measure(next, take).ok_or(Error::Impossible)?;
        *self = Self { pushed: 1, form, mass, before: mass, taken: Word::<F>::NO_SHIFT };
        form.store(next, alpha);
        form.shares(next, mass, belief);
        Ok(Some(taken))
    }

    /// Whether it has seen nothing.
    #[inline(always)]
    pub fn is_fresh(&self) -> bool {
        self.pushed == 0
    }

    /// How many features the latest push counted as missing.
    pub fn ignored(&self) -> usize {
        (self.pushed as u16).saturating_sub(1).into()
    }

    /// Writes the probability of each state at the latest observation. Before any, it is π.
    #[inline(always)]
    pub(crate) fn belief<const N: usize>(
        &self,
        chain: &Chain<N, F::Domain>,
        alpha: &[Word<F>],
        belief: &mut [Word<F>],
    ) {
        match self.is_fresh() {
            true if !F::Domain::LOGS => copy(chain.start(), belief),
            true => F::PLAIN.shares(chain.start(), F::ONE, belief),
            false => self.form.shares(alpha, self.mass, belief),
        }
    }

    /// The log-probability of the latest observation, given those before it.
    pub fn latest_log_likelihood(&self) -> LogProb<F> {
        let mut total = Total::<F>::default();
        Word::<F>::add_shift(&mut total, self.taken);
        for _ in 0..self.pushed >> 16 {
            Word::<F>::add(&mut total, Word::<F>::whole(-WILD));
        }
        if self.is_fresh() {
            Default::default()
        } else {
            F::log_mass(self.mass, self.before, total)
        }
    }

    /// Minus that.
    pub fn surprise(&self) -> LogProb<F> {
        Word::<F>::margin(Default::default(), self.latest_log_likelihood())
    }
}

/// A filter that also keeps the log-likelihood of all its observations.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct Tracked<F: Form> {
    pub state: FilterState<F>,
    total: Total<F>,
}

impl<F: Form> Tracked<F> {
    pub const NEW: Self = Self { state: FilterState::NEW, total: Word::<F>::NO_TOTAL };

    /// See [`FilterState::push`].
    #[inline(always)]
    pub fn push<const N: usize, E: Emission<Word<F>>>(
        &mut self,
        model: (&Chain<N, F::Domain>, &E),
        input: E::Input<'_>,
        (alpha, work): (&mut [Word<F>], &mut [Word<F>]),
    ) -> Result<(), Error> {
        self.state
            .push(model, input, [alpha, &mut [], work])
            .map(|taken| Word::<F>::add_shift(&mut self.total, taken))
    }

    /// See [`FilterState::skip`].
    pub fn skip(
        &mut self,
        logs: &Chain<0, Logs<Word<F>>>,
        steps: u32,
        memory: [&mut [Word<F>]; 3],
    ) -> Result<(), Error> {
        let mass = if self.state.is_fresh() { F::ONE } else { self.state.mass };
        if let Some(taken) = self.state.skip(logs, steps, memory)? {
            let kept = F::log_mass(mass, F::ONE, Word::<F>::NO_TOTAL);
            Word::<F>::add(&mut self.total, Word::<F>::lengthened(kept));
            Word::<F>::add_shift(&mut self.total, taken);
        }
        Ok(())
    }

    #[cfg(test)]
    pub fn total(&mut self) -> &mut Total<F> {
        &mut self.total
    }

    pub fn log_likelihood(&self) -> LogProb<F> {
        if self.state.is_fresh() {
            Default::default()
        } else {
            F::log_mass(self.state.mass, F::ONE, self.total)
        }
    }
}
