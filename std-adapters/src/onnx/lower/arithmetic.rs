//! Broadcasting, and the element-wise operations that every lowering uses.

use super::*;

/// The axes to which two shapes broadcast.
fn broadcast(a: &[Axis], b: &[Axis]) -> Result<Shape<Axis>> {
    let at = |shape: &[Axis], back: usize| shape.iter().rev().nth(back).copied().unwrap_or(ONE);
    let mut shape = Shape::default();
    for back in (0..a.len().max(b.len())).rev() {
        let (a, b) = (at(a, back), at(b, back));
        shape.push(match (a.as_fixed(), b.as_fixed()) {
            (_, Some(1)) => a,
            (Some(1) | None, _) => b,
            (Some(a), Some(b)) if a != b => {
                return Err(Error::invalid(format_args!("lengths {a} and {b} do not broadcast")));
            }
            _ => a,
        })?;
    }
    Ok(shape)
}

impl<'a> Lowering<'_, 'a> {
    /// `x` broadcast against `shape`.
    pub fn expand(&mut self, x: Term, shape: &[Axis]) -> Result<Term> {
        let shape = broadcast(&x.shape, shape)?;
        if shape == x.shape {
            return Ok(x);
        }
        let of = self.with_rank(self.unexpanded(x), shape.len())?;
        // A dim that meets another dim must be as long, which a reshape checks in each frame.
        let met =
            of.shape.iter().zip(&*shape).map(|(&own, &to)| match (own.as_dim(), to.as_dim()) {
                (Some(_), Some(_)) => to,
                _ => own,
            });
        let of = self.reshape(of, &Shape::collect(met)?)?;
        if shape == of.shape {
            return Ok(of);
        }
        let stored: Vec<_> = of.order[..shape.len()].iter().map(|&axis| shape[axis]).collect();
        let term = self.map(&dense::Expand, of, &[("shape", stored[..].into())])?;
        Ok(self.made(term, Origin::Expand(of)))
    }

    /// Calls an operator that broadcasts its inputs. It reads them as they were before any Expand.
    fn broadcasting(
        &mut self,
        operator: &'a dyn Operator,
        inputs: &[Term],
        attributes: &[(&str, Attr<'_>)],
    ) -> Result<Term> {
        let small: Vec<_> = inputs.iter().map(|&input| self.unexpanded(input)).collect();
        let (order, rank) = (self.common_order(&small), small.iter().map(Term::rank).max());
        let mut values = Vec::new();
        for &input in &small {
            let input =
                if order == PLAIN { input } else { self.with_rank(input, rank.unwrap_or(0))? };
            values.push(self.arranged(input, order)?);
        }
        let term = self.emit(operator, &values, attributes, order)?;
        let mut expanded = inputs.iter().zip(&small).filter(|(input, small)| input != small);
        expanded.try_fold(term, |term, (input, _)| self.expand(term, &input.shape))
    }

    /// Arithmetic on two terms of one dtype. `operation` is one of [`logic::Integer`]'s.
    pub fn pair(&mut self, operation: &'static str, a: Term, b: Term) -> Result<Term> {
        ensure(a.dtype == b.dtype, "the inputs must have one dtype")?;
        if a.dtype != DType::F32 {
            let wide = [self.cast(a, DType::I64)?, self.cast(b, DType::I64)?];
            let term =
                self.broadcasting(&logic::Integer, &wide, &[("operation", operation.into())])?;
            return self.cast(term, a.dtype);
        }
        let operator: &dyn Operator = match operation {
            "mul" | "div" if self.filling(b) == Some(1.0) => return self.expand(a, &b.shape),
            "mul" if self.filling(a) == Some(1.0) => return self.expand(b, &a.shape),
            "add" => &dense::Add,
            "sub" => &dense::Sub,
            "mul" => &dense::Mul,
            "div" => &dense::Div,
            "pow" => &dense::Pow,
            "min" => &dense::Minimum,
            "max" => &dense::Maximum,
            _ => return Err(refuse("dtype f32")),
        };
        let term = self.broadcasting(operator, &[a, b], &[])?;
        // An expanded result keeps that origin, and hands this one to what it was expanded from.
        let origin = Origin::Pair(operation, self.unexpanded(a), self.unexpanded(b));
        self.made(self.unexpanded(term), origin);
        Ok(term)
    }

    /// Arithmetic on `x` and a number.
    pub fn with_number(&mut self, operation: &'static str, x: Term, number: f32) -> Result<Term> {
        let number = self.number(number, x.dtype)?;
        self.pair(operation, x, number)
    }

    pub fn number(&mut self, number: f32, dtype: DType) -> Result<Term> {
        let number = self.scalar(number)?;
        self.cast(number, dtype)
    }

    /// `test` is one of [`logic::Compare`]'s.
    pub fn compare(&mut self, test: &str, a: Term, b: Term) -> Result<Term> {
        ensure(a.dtype == b.dtype, "the inputs must have one dtype")?;
        let is_rare = matches!(a.dtype, DType::I8 | DType::I16 | DType::U16);
        let dtype = if is_rare { DType::I32 } else { a.dtype };
        let inputs = [self.cast(a, dtype)?, self.cast(b, dtype)?];
        self.broadcasting(&logic::Compare, &inputs, &[("test", test.into())])
    }

    pub fn compare_with(&mut self, test: &str, x: Term, number: f32) -> Result<Term> {
        let number = self.number(number, x.dtype)?;
        self.compare(test, x, number)
    }

    pub fn select(&mut self, condition: Term, a: Term, b: Term) -> Result<Term> {
        self.broadcasting(&logic::Select, &[condition, a, b], &[])
    }

    /// Converts exactly: a value that `dtype` cannot hold is an error.
    pub fn cast(&mut self, x: Term, dtype: DType) -> Result<Term> {
        if x.dtype == dtype {
            return Ok(x);
        }
        let small = self.unexpanded(x);
        let term = self.map(&dense::Cast, small, &[("to", dtype.name().into())])?;
        if (x.dtype, dtype) == (DType::U32, DType::I64) {
            self.made(term, Origin::Widened(small));
        }
        self.expand(term, &x.shape)
    }

    /// The i64 numbers from 0 up to `length`.
    pub fn count_to(&mut self, length: Axis) -> Result<Term> {
        let range = self.call(&logic::Range, &[], &[("length", [length][..].into())])?;
        self.cast(range, DType::I64)
    }
}
