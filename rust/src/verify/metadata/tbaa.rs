//! Type-based alias analysis: access tags, and the type nodes under them.
//!
//! A tag is a base type, an access type and an offset. A type is `name, (member, offset)...`, or in the
//! sized format `parent, size, name, (member, offset, size)...`. A root has fewer than two fields.

use rustc_hash::{FxHashMap, FxHashSet};

use crate::ir::*;
use crate::num::Int;
use crate::verify::Verifier;
use crate::verify::chains::Chains;

#[derive(Default)]
pub struct Tbaa {
    valid_tags: FxHashSet<Md>,
    scalars: Chains<Field>,
    /// The members of the types found valid, by format, in order of offset.
    members: FxHashMap<(Field, bool), Vec<(u64, Field)>>,
}

impl Verifier<'_> {
    pub(super) fn check_access_tag(&mut self, tag: Md) -> Result<()> {
        if self.tbaa.valid_tags.contains(&tag) {
            return Ok(());
        }
        let fields = self.elements(tag).unwrap_or_default();
        require!(!fields.is_empty(), "an access tag cannot be empty");
        // LLVM reads anything else as a scalar type, the tag of old.
        let (base, access, offset, rest) = match *fields {
            [base, access, offset, ref rest @ ..] if self.tuple(base).is_some() => {
                (base, access, offset, rest)
            }
            _ => return Ok(()),
        };
        let is_sized =
            matches!(self.tuple(access), Some(&[parent, _, _, ..]) if self.tuple(parent).is_some());
        let is_fit = rest.split_at_checked(is_sized.into()).is_some_and(|(size, immutable)| {
            let is_flag = |&it: &Field| self.integer(it).is_some_and(|it| it.is_zero() || it.is_one());
            size.iter().all(|&it| self.integer(it).is_some())
                && immutable.len() <= 1
                && immutable.iter().all(is_flag)
        });
        require!(is_fit, "after its offset a tag has a size, if its types do, and perhaps 0 or 1");
        require!(
            is_sized || self.is_scalar_type(access),
            "the access type must be a scalar that leads to a root"
        );
        let offset = self.integer(offset).ok_or_else(|| fault!("expected an integer as the offset"))?;
        self.check_path(base, access, offset.low_u64(), is_sized)?;
        self.tbaa.valid_tags.insert(tag);
        Ok(())
    }

    fn is_scalar_type(&mut self, ty: Field) -> bool {
        let mut scalars = std::mem::take(&mut self.tbaa.scalars);
        let parent = |ty: Field| match *self.tuple(ty)? {
            [name, parent] => self.string(name).map(|_| parent),
            [name, parent, offset] if self.integer(offset).is_some_and(Int::is_zero) => {
                self.string(name).map(|_| parent)
            }
            _ => None,
        };
        let end = scalars.end(ty, parent).filter(|&end| end != ty);
        self.tbaa.scalars = scalars;
        end.and_then(|end| self.tuple(end)).is_some_and(|root| root.len() < 2)
    }

    /// Going down from the base type by the offset must meet the access type. A path is followed only as
    /// deep as types nest, so that many tags on one long path stay cheap.
    fn check_path(&mut self, mut ty: Field, access: Field, mut offset: u64, is_sized: bool) -> Result<()> {
        let mut path = FxHashSet::default();
        while path.len() < MAX_DEPTH as usize {
            require!(path.insert(ty), "the types form a cycle");
            let members = self.members(ty, is_sized)?;
            if ty == access {
                require!(offset == 0, "the offset is not that of a member of the access type");
                break;
            }
            let member = members[..members.partition_point(|&(start, _)| start <= offset)].last();
            let &(start, member) =
                member.ok_or_else(|| fault!("the base type has no access type at this offset"))?;
            (ty, offset) = (member, offset - start);
        }
        Ok(())
    }

    /// A scalar has its parent as its one member, and a root has none.
    fn members(&mut self, ty: Field, is_sized: bool) -> Result<&[(u64, Field)]> {
        if !self.tbaa.members.contains_key(&(ty, is_sized)) {
            let members = self.read_members(ty, is_sized);
            let members = members.filter(|members| members.is_sorted_by_key(|&(start, _)| start));
            let members =
                members.ok_or_else(|| fault!("a type needs a name, and members at ascending offsets"))?;
            self.tbaa.members.insert((ty, is_sized), members);
        }
        Ok(&self.tbaa.members[&(ty, is_sized)])
    }

    fn read_members(&self, ty: Field, is_sized: bool) -> Option<Vec<(u64, Field)>> {
        let (list, stride) = match *self.tuple(ty)? {
            [] | [_] => return Some(Vec::new()),
            [name, parent] => return self.string(name).map(|_| vec![(0, parent)]),
            [parent, size, _] if is_sized => return self.integer(size).map(|_| vec![(0, parent)]),
            [_, size, _, ref list @ ..] if is_sized => (self.integer(size).map(|_| list)?, 3),
            [name, ref list @ ..] => (self.string(name).map(|_| list)?, 2),
        };
        let read = |member: &[Field]| {
            let is_whole = member.len() == stride && member[1..].iter().all(|&it| self.integer(it).is_some());
            if !is_whole || self.tuple(member[0]).is_none() {
                return None;
            }
            Some((self.integer(member[1])?.low_u64(), member[0]))
        };
        list.chunks(stride).map(read).collect()
    }
}
