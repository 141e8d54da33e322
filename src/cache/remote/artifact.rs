//! A pass as one file for a server: a gzipped tar of the entry, then its blobs in digest order.
//! The members' names are only for people; nothing is ever unpacked by name.

use std::fs::File;
use std::io::{self, BufReader, BufWriter, ErrorKind, Read, Seek, Write};
use std::path::Path;

use flate2::Compression;
use flate2::read::GzDecoder;
use flate2::write::GzEncoder;
use ring::hmac;

use crate::cache::Fault;
use crate::cache::directory::Directory;
use crate::cache::entry::Record;
use crate::digest::Digest;

/// Packs the pass that `store` holds for `key`, and gives its record too.
pub fn pack(key: Digest, store: &Directory) -> io::Result<(Record, File)> {
    let mut entry = store.open_entry(key)?;
    let record = Record::read(key, &mut entry, Path::new("")).map_err(io::Error::other)?;
    entry.rewind()?;
    let packed = GzEncoder::new(BufWriter::new(store.scratch()?), Compression::fast());
    let mut archive = tar::Builder::new(packed);
    let mut append = |name: String, file: fs_err::File| {
        let mut header = tar::Header::new_gnu();
        header.set_size(file.metadata()?.len());
        header.set_mode(0o644);
        archive.append_data(&mut header, name, file)
    };
    append("entry".to_owned(), entry)?;
    for digest in record.blobs() {
        append(digest.to_string(), store.open_blob(digest)?)?;
    }
    Ok((record, archive.into_inner()?.finish()?.into_inner()?))
}

/// Moves a pass into `home`, checking every byte. It reads at most `limit` unpacked bytes.
pub fn unpack(key: Digest, mut file: &File, home: &Directory, limit: u64) -> Result<Record, Fault> {
    let damaged = || Fault::Artifact("ignored an entry that is damaged or over the size cap");
    file.rewind()?;
    let mut archive = tar::Archive::new(GzDecoder::new(file).take(limit));
    let mut members = archive.entries()?.raw(true);
    let mut next = || members.next().and_then(Result::ok).ok_or_else(damaged);
    let record = Record::read(key, next()?, Path::new("")).map_err(|fault| match fault {
        Fault::Refused(..) => fault,
        _ => damaged(),
    })?;
    for digest in record.blobs() {
        match home.write_blob(digest, next()?) {
            Ok(true) => {}
            Ok(false) => return Err(damaged()),
            // These are the decoder's; the rest are the disk's.
            Err(error) => match error.kind() {
                ErrorKind::InvalidInput | ErrorKind::UnexpectedEof => return Err(damaged()),
                _ => return Err(error.into()),
            },
        }
    }
    home.write(&record)?;
    Ok(record)
}

/// Turborepo's signature: HMAC-SHA256 of a version, the key, the team's id and the body, each
/// preceded by its length.
pub fn sign(secret: &str, key: Digest, team_id: &str, mut body: &File) -> io::Result<hmac::Tag> {
    struct Signer(hmac::Context);
    impl Write for Signer {
        fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
            self.0.update(bytes);
            Ok(bytes.len())
        }
        fn flush(&mut self) -> io::Result<()> {
            Ok(())
        }
    }
    let mut signer =
        Signer(hmac::Context::with_key(&hmac::Key::new(hmac::HMAC_SHA256, secret.as_bytes())));
    for field in ["artifact-signature:v2", &key.to_string(), team_id] {
        signer.0.update(&(field.len() as u64).to_le_bytes());
        signer.0.update(field.as_bytes());
    }
    signer.0.update(&body.metadata()?.len().to_le_bytes());
    body.rewind()?;
    io::copy(&mut BufReader::new(body), &mut signer)?;
    Ok(signer.0.sign())
}
