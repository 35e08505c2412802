//! Recognising exported message passing.
//!
//! An exporter spells it as a Gather of a row for each edge, an index expanded to those rows, and a
//! ScatterElements into zeros. Here it becomes one reduction over the edges of each node.

use super::*;

/// `x` with each row of `updates` put into the row that its `u32` id names.
#[derive(Clone, Copy, Debug)]
pub(in crate::onnx) struct Scatter {
    pub x: Term,
    pub ids: Value,
    pub updates: Term,
    /// One of [`logic::Scatter`]'s reductions.
    pub reduce: &'static str,
}

/// For each of `rows` nodes, a reduction of the rows of `x` at its neighbours.
#[derive(Clone, Copy, Debug)]
pub(in crate::onnx) struct Messages {
    pub x: Term,
    /// The `u32` sources and destinations.
    ends: [Value; 2],
    rows: Axis,
    /// A factor for each edge, or for each edge and head.
    weights: Option<Term>,
    /// One of [`segment::Aggregate`]'s reductions.
    reduce: &'static str,
}

impl Messages {
    /// Whether a linear map gives the same before it as after it, on as many rows.
    pub fn commutes_with_linear(&self) -> bool {
        let one_head =
            self.weights.is_none_or(|weights| weights.long_axes().iter().all(|&at| at == 0));
        matches!(self.reduce, "sum" | "mean") && one_head && self.x.shape[0] == self.rows
    }
}

impl Lowering<'_, '_> {
    pub fn scatter(&mut self, scatter: Scatter) -> Result<Term> {
        let Scatter { x, ids, updates, reduce } = scatter;
        ensure(x.dtype == updates.dtype, "the updates must have the dtype of the data")?;
        let expected = spliced(&x.shape, 0..1, &self.program.ty(ids)?.shape);
        if *updates.shape == *expected
            && let Some(term) = self.recognise(scatter)?
        {
            return Ok(term);
        }
        let dtype = if reduce == "replace" || x.dtype == DType::F32 { x.dtype } else { DType::I64 };
        let inputs = [self.cast(x, dtype)?, self.term(ids)?, self.cast(updates, dtype)?];
        let y = self.call(&logic::Scatter, &inputs, &[("reduce", reduce.into())])?;
        let y = self.cast(y, x.dtype)?;
        Ok(self.made(y, Origin::Scatter(scatter)))
    }

    fn recognise(&mut self, scatter: Scatter) -> Result<Option<Term>> {
        let Scatter { x, ids, updates, reduce } = scatter;
        let (rows, messages) = (x.shape[0], self.messages(scatter));
        // For a max or a min that leaves out the zeros, exporters first scatter a filler that loses.
        if let ("max" | "min", Some(Origin::Scatter(first))) = (reduce, self.origin(x))
            && first.ids == ids
        {
            let sign = if reduce == "max" { 1.0 } else { -1.0 };
            let loses = self.filling(first.updates).is_some_and(|filler| filler * sign <= f32::MIN);
            let overwrites =
                matches!((first.reduce, reduce), ("replace", _) | ("min", "max") | ("max", "min"));
            if loses && overwrites && self.filling(first.x) == Some(0.0) {
                let segments = [rows];
                let attributes = [("reduce", reduce.into()), ("segments", segments[..].into())];
                return Some(match messages {
                    Some(messages) => self.aggregate(messages),
                    None => {
                        self.call(&segment::SegmentReduce, &[updates, self.term(ids)?], &attributes)
                    }
                })
                .transpose();
            }
            if (first.reduce, reduce) == ("max", "max")
                && self.least_of(first.updates) == Some(updates)
            {
                return self.scatter(Scatter { x: first.x, ..scatter }).map(Some);
            }
        }
        if self.filling(x) != Some(0.0) {
            // Adding to rows that are not zeros, as a skip connection does.
            let (Some(messages), "add") = (messages, reduce) else { return Ok(None) };
            let sums = self.aggregate(messages)?;
            return self.pair("add", x, sums).map(Some);
        }
        match (reduce, messages) {
            ("add", Some(messages)) => self.aggregate(messages).map(Some),
            ("max" | "min", Some(messages)) => {
                let extremes = self.aggregate(messages)?;
                self.with_number(reduce, extremes, 0.0).map(Some)
            }
            ("add", None) if self.filling(updates) == Some(1.0) => {
                let counts = self.call(
                    &segment::Count,
                    &[self.term(ids)?],
                    &[("segments", [rows][..].into())],
                )?;
                let degree = self.cast(counts, DType::F32)?;
                let degree = self.made(degree, Origin::Degree(ids));
                let column = self.reshape(degree, &spliced(&vec![ONE; x.rank()], 0..1, &[rows]))?;
                self.expand(column, &x.shape).map(Some)
            }
            _ => Ok(None),
        }
    }

