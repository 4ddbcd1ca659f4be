//! From a file to its text.

use std::borrow::Cow;
use std::io::{BufRead, BufReader, Read};
use std::path::Path;

use crate::error::{Error, Remedy};
use crate::shared_file::SharedFile;

/// How compressed data start.
const GZIP: [u8; 2] = [0x1f, 0x8b];
const ZSTD: [u8; 4] = [0x28, 0xb5, 0x2f, 0xfd];

/// The bytes of a file, or of standard input for `-`, decompressed. More than `limit` is refused.
pub(crate) fn read_bytes(path: &Path, limit: usize) -> Result<Vec<u8>, Error> {
    let too_large = || {
        Error::content(
            path.display(),
            format!("the data are larger than the {:.2} GB of memory allowed", limit as f64 / 1e9),
        )
        .mended_by(Remedy::MoreMemory)
    };
    let read_all = |reader: &mut dyn Read| {
        let mut bytes = Vec::new();
        reader.take((limit as u64).saturating_add(1)).read_to_end(&mut bytes).map_err(|cause| damaged(path, cause))?;
        if bytes.len() > limit { Err(too_large()) } else { Ok(bytes) }
    };
    let bytes = if path == Path::new("-") {
        read_all(&mut std::io::stdin())?
    } else if path.is_file() {
        let file = SharedFile::open(path)?;
        if file.size > limit as u64 { Err(too_large()) } else { file.read_all() }?
    } else {
        read_all(&mut std::fs::File::open(path).map_err(Error::reading(path))?)?
    };
    if !(bytes.starts_with(&GZIP) || bytes.starts_with(&ZSTD)) {
        return Ok(bytes);
    }
    if is_bgzip(&bytes) {
        require_end_marker(path, &bytes)?;
    }
    read_all(&mut decompressed(std::io::Cursor::new(bytes)).map_err(Error::reading(path))?)
}

/// Whether a file that starts so is in bgzip's blocks.
pub(crate) fn is_bgzip(start: &[u8]) -> bool {
    matches!(start.get(..14), Some([0x1f, 0x8b, 8, 4, .., b'B', b'C']))
}

/// The empty block that ends a bgzip file.
pub(crate) fn bgzip_end_marker() -> Vec<u8> {
    noodles_bgzf::io::Writer::new(Vec::new()).finish().unwrap_or_default()
}

/// Each block of a bgzip file is whole in itself, so only the marker shows that none is lost.
pub(crate) fn require_end_marker(path: &Path, end: &[u8]) -> Result<(), Error> {
    if end.ends_with(&bgzip_end_marker()) {
        return Ok(());
    }
    Err(Error::content(path.display(), "the file is cut short: it lacks bgzip's end marker"))
}

/// The stream itself, or what it holds if it is gzip or zstd.
pub(crate) fn decompressed(raw: impl Read + Send + 'static) -> std::io::Result<Box<dyn Read + Send>> {
    let mut reader = BufReader::with_capacity(1 << 16, raw);
    Ok(match reader.fill_buf()? {
        start if start.starts_with(&GZIP) => Box::new(flate2::bufread::MultiGzDecoder::new(reader)),
        start if start.starts_with(&ZSTD) => Box::new(zstd::Decoder::with_buffer(reader)?),
        _ => Box::new(reader),
    })
}

/// An error met while reading through a file that may be compressed.
pub(crate) fn damaged(path: &Path, cause: std::io::Error) -> Error {
    match cause.raw_os_error() {
        Some(_) => Error::reading(path)(cause),
        None => Error::content(path.display(), format!("the file is cut short or damaged ({cause})")),
    }
}

/// UTF-8, or UTF-16 with its byte-order mark, as a string whose lines end in `\n`.
pub(crate) fn decode(origin: &str, bytes: Vec<u8>) -> Result<String, Error> {
    let text = match encoding_rs::UTF_8.decode(&bytes) {
        (text, _, true) => {
            let line = text[..text.find(char::REPLACEMENT_CHARACTER).unwrap_or(0)].matches('\n').count() + 1;
            return Err(Error::at_line(
                origin,
                line,
                "this is not UTF-8 or UTF-16 text; save it as UTF-8 (in Excel, \"CSV UTF-8\")",
            ));
        }
        (Cow::Borrowed(text), ..) if text.len() == bytes.len() => String::from_utf8(bytes).unwrap_or_default(),
        (text, ..) => text.into_owned(),
    };
    match memchr::memchr2(b'\r', 0, text.as_bytes()) {
        Some(_) if text.contains('\0') => Err(Error::content(origin, "this is not a text table: it holds zero bytes")),
        Some(_) => Ok(text.replace("\r\n", "\n").replace('\r', "\n")),
        None => Ok(text),
    }
}

pub(crate) fn read_text(path: &Path, limit: usize) -> Result<String, Error> {
    decode(&path.display().to_string(), read_bytes(path, limit)?)
}

/// The lines that hold anything, each with its number from 1.
pub(crate) fn numbered_lines(text: &str) -> impl Iterator<Item = (usize, &str)> + Clone {
    (1..).zip(text.lines()).filter(|(_, line)| !line.trim_start().is_empty())
}

/// Takes the first line, with its end, off `rest`.
pub(crate) fn take_line<'a>(rest: &mut &'a [u8]) -> &'a [u8] {
    let length = memchr::memchr(b'\n', rest).map_or(rest.len(), |end| end + 1);
    rest.split_off(..length).unwrap_or_default()
}
