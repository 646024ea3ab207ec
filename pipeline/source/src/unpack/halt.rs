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
            Err(error) => {
                Fault::new(Code::Malformed, format!("the data is damaged ({error}); download or pack it again"))
            }
        })
    }
}

pub(super) fn truncated() -> Fault {
    Fault::new(
        Code::Truncated,
        "the data ends too early; what came before is loaded, and the rest loads once the file is complete",
    )
}

pub(super) type Step = Result<(), Halt>;
