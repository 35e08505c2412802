//! Compiling and running part of an editable graph without sizing any memory.

use super::{Arrays, Runner, build};
use crate::{Array, Buffer, Cpu, Result};
use graflow_core::graph::{Graph, Lowering, Pass, Scope};
use graflow_core::memory::{Shape, Tensor};
use graflow_core::model::{Kernel, Model, Type};

/// Compiles part of a graph to an image.
pub fn compile_graph(graph: &mut Graph<'_>, lowering: Lowering<'_>) -> Result<Buffer> {
    build(&[], |program| Ok(graph.lower(program, lowering)?))
}

/// Computes the outputs of one node, or of a view that has no input nodes, from a tensor for each
/// of its open ports. See [`Lowering`] for the orders.
///
/// ```
/// use graflow::core::graph::{Capacity, Graph, Scope};
/// use graflow::core::{memory::Tensor, ops::dense::Mul};
/// use graflow::model::{backward, forward};
///
/// let mut memory = vec![0; Graph::bytes(Capacity::new(1, 0))];
/// let mut graph = Graph::new(&mut memory, Capacity::new(1, 0))?;
/// let product = Scope::Node(graph.add_operator("product", &Mul, &[], &[])?);
/// let inputs = [Tensor::from_slice(&[1], &[2f32])?, Tensor::from_slice(&[1], &[3f32])?];
/// assert_eq!(forward(&mut graph, product, &inputs)?[0].as_slice::<f32>()?, [6.0]);
///
/// let gradients = backward(&mut graph, product, &inputs, &[Tensor::from_slice(&[1], &[10f32])?])?;
/// assert_eq!((&*gradients[0].0, gradients[0].1.as_slice::<f32>()?), ("input_0", &[30.0][..]));
/// # Ok::<(), graflow::Error>(())
/// ```
pub fn forward(graph: &mut Graph<'_>, scope: Scope, inputs: &[Tensor<'_>]) -> Result<Vec<Array>> {
    let outputs = evaluate(graph, scope, Pass::Forward, inputs, &[])?;
    Ok(outputs.into_iter().map(|(_, array)| array).collect())
}

/// As [`forward`], from the gradient of each output to those of the inputs and weights, by name.
pub fn backward(
    graph: &mut Graph<'_>,
    scope: Scope,
    inputs: &[Tensor<'_>],
    gradients: &[Tensor<'_>],
) -> Result<Arrays> {
    evaluate(graph, scope, Pass::Backward, inputs, gradients)
}

fn evaluate(
    graph: &mut Graph<'_>,
    scope: Scope,
    pass: Pass,
    inputs: &[Tensor<'_>],
    gradients: &[Tensor<'_>],
) -> Result<Arrays> {
    let ty = |tensor: &Tensor<'_>| {
        let shape = Shape::collect(tensor.shape().iter().map(|&length| length.into()))?;
        Ok(Type { dtype: tensor.dtype(), shape })
    };
    let open = inputs.iter().map(ty).collect::<Result<Vec<_>>>()?;
    let image = compile_graph(graph, Lowering { scope, open: &open, pass })?;
    let model = Model::new(&image)?;
    let kernels: Vec<_> = graph.operators().iter().map(|&op| op as &dyn Kernel).collect();
    let outputs = Runner::with_kernels(model, 1, &kernels)?
        .run(Cpu::detect(), &[inputs, gradients].concat())?;
    Ok(model.outputs().map(|port| port.name.into()).zip(outputs).collect())
}
