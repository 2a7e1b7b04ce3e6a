//===- Lanes.h - One value for each thread of a warp ------------*- C++ -*-===//

#ifndef BQUANT_LIB_SIM_MACHINE_LANES_H
#define BQUANT_LIB_SIM_MACHINE_LANES_H

#include <array>
#include <bit>
#include <cmath>
#include <cstdint>
#include <type_traits>

namespace bquant::sim {

inline constexpr unsigned kLanes = 32;

/// Bit i stands for lane i.
using LaneMask = uint32_t;
inline constexpr LaneMask kAllLanes = ~LaneMask{0};

/// Memory and registers that nothing has written hold this in every byte. It is
/// a NaN in every float type that has one.
inline constexpr uint8_t kPoisonByte = 0xff;
inline constexpr uint32_t kPoisonWord = 0xffffffff;

using Row = std::array<uint32_t, kLanes>;

inline unsigned getFirstLane(LaneMask mask) { return std::countr_zero(mask); }
inline bool hasLane(LaneMask mask, unsigned lane) { return mask >> lane & 1; }

/// The indices of the set bits of a mask, for a range-based loop.
class EachLane {
public:
  explicit EachLane(uint64_t mask) : mask(mask) {}
  EachLane begin() const { return *this; }
  static EachLane end() { return EachLane(0); }
  bool operator==(const EachLane &) const = default;
  unsigned operator*() const { return std::countr_zero(mask); }
  void operator++() { mask &= mask - 1; }

private:
  uint64_t mask;
};

/// The lanes in which a predicate holds.
inline LaneMask toMask(const Row &predicate) {
  static constexpr Row kBits = [] {
    Row bits{};
    for (unsigned lane = 0; lane < kLanes; ++lane)
      bits[lane] = 1U << lane;
    return bits;
  }();
  LaneMask mask = 0;
  for (unsigned lane = 0; lane < kLanes; ++lane)
    mask |= -(predicate[lane] & 1) & kBits[lane];
  return mask;
}

/// Reads a lane of the register that starts at `rows`.
template <typename T>
T loadLane(const Row *rows, unsigned lane) {
  if constexpr (sizeof(T) == 8)
    return std::bit_cast<T>(rows[0][lane] | uint64_t{rows[1][lane]} << 32);
  else if constexpr (std::is_same_v<T, float>)
    return std::bit_cast<float>(rows[0][lane]);
  else if constexpr (std::is_same_v<T, bool>)
    return rows[0][lane] & 1;
  else
    return static_cast<T>(rows[0][lane]);
}

template <typename T>
void storeLane(Row *rows, unsigned lane, T value) {
  if constexpr (sizeof(T) == 8) {
    rows[0][lane] = std::bit_cast<uint64_t>(value);
    rows[1][lane] = std::bit_cast<uint64_t>(value) >> 32;
  } else if constexpr (std::is_same_v<T, float>) {
    // Arithmetic gives only the canonical NaN.
    rows[0][lane] =
        std::isnan(value) ? 0x7fffffff : std::bit_cast<uint32_t>(value);
  } else {
    rows[0][lane] = value;
  }
}

} // namespace bquant::sim

#endif // BQUANT_LIB_SIM_MACHINE_LANES_H
