//! Reads the health scripts out of Argo CD's binary.
//!
//! Go stores an `embed.FS` as a slice header that points just past itself, followed by one 48-byte entry for each
//! file: the address and length of its name, those of its data, and a hash.

use std::collections::BTreeMap;
use std::io::{self, Read, Seek, SeekFrom};

const WORD: usize = 8;
const HEADER_BYTES: u64 = 24;
const ENTRY_BYTES: u64 = 48;
/// Small for the fuzzer, whose inputs would never reach a second block.
const BLOCK_BYTES: u64 = if cfg!(fuzzing) { 64 } else { 1 << 20 };
const MAX_NAME_BYTES: u64 = 512;
const MAX_SCRIPT_BYTES: u64 = 1 << 20;
/// Bound the work and memory that a file which only looks right can cause.
const MAX_ENTRIES: u64 = 200_000;
const MAX_TOTAL_BYTES: usize = 32 << 20;
const MAX_SEGMENTS: u64 = 64;

struct Segment {
    offset: u64,
    address: u64,
    length: u64,
    is_code: bool,
}

struct Binary<R> {
    file: R,
    segments: Vec<Segment>,
}

fn invalid(reason: &str) -> io::Error {
    io::Error::new(io::ErrorKind::InvalidData, reason)
}

fn little_endian(bytes: &[u8]) -> u64 {
    bytes
        .iter()
        .rev()
        .fold(0, |value, byte| value << 8 | u64::from(*byte))
}

fn read_at(file: &mut (impl Read + Seek), offset: u64, length: u64) -> io::Result<Vec<u8>> {
    let mut bytes = vec![0; usize::try_from(length).map_err(io::Error::other)?];
    file.seek(SeekFrom::Start(offset))?;
    file.read_exact(&mut bytes).map(|()| bytes)
}

/// By `<group>/<Kind>/health.lua`.
pub fn scripts(file: impl Read + Seek) -> io::Result<BTreeMap<String, Vec<u8>>> {
    let mut binary = Binary::open(file)?;
    let (mut scripts, mut entries, mut bytes) = (BTreeMap::new(), 0, 0);
    // Code is searched last, as it is large. GNU ld puts read-only data in the same segment on arm64.
    for in_code in [false, true] {
        for (table, count) in binary.tables(in_code)? {
            for index in 0..count {
                entries += 1;
                if entries > MAX_ENTRIES || bytes > MAX_TOTAL_BYTES {
                    return Err(invalid("it embeds far more than Argo CD does"));
                }
                // Other slices have the same header, and fail here.
                let Some(entry) = binary.entry(table.saturating_add(index * ENTRY_BYTES)) else {
                    break;
                };
                bytes += entry.as_ref().map_or(0, |(_, script)| script.len());
                scripts.extend(entry);
            }
        }
        if !scripts.is_empty() {
            return Ok(scripts);
        }
    }
    Err(invalid("it embeds no health script"))
}

impl<R: Read + Seek> Binary<R> {
    fn open(mut file: R) -> io::Result<Self> {
        let header = read_at(&mut file, 0, 64)
            .ok()
            .filter(|header| header.starts_with(b"\x7fELF\x02\x01"));
        let header =
            header.ok_or_else(|| invalid("it is not a 64-bit little-endian ELF program"))?;
        let [table, size, count] =
            [&header[32..40], &header[54..56], &header[56..58]].map(little_endian);
        let mut segments = Vec::new();
        for index in 0..count.min(MAX_SEGMENTS) {
            let entry = read_at(&mut file, table.saturating_add(index * size), 56)?;
            let [kind, flags, offset, address, length] =
                [0..4, 4..8, 8..16, 16..24, 32..40].map(|range| little_endian(&entry[range]));
            if kind == 1
                && address
                    .checked_add(length)
                    .and(offset.checked_add(length))
                    .is_some()
            {
                segments.push(Segment {
                    offset,
                    address,
                    length,
                    is_code: flags & 1 == 1,
                });
            }
        }
        Ok(Self { file, segments })
    }

