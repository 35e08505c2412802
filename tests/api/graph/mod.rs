//! The editable graph.

mod editing;
mod naive;
mod random;

use graflow_core::graph::{Capacity, Graph};

/// A graph in dirty memory that lasts for the rest of the test.
fn graph(capacity: Capacity) -> Graph<'static> {
    Graph::new(vec![0xFF; Graph::bytes(capacity)].leak(), capacity).unwrap()
}

const ROOMY: Capacity = Capacity { nodes: 32, ports: 128, views: 3, data: 4096 };
