//! Questions about nodes and their neighbours.

use super::{ask, graflow_graph, graflow_node, graflow_port, graflow_view};
use crate::model::attribute::graflow_attribute;
use crate::model::types::graflow_type;
use crate::status::{graflow_error, graflow_status};
use crate::tensor::graflow_tensor;
use crate::values::graflow_name;
use core::ffi::c_char;
use graflow_core::Error;
use graflow_core::graph::{Node, Role, View};

/// One of the `GRAFLOW_ROLE_*` codes: what a node does.
pub type graflow_role = u32;
/// Nothing: it only has ports.
pub const GRAFLOW_ROLE_PLAIN: graflow_role = 0;
/// It is an input of the model.
pub const GRAFLOW_ROLE_INPUT: graflow_role = 1;
/// It gives a constant.
pub const GRAFLOW_ROLE_CONSTANT: graflow_role = 2;
/// It gives a tensor that training changes.
pub const GRAFLOW_ROLE_WEIGHT: graflow_role = 3;
/// It calls an operator.
pub const GRAFLOW_ROLE_OPERATOR: graflow_role = 4;
/// Its one input is an output of the model.
pub const GRAFLOW_ROLE_OUTPUT: graflow_role = 5;

/// What a node is, and its ports. The names and the tensor are valid until the graph next changes.
#[repr(C)]
pub struct graflow_node_info {
    /// Its name.
    pub name: graflow_name,
    /// What it does.
    pub role: graflow_role,
    /// The values of a constant or a weight, aligned to 4 bytes, or else all zeros.
    pub tensor: graflow_tensor,
    /// The type of an input of the model, or else all zeros.
    pub input: graflow_type,
    /// The name of its operator, or nothing.
    pub op: graflow_name,
    /// Inputs that carry activations.
    pub data_inputs: usize,
    /// Inputs that carry weights.
    pub parameter_inputs: usize,
    /// Outputs.
    pub outputs: usize,
    /// Data inputs with no edge.
    pub free_data_inputs: usize,
    /// Inputs of either kind with an edge.
    pub connected_inputs: usize,
    /// Outputs with at least one edge.
    pub connected_outputs: usize,
    /// Whether every input has an edge.
    pub valid: bool,
}

/// Describes a node.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn graflow_graph_describe(
    graph: *const graflow_graph,
    node: graflow_node,
    info: *mut graflow_node_info,
    error: *mut graflow_error,
) -> graflow_status {
    unsafe {
        ask(graph, error, |graph, args| {
            let node = Node::from_bits(node);
            let ports = graph.ports(node)?;
            let role = graph.role(node)?;
            let input = if let Role::Input(ty) = role { ty.into() } else { core::mem::zeroed() };
            let (role, tensor, op) = match role {
                Role::Plain => (GRAFLOW_ROLE_PLAIN, None, ""),
                Role::Input(_) => (GRAFLOW_ROLE_INPUT, None, ""),
                Role::Constant(tensor) => (GRAFLOW_ROLE_CONSTANT, Some(tensor), ""),
                Role::Weight(tensor) => (GRAFLOW_ROLE_WEIGHT, Some(tensor), ""),
                Role::Operator(operator, _) => (GRAFLOW_ROLE_OPERATOR, None, operator.name()),
                Role::Output => (GRAFLOW_ROLE_OUTPUT, None, ""),
            };
            let found = graflow_node_info {
                name: graph.name(node)?.into(),
                role,
                tensor: tensor.map_or(core::mem::zeroed(), Into::into),
                input,
                op: op.into(),
                data_inputs: ports.data,
                parameter_inputs: ports.parameters,
                outputs: ports.outputs,
                free_data_inputs: graph.free_data_inputs(node)?.count(),
                connected_inputs: graph.connected_inputs(node)?,
                connected_outputs: graph.connected_outputs(node)?,
                valid: graph.is_valid(node)?,
            };
            args.put("info", info, found)
        })
    }
}

