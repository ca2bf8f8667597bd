//! Status codes, their messages, and the version.

use crate::Error;
use crate::image::sealed::Unfit;
use crate::kernel::target::keep_branch;
use crate::numeric::hint::cold;
use core::ffi::c_char;

/// What a call returns: UHMM_OK, or the kind of fault.
pub type uhmm_status = i32;

/// The call did its job.
pub const UHMM_OK: uhmm_status = 0;
/// A pointer is null, or an array is misaligned for its type.
pub const UHMM_ERROR_POINTER: uhmm_status = 1;
/// A size is out of range, overflows, or does not agree with another.
pub const UHMM_ERROR_SIZE: uhmm_status = 2;
/// A buffer is shorter than its size macro says.
pub const UHMM_ERROR_BUFFER: uhmm_status = 3;
/// A model or other object has not been through its init function.
pub const UHMM_ERROR_UNINITIALIZED: uhmm_status = 4;
/// A probability is negative, infinite or NaN.
pub const UHMM_ERROR_PROBABILITY: uhmm_status = 5;
/// A row of probabilities does not sum to within 0.01 of 1.
pub const UHMM_ERROR_ROW_SUM: uhmm_status = 6;
/// A symbol is neither one of the model's nor UHMM_MISSING.
pub const UHMM_ERROR_SYMBOL: uhmm_status = 7;
/// A path holds a state that the model does not have.
pub const UHMM_ERROR_STATE: uhmm_status = 8;
/// A score is NaN or +infinity.
pub const UHMM_ERROR_SCORE: uhmm_status = 9;
/// The observations have probability 0 under the model.
pub const UHMM_ERROR_IMPOSSIBLE: uhmm_status = 10;
/// A reading is NaN, infinite, or outside what its emission takes.
pub const UHMM_ERROR_READING: uhmm_status = 11;
/// A mean, variance, centre, class prior or feature's range is not valid.
pub const UHMM_ERROR_PARAMETER: uhmm_status = 12;
/// A floor, scale, weight, pseudocount or other setting is out of range.
pub const UHMM_ERROR_SETTING: uhmm_status = 13;
/// There has been no observation yet.
pub const UHMM_ERROR_EMPTY: uhmm_status = 14;
/// Counts to merge are negative, NaN or too large.
pub const UHMM_ERROR_COUNTS: uhmm_status = 15;
/// Training cannot change an exported model. Read its probabilities, and build another from them.
pub const UHMM_ERROR_READ_ONLY: uhmm_status = 16;
/// The bytes are no image, or its checksum is wrong.
pub const UHMM_ERROR_DAMAGED: uhmm_status = 17;
/// An image is shorter than it says.
pub const UHMM_ERROR_CUT_OFF: uhmm_status = 18;
/// An image is for another version of uhmm. Export it again.
pub const UHMM_ERROR_STALE: uhmm_status = 19;
/// An image has other columns, labels, structure, lag or number format than the built-in model.
pub const UHMM_ERROR_UNSUITABLE: uhmm_status = 20;

/// A short English sentence for any status. It is never null, and lasts for ever.
#[unsafe(no_mangle)]
pub extern "C" fn uhmm_status_message(status: uhmm_status) -> *const c_char {
    let message = match status {
        UHMM_OK => c"ok",
        UHMM_ERROR_POINTER => c"a pointer is null or misaligned",
        UHMM_ERROR_SIZE => c"a size is out of range, or sizes do not agree",
        UHMM_ERROR_BUFFER => c"a buffer is too short",
        UHMM_ERROR_UNINITIALIZED => c"an object has not been initialized",
        UHMM_ERROR_PROBABILITY => c"a probability is negative, infinite or NaN",
        UHMM_ERROR_ROW_SUM => c"a row of probabilities does not sum to 1",
        UHMM_ERROR_SYMBOL => c"a symbol is out of range",
        UHMM_ERROR_STATE => c"a state is out of range",
        UHMM_ERROR_SCORE => c"a score is NaN or +infinity",
        UHMM_ERROR_IMPOSSIBLE => c"the observations are impossible under the model",
        UHMM_ERROR_READING => c"a reading is NaN, infinite or out of range",
        UHMM_ERROR_PARAMETER => c"a mean, variance, centre, prior or range is not valid",
        UHMM_ERROR_SETTING => c"a setting is out of range",
        UHMM_ERROR_EMPTY => c"there has been no observation yet",
        UHMM_ERROR_COUNTS => c"the counts to merge are corrupt",
        UHMM_ERROR_READ_ONLY => c"an exported model cannot be trained",
        UHMM_ERROR_DAMAGED => c"the image is damaged",
        UHMM_ERROR_CUT_OFF => c"the image is cut off",
        UHMM_ERROR_STALE => c"the image is for another version: export it again",
        UHMM_ERROR_UNSUITABLE => {
            c"the image has other columns, labels, structure, --lag or --fixed-point"
        }
        _ => c"unknown status",
    };
    message.as_ptr()
}

