//! Adding, changing and removing nodes.

use super::{edit, graflow_graph, graflow_node, graflow_port};
use crate::args::Args;
use crate::model::attribute::graflow_attribute;
use crate::model::kernel::graflow_operator;
use crate::model::types::{graflow_axis, graflow_type};
use crate::status::{graflow_error, graflow_status};
use crate::tensor::graflow_tensor;
use core::ffi::c_char;
use graflow_core::Result;
use graflow_core::error::Named;
use graflow_core::graph::{Graph, Node, Ports};

/// Runs the body of a call that adds a node, after checking where its handle is to go.
unsafe fn add(
    graph: *mut graflow_graph,
    name: *const c_char,
    node: *mut graflow_node,
    error: *mut graflow_error,
    body: impl FnOnce(&mut Graph<'static>, &mut Args, &str) -> Result<Node, Named<'static>>,
) -> graflow_status {
    unsafe {
        edit(graph, error, |graph, args| {
            let (name, out) = (args.text("name", name)?, args.out("node", node)?);
            body(graph, args, name).map(|node| _ = out.write(node.to_bits()))
        })
    }
}

/// Adds a node that has ports but no operator. Names may repeat or be empty.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn graflow_graph_add_node(
    graph: *mut graflow_graph,
    name: *const c_char,
    data_inputs: usize,
    parameter_inputs: usize,
    outputs: usize,
    node: *mut graflow_node,
    error: *mut graflow_error,
) -> graflow_status {
    unsafe {
        add(graph, name, node, error, |graph, _, name| {
            Ok(graph.add_node(name, Ports::new(data_inputs, parameter_inputs, outputs))?)
        })
    }
}

/// Adds an input of the model.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn graflow_graph_add_input(
    graph: *mut graflow_graph,
    name: *const c_char,
    tensor: *const graflow_type,
    node: *mut graflow_node,
    error: *mut graflow_error,
) -> graflow_status {
    unsafe {
        add(graph, name, node, error, |graph, args, name| {
            let ty = args.get("tensor", tensor)?.get()?;
            Ok(graph.add_input(name, ty.dtype, &ty.shape)?)
        })
    }
}

/// Adds a node that gives a copy of `tensor`. If it is `trainable`, it is a weight and has a
/// gradient.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn graflow_graph_add_constant(
    graph: *mut graflow_graph,
    name: *const c_char,
    tensor: *const graflow_tensor,
    trainable: bool,
    node: *mut graflow_node,
    error: *mut graflow_error,
) -> graflow_status {
    unsafe {
        add(graph, name, node, error, |graph, args, name| {
            let add = if trainable { Graph::add_weight } else { Graph::add_constant };
            Ok(add(graph, name, args.tensor_at("tensor", tensor)?)?)
        })
    }
}

/// Adds a node with the ports of `op`, and connects up to 32 `arguments` to the first of them. An
/// argument whose node is 0 leaves its port free.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn graflow_graph_add_operator(
    graph: *mut graflow_graph,
    name: *const c_char,
    op: *const graflow_operator,
    arguments: *const graflow_port,
    argument_count: usize,
    attributes: *const graflow_attribute,
    attribute_count: usize,
    node: *mut graflow_node,
    error: *mut graflow_error,
) -> graflow_status {
    unsafe {
        add(graph, name, node, error, |graph, args, name| {
            let operator = args.get("op", op)?.operator;
            let arguments = args.arguments(arguments, argument_count)?;
            graph.add_operator(
                name,
                operator,
                &arguments,
                &args.attributes(attributes, attribute_count)?,
            )
        })
    }
}

/// Makes `from` an output of the model, by adding a node that it feeds.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn graflow_graph_add_output(
    graph: *mut graflow_graph,
    name: *const c_char,
    from: graflow_port,
    node: *mut graflow_node,
    error: *mut graflow_error,
) -> graflow_status {
    unsafe {
        add(graph, name, node, error, |graph, _, name| Ok(graph.add_output(name, from.output())?))
    }
}

/// Declares a length that each run takes from the shapes of its inputs.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn graflow_graph_add_dim(
    graph: *mut graflow_graph,
    name: *const c_char,
    capacity: usize,
    axis: *mut graflow_axis,
    error: *mut graflow_error,
) -> graflow_status {
    unsafe {
        edit(graph, error, |graph, args| {
            let (name, out) = (args.text("name", name)?, args.out("axis", axis)?);
            graph.add_dim(name, capacity).map(|axis| _ = out.write(bytemuck::must_cast(axis)))
        })
    }
}

/// Feeds `input` from a new constant, which joins all the views of that input's node.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn graflow_graph_set_constant(
    graph: *mut graflow_graph,
    input: graflow_port,
    tensor: *const graflow_tensor,
    node: *mut graflow_node,
    error: *mut graflow_error,
) -> graflow_status {
    unsafe {
        edit(graph, error, |graph, args| {
            let (tensor, out) = (args.tensor_at("tensor", tensor)?, args.out("node", node)?);
            let constant = graph.set_constant(input.input(), tensor);
            constant.map(|node| _ = out.write(node.to_bits()))
        })
    }
}

/// Gives an operator's node these attributes, and the defaults for all others.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn graflow_graph_set_attributes(
    graph: *mut graflow_graph,
    node: graflow_node,
    attributes: *const graflow_attribute,
    attribute_count: usize,
    error: *mut graflow_error,
) -> graflow_status {
    unsafe {
        edit(graph, error, |graph, args| {
            graph.set_attributes(
                Node::from_bits(node),
                &args.attributes(attributes, attribute_count)?,
            )
        })
    }
}

/// Changes a node's name.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn graflow_graph_rename(
    graph: *mut graflow_graph,
    node: graflow_node,
    name: *const c_char,
    error: *mut graflow_error,
) -> graflow_status {
    unsafe {
        edit(graph, error, |graph, args| {
            graph.rename(Node::from_bits(node), args.text("name", name)?)
        })
    }
}

/// Cuts all of a node's edges, takes it out of every view and frees its room.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn graflow_graph_remove_node(
    graph: *mut graflow_graph,
    node: graflow_node,
    error: *mut graflow_error,
) -> graflow_status {
    unsafe { edit(graph, error, |graph, _| graph.remove_node(Node::from_bits(node))) }
}

/// Removes `old_nodes` and wires `new_nodes` in their place, in every view too. Ports pair up by
/// position, and no new nodes means a bypass: see docs/graph.md.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn graflow_graph_replace(
    graph: *mut graflow_graph,
    old_nodes: *const graflow_node,
    old_count: usize,
    new_nodes: *const graflow_node,
    new_count: usize,
    error: *mut graflow_error,
) -> graflow_status {
    unsafe {
        edit(graph, error, |graph, args| {
            let old = args.slice("old_nodes", old_nodes.cast(), old_count)?;
            graph.replace(old, args.slice("new_nodes", new_nodes.cast(), new_count)?)
        })
    }
}
