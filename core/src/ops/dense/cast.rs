//! Changing a tensor's dtype.

use super::axes::X;
use crate::error::{Error, Place, Result, ensure_len, narrow};
use crate::memory::{DType, Element, Shape, Tensor};
use crate::model::Step;
use crate::program::{Attribute, Call, Infer, Operator, Outputs, Program};

/// Values that pass through the stack at a time.
const BLOCK: usize = 64;

kernel! {
    /// Converts to f32, to bool or to an integer type. A value that an integer type cannot hold
    /// exactly is an error that names its position.
    Cast = "cast", |step| forward(step)
}

fn forward(step: &mut Step<'_>) -> Result {
    let (x, dtype) = (step.tensor(0)?, step.output_dtype(0)?);
    if dtype == DType::F32 {
        return x.read_floats(step.output(0)?);
    }
    let out = step.output_bytes(0)?;
    ensure_len("bytes of a cast", x.len().saturating_mul(dtype.size()), out.len())?;
    let sizes = [x.dtype(), dtype].map(|dtype| dtype.size().max(1));
    let blocks = x.bytes().chunks(BLOCK * sizes[0]).zip(out.chunks_mut(BLOCK * sizes[1]));
    for (block, (bytes, out)) in blocks.enumerate() {
        let part = Tensor::new(x.dtype(), Shape::new(&[bytes.len() / sizes[0]])?, bytes)?;
        convert(part, dtype, out).map_err(|error| match error.place {
            Place::Index(at) => error.at(Place::Index(block * BLOCK + at)),
            _ => error,
        })?;
    }
    Ok(())
}

/// Converts one block by way of a wide type, so that each pair of dtypes needs no code of its own.
fn convert(x: Tensor<'_>, dtype: DType, out: &mut [u8]) -> Result {
    let long = Error::internal("block of a cast");
    if dtype == DType::Bool {
        let mut floats = [0.0; BLOCK];
        x.read_floats(floats.get_mut(..x.len()).ok_or(long)?)?;
        out.iter_mut().zip(floats).for_each(|(out, x)| *out = (x != 0.0).into());
        return Ok(());
    }
    let mut wide = [0i64; BLOCK];
    x.read_integers("cast", wide.get_mut(..x.len()).ok_or(long)?)?;
    let store = match dtype {
        DType::U8 => store::<u8>,
        DType::I8 => store::<i8>,
        DType::U16 => store::<u16>,
        DType::I16 => store::<i16>,
        DType::U32 => store::<u32>,
        DType::I32 => store::<i32>,
        DType::U64 => store::<u64>,
        DType::I64 => store::<i64>,
        _ => return Err(Error::unsupported("dtype")),
    };
    store(&wide, out)
}

fn store<T: Element + TryFrom<i64>>(wide: &[i64], out: &mut [u8]) -> Result {
    for (at, (out, &value)) in T::chunks_mut(out).iter_mut().zip(wide).enumerate() {
        *out = narrow::<T, _>("cast", value).map_err(|error| error.at(Place::Index(at)))?.to_le();
    }
    Ok(())
}

impl Operator for Cast {
    signature!(X, ["y"], [Attribute::choice("to", DType::NAMES)]);

    fn expand<'a>(&self, program: &mut Program<'a>, call: &Call<'a>) -> Result<Option<Outputs>> {
        let (x, to) = (call.input(0)?, call.attributes().choice(0, DType::ALL)?);
        Ok((program.ty(x)?.dtype == to).then_some(x.into()))
    }

    fn infer(&self, node: &mut Infer<'_, '_>) -> Result {
        use DType::{Bf16, Complex64, F16, F32, F64};
        let x = node.input(0)?;
        match (x.dtype, node.attributes().choice(0, DType::ALL)?) {
            (_, F16 | Bf16 | F64 | Complex64) => {
                Err(Error::unsupported("dtype").at(Place::Attribute(0)))
            }
            (F16 | Bf16, F32) => node.output(F32, &x.shape),
            (F16 | Bf16 | Complex64, _) => Err(Error::unsupported("dtype").at(Place::Input(0))),
            (_, to) => node.output(to, &x.shape),
        }
    }
}
