//! Turns the pointers of each call into words, and runs the image's [`Program`].
//!
//! # Safety
//! Each function here is called only by an exported header. Its stream is null, or has the words that the
//! module above lists, and so has its work. Nothing else uses either during the call.

use super::descriptor::{Descriptor, Observed};
use crate::emission::symbols::Symbols;
use crate::ffi::bank::{uhmm_event, uhmm_pick};
use crate::ffi::memory::{array, object_mut};
use crate::ffi::status::{Refusal, status, uhmm_status};
use crate::ffi::{decoder::uhmm_decided, streams::Sink};
use crate::image::layout::{Census, Job};
use crate::image::program::Program;
use crate::inference::sum_product::Arithmetic;
use crate::model::shape::Family;
use crate::model::sizes::*;
use crate::numeric::words::cast_mut;
use crate::stream::decoder::MAX_LAG;
use crate::stream::room::Room;
use crate::stream::spotter::Spotter;

/// A [`Family`] as a type, so that code can be compiled for it.
pub trait Compiled {
    const FAMILY: Family;
    const WIDE: usize = Room::of(Self::FAMILY).wide();
}

macro_rules! families {
    ($($name:ident)*) => {$(
        pub struct $name;
        impl Compiled for $name {
            const FAMILY: Family = Family::$name;
        }
    )*};
}
families!(Mixing LeftToRight DenseWide Any);

/// For the calls that read no emission.
type Chains<S> = Program<Descriptor, Symbols<'static, S>, S>;

/// # Safety
/// `first` is null, or the first of so many words, which nothing else uses.
#[inline(always)]
pub unsafe fn words<'a>(first: *mut u32, len: usize) -> Result<&'a mut [u32], Refusal> {
    // SAFETY: the caller's promise.
    unsafe { object_mut(first).map(|_| core::slice::from_raw_parts_mut(first, len)) }
}

/// # Safety
/// `first` is the first of so many words, which nothing else uses.
#[inline(always)]
unsafe fn scratch<'a>(first: *mut u32, len: usize) -> &'a mut [u32] {
    // SAFETY: the caller's promise.
    unsafe {
        core::hint::assert_unchecked(!first.is_null());
        core::slice::from_raw_parts_mut(first, len)
    }
}

/// A filter's belief, and the rest of it.
struct FilterWords<'a, S> {
    belief: &'a mut [S],
    rest: &'a mut [u32],
}

impl<S: Arithmetic> FilterWords<'_, S> {
    /// # Safety
    /// See the module.
    #[inline(always)]
    unsafe fn new(filter: *mut u32, states: usize, wide: usize) -> Result<Self, Refusal> {
        // SAFETY: the caller's promise.
        let mut rest = unsafe { words(filter, states + filter_state_words(states, wide)) }?;
        Ok(Self { belief: cast_mut(crate::numeric::rows::take(&mut rest, states)?), rest })
    }
}

/// A filter's push. The model is read here only for its sizes.
#[inline]
pub unsafe extern "C" fn filter<F: Compiled, E: Observed, const N: usize>(
    image: Descriptor,
    filter: *mut u32,
    argument: E::Argument,
    work: *mut u32,
) -> uhmm_status {
    status(
        #[inline(always)]
        || {
            let program = Program::<_, E, E::Score, N>::trusted(image, F::FAMILY);
            let model = program.model(Job::Filter)?;
            // SAFETY: see the module.
            let (input, FilterWords { belief, rest }, work) = unsafe {
                let work = scratch(work, sum_step_words(model.states(), F::WIDE));
                (
                    model.emission.input(argument)?,
                    FilterWords::new(filter, model.states(), F::WIDE)?,
                    work,
                )
            };
            Ok(program.push_filter(rest, input, work, belief)?)
        },
    )
}

pub unsafe fn skip<F: Compiled, S: Arithmetic>(
    image: Descriptor,
    filter: *mut u32,
    steps: u32,
    work: *mut u32,
) -> uhmm_status {
    status(|| {
        let program = Chains::<S>::trusted(image, F::FAMILY);
        let states = program.census()?.most_states as usize;
        // SAFETY: see the module.
        let (FilterWords { belief, rest }, work) = unsafe {
            (FilterWords::new(filter, states, F::WIDE)?, scratch(work, skip_words(states)))
        };
        Ok(program.skip_filter(rest, steps, work, belief)?)
    })
}

/// # Safety
/// See the module.
#[inline(always)]
unsafe fn decoder_words<'a>(
    decoder: *mut u32,
    states: usize,
    lag: u32,
    wide: usize,
) -> Result<&'a mut [u32], Refusal> {
    // SAFETY: the image has been checked, and the rest is the caller's promise.
    unsafe {
        core::hint::assert_unchecked((1..=MAX_LAG).contains(&(lag as usize)));
        words(decoder, decoder_state_words(states, wide) + ring_words(states, lag as usize, wide))
    }
}

