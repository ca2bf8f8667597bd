//! Gaussians, classifiers and codebooks.

use super::handle::{Tagged, UHMM_LAYOUT};
use super::memory::{Buffer, array, array_mut, object_mut, stored};
use super::status::{Refusal, UHMM_ERROR_READ_ONLY, locate, status, uhmm_status};
use super::trusted::Trusted;
use crate::emission::classifier;
use crate::emission::codebook::CodebookView;
use crate::emission::evidence::Emission;
use crate::emission::parts::plain::{GaussianParameters, GaussianView, GaussiansMut};
use crate::emission::ranges::find_missing;
use crate::kernel::{target::load, work::Work};
use crate::model::sizes::gaussians_words;
use crate::numeric::words::cast;
use crate::{Error, MAX_STATES};
use core::ffi::c_void;
use core::{ptr, slice};

/// The most features that a reading can have.
#[cfg(not(target_pointer_width = "16"))]
pub const UHMM_MAX_FEATURES: usize = 4096;
/// The most features that a reading can have, where `size_t` has 16 bits.
#[cfg(target_pointer_width = "16")]
pub const UHMM_MAX_FEATURES: usize = 32;
/// The `tag` of Gaussians that are ready for use.
pub const UHMM_GAUSSIANS_TAG: u16 = 0x4700 + UHMM_LAYOUT;
/// The `tag` of a classifier that is ready for use.
pub const UHMM_CLASSIFIER_TAG: u16 = 0x4300 + UHMM_LAYOUT;
/// The `tag` of a codebook that is ready for use.
pub const UHMM_CODEBOOK_TAG: u16 = 0x5100 + UHMM_LAYOUT;

const _: () = assert!(UHMM_MAX_FEATURES == crate::MAX_FEATURES);

/// One Gaussian a state, over features that are independent given the state.
///
/// `states`, `features`, `means`, `variances` and `ranges` may be read, and stored to build it again.
/// The other members belong to the library.
#[repr(C)]
#[allow(missing_docs)]
pub struct uhmm_gaussians {
    pub tag: u16,
    pub states: u16,
    pub features: u16,
    pub means: *const f32,
    pub variances: *const f32,
    pub ranges: *const f32,
    record: *const c_void,
    storage: *mut c_void,
}

/// Turns a classifier's probabilities, one class a state, into scores. Its members may be read.
#[repr(C)]
#[allow(missing_docs)]
pub struct uhmm_classifier {
    pub tag: u16,
    pub states: u16,
    pub floor: f32,
    pub priors: *const f32,
}

/// Turns a reading into the symbol of the nearest centre. Its members may be read.
#[repr(C)]
#[allow(missing_docs)]
pub struct uhmm_codebook {
    pub tag: u16,
    pub symbols: u16,
    pub features: u16,
    pub centres: *const f32,
    pub weights: *const f32,
    /// Null, or the least and the greatest valid value of each feature.
    pub ranges: *const f32,
}

impl Tagged for uhmm_gaussians {
    fn is_ready(&self) -> bool {
        self.tag == UHMM_GAUSSIANS_TAG
    }
}

impl Tagged for uhmm_classifier {
    fn is_ready(&self) -> bool {
        self.tag == UHMM_CLASSIFIER_TAG
    }
}

impl Tagged for uhmm_codebook {
    fn is_ready(&self) -> bool {
        self.tag == UHMM_CODEBOOK_TAG
    }
}

impl uhmm_gaussians {
    /// The Gaussians in their own storage, for training to change.
    pub(super) unsafe fn trainable<'a>(gaussians: *mut Self) -> Result<GaussiansMut<'a>, Refusal> {
        // SAFETY: the header's contract.
        let &Self { states, features, storage, .. } = unsafe { Self::checked(gaussians) }?;
        if storage.is_null() {
            return Err(Refusal(UHMM_ERROR_READ_ONLY));
        }
        let (states, features) = (states.into(), features.into());
        // SAFETY: the init function cut so many words, and nothing else uses them during training.
        let words = unsafe { stored(storage, gaussians_words(states, features)) };
        Ok(GaussiansMut::over(states, features, words).ok_or(Error::Size)?)
    }

