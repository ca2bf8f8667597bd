//! Comparing the events that a spotter found with the true ones.

use crate::output::aligned;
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

/// The counts that F1 comes from.
#[derive(Clone, Copy, Default)]
pub struct Tally {
    pub hits: usize,
    pub found: usize,
    pub truths: usize,
}

impl Tally {
    pub fn f1(self) -> f64 {
        (2 * self.hits) as f64 / (self.found + self.truths).max(1) as f64
    }

    fn row(self, name: &str) -> Vec<String> {
        let counts = [self.hits, self.truths - self.hits, self.found - self.hits];
        let cells = counts.into_iter().map(|count| count.to_string());
        [name.into()].into_iter().chain(cells).chain([format!("{:.3}", self.f1())]).collect()
    }
}

/// The hits, misses and false alarms of each class, F1, and the delay.
pub fn report(found: &[Found], truths: &[Span], classes: &[String]) -> String {
    let (mut each, mut delays) = (vec![Tally::default(); classes.len()], Vec::new());
    truths.iter().for_each(|truth| each[truth.class].truths += 1);
    for (event, hit) in found.iter().zip(hits(found, truths)) {
        each[event.span.class].found += 1;
        each[event.span.class].hits += usize::from(hit.is_some());
        delays.extend(hit.map(|truth| event.decided as i64 + 1 - truths[truth].rows.end as i64));
    }
    let mut rows =
        vec![["class", "hits", "misses", "false alarms", "F1"].map(String::from).to_vec()];
    let seen = each.iter().zip(classes).filter(|(tally, _)| tally.found + tally.truths > 0);
    rows.extend(seen.map(|(tally, class)| tally.row(class)));
    let all = Tally { hits: delays.len(), found: found.len(), truths: truths.len() };
    let (misses, alarms) = (all.truths - all.hits, all.found - all.hits);
    let mut text = format!(
        "{}\nF1 {:.3}: hits {}, misses {misses}, false alarms {alarms}",
        aligned(&rows),
        all.f1(),
        all.hits
    );
    delays.sort_unstable();
    if let Some(longest) = delays.last() {
        let median = delays[delays.len() / 2];
        text +=
            &format!("\nDelay in rows after a gesture's last: median {median}, longest {longest}");
    }
    text
}
