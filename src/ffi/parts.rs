//! Emissions that are a product of parts.

use super::handle::{Tagged, UHMM_LAYOUT};
use super::memory::{Buffer, array, array_mut, object, object_mut, stored};
use super::random::generator;
use super::status::{Refusal, UHMM_ERROR_READ_ONLY, ready, status, uhmm_status};
use super::training::{optional_notes, uhmm_training};
use super::trusted::Trusted;
#[cfg(not(target_pointer_width = "16"))]
use super::{
    model::uhmm_model,
    rows::Rows,
    training::{Call, bare, uhmm_fit_result},
};
use crate::Error;
use crate::emission::parts::kind::{Kind, Record, Scorer, Sizes};
use crate::emission::parts::product::{Part, PartView, Parts, Readings};
use crate::emission::parts::registry::{Categorical, FullMixture, Mixture, Poisson};
use crate::emission::parts::train::{PartMut, ProductMut, Trainable};
use crate::numeric::rows::{fill, take};
use core::ffi::c_void;
use core::mem::transmute;
use core::ptr;

/// The `tag` of a part that is ready for use.
pub const UHMM_PART_TAG: u16 = 0x5000 + UHMM_LAYOUT;

/// One kind of sensor, over some columns of a reading.
///
/// An array of parts is an emission. A reading has the first one's features, then the second's, and so
/// on. A symbol is its number. A feature that is NaN or outside its range is missing, and the others
/// still count. A program links the code of only those kinds whose init function it calls.
///
/// The sizes may be read, and so may `parameters`, which are as the init function took them or as
/// training left them. An exported part has none.
#[repr(C)]
#[allow(missing_docs)]
pub struct uhmm_part {
    pub tag: u16,
    pub states: u16,
    pub features: u16,
    pub size: u16,
    record: *const c_void,
    scorer: Option<unsafe extern "C" fn()>,
    kind: *const c_void,
    pub parameters: *mut f32,
}

impl Tagged for uhmm_part {
    fn is_ready(&self) -> bool {
        self.tag == UHMM_PART_TAG
    }
}

/// A part that has been checked.
#[repr(transparent)]
struct Checked(uhmm_part);

impl Part for Checked {
    #[inline(always)]
    fn view(&self) -> PartView<'_> {
        // SAFETY: the init function, or exported source, gave it a sound record and a `Scorer`.
        unsafe {
            let record =
                Record::read(&mut Trusted::new(self.0.record.cast()), self.0.states.into());
            let scorer = transmute::<Option<unsafe extern "C" fn()>, Scorer>(self.0.scorer);
            // A trusted source never runs out.
            PartView { scorer, record: record.unwrap_unchecked() }
        }
    }
}

impl Trainable for Checked {
    fn open(&mut self) -> Option<PartMut<'_>> {
        // SAFETY: it has been checked, and is borrowed for as long as the result.
        unsafe { self.0.open() }.ok()
    }
}

impl uhmm_part {
    /// The part in its storage.
    ///
    /// # Safety
    /// It has been checked, and nothing else uses its storage.
    unsafe fn open<'a>(&self) -> Result<PartMut<'a>, Refusal> {
        let sizes = Sizes { states: self.states, features: self.features, size: self.size };
        // SAFETY: unless it is exported, the init function gave it a kind, and storage that starts
        // with its parameters.
        unsafe {
            let kind =
                *self.kind.cast::<&dyn Kind>().as_ref().ok_or(Refusal(UHMM_ERROR_READ_ONLY))?;
            let words = PartMut::words(kind, sizes).ok_or(Error::Size)?;
            Ok(PartMut::over(kind, sizes, stored(self.parameters.cast(), words))?)
        }
    }
}

/// The arguments that every init function has.
struct Init {
    part: *mut uhmm_part,
    states: usize,
    parameters: *const f32,
    storage: *mut c_void,
    storage_bytes: usize,
}

