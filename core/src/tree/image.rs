//! The tree image: a header, one aligned section for each column, and a checksum.
//!
//! A tree that was just built lies in memory in the same layout, without the checksum.

use super::{MAX_NODES, Tree};
use crate::checksum::{self, Checksum};
use crate::error::{Error, Result, ensure};
use crate::io::{write_bytes, write_values};
use crate::memory::{ALIGN, Access, Arena, Cursor, Element, cast, slot_bytes};
use bytemuck::{Pod, Zeroable};
use embedded_io::{ErrorType, Write};

/// The first bytes of a tree image.
pub const MAGIC: [u8; 8] = *b"GFTREE\r\n";
const VERSION: u32 = 1;

/// The bits of [`Header::columns`].
pub(super) mod column {
    pub const PROBABILITIES: u32 = 1;
    pub const CATEGORIES: u32 = 2;
    pub const NAMES: u32 = 4;
    pub const ROWS: u32 = 8;
    pub const HEIGHTS: u32 = 16;
    pub const ALL: u32 = 31;
}

#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub(super) struct Header {
    magic: [u32; 2],
    version: u32,
    pub nodes: u32,
    pub leaves: u32,
    pub layers: u32,
    /// The most children of one node.
    pub fanout: u32,
    /// Floats in an embedding.
    pub width: u32,
    /// The branching that the codes assume, or 0 if there are no codes.
    pub branch: u32,
    /// Which optional columns are present.
    pub columns: u32,
    pub name_bytes: u32,
    pub stated_height: i32,
    reserved: [u32; 4],
}

impl Header {
    /// A tree with no optional columns.
    pub const fn new(nodes: u32, leaves: u32, layers: u32) -> Self {
        let [a, b, c, d, e, f, g, h] = MAGIC;
        let magic = [u32::from_le_bytes([a, b, c, d]), u32::from_le_bytes([e, f, g, h])];
        Self { magic, version: VERSION, nodes, leaves, layers, ..bytemuck::must_cast([0u32; 16]) }
    }

    /// The bytes in which to build this tree, at any address.
    pub const fn memory_bytes(&self) -> usize {
        self.body_bytes().saturating_add(Arena::SLACK)
    }

    /// `len` if the tree has this column, or else 0.
    const fn optional(&self, column: u32, len: u32) -> u32 {
        if self.columns & column != 0 { len } else { 0 }
    }
}

/// Lists the sections once, for the code that measures, views, carves and writes them.
macro_rules! sections {
    ($header:ident; $($(#[$doc:meta])* $name:ident: [$type:ty; $($extent:expr),+],)+) => {
        #[derive(Clone, Copy, Debug)]
        pub(super) struct Sections<'a> {
            $($(#[$doc])* pub $name: &'a [$type],)+
        }

        /// A tree being filled in.
        pub(super) struct Draft<'a> {
            pub header: &'a mut Header,
            $(pub $name: &'a mut [$type],)+
        }

        impl Header {
            /// The bytes of the header and the sections.
            const fn body_bytes(&self) -> usize {
                let $header = self;
                size_of::<Self>()$(.saturating_add(slot_bytes::<$type>(&[$($extent as usize),+])))+
            }
        }

        impl<'a> Sections<'a> {
            fn view($header: &Header, cursor: &mut Cursor<'a>) -> Result<Self> {
                Ok(Self { $($name: cast("tree image", section(
                    cursor,
                    size_of::<$type>()$(.saturating_mul($extent as usize))+,
                )?)?,)+ })
            }

            fn write(&self, sink: &mut impl Write) -> Result {
                $(write_section(sink, self.$name)?;)+
                Ok(())
            }
        }

        impl<'a> Draft<'a> {
            /// Carves `memory`, which must have `needed` bytes.
            pub fn new($header: Header, memory: &'a mut [u8], needed: usize) -> Result<Self> {
                let mut arena = Arena::new(memory, needed)?;
                let header = arena.take::<Header>(&[1])?.at_mut(0)?;
                *header = $header;
                Ok(Self { header, $($name: arena.take(&[$($extent as usize),+])?,)+ })
            }

            pub fn into_tree(self) -> Tree<'a> {
                Tree { header: *self.header, sections: Sections { $($name: self.$name,)+ } }
            }
        }
    };
}

sections! {
    header;
    ids: [u64; header.nodes],
    parents: [u32; header.nodes],
    /// The children of `n` are `child_starts[n]..child_starts[n + 1]`.
    child_starts: [u32; header.nodes.saturating_add(1)],
    layer_starts: [u32; header.layers.saturating_add(1)],
    /// The leaves' scrambled ids, ascending.
    keys: [u64; header.leaves],
    /// The leaf of each key.
    leaves: [u32; header.leaves],
    /// Where each bucket's keys begin.
    buckets: [u32; header.leaves.saturating_add(1)],
    codes: [u64; if header.branch == 0 { 0 } else { header.nodes }],
    probabilities: [f32; header.optional(column::PROBABILITIES, header.nodes)],
    categories: [i32; header.optional(column::CATEGORIES, header.nodes)],
    name_starts: [u32; header.optional(column::NAMES, header.nodes.saturating_add(1))],
    names: [u8; header.name_bytes],
    /// The row of each node in the table that the tree came from, and the node of each row.
    rows: [u32; header.optional(column::ROWS, header.nodes)],
    row_nodes: [u32; header.optional(column::ROWS, header.nodes)],
    heights: [i16; header.optional(column::HEIGHTS, header.nodes)],
    embeddings: [f32; header.nodes, header.width],
}

#[inline(never)]
fn section<'a>(cursor: &mut Cursor<'a>, bytes: usize) -> Result<&'a [u8]> {
    cursor.bytes("tree image", slot_bytes::<u8>(&[bytes]) as u64)?.at(..bytes)
}

