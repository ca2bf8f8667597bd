//! Emissions that are a product of parts.

use super::handle::Tagged;
use super::memory::{array, array_mut, carve, object_mut};
use super::model::uhmm_model;
use super::random::generator;
use super::rows::Rows;
use super::status::{Refusal, UHMM_ERROR_READ_ONLY, status, uhmm_status};
use super::tables::UHMM_LAYOUT;
use super::training::{Job, bare, optional_notes, settings, uhmm_fit_result, uhmm_training};
use crate::Error;
use crate::emission::Emission;
use crate::emission::parts::*;
use crate::numeric::words::cast;
use core::ffi::c_void;
use core::{ptr, slice};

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
    pub len: u32,
    pub table: *const f32,
    pub scorer: Option<unsafe extern "C" fn()>,
    pub kind: *const c_void,
    pub parameters: *mut f32,
}

impl Tagged for uhmm_part {
    fn is_ready(&self) -> bool {
        self.tag == UHMM_PART_TAG
    }
}

type AnyKind = &'static &'static dyn Kind;

impl Part for uhmm_part {
    /// Only a checked or an exported part is ever used as one.
    #[inline(always)]
    fn view(&self) -> PartView<'_> {
        let Self { states, features, size, len, table, scorer, .. } = *self;
        // SAFETY: the init function, or exported source, gave it a table and a scorer.
        unsafe {
            let scorer = core::mem::transmute::<Option<unsafe extern "C" fn()>, Scorer>(scorer);
            PartView::from_table(
                scorer,
                Sizes { states, features, size },
                slice::from_raw_parts(table, len as usize),
            )
        }
    }
}

impl Trainable for uhmm_part {
    fn open(&mut self) -> Option<PartMut<'_>> {
        // SAFETY: the init function gave it a kind, and storage that starts with its parameters.
        unsafe { self.stored() }
    }
}

impl uhmm_part {
    /// A checked part in its storage, unless it is exported.
    unsafe fn stored<'a>(&self) -> Option<PartMut<'a>> {
        let (kind, sizes) = (*self.kind.cast::<&'static dyn Kind>().as_ref()?, self.view().sizes());
        PartMut::over(
            kind,
            sizes,
            slice::from_raw_parts_mut(self.parameters, PartMut::words(kind, sizes)?),
        )
        .ok()
    }

    unsafe fn init(
        this: *mut Self,
        kind: AnyKind,
        sizes: [usize; 3],
        parameters: *const f32,
        (storage, bytes): (*mut c_void, usize),
    ) -> uhmm_status {
        status(|| {
            let (this, [states, features, size]) =
                (object_mut(this)?, sizes.map(|size| u16::try_from(size).unwrap_or(0)));
            let sizes = Sizes { states, features, size };
            let (words, [len, ..]) = PartMut::words(*kind, sizes)
                .and_then(|words| Some((words, kind.lens(sizes)?)))
                .ok_or(Error::Size)?;
            let (parameters, storage) =
                (array(parameters, len)?, carve::<f32>(storage, bytes, words, 0)?.0.as_mut_ptr());
            let table = PartMut::build(
                *kind,
                sizes,
                parameters,
                slice::from_raw_parts_mut(storage, words),
            )?
            .view()
            .table()
            .len();
            let scorer =
                core::mem::transmute::<Scorer, Option<unsafe extern "C" fn()>>(kind.scorer());
            let (tag, kind) = (UHMM_PART_TAG, ptr::from_ref(kind).cast());
            *this = Self {
                tag,
                states,
                features,
                size,
                len: table as u32,
                table: storage.add(len),
                scorer,
                kind,
                parameters: storage,
            };
            Ok(())
        })
    }
}

/// An array of checked parts, for the same number of states.
unsafe fn product<'a>(
    parts: *const uhmm_part,
    count: usize,
) -> Result<Product<'a, uhmm_part>, Refusal> {
    let parts = array(parts, count)?;
    parts.iter().try_for_each(|part| uhmm_part::checked(part).map(drop))?;
    let states = parts
        .first()
        .map(|first| first.states)
        .filter(|&states| parts.iter().all(|part| part.states == states));
    Ok(Product::new(states.ok_or(Error::Size)?.into(), parts))
}

