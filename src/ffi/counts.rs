//! Gathering counts.

use super::batch::Element;
use super::emission::uhmm_gaussians;
use super::handle::Tagged;
use super::memory::{array, carve, object_mut, readings as read};
use super::model::uhmm_model;
use super::status::{Refusal, status, uhmm_status};
use crate::Error;
use crate::emission::gaussian::{GaussianView, check_reading};
use crate::emission::symbols::Symbols;
use crate::emission::{Emission, Gather, Inputs};
use crate::model::chain::Chain;
use crate::model::sizes::{counts_words, expect_words};
use crate::train::counts::CountsView;
use core::ffi::c_void;
use core::slice;

const TAG: u16 = 0xC0C0;

/// What training has seen.
///
/// Add labelled steps or sequences, or what a model expects of unlabelled ones, in any mix. Then
/// call uhmm_counts_commit. Counts keep 48 bits, so they do not stall. In a reading, NaN is a
/// missing feature, and no other may be beyond 1e17 in size.
///
/// The sizes may be read. So may `values`: UHMM_COUNTS_VALUES(states, symbols, features) floats, to
/// store or to send to another device for uhmm_counts_merge.
#[repr(C)]
#[allow(missing_docs)]
pub struct uhmm_counts {
    pub tag: u16,
    pub states: u16,
    pub symbols: u16,
    pub features: u16,
    pub in_sequence: u8,
    pub previous: u8,
    pub values: *mut f32,
}

impl Tagged for uhmm_counts {
    fn is_ready(&self) -> bool {
        self.tag == TAG
    }
}

impl uhmm_counts {
    #[inline(never)]
    pub(super) unsafe fn view<'a>(counts: *const Self) -> Result<CountsView<'a>, Refusal> {
        let counts = Self::checked(counts)?;
        let (states, symbols, features) =
            (counts.states.into(), counts.symbols.into(), counts.features.into());
        let values =
            slice::from_raw_parts_mut(counts.values, counts_words(states, symbols, features));
        Ok(CountsView::over((states, symbols, features), values)?)
    }

    unsafe fn step<E: Gather>(
        counts: *mut Self,
        state: u8,
        input: E::Input<'_>,
    ) -> Result<(), Refusal> {
        let mut view = Self::view(counts)?;
        let counts = &mut *counts;
        view.step::<E>((counts.in_sequence != 0).then_some(counts.previous), state, input)?;
        (counts.in_sequence, counts.previous) = (1, state);
        Ok(())
    }
}

/// Starts counts of nothing yet: for a model's `symbols`, or for Gaussians' `features`, with the
/// other 0. With both 0 they are for the chain alone.
///
/// `storage` has UHMM_COUNTS_BYTES(states, symbols, features), and must last as long as the counts.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn uhmm_counts_init(
    counts: *mut uhmm_counts,
    states: usize,
    symbols: usize,
    features: usize,
    storage: *mut c_void,
    storage_bytes: usize,
) -> uhmm_status {
    status(|| {
        let counts = object_mut(counts)?;
        if !CountsView::valid_sizes((states, symbols, features)) {
            return Err(Error::Size.into());
        }
        let (values, _) =
            carve(storage, storage_bytes, counts_words(states, symbols, features), 0)?;
        CountsView::new((states, symbols, features), values)?;
        let (states, symbols, features) = (states as u16, symbols as u16, features as u16);
        *counts = uhmm_counts {
            tag: TAG,
            states,
            symbols,
            features,
            in_sequence: 0,
            previous: 0,
            values: values.as_mut_ptr(),
        };
        Ok(())
    })
}

/// Counts one step of a labelled sequence. With UHMM_MISSING it counts only for the chain.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn uhmm_counts_step(
    counts: *mut uhmm_counts,
    state: u8,
    symbol: u8,
) -> uhmm_status {
    status(|| uhmm_counts::step::<Symbols>(counts, state, symbol))
}

/// Like uhmm_counts_step, with a reading of `features` numbers.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn uhmm_counts_step_reading(
    counts: *mut uhmm_counts,
    state: u8,
    reading: *const f32,
) -> uhmm_status {
    status(|| {
        let reading = array(reading, uhmm_counts::checked(counts)?.features.into())?;
        uhmm_counts::step::<GaussianView>(counts, state, Some(reading))
    })
}

