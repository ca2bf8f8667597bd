//! Choosing among models: one for each gesture, word or fault.

use crate::Error;
use crate::emission::Emission;
use crate::inference::states;
use crate::inference::sum_product::{Form, LogProb, Total, Word};
use crate::model::chain::Chain;
use crate::numeric::cold;
use crate::numeric::rows::copy;
use crate::numeric::score::Score;

/// The model of a bank that best explains a sequence.
///
/// ```
/// use uhmm::{Hmm, Pick, Tables};
///
/// let coin = |heads| Hmm::new(&Tables { start: [1.0], transition: [[1.0]], emission: [[heads, 1.0 - heads]] });
/// let pick = Pick::from_bank(&[coin(0.5)?, coin(0.9)?], &[0, 0, 0, 0])?;
/// assert!(pick.index == 1 && pick.margin > 2.0);
/// # Ok::<(), uhmm::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
pub struct Pick {
    /// Its place in the bank, which in a tie is the lowest.
    pub index: usize,
    /// The sequence's log-likelihood under it.
    pub log_likelihood: f32,
    /// How far that is above the runner-up's: +∞ if no other model can explain the sequence.
    pub margin: f32,
    /// Whether the sequence is like those that this model learnt from. Only an exported bank has the
    /// thresholds to tell, and with any other this is true.
    pub fits: bool,
}

impl Pick {
    /// Compares log-likelihoods from anywhere: models of different sizes, or models that each have
    /// their own Gaussians. It passes on the first error.
    pub fn from_log_likelihoods<E: From<Error>>(
        log_likelihoods: impl IntoIterator<Item = Result<f32, E>>,
    ) -> Result<Self, E> {
        let checked = |(position, log_likelihood): (usize, Result<f32, E>)| match log_likelihood? {
            log_likelihood if log_likelihood.is_valid() => Ok(log_likelihood),
            _ => Err(Error::Score { position }.into()),
        };
        Self::among::<f32, E>(log_likelihoods.into_iter().enumerate().map(checked), |_, _| true)
    }

    /// The same for valid ones, in f32 or in fixed point. `fits` judges the best.
    pub(crate) fn among<S: Score, E: From<Error>>(
        log_likelihoods: impl Iterator<Item = Result<S::LogProb, E>>,
        fits: impl FnOnce(usize, S::LogProb) -> bool,
    ) -> Result<Self, E> {
        let (mut index, mut best, mut runner_up) = (None, S::NEVER, S::NEVER);
        for (position, log_likelihood) in log_likelihoods.enumerate() {
            let log_likelihood = log_likelihood?;
            if index.is_none() || log_likelihood > best {
                (index, best, runner_up) = (Some(position), log_likelihood, best);
            } else if log_likelihood > runner_up {
                runner_up = log_likelihood;
            }
        }
        let index = index.ok_or(Error::Size)?;
        let margin = match runner_up == S::NEVER {
            _ if best == S::NEVER => return Err(Error::Impossible.into()),
            true => f32::INFINITY,
            false => S::nats(S::margin(best, runner_up)),
        };
        Ok(Self { index, log_likelihood: S::nats(best), margin, fits: fits(index, best) })
    }
}

/// The forward algorithm for one model of a bank, without the model and its α.
///
/// An observation that is impossible under a model is not refused, as a filter would refuse it. It
/// rules that model out.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct Member<F: Form> {
    /// 0 at first, then [`LIVE`], and anything else once it is ruled out.
    life: u32,
    form: F,
    total: Total<F>,
}

const LIVE: u32 = 1;