    /// The Gaussians, which have `N` states unless that is 0.
    #[inline(always)]
    pub(super) fn view<const N: usize>(&self) -> Result<GaussianView<'_>, Error> {
        // SAFETY: checked Gaussians point to a sound record.
        let mut record = unsafe { Trusted::new(self.record.cast()) };
        GaussianView::read(&mut record, if N == 0 { self.states.into() } else { N })
            .ok_or(Error::Size)
    }

    /// # Safety
    /// They have been checked, and have `N` states unless that is 0.
    #[inline(never)]
    unsafe fn scores<const N: usize>(&self, reading: *const f32, scores: *mut f32) -> uhmm_status {
        status(
            #[inline(always)]
            || {
                let view = self.view::<N>()?;
                // SAFETY: the header's contract, and Gaussians have at least one feature.
                let (reading, scores) = unsafe {
                    core::hint::assert_unchecked(!view.ranges().is_empty());
                    (array(reading, view.ranges().len())?, array_mut(scores, view.states())?)
                };
                let work = Work::<N>::new(scores).for_states(view.states(), view.states());
                let mut row = work?.row().ok_or(Error::Size)?;
                view.write_scores::<N>(reading, &mut row)?;
                row.spilled();
                Ok(())
            },
        )
    }
}

impl uhmm_classifier {
    fn priors(&self) -> &[f32] {
        // SAFETY: a checked classifier has a prior for each state.
        unsafe { slice::from_raw_parts(self.priors, self.states.into()) }
    }

    #[inline(always)]
    fn scores(&self, probabilities: impl Iterator<Item = f32>, scores: &mut [f32]) {
        // Balanced classes share one division.
        let (mut last, mut weight) = (0, 0.0);
        let weights = self.priors().iter().map(|prior| {
            if prior.to_bits() != last {
                // Or the compiler would divide in any case.
                let prior = load(prior);
                (last, weight) = (prior.to_bits(), 1.0 / prior);
            }
            weight
        });
        classifier::scores(self.floor, weights, probabilities, scores);
    }
}

impl uhmm_codebook {
    fn view(&self) -> CodebookView<'_> {
        let (symbols, features) = (usize::from(self.symbols), usize::from(self.features));
        // SAFETY: a checked codebook has tables of these sizes, and ranges unless they are null.
        unsafe {
            CodebookView {
                centres: slice::from_raw_parts(self.centres, symbols * features),
                weights: slice::from_raw_parts(self.weights, features),
                ranges: cast(array(self.ranges, 2 * features).unwrap_or_default()),
            }
        }
    }
}

/// A table of up to 256 rows of `features`.
unsafe fn table<'a>(first: *const f32, rows: usize, features: usize) -> Result<&'a [f32], Refusal> {
    if rows > MAX_STATES || features > UHMM_MAX_FEATURES {
        return Err(Error::Size.into());
    }
    // SAFETY: the header's contract.
    unsafe { array(first, rows * features) }
}

pub(super) unsafe fn parameters<'a>(
    states: usize,
    features: usize,
    means: *const f32,
    variances: *const f32,
) -> Result<GaussianParameters<'a>, Refusal> {
    // SAFETY: the header's contract.
    let table = |first| unsafe { table(first, states, features) };
    Ok(GaussianParameters { means: table(means)?, variances: table(variances)? })
}

/// Builds Gaussians from `states` rows of `features` means and variances, which it copies.
///
/// Means are finite, and variances are from 1e-36 to 1e36. `storage` has
/// UHMM_GAUSSIANS_BYTES(states, features), and must last as long as the Gaussians.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn uhmm_gaussians_init(
    gaussians: *mut uhmm_gaussians,
    states: usize,
    features: usize,
    means: *const f32,
    variances: *const f32,
    storage: *mut c_void,
    storage_bytes: usize,
) -> uhmm_status {
    status(|| {
        // SAFETY: the header's contract.
        let (gaussians, given, buffer) = unsafe {
            (
                object_mut(gaussians)?,
                parameters(states, features, means, variances)?,
                Buffer::new(storage, storage_bytes),
            )
        };
        let storage = buffer.aligned();
        let words = buffer.words(gaussians_words(states, features))?;
        let built = GaussiansMut::build(states, features, given, words)?;
        // The borrow of the tables ends with this call, so each pointer derives from the storage's.
        let at = |table: &[f32]| storage.with_addr(table.as_ptr().addr()).cast_const();
        *gaussians = uhmm_gaussians {
            tag: UHMM_GAUSSIANS_TAG,
            states: states as u16,
            features: features as u16,
            means: at(built.parameters().means).cast(),
            variances: at(built.parameters().variances).cast(),
            ranges: at(built.view().ranges().as_flattened()).cast(),
            record: at(cast(built.record())),
            storage,
        };
        Ok(())
    })
}

