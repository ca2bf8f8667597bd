//! What the thin calls of a model that is not plain add around a step: its front end, and its labels. Likewise a monitor.
//!
//! # Safety
//! Each function here is called only by an exported header, with sections of a checked image and with buffers of
//! the sizes that those state. No pointer is null.

use crate::emission::front_end::{Due, FrontEnd, Number, UnrolledShape};
use crate::ffi::bank::{uhmm_alarm, uhmm_event};
use crate::ffi::trusted::Trusted;
use crate::numeric::score::Score;
use crate::stream::labels::Labels;
use crate::stream::monitor::{Alarm, Monitor, monitor_words};
use core::slice::{from_raw_parts, from_raw_parts_mut};

/// # Safety
/// See the module.
#[inline(always)]
unsafe fn front_end<'a, S: Number>(
    section: *const u32,
    memory: *mut u32,
) -> Option<(FrontEnd<'a, Trusted<'a>, S>, &'a mut [u32])> {
    // SAFETY: the caller's promise.
    unsafe {
        let front_end = FrontEnd::read(Trusted::new(section))?;
        Some((front_end, from_raw_parts_mut(memory, front_end.outline().words as usize)))
    }
}

/// See [`FrontEnd::push`].
#[inline(always)]
pub unsafe fn push<S: Number, const COLUMNS: usize, const SIGNALS: usize>(
    section: *const u32,
    memory: *mut u32,
    reading: *const S,
    features: *mut S,
) -> Due {
    // SAFETY: see the module. The header names the front end's own shape.
    unsafe {
        let within =
            front_end(section, memory).filter(|_| COLUMNS > 0).and_then(|(front_end, words)| {
                core::hint::assert_unchecked(
                    front_end.outline().columns as usize == COLUMNS
                        && words.len()
                            >= UnrolledShape { columns: COLUMNS, signals: SIGNALS }.least_words(),
                );
                front_end
                    .push_within_block::<COLUMNS, SIGNALS>(words, from_raw_parts(reading, COLUMNS))
            });
        within.unwrap_or_else(|| push_by_stages(section, memory, reading, features))
    }
}

/// All the shapes share it.
#[inline(never)]
unsafe fn push_by_stages<S: Number>(
    section: *const u32,
    memory: *mut u32,
    reading: *const S,
    features: *mut S,
) -> Due {
    // SAFETY: see the module.
    unsafe {
        let Some((front_end, words)) = front_end(section, memory) else { return Due::Nothing };
        let outline = front_end.outline();
        let reading = from_raw_parts(reading, outline.columns as usize);
        let features = from_raw_parts_mut(features, outline.features as usize);
        front_end.push_by_stages(words, reading, features).unwrap_or(Due::Nothing)
    }
}

pub unsafe fn skip<S: Number>(section: *const u32, memory: *mut u32, readings: u32) -> Option<u32> {
    // SAFETY: see the module.
    let (front_end, words) = unsafe { front_end::<S>(section, memory) }?;
    front_end.skip(words, readings)
}

pub unsafe fn belief<S: Score>(section: *const u32, of_states: *const S, belief: *mut S) {
    // SAFETY: see the module.
    unsafe {
        let Some(labels) = Labels::read(&mut Trusted::new(section)) else { return };
        let of_states = from_raw_parts(of_states, labels.of_states.len());
        labels.belief(of_states, from_raw_parts_mut(belief, labels.start.len()));
    }
}

pub unsafe fn label(section: *const u32, states: *mut u8, count: usize) {
    // SAFETY: see the module.
    unsafe {
        let Some(labels) = Labels::<i32>::read(&mut Trusted::new(section)) else { return };
        from_raw_parts_mut(states, count).iter_mut().for_each(|state| *state = labels.of(*state));
    }
}

pub unsafe fn count_readings(event: *mut uhmm_event, stride: u32) {
    // SAFETY: see the module.
    let event = unsafe { &mut *event };
    if event.found != 0 {
        event.start = event.start.wrapping_mul(stride.into());
        event.end = event.end.wrapping_mul(stride.into());
    }
}

pub unsafe fn watch<S: Number>(
    section: *const u32,
    memory: *mut u32,
    reading: *const S,
    state: u8,
    alarm: *mut uhmm_alarm,
) {
    // SAFETY: see the module.
    unsafe {
        let Some(monitor) = Monitor::read(&mut Trusted::new(section)) else { return };
        let columns = monitor.columns.len();
        let words = from_raw_parts_mut(memory, monitor_words(columns));
        let reading = from_raw_parts(reading, columns);
        if let Some(Alarm { raised, score, cause }) = monitor.push(words, reading, state.into()) {
            *alarm = uhmm_alarm { raised: raised.into(), cause: cause as u16, score };
        }
    }
}
