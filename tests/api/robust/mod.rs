//! Too little of a file, or too little room, is an error in every system.

mod cuts;
mod room;
mod text;
