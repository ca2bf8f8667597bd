//! numpy's own memory, as Rust reads and writes it.
//!
//! A buffer keeps its array alive and in place. As with numpy's own loops, the values are whatever they are if
//! another thread writes them meanwhile, and every bit pattern is a valid element.

use pyo3::buffer::{Element, PyBuffer};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;

fn require(holds: bool, what: &str) -> PyResult<()> {
    if holds { Ok(()) } else { Err(PyValueError::new_err(format!("the array must be {what}"))) }
}

/// All of an array's elements, row after row.
pub fn elements<T: Element>(array: &PyBuffer<T>) -> PyResult<&[T]> {
    require(array.is_c_contiguous() && array.item_count() > 0, "contiguous and not empty")?;
    // SAFETY: `PyBuffer` has checked the type and the alignment, and these elements lie end to end.
    Ok(unsafe { std::slice::from_raw_parts(array.buf_ptr().cast(), array.item_count()) })
}

/// The same for a new array of results, which has `len` of them and shares no memory with an input.
pub fn results<T: Element>(array: &mut PyBuffer<T>, len: usize) -> PyResult<&mut [T]> {
    require(elements(array)?.len() == len && !array.readonly(), "writable and of the right size")?;
    // SAFETY: as above, and it may be written.
    Ok(unsafe { std::slice::from_raw_parts_mut(array.buf_ptr().cast(), len) })
}

/// An array of one dimension, whose elements may lie apart, as those of a table's column do.
pub struct Strided<T> {
    array: PyBuffer<T>,
    len: usize,
    stride: isize,
}

impl<T: Element> Strided<T> {
    pub fn new(array: PyBuffer<T>, len: usize) -> PyResult<Self> {
        require(array.shape() == [len] && array.suboffsets().is_none(), "as long as its table")?;
        Ok(Self { len, stride: array.strides()[0], array })
    }

    pub fn get(&self, index: usize) -> T {
        assert!(index < self.len);
        let first = self.array.buf_ptr().cast::<T>();
        // SAFETY: the index is within the shape, so the stride leads to one of the array's elements.
        unsafe { first.byte_offset(index as isize * self.stride).read_unaligned() }
    }
}
