//! Products of 32-bit integers.

/// a·b. A Cortex-M0, which is the one Arm core with no atomics, would otherwise call a helper for 64-bit factors.
#[inline(always)]
pub fn product(a: i32, b: i32) -> i64 {
    if !cfg!(all(target_arch = "arm", not(target_has_atomic = "32"))) {
        return i64::from(a) * i64::from(b);
    }
    by_halves(a, b)
}

#[inline(always)]
fn by_halves(a: i32, b: i32) -> i64 {
    let ([a_high, b_high], [a_low, b_low]) = ([a >> 16, b >> 16], [a & 0xFFFF, b & 0xFFFF]);
    let low = a_low.wrapping_mul(b_low) as u32;
    // Neither sum can overflow, since a high half is at most 2¹⁵ in size.
    let middle = a_high * b_low + (low >> 16) as i32;
    let other = a_low * b_high + (middle & 0xFFFF);
    let high = a_high * b_high + (middle >> 16) + (other >> 16);
    i64::from(high) << 32 | i64::from(a.wrapping_mul(b) as u32)
}

/// sum + ⌊a·b / 2³²⌋.
#[cfg(not(arm_dsp))]
#[inline(always)]
pub fn multiply_add(a: i32, b: i32, sum: i32) -> i32 {
    sum.wrapping_add(((i64::from(a) * i64::from(b)) >> 32) as i32)
}

/// sum + ⌊a·b / 2³²⌋, in one cycle. The compiler often misses this instruction.
#[cfg(arm_dsp)]
#[inline(always)]
pub fn multiply_add(a: i32, b: i32, sum: i32) -> i32 {
    let result;
    // SAFETY: it touches only its operands, and build.rs has found that the target has it.
    unsafe {
        core::arch::asm!(
            "smmla {}, {}, {}, {}",
            lateout(reg) result, in(reg) a, in(reg) b, in(reg) sum,
            options(pure, nomem, nostack, preserves_flags),
        );
    }
    result
}

#[cfg(test)]
mod tests {
    #[test]
    fn halves_give_the_whole_product() {
        let (mut rng, ends) =
            (fastrand::Rng::with_seed(1), [i32::MIN, -65536, -1, 0, 65535, i32::MAX]);
        let drawn =
            Vec::from_iter(ends.into_iter().chain((0..500).map(|_| rng.i32(..) >> rng.u32(..32))));
        for (a, b) in drawn.iter().flat_map(|&a| drawn.iter().map(move |&b| (a, b))) {
            assert_eq!(super::by_halves(a, b), i64::from(a) * i64::from(b));
        }
    }
}
