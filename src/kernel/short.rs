//! The sum-product in short floats.

use crate::numeric::hint::cold;
use crate::numeric::short::Short;

/// A term loses at least so many bits, which leaves room for the sum of 256.
const ROOM: i32 = 8;
/// The greatest term that is known beforehand loses so many more.
const SLACK: i32 = 4;

/// One more than the doublings of two words together: their digits always carry.
#[inline(always)]
fn doublings(entry: i32, factor: i32) -> i32 {
    entry.wrapping_add(factor) >> 16
}

/// The sum of the products, each less its halvings below `top`, unless one is above that.
#[inline(always)]
fn sum_below(vector: &[i32], column: &[i32], top: i32) -> Option<Short> {
    let mut sum = 0_u32;
    for (&entry, &factor) in vector.iter().zip(column) {
        let below = top.wrapping_sub(doublings(entry, factor));
        if (below as u32) < (32 - ROOM) as u32 {
            sum = sum.wrapping_add(
                (Short::of_word(entry).digits * Short::of_word(factor).digits) >> ROOM >> below,
            );
        } else {
            cold();
            if below < 0 {
                return None;
            }
        }
    }
    Some(Short { digits: sum >> 3, doublings: top - 1 + ROOM + 3 - 15 }.narrowed())
}

/// Σᵢ vector(i)·column(i), where one of the terms has `known` doublings.
#[inline(always)]
pub fn dot<const N: usize>(vector: &[i32], column: &[i32], known: i32) -> Short {
    #[inline(never)]
    fn from_greatest(vector: &[i32], column: &[i32]) -> Short {
        let top = vector
            .iter()
            .zip(column)
            .fold(i16::MIN.into(), |top, (&entry, &factor)| doublings(entry, factor).max(top));
        sum_below(vector, column, top).unwrap_or(Short::ZERO)
    }
    /// As a function of its own, this has the registers to itself.
    #[inline(never)]
    fn unrolled<const N: usize>(vector: &[i32; N], column: &[i32; N], top: i32) -> Short {
        sum_below(vector, column, top).unwrap_or_else(|| from_greatest(vector, column))
    }
    match vector.first_chunk::<N>().zip(column.first_chunk::<N>()) {
        Some((vector, column)) if N > 0 => unrolled(vector, column, known + 1 + SLACK),
        _ => sum_below(vector, column, known + 1 + SLACK)
            .unwrap_or_else(|| from_greatest(vector, column)),
    }
}
