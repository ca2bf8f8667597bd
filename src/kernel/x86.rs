//! The dense max-plus product in SSE2, which every x86-64 has, and in AVX2 where it turns out to be
//! there. The compiler vectorises the sum-product reliably, but falls back to scalar code for this.

use super::WideVectors;
use super::lanes::{Blockwise, cover, part, part_mut};
use crate::numeric::rows::{copy, rows};
use core::arch::x86_64::*;
use core::mem::transmute;

/// The block of the AVX2 form, and so the fewest states that it takes.
pub const WIDE: usize = 32;

/// Asks the processor and the system. The library keeps no global state to remember the answer in,
/// and a virtual machine takes microseconds to give it.
#[allow(unused_unsafe)] // `__cpuid` is safe only in newer Rust.
pub fn has_avx2() -> bool {
    const XSAVE_AND_AVX: u32 = 1 << 27 | 1 << 28;
    // SAFETY: every x86-64 has CPUID, and XGETBV runs only once CPUID has said that it may.
    unsafe {
        __cpuid(0).eax >= 7
            && __cpuid(1).ecx & XSAVE_AND_AVX == XSAVE_AND_AVX
            && _xgetbv(0) & 0b110 == 0b110
            && __cpuid_count(7, 0).ebx & 1 << 5 != 0
    }
}

struct MaxPlus<'a> {
    entries: &'a [f32],
    scores: &'a [f32],
    best: &'a mut [f32],
    from: &'a mut [u8],
}

#[inline(always)]
pub fn max_plus<const N: usize>(
    entries: &[f32],
    wide: Option<WideVectors>,
    scores: &[f32],
    best: &mut [f32],
    from: &mut [u8],
) -> Option<()> {
    let entries = entries.get(..scores.len() * scores.len())?;
    let product = MaxPlus { entries, scores, best, from };
    match wide {
        // SAFETY: `WideVectors::find` has seen AVX2.
        Some(_) if N == 0 || N >= WIDE => unsafe { avx2(product) },
        _ => cover::<N, _>(scores.len(), product),
    }
}

impl Blockwise for MaxPlus<'_> {
    const WIDEST: usize = 16;

    #[inline(always)]
    fn block<const W: usize>(&mut self, first: usize) -> Option<()> {
        // SAFETY: this module is compiled only for targets with SSE2. Vectors are plain numbers.
        unsafe {
            let (mut best, mut from) = ([_mm_setzero_ps(); 4], [_mm_setzero_si128(); 4]);
            let mut rows = rows(self.entries, self.scores.len());
            for (source, &score) in self.scores.iter().enumerate() {
                let mut entries = [[0.0; 4]; 4];
                copy(part::<_, W>(rows.next()?, first)?, entries.as_flattened_mut());
                for ((best, from), entries) in
                    best.iter_mut().zip(&mut from).zip(entries).take(W.div_ceil(4))
                {
                    let entries = transmute::<[f32; 4], __m128>(entries);
                    let candidate = _mm_add_ps(entries, _mm_set1_ps(score));
                    let wins = _mm_castps_si128(_mm_cmplt_ps(*best, candidate));
                    *best = if source == 0 { candidate } else { _mm_max_ps(*best, candidate) };
                    // A later winner is always a higher source.
                    *from =
                        _mm_max_epi16(*from, _mm_and_si128(wins, _mm_set1_epi32(source as i32)));
                }
            }
            let [a, b, c, d] = from;
            let from = _mm_packus_epi16(_mm_packs_epi32(a, b), _mm_packs_epi32(c, d));
            copy(&transmute::<[__m128; 4], [f32; 16]>(best), part_mut::<_, W>(self.best, first)?);
            copy(&transmute::<__m128i, [u8; 16]>(from), part_mut::<_, W>(self.from, first)?);
        }
        Some(())
    }
}

/// The same in blocks of [`WIDE`], of which the last may overlap.
#[target_feature(enable = "avx2")]
fn avx2(MaxPlus { entries, scores, best, from }: MaxPlus) -> Option<()> {
    let states = scores.len();
    for block in 0..states.div_ceil(WIDE) {
        let first = (block * WIDE).min(states.checked_sub(WIDE)?);
        let mut greatest = [_mm256_set1_ps(f32::NEG_INFINITY); 4];
        let (mut winners, mut source) = ([_mm256_setzero_si256(); 4], _mm256_setzero_si256());
        for (row, &score) in rows(entries, states).zip(scores) {
            // SAFETY: vectors are plain numbers, and `transmute` checks that the sizes agree.
            let entries = unsafe { transmute::<[f32; WIDE], [__m256; 4]>(*part(row, first)?) };
            for ((greatest, winners), entries) in greatest.iter_mut().zip(&mut winners).zip(entries)
            {
                let candidate = _mm256_add_ps(entries, _mm256_set1_ps(score));
                let wins = _mm256_castps_si256(_mm256_cmp_ps::<_CMP_LT_OQ>(*greatest, candidate));
                *greatest = _mm256_max_ps(*greatest, candidate);
                *winners = _mm256_max_epi32(*winners, _mm256_and_si256(wins, source));
            }
            source = _mm256_add_epi32(source, _mm256_set1_epi32(1));
        }
        // Packing works within halves, and the permutation undoes that.
        let [a, b, c, d] = winners;
        let packed = _mm256_packus_epi16(_mm256_packs_epi32(a, b), _mm256_packs_epi32(c, d));
        let bytes = _mm256_permutevar8x32_epi32(packed, _mm256_setr_epi32(0, 4, 1, 5, 2, 6, 3, 7));
        // SAFETY: as above.
        unsafe {
            *part_mut(best, first)? = transmute::<[__m256; 4], [f32; WIDE]>(greatest);
            *part_mut(from, first)? = transmute::<__m256i, [u8; WIDE]>(bytes);
        }
    }
    Some(())
}

#[cfg(test)]
mod tests {
    #[test]
    fn detection_agrees_with_the_standard_library() {
        assert_eq!(super::has_avx2(), is_x86_feature_detected!("avx2"));
    }
}
