//! The entries of a project file, none of which is trusted to have the size that it claims.

use std::collections::HashSet;
use std::fmt::Display;
use std::io::{self, Read};
use std::rc::Rc;

use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use zip::ZipArchive;

use super::FORMAT_VERSION;
use super::stored::{self, Manifest};
use crate::analysis::Recipe;
use crate::analysis::share::VERSION;
use crate::io::{Limit, Limits, ReadError, Source, Stream, excerpt};
use crate::methods::{Method, MethodOptions, uncalibrated};
use crate::progress::Progress;

/// Keeps an input file of a project, given its name and content, somewhere that it can be read again.
/// The name is the user's own text, and not a safe path.
pub type Unpack<'a> = dyn FnMut(&str, &mut dyn Read) -> io::Result<Rc<dyn Source>> + 'a;

pub(super) struct Reader<'a> {
    name: &'a str,
    zip: ZipArchive<Box<dyn Stream>>,
    limits: Limits,
    per_byte: Progress,
    /// Each entry is read at most once, so that their total size bounds the work.
    visited: HashSet<String>,
}

impl<'a> Reader<'a> {
    pub fn new(source: &'a dyn Source, limits: Limits, progress: &Progress) -> Result<Self, ReadError> {
        let name = source.name();
        limits.check(Limit::FileSize, source.size(), name)?;
        let stream = source.open().map_err(|error| ReadError::in_file(name, error.to_string()))?;
        let zip = ZipArchive::new(stream).ok().filter(|zip| zip.index_for_name(stored::MANIFEST).is_some());
        let zip = zip.ok_or_else(|| not_a_project(name))?;
        let sizes = (0..zip.len()).filter_map(|index| Some(zip.by_index_data(index).ok()?.size()));
        let size = sizes.fold(0, u64::saturating_add);
        limits.check(Limit::UnpackedSize, size, name)?;
        let per_byte = progress.part(1.0 / size.max(1) as f64);
        Ok(Self { name, zip, limits, per_byte, visited: HashSet::new() })
    }

    pub fn damaged(&self, detail: impl Display) -> ReadError {
        let detail = detail.to_string();
        let detail = &detail[..detail.floor_char_boundary(200)];
        ReadError::in_file(self.name, format!("this project is damaged ({detail}); open another copy of it"))
    }

    /// Refuses the project unless `is_sound`.
    pub fn require(&self, is_sound: bool, part: &str) -> Result<(), ReadError> {
        if is_sound { Ok(()) } else { Err(self.misfit(part)) }
    }

    pub fn misfit(&self, part: &str) -> ReadError {
        self.damaged(format!("its {part} do not fit the rest"))
    }

    pub fn manifest(&mut self) -> Result<Manifest, ReadError> {
        let content = self.value(stored::MANIFEST)?;
        let version = content["format_version"].as_u64().filter(|_| content["format"] == stored::FORMAT);
        match version {
            Some(1..=FORMAT_VERSION) => {
                serde_json::from_value(upgraded(content)).map_err(|error| self.damaged(error))
            }
            Some(0) | None => Err(not_a_project(self.name)),
            Some(version) => {
                let writer = excerpt(content["written_by"].as_str().unwrap_or("unknown"));
                let problem = format!(
                    "this project was saved by a newer cellsift ({writer}, format {version}), and this one \
                     ({VERSION}) reads up to format {FORMAT_VERSION}; open it with the latest cellsift"
                );
                Err(ReadError::in_file(self.name, problem))
            }
        }
    }

    pub fn json<T: DeserializeOwned>(&mut self, entry: &str) -> Result<T, ReadError> {
        serde_json::from_value(self.value(entry)?).map_err(|error| self.damaged(format!("{entry}: {error}")))
    }

    fn value(&mut self, entry: &str) -> Result<Value, ReadError> {
        self.limits.check(Limit::LabelSize, self.size(entry)?, self.name)?;
        let text = self.content(entry)?;
        serde_json::from_slice(&text).map_err(|error| self.damaged(format!("{entry}: {error}")))
    }

    pub fn bytes(&mut self, entry: &str, length: u64) -> Result<Vec<u8>, ReadError> {
        self.check_size(entry, length)?;
        self.limits.check(Limit::Cells, length, self.name)?;
        self.content(entry)
    }

    pub fn check_numbers(&self, entry: &str, rows: usize, columns: usize) -> Result<(), ReadError> {
        let length = (rows as u64).saturating_mul(columns as u64);
        self.check_size(entry, length.saturating_mul(size_of::<f64>() as u64))?;
        self.limits.check(Limit::Cells, length, self.name)
    }

