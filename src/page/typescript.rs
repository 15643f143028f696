//! The calls and their types, as TypeScript.

use std::collections::BTreeSet;
use std::path::Path;

use ts_rs::{Config, ExportError, TS, TypeVisitor};

use super::{Bytes, Download, Floats, PageFile, Partial, Refusal, Reply};

/// Writes `Calls.ts`, and a file for each type that it refers to.
pub fn write_typescript(folder: &Path) -> Result<(), ExportError> {
    let config = Config::new().with_out_dir(folder);
    let mut protocol = Protocol { config, imports: BTreeSet::new(), calls: String::new(), failure: None };
    Refusal::export_all(&protocol.config)?;
    super::session::describe(&mut protocol);
    super::explore::describe(&mut protocol);
    super::compare::describe(&mut protocol);
    super::share::describe(&mut protocol);
    super::lab::describe(&mut protocol);
    let Protocol { imports, calls, failure, .. } = protocol;
    failure.map_or(Ok(()), Err)?;
    let imports = String::from_iter(
        imports.iter().map(|name| format!("import type {{ {name} }} from \"./{name}\";\n")),
    );
    let text = format!(
        "// Generated from src/page by `./dev types`.\n{imports}\nexport type Calls = {{\n{calls}}};\n"
    );
    Ok(std::fs::write(folder.join("Calls.ts"), text)?)
}

pub(super) struct Protocol {
    config: Config,
    imports: BTreeSet<String>,
    calls: String,
    failure: Option<ExportError>,
}

impl Protocol {
    /// Also writes the type's file, and imports it.
    pub fn name_of<T: TS + 'static>(&mut self) -> String {
        self.visit::<T>();
        T::visit_generics(self);
        T::name(&self.config)
    }

    pub fn add(&mut self, doc: &[&str], name: &str, parameters: &[(&str, String)], value: &str) {
        if !doc.is_empty() {
            self.calls += &format!("  /**{} */\n", doc.concat());
        }
        let parameters =
            Vec::from_iter(parameters.iter().map(|(name, kind)| format!("{}: {kind}", camel_case(name))));
        self.calls += &format!("  {}({}): {value};\n", camel_case(name), parameters.join(", "));
    }
}

impl TypeVisitor for Protocol {
    fn visit<T: TS + 'static + ?Sized>(&mut self) {
        if T::output_path().is_some() && self.imports.insert(T::ident(&self.config)) {
            self.failure = self.failure.take().or(T::export_all(&self.config).err());
        }
    }
}

/// `www/engine/worker.ts` undoes this.
fn camel_case(name: &str) -> String {
    let mut words = name.split('_');
    let first = words.next().unwrap_or_default().to_owned();
    words.fold(first, |name, word| name + &word[..1].to_uppercase() + &word[1..])
}

pub(super) trait Replied {
    type Value;
}

impl<T> Replied for Reply<T> {
    type Value = T;
}

macro_rules! built_in {
    ($($rust:ty => $name:literal),*) => {$(
        impl TS for $rust {
            type WithoutGenerics = Self;
            type OptionInnerType = Self;

            fn name(_: &Config) -> String {
                $name.to_owned()
            }

            fn inline(config: &Config) -> String {
                Self::name(config)
            }
        }
    )*};
}

built_in!(PageFile => "File", Download => "Blob", Floats => "Float32Array", Bytes => "Uint8Array");

impl<T: TS> TS for Partial<T> {
    type WithoutGenerics = Self;
    type OptionInnerType = Self;

    fn name(config: &Config) -> String {
        format!("Partial<{}>", T::name(config))
    }

    fn inline(config: &Config) -> String {
        Self::name(config)
    }

    fn visit_generics(visitor: &mut impl TypeVisitor)
    where
        Self: 'static,
    {
        visitor.visit::<T>();
    }
}