/// One setting of an operator's node, as `graflow_graph_set_attributes` would take it. A choice is
/// its position. A list is valid until the graph next changes.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn graflow_graph_attribute(
    graph: *const graflow_graph,
    node: graflow_node,
    name: *const c_char,
    attribute: *mut graflow_attribute,
    error: *mut graflow_error,
) -> graflow_status {
    unsafe {
        ask(graph, error, |graph, args| {
            let (wanted, unknown) = (args.text("name", name)?, Error::not_found("attribute"));
            let Role::Operator(operator, all) = graph.role(Node::from_bits(node))? else {
                return Err(unknown);
            };
            let mut declared = operator.signature().attributes.iter().enumerate();
            let (index, own) = declared.find(|(_, own)| own.name == wanted).ok_or(unknown)?;
            args.put("attribute", attribute, graflow_attribute::stored(name, own.kind, all, index)?)
        })
    }
}

/// The name and the capacity of the dim that is `GRAFLOW_AXIS_DIM + index`. The name is valid until
/// the graph next changes.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn graflow_graph_dim(
    graph: *const graflow_graph,
    index: usize,
    name: *mut graflow_name,
    most: *mut usize,
    error: *mut graflow_error,
) -> graflow_status {
    unsafe {
        ask(graph, error, |graph, args| {
            let unknown = || Error::out_of_range("dim", index, graph.dims().count());
            let (text, capacity) = graph.dims().nth(index).ok_or_else(unknown)?;
            let (name, most) = (args.out("name", name)?, args.out("most", most)?);
            name.write(text.into());
            most.write(capacity);
            Ok(())
        })
    }
}

/// Finds the first node with this name.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn graflow_graph_find(
    graph: *const graflow_graph,
    name: *const c_char,
    node: *mut graflow_node,
    error: *mut graflow_error,
) -> graflow_status {
    unsafe {
        ask(graph, error, |graph, args| {
            let found = graph.find(args.text("name", name)?).ok_or(Error::not_found("node"))?;
            args.put("node", node, found.to_bits())
        })
    }
}

/// Lists the output that feeds each input of a node, with node 0 where none does.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn graflow_graph_sources(
    graph: *const graflow_graph,
    node: graflow_node,
    list: *mut graflow_port,
    capacity: usize,
    count: *mut usize,
    error: *mut graflow_error,
) -> graflow_status {
    unsafe {
        ask(graph, error, |graph, args| {
            args.list("list", list, capacity, count)?
                .finish(graph.sources(Node::from_bits(node))?.map(Into::into))
        })
    }
}

/// Lists the inputs that an output feeds, in the order in which they were connected.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn graflow_graph_consumers(
    graph: *const graflow_graph,
    output: graflow_port,
    list: *mut graflow_port,
    capacity: usize,
    count: *mut usize,
    error: *mut graflow_error,
) -> graflow_status {
    unsafe {
        ask(graph, error, |graph, args| {
            args.list("list", list, capacity, count)?
                .finish(graph.consumers(output.output())?.map(Into::into))
        })
    }
}

/// Lists the nodes that feed a node, each once, in port order.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn graflow_graph_parents(
    graph: *const graflow_graph,
    node: graflow_node,
    list: *mut graflow_node,
    capacity: usize,
    count: *mut usize,
    error: *mut graflow_error,
) -> graflow_status {
    unsafe {
        ask(graph, error, |graph, args| {
            args.list("list", list, capacity, count)?
                .finish(graph.parents(Node::from_bits(node))?.map(Node::to_bits))
        })
    }
}

/// Lists the nodes that a node feeds, each once.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn graflow_graph_children(
    graph: *const graflow_graph,
    node: graflow_node,
    list: *mut graflow_node,
    capacity: usize,
    count: *mut usize,
    error: *mut graflow_error,
) -> graflow_status {
    unsafe {
        ask(graph, error, |graph, args| {
            args.list("list", list, capacity, count)?
                .finish(graph.children(Node::from_bits(node))?.map(Node::to_bits))
        })
    }
}

/// Lists the views that a node is in.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn graflow_graph_views_of(
    graph: *const graflow_graph,
    node: graflow_node,
    list: *mut graflow_view,
    capacity: usize,
    count: *mut usize,
    error: *mut graflow_error,
) -> graflow_status {
    unsafe {
        ask(graph, error, |graph, args| {
            args.list("list", list, capacity, count)?
                .finish(graph.views_of(Node::from_bits(node))?.map(View::to_bits))
        })
    }
}