    pub fn numbers(&mut self, entry: &str, rows: usize, columns: usize) -> Result<Vec<f64>, ReadError> {
        self.check_numbers(entry, rows, columns)?;
        Ok(self.content(entry)?.as_chunks().0.iter().map(|&bytes| f64::from_le_bytes(bytes)).collect())
    }

    pub fn input(&mut self, file: &stored::File, unpack: &mut Unpack) -> Result<Rc<dyn Source>, ReadError> {
        self.read(&file.entry, |content| unpack(&file.name, content))
    }

    fn size(&self, entry: &str) -> Result<u64, ReadError> {
        let found = self.zip.index_for_name(entry).and_then(|index| self.zip.by_index_data(index).ok());
        found.map(|found| found.size()).ok_or_else(|| self.damaged(format!("{entry} is missing")))
    }

    fn check_size(&self, entry: &str, size: u64) -> Result<(), ReadError> {
        self.require(self.size(entry)? == size, &format!("numbers in {entry}"))
    }

    fn content(&mut self, entry: &str) -> Result<Vec<u8>, ReadError> {
        let mut bytes = Vec::new();
        self.read(entry, |content| content.read_to_end(&mut bytes))?;
        Ok(bytes)
    }

    fn read<T>(
        &mut self,
        entry: &str,
        use_content: impl FnOnce(&mut dyn Read) -> io::Result<T>,
    ) -> Result<T, ReadError> {
        let left = self.size(entry)?;
        if !self.visited.insert(entry.to_owned()) {
            return Err(self.damaged(format!("{entry} is listed twice")));
        }
        let mut is_damaged = false;
        let result = match self.zip.by_name(entry) {
            Ok(mut content) => use_content(&mut Entry {
                content: &mut content,
                left,
                per_byte: &self.per_byte,
                is_damaged: &mut is_damaged,
            }),
            Err(error) => {
                is_damaged = true;
                Err(error.into())
            }
        };
        self.per_byte.check()?;
        result.map_err(|error| match is_damaged {
            true => self.damaged(format!("{entry}: {error}")),
            false => ReadError::in_file(self.name, format!("it could not be unpacked: {error}")),
        })
    }
}

fn not_a_project(name: &str) -> ReadError {
    let problem =
        "this is not a cellsift project, or it is damaged or cut short; choose a whole .cellsift file";
    ReadError::in_file(name, problem)
}

/// An entry's content, which must be as long as was declared. Its checksum is checked at its end.
struct Entry<'a> {
    content: &'a mut dyn Read,
    left: u64,
    per_byte: &'a Progress,
    /// Tells a fault of the project from one of the place where its content goes.
    is_damaged: &'a mut bool,
}

impl Read for Entry<'_> {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        let length = self.content.read(out).and_then(|length| {
            let ends_early = length == 0 && self.left > 0 && !out.is_empty();
            let left = self.left.checked_sub(length as u64).filter(|_| !ends_early);
            self.left = left.ok_or_else(|| io::Error::other("it is not as long as it claims"))?;
            Ok(length)
        });
        *self.is_damaged |= length.is_err();
        let length = length?;
        self.per_byte.advance(length as f64).map_err(io::Error::other)?;
        Ok(length)
    }
}

/// Results from before methods had robust errors stay as they are, so they get the warning that then went with them.
fn upgraded(mut manifest: Value) -> Value {
    let (saved, current) =
        (manifest["results"]["recipe"]["options"].clone(), json!(MethodOptions::default()));
    let comparisons = manifest.pointer_mut("/results/comparisons").and_then(Value::as_array_mut);
    let fits = comparisons.into_iter().flatten().filter_map(|each| each.get_mut("fits")?.as_array_mut());
    for fit in fits.flatten() {
        let Some(method) = fit["method"].as_str().and_then(|id| id.parse::<Method>().ok()) else { continue };
        let is_robust = |options: &Value| options[method.id()].get("robust_errors").is_some();
        if let Some(notices) =
            fit["notices"].as_array_mut().filter(|_| is_robust(&current) && !is_robust(&saved))
        {
            notices.push(json!(uncalibrated(method.about().name)));
        }
    }
    for path in ["/recipe", "/results/recipe"] {
        manifest.pointer_mut(path).into_iter().for_each(Recipe::add_newer_options);
    }
    manifest
}
