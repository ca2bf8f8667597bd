//! The bodies of the general streams, for either kind of model `M`.
//!
//! A stream's struct never changes after its init call. All that does is in its storage.

use super::batch::Element;
use super::decoder::{UHMM_MAX_LAG, uhmm_decided, uhmm_decoder};
use super::filter::uhmm_filter;
use super::handle::AnyModel;
use super::memory::{array_mut, carve, object, object_mut, private, words};
use super::status::{Refusal, UHMM_ERROR_EMPTY, UHMM_ERROR_UNINITIALIZED, status, uhmm_status};
use crate::model::sizes::{
    decoder_capacity, decoder_words, filter_words, forecast_words, ring_bytes,
};
use crate::numeric::rows::{copy, take};
use crate::numeric::score::Score;
use crate::stream::decoder::{Cursor, Online};
use crate::stream::filter::Tracked;
use crate::{Decision, Error};
use core::ffi::c_void;
use core::marker::PhantomData;
use core::slice;

type LogProb<M> = <<M as AnyModel>::Score as Score>::LogProb;
type Total<M> = <<M as AnyModel>::Score as Score>::Total;

/// The model of a stream of `states`, unless it has been replaced with one of another size.
#[inline(always)]
unsafe fn model<'a, M: AnyModel>(model: *const c_void, states: u16) -> Result<&'a M, Refusal> {
    let model = &*model.cast::<M>();
    if model.logs().states == states { Ok(model) } else { Err(Refusal(UHMM_ERROR_UNINITIALIZED)) }
}

#[repr(transparent)]
pub struct Filter<M>(uhmm_filter, PhantomData<M>);

impl<M: AnyModel> Filter<M> {
    #[inline(always)]
    unsafe fn checked<'a>(this: *const Self) -> Result<&'a Self, Refusal> {
        Some(object(this)?)
            .filter(|this| this.0.tag == M::STREAM_TAGS[0])
            .ok_or(Refusal(UHMM_ERROR_UNINITIALIZED))
    }

    /// The filter, and its α and its work after that.
    #[inline(always)]
    unsafe fn parts<'a>(&self) -> (&'a mut Tracked<M::Form>, *mut u32) {
        private::<_, { filter_words(0) }>(self.0.storage.cast())
    }

    pub unsafe fn init(
        this: *mut Self,
        model: *const M,
        storage: *mut c_void,
        bytes: usize,
    ) -> uhmm_status {
        status(|| {
            let (this, states) = (object_mut(this)?, M::checked(model)?.states());
            let storage =
                carve::<u32>(storage, bytes, filter_words(states), 0)?.0.as_mut_ptr().cast();
            this.0 = uhmm_filter {
                tag: M::STREAM_TAGS[0],
                states: states as u16,
                model: model.cast(),
                storage,
            };
            *this.parts().0 = Tracked::NEW;
            Ok(())
        })
    }

    #[inline(always)]
    pub unsafe fn push<E: Element<M::Score>>(
        this: *mut Self,
        observation: *const E,
    ) -> uhmm_status {
        match Self::checked(this) {
            Ok(this) => sized!(this.0.states, this.sized_push(observation)),
            Err(Refusal(status)) => status,
        }
    }

    #[inline(never)]
    unsafe fn sized_push<const N: usize>(
        &self,
        observation: *const impl Element<M::Score>,
    ) -> uhmm_status {
        #[inline(always)]
        unsafe fn push<const N: usize, M: AnyModel, E: Element<M::Score>>(
            this: &Filter<M>,
            observation: *const E,
        ) -> Result<(), Refusal> {
            let (chain, emission) =
                E::model::<N, _>(model::<M>(this.0.model, this.0.states)?.sums());
            let input =
                E::inputs::<N>(observation, 1, chain.states())?.next().ok_or(Error::Size)?;
            let (filter, rest) = this.parts();
            let (alpha, rest) = words(rest, 2 * chain.states());
            Ok(filter.push(
                (&chain, &emission),
                input,
                (alpha, words(rest, 2 * chain.states()).0),
            )?)
        }
        status(
            #[inline(always)]
            || push::<N, _, _>(self, observation),
        )
    }

    #[inline(always)]
    pub unsafe fn belief(this: *const Self, belief: *mut M::Score) -> uhmm_status {
        status(|| {
            let this = Self::checked(this)?;
            let chain = model::<M>(this.0.model, this.0.states)?.sums().chain::<0, _>();
            let ((filter, rest), states) = (this.parts(), chain.states());
            filter.state.belief(&chain, words(rest, 2 * states).0, array_mut(belief, states)?);
            Ok(())
        })
    }

    /// Skips steps: in the filter itself, or with `forecast` in a copy, whose belief it writes there.
    pub unsafe fn skip(
        this: *const Self,
        steps: u32,
        (work, bytes): (*mut c_void, usize),
        forecast: Option<*mut M::Score>,
    ) -> uhmm_status {
        status(|| {
            let this = Self::checked(this)?;
            let (model, states) =
                (model::<M>(this.0.model, this.0.states)?, usize::from(this.0.states));
            let (mut work, (filter, rest)) =
                (carve(work, bytes, forecast_words(states), 0)?.0, this.parts());
            let (logs, alpha, copied) = (
                model.logs().chain::<0, _>(),
                words(rest, 2 * states).0,
                take(&mut work, 2 * states)?,
            );
            let Some(belief) = forecast else {
                return Ok(filter.skip(&logs, steps, [alpha, &mut [], work])?);
            };
            let (belief, mut state) = (array_mut(belief, states)?, filter.state);
            copy(alpha, copied);
            state.skip(&logs, steps, [copied, &mut [], work])?;
            state.belief(&model.sums().chain::<0, _>(), copied, belief);
            Ok(())
        })
    }

    /// Stores what `read` finds.
    #[inline(always)]
    pub unsafe fn read(
        this: *const Self,
        log_prob: *mut LogProb<M>,
        read: impl FnOnce(&Tracked<M::Form>) -> LogProb<M>,
    ) -> uhmm_status {
        status(|| {
            *object_mut(log_prob)? = read(Self::checked(this)?.parts().0);
            Ok(())
        })
    }

    pub unsafe fn reset(this: *mut Self) -> uhmm_status {
        status(|| Self::checked(this).map(|this| *this.parts().0 = Tracked::NEW))
    }
}

