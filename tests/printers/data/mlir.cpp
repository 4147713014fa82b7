#include <mlir/AsmParser/AsmParser.h>
#include <mlir/Dialect/Arith/IR/Arith.h>
#include <mlir/Dialect/Func/IR/FuncOps.h>
#include <mlir/IR/BuiltinOps.h>
#include <mlir/Parser/Parser.h>
#include <mlir/Target/LLVMIR/Dialect/LLVMIR/LLVMToLLVMIRTranslation.h>

#include "stop.h"

using namespace mlir;

const char *SOURCE = R"(
func.func @kernel(%x: tensor<4x8xf16>) -> tensor<4x8xf16> {
  %ones = arith.constant dense<1.5> : tensor<4x8xf16> loc("ones")
  %sum = arith.addf %x, %ones {tile = 4 : i32} : tensor<4x8xf16> loc("model.py":3:7)
  %many:8 = "test.many"(%sum) <{mode = "fast"}> : (tensor<4x8xf16>) -> (i1, i1, i1, i1, i1, i1, i1, index) loc(unknown)
  "test.types"(%many#7) {
    a = memref<?x4xf32, strided<[4, 1], offset: ?>, 3>, b = vector<2x[4]xbf16>, c = (si8, ui16) -> (),
    d = tuple<complex<f64>, tensor<*xf8E4M3FNUZ>, memref<2xi1>>
  } : (index) -> () loc(callsite("a.py":1:2 at fused["b.py":3:4, "c"]))
  "test.attributes"() {
    a = [1, 2.5, -3 : i8, true, "text", @outer::@inner, unit], b = array<i64: 1, 2>,
    c = dense<[1, -2, 3]> : vector<3xi32>, d = affine_map<(d0, d1)[s0] -> (d0 * 4 + s0, (d0 + d1) mod 2)>, e
  } : () -> ()
  "test.loop"() ({
  ^entry(%index: tensor<4x8xf16>):
    %first = "test.one"() : () -> i1
    %second = "test.one"() : () -> i1
    "test.branch"(%x, %index, %first, %second, %first)[^next] : (tensor<4x8xf16>, tensor<4x8xf16>, i1, i1, i1) -> () loc(unknown)
  ^next(%later: i1):
    "test.end"() : () -> ()
  }) : () -> ()
  return %sum : tensor<4x8xf16>
} loc(unknown))";

int main() {
  MLIRContext context(MLIRContext::Threading::DISABLED);
  context.loadDialect<arith::ArithDialect, func::FuncDialect>();
  registerLLVMDialectTranslation(context);
  context.allowUnregisteredDialects();
  OwningOpRef<ModuleOp> module = parseSourceString<ModuleOp>(SOURCE, &context, "input.mlir");
  auto function = cast<func::FuncOp>(module->getBody()->front());
  Operation *constant = &function.front().front(), *add = constant->getNextNode(), &add_reference = *add;
  Operation *many = add->getNextNode(), *types = many->getNextNode(), *attributes = types->getNextNode();
  Region &body = attributes->getNextNode()->getRegion(0);
  Operation *branch = &body.front().back();
  Value later = body.back().getArgument(0);
  auto typed_add = cast<arith::AddFOp>(add);
  OperationName name = add->getName();
  Value argument = add->getOperand(0), result = add->getResult(0), eighth = many->getResult(7);
  Type type = result.getType();
  auto tensor_type = cast<RankedTensorType>(type);
  auto shaped_type = cast<ShapedType>(type);
  Attribute tile = add->getAttr("tile");
  NamedAttribute named = add->getAttrs().back();
  DictionaryAttr all_types = types->getAttrDictionary(), all_attributes = attributes->getAttrDictionary();
  Location location = add->getLoc(), call_site = types->getLoc();
  SmallVector<Value, 2> values{argument, result};
  OpFoldResult folded_attribute = tile, folded_value = result, null_folded;
  OperandRange operands = add->getOperands();
  ResultRange results = many->getResults().drop_front(5);
  ValueRange of_values = values, of_operands = operands, of_results = results, no_values;
  TypeRange of_types(type), value_types = of_values, operand_types = of_operands, result_types = of_results;
  OpOperand &operand = add->getOpOperand(1), *first_use = &*argument.use_begin();
  AffineMap map = cast<AffineMapAttr>(all_attributes.get("d")).getValue();
  Block *block = &body.back(), empty_block;
  Region *region = &body, empty_region;
  Type integer_type = cast<IntegerAttr>(tile).getType();
  Attribute fastmath = typed_add.getFastmathAttr();
  ValueRange huge_range = ArrayRef<Value>(values.data(), 1ul << 60);
  Block *garbage_block = &filled<Block>(0xAB);
  Type dialect_types = parseType("tuple<!llvm.ptr<3>, !llvm.ptr, !llvm.array<4 x i8>>", &context);
  Location annotated = cast<LocationAttr>(parseAttribute(R"(loc(fused<"why">["a", "b"]))", &context));

  Type null_type;
  Value null_value;
  Operation *null_operation = nullptr, *dangling_operation = (Operation *)0x10;
  Operation *garbage_operation = &filled<Operation>(0xAB, 256);
  auto &garbage_type = filled<Type>(0xAB);
  auto cyclic_type = ComplexType::get(Float32Type::get(&context));
  ((const void **)cyclic_type.getAsOpaquePointer())[1] = cyclic_type.getAsOpaquePointer();
  STOP_HOLDING(add, result.getImpl(), type.getImpl(), &tile, region);
}
