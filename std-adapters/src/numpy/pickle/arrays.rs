//! numpy's arrays, from the calls that would rebuild them.

use super::{Global, Id, MAX_PICKLE_DEPTH, Object, Pickle, Unknown, malformed, text};
use crate::numpy::{archive::Budget, layout};
use crate::{Array, Context, Error, Result};
use graflow_core::memory::{DType, Shape, Tensor};
use graflow_core::npy;
use std::borrow::Cow;

/// An array that stayed in its file's bytes, or that had to be decoded.
#[derive(Debug)]
pub(crate) enum Held<'a> {
    Borrowed(Tensor<'a>),
    Owned(Array),
}

impl Held<'_> {
    pub fn view(&self) -> Tensor<'_> {
        match self {
            Self::Borrowed(tensor) => *tensor,
            Self::Owned(array) => array.view(),
        }
    }

    pub fn into_array(self) -> Array {
        match self {
            Self::Borrowed(tensor) => tensor.into(),
            Self::Owned(array) => array,
        }
    }
}

/// The objects that an array is rebuilt from.
struct Parts {
    data: Id,
    dtype: Id,
    shape: Id,
    fortran: bool,
    /// With these, `shape` is that of the stored elements, which are then transposed by them.
    axes: Option<Id>,
}

impl<'a> Pickle<'a> {
    /// The array that `id` is, if it is one.
    pub fn array(&self, id: Id) -> Option<Result<Held<'a>>> {
        Some(self.parts(id)?.and_then(|parts| self.elements(parts)))
    }

    /// The size of a well-formed array, without decoding it.
    fn array_bytes(&self, id: Id) -> Option<usize> {
        let Parts { dtype, shape, .. } = self.parts(id)?.ok()?;
        let count = self.shape(shape).ok()?.elements().ok()?;
        Some(count.saturating_mul(self.dtype(dtype).ok()?.0.size()))
    }

    fn parts(&self, id: Id) -> Option<Result<Parts>> {
        match (self.call(id)?, self.state(id)) {
            ((Global::Reconstruct, _), &[.., shape, dtype, fortran, data]) => {
                let fortran = matches!(self.get(fortran), Object::Integer(1));
                Some(Ok(Parts { data, dtype, shape, fortran, axes: None }))
            }
            ((Global::FromBuffer, &[data, dtype, shape, order, ref axes @ ..]), _) => {
                let fortran = self.name(order) == Some("F");
                let axes = axes.first().copied().filter(|&axes| self.sequence(axes).is_some());
                Some(Ok(Parts { data, dtype, shape, fortran, axes }))
            }
            ((Global::Reconstruct | Global::FromBuffer, _), _) => Some(Err(malformed("array"))),
            _ => None,
        }
    }

    /// Calls `visit` on each object under `id` that is not a container, with its dotted path.
    ///
    /// Shared objects can make a small file stand for a vast tree, so the `bytes` that each visit
    /// will take are all spent before the first.
    pub fn walk(
        &self,
        id: Id,
        mut budget: Budget,
        bytes: impl Fn(Id) -> usize,
        mut visit: impl FnMut(Id, &str) -> Result,
    ) -> Result {
        self.descend(id, &mut String::new(), 0, &mut |id, path| {
            budget.spend((1024 + 4 * path.len()).saturating_add(bytes(id)) as u64)
        })?;
        self.descend(id, &mut String::new(), 0, &mut |id, path| match self.get(id) {
            Object::Sequence(_) | Object::Dict(_) => Ok(()),
            _ => visit(id, path),
        })
    }

    fn descend(
        &self,
        id: Id,
        path: &mut String,
        depth: usize,
        visit: &mut dyn FnMut(Id, &str) -> Result,
    ) -> Result {
        if depth > MAX_PICKLE_DEPTH {
            let message = format_args!("the pickle nests past the limit of {MAX_PICKLE_DEPTH}");
            return Err(Error::invalid(message));
        }
        visit(id, path)?;
        let own = path.len();
        let mut child = |key: String, id| {
            path.truncate(own);
            path.extend([if own == 0 { "" } else { "." }, &key]);
            self.descend(id, path, depth + 1, visit)
        };
        match (self.sequence(id), self.dict(id)) {
            (Some(items), _) => (0..).zip(items).try_for_each(|(i, &id)| child(format!("{i}"), id)),
            (_, Some(items)) => items.iter().try_for_each(|&[key, id]| child(self.key(key)?, id)),
            _ => Ok(()),
        }
    }

    /// Every array in a file's first pickle, named by its path, or `arr_0` if it stands alone.
    pub fn arrays(file: &[u8]) -> Result<Vec<(String, Array)>> {
        let (pickle, mut arrays) = (Pickle::parse(file, Unknown::Refuse)?, Vec::new());
        let bytes = |id| pickle.array_bytes(id).unwrap_or(0);
        pickle.walk(pickle.root, Budget::new(file.len() as u64), bytes, |id, path| {
            let Some(array) = pickle.array(id) else { return Ok(()) };
            let name = if path.is_empty() { "arr_0" } else { path };
            let array = array.within(format_args!("array {name:?}"))?;
            arrays.push((name.to_string(), array.into_array()));
            Ok(())
        })?;
        Ok(arrays)
    }

    fn state(&self, id: Id) -> &[Id] {
        let Object::Call { state: Some(state), .. } = *self.get(id) else { return &[] };
        self.sequence(state).unwrap_or_default()
    }

    fn elements(&self, Parts { data, dtype, shape, fortran, axes }: Parts) -> Result<Held<'a>> {
        let (dtype, big_endian) = self.dtype(dtype)?;
        let (mut shape, mut bytes) = (self.shape(shape)?, self.bytes(data)?);
        Tensor::new(dtype, shape, &bytes)?;
        if big_endian {
            layout::swap_bytes(dtype, bytes.to_mut());
        }
        let mut strides = layout::strides(&shape, fortran);
        if let Some(axes) = axes {
            let axes = self.shape(axes)?;
            if axes.len() != shape.len() || !(0..shape.len()).all(|axis| axes.contains(&axis)) {
                return Err(malformed("axis order"));
            }
            let transpose = |of: Shape| Shape::collect(axes.iter().map(|&axis| of[axis]));
            (shape, strides) = (transpose(shape)?, transpose(strides)?);
        }
        match bytes {
            Cow::Borrowed(bytes) if strides == layout::strides(&shape, false) => {
                Ok(Held::Borrowed(Tensor::new(dtype, shape, bytes)?))
            }
            _ => layout::gather(dtype, &shape, &strides, &bytes).map(Held::Owned),
        }
    }

    /// The type, and whether it is big-endian.
    fn dtype(&self, id: Id) -> Result<(DType, bool)> {
        let (Some((Global::Dtype, &[code, ..])), &[_, order, ..]) = (self.call(id), self.state(id))
        else {
            return Err(malformed("dtype"));
        };
        let code = self.name(code).unwrap_or_default();
        let dtype = npy::dtype(code.as_bytes());
        let dtype = dtype.map_err(|_| Error::unsupported(format_args!("dtype {code:?}")))?;
        Ok((dtype, self.name(order) == Some(">")))
    }

    fn bytes(&self, id: Id) -> Result<Cow<'a, [u8]>> {
        match (self.get(id), self.call(id)) {
            (Object::Bytes(bytes), _) => Ok(bytes.clone()),
            (_, Some((Global::Bytes, []))) => Ok(Cow::Borrowed(&[])),
            (_, Some((Global::Encode, &[text, codec]))) => match (self.get(text), self.name(codec))
            {
                (Object::Text(text), Some("latin1")) => text::latin1(text).map(Cow::Owned),
                _ => Err(malformed("encoding of bytes")),
            },
            _ => Err(malformed("array's data")),
        }
    }
}
