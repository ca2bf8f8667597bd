//! The bodies that the batch calls share: for symbols and scores, in floating and in fixed point.

use super::fixed::uhmm_fixed_model;
use super::handle::AnyModel;
use super::memory::{area, array, array_mut, carve, object_mut};
use super::model::uhmm_model;
use super::rows::Rows;
use super::status::{Refusal, locate, status, uhmm_status};
use super::tables::uhmm_tables;
use crate::emission::scores::Scores;
use crate::emission::symbols::Symbols;
use crate::emission::{self, Emission, Gather, Inputs};
use crate::inference::backward::log_backward;
use crate::inference::forward::{fixed_log_likelihood, log_likelihood};
use crate::inference::joint::log_joint;
use crate::inference::posterior::{posterior_decode, posteriors};
use crate::inference::viterbi::viterbi;
use crate::model::chain::{Chain, Domain};
use crate::model::sizes;
use crate::numeric::score::Score;
use core::ffi::c_void;

/// What a C array of observations is made of: symbols, or scores of type `S`.
pub trait Element<S: Score = f32>: Sized + 'static {
    type Emission<const N: usize>: Gather<S>;

    fn emission<const N: usize>(symbols: Symbols<'static, N, S>) -> Self::Emission<N>;

    unsafe fn inputs<const N: usize>(
        pointer: *const Self,
        len: usize,
        states: usize,
    ) -> Result<impl Inputs<<Self::Emission<N> as Emission<S>>::Input<'static>>, Refusal>;

    /// A checked model's chain, and the emission that reads these.
    #[inline(always)]
    unsafe fn model<const N: usize, D: Domain<Entry = S>>(
        tables: &uhmm_tables,
    ) -> (Chain<'static, N, D>, Self::Emission<N>) {
        (tables.chain(), Self::emission(tables.symbols()))
    }
}

impl<S: Score> Element<S> for u8 {
    type Emission<const N: usize> = Symbols<'static, N, S>;

    #[inline(always)]
    fn emission<const N: usize>(symbols: Symbols<'static, N, S>) -> Self::Emission<N> {
        symbols
    }

    #[inline(always)]
    unsafe fn inputs<const N: usize>(
        pointer: *const u8,
        len: usize,
        _: usize,
    ) -> Result<impl Inputs<<Self::Emission<N> as Emission<S>>::Input<'static>>, Refusal> {
        Ok(array(pointer, len)?.iter().copied())
    }
}

macro_rules! scores_are_elements {
    ($($score:ty),*) => {$(
        impl Element<$score> for $score {
            type Emission<const N: usize> = Scores<N>;

            #[inline(always)]
            fn emission<const N: usize>(symbols: Symbols<N, Self>) -> Scores<N> {
                Scores::new(symbols.states())
            }

            #[inline(always)]
            unsafe fn inputs<const N: usize>(
                pointer: *const Self,
                len: usize,
                states: usize,
            ) -> Result<impl Inputs<<Scores<N> as Emission<Self>>::Input<'static>>, Refusal> {
                Ok(Rows::new(array(pointer, area(len, states)?)?, len, states)?)
            }
        }
    )*};
}
scores_are_elements!(f32, i32);

/// The arguments that every batch call has. The model is checked before any method but `run` sees it.
pub struct Call<M, E> {
    pub model: *const M,
    pub observations: *const E,
    pub len: usize,
    pub work: *mut c_void,
    pub work_bytes: usize,
}

type LogProb<M> = <<M as AnyModel>::Score as Score>::LogProb;

impl<M: AnyModel, E: Element<M::Score>> Call<M, E> {
    /// Checks the model, and stores what `body` makes of its number of states. An empty sequence
    /// needs no body.
    #[inline(always)]
    unsafe fn run<T: Default>(
        &self,
        log_prob: *mut T,
        body: impl FnOnce(usize) -> Result<T, Refusal>,
    ) -> uhmm_status {
        status(|| {
            let (states, log_prob) = (M::checked(self.model)?.states(), object_mut(log_prob)?);
            *log_prob = if self.len == 0 { T::default() } else { body(states)? };
            Ok(())
        })
    }

