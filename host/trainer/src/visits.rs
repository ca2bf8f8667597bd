//! Comparing two paths by their events. An event is a visit: a run of rows in one state.

/// The rows that a true visit and a given one share, while one of the two still goes on.
#[derive(Clone, Copy)]
struct Overlap {
    truth: usize,
    answer: Option<usize>,
    /// They match if the one that goes on ends with fewer rows than this.
    room: isize,
}

/// The visit that one path is on.
#[derive(Clone, Copy, Default)]
struct Visit {
    rows: isize,
    /// Its best overlap with a visit of the other path that has ended.
    best: Option<Overlap>,
}

/// Finds the visits that overlap by over half of their union, in constant memory.
#[derive(Clone, Copy, Default)]
pub struct Visits {
    truth: Visit,
    answer: Visit,
    shared: isize,
}

/// Which paths change state after a row.
#[derive(Clone, Copy)]
pub struct Ends {
    pub truth: bool,
    pub answer: bool,
}

impl Visits {
    /// Takes in a row, and shows `matched` the states of each pair of visits that this settles as a match.
    pub fn take(
        &mut self,
        truth: usize,
        answer: Option<usize>,
        ends: Ends,
        mut matched: impl FnMut(usize, Option<usize>),
    ) {
        (self.truth.rows, self.answer.rows, self.shared) =
            (self.truth.rows + 1, self.answer.rows + 1, self.shared + 1);
        if !ends.truth && !ends.answer {
            return;
        }
        // Overlap > union / 2 means 3·overlap > the sum of the two lengths.
        let (ended, other) = if ends.truth {
            (self.truth, &mut self.answer)
        } else {
            (self.answer, &mut self.truth)
        };
        let room = 3 * std::mem::take(&mut self.shared) - ended.rows;
        if other.best.is_none_or(|best| room > best.room) {
            other.best = Some(Overlap { truth, answer, room });
        }
        for (visit, has_ended) in [(&mut self.truth, ends.truth), (&mut self.answer, ends.answer)] {
            if has_ended
                && let Visit { rows, best: Some(best) } = std::mem::take(visit)
                && rows < best.room
            {
                matched(best.truth, best.answer);
            }
        }
    }
}
