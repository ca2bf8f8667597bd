//! Each job makes one call a reading, on a stream in memory, as the C does.

use core::hint::black_box;
use core::slice;

macro_rules! model {
    ($file:literal) => {
        mod model {
            include!(concat!(env!("CARGO_MANIFEST_DIR"), "/../../build/bench/typed/", $file));
        }
    };
}

macro_rules! filter {
    ($job:ident, $file:literal) => {
        mod $job {
            use super::*;
            model!($file);
            type Reading = [f32; model::FEATURES];

            #[inline(never)]
            fn push(filter: &mut model::stream::Filter, reading: &Reading) -> bool {
                filter.push(reading).is_ok()
            }

            /// Returns the sum of the first state's beliefs, or NaN.
            #[unsafe(no_mangle)]
            unsafe extern "C" fn $job(readings: *const Reading, steps: usize) -> f32 {
                let (mut filter, mut sum) = (model::stream::Filter::new(), 0.0);
                // SAFETY: jobs.c passes this many readings.
                for reading in unsafe { slice::from_raw_parts(readings, steps) } {
                    if !push(&mut filter, reading) {
                        return f32::NAN;
                    }
                    sum += filter.belief()[0];
                }
                sum
            }
        }
    };
}

filter!(uhmm_bench_filter_gaussian_3x2, "filter_gaussian_3x2.rs");
filter!(uhmm_bench_filter_gaussian_8x3, "filter_gaussian_8x3.rs");
model!("decoder_gaussian_8x3.rs");

type Reading = [f32; model::FEATURES];

#[inline(never)]
fn push(decoder: &mut model::stream::Decoder, reading: &Reading, path: &mut slice::IterMut<u8>) {
    let pushed = decoder.push(reading, |decision| {
        if let Some(state) = path.next() {
            *state = decision.state;
        }
    });
    black_box(pushed.is_ok());
}

/// Writes the states that the readings settle.
#[unsafe(no_mangle)]
unsafe extern "C" fn uhmm_bench_decoder_gaussian_8x3(
    readings: *const Reading,
    steps: usize,
    path: *mut u8,
) {
    // SAFETY: jobs.c passes this many readings, and room for a state for each.
    let (readings, path) =
        unsafe { (slice::from_raw_parts(readings, steps), slice::from_raw_parts_mut(path, steps)) };
    let (mut decoder, mut path) = (model::stream::Decoder::new(), path.iter_mut());
    readings.iter().for_each(|reading| push(&mut decoder, reading, &mut path));
}
