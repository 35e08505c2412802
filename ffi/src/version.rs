//! The library's version.

/// The major version of this header.
pub const GRAFLOW_VERSION_MAJOR: u32 = 0;
/// The minor version of this header. Before 1.0, a new one may change the ABI.
pub const GRAFLOW_VERSION_MINOR: u32 = 1;
/// The patch version of this header.
pub const GRAFLOW_VERSION_PATCH: u32 = 0;

/// The version of the linked library, as major * 1000000 + minor * 1000 + patch.
#[unsafe(no_mangle)]
pub extern "C" fn graflow_version() -> u32 {
    (GRAFLOW_VERSION_MAJOR * 1000 + GRAFLOW_VERSION_MINOR) * 1000 + GRAFLOW_VERSION_PATCH
}

#[test]
fn the_header_has_the_version_of_the_package() {
    let parts = env!("CARGO_PKG_VERSION").split('.').map(|part| part.parse::<u32>().unwrap());
    assert_eq!(parts.fold(0, |version, part| version * 1000 + part), graflow_version());
}
