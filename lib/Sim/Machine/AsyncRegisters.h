//===- AsyncRegisters.h - Results that wait for a wait ----------*- C++ -*-===//
//
// `wgmma` and `tcgen05.ld` leave a token in their registers and keep the values
// here. A move passes the token on, as the assembler would coalesce it; the
// wait replaces every copy; any other use is a fault.
//
//===----------------------------------------------------------------------===//

#ifndef BQUANT_LIB_SIM_MACHINE_ASYNCREGISTERS_H
#define BQUANT_LIB_SIM_MACHINE_ASYNCREGISTERS_H

#include "Machine/Lanes.h"

#include <deque>
#include <span>

namespace bquant::sim {

class AsyncRegisters {
public:
  /// Keeps `values`, and returns their token.
  Row defer(const Row &values);
  bool isToken(const Row &row) const;
  /// The values that `row` holds or stands for.
  const Row &peek(const Row &row) const;

  /// Closes a group of the results deferred so far.
  void commit() { groupEnds.push_back(delivered + values.size()); }
  /// Delivers all groups but the `pending` newest to the given `rows`.
  void wait(uint64_t pending, Row *file, std::span<const uint32_t> rows);
  bool isEmpty() const { return values.empty(); }

private:
  std::deque<Row> values;
  /// How many results came before `values`.
  uint32_t delivered = 0;
  std::deque<uint32_t> groupEnds;
};

} // namespace bquant::sim

#endif // BQUANT_LIB_SIM_MACHINE_ASYNCREGISTERS_H
