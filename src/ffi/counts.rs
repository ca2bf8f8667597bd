//! Gathering counts.

use super::emission::uhmm_gaussians;
use super::handle::{AnyModel, Tagged};
use super::memory::{Buffer, array, object_mut, stored};
use super::model::uhmm_model;
use super::rows::{Element, Gapped, Rows};
use super::status::{Refusal, status, uhmm_status};
use crate::Error;
use crate::api::model::ModelView;
use crate::emission::evidence::Inputs;
use crate::emission::gather::check_reading;
use crate::emission::model::Model;
use crate::emission::parts::plain::GaussianView;
use crate::emission::statistics::Dimensions;
use crate::emission::symbols::Symbols;
use crate::emission::training::Gather;
use crate::kernel::work::Work;
use crate::model::chain::Chain;
use crate::model::sizes::{counts_words, expect_words};
use crate::train::counts::CountsView;
use core::ffi::c_void;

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
        // SAFETY: the header's contract.
        let counts = unsafe { Self::checked(counts) }?;
        let states = counts.states.into();
        let symbols = counts.symbols.into();
        let features = counts.features.into();
        // SAFETY: the init function cut so many words, and a call opens them only once.
        let values =
            unsafe { stored(counts.values.cast(), counts_words(states, symbols, features)) };
        Ok(CountsView::over(Dimensions::new(states, symbols, features), values)?)
    }

    /// The latest state of the labelled sequence, if one has begun.
    fn previous(&self) -> Option<u8> {
        (self.in_sequence != 0).then_some(self.previous)
    }

    unsafe fn step<E: Gather>(
        counts: *mut Self,
        state: u8,
        input: E::Input<'_>,
    ) -> Result<(), Refusal> {
        // SAFETY: the header's contract.
        let (mut view, counts) = unsafe { (Self::view(counts)?, object_mut(counts)?) };
        view.step::<E>(counts.previous(), state, input)?;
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
        // SAFETY: the header's contract.
        let (counts, buffer) =
            unsafe { (object_mut(counts)?, Buffer::new(storage, storage_bytes)) };
        let dimensions = Dimensions::new(states, symbols, features);
        let values = buffer.aligned().cast();
        if !CountsView::valid_sizes(dimensions) {
            return Err(Error::Size.into());
        }
        CountsView::new(dimensions, buffer.words(counts_words(states, symbols, features))?)?;
        let (states, symbols, features) = (states as u16, symbols as u16, features as u16);
        *counts = uhmm_counts {
            tag: TAG,
            states,
            symbols,
            features,
            in_sequence: 0,
            previous: 0,
            values,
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
    // SAFETY: the header's contract.
    status(|| unsafe { uhmm_counts::step::<Symbols>(counts, state, symbol) })
}

/// Like uhmm_counts_step, with a reading of `features` numbers.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn uhmm_counts_step_reading(
    counts: *mut uhmm_counts,
    state: u8,
    reading: *const f32,
) -> uhmm_status {
    // SAFETY: the header's contract.
    status(|| unsafe {
        let reading = array(reading, uhmm_counts::checked(counts)?.features.into())?;
        uhmm_counts::step::<GaussianView>(counts, state, Some(reading))
    })
}

