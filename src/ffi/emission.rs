//! Gaussians, classifiers and codebooks.

use super::handle::Tagged;
use super::memory::{array, array_mut, carve, object_mut};
use super::status::{Refusal, UHMM_ERROR_READ_ONLY, status, uhmm_status};
use super::tables::UHMM_LAYOUT;
use crate::emission::classifier;
use crate::emission::codebook::CodebookView;
use crate::emission::gaussian::{GaussianView, GaussiansMut};
use crate::model::sizes::gaussians_words;
use crate::{Error, MAX_STATES};
use core::ffi::c_void;
use core::{ptr, slice};

/// The most features that a reading can have.
#[cfg(not(target_pointer_width = "16"))]
pub const UHMM_MAX_FEATURES: usize = 4096;
/// The same where `size_t` has 16 bits.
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
    pub table: *const f32,
    pub storage: *mut c_void,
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
    pub(super) unsafe fn view_mut<'a>(gaussians: *mut Self) -> Result<GaussiansMut<'a>, Refusal> {
        let &Self { states, features, storage, .. } = Self::checked(gaussians)?;
        if storage.is_null() {
            return Err(Refusal(UHMM_ERROR_READ_ONLY));
        }
        let (states, features) = (usize::from(states), usize::from(features));
        let (floats, _) = carve(storage, usize::MAX, gaussians_words(states, features), 0)?;
        Ok(GaussiansMut::over(states, features, floats).ok_or(Error::Size)?)
    }

    #[inline(always)]
    pub(super) unsafe fn view<'a, const N: usize>(&self) -> GaussianView<'a, N> {
        gaussians(if N == 0 { self.states.into() } else { N }, self.features.into(), self.table)
    }

    /// The means and the variances.
    pub(super) unsafe fn parameters(&self) -> [&[f32]; 2] {
        let len = usize::from(self.states) * usize::from(self.features);
        [self.means, self.variances].map(|table| slice::from_raw_parts(table, len))
    }

    #[inline(never)]
    unsafe fn scores<const N: usize>(&self, reading: *const f32, scores: *mut f32) -> uhmm_status {
        let (view, states) = (self.view::<N>(), if N == 0 { self.states.into() } else { N });
        status(|| Ok(view.scores(array(reading, view.features())?, array_mut(scores, states)?)?))
    }
}

#[inline(always)]
pub(super) unsafe fn gaussians<'a, const N: usize>(
    states: usize,
    features: usize,
    table: *const f32,
) -> GaussianView<'a, N> {
    core::hint::assert_unchecked(states > 0 && features > 0);
    let table = slice::from_raw_parts(table, GaussianView::<N>::len(states, features));
    GaussianView::trusted(states, features, table)
}

impl uhmm_classifier {
    unsafe fn priors(&self) -> &[f32] {
        slice::from_raw_parts(self.priors, self.states.into())
    }

    #[inline(always)]
    unsafe fn scores(
        &self,
        probabilities: impl Iterator<Item = f32> + Clone,
        scores: *mut f32,
    ) -> Result<(), Refusal> {
        let (weights, scores) =
            (self.priors().iter().map(|prior| 1.0 / prior), array_mut(scores, self.states.into())?);
        Ok(classifier::scores((self.floor, weights), probabilities, scores)?)
    }
}

impl uhmm_codebook {
    pub(super) unsafe fn view<'a>(&self) -> CodebookView<'a> {
        let (symbols, features) = (usize::from(self.symbols), usize::from(self.features));
        let centres = slice::from_raw_parts(self.centres, symbols * features);
        let ranges = if self.ranges.is_null() {
            &[]
        } else {
            slice::from_raw_parts(self.ranges.cast(), features)
        };
        CodebookView::trusted(centres, slice::from_raw_parts(self.weights, features), ranges)
    }
}

/// A table of up to 256 rows of `features`.
#[inline(always)]
pub(super) unsafe fn table<'a>(
    pointer: *const f32,
    rows: usize,
    features: usize,
) -> Result<&'a [f32], Refusal> {
    if rows > MAX_STATES || features > UHMM_MAX_FEATURES {
        return Err(Error::Size.into());
    }
    array(pointer, rows * features)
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
        let gaussians = object_mut(gaussians)?;
        let (means, variances) =
            (table(means, states, features)?, table(variances, states, features)?);
        let (floats, _) = carve(storage, storage_bytes, gaussians_words(states, features), 0)?;
        let built = GaussiansMut::build((states, features), means, variances, floats)?;
        let [means, variances] = built.parameters().map(<[f32]>::as_ptr);
        *gaussians = uhmm_gaussians {
            tag: UHMM_GAUSSIANS_TAG,
            states: states as u16,
            features: features as u16,
            means,
            variances,
            ranges: built.view().ranges().as_ptr().cast(),
            table: built.view().table().as_ptr(),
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
    status(|| {
        let (means, variances) =
            (table(means, states, features)?, table(variances, states, features)?);
        super::status::locate(GaussiansMut::check(states, features, means, variances), row)
    })
}

/// The log-density in each state of one reading of `features` finite numbers.
///
/// `scores` gets `states` entries. A feature outside its range counts as missing, and lowers them all
/// by 50. One that is too low for a float is -infinity.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn uhmm_gaussians_scores(
    gaussians: *const uhmm_gaussians,
    reading: *const f32,
    scores: *mut f32,
) -> uhmm_status {
    match uhmm_gaussians::checked(gaussians) {
        Ok(gaussians) => sized!(gaussians.states, gaussians.scores(reading, scores)),
        Err(Refusal(status)) => status,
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
    status(|| {
        let mut gaussians = uhmm_gaussians::view_mut(gaussians)?;
        let ranges = array(ranges.cast(), gaussians.view().features())?;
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
    status(|| {
        let gaussians = uhmm_gaussians::checked(gaussians)?.view::<0>();
        *object_mut(count)? = gaussians.ignored(array(reading, gaussians.features())?)?;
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
    status(|| {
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
        let classifier = uhmm_classifier::checked_mut(classifier)?;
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
    status(|| {
        let classifier = uhmm_classifier::checked(classifier)?;
        classifier.scores(array(probabilities, classifier.states.into())?.iter().copied(), scores)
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
    status(|| {
        let classifier = uhmm_classifier::checked(classifier)?;
        let outputs = array(outputs, classifier.states.into())?;
        classifier.scores(classifier::dequantised(outputs, scale, zero_point)?, scores)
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
    status(|| {
        CodebookView::new(symbols, table(centres, symbols, features)?, array(weights, features)?)?;
        let (symbols, features) = (symbols as u16, features as u16);
        *object_mut(codebook)? = uhmm_codebook {
            tag: UHMM_CODEBOOK_TAG,
            symbols,
            features,
            centres,
            weights,
            ranges: ptr::null(),
        };
        Ok(())
    })
}

/// Like uhmm_gaussians_set_ranges, but `ranges` is not copied.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn uhmm_codebook_set_ranges(
    codebook: *mut uhmm_codebook,
    ranges: *const f32,
) -> uhmm_status {
    status(|| {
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
    status(|| {
        let codebook = uhmm_codebook::checked(codebook)?;
        *object_mut(count)? = codebook.view().ignored(array(reading, codebook.features.into())?);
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
    status(|| {
        let codebook = uhmm_codebook::checked(codebook)?;
        *object_mut(symbol)? = codebook.view().symbol(array(reading, codebook.features.into())?)?;
        Ok(())
    })
}
