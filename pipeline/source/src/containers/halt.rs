//! How reading a file or a member ends early.

use std::io;

use pagelake_parse::{Code, Fault};

/// Why a stream was not read to its end.
pub(super) enum Halt {
    /// The sink asked to stop, or nothing more of the file can be read.
    Stop,
    /// This file or member is bad. The members after it are still read.
    Fault(Fault),
}

impl From<Fault> for Halt {
    fn from(fault: Fault) -> Self {
        Self::Fault(fault)
    }
}

impl From<io::Error> for Halt {
    fn from(error: io::Error) -> Self {
        Self::Fault(match error.downcast::<Fault>() {
            Ok(fault) => fault,
            Err(error) if error.kind() == io::ErrorKind::UnexpectedEof => truncated(),
            Err(error) if error.kind() == io::ErrorKind::Unsupported => {
                Fault::new(Code::Malformed, format!("{error}; pack it again, with deflate"))
            }
            Err(error) => Fault::new(
                Code::Malformed,
                format!("the data is damaged ({error}), and nothing after that is loaded; download or pack it again"),
            ),
        })
    }
}

/// The error that stands where a damaged gzip member was. A reader of records may read on after it.
#[derive(Debug, thiserror::Error)]
#[error("a gzip member is cut short or fails its checksum")]
pub(super) struct DamagedMember;

pub(super) fn is_gap(error: &io::Error) -> bool {
    error.get_ref().is_some_and(|cause| cause.is::<DamagedMember>())
}

/// The fault of the record at a [`DamagedMember`].
pub(super) fn lost_record() -> Fault {
    let message = "a gzip member is damaged, and the records in it from here on are lost; those in the other \
                   members are loaded; download the file again";
    Fault::new(Code::Malformed, message)
}

pub(super) fn truncated() -> Fault {
    Fault::new(
        Code::Truncated,
        "the data ends too early; what came before is loaded, and the rest loads once the file is complete",
    )
}

pub(super) type Step = Result<(), Halt>;
