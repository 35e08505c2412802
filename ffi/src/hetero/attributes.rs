//! Names and features.

use super::graflow_hetero;
use crate::args::Args;
use crate::status::{graflow_error, graflow_status, report};
use crate::tensor::graflow_tensor;
use crate::values::graflow_name;
use core::ffi::{c_char, c_void};
use graflow_core::hetero::{Attributes, Feature, Owner};
use graflow_core::memory::copy;
use graflow_core::{Error, Result};

/// A named array with a row for each node of a type or each edge of a relation, or a file's label.
#[repr(C)]
pub struct graflow_hetero_feature {
    /// Its name.
    pub name: graflow_name,
    /// Unless 0, `owner` is a relation, not a node type.
    pub of_edges: u32,
    /// The node type or the relation.
    pub owner: usize,
    /// The values, which may be at any address.
    pub tensor: graflow_tensor,
}

impl graflow_hetero_feature {
    pub(super) fn new(owner: Owner, Feature { name, tensor }: Feature<'_>) -> Self {
        let (Owner::Nodes(at) | Owner::Edges(at)) = owner;
        let of_edges = owner == Owner::Edges(at);
        Self { name: name.into(), of_edges: of_edges.into(), owner: at, tensor: tensor.into() }
    }

    unsafe fn read<'a>(&self, args: &mut Args) -> Result<(Owner, Feature<'a>)> {
        let name =
            str::from_utf8(unsafe { args.bytes("name", self.name.text.cast(), self.name.bytes) }?);
        let name = name.map_err(|_| Error::invalid("a name must be UTF-8"))?;
        let tensor = unsafe { args.tensor("tensor", &self.tensor) }?;
        Ok((owner(self.of_edges != 0, self.owner), Feature { name, tensor }))
    }
}

pub(super) const fn owner(of_edges: bool, at: usize) -> Owner {
    if of_edges { Owner::Edges(at) } else { Owner::Nodes(at) }
}

/// Checks what each of `items` points to against `memory`, which the call writes.
unsafe fn each<'a, I, T>(
    items: &'a [I],
    (memory, memory_bytes): (*mut c_void, usize),
    read: impl Fn(&mut Args, &I) -> Result<T> + Clone + 'a,
) -> Result<impl Iterator<Item = T> + Clone + 'a> {
    for item in items {
        let mut args = Args::default();
        read(&mut args, item)?;
        unsafe { args.bytes_mut("memory", memory, memory_bytes) }?;
    }
    Ok(items.iter().filter_map(move |item| read(&mut Args::default(), item).ok()))
}

impl Args {
    pub(super) unsafe fn features<'a>(
        &mut self,
        features: *const graflow_hetero_feature,
        count: usize,
        memory: (*mut c_void, usize),
    ) -> Result<impl Iterator<Item = (Owner, Feature<'a>)> + Clone + use<'a>> {
        unsafe {
            each(self.slice("features", features, count)?, memory, |args, feature| {
                feature.read(args)
            })
        }
    }
}

/// Fills a buffer, and counts on past its end so that the error can say what is needed.
pub(super) struct Filling<'a> {
    bytes: &'a mut [u8],
    len: usize,
}

impl<'a> Filling<'a> {
    /// The front of `bytes`, which `write` has filled.
    pub fn with(bytes: &'a mut [u8], write: impl FnOnce(&mut Self) -> Result) -> Result<&'a [u8]> {
        let mut filling = Self { bytes, len: 0 };
        write(&mut filling)?;
        let Self { bytes, len } = filling;
        bytes.get(..len).ok_or(Error::memory("memory", len, bytes.len()))
    }
}

impl embedded_io::ErrorType for Filling<'_> {
    type Error = core::convert::Infallible;
}

impl embedded_io::Write for Filling<'_> {
    fn write(&mut self, bytes: &[u8]) -> Result<usize, Self::Error> {
        let end = self.len.saturating_add(bytes.len());
        let _ = self.bytes.get_mut(self.len..end).map(|room| copy(room, bytes));
        self.len = end;
        Ok(bytes.len())
    }

    fn flush(&mut self) -> Result<(), Self::Error> {
        Ok(())
    }
}

impl graflow_hetero {
    fn attach(&mut self, encoded: &'static [u8]) -> Result {
        let attributes =
            Attributes::new(encoded, self.graph.size().types, self.graph.size().relations)?;
        attributes.check(&self.graph)?;
        (self.attributes, self.encoded) = (attributes, encoded);
        Ok(())
    }
}

