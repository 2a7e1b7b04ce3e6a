//===- Verification.h - Which formats and layouts are valid -----*- C++ -*-===//
//
// The checks come in pieces, so that a parser can point at the faulty one.
//
//===----------------------------------------------------------------------===//

#ifndef BQUANT_FORMAT_VERIFICATION_H
#define BQUANT_FORMAT_VERIFICATION_H

#include "bquant/Format/Format.h"
#include "bquant/Format/Layout.h"
#include "llvm/Support/Error.h"

namespace bquant {

inline constexpr int64_t kMaxNameLength = 64;
inline constexpr int64_t kMaxBlock = 1024;
inline constexpr int64_t kMaxPlanes = 6;
inline constexpr int64_t kMaxRunElements = 1 << 30;
inline constexpr int64_t kMaxPlaneBytes = 4096;
inline constexpr int64_t kMaxTables = 8;
/// Over all tables of a format.
inline constexpr int64_t kMaxTableValues = 32768;
inline constexpr int64_t kMaxFieldWidth = 32;
/// Operators and operands of one code, scale or offset, and of one index.
inline constexpr int64_t kMaxTermNodes = 128;
inline constexpr int64_t kMaxIndexNodes = 64;
inline constexpr int64_t kMaxTileCells = 65536;

/// Checks that an index expression is small, affine, and cannot overflow.
llvm::Error verifyIndex(mlir::AffineExpr expr, unsigned numDims,
                        int64_t largestDim = kMaxBlock);

/// Checks the name, the block and the group.
llvm::Error verifyBlock(const Format &format);
llvm::Error verifyPlanes(const Format &format);
llvm::Error verifyTables(llvm::ArrayRef<Table> tables);

/// What the index of a term runs over.
struct IndexDomain {
  /// "element" or "group".
  llvm::StringRef noun;
  int64_t size = 0;

  static IndexDomain getElements(const Format &format) {
    return {"element", format.block};
  }
  static IndexDomain getGroups(const Format &format) {
    return {"group", format.block / format.group};
  }
};

/// The width of a piecewise term: that of its branches if they are runs of
/// equally many bits, else 0.
unsigned getCommonWidth(const Term &first, const Term &second);

/// Checks the root of a term whose operands are valid. Fields and lookups must
/// be in bounds on the whole domain, even in a branch that is not taken, so
/// that a lowering may evaluate both branches and select.
llvm::Error verifyTermRoot(const Format &format, const Term &term,
                           IndexDomain domain);

llvm::Error verifyFormat(const Format &format);

/// The layout with that tile and order; a null order is row-major.
llvm::Expected<Layout> makeLayout(int64_t tileRows, int64_t tileColumns,
                                  mlir::AffineExpr order, bool isKMajor,
                                  mlir::MLIRContext *context);
llvm::Error verifyLayout(const Layout &layout);

/// Checks that a thread can write a row's cells and touch no other row's.
llvm::Error verifyWritable(const Plane &plane, const Layout &layout);

} // namespace bquant

#endif // BQUANT_FORMAT_VERIFICATION_H
