//! The one test that every operator goes through. Each area lists its cases; [`suite`] checks them.

mod case;
mod gradients;
mod promises;
mod suite;

mod basic;
mod conv;
mod deform;
mod dense;
mod flow;
mod hetero;
mod image;
mod logic;
mod segment;
mod sparse;
mod tree;

use case::Case;
use suite::Suite;
