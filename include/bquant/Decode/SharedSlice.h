//===- SharedSlice.h - One program for all slices of a period ---*- C++ -*-===//
//
// The slices of a period mostly do the same to other words. Code for each of
// them would overflow the instruction cache, so they share what they can.
//
//===----------------------------------------------------------------------===//

#ifndef BQUANT_DECODE_SHAREDSLICE_H
#define BQUANT_DECODE_SHAREDSLICE_H

#include "bquant/Decode/DecodePlan.h"

namespace bquant {

struct SharedSlice {
  /// Words that the program loads: those of a plane, further on by slice.
  struct Source {
    unsigned plane = 0;
    std::vector<uint32_t> distances;
    bool operator==(const Source &) const = default;
  };

  /// Decodes any one slice. Its loads name `sources`, not planes.
  DecodePlan plan;
  std::vector<Source> sources;
  /// The values of its `Parameter`s, by slice.
  std::vector<std::vector<uint32_t>> parameters;
  /// For each slice, the words of the period's plan that are its `Input`s.
  std::vector<std::vector<Word>> inputs;
};

/// How neighbouring slices divide the same segments among them.
struct SegmentSplit {
  int64_t lanes = 1;
  /// They take this many positions in turn.
  int64_t run = 8;
  /// Whether the second and the third 8 positions of each 32 change places
  /// first.
  bool swapsBatches = false;
};

/// `split.lanes` slices are whole segments, and divide the plan's period.
SharedSlice shareSlices(const DecodePlan &plan, int64_t slice,
                        SegmentSplit split);

} // namespace bquant

#endif // BQUANT_DECODE_SHAREDSLICE_H