/// Counts the end of a sequence. The next step starts one, so no transition leads to it.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn uhmm_counts_end_sequence(counts: *mut uhmm_counts) -> uhmm_status {
    status(|| {
        // SAFETY: the header's contract.
        let (mut view, counts) = unsafe { (uhmm_counts::view(counts)?, object_mut(counts)?) };
        view.end_sequence(counts.previous());
        counts.in_sequence = 0;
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
    // SAFETY: the header's contract.
    status(|| unsafe {
        let (mut counts, symbols) = (uhmm_counts::view(counts)?, array(symbols, len)?);
        Ok(counts.add_labelled::<Symbols>(symbols.iter().copied(), array(path, len)?)?)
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
    // SAFETY: the header's contract.
    status(|| unsafe {
        let mut counts = uhmm_counts::view(counts)?;
        let readings = Gapped::new(readings, gaps, len, counts.dimensions().features)?;
        Ok(counts.add_labelled::<GaussianView>(readings.inputs(), array(path, len)?)?)
    })
}

/// One sequence's expectation step.
pub(super) struct Expectation<'a, 'c> {
    pub counts: &'a mut CountsView<'c>,
    pub chain: Chain<'a>,
    pub work: &'a mut [f32],
}

impl Expectation<'_, '_> {
    /// For symbols or scores.
    pub fn observations<'x, E: Element<'x, Emission: Gather>>(
        self,
        symbols: Symbols<'x>,
        rows: Rows<'x, E>,
    ) -> Result<f32, Error> {
        // With scores, one copy for all sizes is nearly as fast.
        let states = if size_of::<E>() == 1 { self.chain.states() } else { 0 };
        sized!(states, N => self.add::<N, _>(E::emission(symbols), E::inputs(rows)))
    }

    pub fn readings(self, gaussians: GaussianView, readings: Gapped) -> Result<f32, Error> {
        sized!(self.chain.states(), N => self.add::<N, _>(gaussians, readings.inputs()))
    }

    #[inline(never)]
    fn add<'x, const N: usize, E: Gather>(
        self,
        emission: E,
        inputs: impl Inputs<E::Input<'x>>,
    ) -> Result<f32, Error> {
        self.counts.add_expected(
            &Model::new(self.chain, emission)?,
            inputs,
            Work::<N>::new(self.work),
        )
    }
}

/// The arguments that every expectation step has.
struct Call {
    counts: *mut uhmm_counts,
    model: *const uhmm_model,
    len: usize,
    work: *mut c_void,
    work_bytes: usize,
    log_prob: *mut f32,
}

impl Call {
    /// Checks them, and stores what `body` returns. An empty sequence needs no body.
    unsafe fn run<'a>(
        self,
        body: impl FnOnce(Expectation, Symbols<'a>) -> Result<f32, Refusal>,
    ) -> uhmm_status {
        // SAFETY: the header's contract.
        status(|| unsafe {
            let mut counts = uhmm_counts::view(self.counts)?;
            let model = uhmm_model::checked(self.model)?;
            let log_prob = object_mut(self.log_prob)?;
            let ModelView { chain, emission } = model.view::<0>()?;
            if self.len == 0 {
                *log_prob = 0.0;
                return Ok(());
            }
            let Dimensions { states, symbols, .. } = counts.dimensions();
            let work = Buffer::new(self.work, self.work_bytes)
                .words(expect_words(states, symbols, self.len))?;
            if emission.symbols() != symbols {
                return Err(Error::Size.into());
            }
            *log_prob = body(Expectation { counts: &mut counts, chain, work }, emission)?;
            Ok(())
        })
    }

    /// For symbols or scores.
    unsafe fn observations<'a, E: Element<'a, Emission: Gather>>(
        self,
        first: *const E,
    ) -> uhmm_status {
        let len = self.len;
        // SAFETY: the header's contract.
        unsafe {
            self.run(|step, symbols| {
                let rows = Rows::new(first, len, E::width(step.chain.states()))?;
                Ok(step.observations(symbols, rows)?)
            })
        }
    }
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
    // SAFETY: the header's contract.
    unsafe { Call { counts, model, len, work, work_bytes, log_prob }.observations(symbols) }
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
    // SAFETY: the header's contract.
    unsafe { Call { counts, model, len, work, work_bytes, log_prob }.observations(scores) }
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
    // SAFETY: the header's contract.
    unsafe {
        Call { counts, model, len, work, work_bytes, log_prob }.run(|step, _| {
            let gaussians = uhmm_gaussians::checked(gaussians)?.view::<0>()?;
            let readings = Gapped::new(readings, gaps, len, step.counts.dimensions().features)?;
            Ok(step.readings(gaussians, readings)?)
        })
    }
}

/// Adds the `len` floats of the `values` of other counts of the same sizes. They may have been stored
/// by an earlier version, whose `len` is less if there are features.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn uhmm_counts_merge(
    counts: *mut uhmm_counts,
    values: *const f32,
    len: usize,
) -> uhmm_status {
    // SAFETY: the header's contract.
    status(|| unsafe { Ok(uhmm_counts::view(counts)?.merge(array(values, len)?)?) })
}

/// Multiplies the weight of what has been counted by `factor`, from 0 to 1, to follow drift.
///
/// Only new evidence displaces the old: a state that has not been seen since the last decay keeps its
/// counts, and so does the start if no sequence has begun. A factor of 0 forgets them all.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn uhmm_counts_decay(counts: *mut uhmm_counts, factor: f32) -> uhmm_status {
    // SAFETY: the header's contract.
    status(|| Ok(unsafe { uhmm_counts::view(counts) }?.decay(factor)?))
}

/// Forgets everything.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn uhmm_counts_reset(counts: *mut uhmm_counts) -> uhmm_status {
    status(|| {
        // SAFETY: the header's contract.
        let (mut view, counts) = unsafe { (uhmm_counts::view(counts)?, object_mut(counts)?) };
        view.reset();
        counts.in_sequence = 0;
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
        // SAFETY: the header's contract.
        let (readings, mut position) =
            unsafe { (Gapped::new(readings, gaps, len, features)?, position.as_mut()) };
        readings.inputs().enumerate().try_for_each(|(at, reading)| {
            let result = check_reading(features, reading);
            if let (Err(Error::Reading), Some(position)) = (result, position.as_deref_mut()) {
                *position = at;
            }
            Ok(result?)
        })
    })
}
