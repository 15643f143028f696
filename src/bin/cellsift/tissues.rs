//! `cellsift tissues`.

use std::io::{self, Write};

use cellsift::analysis::{Host, Session};
use cellsift::atlas::{Tissue, TissueProfiles};

pub fn run() -> anyhow::Result<()> {
    let (session, mut out) = (Session::new(Host::NATIVE), io::stdout().lock());
    for tissue @ Tissue { name, credit, lacks, checked, rest, .. } in Tissue::ALL {
        let profiles = TissueProfiles::from_gzip(tissue, session.data_file(&tissue.files()[0])?)?;
        let cell_types = Vec::from_iter(profiles.table.columns.iter().map(String::as_str).chain(*rest));
        writeln!(out, "{name}: {}\n  From {credit}.\n  {lacks} {checked}", cell_types.join(", "))?;
    }
    Ok(())
}