impl Init {
    /// `kind` is a thin pointer, which C can hold.
    unsafe fn run(
        self,
        kind: &'static &'static dyn Kind,
        features: usize,
        size: usize,
    ) -> uhmm_status {
        let [states, features, size] =
            [self.states, features, size].map(|size| u16::try_from(size).unwrap_or(0));
        let sizes = Sizes { states, features, size };
        // SAFETY: the header's contract. C only holds the scorer, and `view` gives it its type
        // back.
        status(|| unsafe {
            let part = object_mut(self.part)?;
            let buffer = Buffer::new(self.storage, self.storage_bytes);
            let lengths = PartMut::lengths(*kind, sizes).ok_or(Error::Size)?;
            let given = array(self.parameters, lengths.parameters)?;
            let storage = buffer.aligned();
            let words = buffer.words(PartMut::words(*kind, sizes).ok_or(Error::Size)?)?;
            let built = PartMut::build(*kind, sizes, given, words)?;
            *part = uhmm_part {
                tag: UHMM_PART_TAG,
                states,
                features,
                size,
                record: storage.with_addr(built.record().as_ptr().addr()),
                scorer: transmute::<Scorer, Option<unsafe extern "C" fn()>>(kind.scorer(sizes)),
                kind: ptr::from_ref(kind).cast(),
                parameters: storage.cast(),
            };
            Ok(())
        })
    }
}

/// An array of parts for the same number of states.
unsafe fn product<'a>(
    first: *const uhmm_part,
    count: usize,
) -> Result<Readings<&'a [Checked]>, Refusal> {
    // SAFETY: the header's contract. They are used as `Checked` only once they are.
    let parts = unsafe { array(first.cast::<Checked>(), count) }?;
    ready(parts.iter().all(|part| part.0.is_ready()))?;
    let states = parts.first().ok_or(Error::Size)?.0.states;
    let are_alike = parts.iter().all(|part| part.0.states == states);
    if are_alike { Ok(Readings::new(states.into(), parts)) } else { Err(Error::Size.into()) }
}

/// An array of parts for the same number of states, of which none is exported.
unsafe fn built<'a>(first: *const uhmm_part, count: usize) -> Result<&'a [Checked], Refusal> {
    // SAFETY: the header's contract.
    let parts = unsafe { product(first, count) }?.parts();
    let is_exported = parts.iter().any(|part| part.0.kind.is_null());
    if is_exported { Err(Refusal(UHMM_ERROR_READ_ONLY)) } else { Ok(parts) }
}

unsafe fn trainable<'a>(
    first: *mut uhmm_part,
    count: usize,
) -> Result<ProductMut<'a, Checked>, Refusal> {
    // SAFETY: the header's contract, and `built` checks them.
    unsafe {
        built(first, count)?;
        Ok(ProductMut::new(array_mut(first.cast(), count)?)?)
    }
}

/// Builds a part for one column of symbols, from `states` rows of `symbols` probabilities.
///
/// Every part copies its parameters. `storage` has UHMM_CATEGORICAL_BYTES(states, symbols), and must
/// last as long as the part.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn uhmm_categorical_init(
    part: *mut uhmm_part,
    states: usize,
    symbols: usize,
    probabilities: *const f32,
    storage: *mut c_void,
    storage_bytes: usize,
) -> uhmm_status {
    let init = Init { part, states, parameters: probabilities, storage, storage_bytes };
    // SAFETY: the header's contract.
    unsafe { init.run(&(&Categorical as _), 1, symbols) }
}

/// Builds a part for counts of events, from `states` rows of `features` rates, each from 1e-30 to 1e9.
///
/// `storage` has UHMM_POISSON_BYTES(states, features).
#[unsafe(no_mangle)]
pub unsafe extern "C" fn uhmm_poisson_init(
    part: *mut uhmm_part,
    states: usize,
    features: usize,
    rates: *const f32,
    storage: *mut c_void,
    storage_bytes: usize,
) -> uhmm_status {
    let init = Init { part, states, parameters: rates, storage, storage_bytes };
    // SAFETY: the header's contract.
    unsafe { init.run(&(&Poisson as _), features, 1) }
}

