//! The short products that the compiler calls, since the AVR archive is built without `mul`.
//!
//! LLVM leaves a product in r0, and overwrites it there when it reaches into a large stack frame.

#[unsafe(no_mangle)]
extern "C" fn __mulhi3(mut left: u16, mut right: u16) -> u16 {
    let mut product = 0_u16;
    while right != 0 {
        product = product.wrapping_add(if right & 1 == 0 { 0 } else { left });
        (left, right) = (left << 1, right >> 1);
    }
    product
}

#[unsafe(no_mangle)]
extern "C" fn __mulqi3(left: u8, right: u8) -> u8 {
    __mulhi3(left.into(), right.into()) as u8
}