/// Counts the end of a sequence. The next step starts one, so no transition leads to it.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn uhmm_counts_end_sequence(counts: *mut uhmm_counts) -> uhmm_status {
    status(|| {
        let (mut view, counts) = (uhmm_counts::view(counts)?, &mut *counts);
        view.end_sequence(
            (core::mem::take(&mut counts.in_sequence) != 0).then_some(counts.previous),
        );
        Ok(())
    })
}

/// Counts a whole sequence of `len` symbols, whose states are `path`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn uhmm_counts_add_labelled(
    counts: *mut uhmm_counts,
    symbols: *const u8,
    path: *const u8,
    len: usize,
) -> uhmm_status {
    status(|| {
        Ok(uhmm_counts::view(counts)?
            .add_labelled::<Symbols>(array(symbols, len)?.iter().copied(), array(path, len)?)?)
    })
}

/// Like uhmm_counts_add_labelled, for `len` rows of `features` numbers.
///
/// `gaps` is null, or has a byte a row that is nonzero where the reading is missing.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn uhmm_counts_add_labelled_readings(
    counts: *mut uhmm_counts,
    readings: *const f32,
    gaps: *const u8,
    path: *const u8,
    len: usize,
) -> uhmm_status {
    status(|| {
        let mut counts = uhmm_counts::view(counts)?;
        Ok(counts.add_labelled::<GaussianView>(
            read(readings, gaps, len, counts.sizes().2)?,
            array(path, len)?,
        )?)
    })
}

/// One sequence's expectation step, in work memory that is already checked.
pub(super) struct Expectation<'a, 'c> {
    pub counts: &'a mut CountsView<'c>,
    pub chain: Chain<'a>,
    pub work: &'a mut [f32],
}

impl Expectation<'_, '_> {
    /// For symbols or scores. The symbols last for the call.
    pub unsafe fn observations<E: Element>(
        self,
        symbols: Symbols,
        first: *const E,
        len: usize,
    ) -> Result<f32, Refusal> {
        if symbols.symbols() != self.counts.sizes().1 {
            return Err(Error::Size.into());
        }
        let symbols = core::mem::transmute::<Symbols, Symbols<'static>>(symbols);
        // With scores, one copy for all sizes is nearly as fast.
        let states = if size_of::<E>() == 1 { self.chain.states() } else { 0 };
        sized!(states, self.sized_observations(symbols, (first, len)))
    }

    #[inline(never)]
    unsafe fn sized_observations<const N: usize>(
        self,
        symbols: Symbols<'static>,
        observations: (*const impl Element, usize),
    ) -> Result<f32, Refusal> {
        #[inline(always)]
        unsafe fn add<const N: usize, E: Element>(
            Expectation { counts, chain, work }: Expectation,
            symbols: Symbols<'static, N>,
            (first, len): (*const E, usize),
        ) -> Result<f32, Refusal> {
            let inputs = E::inputs::<N>(first, len, chain.states())?;
            Ok(counts.add_expected((chain.sized::<N>(), E::emission(symbols)), inputs, work)?)
        }
        add(self, symbols.sized::<N>(), observations)
    }

    pub fn readings<'x>(
        self,
        gaussians: GaussianView,
        readings: impl Inputs<Option<&'x [f32]>>,
    ) -> Result<f32, Error> {
        if gaussians.states() != self.chain.states() {
            return Err(Error::Size);
        }
        sized!(self.chain.states(), self.sized_readings(gaussians, readings))
    }

    #[inline(never)]
    fn sized_readings<'x, const N: usize>(
        self,
        gaussians: GaussianView,
        readings: impl Inputs<Option<&'x [f32]>>,
    ) -> Result<f32, Error> {
        self.counts.add_expected(
            (self.chain.sized::<N>(), gaussians.sized::<N>()),
            readings,
            self.work,
        )
    }
}

