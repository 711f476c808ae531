//! The operating system's errors that the code above tells apart, under names that fit any platform.

pub(crate) use rustix::io::Errno as Error;

pub(crate) const NOT_FOUND: Error = Error::NOENT;
pub(crate) const NOT_A_FOLDER: Error = Error::NOTDIR;
pub(crate) const IS_A_FOLDER: Error = Error::ISDIR;
pub(crate) const EXISTS: Error = Error::EXIST;
pub(crate) const NOT_EMPTY: Error = Error::NOTEMPTY;
/// A link was met where none may be followed, or too many in a row.
pub(crate) const UNFOLLOWED_LINK: Error = Error::LOOP;
pub(crate) const NAME_TOO_LONG: Error = Error::NAMETOOLONG;
pub(crate) const OTHER_FILE_SYSTEM: Error = Error::XDEV;
pub(crate) const NO_ACCESS: Error = Error::ACCESS;
pub(crate) const NOT_PERMITTED: Error = Error::PERM;
pub(crate) const INVALID: Error = Error::INVAL;
pub(crate) const BUSY: Error = Error::BUSY;
pub(crate) const NO_SUCH_CALL: Error = Error::NOSYS;
