//===- Engine.h - A way to multiply, as scheduling sees it ------*- C++ -*-===//
//
// All that is particular to some multiplying instructions is in one subclass:
// its rules, its resources, its cost, and in the back end its lowering. The
// rest of the compiler asks this interface, and never which engine it has.
//
//===----------------------------------------------------------------------===//

#ifndef BQUANT_SCHEDULE_ENGINE_H
#define BQUANT_SCHEDULE_ENGINE_H

#include "bquant/Schedule/Arithmetic.h"

namespace bquant {

struct Geometry;
class GeometryCache;
class Rules;
struct SliceCost;
struct Target;
struct TypicalSizes;

struct EngineTraits {
  bool usesTensorCores = false;
  /// If not, its instructions take the weights as they are stored.
  bool decodes = true;
  /// Whether sums are accumulator fragments, and not one for each row and
  /// column.
  bool holdsFragments = false;
  /// Whether lanes can divide the same segments among them.
  bool sharesSegments = false;
  /// Whether the lanes of a row take neighbouring slices, where whole periods
  /// would make stages too deep.
  bool sharesPeriods = false;
  /// Whether whole warpgroups run it, at a pace that L2 must keep up with.
  bool runsInWarpGroups = false;
  /// Whether one thread issues products whose sums stay in the engine's own
  /// memory, while other warps finish the tile before.
  bool isAsynchronous = false;
  /// Whether activations can come in pieces of a slice, and not only a chunk at
  /// a time. `planOperands` then says how many, and the fewest stages for them.
  bool takesPieces = false;
  int64_t mostColumns = 16;
  /// What a thread needs at least, for each row that it decodes.
  int64_t rowRegisters = 4;
};

/// What the search is looking for.
struct SearchGoal {
  const Product &product;
  const Target &target;
  const TypicalSizes &sizes;
  /// Whether to try shapes that are seldom good, since no other can run.
  bool isThorough = false;
  /// Whether the user has chosen the engine's `depthLanes`.
  bool hasGivenLanes = false;

  /// Whether an engine may leave out column counts that it is poor at.
  bool isSelective() const { return !isThorough && !hasGivenLanes; }
};

/// The values worth trying for an engine. The search fills in the rest.
struct SearchSpace {
  /// Empty if the engine is not worth trying.
  llvm::SmallVector<int64_t> tileColumns;
  llvm::SmallVector<int64_t> depthLanes;
  llvm::SmallVector<int64_t> warps = {16, 12, 8};
  /// Zero unless the instructions fix them.
  int64_t tileRows = 0, slice = 0;
  /// Whether slices beyond 64 elements may pay, and those of 32.
  bool triesLongSlices = false, triesShortSlices = false;
  bool triesTableCopies = true;
  /// Whether warps can share rows, and blocks can keep their activations.
  bool sharesRows = true, keepsActivations = true;
};

/// How an engine that can compute a product compares with the others.
enum class Aptitude : uint8_t {
  /// Only if the user asks for it.
  Poor,
  /// Only if no other is fit.
  LastResort,
  Fit,
  /// It is made for these formats, and comes before all others.
  Native,
};

class Engine {
public:
  Engine(EngineKind kind, const EngineTraits &traits)
      : kind(kind), traits(traits) {}
  virtual ~Engine() = default;

  /// Whether it belongs to the back end of `target`.
  virtual bool isFor(const Target &target) const;

  /// Among the engines of a schedule's kind, the first that says so runs it.
  virtual bool serves(GeometryCache &cache, const Schedule &schedule) const {
    return true;
  }

  /// How it computes the product, or why it cannot.
  virtual llvm::Expected<Arithmetic>
  getArithmetic(const Product &product) const = 0;

  // The steps of `Geometry::get`, in order.

  /// Whether the target has the instructions.
  virtual void checkTarget(const Target &target, Rules &rules) const {}
  /// Whether a tile divides among warps and lanes as they need.
  virtual void checkTile(const Geometry &geometry, Rules &rules) const {}
  /// Plans the decoding, the order of the activations, and its own memory.
  virtual llvm::Error planOperands(Geometry &geometry,
                                   GeometryCache &cache) const = 0;
  /// About how many registers a multiplying thread needs, so as not to spill.
  virtual int64_t estimateRegisters(const Geometry &geometry) const = 0;

  virtual SliceCost estimateSlice(const Geometry &geometry) const = 0;

  virtual Aptitude rate(const SearchGoal &goal) const = 0;
  virtual SearchSpace propose(const SearchGoal &goal) const = 0;

  const EngineKind kind;
  const EngineTraits traits;
};

} // namespace bquant

#endif // BQUANT_SCHEDULE_ENGINE_H