/// Repeats the checks of uhmm_gaussians_init, to find a fault.
///
/// With UHMM_ERROR_PARAMETER, it stores the state in `row`, which may be null.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn uhmm_check_gaussians(
    states: usize,
    features: usize,
    means: *const f32,
    variances: *const f32,
    row: *mut usize,
) -> uhmm_status {
    // SAFETY: the header's contract.
    status(|| unsafe {
        locate(
            parameters(states, features, means, variances)?.check(states, features),
            row.as_mut(),
        )
    })
}

/// The log-density in each state of one reading of `features` numbers.
///
/// `scores` gets `states` entries, and one that is too low for a float is -infinity. A feature that is
/// NaN or outside its range counts as missing. Each number outside its range lowers every score by 50.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn uhmm_gaussians_scores(
    gaussians: *const uhmm_gaussians,
    reading: *const f32,
    scores: *mut f32,
) -> uhmm_status {
    // SAFETY: the header's contract.
    unsafe {
        match uhmm_gaussians::checked(gaussians) {
            Ok(own) => sized!(own.states, N => own.scores::<N>(reading, scores)),
            Err(Refusal(status)) => status,
        }
    }
}

/// Gives each feature a least and a greatest valid value: `ranges` has `features` finite pairs, which
/// it copies.
///
/// Outside them a feature counts as missing, so that a glitch decides nothing. Baum-Welch leaves it
/// out too, and a commit widens a range that does not hold a state. Exported Gaussians have theirs.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn uhmm_gaussians_set_ranges(
    gaussians: *mut uhmm_gaussians,
    ranges: *const f32,
) -> uhmm_status {
    // SAFETY: the header's contract.
    status(|| unsafe {
        let mut gaussians = uhmm_gaussians::trainable(gaussians)?;
        let ranges = array(ranges.cast(), gaussians.view().ranges().len())?;
        Ok(gaussians.set_ranges(ranges)?)
    })
}

/// Stores how many features of a reading are NaN or outside their range.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn uhmm_gaussians_ignored(
    gaussians: *const uhmm_gaussians,
    reading: *const f32,
    count: *mut usize,
) -> uhmm_status {
    // SAFETY: the header's contract.
    status(|| unsafe {
        let ranges = uhmm_gaussians::checked(gaussians)?.view::<0>()?.ranges();
        let reading = array(reading, ranges.len())?;
        *object_mut(count)? = find_missing(reading, ranges).count();
        Ok(())
    })
}

/// Sets up a classifier with the `states` class priors that it was trained with.
///
/// They are positive and sum to 1. They are not copied, so they must last as long as the classifier.
/// The floor is UHMM_DEFAULT_FLOOR.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn uhmm_classifier_init(
    classifier: *mut uhmm_classifier,
    states: usize,
    priors: *const f32,
) -> uhmm_status {
    // SAFETY: the header's contract.
    status(|| unsafe {
        let floor = crate::DEFAULT_FLOOR;
        classifier::check(table(priors, states, 1)?, floor)?;
        *object_mut(classifier)? =
            uhmm_classifier { tag: UHMM_CLASSIFIER_TAG, states: states as u16, floor, priors };
        Ok(())
    })
}

/// Sets the least share of its prior that a classifier gives a class, from 0, for none, to 1.
///
/// Without a floor, one output of exactly 0 rules a state out whatever came before and after.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn uhmm_classifier_set_floor(
    classifier: *mut uhmm_classifier,
    share: f32,
) -> uhmm_status {
    status(|| {
        // SAFETY: the header's contract.
        let classifier = unsafe { uhmm_classifier::checked_mut(classifier) }?;
        classifier::check(classifier.priors(), share)?;
        classifier.floor = share + 0.0; // Never −0.
        Ok(())
    })
}