/// The version of the library that was linked. UHMM_VERSION is that of this header.
#[unsafe(no_mangle)]
pub extern "C" fn uhmm_version() -> *const c_char {
    concat!(env!("CARGO_PKG_VERSION"), "\0").as_ptr().cast()
}

/// A status other than `UHMM_OK`, so that `?` can convert to it.
pub(super) struct Refusal(pub uhmm_status);

impl From<Error> for Refusal {
    #[inline(always)]
    fn from(error: Error) -> Self {
        Self(match error {
            Error::Size => UHMM_ERROR_SIZE,
            Error::Buffer => UHMM_ERROR_BUFFER,
            Error::Probability { .. } | Error::Logarithm { .. } => UHMM_ERROR_PROBABILITY,
            Error::RowSum { .. } => UHMM_ERROR_ROW_SUM,
            Error::Symbol { .. } => UHMM_ERROR_SYMBOL,
            Error::State { .. } => UHMM_ERROR_STATE,
            Error::Score { .. } => UHMM_ERROR_SCORE,
            Error::Impossible => UHMM_ERROR_IMPOSSIBLE,
            Error::Reading => UHMM_ERROR_READING,
            Error::Parameter { .. } => UHMM_ERROR_PARAMETER,
            Error::Setting => UHMM_ERROR_SETTING,
            Error::Counts => UHMM_ERROR_COUNTS,
            Error::Image => UHMM_ERROR_UNINITIALIZED,
        })
    }
}

impl From<Unfit> for Refusal {
    #[inline(always)]
    fn from(unfit: Unfit) -> Self {
        Self(match unfit {
            Unfit::Damaged => UHMM_ERROR_DAMAGED,
            Unfit::CutOff => UHMM_ERROR_CUT_OFF,
            Unfit::Stale => UHMM_ERROR_STALE,
            Unfit::Unsuitable => UHMM_ERROR_UNSUITABLE,
        })
    }
}

/// Refuses a struct that is not as its init function left it.
#[inline(always)]
pub(super) fn ready(is_ready: bool) -> Result<(), Refusal> {
    if !is_ready {
        cold();
        keep_branch();
        return Err(Refusal(UHMM_ERROR_UNINITIALIZED));
    }
    Ok(())
}

/// What a C function returns for a result.
#[inline(always)]
pub(super) fn code(result: Result<(), Refusal>) -> uhmm_status {
    match result {
        Ok(()) => UHMM_OK,
        Err(Refusal(status)) => status,
    }
}

/// Runs the body of a C function.
#[inline(always)]
pub(super) fn status(body: impl FnOnce() -> Result<(), Refusal>) -> uhmm_status {
    code(body())
}

/// Passes the result of a check on, and stores the position or the row of its fault if that is wanted.
pub(super) fn locate(result: Result<(), Error>, place: Option<&mut usize>) -> Result<(), Refusal> {
    if let Err(
        Error::Symbol { position: at }
        | Error::State { position: at }
        | Error::Score { position: at }
        | Error::Probability { row: at, .. }
        | Error::RowSum { row: at, .. }
        | Error::Parameter { row: at },
    ) = result
        && let Some(place) = place
    {
        *place = at;
    }
    Ok(result?)
}
