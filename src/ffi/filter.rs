//! The filter, with the bodies that the one in fixed point shares.

use super::handle::{AnyModel, LogProb};
use super::memory::{Buffer, array, array_mut, object, object_mut, stored};
use super::model::uhmm_model;
use super::rows::Element;
use super::status::{Refusal, UHMM_OK, ready, status, uhmm_status};
use super::streams::Stream;
use crate::Error;
use crate::emission::evidence::Emission;
use crate::emission::model::Model;
use crate::inference::sum_product::Arithmetic;
use crate::kernel::work::Work;
use crate::model::sizes::{filter_state_words, filter_words, forecast_words, total_words};
use crate::numeric::rows::{copy, fill, take};
use crate::stream::filter::{Filter, FilterView};
use crate::stream::room::Room;
use core::ffi::c_void;
use core::marker::PhantomData;
use core::slice;

/// What is believed about the state now, from all the observations so far. Its members belong to
/// the library.
#[repr(C)]
pub struct uhmm_filter {
    tag: u16,
    states: u16,
    model: *const c_void,
    storage: *mut c_void,
}

/// A filter for a model of type `M`. Its storage has the words of a [`Filter`], and then its work.
pub(super) struct Handle<M>(*const uhmm_filter, PhantomData<M>);

/// The words of a [`Filter`] with its total.
#[inline(always)]
const fn kept_words(states: usize) -> usize {
    filter_state_words(states, 1) + total_words()
}

impl uhmm_filter {
    /// # Safety
    /// It has been checked, and has `N` states unless that is 0.
    #[inline(always)]
    unsafe fn view<const N: usize, S: Arithmetic>(&self) -> Result<FilterView<'_, S>, Error> {
        let states = if N == 0 { self.states.into() } else { N };
        // SAFETY: the init function cut more than so many words.
        let words = unsafe { slice::from_raw_parts(self.storage.cast(), kept_words(states)) };
        FilterView::over(words, states, Room::Scored)
    }
}

impl Stream for uhmm_filter {
    type Output<'a> = ();

    fn states(&self) -> usize {
        self.states.into()
    }

    fn model_pointer(&self) -> *const c_void {
        self.model
    }

    #[inline(always)]
    unsafe fn is_under_way<const N: usize, S: Arithmetic>(&self) -> bool {
        // SAFETY: the trait's contract.
        unsafe { self.view::<N, S>() }.is_ok_and(|view| view.has_mass())
    }

    #[inline(always)]
    unsafe fn step<'x, const N: usize, S: Arithmetic, E: Emission<S>>(
        &self,
        model: &Model<E, S>,
        input: E::Input<'x>,
        (): (),
    ) -> Result<(), Error> {
        let states = model.states();
        // SAFETY: the init function cut so many words.
        let mut words = unsafe { stored(self.storage, filter_words(states)) };
        let mut filter = Filter::over(take(&mut words, kept_words(states))?, states, Room::Scored)?;
        filter.push(model, input, Work::<N>::new(words))
    }
}

impl<'a, M: AnyModel + 'a> Handle<M> {
    pub fn new(filter: *const uhmm_filter) -> Self {
        Self(filter, PhantomData)
    }

    #[inline(always)]
    unsafe fn checked(&self) -> Result<&'a uhmm_filter, Refusal> {
        // SAFETY: the header's contract.
        let filter = unsafe { object(self.0) }?;
        ready(filter.tag == M::FILTER_TAG).map(|()| filter)
    }

    pub unsafe fn init(
        filter: *mut uhmm_filter,
        model: *const M,
        storage: *mut c_void,
        bytes: usize,
    ) -> uhmm_status {
        status(|| {
            // SAFETY: the header's contract.
            let (filter, states, buffer) = unsafe {
                (object_mut(filter)?, M::checked(model)?.states(), Buffer::new(storage, bytes))
            };
            let storage = buffer.aligned();
            fill(buffer.words(filter_words(states))?, 0_u32);
            *filter = uhmm_filter {
                tag: M::FILTER_TAG,
                states: states as u16,
                model: model.cast(),
                storage,
            };
            Ok(())
        })
    }

    #[inline(always)]
    pub unsafe fn push<E: Element<'a, M::Score>>(self, one: E::One) -> uhmm_status {
        // SAFETY: the header's contract.
        unsafe {
            match self.checked() {
                Ok(filter) => filter.push::<M, E>(one, ()),
                Err(Refusal(status)) => status,
            }
        }
    }

    #[inline(always)]
    pub unsafe fn belief(self, belief: *mut M::Score) -> uhmm_status {
        // SAFETY: the header's contract.
        unsafe {
            match self.checked() {
                Ok(filter) => sized!(
                    filter.states,
                    N => Self::sized_belief::<N>(filter, belief),
                    _ => Self::general_belief(filter, belief)
                ),
                Err(Refusal(status)) => status,
            }
        }
    }

    /// The belief of a filter of `N` states, which is only a scaling while α is in products.
    #[inline(always)]
    unsafe fn sized_belief<const N: usize>(
        filter: &uhmm_filter,
        belief: *mut M::Score,
    ) -> uhmm_status {
        // SAFETY: the header's contract, and the tag shows the type of the model.
        unsafe {
            if filter.model::<N, M>().is_ok()
                && let (Ok(view), Ok(belief)) = (filter.view::<N, _>(), array_mut(belief, N))
                && view.has_mass()
            {
                view.latest_belief(belief);
                return UHMM_OK;
            }
            Self::general_belief(filter, belief)
        }
    }

    #[inline(never)]
    unsafe fn general_belief(filter: &uhmm_filter, belief: *mut M::Score) -> uhmm_status {
        // SAFETY: the header's contract, and the tag shows the type of the model.
        status(|| unsafe {
            let chain = filter.model::<0, M>()?.view::<0>()?.chain;
            Ok(filter.view::<0, _>()?.belief(&chain, array_mut(belief, chain.states())?)?)
        })
    }

    /// Stores what `read` finds.
    #[inline(always)]
    pub unsafe fn read(
        self,
        log_prob: *mut LogProb<M>,
        read: impl FnOnce(&FilterView<'a, M::Score>) -> LogProb<M>,
    ) -> uhmm_status {
        // SAFETY: the header's contract.
        status(|| unsafe {
            let filter = self.checked()?;
            let log_prob = object_mut(log_prob)?;
            *log_prob = read(&filter.view::<0, _>()?);
            Ok(())
        })
    }

    pub unsafe fn reset(self) -> uhmm_status {
        // SAFETY: the header's contract, and the init function cut more than so many words.
        status(|| unsafe {
            let filter = self.checked()?;
            fill(stored(filter.storage, kept_words(filter.states.into())), 0_u32);
            Ok(())
        })
    }
}

