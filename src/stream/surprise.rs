//! A filter's surprise, as an alarm takes it.
//!
//! A density has units, so −ln p alone would put a gap above a negative threshold. A wild reading drops out, so
//! it would also surprise less than one at the end of the range.

use crate::emission::evidence::Missing;
use crate::numeric::score::Score;
use crate::numeric::words::words;

words! {
    /// A model's alarm. With none, all are 0.
    #[derive(Default)]
    pub struct AlarmRules<S> {
        /// The surprise above which a reading is unusual.
        pub threshold: S,
        /// The greatest surprise, which any reading with a wild feature has. With 0 there is no such limit.
        pub ceiling: S,
        /// What each missing feature adds. It is not positive.
        pub gap: S,
    }
}

impl<S: Score> AlarmRules<S> {
    /// The surprise of a reading whose −ln p is `raw`, which is 0 where there has been no evidence.
    pub fn surprise(&self, raw: S::LogProb, missing: Missing) -> S::LogProb {
        let ceiling = self.ceiling.times(1);
        if self.ceiling.bits() != 0 && (missing.wild() > 0 || raw > ceiling) {
            return ceiling;
        }
        let quiet = self.threshold.minus(S::whole(1)).times(1);
        match self.gap.bits() {
            0 => raw,
            _ if raw == S::ZERO.times(1) && quiet < raw => quiet,
            _ => S::margin(raw, S::ZERO.minus(self.gap).times(missing.count() as u32)),
        }
    }
}
