//! The editable operator graph.
