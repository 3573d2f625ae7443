//! The hierarchy of handle classes, and which class each object has.

use pyo3::PyClass;
use pyo3::prelude::*;

use super::handle::{Kind, Ref};
use crate::ir::*;

pub trait Class: PyClass {
    /// What its handles stand for.
    type Id: Kind;

    fn content<'a>(handle: &'a Bound<'_, Self>) -> &'a Ref;
}

/// Gives the Python class of a handle.
pub type Maker = fn(Python<'_>) -> *mut pyo3::ffi::PyTypeObject;

#[inline(always)]
fn make<C: Class>(py: Python<'_>) -> *mut pyo3::ffi::PyTypeObject {
    C::type_object_raw(py)
}

macro_rules! classes {
    (
        roots: $($root:ident $root_name:tt [$root_id:ident] $($root_open:ident)? => $root_doc:tt;)+
        >> $($class:ident $name:tt: $parent:ident [$id:ident] $($open:ident)? => $doc:tt;)+
    ) => {
        $(
            #[doc = $root_doc]
            #[pyclass(frozen, immutable_type, module = "irpy", name = $root_name $(, $root_open)?)]
            pub struct $root(pub Ref);

            impl Class for $root {
                type Id = $root_id;

                #[inline]
                fn content<'a>(handle: &'a Bound<'_, Self>) -> &'a Ref {
                    &handle.get().0
                }
            }

            #[pymethods]
            impl $root {
                /// The context that owns it.
                #[getter(context)]
                fn owner(&self, py: Python<'_>) -> Py<super::state::PyContext> {
                    self.0.context.clone_ref(py)
                }

                /// Whether it was erased, destroyed or undone. Any other use then raises `StaleHandleError`.
                #[getter]
                fn is_erased(&self, py: Python<'_>) -> PyResult<bool> {
                    self.0.is_erased(py)
                }

                fn __eq__(&self, other: &Self) -> bool {
                    self.0 == other.0
                }

                fn __hash__(&self) -> u64 {
                    self.0.hash()
                }

                fn __repr__(slf: &Bound<'_, Self>) -> String {
                    slf.get().0.repr(slf.as_any())
                }
            }
        )+

        $(
            #[doc = $doc]
            #[pyclass(frozen, immutable_type, module = "irpy", name = $name, extends = $parent $(, $open)?)]
            pub struct $class;

            impl Class for $class {
                type Id = $id;

                #[inline]
                fn content<'a>(handle: &'a Bound<'_, Self>) -> &'a Ref {
                    $parent::content(handle.as_super())
                }
            }
        )+

        pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
            $(module.add_class::<$root>()?;)+
            $(module.add_class::<$class>()?;)+
            $(super::objects::adopt(&module.py().get_type::<$root>());)+
            $(super::objects::adopt(&module.py().get_type::<$class>());)+
            Ok(())
        }
    };
}

