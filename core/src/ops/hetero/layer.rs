//! What the layers share: their ports, their graph and their linear maps.

use super::{DegreeScale, Neighbourhood, ProjectFeatures, SelfLoops, TypedMessages};
use crate::error::{Error, Place, Result, ensure};
use crate::hetero::Direction;
use crate::memory::{Access, DType};
use crate::model::Axis;
use crate::ops::dense::{Add, Cast, Concat, Linear, Narrow};
use crate::ops::segment::{Aggregate, Count, Gather, Ids, Relation};
use crate::program::{Call, Outputs, Port, Program, Value};

/// The features of the sources.
pub const X: Port = Port::data("x");
/// The source of each edge or, if `dst` is left out, PyG's `edge_index`.
pub const SRC: Port = Port::data("src");
pub const DST: Port = data("dst");
/// The features of the destinations, if they are other nodes than the sources.
pub const X_DST: Port = data("x_dst");

pub const fn data(name: &'static str) -> Port {
    Port::data(name).optional()
}

pub const fn maybe(name: &'static str) -> Port {
    Port::parameter(name).optional()
}

/// The axes of a weight matrix.
#[derive(Clone, Copy, PartialEq)]
pub enum Layout {
    /// torch's `[outputs, inputs]`.
    OutIn,
    InOut,
}

/// What a layer needs of a [`Neighbourhood`] and the self-loops added to it since.
struct Near {
    hops: usize,
    /// The out-degrees and the in-degrees in the whole graph.
    degrees: [Value; 2],
    /// The self-loops among those, if they were dropped.
    loops: Value,
    added: i32,
}

/// A layer being expanded.
pub struct Layer<'p, 'a> {
    pub program: &'p mut Program<'a>,
    pub call: &'p Call<'a>,
    pub x: Value,
    pub x_dst: Value,
    /// The source and destination of each edge, as `u32`.
    pub ends: [Value; 2],
    /// The numbers of sources and of destinations.
    pub nodes: [Axis; 2],
    /// Weights, and their products with `x` from [`share_pass`](Self::share_pass).
    products: [[Value; 2]; 2],
}

impl<'p, 'a> Layer<'p, 'a> {
    /// For a call whose ports begin with [`X`], [`SRC`] and [`DST`].
    pub fn new(program: &'p mut Program<'a>, call: &'p Call<'a>) -> Result<Self> {
        let (x, ends) = (call.input(0)?, [call.input(1)?, *call.inputs().at(2)?]);
        let mut layer = Self {
            program,
            call,
            x,
            x_dst: x,
            ends,
            nodes: [Axis::default(); 2],
            products: [[Value::NONE; 2]; 2],
        };
        layer.x_dst = layer.optional("x_dst").unwrap_or(x);
        let rows =
            |x| layer.program.ty(x)?.shape.fixed("axes of the features").map(|[rows, _]| rows);
        layer.nodes = [rows(x).map_err(|error| error.at(Place::Input(0)))?, rows(layer.x_dst)?];
        layer.ends = Ids::emit_ends(layer.program, ends[0], ends[1], layer.nodes)?;
        layer.check_hops().map(|()| layer)
    }

    /// The [`Neighbourhood`] that the edges come from, if they do.
    #[inline(never)]
    fn neighbourhood(&self) -> Result<Option<Near>> {
        let (mut src, mut added, mut replaced) = (self.ends[0], 0, false);
        while let Some((call, outputs)) = self.program.producer(src) {
            if call.is(&Neighbourhood) {
                let [.., incoming, outgoing, loops] = outputs.take::<8>()?;
                let (hops, loops) =
                    (call.attributes().count(0)?, if replaced { loops } else { Value::NONE });
                return Ok(Some(Near { hops, degrees: [outgoing, incoming], loops, added }));
            } else if !call.is(&SelfLoops) {
                break;
            }
            added += i32::from(!replaced);
            (src, replaced) = (call.input(0)?, replaced || call.get("replace")? == true.into());
        }
        Ok(None)
    }

    /// Fails if this layer would read nodes that its neighbourhood left unfinished. The layers
    /// before it are counted along first inputs, where each puts its messages.
    #[inline(never)]
    fn check_hops(&self) -> Result {
        let Some(Near { hops, .. }) = self.neighbourhood()? else { return Ok(()) };
        let (mut x, mut layers) = (self.x, 1);
        while let Some((call, _)) = self.program.producer(x).filter(|(call, _)| !call.is(&Gather)) {
            layers += usize::from(call.is(&Aggregate) || call.is(&TypedMessages));
            x = call.optional(0).unwrap_or(Value::NONE);
        }
        ensure(layers <= hops, "a neighbourhood needs a hop for each layer that runs on it")
    }

    fn port(&self, name: &str) -> Option<usize> {
        self.call.operator().signature().inputs.iter().position(|port| port.name == name)
    }

    /// The value at a port, if the layer has that port and it is connected.
    pub fn optional(&self, name: &str) -> Option<Value> {
        self.call.optional(self.port(name)?)
    }

    /// The value at a port that these settings need.
    pub fn needed(&self, name: &str) -> Result<Value> {
        self.call.input(self.port(name).ok_or(Error::internal("port"))?)
    }

    /// Fails if any of these ports is connected, since the saved layer computed something else.
    pub fn refuse(&self, names: &[&str], rule: &'static str) -> Result {
        let mut connected =
            names.iter().filter_map(|name| self.optional(name).and(self.port(name)));
        connected.next().map_or(Ok(()), |port| Err(Error::invalid(rule).at(Place::Input(port))))
    }

