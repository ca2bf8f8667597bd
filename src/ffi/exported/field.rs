//! What an exported header calls in the field: to take an update, to personalise, and to know a stream as its own.
//!
//! # Safety
//! Each function here is called only by an exported header. An `old` image is its own, or has passed the check.
//! Buffers have the sizes that the header gives them.

use crate::emission::front_end::Number;
use crate::ffi::memory::{array, object_mut};
use crate::ffi::status::{Refusal, UHMM_ERROR_EMPTY, UHMM_ERROR_POINTER, status, uhmm_status};
use crate::ffi::trusted::Trusted;
use crate::image::layout::{Header, Section};
use crate::image::personalise::personalise;
use crate::image::read::Sections;
use crate::image::sealed::{Sealed, image_len};
use crate::image::update::{Replaceable, check_front_end, check_update};
use crate::numeric::rows::fill;
use crate::numeric::score::Score;
use crate::stream::learner::Learner;
use core::slice::{from_raw_parts, from_raw_parts_mut};

/// # Safety
/// It is the first word of a whole image.
unsafe fn sealed(first: *const u32) -> Sealed<'static> {
    // SAFETY: the caller's promise.
    unsafe {
        let len = image_len(from_raw_parts(first, Header::WORDS));
        Sealed::trusted(from_raw_parts(first, len.unwrap_or(0)))
    }
}

#[inline(always)]
pub unsafe fn check<E: Replaceable<'static, S>, S: Score>(
    new: *const u32,
    bytes: usize,
    old: *const u32,
) -> uhmm_status {
    status(|| {
        // SAFETY: see the module. `new` has so many bytes.
        let (words, old) = unsafe { (array(new, bytes / 4)?, sealed(old)) };
        Ok(check_update::<E, S>(words, old).map(drop)?)
    })
}

/// Once [`check`] has passed.
pub unsafe fn check_rest<S: Number>(new: *const u32, old: *const u32) -> uhmm_status {
    // SAFETY: see the module.
    status(|| Ok(unsafe { check_front_end::<S>(sealed(new), sealed(old)) }?))
}

/// Makes another model's stream a fresh one. Its last word says whose it is. If that is 0 it is fresh already, and a
/// spotter may have been given a price.
pub unsafe fn disown(stream: *mut u32, bytes: usize) {
    // SAFETY: see the module.
    let words = unsafe { from_raw_parts_mut(stream, bytes / 4) };
    if words.last() != Some(&0) {
        fill(words, 0);
    }
}

pub unsafe fn learn(section: *const u32, words: *mut u32, features: *const f32, label: u8) {
    // SAFETY: see the module.
    unsafe {
        let Some(learner) = Learner::read(&mut Trusted::new(section)) else { return };
        let features = from_raw_parts(features, learner.ranges.len());
        learner.push(from_raw_parts_mut(words, learner.words()), features, label.into());
    }
}

pub unsafe fn commit(old: *const u32, words: *const u32, new: *mut u32, len: usize) -> uhmm_status {
    status(|| {
        // SAFETY: see the module.
        let old = unsafe { sealed(old) };
        let learner =
            Learner::read(&mut old.source(Section::Learner)).ok_or(crate::Error::Image)?;
        // SAFETY: see the module.
        let words = unsafe { array(words, learner.words()) }?;
        let in_use = old.words().as_ptr_range();
        if new.cast_const() < in_use.end && in_use.start < new.wrapping_add(len) {
            return Err(Refusal(UHMM_ERROR_POINTER));
        } else if learner.learnt(words).is_none_or(|own| own.steps.iter().all(|&steps| steps == 0))
        {
            return Err(Refusal(UHMM_ERROR_EMPTY));
        }
        // SAFETY: `new` is null or has so many words, which lie apart from the image in use.
        let new = unsafe { object_mut(new).map(|_| from_raw_parts_mut(new, len)) }?;
        Ok(personalise(old, words, new)?)
    })
}