/// The same, where none is exported.
unsafe fn stored<'a>(
    parts: *const uhmm_part,
    count: usize,
) -> Result<Product<'a, uhmm_part>, Refusal> {
    Some(product(parts, count)?)
        .filter(|all| all.parts().iter().all(|part| !part.kind.is_null()))
        .ok_or(Refusal(UHMM_ERROR_READ_ONLY))
}

unsafe fn trainable<'a>(
    parts: *mut uhmm_part,
    count: usize,
) -> Result<ProductMut<'a, uhmm_part>, Refusal> {
    stored(parts, count)?;
    Ok(ProductMut::new(array_mut(parts, count)?)?)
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
    uhmm_part::init(
        part,
        &(&Categorical as _),
        [states, 1, symbols],
        probabilities,
        (storage, storage_bytes),
    )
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
    uhmm_part::init(part, &(&Poisson as _), [states, features, 1], rates, (storage, storage_bytes))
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
    uhmm_part::init(
        part,
        &(&Mixture::KIND as _),
        [states, features, components],
        parameters,
        (storage, storage_bytes),
    )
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
    uhmm_part::init(
        part,
        &(&FullMixture::KIND as _),
        [states, features, components],
        parameters,
        (storage, storage_bytes),
    )
}

/// Like uhmm_gaussians_set_ranges, for one part.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn uhmm_part_set_ranges(
    part: *mut uhmm_part,
    ranges: *const f32,
) -> uhmm_status {
    status(|| {
        let part = uhmm_part::checked(part)?;
        let ranges = cast(array(ranges, 2 * usize::from(part.features))?);
        Ok(part.stored().ok_or(Refusal(UHMM_ERROR_READ_ONLY))?.set_ranges(ranges)?)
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
    status(|| {
        let all = product(parts, count)?;
        let missing =
            all.write_scores(array(reading, all.features())?, array_mut(scores, all.states())?)?;
        ignored.as_mut().into_iter().for_each(|ignored| *ignored = missing);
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
    status(|| {
        let (all, random) = (stored(parts, count)?, generator(seed)?);
        let mut reading = array_mut(reading, all.features())?;
        for part in all.parts() {
            let (part, own) = part
                .stored()
                .zip(reading.split_off_mut(..part.features.into()))
                .ok_or(Error::Size)?;
            part.sample(state, random, own)?;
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
    status(|| {
        let mut all = trainable(parts, count)?;
        Ok(all.count(state, array(reading, all.view().features())?)?)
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
    status(|| {
        let (mut all, training) = (trainable(parts, count)?, settings(training)?);
        let notes = optional_notes(notes, all.view().states() as u16)?;
        training.check()?;
        notes.iter_mut().for_each(|note| *note = Default::default());
        Ok(all.commit(&training, notes)?)
    })
}

/// Forgets what the parts have counted.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn uhmm_parts_reset(parts: *mut uhmm_part, count: usize) -> uhmm_status {
    status(|| trainable(parts, count).map(|mut all| all.reset()))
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
    let job = Job { training, lengths, sequences, work, work_bytes, notes, result };
    status(|| {
        let mut all = trainable(parts, count)?;
        let features = all.view().features();
        uhmm_model::checked_mut(model)?.train(|model| {
            job.run((bare(model)?, &mut all), |step, all, first, len| {
                let values = array(
                    readings.wrapping_add(first.wrapping_mul(features)),
                    super::memory::area(len, features)?,
                )?;
                Ok(step.counts.add_expected_parts(
                    (step.chain, all),
                    Rows::new(values, len, features)?.map(Some),
                    step.work,
                )?)
            })
        })
    })
}

/// Defines the scorer that an exported header names for one kind. Only Rust calls it.
macro_rules! scorers {
    ($($name:ident: $kind:ty),*) => {$(
        #[unsafe(no_mangle)]
        fn $name(part: &PartView, reading: &[f32], is_whole: bool, scores: &mut [f32]) -> Option<()> {
            <$kind>::score(part, reading, is_whole, scores)
        }
    )*};
}
scorers!(uhmm_categorical_: Categorical, uhmm_poisson_: Poisson, uhmm_mixture_: Mixture, uhmm_full_mixture_: FullMixture);