#[inline]
pub unsafe extern "C" fn decoder<F: Compiled, E: Observed, const N: usize>(
    image: Descriptor,
    decoder: *mut u32,
    argument: E::Argument,
    work: *mut u32,
    states: *mut u8,
    decided: *mut uhmm_decided,
) -> uhmm_status {
    status(
        #[inline(always)]
        || {
            let program = Program::<_, E, E::Score, N>::trusted(image, F::FAMILY);
            // SAFETY: `states` has room for all that one call can give out.
            let sink = unsafe { Sink::new(states, decided) }?;
            let model = program.model(Job::Decoder)?;
            let lag = program.settings()?.lag;
            // SAFETY: see the module.
            let (input, words, work) = unsafe {
                let work = scratch(work, decoder_work_words(model.states()));
                (
                    model.emission.input(argument)?,
                    decoder_words(decoder, model.states(), lag, F::WIDE)?,
                    work,
                )
            };
            Ok(program.push_decoder(words, input, work, sink.taker())?)
        },
    )
}

#[inline(always)]
pub unsafe fn flush<F: Compiled, S: Arithmetic>(
    image: Descriptor,
    decoder: *mut u32,
    work: *mut u32,
    states: *mut u8,
    decided: *mut uhmm_decided,
) -> uhmm_status {
    status(
        #[inline(always)]
        || {
            let program = Chains::<S>::trusted(image, F::FAMILY);
            let count = program.census()?.most_states as usize;
            let lag = program.settings()?.lag;
            // SAFETY: as for a push.
            let (sink, words, work) = unsafe {
                (
                    Sink::new(states, decided)?,
                    decoder_words(decoder, count, lag, F::WIDE)?,
                    scratch(work, decoder_work_words(count)),
                )
            };
            Ok(program.flush_decoder(words, work, sink.taker())?)
        },
    )
}

/// A bank, and its filler if it has one.
struct BankWords<'a> {
    bank: &'a mut [u32],
    filler: Option<&'a mut [u32]>,
}

impl BankWords<'_> {
    /// # Safety
    /// See the module.
    #[inline(always)]
    unsafe fn new(
        bank: *mut u32,
        filler: *mut u32,
        Census { models, states, .. }: Census,
        wide: usize,
    ) -> Result<Self, Refusal> {
        // SAFETY: each model and state has several words in the image, which lies in memory.
        unsafe { core::hint::assert_unchecked(models > 0 && models < 1 << 24 && states < 1 << 28) };
        let len = bank_words(models as usize, states as usize, wide);
        let filler_len = filler_words(states as usize);
        // SAFETY: the caller's promise.
        unsafe { Ok(Self { bank: words(bank, len)?, filler: words(filler, filler_len).ok() }) }
    }
}

#[inline]
pub unsafe extern "C" fn bank<F: Compiled, E: Observed, const N: usize>(
    image: Descriptor,
    bank: *mut u32,
    argument: E::Argument,
    work: *mut u32,
    filler: *mut u32,
) -> uhmm_status {
    status(
        #[inline(always)]
        || {
            let program = Program::<_, E, E::Score, N>::trusted(image, F::FAMILY);
            let first = program.model(Job::Bank)?;
            let census = program.census()?;
            // SAFETY: see the module.
            let (input, BankWords { bank, filler }, work) = unsafe {
                let work = scratch(work, sum_step_words(census.most_states as usize, F::WIDE));
                (
                    first.emission.input(argument)?,
                    BankWords::new(bank, filler, census, F::WIDE)?,
                    work,
                )
            };
            Ok(program.push_bank(bank, filler, input, work)?)
        },
    )
}

pub unsafe fn pick<F: Compiled, S: Arithmetic>(
    image: Descriptor,
    bank: *const u32,
    filler: *const u32,
    pick: *mut uhmm_pick,
) -> uhmm_status {
    status(|| {
        let program = Chains::<S>::trusted(image, F::FAMILY);
        let Census { models, states, .. } = program.census()?;
        // SAFETY: see the module. These are only read, and `pick` is null or the caller's.
        let (pick, bank, filler) = unsafe {
            let filler = array(filler, filler_words(states as usize));
            (
                object_mut(pick)?,
                array(bank, bank_words(models as usize, states as usize, F::WIDE)),
                filler,
            )
        };
        *pick = program.pick(bank?, filler.ok())?.into();
        Ok(())
    })
}

#[inline]
pub unsafe extern "C" fn spotter<F: Compiled, E: Observed, const N: usize>(
    image: Descriptor,
    spotter: *mut u32,
    argument: E::Argument,
    work: *mut u32,
    event: *mut uhmm_event,
) -> uhmm_status {
    status(
        #[inline(always)]
        || {
            let program = Program::<_, E, E::Score, N>::trusted(image, F::FAMILY);
            let first = program.model(Job::Spotter)?;
            let classes = program.census()?.models as usize - 1;
            // SAFETY: see the module. `event` is null or the caller's.
            let (event, words, input, work) = unsafe {
                let event = object_mut(event)?;
                let work = scratch(work, spotter_work_words(first.states()));
                (
                    event,
                    words(spotter, spotter_words(first.states(), classes))?,
                    first.emission.input(argument)?,
                    work,
                )
            };
            event.report(program.push_spotter(words, input, work)?);
            Ok(())
        },
    )
}

pub unsafe fn flush_spotter<S: Arithmetic>(
    spotter: *mut u32,
    classes: usize,
    event: *mut uhmm_event,
) -> uhmm_status {
    status(|| {
        // SAFETY: as for a push. This needs none of its rows.
        let (event, words) = unsafe { (object_mut(event)?, words(spotter, spotter_words(0, 0))?) };
        event.report(Spotter::<S>::over(words, 0, 0)?.flush(classes));
        Ok(())
    })
}
