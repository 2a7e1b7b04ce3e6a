//===- HostKernelList.cpp - The host kernels of one function --------------===//

#include "HostKernelList.h"

#include "bquant/Dialect/BQuant/IR/DispatchOps.h"

using namespace mlir;

namespace bquant {

namespace {
/// Fills the entry block of a function, appending an argument to it for each
/// size and memory that is asked for.
class HostBody : public KernelBuilder {
public:
  HostBody(Block &entry, KernelSymbols &symbols, Location loc)
      : entry(entry), symbols(symbols), builder(OpBuilder::atBlockEnd(&entry)),
        e(builder, loc) {}

  Emitter &getEmitter() override { return e; }

  Val getSize(const Size &size) override {
    if (!size.getConstant())
      return e.wrap(getParameter({LaunchArgument::Kind::Integer, size},
                                 builder.getI64Type()));
    OpBuilder::InsertionGuard guard(builder);
    builder.setInsertionPointToStart(&entry);
    return e.i64(size.getValue());
  }

  Ptr getMemory(const MemoryRef &memory) override {
    return {getParameter(memory, getBytesType(builder.getContext()))};
  }

  Ptr getConstantData(ArrayRef<uint8_t> bytes) override {
    OpBuilder top = OpBuilder::atBlockBegin(&entry);
    return {symbols.getConstant(top, e.loc, getBytesAttr(top, bytes))};
  }

  std::vector<LaunchArgument> arguments;

private:
  Value getParameter(const LaunchArgument &argument, Type type) {
    for (auto [other, parameter] : llvm::zip(arguments, parameters))
      if (other.isSameAs(argument))
        return parameter;
    arguments.push_back(argument);
    return parameters.emplace_back(entry.addArgument(type, e.loc));
  }

  Block &entry;
  KernelSymbols &symbols;
  OpBuilder builder;
  Emitter e;
  SmallVector<Value> parameters;
};
} // namespace

void HostKernelList::add(const ItemKernel &kernel,
                         std::optional<unsigned> result) {
  std::string name = symbols.getFreshName(kernel.role);
  OpBuilder builder = OpBuilder::atBlockEnd(&symbols.block);
  Type i64 = builder.getI64Type();
  auto op = func::FuncOp::create(builder, loc, name,
                                 builder.getFunctionType({i64, i64}, {}));
  Block &entry = *op.addEntryBlock();
  HostBody body(entry, symbols, loc);
  Emitter &e = body.getEmitter();
  e.loop(e.wrap(entry.getArgument(0)), e.wrap(entry.getArgument(1)), 1,
         [&](Val item) { kernel.body(body, item, [](Evaluator &) {}); });
  e.create<func::ReturnOp>();

  // The bounds come last, after the parameters that the body has added.
  for (unsigned bound : {0, 1})
    entry.getArgument(bound).replaceAllUsesWith(entry.addArgument(i64, loc));
  entry.eraseArguments(0, 2);
  op.setFunctionType(builder.getFunctionType(entry.getArgumentTypes(), {}));
  function.launches.push_back(
      {.kernel = name, .blocks = kernel.items, .arguments = body.arguments});
  if (result)
    all.results.emplace_back(name, *result);
}

} // namespace bquant
