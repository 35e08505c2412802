//! Flow that owns its values, and the choice of format by extension.

use super::{kitti, pfm, picture};
use crate::{Array, Context, Error, Result, file, numpy};
use graflow_core::flow::{self, Flow, Layout, Size};
use graflow_core::memory::{DType, Shape, Tensor};
use std::path::Path;

const FORMATS: &str = "flow format; use .oflow, .sflow, .flo, .png (KITTI), .pfm, .npy or .npz";

/// A planar flow field that owns its values. An invalid pixel is not finite.
///
/// ```
/// use graflow::core::flow::Size;
/// use graflow::flow::{FlowField, read_flow, write_flow};
///
/// let field = FlowField::build(Size::new(4, 3, 2), |planes| Ok(planes.fill(1.5)))?;
/// let folder = tempfile::tempdir()?;
/// write_flow(folder.path().join("a.flo"), &field.view())?;
/// assert_eq!(read_flow(folder.path().join("a.flo"))?.view().pixel(3, 2), Some([1.5, 1.5]));
/// # Ok::<(), graflow::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct FlowField {
    size: Size,
    storage: Storage,
}

#[derive(Clone, Debug)]
enum Storage {
    /// A whole `.oflow` file, kept as it was read so that loading copies nothing.
    File(Vec<u8>),
    Planes(Array),
}

impl FlowField {
    /// A field whose planes, all zero at first, `fill` writes.
    pub fn build(size: Size, fill: impl FnOnce(&mut [f32]) -> Result) -> Result<Self> {
        let mut planes = Array::zeroed(DType::F32, &[size.channels, size.height, size.width])?;
        Flow::from_tensor(planes.view(), Layout::Planar)?;
        fill(planes.as_mut_slice()?)?;
        Ok(Self { size, storage: Storage::Planes(planes) })
    }

    /// Copies any view.
    pub fn from_view(flow: &Flow<'_>) -> Result<Self> {
        let mut file = Vec::with_capacity(12 + 4 * flow.size().values());
        flow::write_oflow(&mut file, flow)?;
        Self::parse("oflow", file)
    }

    /// Takes an array of any float or integer type, in a shape that [`Flow::from_array`] knows.
    pub fn from_array(array: Array) -> Result<Self> {
        let array = array.convert(DType::F32)?;
        let flow =
            Flow::from_array(array.view()).within(format_args!("shape {:?}", array.shape()))?;
        if flow.strides() != flow.size().strides(Layout::Planar) {
            return Self::from_view(&flow);
        }
        Ok(Self { size: flow.size(), storage: Storage::Planes(array) })
    }

    /// Decodes the bytes of a file that has the lower-case `extension`.
    pub fn parse(extension: &str, bytes: Vec<u8>) -> Result<Self> {
        match extension {
            "oflow" | "sflow" => {
                Ok(Self { size: Flow::from_oflow(&bytes)?.size(), storage: Storage::File(bytes) })
            }
            "flo" => Self::from_view(&Flow::from_flo(&bytes)?),
            "png" => kitti::decode_kitti(&picture::parse_png(&bytes)?),
            "pfm" => pfm::decode(&bytes),
            "npy" => Self::from_array(numpy::parse_npy(&bytes)?),
            "npz" => Self::from_array(numpy::choose(numpy::parse_npz(&bytes)?, "flow")?),
            _ => Err(Error::unsupported(FORMATS)),
        }
    }

    /// The extents.
    pub fn size(&self) -> Size {
        self.size
    }

    /// The borrowed form that `graflow_core` takes.
    pub fn view(&self) -> Flow<'_> {
        Flow::from_tensor(self.tensor(), Layout::Planar).expect("checked when the field was made")
    }

    /// The values, with shape (channels, height, width).
    pub fn tensor(&self) -> Tensor<'_> {
        let Size { width, height, channels } = self.size;
        let bytes = match &self.storage {
            Storage::File(file) => &file[12..],
            Storage::Planes(planes) => planes.view().bytes(),
        };
        Shape::new(&[channels, height, width])
            .and_then(|shape| Tensor::new(DType::F32, shape, bytes))
            .expect("checked when the field was made")
    }
}

/// Reads `.oflow`, `.sflow`, `.flo`, KITTI `.png`, `.pfm`, `.npy` or `.npz`, by extension.
pub fn read_flow(path: impl AsRef<Path>) -> Result<FlowField> {
    FlowField::parse(&file::extension(&path), file::read(&path)?).in_file(&path)
}

/// Writes any format that [`read_flow`] reads. Invalid pixels stay invalid, and flow that the
/// format cannot hold is refused.
pub fn write_flow(path: impl AsRef<Path>, flow: &Flow<'_>) -> Result {
    let path = path.as_ref();
    match file::extension(path).as_str() {
        "oflow" | "sflow" => file::write_with(path, |out| Ok(flow::write_oflow(out, flow)?)),
        "flo" => file::write_with(path, |out| Ok(flow::write_flo(out, flow)?)),
        "png" => picture::write_png(path, kitti::encode(flow).in_file(path)?.view()),
        "pfm" => file::write_with(path, |out| pfm::encode(out, flow)),
        "npy" => numpy::write_npy(path, FlowField::from_view(flow)?.tensor()),
        "npz" => numpy::write_npz(path, [("flow", FlowField::from_view(flow)?.tensor())]),
        _ => Err(Error::unsupported(FORMATS)).in_file(path),
    }
}
