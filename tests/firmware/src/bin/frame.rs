//! Loads a whole frame from flash, compares it with Python's arrays, and logs a refused graph.
#![no_std]
#![no_main]

use graflow_core::flow::{Adjacency, Flow, Frame, FrameCapacity};
use graflow_core::{ErrorKind, Result, npy};
use graflow_firmware::{flash, instructions, ram, run};

const ROOM: FrameCapacity =
    FrameCapacity { pixels: 16 * 22, edges: 246, nodes: 34, anchors: 6, neighbours: 8 };
const BYTES: usize = Frame::<i16>::bytes(ROOM);

#[cortex_m_rt::entry]
fn main() -> ! {
    run(|| {
        let flow = flash(c"tests/data/flow/frames/np1_p4/flow.oflow")?;
        let graph = flash(c"tests/data/flow/frames/np1_p4/graph.bin")?;
        let mask = flash(c"tests/data/flow/frames/np1_p4/mask.npy")?;
        let adjacency = flash(c"target/generated/adjacency.npy")?;

        let mut frame = Frame::<i16>::new(ram!(BYTES), ROOM)?;
        let (loaded, count) = instructions(|| -> Result {
            frame.graph.load(graph)?;
            frame.load_planes(npy::view(mask)?, Adjacency::from_stacked(npy::view(adjacency)?)?)?;
            frame.validate(&Flow::from_file(flow)?)
        });
        loaded?;
        defmt::info!("loaded a frame into {=usize} bytes in {=u32} instructions", BYTES, count);

        let expected = |path| flash(path).and_then(npy::view);
        defmt::assert!(
            frame.graph.edges == expected(c"target/generated/edges.npy")?.as_slice::<i16>()?
        );
        defmt::assert!(
            frame.graph.nodes == expected(c"target/generated/nodes.npy")?.as_slice::<i32>()?
        );
        defmt::assert!(
            frame.anchors() == expected(c"target/generated/src_v_id.npy")?.as_slice::<i16>()?
        );
        let neighbours = expected(c"target/generated/src_neigb_id.npy")?;
        defmt::assert!(frame.neighbours() == neighbours.as_slice::<i32>()?);

        let refused = frame.graph.load(flash(c"tests/data/flow/bad/graph_edge_40000.bin")?);
        let error = defmt::unwrap!(refused.err());
        defmt::warn!("refused on purpose: {}", error);
        defmt::assert!(error.kind == ErrorKind::DoesNotFit && error.needed == 40_000);
        Ok(())
    })
}
