// LLVM's own answers to the questions that irpy's types and instructions answer.
//
//   clang++-22 tools/corpus/ask_llvm.cpp $(llvm-config-22 --cxxflags --ldflags --libs) -o build/ask_llvm
//   build/ask_llvm types < tests/editing/type_answers.txt   prints that table anew, from its types
//   build/ask_llvm effects < module.ll                      prints one word for each instruction

#include <iostream>
#include <iterator>
#include <string>
#include <vector>

#include <llvm/ADT/APFloat.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/AsmParser/Parser.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/Module.h>
#include <llvm/Support/SourceMgr.h>

using namespace llvm;

static void describe(Type *type, const std::vector<Type *> &all) {
  const std::pair<const char *, bool> answers[] = {
      {"void", type->isVoidTy()},
      {"half", type->isHalfTy()},
      {"bfloat", type->isBFloatTy()},
      {"16bit_fp", type->is16bitFPTy()},
      {"float", type->isFloatTy()},
      {"double", type->isDoubleTy()},
      {"x86_fp80", type->isX86_FP80Ty()},
      {"fp128", type->isFP128Ty()},
      {"ppc_fp128", type->isPPC_FP128Ty()},
      {"ieee_like_fp", type->isIEEELikeFPTy()},
      {"floating_point", type->isFloatingPointTy()},
      {"multi_unit_fp", type->isMultiUnitFPType()},
      {"x86_amx", type->isX86_AMXTy()},
      {"target_ext", type->isTargetExtTy()},
      {"scalable_target_ext", type->isScalableTargetExtTy()},
      {"scalable", type->isScalableTy()},
      {"fp_or_fp_vector", type->isFPOrFPVectorTy()},
      {"label", type->isLabelTy()},
      {"metadata", type->isMetadataTy()},
      {"token", type->isTokenTy()},
      {"integer", type->isIntegerTy()},
      {"int_or_int_vector", type->isIntOrIntVectorTy()},
      {"int_or_ptr", type->isIntOrPtrTy()},
      {"function", type->isFunctionTy()},
      {"struct", type->isStructTy()},
      {"array", type->isArrayTy()},
      {"pointer", type->isPointerTy()},
      {"ptr_or_ptr_vector", type->isPtrOrPtrVectorTy()},
      {"vector", type->isVectorTy()},
      {"empty", type->isEmptyTy()},
      {"first_class", type->isFirstClassType()},
      {"single_value", type->isSingleValueType()},
      {"aggregate", type->isAggregateType()},
      {"sized", type->isSized()},
  };
  for (auto [name, holds] : answers)
    if (holds)
      outs() << " " << name;
  outs() << " | " << type->getPrimitiveSizeInBits().getKnownMinValue() << " " << type->getScalarSizeInBits()
         << " " << (type->isFPOrFPVectorTy() ? type->getFPMantissaWidth() : -1) << " "
         << (type->isPtrOrPtrVectorTy() ? int(type->getPointerAddressSpace()) : -1) << " |";
  for (size_t row = 0; row < all.size(); row++)
    if (type->canLosslesslyBitCastTo(all[row]))
      outs() << " " << row;
}

static int types(LLVMContext &context) {
  SMDiagnostic error;
  Module module("types", context);
  StructType::create(context, "Opaque");
  StructType::create(context, {Type::getInt32Ty(context), PointerType::get(context, 0)}, "Pair");
  std::vector<std::string> texts;
  std::vector<Type *> all;
  for (std::string line; std::getline(std::cin, line);) {
    texts.push_back(line.substr(0, line.find(" |")));
    const std::string &text = texts.back();
    all.push_back(text == "void"   ? Type::getVoidTy(context)
                  : text[0] == '%' ? StructType::getTypeByName(context, text.substr(1))
                                   : parseType(text, error, module));
    if (!all.back())
      return error.print("ask_llvm", errs()), 1;
  }
  for (size_t row = 0; row < all.size(); row++) {
    outs() << texts[row] << " |";
    describe(all[row], all);
    outs() << "\n";
  }
  return 0;
}

static int effects(LLVMContext &context) {
  SMDiagnostic error;
  std::string text(std::istreambuf_iterator<char>(std::cin), {});
  auto module = parseAssemblyString(text, error, context);
  if (!module)
    return error.print("ask_llvm", errs()), 1;
  for (Function &function : *module)
    for (Instruction &inst : instructions(function))
      outs() << (inst.mayReadFromMemory() ? 'r' : '-') << (inst.mayWriteToMemory() ? 'w' : '-')
             << (inst.mayHaveSideEffects() ? 'e' : '-') << (isSafeToSpeculativelyExecute(&inst) ? 's' : '-')
             << (inst.isCommutative() ? 'c' : '-') << "\n";
  return 0;
}

int main(int count, char **args) {
  LLVMContext context;
  std::string mode = count == 2 ? args[1] : "";
  if (mode == "types" || mode == "effects")
    return mode == "types" ? types(context) : effects(context);
  errs() << "usage: ask_llvm types|effects < input\n";
  return 2;
}