/// The logarithm of each of `states` class probabilities, divided by its prior and floored.
///
/// `scores` gets `states` entries. A probability that is not from 0 to 1, such as a logit, gets
/// UHMM_ERROR_READING.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn uhmm_classifier_scores(
    classifier: *const uhmm_classifier,
    probabilities: *const f32,
    scores: *mut f32,
) -> uhmm_status {
    // SAFETY: the header's contract.
    status(|| unsafe {
        let classifier = uhmm_classifier::checked(classifier)?;
        let probabilities = array(probabilities, classifier.states.into())?;
        let scores = array_mut(scores, probabilities.len())?;
        classifier.scores(classifier::checked(probabilities)?, scores);
        Ok(())
    })
}

/// Like uhmm_classifier_scores, for outputs that stand for (output - zero_point) * scale.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn uhmm_classifier_scores_int8(
    classifier: *const uhmm_classifier,
    outputs: *const i8,
    scale: f32,
    zero_point: i32,
    scores: *mut f32,
) -> uhmm_status {
    // SAFETY: the header's contract.
    status(|| unsafe {
        let classifier = uhmm_classifier::checked(classifier)?;
        let outputs = array(outputs, classifier.states.into())?;
        let scores = array_mut(scores, outputs.len())?;
        classifier.scores(classifier::dequantised(outputs, scale, zero_point)?, scores);
        Ok(())
    })
}

/// Sets up a codebook with `symbols` rows of `features` finite centres.
///
/// Each feature's squared difference is multiplied by its entry of `weights`, from 1e-36 to 1e36.
/// All ones gives Euclidean distance, and the inverses of the variances standardise the features.
/// Neither array is copied, so both must last as long as the codebook.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn uhmm_codebook_init(
    codebook: *mut uhmm_codebook,
    symbols: usize,
    features: usize,
    centres: *const f32,
    weights: *const f32,
) -> uhmm_status {
    // SAFETY: the header's contract.
    status(|| unsafe {
        CodebookView::new(symbols, table(centres, symbols, features)?, array(weights, features)?)?;
        let symbols = symbols as u16;
        let features = features as u16;
        let ranges = ptr::null();
        *object_mut(codebook)? =
            uhmm_codebook { tag: UHMM_CODEBOOK_TAG, symbols, features, centres, weights, ranges };
        Ok(())
    })
}

/// Like uhmm_gaussians_set_ranges, but `ranges` is not copied.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn uhmm_codebook_set_ranges(
    codebook: *mut uhmm_codebook,
    ranges: *const f32,
) -> uhmm_status {
    // SAFETY: the header's contract.
    status(|| unsafe {
        let codebook = uhmm_codebook::checked_mut(codebook)?;
        codebook.view().with_ranges(array(ranges.cast(), codebook.features.into())?)?;
        codebook.ranges = ranges;
        Ok(())
    })
}

/// Like uhmm_gaussians_ignored.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn uhmm_codebook_ignored(
    codebook: *const uhmm_codebook,
    reading: *const f32,
    count: *mut usize,
) -> uhmm_status {
    // SAFETY: the header's contract.
    status(|| unsafe {
        let codebook = uhmm_codebook::checked(codebook)?;
        *object_mut(count)? =
            codebook.view().missing(array(reading, codebook.features.into())?).count();
        Ok(())
    })
}

/// The symbol of the centre nearest to one reading of `features` finite numbers.
///
/// A feature outside its range counts as missing. If all are, the symbol is UHMM_MISSING.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn uhmm_codebook_symbol(
    codebook: *const uhmm_codebook,
    reading: *const f32,
    symbol: *mut u8,
) -> uhmm_status {
    // SAFETY: the header's contract.
    status(|| unsafe {
        let codebook = uhmm_codebook::checked(codebook)?;
        *object_mut(symbol)? = codebook.view().symbol(array(reading, codebook.features.into())?)?;
        Ok(())
    })
}
