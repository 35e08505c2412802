//! Flow, frame, depth and mask files.
