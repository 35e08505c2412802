//! Views: ordered sets of nodes. A node may be in several, and its edges belong to none.

use super::{Graph, Input, NONE, Node, Output, View, fits};
use crate::error::{Error, Result};
use crate::memory::Access;
use bytemuck::{Pod, Zeroable};

/// A node's place in one view's ring, which starts at the slot after the last node's.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub(super) struct Member {
    previous: u32,
    next: u32,
}

impl Member {
    pub const ABSENT: Self = Self { previous: NONE, next: NONE };
}

impl Graph<'_> {
    /// Adds an empty view.
    pub fn add_view(&mut self) -> Result<View> {
        self.used.views = fits("views of a graph", self.used.views + 1, self.capacity.views)?;
        let index = self.views.iter().take_while(|&generation| generation % 2 == 1).count();
        let head = self.ring_head();
        *self.member_mut(index, head)? = Member { previous: head, next: head };
        let generation = self.views.at_mut(index)?;
        *generation = generation.wrapping_add(1);
        Ok(View(Node { index: index as u32, generation: *generation }))
    }

    /// Frees a view. Its nodes stay in the graph.
    pub fn remove_view(&mut self, view: View) -> Result {
        let index = self.view_index(view)?;
        let mut node = self.ring_head();
        while node != NONE {
            node = core::mem::replace(self.member_mut(index, node)?, Member::ABSENT).next;
        }
        *self.views.at_mut(index)? = view.0.generation.wrapping_add(1);
        self.used.views -= 1;
        Ok(())
    }

    /// Puts a node last in a view, unless it is a member already. With `parameters`, the parents
    /// on its parameter inputs follow it.
    pub fn view_add(&mut self, view: View, node: Node, parameters: bool) -> Result {
        let (view, ports) = (self.view_index(view)?, self.ports(node)?);
        self.join(view, node, self.ring_head())?;
        for port in (ports.data..ports.inputs()).filter(|_| parameters) {
            if let Some(from) = self.source(node.input(port))? {
                self.join(view, from.node, self.ring_head())?;
            }
        }
        Ok(())
    }

    /// Takes a node out of a view and keeps its edges. With `parameters`, the parents on its
    /// parameter inputs leave too, unless they feed another member.
    pub fn view_remove(&mut self, view: View, node: Node, parameters: bool) -> Result {
        self.leave(self.view_index(view)?, node, parameters)
    }

    /// Whether a node is in a view.
    pub fn view_contains(&self, view: View, node: Node) -> Result<bool> {
        self.record(node)?;
        Ok(self.is_member(self.view_index(view)?, node))
    }

    /// The views that a node is in.
    pub fn views_of(&self, node: Node) -> Result<impl Iterator<Item = View>> {
        self.record(node)?;
        let views = self.views.iter().enumerate();
        Ok(views
            .filter(move |&(view, _)| self.is_member(view, node))
            .map(|(view, &generation)| View(Node { index: view as u32, generation })))
    }

    /// The members of a view, in the order in which they joined.
    pub fn view_nodes(&self, view: View) -> Result<impl Iterator<Item = Node>> {
        let view = self.view_index(view)?;
        let next = move |node: u32| self.handle(self.next_member(view, node).ok()?).ok();
        Ok(core::iter::successors(next(self.ring_head()), move |node| next(node.index)))
    }

    /// The inputs of members that no member feeds, parameter inputs included.
    pub fn view_inputs(&self, view: View) -> Result<impl Iterator<Item = Input>> {
        Ok(self.view_nodes(view)?.flat_map(move |node| self.open_inputs(view, node)))
    }

    /// The outputs of members that feed nothing, or something outside the view.
    pub fn view_outputs(&self, view: View) -> Result<impl Iterator<Item = Output>> {
        Ok(self.view_nodes(view)?.flat_map(move |node| self.open_outputs(view, node)))
    }

    /// The members that have one of the [`view_inputs`](Self::view_inputs).
    pub fn input_nodes(&self, view: View) -> Result<impl Iterator<Item = Node>> {
        Ok(self.view_nodes(view)?.filter(move |&n| self.open_inputs(view, n).next().is_some()))
    }

    /// The members that have one of the [`view_outputs`](Self::view_outputs).
    pub fn output_nodes(&self, view: View) -> Result<impl Iterator<Item = Node>> {
        Ok(self.view_nodes(view)?.filter(move |&n| self.open_outputs(view, n).next().is_some()))
    }

    /// Connects to an input node of a view, and returns the input. With no `node` the view must
    /// have exactly one input node, and with no `port` its first free data input is taken.
    pub fn connect_view(
        &mut self,
        from: Output,
        view: View,
        node: Option<Node>,
        port: Option<usize>,
    ) -> Result<Input> {
        let node = match node {
            Some(node) => node,
            None => match (self.input_nodes(view)?.count(), self.input_nodes(view)?.next()) {
                (1, Some(node)) => node,
                (count, _) => return Err(Error::mismatch("input nodes of a view", 1, count)),
            },
        };
        if !self.view_contains(view, node)? || self.open_inputs(view, node).next().is_none() {
            return Err(node.blame(Error::invalid("it is not an input node of the view")));
        }
        match port.map(|port| node.input(port)) {
            Some(to) => self.connect(from, to).map(|()| to),
            None => self.connect_free(from, node),
        }
    }

    fn open_inputs(&self, view: View, node: Node) -> impl Iterator<Item = Input> {
        let inside = move |from: Output| self.is_member(view.0.index(), from.node);
        let sources = self.sources(node).into_iter().flatten().enumerate();
        let open = sources.filter(move |(_, source)| !source.is_some_and(inside));
        open.map(move |(port, _)| node.input(port))
    }

    fn open_outputs(&self, view: View, node: Node) -> impl Iterator<Item = Output> {
        let ports = 0..self.ports(node).map_or(0, |ports| ports.outputs);
        let inside = move |node| self.is_member(view.0.index(), node);
        ports.map(move |port| node.output(port)).filter(move |&from| self.leads_out(from, inside))
    }

    /// Whether an output feeds nothing, or a node that is not `inside`.
    pub(super) fn leads_out(&self, from: Output, inside: impl Fn(Node) -> bool) -> bool {
        let mut consumers = self.consumers(from).into_iter().flatten().peekable();
        consumers.peek().is_none() || consumers.any(|to| !inside(to.node))
    }

    /// Puts `node` in front of `next`, unless it is a member already.
    pub(super) fn join(&mut self, view: usize, node: Node, next: u32) -> Result {
        if !self.is_member(view, node) {
            let previous =
                core::mem::replace(&mut self.member_mut(view, next)?.previous, node.index);
            self.member_mut(view, previous)?.next = node.index;
            *self.member_mut(view, node.index)? = Member { previous, next };
        }
        Ok(())
    }

    pub(super) fn leave(&mut self, view: usize, node: Node, parameters: bool) -> Result {
        let ports = self.ports(node)?;
        if !self.is_member(view, node) {
            return Ok(());
        }
        self.unlink(view, node)?;
        for port in (ports.data..ports.inputs()).filter(|_| parameters) {
            if let Some(Output { node: parent, .. }) = self.source(node.input(port))?
                && self.is_member(view, parent)
                && !self.edges_from(parent)?.any(|to| self.is_member(view, to.node))
            {
                self.unlink(view, parent)?;
            }
        }
        Ok(())
    }

    fn unlink(&mut self, view: usize, node: Node) -> Result {
        let old = core::mem::replace(self.member_mut(view, node.index)?, Member::ABSENT);
        self.member_mut(view, old.previous)?.next = old.next;
        self.member_mut(view, old.next)?.previous = old.previous;
        Ok(())
    }

    pub(super) fn is_member(&self, view: usize, node: Node) -> bool {
        self.next_member(view, node.index).is_ok_and(|next| next != NONE)
    }

    pub(super) fn next_member(&self, view: usize, node: u32) -> Result<u32> {
        Ok(self.members.at(node as usize * self.views.len() + view)?.next)
    }

    fn member_mut(&mut self, view: usize, node: u32) -> Result<&mut Member> {
        self.members.at_mut(node as usize * self.views.len() + view)
    }

    pub(super) fn ring_head(&self) -> u32 {
        self.records.len() as u32
    }

    pub(super) fn view_index(&self, View(handle): View) -> Result<usize> {
        let generation = self.views.get(handle.index()).copied();
        let live = generation == Some(handle.generation) && handle.generation % 2 == 1;
        live.then_some(handle.index()).ok_or(Error::stale("view"))
    }
}
