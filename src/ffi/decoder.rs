//! The online decoder, with the bodies that the one in fixed point shares.

use super::handle::{AnyModel, LogProb};
use super::memory::{Buffer, array, object, object_mut, stored};
use super::model::uhmm_model;
use super::rows::Element;
use super::status::{Refusal, UHMM_ERROR_EMPTY, ready, status, uhmm_status};
pub use super::streams::uhmm_decided;
use super::streams::{Sink, Stream};
use crate::Error;
use crate::emission::evidence::Emission;
use crate::emission::model::Model;
use crate::inference::sum_product::Arithmetic;
use crate::kernel::work::Work;
use crate::model::sizes::{
    decoder_capacity, decoder_state_words, decoder_words, decoder_work_words, total_words,
};
use crate::numeric::rows::{fill, take};
use crate::stream::decoder::{Decoder, DecoderView};
use crate::stream::room::Room;
use core::ffi::c_void;
use core::marker::PhantomData;

/// The longest lag that a decoder can have.
#[cfg(not(target_pointer_width = "16"))]
pub const UHMM_MAX_LAG: usize = 1_048_576;
/// The longest lag that a decoder can have, where `size_t` has 16 bits.
#[cfg(target_pointer_width = "16")]
pub const UHMM_MAX_LAG: usize = 1000;
const _: () = assert!(UHMM_MAX_LAG == crate::MAX_LAG);

/// Viterbi decoding of endless input. Its members belong to the library.
///
/// Each observation gets exactly one state, in order, at most `lag` observations later. A state is
/// given out as soon as all surviving paths agree on it, and is then exactly uhmm_viterbi's. If the
/// lag runs out first, the best path so far decides, and the decision is forced. Later states
/// continue from a forced one, by a way that meets the best path within 8 steps. If there is none,
/// that is a break, and the path starts afresh from the best. Between breaks it is always possible.
#[repr(C)]
pub struct uhmm_decoder {
    tag: u16,
    states: u16,
    lag: u32,
    model: *const c_void,
    storage: *mut c_void,
}

/// What a decoder's storage holds. The work comes first, so that its place does not depend on the lag.
struct Opened<'a, const N: usize> {
    decoder: Decoder<'a>,
    work: Work<'a, N>,
}

impl uhmm_decoder {
    /// The lag of a checked decoder.
    #[inline(always)]
    fn lag(&self) -> usize {
        // SAFETY: the init function refuses any other.
        unsafe { core::hint::assert_unchecked((1..=UHMM_MAX_LAG).contains(&(self.lag as usize))) };
        self.lag as usize
    }

    /// # Safety
    /// It has been checked and has so many states, and nothing else uses its storage.
    #[inline(always)]
    unsafe fn open<'a, const N: usize>(&self, states: usize) -> Result<Opened<'a, N>, Error> {
        let lag = self.lag();
        // SAFETY: the init function cut so many words.
        let mut words = unsafe { stored(self.storage, decoder_words(states, lag)) };
        let work = take(&mut words, decoder_work_words(states))?;
        Ok(Opened {
            decoder: Decoder::over(words, states, lag, Room::Scored)?,
            work: Work::new(work),
        })
    }
}

impl Stream for uhmm_decoder {
    type Output<'a> = Sink<'a>;

    fn states(&self) -> usize {
        self.states.into()
    }

    fn model_pointer(&self) -> *const c_void {
        self.model
    }

    #[inline(always)]
    unsafe fn step<'x, const N: usize, S: Arithmetic, E: Emission<S>>(
        &self,
        model: &Model<E, S>,
        input: E::Input<'x>,
        sink: Sink,
    ) -> Result<(), Error> {
        // SAFETY: the trait's contract.
        let Opened { mut decoder, work } = unsafe { self.open::<N>(model.states()) }?;
        decoder.push(model, input, work, sink.taker())
    }
}

/// The arguments that say where a call's decisions go.
pub(super) struct Output {
    pub states: *mut u8,
    pub capacity: usize,
    pub decided: *mut uhmm_decided,
}

/// A decoder for a model of type `M`.
pub(super) struct Handle<M>(*const uhmm_decoder, PhantomData<M>);

/// The checked arguments of a push or a flush.
struct Deciding<'a> {
    decoder: &'a uhmm_decoder,
    sink: Sink<'a>,
}

impl<'a, M: AnyModel + 'a> Handle<M> {
    pub fn new(decoder: *const uhmm_decoder) -> Self {
        Self(decoder, PhantomData)
    }

