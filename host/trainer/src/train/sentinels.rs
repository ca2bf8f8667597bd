//! The values that sensors and their drivers are known to give in place of a reading.

use crate::kinds::Range;

/// Those that say that a sensor has failed: rows of nines, a DS18B20's −127 and 85, and the ends of a 16-bit word,
/// which a dead bus reads, also in tenths and hundredths.
const FAILURES: [f32; 19] = [
    -1.0, -99.0, -99.9, -127.0, 85.0, 999.0, 999.9, 9999.0, 99999.0, 999_999.0, 32767.0, 3276.7,
    327.67, 32768.0, 3276.8, 327.68, 65535.0, 6553.5, 655.35,
];
/// A sensor could give so many times its largest reading.
const HEADROOM: f32 = 20.0;

pub fn is_failure(value: f32) -> bool {
    FAILURES.contains(&value)
        || (value < -128.0 && FAILURES.contains(&-value))
        || value.abs() >= 1e9
}

/// Whether it is an end of an integer's range, at which a converter saturates.
pub fn is_full_scale(value: f32) -> bool {
    let is_power = |size: f32| size >= 128.0 && size.log2().round().exp2() == size;
    is_power(value + 1.0) || is_power(-value)
}

pub fn is_well_known(value: f32) -> bool {
    is_failure(value) || is_full_scale(value) || [99.0, 99.9, 99.99].contains(&value)
}

/// The whole numbers among them that firmware is likeliest to meet, and 0.
pub const USUAL: [f32; 18] = [
    -99999.0, -32768.0, -9999.0, -999.0, -128.0, -127.0, -1.0, 0.0, 85.0, 127.0, 255.0, 999.0,
    1023.0, 4095.0, 9999.0, 32767.0, 65535.0, 99999.0,
];

/// What a sensor could give, if its readings have these ends. It changes sign only if they are near 0.
pub fn plausible([low, high]: Range) -> Range {
    let (size, reach) = (HEADROOM * low.abs().max(high.abs()), HEADROOM / 2.0 * (high - low));
    [
        if low < 0.0 { -size } else { (low - reach).min(0.0) },
        if high > 0.0 { size } else { (high + reach).max(0.0) },
    ]
}
