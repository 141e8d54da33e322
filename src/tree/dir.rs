//! One directory of a tree, laid out as it lies in the index: a header, fixed records, then names.

use std::borrow::Cow;
use std::sync::Arc;

use bytemuck::{Pod, Zeroable, bytes_of, cast_slice, from_bytes};

use super::buffer::Buffer;
use crate::content::{Content, Kind};
use crate::digest::{Digest, Hasher};
use crate::path;
use crate::stamp::Stamp;

/// An ignore rule matches it, or a directory above it.
pub const IGNORED: u8 = 1;
/// It is no file of the project: ignored and not tracked, another checkout, or gone.
pub const HIDDEN: u8 = 2;
/// It was not read, being large or unreadable. Its digest stands for its stamp.
pub const UNREAD: u8 = 4;
/// It was read so soon after a write that another write could leave its stamp the same.
pub const RACY: u8 = 8;

#[derive(Clone, Copy, PartialEq, Pod, Zeroable)]
#[repr(C, packed)]
pub struct Record {
    pub stamp: Stamp,
    pub digest: Digest,
    name_end: u32,
    /// One more than its place among the children, or 0.
    child: u32,
    pub kind: u8,
    pub flags: u8,
}

impl Record {
    pub fn new(kind: Kind) -> Self {
        Self { kind: kind as u8, ..Self::zeroed() }
    }

    #[inline]
    pub fn kind(&self) -> Kind {
        [Kind::File, Kind::Executable, Kind::Link, Kind::Dir][usize::from(self.kind & 3)]
    }

    #[inline]
    pub fn has(&self, flag: u8) -> bool {
        self.flags & flag != 0
    }
}

/// What a directory's listing and its ignore verdicts rest on.
#[derive(Clone, Copy, PartialEq, Pod, Zeroable)]
#[repr(C, packed)]
pub struct Basis {
    /// The directory's own stamp, which vouches for its names and for nothing else.
    pub listing: Stamp,
    /// Its stamp again, if the last change was to the directory itself, as a rename is, and not
    /// to its names. No file in a directory that went away and came back shows that it did.
    pub moved: Stamp,
    /// Every ignore file that applies.
    pub rules: u64,
    /// git's index, if any entry is ignored.
    pub tracked: Stamp,
    /// The index of the repository above, if the directory is a checkout.
    pub outer: Stamp,
    pub role: u8,
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C, packed)]
struct Header {
    basis: Basis,
    digest: Digest,
    /// Covers every name, kind and verdict below, and no content.
    shape: u64,
    files: u32,
    records: u32,
    children: u32,
    names: u32,
    /// 1 if no file below is racy.
    settled: u8,
}

impl Header {
    /// Its own length, with that of the records and the names.
    fn block_len(&self) -> usize {
        let (records, names) = (self.records as usize, self.names as usize);
        size_of::<Self>() + records * size_of::<Record>() + names
    }
}

/// What comes before each child in a file.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C, packed)]
struct Origin {
    /// One more than the place of its namesake among the base's children, or 0.
    place: u32,
    /// 1 if it is that very directory, and so does not follow.
    is_same: u8,
}

#[inline]
fn prefix<T: Pod>(bytes: &[u8]) -> Option<&T> {
    bytes.get(..size_of::<T>()).map(from_bytes)
}

/// A large project has tens of thousands, and each run makes them all, so this is kept small.
pub struct Dir {
    buffer: Arc<Buffer>,
    /// Where its header lies there.
    start: usize,
    children: Box<[Arc<Dir>]>,
}

/// An entry while a scan works on it.
pub struct Item<'a> {
    pub name: Cow<'a, [u8]>,
    pub record: Record,
    pub child: Option<Cow<'a, Arc<Dir>>>,
}

#[derive(Clone, Copy)]
pub struct Entry<'a> {
    pub name: &'a [u8],
    pub(super) record: &'a Record,
    pub(super) child: Option<&'a Arc<Dir>>,
}

impl<'a> Entry<'a> {
    pub fn kind(&self) -> Kind {
        self.record.kind()
    }

    pub fn is_visible(&self) -> bool {
        !self.record.has(HIDDEN)
    }

    /// Whether its digest covers all that a reader would get. If not, ask the disk.
    pub fn is_complete(&self) -> bool {
        !self.record.has(UNREAD) && self.kind() != Kind::Link
    }

    /// Whether a later write is sure to show in its stamp.
    pub(super) fn is_settled(&self) -> bool {
        self.dir().map_or(!self.record.has(RACY), Dir::is_settled)
    }

    pub fn digest(&self) -> Digest {
        self.child.map_or(self.record.digest, |dir| dir.digest())
    }

    pub fn content(&self) -> Option<Content> {
        let content = Content { kind: self.kind(), digest: self.record.digest };
        (self.is_visible() && content.kind != Kind::Dir).then_some(content)
    }

    pub fn dir(&self) -> Option<&'a Dir> {
        self.child.filter(|_| self.is_visible()).map(|dir| &**dir)
    }

    #[inline]
    pub(super) fn item(&self) -> Item<'a> {
        Item { name: self.name.into(), record: *self.record, child: self.child.map(Cow::Borrowed) }
    }
}

impl Default for Dir {
    fn default() -> Self {
        Self::new(Basis::zeroed(), Vec::new())
    }
}

