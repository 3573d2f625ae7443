//! Copying types, attributes and the details of instructions to another context.

use super::{Importer, Purpose};
use crate::ir::*;

impl Importer<'_> {
    #[inline]
    pub(super) fn ty(&mut self, ty: Type) -> Result<Type> {
        match self.from {
            Some(from) if !ty.is_builtin() => {
                self.types.get(&ty).copied().map_or_else(|| self.new_type(from, ty), Ok)
            }
            _ => Ok(ty),
        }
    }

    /// Parts come first. Named structs can chain deeper than any stack, so this keeps its own.
    fn new_type(&mut self, from: &Context, root: Type) -> Result<Type> {
        let mut pending = vec![(root, false)];
        while let Some((ty, has_parts)) = pending.pop() {
            if self.types.contains_key(&ty) {
                continue;
            }
            if !has_parts {
                pending.push((ty, true));
                pending.extend(from[ty].kind.parts().map(|part| (part, false)));
                continue;
            }
            let mut kind = from[ty].kind.clone();
            kind.parts_mut().for_each(|part| *part = self.types[part]);
            let copy = match kind {
                TypeKind::Struct(body) if body.name.is_some() => self.named_struct(&body)?,
                literal => self.to.intern_type(literal)?,
            };
            self.types.insert(ty, copy);
        }
        Ok(self.types[&root])
    }

    /// The struct of that name if it agrees, else a new one. In linking, an opaque struct agrees with any.
    fn named_struct(&mut self, body: &StructType) -> Result<Type> {
        let name = body.name.as_deref().unwrap_or_default();
        let agrees = |known: &StructType| {
            known == body || (self.purpose == Purpose::Link && (known.opaque || body.opaque))
        };
        let known = self.to.find_struct(name).filter(|&known| self.to.struct_body(known).is_some_and(agrees));
        let ty = known.unwrap_or_else(|| self.to.create_struct(name));
        if !body.opaque && self.to.struct_body(ty).is_some_and(|known| known.opaque) {
            self.to.set_struct_body(ty, &body.fields, body.packed)?;
        }
        Ok(ty)
    }

    pub(super) fn attr_list(&mut self, list: AttrList) -> Result<AttrList> {
        let Some(from) = self.from.filter(|_| !list.is_empty()) else { return Ok(list) };
        if let Some(&known) = self.attributes.get(&list) {
            return Ok(known);
        }
        let mut data = from[list].clone();
        for set in [&mut data.function, &mut data.ret].into_iter().chain(&mut data.params) {
            let mut attributes = from[*set].to_vec();
            for attribute in &mut attributes {
                if let Attribute::Type(_, ty) = attribute {
                    *ty = self.ty(*ty)?;
                }
            }
            *set = self.to.attr_set(attributes);
        }
        let copy = self.to.attr_list(data);
        self.attributes.insert(list, copy);
        Ok(copy)
    }

    #[inline]
    pub(super) fn detail(&mut self, mut detail: Detail) -> Result<Detail> {
        let Some(from) = self.from else { return Ok(detail) };
        match &mut detail {
            Detail::None
            | Detail::ICmp(_)
            | Detail::FCmp(_)
            | Detail::LandingPad { .. }
            | Detail::CatchSwitch { .. } => {}
            Detail::Alloca { allocated: ty, .. } | Detail::Gep { source: ty } => *ty = self.ty(*ty)?,
            Detail::Access(access) | Detail::CmpXchg { access, .. } | Detail::AtomicRmw { access, .. } => {
                if !access.scope.is_empty() {
                    access.scope = self.to.sync_scope(&from[access.scope])?;
                }
            }
            Detail::Indices(indices) => *indices = self.to.indices(&from[*indices]),
            Detail::Call { function_type, site, tail: _ } => {
                *function_type = self.ty(*function_type)?;
                let attributes = self.attr_list(from[*site].attributes)?;
                *site = self.to.call_site(CallSite { attributes, ..from[*site].clone() });
            }
        }
        Ok(detail)
    }
}
