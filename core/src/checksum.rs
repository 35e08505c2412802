//! The CRC-32 of zlib, which guards model and tree images.
//!
//! A host computes it with carry-less multiplies. A device has none, and little flash for tables.

#[cfg(not(target_os = "none"))]
pub use crc32fast::Hasher as Checksum;

#[cfg(target_os = "none")]
pub type Checksum = crc::Digest<'static, u32>;

/// The checksum of no bytes, to `update` and `finalize`.
pub fn start() -> Checksum {
    cfg_select! {
        target_os = "none" => {
            static CRC: crc::Crc<u32> = crc::Crc::<u32>::new(&crc::CRC_32_ISO_HDLC);
            CRC.digest()
        }
        _ => Checksum::new(),
    }
}

/// The checksum of `bytes`.
pub fn of(bytes: &[u8]) -> u32 {
    let mut checksum = start();
    checksum.update(bytes);
    checksum.finalize()
}
