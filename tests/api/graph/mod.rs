//! The editable graph.

mod computing;
mod editing;
mod naive;
mod random;

use graflow_core::graph::{Capacity, Graph};

/// A graph in dirty memory that lasts for the rest of the test.
fn graph(capacity: Capacity) -> Graph<'static> {
    Graph::new(vec![0xFF; Graph::bytes(capacity)].leak(), capacity).unwrap()
}

const ROOMY: Capacity = Capacity::new(32, 4096);
