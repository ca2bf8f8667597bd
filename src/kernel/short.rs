//! The sum-product in short floats.

use crate::numeric::cold;
use crate::numeric::short::Short;

/// A term loses at least so many bits, which leaves room for the sum of 256.
const ROOM: i32 = 8;
/// The greatest term that is known beforehand loses so many more.
const SLACK: i32 = 4;

/// Σᵢ vector(i)·column(i), where one of the terms has `known` doublings.
#[inline(always)]
pub fn dot(vector: &[i32], column: &[i32], known: i32) -> Short {
    let (mut sum, mut top) = (0_u32, known + SLACK);
    for (&entry, &factor) in vector.iter().zip(column) {
        let (entry, factor) = (Short::of_word(entry), Short::of_word(factor));
        let (product, below) =
            (entry.digits * factor.digits, top - entry.doublings - factor.doublings);
        if (below as u32) < (32 - ROOM) as u32 {
            sum = sum.wrapping_add(product >> ROOM >> below);
        } else if below < 0 {
            cold();
            sum = sum.checked_shr(below.unsigned_abs()).unwrap_or(0).wrapping_add(product >> ROOM);
            top -= below;
        }
    }
    Short { digits: sum >> 3, doublings: top + ROOM + 3 - 15 }.narrowed()
}
