//! Any file that holds a table, as a stream of UTF-8.

use std::cell::Cell;
use std::io::{self, BufReader, Cursor, Read};
use std::rc::Rc;

use chardetng::{EncodingDetector, Iso2022JpDetection, Utf8Detection};
use encoding_rs::UTF_8;
use encoding_rs_io::DecodeReaderBytesBuilder;
use flate2::bufread::MultiGzDecoder;

use super::{Format, Limit, Limits, Packaging, ReadError, Source, workbook};
use crate::progress::Progress;

/// The bytes from which the encoding is told.
const SAMPLE: u64 = 1 << 18;

pub(super) struct Text {
    pub file: String,
    pub packaging: Packaging,
    pub limits: Limits,
    /// A workbook's sheets, and the one being read.
    pub sheets: Vec<String>,
    pub sheet: Option<String>,
    pub progress: Progress,
    reader: Box<dyn Read>,
    size: u64,
    taken: Rc<Cell<u64>>,
    reported: f64,
    unpacked: u64,
}

impl Text {
    pub fn open(
        source: &dyn Source,
        sheet: Option<&str>,
        limits: &Limits,
        progress: &Progress,
    ) -> Result<Self, ReadError> {
        let (file, packaging) = (source.name(), Packaging::of(source, limits)?);
        let unreadable = |error| ReadError::unreadable(file, error);
        let taken = Rc::new(Cell::new(0));
        let (mut size, mut sheets, mut chosen) = (source.size(), Vec::new(), None);
        let reader: Box<dyn Read> = match packaging.format {
            Format::Hdf5 => {
                let problem = "this is an HDF5 file, which can only serve as a single-cell reference; \
                               bring this table as text or as an .xlsx workbook";
                return Err(ReadError::in_file(file, problem));
            }
            Format::Workbook => {
                let sheet = workbook::read_sheet(source, sheet, limits, progress)?;
                (size, sheets, chosen) = (sheet.text.len() as u64, sheet.all_names, Some(sheet.name));
                Box::new(Counted(Cursor::new(sheet.text), taken.clone()))
            }
            Format::Text | Format::MatrixMarket => {
                let bytes = Counted(source.open().map_err(unreadable)?, taken.clone());
                if packaging.gzipped {
                    decoded(MultiGzDecoder::new(BufReader::with_capacity(1 << 16, bytes)))
                } else {
                    decoded(bytes)
                }
                .map_err(unreadable)?
            }
        };
        Ok(Self {
            file: file.to_owned(),
            packaging,
            limits: *limits,
            sheets,
            sheet: chosen,
            reader,
            progress: progress.clone(),
            size,
            taken,
            reported: 0.0,
            unpacked: 0,
        })
    }

    /// Appends `amount` bytes; false if the file ended first.
    pub fn append(&mut self, amount: usize, out: &mut Vec<u8>) -> Result<bool, ReadError> {
        let (start, mut filled) = (out.len(), 0);
        out.resize(start + amount, 0);
        while filled < amount {
            match self.reader.read(&mut out[start + filled..]) {
                Ok(0) => break,
                Ok(read) => filled += read,
                Err(error) => return Err(ReadError::unreadable(&self.file, error)),
            }
        }
        out.truncate(start + filled);
        self.unpacked += filled as u64;
        self.limits.check(Limit::UnpackedSize, self.unpacked, &self.file)?;
        let share = self.share_read();
        self.progress.advance(share - std::mem::replace(&mut self.reported, share))?;
        Ok(filled == amount)
    }

    /// The likely length of the whole text, from how much the file has given so far.
    pub fn expected_size(&self) -> f64 {
        self.unpacked as f64 / self.share_read()
    }

    fn share_read(&self) -> f64 {
        (self.taken.get().max(1) as f64 / self.size.max(1) as f64).min(1.0)
    }
}

fn decoded(mut bytes: impl Read + 'static) -> io::Result<Box<dyn Read>> {
    let mut sample = Vec::with_capacity(SAMPLE as usize);
    bytes.by_ref().take(SAMPLE).read_to_end(&mut sample)?;
    let mut detector = EncodingDetector::new(Iso2022JpDetection::Deny);
    detector.feed(&sample, sample.len() < SAMPLE as usize);
    let encoding = Some(detector.guess(None, Utf8Detection::Allow)).filter(|&encoding| encoding != UTF_8);
    let mut decoder = DecodeReaderBytesBuilder::new();
    decoder.encoding(encoding).bom_override(true).utf8_passthru(true).strip_bom(true);
    Ok(Box::new(decoder.build(Cursor::new(sample).chain(bytes))))
}

/// Adds the bytes read to a counter that outlives the decoders around it.
struct Counted<R>(R, Rc<Cell<u64>>);

impl<R: Read> Read for Counted<R> {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        let read = self.0.read(out)?;
        self.1.set(self.1.get() + read as u64);
        Ok(read)
    }
}