/// Copies a name for each node type and each relation, and `count` features, into memory that the
/// graph then borrows. With too little memory, or none, the error says how much is needed.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn graflow_hetero_set_attributes(
    graph: *mut graflow_hetero,
    type_names: *const *const c_char,
    relation_names: *const *const c_char,
    features: *const graflow_hetero_feature,
    count: usize,
    memory: *mut c_void,
    memory_bytes: usize,
    error: *mut graflow_error,
) -> graflow_status {
    unsafe {
        report(error, || {
            let mut args = Args::default();
            let handle = args.handle_mut("graph", graph)?;

            let (size, written) = (handle.graph.size(), (memory, memory_bytes));
            let name = |args: &mut Args, name: &*const c_char| args.text("name", *name);
            let types = each(args.slice("type_names", type_names, size.types)?, written, name)?;
            let relations =
                each(args.slice("relation_names", relation_names, size.relations)?, written, name)?;
            let (features, memory) = (
                args.features(features, count, written)?,
                args.bytes_mut("memory", memory, memory_bytes)?,
            );
            handle.attach(Filling::with(memory, |out| {
                Attributes::write(types, relations, features, out)
            })?)
        })
    }
}

/// Gives a graph the names and the rows of the features of the `count` graphs that it was made
/// from: one, or those of a batch. They are copied into memory that it then borrows. With too
/// little memory, or none, the error says how much is needed.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn graflow_hetero_carry(
    graph: *mut graflow_hetero,
    parents: *const *const graflow_hetero,
    count: usize,
    memory: *mut c_void,
    memory_bytes: usize,
    error: *mut graflow_error,
) -> graflow_status {
    unsafe {
        report(error, || {
            let mut args = Args::default();
            let handle = args.handle_mut("graph", graph)?;
            let is_parent = args.slice("parents", parents, count)?.contains(&graph.cast_const());
            let parents = if is_parent {
                Err(Error::overlap("parents"))
            } else {
                args.heteros(parents, count, (memory, memory_bytes))
            };
            let parents = parents?.map(|parent| parent.attributes);

            let encoded = Filling::with(args.bytes_mut("memory", memory, memory_bytes)?, |out| {
                match (&handle.derived, parents.clone().next()) {
                    (Some(derived), Some(parent)) if count == 1 => {
                        parent.write_derived(derived, out)
                    }
                    (Some(_), _) => Err(Error::mismatch("parents", 1, count)),
                    _ => Attributes::write_batch(&handle.graph, parents, out),
                }
            })?;
            handle.attach(encoded)
        })
    }
}

/// The name of a node type or, if `of_edges`, of a relation.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn graflow_hetero_name(
    graph: *const graflow_hetero,
    of_edges: bool,
    index: usize,
    name: *mut graflow_name,
    error: *mut graflow_error,
) -> graflow_status {
    unsafe {
        report(error, || {
            let mut args = Args::default();
            let found = args.handle("graph", graph)?.attributes.name(owner(of_edges, index))?;
            args.put("name", name, found.into())
        })
    }
}

/// Finds the node type or, if `of_edges`, the one relation with this name.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn graflow_hetero_find_name(
    graph: *const graflow_hetero,
    of_edges: bool,
    name: *const c_char,
    index: *mut usize,
    error: *mut graflow_error,
) -> graflow_status {
    unsafe {
        report(error, || {
            let mut args = Args::default();
            let (attributes, name) =
                (args.handle("graph", graph)?.attributes, args.text("name", name)?);
            let names: &mut dyn Iterator<Item = &str> = if of_edges {
                &mut attributes.relation_names()
            } else {
                &mut attributes.type_names()
            };
            let mut found = names.enumerate().filter(|&(_, own)| own == name);
            let (first, _) = found.next().ok_or(Error::not_found("name"))?;
            graflow_core::error::ensure(
                found.next().is_none(),
                "several relations have this name",
            )?;
            args.put("index", index, first)
        })
    }
}

/// Feature `index` of all that a graph has, those of its nodes first. Past the last one the status
/// is GRAFLOW_ERROR_OUT_OF_RANGE.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn graflow_hetero_feature_at(
    graph: *const graflow_hetero,
    index: usize,
    feature: *mut graflow_hetero_feature,
    error: *mut graflow_error,
) -> graflow_status {
    unsafe {
        report(error, || {
            let mut args = Args::default();
            let all = args.handle("graph", graph)?.attributes.all();
            let (owner, found) = all
                .clone()
                .nth(index)
                .ok_or_else(|| Error::out_of_range("feature", index, all.count()))?;
            args.put("feature", feature, graflow_hetero_feature::new(owner, found))
        })
    }
}

/// The feature `name` of a node type or, if `of_edges`, of a relation. It may be at any address.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn graflow_hetero_find_feature(
    graph: *const graflow_hetero,
    of_edges: bool,
    index: usize,
    name: *const c_char,
    tensor: *mut graflow_tensor,
    error: *mut graflow_error,
) -> graflow_status {
    unsafe {
        report(error, || {
            let mut args = Args::default();
            let features =
                args.handle("graph", graph)?.attributes.features(owner(of_edges, index))?;
            let found = features.get(args.text("name", name)?)?;
            args.put("tensor", tensor, found.into())
        })
    }
}
