//! The core has faster code for a number of states that is known when it is compiled.

/// Evaluates `$call` with a constant `$n`: the `$states` if they are few and `$is_worthwhile` is true, and otherwise 0,
/// which is for any number. The results are the same to the bit.
macro_rules! sized {
    ($is_worthwhile:expr, $states:expr, $n:ident => $call:expr) => {
        sized!($is_worthwhile, $states, $n => $call, 2 3 4 5 6 8)
    };
    ($is_worthwhile:expr, $states:expr, $n:ident => $call:expr, $($few:literal)*) => {
        match $states {
            // Each size takes seconds to compile, so a debug build has one.
            $($few if const { $is_worthwhile && ($few == 3 || !cfg!(debug_assertions)) } => {
                const $n: usize = $few;
                $call
            })*
            _ => {
                const $n: usize = 0;
                $call
            }
        }
    };
}
pub(crate) use sized;
