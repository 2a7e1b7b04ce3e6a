//===- ActivationPacker.cpp - Writes activations as units -----------------===//

#include "ActivationPacker.h"

#include "bquant/Emit/Gpu.h"

#include "bquant/Emit/Terms.h"
#include <numeric>

using namespace llvm;

namespace bquant {

ActivationPacker::ActivationPacker(Jobs &jobs, const Job &job, Val firstElement,
                                   Val depth, Ptr units)
    : jobs(jobs), e(jobs.e), product(jobs.geometry.product),
      layout(jobs.geometry.packed), job(job), firstElement(firstElement),
      columnRuns(depth / kRun), units(units) {
  const Schedule &schedule = jobs.geometry.schedule;
  bool isExact = schedule.splitDepth == 1 && depth.getConstant() &&
                 depth.getConstant() == product.depth.getConstant();
  isPadded = !isExact && product.depth.getKnownDivisor() %
                                 (schedule.tileDepth * schedule.splitDepth) !=
                             0;
}

void ActivationPacker::takeLines(Val first, int64_t capacity, int64_t offset) {
  firstLine = first;
  sharedLines = capacity == 1 ? e.i32(1) : min(getLines() - first, capacity);
  rows.emplace(jobs.kernel, product.prologue, product.placement, offset,
               capacity);
}

void ActivationPacker::shareRows(const SharedRows::Crew &crew) {
  rows->compute(crew, sharedLines, [&](Val line) {
    auto [batch, column] = locateLine(firstLine + line);
    return jobs.access.getInputRow(batch, column);
  });
}

std::pair<Val, Val> ActivationPacker::locateLine(Val line) {
  return jobs.geometry.tileSlots > 1 ? std::pair(job.batch + line, e.i32(0))
                                     : jobs.locate(job, line);
}

static double getUnit(const Format &format) {
  return getIntegerCodes(format).value_or(IntegerCodes()).unit;
}

/// The field of a format whose codes are nibbles or bytes side by side, from
/// the start of a word on; else null.
static const Term *getWordField(const Format &format) {
  const Term &code = format.code;
  const Term *field = getPackedField(code, format.block);
  bool isSmall = code.encoding == Encoding::E2M1 ||
                 (code.encoding == Encoding::Signed && code.width == 8);
  return field && isSmall && evaluateIndex(field->index, 0) % 32 == 0 ? field
                                                                      : nullptr;
}

/// A run of such codes, each in units as the low byte of an i32.
static Vals loadCodeBytes(Emitter &e, const Format &format, Ptr start) {
  Vals words = e.loadWords(start, 1);
  if (format.code.width == 8) {
    words.append(e.loadWords(start + 4, 1));
  } else {
    std::array<uint32_t, 4> table = {};
    for (uint32_t code : seq(16U))
      table[code / 4] |=
          (static_cast<int32_t>(decodeBits(format.code.encoding, code, 4) /
                                getUnit(format)) &
           0xFFU)
          << (code % 4 * 8);
    Val entries = words[0] & 0x77777777,
        halves = (words[0] >> 1 & 0x44444444) | 0x32103210;
    words.clear();
    for (int64_t shift : {0, 16}) {
      Val low = permuteBytes(e, table[0], table[1], entries >> shift);
      Val high = permuteBytes(e, table[2], table[3], entries >> shift);
      words.push_back(permuteBytes(e, low, high, halves >> shift));
    }
  }
  Vals bytes;
  for (int64_t i : seq(ActivationPacker::kRun))
    bytes.push_back(words[i / 4] >> (i % 4 * 8));
  return bytes;
}

auto ActivationPacker::loadStored(Val batch, Val column, Val k, int64_t count)
    -> Run {
  const Format &format = *product.activationFormat;
  Val row = jobs.access.getActivationRow(batch, column);
  Val runs = k / count;
  SmallVector<std::pair<Ptr, int64_t>, 2> cells;
  for (auto [index, plane] : enumerate(product.storedActivations->planes)) {
    int64_t alignment = std::gcd(
        std::gcd(plane.matrixAlignment, plane.rowStride.getKnownDivisor()),
        std::gcd<int64_t>(format.planes[index].getBytes(), 4));
    PlaneMatrix matrix{e,
                       format,
                       format.planes[index],
                       plane.layout,
                       jobs.kernel.getMemory(plane.memory) +
                           jobs.access.getActivationOffset(index, batch),
                       jobs.kernel.getSize(plane.rowStride)};
    cells.emplace_back(matrix.locate(row, runs / (format.block / count)).first,
                       alignment);
  }
  auto readField = [&](const Term &field, Val bit) {
    auto [cell, alignment] = cells[field.source];
    return loadBits(e, field.width, bit, field.index.getLargestKnownDivisor(),
                    cell, alignment);
  };
  auto placeTable = [&](ArrayRef<uint8_t> bytes) {
    return jobs.kernel.getConstantData(bytes);
  };
  TermSource source{readField, placeTable};
  Val first = runs % (format.block / count) * count;
  if (layout.operand == OperandType::E2M1) {
    BlockScaledPlanes planes(format);
    auto [codes, alignment] = cells[planes.codes];
    Run run;
    run.nibbles = e.load(e.builder.getI32Type(), codes + first / 2, alignment);
    run.scaleBits = e.zeroExtend(
        e.load(e.builder.getI8Type(), cells[planes.scales].first, 1),
        e.builder.getI32Type());
    return run;
  }
  if (layout.operand != OperandType::Int8)
    return {
        emitElements(e, format, first, count, e.builder.getF32Type(), source)};

  Run run;
  if (const Term *field = getWordField(format);
      field && cells[field->source].second == 4) {
    Ptr start = cells[field->source].first +
                evaluateIndex(field->index, 0) / 8 + first * field->width / 8;
    run.bytes = loadCodeBytes(e, format, start);
  } else {
    for (int64_t i : seq(count))
      run.numbers.push_back(
          e.toF32(emitTerm(e, format, format.code, first + i, source)));
  }
  run.scale = format.scale ? e.toF32(emitTerm(e, format, *format.scale,
                                              first / format.group, source))
                           : e.f32(1);
  return run;
}

auto ActivationPacker::loadOwn(const Place &place) -> Run {
  int64_t divisor = product.depth.getKnownDivisor();
  int64_t count =
      std::gcd(kRun, product.storedActivations ? product.activationFormat->block
                                               : divisor);

  Val depth = jobs.getSize(product.depth);
  auto [batch, column] = locateLine(place.line);
  auto bind = [&](Evaluator &evaluator) {
    if (rows)
      rows->bind(evaluator, sharedLines.getConstant() == 1
                                ? e.i32(0)
                                : place.line - firstLine);
  };

  Run run;
  for (int64_t done = 0; done < kRun; done += count) {
    Val k = firstElement + place.element + done;
    Val isInside = isPadded ? k < depth : e.boolean(true);
    k = e.select(isInside, k, 0);
    Run part =
        product.storedActivations
            ? loadStored(batch, column, k, count)
            : Run{jobs.access.loadActivations(batch, column, k, count, bind)};
    for (Val number : part.numbers)
      run.numbers.push_back(e.select(isInside, number, 0));
    for (Val byte : part.bytes)
      run.bytes.push_back(e.select(isInside, byte, 0));
    if (part.scale.get())
      run.scale = e.select(isInside, part.scale, 0);
    if (part.nibbles.get()) {
      run.nibbles = e.select(isInside, part.nibbles, 0);
      run.scaleBits = e.select(isInside, part.scaleBits, 0);
    }
  }
  return run;
}

int64_t ActivationPacker::countGroupLanes() const {
  return std::min(product.activationFormat->group / kRun,
                  jobs.geometry.target.subgroup);
}

auto ActivationPacker::load(const Place &place) -> Run {
  Run run = loadOwn(place);
  if (!product.getOwnQuantize())
    return run;
  int64_t reach = countGroupLanes() * kRun;
  for (int64_t mask = reach; mask < product.activationFormat->group;
       mask += reach)
    run.distant.append(
        loadOwn({place.exists, place.line, place.column, place.element ^ mask})
            .numbers);
  return run;
}

/// The divisions for a scale are slow, and no other work overlaps them. So the
/// lanes of a group each do those of another run.
void ActivationPacker::quantize(MutableArrayRef<Run> runs) {
  const Format &format = *product.activationFormat;
  int64_t lanes = countGroupLanes();
  Vals largest = map_to_vector(runs, [&](const Run &run) {
    return emitLargestMagnitude(
        e, to_vector_of<Val>(concat<const Val>(run.numbers, run.distant)));
  });
  for (int64_t mask = 1; mask < lanes; mask *= 2)
    for (Val &own : largest)
      own = max(own, shuffleXor(e, own, mask));
  std::optional<Val> tensorScale = jobs.access.loadQuantizationScale();
  if (runs.size() == 1)
    return encode(runs.front(), {e, format, largest.front(), tensorScale});

  Val lane = getThreadIndex(e) % kWarpSize, own = largest.front();
  for (int64_t i : seq<int64_t>(1, std::ssize(runs)))
    own = e.select(eq(lane % lanes, i), largest[i], own);
  Quantizer divided(e, format, own, tensorScale);
  for (int64_t i : seq(std::ssize(runs))) {
    auto take = [&](Val value) {
      return shuffleFrom(e, value, (lane & -lanes) + i);
    };
    Encoded scale{layout.operand == OperandType::E2M1
                      ? take(divided.getScale().bits)
                      : Val(),
                  take(divided.getScale().value)};
    encode(runs[i],
           {e, format, scale, tensorScale, take(divided.getReciprocal())});
  }
}

void ActivationPacker::encode(Run &run, const Quantizer &quantizer) {
  const Format &format = *product.activationFormat;
  run.scale = quantizer.getScale().value;
  if (layout.operand == OperandType::E2M1) {
    run.scaleBits = quantizer.getScale().bits;
    for (int64_t i : seq(kRun))
      run.nibbles =
          run.nibbles | (quantizer.quantize(run.numbers[i]).bits << 4 * i);
    return;
  }
  for (Val &number : run.numbers) {
    Encoded code = quantizer.quantize(number);
    number = code.value;
    if (format.code.encoding == Encoding::Signed && format.code.width == 8)
      run.bytes.push_back(code.lowBits);
  }
}

/// The run's operands, each in the low bits of an i32. Afterwards `run` says
/// what they stand for.
Vals ActivationPacker::getOperands(Run &run) {
  Vals operands;
  if (layout.operand == OperandType::Int8) {
    double unit = getUnit(*product.activationFormat);
    run.scale = run.scale * e.f32(unit);
    if (!run.bytes.empty())
      return run.bytes;
    for (Val number : run.numbers)
      operands.push_back(
          e.asI32(e.fma(number, e.f32(1 / unit), e.f32(kIntegerCarrier))));
    return operands;
  }
  mlir::Type half = layout.operand == OperandType::F16
                        ? mlir::Type(e.builder.getF16Type())
                        : e.builder.getBF16Type();
  for (Val &number : run.numbers) {
    if (run.scale.get())
      number = number * run.scale;
    operands.push_back(layout.operand == OperandType::F32
                           ? e.asI32(number)
                           : e.zeroExtend(e.bitcast(e.convert(number, half),
                                                    e.builder.getI16Type()),
                                          e.builder.getI32Type()));
  }
  return operands;
}

/// Joins the low `bytes` bytes of each of `parts` into words.
static Vals joinWords(Emitter &e, Vals parts, int64_t bytes) {
  for (; bytes < 4 && parts.size() > 1; bytes *= 2) {
    Vals joined;
    for (size_t i = 0; i < parts.size(); i += 2)
      joined.push_back(
          permuteBytes(e, parts[i], parts[i + 1], bytes == 1 ? 0x40 : 0x5410));
    parts = joined;
  }
  return parts;
}

void ActivationPacker::storeOperands(ArrayRef<Run> runs, Ptr unit, Val element,
                                     Val column, Val lane) {
  // The order only moves and flips bits, so the run and the element in it each
  // give their own bits of a position.
  const ElementOrder &order = layout.order;
  Val runBits = gatherIndexBits(element ^ (order.flips & -kRun), order.bits);
  Ptr start = unit + layout.getOperandOffset(runBits, column, lane);
  std::map<int64_t, int64_t> placed;
  for (int64_t i : seq(kRun))
    placed[gatherIndexBits(i ^ (order.flips % kRun), order.bits)
               .getConstant()
               .value_or(0)] = i;

  int64_t bytes = getBytes(layout.operand), length = 1;
  while (length * bytes < layout.pieceBytes && placed.contains(length))
    length *= 2;
  for (int64_t first : make_first_range(placed)) {
    if (first % length != 0)
      continue;
    Vals parts;
    for (const Run &run : runs)
      for (int64_t i : seq(length))
        parts.push_back(run.operands[placed.at(first + i)]);
    Vals words = joinWords(e, parts, bytes);
    Ptr address = start + layout.getOperandOffset(first, 0, 0);
    if (int64_t total = length * bytes; total < 4)
      e.store(e.convert(words.front(), e.builder.getIntegerType(8 * total)),
              address, total);
    else
      e.storeWords(words, address);
  }
}

Val ActivationPacker::sumOverSegment(Val value) {
  for (int64_t mask = 1; mask < layout.segment / kRun; mask *= 2)
    value = value + shuffleXor(e, value, mask);
  return value;
}

std::tuple<Ptr, Val, Val> ActivationPacker::locate(const Place &place) {
  Val runs = place.element / kRun;
  Val periods = runs / (layout.period / kRun);
  Val inPeriod = runs % (layout.period / kRun);
  Val index = periods / layout.lanes * (layout.period / layout.span) +
              inPeriod / (layout.span / kRun);
  bool isShared = jobs.geometry.schedule.packing == Packing::Fused;
  if (jobs.geometry.tileSlots > 1)
    index =
        index + place.line * (jobs.geometry.activationBytes /
                              jobs.geometry.tileSlots / layout.getUnitBytes());
  return {units + (isShared ? index : e.toI64(index)) * layout.getUnitBytes(),
          periods % layout.lanes, inPeriod % (layout.span / kRun) * kRun};
}

void ActivationPacker::storeNibbles(const Place &place, const Run &run) {
  Val nibbles = run.nibbles, scale = run.scaleBits;
  // The instructions take no sign in a scale, so it moves to the codes.
  if (product.activationFormat->scale.value_or(Term()).encoding ==
      Encoding::E4M3) {
    nibbles = nibbles ^ ((scale >> 7) * 0x11111111 << 3);
    scale = scale & 0x7f;
  }
  auto [unit, lane, position] = locate(place);
  e.when(place.exists, [&] {
    e.store(nibbles,
            unit + layout.getOperandOffset(position, place.column, lane), 4);
    e.when(eq(position % layout.segment, 0), [&] {
      e.store(e.convert(scale, e.builder.getI8Type()),
              unit + (layout.getScalesOffset(place.column) +
                      position / layout.segment),
              1);
    });
  });
}

void ActivationPacker::sumSegments(Run &run) {
  const Vals &operands = run.operands = getOperands(run);
  Val &codeSum = run.codeSum, &sum = run.sum;
  if (layout.hasScale() && (layout.hasSums || layout.weightBias != 0)) {
    codeSum = e.i32(0);
    for (Val word : joinWords(e, operands, 1))
      codeSum = dotBytes(e, word, Signedness::Signed, 0x01010101,
                         Signedness::Signed, codeSum);
    codeSum = sumOverSegment(codeSum);
    sum = e.toF32(codeSum) * run.scale;
  } else if (layout.hasSums) {
    sum = sumOverSegment(std::accumulate(
        run.numbers.begin() + 1, run.numbers.end(), run.numbers.front()));
  }
}

void ActivationPacker::store(const Place &place, const Run &run) {
  auto [unit, lane, position] = locate(place);
  e.when(place.exists, [&] {
    storeOperands(run, unit, position, place.column, lane);
    auto storeField = [&](Val field, Val value) {
      e.store(value,
              unit + layout.getFieldOffset(position, place.column, field, lane),
              4);
    };
    e.when(eq(position % layout.segment, 0), [&] {
      if (layout.hasScale())
        e.when(eq(position % layout.recordSpan, 0),
               [&] { storeField(0, run.scale); });
      if (layout.weightBias != 0)
        storeField(layout.getBiasField(position),
                   run.codeSum * -layout.weightBias);
      if (layout.hasSums)
        storeField(layout.getSumField(position), run.sum);
    });
  });
}

/// Step by step for all runs, since branches keep a thread's runs apart.
void ActivationPacker::convert(MutableArrayRef<Run> runs) {
  if (product.getOwnQuantize())
    for (size_t first = 0, most = countGroupLanes(); first < runs.size();
         first += most)
      quantize(runs.slice(first).take_front(most));
  if (layout.operand != OperandType::E2M1)
    for (Run &run : runs)
      sumSegments(run);
}

bool ActivationPacker::canPackUnits(const Geometry &geometry) {
  const PackedLayout &layout = geometry.packed;
  const Product &product = geometry.product;

  // Two elements that share a word must come from one run.
  bool fillsWords = layout.order.bits.empty() ||
                    (int64_t{1} << layout.order.bits.front()) < kRun;
  return layout.pieceBytes == 4 && layout.lanes == 4 &&
         getBytes(layout.operand) == 2 && layout.operand != OperandType::E2M1 &&
         !layout.hasSums && layout.span == layout.period && fillsWords &&
         geometry.tileSlots == 1 &&
         (!product.getOwnQuantize() ||
          layout.span % product.activationFormat->group == 0);
}

void ActivationPacker::packUnit(Val line, Val unit, Val run, Val exists) {
  exists = exists & (line < getLines());
  line = e.select(exists, line, firstLine);
  Val first =
      e.select(exists, unit, 0) * (layout.lanes * layout.span) + run * kRun;
  std::vector<Run> runs;
  for (int64_t lane : seq(layout.lanes))
    runs.push_back(load({exists, line, line, first + lane * layout.span}));
  convert(runs);
  e.when(exists, [&] {
    storeOperands(runs, units + e.toI64(unit) * layout.getUnitBytes(),
                  run * kRun, line, 0);
  });
}

void ActivationPacker::pack(ArrayRef<Val> runs, Val end, bool waits,
                            const SharedRows::Crew *crew) {
  bool hasSlots = jobs.geometry.tileSlots > 1;
  SmallVector<Place, 4> places;
  std::vector<Run> loaded;
  auto loadAll = [&] {
    for (Val run : runs) {
      Val exists = run < end;
      run = e.select(exists, run, firstLine * columnRuns);
      Val line = layout.columns == 1 && !hasSlots ? e.i32(0) : run / columnRuns;
      Place place{exists, line, hasSlots ? e.i32(0) : line,
                  (run - line * columnRuns) * kRun};
      if (waits)
        waitForPredecessor(e);
      places.push_back(place);
      loaded.push_back(load(place));
    }
  };
  if (crew)
    rows->overlap([&] { shareRows(*crew); }, loadAll);
  else
    loadAll();
  convert(loaded);
  for (auto [place, run] : zip(places, loaded)) {
    if (layout.operand == OperandType::E2M1)
      storeNibbles(place, run);
    else
      store(place, run);
  }
}

void ActivationPacker::packAll(const SharedRows::Crew &crew, Val first, Val end,
                               std::optional<int64_t> most) {
  constexpr int64_t kMostRunsInFlight = 4;
  int64_t rounds =
      most ? divideCeilSigned(*most, crew.size) : kMostRunsInFlight;
  int64_t together =
      divideCeilSigned(rounds, divideCeilSigned(rounds, kMostRunsInFlight));
  auto getRound = [&](Val own) {
    Vals runs;
    for (int64_t i : seq(together))
      runs.push_back(own + i * crew.size);
    return runs;
  };
  if (rows && most && rounds == together)
    return pack(getRound(first + crew.thread), end, /*waits=*/false, &crew);
  if (rows)
    shareRows(crew);
  Val lane = crew.thread % kWarpSize;
  e.loop(first + (crew.thread - lane), end, together * crew.size,
         [&](Val start) { pack(getRound(start + lane), end); });
}

} // namespace bquant
