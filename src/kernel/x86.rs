//! For x86-64: what the compiler would leave as scalar code, in SSE2, which every such processor has,
//! and in AVX2 where it turns out to be there.

use super::Lead;
use super::lanes::{blocks, each_state};
use super::work::Work;
use crate::numeric::hint::{cold, lanewise};
use crate::numeric::math::max;
use crate::numeric::rows::{block, block_mut, copy, rows};
use crate::numeric::score::Score;
use core::arch::{asm, x86_64::*};
use core::mem::transmute;

/// The block of the AVX2 form, and so the fewest states that it takes.
const WIDE: usize = 32;

/// The library keeps no global state to remember the answer in, and a virtual machine takes
/// microseconds to give it. So this asks only before a long sequence.
#[inline(always)]
pub fn look_for_avx2<const N: usize>(work: &mut Work<N>, steps: usize) {
    let states = work.states();
    work.has_wide_vectors =
        states >= WIDE && steps.saturating_mul(states * states) >= 1 << 21 && has_avx2();
}

#[allow(unused_unsafe)] // `__cpuid` is safe only in newer Rust.
fn has_avx2() -> bool {
    const XSAVE_AND_AVX: u32 = 1 << 27 | 1 << 28;
    // SAFETY: every x86-64 has CPUID, and XGETBV runs only once CPUID has said that it may.
    unsafe {
        __cpuid(0).eax >= 7
            && __cpuid(1).ecx & XSAVE_AND_AVX == XSAVE_AND_AVX
            && _xgetbv(0) & 0b110 == 0b110
            && __cpuid_count(7, 0).ebx & 1 << 5 != 0
    }
}

/// Up to four floats, and `pad` after them.
#[inline(always)]
fn padded(values: &[f32], pad: f32) -> __m128 {
    let mut quad = [pad; 4];
    copy(values, &mut quad);
    // SAFETY: a vector is plain numbers.
    unsafe { transmute::<[f32; 4], __m128>(quad) }
}

#[inline(always)]
fn quad(values: &[f32]) -> __m128 {
    padded(values, 0.0)
}

/// [`super::portable::sum_product`] for up to four whole quads. In a loop, the compiler's own would use half of
/// each vector.
#[inline(always)]
pub fn sum_product<const N: usize>(
    entries: &[f32],
    vector: &[f32],
    sums: &mut [f32],
) -> Option<()> {
    let (entries, vector) = (entries.get(..N * N)?, vector.get(..N)?);
    // SAFETY: this module is compiled only for targets with SSE2. Vectors are plain numbers.
    unsafe {
        let mut quads = [_mm_set1_ps(-0.0); 4];
        each_state!(N, N, |source| {
            for index in 0..N / 4 {
                let (sum, own) = (quads.get_mut(index)?, entries.get(source * N + 4 * index..)?);
                *sum = _mm_add_ps(*sum, _mm_mul_ps(quad(own), _mm_set1_ps(*vector.get(source)?)));
            }
        });
        copy(&transmute::<[__m128; 4], [f32; 16]>(quads), sums.get_mut(..N)?);
    }
    Some(())
}

/// One block of [`super::portable::weigh`].
///
/// SSE2 multiplies only numbers without a sign. So the last coefficient is taken 1 higher, which adds the
/// fraction, and that is left out of the exponent.
#[cfg(not(feature = "micromath"))]
#[inline(always)]
pub fn weigh<const W: usize>(
    first: usize,
    values: &mut [f32],
    scores: &[f32],
    top: f32,
) -> Option<()> {
    use crate::numeric::exp::{COEFFICIENTS, LEAST_EXPONENT, NAT};
    use crate::numeric::hint::inlined;
    let (values, scores) = (block_mut::<_, W>(values, first)?, block::<_, W>(scores, first)?);
    for index in 0..W.div_ceil(4) {
        let (values, scores) = (values.get_mut(4 * index..)?, scores.get(4 * index..)?);
        // SAFETY: this module is compiled only for targets with SSE2. Vectors are plain numbers.
        let products = unsafe {
            // A spare lane gets the weight 1. With a score of 0 it could be subnormal, which is slow.
            let behind = _mm_sub_ps(padded(scores, top), _mm_set1_ps(top));
            let exponents = _mm_cvttps_epi32(_mm_mul_ps(behind, _mm_set1_ps(NAT)));
            let fractions = _mm_srli_epi32::<1>(_mm_slli_epi32::<9>(exponents));
            let mantissas = inlined!(|fractions| {
                let [a, b, c, d, e] = COEFFICIENTS;
                let product = |sum| _mm_srli_epi64::<32>(_mm_mul_epu32(sum, fractions));
                let step =
                    |sum, coefficient| _mm_add_epi32(product(sum), _mm_set1_epi32(coefficient));
                product([b, c, d, e + (1 << 24)].into_iter().fold(_mm_set1_epi32(a), step))
            });
            let odd = _mm_slli_epi64::<32>(mantissas(_mm_srli_epi64::<32>(fractions)));
            let whole = _mm_and_si128(exponents, _mm_set1_epi32(-1 << 23));
            let whole = _mm_add_epi32(whole, _mm_castps_si128(_mm_set1_ps(1.0)));
            let bits = _mm_add_epi32(whole, _mm_or_si128(mantissas(fractions), odd));
            let counts = _mm_cmpgt_epi32(exponents, _mm_set1_epi32(LEAST_EXPONENT - 1));
            let weights = _mm_castsi128_ps(_mm_and_si128(bits, counts));
            transmute::<__m128, [f32; 4]>(_mm_mul_ps(quad(values), weights))
        };
        copy(&products, values);
    }
    Some(())
}

