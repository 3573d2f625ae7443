//! The plain facts of globals and modules: those that are neither links nor operands.

use indexmap::IndexMap;

use super::{Align, Attachments, AttrList, CallingConvention, DataLayout, Md, Text, Type, host_triple};
use crate::keywords;

keywords! {
    GlobalKind "kind of global" { Variable "variable", Alias "alias", IFunc "ifunc", Function "function", }
}

keywords! {
    Linkage "linkage" {
        External "external", Private "private", Internal "internal", AvailableExternally "available_externally",
        LinkOnce "linkonce", LinkOnceOdr "linkonce_odr", Weak "weak", WeakOdr "weak_odr", Common "common",
        Appending "appending", ExternWeak "extern_weak",
    }
}

impl Linkage {
    pub fn is_local(self) -> bool {
        matches!(self, Self::Private | Self::Internal)
    }

    /// Whether another definition, with another meaning, may take this one's place.
    pub fn is_interposable(self) -> bool {
        use Linkage::*;
        match self {
            LinkOnce | Weak | Common | ExternWeak => true,
            External | Private | Internal | AvailableExternally | LinkOnceOdr | WeakOdr | Appending => false,
        }
    }

    /// Whether the symbol may be missing, which makes its address null.
    pub fn may_be_null(self) -> bool {
        use Linkage::*;
        match self {
            ExternWeak => true,
            External | Private | Internal | AvailableExternally | Common | Appending => false,
            LinkOnce | LinkOnceOdr | Weak | WeakOdr => false,
        }
    }

    pub fn is_discardable_if_unused(self) -> bool {
        self.is_local() || matches!(self, Self::LinkOnce | Self::LinkOnceOdr | Self::AvailableExternally)
    }
}

keywords! {
    Visibility "visibility" { Default "default", Hidden "hidden", Protected "protected", }
}

keywords! {
    DllStorage "DLL storage class" { Import "dllimport", Export "dllexport", }
}

keywords! {
    ThreadLocalMode "thread-local mode" {
        GeneralDynamic "generaldynamic", LocalDynamic "localdynamic", InitialExec "initialexec",
        LocalExec "localexec",
    }
}

keywords! {
    UnnamedAddr "kind of unnamed address" { Local "local_unnamed_addr", Global "unnamed_addr", }
}

keywords! {
    ComdatSelection "comdat selection" {
        Any "any", ExactMatch "exactmatch", Largest "largest", NoDeduplicate "nodeduplicate", SameSize "samesize",
    }
}

keywords! {
    CodeModel "code model" { Tiny "tiny", Small "small", Kernel "kernel", Medium "medium", Large "large", }
}

keywords! {
    /// In the order that LLVM prints them.
    Sanitizer "sanitizer marker" {
        NoAddress "no_sanitize_address", NoHwAddress "no_sanitize_hwaddress", MemTag "sanitize_memtag",
        AddressDynInit "sanitize_address_dyninit",
    }
}

/// The globals of a module whose comdats have one name are one group.
#[derive(Clone, PartialEq, Eq, Hash, Debug)]
pub struct Comdat {
    pub name: Text,
    pub selection: ComdatSelection,
}

#[derive(Clone, PartialEq, Debug)]
pub struct GlobalProps {
    pub kind: GlobalKind,
    /// What it holds; for a function, the function type.
    pub value_type: Type,
    pub linkage: Linkage,
    pub visibility: Visibility,
    pub dll_storage: Option<DllStorage>,
    /// As written: `is_dso_local` adds what linkage and visibility imply.
    pub dso_local: bool,
    pub thread_local: Option<ThreadLocalMode>,
    pub unnamed_addr: Option<UnnamedAddr>,
    pub constant: bool,
    pub externally_initialized: bool,
    pub align: Option<Align>,
    pub section: Option<Text>,
    pub partition: Option<Text>,
    pub comdat: Option<Comdat>,
    pub code_model: Option<CodeModel>,
    /// Indexed by `Sanitizer`.
    pub sanitizers: [bool; 4],
    pub calling_convention: CallingConvention,
    pub gc: Option<Text>,
    /// A variable's attributes are in the list's `function` set.
    pub attributes: AttrList,
    pub attachments: Attachments,
}

impl GlobalProps {
    pub fn new(kind: GlobalKind, value_type: Type) -> Self {
        Self {
            kind,
            value_type,
            linkage: Linkage::External,
            visibility: Visibility::Default,
            dll_storage: None,
            dso_local: false,
            thread_local: None,
            unnamed_addr: None,
            constant: false,
            externally_initialized: false,
            align: None,
            section: None,
            partition: None,
            comdat: None,
            code_model: None,
            sanitizers: [false; 4],
            calling_convention: CallingConvention::C,
            gc: None,
            attributes: AttrList::EMPTY,
            attachments: Attachments::EMPTY,
        }
    }

    pub fn is_implicitly_dso_local(&self) -> bool {
        self.linkage.is_local()
            || (self.visibility != Visibility::Default && self.linkage != Linkage::ExternWeak)
    }

    pub fn is_dso_local(&self) -> bool {
        self.dso_local || self.is_implicitly_dso_local()
    }
}

#[derive(Clone, Debug, Default)]
pub struct ModuleProps {
    /// The `ModuleID`.
    pub name: Text,
    pub source_filename: Text,
    pub triple: Text,
    pub data_layout: DataLayout,
    /// Lines, each ending in a newline.
    pub assembly: Text,
    pub named_metadata: IndexMap<Text, Vec<Md>>,
}

impl ModuleProps {
    /// For this machine.
    pub fn host(name: &[u8]) -> Self {
        Self {
            name: name.into(),
            source_filename: name.into(),
            triple: host_triple().as_bytes().into(),
            data_layout: DataLayout::host(),
            ..Self::default()
        }
    }
}