fn write_section<T: Element>(sink: &mut impl Write, values: &[T]) -> Result {
    write_values(sink, "tree image", values)?;
    write_bytes(sink, "tree image", [0; ALIGN].at(..size_of_val(values).wrapping_neg() % ALIGN)?)
}

fn read_header(cursor: &mut Cursor<'_>) -> Result<Header> {
    let bytes = cursor.bytes("tree image header", size_of::<Header>() as u64)?;
    bytemuck::try_pod_read_unaligned(bytes).map_err(|_| Error::internal("tree image header"))
}

impl<'a> Tree<'a> {
    /// Uses an image where it lies, after checking its checksum and every link in it.
    /// `image` must be aligned to 8 bytes.
    pub fn load(image: &'a [u8]) -> Result<Self> {
        if cfg!(target_endian = "big") {
            return Err(Error::unsupported("tree image on a big-endian target"));
        }
        ensure(image.starts_with(&MAGIC), "not a tree image: the first bytes are not GFTREE")?;
        let header = read_header(&mut Cursor::new(image))?;
        if header.version != VERSION {
            return Err(Error::unsupported("tree image version: only 1 is known"));
        }
        if !image.as_ptr().addr().is_multiple_of(8) {
            return Err(Error::misaligned("tree image", 8));
        }
        let mut cursor = Cursor::new(image);
        let body = cursor.bytes("tree image", header.body_bytes() as u64)?;
        let checksum = cursor.read::<u32>("tree image checksum")?;
        cursor.finish("tree image")?;
        ensure(checksum::of(body) == checksum, "the tree image is damaged: wrong checksum")?;
        ensure(
            header.columns <= column::ALL
                && header.reserved == [0; 4]
                && header.nodes as usize <= MAX_NODES
                && i16::try_from(header.stated_height).is_ok(),
            "the tree image's header holds a value that version 1 does not allow",
        )?;
        let tree = Self::reopen(body)?;
        tree.check()?;
        Ok(tree)
    }

    /// Views again, at once and without checks, an image that [`load`](Self::load) accepted or
    /// 64-byte aligned memory that a tree was built in. Other bytes give errors or wrong answers.
    pub fn reopen(memory: &'a [u8]) -> Result<Self> {
        let mut cursor = Cursor::new(memory);
        let header = read_header(&mut cursor)?;
        Ok(Self { header, sections: Sections::view(&header, &mut cursor)? })
    }

    /// The size of this tree's image.
    pub const fn image_bytes(&self) -> usize {
        self.header.body_bytes().saturating_add(size_of::<u32>())
    }

    /// Writes this tree's image. Equal trees give equal bytes.
    pub fn write_image(&self, sink: &mut impl Write) -> Result {
        let mut summed = Summed { sink, digest: checksum::start() };
        write_section(&mut summed, &bytemuck::must_cast::<_, [u32; 16]>(self.header))?;
        self.sections.write(&mut summed)?;
        write_values(summed.sink, "tree image", &[summed.digest.finalize()])
    }
}

/// Keeps the checksum of what passes through.
struct Summed<'a, W> {
    sink: &'a mut W,
    digest: Checksum,
}

impl<W: Write> ErrorType for Summed<'_, W> {
    type Error = W::Error;
}

impl<W: Write> Write for Summed<'_, W> {
    fn write(&mut self, bytes: &[u8]) -> Result<usize, W::Error> {
        let written = self.sink.write(bytes)?;
        self.digest.update(bytes.get(..written).unwrap_or_default());
        Ok(written)
    }

    fn flush(&mut self) -> Result<(), W::Error> {
        self.sink.flush()
    }
}