    /// Gives each node exactly one self-loop, as PyG's layers do.
    pub fn replace_self_loops(&mut self) -> Result {
        ensure(self.x == self.x_dst, "self-loops need one set of nodes: turn off add_self_loops")?;
        let attributes = [("nodes", self.nodes[..1].into()), ("replace", true.into())];
        self.ends = self.program.emit_all(&SelfLoops, &self.ends, &attributes)?.take()?;
        Ok(())
    }

    pub fn relation(&mut self) -> Result<[Value; 3]> {
        Relation::emit(self.program, self.ends, self.nodes)
    }

    /// Reduces the rows of `x` over the in-edges, which may have weights in id order.
    pub fn aggregate(&mut self, x: Value, how: &str, weights: Option<Value>) -> Result<Value> {
        let ([starts, neighbours, ids], x) = (self.relation()?, self.floats(x)?);
        let inputs = [x, starts, neighbours, ids, weights.unwrap_or(Value::NONE)];
        let inputs = if weights.is_some() { &inputs[..] } else { &inputs[..3] };
        self.program.emit(&Aggregate, inputs, &[("reduce", how.into())])
    }

    /// Divides each row by its node's degree, plus `extra`, or by the `root` of that.
    ///
    /// The edges of a [`Neighbourhood`] are too few to count, so its degrees are used instead,
    /// with whatever self-loops were added since.
    pub fn by_degree(
        &mut self,
        x: Value,
        side: Direction,
        root: bool,
        extra: i32,
    ) -> Result<Value> {
        let (x, end) = (self.floats(x)?, usize::from(side == Direction::In));
        let (degrees, less, extra) = match self.neighbourhood()? {
            Some(Near { degrees, loops, added, .. }) => (degrees[end], loops, extra + added),
            None => {
                let segments = [("segments", self.nodes.at(end..=end)?.into())];
                (self.program.emit(&Count, &[self.ends[end]], &segments)?, Value::NONE, extra)
            }
        };
        let attributes = [("root", root.into()), ("extra", extra.into())];
        self.program.emit(&DegreeScale, &[x, degrees, Value::NONE, less], &attributes)
    }

    pub fn floats(&mut self, x: Value) -> Result<Value> {
        if self.program.ty(x)?.dtype == DType::F32 {
            return Ok(x);
        }
        self.program.emit(&Cast, &[x], &[("to", "f32".into())])
    }

    /// Lets the `[outputs, inputs]` weights at two ports share one pass over wide features.
    pub fn share_pass(&mut self, ports: [&str; 2]) -> Result {
        let weights = ports.map(|port| self.optional(port).unwrap_or(Value::NONE));
        let shapes = weights.map(|weight| self.program.constant_tensor(weight).map(|w| *w.shape()));
        let alike = shapes[0] == shapes[1] && self.x == self.x_dst;
        let Some(Ok([outputs, _])) = shapes[0].filter(|_| alike).map(|shape| shape.fixed("axes"))
        else {
            return Ok(());
        };
        let both = self.program.emit(&Concat, &weights, &[])?;
        let Some(y) = ProjectFeatures::emit(self.program, self.x, both, true)? else {
            return Ok(());
        };
        for ((product, weight), start) in
            self.products.iter_mut().zip(weights).zip([0, outputs as i32])
        {
            let part =
                [("axis", 1.into()), ("start", start.into()), ("length", (outputs as i32).into())];
            *product = [weight, self.program.emit(&Narrow, &[y], &part)?];
        }
        Ok(())
    }

    pub fn linear(&mut self, x: Value, weight: Value, layout: Layout) -> Result<Value> {
        if let Some([_, y]) = self.products.iter().find(|known| x == self.x && known[0] == weight) {
            return Ok(*y);
        }
        if let Some(y) = ProjectFeatures::emit(self.program, x, weight, layout == Layout::OutIn)? {
            return Ok(y);
        }
        let readable = matches!(self.program.ty(x)?.dtype, DType::U8 | DType::I8);
        let x = if readable { x } else { self.floats(x)? };
        let layout = if layout == Layout::OutIn { "out_in" } else { "in_out" };
        self.program.emit(&Linear, &[x, weight], &[("layout", layout.into())])
    }

    /// `x` through `weight` and through `spread`, which is linear and so commutes with it. Whichever
    /// order moves fewer columns along the edges is used.
    pub fn convolve(
        &mut self,
        weight: Value,
        layout: Layout,
        spread: &dyn Fn(&mut Self, Value) -> Result<Value>,
    ) -> Result<Value> {
        let axes = self.program.ty(weight)?.shape.fixed("axes of the weights")?;
        let [first, second] = axes.map(|axis| self.program.capacity(axis));
        if (layout == Layout::InOut && first >= second)
            || (layout == Layout::OutIn && second >= first)
        {
            let x = self.linear(self.x, weight, layout)?;
            return spread(self, x);
        }
        let x = spread(self, self.x)?;
        self.linear(x, weight, layout)
    }

    pub fn add(&mut self, a: Value, b: Value) -> Result<Value> {
        self.program.emit(&Add, &[a, b], &[])
    }

    /// `y` plus the values at those of these ports that are connected.
    pub fn biased(&mut self, y: Value, names: &[&str]) -> Result<Value> {
        names
            .iter()
            .try_fold(y, |y, name| self.optional(name).map_or(Ok(y), |bias| self.add(y, bias)))
    }
}

pub fn done(y: Result<Value>) -> Result<Option<Outputs>> {
    y.map(|y| Some(y.into()))
}
