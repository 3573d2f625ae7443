//! A C function through which foreign code calls a function of any engine, and survives its traps.

use std::sync::Arc;

use super::call::{Datum, Engine, Shape, ShapeKind, Signature, Stop};
use super::data::add_function;
use super::prepare::imports::fill_stub;
use super::runtime::Hook;
use super::{Entry, Image, attributes, jit};
use crate::error;
use crate::ir::{AttrKind, Context, DataLayout, ModuleProps, Result, Text, Type};

const NAME: &str = "irpy.entry";

pub struct ForeignEntry {
    stub: jit::Compiled,
    _hook: Box<Hook>,
}

impl ForeignEntry {
    /// `entry` is a shorter way to the same function. A call that fails goes to `report`, and gives zero.
    pub fn new(
        engine: Arc<dyn Engine>,
        name: Text,
        entry: Option<Entry>,
        signature: Arc<Signature>,
        report: impl Fn(Stop) + Send + Sync + 'static,
    ) -> Result<ForeignEntry> {
        let called = signature.clone();
        let run = move |frame: &mut [u8]| {
            if let Some(entry) = &entry {
                return entry.call_on_bytes(frame);
            }
            let arguments = called.parameters.iter().map(|it| Datum::read(&it.shape, &frame[it.offset..]));
            let result = engine.call(&name, arguments.collect())?;
            frame.fill(0);
            result.write(&called.result, frame);
            Ok(())
        };
        let hook = Box::new(Hook::for_foreign_caller(signature.frame_size, run, report));
        let mut ctx = Context::new();
        let module =
            ctx.create_module(ModuleProps { data_layout: DataLayout::host(), ..ModuleProps::default() });
        let types = signature
            .parameters
            .iter()
            .map(|it| scalar_type(&mut ctx, &it.shape))
            .collect::<Result<Vec<_>>>()?;
        let result = scalar_type(&mut ctx, &signature.result)?;
        let ty = ctx.function_type(result, &types, false)?;
        let (stub, block) = add_function(&mut ctx, module, NAME, ty);
        if matches!(result, Type::I8 | Type::I16) {
            let extension = if signature.unsigned_result { AttrKind::ZExt } else { AttrKind::SExt };
            ctx.edit_attributes(stub.into(), |ctx, list| list.ret = attributes::flags(ctx, &[extension]));
        }
        let offsets: Vec<usize> = signature.parameters.iter().map(|parameter| parameter.offset).collect();
        fill_stub(&mut ctx, stub, block, &hook, &offsets)?;
        let stub = jit::compile(&mut ctx, module, &Default::default(), NAME.as_bytes(), 0)?;
        Ok(ForeignEntry { stub, _hook: hook })
    }

    pub fn address(&self) -> usize {
        self.stub.table()
    }
}

fn scalar_type(ctx: &mut Context, shape: &Shape) -> Result<Type> {
    match shape.kind {
        ShapeKind::Void => Ok(Type::VOID),
        ShapeKind::Int(width) => ctx.int_type(width.into()),
        ShapeKind::Float(format) => Ok(Type::of_format(format)),
        ShapeKind::Pointer => Ok(Type::PTR),
        _ => Err(error!(Unsupported, "ctypes has no type for ", shape.text.clone())),
    }
}