    #[inline(always)]
    unsafe fn inputs<const N: usize>(
        &self,
    ) -> Result<impl Inputs<<E::Emission<N> as Emission<M::Score>>::Input<'static>>, Refusal> {
        core::hint::assert_unchecked(self.len > 0);
        E::inputs(self.observations, self.len, (*self.model).logs().states::<N>())
    }

    #[inline(always)]
    unsafe fn work<'w>(&self, words: usize) -> Result<&'w mut [M::Score], Refusal> {
        Ok(carve(self.work, self.work_bytes, words, 0)?.0)
    }

    #[inline(always)]
    pub unsafe fn viterbi(self, path: *mut u8, log_prob: *mut LogProb<M>) -> uhmm_status {
        self.run(log_prob, |states| sized!(states, self.sized_viterbi(path)))
    }

    #[inline(never)]
    unsafe fn sized_viterbi<const N: usize>(&self, path: *mut u8) -> Result<LogProb<M>, Refusal> {
        let (tables, inputs) = ((*self.model).logs(), self.inputs::<N>()?);
        let (states, path) = (tables.states::<N>(), array_mut(path, self.len)?);
        let work = carve(
            self.work,
            self.work_bytes,
            sizes::viterbi_words(states),
            area(self.len, states)?,
        )?;
        Ok(viterbi(E::model::<N, _>(tables), inputs, work, path)?)
    }
}

impl<E: Element> Call<uhmm_model, E> {
    pub unsafe fn log_joint(self, path: *const u8, log_prob: *mut f32) -> uhmm_status {
        self.run(log_prob, |_| {
            let (model, inputs) = (E::model(&(*self.model).logs), self.inputs::<0>()?);
            Ok(log_joint(model, inputs, array(path, self.len)?, &mut [])?)
        })
    }

    pub unsafe fn log_likelihood(self, log_prob: *mut f32) -> uhmm_status {
        self.run(log_prob, |states| sized!(states, self.sized_log_likelihood()))
    }

    #[inline(never)]
    unsafe fn sized_log_likelihood<const N: usize>(&self) -> Result<f32, Refusal> {
        let (model, inputs) = (E::model::<N, _>(&(*self.model).products), self.inputs::<N>()?);
        Ok(log_likelihood(model, inputs, self.work(sizes::likelihood_words(model.0.states()))?)?)
    }

    pub unsafe fn log_backward(self, log_beta: *mut f32) -> uhmm_status {
        self.run(&mut (), |states| {
            let log_beta = array_mut(log_beta, area(self.len, states)?)?;
            let (model, inputs) = (E::model(&(*self.model).products), self.inputs::<0>()?);
            Ok(log_backward(model, inputs, self.work(sizes::backward_words(states))?, log_beta)?)
        })
    }

    pub unsafe fn posteriors(self, posteriors: *mut f32, log_prob: *mut f32) -> uhmm_status {
        self.run(log_prob, |states| sized!(states, self.sized_posteriors(posteriors)))
    }

    #[inline(never)]
    unsafe fn sized_posteriors<const N: usize>(&self, gamma: *mut f32) -> Result<f32, Refusal> {
        let model = E::model::<N, _>(&(*self.model).products);
        let gamma = array_mut(gamma, area(self.len, model.0.states())?)?;
        let work = self.work(sizes::posteriors_words(model.0.states(), self.len))?;
        Ok(posteriors(model, self.inputs::<N>()?, work, gamma)?)
    }

    pub unsafe fn posterior_decode(self, path: *mut u8, log_prob: *mut f32) -> uhmm_status {
        self.run(log_prob, |states| {
            let work = self.work(sizes::posterior_decode_words(states, self.len))?;
            let (model, inputs) = (E::model::<0, _>(&(*self.model).products), self.inputs::<0>()?);
            Ok(posterior_decode(model, inputs, work, array_mut(path, self.len)?)?)
        })
    }
}

impl<E: Element<i32>> Call<uhmm_fixed_model, E> {
    pub unsafe fn fixed_log_likelihood(self, log_prob: *mut i64) -> uhmm_status {
        self.run(log_prob, |states| {
            let (model, inputs) = (E::model(&(*self.model).logs), self.inputs::<0>()?);
            Ok(fixed_log_likelihood(model, inputs, self.work(sizes::likelihood_words(states))?)?)
        })
    }
}

pub unsafe fn check<M: AnyModel, E: Element<M::Score>>(
    model: *const M,
    observations: *const E,
    len: usize,
    position: *mut usize,
) -> uhmm_status {
    status(|| {
        let tables = M::checked(model)?.logs();
        let inputs = E::inputs::<0>(observations, len, tables.states::<0>())?;
        locate(emission::check(&E::emission::<0>(tables.symbols()), inputs), position)
    })
}