    /// The address and length of everything that looks like a table.
    fn tables(&mut self, in_code: bool) -> io::Result<Vec<(u64, u64)>> {
        let mut tables = Vec::new();
        for segment in self
            .segments
            .iter()
            .filter(|segment| segment.is_code == in_code)
        {
            let misalignment = segment.address.wrapping_neg() % WORD as u64;
            for start in (misalignment..segment.length)
                .step_by(usize::try_from(BLOCK_BYTES).map_err(io::Error::other)?)
            {
                let block = read_at(
                    &mut self.file,
                    segment.offset + start,
                    (segment.length - start).min(BLOCK_BYTES + 16),
                )?;
                let mut table = (segment.address + start).wrapping_add(HEADER_BYTES);
                for header in block.as_chunks::<WORD>().0.windows(3) {
                    if u64::from_le_bytes(header[0]) == table
                        && header[1] == header[2]
                        && (tables.len() as u64) < MAX_ENTRIES
                    {
                        tables.push((table, u64::from_le_bytes(header[1]).min(MAX_ENTRIES)));
                    }
                    table = table.wrapping_add(WORD as u64);
                }
            }
        }
        Ok(tables)
    }

    fn read(&mut self, address: u64, length: u64) -> Option<Vec<u8>> {
        let end = address.checked_add(length)?;
        let segment = self.segments.iter().find(|segment| {
            segment.address <= address && end <= segment.address + segment.length
        })?;
        read_at(
            &mut self.file,
            segment.offset + (address - segment.address),
            length,
        )
        .ok()
    }

    /// `None` if this is no entry, and `Some(None)` if it is of some other file.
    #[expect(clippy::option_option, reason = "both absences are named above")]
    fn entry(&mut self, address: u64) -> Option<Option<(String, Vec<u8>)>> {
        let entry = self.read(address, ENTRY_BYTES)?;
        let [name, name_length, data, data_length] =
            [0, 8, 16, 24].map(|at| little_endian(&entry[at..at + WORD]));
        let name = String::from_utf8(self.read(
            name,
            Some(name_length).filter(|length| (1..=MAX_NAME_BYTES).contains(length))?,
        )?)
        .ok()?;
        // The name becomes a path, so it must not be able to leave the folder.
        let is_plain = |part: &str| {
            !part.is_empty()
                && !part.starts_with('.')
                && part
                    .bytes()
                    .all(|byte| byte.is_ascii_alphanumeric() || b"._-".contains(&byte))
        };
        let is_script = name.ends_with("/health.lua")
            && name.split('/').count() <= 3
            && name.split('/').all(is_plain);
        Some(if is_script && data_length <= MAX_SCRIPT_BYTES {
            Some((name, self.read(data, data_length)?))
        } else {
            None
        })
    }
}

#[cfg(test)]
mod tests {
    use std::io::Cursor;

    use proptest::prelude::*;

    use super::*;

    /// A program with one data segment that embeds one file.
    fn program(name: &str) -> Vec<u8> {
        let words = |words: &[u64]| {
            words
                .iter()
                .flat_map(|word| word.to_le_bytes())
                .collect::<Vec<_>>()
        };
        let (base, length) = (0x40_0000, name.len() as u64);
        let header = words(&[
            u64::from_le_bytes(*b"\x7fELF\x02\x01\x01\0"),
            0,
            0,
            0,
            64,
            0,
            56 << 48,
            1,
        ]);
        let segment = words(&[1 | 4 << 32, 0, base, 0, 192 + 3 + length, 0, 0]);
        let table = words(&[base + 144, 1, 1, base + 195, length, base + 192, 3, 0, 0]);
        [
            header,
            segment,
            table,
            b"lua".to_vec(),
            name.as_bytes().to_vec(),
        ]
        .concat()
    }

    #[test]
    fn finds_scripts_and_refuses_names_that_leave_the_folder() {
        assert_eq!(
            scripts(Cursor::new(program("a.io/B/health.lua"))).unwrap()["a.io/B/health.lua"],
            b"lua"
        );
        for name in ["../B/health.lua", "/B/health.lua", "a.io/B/action.lua"] {
            assert!(scripts(Cursor::new(program(name))).is_err(), "{name}");
        }
    }

    #[test]
    fn finds_scripts_that_share_the_code_segment() {
        let mut bytes = program("a.io/B/health.lua");
        // The flags of the only segment: readable and executable.
        bytes[68] = 5;
        assert_eq!(
            scripts(Cursor::new(bytes)).unwrap()["a.io/B/health.lua"],
            b"lua"
        );
    }

    proptest! {
        #![proptest_config(crate::testing::seeded(2000))]

        #[test]
        fn a_damaged_program_gives_an_error_or_safe_names(damage in prop::collection::vec((0..212_usize, prop_oneof![Just(255), any::<u8>()]), 1..9)) {
            let mut bytes = program("a.io/B/health.lua");
            for (at, byte) in damage {
                bytes[at] = byte;
            }
            let names = scripts(Cursor::new(bytes)).unwrap_or_default().into_keys();
            prop_assert!(names.into_iter().all(|name| !name.starts_with(['/', '.']) && !name.contains("/.")));
        }
    }
}
