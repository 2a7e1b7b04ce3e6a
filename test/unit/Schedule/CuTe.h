//===- CuTe.h - FP4 layouts, as CUTLASS's CuTe has them ---------*- C++ -*-===//

#ifndef BQUANT_TEST_UNIT_CODEGEN_CUTE_H
#define BQUANT_TEST_UNIT_CODEGEN_CUTE_H

#include <cstdint>
#include <utility>

namespace oracle {

/// The row or column, and k, of a lane's `value`th element of a fragment.
std::pair<int, int> locateInA(int lane, int value);
std::pair<int, int> locateInB(int lane, int value);
/// The row and the column of a sum.
std::pair<int, int> locateInC(int lane, int value);
/// The row or column whose scales a lane holds.
int getScaledRow(int lane);
int getScaledColumn(int lane);

/// Where a byte of a row is in an unswizzled K-major tile of 128 rows.
int locateInTile(int row, int byte);
/// The descriptor of such a tile at `address`.
uint64_t describeTile(uint32_t address);
/// Where a scale is in shared memory, and its lane and byte in tensor memory.
int locateInAtom(int row, int scale);
std::pair<int, int> locateInTensorMemory(int row, int scale, int copy);
/// For 128 rows and 8 columns.
uint32_t describeProduct(bool isE8M0, int firstByte);

} // namespace oracle

#endif // BQUANT_TEST_UNIT_CODEGEN_CUTE_H
