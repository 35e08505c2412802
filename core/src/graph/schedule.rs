//! The order in which nodes run.

use super::edges::{Link, port};
use super::{Graph, Node, View};
use crate::error::Result;
use crate::memory::Access;

/// A part of a graph, to schedule or compile.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Scope {
    /// Every node, by rising [`Node::index`].
    #[default]
    All,
    /// The members of a view, in its order.
    View(View),
    /// One node.
    Node(Node),
}

impl Graph<'_> {
    /// The nodes of `scope`, each after those of its parents that are in the scope.
    ///
    /// Nodes come in the scope's own order, except that each is preceded by its ancestors not yet
    /// listed, depth first and in port order. The order in which edges were made plays no part.
    pub fn schedule(&mut self, scope: Scope) -> Result<impl ExactSizeIterator<Item = Node>> {
        let count = self.list(scope)?;
        let listed = self.lists.at(..count)?.iter();
        Ok(listed.map(|&index| self.handle(index).unwrap_or_default()))
    }

    /// Writes the schedule to the front of `lists`, and returns its length.
    pub(super) fn list(&mut self, scope: Scope) -> Result<usize> {
        let ([seen, _], mut count) = (self.new_marks(), 0);
        match scope {
            Scope::All => {
                for index in 0..self.fresh {
                    if self.contains(self.handle(index)?) {
                        count = self.list_from(index, scope, seen, count)?;
                    }
                }
            }
            Scope::View(view) => {
                let view = self.view_index(view)?;
                let mut index = self.next_member(view, self.ring_head())?;
                while index != self.ring_head() {
                    count = self.list_from(index, scope, seen, count)?;
                    index = self.next_member(view, index)?;
                }
            }
            Scope::Node(node) => {
                self.record(node)?;
                count = self.list_from(node.index, scope, seen, count)?;
            }
        }
        Ok(count)
    }

    pub(super) fn in_scope(&self, scope: Scope, node: Node) -> bool {
        match scope {
            Scope::All => true,
            Scope::View(view) => self.is_member(view.0.index(), node),
            Scope::Node(only) => node == only,
        }
    }

    /// Lists `root` and its unseen ancestors after the first `count` nodes.
    fn list_from(&mut self, root: u32, scope: Scope, seen: u32, mut count: usize) -> Result<usize> {
        if core::mem::replace(&mut self.records.at_mut(root as usize)?.mark, seen) == seen {
            return Ok(count);
        }
        // The path back to the root is kept in `frontiers`.
        let (mut at, mut depth) = (Link { node: root, port: 0 }, 0);
        loop {
            if at.port < self.records.at(at.node as usize)?.inputs.into() {
                let source = port(&self.store, at)?.source();
                at.port += 1;
                if let Some(Link { node, .. }) = source
                    && self.in_scope(scope, self.handle(node)?)
                    && core::mem::replace(&mut self.records.at_mut(node as usize)?.mark, seen)
                        != seen
                {
                    *self.frontiers.at_mut(depth)? = [at.node, at.port, 0];
                    (at, depth) = (Link { node, port: 0 }, depth + 1);
                }
                continue;
            }
            *self.lists.at_mut(count)? = at.node;
            count += 1;
            let Some(up) = depth.checked_sub(1) else { return Ok(count) };
            let [node, port, _] = *self.frontiers.at(up)?;
            (at, depth) = (Link { node, port }, up);
        }
    }
}
