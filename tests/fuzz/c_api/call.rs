//! One call's arguments, of which one may be spoilt, and the statuses that it may then return.

use crate::draw::Draw;
use std::cell::{Cell, RefCell, UnsafeCell};
use std::ffi::c_void;
use std::ptr::null_mut;
use uhmm::ffi::status::*;

/// Makes a call, checks its status, and says whether it succeeded. From a list it picks by index.
macro_rules! call {
    ($call:expr, $function:ident $arguments:tt) => {
        $call.judge(stringify!($function), unsafe { $function $arguments })
    };
    ($call:expr, [$($function:ident),*][$index:expr] $arguments:tt) => {{
        let mut indices = 0_usize..;
        $(if indices.next() == Some($index) { call!($call, $function $arguments) } else)* { unreachable!() }
    }};
}

pub struct Call {
    /// How many more arguments come before the spoilt one.
    until_spoilt: Cell<isize>,
    style: u8,
    /// The statuses that name a fault in the arguments, and whether the call must notice it.
    faults: RefCell<Vec<(uhmm_status, bool)>>,
    zeroed: Handle,
}

impl Call {
    pub fn new(draw: &mut Draw) -> Self {
        let until_spoilt = if draw.one_in(12) { draw.below(9) as isize } else { -1 };
        Self { until_spoilt: until_spoilt.into(), style: draw.byte(), ..Self::sound() }
    }

    /// A call that has no spoilt argument.
    pub fn sound() -> Self {
        let (faults, zeroed) = Default::default();
        Self { until_spoilt: (-1).into(), style: 1, faults, zeroed }
    }

    /// Notes a fault that the call must refuse.
    pub fn refuses(&self, faulty: bool, status: uhmm_status) {
        self.faults.borrow_mut().extend(faulty.then_some((status, true)));
    }

    /// Notes a fault that the call may refuse, such as one within rounding of a limit.
    pub fn may_refuse(&self, faulty: bool, status: uhmm_status) {
        self.faults.borrow_mut().extend(faulty.then_some((status, false)));
    }

    pub fn judge(&self, function: &str, status: uhmm_status) -> bool {
        let faults = self.faults.take();
        let right = match status {
            UHMM_OK => faults.iter().all(|&(_, must)| !must),
            _ => faults.iter().any(|&(fault, _)| fault == status),
        };
        assert!(right, "{function} returned {status}, with faults {faults:?}");
        status == UHMM_OK
    }

    /// Whether to spoil the next argument, which is a fault if the call has to use it.
    fn spoils(&self, status: uhmm_status, used: bool) -> bool {
        let spoilt = self.until_spoilt.replace(self.until_spoilt.get() - 1) == 0;
        self.faults.borrow_mut().extend(spoilt.then_some((status, used)));
        spoilt
    }

    pub fn input<T, C>(&self, array: &[T]) -> *const C {
        self.array(array.as_ptr().cast_mut(), array.len())
    }

    pub fn output<T, C>(&self, array: &mut [T]) -> *mut C {
        self.array(array.as_mut_ptr(), array.len())
    }

    fn array<T, C>(&self, first: *mut T, len: usize) -> *mut C {
        match self.spoils(UHMM_ERROR_POINTER, len > 0) {
            false if len > 0 || self.style % 2 == 1 => first.cast(),
            true if align_of::<T>() > 1 && self.style % 2 == 1 => first.wrapping_byte_add(1).cast(),
            _ => null_mut(),
        }
    }

    /// A pointer to one value.
    pub fn value<T, C>(&self, value: *mut T) -> *mut C {
        if self.spoils(UHMM_ERROR_POINTER, true) { null_mut() } else { value.cast() }
    }

    /// A struct that must have been through its init function.
    pub fn handle<C>(&self, handle: &Handle) -> *mut C {
        self.refuses(!handle.is_ready(), UHMM_ERROR_UNINITIALIZED);
        let zeroed = self.spoils(UHMM_ERROR_UNINITIALIZED, true);
        self.value(if zeroed { &self.zeroed } else { handle }.pointer::<C>())
    }

    /// Storage or work memory, which an empty sequence does not use.
    pub fn buffer(&self, bytes: usize, used: bool) -> Buffer {
        let missing = if self.spoils(UHMM_ERROR_BUFFER, used) { 1 + self.style / 32 } else { 0 };
        let mut buffer = Buffer::new(bytes.saturating_sub(missing.into()), self.style);
        if self.spoils(UHMM_ERROR_POINTER, used) {
            buffer.pointer = null_mut();
        }
        buffer
    }
}

/// Dirty memory of any alignment, between fences that it checks when it is dropped.
pub struct Buffer {
    pub pointer: *mut c_void,
    pub bytes: usize,
    memory: Vec<u8>,
    offset: usize,
    dirt: u8,
}

impl Buffer {
    fn new(bytes: usize, style: u8) -> Self {
        let (offset, dirt) =
            (usize::from(style % 4), [0xFF, 0, 0x7F, 0xA5][usize::from(style / 4 % 4)]);
        // With no fence after it, AddressSanitizer also sees a read past the end.
        let mut memory = vec![dirt; offset + bytes + usize::from(!style & 16)];
        Self { pointer: memory[offset..].as_mut_ptr().cast(), bytes, memory, offset, dirt }
    }

    pub fn contents(&self) -> &[u8] {
        &self.memory[self.offset..][..self.bytes]
    }
}

impl Drop for Buffer {
    fn drop(&mut self) {
        let fences = [&self.memory[..self.offset], &self.memory[self.offset + self.bytes..]];
        assert!(fences.concat().iter().all(|&byte| byte == self.dirt), "a write outside a buffer");
    }
}

/// Any of the API's structs, at a fixed address and zeroed at first, with its storage.
#[derive(Default)]
pub struct Handle {
    words: Box<UnsafeCell<[u64; 16]>>,
    pub storage: Option<Buffer>,
}

impl Handle {
    pub fn pointer<C>(&self) -> *mut C {
        const { assert!(size_of::<C>() <= size_of::<[u64; 16]>()) };
        self.words.get().cast()
    }

    pub fn is_ready(&self) -> bool {
        unsafe { *self.words.get() != [0; 16] }
    }

    /// The contents of its storage, to show that a refusal has changed nothing.
    pub fn snapshot(&self) -> Vec<u8> {
        self.storage.as_ref().map_or(Vec::new(), |storage| storage.contents().to_vec())
    }
}
