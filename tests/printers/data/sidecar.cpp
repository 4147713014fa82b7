#include <llvm/IR/Function.h>
#include <llvm/IR/Instructions.h>
using I = llvm::Instruction;
void describe(llvm::Function *, llvm::BasicBlock *, llvm::Value::ValueTy, llvm::Type::TypeID, I::TermOps,
              I::UnaryOps, I::BinaryOps, I::MemoryOps, I::CastOps, I::FuncletPadOps, I::OtherOps) {}