    #[inline(always)]
    unsafe fn checked(&self) -> Result<&'a uhmm_decoder, Refusal> {
        // SAFETY: the header's contract.
        let decoder = unsafe { object(self.0) }?;
        ready(decoder.tag == M::DECODER_TAG).map(|()| decoder)
    }

    #[inline(always)]
    unsafe fn deciding(&self, output: Output) -> Result<Deciding<'a>, Refusal> {
        // SAFETY: the header's contract. Only a sink with room is returned.
        unsafe {
            let sink = Sink::new(output.states, output.decided)?;
            let decoder = self.checked()?;
            if output.capacity < decoder_capacity(decoder.lag()) {
                return Err(Error::Buffer.into());
            }
            Ok(Deciding { decoder, sink })
        }
    }

    pub unsafe fn init(
        decoder: *mut uhmm_decoder,
        model: *const M,
        lag: usize,
        storage: *mut c_void,
        bytes: usize,
    ) -> uhmm_status {
        status(|| {
            // SAFETY: the header's contract.
            let (decoder, states, buffer) = unsafe {
                (object_mut(decoder)?, M::checked(model)?.states(), Buffer::new(storage, bytes))
            };
            if !(1..=UHMM_MAX_LAG).contains(&lag) {
                return Err(Error::Size.into());
            }
            let storage = buffer.aligned();
            fill(buffer.words(decoder_words(states, lag))?, 0_u32);
            let (states, lag) = (states as u16, lag as u32);
            *decoder =
                uhmm_decoder { tag: M::DECODER_TAG, states, lag, model: model.cast(), storage };
            Ok(())
        })
    }

    #[inline(always)]
    pub unsafe fn push<E: Element<'a, M::Score>>(self, one: E::One, output: Output) -> uhmm_status {
        // SAFETY: the header's contract.
        unsafe {
            match self.deciding(output) {
                Ok(Deciding { decoder, sink }) => decoder.push::<M, E>(one, sink),
                Err(Refusal(status)) => status,
            }
        }
    }

    pub unsafe fn flush(self, output: Output) -> uhmm_status {
        // SAFETY: the header's contract.
        status(|| unsafe {
            let Deciding { decoder, sink } = self.deciding(output)?;
            let chain = decoder.model::<0, M>()?.view::<0>()?.chain;
            let Opened { mut decoder, work } = decoder.open(chain.states())?;
            Ok(decoder.flush(&chain, work, sink.taker())?)
        })
    }

    pub unsafe fn best(self, state: *mut u8, log_prob: *mut LogProb<M>) -> uhmm_status {
        // SAFETY: the header's contract, and the init function cut more than so many words.
        status(|| unsafe {
            let decoder = self.checked()?;
            let state = object_mut(state)?;
            let log_prob = object_mut(log_prob)?;
            let states = decoder.states.into();
            let first = decoder.storage.cast::<u32>().add(decoder_work_words(states));
            let words = array(first, decoder_state_words(states, 1) + total_words())?;
            let view = DecoderView::over(words, states, Room::Scored)?;
            *state = view.leader().ok_or(Refusal(UHMM_ERROR_EMPTY))?;
            *log_prob = view.log_prob::<M::Score>();
            Ok(())
        })
    }

    pub unsafe fn reset(self) -> uhmm_status {
        // SAFETY: the header's contract, and the init function cut so many words.
        status(|| unsafe {
            let &uhmm_decoder { states, lag, storage, .. } = self.checked()?;
            fill(stored(storage, decoder_words(states.into(), lag as usize)), 0_u32);
            Ok(())
        })
    }
}

type Floating = Handle<uhmm_model>;

/// Starts a decoder that has seen nothing, with a lag from 1 to UHMM_MAX_LAG.
///
/// `storage` has UHMM_DECODER_BYTES(states, lag). It and the model must last as long as the decoder.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn uhmm_decoder_init(
    decoder: *mut uhmm_decoder,
    model: *const uhmm_model,
    lag: usize,
    storage: *mut c_void,
    storage_bytes: usize,
) -> uhmm_status {
    // SAFETY: the header's contract.
    unsafe { Floating::init(decoder, model, lag, storage, storage_bytes) }
}

/// Takes in a symbol, and writes the states that this settles, oldest first.
///
/// `states` has room for `capacity`, which is at least UHMM_DECODER_CAPACITY(lag). It refuses the
/// same observations as uhmm_filter_push. The decoder is then as it was, and `decided` counts 0.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn uhmm_decoder_push(
    decoder: *mut uhmm_decoder,
    symbol: u8,
    states: *mut u8,
    capacity: usize,
    decided: *mut uhmm_decided,
) -> uhmm_status {
    // SAFETY: the header's contract.
    unsafe { Floating::new(decoder).push::<u8>(symbol, Output { states, capacity, decided }) }
}

/// Like uhmm_decoder_push, for a row of one score a state.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn uhmm_decoder_push_scores(
    decoder: *mut uhmm_decoder,
    scores: *const f32,
    states: *mut u8,
    capacity: usize,
    decided: *mut uhmm_decided,
) -> uhmm_status {
    // SAFETY: the header's contract.
    unsafe { Floating::new(decoder).push::<f32>(scores, Output { states, capacity, decided }) }
}

/// Writes every undecided state, from the best path: at the end of the input, uhmm_viterbi's.
///
/// More observations may follow, and their states continue from these. `states` and `capacity` are
/// as for uhmm_decoder_push.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn uhmm_decoder_flush(
    decoder: *mut uhmm_decoder,
    states: *mut u8,
    capacity: usize,
    decided: *mut uhmm_decided,
) -> uhmm_status {
    // SAFETY: the header's contract.
    unsafe { Floating::new(decoder).flush(Output { states, capacity, decided }) }
}

/// The state that the best path is in now, with no delay, and that path's log-probability.
///
/// Before the first observation it returns UHMM_ERROR_EMPTY.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn uhmm_decoder_best(
    decoder: *const uhmm_decoder,
    state: *mut u8,
    log_prob: *mut f32,
) -> uhmm_status {
    // SAFETY: the header's contract.
    unsafe { Floating::new(decoder).best(state, log_prob) }
}

/// Forgets every observation, and the undecided states.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn uhmm_decoder_reset(decoder: *mut uhmm_decoder) -> uhmm_status {
    // SAFETY: the header's contract.
    unsafe { Floating::new(decoder).reset() }
}