impl Dir {
    /// `items` are sorted by name.
    pub(super) fn new(basis: Basis, items: Vec<Item>) -> Self {
        let (mut content, mut shape) = (Hasher::new("dir"), Hasher::new("shape"));
        let length = items.iter().map(|item| size_of::<Record>() + item.name.len()).sum::<usize>();
        let mut block = Vec::with_capacity(size_of::<Header>() + length);
        block.resize(size_of::<Header>(), 0);
        let (mut names, mut children) = (Vec::new(), Vec::new());
        let (mut files, mut settled, count) = (0, true, items.len() as u32);
        for Item { name, mut record, child } in items {
            names.extend_from_slice(&name);
            record.name_end = names.len() as u32;
            record.child = if child.is_some() { children.len() as u32 + 1 } else { 0 };
            let entry = Entry { name: &name, record: &record, child: child.as_deref() };
            // As in git, a directory with no file in it is not there.
            let held = entry.dir().map_or(entry.content().is_some().into(), Self::file_count);
            if held > 0 {
                content.bytes(&name).number(record.kind.into()).digest(entry.digest());
            }
            files += held as u32;
            settled &= entry.is_settled();
            shape.bytes(&name).bytes([record.kind, record.flags & HIDDEN]);
            shape.number(entry.dir().map_or(0, Self::shape));
            block.extend_from_slice(bytes_of(&record));
            children.extend(child.map(Cow::into_owned));
        }
        block.extend_from_slice(&names);
        let header = Header {
            basis,
            digest: content.finish(),
            shape: shape.quick(),
            files,
            records: count,
            children: children.len() as u32,
            names: names.len() as u32,
            settled: settled.into(),
        };
        block[..size_of::<Header>()].copy_from_slice(bytes_of(&header));
        Self { buffer: Arc::new(Buffer::Made(block)), start: 0, children: children.into() }
    }

    /// Reads the directory at `*at`, and all below it, without copying its block. `base` is the one
    /// that it was written against.
    pub(super) fn read(
        buffer: &Arc<Buffer>,
        at: &mut usize,
        base: Option<&Self>,
    ) -> Option<Arc<Self>> {
        let (start, header) = (*at, prefix::<Header>(buffer.get(*at..)?)?);
        *at += header.block_len();
        buffer.get(*at..)?;
        let mut children = Vec::with_capacity(header.children as usize);
        for _ in 0..header.children {
            let origin = prefix::<Origin>(buffer.get(*at..)?)?;
            *at += size_of::<Origin>();
            let was = origin.place.checked_sub(1).and_then(|at| base?.children.get(at as usize));
            children.push(match origin.is_same {
                1 => was?.clone(),
                _ => Self::read(buffer, at, was.map(|was| &**was))?,
            });
        }
        Some(Arc::new(Self { buffer: buffer.clone(), start, children: children.into() }))
    }

    /// Leaves out the directories that it shares with `base`.
    pub(super) fn write(&self, out: &mut Vec<u8>, base: Option<&Self>) {
        out.extend_from_slice(&self.buffer[self.start..][..self.header().block_len()]);
        for (name, child) in self.entries().filter_map(|entry| Some((entry.name, entry.child?))) {
            let was = base.and_then(|base| base.get(name));
            let is_same = was.and_then(|was| was.child).is_some_and(|was| Arc::ptr_eq(was, child));
            let place = was.map_or(0, |was| was.record.child);
            out.extend_from_slice(bytes_of(&Origin { place, is_same: is_same.into() }));
            if !is_same {
                child.write(out, was.and_then(|was| was.child).map(|was| &**was));
            }
        }
    }

    #[inline]
    fn header(&self) -> &Header {
        prefix(&self.buffer[self.start..]).expect("its length was checked")
    }

    fn len(&self) -> usize {
        self.header().records as usize
    }

    pub(super) fn basis(&self) -> &Basis {
        &self.header().basis
    }

    pub(super) fn is_settled(&self) -> bool {
        self.header().settled == 1
    }

    /// Covers every name below it, ignored ones and empty directories too, and no content.
    pub fn shape(&self) -> u64 {
        self.header().shape
    }

    pub fn digest(&self) -> Digest {
        self.header().digest
    }

    /// The visible files and links at any depth.
    pub fn file_count(&self) -> usize {
        self.header().files as usize
    }

    /// Gives each entry by its position.
    fn reader<'a>(&'a self) -> impl Fn(usize) -> Entry<'a> {
        let block = &self.buffer[self.start + size_of::<Header>()..];
        let (records, names) = block.split_at(self.len() * size_of::<Record>());
        let records: &[Record] = cast_slice(records);
        move |at| {
            let record = &records[at];
            let start = at.checked_sub(1).map_or(0, |before| records[before].name_end);
            let child = record.child.checked_sub(1).map(|at| &self.children[at as usize]);
            Entry { name: &names[start as usize..record.name_end as usize], record, child }
        }
    }

    /// Every entry in the order of their names, hidden ones included.
    pub fn entries(&self) -> impl Iterator<Item = Entry<'_>> {
        (0..self.len()).map(self.reader())
    }

    pub fn get(&self, name: &[u8]) -> Option<Entry<'_>> {
        let (read, mut range) = (self.reader(), 0..self.len());
        while !range.is_empty() {
            let middle = range.start.midpoint(range.end);
            let entry = read(middle);
            match entry.name.cmp(name) {
                std::cmp::Ordering::Equal => return Some(entry),
                std::cmp::Ordering::Less => range.start = middle + 1,
                std::cmp::Ordering::Greater => range.end = middle,
            }
        }
        None
    }

    /// Every entry, for a scan to work on.
    pub(super) fn items(&self) -> Vec<Item<'_>> {
        self.entries().map(|entry| entry.item()).collect()
    }

    /// Visits each entry with its name added to `at`, this directory's path.
    pub fn each<'a>(&'a self, at: &mut Vec<u8>, visit: &mut dyn FnMut(&mut Vec<u8>, Entry<'a>)) {
        let length = at.len();
        for entry in self.entries() {
            path::push(at, entry.name);
            visit(at, entry);
            at.truncate(length);
        }
    }
}