    /// The scatter as message passing, if its updates are gathered rows, weighted or not.
    fn messages(&self, scatter: Scatter) -> Option<Messages> {
        let Scatter { x: into, ids, updates, reduce } = scatter;
        let reduce = if reduce == "add" { "sum" } else { reduce };
        let gathered = |rows: Term, weights| match self.origin(rows)? {
            Origin::Rows(x, sources) if rows.shape == updates.shape && x.dtype == DType::F32 => {
                Some(Messages { x, ends: [sources, ids], rows: into.shape[0], weights, reduce })
            }
            _ => None,
        };
        let Some(Origin::Pair("mul", a, b)) = self.origin(updates) else {
            return gathered(updates, None);
        };
        // Weights vary along the leading axes, edges and perhaps heads, and along no others.
        let are_weights = |weights: Term| {
            let varying = weights.long_axes().last().map_or(1, |last| last + 1);
            let leads = weights.rank() == updates.rank()
                && weights.shape[..varying] == updates.shape[..varying];
            leads && (varying == 1 || varying < updates.rank())
        };
        [(a, b), (b, a)]
            .into_iter()
            .filter(|pair| are_weights(pair.1))
            .find_map(|(rows, weights)| gathered(rows, Some(weights)))
    }

    /// The tensor whose least element fills `term`.
    fn least_of(&self, mut term: Term) -> Option<Term> {
        // Between the two, an exporter expands, reshapes and adds zero.
        for _ in 0..4 {
            term = match self.origin(term)? {
                Origin::Least(of) => return Some(of),
                Origin::Expand(of) | Origin::Reshape(of) => of,
                Origin::Pair("add", zero, of) if self.filling(zero) == Some(0.0) => of,
                _ => return None,
            };
        }
        None
    }

    pub fn aggregate(&mut self, messages: Messages) -> Result<Term> {
        let Messages { x, ends, rows, weights, reduce } = messages;
        let [starts, neighbours, edges] =
            segment::Relation::emit(self.program, ends, [x.shape[0], rows])?;
        let mut inputs = vec![self.plain(x)?, starts, neighbours];
        if let Some(weights) = weights {
            inputs.extend([edges, self.plain(weights)?]);
        }
        let y = self.emit(&segment::Aggregate, &inputs, &[("reduce", reduce.into())], PLAIN)?;
        Ok(self.made(y, Origin::Messages(messages)))
    }

    /// `a / b`, which is a mean if `a` sums messages and `b` counts them.
    pub fn divide(&mut self, a: Term, b: Term) -> Result<Term> {
        let column = self.unexpanded(b);
        if let Some(Origin::Messages(sum @ Messages { reduce: "sum", .. })) = self.origin(a)
            && *column.shape == *spliced(&vec![ONE; a.rank()], 0..1, &[sum.rows])
            && let vector = self.reshape(column, &[sum.rows])?
            && let Some(Origin::Pair("max", degree, one)) = self
                .origin(column)
                .filter(|origin| matches!(origin, Origin::Pair(..)))
                .or(self.origin(vector))
            && self.filling(one) == Some(1.0)
            && degree.long_axes() == column.long_axes()
            && let degree = self.reshape(degree, &[sum.rows])?
            && matches!(self.origin(degree), Some(Origin::Degree(ids)) if ids == sum.ends[1])
        {
            let mean = self.aggregate(Messages { reduce: "mean", ..sum })?;
            return self.expand(mean, &b.shape);
        }
        self.pair("div", a, b)
    }
}
