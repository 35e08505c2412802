//! Operators written in C.

use super::attribute::{Attributes, GRAFLOW_MAX_ATTRIBUTES, graflow_attribute};
use super::callback::Loan;
use super::infer::graflow_infer;
use super::kernel::{graflow_kernel, graflow_operator};
use crate::args::{Args, place};
use crate::status::{graflow_error, graflow_status, report};
use core::ffi::{c_char, c_void};
use graflow_core::memory::Access;
use graflow_core::model::{Kernel, MAX_OUTPUTS, Step};
use graflow_core::program::{
    Attr, Attribute, Backward, Infer, MAX_INPUTS, Operator, Port, Program, Signature, Value,
};
use graflow_core::{Error, Result};

/// The memory that `graflow_operator_define` needs.
pub const GRAFLOW_OPERATOR_BYTES: usize = 1792;

/// An operator of the caller's own.
#[repr(C)]
pub struct graflow_operator_definition {
    /// Its name, and what it computes. The same outputs must follow from the same inputs.
    pub kernel: *const graflow_kernel,
    /// Declares a node's outputs, dims and scratch through the `graflow_infer_*` calls. It is
    /// given the kernel's context.
    pub infer: Option<
        unsafe extern "C" fn(context: *mut c_void, node: *mut graflow_infer) -> graflow_status,
    >,
    /// The names of up to 16 inputs, all required.
    pub inputs: *const *const c_char,
    /// How many there are.
    pub input_count: usize,
    /// How many of them, at the end, take weights.
    pub parameter_count: usize,
    /// The names of up to 8 outputs.
    pub outputs: *const *const c_char,
    /// How many there are.
    pub output_count: usize,
    /// Its integer and float attributes, with their defaults.
    pub attributes: *const graflow_attribute,
    /// How many there are.
    pub attribute_count: usize,
    /// NULL, or an operator that takes this one's inputs and then the gradient of its first
    /// output, and gives the gradient of each input. Its attributes are set from those here.
    pub gradient: *const graflow_operator,
}

struct Custom {
    name: &'static str,
    kernel: &'static graflow_kernel,
    infer: unsafe extern "C" fn(*mut c_void, *mut graflow_infer) -> graflow_status,
    inputs: heapless::Vec<Port, 16>,
    outputs: heapless::Vec<&'static str, MAX_OUTPUTS>,
    attributes: heapless::Vec<Attribute, GRAFLOW_MAX_ATTRIBUTES>,
    gradient: Option<&'static dyn Operator>,
}

impl Kernel for Custom {
    fn name(&self) -> &str {
        self.name
    }

    fn forward(&self, step: &mut Step<'_>) -> Result {
        self.kernel.forward(step)
    }
}

impl Operator for Custom {
    fn signature(&self) -> Signature<'_> {
        Signature { inputs: &self.inputs, outputs: &self.outputs, attributes: &self.attributes }
    }

    fn infer(&self, node: &mut Infer<'_, '_>) -> Result {
        Loan::lend(node, |node| unsafe { (self.infer)(self.kernel.context, node.cast()) })
    }

    fn gradient<'a>(
        &self,
        program: &mut Program<'a>,
        backward: &Backward<'a>,
        port: usize,
    ) -> Result<Value> {
        let operator = self.gradient.ok_or(Error::invalid("has no gradient"))?;
        let (mut inputs, mut attributes) =
            (heapless::Vec::<_, MAX_INPUTS>::new(), Attributes::new());
        let full = Error::internal("gradient of a custom operator");
        if backward.gradients.iter().skip(1).any(|gradient| gradient.some().is_some()) {
            return Err(Error::invalid("only its first output has a gradient"));
        }
        for &value in backward.call.inputs().iter().chain([&backward.gradient(0)?]) {
            inputs.push(value).map_err(|_| full)?;
        }
        for declared in operator.signature().attributes {
            if let Ok(value) = backward.call.get(declared.name) {
                attributes.push((declared.name, value)).map_err(|_| full)?;
            }
        }
        // Equal calls are shared, so it runs once however many ports ask.
        program.emit_all(operator, &inputs, &attributes)?.at(port).copied()
    }
}

/// Makes an operator in `memory`. It borrows the kernel, the gradient and all the names.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn graflow_operator_define(
    memory: *mut c_void,
    memory_bytes: usize,
    definition: *const graflow_operator_definition,
    op: *mut *const graflow_operator,
    error: *mut graflow_error,
) -> graflow_status {
    unsafe {
        report(error, || -> Result {
            let args = &mut Args::default();
            let mut memory = args.bytes_mut("memory", memory, memory_bytes)?;
            let (given, out) = (args.get("definition", definition)?, args.out("op", op)?);
            let short = Error::memory("memory", GRAFLOW_OPERATOR_BYTES, memory.len());
            memory.get(..GRAFLOW_OPERATOR_BYTES).ok_or(short)?;
            let custom = place::<_, { GRAFLOW_OPERATOR_BYTES - 32 }>(&mut memory)?;
            let operator = custom.write(read(args, given)?);
            out.write(place::<_, 32>(&mut memory)?.write(graflow_operator { operator }));
            Ok(())
        })
    }
}

unsafe fn read(args: &mut Args, given: &graflow_operator_definition) -> Result<Custom> {
    unsafe {
        let kernel = args.get("kernel", given.kernel)?;
        let kernel_name = args.text("name of the kernel", kernel.name)?;
        kernel.forward.ok_or(Error::null("forward of the kernel"))?;
        let name = |&name: &*const c_char| Args::default().text("name of a port", name);
        let port = |text: &_| name(text).map(Port::data);
        let mut inputs = args.converted("inputs", given.inputs, given.input_count, port)?;
        inputs
            .iter_mut()
            .rev()
            .take(given.parameter_count)
            .for_each(|port| port.is_parameter = true);
        let mut attributes = heapless::Vec::new();
        for (name, default) in args.attributes(given.attributes, given.attribute_count)? {
            let attribute = match default {
                Attr::Int(int) => Attribute::int(name, int),
                Attr::Float(float) => Attribute::float(name, float),
                _ => return Err(Error::unsupported("kind of attribute for a custom operator")),
            };
            attributes.push(attribute).map_err(|_| Error::internal("attributes"))?;
        }
        let gradient = (!given.gradient.is_null()).then(|| args.get("gradient", given.gradient));
        Ok(Custom {
            name: kernel_name,
            kernel,
            infer: given.infer.ok_or(Error::null("infer"))?,
            inputs,
            outputs: args.converted("outputs", given.outputs, given.output_count, name)?,
            attributes,
            gradient: gradient.transpose()?.map(|gradient| gradient.operator),
        })
    }
}
