//! Interned payloads that are too rare or too long for an instruction's record.
//!
//! Equal payloads have one id, and the empty one is `EMPTY` in every context. They last as long as the
//! context, unless the transaction that made them is reverted.

use std::hash::Hash;
use std::ops::Index;

use indexmap::IndexSet;
use rustc_hash::FxBuildHasher;

use crate::ensure;
use crate::ir::{Attribute, CallingConvention, Context, Md, Result, Text};

#[derive(Clone, Default)]
struct Pool<T> {
    empty: T,
    others: IndexSet<T, FxBuildHasher>,
}

impl<T: Eq + Hash> Pool<T> {
    #[inline]
    fn intern(&mut self, item: T) -> usize {
        if item == self.empty { 0 } else { self.others.insert_full(item).0 + 1 }
    }

    #[inline]
    fn get(&self, id: usize) -> &T {
        id.checked_sub(1).map_or(&self.empty, |index| &self.others[index])
    }
}

macro_rules! pools {
    ($($(#[$doc:meta])* $id:ident($repr:ty) $pool:ident: $item:ty => $output:ty,)+) => {
        #[derive(Clone, Default)]
        pub(super) struct Pools {
            $($pool: Pool<$item>,)+
            md_kinds: IndexSet<Text, FxBuildHasher>,
        }

        pub(super) struct PoolSizes {
            $($pool: usize,)+
            md_kinds: usize,
        }

        impl Pools {
            pub fn sizes(&self) -> PoolSizes {
                PoolSizes { $($pool: self.$pool.others.len(),)+ md_kinds: self.md_kinds.len() }
            }

            pub fn truncate(&mut self, sizes: PoolSizes) {
                $(self.$pool.others.truncate(sizes.$pool);)+
                self.md_kinds.truncate(sizes.md_kinds);
            }
        }

        $(
            $(#[$doc])*
            #[derive(Clone, Copy, PartialEq, Eq, Hash, Debug, Default)]
            pub struct $id($repr);

            impl $id {
                pub const EMPTY: Self = Self(0);

                pub fn is_empty(self) -> bool {
                    self == Self::EMPTY
                }

                pub fn index(self) -> usize {
                    self.0 as usize
                }
            }

            impl Index<$id> for Context {
                type Output = $output;

                #[inline]
                fn index(&self, id: $id) -> &$output {
                    self.pools.$pool.get(id.index())
                }
            }
        )+
    };
}

pools! {
    /// Attributes in the order that LLVM prints them, one for each key.
    AttrSet(u32) attr_sets: Box<[Attribute]> => [Attribute],
    AttrList(u32) attr_lists: AttrListData => AttrListData,
    CallSiteId(u32) call_sites: CallSite => CallSite,
    Indices(u32) indices: Box<[u32]> => [u32],
    /// Metadata attachments, sorted by kind. Only a global may have a kind twice.
    Attachments(u32) attachments: Box<[(MdKind, Md)]> => [(MdKind, Md)],
    /// The empty name is the whole system.
    SyncScope(u8) sync_scopes: Text => [u8],
}

/// The attributes of a function or call.
#[derive(Clone, PartialEq, Eq, Hash, Debug, Default)]
pub struct AttrListData {
    pub function: AttrSet,
    pub ret: AttrSet,
    /// Without the empty sets at its end.
    pub params: Vec<AttrSet>,
}

impl AttrListData {
    #[inline]
    pub fn param(&self, index: usize) -> AttrSet {
        self.params.get(index).copied().unwrap_or_default()
    }
}

#[derive(Clone, PartialEq, Eq, Hash, Debug)]
pub struct Bundle {
    pub tag: Text,
    pub operand_count: u32,
}

#[derive(Clone, PartialEq, Eq, Hash, Debug)]
pub struct CallSite {
    pub calling_convention: CallingConvention,
    pub attributes: AttrList,
    pub bundles: Vec<Bundle>,
    /// How many indirect blocks a `callbr` has.
    pub indirect_count: u32,
}

impl Default for CallSite {
    #[inline]
    fn default() -> Self {
        let calling_convention = CallingConvention::C;
        Self { calling_convention, attributes: AttrList::EMPTY, bundles: Vec::new(), indirect_count: 0 }
    }
}

/// The name of an attachment. LLVM's own come first, in its order; then others, as a context meets them.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Debug)]
pub struct MdKind(u32);

#[rustfmt::skip]
const FIXED_KINDS: &[&str] = &[
    "dbg", "tbaa", "prof", "fpmath", "range", "tbaa.struct", "invariant.load", "alias.scope", "noalias",
    "nontemporal", "llvm.mem.parallel_loop_access", "nonnull", "dereferenceable", "dereferenceable_or_null",
    "make.implicit", "unpredictable", "invariant.group", "align", "llvm.loop", "type", "section_prefix",
    "absolute_symbol", "associated", "callees", "irr_loop", "llvm.access.group", "callback",
    "llvm.preserve.access.index", "vcall_visibility", "noundef", "annotation", "nosanitize",
    "func_sanitize", "exclude", "memprof", "callsite", "kcfi_type", "pcsections", "DIAssignID",
    "coro.outside.frame", "mmra", "noalias.addrspace", "callee_type", "nofree", "captures", "alloc_token",
    "implicit.ref",
];

impl MdKind {
    pub const DBG: Self = Self::fixed("dbg");

    /// Whether it is none of LLVM's own, so that its id differs between contexts.
    pub fn is_custom(self) -> bool {
        self.0 as usize >= FIXED_KINDS.len()
    }

    /// One of LLVM's own kinds, for a `const`: a wrong name then fails to compile.
    pub const fn fixed(name: &str) -> Self {
        let mut index = 0;
        while !FIXED_KINDS[index].as_bytes().eq_ignore_ascii_case(name.as_bytes()) {
            index += 1;
        }
        Self(index as u32)
    }
}

impl Context {
    /// Of two attributes with one key, the later stays.
    pub fn attr_set(&mut self, mut attributes: Vec<Attribute>) -> AttrSet {
        attributes.reverse();
        attributes.sort_by(|a, b| a.key().cmp(&b.key()));
        attributes.dedup_by(|a, b| a.key() == b.key());
        AttrSet(self.pools.attr_sets.intern(attributes.into()) as u32)
    }

    pub fn attr_list(&mut self, mut list: AttrListData) -> AttrList {
        while list.params.pop_if(|set| set.is_empty()).is_some() {}
        AttrList(self.pools.attr_lists.intern(list) as u32)
    }

    #[inline]
    pub fn call_site(&mut self, site: CallSite) -> CallSiteId {
        CallSiteId(self.pools.call_sites.intern(site) as u32)
    }

    pub fn indices(&mut self, indices: &[u32]) -> Indices {
        let pool = &mut self.pools.indices;
        let known = pool.others.get_index_of(indices).map(|index| index + 1);
        Indices(known.unwrap_or_else(|| pool.intern(indices.into())) as u32)
    }

    pub fn attachments(&mut self, mut attachments: Vec<(MdKind, Md)>) -> Attachments {
        attachments.sort_by_key(|&(kind, _)| kind);
        Attachments(self.pools.attachments.intern(attachments.into()) as u32)
    }

    pub fn sync_scope(&mut self, name: &[u8]) -> Result<SyncScope> {
        let pool = &mut self.pools.sync_scopes;
        let fits = name.is_empty() || pool.others.len() < u8::MAX.into() || pool.others.contains(name);
        ensure!(fits, Value, "a context holds at most 255 sync scopes");
        Ok(SyncScope(pool.intern(name.into()) as u8))
    }

    pub fn find_md_kind(&self, name: &[u8]) -> Option<MdKind> {
        let fixed = FIXED_KINDS.iter().position(|kind| kind.as_bytes() == name);
        let index = fixed.or_else(|| Some(FIXED_KINDS.len() + self.pools.md_kinds.get_index_of(name)?))?;
        Some(MdKind(index as u32))
    }

    pub fn md_kind(&mut self, name: &[u8]) -> MdKind {
        self.find_md_kind(name).unwrap_or_else(|| {
            MdKind((FIXED_KINDS.len() + self.pools.md_kinds.insert_full(name.into()).0) as u32)
        })
    }

    pub fn custom_md_kinds(&self) -> impl Iterator<Item = &[u8]> {
        self.pools.md_kinds.iter().map(|name| &**name)
    }

    pub fn md_kind_name(&self, kind: MdKind) -> &[u8] {
        let index = kind.0 as usize;
        FIXED_KINDS
            .get(index)
            .map_or_else(|| &*self.pools.md_kinds[index - FIXED_KINDS.len()], |it| it.as_bytes())
    }
}