/// Where a call's decisions go. It has room for the lag plus one, and no call gives out more.
#[derive(Clone, Copy)]
pub struct Sink {
    states: *mut u8,
    decided: *mut uhmm_decided,
}

impl Sink {
    /// Says that nothing is decided yet, even if the call is then refused.
    #[inline(always)]
    pub unsafe fn new(states: *mut u8, decided: *mut uhmm_decided) -> Result<Self, Refusal> {
        *object_mut(decided)? = uhmm_decided { count: 0, forced: 0, broke: 0 };
        object_mut(states).map(|_| Self { states, decided })
    }

    #[inline(always)]
    pub unsafe fn taker(self) -> impl FnMut(Decision) {
        let mut count = 0;
        move |decision| {
            *self.states.add(count) = decision.state;
            count += 1;
            (*self.decided).count = count;
            if decision.forced {
                (*self.decided).forced += 1;
                (*self.decided).broke |= u8::from(decision.after_break);
            }
        }
    }
}

/// The arguments that say where a call's decisions go.
pub struct Output {
    pub states: *mut u8,
    pub capacity: usize,
    pub decided: *mut uhmm_decided,
}

#[repr(transparent)]
pub struct Decoder<M>(uhmm_decoder, PhantomData<M>);

impl<M: AnyModel> Decoder<M> {
    #[inline(always)]
    unsafe fn checked<'a>(this: *const Self) -> Result<&'a Self, Refusal> {
        Some(object(this)?)
            .filter(|this| this.0.tag == M::STREAM_TAGS[1])
            .ok_or(Refusal(UHMM_ERROR_UNINITIALIZED))
    }

