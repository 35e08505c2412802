//! Flow fields and the files of a frame.
