#include <llvm/ADT/APSInt.h>
#include <llvm/ADT/DenseSet.h>
#include <llvm/ADT/SetVector.h>
#include <llvm/ADT/SmallPtrSet.h>
#include <llvm/ADT/SmallString.h>
#include <llvm/ADT/StringMap.h>
#include <llvm/AsmParser/Parser.h>
#include <llvm/IR/Constants.h>
#include <llvm/IR/Instructions.h>
#include <llvm/IR/Module.h>
#include <llvm/Support/Error.h>
#include <llvm/Support/SourceMgr.h>

#include "stop.h"

using namespace llvm;

const char *SOURCE = R"(
%pair = type { i32, float }
@table = global [4 x <2 x half>] zeroinitializer
declare float @sink(float, ...)
@other = alias i8, ptr @table
define void @thrower(%pair %p) personality ptr @sink {
  %field = extractvalue %pair %p, 1
  invoke void @thrower(%pair %p) ["deopt"(i32 7)] to label %end unwind label %end
end:
  ret void
}
define i32 @kernel(i32 %a, i32 %0, ptr addrspace(1) %out) {
entry:
  %sum = add nsw i32 %a, -7
  %1 = icmp slt i32 %sum, %0
  %slot = alloca %pair
  %loaded = load i32, ptr addrspace(1) %out
  %real = sitofp i32 %loaded to float
  %2 = call float (float, ...) @sink(float 1.5, float %real)
  br i1 %1, label %3, label %done
3:
  store i32 %sum, ptr addrspace(1) %out
  br label %done
done:
  ret i32 %sum
})";

struct OwnKeys : DenseMapInfo<int> {
  static int getEmptyKey() { return 0; }
  static int getTombstoneKey() { return -1; }
};

int main() {
  LLVMContext context;
  SMDiagnostic diagnostic;
  Module *module = parseAssemblyString(SOURCE, diagnostic, context).release();
  Function *function = module->getFunction("kernel"), *declaration = module->getFunction("sink");
  BasicBlock *block = &function->getEntryBlock();
  Instruction *add = &block->front(), &add_reference = *add;
  auto *compare = cast<ICmpInst>(add->getNextNode());
  Instruction *slot = compare->getNextNode(), *load = slot->getNextNode(), *convert = load->getNextNode();
  auto *call = cast<CallInst>(convert->getNextNode());
  Instruction *branch = call->getNextNode(), *store = &block->getNextNode()->front();
  Value *ret = &function->back().back(), *argument = function->getArg(0), *constant = add->getOperand(1);
  Value *extract = &module->getFunction("thrower")->front().front(), *invoke = cast<Instruction>(extract)->getNextNode();
  Value *alias = module->getNamedAlias("other");
  GlobalVariable *global = module->getGlobalVariable("table");
  Type *array_type = global->getValueType(), *pointer_type = function->getArg(2)->getType();
  FunctionType *function_type = declaration->getFunctionType();
  Type *struct_type = StructType::get(add->getType(), convert->getType());
  Type *target_type = TargetExtType::get(context, "spirv.Image", {add->getType()}, {1, 2});
  Value *null_value = nullptr, *dangling_value = (Value *)0x10, *garbage_value = &filled<Value>(0xAB, 256);

  StringRef text = StringRef("hello world").take_front(5), empty_text, accents = "caf\xc3\xa9\xff";
  SmallString<8> small_text("longer than eight");
  SmallVector<int, 4> vector{1, 2, 3}, empty_vector;
  SmallVectorImpl<int> &vector_impl = vector;
  SmallVector<bool> flags{true, false};
  SmallVector<SMFixIt> no_fixes;
  SmallVector<short, 2> shorts{4, 5, 6};
  SmallVector<StringRef, 2> texts{"a", "b"};
  SmallVector<Type *, 2> types{add->getType()};
  ArrayRef<int> array = vector;
  DenseMap<int, int> map{{1, 10}, {2, 20}};
  map.erase(2);
  DenseMap<Value *, StringRef> pointer_map{{argument, "first"}};
  DenseMap<StringRef, long> text_map{{"key", 5}};
  DenseMap<std::pair<unsigned, unsigned>, char16_t *> pair_map;
  DenseMap<int, int, OwnKeys> own_keys{{3, 30}};
  SmallDenseMap<unsigned, double, 4> small_map;
  small_map[7] = 1.5;
  StringMap<int> string_map{{"alpha", 1}, {"gone", 2}};
  string_map.erase("gone");
  DenseSet<int> set{1, 2}, empty_set;
  set.erase(2);
  SmallDenseSet<Value *, 4> small_set{argument};
  SetVector<int> ordered;
  SmallSetVector<Value *, 2> small_ordered;
  SetVector<int, std::vector<int>> std_ordered;
  for (int number : {3, 1, 3, 2}) ordered.insert(number), std_ordered.insert(number);
  small_ordered.insert(constant), small_ordered.insert(argument);
  SmallPtrSet<Value *, 2> pointers{argument, constant}, grown_pointers{argument, constant, add}, no_pointers;
  grown_pointers.erase(add), grown_pointers.erase(argument);
  SmallPtrSetImpl<Value *> &pointers_impl = pointers;
  std::string world = "world";
  unsigned long count = 42;
  Twine left("hello ", world), separator(' '), digits(count), right = separator + digits, twine = left + right;
  APInt narrow(32, 42), negative(8, 251), wide = APInt::getOneBitSet(128, 100);
  APSInt unsigned_number(negative);
  APFloat real(0.1f);
  Expected<int> good = 42, bad = createStringError(inconvertibleErrorCode(), "no such target");
  Expected<int &> good_reference = vector[1];

  StringRef huge_text("x", 1ul << 60), dangling_text((const char *)0x10, 4);
  ArrayRef<int> huge_array(vector.data(), 1ul << 60), null_array((const int *)nullptr, 3);
  auto &garbage_vector = filled<SmallVector<int, 4>>(0xAB);
  auto &garbage_map = filled<DenseMap<int, int>>(0xAB);
  auto &garbage_string_map = filled<StringMap<int>>(0xAB);
  auto &garbage_twine = filled<Twine>(0xAB);
  auto &garbage_number = filled<APInt>(0xAB);
  Twine cyclic_twine = left + right;
  *reinterpret_cast<Twine **>(&cyclic_twine) = &cyclic_twine;
  ArrayRef<int> ten_million((int *)calloc(10'000'000, sizeof(int)), 10'000'000);
  STOP_HOLDING(add, function, array_type, &text, constant);
}
