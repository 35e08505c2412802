//! Points and meshes for a 3D viewer.

use crate::{Result, file};
use graflow_core::deform::{Mark, Tracking};
use ply_rs_bw::ply::{
    DefaultElement, ElementDef, Encoding, Header, PropertyDef, PropertyType, ScalarType,
};
use ply_rs_bw::writer::Writer;
use std::io::Write;
use std::path::Path;

/// A vertex's position, and then how far it moved to get there.
const FIELDS: [&str; 6] = ["x", "y", "z", "flow_x", "flow_y", "flow_z"];

/// Writes points as a binary PLY.
pub fn write_points(path: impl AsRef<Path>, points: &[[f32; 3]]) -> Result {
    write(path.as_ref(), &FIELDS[..3], points.as_flattened(), &[])
}

/// Writes the tracked part of the source's mesh, where it has moved to, as a binary PLY. Each
/// vertex also has its scene flow, as `flow_x`, `flow_y` and `flow_z`.
pub fn write_moved_mesh(path: impl AsRef<Path>, tracking: &Tracking<'_>) -> Result {
    let (graph, width) = (tracking.graph, tracking.summary.width);
    let (mut vertices, mut numbers) = (Vec::new(), Vec::new());
    for (&[x, y, z], &[u, v, w]) in graph.points.iter().zip(tracking.scene_flow) {
        numbers.push(if u.is_finite() { vertices.len() as i32 } else { -1 });
        vertices.extend(u.is_finite().then_some([x + u, y + v, z + w, u, v, w]));
    }
    let mut faces = Vec::new();
    for (pixel, mark) in graph.marks.iter().enumerate() {
        for (_, corners) in Mark::triangles(width).iter().filter(|(bit, _)| mark & bit != 0) {
            let corners = corners.map(|offset| numbers[pixel + offset]);
            faces.extend((!corners.contains(&-1)).then_some(corners));
        }
    }
    write(path.as_ref(), &FIELDS, vertices.as_flattened(), &faces)
}

fn write(path: &Path, fields: &[&str], values: &[f32], faces: &[[i32; 3]]) -> Result {
    let element = |name: &str, count, fields: &[&str], kind: PropertyType| {
        let mut element = ElementDef { count, ..ElementDef::new(name.into()) };
        let property = |&field: &&str| (field.into(), PropertyDef::new(field.into(), kind.clone()));
        element.properties.extend(fields.iter().map(property));
        element
    };
    let corners = PropertyType::List(ScalarType::UChar, ScalarType::Int);
    let vertex = element(
        "vertex",
        values.len() / fields.len(),
        fields,
        PropertyType::Scalar(ScalarType::Float),
    );
    let face = element("face", faces.len(), &["vertex_indices"], corners);
    let mut header = Header { encoding: Encoding::BinaryLittleEndian, ..Header::new() };
    header.elements.extend([vertex, face].map(|element| (element.name.clone(), element)));
    file::write_with(path, |out| {
        Writer::<DefaultElement>::new().write_header(out, &header)?;
        // The rows are in the file's form already, and the library would look up each value by name.
        out.write_all(bytemuck::cast_slice(values))?;
        for corners in faces {
            out.write_all(&[3])?;
            out.write_all(bytemuck::bytes_of(corners))?;
        }
        Ok(())
    })
}
