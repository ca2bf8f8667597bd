//! The step of a polynomial in fixed point.

/// sum + ⌊a·b / 2³²⌋.
#[cfg(not(arm_dsp))]
#[inline(always)]
pub fn multiply_add(a: i32, b: i32, sum: i32) -> i32 {
    sum.wrapping_add(((i64::from(a) * i64::from(b)) >> 32) as i32)
}

/// The same in one cycle. The compiler often misses this instruction.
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