classes! {
    roots:
    PyIrType "Type" [Type] subclass => "A type. Equal types of one context are one object.";
    PyValue "Value" [Value] subclass => "Anything that can be an operand.";
    PyIrModule "Module" [Module] => "Functions and globals. A new one is for this machine, in `context` or in a fresh one.";
    >>
    PyIntegerType "IntegerType": PyIrType [Type] => "An integer type of any width.";
    PyFloatingPointType "FloatingPointType": PyIrType [Type] => "One of LLVM's seven float types.";
    PyPointerType "PointerType": PyIrType [Type] => "An opaque pointer.";
    PyArrayType "ArrayType": PyIrType [Type] => "A fixed number of elements in memory.";
    PyVectorType "VectorType": PyIrType [Type] => "A fixed or scalable vector.";
    PyStructType "StructType": PyIrType [Type] => "A literal or named struct.";
    PyFunctionType "FunctionType": PyIrType [Type] => "A return type and parameters.";
    PyTargetExtType "TargetExtType": PyIrType [Type] => "A type that a target defines.";
    PyArgument "Argument": PyValue [Argument] => "A function's parameter.";
    PyBlock "Block": PyValue [Block] => "A basic block.";
    PyInlineAsm "InlineAsm": PyValue [Constant] => "Inline assembly, which can only be called.";
    PyMetadata "Metadata": PyValue [Md] subclass => "Metadata. As a value, it can be the argument of an intrinsic.";
    PyMdString "MDString": PyMetadata [Md] => "A metadata string.";
    PyMdNode "MDNode": PyMetadata [Md] => "A metadata tuple, or a debug-info node.";
    PyValueAsMetadata "ValueAsMetadata": PyMetadata [Md] => "A value as metadata, which follows its replacements.";
    PyConstant "Constant": PyValue [Value] subclass => "An interned constant, or a global.";
    PyConstantInt "ConstantInt": PyConstant [Value] => "An integer.";
    PyConstantFP "ConstantFP": PyConstant [Value] => "A float.";
    PyConstantAggregateZero "ConstantAggregateZero": PyConstant [Value] => "An array, struct or vector that is all zero.";
    PyConstantArray "ConstantArray": PyConstant [Value] => "An array whose elements are not plain numbers.";
    PyConstantStruct "ConstantStruct": PyConstant [Value] => "A struct.";
    PyConstantVector "ConstantVector": PyConstant [Value] => "A vector whose elements are not plain numbers.";
    PyConstantData "ConstantDataSequential": PyConstant [Value] => "A packed array or vector of 8- to 64-bit numbers.";
    PyConstantPointerNull "ConstantPointerNull": PyConstant [Value] => "The null pointer.";
    PyConstantTokenNone "ConstantTokenNone": PyConstant [Value] => "The token `none`.";
    PyConstantTargetNone "ConstantTargetNone": PyConstant [Value] => "The zero of a target extension type.";
    PyConstantPtrAuth "ConstantPtrAuth": PyConstant [Value] => "A signed pointer.";
    PyDsoLocalEquivalent "DSOLocalEquivalent": PyConstant [Value] => "A function's stand-in within the linkage unit.";
    PyNoCfiValue "NoCFIValue": PyConstant [Value] => "A function's address, past any control-flow check.";
    PyBlockAddress "BlockAddress": PyConstant [Constant] => "The address of a block.";
    PyConstantExpr "ConstantExpr": PyConstant [Constant] => "An operation on constants that only the linker can finish.";
    PyUndefValue "UndefValue": PyConstant [Value] subclass => "`undef`: any bits.";
    PyPoisonValue "PoisonValue": PyUndefValue [Value] => "`poison`.";
    PyGlobalValue "GlobalValue": PyConstant [Global] subclass => "A symbol of a module.";
    PyFunction "Function": PyGlobalValue [Global] => "A function, defined or only declared.";
    PyGlobalVariable "GlobalVariable": PyGlobalValue [Global] => "A global variable.";
    PyGlobalAlias "GlobalAlias": PyGlobalValue [Global] => "Another name for an address.";
    PyGlobalIFunc "GlobalIFunc": PyGlobalValue [Global] => "A function that a resolver picks at load time.";
    PyInstruction "Instruction": PyValue [Inst] subclass => "An instruction, in a block or detached.";
    PyBinaryOp "BinaryOp": PyInstruction [Inst] => "An arithmetic or bitwise operator.";
    PyUnaryOp "UnaryOp": PyInstruction [Inst] => "`fneg`.";
    PyCast "Cast": PyInstruction [Inst] => "A conversion.";
    PyICmp "ICmp": PyInstruction [Inst] => "`icmp`.";
    PyFCmp "FCmp": PyInstruction [Inst] => "`fcmp`.";
    PySelect "Select": PyInstruction [Inst] => "`select`.";
    PyFreeze "Freeze": PyInstruction [Inst] => "`freeze`.";
    PyPhi "Phi": PyInstruction [Inst] => "`phi`. Its operands are its values; `incoming` has the blocks too.";
    PyAlloca "Alloca": PyInstruction [Inst] => "`alloca`.";
    PyLoad "Load": PyInstruction [Inst] => "`load`.";
    PyStore "Store": PyInstruction [Inst] => "`store`.";
    PyFence "Fence": PyInstruction [Inst] => "`fence`.";
    PyAtomicCmpXchg "AtomicCmpXchg": PyInstruction [Inst] => "`cmpxchg`.";
    PyAtomicRmw "AtomicRMW": PyInstruction [Inst] => "`atomicrmw`.";
    PyGetElementPtr "GetElementPtr": PyInstruction [Inst] => "`getelementptr`.";
    PyExtractElement "ExtractElement": PyInstruction [Inst] => "`extractelement`.";
    PyInsertElement "InsertElement": PyInstruction [Inst] => "`insertelement`.";
    PyShuffleVector "ShuffleVector": PyInstruction [Inst] => "`shufflevector`.";
    PyExtractValue "ExtractValue": PyInstruction [Inst] => "`extractvalue`.";
    PyInsertValue "InsertValue": PyInstruction [Inst] => "`insertvalue`.";
    PyVaArg "VAArg": PyInstruction [Inst] => "`va_arg`.";
    PyCallBase "CallBase": PyInstruction [Inst] subclass => "A `call`, `invoke` or `callbr`. The callee is the last operand.";
    PyCall "Call": PyCallBase [Inst] => "`call`.";
    PyInvoke "Invoke": PyCallBase [Inst] => "`invoke`.";
    PyCallBr "CallBr": PyCallBase [Inst] => "`callbr`.";
    PyReturn "Return": PyInstruction [Inst] => "`ret`.";
    PyBranch "Branch": PyInstruction [Inst] => "`br`. Its operands are in the order of the text.";
    PySwitch "Switch": PyInstruction [Inst] => "`switch`.";
    PyIndirectBr "IndirectBr": PyInstruction [Inst] => "`indirectbr`.";
    PyUnreachable "Unreachable": PyInstruction [Inst] => "`unreachable`.";
    PyResume "Resume": PyInstruction [Inst] => "`resume`.";
    PyLandingPad "LandingPad": PyInstruction [Inst] => "`landingpad`.";
    PyCatchSwitch "CatchSwitch": PyInstruction [Inst] => "`catchswitch`.";
    PyCatchPad "CatchPad": PyInstruction [Inst] => "`catchpad`.";
    PyCleanupPad "CleanupPad": PyInstruction [Inst] => "`cleanuppad`.";
    PyCatchReturn "CatchReturn": PyInstruction [Inst] => "`catchret`.";
    PyCleanupReturn "CleanupReturn": PyInstruction [Inst] => "`cleanupret`.";
}

