//! What the general filter and decoder share, and where a decoder's states go.
//!
//! A stream's struct never changes after its init call. All that does is in its storage.

use super::handle::AnyModel;
use super::memory::object_mut;
use super::rows::Element;
use super::status::{Refusal, code, ready, status, uhmm_status};
use crate::emission::evidence::Emission;
use crate::emission::model::Model;
use crate::inference::sum_product::Arithmetic;
use crate::model::shape::Family;
use crate::{Decision, Error};
use core::ffi::c_void;

/// A filter or a decoder.
///
/// # Safety
/// Each method takes one that has been checked, so its tag shows that its model is an `M`. It has `N`
/// states unless that is 0.
pub trait Stream {
    /// Where a push's results go.
    type Output<'a>;

    fn states(&self) -> usize;

    fn model_pointer(&self) -> *const c_void;

    /// Whether its next push can go to the code for its size.
    #[inline(always)]
    unsafe fn is_under_way<const N: usize, S: Arithmetic>(&self) -> bool {
        true
    }

    /// One push, with a model of its own size.
    unsafe fn step<'x, const N: usize, S: Arithmetic, E: Emission<S>>(
        &self,
        model: &Model<E, S>,
        input: E::Input<'x>,
        output: Self::Output<'_>,
    ) -> Result<(), Error>;

    /// The stream's model, unless that has been replaced with one of another size.
    #[inline(always)]
    unsafe fn model<'a, const N: usize, M: AnyModel>(&self) -> Result<&'a M, Refusal> {
        // SAFETY: the trait's contract, and a model lasts as long as its streams.
        let model = unsafe { &*self.model_pointer().cast::<M>() };
        ready(model.states() == if N == 0 { self.states() } else { N }).map(|()| model)
    }

    #[inline(always)]
    unsafe fn push<'a, M: AnyModel + 'a, E: Element<'a, M::Score>>(
        &self,
        one: E::One,
        output: Self::Output<'_>,
    ) -> uhmm_status {
        // SAFETY: the trait's contract.
        unsafe {
            sized!(
                self.states(),
                N => self.sized_push::<N, M, E>(one, output),
                _ => self.general_push::<M, E>(one, output)
            )
        }
    }

    /// Only the usual push, that of a dense chain, has code for each size.
    #[inline(never)]
    unsafe fn sized_push<'a, const N: usize, M: AnyModel + 'a, E: Element<'a, M::Score>>(
        &self,
        one: E::One,
        output: Self::Output<'_>,
    ) -> uhmm_status {
        // SAFETY: the trait's contract, and the header's.
        unsafe {
            if let Ok(model) = self.model::<N, M>()
                && let Some(model) = model.view_in::<N>(Family::Dense).map(E::model)
                && model.is_in(Family::Dense)
                && self.is_under_way::<N, M::Score>()
                && let Ok(input) = E::input(one, N)
            {
                return code(self.step::<N, _, _>(&model, input, output).map_err(Refusal::from));
            }
            self.general_push::<M, E>(one, output)
        }
    }

    #[inline(never)]
    unsafe fn general_push<'a, M: AnyModel + 'a, E: Element<'a, M::Score>>(
        &self,
        one: E::One,
        output: Self::Output<'_>,
    ) -> uhmm_status {
        // SAFETY: the trait's contract, and the header's.
        status(|| unsafe {
            let model = E::model(self.model::<0, M>()?.view::<0>()?);
            Ok(self.step::<0, _, _>(&model, E::input(one, model.states())?, output)?)
        })
    }
}

/// What one call to a decoder gave out.
#[repr(C)]
pub struct uhmm_decided {
    /// How many states.
    pub count: usize,
    /// How many of them, at the start, were forced.
    pub forced: usize,
    /// 1 if there is a break before the first of them, and otherwise 0.
    pub broke: u8,
}

/// Where a call's decisions go.
pub struct Sink<'a> {
    states: *mut u8,
    decided: &'a mut uhmm_decided,
}

impl Sink<'_> {
    /// Says that nothing is decided yet, even if the call is then refused.
    ///
    /// # Safety
    /// If [`taker`](Self::taker) is called, `states` has room for all that it is given: the lag plus one.
    #[inline(always)]
    pub unsafe fn new(states: *mut u8, decided: *mut uhmm_decided) -> Result<Self, Refusal> {
        // SAFETY: the header's contract.
        unsafe {
            let decided = object_mut(decided)?;
            *decided = uhmm_decided { count: 0, forced: 0, broke: 0 };
            object_mut(states).map(|_| Self { states, decided })
        }
    }

    #[inline(always)]
    pub fn taker(self) -> impl FnMut(Decision) {
        let mut count = 0;
        move |decision| {
            // SAFETY: the promise to `new`.
            unsafe { self.states.add(count).write(decision.state) };
            count += 1;
            self.decided.count = count;
            if decision.forced {
                self.decided.forced += 1;
                self.decided.broke |= u8::from(decision.after_break);
            }
        }
    }
}