/// Gives one observation to each model, with its member and its α. Returns it as it was
/// admitted. `work` is the size of the largest α, and has a row more if the emission needs one.
///
/// `model` finds a chain and its emission from each handle. They read their input alike, so `first`
/// admits it for all.
#[inline(always)]
pub(crate) fn push<'a, 'm, 'x, F: Form, const N: usize, E: Emission<Word<F>>, H: Copy>(
    (first, input): (E, E::Input<'x>),
    members: impl Iterator<Item = (H, &'a mut Member<F>, &'a mut [Word<F>])>,
    model: impl Fn(H) -> (Chain<'m, N, F::Domain>, E) + Copy,
    work: &mut [Word<F>],
) -> Result<E::Admitted<'x>, Error> {
    /// Apart, so that the shortcut keeps the registers.
    #[inline(never)]
    fn apart<'m, F: Form, const N: usize, E: Emission<Word<F>>, H>(
        handle: H,
        member: &mut Member<F>,
        model: impl Fn(H) -> (Chain<'m, N, F::Domain>, E),
        admitted: E::Admitted<'_>,
        alpha: &mut [Word<F>],
        work: &mut [Word<F>],
    ) -> Option<()> {
        member.step(model(handle), admitted, alpha, work)
    }
    let admitted = first.admit(input)?;
    for (handle, member, alpha) in members {
        if !F::HAS_SHORTCUT {
            member.step(model(handle), admitted, alpha, work).ok_or(Error::Size)?;
        } else if member.shortcut(model(handle), admitted, alpha, work).is_none() {
            cold();
            apart(handle, member, model, admitted, alpha, work).ok_or(Error::Size)?;
        }
    }
    Ok(admitted)
}

impl<F: Form> Member<F> {
    pub(crate) const NEW: Self = Self { life: 0, form: F::PLAIN, total: Word::<F>::NO_TOTAL };

    /// Returns `None` if it has done nothing.
    #[inline(always)]
    fn shortcut<const N: usize, E: Emission<Word<F>>>(
        &mut self,
        (chain, emission): (Chain<N, F::Domain>, E),
        admitted: E::Admitted<'_>,
        alpha: &mut [Word<F>],
        work: &mut [Word<F>],
    ) -> Option<()> {
        if self.life != LIVE || !chain.is_left_to_right() {
            return None;
        }
        let (evidence, alpha) =
            (emission.evidence(admitted, work)?, alpha.get_mut(..F::ROWS * chain.states())?);
        self.form = self.form.shortcut(&chain, evidence, alpha, |shift| {
            Word::<F>::add_shift(&mut self.total, shift)
        })?;
        Some(())
    }

    /// Returns `None` if the sizes do not agree.
    #[inline(always)]
    fn step<const N: usize, E: Emission<Word<F>>>(
        &mut self,
        (chain, emission): (Chain<N, F::Domain>, E),
        admitted: E::Admitted<'_>,
        alpha: &mut [Word<F>],
        mut work: &mut [Word<F>],
    ) -> Option<()> {
        if self.life > LIVE {
            return Some(());
        }
        let states = states(&chain, &emission).ok()?;
        let (row, next) =
            (work.split_off_mut(..E::ROWS * states)?, work.get_mut(..F::ROWS * states)?);
        let (evidence, alpha) = (emission.evidence(admitted, row)?, alpha.get_mut(..next.len())?);
        let take = |shift| Word::<F>::add_shift(&mut self.total, shift);
        let stepped = match self.life {
            LIVE => {
                let form = self.form.step(&chain, evidence, (alpha, next), take);
                form.inspect(|form| form.store(next, alpha))
            }
            _ => F::begin(&chain, evidence, alpha, take),
        };
        (self.life, self.form) = stepped.map_or((LIVE + 1, self.form), |form| (LIVE, form));
        Some(())
    }

    /// The log-probability of all the observations so far, if they end here. `work` is the size of α.
    #[cfg_attr(not(target_arch = "avr"), inline(never))]
    #[cfg_attr(target_arch = "avr", inline(always))] // See packaging/avr-arguments.awk.
    pub(crate) fn log_likelihood(
        &self,
        chain: &Chain<0, F::Domain>,
        alpha: &[Word<F>],
        work: &mut [Word<F>],
    ) -> LogProb<F> {
        let (mut total, work) = (self.total, work.get_mut(..alpha.len()).unwrap_or_default());
        let mut take = |shift| Word::<F>::add_shift(&mut total, shift);
        copy(alpha, work);
        match self.form.end(chain, work, &mut take).and_then(|form| form.measure(work, take)) {
            Some(mass) if self.life == LIVE => F::log_mass(mass, F::ONE, total),
            _ if self.life == 0 => Default::default(),
            _ => Word::<F>::NEVER,
        }
    }
}
