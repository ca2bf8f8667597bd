//! Comparing the events that a spotter found with the true ones.

use std::ops::Range;

/// A gesture in a log, true or found.
#[derive(Clone, Debug)]
pub struct Span {
    pub class: usize,
    pub rows: Range<usize>,
}

/// An event, with the row whose push reported it.
#[derive(Clone, Debug)]
pub struct Found {
    pub span: Span,
    pub decided: usize,
    pub score: f32,
}

impl Span {
    /// Whether the classes are the same, and the rows overlap by half of their union.
    fn is_like(&self, other: &Self) -> bool {
        let (a, b) = (&self.rows, &other.rows);
        let shared = a.end.min(b.end).saturating_sub(a.start.max(b.start));
        self.class == other.class && 3 * shared >= a.len() + b.len()
    }
}

/// For each found event, the true one that it hits, if any. Both are in order.
pub fn hits(found: &[Found], truths: &[Span]) -> Vec<Option<usize>> {
    let mut next = 0;
    let hit = |Found { span, .. }: &Found| {
        next += truths[next..].partition_point(|truth| truth.rows.end <= span.rows.start);
        let mut near = truths[next..].iter().take_while(|truth| truth.rows.start < span.rows.end);
        next += 1 + near.position(|truth| truth.is_like(span))?;
        Some(next - 1)
    };
    found.iter().map(hit).collect()
}
