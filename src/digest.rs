//! blake3 digests, and a hasher whose fields cannot run together.

use std::fmt;
use std::io::{self, Read};

use bytemuck::{Pod, Zeroable};
use serde::{Deserialize, Serialize};

#[derive(
    Clone,
    Copy,
    Default,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Hash,
    Serialize,
    Deserialize,
    Pod,
    Zeroable,
)]
#[repr(transparent)]
pub struct Digest(pub [u8; 32]);

impl Digest {
    pub fn of(bytes: impl AsRef<[u8]>) -> Self {
        blake3::hash(bytes.as_ref()).into()
    }

    pub fn of_reader(reader: impl Read) -> io::Result<Self> {
        Ok(blake3::Hasher::new().update_reader(reader)?.finalize().into())
    }

    /// Equal to no other digest. It stands for what could not be read, so that a pass is never
    /// reused across it.
    pub fn unique() -> Self {
        use std::hash::{BuildHasher, RandomState};
        let random = || RandomState::new().hash_one(std::process::id());
        Hasher::new("unique").number(random()).number(random()).finish()
    }

    pub fn from_hex(text: &str) -> Option<Self> {
        blake3::Hash::from_hex(text).ok().map(Self::from)
    }

    /// The first 16 hex digits: enough for a file name or a table of local state.
    pub fn short(&self) -> String {
        format!("{:016x}", self.number())
    }

    pub fn number(&self) -> u64 {
        u64::from_be_bytes(std::array::from_fn(|i| self.0[i]))
    }
}

impl From<blake3::Hash> for Digest {
    fn from(hash: blake3::Hash) -> Self {
        Self(hash.into())
    }
}

impl fmt::Display for Digest {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.pad(&blake3::Hash::from(self.0).to_hex())
    }
}

impl fmt::Debug for Digest {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.pad(&self.short())
    }
}

/// Hashes a sequence of fields. It buffers them, since blake3 is several times faster on long runs.
#[derive(Clone)]
pub struct Hasher(Vec<u8>);

impl Hasher {
    /// `purpose` keeps digests of different kinds of thing apart.
    pub fn new(purpose: &str) -> Self {
        let mut hasher = Self(Vec::with_capacity(512));
        hasher.bytes(purpose);
        hasher
    }

    pub fn bytes(&mut self, field: impl AsRef<[u8]>) -> &mut Self {
        let field = field.as_ref();
        self.0.extend_from_slice(&(field.len() as u32).to_le_bytes());
        self.0.extend_from_slice(field);
        self
    }

    pub fn number(&mut self, field: u64) -> &mut Self {
        self.0.extend_from_slice(&field.to_le_bytes());
        self
    }

    pub fn digest(&mut self, field: Digest) -> &mut Self {
        self.0.extend_from_slice(&field.0);
        self
    }

    pub fn finish(&self) -> Digest {
        Digest::of(&self.0)
    }

    /// A fast hash, for local state. Keys use [`Self::finish`].
    pub fn quick(&self) -> u64 {
        xxhash_rust::xxh3::xxh3_64(&self.0)
    }

    /// The same, where very many values must stay apart.
    pub fn wide(&self) -> [u8; 16] {
        xxhash_rust::xxh3::xxh3_128(&self.0).to_le_bytes()
    }
}