#[inline]
pub fn class_of(ctx: &Context, entity: Entity) -> Maker {
    match entity {
        Entity::Type(ty) => class_of_type(&ctx[ty].kind),
        Entity::Module(_) => make::<PyIrModule>,
        Entity::Value(value) => match value.kind() {
            ValueKind::Inst(inst) => class_of_inst(ctx[inst].opcode),
            ValueKind::Constant(constant) => class_of_constant(ctx, constant),
            ValueKind::Argument(_) => make::<PyArgument>,
            ValueKind::Block(_) => make::<PyBlock>,
            ValueKind::Md(md) => match ctx[md].content {
                Metadata::String(_) => make::<PyMdString>,
                Metadata::Node(_) => make::<PyMdNode>,
                Metadata::Value(_) | Metadata::Dropped | Metadata::Reserved => make::<PyValueAsMetadata>,
            },
            ValueKind::Global(global) => match ctx[global].props.kind {
                GlobalKind::Variable => make::<PyGlobalVariable>,
                GlobalKind::Alias => make::<PyGlobalAlias>,
                GlobalKind::IFunc => make::<PyGlobalIFunc>,
                GlobalKind::Function => make::<PyFunction>,
            },
        },
    }
}

fn class_of_type(kind: &TypeKind) -> Maker {
    use TypeKind::*;
    match kind {
        Void | Label | Metadata | Token | X86Amx => make::<PyIrType>,
        Int(_) => make::<PyIntegerType>,
        Float(_) => make::<PyFloatingPointType>,
        Pointer(_) => make::<PyPointerType>,
        Array { .. } => make::<PyArrayType>,
        Vector { .. } => make::<PyVectorType>,
        Struct(_) => make::<PyStructType>,
        Function(_) => make::<PyFunctionType>,
        TargetExt(_) => make::<PyTargetExtType>,
    }
}