type Floating = Handle<uhmm_model>;

/// Starts a filter that has seen nothing.
///
/// `storage` has UHMM_FILTER_BYTES(states). It and the model must last as long as the filter.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn uhmm_filter_init(
    filter: *mut uhmm_filter,
    model: *const uhmm_model,
    storage: *mut c_void,
    storage_bytes: usize,
) -> uhmm_status {
    // SAFETY: the header's contract.
    unsafe { Floating::init(filter, model, storage, storage_bytes) }
}

/// Takes in a symbol. UHMM_MISSING is a gap, for any model.
///
/// After an error, such as UHMM_ERROR_IMPOSSIBLE, the filter is as it was. The caller can skip the
/// observation, push a gap in its place, or reset.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn uhmm_filter_push(filter: *mut uhmm_filter, symbol: u8) -> uhmm_status {
    // SAFETY: the header's contract.
    unsafe { Floating::new(filter).push::<u8>(symbol) }
}

/// Like uhmm_filter_push, for a row of `states` scores.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn uhmm_filter_push_scores(
    filter: *mut uhmm_filter,
    scores: *const f32,
) -> uhmm_status {
    // SAFETY: the header's contract.
    unsafe { Floating::new(filter).push::<f32>(scores) }
}

/// Takes in `steps` gaps at once, as after a long sleep. It costs about states³ times log₂ steps.
///
/// `work` has UHMM_FORECAST_BYTES(states).
#[unsafe(no_mangle)]
pub unsafe extern "C" fn uhmm_filter_skip(
    filter: *mut uhmm_filter,
    steps: u32,
    work: *mut c_void,
    work_bytes: usize,
) -> uhmm_status {
    // SAFETY: the header's contract, and the init function cut more than so many words.
    status(|| unsafe {
        let filter = Floating::new(filter).checked()?;
        let chain = filter.model::<0, uhmm_model>()?.view::<0>()?.chain;
        let work = Buffer::new(work, work_bytes).words::<u32>(forecast_words(chain.states()))?;
        let words = stored(filter.storage, kept_words(chain.states()));
        Ok(Filter::over(words, chain.states(), Room::Scored)?.skip(
            &chain,
            steps,
            Work::new(work),
        )?)
    })
}

/// The belief that the filter would have after uhmm_filter_skip. The filter does not change.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn uhmm_filter_forecast(
    filter: *const uhmm_filter,
    steps: u32,
    work: *mut c_void,
    work_bytes: usize,
    belief: *mut f32,
) -> uhmm_status {
    // SAFETY: the header's contract.
    status(|| unsafe {
        let filter = Floating::new(filter).checked()?;
        let chain = filter.model::<0, uhmm_model>()?.view::<0>()?.chain;
        let mut work = Buffer::new(work, work_bytes).words(forecast_words(chain.states()))?;
        let belief = array_mut(belief, chain.states())?;
        let words = take(&mut work, filter_state_words(chain.states(), 1))?;
        copy(array(filter.storage.cast(), words.len())?, words);
        let mut later = Filter::over(words, chain.states(), Room::Wide)?;
        later.skip(&chain, steps, Work::new(work))?;
        Ok(later.view().belief(&chain, belief)?)
    })
}

/// The probability of each state at the latest observation. Before any, it is the model's start.
///
/// `belief` gets `states` entries.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn uhmm_filter_belief(
    filter: *const uhmm_filter,
    belief: *mut f32,
) -> uhmm_status {
    // SAFETY: the header's contract.
    unsafe { Floating::new(filter).belief(belief) }
}

/// The log-probability of all the observations so far.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn uhmm_filter_log_likelihood(
    filter: *const uhmm_filter,
    log_prob: *mut f32,
) -> uhmm_status {
    // SAFETY: the header's contract.
    unsafe { Floating::new(filter).read(log_prob, FilterView::log_likelihood) }
}

/// The log-probability of the latest observation, given those before it. A low value marks an
/// anomaly. It keeps its precision however large the total has grown.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn uhmm_filter_latest_log_likelihood(
    filter: *const uhmm_filter,
    log_prob: *mut f32,
) -> uhmm_status {
    // SAFETY: the header's contract.
    unsafe { Floating::new(filter).read(log_prob, FilterView::latest_log_likelihood) }
}

/// Forgets every observation.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn uhmm_filter_reset(filter: *mut uhmm_filter) -> uhmm_status {
    // SAFETY: the header's contract.
    unsafe { Floating::new(filter).reset() }
}