    /// The total, the cursor, and what follows them.
    #[inline(always)]
    unsafe fn head<'a>(&self) -> (&'a mut Total<M>, &'a mut Cursor, *mut u32) {
        let (total, rest) = private::<_, 5>(self.0.storage.cast());
        let (cursor, rest) = private::<_, { decoder_words(0) - 5 }>(rest);
        (total, cursor, rest)
    }

    /// The decoder, and its work memory.
    #[allow(clippy::type_complexity)]
    #[inline(always)]
    unsafe fn parts<'a, const N: usize>(
        &self,
    ) -> (Online<'a, N, M::Score>, (&'a mut [M::Score], &'a mut [u8])) {
        let (chain, (_, cursor, rest)) = ((*self.0.model.cast::<M>()).logs().chain(), self.head());
        let (states, lag) = (chain.states(), self.0.lag);
        core::hint::assert_unchecked(lag as usize <= UHMM_MAX_LAG);
        let (rows, rest) = words(rest, 3 * states);
        let (work, rest) = words(rest, 2 * states);
        let from = slice::from_raw_parts_mut(rest.cast(), states);
        let ring = self.0.storage.cast::<u32>().add(decoder_words(states)).cast();
        let ring = slice::from_raw_parts_mut(ring, ring_bytes(states, lag as usize));
        (Online { chain, lag, cursor, rows, ring }, (work, from))
    }

    /// Checks a call's arguments.
    #[inline(always)]
    unsafe fn begin<'a>(this: *const Self, output: Output) -> Result<(&'a Self, Sink), Refusal> {
        let (sink, this) = (Sink::new(output.states, output.decided)?, Self::checked(this)?);
        model::<M>(this.0.model, this.0.states)?;
        if output.capacity < decoder_capacity(this.0.lag as usize) {
            return Err(Error::Buffer.into());
        }
        Ok((this, sink))
    }

    pub unsafe fn init(
        this: *mut Self,
        model: *const M,
        lag: usize,
        storage: *mut c_void,
        bytes: usize,
    ) -> uhmm_status {
        status(|| {
            let (this, states) = (object_mut(this)?, M::checked(model)?.states());
            if !(1..=UHMM_MAX_LAG).contains(&lag) {
                return Err(Error::Size.into());
            }
            let (words, _) =
                carve::<u32>(storage, bytes, decoder_words(states), ring_bytes(states, lag))?;
            let (tag, states, lag) = (M::STREAM_TAGS[1], states as u16, lag as u32);
            let storage = storage.with_addr(words.as_ptr().addr());
            this.0 = uhmm_decoder { tag, states, lag, model: model.cast(), storage };
            this.forget();
            Ok(())
        })
    }

    #[inline(always)]
    pub unsafe fn push<E: Element<M::Score>>(
        this: *mut Self,
        observation: *const E,
        output: Output,
    ) -> uhmm_status {
        match Self::begin(this, output) {
            Ok((this, sink)) => sized!(this.0.states, this.sized_push(observation, sink)),
            Err(Refusal(status)) => status,
        }
    }

    #[inline(never)]
    unsafe fn sized_push<const N: usize>(
        &self,
        observation: *const impl Element<M::Score>,
        sink: Sink,
    ) -> uhmm_status {
        #[inline(always)]
        unsafe fn push<const N: usize, M: AnyModel, E: Element<M::Score>>(
            this: &Decoder<M>,
            observation: *const E,
            sink: Sink,
        ) -> Result<(), Refusal> {
            let (online, work) = this.parts::<N>();
            let emission = E::emission::<N>((*this.0.model.cast::<M>()).logs().symbols());
            let input =
                E::inputs::<N>(observation, 1, online.chain.states())?.next().ok_or(Error::Size)?;
            let taken = |top| M::Score::add(this.head().0, top);
            Ok(online.push_any((&emission, input), work, (taken, sink.taker()))?)
        }
        status(
            #[inline(always)]
            || push::<N, _, _>(self, observation, sink),
        )
    }

    pub unsafe fn flush(this: *mut Self, output: Output) -> uhmm_status {
        status(|| {
            let (this, sink) = Self::begin(this, output)?;
            let (online, (work, _)) = this.parts::<0>();
            Ok(online.flush::<false>(work, sink.taker())?)
        })
    }

    pub unsafe fn best(
        this: *const Self,
        state: *mut u8,
        log_prob: *mut LogProb<M>,
    ) -> uhmm_status {
        status(|| {
            let ((total, cursor, _), state, log_prob) =
                (Self::checked(this)?.head(), object_mut(state)?, object_mut(log_prob)?);
            (*state, *log_prob) =
                (cursor.leader().ok_or(Refusal(UHMM_ERROR_EMPTY))?, M::Score::log_prob(*total));
            Ok(())
        })
    }

    unsafe fn forget(&self) {
        let (total, cursor, _) = self.head();
        (*total, *cursor) = (M::Score::NO_TOTAL, Cursor::NEW);
    }

    pub unsafe fn reset(this: *mut Self) -> uhmm_status {
        status(|| Self::checked(this).map(|this| this.forget()))
    }
}
