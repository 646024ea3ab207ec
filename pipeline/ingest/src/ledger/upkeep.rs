//! Changes to the ledger's files that come from no reading: some are to be read again, and some are gone.

use std::sync::Arc;

use super::input_file::InputFile;
use super::state::is_real_name;
use super::{Change, Ledger};

impl Ledger {
    /// Makes the next scan read some files again, from their starts.
    pub(crate) fn read_again(&mut self, is_meant: impl Fn(&InputFile) -> bool, change: &mut Change) {
        self.update_files(is_meant, InputFile::unread, change);
    }

    /// Changes the rows of some files.
    pub(crate) fn update_files(
        &mut self,
        is_meant: impl Fn(&InputFile) -> bool,
        update: impl Fn(InputFile) -> InputFile,
        change: &mut Change,
    ) {
        let files = self.files().filter(|(name, file)| is_real_name(name) && is_meant(file));
        let files: Vec<_> = files.map(|(name, file)| (Arc::clone(name), update(file.clone()))).collect();
        for (name, file) in files {
            self.set_file(name, Some(file), change);
        }
    }

    /// Drops the rejects of some files, and has the files read again to find them anew.
    pub(crate) fn clear_rejects(&mut self, is_meant: impl Fn(&InputFile) -> bool, change: &mut Change) {
        let files = self.files().filter(|(_, file)| is_meant(file));
        for (name, mut file) in files.map(|(name, file)| (Arc::clone(name), file.clone())).collect::<Vec<_>>() {
            change.removed_rejects.extend(std::mem::take(&mut file.rejected));
            self.set_file(name, Some(file.unread()), change);
        }
    }

    /// Makes some files look changed, to this process alone. A bookmark that still fits is still used.
    pub(crate) fn look_again(&mut self, is_meant: impl Fn(&InputFile) -> bool) {
        self.files.values_mut().filter(|file| is_meant(file)).for_each(|file| file.fingerprint = 0);
    }

    /// The rows under made-up names that may have done their job. One that stands for no particular
    /// file is needed for as long as any other row holds its page.
    pub(crate) fn spent_names(&self) -> impl Iterator<Item = (&Arc<str>, &InputFile)> {
        let is_alone = |file: &InputFile| file.page.is_some_and(|page| self.provisional.get(&page) == Some(&1));
        self.files().filter(move |(name, file)| !is_real_name(name) && (file.identity != 0 || is_alone(file)))
    }

    /// Removes the row of a file that is gone, and its rejects. Its page stays for good.
    pub(crate) fn drop_file(&mut self, source: Arc<str>, change: &mut Change) {
        let Some(old) = self.set_file(source, None, change) else { return };
        if let Some(page) = old.provisional_page().filter(|page| self.provisional.contains_key(page)) {
            self.keep_page(page, change);
        }
        change.removed_rejects.extend(old.rejected);
    }
}
