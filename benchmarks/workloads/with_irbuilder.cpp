// The mixed workload through LLVM's IRBuilder. Given a number of functions, it prints the seconds that building
// took and then the module.

#include <cstdlib>
#include <ctime>

#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/Module.h>
#include <llvm/Support/raw_ostream.h>

using namespace llvm;

int main(int, char **argv) {
  const int functions = std::atoi(argv[1]), groups = std::atoi(argv[2]);
  const std::clock_t start = std::clock();
  LLVMContext ctx;
  Module m("bench", ctx);
  IRBuilder<> b(ctx);
  Type *i64 = b.getInt64Ty();
  FunctionCallee sink = m.getOrInsertFunction("sink", i64, i64, i64);
  FunctionType *signature = FunctionType::get(i64, {b.getPtrTy(), i64}, false);
  for (int index = 0; index < functions; ++index) {
    Function *f = Function::Create(signature, Function::ExternalLinkage, "f" + Twine(index), m);
    Value *data = f->getArg(0), *n = f->getArg(1);
    BasicBlock *before = BasicBlock::Create(ctx, "entry", f);
    BasicBlock *loop = BasicBlock::Create(ctx, "loop", f);
    BasicBlock *after = BasicBlock::Create(ctx, "exit", f);
    b.SetInsertPoint(before);
    b.CreateBr(loop);
    b.SetInsertPoint(loop);
    PHINode *i = b.CreatePHI(i64, 2), *carried = b.CreatePHI(i64, 2);
    i->addIncoming(b.getInt64(0), before);
    carried->addIncoming(n, before);
    Value *value = carried;
    for (int k = 0; k < groups; ++k) {
      Value *total = b.CreateAdd(value, i);
      Value *product = b.CreateMul(total, b.getInt64(k + 3));
      Value *chosen = b.CreateSelect(b.CreateICmpSLT(product, total), product, total);
      Value *address = b.CreateGEP(i64, data, i);
      Value *loaded = b.CreateAlignedLoad(i64, address, Align(8));
      b.CreateAlignedStore(chosen, address, Align(8));
      value = b.CreateCall(sink, {loaded, chosen});
    }
    Value *following = b.CreateAdd(i, b.getInt64(1));
    i->addIncoming(following, loop);
    carried->addIncoming(value, loop);
    b.CreateCondBr(b.CreateICmpSLT(following, n), loop, after);
    b.SetInsertPoint(after);
    b.CreateRet(value);
  }
  outs() << double(std::clock() - start) / CLOCKS_PER_SEC << "\n" << m;
}