/// Builds a part of Gaussian mixtures with diagonal covariance, with 1 to 16 `components` a state.
///
/// `parameters` has a row of weights for each state, then the `features` means of each state's
/// components, and then their variances. `storage` has UHMM_MIXTURE_BYTES(states, features, components).
#[unsafe(no_mangle)]
pub unsafe extern "C" fn uhmm_mixture_init(
    part: *mut uhmm_part,
    states: usize,
    features: usize,
    components: usize,
    parameters: *const f32,
    storage: *mut c_void,
    storage_bytes: usize,
) -> uhmm_status {
    let init = Init { part, states, parameters, storage, storage_bytes };
    // SAFETY: the header's contract.
    unsafe { init.run(&(&Mixture::KIND as _), features, components) }
}

/// Like uhmm_mixture_init, with full covariance and up to 16 features.
///
/// In place of its variances, each component has a symmetric, positive definite table of `features`
/// rows. `storage` has UHMM_FULL_MIXTURE_BYTES(states, features, components).
#[unsafe(no_mangle)]
pub unsafe extern "C" fn uhmm_full_mixture_init(
    part: *mut uhmm_part,
    states: usize,
    features: usize,
    components: usize,
    parameters: *const f32,
    storage: *mut c_void,
    storage_bytes: usize,
) -> uhmm_status {
    let init = Init { part, states, parameters, storage, storage_bytes };
    // SAFETY: the header's contract.
    unsafe { init.run(&(&FullMixture::KIND as _), features, components) }
}

/// Like uhmm_gaussians_set_ranges, for one part.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn uhmm_part_set_ranges(
    part: *mut uhmm_part,
    ranges: *const f32,
) -> uhmm_status {
    // SAFETY: the header's contract.
    status(|| unsafe {
        let part = uhmm_part::checked(part)?;
        let ranges = array(ranges.cast(), part.features.into())?;
        Ok(part.open()?.set_ranges(ranges)?)
    })
}

/// Writes each state's score for one reading of `count` parts.
///
/// `ignored` is null, or gets the number of features that count as missing. Each number outside its
/// range lowers every score by 50.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn uhmm_parts_scores(
    parts: *const uhmm_part,
    count: usize,
    reading: *const f32,
    scores: *mut f32,
    ignored: *mut usize,
) -> uhmm_status {
    // SAFETY: the header's contract.
    status(|| unsafe {
        let all = product(parts, count)?;
        let reading = array(reading, all.parts().features())?;
        let missing = all.write_scores::<0>(reading, array_mut(scores, all.states)?)?;
        if let Some(ignored) = ignored.as_mut() {
            *ignored = missing;
        }
        Ok(())
    })
}

/// Draws one reading from a state, and advances `seed`. An exported part gets UHMM_ERROR_READ_ONLY.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn uhmm_parts_sample(
    parts: *const uhmm_part,
    count: usize,
    state: u8,
    seed: *mut u64,
    reading: *mut f32,
) -> uhmm_status {
    // SAFETY: the header's contract.
    status(|| unsafe {
        let parts = built(parts, count)?;
        let random = generator(seed)?;
        let mut reading = array_mut(reading, parts.features())?;
        for Checked(part) in parts {
            part.open()?.sample(state, random, take(&mut reading, part.features.into())?)?;
        }
        Ok(())
    })
}

/// Counts one reading whose state is known, in the parts' own storage. To count the chain too, give
/// uhmm_counts_step the state and UHMM_MISSING.
///
/// A mixture shares the reading among that state's components as they are now. So to fit one, count,
/// commit and reset several times.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn uhmm_parts_count(
    parts: *mut uhmm_part,
    count: usize,
    state: u8,
    reading: *const f32,
) -> uhmm_status {
    // SAFETY: the header's contract.
    status(|| unsafe {
        let mut all = trainable(parts, count)?;
        Ok(all.count(state, array(reading, all.readings().parts().features())?)?)
    })
}