/// [`super::portable::max_plus`] for a dense matrix.
#[inline(always)]
pub fn max_plus<const N: usize>(
    entries: &[f32],
    deficits: &[f32],
    best: &mut [f32],
    from: &mut [u8],
    work: &Work<N>,
) -> Option<()> {
    let deficits = deficits.get(..work.states())?;
    let entries = entries.get(..deficits.len() * deficits.len())?;
    if N == 2 {
        return two_states(entries, deficits, best, from);
    } else if (N == 0 || N >= WIDE) && work.has_wide_vectors {
        // SAFETY: `look_for_avx2` has found it.
        return unsafe { avx2(entries, deficits, best, from) };
    }
    blocks!(N, deficits.len(), sse2(entries, deficits, best, from));
    Some(())
}

/// Keeps the compiler from packing a number into a vector. Each step waits for the last, and with two states
/// the shuffles would take longer than the vector saves.
#[inline(always)]
fn scalar(mut value: f32) -> f32 {
    // SAFETY: it has no instructions.
    unsafe {
        asm!("/* {} */", inout(xmm_reg) value, options(pure, nomem, nostack, preserves_flags))
    };
    value
}

/// The same as [`sse2`], for two states.
#[inline(always)]
fn two_states(entries: &[f32], deficits: &[f32], best: &mut [f32], from: &mut [u8]) -> Option<()> {
    for state in 0..2 {
        let first = scalar(*entries.get(state)?) - scalar(*deficits.first()?);
        let second = scalar(*entries.get(2 + state)?) - scalar(*deficits.get(1)?);
        *best.get_mut(state)? = scalar(max(first, second));
        *from.get_mut(state)? = (first < second).into();
    }
    Some(())
}

/// [`super::near_deficits`] for two states.
#[inline(always)]
pub fn two_near_deficits(best: &[f32], scores: &[f32], deficits: &mut [f32]) -> Option<Lead<f32>> {
    let (best, scores) = (block::<_, 2>(best, 0)?, block::<_, 2>(scores, 0)?);
    let [first, second] = lanewise!(2, |k| scalar(best[k] + scalar(scores[k])));
    let score = max(first, second);
    if !score.is_near() {
        cold();
        return None;
    }
    *block_mut(deficits, 0)? = [scalar(score - first), scalar(score - second)];
    Some(Lead { score, state: (first < second).into() })
}

/// One block, sixteen destinations at a time.
#[inline(always)]
fn sse2<const W: usize>(
    first: usize,
    entries: &[f32],
    deficits: &[f32],
    best: &mut [f32],
    from: &mut [u8],
) -> Option<()> {
    let (best, from) = (block_mut::<_, W>(best, first)?, block_mut::<_, W>(from, first)?);
    // By indices: `zip` is not always inlined, and then each quad costs a call to `memcpy`.
    for part in 0..W.div_ceil(16) {
        let (best, from) = (best.get_mut(16 * part..)?, from.get_mut(16 * part..)?);
        // SAFETY: this module is compiled only for targets with SSE2. Vectors are plain numbers.
        unsafe {
            let (mut greatest, mut winners) = ([_mm_setzero_ps(); 4], [_mm_setzero_si128(); 4]);
            let mut rows = rows(entries, deficits.len());
            for (source, &deficit) in deficits.iter().enumerate() {
                let entries = block::<_, W>(rows.next()?, first)?.get(16 * part..)?;
                for index in 0..W.min(16).div_ceil(4) {
                    let (greatest, winners) = (greatest.get_mut(index)?, winners.get_mut(index)?);
                    let entries = entries.get(4 * index..).unwrap_or_default();
                    let candidate = _mm_sub_ps(quad(entries), _mm_set1_ps(deficit));
                    let wins = _mm_castps_si128(_mm_cmplt_ps(*greatest, candidate));
                    *greatest =
                        if source == 0 { candidate } else { _mm_max_ps(*greatest, candidate) };
                    // A later winner is always a higher source.
                    *winners =
                        _mm_max_epi16(*winners, _mm_and_si128(wins, _mm_set1_epi32(source as i32)));
                }
            }
            let [a, b, c, d] = winners;
            let bytes = _mm_packus_epi16(_mm_packs_epi32(a, b), _mm_packs_epi32(c, d));
            copy(&transmute::<[__m128; 4], [f32; 16]>(greatest), best);
            copy(&transmute::<__m128i, [u8; 16]>(bytes), from);
        }
    }
    Some(())
}

/// The same in blocks of [`WIDE`], of which the last may overlap.
#[target_feature(enable = "avx2")]
fn avx2(entries: &[f32], deficits: &[f32], best: &mut [f32], from: &mut [u8]) -> Option<()> {
    let states = deficits.len();
    for index in 0..states.div_ceil(WIDE) {
        let first = (index * WIDE).min(states.checked_sub(WIDE)?);
        let mut greatest = [_mm256_set1_ps(f32::NEG_INFINITY); 4];
        let (mut winners, mut source) = ([_mm256_setzero_si256(); 4], _mm256_setzero_si256());
        for (row, &deficit) in rows(entries, states).zip(deficits) {
            // SAFETY: vectors are plain numbers, and `transmute` checks that the sizes agree.
            let entries = unsafe { transmute::<[f32; WIDE], [__m256; 4]>(*block(row, first)?) };
            for ((greatest, winners), entries) in greatest.iter_mut().zip(&mut winners).zip(entries)
            {
                let candidate = _mm256_sub_ps(entries, _mm256_set1_ps(deficit));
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
        // SAFETY: vectors are plain numbers.
        unsafe {
            *block_mut(best, first)? = transmute::<[__m256; 4], [f32; WIDE]>(greatest);
            *block_mut(from, first)? = transmute::<__m256i, [u8; WIDE]>(bytes);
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
