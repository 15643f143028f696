use std::sync::Arc;

/// Named bytes, such as a simulated table.
#[derive(Clone)]
pub struct MemoryFile {
    pub name: String,
    pub bytes: Arc<[u8]>,
}

impl MemoryFile {
    pub fn new(name: &str, bytes: impl Into<Arc<[u8]>>) -> Self {
        Self { name: name.to_owned(), bytes: bytes.into() }
    }

    pub fn bytes(&self) -> &[u8] {
        &self.bytes
    }
}