fn class_of_constant(ctx: &Context, constant: Constant) -> Maker {
    match (&ctx[constant].kind, &ctx[ctx[constant].ty].kind) {
        (ConstantKind::Int(_), _) => make::<PyConstantInt>,
        (ConstantKind::Float(_), _) => make::<PyConstantFP>,
        (ConstantKind::Null, _) => make::<PyConstantPointerNull>,
        (ConstantKind::None, _) => make::<PyConstantTokenNone>,
        (ConstantKind::Undef, _) => make::<PyUndefValue>,
        (ConstantKind::Poison, _) => make::<PyPoisonValue>,
        (ConstantKind::Zero, TypeKind::TargetExt(_)) => make::<PyConstantTargetNone>,
        (ConstantKind::Zero, _) => make::<PyConstantAggregateZero>,
        (ConstantKind::Splat, _) if ctx.is_packed_splat(constant) => make::<PyConstantData>,
        (ConstantKind::Data(_), _) => make::<PyConstantData>,
        (ConstantKind::Aggregate, TypeKind::Array { .. }) => make::<PyConstantArray>,
        (ConstantKind::Aggregate, TypeKind::Struct(_)) => make::<PyConstantStruct>,
        (ConstantKind::Aggregate | ConstantKind::Splat, _) => make::<PyConstantVector>,
        (ConstantKind::Expr(_), _) => make::<PyConstantExpr>,
        (ConstantKind::BlockAddress, _) => make::<PyBlockAddress>,
        (ConstantKind::DsoLocalEquivalent, _) => make::<PyDsoLocalEquivalent>,
        (ConstantKind::NoCfi, _) => make::<PyNoCfiValue>,
        (ConstantKind::PtrAuth, _) => make::<PyConstantPtrAuth>,
        (ConstantKind::InlineAsm(_), _) => make::<PyInlineAsm>,
    }
}

#[inline(always)]
pub fn class_of_inst(opcode: Opcode) -> Maker {
    use Opcode::*;
    match opcode {
        binary_opcodes!() => make::<PyBinaryOp>,
        cast_opcodes!() => make::<PyCast>,
        FNeg => make::<PyUnaryOp>,
        ICmp => make::<PyICmp>,
        FCmp => make::<PyFCmp>,
        Select => make::<PySelect>,
        Freeze => make::<PyFreeze>,
        Phi => make::<PyPhi>,
        Alloca => make::<PyAlloca>,
        Load => make::<PyLoad>,
        Store => make::<PyStore>,
        Fence => make::<PyFence>,
        CmpXchg => make::<PyAtomicCmpXchg>,
        AtomicRmw => make::<PyAtomicRmw>,
        GetElementPtr => make::<PyGetElementPtr>,
        ExtractElement => make::<PyExtractElement>,
        InsertElement => make::<PyInsertElement>,
        ShuffleVector => make::<PyShuffleVector>,
        ExtractValue => make::<PyExtractValue>,
        InsertValue => make::<PyInsertValue>,
        VaArg => make::<PyVaArg>,
        Call => make::<PyCall>,
        Invoke => make::<PyInvoke>,
        CallBr => make::<PyCallBr>,
        Ret => make::<PyReturn>,
        Br => make::<PyBranch>,
        Switch => make::<PySwitch>,
        IndirectBr => make::<PyIndirectBr>,
        Unreachable => make::<PyUnreachable>,
        Resume => make::<PyResume>,
        LandingPad => make::<PyLandingPad>,
        CatchSwitch => make::<PyCatchSwitch>,
        CatchPad => make::<PyCatchPad>,
        CleanupPad => make::<PyCleanupPad>,
        CatchRet => make::<PyCatchReturn>,
        CleanupRet => make::<PyCleanupReturn>,
    }
}
