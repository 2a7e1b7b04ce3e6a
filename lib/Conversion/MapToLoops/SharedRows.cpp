//===- SharedRows.cpp - Threads that reduce rows together -----------------===//

#include "bquant/Conversion/MapToLoops/SharedRows.h"

#include "TotalOps.h"
#include "bquant/Dialect/BQuant/Analysis/Dataflow.h"
#include "bquant/Emit/Gpu.h"
#include "bquant/Emit/LaunchBuilder.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Math/IR/Math.h"

using namespace mlir;

namespace bquant {

static int64_t getWidth(Type type) {
  return type.isIndex() ? 64 : type.getIntOrFloatBitWidth();
}

/// One i32 or two.
static Vals toWords(Emitter &e, Val value) {
  Type bits = e.builder.getIntegerType(getWidth(value.getType()));
  value = isa<FloatType>(value.getType()) ? e.bitcast(value, bits)
                                          : e.convert(value, bits);
  if (getWidth(bits) == 64)
    return {e.toI32(value), e.toI32(value >> 32)};
  return {e.toI32(value)};
}

static Val fromWords(Emitter &e, ArrayRef<Val> words, Type type) {
  Type bits = e.builder.getIntegerType(getWidth(type));
  Val value = words.size() == 1 ? e.convert(words[0], bits)
                                : e.zeroExtend(words[0], bits) |
                                      e.zeroExtend(words[1], bits) << 32;
  return isa<FloatType>(type) ? e.bitcast(value, type) : e.convert(value, type);
}

static int64_t countWords(Type type) { return getWidth(type) == 64 ? 2 : 1; }

/// Whether the winner of `later` beats that of `earlier`.
static Val beats(Emitter &e, const SharedOp &shared, ArrayRef<Val> later,
                 ArrayRef<Val> earlier) {
  const Combiner &combiner = *shared.combiner;
  Val exists = later.back() >= 0;
  if (!combiner.key)
    return exists;
  Operation *comparison = combiner.condition.getDefiningOp();
  Vals keys = {later[*combiner.key], earlier[*combiner.key]};
  if (comparison->getOperand(0) ==
      cast<linalg::LinalgOp>(shared.op).getRegionOutputArgs()[*combiner.key])
    std::swap(keys[0], keys[1]);
  Val holds =
      emitTotalOp(e, comparison, keys, comparison->getResultTypes()).front();
  return exists & (combiner.winsIf ? holds : holds ^ 1);
}

/// The state for the terms of two threads.
static Vals join(Emitter &e, const SharedOp &shared, ArrayRef<Val> lhs,
                 ArrayRef<Val> rhs) {
  const Combiner &combiner = *shared.combiner;
  Val takesRight;
  if (combiner.condition) {
    Val isLater = rhs.back() > lhs.back(),
        rightBeats = beats(e, shared, rhs, lhs);
    takesRight = e.select(isLater, rightBeats, beats(e, shared, lhs, rhs) ^ 1);
  }
  Vals joined;
  for (auto [position, left, right] : llvm::enumerate(lhs, rhs)) {
    Operation *fold = position < combiner.folds.size()
                          ? combiner.folds[position].op
                          : nullptr;
    joined.push_back(
        !fold ? e.select(takesRight, right, left)
        : isa<math::FmaOp>(fold)
            ? left + right
            : emitTotalOp(e, fold, {left, right}, left.getType()).front());
  }
  return joined;
}

SharedRows::SharedRows(KernelBuilder &kernel, const RowPlan &plan,
                       const Placement &placement, int64_t offset,
                       int64_t capacity)
    : kernel(kernel), e(kernel.getEmitter()), addressing(kernel), plan(plan),
      placement(placement), shapes(placement.shapes),
      memory(getSharedMemory(e) + offset), capacity(capacity) {}

Ptr SharedRows::locate(const SharedOp &shared, unsigned position, Val row,
                       Val element) {
  int64_t start = 0;
  for (const SharedOp &other : plan.shared)
    for (auto [own, type] : llvm::enumerate(other.getStateTypes())) {
      if (&other == &shared && own == position)
        return memory + start +
               (row * shared.getBytes(type) +
                element * (shared.parts * 4 * countWords(type)));
      start += capacity * other.getBytes(type);
    }
  llvm_unreachable("the op is not of this plan");
}

Vals SharedRows::accumulate(const SharedOp &shared, Evaluator &evaluator,
                            ArrayRef<Val> indices, Val thread) {
  auto op = cast<linalg::LinalgOp>(shared.op);
  Vals loops(op.getNumLoops(), 0);
  AffineMap map = op.getIndexingMapMatchingResult(op->getResult(0));
  for (auto [dim, index] : llvm::enumerate(indices))
    loops[map.getDimPosition(dim)] = index;
  SmallVector<unsigned> dims;
  op.getReductionDims(dims);
  Shape runs;
  for (unsigned dim : dims)
    runs.push_back(shapes.getLoops(op)[dim]);
  runs.back() = runs.back() / shared.run;

  // One thread starts from the init. All may start from a key, or a winner.
  Vals first = evaluator.getInits(op, loops);
  Value condition = shared.combiner ? shared.combiner->condition : Value();
  if (shared.combiner)
    for (auto [position, fold] : llvm::enumerate(shared.combiner->folds))
      if (fold.op && position != shared.combiner->key)
        first[position] =
            e.select(eq(thread, 0), first[position],
                     e.wrap(e.create<arith::ConstantOp>(fold.neutral)));
  if (condition)
    first.push_back(e.i64(-1));

  auto addRun = [&](Val run, ArrayRef<Val> before) {
    return evaluator.inScope([&] {
      Vals state(before), at = addressing.unflatten(run, runs);
      for (auto [dim, index] : llvm::zip(dims, at))
        loops[dim] = index;
      for (Val index :
           evaluator.declareRun(at.back() * shared.run, shared.run)) {
        loops[dims.back()] = index;
        Val winner = state.back();
        state = evaluator.runBody(op, loops, state, condition);
        if (condition)
          state.back() = e.select(shared.combiner->winsIf ? state.back()
                                                          : state.back() ^ 1,
                                  e.toI64(run), winner);
      }
      return state;
    });
  };
  int64_t threads = shared.lanes * shared.parts,
          known = getVolume(runs).getConstant().value_or(0);
  if (known == 0 || known > threads) {
    bool isShort = known != 0 && known < INT32_MAX / 2;
    return e.loop(thread,
                  isShort ? Val(known) : kernel.getSize(getVolume(runs)),
                  threads, first, addRun);
  }
  // Without a branch, so that the loads of several tasks overlap.
  Val exists = known == threads ? e.boolean(true) : thread < known;
  Vals state = addRun(e.select(exists, thread, 0), first);
  for (auto [own, before] : llvm::zip(state, first))
    own = e.select(exists, own, before);
  return state;
}

auto SharedRows::start(const SharedOp &shared, Val item, Val count,
                       function_ref<Val(Val)> getRow) -> Task {
  int64_t threads = shared.lanes * shared.parts;
  Task task{item < count * shared.getRowThreads()};
  task.row = capacity == 1
                 ? e.i32(0)
                 : e.select(task.exists, item / shared.getRowThreads(), 0);
  task.element =
      shared.elements == 1 ? e.i32(0) : item / threads % shared.elements;
  task.thread = threads == 1 ? e.i32(0) : item % threads;

  Evaluator evaluator(kernel, shapes, placement.storage);
  for (const SharedOp *before = plan.shared.begin(); before != &shared;
       ++before)
    bindOp(evaluator, *before, task.row);
  Value result = shared.op->getResult(0);
  Vals indices =
      addressing.reshape({getRow(task.row), task.element},
                         {plan.rows, shared.elements}, shapes.get(result));
  if (isReduction(shared.op))
    task.state = accumulate(shared, evaluator, indices, task.thread);
  else
    for (Value value : shared.op->getResults())
      task.state.push_back(evaluator.get(value, indices));
  return task;
}

void SharedRows::finish(const SharedOp &shared, Task task) {
  for (int64_t mask = 1; mask < shared.lanes; mask *= 2) {
    Vals other;
    for (Val own : task.state) {
      Vals words = toWords(e, own);
      for (Val &word : words)
        word = shuffleXor(e, word, mask);
      other.push_back(fromWords(e, words, own.getType()));
    }
    task.state = join(e, shared, task.state, other);
  }
  e.when(task.exists & eq(task.thread % shared.lanes, 0), [&] {
    for (auto [position, own] : llvm::enumerate(task.state))
      e.storeWords(toWords(e, own),
                   locate(shared, position, task.row, task.element) +
                       task.thread / shared.lanes *
                           (4 * countWords(own.getType())));
  });
}

void SharedRows::compute(const Crew &crew, Val count,
                         function_ref<Val(Val)> getRow) {
  constexpr int64_t kMostTasksInFlight = 4;
  for (const SharedOp &shared : plan.shared) {
    int64_t rounds =
        llvm::divideCeilSigned(capacity * shared.getRowThreads(), crew.size);
    int64_t together = llvm::divideCeilSigned(
        rounds, llvm::divideCeilSigned(rounds, kMostTasksInFlight));
    auto runTasks = [&](Val first) {
      SmallVector<Task, 4> tasks;
      for (int64_t i : llvm::seq(together))
        tasks.push_back(
            start(shared, crew.thread + first + i * crew.size, count, getRow));
      for (const Task &task : tasks)
        finish(shared, task);
    };
    if (rounds > together)
      e.loop(0, count * shared.getRowThreads(), together * crew.size, runTasks);
    else if (int64_t busy =
                 llvm::alignTo(capacity * shared.getRowThreads(), kWarpSize);
             busy < crew.size)
      e.when(crew.thread < busy, [&] { runTasks(0); });
    else
      runTasks(0);
    crew.sync();
  }
}

Vals SharedRows::read(const SharedOp &shared, Val row, ArrayRef<Val> indices) {
  // The last dimensions hold a whole number of rows.
  ArrayRef<Size> shape = shapes.get(shared.op->getResult(0));
  size_t dims = 0;
  while (dims < shape.size() &&
         !divideVolume(getVolume(shape.take_back(dims)), shared.elements))
    ++dims;
  Val element =
      addressing.flatten(indices.take_back(dims), shape.take_back(dims));
  if (!isSameVolume(getVolume(shape.take_back(dims)), shared.elements))
    element = element % shared.elements;

  SmallVector<Vals> parts(shared.parts);
  for (auto [position, type] : llvm::enumerate(shared.getStateTypes())) {
    int64_t each = countWords(type), piece = shared.parts > 1 ? 4 : each;
    Vals words;
    for (Ptr start = locate(shared, position, row, e.toI32(element));
         std::ssize(words) < shared.parts * each;) {
      while (std::ssize(words) + piece > shared.parts * each)
        piece /= 2;
      words.append(e.loadWords(start + 4 * std::ssize(words), piece));
    }
    for (auto [part, state] : llvm::enumerate(parts))
      state.push_back(
          fromWords(e, ArrayRef(words).slice(part * each, each), type));
  }
  for (int64_t step = 1; step < shared.parts; step *= 2)
    for (int64_t part = 0; part + step < shared.parts; part += 2 * step)
      parts[part] = join(e, shared, parts[part], parts[part + step]);
  return parts.front();
}

void SharedRows::bindOp(Evaluator &evaluator, const SharedOp &shared,
                        Val ownRow) {
  // One number serves all of the row, so it is read once, outside any branch.
  Vals state = shared.elements == 1 ? read(shared, ownRow, {}) : Vals();
  for (OpResult result : shared.op->getResults())
    evaluator.bind(
        result, [this, &shared, ownRow, state, result](ArrayRef<Val> indices) {
          return (state.empty() ? read(shared, ownRow, indices)
                                : state)[result.getResultNumber()];
        });
}

void SharedRows::bind(Evaluator &evaluator, Val ownRow) {
  for (const SharedOp &shared : plan.shared)
    bindOp(evaluator, shared, ownRow);
}

void SharedRows::overlap(function_ref<void()> share, function_ref<void()> use) {

  Operation *marker = e.create<arith::ConstantIntOp>(0, 1);
  use();
  DenseSet<Value> dependent = {memory.buffer};
  SmallVector<Operation *> later;
  for (Operation &op :
       llvm::make_range(marker->getIterator(), e.builder.getInsertionPoint()))
    if (op.walk([&](Operation *inner) {
            return llvm::any_of(
                       inner->getOperands(),
                       [&](Value it) { return dependent.contains(it); })
                       ? WalkResult::interrupt()
                       : WalkResult::advance();
          }).wasInterrupted()) {
      dependent.insert_range(op.getResults());
      later.push_back(&op);
    }
  marker->erase();
  share();
  for (Operation *op : later)
    op->moveBefore(e.builder.getBlock(), e.builder.getInsertionPoint());
}

} // namespace bquant
