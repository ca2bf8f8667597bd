//! The bodies that the batch calls share: for symbols and scores, in floating and in fixed point.

use super::handle::{AnyModel, LogProb};
use super::memory::{Buffer, Cut, area, array, array_mut, object_mut};
use super::model::uhmm_model;
use super::rows::{Element, Rows};
use super::status::{Refusal, locate, status, uhmm_status};
use crate::Error;
use crate::emission::evidence::{self, Emission};
use crate::emission::model::Model;
use crate::inference::backward::log_backward;
use crate::inference::forward::log_likelihood;
use crate::inference::joint::log_joint_by;
use crate::inference::posterior::{posterior_decode, posteriors};
use crate::inference::viterbi::viterbi;
use crate::kernel::work::Work;
use crate::model::sizes;
use core::ffi::c_void;

/// The arguments that every batch call has.
pub struct Call<M, E> {
    pub model: *const M,
    pub first: *const E,
    pub len: usize,
    pub work: *mut c_void,
    pub work_bytes: usize,
}

/// The arguments of a [`Call`], once they have been checked.
struct Batch<'a, M, E> {
    model: &'a M,
    rows: Rows<'a, E>,
    work: Buffer<'a>,
}

/// The work for `len` observations. With none, it may be null.
#[inline(always)]
fn cut(work: Buffer<'_>, len: usize, words: usize, tail: usize) -> Result<Cut<'_, u32>, Refusal> {
    if len == 0 { Ok(Cut::default()) } else { work.cut(words, tail) }
}

impl<'a, M: AnyModel, E: Element<'a, M::Score>> Batch<'a, M, E> {
    #[inline(always)]
    fn model<const N: usize>(&self) -> Result<Model<'a, E::Emission, M::Score>, Error> {
        Ok(E::model(self.model.view::<N>()?))
    }

    #[inline(never)]
    fn log_likelihood<const N: usize>(self) -> Result<LogProb<M>, Refusal> {
        let model = self.model::<N>()?;
        let len = self.rows.len();
        let work = cut(self.work, len, sizes::likelihood_words(model.states()), 0)?.words;
        Ok(log_likelihood(&model, E::inputs(self.rows), Work::<N>::new(work))?)
    }

    #[inline(never)]
    fn viterbi<const N: usize>(self, path: &mut [u8]) -> Result<LogProb<M>, Refusal> {
        let model = self.model::<N>()?;
        let len = self.rows.len();
        let words = sizes::viterbi_words(model.states());
        let Cut { words, tail } = cut(self.work, len, words, area(len, model.states())?)?;
        Ok(viterbi(&model, E::inputs(self.rows), Work::<N>::new(words), tail, path)?)
    }
}

impl<'a, E: Element<'a>> Batch<'a, uhmm_model, E> {
    #[inline(never)]
    fn posteriors<const N: usize>(self, gamma: &mut [f32]) -> Result<f32, Refusal> {
        let model = self.model::<N>()?;
        let len = self.rows.len();
        let work = cut(self.work, len, sizes::posteriors_words(model.states(), len), 0)?.words;
        Ok(posteriors(&model, E::inputs(self.rows), Work::<N>::new(work), gamma)?)
    }
}

impl<'a, M: AnyModel + 'a, E: Element<'a, M::Score>> Call<M, E> {
    /// For a call that needs no work.
    pub fn bare(model: *const M, first: *const E, len: usize) -> Self {
        Self { model, first, len, work: core::ptr::null_mut(), work_bytes: 0 }
    }

    #[inline(always)]
    unsafe fn checked(&self) -> Result<Batch<'a, M, E>, Refusal> {
        // SAFETY: the header's contract.
        unsafe {
            let model = M::checked(self.model)?;
            let rows = Rows::new(self.first, self.len, E::width(model.states()))?;
            Ok(Batch { model, rows, work: Buffer::new(self.work, self.work_bytes) })
        }
    }

    pub unsafe fn check(self, position: *mut usize) -> uhmm_status {
        status(|| {
            // SAFETY: the header's contract.
            let (batch, position) = unsafe { (self.checked()?, position.as_mut()) };
            locate(evidence::check(batch.model::<0>()?.emission, E::inputs(batch.rows)), position)
        })
    }

    pub unsafe fn log_likelihood(self, log_prob: *mut LogProb<M>) -> uhmm_status {
        status(|| {
            // SAFETY: the header's contract.
            let (batch, log_prob) = unsafe { (self.checked()?, object_mut(log_prob)?) };
            *log_prob = sized!(batch.model.states(), N => batch.log_likelihood::<N>())?;
            Ok(())
        })
    }

    pub unsafe fn viterbi(self, path: *mut u8, log_prob: *mut LogProb<M>) -> uhmm_status {
        status(|| {
            // SAFETY: the header's contract.
            let (batch, path, log_prob) =
                unsafe { (self.checked()?, array_mut(path, self.len)?, object_mut(log_prob)?) };
            *log_prob = sized!(batch.model.states(), N => batch.viterbi::<N>(path))?;
            Ok(())
        })
    }
}

impl<'a, E: Element<'a>> Call<uhmm_model, E> {
    pub unsafe fn log_joint(self, path: *const u8, log_prob: *mut f32) -> uhmm_status {
        status(|| {
            // SAFETY: the header's contract.
            let (batch, path, log_prob) =
                unsafe { (self.checked()?, array(path, self.len)?, object_mut(log_prob)?) };
            let Model { chain, emission } = batch.model::<0>()?;
            // Symbols and scores lie in a table already, so they need no row.
            let score = |input, state: usize| {
                let evidence = emission.scores::<0>(emission.admit(input)?, &mut []);
                Ok(evidence.ok_or(Error::Size)?.row.get(state).copied())
            };
            *log_prob = log_joint_by(&chain, E::inputs(batch.rows), path, score)?;
            Ok(())
        })
    }

    pub unsafe fn log_backward(self, log_beta: *mut f32) -> uhmm_status {
        // SAFETY: the header's contract.
        status(|| unsafe {
            let batch = self.checked()?;
            let model = batch.model::<0>()?;
            let log_beta = array_mut(log_beta, area(self.len, model.states())?)?;
            let work = cut(batch.work, self.len, sizes::backward_words(model.states()), 0)?.words;
            Ok(log_backward(&model, E::inputs(batch.rows), Work::new(work), log_beta)?)
        })
    }

    pub unsafe fn posteriors(self, posteriors: *mut f32, log_prob: *mut f32) -> uhmm_status {
        // SAFETY: the header's contract.
        status(|| unsafe {
            let batch = self.checked()?;
            let log_prob = object_mut(log_prob)?;
            let gamma = array_mut(posteriors, area(self.len, batch.model.states())?)?;
            *log_prob = sized!(batch.model.states(), N => batch.posteriors::<N>(gamma))?;
            Ok(())
        })
    }

    pub unsafe fn posterior_decode(self, path: *mut u8, log_prob: *mut f32) -> uhmm_status {
        status(|| {
            // SAFETY: the header's contract.
            let (batch, path, log_prob) =
                unsafe { (self.checked()?, array_mut(path, self.len)?, object_mut(log_prob)?) };
            let model = batch.model::<0>()?;
            let words = sizes::posterior_decode_words(model.states(), self.len);
            let work = Work::<0>::new(cut(batch.work, self.len, words, 0)?.words);
            *log_prob = posterior_decode(&model, E::inputs(batch.rows), work, path)?;
            Ok(())
        })
    }
}
