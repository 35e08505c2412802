//! Integers of any width as checked `u32` ids.

use super::{length_attribute, split_rows};
use crate::error::{Error, Result, ensure};
use crate::index::narrow_ids;
use crate::memory::{Access, DType};
use crate::model::{Axis, Step};
use crate::program::{Attribute, Infer, Operator, Port, Program, Value};

kernel! {
    /// Converts `u32`, `i32` or `i64` ids to `u32`, and checks that each is below the length `below`.
    ///
    /// With `wrap`, negative ids count from the end, as in numpy. A `row` other than -1 takes only
    /// that row, such as the sources of PyG's `edge_index`.
    Ids = "ids", |step| ids(step)
}

impl Ids {
    /// `ids` as `u32`. Those that are already need no step, and whatever reads them checks them.
    pub fn emit(program: &mut Program<'_>, ids: Value, below: Axis) -> Result<Value> {
        if program.ty(ids)?.dtype == DType::U32 {
            return Ok(ids);
        }
        program.emit(&Self, &[ids], &[("below", [below][..].into())])
    }

    /// The sources and destinations of some edges as `u32`, given as two lists or, if `dst` is
    /// [`Value::NONE`], as the two rows of `src`. `nodes` holds the count at each end.
    pub fn emit_ends(
        program: &mut Program<'_>,
        src: Value,
        dst: Value,
        nodes: [Axis; 2],
    ) -> Result<[Value; 2]> {
        if dst != Value::NONE {
            return Ok([Self::emit(program, src, nodes[0])?, Self::emit(program, dst, nodes[1])?]);
        }
        let paired = matches!(*program.ty(src)?.shape, [rows, _] if rows == 2.into());
        ensure(paired, "edges need src and dst, or else one list of shape [2, edges]")?;
        let mut end = |row: i32, below: Axis| {
            program.emit(&Self, &[src], &[("below", [below][..].into()), ("row", row.into())])
        };
        Ok([end(0, nodes[0])?, end(1, nodes[1])?])
    }
}

impl Operator for Ids {
    signature!(
        [Port::data("x")],
        ["ids"],
        [length_attribute("below"), Attribute::flag("wrap", false), Attribute::int("row", -1)]
    );

    fn infer(&self, node: &mut Infer<'_, '_>) -> Result {
        let (x, row) = (node.input(0)?, node.attributes().int(2)?);
        node.attributes().length(0)?;
        ensure(
            matches!(x.dtype, DType::U32 | DType::I32 | DType::I64),
            "ids must be u32, i32 or i64",
        )?;
        node.output(DType::U32, if row == -1 { &x.shape } else { split_rows(&x.shape)?.1 })
    }
}

fn ids(step: &mut Step<'_>) -> Result {
    let (x, attributes) = (step.tensor(0)?, step.attributes());
    let limit = step.length(attributes.length(0)?)? as i64;
    let lowest = if attributes.flag(1)? { -limit } else { 0 };
    let (out, mut bytes) = (step.output::<u32>(0)?, x.bytes());
    if attributes.int(2)? != -1 {
        let (row, rows) = (attributes.count(2)?, split_rows(x.shape())?.0);
        if row >= rows {
            return Err(Error::out_of_range("row", row, rows));
        }
        bytes = bytes.row(row, out.len().saturating_mul(x.dtype().size()))?;
    }
    narrow_ids(step.cpu(), x.dtype(), bytes, lowest..limit, out)
}
