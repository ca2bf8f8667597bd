//! The order of a new model's states, symbols and classes.

use crate::input::Labels;

/// The names as numbers, if they all are.
pub fn values(labels: &Labels) -> Option<Vec<f64>> {
    let value = |name: &String| name.parse().ok().filter(|value: &f64| value.is_finite());
    labels.names.iter().map(value).collect()
}

/// Puts names that are all numbers in order; others stay as they were first met. Returns each one's
/// new number.
pub fn sort(labels: &mut Labels) -> Vec<usize> {
    let old = labels.names.clone();
    if let Some(values) = values(labels) {
        let mut order: Vec<usize> = (0..old.len()).collect();
        order.sort_by(|&a, &b| values[a].total_cmp(&values[b]));
        *labels = Labels::new(&order.iter().map(|&index| old[index].clone()).collect::<Vec<_>>());
    }
    old.iter().filter_map(|name| labels.find(name)).collect()
}