/// Checks the arguments that every expectation step has, and stores what `body` returns.
#[inline(always)]
unsafe fn expect(
    (counts, model): (*mut uhmm_counts, *const uhmm_model),
    (len, work, work_bytes): (usize, *mut c_void, usize),
    log_prob: *mut f32,
    body: impl FnOnce(Expectation, Symbols) -> Result<f32, Refusal>,
) -> uhmm_status {
    status(|| {
        let (mut counts, model, log_prob) =
            (uhmm_counts::view(counts)?, uhmm_model::checked(model)?.view(), object_mut(log_prob)?);
        let ((states, symbols, _), chain) = (counts.sizes(), model.chain);
        *log_prob = match len {
            0 => 0.0,
            _ => {
                let (work, _) = carve(work, work_bytes, expect_words(states, symbols, len), 0)?;
                body(Expectation { counts: &mut counts, chain, work }, model.symbols)?
            }
        };
        Ok(())
    })
}

/// Adds what the model expects the counts of `len` unlabelled symbols to be, and gives their
/// log-likelihood: the first half of a Baum-Welch iteration.
///
/// `work` has UHMM_EXPECT_BYTES(states, symbols, features, len), with the sizes of the counts.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn uhmm_counts_add_expected(
    counts: *mut uhmm_counts,
    model: *const uhmm_model,
    symbols: *const u8,
    len: usize,
    work: *mut c_void,
    work_bytes: usize,
    log_prob: *mut f32,
) -> uhmm_status {
    expect((counts, model), (len, work, work_bytes), log_prob, |step, own| {
        step.observations(own, symbols, len)
    })
}

/// Like uhmm_counts_add_expected, for `len` rows of `states` scores. They count only for the chain.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn uhmm_counts_add_expected_scores(
    counts: *mut uhmm_counts,
    model: *const uhmm_model,
    scores: *const f32,
    len: usize,
    work: *mut c_void,
    work_bytes: usize,
    log_prob: *mut f32,
) -> uhmm_status {
    expect((counts, model), (len, work, work_bytes), log_prob, |step, own| {
        step.observations(own, scores, len)
    })
}

/// Like uhmm_counts_add_expected, for readings and gaps as uhmm_counts_add_labelled_readings takes.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn uhmm_counts_add_expected_readings(
    counts: *mut uhmm_counts,
    model: *const uhmm_model,
    gaussians: *const uhmm_gaussians,
    readings: *const f32,
    gaps: *const u8,
    len: usize,
    work: *mut c_void,
    work_bytes: usize,
    log_prob: *mut f32,
) -> uhmm_status {
    expect((counts, model), (len, work, work_bytes), log_prob, |step, own| {
        let (gaussians, (_, symbols, features)) =
            (uhmm_gaussians::checked(gaussians)?.view(), step.counts.sizes());
        if own.symbols() != symbols {
            return Err(Error::Size.into());
        }
        Ok(step.readings(gaussians, read(readings, gaps, len, features)?)?)
    })
}

/// Adds the `len` floats of the `values` of other counts of the same sizes. They may have been stored
/// by an earlier version, whose `len` is less if there are features.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn uhmm_counts_merge(
    counts: *mut uhmm_counts,
    values: *const f32,
    len: usize,
) -> uhmm_status {
    status(|| Ok(uhmm_counts::view(counts)?.merge(array(values, len)?)?))
}

/// Multiplies the weight of what has been counted by `factor`, from 0 to 1, to follow drift.
///
/// Only new evidence displaces the old: a state that has not been seen since the last decay keeps its
/// counts, and so does the start if no sequence has begun. A factor of 0 forgets them all.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn uhmm_counts_decay(counts: *mut uhmm_counts, factor: f32) -> uhmm_status {
    status(|| Ok(uhmm_counts::view(counts)?.decay(factor)?))
}

/// Forgets everything.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn uhmm_counts_reset(counts: *mut uhmm_counts) -> uhmm_status {
    status(|| {
        uhmm_counts::view(counts)?.reset();
        (*counts).in_sequence = 0;
        Ok(())
    })
}

/// Finds the first of `len` readings of `features` that training would refuse. `gaps` is as for
/// uhmm_counts_add_labelled_readings.
///
/// With UHMM_ERROR_READING, it stores the reading's place in `position`, which may be null.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn uhmm_check_readings(
    features: usize,
    readings: *const f32,
    gaps: *const u8,
    len: usize,
    position: *mut usize,
) -> uhmm_status {
    status(|| {
        read(readings, gaps, len, features)?.enumerate().try_for_each(|(at, reading)| {
            let result = check_reading(features, reading);
            if let (Err(Error::Reading), Some(position)) = (result, position.as_mut()) {
                *position = at;
            }
            Ok(result?)
        })
    })
}