/// What one part has counted, to store or to send to another device for uhmm_part_merge.
///
/// `values` gets a pointer into the part's storage, and `len` the number of floats there.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn uhmm_part_values(
    part: *const uhmm_part,
    values: *mut *const f32,
    len: *mut usize,
) -> uhmm_status {
    // SAFETY: the header's contract.
    status(|| unsafe {
        let part = uhmm_part::checked(part)?;
        let values = object_mut(values)?;
        let len = object_mut(len)?;
        let opened = part.open()?;
        *values = part.parameters.with_addr(opened.values().as_ptr().addr());
        *len = opened.values().len();
        Ok(())
    })
}

/// Like uhmm_counts_merge, for the uhmm_part_values of another part of the same kind and sizes.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn uhmm_part_merge(
    part: *mut uhmm_part,
    values: *const f32,
    len: usize,
) -> uhmm_status {
    // SAFETY: the header's contract.
    status(|| unsafe { Ok(uhmm_part::checked(part)?.open()?.merge(array(values, len)?)?) })
}

/// Like uhmm_counts_decay, for what the parts have counted.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn uhmm_parts_decay(
    parts: *mut uhmm_part,
    count: usize,
    factor: f32,
) -> uhmm_status {
    // SAFETY: the header's contract. Each part is opened in turn.
    status(|| unsafe {
        // The first refuses a bad factor, before any has changed.
        built(parts, count)?.iter().try_for_each(|Checked(part)| Ok(part.open()?.decay(factor)?))
    })
}

/// Like uhmm_counts_commit, for what the parts have counted.
///
/// A component that got less than half a reading keeps its means and its spread, and its weight falls
/// to the pseudocount's share.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn uhmm_parts_commit(
    parts: *mut uhmm_part,
    count: usize,
    training: *const uhmm_training,
    notes: *mut u8,
) -> uhmm_status {
    // SAFETY: the header's contract.
    status(|| unsafe {
        let mut all = trainable(parts, count)?;
        let training = object(training)?.settings()?;
        let notes = optional_notes(notes, all.readings().states)?;
        training.check()?;
        fill(notes, Default::default());
        Ok(all.commit(&training, notes)?)
    })
}

/// Forgets what the parts have counted.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn uhmm_parts_reset(parts: *mut uhmm_part, count: usize) -> uhmm_status {
    // SAFETY: the header's contract.
    status(|| unsafe { trainable(parts, count) }.map(|mut all| all.reset()))
}

/// Like uhmm_fit, for a model of no symbols and `count` parts. It replaces what they had counted.
///
/// `work` has UHMM_FIT_BYTES(states, 0, 0, longest).
#[cfg(not(target_pointer_width = "16"))] // See packaging/avr-arguments.awk.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn uhmm_parts_fit(
    parts: *mut uhmm_part,
    count: usize,
    model: *mut uhmm_model,
    training: *const uhmm_training,
    readings: *const f32,
    lengths: *const usize,
    sequences: usize,
    work: *mut c_void,
    work_bytes: usize,
    notes: *mut u8,
    result: *mut uhmm_fit_result,
) -> uhmm_status {
    use crate::{emission::training::Estimate, kernel::work::Work};

    let call = Call { training, lengths, sequences, work, work_bytes, notes, result };
    // SAFETY: the header's contract.
    status(|| unsafe {
        let (mut all, mut chain) = (trainable(parts, count)?, bare(uhmm_model::trainable(model)?)?);
        let job = call.checked(&chain, all.dimensions())?;
        let rows = Rows::new(readings, job.steps, all.readings().parts().features())?;
        all.check(rows.part(0..job.steps)?)?;
        job.run(&mut chain, &mut all, |step, all, steps| {
            let readings = rows.part(steps)?.map(Some);
            step.counts.add_checked_parts(step.chain, all, readings, Work::new(step.work))
        })
    })
}
