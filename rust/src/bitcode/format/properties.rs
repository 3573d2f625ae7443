//! How the properties of globals are numbered.

use super::Numbering;
use crate::ir::*;

pub const VISIBILITIES: Numbering<Visibility> = Numbering {
    noun: "visibility",
    first: 0,
    members: &[Visibility::Default, Visibility::Hidden, Visibility::Protected],
};

pub const DLL_STORAGES: Numbering<DllStorage> =
    Numbering { noun: "DLL storage class", first: 1, members: &[DllStorage::Import, DllStorage::Export] };

pub const THREAD_LOCAL_MODES: Numbering<ThreadLocalMode> = {
    use ThreadLocalMode::*;
    Numbering {
        noun: "thread-local mode",
        first: 1,
        members: &[GeneralDynamic, LocalDynamic, InitialExec, LocalExec],
    }
};

pub const UNNAMED_ADDRESSES: Numbering<UnnamedAddr> = Numbering {
    noun: "kind of unnamed address",
    first: 1,
    members: &[UnnamedAddr::Global, UnnamedAddr::Local],
};

pub const COMDAT_SELECTIONS: Numbering<ComdatSelection> = {
    use ComdatSelection::*;
    Numbering {
        noun: "comdat selection",
        first: 1,
        members: &[Any, ExactMatch, Largest, NoDeduplicate, SameSize],
    }
};

pub const CODE_MODELS: Numbering<CodeModel> = {
    use CodeModel::*;
    Numbering { noun: "code model", first: 1, members: &[Tiny, Small, Kernel, Medium, Large] }
};

pub fn linkage_number(linkage: Linkage) -> u64 {
    match linkage {
        Linkage::External => 0,
        Linkage::Appending => 2,
        Linkage::Internal => 3,
        Linkage::ExternWeak => 7,
        Linkage::Common => 8,
        Linkage::Private => 9,
        Linkage::AvailableExternally => 12,
        Linkage::Weak => 16,
        Linkage::WeakOdr => 17,
        Linkage::LinkOnce => 18,
        Linkage::LinkOnceOdr => 19,
    }
}

pub fn linkage(number: u64) -> Result<Linkage> {
    let found = Linkage::ALL.iter().copied().find(|&it| linkage_number(it) == number);
    found.ok_or_else(|| crate::error!(Value, "no linkage has the number ", number))
}

/// One more than the logarithm, so that zero means none.
#[inline]
pub fn alignment(number: u64) -> Result<Option<Align>> {
    crate::ensure!(number <= 33, Value, "an alignment is at most 2**32, got 2**", number - 1);
    Ok(number.checked_sub(1).map(|power| Align::dividing(1 << power)))
}

pub fn alignment_number(align: Align) -> u64 {
    u64::from(align.bytes().trailing_zeros()) + 1
}
