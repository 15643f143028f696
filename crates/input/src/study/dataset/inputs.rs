//! The files of a study, each with its role.

use std::mem::discriminant;
use std::rc::Rc;

use super::samples::Bulk;
use super::{DataError, FileChoices, FilePreview, InputFile, Role, parts, per_sample, roles, signature};
use crate::io::{Labelled, Limit, Limits, Source, is_among};
use crate::progress::Progress;

/// Cheap to clone: what was read is shared.
#[derive(Clone, Default)]
pub struct Inputs {
    files: Vec<InputFile>,
}

impl Inputs {
    /// Reads a file, which replaces one of the same name. If it fails, nothing changes.
    ///
    /// A file with a chosen role displaces the one that had the role, unless the two belong together:
    /// files of one sample each, the parts of a Matrix Market set, or collections of gene sets.
    pub fn add(
        &mut self,
        source: Rc<dyn Source>,
        choices: FileChoices,
        limits: &Limits,
        progress: &Progress,
    ) -> Result<(), DataError> {
        let new = parts::read(source, choices, limits, progress)?;
        let is_rival = |old: &InputFile| {
            new.choices.role.is_some() && old.role == new.choices.role && !can_share_role(old, &new)
        };
        let rivals: Vec<&str> = self.files.iter().filter(|old| is_rival(old)).map(InputFile::name).collect();
        let stays =
            |old: &&InputFile| old.name() != new.name() && !(is_rival(old) && old.choices.role.is_some());
        let mut files: Vec<InputFile> = self.files.iter().filter(stays).chain([&new]).cloned().collect();
        let likely_role = roles::assign(&mut files).pop();
        check_as(&new, likely_role)?;
        new.parts
            .iter()
            .filter(|_| new.choices.also.is_some())
            .try_for_each(|part| check_as(part, part.role))?;
        // A rival whose role was only a guess stays if it has found another.
        files.retain(|file| file.role.is_some() || !rivals.contains(&file.name()));
        self.files = files;
        Ok(())
    }

    pub fn remove(&mut self, name: &str) {
        self.files.retain(|file| file.name() != name);
        roles::assign(&mut self.files);
    }

    /// The other files that want the role of one of these, and could not share it.
    pub fn rivals_of(&self, names: &[String]) -> Vec<String> {
        let wanted = roles::assign(&mut self.files.clone());
        let (own, others): (Vec<_>, Vec<_>) =
            self.files.iter().zip(wanted).partition(|(file, _)| names.iter().any(|name| name == file.name()));
        let is_rival = |&(other, role): &(&InputFile, Role)| {
            own.iter().any(|&(file, own_role)| own_role == role && !can_share_role(file, other))
        };
        others.into_iter().filter(is_rival).map(|(file, _)| file.name().to_owned()).collect()
    }

    /// In the order in which they were added.
    pub fn files(&self) -> &[InputFile] {
        &self.files
    }

    pub fn sources(&self, role: Role) -> Vec<Rc<dyn Source>> {
        self.with_role(role).map(|file| file.source.clone()).collect()
    }

    pub fn previews(&self) -> Vec<FilePreview> {
        let also = |file: &InputFile| {
            self.parts().filter(|part| part.name() == file.name()).filter_map(|part| part.role).collect()
        };
        self.files.iter().map(|file| file.preview(also(file))).collect()
    }

    /// Genes in rows, each once and complete, on the scale of the file.
    pub fn signature(&self) -> Result<Option<Labelled>, DataError> {
        Ok(self.with_role(Role::Signature).next().map(signature::read).transpose()?.map(|(table, _)| table))
    }

    /// The files that have the role, or else the part of another that serves it.
    pub fn with_role(&self, role: Role) -> impl Iterator<Item = &InputFile> {
        self.files.iter().chain(self.parts()).filter(move |file| file.role == Some(role))
    }

    /// The parts of files that serve a role which no whole file has. Unless chosen, they give way to any reference.
    pub(super) fn parts(&self) -> impl Iterator<Item = &InputFile> {
        let is_reference = |role| matches!(role, Some(Role::Proportions | Role::Signature | Role::Cells));
        let has_reference = self.files.iter().any(|file| is_reference(file.role));
        let mut taken: Vec<Option<Role>> = self.files.iter().map(|file| file.role).collect();
        let used = self.files.iter().filter(|file| file.role.is_some());
        let parts =
            used.flat_map(|file| file.parts.iter().map(move |part| (part, file.choices.also.is_some())));
        parts.filter_map(move |(part, is_chosen)| {
            let is_free =
                !taken.contains(&part.role) && (is_chosen || !(has_reference && is_reference(part.role)));
            taken.push(part.role);
            is_free.then_some(part)
        })
    }
}

pub(super) fn can_share_role(a: &InputFile, b: &InputFile) -> bool {
    use super::file::Shape::{Barcodes, Features, MatrixMarket, Table, Unparsed};
    match (&a.content.shape, &b.content.shape) {
        (Table(a), Table(b)) => per_sample::is_one_sample(a) && per_sample::is_one_sample(b),
        (Unparsed(Role::GeneSets), Unparsed(Role::GeneSets)) => true,
        (a @ (MatrixMarket | Barcodes | Features), b @ (MatrixMarket | Barcodes | Features)) => {
            discriminant(a) != discriminant(b)
        }
        _ => false,
    }
}

/// Finds what is wrong with a file in its role, as far as the file alone shows.
fn check_as(file: &InputFile, role: Option<Role>) -> Result<(), DataError> {
    match role {
        Some(Role::Samples) if file.grid()?.header.len() < 2 => {
            let problem =
                "this file has one column; a table needs more, parted by tabs, commas or semicolons";
            return Err(DataError::in_file(file.name(), problem));
        }
        Some(Role::Signature) => _ = signature::read(file)?,
        Some(role @ (Role::Expression | Role::Proportions)) => {
            let table = file.numbers()?;
            if role == Role::Expression && roles::is_plainly_a_sheet(table) {
                let problem =
                    "this looks like a sample sheet, not a table of expression; add it as the sample sheet";
                return Err(DataError::in_file(file.name(), problem));
            }
            if role == Role::Proportions || !per_sample::is_one_sample(table) {
                table.check_header()?;
            }
            let limit = if role == Role::Expression { Limit::Samples } else { Limit::CellTypes };
            if !roles::is_stacked(table) {
                file.content.limits.check(
                    limit,
                    table.ids.len().min(table.columns.len()) as u64,
                    file.name(),
                )?;
            }
            let may_be_turned = file.is_transposed(|| {
                table.columns.len() > table.ids.len() || is_among(&table.corner, "sample sampleid")
            });
            if role == Role::Expression && !may_be_turned {
                Bulk::as_it_is(table).all_samples(file.name(), &mut Vec::new())?;
            }
        }
        _ => {}
    }
    Ok(())
}
