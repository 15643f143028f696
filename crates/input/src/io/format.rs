//! What kind of file this is, told from its first bytes.

use std::io::Read;

use flate2::read::MultiGzDecoder;

use super::{Limit, Limits, ReadError, Source};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    Text,
    Workbook,
    Hdf5,
    MatrixMarket,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Packaging {
    pub format: Format,
    pub gzipped: bool,
}

const GZIP: &[u8] = b"\x1f\x8b";
const SNIFFED: u64 = 4096;

const FROM_R: &str = "this is an R data file (.rds or .RData); load it in R and save the table with \
                      write.csv(x, \"table.csv\"), taking assay(x) or exprs(x) of a Bioconductor object";
const FROM_READS: &str = "this file holds sequencing reads (FASTQ); quantify them with salmon or STAR \
                          and bring the table of counts";
const FROM_ALIGNMENTS: &str = "this file holds aligned reads (BAM, SAM or CRAM); count them by gene with \
                               featureCounts or HTSeq and bring the table of counts";
const UNPACK: &str = "this kind of archive cannot be read (gzip can); unpack it and bring the tables inside";

/// Files that people bring by mistake, by their first bytes, with the way to a table.
const FOREIGN: &[(&[&[u8]], &str)] = &[
    (&[b"RDX2\n", b"RDX3\n", b"RDA2\n", b"RDA3\n", b"X\n\0\0\0", b"A\n2\n", b"A\n3\n"], FROM_R),
    (&[b"BAM\x01", b"CRAM\x02", b"CRAM\x03", b"@HD\tVN:", b"@SQ\tSN:"], FROM_ALIGNMENTS),
    (
        &[b"IDAT\x01", b"IDAT\x03"],
        "this is a raw Illumina array file (IDAT); process it with minfi or sesame and bring the table of beta values",
    ),
    (
        &[b"\xd0\xcf\x11\xe0"],
        "this is an old (.xls) or password-protected Excel file; save it in Excel as a plain .xlsx or as .csv",
    ),
    (&[b"%PDF-"], "this is a PDF, not a table; bring the table as text or as an .xlsx workbook"),
    (&[b"\xfd7zXZ", b"BZh9", b"\x28\xb5\x2f\xfd", b"7z\xbc\xaf", b"Rar!\x1a", GZIP], UNPACK),
];

impl Packaging {
    /// Refuses files that are too large or hold no table, saying how to get one from them.
    pub fn of(source: &dyn Source, limits: &Limits) -> Result<Self, ReadError> {
        let name = source.name();
        limits.check(Limit::FileSize, source.size(), name)?;
        let open = || source.open().map_err(|error| ReadError::in_file(name, error.to_string()));
        let start_of = |stream: &mut dyn Read| {
            let mut start = Vec::new();
            stream
                .take(SNIFFED)
                .read_to_end(&mut start)
                .map_err(|error| ReadError::unreadable(name, error))?;
            Ok::<_, ReadError>(start)
        };
        let mut start = start_of(&mut open()?)?;
        let gzipped = start.starts_with(GZIP);
        if gzipped {
            start = start_of(&mut MultiGzDecoder::new(open()?))?;
        }
        let format = match &start[..] {
            [b'P', b'K', 3, 4, ..] => Format::Workbook,
            [0x89, b'H', b'D', b'F', ..] => Format::Hdf5,
            _ if start.starts_with(b"%%MatrixMarket") => Format::MatrixMarket,
            _ => Format::Text,
        };
        let problem = match format {
            Format::Text => foreign(&start, name),
            Format::Workbook | Format::Hdf5 if gzipped => {
                Some("unpack this file with gunzip and bring what is inside")
            }
            _ => None,
        };
        problem.map_or(Ok(Self { format, gzipped }), |problem| Err(ReadError::in_file(name, problem)))
    }
}

fn foreign(start: &[u8], name: &str) -> Option<&'static str> {
    let known = FOREIGN.iter().find(|(marks, _)| marks.iter().any(|mark| start.starts_with(mark)));
    let third_line = start.split(|&byte| byte == b'\n').nth(2).unwrap_or_default();
    let name = name.to_lowercase();
    match known {
        // R may pack its files with bzip2 or xz, which hides their own mark.
        Some(_) if [".rds", ".rda", ".rdata"].iter().any(|ending| name.ends_with(ending)) => Some(FROM_R),
        Some((_, advice)) => Some(advice),
        None if start.starts_with(b"@") && third_line.starts_with(b"+") => Some(FROM_READS),
        None if start.get(257..262) == Some(b"ustar") => Some(UNPACK),
        None => None,
    }
}
